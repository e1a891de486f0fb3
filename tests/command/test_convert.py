"""jitreg convert, on files that are made record by record, and jitreg check on jitdumps."""
import json
import os
import random
import re

import pytest

from harness import command, jitdumps, platforms, stock_runtimes, tools, v8_logs
from harness.command import jitreg
from harness.jitdumps import FRAMELESS, FRAMELESS_RULES, lines, load, move, unwinding
from harness.symbol_files import cfa_rules, convert, names, return_rules, stacks, symbols

pytestmark = platforms.on_x86_64

A, B, C, FAR = 0x10000, 0x10100, 0x10200, 0x7F0000000000


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def dump(tmp_path):
    return lambda *records, **fields: jitdumps.write(tmp_path / "a.dump", *records, **fields)


@pytest.fixture
def perf_map(tmp_path):
    def write(*entries, name="a.map"):
        (tmp_path / name).write_text("".join(f"{start:x} {size:x} {label}\n"
                                             for start, size, label in entries))
        return tmp_path / name
    return write


def text_sections():
    listing = tools.run(tools.tool("readelf"), "-SW", "out").stdout
    return [(int(start, 16), int(size, 16))
            for start, size in re.findall(r"\.text +NOBITS +(\w+) \w+ (\w+) \w+ +WAX", listing)]


@pytest.mark.parametrize("text", [
    b"10000 20 first one\n10100 8 b\n",
    b"0x10000 0x20 first one\r\n\r\n0x0000000000010100\t0x8\tb \r\n",
    b"\xef\xbb\xbf10000 20 first one\n10050 0 empty\n  10100  8 b\n\n",
])
def test_a_perf_map_may_have_prefixes_blank_lines_and_windows_endings(tmp_path, text):
    (tmp_path / "map").write_bytes(text)
    assert convert("map") == []
    assert symbols() == {A: ("first one", 32), B: ("b", 8)}


def test_a_cut_and_damaged_perf_map_gives_its_whole_lines_and_one_warning(tmp_path):
    (tmp_path / "map").write_text("10000 8 a\nrest of a name\nffffffffffffffff 8 x\n10100 8 b\n"
                                  "10200 8 cu")
    assert convert("map") == [
        "map: skipped 2 damaged records, the first on line 2; the file is also cut short"]
    assert names() == {A: "a", B: "b"}


def test_labels_of_v8_and_cpython_give_names_kinds_and_lines(perf_map):
    expected = {
        "JS:*'get x /my app/a.js:3:14": ("get x", "optimized", "/my app/a.js", 3),
        "LazyCompile:^old node:fs:70": ("old", "baseline", "node:fs", 70),
        "JS:o+loop file:///b.mjs:9:1": ("loop", "optimized", "file:///b.mjs", 9),
        "JS:other a.js:2:1": ("other", "interpreter", "a.js", 2),
        "Eval:~ :1:1": ("(anonymous)", "interpreter", None, 1),
        "JS:add-two-7-liftoff": ("add-two", "wasm", None, 0),
        "Builtin:JSEntry": ("JSEntry", "builtin", None, 0),
        "py::A.b:/c.py": ("py::A.b:/c.py", "interpreter", "/c.py", 0),
        "int Main.run(java.lang.String)": ("int Main.run(java.lang.String)", "function", None, 0),
    }
    convert(perf_map(*[(A + 16 * i, 8, label) for i, label in enumerate(expected)]))
    listed = json.loads(jitreg("inspect", "--json", "out").stdout)["functions"]
    assert [(each["name"], each["kind"], each["file"], each["line"] or 0) for each in listed] \
        == list(expected.values())


def test_odd_and_long_names_stay_as_they_are(tmp_path):
    odd = [b'a"b\'; $(c) \x1b[2J\xff', b"n" * 65536]
    (tmp_path / "map").write_bytes(b"10000 8 %s\n10100 8 %s\n" % tuple(odd))
    convert("map")
    assert all(b"\0" + name + b"\0" in (tmp_path / "out").read_bytes() for name in odd)


