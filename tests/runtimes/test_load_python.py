"""`jitreg load` on a CPython that has -X perf and -X perf_jit, which $PYTHON_WITH_PERF names."""
import os

import pytest

from harness import programs, stock_runtimes, tools

SCRIPT = programs.PROGRAMS / "runtimes/stock-python.py"
CALLS = ["leaf", "Middle.method.<locals>.<lambda>", "Middle.method", "outer", "<module>"]


@pytest.fixture
def python():
    return tools.tool(os.environ.get("PYTHON_WITH_PERF"), "python3.15")


@pytest.fixture(params=["perf", "perf_jit"])
def process(request, python, tmp_path):
    with stock_runtimes.waiting(tmp_path, python, "-X", request.param, SCRIPT) as started:
        yield started


@pytest.fixture
def debugger(debugger_name, start_debugger, monkeypatch):
    return stock_runtimes.with_plugin(start_debugger, debugger_name, monkeypatch)


def assert_stack(debugger, calls):
    assert debugger.command("jitreg load").startswith("Took /tmp/")
    names = debugger.names()
    assert [name for name in names if name and name.startswith("py::")] \
        == [f"py::{call}:{SCRIPT}" for call in calls]
    assert "Py_BytesMain" in names


def test_a_core_has_its_python_calls(process, python, debugger, tmp_path):
    stock_runtimes.open_core(debugger, python, stock_runtimes.crash(process, tmp_path))
    assert_stack(debugger, CALLS)


def test_a_live_process_has_its_python_calls_and_later_its_new_ones(process, debugger):
    debugger.attach(process.pid)
    assert_stack(debugger, CALLS)
    debugger.detach()
    process.stdin.write(b".")
    stock_runtimes.wait_until_ready(process)
    debugger.attach(process.pid)
    assert_stack(debugger, ["leaf", "later", "<module>"])


FORKING = """
import os, sys
def child():
    open("pid", "w").write(str(os.getpid()))
    os.write(1, b"ready\\n")
    os.read(0, 1)
def parent():
    if not os.fork():
        child()
        os._exit(0)
    os.wait()
parent()
"""


@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_a_forked_child_has_the_calls_of_its_parent(python, option, debugger, tmp_path):
    with stock_runtimes.waiting(tmp_path, python, "-X", option, "-c", FORKING):
        pid = int((tmp_path / "pid").read_text())
        try:
            debugger.attach(pid)
            debugger.command("jitreg load")
            names = debugger.names()
        finally:
            stock_runtimes.end_child(pid)
    assert [name.split(":")[2] for name in names if name and name.startswith("py::")] \
        == ["child", "parent", "<module>"]
    assert "Py_BytesMain" in names
