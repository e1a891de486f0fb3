"""The views and formats of jitreg report, on V8 logs whose every tick is known."""
import json
import os
import random
import re
import subprocess

import pytest

from harness import command, v8_logs
from harness.command import jitreg
from harness.v8_logs import function, own_ticks, stacks, summary, tick

SOURCE = r"function leaf() {\n  work();\n}\nfunction outer() {\n  one();\n  leaf();\n}\n"
PROGRAM = [
    "profiler,begin,500",
    "code-creation,Builtin,2,1,0x500,16,Add",
    function(0x1000, 8, "leaf /a b.js:1:14", 0x10, "~"),
    f"script-source,7,/a b.js,{SOURCE}",
    "code-source-info,0x1000,7,13,29,C0O20,,",
    function(0x2000, 8, "outer /a b.js:4:15", 0x20, "~"),
    "code-source-info,0x2000,7,44,69,C0O51C4O60,,",
    function(0x3000, 64, "outer /a b.js:4:15", 0x20),
    "code-source-info,0x3000,7,44,69,C0O51C16O20I0C32O60,F0O60,S0x10",
]
TICKS = [
    *[tick(0x3010)] * 5, tick(0x3000), tick(0x3020),
    tick(0x500, 0x3020), tick(0x500, 0x1000, 0x2004), tick(0x9999, state=1),
]
DEOPT = "code-deopt,1,64,0x3000,0,20,deopt-eager," \
    "</a b.js:2:3> inlined at </a b.js:6:3>,wrong map"


@pytest.fixture
def write(tmp_path):
    return lambda *records: v8_logs.write(tmp_path / "v8.log", *records)


@pytest.fixture
def log(write):
    return write(*PROGRAM, *TICKS, DEOPT)


def rows(*arguments):
    text = jitreg("report", *arguments).stdout
    return [" ".join(row.split()) for row in text.splitlines() if row]


def test_the_overview_has_functions_kinds_and_deopts(log):
    assert rows(log) == [
        "10 ticks of 0.5 ms",
        "Flat profile", "Self Function Ticks Total Where",
        "50.0% leaf 5 70.0% /a b.js:1:14", "20.0% outer 2 90.0% /a b.js:4:15",
        "20.0% Add 2 20.0%", "10.0% (unknown) 1 10.0%",
        "Kinds of code", "70.0% optimized 7", "20.0% builtin 2", "10.0% garbage collector 1",
        "Deopts", "1x wrong map", "1x eager in leaf /a b.js:2:3", "inlined in outer /a b.js:6:3"]


def test_hot_lines_are_those_of_the_innermost_function(log):
    assert rows("--lines", log)[3:] == [
        "50.0% leaf 5 /a b.js:2", "10.0% outer 1 /a b.js:5", "10.0% outer 1 /a b.js:6"]


