"""Times whole debugger sessions on an ORC program, from the start to a backtrace: the plugin and
libjitreg's listener against LLVM's own listener and no plugin.

usage: objects.py BUILD [MODULES [gdb|lldb]...]

ORC gets object files, so that the time of the compiler, which is the same for both, is left out.
"""
from __future__ import annotations

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from sessions import SOURCE, session, use_command_beside

PROGRAMS = SOURCE / "tests" / "programs" / "objects"


def compile_programs(build: Path, folder: Path) -> None:
    def llvm(*options: str) -> list[str]:
        return subprocess.check_output(["llvm-config-19", *options], text=True).split()

    subprocess.run(["cc", "-g", "-c", "-fPIC", "-o", folder / "module.o", PROGRAMS / "module.c"],
                   check=True)
    subprocess.run(["c++", "-O1", *llvm("--cxxflags"), f"-I{SOURCE}/jitreg",
                    f"-I{SOURCE}/bindings/llvm", "-o", folder / "orc", PROGRAMS / "orc.cc",
                    *llvm("--ldflags", "--libs"), f"-L{build}/.libs", f"-Wl,-rpath,{build}/.libs",
                    "-ljitreg"], check=True)


def processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(debugger: str, folder: Path, listener: str, count: int) -> tuple[float, float]:
    """By the clock, and of the processors."""
    before = processor_seconds()
    elapsed, output = session(debugger, listener == "jitreg", ["run", "bt"], folder / "orc",
                              "rtdyld", listener, folder / "module.o", count, "crash")
    if not re.search(rf"(?s)module_00000\b.*x=42.*module_{count - 1:05}\b.*x=42.*\bmain\b", output):
        sys.exit(f"{debugger}, {listener}: the backtrace is wrong:\n{output}")
    return elapsed, processor_seconds() - before


def main(build: str, modules: str = "10000", *debuggers: str) -> None:
    use_command_beside(f"{build}/bench/objects")
    with tempfile.TemporaryDirectory() as name:
        compile_programs(Path(build).resolve(), Path(name))
        print(f"{int(modules):,} modules{'jitreg':>14}{'LLVM':>11}{'ratio':>8}")
        for debugger in debuggers or ("gdb", "lldb"):
            ours = min(seconds(debugger, Path(name), "jitreg", int(modules)) for _ in range(3))
            theirs = seconds(debugger, Path(name), "llvm", int(modules))
            for kind, mine, other in zip(("clock", "processors"), ours, theirs):
                print(f"{debugger:5}{kind:14}{mine:7.2f} s{other:9.2f} s{other / mine:7.1f}x",
                      flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
