"""JITREG_UNWIND_INFER with real debuggers, code generators and compilers."""
import platform
import re
from pathlib import Path

import pytest

from harness import inference, programs, tools

pytestmark = inference.is_built

SHAPES = programs.PROGRAMS / f"inferred-{platform.machine()}.s"
EXAMPLE = tools.SOURCE / "examples" / "asmjit.cc"
PRESERVED = (["rbx", "rbp", "rsp", "r12", "r13", "r14", "r15"] if inference.IS_X86_64
             else ["x19", "x20", "x21", "sp"])


def need_header(name):
    if not Path("/usr/include", name).exists():
        tools.missing(name)


def step_through(debugger):
    """Goes from a stop in enter() to its next line, and gives the JIT code's names and pcs."""
    seen = set()
    while debugger.names()[0] == "enter":
        expected = debugger.registers(0, PRESERVED)
        debugger.step_instruction()
    while (frames := debugger.frames())[0].name != "enter":
        names = [frame.name for frame in frames]
        level = names.index("enter")
        assert names[level + 1] == "main" and None not in names[:level] and level <= 2, frames
        assert debugger.registers(level, PRESERVED) == expected, frames
        seen.add(names[0])
        debugger.step_instruction()
    return seen


def test_every_instruction_unwinds_to_the_callers_registers(debugger, build):
    debugger.load(build("inferred.c", SHAPES))
    debugger.break_name("enter")
    seen = set()
    status = debugger.run()
    while status is None:
        seen |= step_through(debugger)
        status = debugger.cont()
    assert status == 0
    assert seen == {"stop_here", *re.findall(r"^\tfunction (\w+)", SHAPES.read_text(), re.M)}


def test_only_data_is_a_gap(build):
    output = tools.run(build("inferred.c", SHAPES)).stdout
    assert output == "table_and_data: 12 bytes\ntable_and_data: 8 bytes\n"


@inference.on_x86_64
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
    debugger.load(build("pcre2-fault.c", "-lpcre2-8"))
    debugger.run(pattern)
    names = debugger.names()
    assert names[0] == "regexp"
    assert names[names.index("main") - 1] == "search"
    assert "pcre2_jit_match_8" in names


def library(compiler, name):
    return Path(tools.run(tools.tool(compiler), f"-print-file-name={name}").stdout.strip())


@pytest.mark.parametrize("compiler, name", [
    ("cc", "libc.so.6"), ("c++", "libstdc++.so.6"), ("aarch64-linux-gnu-gcc", "libc.so.6")])
def test_inference_matches_the_compilers_own_tables(compiler, name):
    program = tools.BUILD / "bench" / "inference"
    if not program.exists():
        tools.missing("bench/inference")
    head, row = map(str.split, tools.run(program, library(compiler, name)).stdout.splitlines())
    result = dict(zip(head, row))
    assert int(result["instructions"]) > 100_000
    assert float(result["equivalent"]) >= 98
    assert float(result["different"]) < 0.01
    assert float(result["register"]) < 0.1
