"""Forks: the program's own handlers, signal handlers, and the files of children."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import command, platforms, sanitizers, tools

EVERY_FILE = "perfmap,jitdump,profile"
pytestmark = pytest.mark.usefixtures("remove_perf_maps")


@pytest.fixture
def program(build):
    sanitizers.skip("a sanitizer's own locks and threads do not survive these forks")
    return build("library/forks.c")


def names_in_map(pid):
    return [line.split()[2] for line in Path(f"/tmp/perf-{pid}.map").read_text().splitlines()]


@pytest.mark.parametrize("options", [[], ["-DEARLY"]])
def test_a_fork_does_not_deadlock_with_the_programs_own_lock_in_either_order(build, options):
    sanitizers.skip("a sanitizer's own locks and threads do not survive these forks")
    tools.run(build("library/forks.c", *options, link="static"), "lock")


def test_nor_does_it_with_musl(build):
    platform = platforms.Platform("musl", build)
    platform.run(platform.build("library/forks.c", "-DEARLY"), "lock", ONE_COMPILER="1")


def test_a_fork_does_not_wait_for_itself_with_musl(build):
    platform = platforms.Platform("musl", build)
    assert int(platform.run(platform.build("library/forks.c", "-DEARLY"), "sleeps").stdout) < 50


def allocator(name):
    sanitizers.skip("a sanitizer has its own allocator")
    path = tools.run("cc", f"-print-file-name={name}").stdout.strip()
    return path if os.path.isabs(path) else tools.missing(name)


@pytest.mark.parametrize("name", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_nor_with_an_allocator_that_locks_itself_for_the_fork(build, name):
    preloaded = {**os.environ, "LD_PRELOAD": allocator(name)}
    for _ in range(5):
        tools.run(build("library/threads.c"), "fork", env=preloaded, timeout=30)
    tools.run(build("library/forks.c", "-DEARLY", link="static"), "lock", timeout=30,
              env={**preloaded, "ONE_COMPILER": "1"})


def test_nor_with_one_in_the_program_that_is_first_used_after_we_are_loaded(build):
    program = build("library/threads.c", "-Wl,-u,malloc", allocator("libjemalloc_pic.a"), "-lm")
    for _ in range(5):
        tools.run(program, "fork", timeout=30)


def test_a_signal_handler_can_fork_in_the_middle_of_an_add(program):
    tools.run(program, "signal")


def test_such_a_child_writes_to_its_own_files_only(program, tmp_path):
    process = subprocess.Popen([program, "signal"], cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, env={**os.environ, "JITREG": EVERY_FILE})
    count, errors = process.communicate(timeout=100)
    assert (process.returncode, errors) == (0, "")
    assert names_in_map(process.pid) == [f"f{i}" for i in range(int(count))]
    children = {int(path.stem[4:]) for path in tmp_path.glob("*.dump")} - {process.pid}
    assert len(children) >= 20 and all(names_in_map(child)[-1] == "spin0" for child in children)


def test_a_child_that_only_executes_leaves_no_file(program, tmp_path):
    done = tools.run(program, "exec", cwd=tmp_path, env={**os.environ, "JITREG": EVERY_FILE})
    assert len(list(tmp_path.iterdir())) == 2 and not done.stderr
    assert not any(Path(f"/tmp/perf-{child}.map").exists() for child in done.stdout.split())


@pytest.mark.parametrize("variables", [{}, {"JITREG_PROFILE_SOURCE": "signals"}, {"IDLE": "1"}])
def test_a_child_that_runs_on_gets_its_files_with_no_call(program, tmp_path, variables):
    with subprocess.Popen([program, "worker"], cwd=tmp_path, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE,
                          env={**os.environ, "JITREG": EVERY_FILE, **variables}) as process:
        child = int(process.stdout.readline())
        profile = tmp_path / f"jitreg-{child}.prof"
        while not profile.exists() or b"spin0" not in profile.read_bytes():
            assert process.poll() is None
            time.sleep(0.02)
    assert names_in_map(child) == ["spin0"]
    assert b"spin0" in (tmp_path / f"jit-{child}.dump").read_bytes()
    assert "IDLE" in variables or "spin0" in command.jitreg("report", profile).stdout
