"""Times `jitreg report` beside `node --prof-process`, on real logs of $NODE.

Usage: report.py JITREG
"""
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from sessions import timed

NODE = os.environ.get("NODE", "node")
WORKLOAD = Path(__file__).resolve().with_name("report-workload.js")
# Seconds of work, and microseconds between ticks.
RUNS = [(1, 1000), (8, 100)]


def record(folder: Path, seconds: int, interval: int) -> Path:
    log = folder / f"{seconds}.log"
    subprocess.run([NODE, "--prof", f"--prof-sampling-interval={interval}", f"--logfile={log}",
                    "--no-logfile-per-isolate", str(WORKLOAD), str(seconds)], check=True)
    return log


def best_of(repeats: int, *command: str) -> tuple[float, int]:
    """The shortest time in seconds, and the total of ticks that the command printed."""
    seconds, done = timed(*command, repeats=repeats)
    return seconds, int(re.findall(r"(\d+) ticks", done.stdout)[0])


def main() -> None:
    version = subprocess.check_output([NODE, "--version"], text=True).strip()
    print(f"The flat profile, the summary and the bottom-up tree of a log of node {version}")
    print(f"{'Ticks':>8} {'Log':>9} {'--prof-process':>15} {'jitreg report':>14} {'Ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for seconds, interval in RUNS:
            log = record(Path(folder), seconds, interval)
            peer, expected = best_of(2, NODE, "--prof-process", str(log))
            own, ticks = best_of(5, sys.argv[1], "report", "--flat", "--kinds", "--bottom-up",
                                 str(log))
            if ticks != expected:
                sys.exit(f"jitreg counts {ticks} ticks, and node {expected}")
            print(f"{ticks:8} {log.stat().st_size / 1e6:6.1f} MB {peer * 1e3:12.0f} ms "
                  f"{own * 1e3:11.1f} ms {peer / own:6.0f}x")


if __name__ == "__main__":
    main()
