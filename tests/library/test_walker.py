"""The stack walker. The programs check each walk themselves, and fail with the line that did."""
import os
import re

import pytest

from harness import platforms, sanitizers, tools


@pytest.fixture(params=["native", platforms.EMULATED, "musl"])
def platform(request, build):
    return platforms.Platform(request.param, build)


@pytest.fixture
def native(build):
    return platforms.Platform("native", build)


# musl has no unwind information, so a walk ends in the first of its frames.
with_glibc = pytest.mark.parametrize("platform", ["native", platforms.EMULATED], indirect=True)


def run(platform, program, *arguments):
    return platform.run(platform.build(f"library/walk-{program}.c"), *arguments).stdout


def library(platform, frame_size, *options):
    return platform.build("library/walk-library.c", "-shared", "-fPIC", "-fno-sanitize=all",
                          "-Wl,--eh-frame-hdr", f"-DFRAME_SIZE={frame_size}", *options,
                          with_jitreg=False)


def test_mixed_frames_reach_main(platform):
    run(platform, "stacks", "mixed_frames")


def test_a_walk_keeps_to_max_and_leaves_errno(platform):
    run(platform, "stacks", "max_and_errno")


@with_glibc
def test_native_frames_are_those_that_libgcc_finds(platform):
    run(platform, "stacks", "native_frames")


def test_a_walk_passes_nested_signal_frames(platform):
    run(platform, "stacks", "nested_signals")


def test_a_call_through_null_shows_its_caller(platform):
    run(platform, "stacks", "null_call")


@with_glibc
def test_an_overflowed_stack_is_walked_to_its_end(platform):
    run(platform, "stacks", "stack_overflow")


@with_glibc
def test_saved_contexts_are_walked_and_their_freed_stacks_are_not(platform):
    run(platform, "stacks", "switched_stacks")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_in_the_place_of_a_closed_one_has_its_own_rules(platform, build_id):
    paths = [library(platform, size, f"-Wl,--build-id={build_id}") for size in (200, 400)]
    addresses = run(platform, "stacks", "libraries", *paths).split()
    assert len(addresses) == 2
    if platform.name == "native":
        assert addresses[0] == addresses[1]


def test_no_rule_outlives_a_removal_a_replacement_or_a_move(platform):
    run(platform, "stacks", "changed_code")


@pytest.mark.parametrize("platform", [platforms.EMULATED, "musl"], indirect=True)
def test_a_static_program_without_a_search_table_is_walked(platform):
    platform.run(platform.build("library/walk-stacks.c", "-static"), "nested_signals")


@platforms.on_x86_64
def test_a_signal_at_every_instruction_of_add_remove_and_move_sees_the_whole_stack(native):
    sanitizers.skip("a signal inside ThreadSanitizer's own locks is a deadlock", "thread")
    run(native, "hazards", "signal_at_every_instruction")


@platforms.on_x86_64
def test_frame_pointer_code_has_its_caller_at_every_instruction(native):
    run(native, "hazards", "frame_pointer_code")


@with_glibc
def test_storms_of_signals_during_changes_malloc_and_dlopen(platform):
    # aarch64's entry to lazy binding has no unwind rule.
    binding = {} if platform.name == "native" and platforms.IS_X86_64 else {"LD_BIND_NOW": "1"}
    platform.run(platform.build("library/walk-hazards.c"), "storm", library(platform, 200),
                 **binding)


@with_glibc
def test_a_walk_leaves_a_plt_that_has_no_rules(platform):
    without_rules = ["-Wl,--no-ld-generated-unwind-info"] if platform.name == "native" else []
    platform.run(platform.build("library/walk-hazards.c", "-fno-pie", "-no-pie",
                                "-fcf-protection=none",
                                *without_rules), "in_plt")


def test_a_corrupt_stack_ends_the_walk_with_the_reason(platform):
    run(platform, "hazards", "reasons")


def test_random_stacks_never_fault(platform):
    run(platform, "hazards", "random_stacks")


