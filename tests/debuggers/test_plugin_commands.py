"""The plugins' commands, on a process, after an attach and on a core."""
import functools
import re
import struct
import tempfile
from pathlib import Path

import pytest

from harness import debuggers, platforms, plugins, programs, tools

STEPS = ["add:0:3", "optimized:4", "optimized:5", "deopt:5:9", "deopt:4:7:3", "remove:5",
         "source:<eval 1>:first line|second line|third line|fourth line|",
         "named:6:evaluated:<eval 1>", "enter:4", "enter:6"]


def masked(text):
    return re.sub(r"0x[0-9a-f]{6,}", "0x", text).splitlines()


def listed(debugger, function):
    return debugger.command(f"list {function}" if debugger.name == "gdb" else
                            f"source list --name {function}")


@pytest.fixture
def plugged(debugger_name, start_debugger, build):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(plugins.scripted(build))
    yield debugger
    plugins.assert_calm(debugger.output())


@pytest.mark.parametrize("way", ["live", "attach", "core"])
def test_the_commands_show_code_deopts_and_source(plugged, build, way, start_program, tmp_path):
    if way == "live":
        plugged.run(*STEPS, "crash")
    elif way == "attach":
        plugged.attach(start_program(plugins.scripted(build), *STEPS, "wait").pid)
    else:
        plugged.open_core(programs.dump_core(tmp_path, plugins.scripted(build), *STEPS, "crash"))
    assert "second line" in listed(plugged, "evaluated")
    rows = [re.split(r"  +", row) for row in plugged.command("jitreg list").splitlines()]
    assert [row[2:] for row in rows] == [
        ["Kind", "Name", "Source"], ["function", "f0", "test.js:10"],
        ["function", "f1", "test.js:20"], ["function", "f2", "test.js:30"],
        ["optimized", "opt4", "shop.js:10"], ["function", "evaluated", "<eval 1>:1"]]
    assert masked(plugged.command("jitreg deopts")) == [
        "map changed: lazy deopt, 1 time, at point 9 of the optimized code at 0x",
        "  opt5 shop.js:13:3",
        "not a number: eager deopt, 3 times, at point 7 of the optimized code at 0x",
        "  round math.js:8:10", "  price cart.js:5:14", "  opt4 shop.js:12:9"]
    assert re.search(r"Functions +5 \(4 function, 1 optimized\)\n.*\nSources +1\nDeopts +4\n",
                     plugged.command("jitreg status"))
    assert "called at cart.js:5:14" in plugged.command("jitreg info opt4")


def test_info_takes_a_name_an_address_or_the_frame(plugged):
    plugged.run(*STEPS, "crash")
    by_name = plugged.command("jitreg info opt4")
    assert [re.sub(r"\+\d+|\d+ bytes", "N", line) for line in masked(by_name)] == [
        "opt4",
        "  Kind     optimized",
        "  Range    0x-0x, N",
        "  Source   shop.js:10",
        "  Unwind   steps",
        "  Inlined  price    cart.js:3   called at shop.js:12:9",
        "             round  math.js:7   called at cart.js:5:14",
        "           log      util.js:20  called at shop.js:13:3",
        "  Deopts   Id  Offset  Kind   Reason        Stack",
        "            7     N  eager  not a number  round math.js:8:10, in price cart.js:5:14, "
        "in opt4 shop.js:12:9",
        "            9     N  lazy   map changed   opt4 shop.js:13:3"]
    level = plugged.names().index("price")
    plugged.select(level)
    by_frame = plugged.command("jitreg info")
    assert by_frame.startswith(by_name)
    assert by_frame[len(by_name):].split()[2:] == \
        "round math.js:8:10 price cart.js:5:14 opt4 shop.js:12:9".split()
    assert plugged.command(f"jitreg info {plugged.frames()[level - 1].pc - 1:#x}") == by_frame
    assert "log util.js:21:1" in plugged.command("jitreg info $pc")


@pytest.mark.parametrize("command, message", [
    ("info nothing", 'no JIT function is named "nothing"'),
    ("info 0x10", "no JIT code is at 0x10"),
    ("fast maybe", r"usage: jitreg fast \[on\|off\]")])
