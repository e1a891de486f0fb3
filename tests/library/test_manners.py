"""The library inside someone else's process: threads, unloading, stack and memory."""
import os
import shutil

import pytest

from harness import programs, sanitizers, tools


def test_threads_do_not_race(build):
    library = programs.library("tsan", "CFLAGS=-g -O1 -fsanitize=thread")
    program = build("library/threads.c", "-fsanitize=thread", library, link=None, sanitized=False)
    # ThreadSanitizer cannot place its memory where addresses are as random as in new kernels.
    assert tools.run(tools.tool("setarch"), "-R", program, "race").stderr == ""


def test_a_child_can_register_though_another_thread_was_doing_so_at_the_fork(build):
    tools.run(build("library/threads.c"), "fork")


def assert_kept_functions_are_named(debugger):
    kept = debugger.value("kept")
    assert [found[0] for found in debugger.describe([kept + 64 * i for i in range(4)])] == [
        "f1", "f2", "f3", "f4"]


def test_a_core_is_whole_while_other_threads_are_in_the_library(debugger, build, tmp_path):
    debugger.load(build("library/threads.c"))
    debugger.open_core(programs.dump_core(tmp_path, build("library/threads.c"), "crash"))
    assert_kept_functions_are_named(debugger)


def test_an_attach_finds_all_while_threads_are_in_the_library(debugger, build, start_program):
    program = start_program(build("library/threads.c"), "endless")
    debugger.load(build("library/threads.c"))
    for _ in range(3):
        debugger.attach(program.pid)
        assert_kept_functions_are_named(debugger)
        debugger.detach()


@pytest.mark.parametrize("link", ["shared", "static"])
def test_closing_a_module_leaves_a_whole_list_and_its_registered_code(build, link):
    module = build("library/unloaded.c", "-DMODULE", "-shared", "-fPIC", link=link)
    host = build("library/unloaded.c", "-Wl,--export-dynamic-symbol=__jit_debug_descriptor",
                 link=None)
    assert tools.run(host, module).stdout == "4 entries, 1 with code\n"


def test_registering_from_cpp_makes_system_calls_only_for_memory(build):
    sanitizers.skip("a sanitizer makes system calls of its own")
    done = tools.run(build("library/manners.cc", "-std=c++20"), check=False)
    if done.returncode == 77:
        tools.missing("seccomp")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_any_number_of_modules_with_the_static_library_can_be_open(build, tmp_path):
    module = build("library/unloaded.c", "-DMODULE", "-shared", "-fPIC", link="static")
    assert "STATIC_TLS" not in tools.run(tools.tool("readelf"), "-d", module).stdout
    copies = [shutil.copy(module, tmp_path / f"{i}.so") for i in range(40)]
    assert tools.run(build("library/unloaded.c", link=None), "--together", *copies).stdout == "40\n"


def test_a_closed_module_stays_for_as_long_as_the_unwinder_calls_it(build):
    module = build("library/unloaded.c", "-DMODULE", "-shared", "-fPIC", link="static")
    tools.run(build("library/unloaded.c", link=None), module,
              env={**os.environ, "JITREG": "unwinder"})


@pytest.fixture
def with_every_output(tmp_path, remove_perf_maps):
    return {"cwd": tmp_path, "env": {**os.environ, "JITREG": "perfmap,jitdump,unwinder,profile"}}


@pytest.mark.parametrize("source", ["", "signals"])
@pytest.mark.parametrize("arguments, failures", [([], 0), (["limited"], 3)])
def test_an_add_needs_6_kib_of_stack_with_inference_and_every_output(
        build, with_every_output, source, arguments, failures):
    sanitizers.skip("a sanitizer's frames are larger")
    with_every_output["env"]["JITREG_PROFILE_SOURCE"] = source
    # A lazy loader's stub saves every vector register on the stack.
    done = tools.run(build("library/painted-stack.c", "-Wl,-z,now"), *arguments,
                     **with_every_output)
    assert done.stderr.count("File too large") == len(done.stderr.splitlines()) == failures
    assert 2048 < int(done.stdout) <= 6 * 1024


@pytest.mark.parametrize("source, scenario", [
    ("profiled.c", "deopts"), ("profiled.c", "fork"), ("library/perf-files.c", "odd"),
    ("library/throws.cc", "handler_in_jit_code")])
def test_valgrind_finds_nothing(build, with_every_output, source, scenario):
    sanitizers.skip("valgrind cannot run a program that has a sanitizer")
    # Now and then valgrind calls the live frame of the loader's lazy stub invalid.
    with_every_output["env"]["LD_BIND_NOW"] = "1"
    done = tools.run(tools.tool("valgrind"), "-q", "--leak-check=full", "--error-exitcode=1",
                     build(source), scenario, **with_every_output)
    assert not done.stderr