def test_trees_indent_by_depth_and_hide_small_branches(log):
    def tree(view):
        text = jitreg("report", view, "--min-percent", "15", log).stdout
        return [(len(indent) // 2, name, int(ticks))
                for ticks, indent, name in re.findall(r"% +(\d+)( +)(\w+)", text)]

    assert tree("--top-down") == [(1, "outer", 9), (2, "leaf", 7), (3, "Add", 2)]
    assert tree("--bottom-up") == [(1, "leaf", 5), (2, "outer", 5), (1, "Add", 2),
                                   (2, "leaf", 2), (3, "outer", 2), (1, "outer", 2)]
    assert "10.0% (1 more below 15%; --min-percent 0 shows them)" in rows("--min-percent=15", log)


def test_folded_stacks_run_from_the_outermost_frame(log):
    assert rows("--format", "folded", log) == [
        "outer /a b.js:4:15 2", "outer /a b.js:4:15;leaf /a b.js:1:14 5",
        "outer /a b.js:4:15;leaf /a b.js:1:14;Add 2", "(unknown) 1"]


def test_a_cpuprofile_keeps_the_order_of_samples_and_tells_of_deopts(log):
    profile = json.loads(jitreg("report", "--format", "cpuprofile", log).stdout)
    nodes = {node["id"]: node for node in profile["nodes"]}
    assert [nodes[id]["callFrame"]["functionName"] for id in profile["samples"]] == [
        *["leaf"] * 5, "outer", "outer", "Add", "Add", "(unknown)"]
    assert profile["timeDeltas"] == [0, *[500] * 9]
    assert 0 < profile["startTime"] == profile["endTime"] - 5000
    assert sorted(child for node in nodes.values() for child in node["children"]) == [2, 3, 4, 5]
    leaf = nodes[profile["samples"][0]]
    assert (leaf["hitCount"], leaf["deoptReason"]) == (5, "wrong map")
    assert leaf["positionTicks"] == [{"line": 2, "ticks": 5}]
    assert [leaf["callFrame"][key] for key in ("url", "lineNumber", "columnNumber")] == [
        "/a b.js", 0, 13]


def test_a_sample_is_named_by_the_code_of_its_time(write):
    """Code comes, moves and goes at random, beside a model with an entry for each byte."""
    chance, owners, records, expected = random.Random(1), {}, [], {}

    def clear(start, size):
        gone = {owners[at] for at in range(start, start + size) if at in owners}
        for at in [at for at in owners if owners[at] in gone]:
            del owners[at]

    def place(start, size, name):
        clear(start, size)
        owners.update({at: (start, size, name) for at in range(start, start + size)})

    for step in range(3000):
        at, action = chance.randrange(0x1000, 0x1200), chance.random()
        if action < 0.15:
            place(at, chance.randrange(1, 40), f"f{step}")
            records.append(f"code-creation,Stub,1,1,{at:#x},{owners[at][1]},f{step}")
        elif action < 0.3 and at in owners:
            start, size, name = owners[at]
            clear(start, size)
            if action < 0.25:
                place(at, size, name)
            records.append(f"code-move,{start:#x},{at:#x}" if action < 0.25
                           else f"code-delete,{start:#x}")
        else:
            name = owners[at][2] if at in owners else "(unknown)"
            expected[name] = expected.get(name, 0) + 1
            records.append(tick(at))
    assert own_ticks(summary(write(*records))) == expected


def test_recompilations_are_summed_but_namesakes_on_one_line_are_not(write):
    report = summary(write(
        function(0x1000, 8, "t /min.js:1:5", 0x10, "^"), function(0x2000, 8, "t /min.js:1:5", 0x10),
        function(0x3000, 8, "t /min.js:1:90", 0x20, "o+'"),
        tick(0x1000), tick(0x2000), tick(0x3000)))
    assert [(entry["column"], entry["ticks"]) for entry in report["functions"]] == [(5, 2), (90, 1)]
    assert report["kinds"] == {"baseline": 1, "optimized": 2}


def test_an_inlined_function_is_found_after_it_has_moved(write):
    report = summary(write(*PROGRAM[:7], "sfi-move,0x10,0x30", PROGRAM[7],
                           "code-source-info,0x3000,7,44,69,C0O20I0C8O20I1,F0O60F1O60,S0x30S0x10",
                           tick(0x3000), tick(0x3008)))
    assert stacks(report) == {("leaf", "outer"): 1, ("(unknown)", "outer"): 1}


def test_a_tick_between_the_records_of_one_function_loses_nothing(write):
    report = summary(write(*PROGRAM[:-1], tick(0x3000), PROGRAM[-1], tick(0x3010)))
    assert stacks(report) == {("outer",): 1, ("leaf", "outer"): 1}


@pytest.mark.parametrize("ending", [r"\n", r"\x0d\n", r"\x0d", r"\u2028"])
def test_lines_are_counted_as_javascript_does(write, ending):
    source = ending.join([r"\ud83d\ude00\x2C\\n", "b", "c"])
    last = 5 + 1 + 2 * (2 if ending == r"\x0d\n" else 1)
    report = summary(write(
        function(0x1000, 8, " /a.js:11:1", 0x10), f"script-source,1,/a.js,{source}",
        f"code-source-info,0x1000,1,0,9,C0O{last - 1}C4O{last},,", tick(0x1000), tick(0x1004)))
    assert v8_logs.lines(report) == {("(anonymous)", 12): 1, ("(anonymous)", 13): 1}


def test_wasm_and_regular_expressions_have_their_kinds(write):
    report = summary(write(
        PROGRAM[1], "code-creation,JS,4,1,0x1000,8,add two,0x5850aa0,*",
        r"code-creation,RegExp,3,1,0x2000,8,\xe9\x2C\ud83d\ude00\\d", tick(0x1000), tick(0x2000)))
    assert own_ticks(report) == {"add two": 1, "RegExp: é,😀\\d": 1}
    assert report["kinds"] == {"wasm": 1, "regexp": 1}


def test_interpreting_a_function_counts_as_its_own_time(write):
    report = summary(write(*PROGRAM, "code-creation,BytecodeHandler,0,1,0x600,16,Ldar",
                           tick(0x600, 0x2004), tick(0x600, 0x3001)))
    assert stacks(report) == {("outer",): 1, ("BytecodeHandler: Ldar", "outer"): 1}
    assert (v8_logs.lines(report), report["kinds"]) == ({("outer", 6): 1}, {"interpreter": 2})


def test_deopt_loops_stand_out(write):
    other = "code-deopt,1,64,0x3000,-1,51,deopt-lazy,</a b.js:5:3>,code dependencies"
    log = write(*PROGRAM, *TICKS, *[*PROGRAM[-2:], DEOPT] * 10, *[other] * 14)
    assert rows("--deopts", log)[1:] == [
        "Deopts", "DEOPT LOOP: 10 times at one place, in 10 compilations: wrong map",
        "10x eager in leaf /a b.js:2:3", "inlined in outer /a b.js:6:3",
        "14x code dependencies", "14x lazy in outer /a b.js:5:3",
        "10x wrong map", "10x in a loop above"]
    assert [deopt["loop"] for deopt in summary(log)["deopts"]] == [False, True]


@pytest.mark.parametrize("name", ['a,b;"c"\n\\x41\x1b[2J\u202e', "x" * 65536])
def test_names_stay_text_in_every_format(write, name):
    log = write(function(0x1000, 8, f"{name} /a.js:1:1", 0x10), tick(0x1000, 0x1001))
    assert own_ticks(summary(log)) == {name: 1}
    nodes = json.loads(jitreg("report", "-f", "cpuprofile", log).stdout)["nodes"]
    assert nodes[1]["callFrame"]["functionName"] == name
    folded = jitreg("report", "-f", "folded", log).stdout
    assert (folded.count(";"), folded.count("\n")) == (1, 1)
    text = jitreg("report", "--flat", "--top-down", "--bottom-up", log).stdout
    assert name[:3] in text and not re.search("[\x1b\u202e]", text + folded)


def test_a_cut_log_gives_its_whole_records_and_one_warning(log):
    whole = log.read_bytes()
    for size in range(whole.index(b"tick"), len(whole), 7):
        log.write_bytes(whole[:size])
        report = summary(log)
        assert report["ticks"] == len(re.findall(rb"^tick.*\n", whole[:size], re.M))
        assert report["warnings"].count("cut short") == (whole[size - 1] != ord("\n"))


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff\n" + text.replace("\n", "\n\n"),
    lambda text: text.replace("\n", "\nnew-record,1,2\n"),
    lambda text: text.replace("\n", ",extra,7\n"),
], ids=["crlf", "blank lines", "unknown records", "extra columns"])
def test_a_log_reads_the_same_with(log, change):
    clean = summary(log)
    log.write_bytes(change(log.read_text()).encode())
    assert summary(log) == clean


