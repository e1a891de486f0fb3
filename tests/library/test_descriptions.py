"""Descriptions as real compilers give them, which a debugger would misread as they are."""
import json
import random
import re

import pytest

from harness import command, debuggers, platforms, programs

INSTRUCTIONS = 24
CALL_LINE = 1 + (programs.PROGRAMS / "library/described.c").read_text().split(
    "/* The call. */")[0].count("\n")


@pytest.fixture
def described(build):
    return build("library/described.c", "-O0")


@pytest.mark.parametrize("way", ["break", "step"])
def test_a_prologue_with_no_line_is_stopped_in(debugger, described, way):
    debugger.load(described)
    if way == "break":
        debugger.break_name("f")
    else:
        debugger.break_line("described.c", CALL_LINE)
    debugger.run("at:0:0:0", "at:8:11:0", "at:9:0:0")
    if way == "step":
        debugger.step()
    assert debugger.where() == ("f", "toy.src", 10)


def shown(debugger, function, name):
    """What `print` gives in that function's frame, or None."""
    debugger.select(debugger.names().index(function))
    try:
        value = re.search(r"= (\d+)$|\) (\d+)$", debugger.command(f"p {name}").strip())
    except debuggers.DebuggerError:
        return None
    return value and int(value[1] or value[2])


def at_each_instruction(debugger):
    start = debugger.frames()[0].pc
    size = 1 if platforms.IS_X86_64 else 4
    for offset in range(INSTRUCTIONS):
        while debugger.frames()[0].pc < start + offset * size:
            debugger.step_instruction()
        yield offset


def test_two_loops_each_show_their_own_counter_also_from_an_inlined_call(debugger, described):
    debugger.load(described)
    debugger.break_name("f")
    debugger.run("at:0:11:0", "at:4:21:1", "at:6:13:0", "at:14:31:2", "at:16:14:0",
                 "local:i:0:0", "from:0:10:1", "local:n:0:0", "from:0:24:7",
                 "local:i:1:0", "from:10:20:2")
    assert [(shown(debugger, "f", "i"), shown(debugger, "f", "n"))
            for _ in at_each_instruction(debugger)] == (
        [(1, 7)] * 10 + [(2, 7)] * 10 + [(None, 7)] * 4)


def random_variables(seed):
    """Each is its word, and the words of its locations. No two locations start together."""
    chance = random.Random(seed)
    starts = {name: chance.sample(range(INSTRUCTIONS), 8) for name in "ij"}
    for index, name in enumerate("ijijijij"):
        first, second = sorted([starts[name].pop(), starts[name].pop()])
        yield (f"{'local' if index else 'argument'}:{name}:{chance.randrange(2)}:0",
               [(first, chance.randint(first + 1, second), 100 + index),
                (second, chance.randint(second + 1, INSTRUCTIONS), 200 + index)])


def words_of(variables):
    return [word for variable, locations in variables
            for word in [variable, *("from:{}:{}:{}".format(*place) for place in locations)]]


@pytest.mark.parametrize("seed", range(3))
def test_a_name_means_the_variable_whose_location_began_last(debugger, described, seed):
    variables = list(random_variables(seed))
    debugger.load(described)
    debugger.break_name("f")
    debugger.run(*words_of(variables))
    for offset in at_each_instruction(debugger):
        for name in "ij":
            live = [(start, value) for variable, locations in variables if f":{name}:" in variable
                    for start, end, value in locations if start <= offset < end]
            assert shown(debugger, "f", name) == (max(live)[1] if live else None), (offset, name)


def test_inspect_gives_each_of_them_once(described, tmp_path):
    variables = list(random_variables(0))
    core = programs.dump_core(tmp_path, described, "at:4:21:1", "at:6:31:2", "at:9:13:0",
                              *words_of(variables), "local:k:0:2", "from:6:7:1", "local:k:0:2",
                              "from:7:9:2")
    function, = json.loads(command.jitreg("inspect", "--json", core, "f").stdout)["functions"]
    assert [(variable["name"], variable["inlined"], len(variable["locations"]))
            for variable in function["variables"]] == (
        [(name, 0, 2) for name in "ijijijij"] + [("k", 2, 1)] * 2)
