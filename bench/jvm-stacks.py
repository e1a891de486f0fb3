"""Measures `jitreg stack` on a JVM with no flag of ours, against the JVM's own stacks, in javac.

Usage: jvm-stacks.py JITREG JDK [STOPS]

It needs the JDK's sources, and takes about a minute with 200 stops of each kind.
"""
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sessions import timed

JAVAC, MODULE = "com.sun.tools.javac.Main", "java.xml"
PROGRAMS = Path(__file__).resolve().parents[1] / "tests" / "programs" / "hotspot"
FEW_THREADS = ["-XX:CICompilerCount=2", "-XX:ParallelGCThreads=1", "-XX:+UseG1GC"]
LONGEST_WAIT = 0.03  # Between stops, in seconds.

Json = dict[str, Any]
Call = tuple[str, int]
Process = subprocess.Popen[str]


class Javac:
    def __init__(self, jitreg: str, jdk: Path, folder: Path) -> None:
        self.jitreg, self.jdk, self.folder = jitreg, jdk, folder
        with zipfile.ZipFile(jdk / "lib" / "src.zip") as archive:
            names = [name for name in archive.namelist() if name.startswith(MODULE + "/")]
            archive.extractall(folder, names)
        (folder / "files").write_text("\n".join(name for name in names if name.endswith(".java")))
        self.witness = folder / "witness.so"
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-O2", "-shared", "-fPIC",
                        "-D_GNU_SOURCE", f"-I{jdk}/include", f"-I{jdk}/include/linux",
                        PROGRAMS / "witness.c", "-o", self.witness], check=True)

    @contextmanager
    def java(self, *arguments: str) -> Iterator[Process]:
        with subprocess.Popen([self.jdk / "bin" / "java", *FEW_THREADS, *arguments], text=True,
                              cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, bufsize=1) as process:
            try:
                yield process
            finally:
                process.kill()

    def stack(self, process: Process) -> Json:
        done = subprocess.run([self.jitreg, "stack", "--json", "--no-lines", str(process.pid)],
                              capture_output=True, check=False)
        if done.returncode or process.poll() is not None:
            process.wait(timeout=5)
            raise EOFError
        result: Json = json.loads(done.stdout)
        return result

    def stop_often(self, stops: int, stop: Callable[[Process], None], *options: str) -> None:
        """Runs javac from its start to its end as many times as that takes."""
        while stops:
            with self.java(*options, JAVAC, "-nowarn", "-proc:none", "-d",
                           "out", "--patch-module", f"{MODULE}={MODULE}", "@files") as process:
                try:
                    time.sleep(0.3)
                    while stops:
                        time.sleep(random.uniform(0, LONGEST_WAIT))
                        stop(process)
                        stops -= 1
                except (EOFError, BrokenPipeError):
                    if process.wait():
                        sys.exit(f"javac ended with status {process.returncode}")


def read_line(process: Process) -> str:
    assert process.stdout
    line: str = process.stdout.readline()
    if not line:
        raise EOFError
    return line.rstrip("\n")


def main_thread(snapshot: Json) -> Json:
    for thread in snapshot["threads"]:
        if thread.get("name") == "main":
            return dict(thread)
    raise EOFError  # It has just ended.


def java_frames(thread: Json) -> list[list[Call]]:
    """The calls in each physical frame that runs Java. Stubs have no tier."""
    frames = [[(call["name"], call.get("line", 0)) for call in frame["calls"] if "tier" in call]
              for frame in thread["frames"] if frame["type"] == "runtime"]
    return [calls for calls in frames if calls]


def reaches_start(thread: Json) -> bool:
    return thread["complete"] and not any("gap" in frame for frame in thread["frames"])


def held_stacks(javac: Javac, process: Process, how: str) -> tuple[Json, list[Call]]:
    print(how, file=process.stdin)
    read_line(process)
    try:
        thread = main_thread(javac.stack(process))
    finally:
        print(file=process.stdin)
    lines = [line.split("\t") for line in iter(lambda: read_line(process), "")]
    return thread, [(name, int(line)) for name, line in lines]


def compare(ours: list[Call], theirs: list[Call], counts: Counter[str]) -> None:
    """Pairs frames from the thread's start, so a lost one makes all inside it wrong."""
    pairs = list(zip(reversed(ours), reversed(theirs)))
    counts["frames"] += max(len(ours), len(theirs))
    counts["names"] += sum(a[0] == b[0] for a, b in pairs)
    counts["with a line"] += sum(line > 0 for _, line in theirs)
    counts["lines"] += sum(a == b for a, b in pairs if b[1])
    if ours != theirs:
        print("  differ:", [(a, b) for a, b in pairs if a != b][-2:], len(ours), len(theirs),
              file=sys.stderr)


