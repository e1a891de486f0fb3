"""Runs every console transcript of docs/tutorial.md, in order, and compares what it prints."""
import os
import re
import shlex
import shutil

from harness import command, programs, sanitizers, tools

BATCH_OPTIONS = {"gdb": (["-nx", "-batch"], "-ex"), "lldb": (["--no-lldbinit", "--batch"], "-o")}


def sessions():
    """Each shell command, with what is typed into its debugger, and the lines that it shows."""
    text = (tools.SOURCE / "docs" / "tutorial.md").read_text()
    if not tools.gdb_reads_xml():  # Then it knows system calls only by their numbers.
        text = text.replace("syscall exit_group", "syscall 231")
    for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
        for session in re.split(r"^\$ ", block, flags=re.M)[1:]:
            line, *rest = session.splitlines()
            typed = [re.fullmatch(r"\((gdb|lldb)\) (.*)", shown) for shown in rest]
            yield line, [match[2] for match in typed if match], [
                "..." if match else shown for match, shown in zip(typed, rest)]


def in_batch_mode(line, typed):
    def with_options(debugger):
        options, run = BATCH_OPTIONS[debugger[0]]
        commands = [word for text in typed for word in (run, text)]
        return shlex.join([debugger[0], *options, *commands])

    return re.sub(r"\b(gdb|lldb)\b", with_options, line, count=1) if typed else line


def pattern(line):
    """Addresses differ, and so do the numbers of frames, with the C library and the compiler."""
    if line == "...":
        return r"(?:.*\n)*?"
    line = re.sub(r"^#\d+ +", "FRAME", line)
    line = re.escape(re.sub("0x[0-9a-f]+", "ADDRESS", line))
    return (line.replace("ADDRESS", "0x[0-9a-f]+").replace("FRAME", r"#\d+ +")
            .replace(r"\.\.\.", ".*") + r"\n")


def test_the_transcripts_are_true(tmp_path):
    shutil.copy(tools.SOURCE / "examples" / "tiny" / "shop.tiny", tmp_path)
    (tmp_path / "bin").mkdir()
    for name, target in dict(tiny=programs.tiny(), jitreg=command.path(), gdb=tools.gdb()).items():
        (tmp_path / "bin" / name).symlink_to(target)
    environment = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
                   "LLDB": tools.lldb()}
    everything = list(sessions())
    assert len(everything) >= 10
    for line, typed, shown in everything:
        if sanitizers.NAMES and "core" in " ".join([line, *typed]).split():
            continue  # gcore would write out the terabytes that a sanitizer reserves.
        output = tools.run("sh", "-c", in_batch_mode(line, typed) + " 2>&1", cwd=tmp_path,
                           env=environment).stdout
        lines = [text for text, before in zip(shown, [None, *shown]) if not text == before == "..."]
        assert re.match("".join(map(pattern, lines)), output), f"{line}:\n{output}"
