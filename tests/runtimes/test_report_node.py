"""jitreg report on the logs of a real node, which is $NODE if that is set."""
import collections
import re

import pytest

from harness import platforms, programs, tools, v8_logs
from harness.command import jitreg
from harness.programs import line_with

SCRIPT = programs.PROGRAMS / "report-workload.js"
ODD_NAME = 'café, "x";\n\\n'


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return v8_logs.profile(SCRIPT, tmp_path_factory.mktemp("node") / "v8.log",
                           "--allow-natives-syntax", "--log-deopt")


@pytest.fixture(scope="module")
def report(log):
    return v8_logs.summary(log)


def test_a_whole_log_gives_no_warning(report):
    assert report["warnings"] == ""


def test_inlined_calls_get_their_own_ticks_and_lines(log, report):
    assert re.search(r"^code-source-info,.*,F0O\d+F1O\d+I0,", log.read_text(), re.M)
    stacks = v8_logs.stacks(report)
    assert any(stack[:3] == ("mix", "weigh", "total") for stack in stacks)
    ticks = v8_logs.own_ticks(report)
    assert ticks["mix"] > ticks.get("total", 0)
    lines = v8_logs.lines(report)
    hottest = max((key for key in lines if key[0] == "mix"), key=lines.get)
    assert hottest[1] == line_with(SCRIPT, "// in mix")


def test_names_keep_their_commas_newlines_and_accents(report):
    assert v8_logs.own_ticks(report)["RegExp: (a|b)*é,"]
    assert [entry["file"] for entry in report["functions"] if entry["name"] == ODD_NAME] == [
        str(SCRIPT)]


def test_native_code_has_demangled_names(report):
    assert any(entry["origin"] == "symbol" and re.search(r"v8::internal::.*Json", entry["name"])
               for entry in report["functions"])


def test_a_deopt_has_its_reason_and_inlined_frames(report):
    frames = [[(frame["name"], frame["line"], frame["inlined"]) for frame in deopt["frames"]]
              for deopt in report["deopts"] if deopt["reason"] == "wrong map"]
    assert [("weigh", line_with(SCRIPT, "// in weigh"), True),
            ("total", line_with(SCRIPT, "// in total"), False)] in frames


def test_the_default_view_starts_with_the_hottest_function(log, report):
    rows = re.findall(r"^ *(\d+\.\d)%  (\S.*)", jitreg("report", log).stdout, re.M)
    hottest = report["functions"][0]
    assert rows[0][0] == f"{100 * hottest['ticks'] / report['ticks']:.1f}"
    assert rows[0][1].startswith(hottest["name"])


def peer_ticks(log):
    """The total, and the ticks in each piece of generated code without its tier."""
    text = tools.run(v8_logs.node(), "--prof-process", log).stdout
    ticks = collections.Counter()
    section = text.split("[JavaScript]:")[1].split("[C++]:")[0]
    for count, tag, name in re.findall(r"^ *(\d+) +\S+% +\S+% +(\w+): (.*)", section, re.M):
        if tag == "RegExp":
            name = f"{tag}: {name}"
        elif tag != "Builtin":
            name = re.sub(r"^[~^+*]'?", "", name).replace("<anonymous>", "(anonymous)")
        ticks[name] += int(count)
    return int(re.search(r"\((\d+) ticks", text)[1]), ticks


def test_ticks_agree_with_nodes_own_processor(log, report, tmp_path):
    """Takes out of the log what the manual lists as the causes of differences."""
    text = log.read_text().replace(ODD_NAME, "odd").replace("Baseline", "Sparkplug")
    text = re.sub(r"^(code-source-info|shared-library|new),.*\n", "", text, flags=re.M)
    text = re.sub(r"^(tick,\w+,\d+),1,\w+", r"\1,0,0x0", text, flags=re.M)
    # The processors of some releases do not know all the tiers that their own V8 logs.
    text = re.sub(r"^(code-creation,.*,0x\w+),o?[*+]'?$", r"\1,*", text, flags=re.M)
    plain = tmp_path / "plain.log"
    plain.write_text(text)
    total, expected = peer_ticks(plain)

    found = collections.Counter()
    for entry in v8_logs.summary(plain)["functions"]:
        if entry["ticks"] and entry["origin"] == "jit":
            place = " {file}:{line}:{column}".format(**entry) if entry["file"] else ""
            found[entry["name"] + place] += entry["ticks"]
    assert total == report["ticks"] == text.count("\ntick,")
    assert len(found) >= 2
    # With no interpreted frame under a handler, the peer gives its tick to any frame that it knows.
    handlers = collections.Counter({name: count for name, count in found.items()
                                    if name.startswith("BytecodeHandler: ")})
    assert found - expected == handlers
    assert sum((expected - found).values()) <= sum(handlers.values())


@pytest.mark.parametrize("flags", [["--interpreted-frames-native-stack"], ["--stress-compaction"]])
def test_interpreted_callers_have_names_and_files(tmp_path, flags):
    script = tmp_path / "é €, a.js"
    script.write_text("""require("vm").runInThisContext(`function outer() {
          for (const begin = process.cpuUsage(); process.cpuUsage(begin).user < 200000;) inner();
        }
        function inner() { JSON.stringify(new Array(100000).fill(1)); }
        outer();`, {filename: __filename, lineOffset: 100});""")
    report = v8_logs.summary(v8_logs.profile(script, tmp_path / "v8.log", "--no-opt", *flags))
    places = {entry["name"]: (entry["file"], entry["line"]) for entry in report["functions"]}
    assert (places["outer"], places["inner"]) == ((str(script), 101), (str(script), 104))
    assert report["warnings"] == ""


def test_builtins_have_names_in_the_copy_that_node_20_maps(tmp_path):
    script = tmp_path / "maps.js"
    script.write_text('const fs = require("fs");\n'
                      'fs.writeFileSync("maps", fs.readFileSync("/proc/self/maps"));')
    log = v8_logs.profile(script, tmp_path / "v8.log")
    text = re.sub(r"^tick,.*\n", "", log.read_text(), flags=re.M)
    start, size = re.search(r",(0x\w+),(\d+),ArrayPrototypePush$", text, re.M).groups()
    maps = (tmp_path / "maps").read_text()
    mappings = [(int(low, 16), int(high, 16), int(offset, 16), path)
                for low, high, offset, path in re.findall(
                    r"^(\w+)-(\w+) r.x. (\w+) \S+ \d+ +(/.*)", maps, re.M)]
    (file, at), = [(path, int(start, 16) - low + offset)
                   for low, high, offset, path in mappings if low <= int(start, 16) < high]
    places = [low + at - offset for low, high, offset, path in mappings
              if path == file and 0 <= at - offset < high - low]
    if not text.startswith("v8-version,11,3,") or not platforms.IS_X86_64:
        places = [int(start, 16)]
    log.write_text(text + "".join(f"{v8_logs.tick(place + offset)}\n"
                                  for place in places for offset in (0, int(size) - 1)))
    assert v8_logs.own_ticks(v8_logs.summary(log)) == {"ArrayPrototypePush": 2 * len(places)}
