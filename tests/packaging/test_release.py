"""Programs that were built against the release still run, and what it stored opens whole."""
import json
import re

import pytest

from harness import command, platforms, plugins, programs, release, sanitizers, tools

STEPS = ["add:0:300", "remove:7", "optimized:400", "optimized:401", "deopt:401:9", "deopt:400:7:3",
         "remove:401", "source:<eval 1>:first line|second line|third line|",
         "named:402:evaluated:<eval 1>", "enter:400", "enter:402", "crash"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    sanitizers.skip("the release is built without one")
    release.prepare()
    folder = tmp_path_factory.mktemp("release")
    return lambda name, *sources: release.compiled(folder / name, *sources)


def assert_holds(today, released, path="$"):
    """Version 1 of a JSON output may gain fields, and nothing else."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in today, f"{path}.{key} is gone"
            assert_holds(today[key], value, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), path
        for index, pair in enumerate(zip(today, released)):
            assert_holds(*pair, f"{path}[{index}]")
    else:
        assert today == released, path


def read_by_both(*arguments):
    released = json.loads(tools.run(release.COMMAND, *arguments).stdout)
    today = command.jitreg(*arguments)
    assert today.stderr == ""
    assert_holds(json.loads(today.stdout), released)
    return released


@pytest.mark.parametrize("source, arguments", [
    ("old-program.c", []), ("variables.c", []), ("walk-stacks.c", ["nested_signals"]),
    ("scripted.c", [*STEPS[:-3], "move:3:500", "call:3"])])
def test_its_programs_run_on_todays_library(built, source, arguments):
    program = built(source[:-2], f"tests/programs/{source}")
    environment = release.on_todays_library()
    assert f"=> {programs.LIBRARIES}/" in tools.run("ldd", program, env=environment).stdout
    assert (tools.run(program, *arguments, env=environment).stdout
            == tools.run(program, *arguments).stdout)


@platforms.on_x86_64
def test_its_example_language_computes_and_crashes_alike_on_todays_library(built, tmp_path):
    (tmp_path / "crash.tiny").write_text("bill(1, 0)\n")
    run = [built("tiny", "examples/tiny/*.c"), release.SOURCE / "examples/tiny/shop.tiny",
           tmp_path / "crash.tiny"]
    outputs = [tools.run(*run, env=environment, check=False, cwd=tmp_path)
               for environment in [release.on_todays_library(), None]]
    assert outputs[0].stdout == outputs[1].stdout != ""
    assert outputs[0].stderr == outputs[1].stderr == "tiny: division by zero\n"


@platforms.on_x86_64
def test_its_profile_opens_whole(built, tmp_path):
    (tmp_path / "more.tiny").write_text("bill(1, 4)\nevening(3000000)\n")
    tools.run(release.COMMAND, "record", "-o", tmp_path / "profile", "--",
              built("tiny", "examples/tiny/*.c"), release.SOURCE / "examples/tiny/shop.tiny",
              tmp_path / "more.tiny")
    report = json.dumps(read_by_both("report", "--format", "json", tmp_path / "profile"))
    assert '"share"' in report and json.loads(report)["deopts"]


@pytest.fixture(scope="module")
def symbol_file(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    tools.run(built("scripted", "tests/programs/scripted.c"), "add:0:600", "optimized:5000",
              env={"JITREG": "jitdump"}, cwd=folder)
    tools.run(release.COMMAND, "convert", "-o", folder / "symbols", *folder.glob("jit-*.dump"))
    return folder / "symbols"


def test_its_symbol_file_opens_whole(symbol_file):
    functions = read_by_both("inspect", "--json", symbol_file, "*")["functions"]
    assert len(functions) == 601 and all(function["rules"] for function in functions)


def test_its_symbol_file_opens_in_a_debugger_with_the_plugin(symbol_file, debugger_name, tmp_path):
    commands = (["info line f599", "info scope opt5000"] if debugger_name == "gdb" else
                ["image lookup -v -n f599"])
    output = plugins.transcript(plugins.launcher(debugger_name), tmp_path, commands, symbol_file)
    assert re.search(r'Line 6000 of "test.js"|test.js:6000', output), output


@pytest.fixture(scope="module")
def core(built, tmp_path_factory):
    program = built("scripted", "tests/programs/scripted.c")
    return program, programs.dump_core(tmp_path_factory.mktemp("core"), program, *STEPS)


def test_the_images_in_its_cores_open_whole_in_the_command(built, core, tmp_path):
    assert len(read_by_both("inspect", "--json", core[1], "*")["functions"]) == 301
    rich = programs.dump_core(tmp_path, built("inspected", "tests/programs/inspected.c"), "crash")
    checkout = read_by_both("inspect", "--json", rich, "*")["functions"][0]
    assert checkout["variables"] and checkout["inlines"] and checkout["deopts"]


def test_its_core_opens_whole_in_the_plugins(core, debugger_name, start_debugger):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(core[0])
    debugger.open_core(core[1])
    assert len(debugger.command("jitreg list").splitlines()) == 1 + 301
    assert [frame[:3] for frame in debugger.frames() if frame.name in ("round", "opt400")] == [
        ("round", "math.js", 8), ("opt400", "shop.js", 12)]
    assert "not a number: eager deopt, 3 times" in debugger.command("jitreg deopts")
    assert "called at cart.js:5:14" in debugger.command("jitreg info opt400")
    assert "second line" in debugger.command(
        "list evaluated" if debugger_name == "gdb" else "source list --name evaluated")
    plugins.assert_calm(debugger.output())
