"""Interpreted calls show in the walker, the profiles, the command and both debuggers."""
import os
import re

import pytest

from harness import platforms, plugins, programs, sanitizers, stacks, tools
from harness.command import jitreg
from harness.reports import Report

TOY = "library/interpreted.cc"
FORMULAS = "library/formulas.c"
INNER = [("leaf", 42), ("inner", 31)]
OUTER = [("down", 22), ("down", 21), ("down", 21), ("outer", 13)]
NAMES = ["loop", "toy", "leaf", "inner", "call_from_native", "loop", "toy", "down", "down", "down",
         "outer", "call_from_native", "main"]
# The frame has the words 5, 0xfedcba9876543210 and 1 << 63. Past 63 there is no line.
VALUES = {
    "1 + 2 * 3 - 4": 3, "(1 + 2) * 3": 9, "20 - 3 - 2": 15, "1 << 2 + 1": 8, "7 & 12 ^ 1 | 16": 21,
    "[frame] * word + back": 32, "u8[frame + 8]": 16, "u16[frame + 8] >> 8": 50,
    "u32[frame + 12] >> 26": 63, "u32[frame + 12] << 8 >> 34": 63, "[function + 8] >> 60": 15,
    "(3 < 4) + (4 < 4) * 2 + (5 < 4) * 4": 1, "(1 < [frame + 16]) + ([frame + 16] < 1) * 2": 1,
    "([frame + 16] < [frame + 8]) + (0 - 1 < 5) * 2": 1,
    "(2 == 2) + (2 != 2) * 2 + (1 != 2) * 4": 5,
    "(0 == 1) - 1 >> 58": 63, "(1 == 1) << 40 >> 38": 4,
    "0 ? [0] : 1 ? 7 : [0]": 7, "a = 3; b = a * a; a = b + 1; a + b": 19, "size - 1 + bytecode": 63,
    "[cfa - 24] == argument": 1, "64": None, "0 - 1": None,
}
FAULTS = {
    "[frame": 'has "" at offset 6, where "]" must be',
    "1 + ": 'has "" at offset 4, where a value must be',
    "1 2": 'has "2" at offset 2, where it must end',
    "1 ? 2": 'has "" at offset 5, where ":" must be',
    "callee + 1": 'has "callee + 1" at offset 0, a name that this formula does not have',
    "12ab": 'has "12ab" at offset 0, which is no number of 64 bits',
    "9" * 20: "which is no number of 64 bits",
    "(" * 999: "at offset 16, past the limit of 16 levels of nesting",
    "a = 1;" * 20 + "a": "past the limit of 16 named values",
    "1 + 2 * (" * 14 + "3" + ")" * 14: "count of live values",
    "1 + " * 3000 + "1": "the formulas' size",
}


@pytest.fixture(params=["native", platforms.EMULATED])
def platform(request, build):
    return platforms.Platform(request.param, build)


def printed_calls(output):
    return [(name, int(line)) for name, line in re.findall(r"(\w+) at \w+\.toy:(\d+)", output)]


def check_frames(frames):
    assert [(frame.name, frame.line) for frame in frames
            if frame.file == "script.toy"] == INNER + OUTER
    names = [re.sub(r"^::|\(.*", "", frame.name) for frame in frames]
    assert [name for name in names if name in NAMES] == NAMES


def test_a_crash_report_has_each_call_and_then_the_native_callers(platform):
    output = platform.run(platform.build(TOY), "print").stdout
    assert printed_calls(output) == INNER + OUTER
    assert "no caller" not in output and "libc.so" in output


def test_an_exception_and_backtrace_3_pass_the_interpreter(platform):
    assert platform.run(platform.build(TOY), "throw").stdout == "caught 7\n"
    sanitizers.skip("a sanitizer's backtrace(3) has a frame of its own")
    ours, theirs = map(int, platform.run(platform.build(TOY), "count").stdout.split())
    assert ours - theirs == len(INNER + OUTER)


def test_a_walk_takes_any_depth_of_recursion(build):
    output = tools.run(build(TOY), "print", 10000).stdout
    assert len(printed_calls(output)) == 10004 and "no caller" not in output