def test_the_newest_code_at_an_address_wins(perf_map):
    chance = random.Random(1)
    entries = [(A + chance.randrange(3000), chance.randrange(1, 60), f"f{i}") for i in range(800)]
    convert(perf_map(*entries))
    assert symbols() == {
        start: (name, size) for i, (start, size, name) in enumerate(entries)
        if not any(at < start + size and start < at + more for at, more, _ in entries[i + 1:])}


def test_a_file_that_is_behind_loses_in_whichever_order_they_are_named(perf_map):
    chance = random.Random(2)
    entries = [(A + 16 * chance.randrange(60), chance.choice([16, 40]), f"f{i}")
               for i in range(400)]
    whole, behind = perf_map(*entries), perf_map(*entries[:330], name="behind.map")
    convert(whole)
    expected = symbols()
    for order in [(whole, behind), (behind, whole)]:
        convert(*order)
        assert symbols() == expected


def test_a_jitdump_gives_lines_moves_and_its_own_unwind_rules(dump):
    assert convert(dump(
        lines(A, (0, 5, b"/a.c"), (4, 7, b"\xff"), (6, 2, b"/b.h"), (11, 9, b"/a.c")),
        unwinding(11, bytes.fromhex("44 0e40")), load(A, "moved", FRAMELESS),
        jitdumps.record(77, b"from the future"), load(B, "stays"), move(A, C, 11))) == []
    assert names() == {B: "stays", C: "moved"}
    assert stacks(C, C + 4, C + 6) == [[("moved", "/a.c:5")], [("moved", "/a.c:7")],
                                       [("(inlined)", "/b.h:2"), ("moved", "/a.c:0")]]
    assert cfa_rules()[C + 4] == "rsp+64"


def test_a_move_right_after_a_load_may_correct_its_size(dump):
    convert(dump(load(A + 8, "neighbour"), load(1 << 62, "twin", jitdumps.FRAMED + bytes(8)),
                 move(1 << 62, A, 8), bytes(4096)))
    assert symbols() == {A: ("twin", 8), A + 8: ("neighbour", 8)}


def test_the_lines_of_v8_are_read_past_its_offset_and_its_freed_names(dump):
    """Line 8 is not in the baseline code, so it is an inlined callee's, of whichever file."""
    file = b"/a/folder/with/a/long/name.js"
    freed = b"\x08\0\x7f\0\0\0\0\0" + file[8:]
    convert(dump(lines(B, (0x44, 4, file)), load(B, f"JS:^hot {file.decode()}:3:1"),
                 lines(A, (0x40, 3, freed), (0x44, 4, freed), (0x46, 8, file)),
                 load(A, f"JS:*hot {file.decode()}:3:1"), from_v8=True))
    assert stacks(A + 3, A + 4, A + 6) == [
        [("hot", f"{file.decode()}:3")], [("hot", f"{file.decode()}:4")], [("hot", "??:0")]]
    assert stacks(B + 4) == [[("hot", "??:0")]]


def test_a_jitdump_that_is_cut_anywhere_gives_its_whole_records_and_one_warning(dump):
    first, second = load(A, "whole"), lines(B, (0, 1, b"b.c")) + load(B, "cut")
    for size in {*range(1, len(second), 7), len(second) - 1}:
        warnings = convert(dump(first, second[:size]))
        assert len(warnings) == 1 and "is cut short in record" in warnings[0]
        assert names() == {A: "whole"}


def test_damage_to_a_jitdump_never_crashes_a_command(dump):
    chance = random.Random(3)
    for round in range(120):
        records = bytearray(lines(A, (0x40, 5, b"a.js"), (0x44, 7, b"b.js"))
                            + unwinding(11, FRAMELESS_RULES) + load(A, "JS:*f a.js:1:1", FRAMELESS)
                            + move(A, B, 11) + load(C, "g"))
        for _ in range(3):
            records[chance.randrange(len(records))] = chance.choice([0, 1, 8, 127, 255])
        path = dump(records, from_v8=round % 2)
        for words in [("convert", path, "-o", "out"), ("check", path)]:
            done = tools.run(command.path(), *words, check=False)
            assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
            assert "cannot describe" not in done.stderr


