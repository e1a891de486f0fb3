"""Keeps a debugger's symbol files in step with the finished objects of one library.

A debugger's cost grows with the square of its files. So objects that come in great numbers share
summaries, which lack only types and variables. One with a frame or a breakpoint is loaded whole.
"""
from __future__ import annotations

import bisect
import itertools
from typing import Collection, Iterable, NamedTuple, Optional

from . import scratch, server
from .debugger import Changes, Departure, Isolated, PluginError
from .library import Block, Damage, Entry, Library

MOST_AT_ONCE = 100  # To load whole.
SUMMARY_SIZE = 500

Key = tuple[int, int]


class Summary(NamedTuple):
    entries: list[Entry]
    start: int
    end: int
    path: Optional[str]


def key_of(entry: Entry) -> Key:
    """An entry's address may be used again."""
    return entry.address, entry.stamp


def has_any(start: int, end: int, addresses: list[int]) -> bool:
    """The addresses are sorted."""
    index = bisect.bisect_left(addresses, start)
    return index < len(addresses) and addresses[index] < end


def entries_at(entries: list[Entry], addresses: list[int]) -> list[Entry]:
    return [entry for entry in entries if has_any(entry.start, entry.end, addresses)]


class ObjectLoader:
    def __init__(self, library: Library, damage: list[PluginError]) -> None:
        self.library = library
        self.damage = damage
        self.entries: dict[Key, Entry] = {}
        self.whole: dict[Key, Isolated] = {}
        self.summaries: list[Summary] = []
        self.frames: set[int] = set()  # Those that the next command may depend on.
        self.pins: list[int] = []  # The last update's places, in order.
        self.removals = 0

    def pinned(self) -> list[Isolated]:
        return [code for code in self.whole.values()
                if has_any(code.start, code.start + code.size, self.pins)]

    def are_many(self, block: Block) -> bool:
        return any(itertools.islice(self.library.objects(block), MOST_AT_ONCE, None))

    def read_list(self, block: Block) -> list[Entry]:
        """Returns the entries that are new."""
        is_complete = block.object_removals == self.removals
        self.removals = block.object_removals
        known, new = self.entries, []
        self.entries = known if is_complete else {}
        try:
            for entry in self.library.objects(block):
                if key_of(entry) not in known:
                    new.append(entry)
                elif is_complete:
                    break
                self.entries[key_of(entry)] = entry
        except Damage as damage:
            self.damage.append(damage)
        return new

    def load_whole(self, entries: Iterable[Entry], paths: list[str]) -> None:
        for entry in entries:
            try:
                paths.append(scratch.write(scratch.new_path("object"), self.library.image(entry)))
                self.whole[key_of(entry)] = Isolated(entry.start, entry.end - entry.start,
                                                     entry.start, b"", paths[-1])
            except Damage as damage:
                self.damage.append(damage)

    def summarize(self, entries: list[Entry], paths: list[str]) -> None:
        """Halving finds an object that is damaged, which then costs no other its names."""
        try:
            parts = server.request(self.library.debugger, "summarize", *(
                number for entry in entries for number in (entry.image, entry.image_size)))
        except PluginError as problem:
            if len(entries) == 1:
                self.damage.append(problem)
            else:
                self.summarize(entries[::2], paths)
                self.summarize(entries[1::2], paths)
            return
        paths += [scratch.write(scratch.new_path("summary"), part.data) for part in parts]
        self.summaries.append(Summary(entries, entries[0].start,
                                      max(entry.end for entry in entries),
                                      paths[-1] if parts else None))

    def drop_removed(self, changes: Changes) -> None:
        in_use = self.pinned()
        for key in self.whole.keys() - self.entries.keys():
            code = self.whole.pop(key)
            if code in in_use:
                changes.departures.append(Departure(code, None))
            else:
                changes.unload.append(code.path)

    def break_up(self, stale: list[Summary], changes: Changes) -> list[Entry]:
        """Returns those of their objects that are still there."""
        changes.unload += [summary.path for summary in stale if summary.path]
        self.summaries = [summary for summary in self.summaries
                          if not any(summary is other for other in stale)]
        return [entry for summary in stale for entry in summary.entries
                if key_of(entry) in self.entries]

    def summarized_at(self, addresses: Iterable[int]) -> list[Entry]:
        ordered = sorted(addresses)
        return [entry for summary in self.summaries if has_any(summary.start, summary.end, ordered)
                for entry in entries_at(summary.entries, ordered)]

    def choose_whole(self, new: list[Entry], places: Iterable[Collection[int]]) -> set[Key]:
        groups = [new, *(self.summarized_at(addresses) + entries_at(new, sorted(addresses))
                         for addresses in places)]
        return {key_of(entry) for group in groups if len(group) <= MOST_AT_ONCE for entry in group}

    def update(self, block: Block, changes: Changes, places: list[Collection[int]],
               may_summarize: bool, debuggers_images: Collection[int]) -> None:
        """The objects at each set of places are loaded whole, unless they are too many."""
        has_removals = block.object_removals != self.removals
        new = [entry for entry in self.read_list(block) if entry.image not in debuggers_images]
        if has_removals:
            self.drop_removed(changes)
        self.pins = sorted(set().union(*places))
        keys = self.choose_whole(new, places) if may_summarize else self.entries.keys()
        if not (new or keys or has_removals):
            return
        waiting = new + self.break_up([summary for summary in self.summaries if any(
            key in keys or key not in self.entries for key in map(key_of, summary.entries))],
            changes)
        paths = changes.load_last if changes.departures else changes.load
        self.load_whole((entry for entry in waiting if key_of(entry) in keys), paths)
        rest = sorted((entry for entry in waiting if key_of(entry) not in keys),
                      key=lambda entry: entry.start)
        for first in range(0, len(rest), SUMMARY_SIZE):
            self.summarize(rest[first:first + SUMMARY_SIZE], paths)

    def unload_all(self, changes: Changes) -> None:
        changes.unload += [code.path for code in self.whole.values()]
        self.break_up(self.summaries, changes)
        self.whole = {}
