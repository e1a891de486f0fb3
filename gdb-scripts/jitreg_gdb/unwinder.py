"""Unwinds a runtime's frames as the server has walked them.

At a stop, each call is a frame at its shadow. A frame whose callee gdb unwinds by itself keeps its
real pc too, ahead of those. While the program runs, and for a command that puts a breakpoint in a
caller, there are only real frames. A real frame has the same id either way, so steps can compare.
"""
from __future__ import annotations

from typing import Any, Callable, NamedTuple, Optional

import gdb
import gdb.unwinder
from jitreg_plugin.debugger import PluginError
from jitreg_plugin.program import Machine
from jitreg_plugin.stack_reader import StackReader
from jitreg_plugin.stacks import Call, Frame, Stack

from .threads import register, thread_at


class Link(NamedTuple):
    frame: Frame
    shadow: int  # 0 for the real frame.
    caller: Optional[Frame]  # It has the next one's registers,
    caller_pc: int  # but for this.


Links = dict[tuple[int, int], Link]  # By pc and stack pointer.


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


def word(value: int) -> gdb.Value:
    return gdb.Value(value).cast(gdb.selected_inferior().architecture().integer_type(64, False))


def has_line(frame: Frame) -> bool:
    return bool(gdb.find_pc_line(frame.instruction()).line)


def has_name(frame: Frame) -> bool:
    return "<" in gdb.format_address(frame.instruction())


def says_enough(frame: Frame) -> bool:
    """Whether the real frame does without shadows."""
    return frame.is_internal or has_line(frame) or (
        not any(call.file for call in frame.calls) and has_name(frame))


def real_links(stack: Stack) -> Links:
    callers: list[Optional[Frame]] = [*stack.frames[1:], None]
    return {(frame.pc, frame.sp): Link(frame, 0, caller, caller.pc if caller else 0)
            for frame, caller in zip(stack.frames, callers) if frame.calls and not frame.gap}


def shadowed_links(stack: Stack, shadow_of: Callable[[Call, int], int]) -> Links:
    chain: list[tuple[int, Frame, bool]] = []  # The pc, and whether the unwinder takes the frame.
    for level, frame in enumerate(stack.frames):
        # In native code with no debug information, gdb would have to guess its way over a gap.
        is_taken = bool(frame.calls or (frame.gap and not has_line(frame)))
        keeps_pc = not (frame.calls and chain and chain[-1][2])
        calls = [] if not frame.calls or (keeps_pc and says_enough(frame)) else frame.calls
        remark = stack.remark_after(level) if is_taken else ""
        chain += [(frame.pc, frame, is_taken)] * keeps_pc
        chain += [(shadow_of(call, depth), frame, True)
                  for depth, call in enumerate(calls + [Call(f"[{remark}]")] * bool(remark))]
    following = [*chain[1:], (0, None, False)]
    return {(pc, frame.sp): Link(frame, pc * (pc != frame.pc), caller, caller_pc)
            for (pc, frame, is_taken), (caller_pc, caller, _) in zip(chain, following) if is_taken}


class Unwinder(gdb.unwinder.Unwinder):
    def __init__(self, reader: StackReader, machine: Machine) -> None:
        super().__init__("jitreg")
        self.reader = reader
        self.machine = machine
        self.links: Links = {}
        # While the program runs, a walk is made for a pc that passes this test.
        self.needs_walk: Optional[Callable[[int], bool]] = None
        self.last_level = 0

    def walk_from(self, pending: Any, key: tuple[int, int]) -> None:
        """gdb unwinds from the inside out, so a level that does not rise may be another stop's."""
        assert self.needs_walk
        level = pending.level()
        if level <= self.last_level:
            self.links = {}
        self.last_level = level
        if key not in self.links and self.needs_walk(key[0]):
            try:
                thread = thread_at(pending, self.machine, is_in_call=level > 0)
                self.links = real_links(self.reader.stack_from(thread))
            except PluginError:
                self.needs_walk = None

    def __call__(self, pending: Any) -> Any:
        if not self.links and not self.needs_walk:
            return None
        key = (register(pending, self.machine.pc) or 0, register(pending, self.machine.sp) or 0)
        if self.needs_walk:
            self.walk_from(pending, key)
        link = self.links.get(key)
        if not link:
            return None
        found = pending.create_unwind_info(FrameId(word(link.frame.cfa), word(link.shadow)))
        found.add_saved_register(self.machine.pc, word(link.caller_pc))
        for number, value in (link.caller or link.frame).registers.items():
            found.add_saved_register(self.machine.general[int(number)], word(value))
        return found
