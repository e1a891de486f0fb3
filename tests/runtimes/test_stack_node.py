"""The frames of node, read from its memory. NODE names another node to test."""
import contextlib
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from harness import command, node_stacks, programs, tools, v8_logs
from harness.inference import HAS_ZYDIS
from harness.node_stacks import callers_of_stop, calls_of, places, stacks, stopped, thread_in


@pytest.fixture(autouse=True)
def readable_machine():
    if os.uname().machine != "x86_64" or not HAS_ZYDIS:
        tools.missing("x86-64 with Zydis")


def shapes(calls, count):
    """Of the first calls that are not V8's plumbing."""
    return [(call["name"], call["tier"], call.get("inlined", False)) for call in calls
            if call.get("file") or call["name"] == "ArrayForEach"][:count]


def checked_callers(scenario, *flags, **options):
    """Their files, lines and columns are V8's own."""
    with stopped(scenario, *flags, **options) as process:
        calls = callers_of_stop(process.pid)
        assert places(calls) == places(process.own_stack) != []
    return calls


TIERS = [("innermost", "TurboFan", True), ("inlined", "TurboFan", True),
         ("callback", "TurboFan", True), ("ArrayForEach", "builtin", True),
         ("optimized", "TurboFan", False), ("baseline", "baseline", False),
         ("(anonymous)", "interpreted", False), ("warm", "interpreted", False)]


@pytest.mark.parametrize("flags", [[], ["--interpreted-frames-native-stack"]])
def test_each_tier_has_its_calls_and_places(flags):
    assert shapes(checked_callers("tiers", *flags), len(TIERS)) == TIERS
    if node_stacks.has_maglev():
        assert shapes(checked_callers("maglev", "--maglev", *flags), 2) == [
            ("maglevCallee", "Maglev", True), ("maglev", "Maglev", False)]


def test_code_that_awaits_its_deoptimization_keeps_its_calls():
    assert shapes(checked_callers("invalidated"), 3)[1:] == [("middle", "TurboFan", True),
                                                             ("victim", "TurboFan", False)]


def test_a_native_function_that_optimized_code_calls_has_its_name():
    names = [call["name"] for call in checked_callers("native")]
    assert None not in names and "direct" in names


def test_a_worker_has_its_own_frames():
    assert shapes(checked_callers("worker"), len(TIERS)) == TIERS


def test_functions_and_scripts_of_every_kind_are_named():
    named = {call["name"]: call.get("file") for call in checked_callers("names")}
    assert named["holder.inner.assigned"] == named["get größe"] == str(node_stacks.STOPS)
    assert named["名前"] == "in memory.js"
    assert named["evaluated"] == "named-itself.js"
    assert named["JsonStringify"] is None
    assert {"<instance_members_initializer>", "<static_initializer>", "Shape"} <= set(named)


def test_a_resumed_function_of_a_module_has_its_place():
    assert [call["line"] for call in checked_callers("module") if call["name"] == "resumed"] == [2]


@pytest.mark.parametrize("padding", ["", "// é\n" * 300_000, "// 😀😀\r\n" * 100_000],
                         ids=["small", "Latin-1", "UTF-16"])
def test_a_script_whose_file_is_gone_has_its_lines_and_its_text(tmp_path, padding):
    source = f"{padding}(function last(next) {{\n  return next() + 1;\n}})".encode()
    (tmp_path / "gone.js").write_bytes(source)
    with stopped("script", arguments=[tmp_path / "gone.js"]) as process:
        assert places(callers_of_stop(process.pid)) == places(process.own_stack)
        assert process.own_stack[0]["line"] == padding.count("\n") + 2
        assert subprocess.check_output([node_stacks.PROBE, "script", str(process.pid), "last"]) \
            == source


def test_simple_arguments_are_shown():
    others, simple, *_ = checked_callers("arguments")
    assert others["arguments"] == \
        f'[Object], [Array(3)], [Function simple], Symbol(key), "{"x" * 60}"..., [BigInt]'
    assert simple["arguments"] == \
        r'-7, 0.1, "say \"hi\"\n", "a long enough text: arguments, é😀", ' \
        '"the middle of arguments", undefined, null, true, ...'


