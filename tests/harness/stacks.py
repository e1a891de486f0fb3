"""Runs jitreg stack, and picks from what it gives."""
import json
import time
from pathlib import Path

from . import command, programs


def states(pid):
    return [path.read_text(errors="replace").rpartition(") ")[2][0]
            for path in Path(f"/proc/{pid}/task").glob("*/stat")]


def settle(pid):
    """Waits until no thread of a program that has said "ready" is still on its way to sleep."""
    deadline = time.monotonic() + 60
    while "R" in states(pid):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return pid


def snapshot(target, *options):
    return json.loads(command.jitreg("stack", "--json", *options, target).stdout)


def calls(thread):
    return [call for frame in thread["frames"] for call in frame["calls"]]


def names(thread):
    return [call["name"] for call in calls(thread)]


def call_named(thread, name):
    found, = (call for call in calls(thread) if call["name"] == name)
    return found


def line_marked(source, function):
    """The line of a test program that has the comment "in FUNCTION"."""
    lines = (programs.PROGRAMS / source).read_text().splitlines()
    return next(i + 1 for i, line in enumerate(lines) if f"/* in {function} */" in line)
