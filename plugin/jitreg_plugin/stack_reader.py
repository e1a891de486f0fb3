"""Has the server walk the stacks of a runtime that describes nothing, such as node or a JVM.

docs/serve.md has the requests. A program with no such runtime is asked about once, and again only
when its libraries change.
"""
from __future__ import annotations

from typing import NamedTuple, Optional, Sequence

from . import server, text
from .debugger import Debugger, PluginError
from .program import Machine, Thread
from .stacks import Call, Stack, stack_of


class Symbol(NamedTuple):
    address: int
    size: int
    call: Call
    samples: Sequence[tuple[int, int]] = ()  # The threads and levels to take unwind rules from.


def hexadecimal(words: str) -> str:
    return text.encode(words).hex() or "-"


class StackReader:
    is_wanted = True  # What the user asked for. It holds for every program.
    served: tuple[object, ...] = ()  # The server has one target at a time.

    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.program = debugger.program
        self.is_remote = False
        self.plain: tuple[int, object] = (0, None)  # A process and libraries with no runtime.
        self.said: set[tuple[int, str]] = set()
        self.parsed: dict[bytes, Stack] = {}  # Most threads are as they were at the last stop.

    def say(self, message: str) -> None:
        if (self.debugger.process(), message) not in self.said:
            self.said.add((self.debugger.process(), message))
            self.debugger.warn(f"jitreg: {text.printable(message)}")

    def request(self, *words: object) -> dict[str, bytes]:
        parts = server.request(self.debugger, *words)
        for part in parts:
            if part.words == ["message"]:
                self.say(text.decode(part.data))
        return {part.words[0]: part.data for part in parts}

    def choose_target(self, machine: Machine) -> None:
        served = (self, self.debugger.process(), self.program.sysroot(), server.start())
        if served == StackReader.served:
            return
        StackReader.served, origin = (), self.debugger.origin()
        self.is_remote = not origin
        target = (("remote", machine.number) if self.is_remote else ("process", origin)
                  if self.debugger.is_live() else ("core", hexadecimal(origin)))
        self.request("target", *target, hexadecimal(self.program.sysroot()))
        StackReader.served = served

    def begin_stop(self) -> tuple[Machine, dict[str, bytes]]:
        if not self.debugger.process():
            raise PluginError("there is no process or core")
        machine = self.program.machine()
        if not machine:
            raise PluginError("jitreg does not support this machine")
        self.choose_target(machine)
        mappings = self.program.mappings() if self.is_remote else []
        return machine, self.request("stopped", *(
            word for mapping in mappings for word in (*mapping[:-1], hexadecimal(mapping.path))))

    def walk(self, thread: Thread) -> bytes:
        return self.request("walk", thread.id, thread.thread_pointer,
                            f"{'^' * thread.is_in_call}{thread.pc}",
                            *("-" if value is None else value for value in thread.general)
                            )["thread"]

    def find_runtime(self) -> Optional[Machine]:
        """Begins a stop, if there is a runtime to read. Other programs never hear a word."""
        state = (self.debugger.process(), self.program.libraries_stamp())
        if not self.is_wanted or not state[0] or state == self.plain:
            return None
        try:
            machine, found = self.begin_stop()
        except PluginError:
            found = {}
        if "runtime" in found:
            return machine
        if "unreadable" not in found:  # Such a one may only be starting.
            self.plain = state
        return None

    def runtime_stacks(self, only: int = 0) -> list[Stack]:
        """Of all threads or one, in the server's order. None at all if there is no runtime."""
        machine = self.find_runtime()
        reports = list(map(self.walk, self.program.threads(machine, only))) if machine else []
        self.parsed = {report: self.parsed.get(report) or stack_of(report) for report in reports}
        return [self.parsed[report] for report in reports]

    def stack_from(self, thread: Thread) -> Stack:
        self.begin_stop()
        return stack_of(self.walk(thread))

    def numbering(self) -> object:
        """The numbers of scripts hold for as long as this is the same."""
        return StackReader.served

    def script_text(self, script: int) -> Optional[bytes]:
        try:
            return self.request("script", script)["script"]
        except PluginError:
            return None

    def symbol_file(self, symbols: list[Symbol]) -> bytes:
        return self.request("symbols", *(
            word for address, size, call, samples in symbols for word in (
                hexadecimal(call.title), hexadecimal(call.file), address, size, call.line,
                call.column, len(samples), *(number for pair in samples for number in pair))
        ))["symbols"]

    def printed_stacks(self, form: str) -> str:
        machine, _ = self.begin_stop()
        threads = self.program.threads(machine)
        stacks = [stack_of(self.walk(thread)) for thread in threads]
        # A runtime's files can take seconds to read.
        if not all(map(Stack.is_whole, stacks)):
            self.request("logs")
            for thread in threads:
                self.walk(thread)
        return text.decode(self.request("stacks", form)["stacks"])
