"""Names, prologues, blocks, types, fragments and personalities, as compilers have them."""
import json
import os
import re

import pytest

from harness import command, plugins, programs, tools

# Innermost first: the start of a frame's name in both debuggers, its file and its line.
STACK = [("cold", None, 0), ("shop::cart::tax", "test.js", 1202),
         ("shop::cart::total", "test.js", 1102), ("Job::Job", "test.js", 1002),
         ("q::max<int>", "test.js", 902), ("ns::mul", "test.js", 802), ("ns::twice", "test.js", 6),
         ("ns::sub", "test.js", 702), ("ns::add", "test.js", 602), ("checkout", "test.js", 502),
         ("shop.js:round", "test.js", 6), ("shop.js:run", "test.js", 402),
         ("helper", "more.h", 61), ("scoped", "macros.h", 41), ("stored", "test.js", 201),
         ("typed", "test.js", 102)]

# What a user types, and the line at which it stops, in the order of the calls.
BREAKPOINTS = [("shop.js:round", 6), ("js_function_7", 500), ("ns::add", 600), ("ns::sub", 700),
               ("twice", 6), ("ns::mul", 800), ("q::max", 900), ("Job::Job", 1000),
               ("shop::cart::total", 1100), ("tax", 1200)]

PRINTERS = {
    "gdb": "python gdb.pretty_printers.append(lambda value: type('', (), {'to_string': lambda _: "
           "'tagged %d' % value['tag']})() if value.type.tag == 'host_value' else None)",
    "lldb": "type summary add --summary-string 'tagged ${var.tag}' host_value"}


@pytest.fixture
def compiled(build):
    return build("library/compiled.c", programs.PROGRAMS / "library/host-types.cc")


def bare(name):
    return re.sub(r"^int |^::|\(.*", "", name)


def shown(debugger, expression):
    """Without spaces or brackets, which differ between the debuggers."""
    text = debugger.command(f"{'p' if debugger.name == 'gdb' else 'expr --'} {expression}")
    return re.sub(r"[\s(){}]|\[\d\] =", "", text.split(" = ", 1)[1])


def select(debugger, name):
    debugger.select([bare(found) for found in debugger.names()].index(name))


def assert_stack(debugger, expected):
    frames = [(bare(frame.name or ""), frame.file, frame.line) for frame in debugger.frames()]
    first, last = frames.index(expected[0]), [frame[0] for frame in frames].index("main")
    assert [frame for frame in frames[first:last] if frame[0] != "call_next"] == expected


def assert_variables(debugger):
    select(debugger, "typed")
    assert shown(debugger, "s->next->corners[1]") == "x=3,y=4"
    assert shown(debugger, "s->label").endswith('"square"')
    assert [shown(debugger, f"s->{field}") for field in ["colour", "low", "high", "real", "lanes"]
            ] == ["GREEN", "5", "-3", "1.5", "1,2,3,4"]
    assert shown(debugger, "origin") == "x=5,y=6"
    assert shown(debugger, "*s->value") == "tag=2,number=0.5"
    debugger.command(PRINTERS[debugger.name])
    assert shown(debugger, "*s->value") == "tagged2"
    select(debugger, "stored")
    assert shown(debugger, "cell") == "row=1,column=0"
    select(debugger, "scoped")
    assert shown(debugger, "10 * i + outer") == "23"
    select(debugger, "helper")
    assert shown(debugger, "own") == "5"


@pytest.mark.parametrize("words", [["move"], ["move", "c"]], ids=["C++", "C"])
def test_a_core_shows_names_files_and_variables(debugger, compiled, tmp_path, words):
    debugger.load(compiled)
    debugger.open_core(programs.dump_core(tmp_path, compiled, "crash", *words))
    assert_stack(debugger, STACK[:1] + STACK[9:] if "c" in words else STACK)
    assert_variables(debugger)


def stop_at_each_name(debugger):
    for name, _ in BREAKPOINTS:
        debugger.break_name(name)
    for name, line in BREAKPOINTS:
        debugger.cont()
        # lldb stops at an inlined call in its caller's frame, and gdb in its own.
        assert debugger.where()[2] in ([line] if line != 6 else [6, 402, 702]), name
    debugger.delete_breakpoints()


@pytest.mark.parametrize("words", [["move"], ["merge"]], ids=" ".join)
def test_names_are_breakable_and_a_result_is_printed(debugger, compiled, words):
    debugger.load(compiled)
    debugger.break_name("all_is_added")
    debugger.run(*words)
    assert debugger.image_count() < 400  # Merged, there are not 730.
    stop_at_each_name(debugger)
    debugger.break_name("stop_here")
    debugger.cont()
    assert_stack(debugger, STACK)
    assert_variables(debugger)
    select(debugger, "typed")
    assert shown(debugger, "*s->box") == "width=3,height=4"

    debugger.delete_breakpoints()
    debugger.command("break stored if n == 7" if debugger.name == "gdb"
                     else "breakpoint set --name stored --condition 'n == 7'")
    debugger.cont()
    assert (debugger.where(), shown(debugger, "n")) == (("stored", "test.js", 201), "7")
    debugger.delete_breakpoints()
    said = debugger.command("finish")
    assert "row = 7, column = 0" in (debugger.command("p $") if debugger.name == "gdb" else said)


