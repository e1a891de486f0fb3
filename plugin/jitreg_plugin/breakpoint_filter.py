"""Encodes what the library is to stop for, as struct wish in dwarfgen/formats/debug-block.h."""
from __future__ import annotations

import struct

from . import text
from .debugger import Wishes

WISH = struct.Struct("<Q4I40s")
WISH_NAME, WISH_LINE, WISH_ADDRESS = range(3)
LAST_LINE = (1 << 32) - 1

# A breakpoint on a line with no code moves on to the next line that has some.
LINES_AHEAD = 100


def records(wishes: Wishes) -> list[bytes]:
    found = [WISH.pack(0, WISH_NAME, 0, 0, 0, text.encode(name)) for name in wishes.names]
    found += [WISH.pack(0, WISH_LINE, line, min(line + LINES_AHEAD, LAST_LINE), 0,
                        text.encode(file.rpartition("/")[2]))
              for file, line in wishes.lines if line <= LAST_LINE]
    return found + [WISH.pack(address, WISH_ADDRESS, 0, 0, 0, b"") for address in wishes.addresses]
