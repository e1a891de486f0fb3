"""What the shared code needs from a debugger. It never runs code in the program."""
from __future__ import annotations

import abc
from dataclasses import dataclass, field
from typing import Optional


class PluginError(Exception):
    """Has a message for the user."""


@dataclass
class Changes:
    """Symbol files by path, in the order of these fields, and files to show for source names."""
    unload: list[str] = field(default_factory=list)
    load: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)


@dataclass
class Wishes:
    """What the user's breakpoints and the current command need a stop for."""
    names: set[str] = field(default_factory=set)
    lines: set[tuple[str, int]] = field(default_factory=set)
    addresses: set[int] = field(default_factory=set)
    everything: str = ""  # Why no change may go unheard, if that is so.


class Debugger(abc.ABC):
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
    def apply(self, changes: Changes) -> None:
        pass

    @abc.abstractmethod
    def obstacle(self) -> str:
        """Why fast mode cannot be right now, if that is so."""

    @abc.abstractmethod
    def listen(self, on: bool) -> None:
        """Keeps a breakpoint in each .jitreg.notify section, which calls Session.notified()."""

    @abc.abstractmethod
    def wishes(self) -> Wishes:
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
