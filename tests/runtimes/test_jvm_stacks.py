"""`jitreg stack` on JVMs that have no agent of ours, against what the JVM says of itself."""
import re
import struct
import subprocess
import time

import pytest

from harness import hotspot, inference, platforms, programs, sanitizers, stacks, tools
from harness.hotspot import own_stack, parse_stack

pytestmark = platforms.on_x86_64

HOT = 20000
# Options, rounds, the tiers that Nested's methods must show, and whether calls must be inlined.
MODES = {
    "interpreted": (["-Xint"], 0, {"interpreted"}, False),
    "c1": (["-XX:TieredStopAtLevel=1"], HOT, {"C1"}, True),
    "c2-osr": (["-XX:-TieredCompilation"], 10 * HOT, {"C2"}, True),
    "adapters": (["-XX:CompileCommand=exclude,Nested::wide"], HOT, {"C2", "interpreted"}, True),
    "all-code-described": (["-XX:+DebugNonSafepoints", "-XX:+PreserveFramePointer"], HOT, {"C2"},
                           True),
}


@pytest.fixture(scope="module")
def jdk(build, tmp_path_factory):
    return hotspot.Jdk(build, tmp_path_factory.mktemp("classes"))


def thread_in(target, name):
    return next(thread for thread in stacks.snapshot(target, "--no-lines")["threads"]
                if name in stacks.names(thread))


def java_stack(thread):
    return [(call["name"], call.get("line", 0)) for call in stacks.calls(thread) if "tier" in call]


def gaps(thread):
    return [frame["gap"] for frame in thread["frames"] if "gap" in frame]


def check_whole(thread, folder):
    assert java_stack(thread) == own_stack(folder)
    assert thread["complete"] and not gaps(thread)
    names = iter(stacks.names(thread))
    assert all(name in names for name in [  # In this order.
        "Java_Nested_far", "Nested.far", "Nested.back", "call_stub", "Java_Nested_bounce",
        "Nested.bounce", "Nested.main", "call_stub"])


@pytest.mark.parametrize("mode", MODES)
def test_the_stack_is_the_one_that_java_sees(jdk, start_program, tmp_path, mode):
    options, rounds, tiers, inlines = MODES[mode]
    program = start_program(*jdk.java(*options, "Nested", jdk.library("nested.c"), rounds, "wait"))
    thread = thread_in(program.pid, "Nested.far")
    check_whole(thread, tmp_path)
    calls = [call for call in stacks.calls(thread) if "tier" in call]
    assert {call["tier"] for call in calls} >= tiers | {"native"}
    assert any(call.get("inlined") for call in calls) == inlines
    assert {call["file"] for call in calls if "line" in call} == {"Nested.java"}


def test_a_frame_that_waits_to_be_deoptimized_keeps_its_lines(jdk, start_program, tmp_path):
    program = start_program(*jdk.java("Nested", jdk.library("nested.c"), HOT, "invalidated"))
    thread = thread_in(program.pid, "Nested.far")
    check_whole(thread, tmp_path)
    assert stacks.call_named(thread, "Nested.leaf")["tier"] == "C2"


def test_a_core_shows_the_crash_below_the_signal_handler(jdk, tmp_path):
    core = programs.dump_core(
        tmp_path, *jdk.java("-XX:+UseSerialGC", "-XX:+SuppressFatalErrorMessage", "Nested",
                            jdk.library("nested.c"), HOT, "crash"))
    thread = thread_in(core, "Nested.far")
    core.unlink()
    check_whole(thread, tmp_path)
    assert thread["name"] == "main" and "signal" in (frame["type"] for frame in thread["frames"])


def test_java_frames_are_found_beyond_native_code_that_cannot_be_unwound(jdk, start_program,
                                                                         tmp_path):
    library = jdk.library("nested.c", "-g0", "-fno-asynchronous-unwind-tables",
                          "-fomit-frame-pointer")
    program = start_program(*jdk.java("-XX:CompileCommand=exclude,Nested::bounce", "Nested",
                                      library, HOT, "wait"))
    thread = thread_in(program.pid, "Nested.far")
    assert java_stack(thread) == own_stack(tmp_path)
    assert thread["complete"] and len(gaps(thread)) == 2


if hotspot.version() >= 21:
    @pytest.mark.parametrize("scenario", ["virtual", "yielded"])
    def test_a_virtual_thread_leads_to_its_carrier(jdk, start_program, tmp_path, scenario):
        program = start_program(*jdk.java("Nested", jdk.library("nested.c"), 40, scenario))
        thread = thread_in(program.pid, "Nested.far")
        ours, theirs = java_stack(thread), own_stack(tmp_path)
        carrier = ours.index(("jdk.internal.vm.Continuation.enterSpecial", 0))
        assert carrier > 7 and ours[:carrier] == theirs[:carrier]
        assert (carrier < len(theirs)) == bool(gaps(thread)) == (scenario == "yielded")
        assert thread["complete"] and ours[-1][0].endswith("ForkJoinWorkerThread.run")


def test_threads_have_their_java_names(jdk, start_program):
    wide = ["-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers", "-Xshare:off"]
    for options in [[], wide, *[["-XX:+UseCompactObjectHeaders"]] * (hotspot.version() >= 25)]:
        program = start_program(*jdk.java("-XX:-PrintWarnings", *options, "Parked", 3))
        threads = stacks.snapshot(program.pid, "--no-lines")["threads"]
        assert {thread["name"] for thread in threads} >= {
            "main", "a rather long name 0 café", "a rather long name 1 世😀", "a rather long name 2"}
        program.kill()


