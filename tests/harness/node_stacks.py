"""Stops node in known stacks, and compares what `jitreg stack` finds with V8's own view."""
import collections
import contextlib
import json
import struct
import subprocess
import time
from pathlib import Path

from . import command, programs, tools, v8_logs

STOPS = programs.PROGRAMS / "runtimes" / "node-stops.js"
BUSY = programs.PROGRAMS / "runtimes" / "node-busy.js"
PROBE = tools.BUILD / "tests" / "runtimes" / "node-probe"
FLAGS = ["--allow-natives-syntax", "--expose-gc"]

Tally = collections.namedtuple("Tally", "count verdict tier name")


def has_maglev():
    setting = tools.run(v8_logs.node(), "-p", "+process.config.variables.v8_enable_maglev")
    return setting.stdout == "1\n"


def await_read(process):
    """Until one of its threads waits for standard input."""
    def is_reading(task):
        with contextlib.suppress(OSError):
            return (task / "syscall").read_text().startswith("0 0x0 ")

    while not any(map(is_reading, Path(f"/proc/{process.pid}/task").iterdir())):
        assert process.poll() is None
        time.sleep(0.005)


@contextlib.contextmanager
def stopped(scenario, *flags, node=None, arguments=()):
    """Gives a process that waits in a scenario of node-stops.js, with V8's view as `own_stack`."""
    with command.running(node or v8_logs.node(), *FLAGS, *flags, STOPS, scenario,
                         *arguments) as process:
        await_read(process)
        process.own_stack = json.loads(process.greeting)
        yield process


def binary_of_v8(pid):
    """The file that holds V8: node itself, or its library."""
    mapped = Path(f"/proc/{pid}/maps").read_text().split()
    return Path(next((word for word in mapped if "/libnode.so" in word), v8_logs.node())).resolve()


def address_of(pid, symbol):
    """Of one that V8 exports."""
    binary = binary_of_v8(pid)
    address = next(int(line.split()[0], 16) for line in
                   tools.run(tools.tool("nm"), "-D", binary).stdout.splitlines()
                   if line.endswith(f" {symbol}"))
    with binary.open("rb") as file:
        is_relocated = file.read(18)[16] == 3
    return address + is_relocated * next(
        int(line.split("-")[0], 16) for line in Path(f"/proc/{pid}/maps").open()
        if line.endswith(f" {binary}\n") and not int(line.split()[2], 16))


def overwrite(pid, symbol, value):
    """Changes an integer."""
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(address_of(pid, symbol))
        memory.write(struct.pack("<i", value))


def stacks(target):
    return json.loads(command.jitreg("stack", "--json", "--no-lines", target).stdout)


def calls_of(thread):
    return [call for frame in thread["frames"] if frame["type"] == "runtime"
            for call in frame["calls"]]


def thread_in(report, name):
    """The thread that runs a function."""
    found = [thread for thread in report["threads"]
             if any(call["name"] == name for call in calls_of(thread))]
    assert len(found) == 1, report
    assert found[0]["complete"], found[0]
    return found[0]


def callers_of_stop(target):
    """The calls of the thread that waits in stop(), from its caller on."""
    calls = calls_of(thread_in(stacks(target), "stop"))
    return calls[[call["name"] for call in calls].index("stop") + 1:]


def places(calls):
    """Of the calls in JavaScript, in either view."""
    return [(call["file"], call.get("line"), call.get("column")) for call in calls
            if call.get("file") and not call["file"].startswith("wasm://")]


def probe(mode, work, count, *flags):
    """Runs node-probe on a work of node-busy.js, and gives its lines."""
    command.path()
    with command.running(v8_logs.node(), *FLAGS, *flags, BUSY, work) as node:
        await_read(node)
        with subprocess.Popen([PROBE, mode, str(node.pid), str(count)], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as prober:
            if mode == "step":
                assert prober.stderr.readline() == "stopped\n"
            node.stdin.close()
            output, errors = prober.communicate(timeout=600)
            assert prober.returncode == 0, errors
    return [Tally(int(count), *rest)
            for count, *rest in (line.split("\t") for line in output.splitlines())]


def capture(scenario, folder):
    """An input for the fuzz target v8-heap."""
    command.path()
    with stopped(scenario) as process:
        tools.run(PROBE, "capture", process.pid, folder / "captured")
    return (folder / "captured").read_bytes()
