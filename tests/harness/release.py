"""The last release, built from the history."""
import fcntl
import os

from . import programs, tools

COMMIT = "be91acf"
SOURCE = tools.BUILD / "tests" / "libraries" / f"release-{COMMIT}"
LIBRARIES = SOURCE / ".libs"
COMMAND = SOURCE / "tools" / "jitreg"


def prepare():
    if tools.run(tools.tool("git"), "cat-file", "-e", COMMIT, cwd=tools.SOURCE,
                 check=False).returncode or not (tools.SOURCE / ".git").exists():
        tools.missing("the project's history")
    SOURCE.mkdir(parents=True, exist_ok=True)
    with (SOURCE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (SOURCE / "built").exists():
            return
        tools.run("git", "archive", "-o", SOURCE / "source.tar", COMMIT, cwd=tools.SOURCE)
        for step in [["tar", "xf", "source.tar"], [tools.tool("autoreconf"), "-fi"],
                     ["./configure", "--disable-static", "--without-jdk", "CFLAGS=-g -O0"],
                     ["make", "-j2"], ["touch", "built"]]:
            tools.run(*step, cwd=SOURCE, env=programs.plain_environment(), timeout=900)


def compiled(output, *sources):
    """One of its programs, built against its header and library. It runs on either library."""
    tools.run("cc", *programs.COMPILER_OPTIONS, f"-I{SOURCE}/jitreg", f"-I{SOURCE}/tests/programs",
              "-o", output, *(path for pattern in sources for path in SOURCE.glob(pattern)),
              f"-L{LIBRARIES}", "-ljitreg", f"-Wl,--enable-new-dtags,-rpath,{LIBRARIES}")
    return output


def on_todays_library():
    """The environment for such a program."""
    if not (programs.LIBRARIES / "libjitreg.so").exists():
        tools.missing("the shared library")
    return {**os.environ, "LD_LIBRARY_PATH": str(programs.LIBRARIES)}