@pytest.mark.parametrize("symbol, value, message", [
    ("_ZN19Abstract_VM_Version17_vm_major_versionE", struct.pack("<i", 26), "this is HotSpot 26"),
    ("gHotSpotVMTypes", bytes(8), "this build of HotSpot does not describe"),
    ("_ZN12StubRoutines25_call_stub_return_addressE", bytes(8), "does not fit its memory"),
], ids=["version", "build", "layout"])
def test_an_unknown_jvm_gets_a_message_and_no_frames(jdk, start_program, symbol, value, message):
    program = start_program(*jdk.java("-Xint", "Parked", 0))
    with open(f"/proc/{program.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(hotspot.symbols(program.pid)[symbol])
        memory.write(value)
    found = stacks.snapshot(program.pid, "--no-lines")
    assert any(message in text for text in found["messages"])
    assert not any(java_stack(thread) for thread in found["threads"])
    assert "JLI_Launch" in stacks.names(found["threads"][0])


def test_a_running_thread_has_the_stack_that_jvmti_gives(jdk):
    arguments = jdk.java(f"-agentpath:{jdk.library('witness.c')}", "Steps", "forever")
    with subprocess.Popen([str(word) for word in arguments], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, bufsize=1) as program:
        try:
            while program.stdout.readline() != "ready\n":
                assert program.poll() is None
            for _ in range(10):
                print("safepoint", file=program.stdin)
                assert program.stdout.readline() == "held\n"
                ours = java_stack(thread_in(program.pid, "Steps.main"))
                print(file=program.stdin)
                assert ours == parse_stack(iter(program.stdout.readline, "\n"))
                time.sleep(0.02)
        finally:
            program.kill()


def step_through(jdk, build, *arguments, rounds):
    """The output of a program that has the reader walk its stack after each instruction."""
    if "thread" in sanitizers.NAMES:
        sanitizers.skip("ThreadSanitizer defers the signal of each step")
    stepper = jdk.library("stepper.c", f"-I{tools.SOURCE}", programs.LIBRARIES / "libruntimes.a",
                          programs.LIBRARIES / "libdwarfgen.a", *programs.static_dependencies(),
                          sanitized=True)
    return tools.run(*jdk.java(*arguments, stepper, rounds,
                               launcher=programs.java(build, jdk.home))).stdout


@inference.is_built
@pytest.mark.parametrize("option, rounds, stubs", [
    ("-Xint", 200, ["Interpreter"]),
    ("-XX:TieredStopAtLevel=3", HOT, ["adapters", "vtable chunks", "handle_exception"]),
    ("-XX:-TieredCompilation", HOT, ["StubRoutines", "UncommonTrapBlob"]),
    ("-XX:-Inline", HOT, ["ExceptionBlob", "rethrow"]),
    ("-XX:CompileCommand=exclude,Steps::wide", HOT, ["adapters", "Interpreter"]),
], ids=["interpreted", "c1", "c2", "no-inlining", "adapters"])
def test_each_instruction_has_its_callers(jdk, build, option, rounds, stubs):
    source = (hotspot.SOURCES / "Steps.java").read_text().splitlines()
    output = step_through(jdk, build, option, "Steps", rounds=rounds)
    for row in output.splitlines():
        _, *calls, end = row.split("\t")
        if end == "HotSpot is replacing a compiled frame" or calls[0].startswith("flush_icache"):
            assert len(calls) == 1
            continue
        methods = [call.rsplit(":", 2) for call in calls if not call.endswith(":stub")]
        assert (methods[-1][0], calls[-1], end) == ("Steps.main", "call_stub:0:stub", "native"), row
        for (callee, _, _), (caller, line, _) in zip(methods, methods[1:]):
            if callee.startswith("Steps") and caller.startswith("Steps"):
                assert callee.rsplit(".")[-1] + "(" in source[int(line) - 1], row
    assert all(re.search(rf"^\d+\t[^\t]*{stub}[^\t]*:stub\tSteps", output, re.M) for stub in stubs)


@pytest.mark.parametrize("rounds", [0, HOT], ids=["interpreted", "compiled"])
def test_reused_memory_does_not_keep_its_old_names(jdk, build, rounds):
    turns = step_through(jdk, build, "-XX:+UseSerialGC", "-XX:-Inline", "Turns", rounds=rounds)
    seen = [set(re.findall(r"Turn(\d)\.getAsInt", turn)) for turn in turns.split("end of turn")]
    assert seen == [*({str(number)} for number in range(1, 10)), set()]


@inference.is_built
@pytest.mark.parametrize("sign", "+-")
def test_code_between_calls_has_a_line_only_if_the_compiler_recorded_one(jdk, build, sign):
    output = step_through(jdk, build, "-XX:-Inline", "-XX:TieredStopAtLevel=1",
                          f"-XX:{sign}DebugNonSafepoints", "Steps", rounds=HOT)
    counts = {int(line): int(count)
              for count, line in re.findall(r"^(\d+)\tSteps.locked:(\d+):C1", output, re.M)}
    [line] = counts.keys() - {0}
    assert "wide(" in (hotspot.SOURCES / "Steps.java").read_text().splitlines()[line - 1]
    assert (counts[line] > counts[0]) == (sign == "+")
