"""Producers' CIEs and FDEs give the same rule table after jitreg has regenerated them."""
import os
import re
import struct

import pytest

from harness import frames, platforms, tools

pytestmark = platforms.on_x86_64

START = 0x500000


@pytest.fixture
def register(build, tmp_path):
    """Runs dump-image, and returns the images' FDEs by start address."""
    def run(*words):
        tools.run(build("library/dump-image.c"), *words, cwd=tmp_path)
        return {fde.start: fde for image in tmp_path.glob("image*") for fde in frames.decode(image)}
    return run


def leb(value, signed=False):
    more = value >> 6 not in (0, -1) if signed else value >> 7
    return bytes([value & 0x7f | 0x80]) + leb(value >> 7, signed) if more else bytes([value & 0x7f])


def record(body, long_length=False):
    body += bytes(-len(body) % 4)
    return (struct.pack("<IQ", 0xffffffff, len(body)) if long_length
            else struct.pack("<I", len(body))) + body


def pointer(encoding, value, here):
    value -= here if encoding & 0x70 == 0x10 else 0
    if encoding & 7 == 1:
        return leb(value, encoding & 8)
    return (value % 2**64).to_bytes(8, "little")[:{0: 8, 2: 2, 3: 4, 4: 8}[encoding & 7]]


def cie(version=1, letters=b"zR", data=b"\0", code_factor=1, data_factor=-8,
        rules=b"\x0c\x07\x08\x90\x01"):
    return record(bytes([0, 0, 0, 0, version]) + letters + b"\0" + b"\x08\0" * (version == 4)
                  + leb(code_factor) + leb(data_factor, True) + b"\x10"
                  + (leb(len(data)) + data if letters else b"") + rules)


def add_fde(section, start, size, rules, encoding=0, base=0, data=b""):
    """data is None for a CIE without augmentation. The CIE is the section's first record."""
    here = base + len(section) + 8
    return section + record(struct.pack("<I", len(section) + 4) + pointer(encoding, start, here)
                            + pointer(encoding & 15, size, 0)
                            + (b"" if data is None else leb(len(data)) + data) + rules)


EVERY_OPCODE = b"".join([
    b"\x41\x0e\x10\x86\x02",                    # advance_loc, def_cfa_offset, offset
    b"\x02\x50\x0d\x06\x05\x03\x03",            # advance_loc1, def_cfa_register, offset_extended
    b"\x03\x00\x01\x0a\x12\x07\x7c\xc6",        # advance_loc2, remember_state, def_cfa_sf, restore
    b"\x41\x13\x02\x11\x0c\x7e\x06\x03",        # def_cfa_offset_sf, offset_extended_sf, restore_ext
    b"\x41\x0b\x00\x2e\x20\x08\x0d\x09\x0e\x01",  # restore_state, nop, args_size, same, register
    b"\x04\x00\x00\x01\x00\x14\x0f\x02\x15\x08\x7f",  # advance_loc4, val_offset, val_offset_sf
    b"\x41\x0f\x03\x76\x78\x06\x10\x03\x02\x76\x00",  # def_cfa_expression, expression
    b"\x41\x16\x0c\x02\x76\x08\x2f\x0d\x01",    # val_expression, negative_offset_extended
    b"\x41\x0c\x07\x08\x07\x10\x05\x43\x05",    # def_cfa, undefined, a column above 63
    b"\x41\xd0\x06\x43"])


@pytest.mark.parametrize("options", [
    {}, {"version": 3}, {"version": 4}, {"letters": b""}, {"code_factor": 2, "data_factor": -4},
    {"data_factor": 8}, {"rules": b"\x0c\x06\x10\x90\x01\x8c\x04"}, {"letters": b"zRS"}], ids=str)
def test_every_opcode_keeps_its_meaning(register, tmp_path, options):
    section = add_fde(cie(**options), 0x1000, 200000, EVERY_OPCODE,
                      data=None if options.get("letters") == b"" else b"")
    (tmp_path / "bytes").write_bytes(section)
    [expected] = frames.decode_bytes(tmp_path, section)
    actual = register("eh_frame", "bytes", START, 200000, 0)[START]
    assert len(frames.changes(expected)) == 11
    assert frames.changes(actual) == frames.changes(expected)


