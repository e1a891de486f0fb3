"""Mixed C and JIT stacks in plain debuggers: live, after an attach and from a core."""
import pytest

from harness import platforms, programs, tools
from harness.programs import DEMO


def assert_demo_stack(debugger):
    frames = debugger.frames()
    assert [frame.name for frame in frames[:4]] == ["load_price", "total", "checkout", "main"]
    assert frames[1][:4] == ("total", "cart.js", 5, True)
    assert frames[2][:4] == ("checkout", "shop.js", 12, False)


def test_the_demo_is_short():
    assert len(DEMO.read_text().splitlines()) < 60


def test_the_demo_reaches_main_live(debugger, build):
    debugger.load(build(DEMO))
    debugger.run()
    assert_demo_stack(debugger)


def test_the_demo_reaches_main_from_a_core(debugger, build, tmp_path):
    debugger.load(build(DEMO))
    debugger.open_core(programs.dump_core(tmp_path, build(DEMO)))
    assert_demo_stack(debugger)


def assert_mixed_stack(debugger, outer="outer"):
    frames = debugger.frames()
    frames = frames[[frame.name for frame in frames].index("f1"):]
    assert [frame.name for frame in frames[:7]] == [
        "f1", "between", "clamp", "scale", outer, "enter", "main"]
    assert [frames[level][1:4] for level in [0, 2, 3, 4]] == [
        ("test.js", 22, False), ("util.js", 41, True), ("math.js", 22, True),
        ("outer.js", 3, False)]


@pytest.fixture
def stacks(debugger, build):
    debugger.load(build("debuggers/stacks.c"))
    return debugger


@pytest.mark.parametrize("scenario", ["plain", "views"])
def test_nested_inlined_calls_show_live(stacks, scenario):
    stacks.break_name("stop_here")
    stacks.run(scenario)
    assert_mixed_stack(stacks)
    assert stacks.cont() == 0


def test_nested_inlined_calls_show_after_an_attach(stacks, build, start_program):
    program = start_program(build("debuggers/stacks.c"), "wait")
    stacks.attach(program.pid)
    assert_mixed_stack(stacks)
    stacks.detach()
    program.communicate(b"\n", timeout=60)
    assert program.returncode == 0


def test_nested_inlined_calls_show_in_a_core(stacks, build, tmp_path):
    stacks.open_core(programs.dump_core(tmp_path, build("debuggers/stacks.c"), "crash"))
    assert_mixed_stack(stacks)


@pytest.mark.parametrize("name", ["jitB", "a__b", "t.py", "JS:*get x app.js:1:2", "_ZN1a1bEv_"])
def test_a_name_is_shown_as_it_was_given(stacks, name):
    stacks.break_name("stop_here")
    stacks.run("plain", name)
    is_cut = name.startswith("_Z") and stacks.name == "gdb" and tools.gdb_version() >= 18
    assert_mixed_stack(stacks, "b" if is_cut else name)


@pytest.mark.parametrize("name, place", [
    ("outer", ("outer.js", 1)), ("f1", ("test.js", 20)), ("scale", ("math.js", 21)),
    ("clamp", ("util.js", 41))])
def test_a_pending_breakpoint_on_a_name_hits_once(stacks, name, place):
    stacks.break_name(name)
    stacks.run()
    assert stacks.where() == (name, *place)
    assert stacks.cont() == 0


@pytest.mark.parametrize("name, file, line", [
    ("outer", "outer.js", 4), ("f1", "test.js", 23), ("scale", "math.js", 23),
    ("clamp", "util.js", 41)])
@pytest.mark.parametrize("pending", [True, False])
def test_a_breakpoint_on_a_line_hits(stacks, name, file, line, pending):
    if pending:
        stacks.break_line(file, line)
        stacks.run()
    else:
        stacks.break_name("enter")
        stacks.run()
        stacks.break_line(file, line)
        stacks.cont()
    assert stacks.where() == (name, file, line)
    assert stacks.cont() == 0


def test_next_goes_line_by_line_and_finish_returns(stacks):
    stacks.break_name("f1")
    stacks.run()
    for line in [21, 22, 23, 24]:
        stacks.next()
        assert stacks.where() == ("f1", "test.js", line)
    assert "ret" in stacks.disassemble()
    stacks.finish()
    assert stacks.where()[0] == "between"
    stacks.finish()
    assert "outer" in stacks.names()[:3]


def test_step_goes_into_and_out_of_jit_code_and_inlined_calls(stacks):
    stacks.break_name("enter")
    stacks.run()
    stacks.delete_breakpoints()
    visited = []
    while stacks.where() != ("outer", "outer.js", 5):
        stacks.step()
        visited.append(stacks.where()[0])
    path = iter(visited)
    assert all(name in path for name in ["outer", "scale", "clamp", "between", "f1", "stop_here",
                                         "f1", "outer", "scale", "outer"]), visited


def test_next_steps_over_inlined_calls(stacks):
    stacks.break_name("outer")
    stacks.run()
    lines = []
    while lines[-1:] != [5]:
        stacks.next()
        assert stacks.where()[:2] == ("outer", "outer.js")
        lines.append(stacks.where()[2])
    assert 4 in lines


@platforms.on_x86_64
@pytest.mark.parametrize("scenario, names", [("cold", {"entered", "cold", "stop_here"}),
                                             ("chain", {"entered", "stop_here"})])
def test_the_caller_is_found_at_every_instruction(debugger, build, scenario, names):
    debugger.load(build("debuggers/entries.c"))
    debugger.break_name("entered")
    debugger.run(scenario)
    expected = debugger.registers(1, ["rbx", "rbp", "rsp"])
    start = debugger.address_of("entered")
    seen = set()
    while (stack := debugger.names())[0] != "enter":
        if scenario == "chain" and debugger.frames()[0].pc == start + 11:
            break  # The frame-pointer rule does not cover the return.
        level = 1 + (stack[0] == "stop_here")
        assert stack[level:level + 2] == ["enter", "main"], debugger.disassemble()
        assert debugger.registers(level, ["rbx", "rbp", "rsp"]) == expected, debugger.disassemble()
        seen.add(stack[0])
        debugger.step_instruction()
    assert seen == names


@platforms.on_x86_64
def test_the_outermost_frame_ends_the_stack(start_debugger, build):
    """lldb is left out: where the rules end a stack, it goes on by the frame pointer."""
    debugger = start_debugger("gdb")
    debugger.load(build("debuggers/entries.c"))
    debugger.break_name("stop_here")
    debugger.run("outermost")
    assert debugger.names() == ["stop_here", "entered"]


def test_gdb_has_no_complaint_about_an_image(start_debugger, build):
    gdb = start_debugger("gdb")
    gdb.load(build("debuggers/stacks.c"))
    gdb.command("set debug-file-directory /nonexistent")
    gdb.break_name("main")
    gdb.run()
    gdb.break_name("stop_here")
    gdb.command("maint expand-symtabs")
    gdb.command("set complaints 100")
    gdb.cont()
    assert_mixed_stack(gdb)
    complaints = [line for line in gdb.output().splitlines() if "During symbol reading" in line]
    # gdb says these two about what gcc writes as well.
    assert [line for line in complaints
            if "CFI" not in line and "have different parents" not in line] == []
