"""What is typed at a prompt, where hooks and events matter. Most of it is peculiar to gdb."""
import os
import platform
import re

import pytest

from harness import plugins, sanitizers, tools


@pytest.fixture
def typed(build, tmp_path, monkeypatch):
    # ASan would move locals off the stack, to places that differ from run to run.
    monkeypatch.setenv("ASAN_OPTIONS",
                       os.environ["ASAN_OPTIONS"] + ":detect_stack_use_after_return=0")

    def run(commands, *steps, fast=True, name="gdb"):
        return plugins.transcript(plugins.launcher(name, fast), tmp_path, commands,
                                  plugins.scripted(build), *steps)
    return run


def test_a_stop_reads_the_same_as_without_fast_mode(typed):
    commands = ["define hook-stop", "echo hooked\\n", "end",
                "break stop_here if total > 0", "commands", "backtrace 6", "continue", "end",
                "break f70", "display total", "run", "next", "", "step", "finish", "finish",
                "continue", "info breakpoints", "continue"]
    steps = ["add:0:100", "stop", "call:70", "add:100:100", "enter:150", "stop", "leave", "call:70"]
    fast, plain = (re.sub(r"process \d+", "", typed(commands, *steps, fast=fast))
                   for fast in (True, False))
    assert "f150 [jit] () at test.js:1512" in fast and "hooked" in fast
    assert re.sub(r'Redefine command.*\n', "", fast) == plain


def test_lldb_shows_jit_frames_to_the_commands_of_breakpoint_1(typed):
    output = typed(["b stop_here", "breakpoint command add -o bt 1", "run"],
                   "add:0:100", "enter:70", "stop", name="lldb")
    assert "f70 at test.js:712" in output


def test_a_stop_in_jit_code_has_its_name(typed, debugger_name):
    output = typed(["b stop_here", "run", "finish", "finish", "finish"],
                   "add:0:100", "enter:70", "stop", name=debugger_name)
    assert "f70" in output and "??" not in output


def test_a_signal_in_new_code_is_reported_with_its_name(typed, debugger_name):
    output = typed(["run"], "add:0:100", "trap:70", "call:70", name=debugger_name)
    assert re.search(r"SIG(ILL|TRAP).*\n.*f70", output)


def test_a_breakpoint_on_a_blank_line_moves_on_as_without_fast_mode(typed):
    fast, plain = ("Breakpoint 1, f70 ()" in typed(["break test.js:707", "run"], "add:0:100",
                                                   "call:70", fast=fast) for fast in (True, False))
    assert fast == plain


def test_displays_outlive_the_images_that_are_unloaded(typed):
    output = typed(["break stop_here", "commands", "echo hit\\n", "end", "run", "display/x total",
                    "display waits", "disable display 2", "up", "display verb", "continue",
                    "echo ---\\n", "continue", "finish", "info display", "echo ---\\n", "run"],
                   "add:0:100", "stop", "remove:70", "stop", "remove:71", "call:15", "stop", "stop")
    middle, rerun = output.split("---")[1:]
    assert re.search(r"Breakpoint 1, .*\n.*\n\d+: /x total = 0x10\nhit\n", middle)
    assert re.search(r"n  waits\n", middle) and re.search(r"y  verb", middle)
    assert "/x total = 0x0" in rerun


def test_a_watchpoint_on_a_local_sees_through_new_frames(typed):
    output = typed(["break stop_here", "run", "delete", "frame function main", "watch count",
                    "continue"], "stop", "add:0:100", "enter:70", "count:77")
    assert "New value = 77" in output


def test_inlining_ids_above_255_are_read_back(typed):
    output = typed(["run", "frame function opt1", "jitreg info"], "optimized:1:300", "enter:1",
                   "crash")
    assert re.search(r"At \+\d+ +round math.js:8:10\n +price cart.js:5:14\n +opt1 ", output)


def test_code_that_a_called_function_adds_has_its_name(typed):
    output = typed(["break stop_here", "run", "call add(200, 200)", "info symbol places[200]"],
                   "add:0:100", "stop")
    assert "f200 in section" in output


