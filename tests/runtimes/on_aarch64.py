"""jitreg stack on node and Java, for scripts/test-aarch64-kernel.

Their memory is read on x86-64 only. Elsewhere the command must say so, invent nothing, and still
name what the JVM agent or a perf map describes."""
import os

import pytest

from harness import command, hotspot, tools
from harness.stacks import calls, names, settle, snapshot
from test_jvm import CALLS, LOAD_AGENT, is_java, jdk  # noqa: F401

SCRIPT = """
const fs = require("fs");
function inner() { fs.writeSync(1, "ready\\n"); fs.readSync(0, Buffer.alloc(1)); }
function outer() { inner(); }
outer();
"""


def thread_in(pid, function):
    threads = snapshot(pid)["threads"]
    found = [thread for thread in threads if function in names(thread)]
    assert len(found) == 1, [names(thread) for thread in threads]
    return found[0]


def says_that_it_cannot_read(pid, runtime):
    done = command.jitreg("stack", "--no-lines", pid)
    return f"{runtime}'s frames" in done.stdout + done.stderr


@pytest.fixture
def start_java(jdk, start_program):  # noqa: F811
    return lambda *options: start_program(*jdk.java(*options, "Chain", 2000),
                                          env={**os.environ, "PROBE": "wait"}).pid


def test_java_with_the_agent_has_the_stack_that_it_sees_itself(start_java, tmp_path):
    thread = thread_in(start_java(LOAD_AGENT), "stop_here")
    expected = hotspot.own_stack(tmp_path)
    assert len(expected) == len(CALLS)
    assert [(call["name"], call.get("line", 0)) for call in calls(thread)
            if is_java(call["name"])] == expected
    assert thread["complete"]


def test_java_without_it_has_its_native_frames_and_no_others(start_java):
    pid = start_java("-Xint")
    assert not any(map(is_java, names(thread_in(pid, "stop_here"))))
    assert says_that_it_cannot_read(pid, "HotSpot")


@pytest.fixture
def start_node(start_program):
    return lambda *options: settle(start_program(tools.tool("node"), *options, "-e", SCRIPT).pid)


def test_node_with_a_perf_map_has_its_functions(start_node):
    pid = start_node("--perf-basic-prof", "--interpreted-frames-native-stack")
    found = names(thread_in(pid, "uv_fs_read"))
    assert "inner" in found and found[found.index("inner") + 1] == "outer", found


def test_node_without_one_has_its_native_frames_and_no_others(start_node):
    pid = start_node()
    assert "inner" not in names(thread_in(pid, "uv_fs_read"))
    assert says_that_it_cannot_read(pid, "V8")
