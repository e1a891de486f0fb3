"""Wordings that once misled a user, or a tool that reads the command's output."""
import os
import re

import pytest

from harness import jitdumps, plugins, programs, v8_logs
from harness.command import jitreg


def test_no_folded_stack_ends_in_a_number_that_could_be_taken_for_a_count(tmp_path):
    log = v8_logs.write(tmp_path / "log", "code-creation,Stub,1,1,0x1000,16,case 12",
                        v8_logs.tick(0x1000))
    assert jitreg("report", "-f", "folded", log).stdout == "case\\x2012 1\n"


def test_the_loops_of_one_reason_take_one_row(tmp_path):
    deopts = [f"code-deopt,1,64,0x1000,-1,0,deopt-eager,</a.js:{line}:1>,wrong map"
              for line in [2] * 10 + [3] * 11]
    log = v8_logs.write(tmp_path / "log", v8_logs.function(0x1000, 64, "f /a.js:1:1", 0x50),
                        *deopts)
    assert jitreg("report", "--deopts", log).stdout.endswith(
        "21x wrong map\n    21x  in the loops above\n")


@pytest.mark.parametrize("words, message", [
    (["load"], "inside 'jitreg gdb' and 'jitreg lldb'")])
def test_a_wrong_command_line_is_told_what_is_wrong(words, message):
    assert message in jitreg(*words, status=2).stderr


@pytest.mark.parametrize("subcommand", ["inspect", "check"])
def test_a_program_is_not_taken_for_a_symbol_file(build, subcommand):
    assert "name its process or a core" in jitreg(subcommand, build("inspected.c"), status=1).stderr


@pytest.mark.parametrize("words, status", [(["check"], 1), (["convert", "-o", "out"], 0)])
def test_a_long_name_leaves_room_for_the_cause(tmp_path, words, status):
    def ending(name):
        jitdumps.write(tmp_path / "dump", jitdumps.unwinding(500, jitdumps.FRAMELESS_RULES),
                       jitdumps.load(0x10000, name, jitdumps.FRAMELESS))
        return jitreg(*words, "dump", status=status, cwd=tmp_path).stderr.rpartition("X")[2]

    assert ending("X" * 65536) == ending("X")


def test_doctor_tells_of_a_debugger_that_is_too_old(build, tmp_path):
    old = tmp_path / "old"
    old.write_text("#!/bin/sh\necho python 42; echo gdb version 12.1; echo lldb version 14.0.6\n")
    old.chmod(0o755)
    output = jitreg("doctor", build("inspected.c"),
                    env={**os.environ, "GDB": str(old), "LLDB": str(old)}).stdout
    assert re.findall(r"install (\w+ \d+) or later", output) == ["gdb 13", "lldb 19"]


def test_gdb_shows_a_frame_with_no_symbol_as_it_does_without_the_plugin(build, tmp_path):
    program = plugins.scripted(build, "-s")
    core = programs.dump_core(tmp_path, program, "add:0", "enter:0", "crash")
    output = plugins.transcript(plugins.launcher("gdb"), tmp_path,
                                [f"core-file {core}", "backtrace", "jitreg status"], program)
    assert re.search(r"#1 +0x\w+ in \?\? \(\)", output) and "f0 [jit]" in output
    assert re.search(r"Functions +1\n", output)


def test_gdb_says_which_of_a_breakpoints_locations_was_hit_in_fast_mode(build, tmp_path):
    output = plugins.transcript(
        plugins.launcher("gdb"), tmp_path, ["break twin", "run", "backtrace"],
        plugins.scripted(build), "named:0:twin:a.js", "named:1:twin:b.js", "add:2", "enter:2",
        "call:1")
    assert re.search(r"Breakpoint 1.2, .*twin", output) and "warning: location" not in output
    assert "f2 [jit]" in output
