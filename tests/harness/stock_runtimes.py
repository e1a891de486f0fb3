"""Runs stock runtimes up to a known stack, and has a debugger with the plugin look at them."""
import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

from . import command, plugins, programs, tools


def wait_until_ready(process):
    assert process.stdout.readline() == b"ready\n"
    while Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] != "S":
        assert process.poll() is None
        time.sleep(0.01)


def files_in_tmp(pid):
    return [Path(f"/tmp/perf-{pid}.map"), Path(f"/tmp/jit-{pid}.dump")]


@contextlib.contextmanager
def waiting(folder, *words):
    """Gives the process once it has said "ready". Its cores and its files in /tmp go after it."""
    process = subprocess.Popen(list(map(str, words)), cwd=folder, stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, bufsize=0, preexec_fn=programs.allow_cores)
    try:
        wait_until_ready(process)
        yield process
    finally:
        process.kill()  # No wait: that would hang for as long as a debugger is attached.
        for path in [*files_in_tmp(process.pid), *folder.glob("core*")]:
            path.unlink(missing_ok=True)


def end_child(pid):
    """For a process that one of these has forked."""
    os.kill(pid, signal.SIGKILL)
    for path in files_in_tmp(pid):
        path.unlink(missing_ok=True)


def crash(process, folder, by="ABRT"):
    """Returns the core that the kernel wrote, or gdb if the system sends cores elsewhere. A
    runtime that handles SIGABRT is ended by "KILL", and gdb writes its core."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if by == "KILL" or not pattern.startswith("core") \
            or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        tools.run(tools.gdb(), "-nx", "-batch", "-p", process.pid, "-ex", "gcore core", cwd=folder)
    process.send_signal(signal.Signals[f"SIG{by}"])
    process.wait(120)
    return next(folder.glob("core*"))


def with_plugin(start_debugger, name, monkeypatch):
    monkeypatch.setenv("JITREG_COMMAND", str(command.path()))
    debugger = start_debugger(name)
    debugger.command(plugins.LOAD[name])
    debugger.command("jitreg frames off")  # What is read from memory would hide what is loaded.
    if name == "lldb":
        debugger.command("settings set target.preload-symbols false")
    return debugger


def open_core(debugger, program, core):
    debugger.load(os.path.realpath(program))
    debugger.open_core(str(core))


def reaches_main(names):
    """main often ends in a jump, which leaves no frame of its own."""
    return any(name and "libc_start" in name for name in names)
