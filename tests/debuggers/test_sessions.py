"""A few of the random sessions of scripts/debug-sessions. In each, the callee or another thread
replaces the image of the stepped function."""
import pytest

from harness import sessions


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
