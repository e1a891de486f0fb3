"""Gives a debugger the text of each script in a stack, where no file holds what the program ran."""
from __future__ import annotations

import hashlib
import itertools
import os

from .debugger import Changes
from .sources import SourceFiles, can_be_quoted
from .stack_reader import StackReader
from .stacks import Call, Stack

BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def file_holds(path: str, content: bytes) -> bool:
    """The path comes from the program, so it may be anything."""
    try:
        if not os.path.isabs(path) or not os.path.isfile(path) \
                or not 0 <= os.path.getsize(path) - len(content) <= len(BYTE_ORDER_MARK):
            return False
        with open(path, "rb") as file:
            return file.read(len(content) + len(BYTE_ORDER_MARK)).endswith(content)
    except (OSError, ValueError):
        return False


class Scripts:
    def __init__(self, reader: StackReader, files: SourceFiles) -> None:
        self.reader = reader
        self.files = files
        self.digests: dict[str, bytes] = {}  # By the name that the debugger sees.
        self.names: dict[tuple[object, int, str], str] = {}

    def name_for(self, call: Call, changes: Changes) -> str:
        content = self.reader.script_text(call.script) if can_be_quoted(call.file) else None
        if content is None:
            return call.file
        # Scripts can share a name, as those of eval do, and a debugger has one text for each.
        digest = hashlib.sha256(content).digest()
        names = (f"{call.file} ({number})" if number > 1 else call.file
                 for number in itertools.count(1))
        # A rule for a folder would lead all files in it astray.
        name = next(name for name in names
                    if self.digests.get(name, digest) == digest and not os.path.isdir(name))
        if name not in self.files.paths and not file_holds(name, content):
            self.files.write(name, content, changes)
        self.digests[name] = digest
        return name

    def shown(self, call: Call, changes: Changes) -> Call:
        """The call, with the name under which the debugger finds its script's text."""
        if not call.script:
            return call
        key = (self.reader.numbering(), call.script, call.file)
        if key not in self.names:
            self.names[key] = self.name_for(call, changes)
        return call._replace(file=self.names[key], script=0)

    def with_shown_files(self, stack: Stack, changes: Changes) -> Stack:
        return stack._replace(frames=[
            frame._replace(calls=[self.shown(call, changes) for call in frame.calls])
            if any(call.script for call in frame.calls) else frame for frame in stack.frames])
