"""Marks for the tests that need inference, which a build without Zydis lacks for x86-64."""
import platform

import pytest

from . import tools

IS_X86_64 = platform.machine() == "x86_64"
HAS_ZYDIS = "#define HAVE_ZYDIS" in (tools.BUILD / "config.h").read_text()

on_x86_64 = pytest.mark.skipif(not IS_X86_64, reason="the test has x86-64 code")
is_built = pytest.mark.skipif(IS_X86_64 and not HAS_ZYDIS, reason="built without Zydis")
