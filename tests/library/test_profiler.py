"""The sampling profiler, from `jitreg record` to each view of `jitreg report`."""
import json
import os
import random
import re
import signal
import struct
import subprocess

import pytest

from harness import command, platforms, programs, sanitizers, tools

NO_CHILDREN = "ThreadSanitizer ends a child that starts a thread, if its parent had several"


class Profile:
    def __init__(self, path, *options):
        done = command.jitreg("report", "--format", "json", *options, path)
        self.messages = done.stderr
        self.json = json.loads(done.stdout)
        self.ticks, self.lost = self.json["ticks"], self.json["lost_samples"]
        self.stacks = [([self.json["functions"][i]["name"] for i in stack["functions"]],
                        stack["ticks"]) for stack in self.json["stacks"]]

    def total(self, name):
        return sum(ticks for names, ticks in self.stacks if name in names)

    def names_all_frames(self):
        """ThreadSanitizer delivers a signal late, when its stack may have been written over."""
        return not self.total("(unknown)") or "thread" in sanitizers.NAMES

    def spins(self):
        return {name for names, _ in self.stacks for name in names if re.match(r"spin\d", name)}


@pytest.fixture
def program(build):
    return build("profiled.c", "-ldl")


@pytest.fixture
def source(request, monkeypatch, program, tmp_path_factory):
    """Makes the profiler use perf events, or the signals that it falls back on."""
    monkeypatch.setenv("JITREG_PROFILE_SOURCE", request.param)
    trial = tmp_path_factory.mktemp("trial") / "trial.prof"
    if "perf event" in tools.run(program, "deopts",
                                 env={**os.environ, "JITREG_PROFILE": str(trial)}).stderr:
        tools.missing("the right to use perf events")
    return request.param


def with_source(*names):
    return lambda test: pytest.mark.usefixtures("source")(
        pytest.mark.parametrize("source", names, indirect=True)(test))


with_each_source = with_source("perf", "signals")


@pytest.fixture
def record(program, tmp_path):
    def record(*arguments, status=0):
        done = command.jitreg("record", "-o", "out.prof", "--", program, *arguments, cwd=tmp_path,
                              status=status)
        profile = Profile(tmp_path / "out.prof")
        profile.output, profile.errors = done.stdout, done.stderr
        return profile

    return record


@pytest.mark.parametrize("scenario", ["dense", "reused"])
@with_each_source
def test_each_sample_is_named_by_the_code_that_was_there(record, scenario):
    profile = record(scenario)
    assert profile.spins() == {"spin0", "spin1", "spin2", "spin3"} and not profile.messages
    assert profile.names_all_frames()
    for names, _ in profile.stacks:
        if profile.spins() & set(names):
            name, caller, *rest = names[names[0] == "inner":]
            assert (name, caller) == (f"spin{rest.count('descend') - 1}", "burn")
            assert "main" in rest


@pytest.mark.parametrize("name", [platforms.EMULATED, "musl"])
def test_other_platforms_write_a_profile_and_a_dump(build, tmp_path, name):
    platform = platforms.Platform(name, build)
    done = platform.run(platform.build("profiled.c"), "reused", JITREG="profile,jitdump",
                        JITREG_DIR=str(tmp_path))
    assert not done.stderr and b"spin3" in next(tmp_path.glob("*.dump")).read_bytes()
    profile = Profile(*tmp_path.glob("*.prof"))
    assert profile.spins() == {"spin0", "spin1", "spin2", "spin3"}
    assert all("main" in names for names, _ in profile.stacks if "inner" in names)


