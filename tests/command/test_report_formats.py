"""Flame graphs, pprof and several files in one report, on V8 logs whose every tick is known."""
import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import command, tools, v8_logs
from harness.reports import Report

SVG = "{http://www.w3.org/2000/svg}"
ODD = "</title><script>alert(1)</script>&amp;]]>\\x1b[2J"


@pytest.fixture
def log(tmp_path):
    """outer, interpreted, calls hot, which is optimized and has inlined a function; and odd."""
    return v8_logs.write(
        tmp_path / "v8.log",
        "script-source,1,/app.js,function outer() {}\\nfunction hot() {}\\nfunction small() {}\\n",
        v8_logs.function(0x1000, 0x100, "outer /app.js:1:15", 0x9000, "~"),
        v8_logs.function(0x3000, 0x100, "small /app.js:3:15", 0x9020, "~"),
        "code-source-info,0x3000,1,38,57,C0O52,,",
        v8_logs.function(0x2000, 0x100, "hot /app.js:2:13", 0x9010),
        "code-source-info,0x2000,1,20,37,C0O32C128O52I0,F0O34,S0x9020",
        v8_logs.function(0x4000, 0x100, f"{ODD} /app.js:1:1", 0x9030),
        "code-deopt,5,256,0x2000,-1,32,deopt-eager,</app.js:2:13>,wrong map",
        *[v8_logs.tick(0x2010, 0x1010)] * 3, *[v8_logs.tick(0x2090, 0x1010)] * 5,
        *[v8_logs.tick(0x4010, 0x1010)] * 2)


def frames_of(*files):
    root = ElementTree.fromstring(command.jitreg("report", "-f", "svg", *files).stdout)
    assert len(list(root.iter(f"{SVG}script"))) == 1
    return {frame.find(f"{SVG}title").text.split("\n")[0]: frame
            for frame in root.findall(f"{SVG}svg")}


def test_a_flame_graph_has_each_frame_under_its_caller_with_its_share(log):
    frames = frames_of(log)
    assert {name: (float(frame.get("x")[:-1]), float(frame.get("width")[:-1]))
            for name, frame in frames.items() if "alert" not in name} == {
        "all": (0, 100), "outer": (0, 100), "hot": (0, 80), "small": (0, 50)}
    rows = [int(frames[name].get("y")) for name in ["all", "outer", "hot", "small"]]
    assert rows == sorted(set(rows))


def test_a_flame_graph_marks_kinds_inlined_calls_and_deopts(log):
    frames = frames_of(log)
    marks = {name: [rect.get("class") for rect in frames[name].findall(f"{SVG}rect")[1:]]
             for name in ["outer", "hot", "small"]}
    assert marks == {"outer": [], "hot": ["deopt"], "small": ["stripes"]}
    fills = [frames[name].find(f"{SVG}rect").get("fill") for name in ["outer", "hot", "small"]]
    assert fills[0] != fills[1] == fills[2]
    assert frames["hot"].find(f"{SVG}title").text.endswith("deoptimized 1 time: wrong map")


def test_an_odd_name_stays_text_in_a_flame_graph(log):
    name, = [name for name in frames_of(log) if "alert" in name]
    assert name == "</title><script>alert(1)</script>&amp;]]>\\x1b[2J"


def test_a_flame_graph_of_nothing_is_still_one(tmp_path):
    assert frames_of(v8_logs.write(tmp_path / "empty.log")) == {}


def pprof(path, *options):
    return tools.run(tools.tool("go"), "tool", "pprof", *options, path,
                     env={**os.environ, "HOME": str(path.parent), "GOTOOLCHAIN": "local"})


def test_the_real_pprof_reads_times_lines_inlined_calls_and_threads(log, tmp_path):
    path = tmp_path / "profile.pb.gz"
    with path.open("wb") as out:
        subprocess.run([command.path(), "report", "-f", "pprof", log, log], stdout=out, check=True)
    top = pprof(path, "-top", "-lines")
    assert top.stderr == "" and "\x1b" not in top.stdout
    assert "of 20ms total" in top.stdout
    assert re.search(r"10ms +50.00% .* small /app.js:3 \(inline\)\n", top.stdout)
    assert re.search(r" 0 +0% .* 20ms +100% +outer /app.js", top.stdout)
    assert re.search(r"thread_name: Total 20.*\n.*100%\): v8.log", pprof(path, "-tags").stdout)


def test_several_logs_are_summed_each_with_its_own_code_and_thread(log, tmp_path):
    worker = v8_logs.write(tmp_path / "worker.log", v8_logs.tick(0x2010),
                           v8_logs.function(0x1000, 0x100, "other /worker.js:1:1", 0x9000),
                           v8_logs.function(0x5000, 0x100, "hot /app.js:2:13", 0x9010),
                           v8_logs.tick(0x1010), v8_logs.tick(0x5010))
    report = Report(log, worker)
    assert (report.own["hot"], report.own["other"], report.own["(unknown)"]) == (4, 1, 1)
    assert report.threads() == {"v8.log": 10, "worker.log": 3}
    assert Report("--thread", 2, log, worker).ticks == 3
    assert "absent" in command.jitreg("report", log, tmp_path / "absent", status=1).stderr
