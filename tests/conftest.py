import os
import subprocess

import pytest

from harness import debuggers, programs

# Under a sanitizer: let programs crash and dump cores as they mean to, and run under a debugger.
os.environ.setdefault("ASAN_OPTIONS", "disable_coredump=0:handle_segv=0:detect_leaks=0")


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


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a program from tests/programs, once for each set of options."""
    return programs.Builder(tmp_path_factory)
