"""Measures what the JVM agent adds to javac, as it compiles one module of the JDK, and then all.

Usage: jvm.py AGENT JDK [ROUNDS]
"""
import os
import re
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MODULE = "java.xml"
POLL_SECONDS = 0.05
LEGEND = """\
Events     CPU time of the JVM's thread that reports compiled code, as a share of the process's.
Callbacks  The same for the agent's work on all other threads: classes, stubs and its start.
Sum        Both. Each share is taken within one run, so the machine's speed cancels out.
CPU, Clock Seconds for the whole process. Their ranges show how much of a difference is noise.
Idle agent It asks for compiled code and does nothing: the JVM's own cost for any such agent.
With either agent the JIT compilers also record more lines. That is in CPU and Clock only."""


class Run(NamedTuple):
    """In seconds."""
    events: float
    callbacks: float
    cpu: float
    clock: float


def unpack(jdk: Path, folder: Path) -> None:
    archive = jdk / "lib" / "src.zip"
    if not archive.exists():
        sys.exit(f"{archive} is missing: install the JDK's sources, such as openjdk-17-source")
    with zipfile.ZipFile(archive) as sources:
        sources.extractall(folder)


def build_meter(jdk: Path, folder: Path) -> Path:
    meter = folder / "meter.so"
    subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-O2", "-shared", "-fPIC",
                    "-D_GNU_SOURCE", f"-I{jdk}/include", f"-I{jdk}/include/linux",
                    Path(__file__).with_name("jvm-meter.c"), "-o", meter], check=True)
    return meter


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def watch_event_thread(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process, and returns the CPU time that the thread was last seen with."""
    thread, seconds = None, 0.0
    while process.poll() is None:
        with suppress(FileNotFoundError, ProcessLookupError):  # Threads end at any time.
            thread = thread or next((task for task in Path(f"/proc/{process.pid}/task").iterdir()
                                     if (task / "comm").read_text() == "Service Thread\n"), None)
            if thread:
                seconds = int((thread / "schedstat").read_text().split()[0]) / 1e9
        time.sleep(POLL_SECONDS)
    return seconds


def run(command: list[str]) -> Run:
    cpu, clock = children_cpu(), time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            events = watch_event_thread(process)
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(output)
    if not events:
        sys.exit("/proc/PID/task/TID/schedstat gave no time for the JVM's Service Thread")
    callbacks = sum(map(int, re.findall(r"^callbacks: (\d+) ns$", output, re.MULTILINE))) / 1e9
    return Run(events, callbacks, children_cpu() - cpu, time.perf_counter() - clock)


def interleave(commands: dict[str, list[str]], rounds: int) -> dict[str, list[Run]]:
    """Goes forth and back, so that a drift in the machine's speed hits all alike."""
    runs: dict[str, list[Run]] = {title: [] for title in commands}
    for number in range(rounds):
        for title in reversed(commands) if number % 2 else commands:
            runs[title].append(run(commands[title]))
    return runs


def spread(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):5.2f}{unit} ({min(values):.2f} to {max(values):.2f})"


def report(runs: dict[str, list[Run]]) -> None:
    print(f"{'':10} Runs {'Events':>7} {'Callbacks':>9}   {'Sum':21} {'CPU':25} Clock")
    for title, each in runs.items():
        events = [100 * one.events / one.cpu for one in each]
        callbacks = [100 * one.callbacks / one.cpu for one in each]
        both = [sum(pair) for pair in zip(events, callbacks)]
        print(f"{title:10} {len(each):4} {statistics.median(events):6.2f}% "
              f"{statistics.median(callbacks):8.2f}%  {spread(both, '%'):23}"
              f"{spread([one.cpu for one in each], ' s'):25} "
              f"{spread([one.clock for one in each], ' s')}")
    print(flush=True)


def compare(javac: list[str], agents: dict[str, list[str]], tree: Path, rounds: int) -> None:
    files = sorted(tree.rglob("*.java"))
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    (tree / "files").write_text("".join(f'"{file}"\n' for file in files))
    print(f"{tree.name}, {len(files):,} files, {lines:,} lines: medians and ranges of runs in turn")
    javac = [*javac, f"@{tree}/files"]
    report(interleave({title: javac + [f"-J-agentpath:{path}" for path in paths]
                       for title, paths in agents.items()}, rounds))


def main() -> None:
    agent, jdk = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    rounds = int(sys.argv[3]) if len(sys.argv) > 3 else 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        meter, sources = build_meter(jdk, folder), folder / "JDK"
        agents = {"jitreg": [f"{meter}=before", str(agent), f"{meter}=after"],
                  "Idle agent": [f"{meter}=idle"], "No agent": []}
        javac = [str(jdk / "bin" / "javac"), "-nowarn", "-proc:none", "-d"]
        unpack(jdk, sources)
        compare([*javac, f"{folder}/module", "--patch-module", f"{MODULE}={sources / MODULE}"],
                agents, sources / MODULE, 3 * rounds)
        compare([*javac, f"{folder}/all", "--module-source-path", str(sources)],
                agents, sources, rounds)
    print(LEGEND)


if __name__ == "__main__":
    main()
