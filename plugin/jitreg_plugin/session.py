"""The plugin's state for one program, and what it does at each stop.

In fast mode the library announces nothing. It asks once after each stop what to stop for, and at
the next stop the plugin loads what has changed.
"""
from __future__ import annotations

import contextlib
import os
from typing import Iterator, Optional

from . import breakpoint_filter, deopts, scratch
from .debugger import Changes, Debugger, PluginError, Wishes
from .image import Function, Image
from .library import Block, Damage, Entry, Library
from .loader import Loader
from .sources import SourceFiles, Sources


class Copy:
    """What is known about one copy of the library. Most programs have just one."""

    def __init__(self, library: Library, files: SourceFiles) -> None:
        self.library = library
        self.loader = Loader(library)
        self.sources = Sources(library, files)
        self.cookie = 0  # Set once the library has asked.
        self.changes = 0  # The library's count when all of its images were last loaded.
        self.wished = Wishes()
        self.overflow = ""
        self.is_deaf = False  # It has changed its list without asking.


class Session:
    fast = False  # What the user asked for. It holds for every program.

    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.copies: dict[int, Copy] = {}
        self.process = 0
        self.is_hidden = False  # The debugger does not see our images by itself.
        self.was_listening = False  # Since the last stop.
        self.runtime_file: Optional[str] = None  # The symbol file of `jitreg load`.
        self.source_files = SourceFiles()
        self.parsed: dict[Entry, list[Function]] = {}
        self.warned: set[str] = set()

    def deopt_report(self, address: int, pattern: str) -> Optional[str]:
        """The text to stop with for the deopt event at an address, or None to go on."""
        try:
            event = deopts.event_at(*self.libraries()[0], address)
        except PluginError as error:
            return f"jitreg: {error}"
        return "\n".join(event.lines()) if event.matches(pattern) else None

    def warn(self, problem: Exception) -> None:
        if str(problem) not in self.warned:
            self.warned.add(str(problem))
            self.debugger.warn(f"jitreg: {problem}")

    @contextlib.contextmanager
    def changing(self) -> Iterator[Changes]:
        changes = Changes()
        try:
            yield changes
        except (PluginError, OSError) as problem:
            self.warn(problem)
        for copy in self.copies.values():
            while copy.loader.damage:
                self.warn(copy.loader.damage.pop())
        if changes != Changes():
            self.debugger.apply(changes)
        for path in changes.unload:
            scratch.remove(path)

    def replace_runtime_file(self, path: str) -> None:
        """It goes when the process does."""
        with self.changing() as changes:
            changes.unload += [self.runtime_file] if self.runtime_file else []
            changes.load.append(path)
            self.runtime_file = path

    def drop(self, address: int, changes: Changes) -> None:
        copy = self.copies.pop(address)
        copy.loader.unload(copy.loader.loaded, changes)
        copy.sources.keep(set(), changes)

    def forget(self) -> None:
        """The program has ended, or another has taken its place."""
        with self.changing() as changes:
            self.drop_all(changes)
        self.process = 0

    def drop_all(self, changes: Changes) -> None:
        for address in list(self.copies):
            self.drop(address, changes)
        if self.runtime_file:
            changes.unload.append(self.runtime_file)
        self.runtime_file = None
        self.parsed.clear()
        self.warned.clear()
        self.is_hidden = self.was_listening = False

    def started_copies(self, changes: Changes) -> Iterator[tuple[Copy, Block]]:
        process = self.debugger.process()
        if process != self.process:
            self.process = process
            self.drop_all(changes)
        addresses = self.debugger.blocks() if process else []
        for address in self.copies.keys() - addresses:
            self.drop(address, changes)
        for address in addresses:
            library = Library(self.debugger, address)
            block = library.block()
            if address in self.copies and self.copies[address].cookie not in (0, block.cookie):
                self.drop(address, changes)
            if library.has_started(block):
                if address not in self.copies:
                    self.copies[address] = Copy(library, self.source_files)
                yield self.copies[address], block

    def has_loaded(self) -> bool:
        return any(copy.loader.loaded for copy in self.copies.values())

    def listens(self) -> bool:
        """Once the plugin has loaded an image, only it can take that image away again."""
        return (self.fast or self.is_hidden or self.has_loaded()) and not self.debugger.obstacle()

    def update(self, copy: Copy, block: Block, changes: Changes) -> None:
        if copy.changes != block.changes and block.head:
            copy.is_deaf = self.was_listening and not copy.cookie
            copy.changes = block.changes
            if self.fast or copy.cookie or self.is_hidden or self.misses_images(copy, block):
                copy.loader.update_all(block, changes, bool(copy.cookie) and self.listens())
        copy.sources.update(block, changes)

    def find_hidden_images(self) -> None:
        """For a binding that can tell early that the debugger will not see them."""
        with self.changing() as changes:
            for copy, block in list(self.started_copies(changes)):
                self.is_hidden = True
                self.update(copy, block, changes)

    def load_sources(self) -> None:
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                copy.sources.update(block, changes)

    def misses_images(self, copy: Copy, block: Block) -> bool:
        own = self.debugger.own_images()
        self.is_hidden = not any(copy.library.entry(end).image in own
                                 for end in (block.head, block.tail))
        return self.is_hidden

    def refresh(self) -> None:
        """Call at each of the user's stops, where images are safe to replace."""
        self.parsed.clear()
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                self.update(copy, block, changes)
                self.have_it_ask(copy, block)
        self.debugger.listen(self.listens())
        self.was_listening = self.listens() and self.debugger.is_live()

    def have_it_ask(self, copy: Copy, block: Block) -> None:
        """Where no breakpoint shows, as in a replay, the library never asks: nothing is written."""
        if self.debugger.is_live() and self.listens():
            wanted = block._replace(ask=1, tracer=self.debugger.tracer())
            if wanted != block:
                copy.library.answer(wanted)

    def forget_wishes(self) -> None:
        """For a stop at which images may be in use, and breakpoints may change all the same."""
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                self.have_it_ask(copy, block)

    def notified(self) -> None:
        """Call when the library waits in its notify function."""
        waiting = []
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                if block.due_end:
                    copy.loader.update_range(block, block.due_start, block.due_end, changes)
                elif block.ask and not copy.cookie:
                    copy.cookie = int.from_bytes(os.urandom(8), "little") | 1
                    copy.loader.update_all(block, changes, may_write=True)
                if block.due_end or block.ask:
                    waiting.append((copy, block))
        for copy, block in waiting:
            self.tell_wishes(copy, block)

    def tell_wishes(self, copy: Copy, block: Block) -> None:
        wished = self.debugger.wishes()
        with self.changing() as changes:
            wished.addresses = self.in_code(copy, block, wished.addresses)
            # A breakpoint that has just moved may have landed in code that is gone.
            for address in wished.addresses - copy.wished.addresses if block.due_end else ():
                copy.loader.update_range(block, address, address + 1, changes)
            if changes.unload:
                copy.wished = wished
            else:
                self.answer(copy, block, wished)
        if changes.unload:
            self.tell_wishes(copy, block)

    def in_code(self, copy: Copy, block: Block, addresses: set[int]) -> set[int]:
        if not block.head or not addresses:
            return set()
        entry = copy.library.entry
        start, end = entry(entry(block.head).next).start, entry(entry(block.tail).previous).end
        return {code for code in map(copy.loader.code_address, addresses)
                if start <= code < end or any(loaded.start <= code < loaded.end
                                              for loaded in copy.loader.loaded.values())}

    def answer(self, copy: Copy, block: Block, wished: Wishes) -> None:
        records = breakpoint_filter.records(wished)
        copy.overflow = "there are too many breakpoints" * (len(records) > block.wish_limit)
        if copy.overflow:
            records = []
        if records and (block.ask or wished != copy.wished):
            copy.library.write(block.wishes, b"".join(records))
        copy.wished = wished
        copy.library.answer(block._replace(
            ask=0, tracer=self.debugger.tracer(), cookie=copy.cookie, wish_count=len(records),
            eager=bool(wished.everything or copy.overflow) or not (self.fast or self.is_hidden)))

    def uses_library(self) -> bool:
        """False if all that is known of the program's code has come from `jitreg load`."""
        return not self.runtime_file or bool(self.debugger.blocks())

    def libraries(self) -> list[tuple[Library, Block]]:
        """For a command: it fails with a message where there is nothing to read."""
        if not self.debugger.process():
            raise PluginError("there is no process or core")
        found = [Library(self.debugger, address) for address in self.debugger.blocks()]
        if not found:
            raise PluginError("the program has not loaded libjitreg; for node or CPython, type "
                              "`jitreg load`")
        blocks = [(library, library.block()) for library in found]
        for library, block in blocks:
            if block.changes and not library.has_started(block):
                raise Damage(f"the block at {library.address:#x} does not point to itself")
        return [(library, block) for library, block in blocks if library.has_started(block)]

    def functions_of(self, library: Library, entry: Entry) -> list[Function]:
        if entry not in self.parsed:
            image = Image(library.image(entry), entry.image)
            functions = self.parsed[entry] = image.functions()
            if len(functions) == 1 and not entry.start <= functions[0].start < entry.end:
                # Code that is about to move shows debuggers a stand-in.
                functions[0] = functions[0]._replace(start=entry.start)
        return self.parsed[entry]

    def functions(self, problems: list[str], address: Optional[int] = None) -> list[Function]:
        """All that can be read, or those that have the address."""
        found: list[Function] = []
        for library, block in self.libraries():
            try:
                for entry in library.entries(block):
                    try:
                        if address is None or entry.start <= address < entry.end:
                            found += self.functions_of(library, entry)
                    except Damage as damage:
                        problems.append(str(damage))
            except Damage as damage:
                problems.append(str(damage))
        return [function for function in found
                if address is None or 0 <= address - function.start < function.size]
