"""LuaJIT with examples/luajit, for scripts/test-luajit. debug.traceback says what is right."""
import collections
import itertools
import os
import random
import re
import signal
import threading

import pytest

from harness import plugins, programs, stacks, tools
from harness.command import jitreg
from harness.reports import Report

LUAJIT = tools.BUILD / "luajit" / "luajit"
SHOP, TOUR = (programs.PROGRAMS / "luajit" / name for name in ["shop.lua", "tour.lua"])
SHOP_NAMES = ["native_callee", "TRACE_1", "count_items", "price", "anonymous", "lj_cf_string_gsub",
              "total", "checkout", "main chunk", "main"]
MODES = {"interpreted": "-joff", "compiled": "-Ohotloop=30,hotexit=4"}
ROUNDS = 6
STOPS = 200
UNCERTAIN = {"[Lua calls in transit]", "unknown interpreted function",
             "unreadable interpreted calls"}


def names_by_line():
    """Of the function of tour.lua that each line is in. Both may have a line that opens one."""
    names, around = {}, [(None, "main chunk")]
    for number, line in enumerate(TOUR.read_text().splitlines(), 1):
        if found := re.match(r"( *)(?:local )?function (?:meta\.)?(\w+)", line):
            around.append(found.groups())
        names[number] = {name for _, name in around[-2 if found else -1:]}
        if line == f"{around[-1][0]}end":
            names[number].add(around[-2][1])  # It makes the closure there.
            around.pop()
    return names


NAMES = names_by_line()
LUA_NAMES = set().union(*NAMES.values())


def without_repeats(items):
    return [item for item, _ in itertools.groupby(items)]


@pytest.fixture(scope="module")
def truth():
    """The lines of the Lua calls, innermost first, before each bytecode of the tour."""
    output = tools.run(LUAJIT, "-joff", TOUR, "truth", ROUNDS).stdout
    return without_repeats(tuple(map(int, re.findall(r"tour\.lua:(\d+):", traceback)))
                           for traceback in output.splitlines())


def lua_calls(frames):
    """Of names and lines. What lies inside a frame that says it is uncertain is left out."""
    last = max((i for i, (name, _) in enumerate(frames) if name in UNCERTAIN), default=-1)
    return [(name, line) for name, line in frames[last + 1:] if name in LUA_NAMES]


def agrees(calls, lines):
    """A trace hides the calls that it has inlined, and a call is gone once it starts to return."""
    return len(calls) <= len(lines) and all(
        name in NAMES[true] and (line == true or (i == 0 and not line))
        for i, ((name, line), true) in enumerate(zip(calls, lines[len(lines) - len(calls):])))


def check_stops(stops, truth):
    known = set(truth)
    # libgcc ends a throw by writing over its own frame.
    stops = [frames for frames in stops if "_Unwind_RaiseException" not in dict(frames)]
    for frames in stops:
        assert frames[-1][0] in ("main", "_start"), frames
        assert any(agrees(lua_calls(frames), lines) for lines in known), frames
    certain = [frames for frames in stops if not UNCERTAIN & {name for name, _ in frames}]
    assert all(lua_calls(frames)[-1][0] == "main chunk" for frames in certain)
    assert len(certain) > 0.8 * len(stops)
    assert len({tuple(lua_calls(frames)) for frames in stops}) > 25


@pytest.mark.parametrize("mode", MODES)
def test_each_machine_instruction_has_the_calls_that_lua_sees(truth, mode):
    done = tools.run(LUAJIT, MODES[mode], TOUR, "step", ROUNDS)
    counts, seen, at = collections.Counter(), [], 0
    for line in done.stdout.splitlines():
        count, *texts, end = line.split("\t")
        frames = [(name, int(number)) for name, number in (text.rsplit(":", 1) for text in texts)]
        names, calls = {name for name, _ in frames}, lua_calls(frames)
        is_whole = end == "the stack is complete" and not UNCERTAIN & names
        counts.update(all=int(count), whole=int(count) * is_whole,
                      traces=int(count) * any(name.startswith("TRACE") for name in names))
        assert end == "the stack is complete" or len(frames) <= 1, line
        assert not is_whole or calls[-1][0] == "main chunk", line
        at = next((i for i in range(at, len(truth)) if agrees(calls, truth[i])), None)
        assert at is not None, line
        seen.append(tuple(number for _, number in calls))
    print(dict(counts))
    assert not done.stderr and counts["whole"] > 0.9 * counts["all"]
    if mode == "compiled":
        assert counts["traces"] > 1000
    else:
        ours = iter(seen)
        assert [lines for lines in truth if len(lines) > 1 and lines not in ours] == []


