"""Times plain gdb and lldb on bench/debugged, with jitreg and with the baseline.

    debuggers.py PROGRAM [WORD]

WORD picks the rows that contain it. All of them take about twenty minutes.
"""
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable

from sessions import allow_cores, debug, session

PROGRAM = os.path.abspath(sys.argv[1])
WORD = sys.argv[2] if len(sys.argv) > 2 else ""
NO_DEBUG_FILES = "without libc's debug file"
NO_LOOKUP = ["-O", "settings set symbols.enable-external-lookup false"]
Measure = Callable[[str, str, int, str], float]


def require(text: str, output: str) -> None:
    if text not in output:
        sys.exit(f"the debugger did not show {text}:\n{output}")


def live(debugger: str, library: str, count: int, variant: str) -> float:
    """Milliseconds for each function, as the program measures them."""
    breakpoints = [f"b fn_{count + i}" for i in range(10 * (variant == "ten breakpoints"))]
    _, output = session(debugger, False, [*breakpoints, "run", "bt"], PROGRAM, library, count,
                        variant)
    require(f"fn_{count - 1}", output)
    return float(re.findall(r"registered in (\d+) ns", output)[0]) / 1e6 / count


def open_core(debugger: str, library: str, count: int, variant: str) -> float:
    """Seconds from the debugger's start to the end of a backtrace."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([PROGRAM, library, str(count), variant], cwd=folder, preexec_fn=allow_cores,
                       stderr=subprocess.DEVNULL)
        if not os.listdir(folder):
            sys.exit("no core was written here: see /proc/sys/kernel/core_pattern")
        core = os.path.join(folder, os.listdir(folder)[0])
        seconds, output = debug(debugger, False, ["bt"], *NO_LOOKUP * (variant == NO_DEBUG_FILES),
                                PROGRAM, "-c", core)
    require(f"fn_{count - 1}", output)
    return seconds


def attach(debugger: str, library: str, count: int, variant: str) -> float:
    """Seconds from the debugger's start until it has found the last function."""
    with subprocess.Popen([PROGRAM, library, str(count), variant, "wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
        assert program.stdout and program.stdout.readline()
        seconds, output = debug(debugger, False, [f"b fn_{count - 1}"], PROGRAM, "-p", program.pid)
        program.kill()
    require("Breakpoint 1 at" if debugger == "gdb" else "where = JIT", output)
    return seconds


def typical(measure: Measure, debugger: str, library: str, count: int, variant: str) -> float:
    """The median of three runs, unless one takes long."""
    started = time.monotonic()
    results = [measure(debugger, library, count, variant)]
    if time.monotonic() - started < 7:
        results += [measure(debugger, library, count, variant) for _ in range(2)]
    return statistics.median(results)


def row(measure: Measure, debugger: str, count: int, baseline_count: int,
        variant: str = "") -> None:
    title = f"{debugger} {measure.__name__.replace('_', ' ')} {count:,} {variant}"
    if WORD not in title:
        return
    ours = typical(measure, debugger, "jitreg", count, variant)
    unit = "ms each" if measure is live else "s"
    print(f"{title:50} {ours:8.2f} {unit:8}", end="", flush=True)
    if baseline_count:
        is_ordinary = variant == "random" and measure is not live  # Order is nothing to its list.
        key = (measure, debugger, baseline_count, "" if is_ordinary else variant)
        theirs = baselines[key] = baselines.get(key) or typical(
            measure, debugger, "baseline", baseline_count, variant)
        print(f"{theirs:8.2f} with {baseline_count:6,} {theirs / ours:6.1f}x", end="")
    print(flush=True)


baselines: dict[object, float] = {}
print(f"{'':50} {'jitreg':>8} {'':8}{'baseline':>8} {'':11} {'gain':>7}")
for name, counts in [("gdb", [100, 520, 1000, 2000, 4000, 16000]),
                     ("lldb", [100, 520, 1000, 2000, 4000, 12000])]:
    for number in counts:
        row(live, name, number, number)
    for number in [1000, 4000, counts[-1]]:
        row(live, name, number, number, "random")
    row(live, name, 1000, 1000, "ten breakpoints")
    for how in (attach, open_core):
        row(how, name, 1, 4000)
        row(how, name, 100000, 4000)
        row(how, name, 100000, 4000, "random")
        row(how, name, 1000000, 4000)
row(open_core, "lldb", 100000, 4000, NO_DEBUG_FILES)
