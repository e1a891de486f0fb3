"""Descriptions at and past their limits, in shapes that would make careless code quadratic.

The caps are on memory and on CPU time, which load does not change. Each case takes two seconds at
most, and would take far longer than the cap if its work grew with the square of its size."""
import resource
import struct

import pytest

from harness import command, inference, programs, sanitizers, seeds, tools

ELEMENTS = 1 << 24
MANY = ELEMENTS // 16 if sanitizers.NAMES else ELEMENTS


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if not sanitizers.NAMES:  # A sanitizer reserves terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))


def register(build, shape, count):
    return tools.run(build("limits.c"), shape, count, preexec_fn=capped).stdout


@pytest.mark.parametrize("shape, count", [
    ("size", 1 << 30), ("name", 1 << 20), ("inlines", 16000), ("depth", 500), ("remembered", 59),
    ("positions", MANY), ("deep-siblings", 1 << 20), ("deep-ranges", 10000), ("steps", MANY),
    ("deopts", MANY), ("long-reasons", 1024), ("variables", MANY), ("locations", MANY),
    ("eh-frame", 1 << 26), ("source", 64 * MANY)])
def test_a_large_function_is_added_moved_looked_up_and_removed(build, shape, count):
    assert register(build, shape, count) == "ok\n"


@pytest.mark.parametrize("shape, count, reason", [
    ("long-reasons", 4000000, "deopts[1024].reason takes the strings in deopts past the limit"),
    ("long-files", 16000, "inlines[1024].file takes the strings in inlines past the limit"),
    ("locations", ELEMENTS + 1, "location_count is 16777217, past the limit of 16777216"),
    ("eh-frame", (1 << 26) + 4, "eh_frame_size is 67108868, past the limit of 67108864"),
    ("source", (1 << 30) + 1, "size is 1073741825, past the limit of 1073741824"),
    ("deep-ranges", 2000000, "it encodes to a section past the limit of 1 GiB"),
    ("remembered", 60, "remembers too many states")])
def test_past_a_limit_comes_a_refusal(build, shape, count, reason):
    assert reason in register(build, shape, count)


@inference.is_built
def test_inference_takes_code_up_to_its_limit(build):
    assert register(build, "inferred", MANY) == "ok\n"
    assert "size is 16777217, past the limit" in register(build, "inferred", (1 << 24) + 1)


@pytest.mark.parametrize("shape", ["deep-siblings", "deopts", "variables", "steps"])
def test_inspect_prints_all_of_a_large_function(build, tmp_path, shape):
    core = programs.dump_core(tmp_path, build("limits.c"), shape, 100000, "crash")
    assert command.jitreg("inspect", "--all", core, preexec_fn=capped).stdout.count("\n") > 100000


def test_a_core_whose_blocks_all_share_one_list_is_refused(tmp_path):
    count, blocks, entries = 1000, 0x100000, 0x900000
    data = b"".join(struct.pack("<8sII3Q216x", b"JITREGDB", 1, 256, blocks + 256 * i, entries,
                                entries + 48) for i in range(count))
    identity = struct.pack("<16sHHI8x", b"\x7fELF\2\1\1", 4, 62, 1)
    (tmp_path / "core").write_bytes(seeds.core_of(
        identity, [(blocks, data), (entries, struct.pack("<Q40x", entries + 48))]))
    assert "has 1000 copies of libjitreg, past the limit of 256" in \
        command.jitreg("inspect", tmp_path / "core", status=1).stderr
