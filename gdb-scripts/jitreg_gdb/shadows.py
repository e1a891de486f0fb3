"""Addresses outside the program, each of which gdb knows as one call at one line.

gdb names a frame by its pc alone, which an interpreter's frames share. So the unwinder gives each
call the pc of its shadow. A shadow never changes its meaning: its file stays, and is never stale.
"""
from __future__ import annotations

import gdb
from jitreg_plugin import scratch
from jitreg_plugin.debugger import Changes
from jitreg_plugin.stack_reader import StackReader, Symbol
from jitreg_plugin.stacks import Call

FIRST_ADDRESS = 0xfade << 36
SIZE = 2  # The pc is the second byte, since gdb looks up the one before a return address.


class Shadows:
    def __init__(self) -> None:
        self.pcs: dict[tuple[Call, int], int] = {}
        self.unloaded: list[Symbol] = []
        self.paths: list[str] = []
        self.next_address = FIRST_ADDRESS

    def check_files(self) -> None:
        """The user may have dropped them, with `file` for one."""
        if self.paths and not {objfile.filename for objfile in gdb.objfiles()} >= set(self.paths):
            self.pcs, self.unloaded, self.paths = {}, [], []

    def pc_of(self, call: Call, depth: int) -> int:
        """depth tells apart equal calls in one physical frame, which share their stack too."""
        key = (call._replace(column=0), depth)
        if key not in self.pcs:
            self.unloaded.append(Symbol(self.next_address, SIZE, call))
            self.pcs[key] = self.next_address + 1
            self.next_address += SIZE
        return self.pcs[key]

    def has(self, address: int) -> bool:
        return FIRST_ADDRESS <= address < self.next_address

    def load_new(self, reader: StackReader, changes: Changes) -> None:
        if self.unloaded:
            data = reader.symbol_file(self.unloaded)
            self.paths.append(scratch.write(scratch.new_path("frames"), data))
            changes.load.append(self.paths[-1])
            self.unloaded = []
