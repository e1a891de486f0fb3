"""`jitreg load`: has `jitreg convert` make a symbol file of a runtime's files, and loads it."""
from __future__ import annotations

import os
import shlex

from . import scratch, tool
from .debugger import PluginError
from .session import Session


def load(session: Session, argument: str) -> list[str]:
    try:
        files = [os.path.expanduser(word) for word in shlex.split(argument)]
    except ValueError as error:
        raise PluginError(f"cannot read the file names: {str(error).lower()}") from None
    origin = session.debugger.origin()
    if not files and not origin:
        raise PluginError("the process is not on this machine, so name its files"
                          if session.debugger.process() else "there is no process or core")
    session.refresh()  # So that it knows the process, with which the file is to go.
    path = scratch.new_path("runtime")
    _, said = tool.run("convert", *[f"--process={origin}"] * bool(origin), "-o", path, "--", *files)
    session.replace_runtime_file(path)
    return [f"{line[:1].upper()}{line[1:]}." if not line.startswith("warning: ") else line
            for line in said]
