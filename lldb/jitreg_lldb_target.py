"""lldb as the shared code sees it. There is one Debugger for each target."""
from __future__ import annotations

import json
import os
import re
from typing import NamedTuple, Optional

import jitreg_lldb_breakpoints as breakpoints
import jitreg_lldb_container as container
import jitreg_lldb_modules as modules
import lldb
from jitreg_lldb_breakpoints import DEOPT_NAME, NOTIFY_NAME, run
from jitreg_lldb_steps import Steps
from jitreg_lldb_threads import LldbProgram
from jitreg_plugin.debugger import Changes, Debugger, Departure, Interests, Isolated
from jitreg_plugin.line_drift import LineDrift
from jitreg_plugin.procfs import shares_namespace, status_field
from jitreg_plugin.session import Session

OWN_IMAGE = re.compile(r"JIT\((0x[0-9a-f]+)\)")
# A step from any other frame is carried on by Steps, less exactly.
FRAMES_TO_ISOLATE = 8
FRAMES_TO_SEARCH = 64  # For finished objects.

deopt_patterns: list[str] = []


def quote(word: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


def address_in(thread: lldb.SBThread, level: int) -> int:
    """Only the innermost of inlined calls has the true address. A return address may lie past the
    end of its function."""
    while level and thread.GetFrameAtIndex(level - 1).IsInlined():
        level -= 1
    return thread.GetFrameAtIndex(level).GetPC() - bool(level)


class Module(NamedTuple):
    module: lldb.SBModule
    slide: int  # From the addresses in its file to those where its code now is.


class Lldb(Debugger):
    def __init__(self, target: lldb.SBTarget) -> None:
        self.target = target
        self.modules: dict[str, Module] = {}
        self.program = LldbProgram(target, self.modules)
        self.session = Session(self)
        self.released: list[lldb.SBModule] = []  # Those of lldb's own that are about to go.
        self.steps = Steps(target)
        self.drift = LineDrift()
        self.mapped_sources: set[tuple[str, str]] = set()
        self.sections: list[lldb.SBSection] = []
        self.searched: tuple[int, int, str] = (0, 0, "")
        self.last_stop = (0, 0)
        self.traced = (0, 0)  # The process, and its tracer.
        self.is_running = False
        self.is_applying = False

    def stopped(self) -> None:
        """The hook runs for each thread that has a reason to stop."""
        stop = (self.process(), self.target.GetProcess().GetStopID())
        if stop != self.last_stop:
            self.last_stop = stop
            if self.is_live():
                self.steps.stopped()
            self.refresh()

    def refresh(self) -> None:
        if self.is_live() and self.server():
            container.add_modules(self.target, self.target.GetProcess().GetProcessID())
        self.session.refresh()

    def notified(self, frame: lldb.SBFrame) -> bool:
        """Returns whether to stop. Steps adds locations of its own to the same breakpoint."""
        if self.steps.ends_at(frame):
            return True
        self.is_running = True
        try:
            if self.steps.has_location_at(frame.GetPC()):
                self.session.catch_up()
            else:
                self.session.notified()
        finally:
            self.is_running = False
        return False

    def deoptimized(self, frame: lldb.SBFrame, number: int) -> bool:
        event = frame.FindRegister("arg1").GetValueAsUnsigned()
        report = self.session.deopt_report(event, deopt_patterns[number])
        if report:
            print(report, flush=True)
        return bool(report)

    def process(self) -> int:
        process = self.target.GetProcess()
        is_there = process and process.GetState() not in (lldb.eStateExited, lldb.eStateDetached)
        return int(process.GetUniqueID() << 32 | process.GetProcessID()) if is_there else 0

    def is_live(self) -> bool:
        return bool(self.process()) and "core" not in str(self.target.GetProcess().GetPluginName())

    def origin(self) -> str:
        process = self.target.GetProcess()
        if not self.is_live():
            return (process.GetCoreFile().fullpath or "") if self.process() else ""
        return str(process.GetProcessID()) if self.server() else ""

    def server(self) -> int:
        """The lldb-server that this lldb has started, or 0 if the process is another's."""
        if self.traced[0] != self.process():
            server = status_field(self.target.GetProcess().GetProcessID(), "TracerPid")
            self.traced = (self.process(), server * (status_field(server, "PPid") == os.getpid()))
        return self.traced[1]

    def tracer(self) -> int:
        return self.server() * shares_namespace(self.target.GetProcess().GetProcessID(), "pid")

    def read(self, address: int, size: int) -> Optional[bytes]:
        data = self.target.GetProcess().ReadMemory(address, size, lldb.SBError())
        return bytes(data) if data and len(data) == size else None

    def write(self, address: int, data: bytes) -> bool:
        return self.target.GetProcess().WriteMemory(address, data, lldb.SBError()) == len(data)

    def address_of(self, expression: Optional[str]) -> Optional[int]:
        thread = self.target.GetProcess().GetSelectedThread()
        frame = thread.GetSelectedFrame()
        if expression is None:
            return address_in(thread, frame.GetFrameID()) if frame else None
        if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", expression):
            return int(expression, 16)
        options = lldb.SBExpressionOptions()
        options.SetAllowJIT(False)
        options.SetSuppressPersistentResult(True)
        value = frame.EvaluateExpression(f"(unsigned long)({expression})", options)
        return int(value.GetValueAsUnsigned()) if value.GetError().Success() else None

    def blocks(self) -> list[int]:
        count = self.target.GetNumModules()
        state = (self.process(), count, str(self.target.GetModuleAtIndex(count - 1).GetFileSpec())
                 if count else "")
        if state != self.searched and not (self.is_running and self.searched[0] == state[0]
                                           and self.has_waiting_library()):
            self.searched = state
            found = (module.FindSection(".jitreg.block") for module in self.target.module_iter())
            self.sections = [section for section in found if section]
        addresses = (section.GetLoadAddress(self.target) if self.process()
                     else section.GetFileAddress() for section in self.sections)
        return [address for address in addresses if address != lldb.LLDB_INVALID_ADDRESS]

    def has_waiting_library(self) -> bool:
        """Searching every module at each change would take time in proportion to the images."""
        point = self.notify_point()
        return bool(point and 0 < point.GetNumResolvedLocations() - self.steps.count() == sum(
            section.GetLoadAddress(self.target) != lldb.LLDB_INVALID_ADDRESS
            for section in self.sections))

    def own_modules(self) -> dict[int, lldb.SBModule]:
        found = ((OWN_IMAGE.match(module.GetFileSpec().GetFilename() or ""), module)
                 for module in self.target.module_iter())
        return {int(match[1], 16): module for match, module in found if match}

    def own_images(self) -> set[int]:
        return set(self.own_modules())

    def release_images(self, images: set[int]) -> bool:
        """They go with the next changes, which bring their successors."""
        self.released += [module for address, module in self.own_modules().items()
                          if address in images]
        return True

    def is_using_frames(self) -> bool:
        return False  # Steps carries on whatever a change of modules would break.

    def frame_addresses(self) -> set[int]:
        thread = self.target.GetProcess().GetSelectedThread()
        return {address_in(thread, level) for level in range(FRAMES_TO_ISOLATE)
                if thread.GetFrameAtIndex(level)}

    def stack_addresses(self) -> set[int]:
        return {address_in(thread, level) for thread in self.target.GetProcess()
                for level in [*range(FRAMES_TO_SEARCH), thread.GetSelectedFrame().GetFrameID()]
                if thread.GetFrameAtIndex(level)}

    def slide(self, departure: Departure) -> None:
        """lldb keeps addresses as offsets in a section. So all its breakpoints follow, and so do
        its steps."""
        old, new = departure
        assert new
        module, slide = self.modules.pop(old.path)
        self.modules[new.path] = Module(module, (slide + new.shown_at - old.shown_at) % (1 << 64))
        self.target.ClearModuleLoadAddress(module)
        self.target.SetModuleLoadAddress(module, self.modules[new.path].slide)

    def replace_modules(self, leaving: list[lldb.SBModule], paths: list[str],
                        gone: list[Isolated]) -> None:
        is_live = bool(leaving) and self.is_live()
        ends = self.steps.lost_with(leaving, gone) if is_live and self.is_running else []
        orphans = breakpoints.on_addresses_in(self.target, leaving) if is_live else []
        for module in leaving:
            self.target.ClearModuleLoadAddress(module)
            self.target.RemoveModule(module)
        if paths:
            self.load(paths)
            breakpoints.check_drift(self.target, self.drift)
        for point, address in orphans:
            self.warn(breakpoints.rehome(self.target, point, address, gone))
        self.steps.end_at(ends)

    def change_modules(self, changes: Changes) -> None:
        """Departures come last, since a step can only be read while its frames have names."""
        released, self.released = self.released, []
        self.replace_modules(released + [self.modules.pop(path).module for path in changes.unload],
                             changes.load, [])
        if self.is_running and changes.departures:
            self.steps.carry_on([old for old, _ in changes.departures])
        gone = [old for old, new in changes.departures if not new]
        self.replace_modules([self.modules.pop(old.path).module for old in gone], [], gone)
        for departure in changes.departures:
            if departure.new:
                self.slide(departure)
        self.replace_modules([], changes.load_last, [])

    def apply(self, changes: Changes) -> None:
        self.is_applying = True
        try:
            self.change_modules(changes)
        finally:
            self.is_applying = False
        rules = [rule for rule in changes.sources.items() if rule not in self.mapped_sources]
        self.mapped_sources.update(rules)
        if len(rules) < len(changes.sources):
            run(self.target.GetDebugger(), "source cache clear")
        if rules:
            run(self.target.GetDebugger(), "settings append target.source-map "
                + " ".join(quote(word) for rule in rules for word in rule))

    def load(self, paths: list[str]) -> None:
        """Without indexing their names, which is half of the cost and often never needed."""
        debugger = self.target.GetDebugger()
        preloads = "true" in run(debugger, "settings show target.preload-symbols")
        run(debugger, "settings set target.preload-symbols false")
        try:
            for path in paths:
                self.modules[path] = Module(modules.add(self.target, path), 0)
        finally:
            run(debugger, f"settings set target.preload-symbols {str(preloads).lower()}")

    def obstacle(self) -> str:
        return ""

    def notify_point(self) -> Optional[lldb.SBBreakpoint]:
        return breakpoints.notify_point(self.target)

    def listen(self, on: bool) -> None:
        point = self.notify_point()
        # Not before there is a process, so that the user's breakpoints keep their numbers.
        if on and not point and self.is_live():
            point = self.target.BreakpointCreateFromScript(
                "jitreg_lldb.NotifyResolver", lldb.SBStructuredData(), lldb.SBFileSpecList(),
                lldb.SBFileSpecList())
            point.SetScriptCallbackFunction("jitreg_lldb.notified")
            name = lldb.SBBreakpointName(self.target, NOTIFY_NAME)
            name.SetAllowList(False)
            name.SetAllowDelete(False)
            name.SetAllowDisable(False)
            point.AddName(NOTIFY_NAME)
        if point and point.IsEnabled() != on:
            point.SetEnabled(on)

    def interests(self) -> Interests:
        found = breakpoints.interests(self.target, self.drift)
        if self.is_running:
            self.steps.add_interests(found)
        return found

    def has_function(self, name: str) -> bool:
        return bool(self.target.FindSymbols(name).GetSize())

    def break_on_deopt(self, where: str | int, pattern: str) -> int:
        point = (self.target.BreakpointCreateByName(where) if isinstance(where, str)
                 else self.target.BreakpointCreateByAddress(where))
        arguments = lldb.SBStructuredData()
        arguments.SetFromJSON(json.dumps({"filter": len(deopt_patterns)}))
        deopt_patterns.append(pattern)
        point.SetScriptCallbackFunction("jitreg_lldb.deoptimized", arguments)
        point.AddName(DEOPT_NAME)
        return int(point.GetID())

    def warn(self, message: str) -> None:
        print(message, flush=True)


bindings: list[Lldb] = []


def binding_of(target: lldb.SBTarget) -> Lldb:
    for binding in bindings:
        if binding.target == target:
            return binding
    bindings.append(Lldb(target))
    return bindings[-1]
