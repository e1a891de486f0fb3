"""Keeps a debugger's symbol files in step with the images of one library.

An image is loaded whole, unless it has a pinned address. The function there then gets a file of its
own, which outlasts changes to its neighbours, and the rest of the image gets another.
"""
from __future__ import annotations

import bisect
from typing import Collection, NamedTuple, Optional

from . import scratch, server
from .debugger import Changes, Departure, Isolated, PluginError
from .image import Image
from .library import Block, Damage, Entry, Library


class Load(NamedTuple):
    """The files that stand for one image."""
    entry: Entry
    shared: Optional[str]
    isolated: list[Isolated]
    tried: set[int]  # The pins that it was split for, some of which may be in no function.
    switches: set[int]


class Loader:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.loads: list[Load] = []  # In order of address, as are their starts.
        self.starts: list[int] = []
        self.isolated: list[Isolated] = []
        self.pins: set[int] = set()
        self.stack_switches: set[int] = set()  # Calls whose callee runs on another stack.
        self.debuggers_images: set[int] = set()  # Where the library cannot see the plugin.
        self.changes = -1
        self.damage: list[PluginError] = []

    def load_at(self, address: int) -> Optional[Load]:
        index = bisect.bisect_right(self.starts, address)
        load = self.loads[index - 1] if index else None
        return load if load and address < load.entry.end else None

    def function_at(self, address: int) -> Optional[Isolated]:
        return next((function for function in self.isolated if function.covers(address)), None)

    def has_code_near(self, address: int) -> bool:
        return bool(self.load_at(address) or self.function_at(address))

    def pinned(self) -> list[Isolated]:
        return [function for function in self.isolated
                if function.shown_at != function.start or any(map(function.covers, self.pins))]

    def is_split_for(self, load: Load, pin: int) -> bool:
        if pin in self.stack_switches:
            return pin in load.switches
        return pin in load.tried or any(function.covers(pin) for function in load.isolated)

    def has_isolated_all(self) -> bool:
        loads = ((self.load_at(pin), pin) for pin in self.pins | self.stack_switches)
        return all(self.is_split_for(load, pin) for load, pin in loads if load)

    def split(self, block: Block, entry: Entry, pins: set[int], changes: Changes) -> Load:
        """The isolated functions have no path yet."""
        parts = server.request(
            self.library.debugger, "split", entry.image, entry.image_size,
            self.library.slices(block, entry),
            *(f"{'^' * (pin in self.stack_switches)}{pin - entry.start}" for pin in sorted(pins)))
        shared, isolated = None, []
        for (kind, *numbers), data in parts:
            if kind == "alone":
                offset, size, shown_at = map(int, numbers)
                isolated.append(Isolated(entry.start + offset, size, shown_at, data, ""))
            else:
                shared = self.write(data, changes.load)
        return Load(entry, shared, isolated, pins, pins & self.stack_switches)

    def write(self, data: bytes, paths: list[str]) -> str:
        paths.append(scratch.write(scratch.new_path("jit"), data))
        return paths[-1]

    def load(self, block: Block, entry: Entry, pins: set[int], changes: Changes) -> Load:
        image = None if pins else Image(self.library.image(entry), entry.image)
        if image and image.start != entry.start and block.slices_offset:
            pins = {entry.start}  # It is a stand-in, where breakpoints have to be followed.
        try:
            if pins:
                return self.split(block, entry, pins, changes)
        except PluginError as problem:
            self.damage.append(problem)
        image = image or Image(self.library.image(entry), entry.image)
        return Load(entry, self.write(image.data, changes.load), [], pins, pins)

    def entries(self, block: Block) -> list[Entry]:
        if block.changes == self.changes:
            return [load.entry for load in self.loads]
        self.changes = block.changes
        found = []
        try:
            for entry in self.library.entries(block):
                found.append(entry)
        except Damage as damage:
            self.damage.append(damage)
        return found

    def reload(self, block: Block, changes: Changes) -> list[Load]:
        # An entry with no stamp is still being added, and its address may be used again.
        known = {(load.entry.address, load.entry.stamp): load for load in self.loads
                 if load.entry.stamp or block.changes == self.changes}
        pins = sorted(self.pins | self.stack_switches) if block.slices_offset else []
        loads = []
        for entry in self.entries(block):
            wanted = set(pins[bisect.bisect_left(pins, entry.start):
                              bisect.bisect_left(pins, entry.end)])
            load = known.get((entry.address, entry.stamp))
            if load and all(self.is_split_for(load, pin) for pin in wanted):
                loads.append(load)
            elif entry.image not in self.debuggers_images:
                wanted |= {function.start for function in load.isolated} if load else set()
                try:
                    loads.append(self.load(block, entry, wanted, changes))
                except Damage as damage:
                    self.damage.append(damage)
        return loads

    def update(self, block: Block, changes: Changes, departing: Collection[Isolated] = ()) -> None:
        """The departing functions are those that the library's last change has touched."""
        # A pin in a stand-in, or in code that has moved, goes to where the code now is.
        in_use = self.pinned()
        moved = next((function for function in departing if function.start == block.moved_from),
                     None)
        self.pins |= {function.start for function in in_use}
        if moved:
            self.pins = {pin for pin in self.pins if not moved.covers(pin)} | {block.moved_to}
        old = {function.path: function for function in self.isolated}
        staying = {function[:-1]: function for function in self.isolated
                   if function not in departing}
        shared = {load.shared for load in self.loads}
        self.loads = self.reload(block, changes)
        self.starts = [load.entry.start for load in self.loads]
        changes.unload += filter(None, shared - {load.shared for load in self.loads})
        arriving: list[str] = []
        for load in self.loads:
            load.isolated[:] = [function if function.path else staying.get(function[:-1])
                                or function._replace(path=self.write(function.data, arriving))
                                for function in load.isolated]
        self.isolated = [function for load in self.loads for function in load.isolated]
        gone = old.keys() - {function.path for function in self.isolated}
        self.report([old[path] for path in sorted(gone)], in_use, moved, block, arriving, changes)
        self.pins = {pin for pin in self.pins if self.function_at(pin)}
        self.stack_switches = {pin for pin in self.stack_switches if self.function_at(pin)}

    def report(self, gone: list[Isolated], in_use: list[Isolated], moved: Optional[Isolated],
               block: Block, arriving: list[str], changes: Changes) -> None:
        for function in gone:
            if function in in_use:
                successor = self.function_at(block.moved_to) if function == moved else None
                if not block.is_waiting and any(map(function.covers, self.stack_switches)):
                    successor = self.function_at(function.start)  # It has gained a mark.
                changes.departures.append(Departure(function, successor))
            else:
                changes.unload.append(function.path)
        for function in self.isolated:
            if function.path in arriving and all(function != new for _, new in changes.departures):
                overlaps = any(old.shown_at < function.shown_at + function.size
                               and function.shown_at < old.shown_at + old.size
                               for old, _ in changes.departures)
                (changes.load_last if overlaps else changes.load).append(function.path)

    def unload_all(self, changes: Changes) -> None:
        changes.unload += [load.shared for load in self.loads if load.shared]
        changes.unload += [function.path for function in self.isolated]
        self.loads, self.starts, self.isolated = [], [], []
