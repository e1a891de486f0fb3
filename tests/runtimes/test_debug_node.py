"""The frames of a node with no flag, in gdb and lldb with the plugin. NODE names another node."""
import os
import re

import pytest

from harness import (command, node_stacks, plugins, runtime_frames, stock_runtimes, tools, v8_logs)
from harness.inference import HAS_ZYDIS
from harness.node_stacks import STOPS, stopped
from harness.runtime_frames import all_backtraces, attached, level_of, printed_by, shown, walked

TIERS = [("stop", "interpreted"), ("innermost", "inlined"), ("inlined", "inlined"),
         ("callback", "inlined"), ("optimized", "TurboFan"), ("baseline", "baseline"),
         ("(anonymous)", "interpreted"), ("warm", "interpreted")]


@pytest.fixture(scope="module", autouse=True)
def node_without_dwarf(tmp_path_factory):
    """lldb 19 takes seconds for each frame in libuv if that has DWARF, with or without a plugin."""
    command.path()
    if os.uname().machine != "x86_64" or not HAS_ZYDIS:
        tools.missing("x86-64 with Zydis")
    copy = tmp_path_factory.mktemp("node") / "node"
    with pytest.MonkeyPatch.context() as patch:
        if ".debug_info" in tools.run(tools.tool("readelf"), "-S", v8_logs.node()).stdout:
            tools.run(tools.tool("strip"), "-g", "-o", copy, v8_logs.node())
            patch.setenv("NODE", str(copy))
        yield
    copy.unlink(missing_ok=True)


@pytest.fixture
def debugger(debugger_name, start_debugger):
    return runtime_frames.start(start_debugger, debugger_name)


def in_any_order(stacks):
    """A debugger's numbers give the order of its threads, and the first of a group heads it."""
    return sorted((sorted(re.findall(r'\d+ "', block)), re.findall("^#.*", block, re.M))
                  for block in stacks.split("\n\n"))


def test_an_attach_shows_a_workers_stack_as_v8_sees_it(debugger):
    with stopped("worker") as process:
        printed = command.jitreg("stack", "--no-lines", process.pid).stdout
        outermost = node_stacks.thread_in(node_stacks.stacks(process.pid), "stop")["frames"][-1]
        with attached(debugger, process):
            text = all_backtraces(debugger)
            assert in_any_order(debugger.command("jitreg stack")) == in_any_order(printed)
            debugger.command("jitreg frames off")
            assert shown(all_backtraces(debugger)) == []
    calls = shown(text)[1:]
    assert [call[:2] for call in calls[:len(TIERS)]] == TIERS
    assert [call[2:] for call in calls[1:]] == [
        (os.path.basename(file), line) for file, line, _ in node_stacks.places(process.own_stack)]
    assert outermost["pc"][2:] in re.split("Thread |thread #", text.partition("warm [")[2])[0]
    assert "frame --" not in text


GONE = """const run = (name, source) => require('vm').runInThisContext(source, name);
const first = run('twin', '(function first(next) {\\n  next(); // one\\n})');
const second = run('twin', '(function second(next) {\\n  next(); // two\\n})');
const odd = run('`echo`\\x1b[2J\\nquit', '({ "\\x1b[2J`1+1`${x}"(next) { next(); } })');
function gone() { // \x1b[2J is an escape
  require('fs').writeSync(1, 'ready\\n');
  require('fs').readSync(0, Buffer.alloc(1)); // waits
}
first(() => second(() => Object.values(odd)[0](gone)));
"""


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """Of a script that has since been deleted."""
    folder = tmp_path_factory.mktemp("node")
    (folder / "gone.js").write_text(GONE)
    with stock_runtimes.waiting(folder, v8_logs.node(), "gone.js") as process:
        (folder / "gone.js").unlink()
        yield stock_runtimes.crash(process, folder)


def test_a_core_lists_scripts_from_memory_and_takes_them_as_data(debugger, core):
    def select(name):
        return printed_by(debugger, f"f {level_of(debugger, name)}")

    stock_runtimes.open_core(debugger, v8_logs.node(), core)
    text = debugger.command("bt")
    assert ("gone", "interpreted", "gone.js", 7) in shown(text) and "libc_start" in text
    assert r"\x1b[2J`1+1`${x} [interpreted]" in text and r"`echo`\x1b[2J\x0aquit:1" in text
    assert "// one" in select("first") and "// two" in select("second")
    listing = select("gone")
    assert shown(listing) == [("gone", "interpreted", "gone.js", 7)] and "// waits" in listing
    listing += debugger.command("list")
    assert "?[2J is an escape" in listing and "first(() =>" in listing
    assert shown(printed_by(debugger, "down")) == shown(text)[:1]
    assert "\x1b" not in text + listing + debugger.output()
    plugins.assert_calm(debugger.output())


@pytest.mark.parametrize("first", ["-list-features", "-enable-frame-filters"])
def test_gdb_tells_an_editor_the_same(first):
    with stopped("worker") as process:
        thread = node_stacks.thread_in(node_stacks.stacks(process.pid), "stop")
        found = tools.run(tools.gdb(), "-nx", "-batch", "-p", process.pid,
                          "-ex", f"thread find LWP {thread['id']})").stdout
        where = "--thread " + re.search(r"^Thread (\d+) has target id", found, re.M)[1]
        done = tools.run(*plugins.launcher("gdb"), "-nx", "-i=mi", input="\n".join([
            first, f"-target-attach {process.pid}", f"-stack-list-frames {where}",
            f"-stack-list-arguments {where} 1", f"-stack-list-variables {where} --frame 12 1", ""]))
    calls = re.findall(r'func="([^"]*) \[(\w+)\]",file="([^"]*)"[^}]*,line="(\d+)"', done.stdout)
    assert [(name, tier, os.path.basename(file), int(line))
            for name, tier, file, line in calls] == walked(thread), done.stdout
    assert "^error" not in done.stdout


