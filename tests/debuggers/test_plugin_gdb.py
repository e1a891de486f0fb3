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


def comparable(output):
    """The plugin prints displays after the value that `finish` has returned."""
    output = re.sub(r"Redefine command.*\n|process \d+|0x7f\w+", "", output)
    return re.sub(r"(Value returned.*\n)((?:\d+: .*\n)+)", r"\2\1", output)


def test_a_stop_reads_the_same_as_without_fast_mode(typed):
    commands = ["define hook-stop", "echo hooked\\n", "end",
                "break stop_here if total > 0", "commands", "backtrace 6", "continue", "end",
                "break f70", "display total", "run", "next", "", "step", "finish", "finish",
                "continue", "info breakpoints", "continue"]
    steps = ["add:0:100", "stop", "call:70", "add:100:100", "enter:150", "stop", "leave", "call:70"]
    fast, plain = (typed(commands, *steps, fast=fast) for fast in (True, False))
    assert "f150 [jit] () at test.js:1512" in fast and "hooked" in fast
    assert comparable(fast) == comparable(plain)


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


def test_a_breakpoint_on_a_line_with_no_code_keeps_out_of_the_next_function(typed, debugger_name):
    output = typed(["b test.js:707", "run"], "add:0:100", "call:70", name=debugger_name)
    assert re.search("exited (normally|with status = 0)", output)


def test_displays_read_the_same_although_images_are_unloaded(typed):
    commands = ["break stop_here", "commands", "echo hit\\n", "end", "run", "display/x total",
                "display slots != 0", "display total + 1", "disable display 3", "undisplay 2", "up",
                "display verb[0]", "continue", "continue", "finish", "display/c 65",
                "display/2i stop_here", "display/s program", "info display", "delete display 1 6",
                "enable display 3", "undisplay 3", "display", "run"]
    fast, plain = (comparable(typed(
        commands, "add:0:100", "stop", "remove:70", "stop", "remove:71", "call:15", "stop", "stop",
        fast=fast)) for fast in (True, False))
    assert "\n1: /x total = 0x10\nhit\n" in fast and "4: verb[0] = 115" in fast
    assert fast == plain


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


def test_finish_goes_on_although_a_neighbour_with_a_breakpoint_goes(typed):
    output = typed(["break stop_here", "run", "delete", "break f71", "frame function f70", "finish",
                    "backtrace 1", "continue"],
                   "add:0:100", "enter:70", "stop", "remove:71", "leave")
    assert re.search(r"#0 .*run_step ", output) and "exited normally" in output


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
    if not tools.gdb_reads_xml():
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
        ["run", "jitreg status", "list eval:1,1"], program,
        "add:0:3", "source:eval:the text|", "named:5:g:eval", "crash")
    assert re.search(r"Fast mode +on\nFunctions +4\b", output) and "the text" in output
    assert "(0 loaded by the debugger" in output


@pytest.mark.skipif(platform.machine() != "x86_64", reason="for x86-64")
@pytest.mark.parametrize("way, expected", [
    ("switch", r"#1 .* in switcher \[jit\] \(\)\n#2 .* in worker "),
    ("cut", r"#1 .* in outer \[jit\] .*\nBacktrace stopped: "),
    ("long", r"inner \[jit, inlined\] \(\) at inner.ts:4\n"
             r"#2  outer \[jit\] \(\) at test.js:70012\n")])
def test_a_backtrace_is_whole_and_right_or_says_so(build, tmp_path, way, expected):
    if way == "switch":
        sanitizers.skip("ThreadSanitizer's variables do not fit the thread's stack", "thread")
    output = plugins.transcript(plugins.launcher("gdb"), tmp_path,
                                ["break stop_here", "run", "backtrace"],
                                build("debuggers/odd-stacks.c"), way)
    assert re.search(expected, output), output
    assert ("Backtrace stopped" in output) == (way == "cut")


def test_continue_counts_at_a_breakpoint_with_several_locations(typed):
    steps = [step for number in range(2, 7) for step in (f"add:{number}0", f"call:{number % 2}")]
    fast, plain = (comparable(typed(
        ["break twin", "run", "backtrace 1", "continue 3", "print total", "info breakpoints"],
        "named:0:twin:a.js", "named:1:twin:b.js", *steps, fast=fast)) for fast in (True, False))
    assert "Will ignore next 2 crossings" in fast and "already hit 4 times" in fast
    assert fast == plain


def test_without_the_command_the_debugger_stays_plain(typed, debugger_name, monkeypatch):
    monkeypatch.setenv("JITREG_COMMAND", "/bin/false")
    output = typed(["b f70", "run", "jitreg status"], "add:0:100", "call:70", name=debugger_name)
    assert "so the debugger loads JIT code by itself" in output
    assert "(100 loaded by the debugger, 0 by the plugin)" in output
