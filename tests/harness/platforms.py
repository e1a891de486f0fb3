"""Builds and runs a test program for this machine, for another under qemu, or with musl."""
import os
import platform
from pathlib import Path

import pytest

from . import amalgamation, programs, sanitizers, tools

COMPILERS = {"aarch64": ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"),
             "riscv64": ("riscv64-linux-gnu-gcc", "riscv64-linux-gnu-g++"),
             "musl": ("musl-gcc", None)}
AARCH64_CPU = "max,pauth-impdef=on,sve=off,sme=off"
# For riscv64, gcc 12 writes unwind rules only if it is asked to, and its libgcc.a has none.
COMPILER_OPTIONS = {"aarch64": ("-mbranch-protection=pac-ret",),
                    "riscv64": ("-fasynchronous-unwind-tables", "-shared-libgcc"), "musl": ()}
EMULATOR_OPTIONS = {"aarch64": ["-cpu", AARCH64_CPU], "riscv64": []}
MACHINE = platform.machine().replace("_", "-")
IS_X86_64 = MACHINE == "x86-64"
# The architecture of the tests that take one other. scripts/test-architectures sets both of these.
EMULATED = os.environ.get("JITREG_EMULATED", "aarch64")
EMULATED_ROOT = os.environ.get("JITREG_EMULATED_ROOT")

on_x86_64 = pytest.mark.skipif(not IS_X86_64, reason="the test is for x86-64")


class Platform:
    def __init__(self, name, build):
        self.name = name
        self.builder = build
        self.is_emulated = name in EMULATOR_OPTIONS

    def library(self):
        compiler = tools.tool(COMPILERS[self.name][0])
        if amalgamation.IS_UNDER_TEST:
            return amalgamation.compiled(compiler, "-g", "-O1", *COMPILER_OPTIONS[self.name])
        host = [f"--host={self.name}-linux-gnu"] if self.is_emulated else []
        return programs.library(self.name, *host, f"CC={compiler}")

    def build(self, source, *options, with_jitreg=True):
        if self.name == "native":
            marks = ["-DSANITIZED"] if sanitizers.NAMES else []
            marks += ["-DSIGNALS_COME_LATE"] if "thread" in sanitizers.NAMES else []
            return self.builder(source, *options, *marks, link="shared" if with_jitreg else None)
        return self.builder(source, *options, *COMPILER_OPTIONS[self.name],
                            *([self.library()] if with_jitreg else []), link=None,
                            compiler=COMPILERS[self.name][Path(source).suffix == ".cc"],
                            sanitized=False)

    def run(self, program, *arguments, **variables):
        emulator = [tools.tool(f"qemu-{self.name}"), *EMULATOR_OPTIONS[self.name], "-L",
                    EMULATED_ROOT or f"/usr/{self.name}-linux-gnu"] if self.is_emulated else []
        return tools.run(*emulator, program, *arguments, env={**os.environ, **variables})


def build_for_riscv64(build, source, *more):
    """A static program, with the amalgamation, which is far quicker to compile than the library."""
    compiler, options = COMPILERS["riscv64"][0], COMPILER_OPTIONS["riscv64"]
    return build(source, *more, *options, amalgamation.compiled(compiler, *options), "-static",
                 "-Wl,--eh-frame-hdr", link=None, sanitized=False,
                 compiler=COMPILERS["riscv64"][Path(source).suffix == ".cc"])
