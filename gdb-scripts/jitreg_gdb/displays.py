"""Keeps the user's displays, with their numbers, although remove-symbol-file deletes them all.

gdb cannot make a display with a given number. So when displays first have to outlive a file, the
plugin takes them over, together with the commands for them.
"""
from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Callable, Optional

import gdb

from . import run

ELSEWHERE = " (cannot be evaluated in the current context)"
ROW = re.compile(rf"^(\d+):\s+([yn])  (?:/(\w+) )?(.*?)({re.escape(ELSEWHERE)})?$", re.M)
NAME = re.compile(r"(?<![\w$.>])[A-Za-z_]\w*")


@dataclass
class Display:
    format: str
    expression: str
    is_enabled: bool
    function: Optional[str]  # Whose locals it uses: "" for none, None if that is not yet known.


displays: dict[int, Display] = {}
last_number = 0
is_taken_over = False


def function_of_locals(expression: str) -> str:
    try:
        frame = gdb.selected_frame()
        symbols = [gdb.lookup_symbol(name, frame.block())[0] for name in NAME.findall(expression)]
    except (gdb.error, RuntimeError):
        return ""
    is_local = any(symbol and (symbol.needs_frame or symbol.is_argument) for symbol in symbols)
    return frame.name() or "" if is_local else ""


def is_in_scope(display: Display) -> bool:
    if display.function == "":
        return True
    function = function_of_locals(display.expression)
    display.function = display.function or function or None
    return function == display.function


def show(number: int) -> None:
    display = displays[number]
    if not display.is_enabled or not is_in_scope(display):
        return
    letters = f"/{display.format} " if display.format else ""
    is_memory = bool(re.search("[is]", display.format))
    try:
        value = run.output_of(f"{'x' if is_memory else 'output'} {letters}{display.expression}")
    except gdb.error as error:
        value = f"<error: {error}>"
    if is_memory:
        letters = f"/{re.sub('^1(?![0-9])|b', '', display.format)} "
        parting = "\n" if re.search(r"[\di]", letters) else "  "
        run.write(f"{number}: x{letters}{display.expression}{parting}{value.rstrip()}\n")
    else:
        run.write(f"{number}: {letters}{display.expression} = {value}\n")


def show_at(event: gdb.StopEvent) -> None:
    hits = getattr(event, "breakpoints", ())
    if not hits or not all(point.silent or (point.commands or "").startswith("silent\n")
                           for point in hits if point.is_valid()) \
            or not any(point.is_valid() for point in hits):
        for number in list(displays):
            show(number)


def add(argument: str) -> None:
    global last_number
    parts = re.fullmatch(r"(?:/(\w+)\s*)?(.*)", argument.strip(), re.S)
    assert parts
    if not parts[2]:
        for number in list(displays):
            show(number)
        return
    try:
        run.output_of(f"whatis {parts[2]}")
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from None
    last_number += 1
    letters = re.sub(r"^(\d*)b?([is])$", lambda found: f"{found[1] or 1}b{found[2]}",
                     parts[1] or "")
    displays[last_number] = Display(letters, parts[2], True, function_of_locals(parts[2]))
    show(last_number)


def chosen(argument: str) -> list[int]:
    numbers = [] if argument else list(displays)
    for word in argument.split():
        ends = re.fullmatch(r"(\d+)(?:-(\d+))?", word)
        if not ends:
            raise gdb.GdbError("Arguments must be display numbers.")
        found = [number for number in displays if int(ends[1]) <= number <= int(ends[2] or ends[1])]
        if not found:
            run.write(f"No display number {word}.\n")
        numbers += found
    return numbers


def remove(argument: str) -> None:
    for number in chosen(argument):
        displays.pop(number, None)


def enable(argument: str, is_enabled: bool) -> None:
    for number in chosen(argument):
        displays[number].is_enabled = is_enabled


def describe(argument: str) -> None:
    run.write("Auto-display expressions now in effect:\nNum Enb Expression\n" if displays
              else "There are no auto-display expressions now.\n")
    for number, display in displays.items():
        run.write(f"{number}:   {'y' if display.is_enabled else 'n'}  "
                  f"{f'/{display.format} ' * bool(display.format)}{display.expression}"
                  f"{ELSEWHERE * (not is_in_scope(display))}\n")


class Replacement(gdb.Command):
    def __init__(self, name: str, action: Callable[[str], None]) -> None:
        self.__doc__, self.action = run.output_of(f"help {name}").rstrip(), action
        super().__init__(name, gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        self.action(argument)


def take_over() -> None:
    """Call before a symbol file is removed."""
    global is_taken_over, last_number
    rows = [] if is_taken_over else ROW.findall(run.output_of("info display"))
    for number, state, letters, expression, is_elsewhere in rows:
        displays[int(number)] = Display(letters, expression, state == "y",
                                        None if is_elsewhere else function_of_locals(expression))
    if rows:
        is_taken_over, last_number = True, max(displays)
        Replacement("display", add)
        Replacement("info display", describe)
        Replacement("undisplay", remove)
        Replacement("delete display", remove)
        Replacement("enable display", lambda argument: enable(argument, True))
        Replacement("disable display", lambda argument: enable(argument, False))
