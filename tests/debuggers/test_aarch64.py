"""The library on aarch64, under qemu-user with gdb-multiarch. qemu hides its breakpoints from the
program, so this is also a debugger that the library does not notice."""
import sys

import pytest

from harness import compiled, emulated, pauth_relay, platforms, programs, tools

PREFIX = "aarch64-linux-gnu-"
KEPT = [f"x{number}" for number in range(19, 30)]


@pytest.fixture(scope="module")
def cross_build(build):
    library = platforms.Platform("aarch64", build).library()
    return lambda source: build(source, library, "-static", link=None, compiler=PREFIX + "gcc",
                                sanitized=False)


@pytest.fixture
def emulate(start_debugger, start_emulator, tmp_path):
    def start(program, *arguments):
        socket = start_emulator("aarch64", "-seed", 1, "-cpu", platforms.AARCH64_CPU, program,
                                *arguments)
        gdb = start_debugger("gdb", launcher=[tools.tool("gdb-multiarch")])
        gdb.load(program)
        (tmp_path / "target.xml").write_text(pauth_relay.TARGET_DESCRIPTION)
        gdb.command("set tdesc filename target.xml")
        gdb.connect(f"| {sys.executable} {pauth_relay.__file__} {socket}")
        return gdb

    return start


def test_the_demo_reaches_main(cross_build, emulate):
    gdb = emulate(cross_build(programs.DEMO))
    gdb.cont()
    assert [frame[:3] for frame in gdb.frames()[1:3]] == [("total", "cart.js", 5),
                                                          ("checkout", "shop.js", 12)]
    assert gdb.names()[3] == "main"


def test_breakpoints_steps_and_inlined_calls_work(cross_build, emulate):
    emulated.check_steps(emulate(cross_build("debuggers/stacks.c")))


@pytest.mark.parametrize("options", [
    ["-O0"], ["-O2", "-mbranch-protection=pac-ret+leaf"],
    ["-O2", "-mbranch-protection=pac-ret+b-key"]], ids=" ".join)
def test_the_caller_is_right_at_every_instruction(cross_build, emulate, tmp_path, options):
    words = compiled.arguments(tmp_path, PREFIX + "gcc", options, prefix=PREFIX)
    gdb = emulate(cross_build("debuggers/run-compiled.c"), *words)
    gdb.break_address(gdb.address_of("the_call"))
    gdb.cont()
    compiled.assert_right_at_every_instruction(gdb, words, KEPT, "sp")


@pytest.mark.parametrize("scenario", ["key-a", "key-b", "chain"])
def test_steps_describe_a_signed_return_address(cross_build, emulate, scenario):
    gdb = emulate(cross_build("debuggers/signed-frames.c"), scenario)
    gdb.break_name("entered")
    gdb.cont()
    was_signed = False
    while (stack := gdb.names())[0] != "enter":
        if scenario != "chain" or "ret" not in gdb.command("x/i $pc"):
            assert stack[stack.index("entered"):] == ["entered", "enter", "main"]
        was_signed |= gdb.registers(0, ["x30"])[0] >> 48 != 0
        gdb.step_instruction()
    assert was_signed == (scenario != "chain")
