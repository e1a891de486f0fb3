"""Times `jitreg stack` beside gdb, eu-stack and jhsdb, and measures its pause and a large core.

Usage: stack.py JITREG. $NODE and $JAVA_HOME pick the runtimes.
"""
import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator

from sessions import allow_cores, timed

NODE = os.environ.get("NODE", "node")
JDK = Path(os.environ.get("JAVA_HOME") or Path(shutil.which("javac") or "").resolve().parents[1])
# With the runtime's own, each has at least 20 threads. The busy one is 30 calls deep.
SCRIPT = """
const {Worker} = require("worker_threads");
let starting = 14;
for (let i = 0; i < 14; i++)
    new Worker("setInterval(() => {}, 1e6)", {eval: true}).on("online", () => {
        if (!--starting) setTimeout(() => { console.log("ready"); work(30); }, 500);
    });
function work(depth) { if (depth) return work(depth - 1) + 1; for (;;); }
"""
CLASS = """
public class Work {
    static volatile long count;
    static void work(int depth) { if (depth > 0) work(depth - 1); while (true) count++; }
    public static void main(String[] arguments) {
        for (int i = 0; i < 8; i++)
            new Thread(java.util.concurrent.locks.LockSupport::park).start();
        System.out.println("ready");
        work(30);
    }
}
"""
# It touches a little of the memory that it is asked to hold, so its core is sparse.
HOLDER = """
const held = Array.from({length: +process.argv[1]}, () => Buffer.allocUnsafeSlow(1 << 30));
for (const buffer of held) buffer[0] = 1;
(function work() { console.log("ready"); for (;;); })();
"""


@contextlib.contextmanager
def running(folder: Path, *command: str | Path) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder,
                          preexec_fn=allow_cores) as process:
        try:
            assert process.stdout and process.stdout.readline() == b"ready\n"
            time.sleep(0.5)
            yield process
        finally:
            process.kill()


def best_of(repeats: int, *command: str | Path) -> float:
    """In milliseconds. A peer may fail on frames that it does not know."""
    seconds, done = timed(*command, repeats=repeats, check=False)
    if not done.stdout:
        sys.exit(f"{command[0]} printed nothing: {done.stderr}")
    return seconds * 1e3


def compare(title: str, jitreg: str, pid: int, peers: dict[str, list[str | Path]]) -> None:
    stack = [jitreg, "stack", str(pid)]
    runs = [json.loads(subprocess.check_output([*stack, "--json", "--no-lines"]))
            for _ in range(21)]
    pauses = [run["pause_ns"] / 1e6 for run in runs]
    threads = runs[0]["threads"]
    if not all(thread["complete"] for thread in threads) or '"work"' not in json.dumps(
            threads).replace("Work.", ""):
        sys.exit(f"{title}: the stacks are not whole")
    print(f"{title}, {len(threads)} threads: the pause is {statistics.median(pauses):.1f} ms "
          f"(median), and {max(pauses):.1f} ms at most")
    own, plain = best_of(7, *stack), best_of(7, *stack, "--no-lines")
    print(f"  {'jitreg stack':32}{own:8.1f} ms\n  {'jitreg stack --no-lines':32}{plain:8.1f} ms")
    for name, command in peers.items():
        peer = best_of(2, *command)
        print(f"  {name:32}{peer:8.1f} ms {peer / own:6.1f}x {peer / plain:6.1f}x")


def time_core(jitreg: str, folder: Path, gibibytes: int) -> None:
    with running(folder, NODE, "-e", HOLDER, str(gibibytes)) as process:
        process.send_signal(signal.SIGABRT)
        process.wait()
    for core in folder.glob("core*"):
        print(f"A core of {core.stat().st_size / 1e9:.2f} GB: "
              f"{best_of(7, jitreg, 'stack', core):.1f} ms")
        core.unlink()
        return
    print("No core: kernel.core_pattern sends them elsewhere")


def main() -> None:
    jitreg = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running(folder, NODE, "-e", SCRIPT) as process:
            pid = str(process.pid)
            compare("node " + subprocess.check_output([NODE, "--version"], text=True).strip(),
                    jitreg, process.pid,
                    {"gdb: thread apply all bt": ["gdb", "-nx", "-batch", "-p", pid, "-ex",
                                                  "thread apply all bt"],
                     "eu-stack": ["eu-stack", "-p", pid],
                     "eu-stack -s -i": ["eu-stack", "-s", "-i", "-p", pid]})
        (folder / "Work.java").write_text(CLASS)
        subprocess.run([JDK / "bin/javac", "Work.java"], cwd=folder, check=True)
        with running(folder, JDK / "bin/java", "Work") as process:
            compare(JDK.name, jitreg, process.pid,
                    {"jhsdb jstack --mixed": [JDK / "bin/jhsdb", "jstack", "--mixed", "--pid",
                                              str(process.pid)]})
        for gibibytes in 0, 4:
            time_core(jitreg, folder, gibibytes)


if __name__ == "__main__":
    os.environ["DEBUGINFOD_URLS"] = ""
    main()
