"""Finished objects: the programs in tests/programs/objects."""
from pathlib import Path

from . import programs, stacks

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
