"""`jitreg load` on each stock runtime, against the call chain and the lines of a known program."""
import functools
import os
import re

import pytest

from harness import chain_runtimes, command, inference, platforms, stock_runtimes, tools
from harness.chain_runtimes import SOURCES

pytestmark = [platforms.on_x86_64, inference.is_built]

CHAIN = ["inner", "middle", "outer"]
# The source that lines must be in, if the runtime writes any, and a frame past the generated code.
WHOLE = {
    "mcjit": ("chain.c", "runFunctionAsMain"),
    "jitlink": ("chain.c", "runAsMain"),
    "erlang": ("chain.erl", "chain:main/0"),
    "mono": (None, "libc_start"),
    "java": (None, "JavaMain"),
    "node": ("chain.js", "libc_start"),
    "deno": ("chain.js", "JSEntry"),
    "bun": (None, "libc_start"),
    "julia": ("chain.jl", "jl_toplevel_eval"),
    "dotnet": (None, "libc_start"),
}
NOT_IN_DEBIAN = ["deno", "bun", "julia", "dotnet", "ruby"]


def at_hand(names):
    return [name for name in names if name not in NOT_IN_DEBIAN or name.upper() in os.environ]


def call_of(frame):
    found = re.search(r"(?<![a-z])(inner|middle|outer)(?![a-z])", frame.name or "")
    return found and not frame.name.startswith("jfptr") and found[1]


def line_of(source, call):
    lines = (SOURCES / source).read_text().split("\n")
    return 1 + [f" in {call}" in line and not line.startswith("/") for line in lines].index(True)


def frames_of_loop(debugger):
    """Those of the thread that is in inner."""
    for number in range(1, 30):
        debugger.select_thread(number)
        frames = debugger.frames()
        if "inner" in map(call_of, frames):
            return frames
    raise AssertionError("no thread is in inner")


def write_map_of_java(process):
    tools.run(chain_runtimes.jdk_tool("jcmd"), process.pid, "Compiler.perfmap")


def assert_chain(name, frames):
    source, beyond = WHOLE[name]
    names = [frame.name or "" for frame in frames]
    first = list(map(call_of, frames)).index("inner")
    calls = frames[first:first + len(CHAIN)]
    assert [call_of(frame) for frame in calls] == CHAIN, names
    assert any(beyond in each for each in names), names
    for frame in calls[1:] if source else []:
        assert (frame.file, frame.line) == (source, line_of(source, call_of(frame)))
    if name in ["mcjit", "jitlink", "node", "deno"]:
        assert calls[0].line == line_of(source, "inner")
    if name == "erlang":
        assert names[-1].startswith("erts_beamasm:normal_exit"), names
    if not source:
        assert [frame.line for frame in calls] == [0, 0, 0]


def load(debugger, process):
    debugger.attach(process.pid)
    said = debugger.command("jitreg load")
    assert "warning" not in said
    return said


def load_outside_erlangs_scheduler(gdb, process):
    """The loop yields to it for some 3% of the time."""
    for _ in range(5):
        load(gdb, process)
        if "chain:" in gdb.command("thread apply all bt 8"):
            return
        gdb.detach()
        chain_runtimes.let_run(process)
    raise AssertionError("Erlang never runs the loop")


@pytest.fixture
def gdb(start_debugger, monkeypatch):
    return stock_runtimes.with_plugin(start_debugger, "gdb", monkeypatch)


@pytest.mark.parametrize("name", at_hand(WHOLE))
def test_a_live_process_has_its_chain_and_its_lines(name, gdb, tmp_path):
    with chain_runtimes.spinning(getattr(chain_runtimes, name), tmp_path) as process:
        if name == "java":
            write_map_of_java(process)
        (load_outside_erlangs_scheduler if name == "erlang" else load)(gdb, process)
        assert_chain(name, frames_of_loop(gdb))


@pytest.mark.parametrize("name", at_hand(["jitlink", "bun", "dotnet"]))
def test_lldb_has_them_too(name, start_debugger, monkeypatch, tmp_path):
    lldb = stock_runtimes.with_plugin(start_debugger, "lldb", monkeypatch)
    with chain_runtimes.spinning(getattr(chain_runtimes, name), tmp_path) as process:
        load(lldb, process)
        assert_chain(name, frames_of_loop(lldb))


@pytest.mark.parametrize("name", at_hand(["mono", "bun"]))
def test_the_files_of_a_core_are_found_and_read_to_their_end(name, gdb, tmp_path):
    """Mono's map waits in a buffer, and Bun's jitdump has a name of its own."""
    with chain_runtimes.spinning(getattr(chain_runtimes, name), tmp_path) as process:
        program = os.readlink(f"/proc/{process.pid}/exe")
        core = stock_runtimes.crash(process, tmp_path, "QUIT" if name == "bun" else "KILL")
        stock_runtimes.open_core(gdb, program, core)
        gdb.command("jitreg load")
        assert_chain(name, frames_of_loop(gdb))


@pytest.mark.parametrize("name", at_hand(["php", "ruby", "java"]))
def test_a_backtrace_ends_where_nothing_is_known(name, gdb, tmp_path):
    starter = getattr(chain_runtimes, name)
    if name == "java":
        starter = functools.partial(starter, keeps_chain=False)
    with chain_runtimes.spinning(starter, tmp_path) as process:
        if name == "java":
            write_map_of_java(process)
        assert "A backtrace ends in" in load(gdb, process)
        assert call_of(frames_of_loop(gdb)[-1]) == "inner"


def test_each_line_of_llvms_jitdump_is_that_of_its_dwarf(gdb, tmp_path):
    """MCJIT also gives its DWARF to gdb."""
    with chain_runtimes.spinning(chain_runtimes.mcjit, tmp_path) as process:
        gdb.attach(process.pid)
        start = gdb.address_of("inner")
        addresses = list(range(start, start + 400))
        expected = {address: found[3] for address, found in zip(addresses, gdb.describe(addresses))
                    if found[1] in CHAIN}
    command.jitreg("convert", *tmp_path.glob(".debug/jit/*/*.dump"), "-o", tmp_path / "out")
    places = tools.run(tools.tool("addr2line"), "-e", tmp_path / "out", *map(hex, expected)).stdout
    assert [int(line) for line in re.findall(r":(\d+)", places)] == list(expected.values())
    assert len(set(expected.values())) > 5
