"""A private folder for the files that a debugger is to read. It goes when the debugger ends."""
from __future__ import annotations

import atexit
import contextlib
import functools
import itertools
import os
import shutil
import tempfile

numbers = itertools.count(1)


@functools.lru_cache(None)
def folder() -> str:
    path = os.path.realpath(tempfile.mkdtemp(prefix="jitreg-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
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
