"""Runs gdb commands without a word to the user.

gdb.execute() ends by running the commands of the breakpoint that was hit. At a stop that gdb has
yet to report, that would be too early, and they might resume the program.
"""
from __future__ import annotations

import contextlib
import shlex
from typing import Any, Callable, Iterator

import gdb
from jitreg_plugin import scratch

# An error skips those commands. One in an `if`, unlike one in a command, does not discard them.
SKIP_BREAKPOINT_COMMANDS = "\nif )\nend"

holding = False
waiting: list[Callable[[], Any]] = []
results: list[Any] = []


@contextlib.contextmanager
def before_breakpoint_commands() -> Iterator[None]:
    global holding
    was_holding, holding = holding, any(point.commands for point in gdb.breakpoints())
    try:
        yield
    finally:
        holding = was_holding


def quietly(commands: str) -> None:
    if not holding:
        gdb.execute(commands, to_string=True)
        return
    with contextlib.suppress(gdb.error):
        gdb.execute(commands + SKIP_BREAKPOINT_COMMANDS, to_string=True)


def unprinted(action: Callable[[], Any]) -> Any:
    """Calls Python code with gdb's own output thrown away."""
    waiting.append(action)
    quietly('python __import__("jitreg_gdb.run").run.call_waiting()')
    return results.pop() if results else None


def call_waiting() -> None:
    results.append(waiting.pop()())


def output_of(command: str) -> str:
    if not holding:
        return gdb.execute(command, to_string=True)
    path = f"{scratch.folder()}/output"
    quietly(f"pipe {command} | cat >{shlex.quote(path)}")
    with open(path, errors="replace") as file:
        return file.read()


def quote(word: str) -> str:
    """gdb's versions differ on backslashes inside quotes, and hooks expand $arg0 even there."""
    return "".join(f"\\{letter}" for letter in word)


def in_host_charset(text: str) -> str:
    charset = gdb.host_charset()
    return text.encode(charset, "backslashreplace").decode(charset)


def write(text: str, stream: int = gdb.STDOUT) -> None:
    gdb.write(in_host_charset(text), stream)
