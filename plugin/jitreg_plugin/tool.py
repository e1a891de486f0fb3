"""Runs the jitreg command."""
from __future__ import annotations

import os
import shutil
import subprocess

from . import text
from .debugger import PluginError


def find_command() -> str:
    """The one that started the debugger, or that was installed with the plugin, or any."""
    installed = os.path.join(os.path.dirname(os.path.realpath(__file__)), "../../../bin/jitreg")
    for name in (os.environ.get("JITREG_COMMAND"), installed, "jitreg"):
        found = name and shutil.which(name)
        if found:
            return found
    raise PluginError("cannot find the jitreg command: put it on the PATH, or set "
                      "$JITREG_COMMAND to its path")


def run(command: str, *arguments: str) -> tuple[bytes, list[str]]:
    """Returns the output, and what the command had to say."""
    try:
        done = subprocess.run([find_command(), command, *arguments], stdin=subprocess.DEVNULL,
                              capture_output=True)
    except (OSError, ValueError) as error:
        raise PluginError(f"cannot run jitreg {command}: {error}") from None
    said = [text.printable(line.removeprefix(f"jitreg {command}: "))
            for line in text.decode(done.stderr).split("\n") if line]
    if done.returncode:
        raise PluginError("\n".join(said) or f"jitreg {command} ended with {done.returncode}")
    return done.stdout, said