def raw_records(folder):
    return "".join(tools.run("readelf", "--debug-dump=frames", image).stdout
                   for image in folder.glob("image*"))


def test_expressions_and_argument_sizes_are_copied(register, tmp_path):
    (tmp_path / "bytes").write_bytes(add_fde(cie(), 0, 200000, EVERY_OPCODE))
    register("eh_frame", "bytes", START, 200000, 0)
    for text in ["DW_CFA_GNU_args_size: 32",
                 "def_cfa_expression (DW_OP_breg6 (rbp): -8; DW_OP_deref)",
                 "val_expression: r12 (r12) (DW_OP_breg6 (rbp): 8)"]:
        assert text in raw_records(tmp_path)


@pytest.mark.parametrize("rules", [b"\xc3", b"\x83\x02\xc3", b"\x87\x03\x41\xc7"], ids=bytes.hex)
def test_nothing_is_restored_in_the_first_row_or_to_it_since_lldb_cannot(register, tmp_path, rules):
    (tmp_path / "bytes").write_bytes(add_fde(cie(), 0, 16, rules))
    register("eh_frame", "bytes", START, 16, 0)
    records = raw_records(tmp_path)
    assert "FDE" in records and "DW_CFA_restore" not in records
    assert ("r7 (rsp) (DW_OP_plus_uconst: 0)" in records) == rules.endswith(b"\xc7")


@pytest.mark.parametrize("encoding", [0x00, 0x01, 0x02, 0x03, 0x04, 0x09, 0x0a, 0x0b, 0x0c,
                                      0x10, 0x19, 0x1a, 0x1b, 0x1c], ids=hex)
def test_each_pointer_encoding_places_several_fdes(register, tmp_path, encoding):
    start, base = 0x2000, 0x3000
    section = cie(data=bytes([encoding]))
    section = add_fde(section, start + 64, 30, b"\x42\x0e\x20", encoding, base)
    section = add_fde(section, start + 8, 40, b"\x41\x0e\x10\x83\x02", encoding, base)
    (tmp_path / "bytes").write_bytes(section + bytes(4))
    [fde] = register("eh_frame", "bytes", start, 100, base).values()
    assert (fde.start, fde.end) == (start + 8, start + 94)
    assert [(offset + 8, rules.get("ra") and rules["CFA"], rules.get("rbx"))
            for offset, rules in frames.changes(fde)] == [
        (8, "rsp+8", None), (9, "rsp+16", "c-16"), (48, None, "c-16"), (64, "rsp+8", None),
        (66, "rsp+32", None)]


def test_set_loc_and_a_long_length_are_read(register, tmp_path):
    body = struct.pack("<IQQB", len(cie()) + 12, 0x1000, 50, 0) + struct.pack(
        "<BQBB", 1, 0x1010, 0x0e, 24)
    (tmp_path / "bytes").write_bytes(cie() + record(body, long_length=True))
    assert frames.changes(register("eh_frame", "bytes", START, 50, 0)[START])[1] == (
        16, {"CFA": "rsp+24", "ra": "c-8"})


@pytest.mark.parametrize("lsda, moved_lsda",
                         [(START + 150, START + 0x10000 + 150), (0x9000, 0x9000)])
def test_personality_and_lsda_are_kept_through_a_move(register, tmp_path, lsda, moved_lsda):
    base, personality = 0x600000, 0x700000
    section = cie(letters=b"zPLR",
                  data=b"\x9b" + pointer(0x1b, personality, base + 19) + b"\x1b\x1b")
    section = add_fde(section, START, 100, b"", 0x1b, base,
                      pointer(0x1b, lsda, base + len(section) + 17))
    (tmp_path / "bytes").write_bytes(section)
    assert list(register("eh_frame", "bytes", START, 100, base,
                         "move", START, START + 0x10000, "-", "-")) == [START + 0x10000]
    data = [bytes.fromhex(text)
            for text in re.findall(r"Augmentation data: +(.*)", raw_records(tmp_path))]
    assert b"\x80" + struct.pack("<Q", personality) in [item[:9] for item in data]
    assert struct.pack("<Q", moved_lsda) in data


