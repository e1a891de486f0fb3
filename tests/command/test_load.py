"""How `jitreg load` finds, refuses and reloads the files of a process."""
import contextlib
import json
import os
import re
import struct
import sys
import time
from pathlib import Path

import pytest

from harness import jitdumps, stock_runtimes, tools
from harness.command import jitreg
from harness.debuggers import DebuggerError

E_MACHINE = 18  # In an ELF header.

# It has a page for code, and leaves it to the tests to write its files.
PROGRAM = """
import ctypes, mmap, os
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page.write(bytes.fromhex("%s"))
with open("address", "w") as file:
    file.write(str(ctypes.addressof(ctypes.c_char.from_buffer(page))))
log = open("any name", "w")
os.write(1, b"ready\\n")
os.read(0, 1)
""" % jitdumps.FRAMELESS.hex()


@pytest.fixture
def process(tmp_path):
    with stock_runtimes.waiting(tmp_path, sys.executable, "-c", PROGRAM) as started:
        started.code = int((tmp_path / "address").read_text())
        started.perf_map = stock_runtimes.files_in_tmp(started.pid)[0]
        started.perf_map.write_text(f"{started.code:x} b first\n")
        yield started


@pytest.fixture
def debugger(debugger_name, start_debugger, monkeypatch):
    return stock_runtimes.with_plugin(start_debugger, debugger_name, monkeypatch)


def convert(origin, folder, *files, status=0):
    return jitreg("convert", "--process", origin, "-o", folder / "out", *files,
                  status=status).stderr


def test_repeating_it_picks_up_new_code_and_drops_the_old(process, debugger):
    debugger.attach(process.pid)
    assert debugger.command("jitreg load") == \
        f"Took {process.perf_map}, a perf map.\nDescribed 1 function.\n"
    assert debugger.describe([process.code])[0][1] == "first"
    with process.perf_map.open("a") as file:
        file.write(f"{process.code + 4:x} 20 second\n")
    debugger.command("jitreg load")
    assert [found[1] for found in debugger.describe([process.code, process.code + 4])] \
        == [None, "second"]


def test_the_code_is_still_read_from_the_process(process, debugger):
    debugger.attach(process.pid)
    debugger.command("jitreg load")
    read = "x/2bx" if debugger.name == "gdb" else "disassemble --bytes --count 1 --start-address"
    assert re.search(r"48\s+(0x)?83", debugger.command(f"{read} {process.code}"))


def test_files_of_any_name_load_and_a_failure_keeps_what_is_loaded(process, debugger, tmp_path):
    with pytest.raises(DebuggerError, match="there is no process or core"):
        debugger.command("jitreg load")
    debugger.attach(process.pid)
    (tmp_path / "-a; $b's map").write_text(f"{process.code:x} b named\n")
    (tmp_path / "two more").write_text(f"{process.code + 16:x} b other\n")
    assert debugger.command('''jitreg load "-a; $b's map" "two more"''') == \
        "Described 2 functions.\n" \
        "A backtrace ends in 1 of them, since nothing tells how to unwind it.\n"
    with pytest.raises(DebuggerError, match="address is a text file, not a jitdump"):
        debugger.command("jitreg load address")
    assert debugger.describe([process.code])[0][1] == "named"


def test_a_file_that_the_process_writes_is_found_under_any_name(process, tmp_path):
    (tmp_path / "any name").write_text(f"{process.code + 16:x} 8 open\n")
    assert f"took {tmp_path}/any name" in convert(process.pid, tmp_path)


def test_the_process_gives_the_bytes_for_inference_and_tells_what_is_no_code(process, tmp_path):
    with process.perf_map.open("a") as file:
        file.write("1000 8 unmapped\n")
    assert "described 1 function\n" in convert(process.pid, tmp_path)
    if os.uname().machine == "x86_64":
        assert "rsp+32" in jitreg("inspect", tmp_path / "out", "first").stdout


def test_the_files_of_a_core_are_found_beside_it(process, tmp_path):
    core = stock_runtimes.crash(process, tmp_path)
    beside = tmp_path / process.perf_map.name
    beside.write_text(process.perf_map.read_text())
    process.perf_map.unlink()
    assert f"took {beside}, a perf map" in convert(core, tmp_path)


def make_old(process):
    os.utime(process.perf_map, (1, 1))
    return process.perf_map, "it is older than the process"


def give_away(process):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(process.perf_map, 12345, 12345)
    return process.perf_map, "it is another user's"


def write_other_pid(process):
    process.perf_map.unlink()
    path = stock_runtimes.files_in_tmp(process.pid)[1]
    jitdumps.write(path, jitdumps.load(process.code, "first"), pid=process.pid + 1)
    return path, "its header names another process"


@pytest.mark.parametrize("spoil", [make_old, give_away, write_other_pid])
def test_a_foreign_file_is_refused_unless_it_is_named(process, tmp_path, spoil):
    path, reason = spoil(process)
    said = convert(process.pid, tmp_path, status=1)
    assert f"refused {path}: {reason}" in said and "found no jitdump" in said
    assert "described 1 function" in convert(process.pid, tmp_path, path)


def test_a_file_with_the_addresses_of_another_run_is_refused(process, tmp_path):
    process.perf_map.write_text("1000 8 elsewhere\n")
    assert "its addresses are those of another process" in convert(process.pid, tmp_path, status=1)


# It keeps its input in the stdio buffer of a file, and may fork before that.
BUFFERING = PROGRAM.split("log =")[0] + """
import sys
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
if sys.argv[1] == "fork" and os.fork():
    os.wait()
with open("pid", "w") as file:
    file.write(str(os.getpid()))
stream = ctypes.c_void_p(libc.fopen(b"/dev/null", b"w"))
os.write(1, b"ready\\n")
while data := os.read(0, 4096):
    libc.fwrite(data, 1, len(data), stream)
    os.write(1, b"ready\\n")
"""


