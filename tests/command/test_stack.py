"""jitreg stack, on processes. tests/runtimes has node and the JVM."""
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import command, jitdumps, platforms, programs, sanitizers, tools
from harness.stacks import call_named, line_marked, names, settle, snapshot, states

CHAIN = ["rest", "inlined_helper", "on_signal", "interrupt", "total", "checkout", "between", "f0",
         "mixed", "main"]


@pytest.fixture(autouse=True)
def plain_threads():
    sanitizers.skip("ThreadSanitizer adds a thread, and delivers signals by itself", "thread")


@pytest.fixture
def stacked(build, start_program):
    def start(scenario, *options, link="shared", **variables):
        return start_program(build("command/stacked.c", *options, link=link), scenario,
                             env={**os.environ, **variables})
    return start


def first_thread(process, *options):
    return snapshot(settle(process.pid), *options)["threads"][0]


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5", "-gz", "-flto"])
def test_a_stack_has_native_and_registered_calls_with_their_lines(stacked, dwarf):
    thread = first_thread(stacked("mixed", dwarf))
    assert thread["complete"] and [name for name in names(thread) if name in CHAIN] == CHAIN
    assert all(call_named(thread, name)["file"].endswith("/command/stacked.c")
               for name in ["interrupt", "between"])
    for name in "rest", "inlined_helper", "on_signal", "main":
        call = call_named(thread, name)
        assert call["file"].endswith("/command/stacked.c")
        assert call["line"] == line_marked("command/stacked.c", name)
        assert call.get("inlined", False) == (name == "inlined_helper")
    assert [frame["calls"] for frame in thread["frames"] if frame["type"] == "registered"] == [
        [{"name": "total", "file": "cart.js", "line": 5, "column": 2, "tier": "optimized",
          "inlined": True},
         {"name": "checkout", "file": "test.js", "line": 44, "column": 9, "tier": "optimized"}],
        [{"name": "f0", "file": "test.js", "line": 12}]]
    assert [frame["type"] for frame in thread["frames"]].count("signal") == 1


def test_a_stripped_program_that_links_statically_keeps_its_registered_code(stacked):
    thread = first_thread(stacked("mixed", "-s", link="static"))
    assert thread["complete"]
    assert [name for name in names(thread) if name in CHAIN] == ["total", "checkout", "f0"]


def test_lines_come_from_a_separate_debug_file(build, start_program, tmp_path):
    program, debug = tmp_path / "program", tmp_path / "elsewhere" / "program.debug"
    debug.parent.mkdir()
    objcopy = tools.tool("objcopy")
    tools.run(objcopy, "--only-keep-debug", build("command/stacked.c"), debug)
    tools.run(objcopy, "-S", f"--add-gnu-debuglink={debug}", build("command/stacked.c"), program)
    process = start_program(program, "mixed")
    assert "rest" not in names(first_thread(process))
    assert "line" in call_named(first_thread(process, "--debug-dir", debug.parent), "rest")
    assert call_named(first_thread(process, "--debug-dir", debug.parent, "--no-lines"),
                      "rest") == {"name": "rest"}


def test_equal_stacks_are_grouped_and_names_stay_text(stacked):
    process = stacked("mixed", NAME="a\nb\x1b[2J")
    first, others = command.jitreg("stack", settle(process.pid)).stdout.split("\n\n")
    assert first.startswith(f'Thread {process.pid} "stacked"\n#0  ')
    assert re.search(r"^(#\d+) +total at cart.js:5:2 \[inlined\]\n"
                     r"\1 +a\\nb\\x1b\[2J at test.js:44:9 \[optimized\]\n", first, re.M)
    assert "<signal handler called>\n" in first
    assert re.match(r'Thread \d+ "idle one"\nThread \d+ "idle\\x1b\[2Jtwo"\n#0  ', others)
    assert len(re.findall(r"^#\d+ +idle at ", others, re.M)) == 1


def test_a_recursion_is_folded_unless_all_is_asked_for(stacked):
    pid = settle(stacked("deep").pid)
    assert re.search(r" ascend .*\n.* descend .*\n(.*\n)?#\d+ +\.\.\. (999|1000) more rounds of "
                     r"the last 2 frames\n", command.jitreg("stack", pid).stdout)
    assert command.jitreg("stack", "--native", pid).stdout.count(" ascend ") == 1001


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4shop5relayEil", "shop::relay(int, long)"),
    ("_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total"),
    ("_RNvNtCs1234_4shop4cart5total", "shop::cart::total")])
def test_names_are_demangled(stacked, symbol, name):
    assert name in names(first_thread(stacked("mixed", NAME=symbol)))


def test_a_stack_that_ends_early_says_why(stacked):
    assert re.search(r" rest .*\n#\d+ +0x[0-9a-f]+\n +The stack ends here, because the code is "
                     r"neither registered nor in a library.\n$",
                     command.jitreg("stack", settle(stacked("unregistered").pid)).stdout)


