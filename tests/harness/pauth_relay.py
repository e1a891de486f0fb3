"""Relays between gdb, on standard input and output, and qemu's stub at a socket.

gdb strips a return address's signature with masks that it reads as two registers. Linux has them,
but qemu before 8.1 signs addresses without offering them. This answers for those two.
"""
import os
import select
import socket
import sys

FIRST_MASK = 900
MASK = (0x7f << 48).to_bytes(8, "little").hex().encode()


def registers(names, bits, kind="int"):
    return "".join(f'<reg name="{name}" bitsize="{bits}" type="{kind}"/>' for name in names)


TARGET_DESCRIPTION = f"""<target><architecture>aarch64</architecture>
<feature name="org.gnu.gdb.aarch64.core">{registers([f"x{n}" for n in range(31)], 64)}
{registers(["sp"], 64, "data_ptr")}{registers(["pc"], 64, "code_ptr")}{registers(["cpsr"], 32)}
</feature><feature name="org.gnu.gdb.aarch64.fpu">
{registers([f"v{n}" for n in range(32)], 128, "uint128")}{registers(["fpsr", "fpcr"], 32)}
</feature><feature name="org.gnu.gdb.aarch64.pauth">
<reg name="pauth_dmask" bitsize="64" regnum="{FIRST_MASK}"/>{registers(["pauth_cmask"], 64)}
</feature></target>"""


def relay(stub):
    requests = [b"$p%x#" % number for number in (FIRST_MASK, FIRST_MASK + 1)]
    while True:
        source = select.select([0, stub], [], [])[0][0]
        data = os.read(source, 1 << 16)
        if not data:
            return
        if source == 0 and any(request in data for request in requests):
            os.write(stub, data[:data.index(b"$")])
            os.write(1, b"+$%s#%02x" % (MASK, sum(MASK) % 256))
            os.read(0, 1)  # gdb acknowledges the reply.
        else:
            os.write(stub if source == 0 else 1, data)


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        relay(connection.fileno())
