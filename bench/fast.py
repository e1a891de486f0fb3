"""Times whole debugger sessions, from the start to a backtrace: fast mode against the baseline.

usage: fast.py PROGRAM [gdb|lldb]...
"""
from __future__ import annotations

import re
import sys

from sessions import session, use_command_beside

FUNCTIONS, MOST_FUNCTIONS = 100_000, 1_000_000
BASELINE_COUNTS = (1000, 2000)
CASES = ("crash", "pending name", "pending line")


def seconds(debugger: str, program: str, case: str, library: str, count: int) -> float:
    last = f"f{count - 1}"
    breakpoints = dict(zip(CASES, [[], [f"b {last}"], [f"b app.js:{count}"]]))
    elapsed, output = session(debugger, library == "jitreg", [*breakpoints[case], "run", "bt"],
                              program, library, count)
    if not re.search(rf"#{0 if breakpoints[case] else 1}\b.*\b{last}\b.*\n.*\bmain\b", output):
        sys.exit(f"{debugger}, {library}, {case}: the backtrace is wrong:\n{output}")
    return elapsed


def step_milliseconds(debugger: str, program: str, fast: bool) -> float:
    """With the plugin at the full count, and without it at one that a plain debugger can bear."""
    step = {"gdb": "gdb.execute('stepi', to_string=True)",
            "lldb": "lldb.debugger.HandleCommand('thread step-inst')"}[debugger]
    script = (f"{'python' if debugger == 'gdb' else 'script'} import timeit; "
              f"print('step', min(timeit.repeat(lambda: {step}, number=10, repeat=9)) * 100)")
    skip_call = "set $pc = $pc + 6" if debugger == "gdb" else "register write pc `$pc + 6`"
    count = FUNCTIONS if fast else 100
    output = session(debugger, fast, [f"b f{count - 1}", "run", "delete" if debugger == "gdb" else
                                      "breakpoint delete -f", skip_call, script],
                     program, "jitreg", count)[1]
    found = re.search(r"^step ([\d.]+)", output, re.M)
    if not found:
        sys.exit(f"{debugger}: the steps failed:\n{output}")
    return float(found[1])


def main(program: str, *debuggers: str) -> None:
    use_command_beside(program)
    print(f"{'':19}{'jitreg':>9}" + f"{'baseline':>10}{'ratio':>7}" * len(BASELINE_COUNTS))
    print(f"{'functions':19}{FUNCTIONS:9,}" + "".join(f"{count:10,}{'':7}"
                                                      for count in BASELINE_COUNTS))
    for debugger in debuggers or ("gdb", "lldb"):
        for case in CASES:
            ours = min(seconds(debugger, program, case, "jitreg", FUNCTIONS) for _ in range(2))
            row = f"{debugger:5}{case:14}{ours:7.2f} s"
            # With a breakpoint the baseline needs too long for 2,000.
            for count in BASELINE_COUNTS[:None if case == "crash" else 1]:
                theirs = seconds(debugger, program, case, "baseline", count)
                row += f"{theirs:8.2f} s{theirs / ours:6.1f}x"
            print(row, flush=True)
        ours = min(seconds(debugger, program, "crash", "jitreg", MOST_FUNCTIONS) for _ in range(2))
        peers = [f"{seconds(debugger, program, 'crash', 'baseline', count):.2f} s for {count:,}"
                 for count in (2000, 4000)]
        print(f"{debugger:5}{MOST_FUNCTIONS:,} to a crash: {ours:.2f} s; the baseline:",
              ", ".join(peers), flush=True)
        with_plugin, plain = (step_milliseconds(debugger, program, fast) for fast in (True, False))
        print(f"{debugger:5}a stop with no change: {with_plugin:.2f} ms, and {plain:.2f} ms with "
              "no plugin and 100 functions", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
