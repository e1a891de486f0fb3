"""What debuggers see, and what they do to the code, while it is added, freed and moved."""
import contextlib
import platform
import random

import pytest

from harness import debuggers, programs

CODE_SIZE, AT_CALL = (35, 11) if platform.machine() == "x86_64" else (40, 12)


def assert_sees_model(debugger, folder):
    (arena, size), *functions = [map(int, line.split())
                                 for line in (folder / "model").read_text().splitlines()]
    expected = {address: [None, None, None, 0] for address in range(arena, arena + size, 16)}
    for number, start in functions:
        for offset in range(0, CODE_SIZE, 16):
            del expected[start + offset]
        for offset, line in [(0, 10), (AT_CALL, 12), (CODE_SIZE - 1, 14)]:
            expected[start + offset] = [f"f{number}", f"f{number}", "test.js", 10 * number + line]
        expected[start + CODE_SIZE] = [None, None, None, 0]
    assert len(functions) > 50
    assert dict(zip(expected, debugger.describe(list(expected)))) == expected


def test_a_listening_debugger_agrees_with_the_model(debugger, build, tmp_path):
    debugger.load(build("debuggers/churn.c"))
    debugger.break_name("stop_here")
    debugger.run(1, 400, 3, "stop")
    for _ in range(3):
        assert_sees_model(debugger, tmp_path)
        status = debugger.cont()
    assert status == 0


def test_an_attached_debugger_agrees_then_and_later(debugger, build, start_program, tmp_path):
    program = start_program(build("debuggers/churn.c"), 2, 500, 2, "wait")
    debugger.load(build("debuggers/churn.c"))
    debugger.attach(program.pid)
    assert_sees_model(debugger, tmp_path)
    program.stdin.close()
    debugger.break_name("stop_here")
    debugger.cont()
    debugger.cont()
    assert_sees_model(debugger, tmp_path)
    assert debugger.cont() == 0


def test_a_new_image_may_start_where_any_of_those_that_it_replaces_did(debugger, build):
    debugger.load(build("debuggers/interleaved.c"))
    debugger.break_name("f10")  # Which gives it an image of its own.
    assert debugger.run() is None
    assert debugger.where()[0] == "f10"
    numbers, slots = [0, 1, 2, 10, 11, 12], debugger.value("slots")
    found = debugger.describe([slots + 64 * number for number in numbers])
    assert [each[0] for each in found] == [f"f{number}" for number in numbers]
    assert debugger.cont() == 0


def test_a_core_agrees_with_the_model(debugger, build, tmp_path):
    debugger.load(build("debuggers/churn.c"))
    debugger.open_core(programs.dump_core(tmp_path, build("debuggers/churn.c"), 3, 50000, 1,
                                          "crash"))
    assert_sees_model(debugger, tmp_path)


@pytest.mark.parametrize("neighbours", [0, 300])
@pytest.mark.parametrize("scenario", ["free", "range", "move", "slide", "cancel"])
def test_breakpoints_never_damage_code_and_follow_a_move(debugger, build, scenario, neighbours):
    debugger.load(build("debuggers/reuse.c"))
    debugger.break_name("stop_here")
    debugger.run(scenario, neighbours)
    debugger.break_name("f7")
    debugger.break_line("test.js", 83)
    for _ in range(1 if scenario in ("free", "range") else 3):
        for line in [80, 83]:
            assert debugger.cont() is None
            assert debugger.where() == ("f7", "test.js", line)
    # Once its line has no code, gdb may move a breakpoint to the next line that has: f8's first.
    while (status := debugger.cont()) is None:
        assert scenario in ("free", "range") and debugger.where() == ("f8", "test.js", 90)
    assert status == 0


def odd_names():
    starts = ["", "f", "f.", "f:"]
    pieces = ["a", "B", "int", "const", "operator", "1", "\u00e9", "__", "::", *". :()<>[],*&$@/-~"]
    draw = random.Random(1)
    drawn = {draw.choice(starts) + "".join(draw.choices(pieces, k=draw.randint(1, 4)))
             for _ in range(150)}
    return ["JS:*f app.js:3:7", "java.lang.String.charAt(I)C", "g<a,b>", " a", "f.a ", "f.a::b:",
            "f.a::b):", *sorted(drawn)]


@pytest.mark.parametrize("verb, least_indexed", [("named", 50), ("inlining", 20)])
def test_gdb_finds_a_name_through_an_index_as_it_does_without(
        start_debugger, build, start_program, verb, least_indexed):
    """The image of a function that was added while gdb listened may have a .gdb_index."""
    names = odd_names()
    # Pages apart, so that each has an image of its own in both programs.
    steps = [f"{verb}\t{256 * index}\t{name}\tfile{index}.js" for index, name in enumerate(names)]
    live, attached = start_debugger("gdb"), start_debugger("gdb")
    live.load(build("scripted.c"))
    live.break_name("stop_here")
    live.run(*steps, "stop")
    assert live.command("maint print objfiles in-memory").count(".gdb_index") > least_indexed
    attached.load(build("scripted.c"))
    attached.attach(start_program(build("scripted.c"), *steps, "wait").pid)

    def finds(debugger, name):
        debugger.delete_breakpoints()
        with contextlib.suppress(debuggers.DebuggerError):  # It cannot quote every name.
            debugger.break_name(name)
        return f"file{names.index(name)}.js" in debugger.command("info breakpoints")

    found = [name for name in names if finds(attached, name)]
    assert len(found) > 100
    assert [name for name in found if not finds(live, name)] == []
