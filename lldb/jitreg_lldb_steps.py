"""Keeps lldb's steps going while code changes.

A step ends at breakpoints of lldb's own, which go with their module. And after each stop in a call,
a step over a line has to find its frame again. Where a change would defeat either, the plugin ends
the step itself, at further locations of its hidden breakpoint.
"""
from __future__ import annotations

import re
from typing import Iterator, NamedTuple

import lldb
from jitreg_lldb_breakpoints import is_generated, notify_point, run
from jitreg_plugin import outline
from jitreg_plugin.debugger import Interests, Isolated

PLANS = re.compile(r"^thread #\d+: tid = (0x\w+):\n +Active plan stack:\n((?: +Element .*\n)+)",
                   re.M)
OWN_POINT = re.compile(r"Kind: (step-out|next-branch-location|until-[\w-]+|run-to-address)"
                       r"(?:(?!Kind:).)*?address = (0x\w+)", re.S)
STEPPED_LINE = re.compile(r"Stepping (?:over|in through) line .*?:(\d+)(?::\d+)?[. ]")
LONGEST_CALLEE = 1 << 16


class End(NamedTuple):
    address: int
    thread: int
    frame: int = 0  # The least canonical frame address, which rules out a deeper call.


def physical_frames(thread: lldb.SBThread) -> Iterator[lldb.SBFrame]:
    level = 0
    while frame := thread.GetFrameAtIndex(level):
        if not frame.IsInlined():
            yield frame
        level += 1


def is_call(instruction: lldb.SBInstruction, target: lldb.SBTarget) -> bool:
    return str(instruction.GetMnemonic(target)).startswith(("call", "bl", "jal"))


def may_call_new_code(frame: lldb.SBFrame) -> bool:
    """Whether the rest of a caller's line may. Native code needs an indirect call for that."""
    target = frame.GetThread().GetProcess().GetTarget()
    in_generated = is_generated(frame.GetModule())
    line = frame.GetLineEntry().GetLine()
    for instruction in target.ReadInstructions(target.ResolveLoadAddress(frame.GetPC()), 64):
        if instruction.GetAddress().GetLineEntry().GetLine() != line:
            return False
        if is_call(instruction, target) and (
                in_generated or not instruction.GetOperands(target).startswith("0x")):
            return True
    return True


def exits_of(frame: lldb.SBFrame) -> list[int]:
    """The instructions that may leave a native function, or none if it is too long to read."""
    target, symbol = frame.GetThread().GetProcess().GetTarget(), frame.GetSymbol()
    start = symbol.GetStartAddress().GetLoadAddress(target)
    if is_generated(frame.GetModule()) or symbol.GetSize() > LONGEST_CALLEE:
        return []
    exits = []
    for instruction in symbol.GetInstructions(target):
        if instruction.DoesBranch() and not is_call(instruction, target):
            goal = re.search(r"(?:^|, )(0x[0-9a-f]+)$", instruction.GetOperands(target) or "")
            if not goal or not 0 <= int(goal[1], 16) - start < symbol.GetSize():
                exits.append(instruction.GetAddress().GetLoadAddress(target))
    return exits


