"""What a walk of the stacks needs from a debugger, besides memory."""
from __future__ import annotations

import abc
from typing import NamedTuple, Optional


class Machine(NamedTuple):
    number: int  # ELF's.
    pc: str
    sp: str
    thread_pointer: str
    general: list[str]  # In DWARF's order.


X86_64 = Machine(62, "rip", "rsp", "fs_base", [*"rax rdx rcx rbx rsi rdi rbp rsp".split(),
                                               *(f"r{number}" for number in range(8, 16))])
AARCH64 = Machine(183, "pc", "sp", "tpidr", [*(f"x{number}" for number in range(31)), "sp"])
RISCV64 = Machine(243, "pc", "sp", "tp", [f"x{number}" for number in range(32)])


class Thread(NamedTuple):
    """Where a walk starts."""
    id: int
    thread_pointer: int
    pc: int
    general: list[Optional[int]]
    is_in_call: bool = False  # pc is a return address.


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    rights: str
    path: str


class Program(abc.ABC):
    @abc.abstractmethod
    def machine(self) -> Optional[Machine]:
        pass

    @abc.abstractmethod
    def threads(self, machine: Machine, only: int = 0) -> list[Thread]:
        """Those that stand still, or only the one with that id."""

    @abc.abstractmethod
    def libraries_stamp(self) -> object:
        """Changes when a library comes."""

    @abc.abstractmethod
    def mappings(self) -> list[Mapping]:
        """Of a process on another machine, in order of address."""

    @abc.abstractmethod
    def sysroot(self) -> str:
        pass
