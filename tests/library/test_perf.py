"""The perf map and the jitdump: as files, and through a real perf."""
import collections
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import command, platforms, programs, sanitizers, tools

MANY = [f"f{i}" for i in range(5000)]
SPINS = {f"spin{i}" for i in range(4)}
Load = collections.namedtuple("Load", "name start code")


def loads_in(path):
    data = Path(path).read_bytes()
    magic, version, at, _, _, pid = struct.unpack_from("<6I", data)
    assert (magic, version, Path(path).name) == (0x4a695444, 1, f"jit-{pid}.dump")
    loads = []
    while any(data[at:at + 8]):
        kind, size = struct.unpack_from("<II", data, at)
        if kind == 0:
            start, code_size = struct.unpack_from("<QQ", data, at + 32)
            name, code = data[at + 56:at + size].split(b"\0", 1)
            assert len(code) == code_size
            loads.append(Load(name.decode("latin-1"), start, code))
        at += size
    assert at <= len(data) and not any(data[at:])
    return loads


class Files:
    """Those of one process."""

    def __init__(self, folder, pid):
        self.map = Path(f"/tmp/perf-{pid}.map")
        self.dump = folder / f"jit-{pid}.dump"

    def in_map(self):
        *lines, rest = self.map.read_bytes().decode("latin-1").split("\n")
        assert not rest
        return [re.fullmatch("[0-9a-f]+ [0-9a-f]+ (.*?) *", line)[1] for line in lines]

    def in_dump(self):
        return [load.name for load in loads_in(self.dump)]

    def names(self):
        assert self.in_map() == self.in_dump()
        return self.in_map()


@pytest.fixture
def files_of(tmp_path):
    made = []

    def files(pid, folder=tmp_path):
        made.append(Files(folder, pid))
        return made[-1]

    yield files
    for each in made:
        each.map.unlink(missing_ok=True)