@pytest.mark.parametrize("section, reason", [
    (cie(), "an FDE must follow the CIE"),
    (add_fde(cie(version=2), 0, 10, b""), "version other than"),
    (add_fde(cie(letters=b"zX"), 0, 10, b""), "unknown augmentation"),
    (add_fde(cie(data=b"\x30"), 0, 10, b""), "neither absolute nor pc-relative"),
    (add_fde(cie(rules=b""), 0, 10, b"\x41\x83\x02"), "defines no CFA"),
    (add_fde(cie(), 0, 101, b""), "covers 101 bytes at 0x500000, outside the code's 100 bytes"),
    (add_fde(cie(), 0, 10, b"\x0b"), "has not remembered"),
    (add_fde(cie(), 0, 10, b"\x0a" * 99), "remembers too many"),
    (add_fde(cie(), 0, 10, b"\x2d"), "aarch64 only"),
    (add_fde(cie(), 0, 10, b"\x1c\x01"), "unknown call-frame opcode"),
    (add_fde(cie(), 0, 10, b"\x07\xff\x01"), "register that does not exist"),
    (add_fde(cie(), 0, 10, b"\x0f\x7f"), "middle of an instruction"),
    (add_fde(add_fde(cie(), START, 10, b""), START + 9, 10, b""), "overlaps another FDE"),
    (add_fde(add_fde(cie(), START, 10, b""), START - 9, 10, b""), "outside the code"),
    (add_fde(add_fde(cie(), START + 100, 10, b""), START - 9, 9, b""),
     "has several FDEs, and none is for the code's 100 bytes at 0x500000"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_records_are_refused_with_the_reason(build, tmp_path, section, reason):
    (tmp_path / "bytes").write_bytes(section)
    done = tools.run(build("library/dump-image.c"), "eh_frame", "bytes", START, 100, 0,
                     cwd=tmp_path,
                     check=False)
    assert done.returncode == 99
    assert 'jitreg_add "bytes": eh_frame' in done.stderr and reason in done.stderr


HOT_FUNCTIONS = """
for (let n = 0; n < 8; n++) {
  const f = new Function("a", `let s = 0; for (const x of a) s += x * ${n} + Math.max(x, s % 7);
                               return s > 1e9 ? String(s) : s;`);
  %PrepareFunctionForOptimization(f);
  f([1, 2, 3]); f([4, 5.5]);
  %OptimizeFunctionOnNextCall(f);
  f([7, 8]);
}
"""


def code_objects(dump):
    """(code, unwinding information) for each load record that has an unwinding record."""
    position, unwinding = struct.unpack_from("<I", dump, 8)[0], None
    while position + 16 <= len(dump):
        kind, size = struct.unpack_from("<II", dump, position)
        body = dump[position + 16:position + size]
        if kind == 4:
            unwinding = body[24:24 + struct.unpack_from("<Q", body)[0]]
        elif kind == 0 and unwinding is not None:
            code_size = struct.unpack_from("<Q", body, 24)[0]
            yield body[body.index(b"\0", 40) + 1:][:code_size], unwinding
            unwinding = None
        position += size


def test_every_unwinding_record_of_node_is_a_trailer(register, tmp_path):
    tools.run(tools.tool(os.environ.get("NODE"), "node"), "--perf-prof", "--allow-natives-syntax",
              "--perf-prof-unwinding-info", "-e", HOT_FUNCTIONS, cwd=tmp_path)
    objects = list(code_objects(next(tmp_path.glob("jit-*.dump")).read_bytes()))
    words, expected, start = [], {}, START
    for number, (code, unwinding) in enumerate(objects):
        (tmp_path / f"o{number}").write_bytes(
            code + bytes(-len(code) % 8) + struct.pack("<Q", len(unwinding)) + unwinding)
        words += ["trailer", f"o{number}", start, len(code), 0]
        if len(unwinding) > 20:
            [expected[start]] = frames.decode_bytes(tmp_path, unwinding[:-20])
        start += len(code)
    actual = register(*words)
    assert len(objects) > 100 and len(expected) >= 8
    assert actual.keys() == expected.keys()
    for start, fde in expected.items():
        assert len(frames.changes(fde)) > 2
        assert frames.changes(actual[start]) == frames.changes(fde)
        assert actual[start].end - start == (fde.end - fde.start) % 2**64
