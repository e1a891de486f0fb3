"""A mark for the tests that need inference, which a build without Zydis lacks for x86-64."""
import pytest

from . import tools
from .platforms import IS_X86_64

HAS_ZYDIS = tools.has_zydis()

is_built = pytest.mark.skipif(IS_X86_64 and not HAS_ZYDIS, reason="built without Zydis")
