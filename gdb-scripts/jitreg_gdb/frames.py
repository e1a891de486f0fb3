"""Marks JIT frames with their kind in `backtrace`."""
from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator, Optional

import gdb
from gdb.FrameDecorator import FrameDecorator, FrameVars
from jitreg_plugin import text
from jitreg_plugin.commands import known_functions
from jitreg_plugin.debugger import PluginError
from jitreg_plugin.image import CODE_KINDS

from . import run, stack
from .debugger import current
from .runtime_frames import view
from .stack import address_in
from .unwinder import says_enough


NATURAL_ENDS = (gdb.FRAME_UNWIND_NO_REASON, gdb.FRAME_UNWIND_NULL_ID, gdb.FRAME_UNWIND_OUTERMOST)


def line_of_call(frame: gdb.Frame) -> int:
    """gdb 13 keeps 16 bits of the line of an inlined call. 0 where that does not matter."""
    # The line of such a call is the only kind that has no address.
    if not gdb.VERSION.startswith("13.") or not stack.is_generated(frame.function()) \
            or frame.find_sal().pc:
        return 0
    level = stack.inlining_depth(frame)
    address = address_in(frame)
    with contextlib.suppress(PluginError, IndexError):
        for function in known_functions(current().session, [], address):
            return function.image.stack_at(function, address - function.start)[-1 - level].line
    return 0


def kind_at(address: int) -> str:
    try:
        kinds = [function.kind for function in current().session.functions([], address)]
    except PluginError:
        return ""
    return "".join("jit" if kind == CODE_KINDS[0] else kind for kind in kinds[:1])


def shown(fetch: Callable[[], Any]) -> Any:
    """gdb converts strings from and to the locale's charset, and gives up on a frame with others.
    """
    try:
        value = fetch()
    except UnicodeDecodeError as error:
        value = text.decode(error.object)
    if not isinstance(value, str):
        return value
    return run.in_host_charset(text.printable(value))


class RenamedVariable:
    def __init__(self, name: str, value: gdb.Value) -> None:
        self.symbol, self.value = lambda: name, lambda: value


def with_shown_name(variable: Any, frame: gdb.Frame) -> Any:
    symbol = variable.symbol()
    name = shown(lambda: symbol.print_name) if isinstance(symbol, gdb.Symbol) else ""
    return RenamedVariable(name, symbol.value(frame)) if "\\" in name else variable


class MarkedFrame(FrameDecorator):
    def __init__(self, base: Any, find_kind: Callable[[int], str]) -> None:
        super().__init__(base)
        self.find_kind = find_kind
        self.link = view().link_of(self.inferior_frame())

    def runtime_title(self) -> str:
        """For a runtime's real frame, which gdb may have no name for. Its shadows follow it."""
        if not self.link or self.link.shadow or not self.link.frame.calls:
            return ""
        frame = self.link.frame
        if not says_enough(frame):
            return f"[{frame.tier} code]"
        return "" if shown(self.inferior_frame().name) else frame.calls[-1].title

    def function(self) -> Any:
        name, frame = shown(super().function), self.inferior_frame()
        if title := self.runtime_title():
            return shown(lambda: title)
        if self.link and self.link.shadow:
            return name
        # For an unknown address gdb 13 would print no name at all, and later ones "???".
        if not isinstance(name, str) or name == "???":
            return shown(frame.name) or "??"
        if not stack.is_generated(frame.function()):
            return name
        kind = self.find_kind(address_in(frame))
        inlined = ", inlined" if frame.type() == gdb.INLINE_FRAME else ""
        return f"{name} [{kind}{inlined}]" if kind else name

    def filename(self) -> Any:
        symbol = self.declaration_without_line()
        return shown(lambda: symbol.symtab.filename) if symbol else shown(super().filename)

    def declaration_without_line(self) -> Any:
        """Where a frame has no line, gdb would not show its function's file either."""
        frame = self.inferior_frame()
        symbol = frame.function()
        is_ours = symbol and symbol.line and stack.is_generated(symbol)
        return symbol if is_ours and not frame.find_sal().line else None

    def frame_args(self) -> Any:
        return self.variables(super().frame_args, FrameVars.fetch_frame_args)

    def frame_locals(self) -> Any:
        return self.variables(super().frame_locals, FrameVars.fetch_frame_locals)

    def variables(self, usual: Callable[[], Any], direct: Callable[[Any], Any]) -> Any:
        """The usual way looks at the file's name, as it does for the line."""
        frame = self.inferior_frame()
        try:
            variables = usual()
        except UnicodeDecodeError:
            variables = direct(FrameVars(frame))
        return variables and (with_shown_name(variable, frame) for variable in variables)

    def line(self) -> Any:
        if self.declaration_without_line():
            return None
        try:
            line = super().line()
        except UnicodeDecodeError:
            line = self.inferior_frame().find_sal().line
        return line_of_call(self.inferior_frame()) or line

    def elided(self) -> Any:
        """gdb asks for these after it has printed the frame, and with a filter it does not say
        itself that a stack is cut."""
        frame = self.inferior_frame()
        reason = frame.unwind_stop_reason()
        if reason not in NATURAL_ENDS and not self.link and not frame.older():
            gdb.write(f"Backtrace stopped: {gdb.frame_stop_reason_string(reason)}\n")
        return super().elided()

    def address(self) -> Optional[int]:
        """As with no filter, none at the start of a line or for an inlined call's caller."""
        if self.link and self.link.shadow:
            return self.link.frame.pc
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
        return self.is_wanted and bool(current().blocks() or current().session.runtime_file
                                       or view().links)

    @enabled.setter
    def enabled(self, wanted: bool) -> None:
        self.is_wanted = wanted

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        find_kind = functools.lru_cache(None)(kind_at)
        return (MarkedFrame(frame, find_kind) for frame in frames)
