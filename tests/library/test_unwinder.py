"""The system unwinder's output, and jitreg_enable(). The program checks each throw itself."""
import ctypes
import os

import pytest

from harness import platforms, sanitizers, tools


@pytest.fixture(params=["libgcc", "llvm", platforms.EMULATED])
def scenario(request, build):
    platform = platforms.Platform(
        request.param if request.param == platforms.EMULATED else "native", build)
    variables = {}
    if request.param == "llvm":
        try:
            ctypes.CDLL("libunwind.so.1")
        except OSError:
            tools.missing("LLVM's libunwind")
        program = platform.build("library/throws.cc", "-Wl,--no-as-needed", "-l:libunwind.so.1")
    else:
        program = platform.build("library/throws.cc")
    if request.param == "libgcc" and "LIBGCC_FOLDER" in os.environ:
        variables["LD_LIBRARY_PATH"] = os.environ["LIBGCC_FOLDER"]
    return lambda name, **more: platform.run(program, name, **variables, **more)


def only(*unwinders):
    return pytest.mark.parametrize("scenario", unwinders, indirect=True)


@only("libgcc")
def test_the_output_is_off_by_default(scenario):
    scenario("not_enabled")


def test_exceptions_pass_code_that_was_added_before_or_after_or_moved(scenario):
    scenario("before_and_after_enabling")


def test_the_environment_turns_the_output_on(scenario):
    assert scenario("as_the_environment_says", JITREG="unwinder").stderr == ""


@only("libgcc")
def test_an_unknown_word_in_the_environment_gets_a_reason_and_the_others_count(scenario):
    done = scenario("as_the_environment_says", JITREG=",unwind\x1b, unwinder\r\n")
    assert done.stderr == ('jitreg: JITREG has "unwind?", '
                           "but the outputs are perfmap, jitdump, unwinder and profile\n")


@pytest.mark.parametrize("name", ["random_changes", "sparse_random_changes"])
def test_the_unwinder_knows_exactly_the_registered_code(scenario, name):
    scenario(name)


def test_threads_throw_while_code_is_added_removed_and_added_again(scenario):
    scenario("while_code_changes")


def test_backtrace_3_passes_jit_frames(scenario):
    scenario("backtrace_3")


@only("libgcc", platforms.EMULATED)
def test_cancellation_runs_destructors_beyond_jit_frames(scenario):
    scenario("cancellation")


def test_forced_unwinding_runs_destructors_beyond_jit_frames(scenario):
    scenario("forced_unwinding")


def test_jit_code_catches_with_its_personality_and_lsda_also_after_a_move(scenario):
    scenario("handler_in_jit_code")


@only("libgcc")
def test_a_forked_child_throws_and_adds(scenario):
    scenario("in_forked_child")


@only("libgcc")
def test_memory_is_freed_after_jumps_out_of_an_unwinders_search(scenario):
    sanitizers.skip("a sanitizer keeps freed memory for itself")
    scenario("jumps_out_of_the_search")


def test_neither_another_jits_tables_nor_ours_hide_the_other(scenario):
    scenario("beside_another_jit")


@pytest.mark.parametrize("name", ["own_rules_before_ours", "own_rules_after_ours"])
def test_code_keeps_the_rules_and_the_personality_that_its_jit_registered(scenario, name):
    scenario(name)


def test_a_private_libgcc_is_served_as_well_as_the_one_that_glibc_opens(build):
    program = build("library/throws.cc", "-static-libgcc", "-static-libstdc++", link="static")
    for name in ["while_code_changes", "backtrace_3", "handler_in_jit_code", "beside_another_jit",
                 "own_rules_before_ours", "own_rules_after_ours"]:
        tools.run(program, name)


def test_a_program_with_no_loader_gets_its_rules_registered(build):
    platform = platforms.Platform("aarch64", build)
    program = platform.build("library/throws.cc", "-static")
    for name in ["before_and_after_enabling", "random_changes", "while_code_changes",
                 "own_rules_before_ours"]:
        platform.run(program, name)
