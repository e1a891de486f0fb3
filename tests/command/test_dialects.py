"""Each writer's habits, on a small file in its dialect. tests/runtimes has the real writers."""
import pytest

from harness import inference, jitdumps, platforms, v8_logs
from harness.command import jitreg
from harness.jitdumps import FRAMELESS, IN_ANOTHERS_FRAME, lines, load
from harness.symbol_files import cfa_rules, convert, names, return_rules, stacks, symbols

pytestmark = [platforms.on_x86_64, inference.is_built]

A, B, C = 0x10000, 0x10100, 0x10200
ENDS = "u"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    """Converts files of these contents, and returns the warnings."""
    def write_and_convert(*contents):
        for i, data in enumerate(contents):
            (tmp_path / str(i)).write_bytes(data)
        return convert(*map(str, range(len(contents))))
    return write_and_convert


def places(*addresses):
    return [stack[0][1] for stack in stacks(*addresses)]


def test_llvms_lines_lose_their_excess(read):
    assert read(jitdumps.dialects()["mcjit"]) == []
    assert places(A, A + 4, A + 7) == ["/a.c:3", "/a.c:4", "/a.c:5"]


def test_a_line_that_really_is_64_bytes_in_stays_there(read):
    long = b"\x90" * 99 + b"\xc3"
    read(jitdumps.header() + lines(A, (64, 3, b"/a.c"), (70, 4, b"/a.c"), (100, 4, b"/a.c"))
         + load(A, "ended", long) + lines(B, (0, 5, b"/a.c")) + load(B, "sure")
         + lines(C, (64, 7, b"/a.c"), (70, 8, b"/a.c")) + load(C, "later", long))
    assert places(A + 69, A + 70, C + 69, C + 70) == ["/a.c:3", "/a.c:4", "/a.c:7", "/a.c:8"]


def test_jitlinks_records_find_their_code(read):
    assert read(jitdumps.dialects()["jitlink"]) == []
    assert places(A, B) == ["/a.c:3", "/a.c:9"]
    assert (cfa_rules()[A + 4], cfa_rules()[B + 4]) == ("rsp+64", "rsp+80")


def test_no_rule_is_inferred_from_julias_zeros(read):
    read(jitdumps.dialects()["julia"])
    assert places(A, A + 4) == ["/a.jl:3", "/a.jl:4"]
    assert return_rules() == {A: ENDS}


def test_erlangs_first_line_comes_early_and_its_map_takes_nothing_away(read):
    read(jitdumps.dialects()["erlang"], b"0x10000 8 $m:f/1\n")
    assert stacks(A, A + 4) == [[("m:f/1", "/m.erl:3")], [("m:f/1", "/m.erl:4")]]
    assert cfa_rules()[A + 4] == "rbp+16"


def test_buns_code_follows_the_chain_where_no_call_enters(read):
    read(jitdumps.dialects()["bun"])
    assert names() == {A: "f", B: "JSC-InlineCache: get_by_id"}
    assert (cfa_rules()[A], cfa_rules()[B]) == ("rsp+8", "rbp+16")


def test_dotnets_replacement_unwinds_the_frame_that_it_took_over(read):
    read(jitdumps.dialects()["dotnet"])
    assert (cfa_rules()[A], cfa_rules()[A + 5]) == ("rsp+80", "rsp+88")


def test_a_backtrace_ends_in_code_that_no_call_is_known_to_enter(read):
    read(jitdumps.dialects()["php"] + load(B, "unknown", IN_ANOTHERS_FRAME),
         b"10200 8 [JIT] block in f@/a.rb:3\n")
    assert return_rules() == {A: ENDS, B: ENDS, C: ENDS}
    assert names()[C] == "block in f"
    assert "a backtrace ends in 3 of them" in jitreg("convert", "0", "1", "-o", "out").stderr


def test_a_block_of_ruby_keeps_its_name_when_the_next_takes_the_place_of_its_jump(read):
    read(b"10000 48 [JIT] f@a.rb:1\n10043 a [JIT] g@a.rb:5\n"
         b"10100 48 [JIT] freed@a.rb:1\n10110 40 [JIT] h@a.rb:9\n"
         b"10200 5 [JIT] jump@a.rb:1\n10200 a [JIT] i@a.rb:7\n")
    assert symbols() == {A: ("f", 0x43), A + 0x43: ("g", 10), B + 16: ("h", 0x40), C: ("i", 10)}


