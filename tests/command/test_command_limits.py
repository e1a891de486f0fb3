"""The command at and past its limits, and on shapes that would make careless code quadratic.

The caps are on memory and on CPU time, which load does not change."""
import re
import resource
import struct

import pytest

from harness import jitdumps, programs, sanitizers, tools, v8_logs
from harness.command import jitreg

MIB, GIB = 1 << 20, 1 << 30
START = 1 << 32
HEADS = {"log": b"v8-version,11,3,244,8\nscript-source,1,/a.js,", "map": b"10000 8 a\n20000 8 "}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.iterdir():
        path.unlink()


def capped(*words, memory=GIB, seconds=10, status=0):
    def cap():
        if not sanitizers.NAMES:  # A sanitizer is slow, and reserves terabytes.
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    return jitreg(*words, status=status, preexec_fn=cap)


def write_sparse(head, zeros, tail=b""):
    with open("in", "wb") as file:
        file.write(head)
        file.truncate(len(head) + zeros)
        file.seek(0, 2)
        file.write(tail)


def names():
    return [row.split()[3] for row in capped("inspect", "out").stdout.splitlines()[1:]]


@pytest.mark.parametrize("kind, words", [
    ("log", ["report"]), ("log", ["convert", "-o", "out"]), ("map", ["convert", "-o", "out"])])
def test_a_line_past_the_limit_is_refused_without_being_kept(kind, words):
    write_sparse(HEADS[kind], GIB + 1 - len(HEADS[kind].split(b"\n")[1]), b"\n")
    assert f"line 2 is longer than the limit of {GIB} bytes" in \
        capped(*words, "in", memory=64 * MIB, status=1).stderr


def test_a_long_line_takes_no_more_memory_than_its_size():
    write_sparse(HEADS["log"], 300 * MIB, f"\n{v8_logs.tick(START)}\n".encode())
    assert capped("report", "in", memory=364 * MIB).stdout.startswith("1 tick ")


@pytest.mark.parametrize("kind", ["log", "map", "dump"])
def test_a_name_past_the_limit_is_cut_there(tmp_path, kind):
    name = "n" * (3 * MIB)
    (tmp_path / "in").write_bytes({
        "log": f"code-creation,Stub,1,1,{START:#x},8,{name}\n".encode(),
        "map": f"{START:x} 8 {name}\n".encode(),
        "dump": jitdumps.header() + jitdumps.load(START, name)}[kind])
    capped("convert", "in", "-o", "out")
    assert MIB - 4 <= len(names()[0]) <= MIB


def test_code_past_the_limit_of_size_is_skipped_with_a_warning(tmp_path):
    (tmp_path / "in").write_text(f"{START:x} {GIB:x} most\n{2 * START:x} {GIB + 1:x} more\n")
    assert "skipped 1 damaged record" in capped("convert", "in", "-o", "out").stderr
    assert names() == ["most"]


def test_code_that_is_too_large_for_inference_keeps_its_name_and_check_says_why_not(tmp_path):
    size = 16 * MIB + 1
    jitdumps.write(tmp_path / "in", jitdumps.load(START, "bare", b"\x90" * size),
                   jitdumps.unwinding(size, b"\x44"),
                   jitdumps.load(2 * START, "ruled", b"\x90" * size))
    capped("convert", "in", "-o", "out")
    assert names() == ["bare", "ruled"]
    assert re.search("past the limit of 16777216|cannot decode|Zydis",
                     capped("check", "in", status=1).stderr)


@pytest.mark.parametrize("count, sections", [(30000, 30000), (30001, 1)])
def test_up_to_the_limit_each_cluster_has_a_section(tmp_path, count, sections):
    (tmp_path / "in").write_text("".join(f"{START + (i << 13):x} 8 f{i}\n" for i in range(count)))
    capped("convert", "in", "-o", "out")
    assert tools.run(tools.tool("readelf"), "-SW", "out").stdout.count(" WAX ") == sections
    assert names() == [f"f{i}" for i in range(count)]


