"""The code of `jitreg load` for the other commands, as `jitreg inspect` reads it back."""
from __future__ import annotations

import functools
import json
from typing import Any

from . import tool
from .deopts import Event
from .image import Call, Deopt, Function, Image, Inline
from .session import Session


class Inspected(Image):
    """Stands in for the image of one function."""

    def __init__(self, facts: Any) -> None:
        self.address = int(facts["start"], 16)
        self.rows = [(row["offset"], row["inlined"], row["line"], row["column"])
                     for row in facts["lines"]]
        self.calls = [Inline(facts["name"], facts["file"] or "", 0, facts["line"], 0, 0)] + [
            Inline(call["name"], call["file"] or "", call["parent"], call["line"],
                   call["call_line"], call["call_column"]) for call in facts["inlines"]]
        self.points = [
            Deopt(point["id"], point["offset"], point["reason"] or "", point["kind"],
                  [Call(call["name"], call["file"] or "", call["line"], call["column"])
                   for call in point["stack"]]) for point in facts["deopts"]]

    def inlines(self, function: Function) -> list[Inline]:
        return self.calls

    def stack_at(self, function: Function, offset: int) -> list[Call]:
        rows = [(0, 0, 0, 0), *(row for row in self.rows if row[0] <= offset)]
        return self.stack(self.calls, *rows[-1][1:])

    def deopts(self, function: Function) -> list[Deopt]:
        return self.points


def function_of(facts: Any) -> Function:
    image = Inspected(facts)
    return Function(image.address, facts["size"], facts["name"], facts["kind"], facts["unwind"],
                    facts["file"] or "", facts["line"], len(facts["inlines"]), len(image.points),
                    image, image.address, 0)


@functools.lru_cache(1)
def read(path: str) -> list[Function]:
    """Each function has a line of the output, so that not all of it need be parsed at once."""
    lines = tool.run("inspect", "--json", path)[0].split(b"\n")
    return [function_of(json.loads(line.rstrip(b","))) for line in lines[1:-2]]


def functions(session: Session) -> list[Function]:
    return read(session.runtime_file) if session.runtime_file else []


def events(session: Session) -> list[Event]:
    """A runtime tells of a deopt point only when it is taken, and ids count those."""
    return sorted(Event(point.id, 1, function.start, point.id, point.offset, point.kind,
                        function.kind, point.reason, point.stack, len(point.stack))
                  for function in functions(session) for point in function.image.deopts(function))
