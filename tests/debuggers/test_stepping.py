"""Stepping in a JIT frame, while its callee or another thread changes the registry."""
import os

import pytest

from harness import sanitizers
from harness.sessions import INTERRUPTED, PLEASE_CONTINUE


def stop_before_the_call(debugger):
    debugger.delete_breakpoints()
    debugger.break_line("test.js", 3)
    assert debugger.cont() is None
    assert debugger.where() == ("target", "test.js", 3)
    debugger.delete_breakpoints()


def assert_stepping_works(debugger):
    stop_before_the_call(debugger)
    debugger.next()
    assert debugger.where() == ("target", "test.js", 4)

    stop_before_the_call(debugger)
    debugger.finish()
    assert debugger.where()[0] == "enter"

    stop_before_the_call(debugger)
    debugger.until(5)
    assert debugger.where() == ("target", "test.js", 5)

    stop_before_the_call(debugger)
    debugger.watch("kept")
    debugger.cont()
    assert debugger.where()[0] == "target"
    assert debugger.value("kept") == 42


def launch(debugger, build, *arguments):
    debugger.load(build("debuggers/busy-callee.c"))
    debugger.break_name("enter")
    debugger.run(*arguments)


@pytest.mark.parametrize("worker", ["callee", "thread"])
def test_stepping_works_among_100_functions(debugger, build, worker):
    launch(debugger, build, worker, 50, 50, 40)
    assert_stepping_works(debugger)


@pytest.mark.parametrize("worker", ["callee", "thread", "spin", "spin-in-thread"])
def test_merges_spare_the_image_of_a_live_frame(debugger, build, worker):
    launch(debugger, build, worker, 50, 440, 100)
    stop_before_the_call(debugger)
    before = debugger.image_count()
    # These two are what a replaced image breaks most surely.
    if debugger.name == "gdb":
        debugger.finish()
        assert debugger.where()[0] == "enter"
    else:
        debugger.next()
        assert debugger.where() == ("target", "test.js", 4)
    assert debugger.image_count() < before - 100


def test_stepping_works_among_10000_functions_while_the_callee_causes_merges(
        debugger, build, start_program):
    program = start_program(build("debuggers/busy-callee.c"), "callee", 5000, 5000, 700,
                            env={**os.environ, "WAIT_FOR_A_DEBUGGER": "1"})
    debugger.load(build("debuggers/busy-callee.c"))
    debugger.attach(program.pid)
    program.stdin.close()
    assert_stepping_works(debugger)
    assert debugger.image_count() < 600


def select_target(debugger):
    debugger.select_first_thread()
    debugger.select(debugger.names().index("target"))


def test_a_change_that_an_attach_has_caught_halfway_spares_the_step(debugger, build, start_program):
    sanitizers.skip("a sanitizer has a malloc of its own")
    path = build("debuggers/busy-callee.c", "-DWAIT_IN_A_CHANGE")
    program = start_program(path, "thread", 3, 3, 100)
    debugger.load(path)
    debugger.attach(program.pid)
    program.stdin.close()
    select_target(debugger)
    if debugger.name == "gdb":
        debugger.finish()
        assert debugger.names()[0] == PLEASE_CONTINUE
        debugger.cont()
    else:
        debugger.select(debugger.names().index("callee"))
        debugger.finish()
    assert debugger.names()[0] == INTERRUPTED
    select_target(debugger)
    debugger.abandon_step()
    debugger.finish()
    assert debugger.where()[0] == "enter"


@pytest.mark.parametrize("command", ["cont", "next", "finish"])
@pytest.mark.parametrize("worker", ["callee", "thread"])
def test_gdb_drops_a_watchpoint_whose_image_goes_and_keeps_the_next(
        start_debugger, build, start_program, monkeypatch, worker, command):
    path = build("debuggers/busy-callee.c")
    program = start_program(path, worker, 50, 50, 4, "inside",
                            env={**os.environ, "WAIT_FOR_A_DEBUGGER": "1"})
    monkeypatch.setenv("MALLOC_PERTURB_", "165")  # So gdb crashes if it reads the freed variable.
    gdb = start_debugger("gdb")
    gdb.load(path)
    gdb.attach(program.pid)
    program.stdin.close()
    stop_before_the_call(gdb)
    gdb.watch("kept")
    gdb.call(command)
    if worker == "thread":
        assert gdb.names()[0] == PLEASE_CONTINUE
        gdb.cont()
    assert gdb.names()[0] == INTERRUPTED
    assert "kept" not in gdb.command("info watchpoints")
    select_target(gdb)
    gdb.watch("kept")
    gdb.cont()
    assert (gdb.where()[0], gdb.value("kept")) == ("target", 42)
