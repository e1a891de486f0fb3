"""What /proc says about a process on this machine."""
from __future__ import annotations

import os
import re


def status_field(pid: int, name: str) -> int:
    """0 if it cannot be read."""
    try:
        with open(f"/proc/{pid}/status", errors="replace") as status:
            found = re.search(rf"^{name}:\s*(\d+)", status.read(), re.M)
    except OSError:
        return 0
    return int(found[1]) if found else 0


def is_same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def shares_namespace(pid: int, kind: str) -> bool:
    """With "pid", whether it knows processes by the numbers that we do."""
    return is_same_file(f"/proc/{pid}/ns/{kind}", f"/proc/self/ns/{kind}")


def code_files(pid: int) -> dict[str, int]:
    """The files that it runs code from, each with the address of its first byte."""
    try:
        with open(f"/proc/{pid}/maps", errors="surrogateescape") as maps:
            rows = re.findall(r"^(\w+)-\w+ (\S+) (\w+) \S+ \d+ +(/.*)", maps.read(), re.M)
    except OSError:
        return {}
    with_code = {path for _, rights, _, path in rows if "x" in rights}
    return {path: int(start, 16) for start, _, offset, path in reversed(rows)
            if path in with_code and not int(offset, 16)}