@pytest.mark.parametrize("mode", MODES)
def test_random_stops_in_a_debugger_have_the_calls_that_lua_sees(debugger, start_program, truth,
                                                                 mode):
    program = start_program(LUAJIT, MODES[mode], TOUR, "spin", 10 ** 9)
    debugger.attach(program.pid)
    debugger.command("handle SIGUSR1 stop nopass" if debugger.name == "gdb"
                     else "process handle SIGUSR1 --stop true --pass false")
    stops = []
    for _ in range(STOPS):
        threading.Timer(random.uniform(.005, .01), os.kill, [program.pid, signal.SIGUSR1]).start()
        assert debugger.cont() is None
        frames = [(frame.name, frame.line or 0) for frame in debugger.frames()]
        if frames[0][0] or len(frames) > 1 and frames[-1][0]:  # Not in a callback's stub.
            stops.append(frames)
    assert len(stops) > 0.95 * STOPS
    check_stops(stops, truth)


@pytest.mark.parametrize("mode", MODES)
def test_random_stops_of_the_command_have_the_calls_that_lua_sees(start_program, truth, mode):
    program = start_program(LUAJIT, MODES[mode], TOUR, "spin", 10 ** 9)
    stops = [[(call.get("name"), call.get("line") or 0)
              for call in stacks.calls(stacks.snapshot(program.pid)["threads"][0])]
             for _ in range(STOPS)]
    stops = [frames for frames in stops if len(frames) > 1]
    assert len(stops) > 0.95 * STOPS
    check_stops(stops, truth)


def check_shop(frames, folder):
    """Of names, files and lines. The script wrote its traceback earlier in price()."""
    assert [name for name, _, _ in frames if name in SHOP_NAMES] == SHOP_NAMES
    _, *callers = map(int, re.findall(r"shop\.lua:(\d+):", (folder / "traceback").read_text()))
    lines = [line for _, file, line in frames if line and file.endswith("shop.lua")]
    assert lines == [9, 19, *callers]


@pytest.mark.parametrize("has_plugin", [False, True])
def test_one_backtrace_has_an_ffi_callee_a_trace_and_lua_callers(debugger_name, start_debugger,
                                                                 tmp_path, has_plugin):
    launcher = plugins.launcher(debugger_name) if has_plugin else None
    debugger = start_debugger(debugger_name, launcher=launcher)
    debugger.load(LUAJIT)
    debugger.break_name("stop_here")
    debugger.run(SHOP, 1000, 0)
    check_shop([frame[:3] for frame in debugger.frames()], tmp_path)
    assert debugger.cont() == 0


def test_a_core_has_them(debugger, tmp_path, monkeypatch):
    monkeypatch.setenv("PROBE", "crash")
    core = programs.dump_core(tmp_path, LUAJIT, SHOP, 1000, 0)
    debugger.load(LUAJIT)
    debugger.open_core(core)
    check_shop([frame[:3] for frame in debugger.frames()], tmp_path)
    check_shop([(call.get("name"), call.get("file"), call.get("line"))
                for call in stacks.calls(stacks.snapshot(core)["threads"][0])], tmp_path)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_profile_has_them(tmp_path, is_recorded):
    command = [LUAJIT, SHOP, 20000, 20000]
    if is_recorded:
        jitreg("record", "-o", tmp_path / "shop.prof", "--", *command, cwd=tmp_path)
    else:
        tools.run(*command, cwd=tmp_path, env={**os.environ, "JITREG": "profile"})
    report = Report(*tmp_path.glob("*.prof"))
    assert report.share(lambda stack: [name for name in stack if name in SHOP_NAMES]
                        == SHOP_NAMES[::-1]) > .9


def test_collected_functions_and_flushed_traces_lose_their_names(start_program):
    program = start_program(LUAJIT, "-e", """
        for i = 1, 2000 do load("local function gone() for i = 1, 99 do end end gone()")() end
        load("function kept() end")()
        jit.flush() collectgarbage() print("ready") io.flush() io.read()""")
    listed = jitreg("inspect", program.pid).stdout
    assert "kept" in listed and not re.search("gone|TRACE|trace exit", listed)