def test_a_perf_map_names_code_and_leads_on(stacked):
    process = stacked("unregistered", PERF_MAP="1")
    try:
        thread = first_thread(process)
    finally:
        Path(f"/tmp/perf-{process.pid}.map").unlink()
    logged, = (frame for frame in thread["frames"] if frame["type"] == "logged")
    assert "handler" in logged["calls"][0]["name"]
    assert thread["complete"] and "main" in names(thread)


@platforms.on_x86_64
def test_a_jitdump_gives_names_lines_and_its_own_unwind_rules(stacked):
    process = stacked("unregistered")
    pc = int(first_thread(process)["frames"][-1]["pc"], 16)
    start, path = pc & -4096, Path(f"/tmp/jit-{process.pid}.dump")
    call = pc - 2 - start
    # The rules of tests/programs/jit.h, up to its call. With no code, none can be inferred.
    jitdumps.write(path, jitdumps.lines(start, (0, 7, b"/srv/app.c"), (call, 9, b"/srv/app.c")),
                   jitdumps.unwinding(64, bytes.fromhex("41 0e10 8602 44 0e20")),
                   jitdumps.load(start, "handler", b"\xcc" * 64), pid=process.pid)
    try:
        thread = first_thread(process)
    finally:
        path.unlink()
    assert [frame["calls"] for frame in thread["frames"] if frame["type"] == "logged"] == [
        [{"name": "handler", "file": "/srv/app.c", "line": 9}]]
    assert thread["complete"] and "main" in names(thread)


def test_another_jits_object_is_relocated_and_read(build, start_program):
    relay = build("command/relay.c", "-c", "-fno-stack-protector", link=None, sanitized=False)
    thread = first_thread(start_program(build("command/object-jit.c", link=None), relay))
    assert thread["complete"] and "main" in names(thread)
    for name in "pass_on", "relay":
        assert call_named(thread, name)["line"] == line_marked("command/relay.c", name)


def test_dwarf_that_crashes_libdwarf_costs_only_the_lines(build, start_program, tmp_path):
    """A list of ranges with version 9 makes libdwarf 20210528 free twice."""
    relay = build("command/relay.c", "-c", "-fno-stack-protector", link=None, sanitized=False)
    (tmp_path / "lists").write_bytes(bytes.fromhex("08000000 0900 0800 00000000"))
    tools.run("objcopy", "-R", ".debug_rnglists", relay, tmp_path / "damaged")
    tools.run("objcopy", f"--add-section=.debug_rnglists={tmp_path}/lists", tmp_path / "damaged")
    sanitizers.skip("it would report libdwarf's fault", "address")
    thread = first_thread(start_program(build("command/object-jit.c", link=None), "damaged"))
    assert thread["complete"] and "relay" in names(thread)


@platforms.on_x86_64
def test_rules_that_count_from_the_text_as_luajits_do_are_read(build, start_program, tmp_path):
    source = tmp_path / "trace.s"
    source.write_text("""
        .text
        .type TRACE_1, @function
        TRACE_1: sub $24, %rsp; xchg %rdi, %rsi; call *%rsi; add $24, %rsp; ret
        .size TRACE_1, . - TRACE_1
        .section .eh_frame, "a", @progbits
        .long 20, 0; .byte 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x23, 0x0c, 7, 8, 0x90, 1, 0, 0
        .long 16, 28, 0, 14; .byte 0, 0x0e, 32, 0
    """)
    thread = first_thread(start_program(build("command/object-jit.c", link=None),
                                        build(source, "-c", link=None, sanitized=False)))
    assert thread["complete"] and names(thread)[names(thread).index("TRACE_1") + 1] == "main"


def test_code_of_llvms_jit_has_lines(start_program, tmp_path):
    source = tmp_path / "script.c"
    source.write_text("#include <unistd.h>\n#include <sys/prctl.h>\n"
                      "static void doze(void) { char c; prctl(PR_SET_PTRACER, -1L);\n"
                      '  write(1, "ready\\n", 6); read(0, &c, 1); }\n'
                      "int main(void) {\n  doze(); }\n")
    tools.run(tools.tool("clang"), "-g", "-S", "-emit-llvm", source, "-o", tmp_path / "script.ll")
    thread = first_thread(start_program(tools.tool("lli-19", "lli"), "-jit-kind=mcjit",
                                        "script.ll"))
    assert thread["complete"]
    assert [(call["name"], call["line"]) for frame in thread["frames"]
            if frame["type"] == "registered" for call in frame["calls"]] == [("doze", 4),
                                                                             ("main", 6)]


