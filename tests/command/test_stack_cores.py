"""jitreg stack, on cores."""
import os
import random
import shutil
import signal
import struct

import pytest

from harness import command, platforms, programs, sanitizers, tools
from harness.stacks import call_named, line_marked, names, settle, snapshot


@pytest.fixture(autouse=True)
def small_cores():
    sanitizers.skip("a sanitizer turns cores off")


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    return programs.dump_core(tmp_path_factory.mktemp("core"), build("command/stacked.c"), "mixed",
                              "crash")


def test_a_core_has_every_thread_and_the_signal(core):
    found = snapshot(core)
    crashed, *others = found["threads"]
    assert (found["version"], found["messages"]) == (1, [])
    assert (crashed["name"], crashed["signal"]) == ("stacked", signal.SIGABRT)
    assert {"abort", "total", "checkout", "f0", "main"} <= set(names(crashed))
    assert [("idle" in names(thread), "signal" in thread) for thread in others] == [
        (True, False)] * 2
    assert all(thread["complete"] for thread in found["threads"])


def test_gdbs_core_reads_as_the_process_does(build, start_program, tmp_path):
    pid = settle(start_program(build("command/stacked.c"), "mixed").pid)
    live = snapshot(pid)["threads"]
    tools.run(tools.gdb(), "-nx", "-batch", "-p", settle(pid), "-ex", f"gcore {tmp_path}/saved")
    assert [thread["frames"] for thread in snapshot(tmp_path / "saved")["threads"]] == [
        thread["frames"] for thread in live]


def test_a_compressed_core_reads_the_same_and_leaves_no_file(core, tmp_path):
    packed = tmp_path / "core.zst"
    tools.run(tools.tool("zstd"), "-1", core, "-o", packed)
    assert command.jitreg("stack", packed, env={"TMPDIR": str(tmp_path)}).stdout == command.jitreg(
        "stack", core).stdout
    assert list(tmp_path.iterdir()) == [packed]
    os.truncate(packed, packed.stat().st_size // 2)
    assert "is cut short" in tools.run(command.path(), "stack", packed, check=False).stderr
    tools.run(tools.tool("zstd"), "-f", programs.DEMO, "-o", packed)
    assert "holds no core" in command.jitreg("stack", packed, status=1).stderr


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_only_the_file_that_the_core_has_is_used(build, tmp_path, build_id):
    def library(*options):
        return build("command/relay.c", "-shared", "-fPIC", f"-Wl,--build-id={build_id}", *options,
                     link=None, sanitized=False)

    def has_relay(*options):
        found = snapshot(moved, *options)
        thread, = found["threads"]
        if found["messages"]:
            assert found["messages"][0].startswith(f"nothing is known of {path}: ")
            assert names(thread)[-2:] == ["rest", None]
            assert thread["end"] == "the file with its unwind rules was not found"
            return False
        assert call_named(thread, "relay")["line"] == line_marked("command/relay.c", "relay")
        return thread["complete"]

    program, path = build("command/stacked.c"), tmp_path / "relay.so"
    shutil.copy2(library(), path)
    (tmp_path / "moved").mkdir()
    moved = programs.dump_core(tmp_path, program, path, "crash").rename(tmp_path / "moved/core")
    assert has_relay()
    shutil.copy(library("-Drelay=impostor_with_a_long_name", "-DPADDING=99"), path)
    os.utime(path, (0, 0))
    assert not has_relay()
    path.unlink()
    assert not has_relay()

    kept = tmp_path / "root" / path.relative_to("/")
    kept.parent.mkdir(parents=True)
    shutil.copy2(library(), kept)
    assert has_relay("--sysroot", tmp_path / "root")
    os.utime(kept, (1 << 33, 1 << 33))
    assert has_relay("--sysroot", tmp_path / "root") == (build_id != "none")
    shutil.copy2(library(), moved.with_name("relay.so"))
    assert has_relay() == (build_id != "none")


def test_a_core_without_the_files_headers_still_tells_builds_apart(build, tmp_path):
    def library(*options):
        return build("command/relay.c", "-shared", "-fPIC", *options, link=None, sanitized=False)

    path = shutil.copy2(library(), tmp_path / "relay.so")
    core = programs.dump_core(tmp_path, "sh", "-c", 'echo 3 >/proc/self/coredump_filter; exec "$@"',
                              "sh", build("command/stacked.c"), path, "crash")
    assert "relay" in names(snapshot(core)["threads"][0])
    shutil.copy(library("-DPADDING=99"), path)
    os.utime(path, (0, 0))
    assert "it is another build" in snapshot(core)["messages"][0]


def test_a_core_that_is_cut_short_says_so(core, tmp_path):
    cut = tmp_path / "cut"
    cut.write_bytes(core.read_bytes()[:100000])
    done = command.jitreg("stack", cut)
    assert "is cut short; check 'ulimit -c'" in done.stderr
    assert "The stack ends here, because the core is cut short." in done.stdout


@platforms.on_x86_64
def test_the_architecture_is_the_cores(build, tmp_path):
    """qemu's core names no files, so the walk ends at the first native frame."""
    platform = platforms.Platform("aarch64", build)
    tools.run(tools.tool("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "-cpu",
              platforms.AARCH64_CPU, platform.build("command/stacked.c"), "faulty", "crash",
              check=False, cwd=tmp_path, preexec_fn=programs.allow_cores)
    found = snapshot(next(tmp_path.glob("qemu_*.core")))
    assert found["architecture"] == "aarch64"
    assert names(found["threads"][0]) == [None, "f1", None]
    for path in tmp_path.glob("*core*"):
        path.unlink()


def test_damage_gives_no_crash_and_no_loop(core, tmp_path):
    """Changes words of the headers, the notes, the stack and the images."""
    damaged, data, chance = shutil.copy(core, tmp_path), core.read_bytes(), random.Random(1)
    image, sp = data.index(b"JRDO"), int(snapshot(core)["threads"][0]["frames"][0]["sp"], 16)
    segments = struct.iter_unpack("<2I6Q", data[64:64 + 56 * struct.unpack_from("<H", data, 56)[0]])
    stack = next(offset + sp - start for _, _, offset, start, _, size, *_ in segments
                 if 0 <= sp - start < size)
    places = [(64, 4000), (stack, 6000), (image - 3000, 6000), (data.index(b"ELIFCORE"), 1000)]
    with open(damaged, "r+b", buffering=0) as file:
        for start, size in places * 25:
            for _ in range(chance.choice([1, 8])):
                word = chance.choice([0, 8, sp, 1 << 40, 2**64 - 1, chance.getrandbits(64)])
                place = start + chance.randrange(size) & -8
                os.pwrite(file.fileno(), struct.pack("<Q", word), place)
            assert tools.run(command.path(), "stack", "--no-lines", damaged,
                             check=False).returncode in (0, 1)
            os.pwrite(file.fileno(), data[start - 8:start + size + 8], start - 8)
