"""Where the build and the system's tools are."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from . import sanitizers

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JITREG_BUILD", SOURCE / "build"))


def has_zydis():
    return "#define HAVE_ZYDIS" in (BUILD / "config.h").read_text()


def missing(what):
    """A packager may lack a tool. In the project's own runs, conftest.py fails any skip."""
    pytest.skip(f"{what} is missing")


def tool(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if name and shutil.which(name):
            return shutil.which(name)
    missing(names[-1])


def gdb():
    return tool(os.environ.get("GDB"), "gdb")


def gdb_version():
    return int(run(gdb(), "--version").stdout.partition("\n")[0].split()[-1].partition(".")[0])


def gdb_reads_xml():
    return "--without-expat" not in run(gdb(), "--configuration").stdout


def lldb():
    return tool(os.environ.get("LLDB"), "lldb-19", "lldb")


def run(*command, check=True, timeout=120, **options):
    """Returns the finished process, with its output as text."""
    if options.get("env"):
        options["env"] = {**sanitizers.variables(), **options["env"]}
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **options)
    assert not check or done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done


def in_namespaces(*options):
    """The start of a command line that runs a program as the root of new namespaces."""
    unshare = [tool("unshare"), "--map-root-user", "--pid", "--kill-child", *options]
    if run(*unshare, "true", check=False).returncode:
        missing("the right to make namespaces")
    return unshare
