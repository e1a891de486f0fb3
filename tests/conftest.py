import pytest

from harness import debuggers, programs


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


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a program from tests/programs, once for each set of options."""
    return programs.Builder(tmp_path_factory)
