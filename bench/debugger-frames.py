"""Times an attach, all backtraces and a step in gdb and lldb, with the plugin and without.

Usage: debugger-frames.py JITREG. $NODE, $JAVA_HOME, $GDB and $LLDB pick the programs.
"""
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from stack import CLASS, JDK, NODE, SCRIPT, running

GDB, LLDB = os.environ.get("GDB", "gdb"), os.environ.get("LLDB", "lldb-19")
STEPS, REPEATS = 20, 3
CLOCK = "print('clock', __import__('time').perf_counter(), flush=True)"
ORDINARY = "print('ready', flush=True)\nwhile True: pass"


def times(start: list[str], is_gdb: bool, pid: int, thread: int) -> list[float]:
    """In milliseconds."""
    phases = ([[f"attach {pid}"], ["thread apply all bt"], [f"thread {thread}", *["stepi"] * STEPS]]
              if is_gdb else [[f"attach {pid}"], ["bt all"], [f"si {thread}"] * STEPS])
    clock = f"{'python' if is_gdb else 'script'} {CLOCK}"
    commands = [clock, *(command for phase in phases for command in [*phase, clock]), "detach"]
    done = subprocess.run(
        [*start, *(["-nx", "-batch"] if is_gdb else ["--no-lldbinit", "--batch"]),
         *(word for command in commands for word in ("-ex" if is_gdb else "-o", command))],
        capture_output=True, text=True, errors="replace", check=True)
    first, attached, listed, stepped = map(float, re.findall(r"^clock (\S+)", done.stdout, re.M))
    return [(attached - first) * 1e3, (listed - attached) * 1e3, (stepped - listed) * 1e3 / STEPS]


def compare(title: str, jitreg: str, pid: int, thread: int) -> None:
    print(f"{title}, {len(os.listdir(f'/proc/{pid}/task'))} threads")
    for name, program in ("gdb", GDB), ("lldb", LLDB):
        for label, start in (name, [program]), (f"jitreg {name}", [jitreg, name]):
            runs = [times(start, name == "gdb", pid, thread) for _ in range(REPEATS)]
            attach, listing, step = map(min, zip(*runs))
            print(f"  {label:12} attach {attach:6.0f} ms   all backtraces {listing:6.0f} ms   "
                  f"a step {step:6.1f} ms", flush=True)


def main(jitreg: str, folder: Path) -> None:
    with running(folder, sys.executable, "-c", ORDINARY) as process:
        compare("An ordinary program", jitreg, process.pid, 1)
    with running(folder, NODE, "-e", SCRIPT) as process:
        compare("node", jitreg, process.pid, 1)
    (folder / "Work.java").write_text(CLASS)
    subprocess.run([JDK / "bin" / "javac", "Work.java"], cwd=folder, check=True)
    with running(folder, JDK / "bin" / "java", "Work") as process:
        compare("A JVM", jitreg, process.pid, 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(os.path.abspath(sys.argv[1]), Path(temporary))
