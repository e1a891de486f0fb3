"""gdb as the shared code sees it. There is one Debugger for each program space."""
from __future__ import annotations

import contextlib
import os
import re
from typing import Iterator, Optional

import gdb
from jitreg_plugin.debugger import Changes, Debugger, Interests, Isolated
from jitreg_plugin.library import Block, Library
from jitreg_plugin.procfs import shares_namespace
from jitreg_plugin.session import Session

from . import breakpoints, displays, hooks, last_hit, run, stack, steps
from .core_gates import Bypasses
from .followers import Followers
from .threads import GdbProgram

SECTION = re.compile(r"\]\s+(0x[0-9a-f]+)->.*: \.jitreg\.(block|notify) ")
CORE_FILE = re.compile(r"Local core dump file:\s*`(.*)',\s*file type")
OWN_IMAGE = re.compile(r"<in-memory@(0x[0-9a-f]+)")


class NotifyBreakpoint(breakpoints.OurBreakpoint):
    def __init__(self, address: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.silent = True

    def stop(self) -> bool:
        debugger = current()
        with debugger.running():
            debugger.interrupted = steps.threatened(debugger.session.all_departing(),
                                                    debugger.frames)
            if debugger.interrupted is None:
                debugger.session.notified()
        return debugger.interrupted is not None


class ReturnPoint(breakpoints.OurBreakpoint):
    """Where a step goes on after a call. From there it may enter any code."""

    def __init__(self, point: steps.Momentary) -> None:
        super().__init__(f"*{point.address:#x}", internal=True)
        self.silent, self.thread, self.address = True, point.thread, point.address

    def stop(self) -> bool:
        debugger = current()
        with debugger.running():
            debugger.session.catch_up()
        return False


class Gdb(Debugger):
    def __init__(self) -> None:
        self.program: GdbProgram = GdbProgram()
        self.session = Session(self)
        self.sections: Optional[list[tuple[str, int]]] = None  # Until the object files change.
        self.notify_points: dict[int, NotifyBreakpoint] = {}
        self.is_applying = False
        self.is_running = False
        self.postponed: list[str] = []  # Files that gdb is using, and that are to go.
        self.loads_late = False  # At this stop, and only after gdb has printed it.
        self.has_loaded = False  # At this stop.
        self.calls = 0  # Of functions in the program, by the user.
        self.finishing = ""  # The object file of the function that `finish` leaves.
        self.frames = stack.Frames()  # At the last stop.
        self.followers = Followers()
        self.return_points: dict[int, ReturnPoint] = {}
        self.interrupted: Optional[list[steps.Momentary]] = None  # Those of a step just ended.
        self.rest_of_step: Optional[steps.RestOfStep] = None
        self.shut_gates: list[tuple[Library, Block]] = []
        self.bypasses = Bypasses()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self.is_running = True
        try:
            yield
        finally:
            self.is_running = False

    def isolated_at(self, address: int) -> Optional[Isolated]:
        found = (copy.loader.function_at(address) for copy in self.session.copies.values())
        return next(filter(None, found), None)

    def open_gates(self) -> None:
        while self.shut_gates:
            library, block = self.shut_gates.pop()
            library.set_gate(block, is_open=True)

    def end_bypasses(self) -> None:
        if self.bypasses.last_images:
            self.bypasses.end()
            self.session.refresh()

    def end_step(self) -> None:
        while self.return_points:
            self.return_points.popitem()[1].delete()
        if self.rest_of_step:
            self.rest_of_step.disarm()
        self.rest_of_step = None

    def process(self) -> int:
        return gdb.selected_inferior().pid

    def connection(self) -> str:
        connection = gdb.selected_inferior().connection
        return connection.type if connection else ""

    def is_live(self) -> bool:
        return bool(self.process()) and self.connection() != "core"

    def origin(self) -> str:
        if self.connection() == "core":
            found = CORE_FILE.search(run.output_of("info target"))
            return found[1] if found else ""
        return str(self.process()) if self.connection() == "native" and self.process() else ""

    def tracer(self) -> int:
        if self.connection() != "native" or not gdb.selected_inferior().was_attached:
            return 0
        return os.getpid() if shares_namespace(self.process(), "pid") else 0

    def read(self, address: int, size: int) -> Optional[bytes]:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except gdb.error:
            return None

    def write(self, address: int, data: bytes) -> bool:
        try:
            gdb.selected_inferior().write_memory(address, data)
        except gdb.error:
            return False
        return True

    def address_of(self, expression: Optional[str]) -> Optional[int]:
        try:
            if expression is None:
                return stack.address_in(gdb.selected_frame())
            value = gdb.parse_and_eval(expression)
            return int(value.address if value.type.code == gdb.TYPE_CODE_FUNC else value) % 2**64
        except gdb.error:
            return None

    def section_addresses(self, name: str) -> list[int]:
        if self.sections is None:
            listing = run.output_of("maint info sections -all-objects .jitreg.block .jitreg.notify")
            self.sections = [(kind, int(address, 16)) for address, kind in SECTION.findall(listing)]
        # A separate debug file has the same sections.
        return sorted({address for kind, address in self.sections if kind == name})

    def blocks(self) -> list[int]:
        """Those of a program that gdb has yet to relocate are not there."""
        return [address for address in self.section_addresses("block")
                if not self.is_live() or self.read(address, 1)]

    def own_images(self) -> set[int]:
        found = (OWN_IMAGE.match(objfile.filename) for objfile in gdb.objfiles())
        return {int(match[1], 16) for match in found if match}

    def release_images(self, images: set[int]) -> bool:
        return False

    def is_using_frames(self) -> bool:
        return bool(self.calls or steps.momentary())

    def frame_addresses(self) -> set[int]:
        self.frames = stack.read_frames()
        return self.frames.addresses | self.followers.addresses()

    def stack_addresses(self) -> set[int]:
        return stack.addresses_in_all_threads()

    def apply(self, changes: Changes) -> None:
        """Loads before it unloads, so that no breakpoint or frame is ever without its function."""
        departing = [old.path for old, _ in changes.departures]
        arriving = [new.path for _, new in changes.departures if new]
        unload, self.postponed = self.postponed + changes.unload, []
        if unload or departing:
            # The user may have dropped them, with `file` for one.
            present = {objfile.filename for objfile in gdb.objfiles()}
            # gdb crashes if the function that `finish` leaves is gone before the stop is printed,
            # and the expression that has made a call may refer to any file.
            self.postponed = [path for path in unload if self.calls or path == self.finishing]
            self.postponed += [path for path in departing if path == self.finishing]
            unload = [path for path in unload + departing
                      if path in present and path not in self.postponed]
        if unload:
            displays.take_over()
        is_reloading = bool(unload or changes.load or changes.load_last or arriving)
        if is_reloading and self.is_live() and not self.is_running:
            last_hit.drop()
        self.is_applying = True
        try:
            self.leave(changes, unload)
            with breakpoints.without_drift(self.is_running and is_reloading), \
                    stack.keeping_selection(is_reloading and not self.is_running):
                run.quietly("\n".join([
                    *(f"add-symbol-file {run.quote(path)}" for path in changes.load),
                    *(f"remove-symbol-file {run.quote(path)}" for path in unload),
                    *(f"add-symbol-file {run.quote(path)}"
                      for path in arriving + changes.load_last),
                    *(f"set substitute-path {run.quote(name)} {run.quote(path)}"
                      for name, path in changes.sources.items())]))
            self.followers.arrive()
            if self.rest_of_step and changes.departures:
                self.rest_of_step.arm()
        except gdb.error as error:
            self.warn(f"jitreg: {error}")
        finally:
            self.is_applying = False

    def leave(self, changes: Changes, unload: list[str]) -> None:
        """Takes out what gdb would not move or remove together with the code."""
        for departure in changes.departures:
            for address in list(filter(departure.old.shows, self.return_points)):
                self.return_points[address].enabled = False
            if self.rest_of_step:
                self.rest_of_step.follow(departure)
        if self.is_live():
            self.followers.leave(changes.departures, unload)

    def apply_postponed(self) -> None:
        if self.postponed:
            self.apply(Changes())

    def obstacle(self) -> str:
        if gdb.parameter("non-stop"):
            return "gdb is in non-stop mode"
        if not gdb.parameter("detach-on-fork") or len(
                [inferior for inferior in gdb.inferiors() if inferior.pid]) > 1:
            return "gdb is set to debug several processes at once"
        if not gdb.parameter("may-write-memory"):
            return "gdb may not write to memory"
        if self.is_replaying():
            return "gdb is recording or replaying"
        return ""

    def is_replaying(self) -> bool:
        return bool(self.process() and gdb.current_recording())

    def listen(self, on: bool) -> None:
        wanted = set(self.section_addresses("notify")) if on and self.is_live() \
            and self.blocks() else set()
        for address in self.notify_points.keys() - wanted:
            self.notify_points.pop(address).delete()
        for address in wanted - self.notify_points.keys():
            hooks.keep_all()
            self.notify_points[address] = NotifyBreakpoint(address)

    def interests(self) -> Interests:
        found = breakpoints.interests()
        found.addresses |= self.followers.addresses()
        if self.rest_of_step:
            found.addresses |= self.rest_of_step.addresses()
        if self.followers.needs_frames():
            found.everything = "a watchpoint has to find its frame"
        points = steps.momentary() if self.is_running else []
        found.addresses |= {point.address for point in points}
        waits = [point for point in points if point.kind == steps.RESUME]
        for point in waits:
            if point.address not in self.return_points:
                self.return_points[point.address] = ReturnPoint(point)
        if not waits and steps.is_stepping_by_line(points):
            found.everything = "it may enter new code"
        return found

    def has_function(self, name: str) -> bool:
        return self.address_of(f"&{name}") is not None

    def break_on_deopt(self, where: str | int, pattern: str) -> int:
        # gdb would say that it is pending, with the name of a function that the user never gave.
        run.unprinted(lambda: breakpoints.DeoptBreakpoint(
            where if isinstance(where, str) else f"*{where:#x}",
            lambda event: current().session.deopt_report(event, pattern)))
        return gdb.breakpoints()[-1].number

    def warn(self, message: str) -> None:
        run.write(f"{message}\n", gdb.STDERR)


debuggers: dict[gdb.Progspace, Gdb] = {}


def current() -> Gdb:
    space = gdb.current_progspace()
    assert space
    if space not in debuggers:
        debuggers[space] = Gdb()
    return debuggers[space]
