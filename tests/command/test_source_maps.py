"""Positions in generated JavaScript become those of its TypeScript, in reports and in stacks."""
import json
import os
import time

import pytest

from harness import command, platforms, tools, v8_logs
from harness.reports import Report

pytestmark = platforms.on_x86_64

SOURCES = {"math.ts": """\
interface Unused { a: number }

export function accumulate(seed: number): number {
    let sum: number = 0;
    for (let i = 0; i < 5000; i++) sum += i ^ seed;
    return sum;
}
""", "main.ts": """\
import { accumulate } from "./math";
type Mode = string;

function keepBusy(mode: Mode): void {
    if (mode == "wait") {
        require("fs").writeSync(1, "ready\\n");
        require("fs").readSync(0, Buffer.alloc(1));
    }
    while (process.cpuUsage().user < 400000) for (let i = 0; i < 99; i++) globalThis.last(i);
}
globalThis.last = accumulate;
globalThis.first = keepBusy;
globalThis.first(process.argv[2]);
"""}


def bundle(folder, *options):
    (folder / "src dir").mkdir(exist_ok=True)
    for name, text in SOURCES.items():
        (folder / "src dir" / name).write_text(text)
    tools.run(tools.tool("esbuild"), "src dir/main.ts", "--bundle", "--platform=node", "--minify",
              "--outfile=out/app.js", *(options or ["--sourcemap"]), cwd=folder)
    return folder / "out/app.js"


def hottest(report):
    function = max(report.functions, key=lambda function: function["ticks"])
    return function["name"], os.path.basename(function["file"]), function["line"]


def assert_is_mapped(report, folder):
    assert hottest(report) == ("accumulate", "math.ts", 3)
    assert report.function("keepBusy")["file"] == f"{folder}/src dir/main.ts"
    assert report.json["lines"][0]["line"] in (3, 4, 5)


@pytest.mark.parametrize("form", ["--sourcemap", "--sourcemap=inline"])
def test_a_recording_has_the_sources_names_files_and_lines(tmp_path, form):
    command.jitreg("record", "-o", tmp_path / "profile", v8_logs.node(), bundle(tmp_path, form))
    assert_is_mapped(Report(tmp_path / "profile"), tmp_path)


@pytest.fixture
def logged(tmp_path):
    script = bundle(tmp_path)
    v8_logs.profile(script, tmp_path / "v8.log")
    return script, tmp_path / "v8.log"


def test_so_has_a_report_on_nodes_own_log_unless_it_is_told_not_to(logged, tmp_path):
    assert_is_mapped(Report(logged[1]), tmp_path)
    assert hottest(Report("--no-source-maps", logged[1]))[1:] == ("app.js", 1)


def test_a_map_as_users_have_it_gives_the_same_or_a_message(logged, tmp_path):
    script, log = logged
    path = script.with_name("app.js.map")
    text = path.read_text()
    index = {"version": 3, "sections": [{"offset": {"line": 0, "column": 0},
                                         "map": json.loads(text)}]}
    for same in ["\ufeff" + text.replace("\n", "\r\n"), ")]}'\n" + text, json.dumps(index)]:
        path.write_bytes(same.encode())
        assert_is_mapped(Report(log), tmp_path)
    for damaged, cause in [(text[:200], "cut short"), ("<html>", "no JSON"),
                           (text.replace('"version": 3', '"version": 4'), "version is 4"),
                           (text.replace('"mappings": "', '"mappings": "AgEAA,'), "damaged at")]:
        path.write_text(damaged)
        report = Report(log)
        assert cause in report.messages and hottest(report)[1] == "app.js"
    path.write_text(text)
    os.utime(script, (time.time() + 100,) * 2)
    report = Report(log)
    assert "has changed since it ran" in report.messages and hottest(report)[1] == "app.js"


def test_a_stack_has_them_too_but_not_from_a_later_build(tmp_path, start_program):
    process = start_program(v8_logs.node(), bundle(tmp_path), "wait")
    assert f"{tmp_path}/src dir/main.ts:7:" in "".join(
        line for line in command.jitreg("stack", process.pid).stdout.splitlines()
        if "keepBusy" in line)
    bundle(tmp_path, "--sourcemap", "--banner:js=// A new line.")
    done = command.jitreg("stack", process.pid)
    assert "main.ts" not in done.stdout and "has changed since it ran" in done.stderr
