"""`jitreg load` on a stock node, which is $NODE if that is set."""
import json
import re

import pytest

from harness import command, programs, stock_runtimes, tools, v8_logs
from harness.programs import line_with

SCRIPT = programs.PROGRAMS / "runtimes/stock-node.js"
ALL_FILES = ["--perf-prof", "--log-code", "--interpreted-frames-native-stack"]
ONLY_A_MAP = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
CALLS = ["wait", "leaf", "bridge", "viaWasm", "inner", "middle", "hot", "valueOf", "baseline",
         "interpreted"]
INLINED = ["inner", "middle"]


def node(folder, flags):
    return stock_runtimes.waiting(folder, v8_logs.node(), "--allow-natives-syntax", *flags, SCRIPT)


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """One core serves for all, since it is large. Its process wrote every kind of file."""
    folder = tmp_path_factory.mktemp("node")
    with node(folder, [*ALL_FILES, "--perf-basic-prof"]) as process:
        core = stock_runtimes.crash(process, folder)
        yield core, stock_runtimes.files_in_tmp(process.pid)[0]


@pytest.fixture
def debugger(debugger_name, start_debugger, monkeypatch):
    return stock_runtimes.with_plugin(start_debugger, debugger_name, monkeypatch)


def assert_whole_stack(debugger, calls):
    frames = debugger.frames()
    names = [frame.name for frame in frames]
    assert [name for name in names if name in CALLS] == calls
    assert stock_runtimes.reaches_main(names), names
    if debugger.name == "gdb":  # lldb has the builtins' names only if node is not stripped.
        assert all(names[names.index("wait"):names.index("JSEntry")]), names
        assert "ArrayForEach" in names
    return {frame.name: frame for frame in frames}


def assert_javascript(debugger):
    frames = assert_whole_stack(debugger, CALLS)
    assert [name for name in CALLS if frames[name].inlined] == INLINED
    for name in [*INLINED, "hot"]:
        assert frames[name][1:3] == (SCRIPT.name, line_with(SCRIPT, f"// in {name}"))


def test_a_core_reads_as_javascript_with_each_file_and_with_all(crashed, debugger):
    core, perf_map = crashed
    stock_runtimes.open_core(debugger, v8_logs.node(), core)
    for file in [perf_map, *core.parent.glob("*.dump")]:
        debugger.command(f"jitreg load {file}")
        assert_whole_stack(debugger, [name for name in CALLS if name not in INLINED])
    debugger.command(f"jitreg load {next(core.parent.glob('*-v8.log'))}")
    assert_javascript(debugger)
    assert sorted(re.findall("^Took .*, (.*).$", debugger.command("jitreg load"), re.M)) \
        == ["a V8 log", "a jitdump", "a perf map"]
    assert_javascript(debugger)


def test_a_jitdump_with_the_rest_that_is_in_the_core_agrees_with_the_log(crashed, tmp_path):
    def described(pattern):
        core, out = crashed[0], tmp_path / "out"
        done = command.jitreg("convert", "-p", core, *core.parent.glob(pattern), "-o", out)
        assert "warning" not in done.stderr
        functions = json.loads(command.jitreg("inspect", "--json", out).stdout)["functions"]
        return [each["start"] for each in functions], [
            (row["offset"], row["line"]) for each in functions for row in each["lines"]
            if (each["name"], each["kind"]) == ("hot", "optimized")]

    starts, lines = described("*.dump")
    logged_starts, logged_lines = described("*-v8.log")
    assert starts == logged_starts
    own = range(line_with(SCRIPT, "function hot"), line_with(SCRIPT, "// in hot") + 2)
    assert lines == [(offset, line if line in own else 0) for offset, line in logged_lines]
    assert line_with(SCRIPT, "// in hot") + 1 in dict(lines).values()


def test_a_live_process_reads_as_javascript(debugger, tmp_path):
    with node(tmp_path, ALL_FILES) as process:
        debugger.attach(process.pid)
        debugger.command("jitreg load")
        assert_javascript(debugger)