def share(counts: Counter[str], part: str, whole: str) -> str:
    return f"{100 * counts[part] / counts[whole]:.3f}% ({counts[part]:,} of {counts[whole]:,})"


def at_safepoints(javac: Javac, stops: int) -> None:
    counts: Counter[str] = Counter()

    def stop(process: Process) -> None:
        thread, theirs = held_stacks(javac, process, "safepoint")
        compare([call for calls in java_frames(thread) for call in calls], theirs, counts)

    javac.stop_often(stops, stop, f"-agentpath:{javac.witness}")
    print(f"{stops} stops at a safepoint, against GetStackTrace")
    print("  right names", share(counts, "names", "frames"))
    print("  right lines", share(counts, "lines", "with a line"))


def in_signal_handlers(javac: Javac, stops: int) -> None:
    """AsyncGetCallTrace gives the innermost frame the nearest site's calls, or leaves it out. So
    only that frame's callers are compared."""
    counts: Counter[str] = Counter()

    def stop(process: Process) -> None:
        thread, theirs = held_stacks(javac, process, "signal")
        callers = [call for calls in java_frames(thread)[1:] for call in calls]
        counts["complete"] += reaches_start(thread)
        counts["stops"] += 1
        if callers and theirs and theirs[-1][0] == f"{JAVAC}.main":  # It gives up at times.
            counts["answered"] += 1
            compare(callers, theirs[-len(callers):], counts)

    javac.stop_often(stops, stop, f"-agentpath:{javac.witness}")
    print(f"{stops} stops in a signal handler; callers against AsyncGetCallTrace, which answered "
          f"{counts['answered']}")
    print("  right names", share(counts, "names", "frames"))
    print("  right lines", share(counts, "lines", "with a line"))
    print("  reach the thread's start", share(counts, "complete", "stops"))


def at_random(javac: Javac, stops: int) -> None:
    counts: Counter[str] = Counter()
    pauses = []

    def stop(process: Process) -> None:
        snapshot = javac.stack(process)
        thread = main_thread(snapshot)
        pauses.append(snapshot["pause_ns"] / 1e6)
        counts["stops"] += 1
        counts["complete"] += reaches_start(thread)
        if not reaches_start(thread):
            frames = thread["frames"]
            end = next((i for i, frame in enumerate(frames) if "gap" in frame), len(frames))
            print("  ends:", thread.get("end") or frames[end]["gap"],
                  [(frame["pc"], [call["name"] for call in frame["calls"]])
                   for frame in frames[max(end - 3, 0):end]], file=sys.stderr)

    javac.stop_often(stops, stop)
    print(f"{stops} stops at a random instruction, with no agent")
    print("  reach the thread's start", share(counts, "complete", "stops"))
    print(f"  median pause {statistics.median(pauses):.1f} ms")


def speed(javac: Javac) -> None:
    with javac.java(str(PROGRAMS / "Parked.java"), "20") as process:
        read_line(process)
        pid = str(process.pid)
        ours = statistics.median(timed(javac.jitreg, "stack", pid)[0] for _ in range(9))
        pause = statistics.median(javac.stack(process)["pause_ns"] / 1e6 for _ in range(9))
        threads = len(javac.stack(process)["threads"])
        print(f"20 Java threads that wait, {threads} in all: a pause of {pause:.1f} ms")
        print(f"  jitreg stack {1000 * ours:.0f} ms")
        try:
            theirs = timed(javac.jdk / "bin" / "jhsdb", "jstack", "--mixed", "--pid", pid)[0]
            print(f"  jhsdb jstack --mixed {1000 * theirs:.0f} ms: {theirs / ours:.0f}x as long")
        except subprocess.CalledProcessError as error:
            print("  jhsdb jstack --mixed fails:", error.stderr.partition("\n")[0])


def main() -> None:
    stops = int(sys.argv[3]) if len(sys.argv) > 3 else 200
    with tempfile.TemporaryDirectory() as folder:
        javac = Javac(str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]).resolve(), Path(folder))
        for measure in [at_safepoints, in_signal_handlers, at_random]:
            measure(javac, stops)
        speed(javac)


if __name__ == "__main__":
    main()
