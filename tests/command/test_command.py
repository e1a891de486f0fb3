"""The command itself, its launchers and jitreg doctor."""
import os
import subprocess

import pytest

from harness import command, programs, tools
from harness.command import jitreg, running

EXPORT = "-Wl,--export-dynamic-symbol=__jit_debug_*"


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("name", ["gdb", "lldb", "inspect", "doctor"])
def test_each_command_is_listed_and_has_help(name):
    assert f"\n  {name} " in jitreg("--help").stdout
    assert jitreg(name, "--help").stdout.startswith(f"Usage: jitreg {name} ")


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage: "), (["frob\033"], 'unknown command "frob\\x1b"'),
    (["inspect", "--frob"], "unknown option --frob"), (["inspect"], "name a process"),
    (["inspect", "core", "0xfoo"], "0xfoo is not"), (["doctor"], "name one program")])
def test_a_wrong_command_line_is_explained_on_stderr(arguments, message):
    done = jitreg(*arguments, status=2)
    assert message in done.stderr and not done.stdout


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([command.path(), "--version"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_a_moved_installation_starts_each_debugger_in_fast_mode(debugger_name, start_debugger,
                                                                build, tmp_path):
    tools.run(tools.tool("make"), "-C", tools.BUILD, "install-binPROGRAMS", "install-data",
              "prefix=/somewhere", "bindir=/somewhere/bin", "datadir=/somewhere/share",
              f"DESTDIR={tmp_path}")
    prefix = (tmp_path / "somewhere").rename(tmp_path / "odd \"pre'fix; $x")
    debugger = start_debugger(debugger_name, launcher=[prefix / "bin" / "jitreg", debugger_name])
    debugger.load(build(programs.DEMO))
    debugger.run()
    assert debugger.names()[1:4] == ["total", "checkout", "main"]
    assert "fast mode on" in " ".join(debugger.command("jitreg status").lower().split())


def test_a_launcher_passes_arguments_and_status_through(tmp_path):
    fake = script(tmp_path / "my gdb", 'printf "%s\\n" "$@"; exit 7')
    lines = jitreg("gdb", "a b", "--help", status=7, env={"GDB": str(fake)}).stdout.splitlines()
    assert lines[2:] == ["a b", "--help"]


def test_the_highest_version_of_lldb_stands_in_for_a_missing_one(tmp_path):
    for version in [9, 19]:
        script(tmp_path / f"lldb-{version}", f"echo {version}")
    assert jitreg("lldb", env={"PATH": str(tmp_path)}).stdout == "19\n"
    assert "gdb is not in $PATH" in jitreg("gdb", status=1, env={"PATH": str(tmp_path)}).stderr


@pytest.fixture
def doctor(tmp_path):
    """Where a test is about the program, quick stand-ins answer for the debuggers."""
    quick = str(script(tmp_path / "quick", "echo python 42"))

    def run(operand, status, **environment):
        return jitreg("doctor", operand, status=status, env={
            **os.environ, "HOME": str(tmp_path), "GDB": quick, "LLDB": quick, **environment}).stdout

    return run


def test_a_healthy_process_has_no_problem(doctor, build):
    with running(build("inspected.c"), "wait", 3) as process:
        result = doctor(process.pid, 0, GDB=tools.gdb(), LLDB=tools.lldb())
    assert "has 7 registered functions" in result
    assert result.count("can load the plugin") == 2


def test_a_process_with_no_code_is_a_problem(doctor, build):
    with running(build("inspected.c"), "wait", -1) as process:
        assert "has no registered code" in doctor(process.pid, 1)


def test_stripped_symbols_are_a_problem_that_its_fix_cures(doctor, build):
    bare = [word for word in programs.link_options("static") if "export" not in str(word)]
    assert "strip would remove them" in doctor(build("inspected.c", *bare, link=None), 0)
    result = doctor(build("inspected.c", "-s", *bare, link=None), 1)
    assert "is stripped of" in result and EXPORT in result.replace("'", "")
    assert "has the symbols" in doctor(build("inspected.c", "-s", EXPORT, *bare, link=None), 0)


def test_the_launchers_see_a_program_that_is_stripped_of_them(debugger_name, start_debugger, build):
    bare = [word for word in programs.link_options("static") if "export" not in str(word)]
    debugger = start_debugger(debugger_name, launcher=[command.path(), debugger_name])
    debugger.load(build(programs.DEMO, "-s", *bare, link=None))
    debugger.run()
    assert "checkout" in debugger.names()


def test_hidden_symbols_are_a_problem(doctor, build):
    library = build("inspected.c", "-shared", "-fPIC", "-Wl,--exclude-libs,ALL",
                    "-Wl,--unresolved-symbols=ignore-all", link="static")
    assert "hides its __jit_debug_* symbols" in doctor(library, 1)


@pytest.mark.parametrize("linkage, status", [("static", 1), ("", 0)])
def test_a_second_descriptor_is_a_problem_unless_it_is_shared(doctor, build, tmp_path, linkage,
                                                              status):
    other = tmp_path / "other.c"
    other.write_text(f"__attribute__((used)) {linkage} long __jit_debug_descriptor[3] = {{1}};")
    result = doctor(build("variables.c", other), status)
    assert ("has a second __jit_debug_descriptor" in result) == bool(status)


def test_a_program_without_the_library_is_told_of_the_other_ways(doctor):
    advice = doctor("sh", 1)
    assert advice.index("need no flag") < advice.index("--perf-prof")


def test_a_debugger_without_python_gets_a_warning(doctor, build, tmp_path):
    bare = script(tmp_path / "bare", "echo 'Python scripting is not supported'")
    assert "bare has no working Python" in doctor(build("inspected.c"), 0, GDB=str(bare))


def test_the_advice_on_auto_loading_works(doctor, build, tmp_path):
    program = build("inspected.c", link="static")
    advice = doctor(program, 0, GDB=tools.gdb()).split("~/.gdbinit: ")[1].splitlines()[0]
    (tmp_path / ".gdbinit").write_text(advice + "\n")
    assert "plain gdb loads the plugin by itself" in doctor(program, 0, GDB=tools.gdb())


def test_the_line_that_it_gives_makes_lldb_load_the_plugin(doctor, build, tmp_path):
    advice = doctor(build("inspected.c"), 0, LLDB=tools.lldb())
    (tmp_path / ".lldbinit").write_text(advice.partition("~/.lldbinit: ")[2].splitlines()[0])
    assert "lldb loads the plugin by itself" in doctor(build("inspected.c"), 0, LLDB=tools.lldb())


def test_lldb_with_its_jit_loader_off_is_a_problem(doctor, build, tmp_path):
    (tmp_path / ".lldbinit").write_text("settings set plugin.jit-loader.gdb.enable off\n")
    assert "JIT loader turned off" in doctor(build("inspected.c"), 1, LLDB=tools.lldb())
