"""jitreg record on programs that do not use libjitreg, which it samples from outside."""
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import command, platforms, tools, v8_logs
from harness.reports import Report

STARTS = re.compile(r"_start|(__)?clone3?|thread_start|\[libc\.so\.6\]")


@pytest.fixture
def busy(build):
    return build("command/busy.c", link=None, sanitized=False)


def recorded(folder, *words):
    done = command.jitreg("record", "-o", folder / "profile", *words)
    assert done.stderr.endswith("profile; 'jitreg report' shows it\n"), done.stderr
    assert [path.name for path in folder.glob("profile*")] == ["profile"]
    return Report(folder / "profile")


def is_whole(stack):
    return STARTS.fullmatch(stack[0]) or stack[1:2] == ("__libc_start_main",)


def test_each_thread_gets_its_cpu_time_its_name_and_a_whole_stack(busy, tmp_path):
    report = recorded(tmp_path, "-F", 500, busy, "threads")
    assert report.milliseconds == pytest.approx(400, rel=0.15)
    assert report.share(lambda stack: "heavy" in stack) == pytest.approx(.75, abs=.1)
    assert report.threads()["first"] == pytest.approx(report.ticks * .75, rel=0.15)
    assert report.share(is_whole) == 1
    assert re.search(r"% +\d+ +\d+  second\n",
                     command.jitreg("report", tmp_path / "profile").stdout)


def test_children_are_followed_through_an_exec_and_when_they_are_orphaned(busy, tmp_path):
    report = recorded(tmp_path, busy, "family")
    for name in ["heavy", "light", "orphaned"]:
        assert report.share(lambda stack: name in stack) == pytest.approx(1 / 3, abs=0.12)
    assert report.share(lambda stack: "light" in stack and "family" in stack) == 0


@platforms.on_x86_64
def test_no_system_call_gives_another_result(busy, tmp_path):
    report = recorded(tmp_path, "-F", 5000, busy, "calls")
    for name in ["send_blocks", "take_blocks", "read_devices", "wait_briefly"]:
        assert report.share(lambda stack: name in stack) > 0


def test_the_exit_status_and_the_signals_are_the_programs(tmp_path):
    command.jitreg("record", "sh", "-c", "exit 7", status=7, cwd=tmp_path)
    assert "ended by a signal" in command.jitreg("record", "sh", "-c", "kill $$", status=143,
                                                 cwd=tmp_path).stderr
    masks = ["grep", "-oP", "^SigBlk.*|^SigIgn.*\\K.{7}$", "/proc/self/status"]
    assert command.jitreg("record", *masks, cwd=tmp_path).stdout == tools.run(*masks).stdout


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it did not happen")


def has_samples(path):
    return path.exists() and path.stat().st_size > 1500


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_a_running_process_is_recorded_for_a_time_without_its_past(busy, start_program, tmp_path):
    process = start_program(busy, "endless")
    wait_for(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) > 60)
    report = recorded(tmp_path, "-p", process.pid, "-d", 0.4)
    assert 0 < report.milliseconds <= 420
    assert report.share(lambda stack: "heavy" in stack) > 0.9
    assert process.communicate(b"")[0] == b"done\n"


