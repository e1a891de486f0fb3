"""Builds and runs the programs that the tests debug."""
import fcntl
import os
import re
import resource
import shlex
import shutil
from pathlib import Path

from . import sanitizers, tools

PROGRAMS = tools.SOURCE / "tests" / "programs"
DEMO = tools.SOURCE / "examples" / "demo.c"
LIBRARIES = tools.BUILD / ".libs"
# Unlike gcc, clang makes tail calls at this level, which take frames out of the expected stacks.
COMPILER_OPTIONS = ["-g", "-O1", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE", "-pthread"]
BUILT_FILES = ["config.status", "config.h", "Makefile", "*.o", "*.lo", "*.la", ".libs", ".deps",
               ".dirstamp", ".git", "build", "libraries"]


def static_dependencies():
    text = (tools.BUILD / "jitreg" / "jitreg.pc").read_text()
    return re.search(r"^Libs.private:(.*)", text, re.M)[1].split()


def link_options(link):
    """link is "shared", "static" or None. A build may have only one kind of library."""
    if link is None:
        return []
    if link == "shared" and (LIBRARIES / "libjitreg.so").exists():
        return [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-ljitreg"]
    if not (LIBRARIES / "libjitreg.a").exists():
        tools.missing("the static library")
    return [LIBRARIES / "libjitreg.a", *static_dependencies()]


class Builder:
    def __init__(self, folders):
        self.folders = folders
        self.built = {}

    def __call__(self, source, *options, link="shared", compiler=None, sanitized=True):
        """source is a name in tests/programs, or a path."""
        key = (source, options, link, compiler)
        if key not in self.built:
            variable, default = ("CXX", "c++") if str(source).endswith(".cc") else ("CC", "cc")
            command = shlex.split(compiler or os.environ.get(variable, default))
            output = self.folders.mktemp("build") / Path(source).stem
            tools.run(tools.tool(command[0]), *command[1:], *COMPILER_OPTIONS,
                      f"-I{tools.SOURCE / 'jitreg'}", f"-I{PROGRAMS}",
                      *(sanitizers.FLAGS if sanitized else []), "-o", output,
                      PROGRAMS / source, *options, *link_options(link))
            self.built[key] = output
        return self.built[key]


def tiny():
    path = tools.BUILD / "examples" / "tiny" / "tiny"
    if not path.exists():
        tools.missing("Tiny, which is for x86-64,")
    return path


def java(build, home):
    """The java command of a JDK, in a form that can load what this build has made."""
    if not sanitizers.NAMES:
        return tools.tool(str(home / "bin" / "java"))
    home = home.resolve()
    return build("sanitized-java.c", f'-DJDK="{home}"', f"-L{home}/lib", f"-Wl,-rpath,{home}/lib",
                 "-ljli", link=None)


def line_with(path, text):
    return 1 + [text in line for line in path.read_text().split("\n")].index(True)


def allow_cores():
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))


def dump_core(folder, program, *arguments):
    """Runs a program that crashes, and returns the core that the kernel wrote."""
    done = tools.run(program, *arguments, check=False, cwd=folder, preexec_fn=allow_cores)
    assert done.returncode < 0, done.stdout + done.stderr
    for core in folder.glob("core*"):
        return core
    # The system sends cores elsewhere, so have gdb write one.
    sanitizers.skip("gcore would write out the terabytes that a sanitizer reserves")
    tools.run(tools.gdb(), "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "--args", program,
              *arguments, cwd=folder)
    return folder / "core"


def plain_environment():
    """For another build, which is not to inherit the flags of this one."""
    flags = {"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "MAKEFLAGS", "MFLAGS"}
    return {key: value for key, value in os.environ.items() if key not in flags}


def library(name, *options):
    """Another static library, with other options for configure. All test files share it."""
    folder = tools.BUILD / "tests" / "libraries" / name
    folder.mkdir(parents=True, exist_ok=True)
    environment = plain_environment()
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        source = tools.SOURCE
        if (source / "config.status").exists():  # configure refuses a tree that was built in place.
            source = shutil.copytree(source, folder / "source", dirs_exist_ok=True,
                                     ignore=shutil.ignore_patterns(*BUILT_FILES))
        makefile = folder / "Makefile"
        if not makefile.exists() or makefile.stat().st_mtime < max(
                (source / name).stat().st_mtime for name in ["configure", "Makefile.in"]):
            tools.run(source / "configure", "--disable-shared", "--disable-tools", "--without-jdk",
                      "--without-zydis", "--disable-maintainer-mode", "CFLAGS=-g -O1", *options,
                      cwd=folder, env=environment)
        tools.run("make", "-j2", "libjitreg.la", cwd=folder, env=environment, timeout=600)
    return folder / ".libs" / "libjitreg.a"
