"""Reads from lldb what the server needs for a walk."""
from __future__ import annotations

from typing import Optional, Sized

import lldb
from jitreg_plugin.program import AARCH64, RISCV64, X86_64, Machine, Mapping, Program, Thread

MACHINES = {"x86_64": X86_64, "aarch64": AARCH64, "riscv64": RISCV64}


def register(frame: lldb.SBFrame, name: str) -> Optional[int]:
    value = frame.FindRegister(name)
    return int(value.GetValueAsUnsigned()) if value else None


class LldbProgram(Program):
    def __init__(self, target: lldb.SBTarget, own_modules: Sized) -> None:
        self.target = target
        self.own_modules = own_modules

    def machine(self) -> Optional[Machine]:
        return MACHINES.get((self.target.GetTriple() or "").partition("-")[0])

    def threads(self, machine: Machine, only: int = 0) -> list[Thread]:
        frames = [(thread.GetThreadID(), thread.GetFrameAtIndex(0))
                  for thread in self.target.GetProcess() if only in (0, thread.GetThreadID())]
        return [Thread(number, register(frame, machine.thread_pointer) or 0,
                       register(frame, machine.pc) or 0,
                       [register(frame, name) for name in machine.general])
                for number, frame in frames if frame]

    def libraries_stamp(self) -> object:
        return self.target.GetNumModules() - len(self.own_modules)

    def mappings(self) -> list[Mapping]:
        """lldb does not tell offsets. Only that of a file's first mapping matters."""
        regions, region = self.target.GetProcess().GetMemoryRegions(), lldb.SBMemoryRegionInfo()
        starts: dict[str, int] = {}
        found = []
        for index in range(regions.GetSize()):
            regions.GetMemoryRegionAtIndex(index, region)
            path, start = region.GetName() or "", region.GetRegionBase()
            rights = "r" * region.IsReadable() + "w" * region.IsWritable() \
                + "x" * region.IsExecutable()
            found.append(Mapping(start, region.GetRegionEnd(),
                                 start - starts.setdefault(path, start) if path else 0,
                                 rights or "-", path))
        return found

    def sysroot(self) -> str:
        return ""
