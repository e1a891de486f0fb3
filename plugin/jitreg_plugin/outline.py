"""The lines of an isolated function, for a step that a plugin has to finish by itself."""
from __future__ import annotations

from typing import Callable, Iterable

from . import text
from .debugger import Isolated, PluginError
from .image import Image


def name_of(function: Isolated) -> str:
    try:
        return text.printable(Image(function.data, function.start).functions()[0].name)
    except (PluginError, IndexError):
        return f"the code at {function.start:#x}"


def ends_of_line(function: Isolated, address: int, depth: int,
                 instructions: Callable[[int, int], Iterable[int]]) -> set[int]:
    """Where a step may end that goes on at the address, after a call.

    depth counts the inlined calls that the step began in: deeper ones are stepped over.
    instructions gives the address of each from one address up to another."""
    image = Image(function.data, function.start)
    inlines = image.inlines(image.functions()[0])
    with image.parsing():
        rows = {start: [call[:3] for call in image.stack(inlines, inlined, line, 0)[::-1]]
                for _, start, inlined, line, _ in image.lines.rows() if line}
    here = rows.get(max((start for start in rows if start < address), default=0), [])
    ends = {start for start, calls in rows.items() if calls[:depth + 1] != here[:depth + 1]}
    # A breakpoint inside an instruction would damage it. A debugger's own step runs past a line
    # that starts there.
    nearest = min((end for end in ends if end > address), default=0)
    return ends - ({nearest} - set(instructions(address, nearest))) if nearest else ends
