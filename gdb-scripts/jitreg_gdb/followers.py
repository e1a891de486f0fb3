"""Takes breakpoints on addresses, and watchpoints on locals, along with their code.

gdb ties the first to a number, and the second to the file that has the variable.
"""
from __future__ import annotations

import contextlib
import itertools
from typing import Callable, NamedTuple, Optional

import gdb
from jitreg_plugin import outline
from jitreg_plugin.debugger import Departure

from . import breakpoints, run, stack, steps

WATCH_KINDS = {gdb.BP_READ_WATCHPOINT: gdb.WP_READ, gdb.BP_ACCESS_WATCHPOINT: gdb.WP_ACCESS}


class Watch(NamedTuple):
    point: gdb.Breakpoint
    path: Optional[str]  # The file that has its function.
    address: int  # In that function.
    scope: steps.Momentary  # Where its frame returns to.
    memory: str  # An expression for the same bytes that needs no frame, if there is one.


class ScopePoint(breakpoints.OurBreakpoint):
    """Ends a watchpoint on the memory of a local."""

    def __init__(self, watch: gdb.Breakpoint, scope: steps.Momentary) -> None:
        super().__init__(f"*{scope.address:#x}", internal=True)
        self.thread, self.watch, self.scope = scope.thread or None, watch, scope

    def stop(self) -> bool:
        if not self.watch.is_valid() or not self.watch.enabled or \
                stack.base_of(gdb.newest_frame()) < self.scope.frame:
            return False
        run.write(f"\nWatchpoint {self.watch.number} is disabled, because the program has left "
                  "its frame.\n")
        self.watch.enabled = False
        return True


def memory_of(expression: str) -> str:
    with contextlib.suppress(gdb.error):
        value = gdb.parse_and_eval(expression)
        kind = value.type.strip_typedefs()
        name = {1: "char", 2: "short", 4: "int", 8: "long"}.get(kind.sizeof)
        if kind.code == gdb.TYPE_CODE_FLT:
            name = "float" if kind.sizeof == 4 else "double"
        elif kind.code == gdb.TYPE_CODE_PTR:
            name = "void *"
        elif name and kind.code == gdb.TYPE_CODE_INT and not kind.is_signed:
            name = f"unsigned {name}"
        if name and value.address is not None:
            return f"*({name} *) {int(value.address):#x}"
    return ""


class Followers:
    def __init__(self) -> None:
        self.watches: list[Watch] = []
        self.scopes: list[ScopePoint] = []
        self.lifted: dict[int, tuple[gdb.Breakpoint, int]] = {}  # By number, with its offset.
        self.arrivals: list[Callable[[], None]] = []

    def clear(self) -> None:
        for scope in self.scopes:
            scope.delete()
        for point, _ in self.lifted.values():
            if point.is_valid():
                point.enabled = True
        self.watches, self.scopes, self.lifted = [], [], {}

    def add_watchpoint(self, point: gdb.Breakpoint) -> None:
        """gdb has made a breakpoint for its scope just before, if it is on a local."""
        known = sum(watch.point.is_valid() for watch in self.watches)
        with run.before_breakpoint_commands(), contextlib.suppress(gdb.error):
            if sum(other.kind == steps.SCOPE for other in steps.momentary()) <= known:
                return
            frame, *callers = itertools.islice(stack.physical_frames(gdb.selected_frame()), 2)
            function = frame.function()
            scope = steps.Momentary(steps.SCOPE, int(callers[0].pc()) if callers else 0,
                                    gdb.selected_thread().global_num,
                                    stack.base_of(callers[0]) if callers else 0)
            self.watches.append(Watch(point, function and function.symtab.objfile.filename,
                                      stack.address_in(frame), scope,
                                      memory_of(point.expression or "")))

    def valid_watches(self) -> list[Watch]:
        self.watches = [watch for watch in self.watches if watch.point.is_valid()]
        return self.watches

    def needs_frames(self) -> bool:
        return any(watch.point.enabled for watch in self.valid_watches())

    def addresses(self) -> set[int]:
        return {address for watch in self.valid_watches()
                for address in (watch.address, watch.scope.address)} | {
            scope.scope.address for scope in self.scopes}

    def leave(self, departures: list[Departure], unload: list[str]) -> None:
        """Call before the files change, and arrive() after."""
        for watch in list(self.valid_watches()):
            if watch.path in unload or any(old.shows(watch.scope.address) for old, _ in departures):
                self.watch_memory(watch)
        for departure in departures:
            for scope in [scope for scope in self.scopes
                          if departure.old.shows(scope.scope.address)]:
                self.move_scope(scope, departure.follow(scope.scope.address))
            for point in filter(breakpoints.is_on_address, breakpoints.in_code()):
                self.move_breakpoint(point, departure)

    def arrive(self) -> None:
        while self.arrivals:
            self.arrivals.pop(0)()

    def watch_memory(self, watch: Watch) -> None:
        number, name, kind = watch.point.number, watch.point.expression, watch.point.type
        restore = breakpoints.copy_settings(watch.point)
        watch.point.delete()
        if not watch.memory:
            run.write(f"jitreg: watchpoint {number} is deleted, since its function has changed "
                      "and its value is not in memory.\n")
            return
        point = run.unprinted(lambda: gdb.Breakpoint(watch.memory, gdb.BP_WATCHPOINT,
                                                     WATCH_KINDS.get(kind, gdb.WP_WRITE)))
        restore(point)
        self.scopes.append(ScopePoint(point, watch.scope))
        run.write(f"jitreg: watchpoint {number} on {name} goes on as watchpoint {point.number}, "
                  "since the code of its frame has changed.\n")

    def move_scope(self, scope: ScopePoint, address: Optional[int]) -> None:
        self.scopes.remove(scope)
        scope.delete()
        if address:
            self.scopes.append(ScopePoint(scope.watch, scope.scope._replace(address=address)))

    def move_breakpoint(self, point: gdb.Breakpoint, departure: Departure) -> None:
        old, new = departure
        number = point.number
        is_lifted = number in self.lifted and old.covers(self.lifted[number][1])
        address = self.lifted[number][1] if is_lifted else next(
            (place.address for place in point.locations if old.covers(place.address)), 0)
        if not address:
            return
        if new and new.shown_at != new.start:  # It is about to move, or to be patched.
            if point.enabled:
                self.lifted[number], point.enabled = (point, address), False
            return
        self.lifted.pop(number, None)
        if new and new.start == old.start:
            self.arrivals += [lambda: setattr(point, "enabled", True)] * is_lifted
            return
        restore, is_temporary = breakpoints.copy_settings(point), point.temporary
        kind = point.type
        point.delete()
        if not new:
            run.write(f"jitreg: breakpoint {number} is deleted, since {outline.name_of(old)} "
                      "is gone.\n")
            return
        place = new.start + address - (old.shown_at if old.shows(address) else old.start)

        def make_again() -> None:
            again = run.unprinted(lambda: gdb.Breakpoint(f"*{place:#x}", kind,
                                                         temporary=is_temporary))
            restore(again)
            again.enabled |= is_lifted
            run.write(f"jitreg: breakpoint {number} goes on as breakpoint {again.number}, since "
                      f"{outline.name_of(old)} has moved.\n")
        self.arrivals.append(make_again)
