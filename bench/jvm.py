"""Times javac on the JDK's own java.xml module, with and without the JVM agent.

Usage: jvm.py AGENT JDK [PAIRS]
"""
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

MODULE = "java.xml"
SECONDS = 30  # No further pair of runs starts after this long, unless PAIRS is given.


def unpack(jdk: Path, folder: Path) -> list[Path]:
    archive = jdk / "lib" / "src.zip"
    if not archive.exists():
        sys.exit(f"{archive} is missing: install the JDK's sources, such as openjdk-17-source")
    with zipfile.ZipFile(archive) as sources:
        sources.extractall(folder, [name for name in sources.namelist()
                                    if name.startswith(f"{MODULE}/")])
    return sorted(folder.rglob("*.java"))


def run(command: list[str]) -> tuple[float, float]:
    """Seconds of CPU time, of all threads, and on the clock."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu, clock = used(), time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return used() - cpu, time.perf_counter() - clock


def main() -> None:
    agent, jdk = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    pairs = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    times: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = unpack(jdk, folder)
        lines = sum(file.read_bytes().count(b"\n") for file in files)
        (folder / "files").write_text("".join(f'"{file}"\n' for file in files))
        javac = [str(jdk / "bin" / "javac"), "-nowarn", "-proc:none", "-d", f"{folder}/classes",
                 "--patch-module", f"{MODULE}={folder / MODULE}", f"@{folder}/files"]
        begin = time.perf_counter()
        while len(times[True]) < pairs if pairs else time.perf_counter() - begin < SECONDS:
            for is_on in (False, True) if len(times[True]) % 2 else (True, False):
                times[is_on].append(run(javac + [f"-J-agentpath:{agent}"] * is_on))

    print(f"javac of {jdk.name} on {len(files):,} files, {lines:,} lines: "
          f"medians of {len(times[True])} interleaved runs")
    print(f"{'':6} {'No agent':>9} {'Agent':>9} {'Ratio':>7}  Ratios of pairs")
    for column, title in enumerate(["CPU", "Clock"]):
        off, on = ([each[column] for each in times[is_on]] for is_on in (False, True))
        ratios = [after / before for before, after in zip(off, on)]
        print(f"{title:6} {statistics.median(off):7.2f} s {statistics.median(on):7.2f} s "
              f"{statistics.median(on) / statistics.median(off):7.3f}  "
              f"{min(ratios):.3f} to {max(ratios):.3f}")


if __name__ == "__main__":
    main()
