"""Reads what the user's breakpoints are for."""
from __future__ import annotations

import contextlib
import functools
import re
from typing import Callable, Iterator, NamedTuple, Optional

import gdb
from jitreg_plugin.debugger import Interests
from jitreg_plugin.line_drift import Landing, LineDrift

from . import run, stack

OPTION = re.compile(r"(?:^|\s)-(source|function|line|label|qualified)(?=\s|$)")
FILE_AND_REST = re.compile(r"""('.*'|".*"|.*[^:]):(?!:)(.+)""")
WATCHPOINTS = (gdb.BP_WATCHPOINT, gdb.BP_HARDWARE_WATCHPOINT, gdb.BP_READ_WATCHPOINT,
               gdb.BP_ACCESS_WATCHPOINT)

FIRST_ARGUMENTS = {"i386": "rdi", "aarch64": "x0", "riscv": "a0"}


# gdb 13 keeps 16 bits of the line of a symbol.
SYMBOL_LINES = 1 << 16

drift = LineDrift()
# By a breakpoint's number and a function's name, as gdb remembers them.
turned_off: set[tuple[int, Optional[str]]] = set()


class OurBreakpoint(gdb.Breakpoint):
    pass


class DeoptBreakpoint(OurBreakpoint):
    def __init__(self, location: str, decide: Callable[[int], Optional[str]]) -> None:
        super().__init__(location)
        self.decide = decide

    def stop(self) -> bool:
        frame = gdb.newest_frame()
        argument = frame.read_register(FIRST_ARGUMENTS[frame.architecture().name().split(":")[0]])
        report = self.decide(int(argument) % (1 << 64))
        if report:
            run.write(f"\n{report}\n")
        return bool(report)


def unquote(word: str) -> str:
    word = word.strip()
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


class Request(NamedTuple):
    """What a location may stand for."""
    names: frozenset[str]
    file: str
    line: int


@functools.lru_cache(1024)
def parse(location: str) -> Request:
    plain, *pieces = OPTION.split(location)
    options = dict(zip(pieces[::2], map(unquote, pieces[1::2])))
    plain = plain or options.get("qualified", "")
    parts = FILE_AND_REST.fullmatch(plain)
    file, rest = map(unquote, parts.groups()) if parts else (options.get("source", ""), "")
    line = options.get("line", rest)
    # A JIT's names may have colons too.
    names = {options.get("function", ""), unquote(plain),
             "" if rest == line and line.isdecimal() else rest} - {""}
    return Request(frozenset(names), file, int(line) if file and line.isdecimal() else 0)


def in_code() -> list[gdb.Breakpoint]:
    return [point for point in gdb.breakpoints() if not isinstance(point, OurBreakpoint)
            and point.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)]


def is_on_address(point: gdb.Breakpoint) -> bool:
    return (point.location or "").startswith("*")


def requested_line(point: gdb.Breakpoint) -> int:
    return 0 if is_on_address(point) else parse(point.location or "").line


def landing_of(location: gdb.BreakpointLocation) -> Optional[Landing]:
    block = gdb.block_for_pc(location.address) if location.source else None
    while block and not block.function:
        block = block.superblock
    symbol = block and block.function
    if not symbol or not location.source or not stack.is_generated(symbol):
        return None
    line, first = location.source[1], symbol.line
    if 0 < first < SYMBOL_LINES <= line and gdb.VERSION.startswith("13."):
        first = line - (line - first) % SYMBOL_LINES
    return Landing(line, first)


def check_drift(point: gdb.Breakpoint) -> bool:
    """Turns off its locations in other functions, and returns whether there are new ones."""
    line = requested_line(point)
    found = [(location, landing) for location in (point.locations if line else [])
             for landing in [landing_of(location)] if landing]
    verdicts = drift.judge(point.number, line, [landing for _, landing in found]) if found else []
    has_drifted = False
    for (location, _), is_meant in zip(found, verdicts):
        key = (point.number, location.function)
        if not is_meant and location.enabled:
            location.enabled, has_drifted = False, True
            turned_off.add(key)
        elif is_meant and key in turned_off:
            location.enabled = True
            turned_off.remove(key)
    return has_drifted


@contextlib.contextmanager
def without_drift(is_running: bool) -> Iterator[None]:
    """For a change of files. Until it is whole, a breakpoint with no place of its own may drift
    into code that is gone, where another thread may be running something else."""
    idle = [point for point in in_code() if is_running and point.enabled and requested_line(point)
            and not any(location.enabled and location.source for location in point.locations)]
    for point in idle:
        point.enabled = False
    try:
        yield
    finally:
        for point in in_code():
            check_drift(point)
        for point in idle:
            point.enabled = True


def interests() -> Interests:
    found = Interests()
    for point in gdb.breakpoints():
        if isinstance(point, OurBreakpoint) or not (point.enabled or is_on_address(point)):
            continue
        if point.type not in (*WATCHPOINTS, gdb.BP_CATCHPOINT):
            found.addresses |= {location.address for location in point.locations
                                if location.enabled}
            if point.location and not is_on_address(point):
                names, file, line = parse(point.location)
                found.names |= names
                found.lines |= {(file, line, drift.last_line(point.number))} if line else set()
        if "caller_" in (point.condition or "") or hasattr(point, "stop"):
            found.everything = f"the condition of breakpoint {point.number} may look at the stack"
    return found


def copy_settings(old: gdb.Breakpoint) -> Callable[[gdb.Breakpoint], None]:
    """For one that has to be made again."""
    settings = {name: getattr(old, name)
                for name in ("condition", "ignore_count", "thread", "commands", "enabled")}

    def restore(new: gdb.Breakpoint) -> None:
        for name, value in settings.items():
            if value is not None:
                try:
                    setattr(new, name, value)
                except (gdb.error, RuntimeError) as error:
                    run.write(f"jitreg: the {name} of {new.number} is lost: {error}\n")
    return restore
