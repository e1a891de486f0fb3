"""The plugins under an editor, through gdb's MI and lldb-dap. The stepped function moves."""
import json
import re
import subprocess

import pytest

from harness import plugins, tools


@pytest.fixture
def program(build):
    return build("debuggers/code-cache.c", "-O0")


@pytest.fixture
def start(tmp_path):
    started = []

    def run(*command):
        started.append(subprocess.Popen(["timeout", "120", *map(str, command)], cwd=tmp_path,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        return started[-1]

    yield run
    for process in started:
        process.terminate()
        process.communicate()


@pytest.mark.parametrize("is_async", ["on", "off"])
def test_each_command_of_mi_ends_with_one_stop(program, start, is_async):
    gdb = start(*plugins.launcher("gdb"), "-nx", "-q", "--interpreter=mi", "--args", program, 2,
                "move", "recompile", "threads")

    def ask(command, until="^done"):
        gdb.stdin.write(f"{command}\n".encode())
        gdb.stdin.flush()
        while not (line := gdb.stdout.readline().decode()).startswith(until):
            assert line and not line.startswith(("^error", "*stopped")), (command, line)
            plugins.assert_calm(line)
        return line

    def go(command):
        return re.search(r'func="(\w+)".*?line="(\d+)"', ask(command, "*stopped")).groups()

    ask(f"-gdb-set mi-async {is_async}")
    ask("-enable-frame-filters")
    ask("-break-insert -f hot.js:12")
    for command in ["-exec-run", "-exec-continue", "-exec-continue", "-exec-continue"]:
        assert go(command) == ("hot", "12")
        ask("-var-create - * x")
        assert go("-exec-next") == ("hot", "13")
        ask("-var-update *")
        assert re.findall(r'func="(\w+)', ask("-stack-list-frames")) == ["hot", "outer", "main"]
        assert go("-exec-finish")[0] == "outer"


def test_lldb_dap_steps_as_lldb_does(program, start):
    adapter = start(tools.tool(re.sub(r"lldb(-\d+)?$", r"lldb-dap\1", tools.lldb())))
    received = []

    def send(command, **arguments):
        body = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": arguments})
        adapter.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        adapter.stdin.flush()

    def wait_for(name):
        while not (found := [message for message in received
                             if name in (message.get("command"), message.get("event"))]):
            size = int(adapter.stdout.readline().split()[1])
            received.append(json.loads(adapter.stdout.read(size + 2)))
            plugins.assert_calm(json.dumps(received[-1]))
        received.remove(found[0])
        assert found[0].get("success", True), found
        return found[0].get("body")

    def go(command, **arguments):
        send(command, **arguments)
        thread = wait_for("stopped")["threadId"]
        send("stackTrace", threadId=thread)
        frame = wait_for("stackTrace")["stackFrames"][0]
        return thread, (frame["name"], frame["line"])

    send("initialize", adapterID="lldb", linesStartAt1=True, pathFormat="path")
    send("launch", program=str(program), args=["2", "move", "recompile"],
         initCommands=[plugins.LOAD["lldb"], "settings set symbols.enable-external-lookup false"])
    wait_for("initialized")
    send("setBreakpoints", source={"path": "hot.js"}, breakpoints=[{"line": 12}])
    wait_for("setBreakpoints")
    thread, place = go("configurationDone")
    for _ in range(4):
        assert place == ("hot", 12)
        assert go("next", threadId=thread)[1] == ("hot", 13)
        assert go("stepOut", threadId=thread)[1][0] == "outer"
        place = go("continue", threadId=thread)[1]
