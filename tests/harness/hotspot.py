"""JVMs with no agent, those of $JAVA_HOME or of the build, for the reader of HotSpot's memory."""
import ctypes
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

from . import command, programs, tools

SOURCES = programs.PROGRAMS / "hotspot"
# They keep the JVM small, compilation repeatable, and Java's own stack traces complete.
OPTIONS = ["-Xmx32m", "-XX:CompressedClassSpaceSize=32m", "-XX:ReservedCodeCacheSize=16m",
           "-XX:-UsePerfData", "-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames",
           "-XX:CompileCommand=quiet", "--enable-native-access=ALL-UNNAMED"]
PTRACE_GETREGS, PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 12, 17, 0x4206, 0x4207
WALL = 1 << 30
# Places in the kernel's user_regs_struct, in the order of DWARF's numbers, and then the pc.
REGISTERS = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16]
SEED_SYMBOLS, SEED_THREADS = 24, 4  # As in tests/fuzz/hotspot.c.


def home():
    built_with = re.search(r"^with_jdk = ?(.*)", (tools.BUILD / "Makefile").read_text(), re.M)[1]
    javac = shutil.which(f"{os.environ.get('JAVA_HOME', built_with)}/bin/javac")
    return Path(javac or shutil.which("javac") or "/bin/javac").resolve().parents[1]


def parse_stack(lines):
    return [(name, int(line)) for name, line in (text.rstrip("\n").split("\t") for text in lines)]


def own_stack(folder):
    """The name and line of each call, as the Java program has written them."""
    return parse_stack((folder / "java-stack").read_text().splitlines())


def version():
    """0 if there is no JDK."""
    release = home() / "release"
    return int(re.search(r'JAVA_VERSION="(\d+)', release.read_text())[1]) if release.exists() else 0


class Jdk:
    def __init__(self, build, classes):
        self.home, self.build, self.classes = home(), build, classes
        tools.run(tools.tool(str(self.home / "bin" / "javac")), "-d", classes,
                  *SOURCES.glob("*.java"))

    def library(self, source, *options, sanitized=False):
        return self.build(SOURCES / source, "-shared", "-fPIC", f"-I{self.home}/include",
                          f"-I{self.home}/include/linux", *options, link=None, sanitized=sanitized)

    def java(self, *arguments, launcher=None):
        return [launcher or self.home / "bin" / "java", *OPTIONS, "-cp", self.classes, *arguments]


def symbols(pid):
    """The addresses of the JVM's symbols in a process."""
    start, path = re.search(r"^(\w+)-.* (/.*/libjvm.so)$", Path(f"/proc/{pid}/maps").read_text(),
                            re.M).groups()
    listed = tools.run("nm", "--defined-only", path).stdout
    return {name: int(start, 16) + int(offset, 16)
            for offset, name in re.findall(r"^(\w+) [BDbdT] (\S+)$", listed, re.M)}


def seed_symbols(pid):
    wanted = re.compile(r"gHotSpotVM(Struct|IntConstant|Type)(s|Entry(?!Is[IOU]|Super|TypeStr).*)"
                        r"|_ZN12StubCodeDesc5_listE|_ZN17ContinuationEntry10_return_pcE")
    header = b"".join(struct.pack("<56sQ", name.encode(), address)
                      for name, address in symbols(pid).items() if wanted.fullmatch(name))
    return header.ljust(SEED_SYMBOLS * 64, b"\0")


def record_seed(pid, header, folder):
    """What the reader reads of a JVM while its oldest threads are stopped, if that has a line."""
    def ptrace(request, thread, data=None):
        assert ctypes.CDLL(None).ptrace(request, thread, None, data) == 0

    threads = [int(name) for name in os.listdir(f"/proc/{pid}/task") if int(name) != pid]
    for thread in threads[:SEED_THREADS]:
        saved = (ctypes.c_uint64 * 27)()
        ptrace(PTRACE_SEIZE, thread)
        ptrace(PTRACE_INTERRUPT, thread)
        os.waitpid(thread, WALL)
        ptrace(PTRACE_GETREGS, thread, saved)
        header += struct.pack("<17Q", *(saved[place] for place in REGISTERS))
    (folder / "header").write_bytes(header)
    with open(f"/proc/{pid}/mem", "rb") as memory:
        done = tools.run(tools.BUILD / "tests" / "fuzz" / "hotspot", folder / "header",
                         stdin=memory, env={**os.environ, "JITREG_SEED": str(folder / "recorded")})
    for thread in threads[:SEED_THREADS]:
        ptrace(PTRACE_DETACH, thread)
    return (folder / "recorded").read_bytes() if "Verdict: accepted" in done.stderr else None


def seeds(folder, build):
    """A thread that waits below compiled and interpreted frames, and some that were running."""
    command.path()
    if os.uname().machine != "x86_64":
        tools.missing("x86-64")
    jdk = Jdk(build, folder)
    for arguments, count in [
            (["-Xint", "Nested", jdk.library("nested.c"), 0, "wait"], 1),
            (["Nested", jdk.library("nested.c"), 20000, "invalidated"], 1),
            (["-Xint", "Steps", "forever"], 2), (["-XX:-Inline", "Steps", "forever"], 4)]:
        with subprocess.Popen([str(word) for word in jdk.java(*arguments)], cwd=folder,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                header = seed_symbols(process.pid)
                made = filter(None, (record_seed(process.pid, header, folder) for _ in range(200)))
                yield from (next(made) for _ in range(count))
            finally:
                process.kill()
