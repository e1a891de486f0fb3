"""remove-symbol-file deletes every `display`. This makes them again, with new numbers."""
from __future__ import annotations

import re
from typing import NamedTuple

import gdb

from . import run

ROW = re.compile(r"^(\d+):\s+([yn])  (.*?)(?: \(cannot be evaluated in the current context\))?$",
                 re.M)


class Display(NamedTuple):
    expression: str  # With its format.
    enabled: bool


# One stays here until its variables are in scope.
lost: list[Display] = []


def rows() -> list[tuple[str, str, str]]:
    return ROW.findall(run.output_of("info display"))


def save() -> None:
    lost.extend(Display(expression, enabled == "y") for _, enabled, expression in rows())


def is_in_scope(display: Display) -> bool:
    expression = re.sub(r"^/\w+ ", "", display.expression)
    try:
        gdb.parse_and_eval(f"sizeof ({expression})")
    except gdb.error as error:
        return not str(error).startswith("No symbol")
    return True


def restore() -> None:
    for display in [display for display in lost if is_in_scope(display)]:
        lost.remove(display)
        # Making a display evaluates it.
        run.quietly(f"with may-call-functions off -- display {display.expression}")
        if not display.enabled:
            run.quietly(f"disable display {max(int(row[0]) for row in rows())}")