def test_every_view_has_inlined_calls_and_sums_recompilations(record, tmp_path):
    profile = record("recompiled")
    functions = [each for each in profile.json["functions"] if each["origin"] == "jit"]
    assert sorted((each["name"], each["file"], each["line"]) for each in functions) == [
        ("inner", "inner.js", 20), ("spin0", "spin.js", 10)]
    assert all(each["ticks"] for each in functions)
    assert profile.total("spin0") == sum(each["ticks"] for each in functions)

    def report(*options):
        return command.jitreg("report", *options, tmp_path / "out.prof").stdout

    assert re.search(r"^ +[\d.]+% +inner ", report(), re.M)
    assert re.search("baseline.*optimized|optimized.*baseline", report("--kinds"), re.S)
    assert "spin.js:11" in report("--lines") and "inner.js:21" in report("--lines")
    assert re.search("main.*burn.*spin0.*inner", report("--top-down"), re.S)
    assert re.search("inner.*spin0.*burn.*main", report("--bottom-up"), re.S)
    assert re.search(r";main .*;burn [^;]*;spin0[^;]*;inner[^;]* \d+\n", report("-f", "folded"))
    nodes = json.loads(report("-f", "cpuprofile"))["nodes"]
    assert {"main", "spin0", "inner"} <= {node["callFrame"]["functionName"] for node in nodes}


def test_freed_code_has_no_name(record):
    profile = record("freed")
    assert profile.total("(unknown)") and not profile.spins()


@with_each_source
def test_all_cpu_time_of_all_threads_is_sampled_or_counted_as_lost(record, tmp_path):
    profile = record("threads")
    assert profile.spins() == {"spin0", "spin1", "spin2"}
    assert profile.ticks + profile.lost > 3 * 300 - 30
    text = command.jitreg("report", "--kinds", tmp_path / "out.prof").stdout
    threads = re.findall(r"% +(\d+) +\d+", text)
    alone = [Profile(tmp_path / "out.prof", "--thread", thread).spins() for thread in threads]
    assert sorted(map(len, filter(None, alone))) == [1, 1, 1]


@with_each_source
def test_profiles_stay_whole_while_threads_change_code_and_fork(build, tmp_path):
    forks = "thread" not in sanitizers.NAMES  # See NO_CHILDREN.
    assert not tools.run(build("library/profile-churn.c"), *["fork"] * forks, cwd=tmp_path).stderr
    profiles = [Profile(path) for path in tmp_path.iterdir()]
    assert len(profiles) == 10 + 10 * forks
    assert {site["reason"] for each in profiles for site in each.json["deopts"]} == {"churn"}
    for each in profiles:
        assert each.names_all_frames() and not re.search("skipped|cut short", each.messages)


@with_each_source
def test_the_process_ends_with_its_last_thread(record):
    sanitizers.skip("ThreadSanitizer has a thread of its own that never ends", "thread")
    profile = record("thread-exit")
    assert profile.total("spin0") and "no end" not in profile.messages


@with_source("perf")
def test_a_thread_with_signals_blocked_is_sampled(record):
    assert record("blocked").total("spin1") > 150


@with_source("signals")
def test_time_with_signals_blocked_is_lost_and_goes_to_no_function(record, tmp_path):
    profile = record("blocked")
    assert profile.spins() == {"spin0"} and profile.lost >= 290
    assert "lost" in command.jitreg("report", tmp_path / "out.prof").stdout


@with_each_source
def test_the_programs_own_sigprof_works_as_before(record):
    profile = record("sigprof")
    assert profile.output == "1\n" and profile.total("spin0")


