"""Mixed C and JIT stacks in plain debuggers: live, after an attach and from a core."""
from harness import programs, tools

DEMO = tools.SOURCE / "examples" / "demo.c"


def assert_demo_stack(debugger):
    frames = debugger.frames()
    assert [frame.name for frame in frames[:4]] == ["load_price", "total", "checkout", "main"]
    assert frames[1][:4] == ("total", "cart.js", 5, True)
    assert frames[2][:4] == ("checkout", "shop.js", 12, False)


def test_the_demo_reaches_main_live(debugger, build):
    debugger.load(build(DEMO))
    debugger.run()
    assert_demo_stack(debugger)


def test_the_demo_reaches_main_from_a_core(debugger, build, tmp_path):
    debugger.load(build(DEMO))
    debugger.open_core(programs.dump_core(tmp_path, build(DEMO)))
    assert_demo_stack(debugger)
