"""jitreg inspect on processes, cores and symbol files, whole and damaged."""
import json
import os
import random
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import command, platforms, programs, sanitizers, tools
from harness.command import jitreg, running

COUNT = 1500
ODD_NAME = 'odd "q" \\ \033[2J\n\ufffd caf\u00e9 [x]'
NAMES = ["checkout", ODD_NAME, "n" * 65536, "deep", *(f"f{i}" for i in range(COUNT))]
BLOCK_HEAD = 24  # The offset of `head` in struct debug_block.


def inspect_json(*arguments, status=0):
    return json.loads(jitreg("inspect", "--json", *arguments, status=status).stdout)


def names_in(operand):
    return [function["name"] for function in inspect_json(operand)["functions"]]


def places(stack):
    return [(frame["name"], frame["file"], frame["line"], frame["column"]) for frame in stack]


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    return programs.dump_core(tmp_path_factory.mktemp("core"), build("inspected.c"), "crash", COUNT)


@pytest.fixture(scope="module")
def symbols(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    tools.run(build("inspected.c"), "save", cwd=folder)
    return folder / "symbols"


@pytest.fixture(scope="module")
def checkout(core):
    return inspect_json(core, "checkout")["functions"][0]


def test_a_core_has_every_function_but_the_freed_one(core):
    assert names_in(core) == NAMES


def test_a_process_shows_the_same_and_runs_on(build):
    with running(build("inspected.c"), "wait", COUNT) as process:
        assert names_in(process.pid) == NAMES
        process.communicate("y")
        assert process.returncode == 0


def test_a_stopped_process_stays_stopped(build):
    with running(build("inspected.c"), "wait", COUNT) as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        assert names_in(process.pid) == NAMES
        while (state := Path(f"/proc/{process.pid}/stat").read_text().split()[2]) == "R":
            continue
        assert state == "T"


def test_a_process_that_is_stopped_in_a_debugger_can_be_read(build, start_debugger):
    with running(build("inspected.c"), "wait", COUNT) as process:
        gdb = start_debugger("gdb")
        gdb.attach(process.pid)
        try:
            assert names_in(process.pid) == NAMES
        finally:
            gdb.detach()


def test_code_that_changes_meanwhile_is_never_torn(build):
    with running(build("inspected.c"), "churn") as process:
        for _ in range(15):
            functions = inspect_json(process.pid, "f*", "deep")["functions"]
            numbered = {f["name"]: f for f in functions if f["name"] != "deep"}
            assert len(numbered) == len(functions) - 1
            assert len({int(f["start"], 16) - 64 * int(f["name"][1:])
                        for f in numbered.values()}) <= 1
            assert all(f["line"] == 10 * int(f["name"][1:]) + 10 for f in numbered.values())


def test_a_core_needs_neither_symbols_nor_the_program(build, tmp_path):
    program = tmp_path / "stripped"
    tools.run(tools.tool("strip"), "-o", program, build("inspected.c", link="static"))
    core = programs.dump_core(tmp_path, program, "crash", COUNT)
    program.unlink()
    assert names_in(core) == NAMES


def test_a_core_that_gdb_wrote_reads_alike(build, tmp_path):
    # gcore would write out the terabytes that a sanitizer reserves, so take a program without one.
    platform = platforms.Platform("musl" if sanitizers.NAMES else "native", build)
    with running(platform.build("inspected.c"), "wait", COUNT) as process:
        tools.run(tools.gdb(), "-nx", "-batch", "-p", process.pid, "-ex", "gcore dump",
                  cwd=tmp_path)
    assert names_in(tmp_path / "dump") == NAMES


def test_a_symbol_file_reads_like_the_core(symbols, checkout):
    [function] = inspect_json(symbols)["functions"]
    assert {**function, "start": None} == {**checkout, "start": None}


def test_lines_and_inlined_calls_come_back_as_given(checkout):
    assert [checkout[key] for key in ("kind", "file", "line")] == ["optimized", "shop.js", 10]
    assert [(row["line"], row["column"], row["inlined"]) for row in checkout["lines"]] == [
        (10, 0, 0), (4, 2, 1), (41, 100000, 3), (0, 0, 0), (14, 1, 0)]
    assert [tuple(call.values()) for call in checkout["inlines"]] == [
        ("total", "lib/cart.js", 3, 1, 0, 12, 5), ("dropped", None, 0, 2, 0, 13, 0),
        ("price", "/abs/../price.js", 40, 3, 1, 5, 70000)]


def test_a_deopt_point_has_its_reason_and_stack(checkout):
    eager, lazy = checkout["deopts"]
    assert (eager["id"], eager["kind"], eager["reason"]) == (7, "eager", "wrong map")
    assert places(eager["stack"]) == [("price", "/abs/../price.js", 42, 9),
                                      ("total", "lib/cart.js", 5, 70000),
                                      ("checkout", "shop.js", 12, 5)]
    assert (lazy["id"], lazy["kind"], lazy["reason"]) == (8, "lazy", None)


def test_unwind_rules_cover_the_code(checkout):
    rules = checkout["rules"]
    assert checkout["unwind"] == "steps"
    assert [rule["start"] for rule in rules] + [checkout["size"]] == [
        0, *(rule["end"] for rule in rules)]
    [at_call] = [rule for rule in rules
                 if rule["start"] <= checkout["lines"][2]["offset"] < rule["end"]]
    assert (at_call["cfa"], at_call["registers"]) in [
        ("rsp+32", {"rbp": "[cfa-16]", "rip": "[cfa-8]"}),
        ("sp+32", {"x29": "[cfa-32]", "x30": "[cfa-24]"})]


def test_variables_have_their_types_calls_and_places(checkout):
    register = checkout["variables"][0]["locations"][0]["place"]
    assert register in ["rsi", "x1"]
    assert [(v["name"], v["type"], v["argument"], v["inlined"],
             [at.get("place") or int(at["constant"]) for at in v["locations"]])
            for v in checkout["variables"]] == [
        ("x", "int64", True, 0, [register, "[cfa-32]"]), ("gone", "double", False, 0, []),
        ("item", "pointer", True, 1, [f"[{register}-8]"]), ("discount", "int16", False, 3, [-2])]


def test_an_address_becomes_its_inlined_stack(core, checkout):
    offset = checkout["lines"][2]["offset"] + 1
    address = hex(int(checkout["start"], 16) + offset)
    assert jitreg("inspect", core, address).stdout == (
        f"{address} is in checkout+{offset} (optimized)\n  price /abs/../price.js:41:100000\n"
        "  total lib/cart.js:5:70000\n  checkout shop.js:12:5\n")


def test_deep_inlining_keeps_every_call(core, checkout):
    [found] = inspect_json(core, hex(int(checkout["start"], 16) + 3 * 64))["addresses"]
    assert [frame["line"] for frame in found["stack"]] == [7, *range(300, 0, -1)]


def test_gaps_and_freed_code_have_no_name(core, checkout):
    start = int(checkout["start"], 16)
    addresses = [0, start - 1, start + checkout["size"], start + 4 * 64, 2**64 - 1]
    found = inspect_json(core, *map(hex, addresses), status=1)["addresses"]
    assert [address["function"] for address in found] == [None] * 5


def test_the_text_shows_all_of_a_function(core):
    text = jitreg("inspect", core, "check*").stdout
    for part in ["checkout shop.js:10\n  Kind optimized", "total lib/cart.js:4:2\n",
                 "    total lib/cart.js:3, called at shop.js:12:5\n      price ",
                 "\n    dropped (no source), called at shop.js:13\n", "Unwind rules (steps)\n",
                 "#7 eager: wrong map\n", "discount: int16 local of price\n"]:
        assert part in text


def test_names_stay_text_on_a_terminal(core):
    rows = jitreg("inspect", core).stdout.split("\n")[1:-1]
    assert len(rows) == len(NAMES)
    assert 'odd "q" \\ \\x1b[2J\\n\\xff caf\u00e9 [x]' in rows[1]
    assert rows[1].endswith('a"b\\n.js:1')
    assert "\033" not in jitreg("inspect", "--all", core).stdout


def test_a_name_that_matches_nothing_fails(core):
    assert 'no function matches "g*"' in jitreg("inspect", core, "f1", "g*", status=1).stderr


def test_a_process_with_no_code_yet_says_so(build):
    with running(build("inspected.c"), "wait", -1) as process:
        assert "has no registered code" in jitreg("inspect", process.pid).stderr


def test_a_process_without_the_library_says_so():
    with running("sh", "-c", "echo; read line") as process:
        assert "does not use libjitreg" in jitreg("inspect", process.pid, status=1).stderr
    assert "there is no process" in jitreg("inspect", 2**30, status=1).stderr


@pytest.mark.parametrize("contents, kind", [
    (b"", "an empty file"), (b"\x1f\x8b\x08\0", "a gzip file"), (b"DTiJ\1\0\0\0", "a jitdump"),
    (b"\r\n7f00 10 f\r\n", "a perf map"), (b"v8-version,11\n", "a V8 log"),
    (b"PERFILE2h\0", "a perf.data file"), (b"#!/bin/sh\n", "a script"), (b"hello", "a text file")])
def test_the_wrong_kind_of_file_is_named(tmp_path, contents, kind):
    (tmp_path / "file").write_bytes(contents)
    assert f"file is {kind}, not a core" in jitreg("inspect", tmp_path / "file", status=1).stderr


def test_a_program_is_no_symbol_file(build):
    assert "is not a symbol file" in jitreg("inspect", build("inspected.c"), status=1).stderr


@pytest.mark.parametrize("share", [0.00003, 0.001, 0.1])
def test_a_cut_core_says_so(core, tmp_path, share):
    contents = core.read_bytes()
    (tmp_path / "cut").write_bytes(contents[:18 + int(len(contents) * share)])
    assert "cut short" in jitreg("inspect", tmp_path / "cut", status=1).stderr


def test_a_cut_symbol_file_says_so(symbols, tmp_path):
    (tmp_path / "cut").write_bytes(symbols.read_bytes()[:-20])
    assert "cut short" in jitreg("inspect", tmp_path / "cut", status=1).stderr


class EditedCore:
    def __init__(self, path):
        self.bytes = bytearray(path.read_bytes())
        table, count = struct.unpack_from("<32xQ16xH", self.bytes)
        self.segments = [struct.unpack_from("<8xQQ8xQ", self.bytes, table + 56 * i)
                         for i in range(count)]
        [block] = [address + at for offset, address, size in self.segments
                   for at in range(0, size, 8)
                   if self.bytes[offset + at:offset + at + 8] == b"JITREGDB"
                   and struct.unpack_from("<Q", self.bytes, offset + at + 16)[0] == address + at]
        self.entries = [self.load(block + BLOCK_HEAD)]
        while self.load(self.entries[-1]):
            self.entries.append(self.load(self.entries[-1]))

    def offset(self, wanted):
        return next(offset + wanted - address for offset, address, size in self.segments
                    if 0 <= wanted - address < size)

    def load(self, address):
        return struct.unpack_from("<Q", self.bytes, self.offset(address))[0]

    def inspect_with(self, address, value, folder):
        struct.pack_into("<Q", self.bytes, self.offset(address), value)
        (folder / "edited").write_bytes(self.bytes)
        done = jitreg("inspect", "--json", folder / "edited", status=1)
        return done.stderr, [function["name"] for function in json.loads(done.stdout)["functions"]]


def test_a_list_that_loops_gives_each_function_once(core, tmp_path):
    edited = EditedCore(core)
    message, names = edited.inspect_with(edited.entries[-2], edited.entries[2], tmp_path)
    assert "the list of images breaks off" in message
    assert names == NAMES


def test_an_image_of_absurd_size_costs_only_its_own_functions(core, tmp_path):
    edited = EditedCore(core)
    message, names = edited.inspect_with(edited.entries[1] + 24, 2**60, tmp_path)
    assert "1 of its images cannot be read" in message
    assert 0 < len(names) < len(NAMES) and names == NAMES[-len(names):]


def test_random_damage_gives_an_answer_or_a_message(symbols, tmp_path):
    generator = random.Random(1)
    for _ in range(300):
        contents = bytearray(symbols.read_bytes())
        for _ in range(generator.randint(1, 4)):
            contents[generator.randrange(len(contents))] = generator.choice([0, 1, 64, 128, 255])
        (tmp_path / "damaged").write_bytes(contents)
        done = subprocess.run([command.path(), "inspect", "--json", tmp_path / "damaged"],
                              capture_output=True, timeout=60)
        assert done.returncode == 0 or done.returncode == 1 and done.stderr.startswith(b"jitreg ")
        json.loads(done.stdout or "{}")
