"""How `jitreg load` finds, refuses and reloads the files of a process."""
import os
import re
import sys

import pytest

from harness import jitdumps, stock_runtimes
from harness.command import jitreg
from harness.debuggers import DebuggerError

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
