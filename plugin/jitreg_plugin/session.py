"""The plugin's state for one program, and what it does at each stop.

In fast mode the plugin owns all of the library's images, and the library announces none. It asks
once after each stop what to stop for, and at the next stop the plugin loads what has changed. A
function with a frame or a breakpoint gets a symbol file of its own, which stays until that function
itself changes.
"""
from __future__ import annotations

import contextlib
import os
from typing import Callable, Collection, Iterator, Optional

from . import breakpoint_filter, deopts, scratch, server
from .debugger import Changes, Debugger, Isolated, PluginError
from .image import Function, Image
from .library import PLUGIN_EAGER, PLUGIN_FILTERED, PLUGIN_PLAIN, Block, Damage, Entry, Library
from .loader import Loader
from .objects import ObjectLoader
from .sources import SourceFiles, Sources
from .stack_reader import StackReader

DEAF = "the program cannot see breakpoints, as in an emulator or a replay"
MOST_ISOLATED = 256


class Copy:
    """What is known about one copy of the library. Most programs have just one."""

    def __init__(self, library: Library, block: Block, files: SourceFiles) -> None:
        self.library = library
        self.loader = Loader(library)
        self.objects = ObjectLoader(library, self.loader.damage)
        self.sources = Sources(library, files)
        self.is_old = not block.filter_limit
        self.is_owner = False  # The plugin loads the images, from then on.
        self.is_deaf = False  # The library has changed its list without asking.
        self.bypass: Optional[str] = None  # A file that hides the objects of a core.
        self.cookie = 0  # Set once the library has asked.
        self.changes = 0  # The library's count when the plugin last looked.
        self.watched: list[Isolated] = []  # What the first of the library's filters stand for.
        self.overflow = ""

    def all_entries(self, block: Block) -> list[Entry]:
        return [*self.library.objects(block), *self.library.entries(block)]


