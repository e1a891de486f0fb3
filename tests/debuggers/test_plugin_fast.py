"""Fast mode: no stops for registrations, and nothing else changed."""
import os
import random
import re
import signal
import subprocess
import time

import pytest

from harness import plugins, release, sanitizers, tools

# More than get an image of their own after a stop.
MANY = 3000


@pytest.fixture
def program(build):
    return plugins.scripted(build)


@pytest.fixture
def fast(debugger_name, start_debugger, program):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(program)
    yield debugger
    plugins.assert_calm(debugger.output())


def test_registrations_do_not_stop_the_program(fast):
    fast.run(f"add:0:{MANY}", "remove:7", "move:8:5000", "enter:8", "enter:2999", "crash")
    assert [name for name in fast.names() if name[0] == "f"] == ["f2999", "f8"]
    assert fast.names()[-1] in ("main", "_start")
    assert fast.value("waits") < MANY / 10
    own, ours = plugins.loaders(fast)
    assert own == 0 and 0 < ours < 60


@pytest.mark.parametrize("kind", ["name", "line"])
def test_a_pending_breakpoint_hits_on_the_first_call(fast, kind):
    if kind == "name":
        fast.break_name("f2000")
    else:
        fast.break_line("test.js", 20012)
    assert fast.run(f"add:0:{MANY}", "call:1999", "call:2000") is None
    assert fast.where() == ("f2000", "test.js", 20012 if kind == "line" else 20010)
    assert fast.value("waits") < MANY / 10
    assert fast.cont() == 0


def test_a_pending_breakpoint_finds_an_inlined_call(fast):
    fast.break_name("round")
    fast.run("add:1:100", "optimized:101", "call:101")
    assert "opt101" in fast.names()[:3] and fast.frames()[0].pc > fast.value("slots") + 64 * 101
    assert fast.cont() == 0


def test_a_breakpoint_made_at_a_stop_finds_old_and_new_code(fast):
    fast.break_name("stop_here")
    fast.run("add:0:100", "stop", "add:100:100", "call:50", "call:150")
    fast.break_name("f50")
    fast.break_name("f150")
    fast.cont()
    assert fast.names()[0] == "f50"
    fast.cont()
    assert fast.names()[0] == "f150"
    assert fast.cont() == 0


def test_freed_code_has_no_name_at_the_next_stop(fast):
    fast.break_name("stop_here")
    fast.run("add:0:100", "stop", "remove:60", "remove:3", "put:200:61", "stop")
    start = fast.value("slots")
    addresses = [start + 64 * number for number in (3, 59, 60, 61)]
    assert [place[1] for place in fast.describe(addresses)] == ["f3", "f59", "f60", "f61"]
    fast.cont()
    assert [place[1] for place in fast.describe(addresses)] == [None, "f59", None, "f200"]


@pytest.mark.parametrize("when", ["pending", "at a stop"])
def test_breakpoints_follow_code_and_never_damage_it(fast, when):
    fast.break_name("stop_here")
    if when == "pending":
        fast.break_name("f70")
    fast.run("add:0:100", "stop", "will-move:70", "move:70:500", "put:200:70", "call:200",
             "call:70", "remove:70", "put:201:500", "call:201", "put:70:600", "call:70")
    if when != "pending":
        fast.break_name("f70")
    start = fast.value("slots")
    for slot in (500, 600):
        assert fast.cont() is None
        assert (fast.names()[0], fast.frames()[0].pc) == ("f70", start + 64 * slot)
    assert fast.cont() == 0


def test_a_line_breakpoint_does_not_move_on_into_freed_code(fast):
    fast.break_name("stop_here")
    fast.run("add:0:100", "stop", "remove:6", "named:6:reused:other.js", "remove:5", "call:6")
    fast.break_line("test.js", 64)
    assert fast.cont() == 0


@pytest.mark.parametrize("command", ["next", "finish"])
def test_a_step_survives_registrations_under_it(fast, command):
    fast.break_line("test.js", 512)
    fast.break_name("f3000")
    fast.run("add:0:100", "enter:50", f"add:100:{MANY}", "remove:51", "leave", "call:3000")
    assert getattr(fast, command)() is None
    assert fast.names()[0] == {"next": "f50", "finish": "run_step"}[command]
    assert command == "finish" or fast.where()[2] == 513
    fast.cont()
    assert fast.names()[0] == "f3000"


