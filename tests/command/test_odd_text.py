"""One odd text as every name, file name and reason, through every output and both plugins."""
import json
import os
import re
import subprocess
import types
from pathlib import Path

import pytest

from harness import command, plugins, programs, seeds

ODD = ("start \"q\" 'a', b; `shell touch made` $(touch made) %s%n {0} \\ caf\u00e9\r\nFORGED\t"
       "\x1b[2J\x1b]0;title\x07\x9b\u202e</script>").encode() + b"\xff\xc3 end"
VIEWS = ["--flat", "--kinds", "--lines", "--bottom-up", "--top-down", "--deopts"]


@pytest.fixture(scope="module", params=[ODD, ODD + b"y" * 65536 + ODD], ids=["short", "long"])
def run(request, build, tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("odd"), build("command/odd-text.c")
    script = 'echo $$ >pid; export JITREG=perfmap,jitdump; exec "$@" >printed'
    core = programs.dump_core(folder, "/bin/sh", "-c", script, "sh", program,
                              os.fsdecode(request.param))
    pid = int((folder / "pid").read_text())
    perf_map = Path(f"/tmp/perf-{pid}.map")
    (folder / "map").write_bytes(perf_map.read_bytes())
    perf_map.unlink()
    yield types.SimpleNamespace(text=request.param, folder=folder, program=program, core=core,
                                map=folder / "map", dump=folder / f"jit-{pid}.dump")
    assert not list(folder.parent.glob("**/made"))


def harmless(output):
    """It shows the text, is UTF-8, commands no terminal, and has no line of the text's making."""
    text = output.decode() if isinstance(output, bytes) else output
    assert "start " in text
    assert not re.findall("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]|^FORGED", text, re.M)
    return text


def jitreg(*arguments, status=0):
    done = subprocess.run([command.path(), *arguments], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=120)
    assert done.returncode == status, done.stdout
    return harmless(done.stdout)


def in_json(text):
    return text.decode(errors="replace")


def test_an_error_and_a_backtrace_have_one_line_for_each_thing(run):
    error, *lines = harmless((run.folder / "printed").read_bytes()).splitlines()
    assert error.startswith('jitreg_add "start ') and error.endswith("inline_count is 0")
    assert all(line.startswith("#") for line in lines)
    assert [line.count(" end") for line in lines if "start " in line] == \
        [2 * run.text.count(b" end")] * 2


def test_the_files_for_perf_have_one_record_for_each_function(run):
    lines = run.map.read_bytes().split(b"\n")
    assert [line.split(b" ", 2)[2] for line in lines[:-1]] == \
        [run.text.replace(b"\r\n", b"\\r\\n")] * 2
    loads = [record for kind, record in seeds.records(run.dump.read_bytes(), 40) if kind == 0]
    assert [record[56:].split(b"\0")[0] for record in loads] == [run.text] * 2


def test_every_report_keeps_its_shape(run):
    profile = run.folder / "out.prof"
    jitreg("report", *VIEWS, profile)
    for line in jitreg("report", "-f", "folded", profile).splitlines():
        frames = re.fullmatch(r"(.*) \d+", line)[1].split(";")
        assert all(frame.startswith("start ") for frame in frames if " end" in frame)
    report = json.loads(jitreg("report", "-f", "json", profile))
    assert report["deopts"][0]["reason"] == in_json(run.text)
    assert in_json(run.text) in [function["name"] for function in report["functions"]]
    page = jitreg("report", "-f", "cpuprofile", profile)
    assert "</script" not in page
    assert in_json(run.text) in [node["callFrame"]["functionName"]
                                 for node in json.loads(page)["nodes"]]


def test_inspect_and_check_show_it_as_text(run):
    assert len(jitreg("inspect", run.core).splitlines()) == 3
    jitreg("inspect", "--all", run.core)
    function = json.loads(jitreg("inspect", "--json", run.core))["functions"][0]
    assert {function["name"], function["file"], function["inlines"][0]["name"],
            function["deopts"][0]["reason"], function["variables"][0]["name"]} == \
        {in_json(run.text)}
    jitreg("inspect", run.core, hex(int(function["start"], 0) + 12))
    jitreg("inspect", run.core, b"not " + run.text, status=1)
    for source in [run.core, run.dump]:
        jitreg("check", source, status=1)


def test_convert_keeps_the_bytes_and_takes_it_as_a_path(run, tmp_path):
    path = tmp_path / os.fsdecode(ODD.replace(b"/", b""))
    jitreg("convert", path, "-o", tmp_path / "out", status=1)
    command.jitreg("convert", run.dump, "-o", path)
    function = json.loads(jitreg("inspect", "--json", path))["functions"][0]
    assert function["name"] == in_json(run.text)
    assert function["file"] == in_json(run.text[:4096])  # A jitdump repeats it for each line.


def test_the_plugins_show_it_as_text(run, debugger_name, start_debugger):
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.load(run.program)
    debugger.open_core(run.core)
    start = re.search("0x[0-9a-f]+", harmless(debugger.command("jitreg list")))[0]
    for words in [f"info {start}", "list start*", "deopts"]:
        harmless(debugger.command(f"jitreg {words}"))
    debugger.command("jitreg status")
    plugins.assert_calm(debugger.output())


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_backtrace_in_gdb_shows_it_as_text(run, start_debugger, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    debugger = start_debugger("gdb", launcher=plugins.launcher("gdb"))
    debugger.load(run.program)
    debugger.open_core(run.core)
    shown = harmless(debugger.command("backtrace"))
    plugins.assert_calm(shown)
    assert re.search(r"end \[jit, inlined\] \(\) at start .* end:3\n"
                     r"#.* end \[jit\] \(start .* end=5\)", shown)
    assert ("caf\u00e9" in shown) == (locale != "C")