def test_code_with_no_usable_rules_gets_them_by_inference(dump):
    warnings = convert(dump(load(A, "bare", FRAMELESS), unwinding(500, FRAMELESS_RULES),
                            load(B, "overreaching", FRAMELESS)))
    assert len(warnings) == 1 and "overreaching" in warnings[0]
    assert cfa_rules()[A + 4] == cfa_rules()[B + 4] == "rsp+32"


def test_only_a_runtime_that_keeps_a_frame_pointer_gets_that_rule(perf_map, dump):
    entered_by_a_jump = bytes.fromhex("488b45f8 ffd7 c9 c3")
    convert(perf_map((A, 32, "JS:*f a.js:1:1"), (B, 32, "TRACE_1::a.lua:3")),
            dump(load(C, "JS:^g a.js:1:1", entered_by_a_jump)))
    rules = cfa_rules()
    assert rules[A + 4] == rules[C] == "rbp+16"
    assert return_rules()[B] == "u"


def test_the_log_gives_inlining_deopts_and_new_code_and_the_dump_gives_rules(dump, tmp_path):
    log = v8_logs.write(
        tmp_path / "v8.log", r"script-source,1,/a.js,one\ntwo\nthree\nfour",
        v8_logs.function(0x900, 4, "callee /a.js:1:1", 0x50, "~"),
        "code-source-info,0x900,1,0,3,,,",
        v8_logs.function(A, 11, "hot /a.js:3:1", 0x60),
        f"code-source-info,{A:#x},1,8,18,C0O8C4O4I0,F0O14,S0x50",
        f"code-deopt,1,11,{A:#x},0,4,deopt-eager,</a.js:2:1> inlined at </a.js:4:1>,wrong map",
        v8_logs.function(B, 11, "old /a.js:1:1", 0x70),
        v8_logs.function(B, 11, "new /a.js:2:1", 0x80))
    odd_rule = unwinding(11, bytes.fromhex("44 0e40"))
    convert(log, dump(odd_rule, load(A, "JS:*hot /a.js:3:1", FRAMELESS),
                      odd_rule, load(B, "JS:*old /a.js:1:1", FRAMELESS)))
    assert names() == {A: "hot", B: "new"}
    assert stacks(A + 4) == [[("callee", "/a.js:2"), ("hot", "/a.js:4")]]
    assert (cfa_rules()[A + 4], cfa_rules()[B + 4]) == ("rsp+32", "rbp+16")
    assert "wrong map" in jitreg("inspect", "--json", "out", "hot").stdout


def test_the_files_of_the_library_itself_read_back(build):
    program = build("inspected.c")
    with command.running("env", "JITREG=jitdump,perfmap", program, "wait", 20) as process:
        perf_map = stock_runtimes.files_in_tmp(process.pid)[0]
        registered = json.loads(jitreg("inspect", "--json", process.pid).stdout)["functions"]
    assert len(registered) > 20
    for file in [f"jit-{process.pid}.dump", perf_map]:
        assert convert(file) == []
        read = json.loads(jitreg("inspect", "--json", "out").stdout)["functions"]
        assert {(each["start"], each["size"]) for each in read} \
            >= {(each["start"], each["size"]) for each in registered}
    perf_map.unlink()


@pytest.fixture
def scattered(dump):
    """More files than one line table takes, in three distant clusters."""
    starts = [base + 32 * i for base in (A, 1 << 32, FAR) for i in range(6000)]
    convert(dump(*[lines(start, (0, i % 90 + 1, b"/s%d.js" % i)) + load(start, f"f{i}", bytes(16))
                   for i, start in enumerate(starts)]))
    return [(start, f"f{i}", f"s{i}.js", i % 90 + 1) for i, start in enumerate(starts)][::599]


