"""Starts debuggers with the plugin, from the checkout, on tests/programs/scripted.c."""
import functools
import os
import re
import select
import subprocess

from . import programs, tools

LOAD = {"gdb": f"source {tools.SOURCE / 'gdb-scripts' / 'jitreg-gdb.py'}",
        "lldb": f"command script import {tools.SOURCE / 'lldb' / 'jitreg_lldb.py'}"}
os.environ.setdefault("JITREG_COMMAND", str(tools.BUILD / "tools" / "jitreg"))


def launcher(name, fast=True):
    program, at_first = (tools.gdb(), "-iex") if name == "gdb" else (tools.lldb(), "-O")
    return [program, at_first, LOAD[name], *[at_first, "jitreg fast off"] * (not fast)]


@functools.lru_cache(None)
def stripped_library(build):
    """Link options for a copy of the shared library as distributions ship it."""
    if not (programs.LIBRARIES / "libjitreg.so").exists():
        tools.missing("the shared library")
    library = build.folders.mktemp("stripped") / "libjitreg.so.0"
    tools.run(tools.tool("strip"), "-o", library, programs.LIBRARIES / "libjitreg.so")
    return library, f"-Wl,--disable-new-dtags,-rpath,{library.parent}"


def scripted(build, *options):
    return build("scripted.c", "-O0", *options, *stripped_library(build), link=None)


def transcript(start, folder, commands, *program):
    """What a debugger prints for commands that are typed at its prompt. start is its command."""
    is_gdb = "gdb" in os.path.basename(start[0])
    if is_gdb:
        options = ["-nx", "-q", "-iex", "set confirm off", "-iex", "set breakpoint pending on",
                   "-iex", "set width 0", "-iex", "set height 0", "--args"]
    else:
        (folder / "commands").write_text("".join(f"{command}\n" for command in commands))
        options = ["--no-lldbinit", "--batch", "-s", folder / "commands", "--"]
    done = subprocess.run(
        [*map(str, [*start, *options, *program])], cwd=folder, timeout=120, text=True,
        errors="replace", input="\n".join([*commands, ""]) * is_gdb, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    assert_calm(done.stdout)
    return done.stdout


def assert_calm(output):
    # Debian's own script for the JVM fails without the JDK's debug symbols.
    output = re.sub(r'Traceback .*\n  File ".*/libjvm.so-gdb.py"', "", output)
    trouble = re.search("Traceback|Python Exception|Unable to find JIT|Error in re-setting|"
                        "Error while running hook|internal-error", output)
    assert not trouble, f"{output[trouble.start():]}\nafter:\n{output[:trouble.start()]}"


def loaders(debugger):
    """How many images the debugger loaded by itself, and how many the plugin did."""
    found = re.search(r"\((\S+) loaded by the debugger, (\S+) by the plugin",
                      debugger.command("jitreg status"))
    return tuple(int(count.replace(",", "")) for count in found.groups())


def release(program):
    """Lets it go on from a `wait` step."""
    program.stdin.write(b"\n")
    program.stdin.flush()


def until_it_waits(program):
    assert select.select([program.stdout], [], [], 60)[0]
    assert program.stdout.readline() == b"ready\n"


def tracer_of(pid):
    with open(f"/proc/{pid}/status") as status:
        return int(re.search(r"TracerPid:\s*(\d+)", status.read())[1])