class Session:
    fast = True  # What the user asked for. It holds for every program.

    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.copies: dict[int, Copy] = {}
        self.process = 0
        self.is_hidden = False  # The debugger does not see our images by itself.
        self.was_listening = False  # Since the last stop.
        self.runtime_file: Optional[str] = None  # The symbol file of `jitreg load`.
        self.source_files = SourceFiles()
        self.stacks = StackReader(debugger)
        self.parsed: dict[Entry, list[Function]] = {}
        self.warned: set[str] = set()

    def deopt_report(self, address: int, pattern: str) -> Optional[str]:
        """The text to stop with for the deopt event at an address, or None to go on."""
        try:
            event = deopts.event_at(*self.libraries()[0], address)
        except PluginError as error:
            return f"jitreg: {error}"
        return "\n".join(event.lines()) if event.matches(pattern) else None

    def warn(self, problem: object) -> None:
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
        for path in changes.unload + [departure.old.path for departure in changes.departures]:
            scratch.remove(path)

    def replace_runtime_file(self, path: str) -> None:
        """It goes when the process does."""
        with self.changing() as changes:
            changes.unload += [self.runtime_file] if self.runtime_file else []
            changes.load.append(path)
            self.runtime_file = path

    def drop(self, address: int, changes: Changes) -> None:
        copy = self.copies.pop(address)
        copy.loader.unload_all(changes)
        copy.objects.unload_all(changes)
        changes.unload += [copy.bypass] if copy.bypass else []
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
                    self.copies[address] = Copy(library, block, self.source_files)
                yield self.copies[address], block

    def obstacle(self, copy: Copy) -> str:
        """Why the plugin cannot take its images over, if that is so."""
        if copy.is_old:
            return "the program's libjitreg is older than the plugin"
        return DEAF if copy.is_deaf else self.debugger.obstacle() or server.obstacle()

    def listens(self) -> bool:
        """Once the plugin owns the images, only it can keep them right."""
        copies = self.copies.values()
        return any(copy.is_owner for copy in copies) or (
            (self.fast or self.is_hidden) and not self.debugger.obstacle()
            and not (copies and all(copy.is_old for copy in copies)))

    def wants_to_own(self, copy: Copy) -> bool:
        if not (self.fast or self.is_hidden) or not self.debugger.is_live():
            return False
        obstacle = self.obstacle(copy)
        if obstacle and obstacle not in (DEAF, self.debugger.obstacle()):
            self.warn(f"{obstacle}, so the debugger loads JIT code by itself")
        return not obstacle

    def debuggers_entries(self, copy: Copy, block: Block) -> list[Entry]:
        own = self.debugger.own_images() if block.head else ()
        return [entry for entry in copy.all_entries(block) if entry.image in own] if own else []

    def take_over(self, copy: Copy, block: Block) -> bool:
        """Returns whether the library has to withdraw images that the debugger cannot let go of."""
        theirs = self.debuggers_entries(copy, block)
        if theirs and block.is_waiting and self.debugger.is_using_frames():
            return False
        if not theirs or self.debugger.release_images({entry.image for entry in theirs}):
            copy.is_owner = True
            return False
        if block.is_waiting:
            announced = set(theirs)
            for entry in copy.all_entries(block):
                copy.library.set_unannounced(entry, entry not in announced)
            copy.is_owner = True
        return copy.is_owner

    def misses_images(self, copy: Copy, block: Block) -> bool:
        own = self.debugger.own_images()
        return not any(copy.library.entry(end).image in own for end in (block.head, block.tail))

    def update(self, copy: Copy, block: Block, changes: Changes, pins: set[int]) -> None:
        """At a stop of the user's."""
        has_changed, copy.changes = copy.changes != block.changes, block.changes
        if has_changed and block.head:
            copy.is_deaf = self.was_listening and not copy.cookie and not copy.is_old
            self.is_hidden |= not copy.is_owner and self.misses_images(copy, block)
        if not copy.is_owner and block.head and self.wants_to_own(copy):
            self.take_over(copy, block)
        # In a live process, code that nobody tells the plugin of could go under a breakpoint.
        if copy.is_owner or (self.is_hidden and (copy.is_deaf or not self.debugger.is_live())):
            copy.loader.pins = pins
            if has_changed and (copy.is_deaf or not copy.is_owner or self.debugger.obstacle()):
                copy.loader.debuggers_images = self.debugger.own_images()
            copy.loader.update(block, changes)
            self.update_objects(copy, block, changes)
        elif copy.bypass:
            copy.loader.debuggers_images = self.debugger.own_images()
            self.update_objects(copy, block, changes)
        copy.sources.update(block, changes)

    def update_objects(self, copy: Copy, block: Block, changes: Changes,
                       addresses: Collection[int] = ()) -> None:
        if block.objects or copy.objects.entries:
            places = [addresses, copy.objects.frames, self.debugger.interests().addresses]
            copy.objects.update(block, changes, places, self.fast and not server.obstacle(),
                                copy.loader.debuggers_images)

    def load_objects_at(self, addresses: Collection[int] = ()) -> None:
        """Gives the debugger the types and variables there, and at its breakpoints."""
        with self.changing() as changes:
            for copy in self.copies.values():
                if copy.objects.entries:
                    self.update_objects(copy, copy.library.block(), changes, addresses)

    def has_summaries(self) -> bool:
        return any(copy.objects.summaries for copy in self.copies.values())

    def find_hidden_images(self) -> None:
        """For a binding that can tell early that the debugger will not see them."""
        with self.changing() as changes:
            for copy, block in list(self.started_copies(changes)):
                self.is_hidden = True
                self.update(copy, block, changes, set())

    def load_sources(self) -> None:
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                copy.sources.update(block, changes)

    def shut_gates(self) -> list[tuple[Library, Block]]:
        """For a binding that knows that the debugger is about to read the JIT list, and that then
        opens them again."""
        shut = []
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                if block.gate and not copy.is_owner and self.wants_to_own(copy) and \
                        copy.library.entry(block.gate).image not in self.debugger.own_images():
                    copy.library.set_gate(block, is_open=False)
                    shut.append((copy.library, block))
        return shut

    def bypass_objects(self, write_bypass: Callable[[Library, Block], str]) -> None:
        """The same for a core, with a file that leads the debugger past the objects."""
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                if self.fast and not copy.bypass and copy.objects.are_many(block) and \
                        not self.debuggers_entries(copy, block) and not server.obstacle():
                    copy.bypass = write_bypass(copy.library, block)
                    changes.load.append(copy.bypass)

    def refresh(self) -> None:
        """Call at each of the user's stops, where images are safe to replace."""
        self.parsed.clear()
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                self.update(copy, block, changes, copy.loader.pins)
                self.have_it_ask(copy, block)
        # Only now can the stack be read.
        if self.has_summaries():
            self.load_objects_at(self.debugger.stack_addresses())
        if any(copy.is_owner and (copy.loader.loads or copy.objects.entries)
               for copy in self.copies.values()):
            self.isolate(self.debugger.frame_addresses(), replace=True)
        self.debugger.listen(self.listens())
        self.was_listening = self.listens() and self.debugger.is_live()

    def isolate(self, addresses: set[int], replace: bool = False) -> None:
        """Gives these functions files of their own, until the next stop."""
        with self.changing() as changes:
            for copy in self.copies.values():
                copy.objects.frames = addresses | (set() if replace else copy.objects.frames)
                if copy.is_owner:
                    kept = set() if replace else copy.loader.pins
                    copy.loader.pins = kept | addresses | self.breakpoint_pins(copy)
                    if not copy.loader.has_isolated_all():
                        copy.loader.update(copy.library.block(), changes)
        self.load_objects_at()

    def mark_stack_switch(self, address: int) -> bool:
        """For a call whose callee runs on another stack. Returns whether that is news."""
        is_news = False
        with self.changing() as changes:
            for copy, block in self.started_copies(changes) if address else ():
                loader = copy.loader
                if copy.is_owner and loader.load_at(address) and \
                        address not in loader.stack_switches:
                    loader.stack_switches.add(address)
                    loader.update(block, changes)
                    is_news = address in loader.stack_switches
        return is_news

    def breakpoint_pins(self, copy: Copy) -> set[int]:
        addresses = set(filter(copy.loader.has_code_near, self.debugger.interests().addresses))
        return addresses if len(addresses) <= MOST_ISOLATED else set()

    def catch_up(self) -> None:
        """Call where the program is to go on, and a step has to see all code as it is now."""
        self.forget_interests()  # Other threads now wait at their next change.
        for _ in range(2):  # One may be in the middle of a change.
            with self.changing() as changes:
                for copy, block in self.started_copies(changes):
                    if copy.is_owner:
                        copy.loader.update(block, changes)
                        self.update_objects(copy, block, changes)

    def have_it_ask(self, copy: Copy, block: Block) -> None:
        """Nothing is written where the library has never asked, as in a replay."""
        if self.debugger.is_live() and not copy.is_old and not self.debugger.is_replaying() and (
                copy.cookie or copy.is_owner or not block.ask):
            wanted = block._replace(ask=1, tracer=self.debugger.tracer(), mode=(
                (block.mode or PLUGIN_FILTERED) if copy.is_owner else PLUGIN_PLAIN))
            if wanted != block:
                copy.library.answer(wanted)

    def forget_interests(self) -> None:
        with self.changing() as changes:
            for copy, block in self.started_copies(changes):
                self.have_it_ask(copy, block)

    def waiting_copies(self) -> list[tuple[Copy, Block]]:
        found = []
        with self.changing() as changes:
            found = [pair for pair in self.started_copies(changes) if pair[1].is_waiting]
        return found

    def departing(self, copy: Copy, block: Block) -> list[Isolated]:
        """The functions that the change which the library waits after has touched."""
        if not copy.watched:
            return []
        matched = breakpoint_filter.matches(copy.library, block, len(copy.watched))
        return [function for function, has_matched in zip(copy.watched, matched) if has_matched]

    def all_departing(self) -> list[Isolated]:
        return [function for pair in self.waiting_copies() for function in self.departing(*pair)]

    def notified(self) -> None:
        """Call when the library waits in its notify function."""
        for copy, block in self.waiting_copies():
            takes_over = False
            with self.changing() as changes:
                copy.cookie = copy.cookie or int.from_bytes(os.urandom(8), "little") | 1
                copy.is_deaf = False
                copy.loader.debuggers_images = set()
                if not copy.is_owner and self.wants_to_own(copy):
                    takes_over = self.take_over(copy, block)
                if copy.is_owner:
                    copy.loader.pins |= self.breakpoint_pins(copy) | {block.matched_code} - {0}
                    copy.loader.update(block, changes, self.departing(copy, block))
                    self.update_objects(copy, block, changes, [block.matched_code])
            # Breakpoints may have found new places.
            self.isolate(set())
            with self.changing():
                self.answer(copy, block._replace(takes_over=takes_over))

    def answer(self, copy: Copy, block: Block) -> None:
        mode, records = PLUGIN_PLAIN, []
        if copy.is_owner:
            interests = self.debugger.interests()
            copy.watched = copy.loader.pinned() + copy.objects.pinned()
            records = breakpoint_filter.records(interests, copy.watched)
            is_too_much = len(records) > block.filter_limit or MOST_ISOLATED < sum(
                map(copy.loader.has_code_near, interests.addresses)) or bool(
                copy.objects.summarized_at(interests.addresses))
            copy.overflow = "there are too many breakpoints" * is_too_much
            if is_too_much:
                copy.watched = copy.watched[:block.filter_limit - 1]
                records = breakpoint_filter.records_for_all_code(copy.watched)
            is_eager = interests.everything or is_too_much or not (self.fast or self.is_hidden)
            mode = PLUGIN_EAGER if is_eager else PLUGIN_FILTERED
        if records:
            copy.library.write(block.filters, b"".join(records))
        copy.library.answer(block._replace(ask=0, tracer=self.debugger.tracer(), mode=mode,
                                           filter_count=len(records), cookie=copy.cookie))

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