def test_a_bad_argument_gets_a_message(plugged, command, message):
    with pytest.raises(debuggers.DebuggerError, match="there is no process or core"):
        plugged.command("jitreg list")
    plugged.run("add:0", "crash")
    with pytest.raises(debuggers.DebuggerError, match=message):
        plugged.command(f"jitreg {command}")


def test_patterns_help_and_completion(plugged, tmp_path):
    plugged.run("add:0:30", "optimized:40", "deopt:40:7", "deopt:40:9", "crash")
    assert len(plugged.command("jitreg list f2").splitlines()) == 1 + 11
    assert len(plugged.command("jitreg list f?").splitlines()) == 1 + 10
    assert plugged.command("jitreg list zz") == 'No JIT function matches "zz".\n'
    assert "map changed" not in plugged.command("jitreg deopts round")
    for name in ["list", "info", "deopts", "break-deopt", "status", "fast"]:
        assert f"Usage: jitreg {name}" in plugged.command(f"help jitreg {name}")
    for typed, completed in [("jitreg br", "break-deopt"), ("jitreg info opt4", "opt40")]:
        if plugged.name == "gdb":
            assert completed in plugged.command(f"complete {typed}")
        else:
            plugged.command(
                f"script found = lldb.SBStringList(); lldb.SBDebugger.FindDebuggerWithID(1)"
                f".GetCommandInterpreter().HandleCompletion({typed!r}, {len(typed)}, 0, -1, found);"
                f" import pathlib; pathlib.Path('completed').write_text(' '.join(found))")
            assert completed in (tmp_path / "completed").read_text()
    if plugged.name == "gdb":
        assert plugged.command("complete jitreg deopts not a") == "jitreg deopts not a number\n"


@pytest.mark.parametrize("pattern, count", [("", 3), ("map ch", 1), ("round", 2), ("opt5", 1)])
def test_break_deopt_stops_for_what_matches(plugged, pattern, count):
    plugged.command(f"jitreg break-deopt {pattern}")
    status = plugged.run("optimized:4", "optimized:5", "deopt:4:7", "deopt:4:9", "deopt:5:7")
    for _ in range(count):
        assert status is None and "run_step" in plugged.names()
        status = plugged.cont()
    assert status == 0
    assert len(re.findall(r"deopt, 1 time", plugged.output())) == count


def test_source_text_is_replaced_and_removed(plugged):
    plugged.break_name("stop_here")
    plugged.run("source:a/../b 'c:old text|", "source:repl:kept|", "named:0:f:repl",
                "named:1:g:repl10", "source:repl10:before|", "stop", "source:repl10:after",
                "stop", "forget:repl10", "stop")
    assert "before" in listed(plugged, "g")
    plugged.cont()
    assert "after" in listed(plugged, "g") and "kept" in listed(plugged, "f")
    plugged.cont()
    assert "Sources    2" in plugged.command("jitreg status")


def test_names_stay_text(plugged, tmp_path):
    names = ['x"; shell touch made; "', "`platform shell touch made`", "a\nshell touch made",
             "$arg0 \\", "\x1b[2J", "../../made", "y" * 65536]
    plugged.break_name("stop_here")
    steps = [step for number, name in enumerate(names) for step in
             (f"named\t{number}\t{name}\t{name[:99]}", f"source\t{name[:99]}\t\x1b[2Jtext\n")]
    (tmp_path / "steps").write_text("\0".join([*steps, "named:9:climber:../../made", "stop", ""]))
    plugged.run("read:steps")
    shown = plugged.command("jitreg list") + plugged.command("jitreg status")
    assert len(plugged.command("jitreg list").splitlines()) == 2 + len(names)
    assert "\x1b" not in shown and r"\x1b[2J" in shown and r"a\x0ashell" in shown
    assert "cannot show 3 sources" in shown
    assert "?[2Jtext" in listed(plugged, "climber")
    assert not list(tmp_path.parent.glob("**/made"))


def stop_at_crash(debugger, way, folder, program, *steps):
    debugger.load(program)
    if way == "core":
        folder = Path(tempfile.mkdtemp(dir=folder))
        debugger.open_core(programs.dump_core(folder, program, *steps))
    else:
        debugger.run(*steps)


