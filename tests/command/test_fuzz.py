"""Replays inputs through the targets in tests/fuzz. scripts/fuzz searches for new ones."""
import os
import re
import struct
from pathlib import Path

import pytest

from harness import command, seeds, tools


def replay(target, folder, inputs):
    command.path()
    paths = [folder / f"seed-{index}" for index in range(len(inputs))]
    for path, data in zip(paths, inputs):
        path.write_bytes(data)
    done = tools.run(tools.BUILD / "tests" / "fuzz" / target, *paths)
    # libFuzzer may run an input twice.
    verdicts = [" and ".join(dict.fromkeys(re.findall(r"^Verdict: (.*)", part, re.M)))
                for part in done.stderr.split("Running: ")[1:]]
    assert len(verdicts) == len(inputs) > 0
    return verdicts


@pytest.mark.parametrize("target", seeds.MAKERS)
def test_seeds_are_accepted(target, tmp_path, build):
    """A seed that is refused at the door would leave the fuzzer outside."""
    inputs = list(seeds.MAKERS[target](tmp_path, build))
    folder = Path(os.environ.get("JITREG_CORPUS", tmp_path))
    assert set(replay(target, folder, inputs)) == {"accepted"}


def test_a_long_augmentation_is_refused_since_each_fde_would_read_it(tmp_path):
    def eh_frame(letters):
        cie = b"\0\0\0\0\1z" + letters + b"\0\1\x78\x10\0\x0c\x07\x08"
        return struct.pack(f"<I{len(cie)}sIIQQB", len(cie), cie, 21, len(cie) + 8, 0, 16, 0)

    inputs = [seeds.unwind_input(eh_frame(b"S" * count), 16) for count in [6, 7]]
    assert replay("unwind", tmp_path, inputs) == [
        "accepted", "eh_frame: the record at offset 25 has a CIE with an unknown augmentation"]


def test_a_damaged_location_is_refused(tmp_path, build):
    symbols = next(seeds.core(tmp_path, build))
    constant = b"\x04\x9e\x02\xfe\xff"  # A length, and DW_OP_implicit_value with its two bytes.
    assert symbols.count(constant) == 1
    inputs = [symbols.replace(constant, damaged) for damaged in
              [b"\x00\x00\x02\xfe\xff", b"\x04\x9e\x7f\xfe\xff", b"\x04\x9e\x01\xfe\xff"]]
    assert replay("core", tmp_path, inputs) == ["refused"] * 3


def test_a_count_in_a_line_header_is_not_believed(tmp_path, build):
    symbols = next(seeds.core(tmp_path, build))
    formats = b"\1\1\x1f\1"  # Of directories, with their count.
    at = symbols.index(formats) + len(formats) - 1
    (tmp_path / "damaged").write_bytes(symbols[:at] + b"\xff" * 7 + b"\x0c" + symbols[at + 8:])
    assert command.jitreg("inspect", "--all", tmp_path / "damaged", status=1).stderr.endswith(
        "has damaged DWARF\n")  # With no word from libdwarf, which has not seen it.
