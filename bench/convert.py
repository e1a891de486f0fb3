"""Times `jitreg convert` on made-up files of two sizes, and beside `perf inject` on a real jitdump.

Usage: convert.py JITREG
"""
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from sessions import timed

NODE = os.environ.get("NODE", "node")
COUNTS = [20_000, 200_000]
START, SPACING = 0x7F0000000000, 64
# A frame, eight pairs of a load and an addition, a call, and the return.
CODE = bytes.fromhex("55 4889e5" + "8b07 01c1" * 8 + "ffd6 5d c3")
CIE = bytes.fromhex("14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000")
FDE = bytes.fromhex("1c000000 1c000000 00000000 28000000 00 410e10 8602 430d06 630c0708 000000")


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def perf_map_entry(number: int, start: int) -> bytes:
    return b"%x %x JS:*function%d /app/file%d.js:%d:1\n" % (
        start, len(CODE), number, number // 50, number % 50 * 10 + 1)


def bare_entry(number: int, start: int) -> bytes:
    return record(0, struct.pack("<II4Q", 1, 1, start, start, len(CODE), number)
                  + b"function%d\0" % number + CODE)


def full_entry(number: int, start: int) -> bytes:
    lines = b"".join(struct.pack("<QII", start + 8 * i, 10 + i, 0)
                     + b"/app/file%d.js\0" % (number // 50) for i in range(4))
    frames = CIE + FDE + bytes(20)
    return record(2, struct.pack("<QQ", start, 4) + lines) \
        + record(4, struct.pack("<3Q", len(frames), 20, 0) + frames) + bare_entry(number, start)


DUMP_HEADER = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
INPUTS: list[tuple[str, bytes, Callable[[int, int], bytes]]] = [
    ("perf map", b"", perf_map_entry),
    ("jitdump with lines and rules", DUMP_HEADER, full_entry),
    ("jitdump, rules inferred", DUMP_HEADER, bare_entry),
]


def best_of(repeats: int, folder: Path, *command: str) -> float:
    seconds, done = timed(*command, repeats=repeats, check=False, cwd=folder)
    if done.returncode or "jitreg convert: warning" in done.stderr:
        sys.exit(done.stderr)
    return seconds


def compare_with_perf(jitreg: str, folder: Path) -> None:
    perf = ["perf", "--buildid-dir", str(folder)]
    subprocess.run([*perf, "record", "-o", "perf.data", "-k", "mono", "-e", "cpu-clock", NODE,
                    "--perf-prof", "-e", "0"], cwd=folder, capture_output=True, check=True)
    own = best_of(3, folder, jitreg, "convert", str(*folder.glob("jit-*.dump")), "-o", "out")
    peer = best_of(1, folder, *perf, "inject", "--jit", "-i", "perf.data", "-o", "injected")
    print(f"node's own jitdump, {len(list(folder.glob('jitted-*'))):,} functions: perf inject "
          f"{peer * 1e3:.0f} ms, jitreg convert {own * 1e3:.0f} ms, ratio {peer / own:.1f}x")


def main() -> None:
    jitreg = os.path.abspath(sys.argv[1])
    print(f"{'Functions':30}" + "".join(f"{count:11,}" for count in COUNTS) + f"{'Growth':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, header, entry in INPUTS:
            times = []
            for count in COUNTS:
                (folder / "in").write_bytes(header + b"".join(
                    entry(number, START + number * SPACING) for number in range(count)))
                times.append(best_of(3, folder, jitreg, "convert", "in", "-o", "out"))
            print(f"{title:30}" + "".join(f"{each * 1e3:8.0f} ms" for each in times)
                  + f"{times[1] / times[0]:7.1f}x")
        if shutil.which("perf") and shutil.which(NODE):
            compare_with_perf(jitreg, folder)


if __name__ == "__main__":
    main()