def test_a_walk_says_what_is_wrong_with_damaged_frames(build):
    assert tools.run(build(TOY), "cycle").stdout.endswith("the stack leads back to itself]\n")
    for mode, name in [("wild", "unreadable interpreted calls"),
                       ("removed", "unknown interpreted function")]:
        output = tools.run(build(TOY), mode).stdout
        assert printed_calls(output) == INNER[:1] + OUTER
        assert re.search(rf" leaf at .*\n#\d+ +{name}\n", output)


@pytest.mark.parametrize("mode", ["cycle", "wild"])
def test_damaged_frames_end_a_backtrace_from_outside_and_invent_nothing(debugger, build,
                                                                        start_program, mode):
    program = start_program(build(TOY), mode, env={**os.environ, "WAIT": "1"})
    thread = stacks.snapshot(program.pid)["threads"][0]
    if mode == "cycle":
        assert thread["end"] == "the stack leads back to itself"
    else:
        assert {"unreadable interpreted calls", "outer", "main"} <= set(stacks.names(thread))
    debugger.attach(program.pid)
    shown = debugger.command("bt 40")
    assert set(re.findall(r"script\.toy:(\d+)", shown)) == ({"42", "31"} if mode == "cycle"
                                                            else {"42"})


def test_a_walk_is_right_while_other_functions_come_and_go(build):
    output = tools.run(build(TOY), "churn").stdout
    assert printed_calls(output) == (INNER + OUTER) * 3000


def test_a_function_that_is_added_again_during_a_walk_never_gets_anothers_name(build):
    output = tools.run(build(TOY), "replace").stdout
    assert set(printed_calls(output)) == set(INNER + OUTER)
    assert " other" not in output


@platforms.on_x86_64
@pytest.mark.parametrize("machine", ["aarch64", "riscv64"])
def test_gdb_and_the_walker_show_the_calls_under_qemu(build, start_debugger, start_emulator,
                                                      machine):
    if machine == "riscv64":
        program, options = platforms.build_for_riscv64(build, TOY), []
    else:
        program = platforms.Platform(machine, build).build(TOY, "-static", "-Wl,--eh-frame-hdr")
        options = ["-cpu", "max,pauth=off"]
    output = tools.run(tools.tool(f"qemu-{machine}"), *options, program, "print").stdout
    assert printed_calls(output) == INNER + OUTER and "no caller" not in output
    gdb = start_debugger("gdb", launcher=[tools.tool("gdb-multiarch")])
    gdb.load(program)
    gdb.connect(start_emulator(machine, *options, program, "stop"))
    gdb.break_name("stop_here")
    gdb.cont()
    check_frames(gdb.frames())
    gdb.delete_breakpoints()
    gdb.break_address(next(frame.pc for frame in gdb.frames() if frame.name == "toy"))
    gdb.cont()
    while gdb.where()[0] == "toy":
        assert [frame.name for frame in gdb.frames() if frame.name in NAMES][1:] == NAMES[4:]
        gdb.step_instruction()


@pytest.mark.parametrize("has_plugin", [False, True])
def test_a_debugger_shows_the_calls_after_a_launch_and_an_attach(
        debugger_name, start_debugger, start_program, build, has_plugin):
    launcher = plugins.launcher(debugger_name) if has_plugin else None
    debugger = start_debugger(debugger_name, launcher=launcher)
    debugger.load(build(TOY))
    debugger.break_name("stop_here")
    debugger.break_line("script.toy", 42)  # It is never hit, but must do no harm.
    debugger.run("stop")
    check_frames(debugger.frames())
    assert debugger.cont() == 0
    debugger.delete_breakpoints()
    debugger.attach(start_program(build(TOY), "wait").pid)
    check_frames(debugger.frames())


def test_a_core_has_the_calls(debugger, build, tmp_path):
    core = programs.dump_core(tmp_path, build(TOY), "crash")
    debugger.load(build(TOY))
    debugger.open_core(core)
    check_frames(debugger.frames())
    calls = stacks.calls(stacks.snapshot(core)["threads"][0])
    assert [(call["name"], call["line"]) for call in calls
            if call.get("file") == "script.toy"] == INNER + OUTER
    assert jitreg("check", core).stdout == "1 function: 1 right, 0 wrong\n"


