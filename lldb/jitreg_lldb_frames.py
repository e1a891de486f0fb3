"""Shows the frames of node or a JVM, as the server has walked them.

lldb has no scripted unwinder. So each stop has a symbol file, with rules and a name for just the
instructions that frames are at. It cannot cover code inside a library, nor tell apart the frames
of an interpreter, which share a pc. Those get their text from the labels alone.
"""
from __future__ import annotations

import re
import threading
from typing import Iterator

import jitreg_lldb_breakpoints as breakpoints
import jitreg_lldb_formats as formats
import lldb
from jitreg_lldb_labels import Labels
from jitreg_lldb_target import Lldb
from jitreg_plugin import scratch
from jitreg_plugin.debugger import Changes
from jitreg_plugin.scripts import Scripts
from jitreg_plugin.stack_reader import Symbol
from jitreg_plugin.stacks import Call, Frame, Stack

NO_LABELS = Labels([], {})
ALL_THREADS = 0
IS_COMMAND_LINE = re.fullmatch(r"lldb(-[\d.]+)?",
                               lldb.SBHostOS.GetProgramFileSpec().GetFilename() or "")

# lldb prints a newly selected thread from a thread of its own, while the next command may run.
server_turn = threading.RLock()


def call_at(frames: list[Frame]) -> Call:
    """For frames at one instruction."""
    own = frames[0].calls[-1]
    is_shared = frames[0].is_interpreted or any(frame.calls[-1] != own for frame in frames)
    return Call(f"[{frames[0].tier} code]") if is_shared else own


class View:
    def __init__(self, binding: Lldb) -> None:
        self.binding = binding
        self.target = binding.target
        self.scripts = Scripts(binding.session.stacks, binding.session.source_files)
        self.last_labels = NO_LABELS
        self.stop = (0, 0)  # The one that those are of,
        self.thread = ALL_THREADS  # and the thread.
        self.path = ""
        self.data = b""

    def current_stop(self) -> tuple[int, int]:
        return self.binding.process(), self.target.GetProcess().GetStopID()

    def labels(self) -> Labels:
        return self.last_labels if self.stop == self.current_stop() else NO_LABELS

    def is_ours(self, address: lldb.SBAddress) -> bool:
        return bool(address.GetModule().GetFileSpec().fullpath == self.path)

    def symbols(self, stacks: list[Stack]) -> Iterator[Symbol]:
        """lldb needs a module at a return address, and takes the name from the byte before."""
        places: dict[int, list[tuple[int, int]]] = {}
        for thread, stack in enumerate(stacks):
            for level, frame in enumerate(stack.frames):
                if frame.calls:
                    places.setdefault(frame.pc, []).append((thread, level))
        for pc, samples in sorted(places.items()):
            frames = [stacks[thread].frames[level] for thread, level in samples]
            known = self.target.ResolveLoadAddress(pc)
            if not known.GetModule() or self.is_ours(known):
                start = min(frame.instruction() for frame in frames)
                yield Symbol(start, pc + 1 - start, call_at(frames), samples)

    def replace_file(self, data: bytes, changes: Changes) -> None:
        if self.path:
            # The plan of an interrupted step keeps bare pointers into the module.
            self.binding.steps.used.append(self.binding.modules[self.path].module)
            changes.unload.append(self.path)
        self.data = data
        self.path = scratch.write(scratch.new_path("frames"), data) if data else ""
        changes.load += [self.path] * bool(data)

    def read_stacks(self, changes: Changes) -> None:
        reader, data = self.binding.session.stacks, b""
        try:
            stacks = [self.scripts.with_shown_files(stack, changes)
                      for stack in reader.runtime_stacks(self.thread)]
            self.last_labels = Labels(stacks, self.binding.session.source_files.paths)
            if stacks:
                formats.watch_threads(self.target.GetDebugger())
                formats.watch_frames(self.target.GetDebugger())
            symbols = list(self.symbols(stacks))
            data = reader.symbol_file(symbols) if symbols else b""
        finally:
            if data != self.data:
                self.replace_file(data, changes)

    def disable_breakpoints(self) -> None:
        """Nobody says when this code is moved or freed, and a breakpoint would go along."""
        for point, settings in breakpoints.users_points(self.target):
            for location in [] if breakpoints.is_on_address(settings) else point:
                if self.is_ours(location.GetAddress()):
                    location.SetEnabled(False)

    def update(self, only: int = ALL_THREADS) -> None:
        self.stop, self.thread = self.current_stop(), only
        self.last_labels, path = NO_LABELS, self.path
        thread, level = self.target.GetProcess().GetSelectedThread(), 0
        with self.binding.session.changing() as changes:
            self.read_stacks(changes)
            if path != self.path and thread:
                level = thread.GetSelectedFrame().GetFrameID()
        if level:  # A change of modules selects the innermost frame.
            thread.SetSelectedFrame(level)
        if self.path and path != self.path:
            self.disable_breakpoints()

    def is_stopped(self) -> bool:
        return self.target.GetProcess().GetState() in (lldb.eStateStopped, lldb.eStateCrashed)

    def stopped(self, thread: lldb.SBThread) -> None:
        """lldb gives a thread's registers only after unwinding it a little, which can take seconds.
        At its prompt, the other threads can wait until it is about to print one."""
        with server_turn:
            if self.is_stopped() and self.stop != self.current_stop():
                is_prompt = IS_COMMAND_LINE and self.target.GetDebugger().GetAsync()
                self.update(thread.GetThreadID() if is_prompt else ALL_THREADS)

    def before_printing(self, thread: lldb.SBThread) -> None:
        """It must not wait: lldb may hold a lock here that the other thread needs."""
        if server_turn.acquire(blocking=False):
            try:
                if self.is_stopped() and (self.stop != self.current_stop() or self.thread not in (
                        ALL_THREADS, thread.GetThreadID())):
                    self.update()
            finally:
                server_turn.release()
        self.labels().begin_backtrace()


views: dict[Lldb, View] = {}


def view_of(binding: Lldb) -> View:
    if binding not in views:
        views[binding] = View(binding)
    return views[binding]