def test_stepping_and_disassembly_see_the_real_code(fast):
    fast.break_name("f70")
    fast.run("add:0:100", "call:70")
    assert re.search(r"\b(call|blr)", fast.disassemble())
    lines = []
    for _ in range(4):
        fast.next()
        lines.append(fast.where()[2])
    assert lines == [711, 712, 713, 714]
    assert fast.cont() == 0


def test_a_step_enters_code_that_was_added_during_it(fast):
    fast.break_name("stop_here")
    fast.run("add:0:100", "lazy:100")
    line_before = fast.frames()[1].line
    fast.finish()
    if fast.where()[2] == line_before:  # The compiler decides whether the call ends its line.
        fast.next()
    fast.step()
    assert fast.names()[0] == "lazy"


@pytest.mark.parametrize("command", ["step", "next"])
def test_a_step_through_a_call_does_not_stop_for_its_registrations(fast, debugger_name, command):
    sanitizers.skip("a step enters ThreadSanitizer's own functions", "thread")
    fast.break_name("call_last_of")
    fast.run("add:0:100", "crowd:100:300", "stop")
    line = fast.where()[2]
    fast.command({"gdb": "skip function add_range",
                  "lldb": "settings set target.process.thread.step-avoid-regexp ^add_range"}
                 [debugger_name])
    getattr(fast, command)()
    assert fast.names()[:2] == {"step": ["f399", "call_last_of"],
                                "next": ["call_last_of", "run_step"]}[command]
    assert command == "step" or fast.where()[2] == line + 2
    fast.break_name("stop_here")
    fast.cont()
    assert fast.value("waits") < 150


def random_steps(chance, watched):
    """Steps, and for each stop the function or stop_here, with what is in each slot then."""
    places = {number: number for number in range(120)}
    steps, stops = ["add:0:120", "stop"], [("stop_here", dict(places))]
    while len(steps) < 220:
        number = chance.choice([chance.randrange(130), chance.choice(watched)])
        free = chance.choice([slot for slot in range(140) if slot not in places.values()])
        if chance.random() < 0.03:
            steps.append("stop")
            stops.append(("stop_here", dict(places)))
        elif number not in places or chance.random() < 0.3:
            steps += [f"will-move:{number}", f"move:{number}:{free}"] if number in places \
                else [f"put:{number}:{free}"]
            places[number] = free
        elif chance.random() < 0.6:
            steps.append(f"remove:{number}")
            del places[number]
        else:
            steps.append(f"call:{number}")
            stops += [(f"f{number}", dict(places))] * (number in watched)
    return steps, stops


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_leave_names_and_breakpoints_right(fast, seed):
    watched = [20, 60, 61, 125]  # Not f5: gdb 13 can mistake that for a variable of libm.
    steps, stops = random_steps(random.Random(seed), watched)
    fast.break_name("stop_here")
    fast.break_name("f20")
    fast.break_name("f125")
    status = fast.run(*steps)
    fast.break_name("f60")
    fast.break_name("f61")
    start = fast.value("slots")
    for name, places in stops:
        assert status is None and fast.names()[0] == name
        described = fast.describe([start + 64 * slot for slot in range(140)])
        assert {slot: place[1] for slot, place in enumerate(described) if place[1]} == \
            {slot: f"f{number}" for number, slot in places.items()}
        status = fast.cont()
    assert status == 0


def test_a_second_run_starts_afresh(fast):
    fast.break_name("f70")
    fast.run("add:0:100", "call:70")
    fast.run("put:70:9", "add:10:50", "call:70")
    assert fast.names()[0] == "f70"
    assert fast.describe([fast.value("slots") + 64 * 70])[0][1] is None
    assert fast.cont() == 0
    assert fast.run("add:0:100", "call:70") is None
    assert fast.names()[0] == "f70"


def test_exec_leaves_nothing_of_the_old_program(fast):
    if fast.name == "lldb":
        fast.command("settings set target.process.stop-on-exec false")
    fast.break_name("f70")
    fast.run("add:0:100", "call:70", "exec", "add:200:100", "put:70:9", "call:70")
    fast.cont()
    start = fast.value("slots")
    assert (fast.names()[0], fast.frames()[0].pc) == ("f70", start + 64 * 9)
    assert [place[1] for place in fast.describe([start + 64 * 80, start + 64 * 280])] == \
        [None, "f280"]
    assert plugins.loaders(fast)[0] == 0


