"""The library inside someone else's process: threads, fork, unloading and system calls."""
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
    assert tools.run(host, module).stdout == "3 entries, 1 with code\n"


def test_registering_from_cpp_makes_system_calls_only_for_memory(build):
    sanitizers.skip("a sanitizer makes system calls of its own")
    done = tools.run(build("library/manners.cc", "-std=c++20"), check=False)
    if done.returncode == 77:
        tools.missing("seccomp")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
