"""Runs inside gdb, on a core: damages one word at a time of what the plugin reads."""
import random
import struct

from jitreg_gdb.debugger import Gdb
from jitreg_plugin import commands
from jitreg_plugin.debugger import PluginError


class Damaged(Gdb):
    def __init__(self, address=0, word=b""):
        super().__init__()
        self.address, self.word, self.reads = address, word, set()

    def read(self, address, size):
        data = super().read(address, size)
        self.reads.add((address, size))
        at = self.address - address
        if data and 0 <= at < size:
            data = (data[:at] + self.word + data[at + len(self.word):])[:size]
        return data

    def own_images(self):
        return set()

    def apply(self, changes):
        pass

    def warn(self, message):
        messages.add(message)

    def try_everything(self):
        self.session.refresh()
        for command in commands.COMMANDS:
            for argument in {"list": [""], "info": ["opt4", inside], "deopts": [""],
                             "status": [""]}.get(command.name, []):
                try:
                    messages.update(command.execute(self.session, argument).splitlines())
                except PluginError as error:
                    messages.add(str(error))
            command.complete(self.session, "")


messages = set()
inside = hex(next(function.start for function in Damaged().session.functions([])
                  if function.name == "opt4") + 12)
whole = Damaged()
whole.try_everything()
chance = random.Random(1)
reads = sorted(whole.reads)
structs = [(address, size) for address, size in reads if size in (40, 64) or size > 100]
for start, size in structs:
    words = [(start, struct.pack("<Q", start))]
    words += [(start + offset, struct.pack("<Q", value)) for offset in range(0, min(size, 104), 8)
              for value in (8, 2**64 - 1)]
    words += [(start + chance.randrange(size), chance.randbytes(chance.choice([1, 4])))
              for _ in range(40 if size > 1000 else 0)]
    for address, word in words:
        Damaged(address, word).try_everything()
print(*sorted(message for message in messages if "damaged" in message), "survived", sep="\n")