@pytest.mark.parametrize("flags", [[], ["--jitless"]])
def test_steps_go_through_javascript_and_each_stop_has_its_frames(debugger, flags):
    with command.running(v8_logs.node(), *node_stacks.FLAGS, *flags, node_stacks.BUSY,
                         "calls") as process:
        node_stacks.await_read(process)
        with attached(debugger, process):
            process.stdin.close()
            frames = runtime_frames.threads(debugger)[0]["frames"]
            depth = [frame["calls"][-1]["name"] for frame in frames].index("main")
            assert runtime_frames.check_steps(debugger, 0, depth) >= {"interpreted"}


@pytest.mark.parametrize("flags", [[], ["--jitless"]])
def test_a_stop_at_any_instruction_has_a_whole_backtrace(debugger, flags):
    with command.running(v8_logs.node(), *node_stacks.FLAGS, *flags, node_stacks.BUSY,
                         "calls") as process, attached(debugger, process):
        process.stdin.close()
        runtime_frames.check_interrupts(debugger, process, 0)


def test_a_launch_shows_the_frames_and_no_breakpoint_lands_in_them(debugger, tmp_path):
    (tmp_path / "twice.js").write_text("""function uv_chdir() {
  process.umask(0o22);
}
%PrepareFunctionForOptimization(uv_chdir);
uv_chdir();
%OptimizeFunctionOnNextCall(uv_chdir);
uv_chdir();
uv_chdir();
""")
    debugger.load(os.path.realpath(v8_logs.node()))
    debugger.break_name("umask")
    debugger.break_name("uv_chdir")
    debugger.break_line("twice.js", 2)
    status, seen = debugger.run("--allow-natives-syntax", "twice.js"), []
    while status is None:
        seen.append([call[1:] for call in shown(debugger.command("bt")) if call[2] == "twice.js"])
        status = debugger.cont()
    assert status == 0
    assert seen == [[(tier, "twice.js", 2), ("interpreted", "twice.js", line)] for tier, line in
                    [("interpreted", 5), ("TurboFan", 7), ("TurboFan", 8)]]


def test_gdb_names_a_stop_in_generated_code_and_warns_of_a_breakpoint_there(start_debugger):
    debugger = runtime_frames.start(start_debugger, "gdb")
    with stopped("tiers") as process, attached(debugger, process):
        process.stdin.close()
        line = next(call[3] for call in shown(debugger.command("bt")) if call[0] == "baseline")
        assert "cannot stop there" in printed_by(debugger, f"break {STOPS.name}:{line}")
        debugger.select(level_of(debugger, "optimized"))
        assert debugger.finish() is None
        assert f"jitreg: in baseline [baseline] at {STOPS.name}:{line}:" in debugger.output()


def test_a_gap_is_said_and_the_frames_behind_it_are_shown(debugger, build):
    addon = build("runtimes/node-no-rules.c", "-shared", "-fPIC", "-g0", "-fomit-frame-pointer",
                  "-fno-asynchronous-unwind-tables", link=None, sanitized=False)
    with stopped("addon", arguments=[addon]) as process:
        expected = walked(node_stacks.thread_in(node_stacks.stacks(process.pid), "addon"))
        with attached(debugger, process):
            text = debugger.command("bt")
    assert shown(text) == expected and "[frames may be missing here, because " in text


def test_an_unknown_version_gets_one_message_and_no_frames(debugger):
    with stopped("tiers") as process:
        node_stacks.overwrite(process.pid, "_ZN2v88internal7Version6major_E", 99)
        with attached(debugger, process):
            assert shown(debugger.command("bt")) == []
            debugger.command("jitreg stack")
    assert len(re.findall("jitreg: no frames of V8: .* is unknown", debugger.output())) == 1


@pytest.mark.parametrize("debugger_name, flag", [
    ("gdb", "--perf-basic-prof"), ("gdb", "--log-code"), ("lldb", "--perf-prof")])
def test_interpreted_frames_have_lines_beside_the_code_of_jitreg_load(debugger, flag, tmp_path,
                                                                      monkeypatch):
    monkeypatch.chdir(tmp_path)
    with stopped("tiers", "--interpreted-frames-native-stack", flag) as process:
        expected = walked(node_stacks.thread_in(node_stacks.stacks(process.pid), "stop"))
        with attached(debugger, process):
            said = debugger.command("jitreg load")
            stock_runtimes.files_in_tmp(process.pid)[0].unlink(missing_ok=True)
            assert "Described" in said and shown(debugger.command("bt")) == expected


def test_a_program_with_no_runtime_is_not_read_at_its_stops(debugger_name, start_debugger, build,
                                                            tmp_path, monkeypatch):
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\ntee {tmp_path}/requests | {command.path()} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("JITREG_COMMAND", str(spy))
    debugger = runtime_frames.start(start_debugger, debugger_name)
    debugger.load(build("command/busy.c", link=None, sanitized=False))
    debugger.break_name("milliseconds")
    debugger.run("light")
    for _ in range(5):
        assert debugger.cont() is None and "light" in debugger.command("bt")
    requests = (tmp_path / "requests").read_bytes()
    assert 1 <= requests.count(b"stopped\n") <= 2 and b"walk " not in requests
