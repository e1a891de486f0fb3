"""Small inputs for the fuzz targets, made by real writers."""
import collections
import mmap
import json
import os
import struct
import subprocess
from pathlib import Path

from . import (command, frames, hotspot, jitdumps, node_stacks, objects, programs, stacks, tools,
               v8_logs)
from .inference import HAS_ZYDIS

AARCH64, TRAILER, START = 1, 2, 0x10000  # As in fuzz.h.
TOOLCHAINS = {0: "x86_64-linux-gnu-", AARCH64: "aarch64-linux-gnu-"}
SEGMENT = struct.Struct("<2I6Q")
PT_LOAD, PT_NOTE, NT_PRPSINFO, NT_FILE = 1, 4, 3, 0x46494c45
COMPILED = [["-O2"], ["-O0", "-fexceptions"], ["-Os", "-fno-omit-frame-pointer"]]


def section(path, name, prefix):
    tools.run(prefix + "objcopy", "-O", "binary", "-j", name, path, path.with_suffix(".bin"))
    return path.with_suffix(".bin").read_bytes()


def compiled(folder):
    """Gives the flags, code, .eh_frame and FDEs of gcc's functions for both architectures."""
    for flags, prefix in TOOLCHAINS.items():
        for options in COMPILED:
            linked = folder / "functions.so"
            tools.run(tools.tool(prefix + "gcc"), *options, "-fasynchronous-unwind-tables",
                      *["-mbranch-protection=pac-ret"] * flags, "-shared", "-nostdlib", "-fPIC",
                      f"-Wl,--section-start=.text={START:#x}",
                      f"-Wl,--section-start=.eh_frame={2 * START:#x}",
                      "-o", linked, programs.PROGRAMS / "compiled-functions.c")
            yield (flags, section(linked, ".text", prefix), section(linked, ".eh_frame", prefix),
                   frames.decode(linked, prefix + "readelf"))


def unwind_input(information, size, flags=0):
    if flags & TRAILER:
        information = bytes(size + -size % 8) + struct.pack("<Q", len(information)) + information
    return struct.pack("<BI", flags, size) + information


def unwind(folder, build):
    for flags, text, eh_frame, fdes in compiled(folder):
        yield unwind_input(eh_frame, len(text), flags)
        yield unwind_input(eh_frame[:fdes[1].offset], fdes[0].end - fdes[0].start, flags | TRAILER)


def description(folder, build):
    """The fields are in the order of tests/fuzz/description.c."""
    numbers = bytes([0, 8, 1, 17, 128, 3,
                     2, 0, 0, 1, 12,
                     3, 0, 10, 0, 20, 11, 1, 40, 3, 2,
                     3, 16, 1, 0, 90, 1, 18, 1, 90, 200, 0, 19, 2, 0, 9, 2,
                     5, 4, 17, 0, 0, 0, 0, 16, 2, 16, 0, 8, 1, 5, 72, 5, 1, 0, 1, 0, 0, 9,
                     2, 18, 4, 0, 7, 0, 24, 0,
                     2, 1, 10, 0, 0, 4, 12, 3, 0])
    rest = ",a.c,,b.h,_ZN1a1bEv,,i,i,k,,node,next,bits,e,ONE,,ns::T,"
    for names in ["f,", "ns::add(int),", "max<int>,_ZN1q3maxIiEEv", "_RNvNtCs1_1a1b1c,",
                  "_ZN1a1b17h0123456789abcdefE,"]:
        yield numbers.ljust(256, b"\0") + (names + rest).replace(",", "\0").encode()