def test_a_crash_report_has_names_lines_and_inlined_calls(platform):
    lines = run(platform, "names", "report", "f1").splitlines()
    assert [line for line in lines if " at " in line] == [
        "#2  f2 at test.js:32",
        "#4  inner at inner.js:7 [inlined]",
        "#4  outer at outer.js:5 [inlined]",
        "#4  f1 at test.js:22",
        "#6  f0 at test.js:12"]


def test_a_report_gives_native_frames_as_addr2line_wants_them(native):
    lines = run(native, "names", "report", "f1").splitlines()
    path, offset = re.fullmatch(r"#0  (.*)\+(0x[0-9a-f]+)", lines[0]).groups()
    assert tools.run(tools.tool("addr2line"), "-fe", path, offset).stdout.split()[0] == "crash"
    assert any("/libc.so.6+0x" in line for line in lines)


def test_a_report_that_ends_early_says_why(native):
    assert re.fullmatch(r"#6  0x[0-9a-f]+ \[no caller: the code is neither registered nor .*\]",
                        run(native, "names", "report", "f1", "without f0").splitlines()[-1])


@pytest.mark.parametrize("name, shown", [
    ("größe \"a\", 'b'; 😀".encode(), "größe \"a\", 'b'; 😀"),
    (b"a\nb\x1b[2J\xff\xc2\x9b\xe2\x82", r"a\x0ab\x1b[2J\xff\xc2\x9b\xe2\x82"),
    (b"n" * 65535, "n" * 65535)], ids=["text", "controls", "long"])
def test_a_printed_name_stays_one_line_of_text(native, name, shown):
    assert f"\n#4  {shown} at test.js:22\n" in run(native, "names", "report", os.fsdecode(name))


def test_an_address_is_looked_up_with_its_inlined_calls(platform):
    run(platform, "names", "lookup")


def test_a_hook_names_what_an_interpreter_frame_runs(platform):
    assert "#4  two at test.js:22\n" in run(platform, "names", "name_hook")


def test_a_hook_steps_over_code_without_rules(platform):
    run(platform, "names", "step_hook")


def test_the_iterator_restores_registers_and_fills_structs_of_any_size(platform):
    run(platform, "names", "registers_and_sizes")


def test_a_cached_step_gives_the_same_frame_and_registers_as_a_full_one(platform):
    run(platform, "names", "warm_iterator")


@with_glibc
def test_a_freed_stack_beside_the_threads_own_is_not_trusted(platform):
    run(platform, "leftovers", "stack_beside_the_threads")


def test_a_stack_that_another_thread_frees_during_the_walk_causes_no_fault(native):
    run(native, "leftovers", "stack_that_goes_during_the_walk")


@with_glibc
def test_frames_of_every_size_on_a_fiber_are_found(platform):
    run(platform, "leftovers", "frames_of_every_size_on_a_fiber")


def test_memory_is_freed_after_jumps_out_of_a_look_up(native):
    sanitizers.skip("a sanitizer keeps freed memory for itself")
    run(native, "leftovers", "jumps")


@platforms.on_x86_64
def test_a_walk_that_ends_in_a_gap_says_so(native):
    assert run(native, "leftovers", "gap").endswith(
        " leap [no caller: the instruction has no unwind rule]\n")


@platforms.on_x86_64
def test_a_cfa_expression_may_open_with_a_register(native):
    run(native, "leftovers", "register_as_operand")


def test_a_report_names_the_executable_however_it_was_started(native, tmp_path):
    program = native.build("library/walk-leftovers.c")
    script = tmp_path / "script"
    script.write_text(f"#!{program} report\n")
    script.chmod(0o755)
    loader = re.search(rb"/lib[\w/-]*/ld-[\w.-]+", program.read_bytes())[0].decode()
    for command in [script], [loader, program, "report"]:
        assert tools.run(*command).stdout.startswith(f"#0  {program}+0x")
