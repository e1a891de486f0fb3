"""Copies the library's source texts to files, where a debugger's `list` can find them."""
from __future__ import annotations

import os
import re

from . import scratch, text
from .debugger import Changes
from .library import Block, Library

CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")
LONGEST_NAME = 4096
LONGEST_FILE_NAME = 255


def can_be_quoted(name: str) -> bool:
    """A name reaches a debugger's path rules as a quoted argument. lldb evaluates backquotes."""
    return name.isprintable() and "`" not in name and 0 < len(name) <= LONGEST_NAME


class SourceFiles:
    """A name keeps its path, so that a debugger needs one rule for it, whatever its text."""

    def __init__(self) -> None:
        self.paths: dict[str, str] = {}

    def write(self, name: str, content: bytes, changes: Changes) -> None:
        if name not in self.paths:
            # lldb shows the file's own name in backtraces.
            base = name.rpartition("/")[2]
            usable = base.strip(".") and len(text.encode(base)) <= LONGEST_FILE_NAME
            folder = scratch.new_path("source")
            os.mkdir(folder)
            self.paths[name] = os.path.join(folder, os.fsdecode(text.encode(base)) if usable
                                            else "source")
        # lldb shows nothing of a single line that has no end.
        content = CONTROLS.sub(b"?", content).removesuffix(b"\n") + b"\n"
        path = changes.sources[name] = scratch.write(self.paths[name], content)
        os.utime(path, (1, 1))  # gdb warns of a source that is newer than its code.

    def remove(self, name: str, changes: Changes) -> None:
        scratch.remove(self.paths[name])
        changes.sources[name] = self.paths[name]


class Sources:
    """Those of one library."""

    def __init__(self, library: Library, files: SourceFiles) -> None:
        self.library = library
        self.files = files
        self.stamps: dict[str, int] = {}
        self.hidden: set[int] = set()
        self.seen = 0

    def update(self, block: Block, changes: Changes) -> None:
        seen, self.seen = self.seen, block.source_changes
        if seen == self.seen:
            return
        known = {*self.stamps.values(), *self.hidden}
        present: set[int] = set()
        for source in self.library.sources(block):
            if source.stamp <= seen and present.isdisjoint(known) \
                    and len(present) == self.seen - seen:
                return  # Each change was an addition, so the older ones are all still there.
            present.add(source.stamp)
            if source.stamp in known:
                continue
            name, content = self.library.name_and_text(source)
            if not can_be_quoted(name):
                self.hidden.add(source.stamp)
            elif self.stamps.get(name, 0) not in present:
                self.stamps[name] = source.stamp
                self.files.write(name, content, changes)
        self.keep(present, changes)

    def keep(self, stamps: set[int], changes: Changes) -> None:
        self.hidden &= stamps
        for name in [name for name, stamp in self.stamps.items() if stamp not in stamps]:
            del self.stamps[name]
            self.files.remove(name, changes)
