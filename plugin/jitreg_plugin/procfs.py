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


def is_in_our_namespace(pid: int) -> bool:
    """Whether it knows processes by the numbers that we do."""
    try:
        return os.path.samefile(f"/proc/{pid}/ns/pid", "/proc/self/ns/pid")
    except OSError:
        return False
