"""A private folder for the files that a debugger is to read. It goes when the debugger ends."""
from __future__ import annotations

import atexit
import contextlib
import functools
import itertools
import os
import shutil
import subprocess
import tempfile

# lldb never runs Python's exit handlers, and no debugger does when it is killed. So a shell, which
# is no child of the debugger, waits for the end of a pipe that only the debugger holds.
SWEEPER = """trap '' HUP INT TERM; exec 3<&0; { read -r _ <&3; command -p rm -rf -- "$1"; } &"""

numbers = itertools.count(1)


@functools.lru_cache(None)
def folder() -> str:
    path = os.path.realpath(tempfile.mkdtemp(prefix="jitreg-"))
    # As the first process of a container, gdb takes the sweeper with it.
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    watched, _held_for_good = os.pipe()
    subprocess.run(["/bin/sh", "-c", SWEEPER, "jitreg-sweeper", path], stdin=watched, cwd="/",
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    os.close(watched)
    return path


def new_path(stem: str) -> str:
    """Never the same twice, since debuggers remember files by their paths."""
    return os.path.join(folder(), f"{stem}-{next(numbers)}")


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def write(path: str, data: bytes) -> str:
    with open(path, "wb") as file:
        file.write(data)
    return path
