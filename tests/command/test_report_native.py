"""How jitreg report names native code."""
import os
import re
import shutil

import pytest

from harness import tools, v8_logs
from harness.command import jitreg

NAMES = {"local": "shapes::area(int)", "f": "f", "end_of_sized": "sized", "label_inside": "sized",
         "behind_sized": "[program]", "sizeless": "sizeless", "behind_sizeless": "[program]"}


class Run:
    """A copy of the test's program, and the addresses from one run of it."""

    def __init__(self, built, folder):
        self.folder = folder
        self.program = folder / "program"
        shutil.copy(built, self.program)
        lines = tools.run(self.program).stdout.splitlines()
        self.mappings = [line for line in lines if line.startswith("shared-library")]
        self.addresses = dict(line.split() for line in lines if line not in self.mappings)

    def report(self, label, *options):
        log = v8_logs.write(self.folder / "v8.log", *self.mappings,
                            v8_logs.tick(int(self.addresses[label], 16)))
        return v8_logs.summary(log, *options)

    def name(self, label, *options):
        return self.report(label, *options)["functions"][0]["name"]

    def split_debug_file(self, path, link=True):
        objcopy = tools.tool("objcopy")
        path.parent.mkdir(parents=True, exist_ok=True)
        tools.run(objcopy, "--only-keep-debug", self.program, path)
        tools.run(objcopy, "--strip-all", *[f"--add-gnu-debuglink={path}"] * link, self.program)


@pytest.fixture
def run(build, tmp_path):
    return lambda *options: Run(build("command/report-native.cc", "-ldl", *options, link=None),
                                tmp_path)


@pytest.mark.parametrize("options", [
    ["-fPIE", "-pie"], ["-no-pie"], ["-Wl,--section-start=.text=0x923450"]], ids=" ".join)
def test_a_symbol_names_only_its_own_bytes(run, options):
    process = run(*options)
    assert {label: process.name(label) for label in NAMES} == NAMES


def test_only_tables_leave_the_types_out_of_long_names(run, tmp_path):
    whole = run().name("template")
    assert whole.startswith("unsigned long shapes::perimeter<unsigned long>(unsigned long, ")
    assert "%  shapes::perimeter<...>(...) " in jitreg("report", tmp_path / "v8.log").stdout
    assert whole in jitreg("report", "--bottom-up", tmp_path / "v8.log").stdout


def test_a_stripped_file_names_only_what_it_exports(run):
    process = run("-rdynamic", "-s")
    assert {label: process.name(label) for label in NAMES} == {**NAMES, "local": "[program]"}


def test_libraries_and_the_vdso_have_names(run):
    process = run()
    assert process.name("libc") == "getenv"
    if "vdso" not in process.addresses:
        pytest.skip("the C library does not show the vDSO")
    assert process.name("vdso").endswith("clock_getres")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug"])
def test_a_linked_debug_file_is_used_only_if_it_matches(run, build, tmp_path, place, build_id):
    process = run(f"-Wl,--build-id={build_id}")
    process.split_debug_file(tmp_path / place)
    assert process.name("local") == NAMES["local"]
    other = build("command/report-native.cc", "-ldl", f"-Wl,--build-id={build_id}", "-DLARGER",
                  link=None)
    shutil.copy(other, tmp_path / place)
    assert process.name("local") == "[program]"


def test_a_debug_file_is_found_by_build_id(run, tmp_path):
    process = run("-Wl,--build-id=sha1")
    digits = re.search(r"Build ID: (\w+)",
                       tools.run(tools.tool("readelf"), "-n", process.program).stdout)[1]
    process.split_debug_file(tmp_path / "d" / ".build-id" / digits[:2] / f"{digits[2:]}.debug",
                             link=False)
    assert process.name("local") == "[program]"
    assert process.name("local", "--debug-dir", tmp_path / "d") == NAMES["local"]


@pytest.mark.parametrize("change, cause", [
    ("rebuild", "newer than the profile"), ("replace", "size of its code differs"),
    ("remove", "No such file"), ("pipe", "not a regular file"), ("garble", "not an ELF file")])
def test_a_file_that_is_not_the_profiled_one_gives_no_names(run, build, change, cause):
    process = run()
    if change == "rebuild":
        os.utime(process.program, (2**32, 2**32))
    elif change == "replace":
        shutil.copy(build("command/report-native.cc", "-ldl", "-DLARGER", link=None),
                    process.program)
    elif change == "garble":
        process.program.write_text("text")
    else:
        process.program.unlink()
        if change == "pipe":
            os.mkfifo(process.program)
    report = process.report("f")
    assert v8_logs.own_ticks(report) == {"[program]": 1}
    assert cause in report["warnings"] and report["warnings"].count("\n") == 1


def test_the_native_function_that_v8_called_is_in_the_stack_once(run, tmp_path):
    process = run()
    entry, callee = int(process.addresses["end_of_sized"], 16) - 15, process.addresses["libc"]
    log = v8_logs.write(tmp_path / "v8.log", *process.mappings, v8_logs.tick(entry + 4, entry),
                        f"tick,{callee},1,1,{entry:#x},6")
    assert v8_logs.stacks(v8_logs.summary(log)) == {("sized",): 1, ("getenv", "sized"): 1}
