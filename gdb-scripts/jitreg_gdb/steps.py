"""Carries a step through a change of the very function that it is in.

gdb ends a step with breakpoints of its own, which it neither lifts nor moves. So the plugin has gdb
drop the step, and puts breakpoints in its place that follow the code.
"""
from __future__ import annotations

import re
from typing import Callable, NamedTuple, Optional

import gdb
from jitreg_plugin import outline
from jitreg_plugin.debugger import Departure, Isolated

from . import breakpoints, run, stack

RESUME = "step resume"
ENDS = (RESUME, "finish", "until")
# gdb has some of these for as long as any step lasts.
UNDER_WAY = ("longjmp", "exception")
SCOPE = "watchpoint scope"
ROW = re.compile(rf"^\S+ +({'|'.join([*ENDS, *UNDER_WAY, SCOPE])}) +(?:keep|del|dstp) +y +(0x\w+)"
                 r"(.*(?:\n(?:\s|-?\d+\.\d).*)*)", re.M)


class Momentary(NamedTuple):
    kind: str
    address: int
    thread: int
    frame: int  # The base of the frame that it is for, or 0.


def momentary() -> list[Momentary]:
    found = []
    for kind, address, rest in ROW.findall(run.output_of("maint info breakpoints")):
        thread = re.findall(r"\bthread (\d+)", rest)
        frame = re.search(r"stack frame at (0x\w+)", rest)
        found.append(Momentary(kind, int(address, 16), int(thread[-1]) if thread else 0,
                               int(frame[1], 16) if frame else 0))
    return found


def is_stepping_by_line(points: list[Momentary]) -> bool:
    kinds = {point.kind for point in points}
    return not kinds.isdisjoint(UNDER_WAY) and kinds.isdisjoint(ENDS)


def threatened(functions: list[Isolated], frames: stack.Frames) -> Optional[list[Momentary]]:
    """The ends of a step that cannot outlive a change of these functions, or None."""
    points = momentary() if functions else []
    ends = [point for point in points if point.kind in ENDS]
    used = {point.address for point in ends}
    if any(point.kind == "finish" for point in ends):
        used |= frames.addresses
    elif ends or is_stepping_by_line(points):
        used.add(frames.innermost)
    return ends if any(function.shows(address) for function in functions for address in used) \
        else None


class End(NamedTuple):
    address: int
    thread: int
    frame: int


class EndPoint(breakpoints.OurBreakpoint):
    def __init__(self, end: End) -> None:
        super().__init__(f"*{end.address:#x}", internal=True)
        self.thread, self.end = end.thread or None, end

    def stop(self) -> bool:
        return stack.base_of(gdb.newest_frame()) >= self.end.frame


def return_from(point: Momentary) -> list[End]:
    """Where the frame that the step is in returns to."""
    with stack.on_thread(point.thread):
        frames = stack.physical_frames(gdb.newest_frame())
        if any(stack.base_of(frame) == point.frame for frame in frames):
            for caller in frames:
                return [End(int(caller.pc()), point.thread, stack.base_of(caller))]
    return []


def instructions(first: int, last: int) -> list[int]:
    return [row["addr"] for row in gdb.selected_inferior().architecture().disassemble(first, last)]


class RestOfStep:
    def __init__(self, points: list[Momentary], frames: stack.Frames,
                 isolated_at: Callable[[int], Optional[Isolated]]) -> None:
        """For a program that is stopped, with its stacks as they were."""
        self.ends: set[End] = set()
        self.points: list[EndPoint] = []
        for point in points:
            function = isolated_at(point.address) if point.kind == RESUME else None
            depth = frames.inlining_depth if function and function.shows(frames.innermost) else 0
            addresses = outline.ends_of_line(function, point.address, depth, instructions) \
                if function else {point.address}
            self.ends |= {End(address, point.thread, point.frame) for address in addresses}
            # Also for a function that is freed before it gets there.
            self.ends.update(return_from(point) if point.frame else [])

    def addresses(self) -> set[int]:
        return {end.address for end in self.ends}

    def follow(self, departure: Departure) -> None:
        self.disarm()
        self.ends = {end._replace(address=address) for end in self.ends
                     for address in [departure.follow(end.address)] if address}

    def arm(self) -> None:
        self.points = self.points or [EndPoint(end) for end in self.ends]

    def disarm(self) -> None:
        while self.points:
            self.points.pop().delete()
