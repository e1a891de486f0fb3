"""Finished objects, and those of other JITs, in walks and outputs."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import command, objects, programs, reports, sanitizers, stacks, tools

PERFMAP, JITDUMP, UNWINDER = 1, 2, 4


@pytest.fixture
def run(build, tmp_path):
    def run(*steps, module=None, **variables):
        done = tools.run(objects.host(build), module or objects.module(build), *steps,
                         cwd=tmp_path, env={**os.environ, **variables})
        assert not done.stderr
        return done.stdout.splitlines()

    return run


@pytest.fixture
def hazards(build):
    return lambda mode, **options: tools.run(build("objects/hazards.c", "-Wl,-z,now"),
                                             objects.module(build), *mode.split(), **options).stdout


@pytest.mark.parametrize("compiler, options", [
    ("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-2 -O2"), ("clang", "-gdwarf-4"),
    ("clang", "-gdwarf-5 -O2 -ffunction-sections"),
    ("gcc", "-fno-asynchronous-unwind-tables -fno-unwind-tables"),
    ("clang", "-fno-asynchronous-unwind-tables -fno-unwind-tables")])
def test_a_crash_report_has_lines_and_inlined_calls(run, build, compiler, options):
    report = run("add:3", "2/0/crash:1",
                 module=objects.module(build, *options.split(), compiler=compiler))
    assert objects.calls_in_report(report) == objects.calls_in(0, 2), report
    assert objects.is_whole(report)


def test_an_object_with_no_dwarf_has_names_and_rules(run, build):
    report = run("add:1", "0/crash:1", module=objects.module(build, "-g0"))
    assert any(line.endswith("module_00000") for line in report) and objects.is_whole(report)


def test_a_removed_object_has_no_name(run):
    first, second, complaint = run("add:2", "drop:0", "lookup:0", "lookup:1", "drop:0")
    assert (first, second) == ("nothing", "module_00001")
    assert re.fullmatch(r"jitreg_remove_object: elf is 0x\w+, which names no object", complaint)


@pytest.mark.parametrize("steps, name", [
    ("add:1 cover:0", "f7"), ("fill:0 add:1", "module_00000"), ("add:1 clear:0", "nothing"),
    ("add:1 add-at:0", "module_00001"), ("add:1 add-at:0 drop:1", "nothing"),
    ("fill:0 add:1 drop:0", "nothing")])
def test_newer_code_takes_the_place_of_older(run, steps, name):
    assert run(*steps.split(), "lookup:0") == [name]


def test_a_bad_object_is_refused_with_its_cause_and_changes_nothing(hazards):
    *errors, name = hazards("bad").replace("jitreg_add_object: ", "").splitlines()
    for error, expected in zip(errors, [
            "EINVAL: elf is NULL", "E2BIG: size is 18446744073709551615",
            "ENOEXEC: the object is shorter than an ELF header",
            "ENOEXEC: the object does not start with ELF's magic number",
            "ENOEXEC: the object ends before its table of sections does",
            "ENOEXEC: the object's code has no address",
            r"ENOEXEC: section 1 has \d+ bytes at offset 1048576, past the object's",
            "ENOEXEC: the object is for machine 2"], strict=True):
        assert re.match(expected, error)
    assert name == "module_00000"


def test_perfs_files_get_objects_from_before_and_after_they_are_turned_on(run, tmp_path):
    pid, = run("add:1", f"enable:{PERFMAP | JITDUMP}", "add:1", JITDUMPDIR=str(tmp_path))
    perf_map = Path(f"/tmp/perf-{pid}.map")
    try:
        assert re.findall(r"module_\d+", perf_map.read_text()) == ["module_00000", "module_00001"]
    finally:
        perf_map.unlink()
    command.jitreg("convert", "-o", "symbols", next(tmp_path.rglob("jit-*.dump")), cwd=tmp_path)
    listing = command.jitreg("inspect", "symbols", cwd=tmp_path).stdout
    assert "module_00000.c" in listing and "module_00001.c" in listing


def test_the_systems_unwinder_passes_an_object_once_that_output_is_on(run):
    before, _, after = run("add:2", "0/1/count", f"enable:{UNWINDER}", "0/1/count")
    ours, without = map(int, before.split())
    assert without < ours <= int(after.split()[1])


@pytest.mark.parametrize("source", ["perf", "signals"])
@pytest.mark.parametrize("step", ["add", "list"])
def test_a_profile_names_code_that_takes_turns_at_one_address(run, tmp_path, source, step):
    if source == "signals":
        sanitizers.skip_signal_samples()
    leave = {"add": "drop", "list": "unlist"}[step]
    run("fill:9", f"{step}:2", "1/0/spin:150", f"{leave}:0", f"{step}-at:0", "1/2/spin:150",
        JITREG_PROFILE="out.prof", JITREG_PROFILE_SOURCE=source)
    report = reports.Report(tmp_path / "out.prof")
    for number in 0, 2:
        calls = ["main", "module_00001", "relay", objects.name(number), "relay", "spin"]
        assert 0.35 < report.share(
            lambda stack: [name for name in stack if name in calls] == calls) < 0.6, report.stacks


@pytest.mark.parametrize("is_stripped", [False, True])
def test_the_command_reads_objects_in_a_process(build, start_program, is_stripped):
    bare = [word for word in programs.link_options("static") if "export" not in str(word)]
    host = build("objects/host.c", "-s", *bare, link=None) if is_stripped else objects.host(build)
    program = start_program(host, objects.module(build), "fill:9", "add:3", "drop:1", "2/0/wait")
    thread, = stacks.snapshot(stacks.settle(program.pid))["threads"]
    assert thread["complete"] and objects.calls_in(0, 2) == [
        (call["name"], Path(call["file"]).name, call["line"])
        for frame in thread["frames"] if frame["type"] == "registered" for call in frame["calls"]]


def test_doctor_counts_each_kind_of_code_and_finds_other_jits_without_the_library(build,
                                                                                  start_program):
    program = start_program(objects.host(build), objects.module(build), "list:1", "add:2", "fill:9",
                            "list:2", "wait")
    result = command.jitreg("doctor", program.pid).stdout
    for finding in "has 1 registered function", "has 2 finished objects", "has listed 3 objects":
        assert finding in result
    relay = build("command/relay.c", "-c", "-fno-stack-protector", link=None, sanitized=False)
    program = start_program(build("command/object-jit.c", link=None), relay)
    assert "has listed 1 object " in command.jitreg("doctor", program.pid, status=1).stdout


@pytest.mark.parametrize("setting", [[], ["fill:9"], ["other-jit"], ["lookup:9", "other-jit"]],
                         ids=" ".join)
def test_a_crash_report_names_and_unwinds_another_jits_code(run, build, tmp_path, setting):
    shutil.copy(build("objects/other-jit.c", "-shared", "-fPIC", link=None),
                tmp_path / "other-jit.so")
    report = run(*setting, "list:2", "add:1", "1/2/0/crash:1")
    assert re.findall(r"module_\d+\b(?!\.c)", "\n".join(report)) == [
        objects.name(number) for number in (0, 2, 1)] and objects.is_whole(report), report


@pytest.mark.parametrize("variables", [{}, {"JITREG_PROFILE": "out.prof"}], ids=["", "profiled"])
def test_code_that_another_jit_has_freed_has_no_name(run, variables):
    assert run("fill:9", "list:1", "spin:50", "lookup:0", "unlist:0", "lookup:0", "list-at:0",
               "lookup:0", **variables) == ["module_00000", "nothing", "module_00001"]


def test_a_search_in_vain_is_not_repeated_until_another_jit_adds_code(build):
    sanitizers.skip("LeakSanitizer does not work under strace")
    steps = ["list:200", *["lookup:999"] * 20, "list-at:999", "lookup:999"]
    done = tools.run(tools.tool("strace"), "-e", "process_vm_readv", objects.host(build),
                     objects.module(build), *steps)
    assert done.stdout.split() == ["nothing"] * 20 + ["module_00200"]
    assert 200 < done.stderr.count("process_vm_readv") < 2000


def test_a_damaged_list_of_another_jit_causes_no_fault(hazards):
    assert hazards("damage").split() == ["module_00000", "nothing", "nothing"]


@pytest.mark.parametrize("whose", ["ours", "theirs", "theirs without-process_vm_readv"])
def test_names_stay_right_while_another_thread_replaces_objects(hazards, whose):
    hazards(f"churn-{whose}")


@pytest.mark.parametrize("outputs", ["", "jitdump,unwinder,profile"])
def test_adding_an_object_needs_at_most_6_kib_of_stack(hazards, tmp_path, outputs):
    sanitizers.skip("a sanitizer makes frames larger")
    needed = int(hazards("stack", cwd=tmp_path, env={**os.environ, "JITREG": outputs}))
    assert 1024 < needed <= 6144
