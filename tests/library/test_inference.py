"""JITREG_UNWIND_INFER with real debuggers, code generators and compilers."""
import re
from pathlib import Path

import pytest

from harness import inference, platforms, programs, tools

pytestmark = inference.is_built

A64_SHAPES = programs.PROGRAMS / "inferred-aarch64.s"
RV64_SHAPES = programs.PROGRAMS / "inferred-riscv64.s"
SHAPES = programs.PROGRAMS / f"inferred-{platforms.MACHINE}.s"
EXAMPLE = tools.SOURCE / "examples" / "asmjit.cc"
PRESERVED = {"x86-64": ["rbx", "rbp", "rsp", "r12", "r13", "r14", "r15"],
             "aarch64": ["x19", "x20", "x21", "x29", "sp"],
             "riscv64": ["fp", "s1", "s2", "s3", "sp"]}


def need_header(name):
    if not Path("/usr/include", name).exists():
        tools.missing(name)


def step_through_call(debugger, preserved):
    """Goes from a stop in enter() through its call, and gives the names that it has stopped in."""
    seen = set()
    while debugger.names()[0] == "enter":
        expected = debugger.registers(0, preserved)
        debugger.step_instruction()
    while (frames := debugger.frames())[0].name != "enter":
        names = [frame.name for frame in frames]
        level = names.index("enter")
        assert names[level + 1] == "main" and None not in names[:level] and level <= 2, frames
        assert debugger.registers(level, preserved) == expected, frames
        seen.add(names[0])
        debugger.step_instruction()
    return seen


def step_through_shapes(debugger, start, shapes, preserved):
    debugger.break_name("enter")
    seen = set()
    status = start()
    while status is None:
        seen |= step_through_call(debugger, preserved)
        status = debugger.cont()
    assert status == 0
    provable = shapes.read_text().split("unprovable")[0]
    assert seen == {"stop_here", *re.findall(r"^\tfunction (\w+)", provable, re.M)}


def test_every_instruction_unwinds_to_the_callers_registers(debugger, build):
    debugger.load(build("library/inferred.c", SHAPES))
    step_through_shapes(debugger, debugger.run, SHAPES, PRESERVED[platforms.MACHINE])


def test_the_walker_and_the_system_unwinder_reach_main(build):
    tools.run(build("library/inferred.c", SHAPES), "walk")


@pytest.fixture(scope="module")
def aarch64_program(build):
    return build("library/inferred.c", A64_SHAPES, platforms.Platform("aarch64", build).library(),
                 "-static", "-Wl,--eh-frame-hdr", link=None, compiler="aarch64-linux-gnu-gcc",
                 sanitized=False)


@platforms.on_x86_64
def test_signed_return_addresses_unwind_under_qemu(aarch64_program):
    tools.run(tools.tool("qemu-aarch64"), "-cpu", "max,pauth-impdef=on", aarch64_program, "walk")


@platforms.on_x86_64
def test_every_aarch64_instruction_unwinds_under_qemu(aarch64_program, start_debugger,
                                                      start_emulator):
    debugger = start_debugger("gdb", launcher=[tools.tool("gdb-multiarch")])
    debugger.load(aarch64_program)
    # qemu 7 does not tell gdb which bits of an address are its signature.
    debugger.connect(start_emulator("aarch64", "-cpu", "max,pauth=off", aarch64_program))
    step_through_shapes(debugger, debugger.cont, A64_SHAPES, PRESERVED["aarch64"])


@pytest.fixture(scope="module")
def riscv64_program(build):
    return platforms.build_for_riscv64(build, "library/inferred.c", RV64_SHAPES)


@platforms.on_x86_64
def test_riscv64_code_has_rules_for_the_walker_and_the_system_unwinder(riscv64_program):
    output = tools.run(tools.tool("qemu-riscv64"), riscv64_program, "walk").stdout
    assert output == "table_and_data: 12 bytes\ntable_and_data: 8 bytes\n"


@platforms.on_x86_64
def test_every_riscv64_instruction_unwinds_under_qemu(riscv64_program, start_debugger,
                                                      start_emulator):
    debugger = start_debugger("gdb", launcher=[tools.tool("gdb-multiarch")])
    debugger.load(riscv64_program)
    debugger.connect(start_emulator("riscv64", riscv64_program))
    step_through_shapes(debugger, debugger.cont, RV64_SHAPES, PRESERVED["riscv64"])


def test_a_backtrace_ends_in_a_gap_and_invents_nothing(debugger, build):
    debugger.load(build("library/inferred.c", SHAPES))
    debugger.break_name("stop_here")
    debugger.run("unprovable")
    assert debugger.names() == ["stop_here", "switched_stack"]


def test_only_data_is_a_gap(build):
    output = tools.run(build("library/inferred.c", SHAPES)).stdout
    assert output == "table_and_data: 12 bytes\ntable_and_data: 8 bytes\n"


@platforms.on_x86_64
def test_the_asmjit_example_reaches_main(debugger, build):
    need_header("asmjit/x86.h")
    debugger.load(build(EXAMPLE, "-lasmjit"))
    debugger.run()
    assert [name.split("(")[0].lstrip(":") for name in debugger.names()[:3]] == [
        "read_item", "sum", "main"]


def test_the_asmjit_example_has_under_ten_lines_of_jitreg():
    lines = [line for line in EXAMPLE.read_text().splitlines() if not line.startswith("//")]
    assert 0 < sum(bool(re.search(r"jitreg|\bcode\b", line)) for line in lines) < 10


@pytest.mark.parametrize("pattern", [r"^(?:(a|b)\w?|.)*?!\d", r"(*UTF)^(?:\p{L}|(\X))+!\d"])
def test_a_fault_in_pcre2_code_reaches_main(debugger, build, pattern):
    need_header("pcre2.h")
    debugger.load(build("library/pcre2-fault.c", "-lpcre2-8"))
    debugger.run(pattern)
    names = debugger.names()
    assert names[0] == "regexp"
    assert names[names.index("main") - 1] == "search"
    assert "pcre2_jit_match_8" in names


def library(compiler, name):
    return Path(tools.run(tools.tool(compiler), f"-print-file-name={name}").stdout.strip())


@pytest.mark.parametrize("compiler, name", [
    ("cc", "libc.so.6"), ("c++", "libstdc++.so.6"), ("aarch64-linux-gnu-gcc", "libc.so.6"),
    ("riscv64-linux-gnu-g++", "libstdc++.so.6")])
def test_inference_matches_the_compilers_own_tables(compiler, name):
    program = tools.BUILD / "tests" / "library" / "inference-accuracy"
    if not program.exists():
        tools.missing("tests/library/inference-accuracy")
    head, row = map(str.split, tools.run(program, library(compiler, name)).stdout.splitlines())
    result = dict(zip(head, row))
    assert int(result["instructions"]) > 100_000
    assert float(result["equivalent"]) >= 98
    assert float(result["different"]) < 0.01
    assert float(result["register"]) + float(result["lost"]) < 0.1
