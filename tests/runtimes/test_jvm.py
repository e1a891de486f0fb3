"""The JVM agent under real JVMs, those of $JAVA_HOME or of the build, and plain debuggers."""
import os
import re
import zipfile
from pathlib import Path

import pytest

from harness import command, hotspot, inference, platforms, programs, sanitizers, tools

SOURCES = programs.PROGRAMS / "java"
AGENT = programs.LIBRARIES / "libjitreg-jvm.so"
LOAD_AGENT = f"-agentpath:{AGENT}"
# They keep a running loop out of the JVM.
UNDISTURBED = ["-XX:GuaranteedSafepointInterval=0", "-XX:-UseCodeCacheFlushing", "-XX:+UseSerialGC",
               "-XX:-UseOnStackReplacement"]
MAIN_THREAD = 3 if "thread" in sanitizers.NAMES else 2  # ThreadSanitizer starts one of its own.
HOT = 20000
# Options, rounds, the methods that must be interpreted, and whether calls must be inlined.
MODES = {
    "interpreted": (["-Xint"], 0, {"Chain.leaf", "Chain.loop"}, False),
    "c1": (["-XX:TieredStopAtLevel=1"], HOT, set(), True),
    "c2-osr": (["-XX:-TieredCompilation"], 10 * HOT, set(), True),
    "adapters": (["-XX:CompileCommand=exclude,Chain::wide"], 10 * HOT, {"Chain.wide"}, True),
    "frame-pointer": (["-XX:+PreserveFramePointer"], 10 * HOT, set(), True),
}
CALLS = ["Probe.probe", "Chain.leaf", "Chain.middle", "Chain.wide", "Chain.lambda$static$0",
         "applyAsInt", "Chain.outer", "Chain.back", "Probe.bounce", "Chain.loop", "Chain.main"]
WALK_OUTERMOST, WALK_NO_RULE = "1", "3"


class Jdk:
    def __init__(self, build, folder):
        if not AGENT.exists():
            tools.missing("the JVM agent")
        built_with = re.search(r"^with_jdk = (.*)", (tools.BUILD / "Makefile").read_text(), re.M)[1]
        self.home = Path(os.environ.get("JAVA_HOME", built_with))
        self.classes = folder
        self.launcher = programs.java(build, self.home)
        self.probe = build(SOURCES / "probe.c", "-shared", "-fPIC", f"-I{self.home}/include",
                           f"-I{self.home}/include/linux")
        if "JITREG_CLASSES" in os.environ:  # In an emulator, javac takes minutes.
            self.classes = Path(os.environ["JITREG_CLASSES"])
        else:
            tools.run(self.tool("javac"), "-d", folder, *SOURCES.glob("*.java"))

    def tool(self, name):
        return tools.tool(str(self.home / "bin" / name))

    def java(self, *arguments):
        return [self.launcher, *hotspot.OPTIONS, f"-Dprobe={self.probe}", "-cp", self.classes,
                *arguments]


@pytest.fixture(scope="module")
def jdk(build, tmp_path_factory):
    return Jdk(build, tmp_path_factory.mktemp("classes"))


def is_java(name):
    return re.match(r"(Chain|Invalidate|Probe|Spin)[.$]", name or "")


def frames_of_thread_in(debugger, name):
    """Selects the thread that runs the function, and returns its frames."""
    for number in range(1, 6):
        debugger.select_thread(number)
        if name in debugger.names():
            return debugger.frames()
    pytest.fail(f"no thread is in {name}")


def check_stack(frames, folder):
    """The debugger sees what Java itself does, with no frame unnamed, down to the launcher."""
    expected = hotspot.own_stack(folder)
    assert len(expected) == len(CALLS)
    assert [(frame.name, frame.line) for frame in frames if is_java(frame.name)] == expected
    names = [frame.name for frame in frames]
    assert all(names[names.index("stop_here"):names.index("JavaMain")])
    assert {frame.file for frame in frames if frame.line and is_java(frame.name)} == {"Chain.java"}


