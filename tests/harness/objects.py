"""Finished objects: the programs in tests/programs/objects."""
import re
from pathlib import Path
from typing import Iterator

from . import debuggers, programs, stacks, tools

SOURCE = "objects/module.c"


def module(build: programs.Builder, *options: str, compiler: str | None = None) -> Path:
    return build(SOURCE, "-c", "-fno-stack-protector", "-fomit-frame-pointer", *options, link=None,
                 sanitized=False, compiler=compiler)


def host(build: programs.Builder) -> Path:
    return build("objects/host.c", "-O0", "-ldl")


def name(number: int) -> str:
    return f"module_{number:05}"


def line(place: str) -> int:
    return stacks.line_marked(SOURCE, place)


def calls_in(*numbers: int) -> list[tuple[str, str, int]]:
    """The name, file and line of each call in the frames of these modules."""
    return [call for number in numbers for file in [f"{name(number)}.c"]
            for call in [("relay", file, line("relay")), (name(number), file, line("module"))]]


def line_of_call() -> int:
    return stacks.line_marked("objects/host.c", "take_step")


def calls_in_report(report: list[str]) -> list[tuple[str, str, int]]:
    found = (re.search(r"(\w+) at \S*(module_\d+\.c):(\d+)", text) for text in report)
    return [(call[1], call[2], int(call[3])) for call in found if call]


def is_whole(report: list[str]) -> bool:
    return "libc.so" in report[-2] and "no caller" not in report[-1]


def assert_shows_chain(debugger: debuggers.Debugger, *numbers: int) -> None:
    """The modules are on the stack, the innermost first, and each has its struct."""
    frames = [frame[:3] for frame in debugger.frames() if (frame.file or "").startswith("module_")]
    assert frames == calls_in(*numbers) and "main" in debugger.names(), debugger.frames()
    for number in numbers:
        debugger.select(debugger.names().index(name(number)))
        printed = debugger.command("print order" if debugger.name == "gdb" else "frame var order")
        assert re.search(r"count = 42,?\s+sizes = \W+(0] = )?3\W+(1] = )?4", printed), printed


def fuzz_seeds(folder: Path, build: programs.Builder) -> Iterator[bytes]:
    for compiler, options in [("gcc", "-gdwarf-5 -O2"), ("gcc", "-gdwarf-3"),
                              ("clang", "-gdwarf-5"),
                              ("clang", "-gdwarf-4 -fno-asynchronous-unwind-tables")]:
        tools.run("objcopy", "--change-section-address=.text=0x10000",
                  module(build, *options.split(), compiler=compiler), folder / "placed")
        yield (folder / "placed").read_bytes()
