"""Beside another JIT in one process, however the two are linked."""
import platform

import pytest

from harness import amalgamation, command, programs, tools

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="for x86-64")

BASELINE = tools.SOURCE / "bench" / "baseline" / "baseline.c"
FOLDING = ("-fuse-ld=lld", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections",
           "-Wl,--icf=all")


def llvm_options():
    config = tools.tool("llvm-config-19")
    return ["-DORC", *tools.run(config, "--cflags", "--ldflags", "--libs").stdout.split()]


def linker_folder():
    return "-B" + tools.run(tools.tool("llvm-config-19"), "--bindir").stdout.strip()


@pytest.fixture(scope="module")
def link(build):
    """Links two-jits.c with the things named, in that order."""
    def options(word):
        if word == "baseline.so":
            return [build(BASELINE, "-shared", "-fPIC", link=None)]
        if word == "lto.a":
            return [programs.library("lto", "CFLAGS=-g -O2 -flto"),
                    *programs.static_dependencies()]
        if word.startswith("two-files"):
            return [amalgamation.compiled("cc", "-DJITREG_DEBUGGERS_ONLY", "-DJITREG_NO_DESCRIPTOR",
                                          *word.split(",")[1:])]
        if word in ("shared", "static"):
            return programs.link_options(word)
        return {"baseline.o": lambda: [BASELINE], "orc": llvm_options,
                "folded": lambda: [*FOLDING, linker_folder()]}.get(word, lambda: [word])()

    return lambda words: build(
        "debuggers/two-jits.c", *[option for word in words.split() for option in options(word)],
        link=None)


def assert_both_are_named(debugger):
    names = [name for name in debugger.names() if name in ("foreign", "f1", "later")]
    assert names == ["later", "f1", "foreign"], debugger.names()


# The order of a link does not take the symbols out of the two files. A macro does.
ORC_FIRST, BASELINE_FIRST = (f"{other} {'two-files' if amalgamation.IS_UNDER_TEST else 'static'}"
                             for other in ["orc", "baseline.so"])
LINKS = ["baseline.o static", "baseline.o static -s", "baseline.o static folded",
         "baseline.o lto.a -flto", "baseline.o shared", "baseline.o shared folded -s",
         BASELINE_FIRST, "baseline.so shared", "shared baseline.so", "shared baseline.so -s",
         "orc shared", "shared orc", ORC_FIRST, "static orc",
         # Without -fPIC, a linker copies a library's variable that the code names.
         "baseline.so two-files,-fpie", "baseline.so two-files,-fno-pie -no-pie"]

# libLLVM takes the first descriptor in the process, but always calls its own hook. Behind any
# other JIT, a live debugger then does not hear of LLVM's code. The list still has it: see below.
LLVM_IS_UNHEARD = [("gdb", "shared orc"), ("lldb", "shared orc"), ("lldb", "static orc")]


def load(debugger, program):
    # lldb follows the descriptor of the library that it reads first. From 21 on, that is any.
    if debugger.name == "lldb" and "parallel-module-load" in debugger.command("settings show"):
        debugger.command("settings set target.parallel-module-load false")
    debugger.load(program)


@pytest.mark.parametrize("words", LINKS)
def test_both_jits_have_names_live(debugger, link, words):
    load(debugger, link(words))
    debugger.run()
    if (debugger.name, words) in LLVM_IS_UNHEARD:
        assert debugger.describe([debugger.value("ours")])[0][:2] == ["f1", "f1"]
    else:
        assert_both_are_named(debugger)


@pytest.mark.parametrize("debugger_name, words", [
    *[(name, words) for name in ["gdb", "lldb"]
      for words in ["baseline.o static", BASELINE_FIRST, "shared baseline.so", "orc shared",
                    "shared orc", ORC_FIRST]],
    # In a core, lldb reads a library's unused descriptor instead of the program's.
    ("gdb", "static orc")])
def test_neither_jit_loses_entries_from_the_list(debugger, link, tmp_path, words):
    load(debugger, link(words))
    debugger.open_core(programs.dump_core(tmp_path, link(words)))
    assert_both_are_named(debugger)


@pytest.mark.parametrize("options", [("-s",), FOLDING, (*FOLDING, "-s")], ids=" ".join)
def test_a_static_program_alone_keeps_its_hook(debugger, build, options):
    debugger.load(build(tools.SOURCE / "examples" / "demo.c", *options, linker_folder(),
                        link="static"))
    debugger.run()
    assert debugger.names()[1:3] == ["total", "checkout"]


def test_code_is_announced_at_our_own_hook_if_only_that_is_watched(start_debugger, build, tmp_path):
    """gdb ignores a hook with no descriptor beside it. lldb 21 may ignore any but one."""
    (tmp_path / "hook.c").write_text("void __jit_debug_register_code(void) {}")
    gdb = start_debugger("gdb")
    gdb.load(build(tools.SOURCE / "examples" / "demo.c", tmp_path / "hook.c"))
    gdb.run()
    assert gdb.names()[1:3] == ["total", "checkout"]


@pytest.mark.parametrize("words", ["orc shared", "shared orc", ORC_FIRST, "static orc"])
def test_doctor_warns_of_the_orders_in_which_llvm_is_unheard(link, words):
    result = command.jitreg("doctor", link(words)).stdout
    assert ("is linked after libjitreg" in result) == (("lldb", words) in LLVM_IS_UNHEARD)
