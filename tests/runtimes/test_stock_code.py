"""What `jitreg load` and `convert` make of the places where node's own files mislead or are silent.
"""
import json
import platform
import re

import pytest

from harness import jitdumps, programs, stock_runtimes, tools, v8_logs
from harness.command import jitreg
from harness.debuggers import DebuggerError

SCRIPT = programs.PROGRAMS / "runtimes/stock-node.js"
START = 0x10000

# `price` is inlined through `gross` into `total`, and is deoptimized before it calls the getter.
DEOPTIMIZED = """
function price(item) { return item.cost * 2; }
function gross(item) { return price(item) + 1; }
function total(item) { return gross(item) + 1; }
function wait() {
  require('fs').writeSync(1, 'ready\\n');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}
for (const each of [price, gross, total]) %PrepareFunctionForOptimization(each);
total({cost: 1});
total({cost: 2});
%OptimizeFunctionOnNextCall(total);
total({cost: 3});
(function outermost() { total({get cost() { wait(); }}); })();
"""


@pytest.fixture
def debugger(debugger_name, start_debugger, monkeypatch):
    return stock_runtimes.with_plugin(start_debugger, debugger_name, monkeypatch)


def node(folder, script, *flags):
    return stock_runtimes.waiting(folder, v8_logs.node(), "--allow-natives-syntax",
                                  "--interpreted-frames-native-stack", *flags, script)


def converted(path):
    jitreg("convert", path, "-o", path.with_name("out"))
    return json.loads(jitreg("inspect", "--json", path.with_name("out")).stdout)["functions"]


def test_code_whose_lines_are_unknown_keeps_its_declaration_but_has_no_line(tmp_path):
    (tmp_path / "map").write_text(f"{START:x} 20 JS:~f /a.js:3:1\n")
    function, = converted(tmp_path / "map")
    assert (function["file"], function["line"]) == ("/a.js", 3)
    assert "a.js:3" not in tools.run(tools.tool("addr2line"), "-e", tmp_path / "out",
                                     hex(START + 4)).stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64")
def test_v8s_own_rules_give_way_where_an_epilogue_moves_the_return_address(tmp_path):
    # push rbp; mov rbp, rsp; pop rbp; pop r10; lea rsp, [rsp + rcx * 8]; push r10; ret
    code = bytes.fromhex("55 4889e5 5d 415a 488d24cc 4152 c3")
    function, = converted(jitdumps.write(
        tmp_path / "dump", jitdumps.unwinding(len(code), bytes.fromhex("41 0e10 44 0e08")),
        jitdumps.load(START, "JS:*f a.js:1:1", code), from_v8=True))
    rule, = [rule for rule in function["rules"] if rule["start"] <= 7 < rule["end"]]
    assert (rule["cfa"], rule["registers"]["rip"]) != ("rsp+8", "[cfa-8]")


def test_a_map_of_only_functions_gives_a_whole_stack_with_no_false_lines(debugger, tmp_path):
    calls = ["wait", "leaf", "viaWasm", "hot", "valueOf", "baseline", "interpreted"]
    # Up to node 20, such a map has no builtins, so only node's symbols can tell of them.
    knows_builtins = (
        "Builtins_" in tools.run(tools.tool("nm"), v8_logs.node(), check=False).stdout
        or not re.match("v(18|20)", tools.run(v8_logs.node(), "--version").stdout))
    flag = "--perf-basic-prof-only-functions" if knows_builtins else "--perf-basic-prof"
    with node(tmp_path, SCRIPT, flag) as process:
        debugger.attach(process.pid)
        debugger.command("jitreg load")
        frames = debugger.frames()
        if debugger.name == "gdb":
            assert f" interpreted () at {SCRIPT}\n" in debugger.command("backtrace")
    assert [frame.name for frame in frames if frame.name in calls] == calls
    assert stock_runtimes.reaches_main([frame.name for frame in frames])
    assert [frame.line for frame in frames if frame.name == "interpreted"] == [0]


@pytest.fixture
def deoptimized(debugger, tmp_path):
    (tmp_path / "shop.js").write_text(DEOPTIMIZED)
    flags = ["--log-code", "--log-deopt", "--redirect-code-traces"]
    with node(tmp_path, "shop.js", *flags) as process:
        debugger.attach(process.pid)
        with pytest.raises(DebuggerError, match="type `jitreg load`"):
            debugger.command("jitreg list")
        debugger.command("jitreg load")
        yield debugger


def test_a_stack_goes_on_past_the_frames_that_a_deopt_has_built(deoptimized):
    names = deoptimized.names()
    assert "outermost" in names and stock_runtimes.reaches_main(names), names


def test_the_plugins_commands_show_loaded_code(deoptimized):
    start = re.search(r"(0x\w+) +\d+ +optimized +total +\S+/shop.js:4\n",
                      deoptimized.command("jitreg list total"))[1]
    info = deoptimized.command(f"jitreg info {start}")
    assert re.search(r"Inlined +gross .*shop.js:3 +called at .*shop.js:4:\d+\n +price", info), info
    assert re.search(r"wrong map: eager deopt.*\n  price .*\n  gross .*\n  total ",
                     deoptimized.command("jitreg deopts price"))
    assert re.search(r"Loaded +[\d,]+ \(.* builtin", deoptimized.command("jitreg status"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64")
def test_no_rule_points_to_where_a_builtin_has_copied_the_return_address_from(tmp_path):
    # mov r8, rsp; sub rsp, rcx; mov [rsp + r11 * 8], r10; jmp rdi
    code = bytes.fromhex("4989e0 4829cc 4e8914dc ffe7")
    function, = converted(jitdumps.write(
        tmp_path / "dump", jitdumps.load(START, "Builtin:Call", code), from_v8=True))
    assert [(rule["start"], rule["cfa"]) for rule in function["rules"]] == [
        (0, "rsp+8"), (6, "r8+8"), (10, "rbp+16")]
