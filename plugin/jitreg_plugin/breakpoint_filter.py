"""Encodes what the library is to stop for, as struct change_filter in debug-block.h."""
from __future__ import annotations

import struct

from . import text
from .debugger import Interests, Isolated
from .library import Block, Library

FILTER = struct.Struct("<2Q4I40s")
HAS_MATCHED = 5
FILTER_NAME, FILTER_LINE, FILTER_CODE = range(3)
LAST_LINE = (1 << 32) - 1


def code_record(start: int, end: int) -> bytes:
    return FILTER.pack(start, end, FILTER_CODE, 0, 0, 0, b"")


def records(interests: Interests, functions: list[Isolated]) -> list[bytes]:
    """Those for the functions come first."""
    found = [code_record(function.start, function.start + function.size) for function in functions]
    found += [FILTER.pack(0, 0, FILTER_NAME, 0, 0, 0, text.encode(name))
              for name in interests.names]
    return found + [FILTER.pack(0, 0, FILTER_LINE, line, min(last, LAST_LINE), 0,
                                text.encode(file.rpartition("/")[2]))
                    for file, line, last in interests.lines if line <= LAST_LINE]


def records_for_all_code(functions: list[Isolated]) -> list[bytes]:
    return records(Interests(), functions) + [code_record(0, (1 << 64) - 1)]


def matches(library: Library, block: Block, count: int) -> list[bool]:
    """Whether each of the first filters has matched."""
    data = library.read(block.filters, count * FILTER.size, "the filters")
    return [bool(record[HAS_MATCHED]) for record in FILTER.iter_unpack(data)]