def interpreted(frames):
    return {caller.name for callee, caller in zip(frames, frames[1:])
            if callee.name == "Interpreter"}


@pytest.mark.parametrize("mode", MODES)
def test_an_attach_shows_the_stack_that_java_sees(debugger, jdk, start_program, tmp_path, mode):
    options, rounds, must_be_interpreted, inlines = MODES[mode]
    program = start_program(*jdk.java(LOAD_AGENT, *options, "Chain", rounds),
                            env={**os.environ, "PROBE": "wait"})
    debugger.attach(program.pid)
    frames = frames_of_thread_in(debugger, "stop_here")
    check_stack(frames, tmp_path)
    assert interpreted(frames) & {"Chain.leaf", "Chain.wide", "Chain.loop"} >= must_be_interpreted
    assert any(frame.inlined and is_java(frame.name) for frame in frames) == inlines
    assert mode != "c2-osr" or interpreted(frames) == {"Chain.main"}


def test_a_launch_shows_the_stack_and_breakpoints_do_no_harm(debugger, jdk, tmp_path):
    java, *arguments = jdk.java(LOAD_AGENT, "-Xint", "Chain", 1)
    debugger.load(java)
    debugger.pass_faults()
    debugger.break_name("stop_here")
    debugger.break_name("Chain.middle")
    assert debugger.run(*arguments) is None
    check_stack(debugger.frames(), tmp_path)
    assert debugger.cont() == 0


def test_the_core_of_a_crash_in_jni_shows_the_stack(debugger, jdk, tmp_path, monkeypatch):
    monkeypatch.setenv("PROBE", "crash")
    java, *arguments = jdk.java(LOAD_AGENT, "Chain", HOT)
    core = programs.dump_core(tmp_path, java, *arguments)
    debugger.load(java)
    debugger.open_core(core)
    check_stack(frames_of_thread_in(debugger, "stop_here"), tmp_path)
    core.unlink()


def test_jcmd_attaches_the_agent_late_and_twice(debugger, jdk, start_program, tmp_path):
    program = start_program(*jdk.java("Chain", HOT, "late"), env={**os.environ, "PROBE": "wait"})
    for _ in range(2):
        assert "return code: 0" in tools.run(jdk.tool("jcmd"), program.pid, "JVMTI.agent_load",
                                             AGENT).stdout
    program.stdin.write(b"\n")
    program.stdin.flush()
    assert program.stdout.readline() == b"ready\n"
    debugger.attach(program.pid)
    frames = frames_of_thread_in(debugger, "stop_here")
    check_stack(frames, tmp_path)
    assert any(frame.inlined and is_java(frame.name) for frame in frames)


@pytest.mark.parametrize("options", [["-Xint"], ["-XX:TieredStopAtLevel=1", "-XX:-Inline"],
                                     ["-XX:-TieredCompilation", "-XX:-Inline"]], ids=" ".join)
def test_each_step_of_a_running_loop_has_its_callers(debugger, jdk, start_program, options):
    program = start_program(*jdk.java(LOAD_AGENT, *options, *UNDISTURBED, "Spin"))
    debugger.attach(program.pid)
    debugger.select_thread(MAIN_THREAD)
    stacks = []
    for _ in range(150 if options == ["-Xint"] else 50):
        frames = debugger.frames()
        if frames[0].name == "Interpreter" and len(frames) == 1:
            stacks.append(None)  # No rule is better than a wrong one.
        else:
            assert "JavaMain" in [frame.name for frame in frames], frames
            stacks.append(tuple(frame.name for frame in frames if is_java(frame.name)))
        debugger.step_instruction()
    assert stacks.count(None) < 5
    assert set(stacks) - {None} <= {("Spin.mix", "Spin.spin", "Spin.main"),
                                    ("Spin.spin", "Spin.main")}
    assert options == ["-Xint"] or len(set(stacks)) == 2, frames