def test_a_child_that_is_not_followed_runs_free(fast):
    fast.break_name("f170")
    assert fast.run("add:0:100", "fork", "add:100:100", "call:170") == 0


def test_a_followed_child_is_debugged_like_its_parent(fast):
    fast.command("set follow-fork-mode child" if fast.name == "gdb" else
                 "settings set target.process.follow-fork-mode child")
    fast.break_name("stop_here")
    fast.break_name("f170")
    fast.run("add:0:100", "stop", "add:100:10", "fork", "remove:60", "add:110:90", "enter:105",
             "call:170")
    fast.cont()
    assert [name for name in fast.names() if name[0] == "f"] == ["f170", "f105"]
    start = fast.value("slots")
    assert [place[1] for place in fast.describe([start + 64 * 59, start + 64 * 60])] == \
        ["f59", None]


def test_after_an_attach_the_plugin_owns_every_image(fast, program, start_program):
    running = start_program(program, "add:0:100", "wait", "add:100:300", "remove:20", "call:50",
                            "will-move:50", "move:50:900", "put:1000:50", "call:1000", "call:50",
                            "call:350")
    fast.attach(running.pid)
    assert plugins.loaders(fast)[0] == 0
    fast.break_name("f50")
    fast.break_name("f350")
    plugins.release(running)
    for name, slot in [("f50", 50), ("f50", 900), ("f350", 350)]:
        assert fast.cont() is None
        assert (fast.names()[0], fast.frames()[0].pc) == (name, fast.value("slots") + 64 * slot)
    assert fast.describe([fast.value("slots") + 64 * 20])[0][1] is None
    assert plugins.loaders(fast)[0] == 0
    assert fast.cont() == 0


@pytest.mark.parametrize("ending", ["detach", "death"])
def test_a_plain_debugger_sees_everything_afterwards(fast, program, start_debugger,
                                                     start_program, ending):
    running = start_program(program, "wait", "add:0:100", "stop", "wait", "add:100:100", "wait",
                            "add:200:100", "remove:60", "enter:50", "enter:150", "enter:250",
                            "crash")
    fast.attach(running.pid)
    fast.break_name("stop_here")
    plugins.release(running)
    fast.cont()
    fast.delete_breakpoints()
    if ending == "detach":
        fast.detach()
    else:
        os.write(fast.requests, b'["cont", []]\n')
    plugins.until_it_waits(running)
    if ending == "death":
        os.kill(fast.process.pid, signal.SIGKILL)
        while plugins.tracer_of(running.pid):
            time.sleep(0.01)
    plugins.release(running)
    plugins.until_it_waits(running)
    plain = start_debugger(fast.name)
    plain.load(program)
    plain.attach(running.pid)
    plugins.release(running)
    plain.cont()
    assert [name for name in plain.names() if name[0] == "f"] == ["f250", "f150", "f50"]
    assert plain.describe([plain.value("slots") + 64 * 60])[0][1] is None


def test_turning_it_on_and_off_during_a_run_loses_nothing(fast):
    fast.command("jitreg fast off")
    fast.break_name("stop_here")
    fast.run("add:0:10", "stop", "add:10:100", "remove:5", "stop", "add:110:5", "remove:60",
             "enter:4", "enter:59", "enter:112", "stop")
    assert plugins.loaders(fast) == (10, 0)
    fast.command("jitreg fast on")
    fast.cont()
    assert plugins.loaders(fast)[0] == 0
    fast.command("jitreg fast off")
    fast.cont()
    assert [name for name in fast.names() if name[0] == "f"] == ["f112", "f59", "f4"]
    assert fast.describe([fast.value("slots") + 64 * 60])[0][1] is None


def test_it_works_over_a_remote_connection(fast, program):
    steps = [program, "add:0:300", "optimized:300", "deopt:300:7", "enter:50", "call:250"]
    if fast.name == "gdb":
        fast.command("set sysroot /")
        fast.command(f"target remote | {tools.tool('gdbserver')} - {' '.join(map(str, steps))}")
    else:
        reader, writer = os.pipe()
        server = tools.tool(re.sub(r"lldb(-\d+)?$", r"lldb-server\1", tools.lldb()))
        subprocess.Popen([server, "gdbserver", "--pipe", str(writer), "127.0.0.1:0", "--", *steps],
                         pass_fds=[writer])
        os.close(writer)
        with open(reader) as port:
            fast.command(f"gdb-remote 127.0.0.1:{port.read().rstrip(chr(0))}")
    fast.break_name("f250")
    fast.cont()
    assert [name for name in fast.names() if name[0] == "f"] == ["f250", "f50"]
    assert plugins.loaders(fast)[0] == 0
    assert "not a number" in fast.command("jitreg deopts")


