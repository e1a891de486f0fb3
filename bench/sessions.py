"""Runs a command, or a debugger with or without the plugin, to its end, and times it."""
from __future__ import annotations

import os
import resource
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]


def use_command_beside(program: str) -> None:
    build = Path(program).resolve().parents[1]
    os.environ.setdefault("JITREG_COMMAND", str(build / "tools" / "jitreg"))


def allow_cores() -> None:
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))


def timed(*command: object, repeats: int = 1, check: bool = True,
          **options: Any) -> tuple[float, subprocess.CompletedProcess[str]]:
    """The shortest time in seconds, and the last run."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, check=check,
                              capture_output=True, text=True, errors="replace", **options)
        times.append(time.perf_counter() - start)
    return min(times), done


def debug(debugger: str, fast: bool, commands: list[str], *arguments: object) -> tuple[float, str]:
    if debugger == "gdb":
        line = [os.environ.get("GDB", "gdb"), "-nx", "-batch", "-iex", "set breakpoint pending on"]
        line += ["-iex", f"source {SOURCE}/gdb-scripts/jitreg-gdb.py"] * fast
        line += [word for command in commands for word in ("-ex", command)]
    else:
        line = [os.environ.get("LLDB") or shutil.which("lldb-19") or "lldb", "--no-lldbinit", "-b"]
        line += ["-O", f"command script import {SOURCE}/lldb/jitreg_lldb.py"] * fast
        line += [word for command in commands for word in ("-o", command)]
        line += ["-k", "bt", "-k", "quit"]
    seconds, done = timed(*line, *arguments, check=False, env={**os.environ, "DEBUGINFOD_URLS": ""})
    return seconds, done.stdout + done.stderr


def session(debugger: str, fast: bool, commands: list[str], *program: object) -> tuple[float, str]:
    return debug(debugger, fast, commands, "--args" if debugger == "gdb" else "--", *program)
