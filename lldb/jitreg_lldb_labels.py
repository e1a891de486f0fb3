"""The text of a runtime's frames at one stop, which takes the place of lldb's frame format."""
from __future__ import annotations

import os
import threading
from typing import Optional

import jitreg_lldb_formats as formats
import lldb
from jitreg_plugin import text
from jitreg_plugin.stacks import Call, Frame, Stack

INDENT = "    "  # Of the frames in a backtrace.
NO_NUMBER = -1
# lldb adds frames for inlined calls and tail calls, and may find its way back after a false one.
FRAMES_TO_LOOK_AHEAD = 16
MISREAD = "[no frame: lldb has misread the stack]"


def titles_of(walked: Frame, target: lldb.SBTarget) -> list[str]:
    if walked.calls:
        return list(map(Call.described, walked.calls))
    address = target.ResolveLoadAddress(walked.instruction())
    return [text.printable(f"{address.GetModule().GetFileSpec().GetFilename() or '??'}`"
                           f"{address.GetSymbol().GetDisplayName() or '??'}")]


def is_made_up(frame: lldb.SBFrame) -> bool:
    """Whether lldb has made up its pc, as for a tail call or the caller of an inlined call."""
    number = frame.GetFrameID()
    return bool(frame.IsArtificial()
                or (number and frame.GetThread().GetFrameAtIndex(number - 1).IsInlined()))


class WalkedThread:
    """Pairs the frames that lldb has found with those of the server."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        # Registered code may give a debugger further frames, for the calls of an interpreter.
        self.knows_all = stack.is_whole() and not any(frame.is_registered for frame in stack.frames)
        self.by_sp: dict[int, list[int]] = {}
        self.native_by_pc: dict[int, list[int]] = {}
        for level, frame in enumerate(stack.frames):
            self.by_sp.setdefault(frame.sp, []).append(level)
            if not frame.calls:
                self.native_by_pc.setdefault(frame.pc, []).append(level)

    def level_of(self, frame: lldb.SBFrame) -> Optional[int]:
        if frame.IsArtificial():
            return None
        for level in self.by_sp.get(frame.GetSP(), []):
            walked = self.stack.frames[level]
            if walked.pc == frame.GetPC() or (not walked.calls and is_made_up(frame)):
                return level
        # Where lldb follows frame pointers, it may have the right pc with a wrong stack pointer.
        levels = self.native_by_pc.get(frame.GetPC(), [])
        return levels[0] if len(levels) == 1 else None

    def is_false(self, frame: lldb.SBFrame) -> bool:
        """For one that has no level."""
        return self.knows_all and frame.GetPC() not in self.native_by_pc and not is_made_up(frame)

    def skipped_after(self, frame: lldb.SBFrame, level: int) -> list[Frame]:
        """The frames that lldb misses. It unwinds code in a library by itself."""
        thread = frame.GetThread()
        for ahead in range(1, FRAMES_TO_LOOK_AHEAD + 1):
            caller = thread.GetFrameAtIndex(frame.GetFrameID() + ahead)
            if not caller:
                break
            found = self.level_of(caller)
            if found is not None and found >= level:
                return self.stack.frames[level + 1:found]
            if found is None and caller.GetPC() in self.native_by_pc:
                return []
        return self.stack.frames[level + 1:]


class Labels:
    def __init__(self, stacks: list[Stack], sources: dict[str, str]) -> None:
        self.sources = sources
        self.threads = {stack.thread: WalkedThread(stack) for stack in stacks if stack.has_calls()}
        # A format is not told which command prints. A backtrace has a heading and rising numbers.
        self.next_listed: dict[int, Optional[int]] = {}  # For each of lldb's own threads.

    def begin_backtrace(self) -> None:
        self.next_listed[threading.get_ident()] = None

    def source_of(self, call: Call, target: lldb.SBTarget) -> str:
        """As lldb shows it for a frame that is selected. `list` then goes on from there."""
        path, stream = self.sources.get(call.file, call.file), lldb.SBStream()
        if call.line and os.path.isabs(path) and os.path.isfile(path):
            before, after = (target.GetDebugger().GetSetting(f"stop-line-count-{side}")
                             .GetIntegerValue() for side in ("before", "after"))
            target.GetSourceManager().DisplaySourceLinesWithLineNumbersAndColumn(
                lldb.SBFileSpec(path, False), call.line, call.column, before, after, "->", stream)
        return formats.text_in(stream)

    def text_of(self, frame: lldb.SBFrame) -> str:
        number, thread = frame.GetFrameID(), self.threads.get(frame.GetThread().GetThreadID())
        is_alone = self.next_listed.get(threading.get_ident(), NO_NUMBER) not in (None, number)
        self.next_listed[threading.get_ident()] = NO_NUMBER if is_alone else number + 1
        level = thread.level_of(frame) if thread else None
        if not thread or level is None:
            is_false = thread and thread.is_false(frame)
            return f"frame #{number}: {MISREAD}\n" if is_false else formats.usual_text(frame)
        walked, target = thread.stack.frames[level], frame.GetThread().GetProcess().GetTarget()
        lines = [f"frame #{number}: {walked.pc:#018x} {call.described()}\n"
                 for call in walked.calls] or [formats.usual_text(frame)]
        if is_alone:
            needs_source = walked.calls and not frame.GetLineEntry().IsValid()
            return "".join(lines + [self.source_of(walked.calls[0], target)] if needs_source
                           else lines)
        if not frame.IsInlined():
            if remark := thread.stack.remark_after(level):
                lines.append(f"[{remark}]\n")
            lines += [f"frame --: {skipped.pc:#018x} {title}\n"
                      for skipped in thread.skipped_after(frame, level)
                      for title in titles_of(skipped, target)]
        return INDENT.join(lines)

    def name_of(self, frame: lldb.SBFrame) -> str:
        thread = self.threads.get(frame.GetThread().GetThreadID())
        level = thread.level_of(frame) if thread else None
        if thread and level is None and thread.is_false(frame):
            return MISREAD
        calls = thread.stack.frames[level].calls if thread and level is not None else []
        return ", in ".join(map(Call.described, calls)) or str(
            frame.GetDisplayFunctionName() or f"{frame.GetPC():#x}")
