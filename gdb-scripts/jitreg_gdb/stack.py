"""Reads the frames that the next command may depend on."""
from __future__ import annotations

import contextlib
import itertools
import re
from dataclasses import dataclass, field
from typing import Iterator, Optional

import gdb

# A step needs the first two. `finish` and `watch` have a hook for whichever frame is selected, but
# an editor's watchpoint does not pass through it.
FRAMES_TO_ISOLATE = 4
FRAMES_TO_SEARCH = 64  # For a switch of stacks, and for finished objects.


@dataclass
class Frames:
    addresses: set[int] = field(default_factory=set)
    innermost: int = 0
    inlining_depth: int = 0  # Of the innermost.
    cut_at: int = 0  # The call at which gdb gives up, because its caller's stack is lower.


def is_generated(symbol: Optional[gdb.Symbol]) -> bool:
    return bool(symbol and symbol.symtab.producer == "jitreg")


def address_in(frame: gdb.Frame) -> int:
    """A return address may lie past the end of its function."""
    callee = frame.newer()
    while callee and callee.type() == gdb.INLINE_FRAME:
        callee = callee.newer()
    is_call = callee is not None and callee.type() not in (gdb.SIGTRAMP_FRAME, gdb.DUMMY_FRAME)
    return int(frame.pc()) - is_call


def base_of(frame: gdb.Frame) -> int:
    """Its canonical frame address, which tells it from other calls of the same function."""
    found = re.search(r"stack=(0x[0-9a-f]+)", str(frame))
    return int(found[1], 16) if found else 0


def inlining_depth(frame: Optional[gdb.Frame]) -> int:
    depth = 0
    while frame and frame.type() == gdb.INLINE_FRAME:
        depth, frame = depth + 1, frame.older()
    return depth


def physical_frames(frame: Optional[gdb.Frame]) -> Iterator[gdb.Frame]:
    with contextlib.suppress(gdb.error):
        while frame:
            if frame.type() != gdb.INLINE_FRAME:
                yield frame
            frame = frame.older()


def addresses_around(frame: gdb.Frame) -> set[int]:
    return set(map(address_in, itertools.islice(physical_frames(frame), 2)))


def read_frames() -> Frames:
    try:
        newest = gdb.newest_frame()
        frames = list(itertools.islice(physical_frames(newest), FRAMES_TO_SEARCH))
        is_cut = frames[-1].unwind_stop_reason() == gdb.FRAME_UNWIND_INNER_ID
        return Frames(set(map(address_in, frames[:FRAMES_TO_ISOLATE])), int(newest.pc()),
                      inlining_depth(newest), address_in(frames[-1]) if is_cut else 0)
    except (gdb.error, IndexError):
        return Frames()


@contextlib.contextmanager
def on_thread(number: int) -> Iterator[None]:
    before = gdb.selected_thread()
    for thread in gdb.selected_inferior().threads():
        if thread.global_num == number:
            thread.switch()
    try:
        yield
    finally:
        before.switch()


@contextlib.contextmanager
def keeping_selection(is_needed: bool) -> Iterator[None]:
    """A change of symbols selects the innermost frame."""
    level = 0
    with contextlib.suppress(gdb.error):
        level = gdb.selected_frame().level() if is_needed else 0
    try:
        yield
    finally:
        frame = gdb.newest_frame() if level else None
        while frame and frame.level() < level:
            frame = frame.older()
        if frame:
            frame.select()


def addresses_in_all_threads() -> set[int]:
    addresses: set[int] = set()
    if not gdb.selected_thread():
        return addresses
    with contextlib.suppress(gdb.error), keeping_selection(True):
        selected = gdb.selected_thread()
        try:
            for thread in gdb.selected_inferior().threads():
                thread.switch()
                addresses.update(map(address_in, itertools.islice(
                    physical_frames(gdb.newest_frame()), FRAMES_TO_SEARCH)))
        finally:
            selected.switch()
    return addresses