@pytest.fixture
def start(build, tmp_path, files_of):
    def start(scenario, link="shared", **variables):
        process = subprocess.Popen(
            [build("library/perf-files.c", link=link), scenario], cwd=tmp_path, text=True,
            env={**os.environ, "JITREG": "perfmap,jitdump", **variables},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process.files = files_of(process.pid, Path(variables.get("JITREG_DIR", tmp_path)))
        return process

    return start


def finish(process, status=0):
    output, errors = process.communicate(timeout=60)
    assert process.returncode == status, errors
    return output, errors


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.readline()


@pytest.mark.parametrize("link", ["shared", "static"])
def test_late_outputs_get_the_code_that_is_still_there(start, link):
    process = start("late", link=link, JITREG="")
    assert finish(process) == ("", "")
    assert process.files.names() == ["f0", "f2", "f3"]
    for path in process.files.map, process.files.dump:
        assert path.stat().st_mode & 0o777 == 0o600
    assert process.files.dump.read_bytes().endswith(loads_in(process.files.dump)[-1].code)


def test_jitreg_dir_moves_the_dump(start, tmp_path):
    (tmp_path / "a folder").mkdir()
    process = start("many", JITREG_DIR=str(tmp_path / "a folder"))
    finish(process)
    assert process.files.names() == MANY


def test_a_killed_program_leaves_every_function(start):
    process = start("killed")
    finish(process, -signal.SIGKILL)
    assert process.files.names() == MANY


def test_a_forked_child_has_its_own_files_with_the_inherited_code(start, files_of):
    process = start("fork")
    child = files_of(int(finish(process)[0]))
    assert process.files.names() == ["f0", "f1", "f3"]
    assert child.names() == ["f0", "f1", "f2"]


def test_no_name_outlives_an_exec(start):
    process = start("exec")
    errors = finish(process)[1]
    for path in process.files.map, process.files.dump:
        if "user.jitreg" not in os.listxattr(path):
            tools.missing(f"extended attributes in {path.parent}")
    assert not errors
    assert process.files.names() == ["f0", "f1", "f2", "f3"]


@pytest.mark.parametrize("which, kind", [("map", "symlink"), ("map", "link"), ("dump", "symlink"),
                                         ("dump", "file")])
def test_another_writers_file_is_refused_and_nothing_is_half_done(start, tmp_path, which, kind):
    process = start("enable", JITREG="")
    assert process.stdout.readline() == "ready\n"
    taken = getattr(process.files, which)
    if kind == "symlink":
        taken.symlink_to(tmp_path / "target")
    taken.write_text("theirs")
    if kind == "link":
        os.link(taken, f"{taken}.link")
    assert f"{taken.name}: another file has that name" in go_on(process)
    assert process.stdout.readline() == "ready\n"
    assert taken.read_text() == "theirs"
    assert [path for path in (process.files.map, process.files.dump) if path.exists()] == [taken]
    taken.unlink()
    Path(f"{taken}.link").unlink(missing_ok=True)
    assert finish(process) == ("enabled\n", "")
    assert process.files.names() == ["f0"]


def test_a_cut_dump_is_given_up_and_a_cut_map_is_written_again(start):
    process = start("pause")
    assert process.stdout.readline() == "ready\n"
    process.files.map.write_text("1 1 theirs")
    process.files.dump.write_text("theirs")
    assert re.fullmatch("jitreg: the jitdump .*another writer has changed it\n", finish(process)[1])
    assert process.files.dump.read_text() == "theirs"
    assert set(process.files.in_map()) == {"theirs", *MANY}


def test_no_file_is_written_through_a_mapping_so_none_can_raise_sigbus(start, tmp_path):
    process = start("pause", JITREG="perfmap,jitdump,profile")
    assert process.stdout.readline() == "ready\n"
    mappings = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    assert [line.split()[1] for line in mappings if re.search(r"\.(map|dump|prof)$", line)] == [
        "r-xp"]
    for path in process.files.map, *tmp_path.iterdir():
        os.truncate(path, 0)
    assert finish(process)[1].count("another writer has changed it") == 2


@pytest.mark.parametrize("variables, names", [
    ({}, ["theirs0", "f0", "theirs1", "f1", "theirs2", "f2"]),
    ({"WE_ARE_FIRST": "1"}, ["f0", "theirs1", "f1", "theirs2", "f2"])])
def test_the_map_is_shared_with_a_writer_that_appends(start, variables, names):
    process = start("share", MODE="a", **variables)
    assert finish(process) == ("", "")
    assert process.files.in_map() == names


def test_the_map_is_left_to_a_writer_that_would_write_over_our_lines(start):
    process = start("share", MODE="w")
    assert "another writer" in finish(process)[1]
    assert process.files.in_map() == ["theirs0", "theirs1", "theirs2"]


def test_the_map_is_shared_with_cpython(files_of):
    script = ("import ctypes, os, struct, sys\n"
              "name = ctypes.create_string_buffer(b'ours')\n"
              "code = struct.pack('4Q', 4096, 1, 0, ctypes.addressof(name)).ljust(1024, b'\\0')\n"
              "sizes = struct.pack('8I', 32, 152, 16, 16, 32, 40, 40, 24)\n"
              "def before(): pass\n"
              "def after(): pass\n"
              "before()\n"
              "assert not ctypes.CDLL(sys.argv[1]).jitreg_add_sized(code, 1, sizes)\n"
              "after()\n"
              "print(os.getpid())\n")
    sanitizers.skip("Python cannot load a library that has a sanitizer")
    python = tools.tool(os.environ.get("PYTHON_WITH_PERF"), "python3.15")
    done = tools.run(python, "-X", "perf", "-c", script,
                     programs.LIBRARIES / "libjitreg.so", env={**os.environ, "JITREG": "perfmap"})
    names = files_of(int(done.stdout)).in_map()
    assert not done.stderr
    assert [name for name in names if re.search("before|ours|after", name)][-3:] == [
        "py::before:<string>", "ours", "py::after:<string>"]


def test_the_dumps_memory_stays_bounded_under_churn(start):
    sanitizers.skip("a sanitizer keeps freed memory")
    process = start("churn", JITREG="jitdump")
    growth, errors = finish(process)
    process.files.dump.unlink()
    assert int(growth) < 1024 and not errors


def test_a_limit_on_file_size_turns_the_outputs_off_at_a_whole_function(start):
    process = start("limited")
    assert finish(process)[1].count("File too large") == 2
    for names in process.files.in_map(), process.files.in_dump():
        assert 100 < len(names) < len(MANY) and names == MANY[:len(names)]


def test_saying_so_raises_no_signal_if_stderr_is_past_the_limit_or_a_closed_pipe(build, tmp_path):
    read_end, closed_pipe = os.pipe()
    os.close(read_end)
    (tmp_path / "log").write_bytes(bytes(100000))
    with (tmp_path / "log").open("ab") as log, open(closed_pipe, "wb") as pipe:
        for errors in log, pipe:
            subprocess.run([build("library/perf-files.c"), "limited"], cwd=tmp_path, stderr=errors,
                           env={**os.environ, "JITREG": "jitdump"}, check=True, timeout=60)


def test_a_full_disk_turns_the_dump_off_and_the_program_goes_on(build, tmp_path):
    (tmp_path / "small").mkdir()
    # Root needs no user namespace, and could not have one in a chroot.
    in_small_disk = [tools.tool("unshare"), "-rm" if os.geteuid() else "-m", "sh", "-c",
                     'mount -t tmpfs -o size=200k none small && "$@"', "sh"]
    if tools.run(*in_small_disk, "true", cwd=tmp_path, check=False).returncode:
        tools.missing("the right to make private mounts")
    done = tools.run(*in_small_disk, "sh", "-c", '"$0" many && cp small/* .',
                     build("library/perf-files.c"),
                     cwd=tmp_path, env={**os.environ, "JITREG": "jitdump", "JITREG_DIR": "small"})
    assert re.fullmatch("jitreg: the jitdump output is off: .*No space left.*\n", done.stderr)
    names = [load.name for load in loads_in(*tmp_path.glob("*.dump"))]
    assert len(names) > 100 and names == MANY[:len(names)]


def test_a_descriptor_that_the_program_has_reused_is_left_alone(start, tmp_path):
    assert finish(start("descriptors"))[1].count("has closed its descriptor") == 2
    assert (tmp_path / "own").read_bytes() == b""


def test_odd_names_stay_whole_and_unreadable_code_keeps_its_name(start):
    process = start("odd")
    finish(process)
    rest = ['a "b"; \xff', "n" * 65535]
    assert process.files.in_map() == ["two\\nlines", "f", *rest]
    assert b" f  \n" in process.files.map.read_bytes()  # perf skips shorter names.
    assert process.files.in_dump() == ["two\nlines", "f", *rest]
    assert [load.code for load in loads_in(process.files.dump)] == [
        b"\xaa" * 16, b"\xaa" * 8 + bytes(8), bytes(16), b"sixteen bytes..."]


def test_code_without_rules_needs_no_slack_and_a_bad_description_is_refused(start):
    assert finish(start("slack"))[0].startswith("0 1 jitreg_perf_slack: start and bytes are NULL")


def test_identical_functions_differ_in_the_dump_and_convert_gets_them_right(start, tmp_path):
    process = start("dense")
    finish(process)
    assert len({load.code for load in loads_in(process.files.dump)}) == 4
    command.jitreg("convert", process.files.dump, "-o", tmp_path / "out")
    symbols = tools.run(tools.tool("nm"), "-nS", tmp_path / "out").stdout
    starts, sizes, _, names = zip(*map(str.split, symbols.splitlines()))
    assert list(names) == sorted(SPINS) and len(set(sizes)) == 1
    assert int(starts[3], 16) - int(starts[0], 16) == 3 * int(sizes[0], 16)


@pytest.fixture
def perf(tmp_path):
    def perf(*arguments, check=True, **variables):
        return tools.run(tools.tool(os.environ.get("PERF"), "perf"), *arguments, cwd=tmp_path,
                         check=check, env={**os.environ, "HOME": str(tmp_path), **variables})

    if perf("record", "-e", "cpu-clock:u", "-o", "trial.data", "true", check=False).returncode:
        tools.missing("the right to use perf record")
    return perf


@pytest.fixture
def record(perf, build, files_of, tmp_path):
    """Gives (the thread's name, the stack) for each sample that is in no native library."""
    def record(scenario, output, *options):
        perf("record", "-e", "cpu-clock:u", "-F", "500", "-k", "1", "-o", "perf.data", *options,
             build("library/perf-files.c"), scenario, JITREG=output)
        if output == "jitdump":
            os.rename(tmp_path / "perf.data", tmp_path / "raw.data")
            perf("inject", "--jit", "-i", "raw.data", "-o", "perf.data")
        text = perf("script", "-F", "comm,pid,ip,sym,dso", *["--no-inline"] * bool(options)).stdout
        samples = []
        for sample in text.strip().split("\n\n" if options else "\n"):
            thread, pid, rest = sample.split(None, 2)
            frames = re.findall(r"[0-9a-f]+ (.*) \((.*)\)", rest)
            files_of(pid)
            if thread in SPINS and frames and re.search(r"jitted|\.map|unknown|anon", frames[0][1]):
                samples.append((thread, [name for name, _ in frames]))
        assert {thread for thread, _ in samples} == SPINS
        return samples

    return record


@pytest.mark.parametrize("scenario, output", [
    ("dense", "perfmap"), ("dense", "jitdump"), ("reused", "jitdump")])
def test_perf_gives_each_sample_the_right_name(record, scenario, output):
    assert all(stack == [thread] for thread, stack in record(scenario, output))


@pytest.mark.parametrize("scenario", ["spaced", "reused"])
def test_perf_unwinds_to_main_without_frame_pointers(record, scenario):
    for thread, stack in record(scenario, "jitdump", "--call-graph", "dwarf,4096"):
        assert stack[:2] == [thread, "burn"] and "main" in stack
        assert stack.count("descend") == int(thread[-1]) + 1


def test_perf_report_and_annotate_show_the_lines(record, perf, tmp_path):
    for name in "spin", "inner":
        (tmp_path / f"{name}.js").write_text("".join(f"{name} line {i}\n" for i in range(1, 30)))
    record("dense", "jitdump")
    text = perf("report", "--stdio", "--sort", "sym,srcline", "-S", ",".join(SPINS)).stdout
    rows = set(re.findall(r"\] (spin\d) +(\S+)", text))
    hot = {(name, line) for name in SPINS for line in ("spin.js:11", "inner.js:21")}
    assert hot <= rows and {line for _, line in rows - hot} <= {"spin.js:10", "spin.js:13"}
    text = perf("annotate", "--stdio", "-l", "spin1").stdout
    assert re.search(r"(dec|subs) .*spin.js:11.*(dec|subs) .*inner.js:21", text, re.S) or (
        re.search(r"spin line 11.*(dec|subs) .*inner line 21.*(dec|subs) ", text, re.S)), text


@platforms.on_x86_64
def test_perf_unwinds_through_the_example_language(perf, tmp_path):
    (tmp_path / "sum.tiny").write_text(
        "fn step(x) { return x / 2; }\n"
        "fn run(n) { while 0 < n { step(2 * n); n = n - 1; } return 0; }\n"
        "run(10000000); run(1);\n")
    perf("record", "-e", "cpu-clock:u", "-F", "500", "-k", "1", "--call-graph", "dwarf,4096",
         "-o", "perf.data", programs.tiny(), "sum.tiny", JITREG="jitdump")
    perf("inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    text = perf("script", "-i", "jit.data", "-F", "ip,sym", "--no-inline").stdout
    stacks = [sample.split()[1::2] for sample in text.split("\n\n")]
    stacks = [stack for stack in stacks if stack[:1] == ["step"]]
    assert stacks and all(stack[1] == "run" and "main" in stack for stack in stacks)
