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


def unwinding(size, rules):
    def sized(body):
        body += bytes(-len(body) % 4)
        return struct.pack("<I", len(body)) + body

    cie = sized(b"\0\0\0\0\1zR\0" + bytes.fromhex("01 78 10 01 1b 0c0708 9001"))
    frames = cie + sized(struct.pack("<IiIB", len(cie) + 4, 0, size, 0) + rules) + bytes(20)
    return record(4, struct.pack("<3Q", len(frames), 20, 0) + frames)


def write(path, *records, **fields):
    path.write_bytes(header(**fields) + b"".join(records))
    return path
