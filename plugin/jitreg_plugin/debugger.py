"""What the shared code needs from a debugger. It never runs code in the program."""
from __future__ import annotations

import abc
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from .program import Program

READ_SIZE = 1 << 20


class PluginError(Exception):
    """Has a message for the user."""


class Isolated(NamedTuple):
    """A function that has a symbol file to itself, or with no data, a finished object."""
    start: int
    size: int
    shown_at: int  # Where the debugger sees it: a scratch buffer while it is moved or patched.
    data: bytes
    path: str

    def shows(self, address: int) -> bool:
        return 0 <= address - self.shown_at < self.size

    def covers(self, address: int) -> bool:
        return 0 <= address - self.start < self.size or self.shows(address)


class Departure(NamedTuple):
    """What has become of an isolated function that the debugger may be using."""
    old: Isolated
    new: Optional[Isolated]  # The same code somewhere else, or None if it is gone.

    def follow(self, address: int) -> Optional[int]:
        if not self.old.shows(address):
            return address
        return address - self.old.shown_at + self.new.shown_at if self.new else None


@dataclass
class Changes:
    """Symbol files by path, and files to show for source names.

    The files of departures are in neither list. Those in `load_last` overlap one that departs."""
    unload: list[str] = field(default_factory=list)
    load: list[str] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    load_last: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)


@dataclass
class Interests:
    """What the user's breakpoints and the current command need a stop for."""
    names: set[str] = field(default_factory=set)
    lines: set[tuple[str, int, int]] = field(default_factory=set)  # The file, the first, the last.
    addresses: set[int] = field(default_factory=set)
    everything: str = ""  # Why no change may go unheard, if that is so.


class Debugger(abc.ABC):
    program: Program

    @abc.abstractmethod
    def process(self) -> int:
        """A number that differs for each run, attach, followed child and core. 0 if none."""

    @abc.abstractmethod
    def is_live(self) -> bool:
        pass

    @abc.abstractmethod
    def origin(self) -> str:
        """The path of a core, the number of a process on this machine, or else nothing."""

    @abc.abstractmethod
    def tracer(self) -> int:
        """The TracerPid that the program sees, if it would outlive the debugger. Otherwise 0."""

    @abc.abstractmethod
    def read(self, address: int, size: int) -> Optional[bytes]:
        pass

    def read_in_parts(self, address: int, size: int) -> Optional[bytes]:
        """For a size that may be damaged: only what is there gets any memory."""
        parts = []
        for offset in range(0, size, READ_SIZE):
            part = self.read((address + offset) % (1 << 64), min(READ_SIZE, size - offset))
            if part is None:
                return None
            parts.append(part)
        return b"".join(parts)

    @abc.abstractmethod
    def write(self, address: int, data: bytes) -> bool:
        pass

    @abc.abstractmethod
    def address_of(self, expression: Optional[str]) -> Optional[int]:
        """None stands for an address inside the selected frame's current instruction."""

    @abc.abstractmethod
    def blocks(self) -> list[int]:
        """The address of each .jitreg.block section."""

    @abc.abstractmethod
    def own_images(self) -> set[int]:
        """The addresses of the images that the debugger loaded through the JIT interface."""

    @abc.abstractmethod
    def release_images(self, images: set[int]) -> bool:
        """Unloads some of those, if the debugger can."""

    @abc.abstractmethod
    def is_using_frames(self) -> bool:
        """Whether a step or a watchpoint depends on the symbols of a frame."""

    @abc.abstractmethod
    def frame_addresses(self) -> set[int]:
        """At a stop, an address in each frame that the next command may depend on."""

    @abc.abstractmethod
    def stack_addresses(self) -> set[int]:
        """At a stop, an address in each frame that the user is likely to look at."""

    @abc.abstractmethod
    def apply(self, changes: Changes) -> None:
        pass

    @abc.abstractmethod
    def obstacle(self) -> str:
        """Why fast mode cannot be right now, if that is so."""

    def is_replaying(self) -> bool:
        """Whether a write to memory could spoil a recording."""
        return False

    @abc.abstractmethod
    def listen(self, on: bool) -> None:
        """Keeps a breakpoint in each .jitreg.notify section, which calls Session.notified()."""

    @abc.abstractmethod
    def interests(self) -> Interests:
        pass

    @abc.abstractmethod
    def has_function(self, name: str) -> bool:
        pass

    @abc.abstractmethod
    def break_on_deopt(self, where: str | int, pattern: str) -> int:
        """Sets a breakpoint on a function's name or address, and returns its number."""

    @abc.abstractmethod
    def warn(self, message: str) -> None:
        pass