@pytest.mark.parametrize("sign", "+-")
def test_instructions_have_lines_only_if_the_jvm_notes_them(jdk, start_debugger, start_program,
                                                            sign):
    program = start_program(*jdk.java(LOAD_AGENT, f"-XX:{sign}DebugNonSafepoints", *UNDISTURBED,
                                      "-XX:TieredStopAtLevel=1", "Spin"))
    gdb = start_debugger("gdb")
    gdb.attach(program.pid)
    gdb.command(f"thread {MAIN_THREAD}")
    places = []
    for _ in range(30):
        places.append(gdb.frames()[0])
        gdb.step_instruction()
    if sign == "+":
        assert {10, 11} <= {top.line for top in places}
    else:
        assert {(top.name, top.line) for top in places} == {("Spin.spin", 0)}


@platforms.on_x86_64
@inference.is_built
@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_the_rules_of_compiled_methods_match_their_code(jdk, start_program, compiler):
    """Code that is compiled before it has run is full of places for HotSpot to patch."""
    program = start_program(*jdk.java(LOAD_AGENT, "-Xcomp", compiler, "Chain", 1),
                            env={**os.environ, "PROBE": "wait"})
    done = command.jitreg("check", program.pid)
    assert int(re.search(r"(\d+) right", done.stdout + done.stderr)[1]) > 300


def test_a_thread_at_a_safepoint_has_its_callers(debugger, jdk, start_program):
    program = start_program(*jdk.java(LOAD_AGENT, "-XX:TieredStopAtLevel=1", *UNDISTURBED, "Spin",
                                      "collect"))
    debugger.attach(program.pid)
    debugger.pass_faults()
    debugger.break_name("SafepointSynchronize::handle_polling_page_exception")
    assert debugger.cont() is None
    names = [frame.name for frame in frames_of_thread_in(debugger, "Spin.main")]
    assert [name for name in names if is_java(name)][-2:] == ["Spin.spin", "Spin.main"]
    assert {"SafepointBlob", "JavaMain"} <= set(names)


@platforms.on_x86_64  # It steps with the trap flag.
@pytest.mark.parametrize("mode", MODES)
def test_no_instruction_has_a_wrong_stack(jdk, tmp_path, mode):
    sanitizers.skip("a signal inside ThreadSanitizer's locks is a deadlock", "thread")
    options, rounds = MODES[mode][:2]
    output = tools.run(*jdk.java(LOAD_AGENT, *options, "Chain", rounds, "trace"), cwd=tmp_path)
    whole = total = 0
    for line in output.stdout.splitlines():
        count, *names, end = line.split("\t")
        calls = [re.sub(r".*\.(applyAsInt)", r"\1", name) for name in names if is_java(name)]
        total += int(count) * (names != ["UncommonTrapBlob"])  # It has rules at its calls only.
        assert end in (WALK_OUTERMOST, WALK_NO_RULE), line
        assert "unknown interpreted function" not in names, line
        if len(names) > 1 or calls:
            assert calls in (CALLS[-len(calls):], ["Probe.trace", "Chain.main"]), line
            whole += int(count)
    assert whole > 0.97 * total > 500


@pytest.mark.parametrize("mode", ["c1", "c2-osr"])
def test_a_deoptimized_frame_keeps_its_name_and_callers(debugger, jdk, start_program, mode):
    program = start_program(*jdk.java(LOAD_AGENT, *MODES[mode][0],
                                      "-XX:CompileCommand=exclude,Invalidate::load", "Invalidate"))
    debugger.attach(program.pid)
    frames = frames_of_thread_in(debugger, "Probe.pause")
    assert [(frame.name, frame.line) for frame in frames if is_java(frame.name)][1:] == [
        ("Invalidate.load", 20), ("Invalidate.measure", 0), ("Invalidate.main", 32)]
    assert "JavaMain" in [frame.name for frame in frames]


def test_unloaded_methods_lose_their_names(jdk):
    output = tools.run(*jdk.java(LOAD_AGENT, "-XX:TieredStopAtLevel=1", "Unload")).stdout
    assert len(output.splitlines()) == 2
    for before, after in (line.split("\t") for line in output.splitlines()):
        assert re.fullmatch(r"Unload\$Guest/0x\w+\.getAsLong", before)
        assert after != before


