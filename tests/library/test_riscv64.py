"""The library on riscv64, under qemu-user with gdb-multiarch. test_inference.py steps through
inferred code there, and scripts/test-architectures runs the tests of the walker and the outputs."""
import pytest

from harness import emulated, platforms, programs, tools


@pytest.fixture
def emulate(build, start_debugger, start_emulator):
    def start(source):
        program = platforms.build_for_riscv64(build, source)
        gdb = start_debugger("gdb", launcher=[tools.tool("gdb-multiarch")])
        gdb.load(program)
        gdb.connect(start_emulator("riscv64", program))
        return gdb

    return start


def test_the_demo_reaches_main(emulate):
    gdb = emulate(programs.DEMO)
    gdb.cont()
    assert [frame[:3] for frame in gdb.frames()[1:3]] == [("total", "cart.js", 5),
                                                          ("checkout", "shop.js", 12)]
    assert gdb.names()[3] == "main"
    assert "warning" not in gdb.output()


def test_breakpoints_steps_and_inlined_calls_work(emulate):
    emulated.check_steps(emulate("debuggers/stacks.c"))