def test_a_library_that_was_replaced_is_not_mistaken_for_the_new_one(build, stacked, tmp_path):
    def library(*options):
        return build("command/relay.c", "-shared", "-fPIC", *options, link=None, sanitized=False)

    path = shutil.copy(library(), tmp_path / "relay.so")
    process = stacked(path)
    os.replace(shutil.copy(library("-Drelay=impostor", "-DPADDING=9"), tmp_path / "new"), path)
    # Root can open the deleted file, and anyone else finds its tables in memory.
    weakly = [tools.tool("setpriv"), "--bounding-set=-sys_admin,-checkpoint_restore"]
    done = tools.run(*(weakly if os.getuid() == 0 else []), command.path(), "stack",
                     settle(process.pid))
    assert re.search(r" rest .*\n#\d+ +relay \[relay.so \(deleted\)\]\n.* main ", done.stdout)
    assert f"only exported names from {path} (deleted): it is another build" in done.stderr


def test_a_process_in_a_container_is_read_with_its_own_files(build, start_program, tmp_path):
    unshare = tools.in_namespaces("--mount")
    (tmp_path / "app").mkdir()
    library = build("command/relay.c", "-shared", "-fPIC", link=None, sanitized=False)
    parent = start_program(*unshare, "sh", "-c", 'mount -t tmpfs none app && cp "$1" app/in.so && '
                           'exec "$0" app/in.so', build("command/stacked.c"), library)
    pid = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
    thread, = snapshot(settle(pid))["threads"]
    assert not (tmp_path / "app" / "in.so").exists()
    assert thread["complete"] and "line" in call_named(thread, "pass_on")


def test_a_process_whose_first_thread_has_ended_is_read(stacked):
    sanitizers.skip("a sanitizer does not let the first thread be joined")
    process = stacked("leaderless")
    thread, = snapshot(settle(process.pid))["threads"]
    assert thread["id"] != process.pid and thread["complete"] and "survive" in names(thread)
    assert "has no memory" not in tools.run(command.path(), "inspect", process.pid,
                                            check=False).stderr


def test_a_thread_that_cannot_stop_holds_nothing_up(stacked):
    """The command is kept waiting, as by a pager, while that thread wakes."""
    process = stacked("held")
    settle(process.pid)
    first, held = snapshot(process.pid)["threads"]
    assert first["complete"] and held["end"].startswith("the thread did not stop")
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    os.write(writing, bytes(1 << 20))
    os.set_blocking(writing, True)
    with subprocess.Popen([command.path(), "stack", str(process.pid)], stdout=writing) as stack:
        while "pipe_write" not in Path(f"/proc/{stack.pid}/wchan").read_text():
            assert stack.poll() is None
            time.sleep(0.01)
        try:
            assert process.communicate(timeout=60)[0] == b"released\n"
        finally:
            stack.kill()
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("ending", [None, signal.SIGKILL, signal.SIGTSTP])
def test_the_process_runs_on_with_all_its_signals_however_the_command_ends(stacked, ending):
    process = stacked("signals")
    status, chance = Path(f"/proc/{process.pid}/status"), random.Random(1)
    for _ in range(40):
        with subprocess.Popen([command.path(), "stack", "--no-lines", str(process.pid)],
                              stdout=subprocess.DEVNULL, preexec_fn=os.setpgrp) as stack:
            while ending and stack.poll() is None and "TracerPid:\t0\n" in status.read_text():
                pass
            if ending and stack.returncode is None:
                time.sleep(chance.choice([0, 0, 0.0001]))
                os.kill(stack.pid, ending)
                os.waitid(os.P_PID, stack.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
                is_free = "TracerPid:\t0\n" in status.read_text()
                stack.kill()
                assert is_free
        assert process.poll() is None and not set(states(process.pid)) & set("tT")


def test_a_stopped_process_stays_stopped(stacked):
    process = stacked("mixed")
    os.kill(settle(process.pid), signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    assert "checkout" in names(first_thread(process))
    assert set(states(settle(process.pid))) == {"T"}


@platforms.on_x86_64
def test_a_wait_for_events_is_not_interrupted(stacked):
    process = stacked("epoll")
    first_thread(process)
    assert process.communicate(b"x", timeout=60)[0] == b"1\n"


def test_a_process_that_a_debugger_has_is_refused(stacked):
    process = stacked("mixed")
    done = tools.run(tools.gdb(), "-nx", "-batch", "-p", process.pid, "-ex",
                     f"shell {command.path()} stack {process.pid}")
    assert re.search(rf"cannot pause process {process.pid}: process \d+ is tracing it", done.stderr)


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name one process or one core"),
    (["2147483646"], 1, "there is no process 2147483646"),
    ([programs.DEMO], 1, "not a core"),
    (["--sysroot", "/absent", "1"], 1, "--sysroot /absent: No such file")])
def test_a_wrong_operand_is_named(arguments, status, message):
    assert message in command.jitreg("stack", *arguments, status=status).stderr