@pytest.mark.parametrize("flags, tier", [([], "Liftoff"), (["--no-liftoff"], "TurboFan")])
def test_webassembly_has_its_names(flags, tier):
    calls = [call for call in checked_callers("wasm", *flags)
             if call.get("file", "").startswith("wasm://")]
    assert [(call["name"], call["tier"]) for call in calls] == [
        ("inner", tier), ("wasm-function[2]", tier), ("outer", tier)]


def test_webassembly_that_has_been_optimized_keeps_its_calls():
    """Since node 24, they are inlined."""
    calls = [call for call in checked_callers("wasm", "--wasm-tiering-budget=100",
                                              "--wasm-num-compilation-tasks=1", arguments=[300_000])
             if call.get("file", "").startswith("wasm://")]
    assert [call["name"] for call in calls] == ["inner", "wasm-function[2]", "outer"]


def test_an_endless_loop_in_webassembly_is_named():
    with command.running(v8_logs.node(), *node_stacks.FLAGS, "--no-liftoff", node_stacks.STOPS,
                         "spinning") as process:
        for _ in range(100):
            calls = calls_of(thread_in(stacks(process.pid), "spinning"))
            if calls[0]["name"] == "wasm-function[0]":
                return
    pytest.fail(str(calls))


@pytest.mark.parametrize("inside", [[], ["waits in the callback"]])
def test_the_frames_behind_an_addon_with_no_unwind_rules_are_found(build, inside):
    addon = build("runtimes/node-no-rules.c", "-shared", "-fPIC", "-g0", "-fomit-frame-pointer",
                  "-fno-asynchronous-unwind-tables", link=None, sanitized=False)
    with stopped("addon", arguments=[addon, *inside]) as process:
        thread = thread_in(stacks(process.pid), "addon")
    assert [frame["module"] for frame in thread["frames"] if "gap" in frame] == [str(addon)]
    caller = next(call for call in calls_of(thread) if call["name"] == "addon")
    assert "process.dlopen" in node_stacks.STOPS.read_text().splitlines()[caller["line"] - 1]


@pytest.fixture
def altered_node(tmp_path, monkeypatch):
    """Gives a copy of the file that holds V8, and the node that uses it."""
    with stopped("tiers") as process:
        original = node_stacks.binary_of_v8(process.pid)
    copy = Path(shutil.copy(original, tmp_path))
    if "libnode" in original.name:
        program = tmp_path / "node"
        program.write_text(f'#!/bin/sh\nLD_PRELOAD={copy} LD_LIBRARY_PATH={original.parent} '
                           f'exec {v8_logs.node()} "$@"\n')
        program.chmod(0o755)
    yield copy, program if "libnode" in original.name else copy
    copy.unlink()


def test_a_stripped_node_has_the_same_frames(altered_node):
    binary, node = altered_node
    tools.run(tools.tool("strip"), binary)
    assert shapes(checked_callers("tiers", node=node), len(TIERS)) == TIERS


@pytest.mark.parametrize("symbol, value, message", [
    ("_ZN2v88internal7Version6major_E", 99, "is unknown: only those of node 18, 20, 22, 24 and 26"),
    ("v8dbg_TaggedSize", 4, "has compressed pointers"),
    ("v8dbg_off_fp_function", -24, "has -24 for v8dbg_off_fp_function, and not -16"),
])
def test_another_build_gets_a_message_and_no_frames(symbol, value, message):
    with stopped("tiers") as process:
        node_stacks.overwrite(process.pid, symbol, value)
        report = stacks(process.pid)
    assert any(message in each for each in report["messages"]), report["messages"]
    assert not any(calls_of(thread) for thread in report["threads"])
    assert len(report["threads"][0]["frames"]) > 2


