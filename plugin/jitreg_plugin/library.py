"""Reads one copy of libjitreg in a process or a core, by dwarfgen/formats/debug-block.h.

Memory may be damaged. No size in it is trusted with an allocation, and no list to end.
"""
from __future__ import annotations

import struct
from typing import Iterator, NamedTuple

from . import text
from .debugger import Debugger, PluginError

MAGIC = b"JITREGDB"
VERSION = 1
LARGEST_OBJECT = 1 << 31


class Damage(PluginError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the library's data is damaged or missing: {what}")


class Block(NamedTuple):
    magic: bytes
    version: int
    size: int
    own_address: int
    head: int
    tail: int
    changes: int
    sources: int
    source_changes: int
    deopts: int
    deopt_capacity: int
    deopt_size: int
    deopt_total: int
    deopt_hook: int
    notify: int
    descriptor: int
    # These are 0 for release 0.1.
    gate: int
    slices_offset: int
    filter_limit: int
    filters: int
    matched_code: int
    moved_from: int
    moved_to: int
    is_waiting: int
    ask: int
    tracer: int
    mode: int
    filter_count: int
    takes_over: int
    cookie: int
    objects: int
    object_removals: int


FIRST_BLOCK = struct.Struct("<8s2I7Q2I3Q64xQ")
BEFORE_ANSWER = FIRST_BLOCK.format + "Q2I4QI"
BLOCK = struct.Struct(BEFORE_ANSWER + "5IQ2Q")
ANSWER = struct.Struct("<5IQ")  # From ask to cookie.
ANSWER_OFFSET = struct.calcsize(BEFORE_ANSWER)
PLUGIN_PLAIN, PLUGIN_FILTERED, PLUGIN_EAGER = range(3)


class Entry(NamedTuple):
    address: int
    next: int
    previous: int
    image: int
    image_size: int
    stamp: int
    unannounced: int
    start: int
    end: int


ENTRY = struct.Struct("<8Q")
UNANNOUNCED_OFFSET = struct.calcsize("<5Q")


class Source(NamedTuple):
    address: int
    next: int
    previous: int
    stamp: int
    name_size: int
    text_size: int


SOURCE = struct.Struct("<5Q")


class Library:
    def __init__(self, debugger: Debugger, address: int) -> None:
        self.debugger = debugger
        self.address = address

    def read(self, address: int, size: int, what: str) -> bytes:
        if size > LARGEST_OBJECT or address + size >= 1 << 64:
            raise Damage(f"{what} at {address:#x} claims {size:,} bytes")
        data = self.debugger.read_in_parts(address, size)
        if data is None:
            raise Damage(f"{what} at {address:#x} cannot be read")
        return data

    def block(self) -> Block:
        data = self.debugger.read(self.address, BLOCK.size) or self.read(
            self.address, FIRST_BLOCK.size, "the block")
        size = max(FIRST_BLOCK.unpack_from(data)[2], FIRST_BLOCK.size)
        block = Block(*BLOCK.unpack_from(data[:size].ljust(BLOCK.size, b"\0")))
        if block.magic != MAGIC:
            raise Damage(f"the block at {self.address:#x} does not start with {MAGIC.decode()}")
        if block.version != VERSION:
            raise PluginError(f"the program's libjitreg has a block of version {block.version}, "
                              f"and this plugin reads version {VERSION}")
        return block

    def has_started(self, block: Block) -> bool:
        """Pointers mean nothing until the dynamic linker has adjusted them."""
        return block.own_address == self.address

    def entry(self, address: int) -> Entry:
        return Entry(address, *ENTRY.unpack(self.read(address, ENTRY.size, "a list entry")))

    def entries(self, block: Block) -> Iterator[Entry]:
        """Those with code, in order of address."""
        if block.head:
            yield from self.follow(self.entry(block.head).next, block.tail)

    def objects(self, block: Block) -> Iterator[Entry]:
        """The finished objects, the newest first."""
        return self.follow(block.objects or block.head, block.head)

    def follow(self, address: int, end: int) -> Iterator[Entry]:
        seen = set()
        while address != end:
            if address in seen:
                raise Damage(f"the list of images loops at {address:#x}")
            seen.add(address)
            entry = self.entry(address)
            yield entry
            address = entry.next

    def slices(self, block: Block, entry: Entry) -> int:
        return int.from_bytes(self.read(entry.address + block.slices_offset, 8, "a list entry"),
                              "little")

    def image(self, entry: Entry) -> bytes:
        return self.read(entry.image, entry.image_size, "an image")

    def sources(self, block: Block) -> Iterator[Source]:
        """The newest first."""
        seen = set()
        address = block.sources
        while address:
            if address in seen:
                raise Damage(f"the list of sources loops at {address:#x}")
            seen.add(address)
            source = Source(address, *SOURCE.unpack(self.read(address, SOURCE.size, "a source")))
            yield source
            address = source.next

    def name_and_text(self, source: Source) -> tuple[str, bytes]:
        data = self.read(source.address + SOURCE.size, source.name_size + 1 + source.text_size,
                         "a source")
        return text.decode(data[:source.name_size]), data[source.name_size + 1:]

    def write(self, address: int, data: bytes) -> None:
        if not self.debugger.write(address, data):
            raise PluginError(f"the program's memory at {address:#x} cannot be written")

    def answer(self, block: Block) -> None:
        """Writes the fields that are the plugin's."""
        self.write(self.address + ANSWER_OFFSET,
                   ANSWER.pack(block.ask, block.tracer, block.mode, block.filter_count,
                               block.takes_over, block.cookie))

    def set_gate(self, block: Block, is_open: bool) -> None:
        """While it is shut, a debugger that reads the JIT list finds none of our code."""
        self.write(block.gate,
                   struct.pack("<Q", (block.objects or block.head) if is_open else block.tail))

    def set_unannounced(self, entry: Entry, unannounced: bool) -> None:
        self.write(entry.address + UNANNOUNCED_OFFSET, bytes([unannounced]))