def test_damaged_records_are_counted_in_one_warning(write):
    report = summary(write(*PROGRAM, "tick,zz,1,0,0x0,0", "code-move,0x3000", *TICKS))
    assert report["ticks"] == 10
    assert re.fullmatch(r".*skipped 2 damaged records, the first on line 11\n", report["warnings"])


def test_no_damage_makes_it_crash(log):
    chance, whole = random.Random(2), log.read_bytes()
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(4):
            at = chance.randrange(22, len(damaged))
            damaged[at:at + chance.randrange(3)] = chance.choice(
                [b",", b"\n", b"\\", b"\0", b"\xff", b"-1", b"I0", b"I9", b"F", b"f" * 12, b""])
        log.write_bytes(damaged)
        report = summary(log)
        assert sum(entry["ticks"] for entry in report["functions"]) == report["ticks"]


def test_ticks_that_v8_dropped_are_counted(write):
    assert rows(write(*PROGRAM, tick(0x500) + ",overflow,0x2000"))[0].endswith("and 1 lost")


@pytest.mark.parametrize("content, kind", [
    (b"1000 20 name\n", "a perf map"), (b"\x1f\x8b\x08", "a gzip file"), (b"", "an empty file"),
    (b'{"nodes": []}', "a JSON file")])
def test_the_wrong_kind_of_file_is_named(tmp_path, content, kind):
    (tmp_path / "file").write_bytes(content)
    done = jitreg("report", tmp_path / "file", status=1)
    assert f"is {kind}" in done.stderr and not done.stdout


def test_a_log_without_ticks_says_how_to_get_them(write):
    assert "only with --prof" in summary(write(*PROGRAM))["warnings"]


@pytest.mark.parametrize("options, cause", [
    (["--format", "xml"], '"xml"'), (["--min-percent", "many"], '"many"'),
    (["-f", "json", "--lines"], "only for --format text")])
def test_a_wrong_command_line_is_explained(log, options, cause):
    assert cause in jitreg("report", *options, log, status=2).stderr


@pytest.mark.parametrize("format", ["text", "cpuprofile"])
def test_memory_does_not_grow_with_the_ticks(write, format):
    def peak_kilobytes(repeats):
        """Reads it while the command waits for room for the rest of its output."""
        long_name = function(0x8000, 8, "x" * 200000 + " /a.js:1:1", 0x80)
        log = write(*PROGRAM, long_name, "\n".join([tick(0x8000), *TICKS] * repeats))
        with subprocess.Popen([command.path(), "report", "-f", format, log],
                              stdout=subprocess.PIPE) as process:
            os.read(process.stdout.fileno(), 1)
            with open(f"/proc/{process.pid}/status") as status:
                peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
            process.communicate()
        return peak

    assert peak_kilobytes(50000) < peak_kilobytes(2000) + 1024
