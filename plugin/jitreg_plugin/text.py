"""Turns the program's strings, which may hold anything, into text for a terminal."""
from __future__ import annotations

import fnmatch
import re
from typing import Callable, Sequence

WIDEST_COLUMN = 48


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable()
                   else "".join(f"\\x{byte:02x}" for byte in encode(letter)) for letter in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def place(file: str, line: int, column: int = 0) -> str:
    """file:line:column, as far as it is known."""
    if not file or not line:
        return printable(file)
    return f"{printable(file)}:{line}" + (f":{column}" if column else "")


def columns(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Lines up the cells. A very long one sticks out, so that it does not widen every row."""
    widths = [max((len(cell) for cell in column if len(cell) <= WIDEST_COLUMN), default=0)
              for column in zip(*rows)]
    layout = "  ".join(f"{{:{'>' if index in right else '<'}{width or 1}}}"
                       for index, width in enumerate(widths))
    return [layout.format(*row).rstrip() for row in rows]


def matcher(pattern: str, whole: bool = False) -> Callable[[str], bool]:
    """Takes the pattern as it is, or with shell wildcards, which must then match all the text."""
    wild = re.compile(fnmatch.translate(pattern)).match
    if whole:
        return lambda text: text == pattern or bool(wild(text))
    return lambda text: pattern in text or bool(wild(text))
