"""Makes jitdumps for x86-64, record by record."""
import struct

FRAMED = bytes.fromhex("55 4889e5 ffd7 5d c3")  # push rbp; mov rbp, rsp; call rdi; pop rbp; ret
FRAMELESS = bytes.fromhex("4883ec18 ffd7 4883c418 c3")  # sub rsp, 24; call rdi; add rsp, 24; ret
FRAMELESS_RULES = bytes.fromhex("44 0e20 46 0e08")


def header(pid=1, version=1, machine=62, from_v8=False):
    return struct.pack("<6I2Q", 0x4A695444, version, 40, machine, 0xDEADBEEF * from_v8, pid, 0, 0)


def record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def load(start, name, code=FRAMED):
    return record(0, struct.pack("<II4Q", 1, 1, start, start, len(code), 0) + name.encode() + b"\0"
                  + code)


def move(old, new, size):
    return record(1, struct.pack("<II5Q", 1, 1, new, old, new, size, 0))


def lines(start, *entries):
    """Each entry is an offset, a line and the bytes of a file's name."""
    return record(2, struct.pack("<QQ", start, len(entries)) + b"".join(
        struct.pack("<QII", start + offset, line, 0) + file + b"\0"
        for offset, line, file in entries))


def sized(body):
    body += bytes(-len(body) % 4)
    return struct.pack("<I", len(body)) + body


CIE = sized(b"\0\0\0\0\1zR\0" + bytes.fromhex("01 78 10 01 1b 0c0708 9001"))


def unwinding(size, rules):
    frames = CIE + sized(struct.pack("<IiIB", len(CIE) + 4, 0, size, 0) + rules) + bytes(20)
    return record(4, struct.pack("<3Q", len(frames), 20, 0) + frames)


def write(path, *records, **fields):
    path.write_bytes(header(**fields) + b"".join(records))
    return path


def jitlink_unwinding(address, *functions):
    """The header first, with the address of .eh_frame. A function is its start, size and rules."""
    frames = CIE
    for start, size, rules in functions:
        frames += sized(struct.pack("<IiIB", len(frames) + 4, start - (address + len(frames) + 8),
                                    size, 0) + rules)
    frames = struct.pack("<4BQ", 1, 0x0C, 0xFF, 0xFF, address) + frames
    return record(4, struct.pack("<3Q", len(frames), 12, 0) + frames)


# mov rax, [rbp]; push rax; mov rbp, rsp; call rdi; add rsp, 0x48; pop rbp; ret
DOTNET_OSR = bytes.fromhex("488b4500 50 4889e5 ffd7 4883c448 5d c3")
IN_ANOTHERS_FRAME = bytes.fromhex("31c0 ffd7 ffe6")  # xor eax, eax; call rdi; jmp rsi


def dialects(a=0x10000, b=0x10100):
    """A small jitdump of each writer, by its name."""
    return {name: header(from_v8=name == "v8") + b"".join(records) for name, records in {
        "mcjit": [lines(a, (0x40, 3, b"/a.c"), (0x44, 4, b"/a.c"), (0x47, 5, b"/a.c")),
                  load(a, "f")],
        "jitlink": [jitlink_unwinding(0x20000, (a, 11, b"\x44\x0e\x40"), (b, 11, b"\x44\x0e\x50")),
                    lines(a, (0x40, 3, b"/a.c"), (0x4B, 3, b"/a.c")), lines(b, (0x40, 9, b"/a.c")),
                    load(a, "f", FRAMELESS), load(b, "g", FRAMELESS)],
        "julia": [lines(a, (0x40, 3, b"/a.jl"), (0x44, 4, b"/a.jl")),
                  load(a, "julia_f_1", bytes(32))],
        "erlang": [lines(a, (-50, 3, b"/m.erl"), (4, 4, b"/m.erl"), (8, 0, b"")), load(a, "m:f/1")],
        "bun": [load(a, "JSC-DFG: f#AbC123"),
                load(b, "JSC-InlineCache: get_by_id", IN_ANOTHERS_FRAME)],
        "dotnet": [load(a, "int64 [app] P::F(int64)[OptimizedTier1OSR]", DOTNET_OSR)],
        "php": [load(a, "TRACE-1$f$3", FRAMELESS)],
        "v8": [lines(b, (0x44, 4, b"/a.js")), load(b, "JS:^f /a.js:3:1"),
               lines(a, (0x40, 3, b"/a.js"), (0x44, 12, b"/a.js"), (0x46, 4, b"/b.js")),
               load(a, "JS:*f /a.js:3:1")],
    }.items()}
