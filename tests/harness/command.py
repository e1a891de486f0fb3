"""Runs the jitreg command, and programs for it to look at."""
import contextlib
import subprocess

from . import tools

PATH = tools.BUILD / "tools" / "jitreg"


def path():
    if not PATH.exists():
        tools.missing("the jitreg command")
    return PATH


def jitreg(*arguments, status=0, **options):
    done = tools.run(path(), *arguments, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@contextlib.contextmanager
def running(*command):
    """Gives a process that has printed its first line, as `greeting`, and waits on its input."""
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        try:
            process.greeting = process.stdout.readline().strip()
            yield process
        finally:
            process.kill()
