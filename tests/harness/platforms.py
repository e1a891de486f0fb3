"""Builds and runs a test program for this machine, for aarch64 under qemu, or with musl."""
import os
import platform
from pathlib import Path

import pytest

from . import programs, sanitizers, tools

COMPILERS = {"aarch64": ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"),
             "musl": ("musl-gcc", None)}
AARCH64_CPU = "max,pauth-impdef=on,sve=off,sme=off"
IS_X86_64 = platform.machine() == "x86_64"

on_x86_64 = pytest.mark.skipif(not IS_X86_64, reason="the test is for x86-64")


class Platform:
    def __init__(self, name, build):
        self.name = name
        self.builder = build

    def library(self):
        host = ["--host=aarch64-linux-gnu"] if self.name == "aarch64" else []
        return programs.library(self.name, *host, f"CC={tools.tool(COMPILERS[self.name][0])}")

    def build(self, source, *options, with_jitreg=True):
        if self.name == "native":
            marks = ["-DSANITIZED"] if sanitizers.NAMES else []
            marks += ["-DSIGNALS_COME_LATE"] if "thread" in sanitizers.NAMES else []
            return self.builder(source, *options, *marks, link="shared" if with_jitreg else None)
        if self.name == "aarch64":
            options += ("-mbranch-protection=pac-ret",)
        return self.builder(source, *options, *([self.library()] if with_jitreg else []), link=None,
                            compiler=COMPILERS[self.name][Path(source).suffix == ".cc"],
                            sanitized=False)

    def run(self, program, *arguments, **variables):
        emulator = [tools.tool("qemu-aarch64"), "-cpu", AARCH64_CPU,
                    "-L", "/usr/aarch64-linux-gnu"] if self.name == "aarch64" else []
        return tools.run(*emulator, program, *arguments, env={**os.environ, **variables})
