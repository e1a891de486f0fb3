"""What gdb must show on every architecture that runs under an emulator."""


def check_steps(gdb):
    """gdb is at the start of tests/programs/debuggers/stacks.c."""
    gdb.break_name("clamp")
    gdb.break_line("test.js", 21)
    gdb.cont()
    assert gdb.where() == ("clamp", "util.js", 41)
    gdb.cont()
    assert gdb.names() == ["f1", "between", "clamp", "scale", "outer", "enter", "main"]
    gdb.next()
    assert gdb.where() == ("f1", "test.js", 22)
    gdb.finish()
    assert gdb.where()[0] == "between"
    assert gdb.cont() == 0