def test_the_stack_is_right_at_each_instruction_of_a_nested_entry(debugger, build):
    debugger.load(build(TOY))
    debugger.break_name("call_from_native")
    debugger.run()
    debugger.cont()
    seen = []
    while not seen or seen[-1] != () or len(seen) == 1:
        frames = debugger.frames()
        calls = [(frame.name, frame.line) for frame in frames if frame.file == "script.toy"]
        assert calls[-4:] == OUTER and "main" in [frame.name for frame in frames]
        if seen[-1:] != [tuple(calls[:-4])]:
            seen.append(tuple(calls[:-4]))
        debugger.step_instruction()
    while debugger.where()[0] != "toy":
        debugger.step_instruction()
    debugger.finish()
    assert [frame.name for frame in debugger.frames() if frame.file == "script.toy"] == [
        name for name, _ in OUTER]
    assert seen == [(), (INNER[1],), (("leaf", 41), INNER[1]), tuple(INNER),
                    (("leaf", 43), INNER[1]), (INNER[1],), (("inner", 32),), ()]


@pytest.mark.parametrize("start", ["recorder", "before the interpreter", "after it"])
def test_a_profile_has_the_calls_as_they_were_at_each_tick(build, tmp_path, start):
    if start != "recorder":
        sanitizers.skip_signal_samples()
    if start == "recorder":
        jitreg("record", "-o", tmp_path / "toy.prof", "--", build(TOY), "spin")
    elif start == "after it":
        tools.run(build(TOY), "profile", cwd=tmp_path)
    else:
        tools.run(build(TOY), "spin", cwd=tmp_path, env={**os.environ, "JITREG": "profile"})
    report = Report(*tmp_path.glob("*.prof"))
    assert report.share(lambda stack: [name for name in stack if name in NAMES] == NAMES[::-1]) > .8


def test_a_copy_of_the_stack_says_that_it_lacks_calls_on_the_heap(build, tmp_path):
    done = tools.run(build(TOY), "spin", cwd=tmp_path,
                     env={**os.environ, "JITREG": "profile", "JITREG_PROFILE_SOURCE": "perf"})
    if "cannot open a perf event" in done.stderr:
        tools.missing("the right to use perf events")
    report = Report(*tmp_path.glob("*.prof"))
    assert report.share(lambda stack: {"unreadable interpreted calls", "main"} <= set(stack)) > .8
    assert report.share(lambda stack: "leaf" in stack) == 0


def lines_of_values():
    return [value if value is None else 100 + value for value in reversed(VALUES.values())]


def test_formulas_have_the_values_of_c_in_the_walker(build):
    found = re.findall(r" script(?: at test.toy(?::(\d+))?)?$",
                       tools.run(build(FORMULAS), *VALUES).stdout, re.M)
    assert [int(line) if line else None for line in found] == lines_of_values()


def test_formulas_have_the_same_values_in_a_debugger(debugger, build):
    debugger.load(build(FORMULAS))
    debugger.break_name("stop_here")
    debugger.run(*VALUES)
    assert [frame.line or None for frame in debugger.frames()
            if frame.name == "script"] == lines_of_values()


def test_a_bad_formula_is_refused_with_its_place_and_the_loop_still_runs(build):
    lines = tools.run(build(FORMULAS), *FAULTS).stdout.splitlines()
    for line, fault in zip(lines, FAULTS.values()):
        assert 'jitreg_add_interpreter "entry": ' in line and fault in line


def test_bad_descriptions_are_refused_and_functions_with_dead_handles_go(build):
    assert [line.removeprefix("-22 jitreg_add") for line in
            tools.run(build(FORMULAS)).stdout.splitlines()] == [
        '_interpreter "entry": frame is NULL',
        '_interpreter "entry": caller is NULL, but there is a caller_position',
        '_interpreter "entry": caller has "cfa]" at offset 1, a name that this formula does '
        'not have',
        '_interpreter "entry": position, as caller_position, has "argument" at offset 0, a name '
        'that this formula does not have',
        '_functions: interpreter is NULL',
        '_functions, functions[1] "bad": positions[0].offset is 4, but must be from 0 up to '
        'size, 4',
        '_functions "nowhere": function is NULL',
        "1",
        ' "code": steps[0].op is 13, which needs an interpreter, and cannot be in a trailer',
        ' "code": steps[1].op is 99, which is no jitreg_step_op',
        "0 1"]
