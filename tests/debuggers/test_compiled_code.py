"""Real compilers' code and unwind information, run as JIT code and stepped through."""
import pytest

from harness import compiled, platforms

pytestmark = platforms.on_x86_64

KEPT = ["rbx", "rbp", "r12", "r13", "r14", "r15"]


def step_through(debugger, build, arguments):
    debugger.load(build("debuggers/run-compiled.c"))
    debugger.break_name("main")
    debugger.run(*arguments)
    debugger.break_address(debugger.address_of("the_call"))
    debugger.cont()
    compiled.assert_right_at_every_instruction(debugger, arguments, KEPT, "rsp")


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_caller_is_right_at_every_instruction(debugger, build, tmp_path, compiler, level):
    step_through(debugger, build, compiled.arguments(tmp_path, compiler, [level]))


def test_one_function_can_have_several_fdes(debugger, build, tmp_path):
    step_through(debugger, build, compiled.arguments(tmp_path, "gcc", ["-O2"], "whole"))
