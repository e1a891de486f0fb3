"""One way to drive gdb and lldb.

A Debugger forwards its method calls to the class Session in in_gdb.py or in_lldb.py, which runs
inside the real debugger. Neither knows anything about JIT code.
"""
import collections
import json
import os
import select
import signal
import subprocess
from pathlib import Path

from . import tools

HERE = Path(__file__).resolve().parent

Frame = collections.namedtuple("Frame", "name file line inlined pc")


class DebuggerError(Exception):
    """The debugger refused a command."""


def command_line(name):
    serve = f"import sys; sys.path.insert(0, {str(HERE)!r}); import serve; serve.main({name!r})"
    if name == "gdb":
        return [tools.gdb()], ["-nx", "-batch", "-ex", f"python {serve}"]
    return [tools.lldb()], ["--no-lldbinit", "--batch", "-o", f"script {serve}"]


class Debugger:
    def __init__(self, name, folder, launcher=None, timeout=120):
        """launcher is a command line that takes the place of the debugger's program."""
        program, arguments = command_line(name)
        requests, self.requests = os.pipe()
        self.replies, replies = os.pipe()
        self.name = name
        self.timeout = timeout
        self.log = folder / f"{name}-{len(list(folder.glob('*.log')))}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*map(str, launcher or program), *arguments], cwd=folder, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, pass_fds=[requests, replies], start_new_session=True,
                env={**os.environ, "DRIVER_PIPES": f"{requests} {replies}"})
        os.close(requests)
        os.close(replies)

    def call(self, method, *arguments):
        os.write(self.requests, json.dumps([method, arguments], default=str).encode() + b"\n")
        reply = b""
        while not reply.endswith(b"\n"):
            ready = select.select([self.replies], [], [], self.timeout)[0]
            more = os.read(self.replies, 1 << 20) if ready else b""
            assert more, f"{self.name} {'died' if ready else 'hangs'} in {method}:\n{self.output()}"
            reply += more
        succeeded, result = json.loads(reply)
        if not succeeded:
            raise DebuggerError(f"{method}{arguments}: {result}")
        return result

    def __getattr__(self, method):
        return lambda *arguments: self.call(method, *arguments)

    def frames(self):
        return [Frame(*frame) for frame in self.call("frames")]

    def names(self):
        return [frame.name for frame in self.frames()]

    def where(self):
        """The innermost frame's name, file and line."""
        return self.frames()[0][:3]

    def select_thread(self, number):
        self.command(f"thread {'select ' * (self.name == 'lldb')}{number}")

    def pass_faults(self):
        """A JVM has faults of its own, and handles them."""
        self.command("handle SIGSEGV nostop noprint pass" if self.name == "gdb"
                     else "process handle SIGSEGV --stop false --notify false --pass true")

    def output(self):
        """All that the debugger and the program have printed."""
        return self.log.read_text(errors="replace")

    def close(self):
        os.close(self.requests)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        os.close(self.replies)
