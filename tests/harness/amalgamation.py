"""The library as two files, compiled once for each set of options, and a build made of it."""
import fcntl
import functools
import hashlib
import os
import shutil
import sys
from pathlib import Path

from . import tools

FOLDER = tools.BUILD / "tests" / "libraries" / "amalgamation"
IS_UNDER_TEST = (tools.BUILD / "amalgamated").exists()
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


@functools.cache
def folder():
    """It is named after its sources, so test files share it, and what they compile there."""
    folders = ["amalgamation", "dwarfgen", "jitreg", "packaging/unsupported"]
    sources = sorted(path for name in folders for path in (tools.SOURCE / name).rglob("*")
                     if path.suffix in (".awk", ".c", ".h", ".in", ".py"))
    place = FOLDER / hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    place.mkdir(parents=True, exist_ok=True)
    with (place / "jitreg.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (place / "jitreg.c").exists():
            tools.run(sys.executable, "-B", tools.SOURCE / "amalgamation/generate.py", place, "0")
    return place


def compiled(compiler, *options):
    output = folder() / ("".join([Path(compiler).name, *options]) + ".o")
    with output.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            assert not tools.run(tools.tool(compiler), *WARNINGS, *options, "-c", "jitreg.c", "-o",
                                 output, cwd=folder(), timeout=600).stderr
    return output


def make_build(place, *options):
    """Makes a folder for JITREG_BUILD: this build, but for the libraries. Returns the environment
    in which the tests use it."""
    libraries = place / ".libs"
    libraries.mkdir(parents=True)
    (place / "amalgamated").touch()
    for path in tools.BUILD.iterdir():
        if not (place / path.name).exists():
            (place / path.name).symlink_to(path)
    whole = compiled("cc", "-g", "-fPIC", *options, *["-DJITREG_WITH_ZYDIS"] * tools.has_zydis())
    tools.run("ar", "crs", libraries / "libjitreg.a", whole)
    tools.run("cc", "-shared", "-o", libraries / "libjitreg.so.0", whole,
              *["-lZydis"] * tools.has_zydis(), "-Wl,-soname,libjitreg.so.0,-z,nodelete",
              f"-Wl,--version-script={tools.SOURCE / 'jitreg' / 'libjitreg.map'}")
    (libraries / "libjitreg.so").symlink_to("libjitreg.so.0")
    for agent in (tools.BUILD / ".libs").glob("libjitreg-jvm.so"):
        shutil.copy(agent, libraries)
    return {**os.environ, "JITREG_BUILD": str(place), "LD_LIBRARY_PATH": str(libraries)}
