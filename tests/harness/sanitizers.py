"""What a build with sanitizers or hardening flags means for the tests."""
import os
import re
import resource
import shlex
from pathlib import Path

import pytest

BUILD_FLAGS = shlex.split(os.environ.get("CFLAGS", "") + " " + os.environ.get("LDFLAGS", ""))
NAMES = {name for flag in BUILD_FLAGS if flag.startswith("-fsanitize=")
         for name in flag.split("=")[1].split(",")}
# Those that the tests' own programs get too.
FLAGS = [flag for flag in BUILD_FLAGS if flag.endswith("/leak-check.o") or flag.startswith(
    ("-fsanitize", "-fno-sanitize", "--coverage", "-fstack-", "-fcf-protection", "-gdwarf",
     "-Wl,-z,"))]
if "undefined" in NAMES:
    FLAGS.append("-fno-sanitize=null")  # That is how many of them crash on purpose.
EXCUSE = "under a sanitizer"
# These tell of no fault. They come on a switched stack, and in a child of several threads.
NOTICES = (rb"(.*(ASan doesn't fully support makecontext/swapcontext|"
           rb"ignoring requested __asan_handle_no_return.*\n.*\nFor details|"
           rb"Running thread \d+ was not suspended).*\n)+")
LARGEST_FILE = 1 << 31


def prepare():
    # Without scripts/test-sanitizers: let programs dump cores, and run under a debugger.
    os.environ.setdefault("ASAN_OPTIONS", "disable_coredump=0:handle_segv=0:detect_leaks=0")
    if NAMES:  # Whatever goes wrong, no core fills the disk with shadow memory.
        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))


def variables():
    return {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def without_leak_check(**variables):
    return {**os.environ, **variables,
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"}


def is_own_symbol(name):
    return re.match(r"__+(odr_|start_|stop_)?(asan|lsan|gcov)", name)


def reports():
    folder = os.environ.get("JITREG_REPORTS")
    for log in list(Path(folder).iterdir()) if folder else []:
        if re.fullmatch(NOTICES, log.read_bytes()):
            log.unlink()
        else:
            yield log


def skip_signal_samples():
    __tracebackhide__ = True
    skip("ThreadSanitizer holds signals back while only generated code runs", "thread")


def skip(reason, *names):
    """Skips the test under one of these sanitizers, or with no names under any."""
    __tracebackhide__ = True
    if NAMES.intersection(names or NAMES):
        pytest.skip(f"{EXCUSE}: {reason}")
