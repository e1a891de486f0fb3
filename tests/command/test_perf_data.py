"""jitreg report on the files of a real perf, with no perf inject."""
import collections
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import command, platforms, sanitizers, tools, v8_logs
from harness.reports import Report


def perf_record(folder, *words, event="cpu-clock:u", **variables):
    # The thread of the leak check has no start that its unwind rules tell of.
    tools.run(tools.tool("perf"), "record", "-N", "-e", event, "-F", 997, "-o", "perf.data", *words,
              cwd=folder, env=sanitizers.without_leak_check(**variables))
    return folder / "perf.data"


def by_perf(path, key):
    output = tools.run("perf", "report", "-i", path, "--stdio", "-q", "--no-children", "-g", "none",
                       "-F", f"sample,{key}", "-t", "|").stdout
    counts = collections.Counter()
    for count, name in re.findall(r"^ *(\d+) *\|(?:\[.\] )?(.*?) *$", output, re.M):
        counts[name] += int(count)
    return counts


@pytest.fixture
def busy(build):
    return build("command/busy.c", "-fno-omit-frame-pointer", link=None, sanitized=False)


@pytest.fixture
def packed(build):
    return build("command/packed.c")


def spins_and_depths(report):
    ticks = collections.Counter()
    for stack, count in report.stacks.items():
        for name in stack:
            if name.startswith("spin"):
                ticks[name, stack.count("descend") - 1] += count
    return ticks


@pytest.mark.parametrize("scenario", ["threads", "family"])
@pytest.mark.parametrize("graph", [[], ["-g"], ["--call-graph", "dwarf"]])
def test_totals_are_those_of_perf_report(busy, tmp_path, scenario, graph):
    path = perf_record(tmp_path, *graph, busy, scenario)
    report, symbols = Report(path), by_perf(path, "sym")
    assert report.messages == ""
    assert report.ticks == sum(symbols.values())
    assert report.own["heavy"] > 0
    for name in ["heavy", "light", "orphaned"]:
        assert report.own[name] == symbols[name]
    if scenario == "threads":
        # By id, since perf leaves a sample from before a thread's naming under its former name.
        ticks, = [count for name, count in by_perf(path, "pid").items() if name.endswith(":first")]
        assert report.threads()["first"] == ticks
    if graph and scenario == "threads":
        assert report.share(lambda stack: stack[-2:] == ("first", "heavy")) > 0.6


def test_the_kernels_time_goes_under_the_call_that_entered_it(busy, tmp_path):
    if os.geteuid():
        tools.missing("the right to sample the kernel")
    path = perf_record(tmp_path, "--call-graph", "dwarf,2048", busy, "calls", event="cpu-clock")
    report = Report(path)
    assert report.own["[kernel]"] == by_perf(path, "dso")["[kernel.kallsyms]"] > 0
    assert report.share(lambda stack: "read_devices" in stack and stack[-1] == "[kernel]") > 0.1


@pytest.mark.parametrize("scenario, spins", [("dense", 4), ("reused", 4), ("forked", 2)])
def test_each_sample_is_named_and_unwound_by_the_code_of_its_time(packed, tmp_path, scenario,
                                                                  spins):
    path = perf_record(tmp_path, "-k", "mono", "--call-graph", "dwarf", packed, scenario,
                       JITREG="jitdump")
    report = Report(path)
    assert report.messages == ""
    # Spin N is called N levels down.
    assert sorted(spins_and_depths(report)) == [(f"spin{n}", n) for n in range(spins)]
    assert report.share(lambda stack: "(unknown)" in stack) == 0
    assert report.share(lambda stack: stack[0] == "_start" and "burn" in stack) > 0.9
    assert 11 in [line["line"] for line in report.json["lines"]]


def test_files_that_were_moved_with_it_are_found(packed, tmp_path):
    (tmp_path / "there").mkdir()
    perf_record(tmp_path / "there", "-k", "mono", packed, "dense", JITREG="jitdump")
    (tmp_path / "there").rename(tmp_path / "here")
    assert Report(tmp_path / "here/perf.data").own["spin3"] > 0
    next((tmp_path / "here").glob("jit-*.dump")).unlink()
    report = Report(tmp_path / "here/perf.data")
    assert "is gone" in report.messages and report.own["(unknown)"] > 0.9 * report.ticks


