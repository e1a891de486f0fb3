#!/usr/bin/env python3
"""Checks which folder includes which, as docs/architecture.md maps them, and the plugins' imports.
"""
import graphlib
import os
import re
import sys
from pathlib import Path
from typing import Iterator

# A folder may use its own files and the folders before it. The files at the top of a folder come
# where the folder itself is listed.
LAYERS = """
    dwarfgen/base dwarfgen/arch dwarfgen/cfi dwarfgen/unwind dwarfgen/infer dwarfgen/image
    dwarfgen/object dwarfgen/formats dwarfgen
    jitreg/base jitreg/store jitreg/debugger jitreg/objects jitreg/walk jitreg/outputs
    jitreg/outputs/jitdump jitreg/outputs/exceptions jitreg/outputs/profile jitreg
    runtimes/support runtimes runtimes/v8 runtimes/hotspot runtimes/dialects runtimes/known
    jvm
    tools/support tools/target tools/native tools/code tools/formats tools/walk tools/commands
    tools
""".split()
# These do not link the library's insides.
OUTSIDERS = ("runtimes", "jvm", "tools")
SHARED_HEADERS = {"jitreg/jitreg.h", "jitreg/outputs/settings.h"}
MOST_FILES = 42


def layer_of(path: Path) -> int:
    folder = path.parent
    while str(folder) not in LAYERS:
        folder = folder.parent
    return LAYERS.index(str(folder))


def includes_of(path: Path) -> list[Path]:
    return [Path(name) for name in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.M)
            if name not in SHARED_HEADERS]


def include_faults() -> Iterator[str]:
    for top in sorted({layer.split("/")[0] for layer in LAYERS}):
        for path in sorted(Path(top).rglob("*.[ch]")):
            for used in includes_of(path):
                if layer_of(used) > layer_of(path) or (top in OUTSIDERS
                                                       and used.parts[0] in ("jitreg", "jvm")
                                                       and used.parts[0] != top):
                    yield f"{path} may not include {used}"
    for path in sorted([*Path("examples").rglob("*.[ch]*"), *Path("bench").rglob("*.[ch]*")]):
        for used in includes_of(path):
            if str(used.parent) in LAYERS and str(used.parent) != "dwarfgen/formats":
                yield f"{path} may not include {used}"


def size_faults() -> Iterator[str]:
    for top in sorted({layer.split("/")[0] for layer in LAYERS} | {"plugin", "tests"}):
        for folder, _, names in os.walk(top):
            count = sum(name.endswith((".c", ".h", ".cc", ".py")) for name in names)
            if count > MOST_FILES:
                yield f"{folder} has {count} source files: split it"


def import_faults() -> Iterator[str]:
    for package in ["plugin/jitreg_plugin", "gdb-scripts/jitreg_gdb"]:
        imports = {
            path.stem: {name.strip() for module, names in
                        re.findall(r"^ *from \.(\w*) import (.*)", path.read_text(), re.M)
                        for name in ([module] if module else names.split(","))}
            for path in Path(package).glob("*.py")}
        try:
            graphlib.TopologicalSorter(imports).prepare()
        except graphlib.CycleError as error:
            yield f"{package} has a cycle: {', '.join(error.args[1])}"


if __name__ == "__main__":
    os.chdir(Path(__file__).resolve().parents[1])
    sys.exit("\n".join([*include_faults(), *size_faults(), *import_faults()]) or None)