def jit_names(name, start_debugger, way, folder, *command):
    debugger = start_debugger(name, launcher=plugins.launcher(name, fast=way == "fast"))
    stop_at_crash(debugger, way, folder, *command)
    if (name, way) == ("lldb", "core"):
        debugger.command("jitreg status")  # Before version 21, no stop hook runs for a core.
    names = [name for name in debugger.names() if re.fullmatch(r"(f|other)\d+", name or "")]
    assert names[0] in debugger.command("jitreg list")
    plugins.assert_calm(debugger.output())
    return names


@functools.lru_cache(None)
def hidden_program(build, layout):
    other = programs.PROGRAMS / "scripted-other.c"
    if not platforms.IS_X86_64:
        pytest.skip("the other JIT is for x86-64")
    if layout == "stripped static":
        program = build("scripted.c", "-O0", link="static")
        tools.run(tools.tool("strip"), "-o", f"{program}-stripped", program)
        return f"{program}-stripped"
    if layout == "shared descriptor":
        return plugins.scripted(build, other)
    script = build.folders.mktemp("script") / "hide.map"
    script.write_text("{ local: __jit_debug_*; };\n")
    return plugins.scripted(build, other, f"-Wl,--version-script={script}")


@pytest.mark.parametrize("way", ["fast", "not fast", "core"])
@pytest.mark.parametrize("layout", ["shared descriptor", "own descriptor", "stripped static"])
def test_frames_have_names_wherever_the_descriptor_is(debugger_name, start_debugger, build,
                                                      layout, way, tmp_path):
    other = ["other:90", "enter:90"] * (layout != "stripped static")
    steps = ["add:0:50", *other, "add:50:10", "remove:3", "enter:4", "enter:55", "crash"]
    names = jit_names(debugger_name, start_debugger, way, tmp_path, hidden_program(build, layout),
                      *steps)
    assert names[:2] == ["f55", "f4"]
    if other and names[2:] != ["other90"]:
        # Some debuggers never see it: gdb 15 if its descriptor is local, and lldb in a core.
        plain = start_debugger(debugger_name)
        stop_at_crash(plain, way, tmp_path, hidden_program(build, layout), "add:0", *other, "crash")
        assert "other90" not in plain.names()


@pytest.mark.parametrize("way", ["fast", "not fast", "core"])
def test_frames_have_names_behind_dlopen(debugger_name, start_debugger, build, way, tmp_path):
    host = build("scripted-host.c", "-ldl", link=None)
    steps = [plugins.scripted(build, "-shared", "-fPIC"), "add:0:50", "enter:45", "crash"]
    assert jit_names(debugger_name, start_debugger, way, tmp_path, host, *steps) == ["f45"]


def test_plain_lldb_names_our_frames_in_a_core_with_two_descriptors(start_debugger, build,
                                                                    tmp_path):
    program = hidden_program(build, "shared descriptor")
    debugger = start_debugger("lldb")
    debugger.load(program)
    debugger.open_core(programs.dump_core(tmp_path, program, "add:1", "enter:1", "crash"))
    assert "f1" in debugger.names()


def test_a_damaged_core_gives_messages(build, tmp_path):
    """The library's data is damaged as the plugin reads it, since gdb loops on some of it too."""
    program = plugins.scripted(build)
    core = programs.dump_core(tmp_path, program, *STEPS, "crash")
    output = plugins.transcript(
        plugins.launcher("gdb"), tmp_path,
        [f"core-file {core}", f"source {tools.SOURCE / 'tests' / 'harness' / 'damage.py'}"],
        program)
    assert "survived" in output
    for message in ["list of images loops", "list of sources loops", "is malformed", "claims",
                    "cannot be read"]:
        assert message in output


def test_a_wild_pointer_in_a_core_spoils_only_its_part(plugged, build, tmp_path):
    core = programs.dump_core(tmp_path, plugins.scripted(build), *STEPS, "crash")
    data = core.read_bytes()
    block = data.index(b"JITREGDB\1\0\0\0")
    core.write_bytes(data[:block + 24] + struct.pack("<Q", 8) + data[block + 32:])
    plugged.open_core(core)
    assert "damaged or missing: a list entry at 0x8" in plugged.command("jitreg list")
    assert "not a number" in plugged.command("jitreg deopts")