def machine_code(folder):
    for flags, text, _, fdes in compiled(folder):
        for fde in fdes:
            yield bytes([flags, 0]) + text[fde.start - START:fde.end - START]
    for flags, name in [(0, "x86-64"), (AARCH64, "aarch64")]:
        linked, prefix = folder / "shapes", TOOLCHAINS[flags]
        tools.run(prefix + "gcc", "-nostdlib", "-static", f"-Wl,--section-start=.rodata={START:#x}",
                  "-o", linked, programs.PROGRAMS / f"inferred-{name}.s")
        text, table = section(linked, ".rodata", prefix), section(linked, ".data", prefix)
        for _, start, end in struct.iter_unpack("<3Q", table[:len(table) // 24 * 24]):
            if start:
                yield bytes([flags, 0]) + text[start - START:end - START]


def inference(folder, build):
    return [seed for seed in machine_code(folder) if HAS_ZYDIS or seed[0] & AARCH64]


def core_of(identity, pieces):
    """identity is the start of an ELF header. The first (address, bytes) is a library's data."""
    def note(kind, contents):
        return struct.pack("<3I8s", 5, len(contents), kind, b"CORE") + contents

    data = pieces[0][0]
    body = note(NT_PRPSINFO, bytes(136)) + note(NT_FILE, struct.pack(
        "<5Q4s", 1, 4096, data, data + len(pieces[0][1]), 1, b"jit"))
    first = 64 + (len(pieces) + 1) * SEGMENT.size
    header = identity + struct.pack("<Q12x3H6x", 64, 64, SEGMENT.size, len(pieces) + 1)
    header += SEGMENT.pack(PT_NOTE, 0, first, 0, 0, len(body), 0, 4)
    for start, piece in pieces:
        header += SEGMENT.pack(PT_LOAD, 7, first + len(body), start, 0, len(piece), len(piece), 1)
        body += piece
    return header + body


def trimmed_core(path):
    """Leaves only what jitreg reads, so that most mutations hit something."""
    with path.open("rb") as file:
        whole = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    table, count = struct.unpack_from("<Q16xH", whole, 32)
    segments = [SEGMENT.unpack_from(whole, table + i * SEGMENT.size) for i in range(count)]

    def read(address, size):
        return next(whole[offset + address - start:offset + address - start + size]
                    for _, _, offset, start, _, stored, *_ in segments[1:]
                    if start <= address < start + stored)

    places = ((start, whole.find(b"JITREGDB", offset, offset + min(stored, 1 << 22)) - offset)
              for _, _, offset, start, _, stored, *_ in segments[1:])
    block = next(start + at for start, at in places
                 if at >= 0 and read(start + at + 16, 8) == struct.pack("<Q", start + at))
    entry, tail = struct.unpack("<2Q", read(block + 24, 16))
    ranges = [(block, int.from_bytes(read(block + 12, 4), "little"))]
    while entry != tail:
        after, _, image, size, _, _, start, end = struct.unpack("<8Q", read(entry, 64))
        ranges += [(entry, 64), *([(image, size), (start, end - start)] if len(ranges) > 1 else [])]
        entry = after
    return core_of(whole[:32], [(start, read(start, size)) for start, size in ranges])


def core(folder, build):
    tools.run(build("inspected.c"), "save", cwd=folder)
    yield (folder / "symbols").read_bytes()
    yield trimmed_core(programs.dump_core(folder, build("checked.c"), "crash"))


def v8_log(folder, build):
    """The workload's own records, out of the thousands that node's start-up adds."""
    log = v8_logs.profile(programs.PROGRAMS / "report-workload.js", folder / "v8.log",
                          "--allow-natives-syntax", "--log-deopt", "--log-code",
                          "--log-source-code").read_bytes().splitlines(keepends=True)
    own = {field for line in log if b"report-workload" in line and line.startswith(b"code-creation")
           for field in line.split(b",")[4:5]}
    kept = [line for line in log[1:] if not line.startswith(b"tick") and (
        b"report-workload" in line or own & set(line.split(b",")[1:3]) or b"profiler," in line)]
    ticks = [line for line in log if line.startswith(b"tick")][::40]
    yield b"".join([log[0], *kept, *ticks])
    yield v8_logs.write(
        folder / "written.log", "shared-library,absent.so,0x100,0x900,0",
        "code-creation,Builtin,2,1,0x900,64,Add", "script-source,3,a.js,function f() {\\n}",
        v8_logs.function(0x1000, 64, "f a.js:1:1", 0x20, "~"),
        v8_logs.function(0x2000, 64, "g\\x2C\\u00e9 a.js:2:1", 0x30),
        "code-source-info,0x2000,3,0,20,C0O3C8O16I0,F0O5,S0x20", v8_logs.tick(0x2009, 0x1004),
        "code-deopt,5,64,0x2000,0,16,deopt-eager,<a.js:2:1> inlined at <a.js:1:5>,wrong map",
        "code-move,0x2000,0x3000", "sfi-move,0x20,0x40", v8_logs.tick(0x200, 0x3009, state=1),
        "code-delete,0x3000", v8_logs.tick(0x910) + ",overflow").read_bytes()


def perf_files(folder, *program, **variables):
    """Runs a program, and returns its perf map and its jitdump, where it writes them."""
    with subprocess.Popen(program, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          env={**os.environ, **variables}) as process:
        assert process.wait(120) == 0
    paths = [Path(f"/tmp/perf-{process.pid}.map"), folder / f"jit-{process.pid}.dump"]
    contents = [path.read_bytes() if path.exists() else None for path in paths]
    paths[0].unlink(missing_ok=True)
    return contents


def records(data, at):
    """Of a jitdump or a profile, in both of which a record starts with its type and its size."""
    while any(data[at:at + 8]):
        kind, size = struct.unpack_from("<II", data, at)
        yield kind, data[at:at + size]
        at += size


def node_files(folder, option):
    return perf_files(folder, v8_logs.node(), option, "--perf-prof-unwinding-info",
                      "--allow-natives-syntax", programs.PROGRAMS / "report-workload.js")


def jitdump(folder, build):
    for program in [[build("inspected.c"), "save"], [build("checked.c")]]:
        dump = perf_files(folder, *program, JITREG="jitdump")[1]
        yield dump[:40] + b"".join(record for _, record in records(dump, 40))
    dump = node_files(folder, "--perf-prof")[1]
    found = [record for _, record in records(dump, 40)]
    last = max(i for i, record in enumerate(found) if b"*total" in record)
    yield dump[:40] + b"".join(found[last - 2:last + 1])
    yield from jitdumps.dialects().values()


def perf_map(folder, build):
    yield perf_files(folder, build("checked.c"), JITREG="perfmap")[0]
    lines = node_files(folder, "--perf-basic-prof")[0].splitlines(keepends=True)
    yield b"".join(lines[::200] + [line for line in lines if b"report-workload" in line])
    yield b"0x1000 0x20 py::f:/a.py\r\n\n1010 40 void A.b(int)\n2000 8 wasm-function[3]-liftoff\n"
    yield (b"10 8 [JIT] f@a.rb:1\r20 8 $m:f/1\r30 8 P:F (long)\r40 8 stub Link<Thunk>\r"
           b"0x0000000000000050 0x0000000000000008 Interpreter\r60 8 JIT$f\r")


def profile(folder, build):
    """With the paths of native files spoiled, since reading their symbols would take all the time.
    """
    for scenario in ["deopts", "reused"]:
        command.jitreg("record", "-o", folder / scenario, build("profiled.c", "-ldl"), scenario)
        data, seen = (folder / scenario).read_bytes(), collections.Counter()
        kept = [data[:24]]
        for kind, record in records(data, 24):
            seen[kind] += 1
            if seen[kind] <= 8:
                kept.append(record[:44] + record[44:].replace(b"/", b"_") if kind == 4 else record)
        yield b"".join(kept)
    command.jitreg("record", "-o", folder / "outside", build("command/busy.c", link=None), "light")
    yield (folder / "outside").read_bytes()


def v8_heap(folder, build):
    if os.uname().machine != "x86_64" or not HAS_ZYDIS:
        tools.missing("x86-64 with Zydis")
    for scenario in ["tiers", "names", "arguments", "wasm", "invalidated"]:
        yield node_stacks.capture(scenario, folder)


def perf_data(folder, build):
    """With the paths of native files spoiled, as for a profile."""
    for graph in ["fp", "dwarf,128"]:
        tools.run(tools.tool("perf"), "record", "-N", "-e", "cpu-clock:u", "-F", 50, "-k", "mono",
                  "--call-graph", graph, "-o", "perf.data", build("command/packed.c"), "forked",
                  cwd=folder)
        yield (folder / "perf.data").read_bytes().replace(b"\0/", b"\0_")


def source_map(folder, build):
    plain = {"version": 3, "sourceRoot": "../a%20b", "sources": ["x.ts", None], "names": ["f"],
             "mappings": "AAAA,SAASA,EAAE;;ACAgB,C"}
    sections = [{"offset": {"line": line, "column": 2}, "map": plain} for line in [0, 5]]
    yield json.dumps(plain).encode()
    yield b")]}'\n" + json.dumps({"version": 3, "sections": sections}).encode()


def formula(folder, build):
    yield b"a = [frame + back]; b = u8[a] << 2; a < b ? u32[cfa - 0x18] * 3 : (a ^ b) | 1"
    yield b"argument == 0 ? u16[frame] >> 1 : frame & 7 != 3"


MAKERS = {
    "core": core,
    "description": description,
    "formula": formula,
    "hotspot": hotspot.seeds,
    "inference": inference,
    "jitdump": jitdump,
    "object": objects.fuzz_seeds,
    "perf-data": perf_data,
    "perf-map": perf_map,
    "profile": profile,
    "source-map": source_map,
    "stack": stacks.fuzz_seeds,
    "unwind": unwind,
    "v8-heap": v8_heap,
    "v8-log": v8_log,
}