@with_source("signals")
def test_the_profiler_says_so_and_stops_if_the_program_takes_its_signal(program, tmp_path):
    with subprocess.Popen([program, "sigurg", "seen"], cwd=tmp_path, text=True,
                          env={**os.environ, "JITREG_PROFILE": "out.prof"},
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        message = process.stderr.readline()
        (tmp_path / "seen").touch()
        assert process.stdout.read() == "1\n"
    assert re.fullmatch("jitreg: the profile output is off: .*SIGURG, which the program handles\n",
                        message)


@with_each_source
def test_start_and_stop_bound_the_profile_and_name_their_errors(program, tmp_path, source):
    with_signals_taken = {
        "perf": "ok",
        "signals": "start: without perf events it needs SIGURG, which the program handles"}
    assert tools.run(program, "calls", cwd=tmp_path).stdout.replace(
        "jitreg_profile_", "").splitlines() == [
        "stop: the profiler is off", "start: hertz is 10001, past the limit of 10000", "ok",
        "start: the profiler is on", "ok",
        "start: cannot write first.prof: another file has that name", "ok", "ok", "ok", "ok",
        with_signals_taken[source], "0"]
    (tmp_path / "last.prof").unlink(missing_ok=source == "signals")
    first, *others = map(Profile, sorted(tmp_path.glob("*.prof"), key=lambda path: len(path.name)))
    assert first.json["interval_ns"] == 2000000 and first.spins() == {"spin0"}
    assert [each.spins() for each in others] == [{"spin2"}, {"spin3"}]


@with_each_source
def test_the_variable_profiles_a_static_program_and_its_forked_child(build, tmp_path):
    sanitizers.skip(NO_CHILDREN, "thread")
    done = tools.run(build("profiled.c", "-ldl", link="static"), "fork",
                     env={**os.environ, "JITREG": "profile", "JITREG_DIR": str(tmp_path)})
    child = tmp_path / f"jitreg-{int(done.stdout)}.prof"
    parent, = set(tmp_path.iterdir()) - {child}
    assert (Profile(parent).spins(), Profile(child).spins()) == ({"spin1"}, {"spin0"})
    assert child.stat().st_mode & 0o777 == 0o600


def test_a_recorded_programs_child_writes_beside_it(record, tmp_path):
    sanitizers.skip(NO_CHILDREN, "thread")
    child = int(record("fork").output)
    assert Profile(tmp_path / f"out-{child}.prof").spins() == {"spin0"}


@with_each_source
def test_neither_sleeps_nor_an_executed_program_get_a_signal(record):
    assert record("exec").spins() == {"spin0"}


def test_a_failed_write_ends_the_profile_but_not_the_program(record):
    profile = record("full")
    assert profile.errors.count("File too large") == 1
    assert profile.total("spin0") and "cut short" not in profile.messages


@with_each_source
def test_libraries_that_take_turns_at_an_address_keep_their_own_names(record, tmp_path):
    for name in "one", "two":
        tools.run(tools.tool("cc"), "-shared", "-fPIC", f"-DBUSY=busy_{name}", "-Wl,--build-id",
                  "-o", tmp_path / f"{name}.so", programs.PROGRAMS / "library/profiled-library.c")
    record("libraries", "./one.so", "./two.so", "./one.so")
    text = command.jitreg("report", "-f", "cpuprofile", tmp_path / "out.prof").stdout
    cpu = json.loads(text)
    names = {node["id"]: node["callFrame"]["functionName"] for node in cpu["nodes"]}
    order = "".join(names[each][5] for each in cpu["samples"] if names[each].startswith("busy_"))
    assert re.fullmatch("o+t+o+", order)
    (tmp_path / "two.so").write_bytes((tmp_path / "one.so").read_bytes())
    changed = Profile(tmp_path / "out.prof")
    assert "build id" in changed.messages and changed.total("[two.so]")


@pytest.fixture
def record_host(build, tmp_path):
    sanitizers.skip("a sanitizer has its own ways with stacks and signals")

    def record(scenario, **options):
        command.jitreg("record", "-o", "out.prof", build("library/profiled-hosts.c"), scenario,
                       cwd=tmp_path, **options)
        return Profile(tmp_path / "out.prof")

    return record


@with_each_source
def test_nothing_is_written_below_a_green_threads_stack(record_host):
    assert record_host("green").total("spin0")


@with_each_source
@pytest.mark.parametrize("scenario", ["traps", "stranger"])
def test_a_thread_is_sampled_only_if_none_of_its_stacks_is_touched(record_host, scenario, source):
    profile = record_host(scenario)
    if source == "perf":
        assert profile.total("spin0")
    else:
        assert not profile.total("spin0") and "without perf events" in profile.messages


@pytest.fixture
def record_without_perf(build, tmp_path):
    def record(*words):
        tools.run(build("command/busy.c", link=None, sanitized=False), "without-perf",
                  command.path(), "record", "-F", "1000", "-o", "out.prof", *words, cwd=tmp_path)
        assert [path.name for path in tmp_path.glob("out*")] == ["out.prof"]
        return Profile(tmp_path / "out.prof")

    return record


@pytest.mark.parametrize("scenario", ["traps", "stranger", "take"])
def test_record_samples_every_thread_where_perf_events_are_forbidden(record_without_perf, build,
                                                                     scenario):
    sanitizers.skip("a sanitizer has its own ways with stacks and signals")
    profile = record_without_perf(build("library/profiled-hosts.c"), scenario)
    assert profile.total("spin0") and profile.messages == ""


def test_record_keeps_the_deopts_where_perf_events_are_forbidden(record_without_perf, program):
    check_deopts(record_without_perf(program, "deopts"))


@with_each_source
def test_a_program_that_resets_every_signal_lives_and_is_sampled(record_host):
    assert record_host("reset").total("spin0") > 50


@with_source("perf")
def test_a_program_that_takes_every_signal_gets_none_and_is_sampled(record_host):
    assert record_host("take").total("spin0")


@with_each_source
def test_a_deep_stack_is_whole(record_host):
    stacks = [names for names, _ in record_host("deep").stacks if "spin0" in names]
    assert stacks and all(names.count("descend") == 501 and "main" in names for names in stacks)


@with_source("perf")
def test_threads_that_run_are_sampled_among_hundreds_that_wait(record_host):
    assert record_host("crowd").spins() == {f"spin{i}" for i in range(8)}


@with_source("perf")
def test_libraries_may_be_closed_while_their_samples_wait(build, tmp_path):
    tools.run(tools.tool("cc"), "-shared", "-fPIC", "-DBUSY=busy", "-o", tmp_path / "one.so",
              programs.PROGRAMS / "library/profiled-library.c")
    command.jitreg("record", "-F", "10000", "-o", "out.prof", build("library/profiled-hosts.c"),
                   "closing", cwd=tmp_path)
    assert Profile(tmp_path / "out.prof").total("main")


def check_deopts(profile):
    loop, moved = profile.json["deopts"]
    assert [(site["reason"], site["kind"], site["count"], site["compilations"], site["loop"])
            for site in (loop, moved)] == [("not a number", "eager", 3, 3, True),
                                           ("never ran", "soft", 2, 1, False)]
    assert [tuple(frame.values()) for frame in loop["frames"]] == [
        ("leaf", "c.js", 31, 5, True), ("middle", "b.js", 21, 4, True),
        ("outer", "test.js", 12, 3, False)]
    callers, = loop["callers"]
    assert callers["count"] == 3 and callers["frames"][1]["line"] == 22
    names = [frame["name"] for frame in callers["frames"]]
    assert names[:3] == ["call_bailing", "f1", "deoptimize"]


def test_deopts_have_their_inlined_frames_and_their_callers(record, tmp_path):
    check_deopts(record("deopts"))
    text = command.jitreg("report", "--deopts", tmp_path / "out.prof").stdout
    assert re.search("DEOPT LOOP.*not a number.*leaf.*middle.*outer.*call_bailing.*f1", text, re.S)


def test_a_flood_of_deopts_has_exact_counts_and_some_stacks(record, tmp_path):
    sites = record("flood").json["deopts"]
    assert sorted((site["frames"][0]["name"], site["frames"][0]["line"], site["count"])
                  for site in sites) == [(name, line, 10 * line) for name in ("first", "second")
                                         for line in range(1, 301)]
    callers = [each for site in sites for each in site["callers"] if each["frames"]]
    assert {each["frames"][0]["name"] for each in callers} == {"call_bailing"}
    assert 100 < sum(each["count"] for each in callers) < sum(s["count"] for s in sites) / 50


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_profile_has_all_up_to_a_kill_or_a_crash(record, number):
    profile = record("signal", int(number), status=128 + number)
    assert profile.total("spin0") and "has no end" in profile.messages
    check_deopts(profile)


@platforms.on_x86_64
def test_the_example_language_is_profiled_with_its_deopts(tmp_path):
    sanitizers.skip_signal_samples()
    (tmp_path / "sum.tiny").write_text(
        "fn half(x, by) { return x / by; }\n"
        "fn step(x, by) { return half(x, by) + 1; }\n"
        "fn run(n, by) { while 0 < n { step(2 * n, by); n = n - 1; } return 0; }\n"
        "run(20000000, 2); run(10, 3);\n")
    command.jitreg("record", "-o", "out.prof", programs.tiny(), "sum.tiny", cwd=tmp_path)
    profile = Profile(tmp_path / "out.prof")
    assert profile.total("run") and profile.names_all_frames()
    site = profile.json["deopts"][0]
    assert [frame["name"] for frame in site["frames"]] == ["half", "step"]
    assert site["callers"][0]["frames"][0]["name"] == "run"


def test_a_cut_or_damaged_profile_gives_a_message_and_no_crash(record, tmp_path):
    whole = record("recompiled")
    data, path = (tmp_path / "out.prof").read_bytes(), tmp_path / "bad.prof"
    record("deopts")
    with_deopts = (tmp_path / "out.prof").read_bytes()

    def report(content, status=0):
        path.write_bytes(content)
        return command.jitreg("report", path, status=status).stderr

    assert "inside its header" in report(data[:12], 1)
    assert "version 3" in report(data[:8] + b"\3" + data[9:], 1)
    assert "not a profile" in report(b"hello\n", 1)
    assert "cut short" in report(data[:-3]) and Profile(path).total("spin0") == whole.total("spin0")
    assert "skipped" not in report(data[:24] + struct.pack("<IIQ", 99, 16, 0) + data[24:])
    assert "1 damaged record" in report(data[:24] + struct.pack("<IIQ", 1, 16, 0) + data[24:])
    assert "cut short or damaged" in report(data[:24] + bytes(8) + data[24:])
    assert not report(data + bytes(4096))
    seeded = random.Random(1)
    for damaged in map(bytearray, [data, with_deopts] * 15):
        for _ in range(10):
            damaged[seeded.randrange(24, len(damaged))] = seeded.choice([0, 1, 255])
        report(damaged)


def test_record_keeps_an_earlier_profile_and_overwrites_nothing_else(record, program, tmp_path):
    record("deopts")
    earlier = (tmp_path / "out.prof").read_bytes()
    record("deopts")
    assert (tmp_path / "out.prof.old").read_bytes() == earlier
    (tmp_path / "notes").write_text("mine")
    done = command.jitreg("record", "-o", tmp_path / "notes", program, "deopts", status=1)
    assert "is no profile" in done.stderr and (tmp_path / "notes").read_text() == "mine"


def test_record_names_its_file_and_follows_a_wrapper_into_another_folder(program, tmp_path):
    done = command.jitreg("record", "-F", "200", "sh", "-c", 'cd / && "$0" deopts; exit 3', program,
                          cwd=tmp_path, status=3)
    path, = tmp_path.glob("jitreg-*.prof")
    assert path.name in done.stderr and Profile(path).json["interval_ns"] == 5000000


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "name the program"), (["-F", "0", "true"], 2, "from 1 to 10000"),
    (["./absent"], 127, "cannot run"),
    (["-o", "absent/out.prof", "true"], 1, "cannot write")])
def test_record_says_what_is_wrong(tmp_path, arguments, status, message):
    assert message in command.jitreg("record", *arguments, cwd=tmp_path, status=status).stderr
    assert not list(tmp_path.iterdir())