@contextlib.contextmanager
def buffering(folder, mode="", *launcher):
    words = [*launcher, sys.executable, "-c", BUFFERING, mode]
    with stock_runtimes.waiting(folder, *words) as started:
        started.code = int((folder / "address").read_text())
        started.own_pid = int((folder / "pid").read_text())
        yield started


def keep_in_buffer(process, data):
    process.stdin.write(data)
    assert process.stdout.readline() == b"ready\n"


def described(folder):
    listing = json.loads(jitreg("inspect", "--json", folder / "out").stdout)
    return [function["name"] for function in listing["functions"]]


@pytest.mark.parametrize("kind, written", [("map", 0), ("map", 20), ("dump", 0), ("dump", 70)])
def test_what_waits_in_a_stdio_buffer_is_read(tmp_path, kind, written):
    with buffering(tmp_path) as process:
        a, b = process.code, process.code + 16
        loads = jitdumps.load(a, "the first") + jitdumps.load(b, "second")
        whole = f"{a:x} b the first\n{b:x} 8 second\n".encode() if kind == "map" else \
            jitdumps.header(process.pid) + loads
        stock_runtimes.files_in_tmp(process.pid)[kind == "dump"].write_bytes(whole[:written])
        keep_in_buffer(process, whole[written:])
        assert "warning" not in convert(process.pid, tmp_path)
    assert described(tmp_path) == ["the first", "second"]


def test_a_forked_child_has_its_parents_code_unless_that_is_in_doubt(tmp_path):
    with buffering(tmp_path, "fork") as parent:
        a, b, c, d = (parent.code + offset for offset in [0, 16, 32, 48])
        perf_map, dump = stock_runtimes.files_in_tmp(parent.pid)
        perf_map.write_text(f"{b:x} 8 inherited\n{c:x} 8 before\n{c:x} 8 after\n{d:x} 8 later\n")
        jitdumps.write(dump, jitdumps.load(a, "has its bytes", jitdumps.FRAMELESS),
                       jitdumps.load(a, "after the fork"), pid=parent.pid)
        stock_runtimes.files_in_tmp(parent.own_pid)[0].write_text(f"{d:x} 8 own\n")
        try:
            convert(parent.own_pid, tmp_path)
            assert described(tmp_path) == ["has its bytes", "inherited", "own"]
            tools.run(tools.gdb(), "-nx", "-batch", "-p", parent.own_pid, "-ex", "gcore core",
                      cwd=tmp_path)
            convert(tmp_path / "core", tmp_path)
            assert described(tmp_path) == ["has its bytes", "inherited", "own"]
        finally:
            stock_runtimes.end_child(parent.own_pid)


def test_a_child_that_runs_another_program_has_nothing_of_its_parent(process, tmp_path):
    ours = stock_runtimes.files_in_tmp(os.getpid())[0]
    ours.write_text(f"{process.code + 16:x} 8 of the parent\n")
    try:
        convert(process.pid, tmp_path)
    finally:
        ours.unlink()
    assert described(tmp_path) == ["first"]


def test_a_jitdump_with_a_thread_in_its_name_is_found_for_a_core(process, tmp_path):
    process.perf_map.unlink()
    jitdumps.write(tmp_path / f"jit-77-{process.pid}-aB3xYz", jitdumps.load(process.code, "first"),
                   pid=process.pid)
    convert(stock_runtimes.crash(process, tmp_path), tmp_path)
    assert described(tmp_path) == ["first"]


def test_a_core_from_the_host_has_the_files_of_its_container(tmp_path):
    """They are in the container's own /tmp for as long as it runs, and then beside the core."""
    container = tools.in_namespaces("--mount")
    with buffering(tmp_path, "", *container, "sh", "-c", 'mount -t tmpfs none /tmp; exec "$@"',
                   "sh") as process:
        pid = next(int(path.parts[2]) for path in Path("/proc").glob("[0-9]*/cwd")
                   if os.path.realpath(path) == str(tmp_path) and path.parts[2] != str(process.pid))
        text = f"{process.code:x} b contained\n"
        Path(f"/proc/{pid}/root/tmp/perf-{process.own_pid}.map").write_text(text)
        tools.run(tools.gdb(), "-nx", "-batch", "-p", pid, "-ex", "gcore saved", cwd=tmp_path)
        convert(tmp_path / "saved", tmp_path)
        assert described(tmp_path) == ["contained"]
    (tmp_path / f"perf-{process.own_pid}.map").write_text(text.replace("contained", "copied"))
    while Path(f"/proc/{pid}/root/tmp").exists():
        time.sleep(0.01)
    convert(tmp_path / "saved", tmp_path)
    assert described(tmp_path) == ["copied"]
    (tmp_path / "saved").unlink()


def test_the_architecture_is_that_of_the_core(process, tmp_path):
    """A perf map names none, and Erlang's jitdump always names x86-64."""
    core = stock_runtimes.crash(process, tmp_path)
    foreign = struct.pack("<H", 183 if os.uname().machine == "x86_64" else 62)
    with core.open("r+b") as file:
        file.seek(E_MACHINE)
        file.write(foreign)
    dump = jitdumps.write(tmp_path / "dump", jitdumps.load(process.code, "m:f/0"))
    for file in [process.perf_map, dump]:
        convert(core, tmp_path, file)
        assert (tmp_path / "out").read_bytes()[E_MACHINE:][:2] == foreign
