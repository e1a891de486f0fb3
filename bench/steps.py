"""Times steps and watchpoints during which code is added, with the plugin and without it.

usage: steps.py PROGRAM [gdb|lldb]...
"""
from __future__ import annotations

import re
import sys
from typing import NamedTuple

from sessions import session, use_command_beside

COUNTS = (100, 2000)


class Case(NamedTuple):
    title: str
    setup: dict[str, str]  # For each debugger.
    command: str
    ends_in: str  # The function of the innermost frame.


CASES = (
    Case("step into new code", {
        "gdb": "skip function compile",
        "lldb": "settings set target.process.thread.step-avoid-regexp ^compile"}, "step", r"f\d+"),
    Case("next", {"gdb": "echo", "lldb": "version"}, "next", "measured"),
    Case("watch a local", {"gdb": "watch local", "lldb": "watchpoint set variable local"},
         "continue", "measured"),
    Case("watch a global", {"gdb": "watch global", "lldb": "watchpoint set variable global"},
         "continue", "measured"),
)


def seconds(debugger: str, program: str, case: Case, has_plugin: bool, count: int) -> float:
    """The debugger's start is left out."""
    clock = ("python" if debugger == "gdb" else "script") + \
        " import time; print('clock', time.perf_counter())"
    output = session(debugger, has_plugin, ["b measured", "run", "next", case.setup[debugger],
                                            clock, case.command, clock, "bt"], program, count)[1]
    times = re.findall(r"^clock ([\d.]+)", output, re.M)
    if len(times) != 2 or not re.search(rf"#0\b.*\b{case.ends_in}\b", output.split("clock")[-1]):
        sys.exit(f"{debugger}, {case.title}: it has ended elsewhere:\n{output}")
    return float(times[1]) - float(times[0])


def main(program: str, *debuggers: str) -> None:
    use_command_beside(program)
    print(f"{'functions added':24}" + "".join(f"{count:9,}{'plain':>9}{'ratio':>7}"
                                              for count in COUNTS))
    for debugger in debuggers or ("gdb", "lldb"):
        for case in CASES:
            row = f"{debugger:5}{case.title:19}"
            for count in COUNTS:
                ours, plain = (seconds(debugger, program, case, has_plugin, count)
                               for has_plugin in (True, False))
                row += f"{ours:7.3f} s{plain:7.3f} s{plain / ours:6.1f}x"
            print(row, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
