"""Keeps the unwinder up to date with the stacks of node or a JVM.

gdb cannot load symbols while it unwinds, so all threads are walked at each stop.
"""
from __future__ import annotations

import contextlib
from typing import Optional

import gdb
import gdb.unwinder
from jitreg_plugin.scripts import Scripts
from jitreg_plugin.stacks import Stack

from . import hooks, last_hit, run, stack
from .debugger import Gdb, current
from .shadows import Shadows
from .threads import register
from .unwinder import Link, Links, Unwinder, has_name, real_links, says_enough, shadowed_links

HOOKS = {"hook-backtrace": "show", **{f"hook-{command}": "before_leaving_frame"
                                      for command in ("finish", "until", "advance", "return")}}


class View:
    def __init__(self, debugger: Gdb) -> None:
        self.debugger = debugger
        self.shadows = Shadows()
        self.scripts = Scripts(debugger.session.stacks, debugger.session.source_files)
        self.unwinder: Optional[Unwinder] = None  # Other programs do not pay for one.
        self.stacks: list[Stack] = []
        self.links: Links = {}  # With shadows.
        self.process = 0  # The one that these are of, or 0 if it has run since.
        self.is_busy = False

    def use(self, links: Links) -> None:
        if self.unwinder and (links is not self.unwinder.links or self.unwinder.needs_walk):
            self.unwinder.links, self.unwinder.needs_walk = links, None
            gdb.invalidate_cached_frames()

    def read_stacks(self) -> None:
        reader = self.debugger.session.stacks
        with self.debugger.session.changing() as changes:
            self.stacks, self.links = [], {}
            self.stacks = reader.runtime_stacks()
            self.shadows.check_files()
            links: Links = {}
            for each in filter(Stack.has_calls, self.stacks):
                links.update(shadowed_links(self.scripts.with_shown_files(each, changes),
                                            self.shadows.pc_of))
            self.shadows.load_new(reader, changes)
            self.links = links
        machine = reader.program.machine()
        if self.links and machine:
            for hook, function in HOOKS.items():
                hooks.keep(hook, "runtime_frames", function, is_first=False)
            if not self.unwinder:
                self.unwinder = Unwinder(reader, machine)
                gdb.unwinder.register_unwinder(gdb.current_progspace(), self.unwinder, True)

    def update(self) -> None:
        if self.is_busy:
            return
        self.is_busy, self.process = True, self.debugger.process()
        try:
            with run.before_breakpoint_commands(), stack.keeping_selection(True):
                self.use({})
                self.read_stacks()
                self.use(self.links)
        finally:
            self.is_busy = False

    def show(self) -> None:
        if self.process != self.debugger.process():
            self.update()
        elif self.unwinder and self.unwinder.links is not self.links:
            with stack.keeping_selection(True):
                self.use(self.links)

    def link_of(self, frame: gdb.Frame) -> Optional[Link]:
        if not self.unwinder or not self.unwinder.links:
            return None
        return self.unwinder.links.get(
            (int(frame.pc()), register(frame, self.unwinder.machine.sp) or 0))

    def say_where(self) -> None:
        """After gdb has printed a stop in code that it knows nothing of."""
        link = self.link_of(gdb.newest_frame()) if self.links else None
        if link and link.frame.calls and not (says_enough(link.frame) and has_name(link.frame)):
            run.write(f"jitreg: in {link.frame.calls[0].described()}\n")

    def hide_shadows(self) -> None:
        """If the selected frame returns to one. Its real frame is then selected."""
        selected = next(stack.physical_frames(gdb.selected_frame()))
        link = self.link_of(selected)
        if not link:
            return
        depth = stack.inlining_depth(gdb.selected_frame())
        self.use({key: real for each in self.stacks for key, real in real_links(each).items()})
        assert self.unwinder
        for frame in stack.physical_frames(gdb.newest_frame()):
            if (frame.pc(), register(frame, self.unwinder.machine.sp)) == link.frame[:2]:
                for _ in range(depth):
                    frame = frame.newer() or frame
                frame.select()
                return

    def resume(self) -> None:
        """A step has to know the frames that it started with, and what generated code calls."""
        self.process = 0
        if not self.unwinder or self.unwinder.needs_walk or not self.links:
            return
        pcs = {link.frame.pc for link in self.links.values() if link.frame.calls}
        is_in_code = any(each.frames[0].calls for each in self.stacks)
        self.unwinder.links = {}
        self.unwinder.needs_walk = lambda pc: is_in_code or pc in pcs


views: dict[Gdb, View] = {}


def view() -> View:
    debugger = current()
    if debugger not in views:
        views[debugger] = View(debugger)
    return views[debugger]


def show() -> None:
    thread = gdb.selected_thread()
    if thread and thread.is_stopped():
        view().show()


def before_leaving_frame() -> None:
    with contextlib.suppress(gdb.error):
        view().hide_shadows()


def on_stop(event: gdb.StopEvent) -> None:
    thread = gdb.selected_thread()
    if not last_hit.is_repeating and thread and thread.is_stopped():
        view().update()
        points = getattr(event, "breakpoints", ())
        if not any(point.is_valid() and point.silent for point in points):
            view().say_where()


def on_call(event: gdb.InferiorCallPreEvent | gdb.InferiorCallPostEvent) -> None:
    """gdb looks for the selected frame again after a call, which has no stop event."""
    if isinstance(event, gdb.InferiorCallPostEvent):
        view().use(view().links)


def on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    """A core has no stop event either. The server reads it alone, so one library will do."""
    debugger = current()
    if event.new_objfile.is_file and not debugger.is_applying:
        debugger.program.library_count += 1
    if not debugger.is_applying and debugger.connection() == "core":
        show()


def on_new_breakpoint(point: gdb.Breakpoint) -> None:
    shadows = view().shadows
    if shadows.paths and point.visible and point.locations and all(
            shadows.has(location.address) for location in point.locations):
        run.write(f"jitreg: breakpoint {point.number} is in code that is only known from its "
                  "frames, and cannot stop there.\n")


def connect() -> None:
    gdb.events.stop.connect(on_stop)
    gdb.events.cont.connect(lambda event: view().resume())
    gdb.events.breakpoint_created.connect(on_new_breakpoint)
    gdb.events.before_prompt.connect(show)
    gdb.events.inferior_call.connect(on_call)
    gdb.events.new_objfile.connect(on_new_objfile)
    show()
