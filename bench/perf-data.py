"""Times `jitreg report perf.data` beside `perf inject --jit` and `perf report`.

Usage: perf-data.py JITREG MANY_FUNCTIONS [COUNT...]
"""
import json
import os
import re
import subprocess
import sys
import tempfile

import sessions

PATIENCE = 240


def timed(folder: str, *command: str) -> tuple[float, str]:
    seconds, done = sessions.timed(*command, cwd=folder, timeout=PATIENCE,
                                   env={**os.environ, "JITREG": "jitdump", "HOME": folder})
    return seconds, done.stdout


def by_perf(folder: str) -> tuple[float, int]:
    """The time, and the samples in generated code, which are -1 if it has not finished."""
    seconds = 0.0
    try:
        seconds = timed(folder, "perf", "inject", "--jit", "-i", "perf.data", "-o", "jit.data")[0]
        reporting, output = timed(folder, "perf", "report", "-i", "jit.data", "--stdio", "-q",
                                  "--no-children", "-F", "sample,sym")
    except subprocess.TimeoutExpired:
        return seconds + PATIENCE, -1
    return seconds + reporting, sum(map(int, re.findall(r"^ *(\d+) +\[.\] function", output, re.M)))


def main() -> None:
    jitreg, program = map(os.path.abspath, sys.argv[1:3])
    print(f"{'Functions':>9} {'Call graph':>10} {'Samples':>8} {'perf':>10} {'jitreg':>10} Ratio")
    for count in sys.argv[3:] or ["1000", "100000"]:
        for graph in ["no", "dwarf"]:
            with tempfile.TemporaryDirectory() as folder:
                timed(folder, "perf", "record", "-N", "-k", "mono", "-e", "cpu-clock:u", "-o",
                      "perf.data", *["--call-graph", graph] * (graph != "no"), program, count)
                own = min(timed(folder, jitreg, "report", "--flat", "--bottom-up", "perf.data")[0]
                          for _ in range(3))
                report = json.loads(timed(folder, jitreg, "report", "-f", "json", "perf.data")[1])
                peer, expected = by_perf(folder)
                if expected not in (-1, report["kinds"]["function"]):
                    sys.exit(f"perf has {expected} samples there, and jitreg {report['kinds']}")
                print(f"{count:>9} {graph:>10} {report['ticks']:8} {'>' * (expected < 0):1}"
                      f"{peer:7.2f} s {own:8.3f} s {peer / own:4.0f}x", flush=True)


if __name__ == "__main__":
    main()