class Steps:
    def __init__(self, target: lldb.SBTarget) -> None:
        self.target = target
        self.ends: list[tuple[lldb.SBBreakpointLocation, End]] = []
        self.exits: dict[int, lldb.SBBreakpointLocation] = {}  # Of calls under steps, by id.
        self.stepped = (0, 0)  # The thread that was selected at the last stop, and its top frame.
        self.used: list[lldb.SBModule] = []  # lldb's plans keep bare pointers into these.

    def count(self) -> int:
        return len({place.GetID() for place in self.locations() if place.IsResolved()})

    def locations(self) -> list[lldb.SBBreakpointLocation]:
        return [location for location, _ in self.ends] + list(self.exits.values())

    def plans(self, options: str = "") -> dict[int, str]:
        """Of each thread that steps."""
        # With no thread named, lldb ends the list at the first that has no plan.
        threads = " ".join(str(thread.GetIndexID()) for thread in self.target.GetProcess())
        listing = run(self.target.GetDebugger(), f"thread plan list {options} {threads}")
        return {int(thread, 16): plans for thread, plans in PLANS.findall(listing)
                if "Element 1" in plans}

    def own_points(self) -> dict[int, str]:
        listing = run(self.target.GetDebugger(), "breakpoint list --internal --full")
        return {int(address, 16): kind for kind, address in OWN_POINT.findall(listing)}

    def stopped(self) -> None:
        for location in self.locations():
            location.SetEnabled(False)
        self.ends, self.exits = [], {}
        thread = self.target.GetProcess().GetSelectedThread()
        self.stepped = (thread.GetThreadID(), thread.GetFrameAtIndex(0).GetCFA())
        self.used = self.used if self.used and self.plans() else []

    def end_at(self, ends: list[End]) -> None:
        """The plugin's locations take the place of these threads' plans."""
        process = self.target.GetProcess()
        selected = process.GetSelectedThread()
        for thread in {end.thread for end in ends} & self.plans().keys() if ends else ():
            process.SetSelectedThreadByID(thread)
            run(self.target.GetDebugger(), "thread plan discard 1")
            process.SetSelectedThread(selected)
        self.ends += [(self.add_location(end.address), end) for end in ends]

    def add_location(self, address: int) -> lldb.SBBreakpointLocation:
        point = notify_point(self.target)
        assert point
        point.AddLocation(self.target.ResolveLoadAddress(address))
        location = point.FindLocationByAddress(address)
        location.SetEnabled(True)
        return location

    def has_location_at(self, address: int) -> bool:
        return any(location.GetLoadAddress() == address for location in self.locations())

    def ends_at(self, frame: lldb.SBFrame) -> bool:
        return any(location.GetLoadAddress() == frame.GetPC() and frame.GetCFA() >= end.frame
                   and end.thread == frame.GetThread().GetThreadID() for location, end in self.ends)

    def is_at_discarded_plan(self, thread: lldb.SBThread) -> bool:
        """The breakpoints of a plan may outlive it. lldb's own have negative numbers."""
        numbers = [thread.GetStopReasonDataAtIndex(index)
                   for index in range(0, thread.GetStopReasonDataCount(), 2)]
        ours = {location.GetBreakpoint().GetID() for location, end in self.ends
                if end.thread == thread.GetThreadID()}
        return bool(ours) and thread.GetStopReason() == lldb.eStopReasonBreakpoint and \
            all(number >> 31 or number in ours for number in numbers) and \
            not self.ends_at(thread.GetFrameAtIndex(0))

    def frames_of(self, thread: int) -> Iterator[lldb.SBFrame]:
        return physical_frames(self.target.GetProcess().GetThreadByID(thread))

    def frames_under_step(self, thread: int, plans: str) -> list[lldb.SBFrame]:
        """From the innermost to the one whose line is being stepped, if there is one."""
        line = STEPPED_LINE.search(plans)
        least = self.stepped[1] if thread == self.stepped[0] else 0
        frames: list[lldb.SBFrame] = []
        for frame in self.target.GetProcess().GetThreadByID(thread) if line else ():
            frames.append(frame)
            if line and frame.GetCFA() >= least and frame.GetLineEntry().GetLine() == int(line[1]):
                return frames
        return []

    def return_from(self, thread: int, base: int) -> list[End]:
        caller = next((frame for frame in self.frames_of(thread) if frame.GetCFA() > base), None)
        return [End(caller.GetPC(), thread, caller.GetCFA())] if caller else []

    def instructions(self, first: int, last: int) -> list[int]:
        place = self.target.ResolveLoadAddress(first)
        found = self.target.ReadInstructions(place, last - first + 1)
        return [instruction.GetAddress().GetLoadAddress(self.target) for instruction in found]

    def carry_on(self, functions: list[Isolated]) -> None:
        """Takes over each step over a line that has a frame of one of these under it."""
        for thread, plans in self.plans().items():
            frames = self.frames_under_step(thread, plans) if "Stepping over" in plans else []
            if not any(function.shows(frame.GetPC()) for function in functions for frame in frames):
                continue
            stepped = frames[-1]
            base = stepped.GetCFA()
            address = next(frame for frame in frames if frame.GetCFA() == base).GetPC()
            addresses = {address}
            for function in filter(lambda each: each.data and each.shows(address), functions):
                depth, block = 0, stepped.GetFrameBlock()
                while block.IsInlined():
                    depth, block = depth + 1, block.GetParent().GetContainingInlinedBlock()
                addresses = outline.ends_of_line(function, address, depth, self.instructions)
            self.end_at([End(address, thread, base) for address in addresses]
                        + self.return_from(thread, base))

    def lost_with(self, modules: list[lldb.SBModule], gone: list[Isolated]) -> list[End]:
        """Where to end the steps that would be lost with these modules."""
        def is_lost(address: int) -> bool:
            return self.target.ResolveLoadAddress(address).GetModule() in modules

        ends = [end._replace(address=location.GetLoadAddress()) for location, end in self.ends
                if is_lost(location.GetLoadAddress())]
        threads = self.plans()
        points = list(self.own_points()) if threads else []
        for thread in threads:
            self.used += [frame.GetModule() for frame in self.frames_of(thread)
                          if frame.GetModule() in modules]
            ends += [End(address, thread) for address in points] * any(map(is_lost, points))
        kept = [end for end in ends if not any(function.shows(end.address) for function in gone)]
        # Where the code is gone, the step ends once its frame returns.
        for thread in {end.thread for end in ends if end not in kept}:
            bases = [frame.GetCFA() for frame in self.frames_of(thread)
                     if any(function.shows(frame.GetPC()) for function in gone)]
            kept += self.return_from(thread, bases[-1]) if bases else []
        return kept

    def catches_up_later(self, thread: int, plans: str, frames: list[lldb.SBFrame]) -> bool:
        """A thread that runs through a call needs new code only as it leaves that. The return
        address is no place to load it: lldb stops where a location meets the end of a plan."""
        callee = next((frame for frame in reversed(frames)
                       if frame.GetCFA() != frames[-1].GetCFA()), None)
        if not callee or (
                "Stepping in" in plans and "Stepping out" not in self.plans("--internal")[thread]):
            return False
        exits = exits_of(callee)
        if frames[0].GetPC() in exits:  # lldb would step past that location.
            return False
        locations = list(map(self.add_location, exits))
        self.exits.update((location.GetID(), location) for location in locations)
        return bool(locations)

    def add_interests(self, interests: Interests) -> None:
        """A step has to know all code that it may enter or return through."""
        plans = self.plans()
        interests.addresses |= {location.GetLoadAddress() for location, _ in self.ends}
        interests.addresses |= self.own_points().keys() if plans else set()
        for thread, text in plans.items():
            frames = self.frames_under_step(thread, text)
            interests.addresses |= {frame.GetPC() for frame in frames}
            may_enter = "Stepping in" in text or len(frames) == 1 or (
                frames and may_call_new_code(frames[-1]))
            if may_enter and not self.catches_up_later(thread, text, frames):
                interests.everything = "it may enter new code"