@pytest.mark.parametrize("program", ["addr2line", "llvm-addr2line-19"])
def test_symbolizers_read_distant_clusters_with_many_files(scattered, program):
    assert text_sections() == [(base, 32 * 6000 - 16) for base in (A, 1 << 32, FAR)]
    assert stacks(*[start + 5 for start, *_ in scattered], 1 << 31, program=program) == [
        *[[(name, f"/{file}:{line}")] for _, name, file, line in scattered], [("??", "??:0")]]


def load_output(debugger):
    if debugger.name == "gdb":
        debugger.command("add-symbol-file out")
    else:
        debugger.load("out")
        debugger.command("target modules load --file out --slide 0")


def test_debuggers_read_distant_clusters_with_many_files(scattered, debugger):
    load_output(debugger)
    assert debugger.describe([*[start + 5 for start, *_ in scattered], 1 << 31]) == [
        *[[name, name, file, line] for _, name, file, line in scattered], [None, None, None, 0]]


@pytest.mark.parametrize("builtins", [0x1000, FAR], ids=["in the program", "in a library"])
def test_debuggers_have_lines_wherever_the_builtins_are(tmp_path, debugger, builtins):
    convert(v8_logs.write(
        tmp_path / "v8.log", f"code-creation,Builtin,2,1,{builtins:#x},64,Add",
        r"script-source,1,/a.js,one\ntwo", v8_logs.function(A, 11, "hot /a.js:2:1", 0x60),
        f"code-source-info,{A:#x},1,4,7,C0O4,,"))
    load_output(debugger)
    assert debugger.describe([A + 5]) == [["hot", "hot", "a.js", 2]]


def test_code_in_more_clusters_than_there_can_be_sections_keeps_its_names(perf_map):
    starts = [A + (i << 13) + (i // 1000 << 32) for i in range(70000)]
    convert(perf_map(*[(start, 8, f"f{i}") for i, start in enumerate(starts)]))
    assert len(text_sections()) == 70
    assert stacks(starts[-1])[0][0][0] == "f69999"


@pytest.mark.parametrize("contents, message", [
    (b"", "is an empty file, not a jitdump, a perf map or a V8 log"),
    (b"\x1f\x8b\x08", "is a gzip file"),
    (b"PERFILE2", "is a perf.data file"),
    (jitdumps.header()[:20], "cut short or damaged in its header"),
    (jitdumps.header(version=9), "version 9"),
    (jitdumps.header(machine=40), "machine 40, which jitreg does not support"),
    (jitdumps.header(), "describe no code"),
])
def test_a_bad_input_is_named_and_leaves_the_old_output(tmp_path, contents, message):
    (tmp_path / "in").write_bytes(contents)
    (tmp_path / "out").write_text("old")
    assert message in jitreg("convert", "in", "-o", "out", status=1).stderr
    assert (tmp_path / "out").read_text() == "old" and sorted(os.listdir()) == ["in", "out"]


def test_an_output_that_cannot_be_written_or_is_an_input_is_refused(perf_map):
    path = perf_map((A, 8, "a"))
    assert "is an input" in jitreg("convert", path, "-o", "a.map", status=1).stderr
    assert "No such file" in jitreg("convert", path, "-o", "none/out", status=1).stderr
    assert "No space left" in jitreg("convert", path, "-o", "/dev/full", status=1).stderr
    assert "-o" in jitreg("convert", path, status=2).stderr
    assert path.read_text() == "10000 8 a\n"


def test_check_finds_the_false_rule_in_a_jitdump(dump):
    path = dump(unwinding(11, FRAMELESS_RULES), load(A, "right", FRAMELESS), load(B, "bare"),
                unwinding(11, bytes.fromhex("44 0e18 46 0e08")), load(C, "wrong", FRAMELESS))
    output = jitreg("check", path, status=1).stdout
    assert "wrong" in output.split("\n")[0] and "rsp+32" in output
    assert output.endswith("3 functions: 1 right, 1 wrong, 1 without unwind information\n")
    assert jitreg("check", path, "r*").stdout == "1 function: 1 right, 0 wrong\n"
