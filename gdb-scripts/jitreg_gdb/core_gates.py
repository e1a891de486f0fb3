"""Keeps gdb from loading a core's finished objects one by one.

A core cannot be written to. But gdb can be told to prefer the read-only sections of files to the
core's memory, and one such section can hold the gate's link.
"""
from __future__ import annotations

import struct

import gdb
from jitreg_plugin import scratch
from jitreg_plugin.library import Block, Library

from . import run

HEADER = struct.Struct("<16s2HI3QI6H")
SECTION = struct.Struct("<2I4Q2I2Q")
IDENTITY = struct.Struct("<16s2xH28xI")
ET_DYN, SHT_PROGBITS, SHT_STRTAB, SHF_ALLOC = 3, 1, 3, 2
NAMES = b"\0.jitreg.gate\0.shstrtab\0"
SETTING = "trust-readonly-sections"


def file_with_word(model: bytes, address: int, value: int) -> bytes:
    """model is the start of an ELF file for the same target."""
    identity, machine, flags = IDENTITY.unpack_from(model)
    word, data = struct.pack("<Q", value), HEADER.size + 3 * SECTION.size
    return b"".join([
        HEADER.pack(identity, ET_DYN, machine, 1, 0, 0, HEADER.size, flags, HEADER.size, 0, 0,
                    SECTION.size, 3, 2),
        bytes(SECTION.size),
        SECTION.pack(1, SHT_PROGBITS, SHF_ALLOC, address, data, len(word), 0, 0, 1, 0),
        SECTION.pack(NAMES.index(b".shstrtab"), SHT_STRTAB, 0, 0, data + len(word), len(NAMES),
                     0, 0, 1, 0),
        word, NAMES])


class Bypasses:
    def __init__(self) -> None:
        self.last_images: set[int] = set()  # Of the lists that gdb has yet to get through.
        self.was_trusting = False

    def write(self, library: Library, block: Block) -> str:
        """Returns the path of a file in which the gate leads past the objects, until end()."""
        model = library.read(library.entry(block.gate).image, IDENTITY.size, "an image")
        if not self.last_images:
            self.was_trusting = bool(gdb.parameter(SETTING))
            run.quietly(f"set {SETTING} on")
        self.last_images.add(library.entry(block.tail).image)
        return scratch.write(scratch.new_path("gate"),
                             file_with_word(model, block.gate, block.head))

    def end(self) -> None:
        self.last_images.clear()
        run.quietly(f"set {SETTING} {'on' if self.was_trusting else 'off'}")
