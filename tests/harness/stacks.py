"""Runs jitreg stack, and picks from what it gives."""
import json
import struct
import time
from pathlib import Path

from . import command, programs, tools


def states(pid):
    return [path.read_text(errors="replace").rpartition(") ")[2][0]
            for path in Path(f"/proc/{pid}/task").glob("*/stat")]


def settle(pid):
    """Waits until no thread of a program that has said "ready" is still on its way to sleep."""
    deadline = time.monotonic() + 60
    while "R" in states(pid):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return pid


def snapshot(target, *options):
    return json.loads(command.jitreg("stack", "--json", *options, target).stdout)


def calls(thread):
    return [call for frame in thread["frames"] for call in frame["calls"]]


def names(thread):
    return [call["name"] for call in calls(thread)]


def call_named(thread, name):
    found, = (call for call in calls(thread) if call["name"] == name)
    return found


def line_marked(source, function):
    """The line of a test program that has the comment "in FUNCTION"."""
    return programs.line_with(programs.PROGRAMS / source, f"/* in {function} */")


def small_core(path):
    """Leaves little but what a walk reads, so that most mutations hit something."""
    segment, whole = struct.Struct("<2I6Q"), path.read_bytes()
    sp = int(snapshot(path)["threads"][0]["frames"][0]["sp"], 16)
    table, count = struct.unpack_from("<Q16xH", whole, 32)
    header, body = whole[:32] + struct.pack("<Q", 64) + whole[40:64], b""
    for kind, flags, offset, start, _, stored, size, align in segment.iter_unpack(
            whole[table:table + count * segment.size]):
        data = whole[offset:offset + stored]
        if start <= sp < start + stored:
            data, start, size = data[sp - start:], sp, size - (sp - start)
        elif kind == 1 and stored > 4096:
            marks = [at for mark in (b"\x7fELF", b"JITREGDB") if (at := data.find(mark)) >= 0]
            first = max(0, min(marks, default=0) - 8192) & -8
            data, start, size = data[first:first + 90000] * bool(marks), start + first, size - first
            data = data[:len(data.rstrip(b"\0")) + 256 & -8]
        header += segment.pack(kind, flags, 64 + count * segment.size + len(body), start, 0,
                               len(data), size, align)
        body += data + bytes(-len(data) % 8)
    return header + body


def fuzz_seeds(folder, build):
    for version in "-gdwarf-4", "-gdwarf-5":
        relay = build("command/relay.c", "-c", "-fno-stack-protector", version, link=None,
                      sanitized=False)
        tools.run("objcopy", "--change-section-address=.text=0x10000",
                  "--change-section-address=.eh_frame=0x20000", relay, folder / "placed")
        yield (folder / "placed").read_bytes()
    tools.run(build("inspected.c"), "save", cwd=folder)
    yield (folder / "symbols").read_bytes()
    for program, *arguments in [(build("command/stacked.c"), "mixed", "crash"),
                                (build("command/object-jit.c", link=None), relay, "crash")]:
        core = programs.dump_core(folder, program, *arguments)
        yield small_core(core)
        core.unlink()