@pytest.mark.parametrize("output, advice", [("jitdump", "-k mono"), ("perfmap", "has no times")])
def test_without_times_a_reused_address_gets_no_wrong_name(packed, tmp_path, output, advice):
    def report_of(scenario):
        report = Report(perf_record(tmp_path, packed, scenario, JITREG=output))
        for thread in report.json["threads"]:
            Path(f"/tmp/perf-{thread}.map").unlink(missing_ok=True)
        return report

    report = report_of("reused")
    assert advice in report.messages
    assert report.own["(one of several functions)"] > 0.9 * report.ticks
    report = report_of("dense")
    assert report.messages == "" and all(report.own[f"spin{n}"] for n in range(4))


def test_a_program_that_was_rebuilt_gives_no_names(busy, build, tmp_path):
    path = perf_record(tmp_path, shutil.copy(busy, tmp_path), "light")
    shutil.copy(build("command/busy.c", "-O0", link=None, sanitized=False), tmp_path)
    report = Report(path)
    assert "no symbols from" in report.messages and report.own["[busy]"] > 0.9 * report.ticks


def test_samples_weigh_as_their_periods_do(busy, tmp_path):
    path = perf_record(tmp_path, "sh", "-c", f"{busy} light; {busy} calls", event="page-faults:u")
    periods = tools.run("perf", "script", "-i", path, "-F", "comm,period").stdout.split()
    total = sum(map(int, periods[1::2]))
    of_shell = sum(int(period) for name, period in zip(periods[::2], periods[1::2]) if name == "sh")
    report = Report(path)
    assert report.threads()["busy"] / report.ticks == pytest.approx(1 - of_shell / total, abs=0.25)


@platforms.on_x86_64
def test_node_is_unwound_through_its_generated_code(tmp_path):
    (tmp_path / "app.js").write_text(
        "function leaf(x) { let s = 0; for (let i = 0; i < 9000; i++) s += i ^ x; return s; }\n"
        "function outer() { while (process.cpuUsage().user < 500000) leaf(7); }\nouter();\n")
    report = Report(perf_record(tmp_path, "-k", "mono", "--call-graph", "dwarf,16384",
                                v8_logs.node(), "--perf-prof", "--no-turbo-inlining",
                                "--interpreted-frames-native-stack", "app.js"))
    assert report.share(lambda stack: stack[0] == "_start" and stack[-2:] == ("outer", "leaf")) > .5


@pytest.mark.parametrize("words, status, message", [
    (["-z"], 1, "compressed records"), (["-e", "page-faults:u"], 0, "only its first event"),
    (["--call-graph", "dwarf,16"], 0, "deeper than perf's copy")])
def test_what_is_not_read_is_named(busy, tmp_path, words, status, message):
    path = perf_record(tmp_path, *words, busy, "light")
    assert message in command.jitreg("report", path, status=status).stderr


def test_a_recording_into_a_pipe_is_named(busy, tmp_path):
    with (tmp_path / "piped").open("wb") as out:
        subprocess.run([tools.tool("perf"), "record", "-N", "-e", "cpu-clock:u", "-o", "-", "true"],
                       stdout=out, stderr=subprocess.DEVNULL, check=True)
    assert "into a pipe" in command.jitreg("report", tmp_path / "piped", status=1).stderr


def test_a_cut_or_damaged_file_gives_a_message_and_no_crash(packed, tmp_path):
    path = perf_record(tmp_path, "-k", "mono", "--call-graph", "dwarf,256", packed, "forked",
                       JITREG="jitdump")
    data, whole = path.read_bytes(), Report(path)
    path.write_bytes(data[:len(data) // 2])
    half = Report(path)
    assert "cut short" in half.messages and 0 < half.ticks < whole.ticks
    path.write_bytes(data[:48] + bytes(8) + data[56:])  # As when perf is killed.
    assert Report(path).ticks == whole.ticks
    path.write_bytes(data[:50])
    assert "inside its header" in command.jitreg("report", path, status=1).stderr
    chance = random.Random(1)
    for damaged in map(bytearray, [data] * 30):
        for _ in range(20):
            damaged[chance.randrange(8, chance.choice([2000, len(data)]))] = chance.choice([0, 255])
        path.write_bytes(damaged)
        assert tools.run(command.path(), "report", path, check=False).returncode in (0, 1)


def test_it_is_summed_with_a_profile_of_another_rate(busy, tmp_path):
    path = perf_record(tmp_path, busy, "threads")
    command.jitreg("record", "-o", tmp_path / "profile", busy, "light")
    parts = [Report(path), Report(tmp_path / "profile")]
    for order in [path, tmp_path / "profile"], [tmp_path / "profile", path]:
        assert Report(*order).milliseconds == pytest.approx(
            sum(part.milliseconds for part in parts), abs=10)
