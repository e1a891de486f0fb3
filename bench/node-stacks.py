#!/usr/bin/env python3
"""Measures `jitreg stack` on the TypeScript compiler, against V8's own stack at the same stop.

    npm install --prefix /tmp/ts typescript@5
    bench/node-stacks.py /tmp/ts/node_modules/typescript [NODE...]

Each node gets no flag, and needs its headers in ../include/node. The compiler checks the
declarations of its own libraries, again and again. The status is 1 if a target is missed.
"""
import argparse
import collections
import difflib
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, NamedTuple

SOURCE = Path(__file__).resolve().parents[1]
JITREG = Path(os.environ.get("JITREG_BUILD", SOURCE / "build")) / "tools" / "jitreg"
TARGETS = {"names": 99.5, "lines": 99.0, "complete": 99.0}
Json = dict[str, Any]


class Call(NamedTuple):
    name: str
    file: str
    line: int
    column: int


def build_addon(node: Path, folder: Path) -> Path:
    addon = folder / "interrupts.node"
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", "-w", "-o", addon,
                    f"-I{node.resolve().parents[1] / 'include' / 'node'}",
                    SOURCE / "bench" / "node-interrupts.cc"], check=True)
    return addon


def compiler(typescript: Path) -> list[str]:
    return [str(typescript / "lib" / "tsc.js"), "--noEmit", "--strict",
            "--lib", "esnext,dom", str(typescript / "lib" / "typescript.d.ts")]


def is_ending(pid: int) -> bool:
    return not Path(f"/proc/{pid}/cmdline").read_bytes()


def main_thread(pid: int) -> Json | None:
    """None if the process is ending."""
    done = subprocess.run([JITREG, "stack", "--json", "--no-lines", "--no-source-maps", str(pid)],
                          capture_output=True, check=False)
    report = json.loads(done.stdout) if done.returncode == 0 else {"threads": []}
    return next(({**thread, "pause": report["pause_ns"] / 1e6} for thread in report["threads"]
                 if thread["id"] == pid and (thread["frames"] or not is_ending(pid))), None)


def is_whole(thread: Json) -> bool:
    return thread["complete"] and not any("gap" in frame for frame in thread["frames"])


def script_calls(thread: Json) -> Iterator[tuple[Call, str]]:
    """With their tiers. One that could not be read has no name, and counts as wrong."""
    for frame in thread["frames"]:
        for call in frame["calls"] if frame["type"] == "runtime" else []:
            if call.get("file") or not call["name"]:
                name = "" if call["name"] == "(anonymous)" else call["name"] or "?"
                yield (Call(name, call.get("file", ""), call.get("line", 0), call.get("column", 0)),
                       "inlined" if call.get("inlined") else call.get("tier", "?"))


def interrupted(node: Path, addon: Path, typescript: Path) -> Iterator[tuple[Json, list[Call]]]:
    """Gives our view and V8's of each stop in one run."""
    (their_requests, requests), (answers, their_answers) = os.pipe(), os.pipe()
    variables = {"REQUESTS": str(their_requests), "ANSWERS": str(their_answers)}
    with subprocess.Popen([node, "-r", addon, *compiler(typescript)], stdout=subprocess.DEVNULL,
                          env={**os.environ, **variables},
                          pass_fds=[their_requests, their_answers]) as process, \
            open(answers, encoding="utf-8") as lines:
        os.close(their_answers)
        try:
            while os.write(requests, b".") and lines.readline():
                thread = main_thread(process.pid)
                assert thread
                os.write(requests, b".")
                rows = [line[:-1].split("\t") for line in iter(lines.readline, "\n")]
                yield thread, [Call(name, file, int(line), int(column))
                               for name, file, line, column in rows]
                time.sleep(random.uniform(0, 0.03))
        finally:
            process.kill()
            os.close(requests)
            os.close(their_requests)


def compare(thread: Json, theirs: list[Call], counts: collections.Counter[str],
            verbose: bool) -> None:
    found = list(script_calls(thread))
    ours = [call for call, _ in found]
    counts.update(tier for _, tier in found)
    counts["stops"] += 1
    counts["frames"] += max(len(ours), len(theirs))
    matcher = difflib.SequenceMatcher(None, [call[:2] for call in ours],
                                      [call[:2] for call in theirs], autojunk=False)
    for first, other, size in matcher.get_matching_blocks():
        for our, their in zip(ours[first:first + size], theirs[other:other + size]):
            counts["names"] += 1
            counts["lines"] += our.line == their.line
            counts["columns"] += our == their
            counts["wrong lines"] += our.line not in (0, their.line)
    if verbose and not thread["complete"]:
        print(thread["end"])
    elif verbose:
        for line in difflib.ndiff(list(map(str, ours)), list(map(str, theirs))):
            if line[0] in "+-":
                print(line)


def sampled(node: Path, typescript: Path) -> Iterator[Json]:
    """Gives the stack at random instructions of one run, from its first JavaScript on."""
    with subprocess.Popen([node, *compiler(typescript)], stdout=subprocess.DEVNULL) as process:
        try:
            has_started = False
            while thread := main_thread(process.pid):
                has_started |= any(script_calls(thread))
                if has_started:
                    yield thread
                time.sleep(random.uniform(0, 0.01))
        finally:
            process.kill()


def measure(node: Path, options: argparse.Namespace) -> bool:
    counts: collections.Counter[str] = collections.Counter()
    threads: list[Json] = []
    with tempfile.TemporaryDirectory() as folder:
        addon = build_addon(node, Path(folder))
        while counts["stops"] < options.stops:
            before = counts["stops"]
            for thread, theirs in interrupted(node, addon, options.typescript):
                compare(thread, theirs, counts, options.verbose)
            assert counts["stops"] > before, "node did not run the compiler"
    while len(threads) < options.stops:
        threads += sampled(node, options.typescript)
    for thread in threads:
        if options.verbose and not is_whole(thread):
            print(thread.get("end"), [frame for frame in thread["frames"] if "gap" in frame])

    shares = {key: 100 * counts[key] / counts["frames"] for key in ["names", "lines", "columns"]}
    shares["complete"] = 100 * sum(map(is_whole, threads)) / len(threads)
    version = subprocess.check_output([node, "--version"], text=True).strip()
    tiers = ", ".join(f"{counts[tier]} {tier}" for tier in
                      ["interpreted", "baseline", "Maglev", "TurboFan", "inlined"])
    print(f"node {version}: {counts['frames']} frames at {counts['stops']} stops ({tiers})\n"
          f"  right: names {shares['names']:.2f}%, lines {shares['lines']:.2f}%, "
          f"columns {shares['columns']:.2f}%; {counts['wrong lines']} wrong lines\n"
          f"  {len(threads)} stops at a random instruction: {shares['complete']:.2f}% complete, "
          f"median pause {statistics.median(thread['pause'] for thread in threads):.1f} ms",
          flush=True)
    return all(shares[key] >= target for key, target in TARGETS.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("typescript", type=Path)
    parser.add_argument("nodes", nargs="*", type=Path, default=[Path(shutil.which("node") or "")])
    parser.add_argument("--stops", type=int, default=200, help="at least this many of each kind")
    parser.add_argument("--verbose", action="store_true", help="print each difference")
    options = parser.parse_args()
    return 0 if all([measure(node, options) for node in options.nodes]) else 1


if __name__ == "__main__":
    sys.exit(main())
