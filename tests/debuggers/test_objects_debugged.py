"""Finished objects in plain debuggers, and with the plugin, which summarizes them if many."""
import re

import pytest

from harness import objects, plugins, programs

MANY = 800


@pytest.fixture
def module(build):
    return objects.module(build, "-O0", compiler="clang")


@pytest.fixture
def start(debugger_name, start_debugger, build):
    started = []

    def start(has_plugin=True):
        launcher = plugins.launcher(debugger_name) if has_plugin else None
        started.append(start_debugger(debugger_name, launcher=launcher))
        started[-1].load(objects.host(build))
        return started[-1]

    yield start
    for debugger in started:
        plugins.assert_calm(debugger.output())


def counts(debugger):
    """Of objects: all, those that are loaded whole, and those that are summarized."""
    found = re.search(r"Objects +(\S+) \((\S+) loaded whole, (\S+)",
                      debugger.command("jitreg status"))
    return tuple(int(count.replace(",", "")) for count in found.groups())


def name_at(debugger, slot):
    return debugger.describe([debugger.value("module_memory") + 512 * slot])[0][0]


@pytest.mark.parametrize("has_plugin, count", [(False, 9), (True, 9), (True, MANY)])
@pytest.mark.parametrize("way", ["live", "attach", "core"])
def test_a_struct_is_printed_and_freed_code_has_no_name(start, start_program, build, module,
                                                        tmp_path, way, has_plugin, count):
    debugger, steps = start(has_plugin), [module, f"add:{count}", "fill:2000", "drop:3"]
    if way == "live":
        debugger.run(*steps, f"{count - 1}/1/crash")
    elif way == "attach":
        debugger.attach(start_program(objects.host(build), *steps, f"{count - 1}/1/wait").pid)
    else:
        debugger.open_core(programs.dump_core(tmp_path, objects.host(build), *steps,
                                              f"{count - 1}/1/crash"))
    objects.assert_shows_chain(debugger, 1, count - 1)
    assert [name_at(debugger, slot) for slot in (3, 4, 2000)] == [None, objects.name(4), "f7"]
    if count == MANY and (debugger.name, way) != ("lldb", "core"):
        assert counts(debugger) == (MANY - 1, 2, MANY - 3)


def test_lldb_leaves_a_core_to_the_plugin_if_its_own_loader_is_off(start_debugger, build, module,
                                                                   tmp_path):
    lldb = start_debugger("lldb", launcher=plugins.launcher("lldb"))
    lldb.command("settings set plugin.jit-loader.gdb.enable off")
    lldb.load(objects.host(build))
    lldb.open_core(programs.dump_core(tmp_path, objects.host(build), module, f"add:{MANY}",
                                      "9/1/crash"))
    assert counts(lldb) == (MANY, 2, MANY - 2)
    objects.assert_shows_chain(lldb, 1, 9)


@pytest.mark.parametrize("is_pending", [True, False])
@pytest.mark.parametrize("kind", ["name", "line"])
def test_a_breakpoint_hits_once_and_with_variables(start, module, kind, is_pending):
    debugger, steps = start(), [module, f"add:{MANY}", "stop", "599/stop", "600/stop"]
    if not is_pending:
        debugger.break_name("stop_here")
        debugger.run(*steps)
        debugger.delete_breakpoints()
    if kind == "name":
        debugger.break_name(objects.name(600))
    else:
        debugger.break_line(f"{objects.name(600)}.c", objects.line("the prologue"))
    debugger.run(*steps) if is_pending else debugger.cont()
    assert debugger.where() == (objects.name(600), f"{objects.name(600)}.c",
                                objects.line("the prologue"))
    assert debugger.variables()["x"] == "42" and counts(debugger)[1] == 1
    assert debugger.cont() == 0


def test_a_step_enters_a_summarized_object(start, module):
    debugger = start()
    debugger.break_line("host.c", objects.line_of_call())
    debugger.run(module, f"add:{MANY}", "5/stop")
    debugger.step()
    assert debugger.names()[0] == objects.name(5)
    debugger.next()
    assert debugger.variables()["x"] == "42"
    assert debugger.cont() == 0


def test_finish_completes_while_objects_come_and_go(start, module):
    debugger = start()
    debugger.break_name("churn")
    debugger.run(module, f"add:{MANY}", "5/churn:300")
    debugger.delete_breakpoints()
    debugger.select(debugger.names().index(objects.name(5)))
    debugger.finish()
    assert debugger.names()[0] == "take_step" and counts(debugger)[0] == MANY
    assert debugger.cont() == 0


@pytest.mark.parametrize("has_plugin, count", [(False, 9), (True, MANY)])
def test_a_breakpoint_leaves_with_its_object(start, module, has_plugin, count):
    """Or the debugger would put an old byte back into what is there later."""
    debugger = start(has_plugin)
    debugger.break_name("stop_here")
    debugger.break_name(objects.name(2))
    debugger.run(module, f"add:{count}", "drop:2", "overwrite:2", "stop", "verify:2")
    assert debugger.names()[0] == "stop_here"
    debugger.delete_breakpoints()
    assert debugger.cont() == 0


def test_with_fast_mode_off_every_object_is_loaded_whole(start, module):
    debugger = start()
    debugger.run(module, "add:120", "crash")
    assert counts(debugger) == (120, 0, 120)
    debugger.command("jitreg fast off")
    assert counts(debugger) == (120, 120, 0)


def test_a_plugin_that_comes_late_takes_objects_over(start, module):
    debugger = start(has_plugin=False)
    debugger.break_name("stop_here")
    debugger.run(module, "add:5", "stop", "drop:3", f"add:{MANY}", "750/1/crash")
    debugger.command(plugins.LOAD[debugger.name])
    debugger.command("jitreg status")
    debugger.cont()
    objects.assert_shows_chain(debugger, 1, 750)
    assert name_at(debugger, 3) is None and counts(debugger)[1] < 9


def test_after_a_detach_a_plain_debugger_finds_the_objects(start, start_program, build, module):
    program = start_program(objects.host(build), module, "add:3", "wait", "add:3", "4/1/wait")
    debugger = start()
    debugger.attach(program.pid)
    debugger.detach()
    plugins.release(program)
    plugins.until_it_waits(program)
    debugger = start(has_plugin=False)
    debugger.attach(program.pid)
    objects.assert_shows_chain(debugger, 1, 4)
