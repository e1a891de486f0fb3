"""Reads what the user's breakpoints are for."""
from __future__ import annotations

import contextlib
import re
from typing import Callable, Optional

import gdb
from jitreg_plugin.debugger import Wishes

from . import run

OPTION = re.compile(r"(?:^|\s)-(source|function|line|label|qualified)(?=\s|$)")
FILE_AND_REST = re.compile(r"""('.*'|".*"|.*[^:]):(?!:)(.+)""")
WATCHPOINTS = (gdb.BP_WATCHPOINT, gdb.BP_HARDWARE_WATCHPOINT, gdb.BP_READ_WATCHPOINT,
               gdb.BP_ACCESS_WATCHPOINT)


class OurBreakpoint(gdb.Breakpoint):
    pass


class DeoptBreakpoint(OurBreakpoint):
    def __init__(self, location: str, decide: Callable[[int], Optional[str]]) -> None:
        super().__init__(location)
        self.decide = decide

    def stop(self) -> bool:
        frame = gdb.newest_frame()
        argument = frame.read_register("x0" if "aarch64" in frame.architecture().name() else "rdi")
        report = self.decide(int(argument) % (1 << 64))
        if report:
            run.write(f"\n{report}\n")
        return bool(report)


def at_this_stop() -> list[gdb.Breakpoint]:
    try:
        address = gdb.newest_frame().pc()
    except gdb.error:
        return []
    return [point for point in gdb.breakpoints()
            if point.enabled and point.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)
            and any(location.address == address for location in point.locations)]


def hit_one_of_several_locations() -> bool:
    """A change of symbols makes all locations anew. gdb then cannot say which one was hit."""
    return any(len(point.locations) > 1 for point in at_this_stop())


def forget_hit() -> None:
    """Or gdb would warn of the lost location after each command, until the program goes on.

    `advance` drops the last stop before it reads its argument, which here is an error. A
    breakpoint with commands, or one that is to be deleted, still needs that stop."""
    if hit_one_of_several_locations() and not any(point.commands or point.temporary
                                                  for point in at_this_stop()):
        run.quietly("echo")  # Any command sets $_hit_bpnum and $_hit_locno.
        with contextlib.suppress(gdb.error):
            run.quietly("advance *)")


def unquote(word: str) -> str:
    word = word.strip()
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def add_location(wishes: Wishes, location: str) -> None:
    plain, *pieces = OPTION.split(location)
    options = dict(zip(pieces[::2], map(unquote, pieces[1::2])))
    plain = plain or options.get("qualified", "")
    parts = FILE_AND_REST.fullmatch(plain)
    file, rest = map(unquote, parts.groups()) if parts else (options.get("source", ""), "")
    line = options.get("line", rest)
    if file and line.isdecimal():
        wishes.lines.add((file, int(line)))
    # A JIT's names may have colons too.
    wishes.names |= {options.get("function", ""), unquote(plain), "" if rest == line and
                     line.isdecimal() else rest} - {""}


def wishes() -> Wishes:
    wished = Wishes()
    for point in gdb.breakpoints():
        if not point.enabled or isinstance(point, OurBreakpoint):
            continue
        if point.type in WATCHPOINTS:
            if "watchpoint scope" in run.output_of("maint info breakpoints"):
                wished.everything = "a watchpoint has to find its frame"
        elif point.type != gdb.BP_CATCHPOINT:
            wished.addresses |= {location.address for location in point.locations}
            if point.location and not point.location.startswith("*"):
                add_location(wished, point.location)
        if "caller_" in (point.condition or "") or hasattr(point, "stop"):
            wished.everything = f"the condition of breakpoint {point.number} may look at the stack"
    return wished