@pytest.mark.parametrize("ending", ["interrupt", "kill", "kill both", "exit"])
def test_however_it_ends_the_process_runs_on_and_the_profile_opens(busy, start_program, tmp_path,
                                                                   ending):
    process = start_program(busy, "endless")
    path = tmp_path / "profile"
    with subprocess.Popen([command.path(), "record", "-F", "2000", "-o", path, "-p",
                           str(process.pid)], stderr=subprocess.PIPE) as recorder:
        wait_for(lambda: has_samples(path))
        if ending == "exit":
            process.stdin.close()
        for pid in [*children(recorder.pid) * (ending == "kill both"), recorder.pid] * (
                ending != "exit"):
            os.kill(pid, signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
        recorder.communicate(timeout=60)
    report = Report(path)
    assert report.own["heavy"] > 0
    assert ("has no end" in report.messages) == (ending == "kill both")
    process.stdin.close()
    assert process.stdout.read() == b"done\n"


def test_a_killed_recorder_leaves_its_own_program_running(busy, tmp_path):
    path = tmp_path / "profile"
    with subprocess.Popen([command.path(), "record", "-o", path, busy, "endless"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        wait_for(lambda: path.exists() and path.stat().st_size > 500)
        recorder.kill()
        recorder.wait()
        wait_for(lambda: "has no end" not in Report(path).messages)
        assert recorder.communicate(b"")[0] == b"ready\ndone\n"
    assert Report(path).own["heavy"] > 0


def test_an_ordinary_user_needs_no_perf_events(busy):
    user = [] if os.geteuid() else [tools.tool("setpriv"), "--reuid=65534", "--regid=65534",
                                    "--clear-groups"]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        tools.run("cp", busy, command.path(), folder)
        tools.run(*user, "./busy", "without-perf", "./jitreg", "record", "-o", "profile", "./busy",
                  "light", cwd=folder)
        assert Report(f"{folder}/profile").share(lambda stack: "light" in stack) > 0.9


@pytest.mark.parametrize("words, status, message", [
    (["-p", "0"], 2, "not the id of a process"), (["-p", "1", "true"], 2, "not with a program"),
    (["-d", "1", "true"], 2, "not with a program"), (["-p", "1", "-d", "soon"], 2, "seconds"),
    (["-p", "2147483647"], 1, "there is no process"), (["./absent"], 127, "cannot run")])
def test_what_cannot_be_recorded_is_explained_and_leaves_no_file(tmp_path, words, status, message):
    assert message in command.jitreg("record", *words, status=status, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


SCRIPT = """\
function leaf(x) { let sum = 0; for (let i = 0; i < 2000; i++) sum += i ^ x; return sum; }
function middle(x) { return leaf(x) + 1; }
function outer() {
  const until = process.cpuUsage().user + 500000;
  while (process.cpuUsage().user < until) for (let i = 0; i < 500; i++) middle(i);
}
outer();
"""


@platforms.on_x86_64
@pytest.mark.parametrize("flags, kind", [([], "optimized"), (["--jitless"], "interpreter")])
def test_node_with_no_flag_gets_mixed_stacks_in_every_tier(tmp_path, flags, kind):
    (tmp_path / "app.js").write_text(SCRIPT)
    report = recorded(tmp_path, v8_logs.node(), *flags, tmp_path / "app.js")
    assert report.share(lambda stack: stack[-3:] == ("outer", "middle", "leaf")) > 0.6
    assert report.function("leaf")["file"] == str(tmp_path / "app.js")
    assert report.json["kinds"][kind] > 0.6 * report.ticks
    assert report.share(is_whole) > 0.95


JAVA = """\
public class App {
    static long leaf(long x) { for (int i = 0; i < 2000; i++) x = x * 31 + i; return x; }
    static long middle(long x) { return leaf(x) + 1; }
    public static void main(String[] arguments) {
        long x = 0;
        for (int i = 0; i < ROUNDS; i++) x = middle(x);
        System.exit(x == 1 ? 1 : 0);
    }
}
"""


@platforms.on_x86_64
@pytest.mark.parametrize("flags, rounds, kind", [
    ([], 400000, "optimized"), (["-Xint"], 20000, "interpreter")])
def test_java_with_no_agent_gets_mixed_stacks_in_every_tier(tmp_path, flags, rounds, kind):
    (tmp_path / "App.java").write_text(JAVA.replace("ROUNDS", str(rounds)))
    tools.run(tools.tool("javac"), "App.java", cwd=tmp_path)
    report = recorded(tmp_path, tools.tool("java"), *flags, "-cp", tmp_path, "App")
    assert report.share(lambda stack: "App.main" in stack) > 0.5
    assert report.share(lambda stack: stack[-3:] == ("App.main", "App.middle", "App.leaf")) > 0
    assert report.json["kinds"][kind] > 0.5 * report.ticks
    assert report.threads()["main"] > 0.5 * report.ticks
    assert report.share(is_whole) > 0.95


def test_a_runtime_with_a_perf_map_gets_its_names(tmp_path):
    python = tools.tool(os.environ.get("PYTHON_WITH_PERF"), "python3.15")
    (tmp_path / "app.py").write_text("""
import os, time
def inner(): return sum(range(100000))
def outer():
    while time.process_time() < 0.5: inner()
print(os.getpid())
outer()""")
    done = command.jitreg("record", "-o", "profile", python, "-X", "perf", "app.py", cwd=tmp_path)
    os.remove(f"/tmp/perf-{int(done.stdout)}.map")
    assert Report(tmp_path / "profile").share(
        lambda stack: re.findall(r"py::(\w+)", " ".join(stack)) == ["outer", "inner"]
        and is_whole(stack)) > 0.7


def test_a_process_that_uses_libjitreg_is_recorded_from_outside_too(build, start_program, tmp_path):
    process = start_program(build("command/packed.c"), "endless")
    report = recorded(tmp_path, "-p", process.pid, "-d", 0.5, "-F", 500)
    assert report.share(lambda stack: stack[-3:] == ("burn", "spin0", "inner")) > 0.2
    assert report.share(is_whole) == 1