REDEFINE = """import java.lang.instrument.*;
import java.nio.file.*;
public class Redefine {
    static Instrumentation tool;
    public static void premain(String options, Instrumentation given) { tool = given; }
    public static void main(String[] versions) throws Exception {
        Guest.run(true);
        for (String version : versions) {
            tool.redefineClasses(
                new ClassDefinition(Guest.class, Files.readAllBytes(Path.of(version))));
            for (int i = 0; i < 20000; i++) Guest.run(false);
            Guest.run(true);
            System.gc();
        }
    }
}"""
GUEST = """class Guest {
    static void run(boolean stop) throws Exception { if (stop) %s; } }"""


def redefining(jdk, folder, versions, order, mode):
    """The command that loads the first version of Guest, and then takes versions in order."""
    (folder / "Redefine.java").write_text(REDEFINE)
    for name, text in versions.items():
        (folder / "Guest.java").write_text(text)
        tools.run(jdk.tool("javac"), "-cp", jdk.classes, "-d", folder / name,
                  *folder.glob("*.java"))
    with zipfile.ZipFile(folder / "redefine.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF",
                     "Premain-Class: Redefine\nCan-Redefine-Classes: true\n")
        for file in (folder / next(iter(versions))).iterdir():
            jar.write(file, file.name)
    return jdk.java(LOAD_AGENT, f"-javaagent:{jar.filename}", mode, "Redefine",
                    *(folder / name / "Guest.class" for name in order))


def test_code_of_a_redefined_class_has_the_new_lines(jdk, start_debugger, start_program, tmp_path):
    versions = {"old": GUEST % "Probe.caller()",
                "new": "\n" * 10 + GUEST % "{ Probe.caller(); Probe.pause(); }"}
    program = start_program(*redefining(jdk, tmp_path, versions, versions,
                                        "-XX:TieredStopAtLevel=1"))
    gdb = start_debugger("gdb")
    gdb.attach(program.pid)
    frames = frames_of_thread_in(gdb, "Probe.pause")
    assert ("Guest.run", 12) in [(frame.name, frame.line) for frame in frames]
    assert "Guest.run" not in interpreted(frames)


def test_a_redefined_method_at_its_first_address_has_no_stale_line(jdk, start_program, tmp_path):
    guest = GUEST % "System.out.println(Probe.nameAt(Probe.caller()))"
    versions = {"old": guest, "new": "\n" * 10 + guest}
    # HotSpot gives every fourth version the address of the first.
    output = tools.run(*redefining(jdk, tmp_path, versions, ["new"] * 24, "-Xint")).stdout
    assert output.splitlines() == ["Guest.run"] + ["unknown interpreted function"] * 24


def test_names_beyond_the_basic_plane_are_utf8(jdk, start_debugger, start_program, tmp_path):
    (tmp_path / "Odd.java").write_text(
        "package a.b; class Odd { static void \\u00e9\\ud835\\udc9c() throws Exception {\n"
        'System.out.println("ready"); System.in.read(); }\n'
        "public static void main(String[] s) throws Exception { \\u00e9\\ud835\\udc9c(); } }")
    tools.run(jdk.tool("javac"), "-d", tmp_path, tmp_path / "Odd.java")
    program = start_program(jdk.launcher, LOAD_AGENT, "-Xint", "-cp", tmp_path, "a.b.Odd")
    lldb = start_debugger("lldb")
    lldb.attach(program.pid)
    assert ("a.b.Odd.\u00e9\U0001d49c", "Odd.java", 2) in [
        frame[:3] for frame in frames_of_thread_in(lldb, "a.b.Odd.main")]


def test_an_option_is_refused(jdk):
    done = tools.run(jdk.launcher, f"{LOAD_AGENT}=fast", "-version", check=False)
    assert done.returncode and "the JVM agent takes no options" in done.stderr
