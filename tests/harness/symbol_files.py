"""Converts files into the symbol file "out" of the current folder, and has binutils read that."""
import re

from . import tools
from .command import jitreg


def convert(*files):
    """Returns the warnings."""
    return re.findall("warning: (.*)", jitreg("convert", *files, "-o", "out").stderr)


def symbols():
    listing = tools.run(tools.tool("readelf"), "-sW", "out").stdout
    rows = re.findall(r": (\w+) +(\d+) FUNC +\w+ +\w+ +\d+ (.*)", listing)
    return {int(start, 16): (name, int(size)) for start, size, name in rows}


def names():
    return {start: name for start, (name, _) in symbols().items()}


def stacks(*addresses, program="addr2line"):
    """For each address, the name and the place of each call, innermost first."""
    output = tools.run(tools.tool(program), "-afie", "out", *map(hex, addresses)).stdout
    blocks = [block.split("\n")[1:] for block in re.split(r"^0x", output.strip(), flags=re.M)[1:]]
    return [[(name, place.replace(":?", ":0").replace("<jit>", "??"))
             for name, place in zip(block[::2], block[1::2])] for block in blocks]


def cfa_rules():
    """The CFA from each address on."""
    listing = tools.run(tools.tool("readelf"), "-wF", "out").stdout
    rows = re.findall(r"^(\w{16}) (\S+)", listing, re.M)
    return {int(address, 16): rule for address, rule in rows if int(address, 16)}


def return_rules():
    """Where the return address is from each address on. "u" ends a backtrace."""
    listing = tools.run(tools.tool("readelf"), "-wF", "out").stdout
    return {int(address, 16): rule
            for address, rule in re.findall(r"^(\w{16}) .* (\S+) *$", listing, re.M)
            if int(address, 16)}
