"""Unwind tables as binutils decodes them."""
import collections
import re

from . import tools

Fde = collections.namedtuple("Fde", "offset cie start end rows")


def decode(path, readelf="readelf"):
    """The FDEs of an ELF file. Their rows map an address to the rules that start there."""
    text = tools.run(tools.tool(readelf), "--debug-dump=frames-interp,no-follow-links", path).stdout
    initial_rules = {}
    fdes = []
    for record in re.split(r"\n(?=[0-9a-f]{8} [0-9a-f]{16} )", text)[1:]:
        head, *table = re.sub(r"(r\d+) \(\w+\)", r"\1", record).strip().splitlines()
        table = [line.split() for line in table if line.strip() and "ZERO" not in line]
        rows = {int(row[0], 16): {column: rule for column, rule in zip(table[0][1:], row[1:])
                                  if rule != "u"} for row in table[1:]}
        found = re.search(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", head)
        if not found:
            initial_rules[int(head[:8], 16)] = rows.get(0, {})
            continue
        cie, start, end = (int(number, 16) for number in found.groups())
        fdes.append(Fde(int(head[:8], 16), cie, start, end, rows or {start: initial_rules[cie]}))
    return fdes


def changes(fde):
    """(offset, rules) wherever the rules differ from those before."""
    found = []
    for address, rules in fde.rows.items():
        offset = (address - fde.start) % 2**64
        if offset < (fde.end - fde.start) % 2**64 and (not found or found[-1][1] != rules):
            found.append((offset, rules))
    return found


def decode_bytes(folder, eh_frame):
    """The same for a bare .eh_frame at address 0."""
    (folder / "raw").write_bytes(eh_frame)
    tools.run(tools.tool("objcopy"), "-I", "binary", "-O", "elf64-x86-64", "-B", "i386:x86-64",
              "--rename-section", ".data=.eh_frame", "raw", "raw.o", cwd=folder)
    return decode(folder / "raw.o")
