"""The library as two files. scripts/test-amalgamation runs the whole suite on them."""
import re
import shutil

import pytest

from harness import amalgamation, inference, platforms, programs, sanitizers, tools

PARTS = {"INFERENCE", "WALKER", "PERFMAP", "JITDUMP", "UNWINDER", "PROFILE", "INTERPRETERS",
         "OBJECTS"}
DEBUGGERS_ONLY = "-DJITREG_DEBUGGERS_ONLY"
ZYDIS = ["-DJITREG_WITH_ZYDIS"] if platforms.IS_X86_64 else []
QUICK_TESTS = ["debuggers/test_backtraces.py::test_nested_inlined_calls_show_in_a_core[gdb]",
               "library/test_walker.py::test_mixed_frames_reach_main[native]",
               "library/test_unwinder.py::test_the_environment_turns_the_output_on[libgcc]",
               "library/test_profiler.py::test_freed_code_has_no_name"]


@pytest.fixture(autouse=True)
def without_sanitizers():
    sanitizers.skip("these files are compiled with a plain cc")


def symbols(path, option):
    return {line.split()[-1] for line in tools.run("nm", option, path).stdout.splitlines()}


def test_a_bare_cc_exports_the_whole_interface_and_only_our_names():
    whole = amalgamation.compiled("cc")
    exported = symbols(whole, "-g") - symbols(whole, "-u")
    interface = re.findall(r"(jitreg_\w+);", (tools.SOURCE / "jitreg/libjitreg.map").read_text())
    assert exported >= set(interface)
    assert {name for name in exported if not name.startswith("jitreg_")} == {
        "__jit_debug_descriptor", "__jit_debug_register_code"}


def working_parts(build, folder, *options, libraries=()):
    program = build("packaging/parts.c", amalgamation.compiled("cc", *options), *libraries,
                    link=None)
    return set(tools.run(program, cwd=folder).stdout.split())


def test_with_libc_alone_it_has_all_but_inference_for_x86_64(build, tmp_path):
    assert working_parts(build, tmp_path) == PARTS - ({"INFERENCE"} if ZYDIS else set())


@inference.is_built
@pytest.mark.parametrize("macros, lost", [
    (["WALKER", "PERFMAP"], {"WALKER", "PROFILE", "PERFMAP"}),
    (["INFERENCE", "JITDUMP", "INTERPRETERS"], {"INFERENCE", "JITDUMP", "INTERPRETERS"}),
    (["UNWINDER", "PROFILE", "OBJECTS"], {"UNWINDER", "PROFILE", "OBJECTS"})])
def test_macros_leave_out_their_parts_and_no_other(build, tmp_path, macros, lost):
    assert working_parts(build, tmp_path, *ZYDIS, *[f"-DJITREG_NO_{name}" for name in macros],
                         libraries=("-lZydis",) * len(ZYDIS)) == PARTS - lost


def test_with_debuggers_only_it_imports_no_thread_signal_or_dlopen_function(build, tmp_path):
    assert working_parts(build, tmp_path, DEBUGGERS_ONLY) == set()
    assert not [name for name in symbols(amalgamation.compiled("cc", DEBUGGERS_ONLY), "-u")
                if re.match(r"_*(pthread_|thrd_|sem_|timer_|sig|raise|dl)", name)]


def test_with_debuggers_only_it_is_small():
    listing = tools.run("size", "-A", amalgamation.compiled("cc", "-O2", DEBUGGERS_ONLY)).stdout

    def size_of(*sections):
        rows = map(str.split, listing.splitlines())
        return sum(int(row[1]) for row in rows if row and row[0].startswith(sections))

    assert 0 < size_of(".text") < 80_000
    assert size_of(".data", ".rodata") < 16_000
    assert size_of(".bss") < 72_000


@pytest.mark.parametrize("language, file, commands", [
    ("cmake", "CMakeLists.txt", [["cmake", "-B", "out"], ["cmake", "--build", "out"]]),
    ("meson", "meson.build", [["meson", "setup", "out"], ["meson", "compile", "-C", "out"]])])
def test_the_manuals_project_has_its_backtrace_when_stripped(tmp_path, language, file, commands):
    manual = (tools.SOURCE / "docs" / "vendoring.md").read_text()
    (tmp_path / file).write_text(re.search(rf"```{language}\n(.*?)```", manual, re.S)[1])
    shutil.copy(programs.DEMO, tmp_path / "main.c")
    shutil.copytree(amalgamation.folder(), tmp_path / "vendor" / "jitreg",
                    ignore=shutil.ignore_patterns("*.o", "*.lock"))
    for program, *arguments in commands:
        tools.run(tools.tool(program), *arguments, cwd=tmp_path, env=programs.plain_environment())
    tools.run("strip", tmp_path / "out" / "runtime")
    output = tools.run(tools.gdb(), "-nx", "-batch", "-ex", "run", "-ex", "bt",
                       tmp_path / "out" / "runtime").stdout
    assert re.search(r"total \(\) at cart.js:5\n.* checkout \(\) at shop.js:12\n", output)


@pytest.mark.parametrize("triplet, machine", [("arm-linux-gnueabihf", "arm"),
                                              ("s390x-linux-gnu", "s390x")])
def test_on_another_architecture_the_calls_do_nothing(build, triplet, machine):
    program = build("packaging/unsupported.c", amalgamation.compiled(f"{triplet}-gcc"), "-static",
                    link=None, compiler=f"{triplet}-gcc", sanitized=False)
    tools.run(tools.tool(f"qemu-{machine}"), program)


def test_some_of_the_suite_passes_on_it(tmp_path):
    tools.run(tools.SOURCE / "tests" / "run-pytest", f"--basetemp={tmp_path / 'tests'}",
              *QUICK_TESTS, cwd=tools.SOURCE / "tests", timeout=600,
              env=amalgamation.make_build(tmp_path / "build"))
