"""Being debugged changes nothing that the program computes, and outlives the debugger."""
import os
import signal
import time

import pytest

from harness import plugins


@pytest.fixture(params=["plain", "plugin"])
def either(request, debugger_name, start_debugger):
    has_plugin = request.param == "plugin"
    debugger = start_debugger(debugger_name,
                              launcher=plugins.launcher(debugger_name) if has_plugin else None)
    debugger.has_plugin = has_plugin
    return debugger


def start(debugger, build, way):
    debugger.load(build("debuggers/rewrites.c"))
    debugger.break_name("stop_here")
    return debugger.run(way)


@pytest.mark.parametrize("way", ["patch", "add-again"])
def test_a_breakpoint_stays_on_code_that_is_rewritten_and_does_not_damage_it(either, build, way):
    start(either, build, way)
    either.break_name("f")
    either.cont()
    # lldb's server never sets a breakpoint again where one was overwritten without warning.
    if (either.name, way) != ("lldb", "add-again"):
        either.cont()
        assert either.where() == ("f", "test.js", 10)
    assert either.cont() == 0


def test_a_breakpoint_on_an_address_goes_with_its_code(debugger_name, start_debugger, build):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    start(debugger, build, "reuse")
    debugger.break_address(debugger.value("slots"))
    debugger.cont()
    assert debugger.cont() == 0
    assert "is deleted, since f is gone" in debugger.output()


def test_being_debugged_reads_no_process(debugger, build):
    start(debugger, build, "seccomp")
    debugger.cont()
    assert debugger.cont() == 0


def test_a_step_on_a_fiber_reads_no_process(start_debugger, build):
    gdb = start_debugger("gdb")
    start(gdb, build, "seccomp")
    gdb.cont()
    gdb.command("frame function f")
    gdb.finish()
    assert gdb.cont() == 0


def test_a_program_survives_a_debugger_that_is_killed_at_its_hooks(either, build, start_program):
    program = build("debuggers/code-cache.c", "-O0")
    running = start_program(program, 1, "wait", "recompile", "overlap")
    either.load(program)
    either.attach(running.pid)
    address, is_done = either.address_of("round_number"), either.address_of("is_done")
    plugins.release(running)
    if either.has_plugin:
        either.command("jitreg fast off")  # It then stops at its hook for each change.
    os.write(either.requests, b'["cont", []]\n')

    def wait_for_rounds(count):
        with open(f"/proc/{running.pid}/mem", "rb", 0) as memory:
            first = int.from_bytes(os.pread(memory.fileno(), 8, address), "little")
            while running.poll() is None and int.from_bytes(
                    os.pread(memory.fileno(), 8, address), "little") < first + count:
                time.sleep(0.001)

    wait_for_rounds(3)
    os.kill(plugins.tracer_of(running.pid), signal.SIGKILL)  # gdb, or lldb's server.
    wait_for_rounds(1000)
    with open(f"/proc/{running.pid}/mem", "wb", 0) as memory:
        os.pwrite(memory.fileno(), b"\1", is_done)
    assert running.wait(120) == 0
