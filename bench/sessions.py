"""Runs a debugger to its end, with or without the plugin, and times it."""
from __future__ import annotations

import os
import shutil
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]


def use_command_beside(program: str) -> None:
    build = Path(program).resolve().parents[1]
    os.environ.setdefault("JITREG_COMMAND", str(build / "tools" / "jitreg"))


def session(debugger: str, fast: bool, commands: list[str], *program: object) -> tuple[float, str]:
    if debugger == "gdb":
        line = [os.environ.get("GDB", "gdb"), "-nx", "-batch", "-iex", "set breakpoint pending on"]
        line += ["-iex", f"source {SOURCE}/gdb-scripts/jitreg-gdb.py"] * fast
        line += [word for command in commands for word in ("-ex", command)] + ["--args"]
    else:
        line = [os.environ.get("LLDB") or shutil.which("lldb-19") or "lldb", "--no-lldbinit", "-b"]
        line += ["-O", f"command script import {SOURCE}/lldb/jitreg_lldb.py"] * fast
        line += [word for command in commands for word in ("-o", command)] + ["-k", "bt", "--"]
    start = time.perf_counter()
    done = subprocess.run([*line, *map(str, program)], stdin=subprocess.DEVNULL, text=True,
                          capture_output=True, env={**os.environ, "DEBUGINFOD_URLS": ""})
    return time.perf_counter() - start, done.stdout + done.stderr
