"""gdb as the shared code sees it. There is one Debugger for each program space."""
from __future__ import annotations

import os
import re
from typing import Optional

import gdb
from jitreg_plugin.debugger import Changes, Debugger, Wishes
from jitreg_plugin.procfs import is_in_our_namespace
from jitreg_plugin.session import Session

from . import breakpoints, displays, hooks, run

SECTION = re.compile(r"\]\s+(0x[0-9a-f]+)->.*: \.jitreg\.(block|notify) ")
CORE_FILE = re.compile(r"Local core dump file:\s*`(.*)',\s*file type")
OWN_IMAGE = re.compile(r"<in-memory@(0x[0-9a-f]+)")


class NotifyBreakpoint(breakpoints.OurBreakpoint):
    def __init__(self, address: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.silent = True

    def stop(self) -> bool:
        debugger = current()
        debugger.is_running = True
        try:
            debugger.session.notified()
        finally:
            debugger.is_running = False
        if debugger.postponed:
            run.write("jitreg: `finish` ends early, since code beside its function has changed.\n")
        return bool(debugger.postponed)


class Gdb(Debugger):
    def __init__(self) -> None:
        self.session = Session(self)
        self.sections: Optional[list[tuple[str, int]]] = None  # Until the object files change.
        self.notify_points: dict[int, NotifyBreakpoint] = {}
        self.is_applying = False
        self.is_running = False
        self.postponed: list[Changes] = []
        self.is_stepping = False
        self.loads_late = False  # At this stop, and only after gdb has printed it.
        self.calls = 0  # Of functions in the program, by the user.
        self.finishing = ""  # The object file of the function that `finish` leaves.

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
        return os.getpid() if is_in_our_namespace(self.process()) else 0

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
                return address_in(gdb.selected_frame())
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

    def apply(self, changes: Changes) -> None:
        # gdb crashes if the function that `finish` leaves is gone before the stop is printed.
        if self.is_running and (self.postponed or self.finishing in changes.unload):
            self.postponed.append(changes)
            return
        # The user may have dropped them, with `file` for one.
        present = {objfile.filename for objfile in gdb.objfiles()} if changes.unload else ()
        unload = [path for path in changes.unload if path in present]
        if self.finishing in unload:
            unload.remove(self.finishing)
            self.postponed.append(Changes(unload=[self.finishing]))
        if unload:
            displays.save()
        if (unload or changes.load) and self.is_live() and not self.is_running:
            breakpoints.forget_hit()
        self.is_applying = True
        try:
            run.quietly("\n".join([
                *(f"remove-symbol-file {run.quote(path)}" for path in unload),
                *(f"add-symbol-file {run.quote(path)}" for path in changes.load),
                *(f"set substitute-path {run.quote(name)} {run.quote(path)}"
                  for name, path in changes.sources.items())]))
        except gdb.error as error:
            self.warn(f"jitreg: {error}")
        finally:
            self.is_applying = False

    def apply_postponed(self) -> None:
        waiting, self.postponed = self.postponed, []
        for changes in waiting:
            self.apply(changes)

    def obstacle(self) -> str:
        if gdb.parameter("non-stop"):
            return "gdb is in non-stop mode"
        if not gdb.parameter("detach-on-fork") or len(
                [inferior for inferior in gdb.inferiors() if inferior.pid]) > 1:
            return "gdb is set to debug several processes at once"
        if not gdb.parameter("may-write-memory"):
            return "gdb may not write to memory"
        if self.process() and gdb.current_recording():
            return "gdb is recording or replaying"
        return ""

    def listen(self, on: bool) -> None:
        wanted = set(self.section_addresses("notify")) if on and self.is_live() \
            and self.blocks() else set()
        for address in self.notify_points.keys() - wanted:
            self.notify_points.pop(address).delete()
        for address in wanted - self.notify_points.keys():
            hooks.keep_all()
            self.notify_points[address] = NotifyBreakpoint(address)

    def wishes(self) -> Wishes:
        wished = breakpoints.wishes()
        if self.is_stepping or self.calls:
            wished.everything = "it may enter new code"
        return wished

    def has_function(self, name: str) -> bool:
        return self.address_of(f"&{name}") is not None

    def break_on_deopt(self, where: str | int, pattern: str) -> int:
        # gdb would say that it is pending, with the name of a function that the user never gave.
        self.new_breakpoint = lambda: breakpoints.DeoptBreakpoint(
            where if isinstance(where, str) else f"*{where:#x}",
            lambda event: current().session.deopt_report(event, pattern))
        run.quietly('python __import__("jitreg_gdb.debugger").debugger.current().new_breakpoint()')
        return gdb.breakpoints()[-1].number

    def warn(self, message: str) -> None:
        run.write(f"{message}\n", gdb.STDERR)


def address_in(frame: gdb.Frame) -> int:
    """A return address may lie past the end of its function."""
    callee = frame.newer()
    while callee and callee.type() == gdb.INLINE_FRAME:
        callee = callee.newer()
    is_call = callee is not None and callee.type() not in (gdb.SIGTRAMP_FRAME, gdb.DUMMY_FRAME)
    return int(frame.pc()) - is_call


debuggers: dict[gdb.Progspace, Gdb] = {}


def current() -> Gdb:
    space = gdb.current_progspace()
    assert space
    if space not in debuggers:
        debuggers[space] = Gdb()
    return debuggers[space]
