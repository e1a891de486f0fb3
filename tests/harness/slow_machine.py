"""A pytest plugin for an emulated machine: more patience, and each failure shown at once."""
from . import debuggers, tools

PATIENCE = 1200

tools.run.__kwdefaults__["timeout"] = PATIENCE
debuggers.Debugger.__init__.__defaults__ = tuple(
    PATIENCE if isinstance(value, int) and value > 1 else value
    for value in debuggers.Debugger.__init__.__defaults__)


def pytest_runtest_logreport(report):
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