def test_a_live_process_with_only_a_perf_map_has_names(debugger, tmp_path):
    with node(tmp_path, ONLY_A_MAP) as process:
        debugger.attach(process.pid)
        debugger.command("jitreg load")
        assert_whole_stack(debugger, [name for name in CALLS if name not in INLINED])


def test_check_reads_the_rules_of_optimized_code_in_a_real_jitdump(tmp_path):
    script = "function hot(a) { return a + 1; } %PrepareFunctionForOptimization(hot); hot(1);" \
        "%OptimizeFunctionOnNextCall(hot); hot(2);"
    tools.run(v8_logs.node(), "--allow-natives-syntax", "--perf-prof", "-e", script, cwd=tmp_path)
    done = tools.run(command.path(), "check", *tmp_path.glob("*.dump"), "hot", check=False)
    assert re.search(r"^1 function: (1 right, 0|0 right, 1) wrong$", done.stdout, re.M), done
    assert done.stderr == ""


WORKERS = """
const { Worker, isMainThread, workerData } = require('worker_threads');
const run = (workerData) =>
  new Promise((done) => new Worker(__filename, { workerData }).on('exit', done));
function stillRunning() {
  require('fs').writeSync(1, 'ready\\n');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}
if (isMainThread)
  run('ends').then(() => run('ends')).then(() => run('stays'));
else if (workerData == 'ends')
  for (let i = 0; i < 200; i++) eval(`(function ended${i}() {})`)();
else
  stillRunning();
"""


def test_the_log_of_a_worker_that_has_ended_names_nothing(tmp_path):
    (tmp_path / "workers.js").write_text(WORKERS)
    with stock_runtimes.waiting(tmp_path, v8_logs.node(), *ALL_FILES[1:], "workers.js") as process:
        for files in [["-p", process.pid], sorted(tmp_path.glob("*.log"))]:
            command.jitreg("convert", *files, "-o", tmp_path / "out")
            listing = command.jitreg("inspect", "--json", tmp_path / "out").stdout
            assert '"stillRunning"' in listing and not re.search(r'"ended\d', listing)


@pytest.fixture
def inlined_from_afar(tmp_path):
    """hot, in lines 2 to 4, has inlined line 12 of another file. It has then been deoptimized."""
    (tmp_path / "far.js").write_text("\n" * 10 + "exports.far = (o) => {\n  return o.x * 3;\n}")
    (tmp_path / "near.js").write_text("""const { far } = require('./far.js');
function hot(o) {
  return far(o) + o.y;
}
for (const each of [hot, far]) %PrepareFunctionForOptimization(each);
hot({ x: 1, y: 1 }); %CompileBaseline(hot); hot({ x: 2, y: 1 });
%OptimizeFunctionOnNextCall(hot); hot({ x: 3, y: 1 }); hot({ z: 0, x: 4, y: 1 });""")
    tools.run(v8_logs.node(), "--allow-natives-syntax", "--perf-prof", "--log-deopt", "near.js",
              cwd=tmp_path)


def test_a_jitdump_alone_gives_no_line_of_another_file_to_the_caller(inlined_from_afar, tmp_path):
    command.jitreg("convert", *tmp_path.glob("*.dump"), "-o", tmp_path / "out")
    functions = json.loads(command.jitreg("inspect", "--json", tmp_path / "out", "hot").stdout)
    assert {row["line"] for each in functions["functions"] if each["kind"] == "optimized"
            for row in each["lines"]} == {0, 2, 3}


def test_a_deopt_has_its_places_with_no_other_flag(inlined_from_afar, tmp_path):
    deopts = v8_logs.summary(next(tmp_path.glob("*.log")))["deopts"]
    assert [(str(tmp_path / "far.js"), 12, True), (str(tmp_path / "near.js"), 3, False)] in [
        [(frame["file"], frame["line"], frame["inlined"]) for frame in deopt["frames"]]
        for deopt in deopts]
