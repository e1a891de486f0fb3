"""Reads an image's .debug_line, in which the isa register carries each row's inlining id."""
from __future__ import annotations

import functools
import struct
from typing import Iterator

from . import text

HEADER = struct.Struct("<8xI3xbBB")
HEADER_LENGTH_END = 12
# After the opcodes' lengths: one directory with its format, and the format of a file.
DIRECTORY_SIZE = 11
LONGEST_NUMBER = 10

(DW_LNS_extended_op, DW_LNS_copy, DW_LNS_advance_pc, DW_LNS_advance_line, DW_LNS_set_file,
 DW_LNS_set_column) = range(6)
DW_LNS_set_isa = 12
DW_LNE_end_sequence, DW_LNE_set_address = 1, 2


def leb128(data: bytes, at: int, signed: bool = False) -> tuple[int, int]:
    """The number, and where it ends."""
    value = 0
    for index, byte in enumerate(data[at:at + LONGEST_NUMBER]):
        value |= (byte & 0x7f) << 7 * index
        if byte < 0x80:
            return value - (1 << 7 * index + 7 if signed and byte & 0x40 else 0), at + index + 1
    raise ValueError


class LineTable:
    def __init__(self, data: bytes, strings: bytes) -> None:
        self.data = data
        self.strings = strings
        length, self.line_base, self.line_range, self.opcode_base = HEADER.unpack_from(data)
        self.program = HEADER_LENGTH_END + length
        _, self.files = leb128(data, HEADER.size + self.opcode_base - 1 + DIRECTORY_SIZE)
        self.file = functools.lru_cache(None)(self.read_file)

    def read_file(self, number: int) -> str:
        offset, = struct.unpack_from("<I", self.data, self.files + 4 * number)
        return text.decode(self.strings[offset:self.strings.index(0, offset)]) if offset else ""

    def rows(self) -> Iterator[tuple[int, ...]]:
        """The start of the function, then address, inlining id, line and column."""
        data, at = self.data, self.program
        start, address, inlined, line, column = 0, 0, 0, 1, 0
        id_so_far = 0  # An id above 255 comes a byte at a time, the high one first.
        while at < len(data):
            opcode, at = data[at], at + 1
            if opcode >= self.opcode_base:
                advance, step = divmod(opcode - self.opcode_base, self.line_range)
                address, line = address + advance, line + self.line_base + step
                yield start, address, inlined, line, column
                id_so_far = 0
            elif opcode == DW_LNS_extended_op:
                size, at = leb128(data, at)
                if data[at] == DW_LNE_set_address:
                    start = address = int.from_bytes(data[at + 1:at + 9], "little")
                elif data[at] == DW_LNE_end_sequence:
                    yield start, address, inlined, 0, 0
                    start, address, inlined, line, column = 0, 0, 0, 1, 0
                    id_so_far = 0
                at += size
            elif data[HEADER.size + opcode - 1]:
                operand, at = leb128(data, at, opcode == DW_LNS_advance_line)
                address += operand if opcode == DW_LNS_advance_pc else 0
                line += operand if opcode == DW_LNS_advance_line else 0
                column = operand if opcode == DW_LNS_set_column else column
                if opcode == DW_LNS_set_isa:
                    inlined = id_so_far = (id_so_far << 8 | operand) & 0xffff

    def find(self, start: int, address: int) -> tuple[int, ...]:
        """The inlining id, line and column of an address in the function at start."""
        found: tuple[int, ...] = (0, 0, 0)
        for row in self.rows():
            if row[0] == start and row[1] <= address:
                found = row[2:]
        return found
