"""Talks to `jitreg serve`, which lasts for the debugger's run. docs/serve.md has the protocol.
"""
from __future__ import annotations

import contextlib
import subprocess
from typing import NamedTuple, Optional

from . import text, tool
from .debugger import Debugger, PluginError

GREETING = b"jitreg serve 1\n"

process: Optional[subprocess.Popen[bytes]] = None
why_not = ""


class Part(NamedTuple):
    words: list[str]
    data: bytes


def stop() -> None:
    global process
    if process:
        process.kill()
        with contextlib.suppress(OSError):
            process.communicate()
    process = None


def start() -> subprocess.Popen[bytes]:
    global process
    if process:
        return process
    try:
        # In a session of its own, since an interrupt at the terminal is for the debugger.
        process = subprocess.Popen([tool.find_command(), "serve"], stdin=subprocess.PIPE, cwd="/",
                                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                   start_new_session=True)
    except (OSError, ValueError) as error:
        raise PluginError(f"cannot run jitreg serve: {error}") from None
    if not process.stdout or process.stdout.readline() != GREETING:
        stop()
        raise PluginError("the jitreg command is of another version than the plugin")
    return process


def obstacle() -> str:
    """Why there is no server, if that is so."""
    global why_not
    if not why_not:
        try:
            start()
        except PluginError as error:
            why_not = str(error)
    return why_not


def converse(debugger: Debugger, message: bytes) -> tuple[list[Part], str]:
    server = start()
    assert server.stdin and server.stdout
    parts = []
    while True:
        server.stdin.write(message)
        server.stdin.flush()
        line = text.decode(server.stdout.readline()).rstrip("\n")
        kind, *words = line.split(" ")
        message = b""
        if kind == "read":
            data = debugger.read_in_parts(int(words[0], 0), int(words[1]))
            message = b"-" if data is None else b"+" + data
        elif kind == "part":
            parts.append(Part(words[1:], server.stdout.read(int(words[0]))))
        elif kind in ("done", "error"):
            return parts, " ".join(words)
        else:
            raise BrokenPipeError


def request(debugger: Debugger, *words: object) -> list[Part]:
    """The words are numbers, or text with no white space."""
    try:
        parts, error = converse(debugger, text.encode(" ".join(map(str, words)) + "\n"))
    except OSError:
        stop()
        raise PluginError(f"jitreg serve has ended in the request {words[0]}") from None
    except BaseException:  # An interrupt leaves the conversation half done.
        stop()
        raise
    if error:
        raise PluginError(text.printable(error))
    return parts
