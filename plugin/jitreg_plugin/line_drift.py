"""Keeps a breakpoint on a line out of other functions.

Debuggers move a breakpoint on a line with no code to the next line that has some. While the line's
own function is not compiled, that is in another one.
"""
from __future__ import annotations

from typing import NamedTuple, Sequence

from .breakpoint_filter import LAST_LINE


class Landing(NamedTuple):
    """A location of such a breakpoint in JIT code."""
    line: int
    first_line: int  # Of the function there, or 0.


class LineDrift:
    def __init__(self) -> None:
        self.nearest: dict[int, int] = {}  # By the breakpoint's number: the best line so far.

    def last_line(self, number: int) -> int:
        return self.nearest.get(number, LAST_LINE)

    def judge(self, number: int, line: int, landings: Sequence[Landing]) -> list[bool]:
        """Whether each is a place that the user meant."""
        inside = [landing.line <= line or landing.first_line <= line for landing in landings]
        self.nearest[number] = max(line, min([self.last_line(number), *(
            landing.line for landing, is_inside in zip(landings, inside) if is_inside)]))
        return [is_inside and landing.line <= self.nearest[number]
                for landing, is_inside in zip(landings, inside)]
