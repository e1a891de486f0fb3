"""A thread's stack, as the server has walked it."""
from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from . import text


class Call(NamedTuple):
    title: str  # The name and the tier. The brackets also keep a breakpoint on a name from it.
    file: str = ""
    line: int = 0
    column: int = 0
    script: int = 0

    def described(self) -> str:
        place = text.place(os.path.basename(self.file), self.line, self.column)
        return f"{self.title} at {place}" if place else self.title


class Frame(NamedTuple):
    pc: int
    sp: int
    cfa: int
    is_stopped: bool  # pc is no return address.
    registers: dict[str, int]  # By DWARF's numbers.
    calls: list[Call]  # Innermost first. Empty in code that the debugger knows by itself.
    tier: str
    is_registered: bool
    is_internal: bool
    is_interpreted: bool  # Other functions run at the same pc.
    gap: str

    def instruction(self) -> int:
        return self.pc - (not self.is_stopped)


class Stack(NamedTuple):
    thread: int
    frames: list[Frame]
    end: str  # Why it does not reach the thread's start.

    def has_calls(self) -> bool:
        return any(frame.calls for frame in self.frames)

    def is_whole(self) -> bool:
        return not self.end and not any(frame.gap for frame in self.frames)

    def remark_after(self, level: int) -> str:
        if self.frames[level].gap:
            return f"frames may be missing here, because {self.frames[level].gap}"
        is_last = level == len(self.frames) - 1
        return f"the stack ends here, because {self.end}" if is_last and self.end else ""


def call_of(facts: Any, runtime: str) -> Call:
    tier = "inlined" if facts.get("inlined") else facts.get("tier", runtime)
    return Call(text.printable(f"{facts['name'] or '??'} [{tier}]"),
                text.printable(facts.get("file", "")), facts.get("line", 0),
                facts.get("column", 0), facts.get("script", 0))


def frame_of(facts: Any) -> Frame:
    sp, own = int(facts["sp"], 16), facts["calls"][-1]
    is_read = facts["type"] == "runtime" and "registered" not in facts
    return Frame(int(facts["pc"], 16), sp, facts.get("cfa", sp), "stopped" in facts,
                 facts["registers"],
                 [call_of(call, facts["runtime"]) for call in facts["calls"]] if is_read else [],
                 own.get("tier", "generated"), "registered" in facts, "internal" in facts,
                 "interpreted" in own, facts.get("gap", ""))


def stack_of(report: bytes) -> Stack:
    facts = json.loads(report)
    return Stack(facts["id"], [frame_of(frame) for frame in facts["frames"]], facts.get("end", ""))
