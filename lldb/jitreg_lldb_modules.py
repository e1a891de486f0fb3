"""Adds a symbol file to a target, at the addresses that its sections have."""
from __future__ import annotations

import struct

import lldb

HEADER = struct.Struct("<16xH22xQ12xH")
SECTION = struct.Struct("<2I2Q40s")
ET_REL = 1
SHF_WRITE, SHF_ALLOC = 1, 2


def make_writable(path: str) -> list[int]:
    """lldb reads what is read-only from the file, where code is missing or not relocated. It would
    put the breakpoints of a step in the middle of instructions.

    Returns the address of each section but the first, if lldb will ignore those."""
    addresses = []
    with open(path, "r+b") as file:
        kind, table, count = HEADER.unpack(file.read(HEADER.size))
        file.seek(table)
        sections = list(SECTION.iter_unpack(file.read(count * SECTION.size)))
        file.seek(table)
        for name, section_kind, flags, address, rest in sections:
            addresses.append(address if flags & SHF_ALLOC else 0)
            flags |= SHF_WRITE if flags & SHF_ALLOC else 0
            file.write(SECTION.pack(name, section_kind, flags, address, rest))
    return addresses[1:] if kind == ET_REL else []


def add(target: lldb.SBTarget, path: str) -> lldb.SBModule:
    addresses = make_writable(path)
    module = target.AddModule(path, None, None)
    if not addresses:
        target.SetModuleLoadAddress(module, 0)
    for section, address in zip(module.section_iter(), addresses):
        if address:
            target.SetSectionLoadAddress(section, address)
    return module
