"""Keeps a debugger's symbol files in step with the images of one library.

An image has one loader: the plugin takes those that the debugger does not have by itself.
"""
from __future__ import annotations

from typing import Iterable, NamedTuple

from . import scratch
from .debugger import Changes
from .image import Image
from .library import Block, Damage, Entry, Library


class Loaded(NamedTuple):
    path: str
    start: int
    end: int
    text_start: int  # Elsewhere if the image is the stand-in for code that is about to move.


class Loader:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.loaded: dict[tuple[int, int], Loaded] = {}  # By the entry's address and stamp.
        self.damage: list[Damage] = []

    def load(self, entries: Iterable[Entry], changes: Changes) -> None:
        for entry in entries:
            if (entry.address, entry.stamp) in self.loaded:
                continue
            try:
                image = Image(self.library.image(entry), entry.image)
            except Damage as damage:
                self.damage.append(damage)
                continue
            path = scratch.write(scratch.new_path("jit"), image.data)
            self.loaded[entry.address, entry.stamp] = Loaded(path, entry.start, entry.end,
                                                             image.start)
            changes.load.append(path)

    def unload(self, keys: Iterable[tuple[int, int]], changes: Changes) -> None:
        changes.unload += [self.loaded.pop(key).path for key in list(keys)]

    def update_all(self, block: Block, changes: Changes, may_write: bool) -> None:
        own = self.library.debugger.own_images()
        ours = []
        try:
            for entry in self.library.entries(block):
                if entry.image not in own:
                    ours.append(entry)
                # After an attach or a fork, the debugger has read the whole list.
                if may_write and bool(entry.unannounced) == (entry.image in own):
                    self.library.set_unannounced(entry, not entry.unannounced)
        except Damage as damage:
            self.damage.append(damage)
        # An entry with no stamp is still being added, and its address may be used again.
        current = {(entry.address, entry.stamp) for entry in ours if entry.stamp}
        self.unload(self.loaded.keys() - current, changes)
        self.load(ours, changes)

    def update_range(self, block: Block, start: int, end: int, changes: Changes) -> None:
        """Touches as little as it can, since a step breaks if a frame's image is replaced."""
        while True:
            ours = [entry for entry in self.library.entries_within(block, start, end)
                    if entry.unannounced]
            current = {(entry.address, entry.stamp) for entry in ours}
            stale = {key: loaded for key, loaded in self.loaded.items()
                     if loaded.start < end and loaded.end > start and key not in current}
            touched: list[Entry | Loaded] = [*ours, *stale.values()]
            wider = (min([start, *(image.start for image in touched)]),
                     max([end, *(image.end for image in touched)]))
            if wider == (start, end):
                break
            start, end = wider
        self.unload(stale, changes)
        self.load(ours, changes)

    def code_address(self, address: int) -> int:
        """The address that the library knows for that of a breakpoint."""
        for loaded in self.loaded.values():
            if 0 <= address - loaded.text_start < loaded.end - loaded.start:
                return address - loaded.text_start + loaded.start
        return address
