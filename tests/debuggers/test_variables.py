"""Arguments and locals in plain debuggers: every type, every place, and in inlined calls."""
import re

import pytest

from harness import programs

FIELDS = {"i64": str(-2**63), "i32": "-70000", "i16": "-300", "i8": "-5", "u64": str(2**64 - 1),
          "u32": "4000000000", "u16": "65535", "u8": "200", "f64": "-2.5", "f32": "0.75",
          "flag": "true", "pointer": "0x1234"}


def plain(shown):
    """A value without the debugger's decoration. lldb shows any one-byte integer as a character."""
    if shown is None:
        return None
    if byte := re.fullmatch(r"'\\x(..)'", shown):
        return {"fb": "-5", "c8": "200"}[byte[1]]
    return re.sub("^0x0+", "0x", shown.split()[0])


def variables(debugger, name):
    debugger.select(debugger.names().index(name))
    return {name: plain(value) for name, value in debugger.variables().items()}


def record_address(debugger):
    return int(re.search("0x[0-9a-f]+", debugger.command("p &record"))[0], 16)


@pytest.fixture(params=["live", "core"])
def at_the_call(request, debugger, build, tmp_path):
    debugger.load(build("variables.c"))
    if request.param == "core":
        debugger.open_core(programs.dump_core(tmp_path, build("variables.c"), "crash"))
    else:
        debugger.break_name("stop_here")
        debugger.run()
    return debugger


def test_registers_and_memory_show_every_type(debugger, build):
    debugger.load(build("variables.c"))
    debugger.break_name("outer")
    debugger.run()
    address = record_address(debugger)
    assert variables(debugger, "outer") == {
        **FIELDS, "in_register": str(address), "narrow": str(address % 65536),
        "in_vector": "1.25", "float_in_vector": "-0.5", "x": None}
    assert debugger.command("p i32 + u8 + i8").split()[-1] == "-69805"


def test_each_inlined_call_shows_its_own_constants_and_slots(at_the_call):
    debugger = at_the_call
    address = str(record_address(debugger))
    assert variables(debugger, "inner") == FIELDS
    assert debugger.command("p f64 * 2").split()[-1] == "-5"
    assert variables(debugger, "middle") == {"first": "-1", "second": address, "on_stack": address}
    listing = debugger.command("info locals" if debugger.name == "gdb" else "frame variable")
    assert f"on_stack = {address}" in listing
    assert {name: value for name, value in variables(debugger, "outer").items() if value} == {
        "x": address}

    backtrace = debugger.command("bt")
    assert re.search(rf"middle ?\(first=-1, second={address}\)", backtrace)
    assert re.search(rf"outer.*\(x={address}\)", backtrace)