def test_finish_ends_early_rather_than_crash_gdb(typed):
    output = typed(["break stop_here", "run", "delete", "break f71", "frame function f70", "finish",
                    "continue"], "add:0:100", "enter:70", "stop", "remove:71", "leave")
    assert "`finish` ends early" in output and "exited normally" in output


def test_the_backtrace_has_kinds(typed):
    output = typed(["run", "backtrace"], "optimized:1", "enter:1", "crash", fast=False)
    assert re.search(r"in round \[optimized, inlined\] \(\) at math.js:8\n"
                     r"#\d  price \[optimized, inlined\] \(\) at cart.js:5\n"
                     r"#\d  opt1 \[optimized\] \(\) at shop.js:12\n#\d  0x\w+ in run_step ", output)


@pytest.mark.parametrize("setting, reason", [("non-stop on", "non-stop mode"),
                                             ("detach-on-fork off", "several processes")])
def test_it_stays_off_where_it_cannot_be_right(typed, setting, reason):
    output = typed([f"set {setting}", "run", "backtrace", "jitreg status"],
                   "add:0:50", "enter:40", "crash")
    assert re.search(f"Fast mode +off: gdb is .*{reason}", output)
    assert "f40 [jit]" in output and "0 by the plugin" in output


def test_both_sides_of_a_fork_can_be_kept_after_fast_mode_began(typed):
    output = typed(["break stop_here", "break f150", "run", "set detach-on-fork off",
                    "set follow-fork-mode child", "continue", "backtrace"],
                   "add:0:100", "stop", "fork", "add:100:100", "enter:70", "call:150")
    assert "#0  f150 [jit]" in output and "f70 [jit]" in output and "jitreg:" not in output


def test_it_stays_off_in_an_emulator(build, start_emulator, tmp_path):
    sanitizers.skip("qemu keeps a record for each page of the terabytes of shadow memory")
    if "--without-expat" in tools.run(tools.gdb(), "--configuration").stdout:
        pytest.skip("this gdb cannot read qemu's description of its registers")
    program = build("scripted.c", "-O0", "-no-pie", link="static")
    socket = start_emulator(platform.machine(), program, "add:0:50", "enter:40", "crash")
    output = plugins.transcript(
        plugins.launcher("gdb"), tmp_path,
        ["set sysroot /", f"target remote {socket}", "continue", "backtrace", "jitreg status"],
        program)
    assert "f40 [jit]" in output and "off: the program cannot see breakpoints" in output


def test_it_stays_off_while_gdb_records(typed):
    output = typed(["break f70", "run", "record", "next", "reverse-next", "jitreg status"],
                   "add:0:100", "call:70")
    assert "off: gdb is recording or replaying" in output


def test_once_installed_gdb_loads_the_commands_by_itself(build, tmp_path):
    plugins.stripped_library(build)
    if "\ninstall-gdb-auto-load:" not in (tools.BUILD / "Makefile").read_text():
        pytest.skip("the plugins are not to be installed")
    folder, library = tmp_path / "auto-load", tmp_path / "lib"
    tools.run("make", "-C", tools.BUILD, f"datadir={tmp_path}", f"libdir={library}", "DESTDIR=",
              f"gdbautoloadroot={folder}", "install-dist_pkgdataDATA",
              "install-dist_sharedpluginDATA", "install-dist_gdbpluginDATA",
              "install-gdb-auto-load", "install-libLTLIBRARIES")
    program = build("scripted.c", f"-L{library}", f"-Wl,-rpath,{library}", "-ljitreg", link=None)
    output = plugins.transcript(
        [tools.gdb(), "-iex", f"set auto-load scripts-directory {folder}",
         "-iex", f"set auto-load safe-path {folder}"], tmp_path,
        ["run", "jitreg status", "show user", "list eval:1,1"], program,
        "add:0:3", "source:eval:the text|", "named:5:g:eval", "crash")
    assert re.search(r"Fast mode +off\nFunctions +4\b", output) and "the text" in output
    assert "hook-stop" not in output
