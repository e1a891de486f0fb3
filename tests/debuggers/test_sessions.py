"""A few of the random sessions of scripts/debug-sessions. In each, the callee or another thread
replaces the image of the stepped function."""
import pytest

from harness import plugins, sessions


@pytest.fixture
def program(build):
    return build("debuggers/code-cache.c", "-O0")


@pytest.mark.parametrize("seed, words", [
    (1, "first-fit wait threads recompile"), (2, "move mid-line"),
    (3, "first-fit patch move wait")])
def test_with_the_plugin_every_step_completes(debugger_name, program, tmp_path, seed, words):
    sessions.play(program, tmp_path, debugger_name, True, seed, words.split())


@pytest.mark.parametrize("episode", ["finish", "step_over_lines"])
def test_with_no_plugin_a_step_works_at_once_or_when_repeated(debugger_name, program, tmp_path,
                                                              episode):
    session = sessions.play(program, tmp_path, debugger_name, False, 2, ["first-fit", "wait"],
                            [episode] * 2)
    # The first replacement isolates the frames, and gdb's `next` survives even that.
    assert session.interruptions == ((debugger_name, episode) != ("gdb", "step_over_lines"))


def test_a_step_that_follows_a_move_puts_no_breakpoint_inside_an_instruction(
        debugger_name, start_debugger, program):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(program)
    debugger.break_line("hot.js", 12)
    debugger.run(2, "move", "askew")
    for _ in range(4):
        debugger.next()
        assert debugger.where()[0] == "hot"
        assert debugger.cont() is None
