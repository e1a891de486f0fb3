import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import debuggers, programs, sanitizers, tools

os.environ.update(DEBUGINFOD_URLS="", PYTHONDONTWRITEBYTECODE="1")
signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # A shell's background jobs ignore it.
sanitizers.prepare()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Where every tool is required, a skip is a failure, however it came about."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("JITREG_REQUIRE_TOOLS"):
        reason = str(report.longrepr)
        excuses = [sanitizers.EXCUSE, *filter(None, [os.environ.get("JITREG_MAY_SKIP")])]
        if not any(excuse in reason for excuse in excuses):
            report.outcome, report.longrepr = "failed", f"No test may be skipped: {reason}"


@pytest.fixture(autouse=True)
def no_sanitizer_reports():
    """Names the test during which a report appeared."""
    before = set(sanitizers.reports())
    yield
    for report in set(sanitizers.reports()) - before:
        pytest.fail(f"{report}:\n{report.read_text(errors='replace')}", pytrace=False)


@pytest.fixture
def remove_perf_maps(tmp_path):
    """Of the processes that have left a jitdump in the test's folder."""
    yield
    for dump in tmp_path.glob("jit-*.dump"):
        Path(f"/tmp/perf-{dump.stem[4:]}.map").unlink(missing_ok=True)


@pytest.fixture(params=["gdb", "lldb"])
def debugger_name(request):
    return request.param


@pytest.fixture
def start_debugger(tmp_path):
    """Starts debuggers by name, in the test's folder, and ends them after the test."""
    started = []

    def start(name, **options):
        started.append(debuggers.Debugger(name, tmp_path, **options))
        return started[-1]

    yield start
    for debugger in started:
        debugger.close()


@pytest.fixture
def debugger(debugger_name, start_debugger):
    """Runs the test once with gdb and once with lldb."""
    return start_debugger(debugger_name)


@pytest.fixture
def start_program(tmp_path):
    """Starts a program that prints "ready" and then waits for its input to be closed."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], cwd=tmp_path,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options))
        assert started[-1].stdout.readline() == b"ready\n"
        return started[-1]

    yield start
    for program in started:
        program.kill()  # No wait: that would hang for as long as a debugger is attached.


@pytest.fixture
def start_emulator(tmp_path):
    """Starts qemu, and gives the socket at which it waits for gdb."""
    started = []

    def start(machine, *arguments):
        socket = tmp_path / "gdb.socket"
        started.append(subprocess.Popen(
            [tools.tool(f"qemu-{machine}"), "-g", socket, *map(str, arguments)], cwd=tmp_path))
        # The file is there before qemu listens, which shows in the socket's flags.
        while not any(line.endswith(f" {socket}") and int(line.split()[3], 16)
                      for line in Path("/proc/net/unix").read_text(errors="replace").splitlines()):
            assert started[-1].poll() is None
            time.sleep(0.01)
        return socket

    yield start
    for emulator in started:
        emulator.kill()
        emulator.wait()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a program from tests/programs, once for each set of options."""
    return programs.Builder(tmp_path_factory)