@pytest.mark.parametrize("count, depth, fits", [
    (16000, 500, True), (16001, 1, False), (501, 501, False)])
def test_a_logs_inlining_is_kept_up_to_the_limits_and_left_out_past_them(tmp_path, count, depth,
                                                                         fits):
    calls = "FO0" + "".join(f"FO0I{min(i, depth - 1) - 1}" if depth > 1 else "FO0"
                            for i in range(1, count))
    positions = "".join(f"C{i}O0I{i}" for i in range(count))
    v8_logs.write(tmp_path / "in", "script-source,1,/a.js,text",
                  v8_logs.function(START, count, "f /a.js:1:1", 0x50),
                  f"code-source-info,{START:#x},1,0,4,{positions},{calls},",
                  v8_logs.tick(START + count - 1))
    done = capped("report", "-f", "folded", "in")
    assert (done.stdout.count(";"), "damaged" in done.stderr) == (depth * fits, not fits)
    capped("convert", "in", "-o", "out")
    assert capped("inspect", "out", hex(START + count - 1)).stdout.count("\n") == 2 + depth * fits


@pytest.mark.parametrize("format", ["text", "cpuprofile"])
def test_a_reports_memory_does_not_grow_with_the_ticks(tmp_path, format):
    log = v8_logs.write(tmp_path / "in", v8_logs.function(0x10, 8, "f /a.js:1:1", 0x50))
    with log.open("a") as file:
        file.write(f"{v8_logs.tick(0x10)}\n" * 2000000)
    assert "2000000" in capped("report", "-f", format, "in", memory=32 * MIB).stdout[:400]


def test_a_stack_may_be_a_million_frames_deep(tmp_path):
    v8_logs.write(tmp_path / "in", v8_logs.function(0x10, 8, "f :1:1", 0x50),
                  v8_logs.tick(*[0x12] * 1000000))
    assert capped("report", "-f", "folded", "in").stdout.count(";") == 999999


def test_a_report_is_linear_in_its_libraries(tmp_path):
    starts = range(START, START + (400000 << 12), 1 << 12)
    v8_logs.write(tmp_path / "in",
                  *[f"shared-library,/none/lib.so,{at:#x},{at + 2048:#x},0" for at in starts],
                  *[v8_logs.tick(at + offset) for at in starts[::2] for offset in (0, 2048)])
    assert capped("report", "-f", "folded", "in").stdout == "(unknown) 200000\n[lib.so] 200000\n"


def test_a_library_hides_only_what_it_overlaps_of_an_older_one(tmp_path):
    v8_logs.write(tmp_path / "in", "shared-library,/none/old,0x1000,0x9000,0",
                  "shared-library,/none/new,0x3000,0x4000,0",
                  *map(v8_logs.tick, [0xfff, 0x1000, 0x2fff, 0x3000, 0x3fff, 0x4000, 0x8fff]))
    assert capped("report", "-f", "folded", "in").stdout == "[old] 4\n[new] 2\n(unknown) 1\n"


def test_inspect_is_linear_in_the_variables_of_deeply_inlined_calls(build, tmp_path):
    core = programs.dump_core(tmp_path, build("limits.c"), "deep-variables", 500000, "crash")
    assert capped("inspect", "--all", core, seconds=5).stdout.count("local of callee") == 500000


@pytest.mark.parametrize("size", [0xffffffff, 2 * GIB])
def test_a_record_that_claims_more_than_its_file_has_gets_no_memory(tmp_path, size):
    jitdumps.write(tmp_path / "dump", jitdumps.load(START, "f"), struct.pack("<IIQ", 0, size, 0))
    (tmp_path / "profile").write_bytes(struct.pack("<8s2HIQ2I", b"JITRPROF", 1, 24, 1, 1, 5, size))
    assert "cut short" in capped("convert", "dump", "-o", "out", memory=256 * MIB).stderr
    assert "cut short" in capped("report", "profile", memory=64 * MIB).stderr