def test_builtins_that_are_not_found_get_a_message():
    """V8 keeps their address in variables, which are zero until it has started."""
    with stopped("tiers", "--no-short-builtin-calls") as process:
        frames = thread_in(stacks(process.pid), "stop")["frames"]
        entry = next(int(frame["pc"], 16) for frame in frames
                     if frame["calls"][0]["name"] == "JSEntry")
        first = node_stacks.address_of(process.pid, "_ZN2v88internal7Version10candidate_E")
        with open(f"/proc/{process.pid}/mem", "r+b", buffering=0) as memory:
            for page in range((first & -4096) - (64 << 12), first + (64 << 12), 4096):
                with contextlib.suppress(OSError):
                    words = struct.unpack("<512Q", os.pread(memory.fileno(), 4096, page))
                    for index, word in enumerate(words):
                        if word % 64 == 0 and 0 <= entry - word < 1 << 20:
                            os.pwrite(memory.fileno(), bytes(8), page + 8 * index)
        report = stacks(process.pid)
    assert "no frames of V8: its builtins were not found" in " ".join(report["messages"])
    assert not any(calls_of(thread) for thread in report["threads"])


def test_runs_of_v8s_own_frames_are_folded_unless_all_is_asked_for():
    with stopped("tiers") as process:
        folded, whole = (command.jitreg("stack", "--no-lines", *options, process.pid).stdout
                         .partition("\n\n")[0].splitlines() for options in ([], ["--native"]))
    runs = re.findall(r"^#(\d+) +\.\.\. (\d+) frames of V8, the innermost in (.+)",
                      "\n".join(folded), re.M)
    hidden = {f"#{int(first) + index}" for first, count, _ in runs for index in range(int(count))}
    assert [line for line in folded if " ... " not in line] == [
        line for line in whole if line.split()[0] not in hidden]
    assert [name for _, _, name in runs][0] == "node::fs::Read" and len(runs) == 2
    assert all(name in next(line for line in whole if line.split()[0] == f"#{first}")
               for first, _, name in runs)
    assert not any(" at " in line for line in whole if line.split()[0] in hidden)


def test_a_core_from_running_out_of_memory_names_the_code(tmp_path):
    core = programs.dump_core(tmp_path, v8_logs.node(), *node_stacks.FLAGS,
                              "--max-old-space-size=16", node_stacks.STOPS, "exhausted")
    try:
        calls = calls_of(thread_in(stacks(core), "exhausted"))
    finally:
        core.unlink()
    source = node_stacks.STOPS.read_text().splitlines()
    leak = next(call for call in calls if call["name"] == "leak")
    assert "hoard.push" in source[leak["line"] - 1]


def assert_only(lines, *verdicts):
    assert [line for line in lines if line.verdict not in verdicts] == []


def test_a_stop_in_a_compacting_collector_names_the_code():
    lines = node_stacks.probe("sample", "churn", 300, "--stress-compaction", "--single-threaded-gc")
    assert_only(lines, "right", "incomplete")
    # A stop may hit the few instructions of the deoptimizer at which a stack ends.
    assert sum(line.count for line in lines if line.verdict == "incomplete") <= 3
    assert any("Mark" in line.name or "Evacuat" in line.name for line in lines) or \
        any(line.tier == "native" and not line.name for line in lines)


@pytest.mark.parametrize("work, flags, tier, name", [
    ("calls", ["--jitless"], "builtin", "CallVarargs"),
    ("calls", ["--sparkplug", "--max-optimized-bytecode-size=0"], "baseline", "calls"),
    ("calls", ["--no-concurrent-recompilation"], "TurboFan", "calls"),
    # Installing what another thread has compiled meanwhile could take all the steps.
    ("regexp", ["--single-threaded"], "", "(regular expression)"),
    ("wasm", ["--single-threaded"], None, "outer"),
])
def test_every_instruction_has_its_true_callers(work, flags, tier, name):
    lines = node_stacks.probe("step", work, 6000, *flags)
    # That builtin makes the frame of its caller, which is not shown before it has one.
    assert_only([line for line in lines if (line.verdict, line.name) not in
                 [("short", "BaselineOutOfLinePrologue"), ("short", "WasmLiftoffFrameSetup")]],
                "right", "unchecked")
    assert any(line.verdict == "right" and line.name == name and tier in (None, line.tier)
               for line in lines), lines


def test_a_deoptimization_unwinds_except_while_frames_are_copied():
    lines = node_stacks.probe("step", "deopt", 12000)
    assert_only(lines, "right", "unchecked", "incomplete")
    inside = [line for line in lines if "Deoptimiz" in line.name]
    lost = sum(line.count for line in lines if line.verdict == "incomplete")
    assert inside and lost < 0.05 * sum(line.count for line in lines)
