"""Adds the commands, the frame filter and the event handlers to gdb."""
from __future__ import annotations

from typing import Optional

import gdb
from jitreg_plugin import commands
from jitreg_plugin.debugger import PluginError

from . import events, frames, run, runtime_frames
from .debugger import current


class Prefix(gdb.Command):
    def __init__(self) -> None:
        self.__doc__ = commands.SUMMARY
        super().__init__("jitreg", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f'Undefined jitreg command: "{argument}".  Try "help jitreg".')
        gdb.execute("help jitreg")


class Subcommand(gdb.Command):
    def __init__(self, command: commands.Command) -> None:
        summary, _, details = command.help.partition("\n")
        self.__doc__ = f"{summary}\nUsage: {command.usage()}\n{details}".rstrip()
        self.command = command
        super().__init__(f"jitreg {command.name}", gdb.COMMAND_STATUS)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            run.write(self.command.execute(current().session, argument))
        except PluginError as error:
            raise gdb.GdbError(f"jitreg: {error}") from None
        if self.command.changes_frames:
            runtime_frames.view().update()

    def complete(self, text: str, word: Optional[str]) -> list[str] | int:
        """gdb replaces only the last word, and a name may have several."""
        if self.command.quoted:
            return gdb.COMPLETE_FILENAME
        if word is None:
            return []
        return [choice[len(text) - len(word):]
                for choice in self.command.complete(current().session, text)]


Prefix()
for each in commands.COMMANDS:
    Subcommand(each)
gdb.frame_filters[frames.KindFilter.name] = frames.KindFilter()
events.connect()
runtime_frames.connect()
