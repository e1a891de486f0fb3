"""LLVM's ORC, with the listener that comes with libjitreg, and with LLVM's own."""
import re

import pytest

from harness import command, objects, plugins, programs, reports, sanitizers, stacks, tools

LINKERS = ["jitlink", "rtdyld"]
CHAIN = ["main", "module_00002", "relay", "module_00000", "relay", "act"]


@pytest.fixture
def orc(build):
    """The command line for a linker, a listener and an action.

    libjitreg comes first, which is the order that defeats LLVM's own listener."""
    sanitizers.skip("libLLVM's headers change their layout under a sanitizer")
    options = tools.run(tools.tool("llvm-config-19"), "--cxxflags", "--ldflags", "--libs").stdout
    program = build("objects/orc.cc", "-O0", "-g1", f"-I{tools.SOURCE / 'bindings' / 'llvm'}",
                    *programs.link_options("shared"), *options.split(), link=None)
    module = objects.module(build, "-O0", "-S", "-emit-llvm", compiler="clang")
    return lambda linker, listener, action, count=3: [program, linker, listener, module, count,
                                                      action]


@pytest.mark.parametrize("has_plugin, count", [(False, 3), (True, 120)])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_struct_is_printed(debugger_name, start_debugger, orc, linker, has_plugin, count):
    debugger = start_debugger(debugger_name,
                              launcher=plugins.launcher(debugger_name) if has_plugin else None)
    program, *arguments = orc(linker, "jitreg", "crash", count)
    debugger.load(program)
    debugger.run(*arguments)
    objects.assert_shows_chain(debugger, 0, count - 1)


@pytest.mark.parametrize("linker", LINKERS)
def test_a_crash_report_has_names_and_lines(orc, linker):
    report = tools.run(*orc(linker, "jitreg", "report")).stdout.splitlines()
    assert objects.calls_in_report(report) == objects.calls_in(0, 2), report
    assert objects.is_whole(report)


@pytest.mark.parametrize("linker", LINKERS)
def test_a_crash_report_names_what_llvm_has_listed_itself(orc, linker):
    report = tools.run(*orc(linker, "llvm", "report")).stdout
    assert re.findall(r"module_\d+", report) == ["module_00000", "module_00002"]
    assert objects.is_whole(report.splitlines())


@pytest.mark.parametrize("listener", ["jitreg", "llvm"])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_profile_has_names(orc, tmp_path, linker, listener):
    command.jitreg("record", "-o", tmp_path / "out.prof", *orc(linker, listener, "spin"))
    report = reports.Report(tmp_path / "out.prof")
    whole = report.share(lambda stack: [name for name in stack if name in CHAIN] == CHAIN)
    # LLVM does not wait for the last samples to be unwound before it frees its own list.
    least = 1 if listener == "jitreg" else 0.7
    assert whole >= least * report.share(lambda stack: "act" in stack) > 0, report.stacks


@pytest.mark.parametrize("linker", LINKERS)
def test_code_loses_its_name_with_its_tracker_and_with_the_jit(orc, linker):
    done = tools.run(*orc(linker, "jitreg", "remove"))
    assert done.stdout.split() == ["module_00000", "nothing", "module_00002", "nothing"]
    assert not done.stderr


@pytest.mark.parametrize("listener, finding", [
    ("jitreg", r"ok: .* has 3 finished objects"),
    ("llvm", r"ok: +another JIT has listed 3 objects")])
def test_the_command_reads_the_process(orc, start_program, listener, finding):
    pid = stacks.settle(start_program(*orc("jitlink", listener, "wait")).pid)
    thread, = stacks.snapshot(pid)["threads"]
    assert [name for name in stacks.names(thread) if name in CHAIN] == CHAIN[::-1]
    result = command.jitreg("doctor", pid).stdout
    assert re.search(finding, result) and "is linked after libjitreg" in result