@pytest.mark.parametrize("name, line", [("ns::add", 600), ("ns::mul", 800), ("tax", 1200)])
def test_fast_mode_stops_at_a_mangled_name(debugger_name, start_debugger, compiled, name, line):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(compiled)
    debugger.break_name(name)
    debugger.run()
    assert debugger.where()[1:] == ("test.js", line)
    assert "checkout" in debugger.command("jitreg list")


def test_a_crash_report_sees_through_blocks_and_fragments(compiled):
    report = tools.run(compiled, "backtrace").stdout
    lines = [line.split(None, 1)[1] for line in report.splitlines()]
    assert [line for line in lines if "+0x" not in line][11:16] == [
        "shop.js:run at test.js:402", "helper at more.h:61 [inlined]", "scoped at macros.h:41",
        "stored at test.js:201", "typed at test.js:102"]


def test_a_profile_has_demangled_names_and_no_frame_for_a_block(compiled, tmp_path):
    tools.run(compiled, "spin", cwd=tmp_path, env={**os.environ, "JITREG": "profile"})
    text = command.jitreg("report", "-f", "folded", *tmp_path.glob("*.prof")).stdout
    assert re.search(r"typed.*;scoped[^;]*;helper.*;ns::add\(int, int\).*;shop::cart::tax.*;cold",
                     text)
    assert ";;" not in text and len(re.findall("helper", text.splitlines()[0])) == 1


def test_inspect_gives_all_of_it_back(compiled, tmp_path):
    core = programs.dump_core(tmp_path, compiled, "crash", "move")
    found = {function["name"]: function for function in
             json.loads(command.jitreg("inspect", "--json", core).stdout)["functions"]}
    assert [found[name]["linkage_name"] for name in ["mul", "checkout", "_ZN2ns3addEii"]] == [
        "_ZN2ns3mulEii", "js_function_7", None]
    stored, types = found["stored"], found["typed"]["types"]
    assert stored["prologue_size"] == stored["variables"][0]["locations"][0]["start"]
    assert (stored["return_type"], stored["types"]) == ("#0", [
        {"form": "struct", "name": "point", "type": None, "size": 8, "count": 0, "members": [
            {"name": "row", "type": "int32", "offset": 0, "bits": 0},
            {"name": "column", "type": "int32", "offset": 4, "bits": 0}]}])
    assert [(item["form"], item["name"], item["type"]) for item in types] == [
        ("pointer", None, "#11"), ("struct", "point", None), ("array", None, "#1"),
        ("pointer", None, "char"), ("enum", "colour", "uint8"), ("union", None, None),
        ("vector", None, "float"), ("host", "host_value", None), ("pointer", None, "#7"),
        ("host", "host::Box", None), ("pointer", None, "#9"), ("struct", "shape", None),
        ("typedef", "handle", "#0")]
    assert [(item["name"], item["inlined"]) for item in found["scoped"]["variables"]] == [
        ("i", 0), ("i", 1), ("outer", 1), ("i", 2), ("own", 5), ("later", 6)]
    text = command.jitreg("inspect", core, "scoped", "typed", "js_function_7").stdout
    for line in ["helper helpers.js:50, called at macros.h:41", "(block 5) more.h",
                 "high: int32, 5 bits at bit", "Linkage name js_function_7", "helper more.h:61"]:
        assert line in text
    table = command.jitreg("inspect", core).stdout
    assert " ns::add(int, int) " in table and " shop::cart::tax " in table and "_Z" not in table
    text = command.jitreg("inspect", core, "ns::*").stdout
    assert re.search(r"^ns::add\(int, int\) .*\n.*\n  Linkage name _ZN2ns3addEii\n", text, re.M)
    assert "Linkage name _ZN2ns3mulEii, which is ns::mul(int, int)\n" in text
    assert "ns::twice(int)" in text and "_ZN2ns5twice" not in text


@pytest.mark.parametrize("kind", ["computed", "fragment", "computed fragment", "personality",
                                  "inferred personality", "inferred fragment personality"])
def test_exceptions_pass_through_or_are_caught_by_the_personality(build, kind):
    def run(words):
        return tools.run(build("library/catches.cc"), words,
                         env={**os.environ, "JITREG": "unwinder"}).stdout.splitlines()

    frames = run("steps")[0]
    assert run(kind) == [frames, "returned 105" if "personality" in kind else "thrown 42"] * 2


def test_debuggers_unwind_by_inherited_expressions(debugger, build):
    debugger.load(build("library/catches.cc"))
    debugger.break_name("stop_here")
    debugger.run("computed fragment")
    assert [bare(name) for name in debugger.names()[2:5]] == ["f", "call", "main"]
