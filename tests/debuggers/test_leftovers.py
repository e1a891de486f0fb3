"""However a debugger or the command ends, none of its temporary files stay behind."""
import os
import resource
import signal
import time

import pytest

from harness import command, plugins


def is_emptied(folder):
    deadline = time.monotonic() + 60
    while list(folder.glob("jitreg*")) and time.monotonic() < deadline:
        time.sleep(0.01)
    return not list(folder.glob("jitreg*"))


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "it's $(temporary)"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def test_the_plugins_files_go_when_the_user_quits(debugger_name, build, tmp_path, temporary):
    shell = "shell" if debugger_name == "gdb" else "platform shell"
    output = plugins.transcript(
        plugins.launcher(debugger_name), tmp_path,
        ["break stop_here" if debugger_name == "gdb" else "breakpoint set -n stop_here", "run",
         f"{shell} find '{tmp_path}' -name 'jit-*'", "kill", "quit"],
        plugins.scripted(build), "add:0", "stop")
    assert f"{temporary}/jitreg-" in output
    assert is_emptied(temporary)


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_the_plugins_files_go_when_the_debugger_is_killed_and_its_program_lives_on(
        debugger_name, start_debugger, start_program, build, temporary, ending):
    program = start_program(plugins.scripted(build), "source:a.js:text", "wait", "add:0", "stop",
                            "wait")
    debugger = start_debugger(debugger_name, launcher=plugins.launcher(debugger_name))
    debugger.attach(program.pid)
    debugger.break_name("stop_here")
    plugins.release(program)
    debugger.cont()
    assert list(temporary.glob("jitreg-*/jit-*")) and list(temporary.glob("jitreg-*/*/a.js"))
    debugger.detach()
    os.killpg(debugger.process.pid, getattr(signal, ending))
    # A debugger that catches the signal acts on it once the driver has returned.
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), debugger.requests)
    assert is_emptied(temporary)


def test_a_conversion_that_a_signal_ends_leaves_no_part_of_its_output(tmp_path):
    def allow_small_files():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "map").write_text("10000 8 a\n")
    command.jitreg("convert", "map", "-o", "out", cwd=tmp_path, preexec_fn=allow_small_files,
                   status=-signal.SIGXFSZ)
    assert os.listdir(tmp_path) == ["map"]
