"""The frames of a JVM, in gdb and lldb with the plugin."""
import os
import re

import pytest

from harness import command, hotspot, platforms, programs, runtime_frames, stock_runtimes, tools
from harness.hotspot import own_stack
from harness.runtime_frames import all_backtraces, shown

pytestmark = platforms.on_x86_64

# An interpreted method between compiled ones has its arguments moved by an adapter.
MIXED = ["-XX:+UseSerialGC", "-XX:+SuppressFatalErrorMessage",
         "-XX:CompileCommand=exclude,Nested::wide", "Nested"]
HOT = 20000


@pytest.fixture(scope="module")
def jdk(build, tmp_path_factory):
    command.path()
    return hotspot.Jdk(build, tmp_path_factory.mktemp("classes"))


@pytest.fixture
def debugger(debugger_name, start_debugger):
    return runtime_frames.start(start_debugger, debugger_name)


def main_thread(debugger, program):
    """The launcher runs Java in the first thread that it starts."""
    return runtime_frames.index_of(debugger, int(os.listdir(f"/proc/{program.pid}/task")[1]))


def check_whole(text, folder):
    calls = [call for call in shown(text) if call[2] == "Nested.java"]
    assert [(name, line) for name, _, _, line in calls] == [
        (name, line) for name, line in own_stack(folder) if line]
    assert {tier for _, tier, _, _ in calls} == {"C2", "inlined", "interpreted"}
    assert "JavaMain" in text.partition("Nested.main")[2] and "frame --" not in text


def test_an_attach_shows_the_stack_that_java_sees_and_steps_out_of_it(jdk, debugger, start_program,
                                                                      tmp_path):
    program = start_program(*jdk.java(*MIXED, jdk.library("nested.c"), HOT, "wait"))
    debugger.attach(program.pid)
    check_whole(all_backtraces(debugger), tmp_path)
    program.stdin.close()
    index = main_thread(debugger, program)
    frames = runtime_frames.threads(debugger)[index]["frames"]
    depth = [frame["calls"][-1]["name"] for frame in frames].index("Nested.back")
    assert runtime_frames.check_steps(debugger, index, depth) >= {"native", "C2", "interpreted"}


def test_the_agents_frames_are_left_as_they_are(jdk, debugger, start_program, tmp_path):
    agent = programs.LIBRARIES / "libjitreg-jvm.so"
    if not agent.exists():
        tools.missing("the JVM agent")
    program = start_program(*jdk.java(f"-agentpath:{agent}", *MIXED, jdk.library("nested.c"), HOT,
                                      "wait", launcher=programs.java(jdk.build, jdk.home)))
    debugger.attach(program.pid)
    text = all_backtraces(debugger)
    assert re.findall(r" at Nested.java:(\d+)", text) == [
        str(line) for _, line in own_stack(tmp_path) if line], text
    assert "JavaMain" in text.partition("Nested.main")[2]


def test_a_stop_at_any_instruction_has_a_whole_backtrace(jdk, debugger, start_program):
    program = start_program(*jdk.java("-XX:+UseSerialGC", "Steps", "forever"))
    debugger.attach(program.pid)
    debugger.pass_faults()
    runtime_frames.check_interrupts(debugger, program, main_thread(debugger, program))


def test_a_look_at_a_jvm_with_half_an_interpreter_does_not_spoil_later_ones(jdk, start_debugger,
                                                                            tmp_path):
    debugger = runtime_frames.start(start_debugger, "gdb")
    java, *words = jdk.java("-Xint", *MIXED, jdk.library("nested.c"), 1, "crash")
    debugger.load(java)
    debugger.command(f"set cwd {tmp_path}")
    debugger.pass_faults()
    debugger.break_name("TemplateInterpreterGenerator::generate_normal_entry")
    debugger.run(*words)
    assert "generate_all" in debugger.command("bt")
    debugger.delete_breakpoints()
    debugger.cont()
    assert [name for name, _, file, _ in shown(debugger.command("bt")) if file == "Nested.java"
            ] == [name for name, line in own_stack(tmp_path) if line]
    assert "Nested.far" in debugger.command("bt")


@pytest.fixture(scope="module")
def core(jdk, tmp_path_factory):
    path = programs.dump_core(tmp_path_factory.mktemp("core"),
                              *jdk.java(*MIXED, jdk.library("nested.c"), HOT, "crash"))
    yield path
    path.unlink()


def test_a_core_shows_the_crash_below_the_signal_handler(jdk, debugger, core):
    stock_runtimes.open_core(debugger, jdk.home / "bin" / "java", core)
    check_whole(debugger.command("bt"), core.parent)
