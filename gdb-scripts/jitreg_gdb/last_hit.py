"""Mends gdb's record of the breakpoint that was hit last, which a change of symbols spoils.

Such a change makes all locations anew. If the breakpoint has several, gdb then warns after each
command that it cannot find the one that was hit. So the plugin has gdb drop the record. Since
`continue N` needs it, the breakpoint is hit once more just before, unseen and uncounted.
"""
from __future__ import annotations

import contextlib
import functools
import re
from typing import NamedTuple, Optional

import gdb

from . import breakpoints, run, stack


class Hit(NamedTuple):
    points: list[gdb.Breakpoint]
    thread: int
    address: int


dropped: Optional[Hit] = None
is_repeating = False


def at_this_stop() -> list[gdb.Breakpoint]:
    try:
        address = gdb.newest_frame().pc()
    except gdb.error:
        return []
    return [point for point in breakpoints.in_code() if point.enabled
            and any(location.address == address for location in point.locations)]


def has_several_locations() -> bool:
    return any(len(point.locations) > 1 for point in at_this_stop())


def drop() -> None:
    """`advance` drops the record before it reads its argument, which here is an error. A
    breakpoint with commands, or one that is to be deleted, still needs it."""
    global dropped
    points = at_this_stop()
    if has_several_locations() and not any(point.commands or point.temporary for point in points):
        run.quietly("echo")  # Any command sets $_hit_bpnum and $_hit_locno.
        dropped = Hit(points, gdb.selected_thread().global_num, int(gdb.newest_frame().pc()))
        with contextlib.suppress(gdb.error):
            run.quietly("advance *)")


def forget() -> None:
    global dropped
    dropped = None


@functools.lru_cache(None)
def serves_an_editor() -> bool:
    """One would hear of the second stop, and has no use for `continue N`."""
    with open("/proc/self/cmdline", "rb") as arguments:
        return bool(re.search(rb"\0--?(i|interpreter|ui)[=\0](mi|dap)", arguments.read()))


def repeat() -> None:
    global is_repeating
    hit = dropped
    if not hit or serves_an_editor():
        return
    conditions = [(point, point.condition) for point in hit.points if point.is_valid()]
    with stack.on_thread(hit.thread):
        if gdb.newest_frame().pc() != hit.address:
            return
        stopper = breakpoints.OurBreakpoint(f"*{hit.address:#x}", internal=True)
        stopper.silent = is_repeating = True
        try:
            for point, _ in conditions:
                point.condition = "0"
            # Where gdb cannot hold the other threads, N is ignored.
            with contextlib.suppress(gdb.error):
                run.quietly(f"with scheduler-locking on -- jump *{hit.address:#x}")
        finally:
            is_repeating = False
            stopper.delete()
            for point, condition in conditions:
                point.condition = condition