def test_it_serves_a_process_in_other_namespaces(debugger_name, start_debugger, build, tmp_path,
                                                 start_program):
    """The program and the library are in a file system that only the process has."""
    library, inside = plugins.stripped_library(build)[0], tmp_path / "inside"
    program = build("scripted.c", "-O0", library, "-Wl,-rpath,$ORIGIN", link=None)
    unshare = tools.in_namespaces("--mount-proc")
    inside.mkdir()
    running = start_program(
        *unshare, "sh", "-c", 'mount -t tmpfs none "$0" && cp "$1" "$2" "$0" && shift 2 && '
        'exec "$0/scripted" "$@"', inside, program, library, "add:0:100", "enter:50", "wait",
        "add:100:100", "call:150", env=sanitizers.without_leak_check())
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    with open(f"/proc/{running.pid}/task/{running.pid}/children") as children:
        pid = int(children.read())
    if debugger_name == "gdb" and tools.gdb_version() == 15:  # It cannot open the program there.
        debugger.load(f"/proc/{pid}/exe")
    debugger.attach(pid)
    assert plugins.loaders(debugger)[0] == 0
    debugger.break_name("f150")
    plugins.release(running)
    debugger.cont()
    assert [name for name in debugger.names() if name in ("f150", "f50", "main")] == \
        ["f150", "f50", "main"]
    assert debugger.cont() == 0


@pytest.mark.parametrize("command", ["next", "finish"])
def test_the_first_step_after_an_attach_completes(fast, program, start_program, command):
    running = start_program(program, "add:0:100", "enter:50", "wait", "remove:51", "put:200:51",
                            "leave", "stop")
    fast.attach(running.pid)
    plugins.release(running)
    fast.select(fast.names().index("f50") - (command == "next"))
    assert fast.finish() is None
    if command == "next":
        assert fast.where() == ("f50", "test.js", 513)
        fast.next()
    assert fast.names()[0] == {"next": "f50", "finish": "run_step"}[command]
    assert fast.cont() == 0


@pytest.mark.parametrize("command", ["next", "finish"])
def test_a_step_in_a_function_that_is_freed_ends_in_its_caller(fast, command):
    fast.break_line("test.js", 512)
    fast.run("add:0:100", "enter:50", "remove:50", "leave")
    assert getattr(fast, command)() is None
    assert fast.names()[0] == "run_step"
    assert fast.cont() == 0


def test_a_line_breakpoint_keeps_out_of_the_function_around_its_own(fast):
    """The outer function starts above line 3, and has code only below it."""
    fast.break_line("nested.js", 3)
    fast.run("named:0:inner:nested.js", "around:1:nested.js", "call:0", "remove:0", "call:1",
             "named:2:inner:nested.js", "call:1", "call:2")
    for _ in range(2):
        assert fast.where() == ("inner", "nested.js", 3)
        status = fast.cont()
    assert status == 0


def test_a_followed_step_runs_past_deeper_calls_of_its_function(fast):
    fast.break_line("test.js", 512)
    fast.run("add:0:100", "enter:50", "will-move:50", "move:50:50", "call:50", "leave")
    fast.delete_breakpoints()
    assert fast.next() is None
    assert fast.where() == ("f50", "test.js", 513) and fast.names().count("f50") == 1
    assert fast.value("total") == 51 and fast.cont() == 0


def test_it_leaves_the_debugger_plain_for_the_released_library(debugger_name, start_debugger,
                                                               tmp_path, monkeypatch):
    sanitizers.skip("the release is built without one")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    release.prepare()
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(release.compiled(tmp_path / "scripted", "tests/programs/scripted.c"))
    debugger.break_name("f30")
    debugger.run("add:0:40", "remove:3", "call:30", "add:40:5", "call:30")
    for _ in range(2):
        assert debugger.names()[0] == "f30" and plugins.loaders(debugger)[1] == 0
        assert "off: the program's libjitreg is older" in debugger.command("jitreg status")
        status = debugger.cont()
    assert status == 0
    assert debugger.output().count("so the debugger loads JIT code by itself") == 1
