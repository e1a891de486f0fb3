"""Each feature makes only the system calls that docs/system-calls.md lists for it."""
import os
import re

import pytest

from harness import platforms, sanitizers, tools

pytestmark = platforms.on_x86_64
TABLE = (tools.SOURCE / "docs" / "system-calls.md").read_text().partition("## By feature")[2]
ROWS = dict(re.findall(r"^\| (\w[^|]*) \| (.*) \|$", TABLE, re.M))
NO_SECCOMP = 77


def calls_of(feature):
    """A row includes the rows that it names."""
    words = set(re.findall(r"`(\w+)`", ROWS[feature])) - {"malloc", "dlopen", "pthread_create"}
    return words.union(*(calls_of(other) for other in ROWS
                         if other != feature and re.search(rf"\b{other}\b", ROWS[feature])))


def numbers_of(features):
    macros = tools.run("cc", "-dM", "-E", "-include", "sys/syscall.h", "-xc", "/dev/null").stdout
    numbers = dict(re.findall(r"__NR_(\w+) (\d+)", macros))
    return [numbers[name] for name in {"exit_group"}.union(*map(calls_of, features))]


@pytest.fixture
def filtered(build, tmp_path, remove_perf_maps):
    sanitizers.skip("a sanitizer makes system calls of its own")

    def run(mode, *features, **variables):
        variables["MALLOC_ARENA_MAX"] = "1"  # For further arenas, glibc reads /proc and /sys.
        done = tools.run(build("library/filtered.c"), mode, *numbers_of(["Always", *features]),
                         check=False, cwd=tmp_path, env={**os.environ, **variables})
        if done.returncode == NO_SECCOMP:
            tools.missing("seccomp")
        return done

    return run


@pytest.mark.parametrize("mode, features, variables", [
    ("plain", [], {}),
    ("walking", ["Walks"], {}),
    ("plain", ["Unwinder"], {"JITREG": "unwinder"}),
    ("plain", ["Jitdump"], {"JITREG": "jitdump"}),
    ("plain", ["Perf map", "Jitdump"], {"JITREG": "perfmap,jitdump"}),
    ("plain", ["Profile by perf events"], {"JITREG": "profile", "JITREG_PROFILE_SOURCE": "perf"}),
    ("plain", ["Profile by signals"], {"JITREG": "profile"})])
def test_a_feature_makes_only_its_listed_calls(filtered, mode, features, variables):
    done = filtered(mode, *features, **variables)
    if "cannot open a perf event" in done.stderr:
        tools.missing("the right to use perf events")
    assert (done.returncode, done.stderr) == (0, "")


def test_the_filter_does_kill_for_a_call_that_is_not_listed(filtered):
    assert filtered("plain", JITREG="jitdump").returncode < 0


def test_a_sandboxed_host_gets_only_calls_for_memory_whatever_the_environment_says(filtered,
                                                                                   tmp_path):
    done = filtered("sandboxed", JITREG="perfmap,jitdump,unwinder,nonsense",
                    JITREG_PROFILE="early.prof")
    assert done.returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["early.prof"]
