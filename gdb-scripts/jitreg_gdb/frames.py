"""Marks JIT frames with their kind in `backtrace`."""
from __future__ import annotations

import functools
from typing import Any, Callable, Iterator, Optional

import gdb
from gdb.FrameDecorator import FrameDecorator
from jitreg_plugin import text
from jitreg_plugin.debugger import PluginError
from jitreg_plugin.image import CODE_KINDS

from .debugger import address_in, current


def kind_at(address: int) -> str:
    try:
        kinds = [function.kind for function in current().session.functions([], address)]
    except PluginError:
        return ""
    return "".join("jit" if kind == CODE_KINDS[0] else kind for kind in kinds[:1])


class MarkedFrame(FrameDecorator):
    def __init__(self, base: Any, find_kind: Callable[[int], str]) -> None:
        super().__init__(base)
        self.find_kind = find_kind

    def function(self) -> Any:
        name, frame = super().function(), self.inferior_frame()
        symbol = frame.function()
        if not isinstance(name, str) or not symbol or symbol.symtab.producer != "jitreg":
            return name
        kind = self.find_kind(address_in(frame))
        inlined = ", inlined" if frame.type() == gdb.INLINE_FRAME else ""
        return f"{text.printable(name)} [{kind}{inlined}]" if kind else name

    def address(self) -> Optional[int]:
        """As with no filter, none at the start of a line or for an inlined call's caller."""
        line = self.inferior_frame().find_sal()
        address: Optional[int] = super().address()
        return None if line.line and line.pc in (0, address) else address


class KindFilter:
    name = "jitreg"
    priority = 0
    is_wanted = True

    @property
    def enabled(self) -> bool:
        """Any filter changes small things in all frames, so only a program with a JIT gets it."""
        return self.is_wanted and bool(current().blocks())

    @enabled.setter
    def enabled(self, wanted: bool) -> None:
        self.is_wanted = wanted

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        find_kind = functools.lru_cache(None)(kind_at)
        return (MarkedFrame(frame, find_kind) for frame in frames)