def test_v8s_dump_keeps_only_the_lines_that_are_a_functions_own(read):
    read(jitdumps.dialects()["v8"])
    assert places(A, A + 4, A + 6) == ["/a.js:3", "??:0", "/a.js:4"]


def test_a_file_that_has_seen_an_address_used_more_often_takes_nothing_away(read):
    read(jitdumps.header() + lines(A, (0, 3, b"/a.c")) + load(A, "f", FRAMELESS),
         b"10000 b older\n10000 b f\n")
    assert stacks(A) == [[("f", "/a.c:3")]] and cfa_rules()[A + 4] == "rsp+32"


def test_zeros_are_damage_only_with_records_behind_them(read):
    first, lost, last = load(A, "first"), load(B, "lost"), load(C, "last")
    assert read(jitdumps.header() + first + bytes(200000)) == []
    for middle in [bytes(70000), bytes(30) + lost[30:], lost[:58] + bytes(4096)]:
        warning, = read(jitdumps.header() + first + middle + last)
        assert "skipped 1 damaged record" in warning and names() == {A: "first", C: "last"}
    for text in [b"10000 8 first\n%s 8 lost\n10200 8 last\n",
                 b"v8-version,12,4\ncode-creation,Stub,1,1,0x10000,8,first\n%s,8,lost\n"
                 b"code-creation,Stub,1,1,0x10200,8,last\n"]:
        warning, = read(text % bytes(512))
        assert "skipped 1 damaged record" in warning and names() == {A: "first", C: "last"}


def test_a_log_of_an_unknown_version_says_so(read):
    assert read(b"v8-version,19,2,1,0,0\ncode-creation,Stub,1,1,0x10000,8,f\n") == [
        "0 is a log of V8 19.2, and this jitreg knows 10 to 14; "
        "names, lines and kinds may be wrong"]
    assert names() == {A: "f"}


def deopt(start, places, reason):
    return f"code-deopt,1,64,{start:#x},-1,0,deopt-eager,{places},{reason}"


@pytest.mark.parametrize("end", ["\r", " \n", "  \r\n", "\t\n"])
def test_other_line_ends_read_like_a_clean_file(read, tmp_path, end):
    read(f"10000 8 a b{end}10100 8 c{end}".encode())
    assert names() == {A: "a b", B: "c"}
    log = v8_logs.write(tmp_path / "log", "code-creation,Stub,1,1,0x1000,16,stub",
                        v8_logs.function(A, 8, "f /a.js:1:1", 0x50), v8_logs.tick(0x1000, A + 1),
                        deopt(A, "</a.js:2:3>", "wrong map"))
    clean = v8_logs.summary(log)
    log.write_bytes(log.read_bytes().replace(b"\n", end.encode()))
    assert v8_logs.summary(log) == clean and clean["warnings"] == ""


def test_deopts_need_no_record_of_their_code(tmp_path):
    log = v8_logs.write(tmp_path / "log", deopt(A, "</a.js:1:24>", "wrong map"),
                        deopt(B, "</b.js:7:2> inlined at </a.js:1:50>", "wrong map"))
    assert [[(frame["file"], frame["line"], frame["column"]) for frame in each["frames"]]
            for each in v8_logs.summary(log)["deopts"]] \
        == [[("/a.js", 1, 24)], [("/b.js", 7, 2), ("/a.js", 1, 50)]]


def test_a_tier_up_is_no_deopt_and_learning_shapes_is_no_loop(tmp_path):
    def loops(count, reason):
        log = v8_logs.write(tmp_path / "log",
                            *[deopt(A + 64 * i, "</a.js:1:1>", reason) for i in range(count)])
        return [each["loop"] for each in v8_logs.summary(log)["deopts"]]

    assert loops(30, "prepare for on stack replacement (OSR)") == []
    assert loops(30, "exit from OSR'd inner loop") == []
    assert (loops(5, "wrong map"), loops(30, "wrong map")) == ([False], [True])
