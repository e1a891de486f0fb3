#!/usr/bin/env python3
"""Writes the library as jitreg.c and jitreg.h.

usage: generate.py FOLDER VERSION
"""
import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterator

import parts
from units import PUBLIC_HEADER, Item, Unit

ROOT = Path(__file__).resolve().parents[1]
HOST_HEADER = "dwarfgen/arch/host-architecture.h"


def read_architectures() -> dict[str, str]:
    """The macro that tells of each, by the name that its files have."""
    found = re.findall(r"defined\((\w+)\).*\n#define HOST_ARCHITECTURE \(&architecture_(\w+)\)",
                       (ROOT / HOST_HEADER).read_text())
    return {name.replace("_", "-"): macro for macro, name in found}


def under(condition: str, text: str) -> str:
    return f"\n#if {condition}\n{text.strip()}\n#endif\n" if condition and text.strip() else text


class Writer:
    def __init__(self, unit: Unit, architectures: dict[str, str]) -> None:
        self.unit = unit
        self.conditions = parts.conditions(unit)
        self.architectures = architectures

    def item_text(self, item: Item) -> str:
        if item.included():
            stays = self.unit.is_for_one_host(item.included())
            return self.file_text(item.included()) if stays else ""
        return self.unit.text_of(item)

    def file_text(self, path: str) -> str:
        """Only functions and variables cost anything, so the rest is there for every choice."""
        def is_free(item: Item) -> bool:
            is_type = item.piece.other_names and not item.piece.objects
            return bool(item.piece.directive
                        or (is_type and not any(symbol.is_object for symbol in item.uses)))

        def condition(item: Item) -> str:
            return "" if is_free(item) else self.conditions[item]

        items = [item for item in self.unit.files[path] if item in self.conditions or is_free(item)]
        if path.endswith(".c") and not any(item in self.conditions for item in items):
            return ""
        return f"\n/* ---- {path} */\n" + "".join(
            under(key, "".join(map(self.item_text, run)))
            for key, run in itertools.groupby(items, condition))

    def file_condition(self, path: str) -> str:
        if path == "jitreg/debugger/protocol.c":
            return "!defined(JITREG_NO_DESCRIPTOR)"
        return "".join(f"defined({macro})" for name, macro in self.architectures.items()
                       if name in path)

    def files_text(self, suffix: str) -> Iterator[str]:
        """A stand-in may be for an inline function, so they come before all that could call it."""
        for path in sorted(self.unit.files, key=lambda path: path not in parts.STAND_INS):
            is_elsewhere = path == HOST_HEADER or self.unit.is_for_one_host(path)
            if path.endswith(suffix) and not is_elsewhere:
                yield under(self.file_condition(path), self.file_text(path))


def generate(version: str) -> str:
    architectures = read_architectures()
    stubs = subprocess.check_output(
        ["awk", "-f", "packaging/unsupported/stubs.awk", PUBLIC_HEADER], cwd=ROOT, text=True)
    unit = Unit(ROOT, list(architectures))
    for path in sorted([*ROOT.glob("dwarfgen/**/*.c"), *ROOT.glob("jitreg/**/*.c")]):
        unit.add(str(path.relative_to(ROOT)))
    unit.add(parts.STAND_INS[0], (ROOT / f"{parts.STAND_INS[0]}.in").read_text())
    unit.add(parts.STAND_INS[1], stubs)
    unit.link()

    template = (ROOT / "amalgamation" / "template.c.in").read_text()
    writer = Writer(unit, architectures)
    fields = {
        "VERSION": version,
        "LICENSE": re.sub(r"(?m)^", " * ", (ROOT / "LICENSE").read_text().strip()),
        "HOST": writer.file_text(HOST_HEADER),
        "STUBS": stubs.replace(f'#include "{PUBLIC_HEADER}"', ""),
        "HEADERS": "".join(writer.files_text(".h")),
        "SOURCES": "".join(writer.files_text(".c")),
    }
    text = re.sub(r"@(\w+)@", lambda field: fields[field[1]], template)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)[ \t]+$", "", text))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    source = generate(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(ROOT / PUBLIC_HEADER, folder / "jitreg.h")
    (folder / "jitreg.c").write_text(source)
