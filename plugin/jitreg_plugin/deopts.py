"""Reads the log of deoptimizations."""
from __future__ import annotations

import struct
from typing import NamedTuple

from . import text
from .image import CODE_KINDS, DEOPT_KINDS, Call, name_of
from .library import Block, Damage, Library

EVENT = struct.Struct("<I4xQ8xQ2I4H")
PLACE = struct.Struct("<2I")
MOST_RECORDS = LARGEST_RECORD = 1 << 14


class Event(NamedTuple):
    sequence: int
    times: int
    start: int
    id: int
    offset: int
    kind: str
    code_kind: str
    reason: str
    stack: list[Call]
    depth: int

    def lines(self) -> list[str]:
        kind = "" if self.kind == DEOPT_KINDS[0] else f"{self.kind} "
        lines = [f"{text.printable(self.reason) or '(no reason)'}: {kind}deopt, "
                 f"{text.counted(self.times, 'time')}, at point {self.id} of the "
                 f"{self.code_kind} code at {self.start:#x}"]
        lines += [f"  {call}" for call in self.stack]
        if self.depth > len(self.stack):
            lines.append(f"  and {text.counted(self.depth - len(self.stack), 'outer call')}")
        return lines

    def matches(self, pattern: str) -> bool:
        is_function = text.matcher(pattern, whole=True)
        return text.matcher(pattern)(self.reason) or any(is_function(call.function)
                                                         for call in self.stack)


def parse(record: bytes, address: int) -> Event:
    try:
        times, sequence, start, number, offset, kind, code_kind, depth, count = \
            EVENT.unpack_from(record)
        reason, rest = record[EVENT.size:].split(b"\0", 1)
        stack = []
        for _ in range(count):
            line, column = PLACE.unpack_from(rest)
            function, file, rest = rest[PLACE.size:].split(b"\0", 2)
            stack.append(Call(text.decode(function), text.decode(file), line, column))
    except (struct.error, ValueError):
        raise Damage(f"the deopt event at {address:#x} is malformed") from None
    return Event(sequence, times, start, number, offset, name_of(DEOPT_KINDS, kind),
                 name_of(CODE_KINDS, code_kind), text.decode(reason), stack, depth)


def event_at(library: Library, block: Block, address: int) -> Event:
    return parse(library.read(address, block.deopt_size, "a deopt event"), address)


def events(library: Library, block: Block) -> list[Event]:
    """The most recent last."""
    if not block.deopt_total:
        return []
    if block.deopt_capacity > MOST_RECORDS or not EVENT.size < block.deopt_size <= LARGEST_RECORD:
        raise Damage(f"the deopt log claims {block.deopt_capacity:,} records of "
                     f"{block.deopt_size:,} bytes")
    found = []
    for index in range(block.deopt_capacity):
        address = block.deopts + index * block.deopt_size
        if EVENT.unpack(library.read(address, EVENT.size, "the deopt log"))[0]:
            found.append(event_at(library, block, address))
    return sorted(found)
