"""`jitreg load`: has `jitreg convert` make a symbol file of a runtime's files, and loads it."""
from __future__ import annotations

import os
import shlex
import shutil
import subprocess

from . import scratch, text
from .debugger import PluginError
from .session import Session

PREFIX = "jitreg convert: "


def find_command() -> str:
    """The one that started the debugger, or that was installed with the plugin, or any."""
    installed = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../../../bin/jitreg")
    for name in (os.environ.get("JITREG_COMMAND"), installed, "jitreg"):
        found = name and shutil.which(name)
        if found:
            return found
    raise PluginError("cannot find the jitreg command: put it on the PATH, or set "
                      "$JITREG_COMMAND to its path")


def convert(arguments: list[str]) -> list[str]:
    """Returns what the command had to say."""
    try:
        done = subprocess.run([find_command(), "convert", *arguments], stdin=subprocess.DEVNULL,
                              capture_output=True)
    except (OSError, ValueError) as error:
        raise PluginError(f"cannot run jitreg convert: {error}") from None
    said = [text.printable(line.removeprefix(PREFIX))
            for line in text.decode(done.stderr).split("\n") if line]
    if done.returncode:
        raise PluginError("\n".join(said) or f"jitreg convert ended with {done.returncode}")
    return said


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
    said = convert([*[f"--process={origin}"] * bool(origin), "-o", path, "--", *files])
    older, session.runtime_file = session.runtime_file, path
    session.load_symbol_file(path, replacing=older)
    if older:
        scratch.remove(older)
    return [f"{line[:1].upper()}{line[1:]}." if not line.startswith("warning: ") else line
            for line in said]
