#!/usr/bin/env python3
"""Measures `jitreg record` on the TypeScript compiler: what it costs, how many stacks are whole,
and how its shares compare with those of `node --prof`.

    npm install --prefix /tmp/ts typescript@5
    bench/record.py JITREG /tmp/ts/node_modules/typescript [NODE]
"""
import collections
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from sessions import timed

ROUNDS = 9
STARTS = {"_start", "clone3", "clone", "__clone3", "__clone", "[libc.so.6]"}

# Whole runs differ by more than the recorder costs, so this is the figure to trust.
STANDSTILL = """process.on("exit", () => {
  const ran = parseInt(require("fs").readFileSync("/proc/thread-self/schedstat")) / 1e6;
  console.log(1 - ran / performance.now()); });
"""


def shares(report: dict[str, Any], with_builtins: bool) -> dict[tuple[str, int], float]:
    """Of the time in V8's code. A builtin's may go to the JavaScript function that calls it."""
    ticks: dict[tuple[str, int], float] = collections.defaultdict(float)
    for stack in report["stacks"]:
        functions = [report["functions"][index] for index in stack["functions"]]
        owner = next((one for one in functions if one["line"] or not with_builtins), None)
        if owner and functions[0]["origin"] == "jit":
            ticks[owner["name"], owner["line"]] += stack["ticks"]
    total = sum(ticks.values())
    return collections.defaultdict(float, {key: 100 * n / total for key, n in ticks.items()})


def main() -> None:
    jitreg, typescript = sys.argv[1], Path(sys.argv[2])
    node = sys.argv[3] if sys.argv[3:] else "node"
    work = [typescript / "lib/tsc.js", "--noEmit", "--strict", "--lib", "esnext,dom",
            typescript / "lib/typescript.d.ts"]
    with tempfile.TemporaryDirectory() as name:
        profiles, logs = ([Path(name) / f"{run}.{kind}" for run in range(3)]
                          for kind in ["prof", "log"])
        record = [jitreg, "record", "-o", f"{name}/usual"]
        ratios = [timed(*record, node, *work)[0] / timed(node, *work)[0] for _ in range(ROUNDS)]
        # V8's own threads would leave no processor of a small machine for the recorder.
        (Path(name) / "standstill.js").write_text(STANDSTILL)
        lost = [statistics.median(float(subprocess.run(
            [*start, node, "--single-threaded", "-r", f"{name}/standstill.js", *work],
            capture_output=True, check=True).stdout) for _ in range(3)) for start in [[], record]]
        for profile, log in zip(profiles, logs):
            timed(jitreg, "record", "-F", "1000", "-o", profile, node, *work)
            timed(node, "--prof", f"--logfile={log}", "--no-logfile-per-isolate", *work)
        ours, theirs = (
            json.loads(subprocess.check_output([jitreg, "report", "--no-source-maps", "-f", "json",
                                                *files]))
            for files in [profiles, logs])
    whole = sum(stack["ticks"] for stack in ours["stacks"]
                if ours["functions"][stack["functions"][-1]]["name"] in STARTS)
    print(f"Slowdown of whole runs: median {100 * statistics.median(ratios) - 100:+.1f}%, "
          f"from {100 * min(ratios) - 100:+.1f}% to {100 * max(ratios) - 100:+.1f}%")
    print(f"Time for which a single thread stands still: {100 * (lost[1] - lost[0]):.2f}%")
    print(f"Whole stacks: {100 * whole / ours['ticks']:.2f}% of {ours['ticks']} ticks, "
          f"with {ours['lost_samples']} lost")
    for with_builtins in [False, True]:
        mine, nodes = shares(ours, with_builtins), shares(theirs, with_builtins)
        print("The largest differences from node --prof, in points"
              + ", with the builtins that each calls:" * with_builtins)
        for key in sorted({*mine, *nodes}, key=lambda key: -abs(mine[key] - nodes[key]))[:3]:
            print(f"{mine[key]:6.2f} {nodes[key]:6.2f}  {key[0]}:{key[1]}")


if __name__ == "__main__":
    main()
