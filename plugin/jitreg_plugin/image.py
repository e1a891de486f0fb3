"""Reads the functions of one image: its symbols, its .jitreg.deopt section and its line table."""
from __future__ import annotations

import contextlib
import struct
from typing import Iterator, NamedTuple

from . import text
from .library import Damage
from .lines import LineTable

CODE_KINDS = ["function", "baseline", "optimized", "interpreter", "stub", "builtin", "regexp",
              "wasm"]
UNWIND_SOURCES = ["none", "trailer", "eh_frame", "steps", "frame pointer", "inferred"]
DEOPT_KINDS = ["unspecified", "eager", "soft", "lazy"]

ELF_HEADER = struct.Struct("<4s36xQ12x2H")
SECTION = struct.Struct("<I12x3Q24x")
SYMBOL = struct.Struct("<IBxH2Q")
NOTES_HEADER = struct.Struct("<4s5H")
FUNCTION_NOTE = struct.Struct("<2BH3I")
INLINE_NOTE = struct.Struct("<I2H3I")
DEOPT_NOTE = struct.Struct("<5IHB")
NOTES_VERSION = 1
UNWIND_MASK, HAS_LINKAGE_NAME = 0x0f, 0x10
STT_FUNC = 2


def name_of(names: list[str], number: int) -> str:
    return names[number] if number < len(names) else f"kind {number}"


class Call(NamedTuple):
    function: str
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{text.printable(self.function)} {text.place(*self[1:])}".rstrip()


class Inline(NamedTuple):
    name: str
    file: str
    parent: int
    line: int
    call_line: int
    call_column: int


class Deopt(NamedTuple):
    id: int
    offset: int
    reason: str
    kind: str
    stack: list[Call]


class Function(NamedTuple):
    start: int
    size: int
    name: str
    kind: str
    unwind: str
    file: str
    line: int
    inline_count: int
    deopt_count: int
    image: Image
    image_start: int
    notes: int  # Where its inline notes start.


class Image:
    def __init__(self, data: bytes, address: int) -> None:
        self.data = data
        self.address = address
        with self.parsing():
            magic, table, count, names = ELF_HEADER.unpack_from(data)
            if magic != b"\x7fELF" or count > 64:
                raise ValueError
            headers = [SECTION.unpack_from(data, table + index * SECTION.size)
                       for index in range(count)]
            self.strings = data[headers[names][2]:headers[names][2] + headers[names][3]]
            self.sections = {self.string(name): rest for name, *rest in headers}
            self.start, _, size = self.sections[".text"]
            self.end = self.start + size

    @contextlib.contextmanager
    def parsing(self) -> Iterator[None]:
        try:
            yield
        except (struct.error, ValueError, LookupError, OverflowError, ZeroDivisionError):
            raise Damage(f"the image at {self.address:#x} is malformed") from None

    def section(self, name: str) -> bytes:
        _, offset, size = self.sections[name]
        return self.data[offset:offset + size]

    def string(self, offset: int) -> str:
        return text.decode(self.strings[offset:self.strings.index(0, offset)])

    def functions(self) -> list[Function]:
        """In order of address. Call this before the methods below."""
        functions = []
        with self.parsing():
            self.lines = LineTable(self.section(".debug_line"), self.section(".debug_line_str"))
            self.notes = self.section(".jitreg.deopt")
            magic, version, at, size, self.inline_size, self.deopt_size = \
                NOTES_HEADER.unpack_from(self.notes)
            if (magic, version) != (b"JRDO", NOTES_VERSION) or size < FUNCTION_NOTE.size \
                    or self.inline_size < INLINE_NOTE.size or self.deopt_size < DEOPT_NOTE.size:
                raise ValueError
            for name, info, _, start, length in \
                    SYMBOL.iter_unpack(self.section(".symtab")[SYMBOL.size:]):
                if at == len(self.notes):  # `jitreg serve` may add symbols of its own.
                    break
                kind, unwind, file, line, inlines, deopts = \
                    FUNCTION_NOTE.unpack_from(self.notes, at)
                if info & 0xf == STT_FUNC:
                    if unwind & HAS_LINKAGE_NAME:  # The name is the string before the symbol's.
                        name = self.strings.rindex(0, 0, name - 1) + 1
                    functions.append(Function(
                        start, length, self.string(name), name_of(CODE_KINDS, kind),
                        name_of(UNWIND_SOURCES, unwind & UNWIND_MASK), self.lines.file(file), line,
                        inlines, deopts, self, start, at + size))
                at += size + inlines * self.inline_size + deopts * self.deopt_size
        return sorted(functions, key=lambda function: function.start)

    def inlines(self, function: Function) -> list[Inline]:
        """By inlining id: the function itself comes first."""
        inlines = [Inline(function.name, function.file, 0, function.line, 0, 0)]
        with self.parsing():
            for index in range(function.inline_count):
                name, file, *rest = INLINE_NOTE.unpack_from(
                    self.notes, function.notes + index * self.inline_size)
                inlines.append(Inline(self.string(name), self.lines.file(file), *rest))
            if any(inline.parent >= len(inlines) for inline in inlines):
                raise ValueError
        return inlines

    def stack(self, inlines: list[Inline], inlined: int, line: int, column: int) -> list[Call]:
        """The innermost call first."""
        calls: list[Call] = []
        with self.parsing():
            while len(calls) < len(inlines):
                file = inlines[inlined].file
                for _ in inlines:  # A block has no name, and is part of its parent.
                    if inlines[inlined].name:
                        break
                    inlined = inlines[inlined].parent
                callee = inlines[inlined]
                calls.append(Call(callee.name, file, line, column))
                if not inlined:
                    return calls
                inlined, line, column = callee.parent, callee.call_line, callee.call_column
            raise ValueError

    def stack_at(self, function: Function, offset: int) -> list[Call]:
        with self.parsing():
            row = self.lines.find(function.image_start, function.image_start + offset)
            return self.stack(self.inlines(function), *row)

    def deopts(self, function: Function) -> list[Deopt]:
        inlines = self.inlines(function)
        first = function.notes + function.inline_count * self.inline_size
        deopts = []
        with self.parsing():
            for index in range(function.deopt_count):
                number, offset, reason, line, column, inlined, kind = DEOPT_NOTE.unpack_from(
                    self.notes, first + index * self.deopt_size)
                deopts.append(Deopt(number, offset, self.string(reason), name_of(DEOPT_KINDS, kind),
                                    self.stack(inlines, inlined, line, column)))
        return deopts
