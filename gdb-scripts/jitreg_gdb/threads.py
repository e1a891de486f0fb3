"""Reads from gdb what the server needs for a walk."""
from __future__ import annotations

import contextlib
import os
import re
from typing import Any, Optional

import gdb
from jitreg_plugin.program import AARCH64, RISCV64, X86_64, Machine, Mapping, Program, Thread

from . import run, stack

MACHINES = {"i386:x86-64": X86_64, "i386:x86-64:intel": X86_64, "aarch64": AARCH64,
            "riscv:rv64": RISCV64}
MAPPING = re.compile(r"^ *(0x\w+) +(0x\w+) +0x\w+ +(0x\w+) +([-rwx]{3})[ps] *(.*?) *$", re.M)


def register(frame: Any, name: str) -> Optional[int]:
    """Of a frame, or of one that is being unwound."""
    try:
        return int(frame.read_register(name)) % 2**64
    except (gdb.error, ValueError):
        return None


def id_of(thread: gdb.InferiorThread) -> int:
    pid, lwp, _ = thread.ptid
    return lwp or pid


def thread_at(frame: Any, machine: Machine, is_in_call: bool = False) -> Thread:
    return Thread(id_of(gdb.selected_thread()), register(frame, machine.thread_pointer) or 0,
                  register(frame, machine.pc) or 0,
                  [register(frame, name) for name in machine.general], is_in_call)


class GdbProgram(Program):
    def __init__(self) -> None:
        self.library_count = 0  # Of all that have ever come.

    def machine(self) -> Optional[Machine]:
        return MACHINES.get(gdb.selected_inferior().architecture().name())

    def threads(self, machine: Machine, only: int = 0) -> list[Thread]:
        found = []
        selected = gdb.selected_thread()
        with stack.keeping_selection(True):
            try:
                for thread in sorted(gdb.selected_inferior().threads(), key=lambda each: each.num):
                    with contextlib.suppress(gdb.error):
                        if only in (0, id_of(thread)):
                            thread.switch()
                            found.append(thread_at(gdb.newest_frame(), machine))
            finally:
                if selected and selected.is_valid():
                    selected.switch()
        return found

    def libraries_stamp(self) -> object:
        return self.library_count

    def mappings(self) -> list[Mapping]:
        try:
            listing = run.unprinted(lambda: run.output_of("info proc mappings")) or ""
        except gdb.error:
            return []
        return [Mapping(int(start, 16), int(end, 16), int(offset, 16), rights, path)
                for start, end, offset, rights, path in MAPPING.findall(listing)]

    def sysroot(self) -> str:
        root = str(gdb.parameter("sysroot") or "")
        return "" if root.startswith("target:") or root in ("", "/") else os.path.abspath(root)
