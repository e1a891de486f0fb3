"""What debuggers see, and what they do to the code, while it is added, freed and moved."""
import platform

import pytest

from harness import programs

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
    debugger.load(build("churn.c"))
    debugger.break_name("stop_here")
    debugger.run(1, 400, 3, "stop")
    for _ in range(3):
        assert_sees_model(debugger, tmp_path)
        status = debugger.cont()
    assert status == 0


def test_an_attached_debugger_agrees_then_and_later(debugger, build, start_program, tmp_path):
    program = start_program(build("churn.c"), 2, 500, 2, "wait")
    debugger.load(build("churn.c"))
    debugger.attach(program.pid)
    assert_sees_model(debugger, tmp_path)
    program.stdin.close()
    debugger.break_name("stop_here")
    debugger.cont()
    debugger.cont()
    assert_sees_model(debugger, tmp_path)
    assert debugger.cont() == 0


def test_a_core_agrees_with_the_model(debugger, build, tmp_path):
    debugger.load(build("churn.c"))
    debugger.open_core(programs.dump_core(tmp_path, build("churn.c"), 3, 50000, 1, "crash"))
    assert_sees_model(debugger, tmp_path)


@pytest.mark.parametrize("neighbours", [0, 300])
@pytest.mark.parametrize("scenario", ["free", "range", "move", "slide", "cancel"])
def test_breakpoints_never_damage_code_and_follow_a_move(debugger, build, scenario, neighbours):
    debugger.load(build("reuse.c"))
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
