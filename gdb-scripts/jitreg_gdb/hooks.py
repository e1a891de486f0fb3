"""Keeps a call of ours at the start of gdb's hooks, ahead of what the user has put there.

gdb's stop event comes after the location is printed, and no event tells which command runs.
"""
from __future__ import annotations

from . import run

HOOKS = {"hook-stop": "before_stop", "hook-finish": "before_finish",
         "hook-watch": "before_watch", "hook-continue": "before_continue"}

defined: set[str] = set()


def body_of(name: str) -> list[str]:
    """Asking for one that is missing is an error, which would wake the prompt during a run."""
    if name not in defined and name not in run.output_of(f"complete {name}").split():
        return []
    return run.output_of(f"show user {name}").rstrip("\n").split("\n")[1:]


def keep(name: str, module: str, function: str, is_first: bool) -> None:
    call = f'python __import__("jitreg_gdb.{module}").{module}.{function}()'
    body = body_of(name)
    if call not in map(str.strip, body[:1] if is_first else body):
        others = [line for line in body if line.strip() != call]
        lines = [call, *others] if is_first else [*others, call]
        run.quietly("\n".join([f"define {name}", *lines, "end"]))


def keep_all() -> None:
    for name, function in HOOKS.items():
        keep(name, "events", function, is_first=True)
        defined.add(name)
