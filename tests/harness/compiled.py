"""Compiles compiled-functions.c, and checks a debugger's view at each of its instructions."""
import re

from . import frames, programs, tools


def arguments(folder, compiler, options, mode="trailer", prefix=""):
    """For run-compiled.c. prefix names the binutils of another architecture."""
    linked = folder / "functions.so"
    tools.run(tools.tool(compiler), *options, "-fomit-frame-pointer", "-fno-stack-protector",
              "-fasynchronous-unwind-tables", "-shared", "-nostdlib", "-fPIC", "-o", linked,
              programs.PROGRAMS / "compiled-functions.c")
    headers = tools.run(prefix + "readelf", "-SsW", linked).stdout
    address = {}
    for name in [".text", ".eh_frame"]:
        tools.run(prefix + "objcopy", "-O", "binary", "-j", name, linked, folder / name)
        address[name] = int(re.search(rf" {name} +\w+ +(\w+)", headers)[1], 16)
    names = {int(start, 16): name
             for start, name in re.findall(r": (\w+) +\d+ FUNC +GLOBAL .* (\w+)$", headers, re.M)}
    words = [mode, folder / ".text", folder / ".eh_frame", address[".eh_frame"] - address[".text"]]
    for fde in frames.decode(linked, prefix + "readelf"):
        words += [names[fde.start], fde.start - address[".text"], fde.end - fde.start, fde.cie,
                  fde.offset]
    assert len(words) == 4 + 5 * 6
    return words


def assert_right_at_every_instruction(debugger, words, kept_registers, stack_pointer):
    """The debugger is stopped at the_call, with a breakpoint there."""
    names = [*kept_registers, stack_pointer]
    instructions = 0
    for function in [name for name in words[4::5] for _ in range(3)]:
        expected = debugger.registers(0, names)
        assert expected[:-1] == [0x1000 + i for i in range(len(kept_registers))]
        while True:
            debugger.step_instruction()
            stack = debugger.names()
            if stack[0] == "call_with_known_registers":
                break
            level = stack.index("main") - 1 if "main" in stack else 0
            assert stack[level] == "call_with_known_registers", (stack, debugger.disassemble())
            assert stack[:level] in ([name] + rest for name in ["identity", function, "whole"]
                                     for rest in [[], [function], ["whole"]]), stack
            # gcc's own rules for a realigned frame go on using rbp after it is restored.
            stale = function == "realigned" and "rbp" in names and (
                debugger.registers(0, ["rbp"]) == [expected[names.index("rbp")]])
            first = -1 if stale else 0
            assert debugger.registers(level, names[first:]) == expected[first:], (
                stack, debugger.disassemble())
            instructions += 1
        status = debugger.cont()
    assert status == 0
    assert instructions > 200
