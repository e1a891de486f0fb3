"""jitreg check, on a process and on a core."""
import pytest

from harness import command, inference, jitdumps, platforms, programs, tools

pytestmark = [platforms.on_x86_64, inference.is_built]

REPORT = """\
frame size differs at {0:#x}
  after  +0x0    push rbp
  at     +0x1    sub rsp, 0x10
  the unwind information has cfa = rsp+32
  the machine code has       cfa = rsp+16

slot\\n\\x1b[2J differs at {1:#x}
  after  +0x0    push rbp
  at     +0x1    sub rsp, 0x10
  the unwind information has rbp = [cfa-24]
  the machine code has       rbp = [cfa-16]

no frame pointer differs at {2:#x}
  after  +0x1    sub rsp, 0x10
  at     +0x5    xor ebp, ebp
  the unwind information has cfa = rbp+16
  the machine code has       cfa = rsp+32

9 functions: 3 right, 3 wrong, 2 right but for an undescribed epilogue, 1 without unwind information
"""


def report_for(start):
    return REPORT.format(*(start + 64 * i + at for i, at in [(0, 1), (1, 1), (3, 5)]))


@pytest.fixture
def process(build):
    with command.running(build("checked.c")) as running:
        yield running


def test_each_mistake_is_shown_at_its_first_instruction(process):
    done = command.jitreg("check", process.pid, status=1)
    assert (done.stdout, done.stderr) == (report_for(int(process.greeting, 16)), "")
    assert process.poll() is None


def test_a_core_gives_the_same_report(build, tmp_path):
    core = programs.dump_core(tmp_path, build("checked.c"), "crash")
    output = command.jitreg("check", core, status=1).stdout
    assert output == report_for(int(output.split("\n")[0].split()[-1], 16) - 1)


def test_right_functions_pass(process):
    assert command.jitreg("check", process.pid, "good*").stdout == "3 functions: 3 right, 0 wrong\n"


def test_rules_that_describe_no_epilogue_are_told_from_wrong_ones(process, tmp_path):
    assert command.jitreg("check", process.pid, "*no epilogue").stdout \
        == "2 functions: 0 right, 0 wrong, 2 right but for an undescribed epilogue\n"

    def verdict(code, rules):
        code = bytes.fromhex(code)
        unwinding = jitdumps.unwinding(len(code), bytes.fromhex(rules))
        path = jitdumps.write(tmp_path / "dump", unwinding, jitdumps.load(0x10000, "f", code))
        return tools.run(command.path(), "check", path, check=False).returncode

    # As Cranelift has it: push rbp; mov rbp, rsp; call rdi; mov rsp, rbp; pop rbp; ret
    framed, prologue = "55 4889e5 ffd7 4889ec 5d c3", "41 0e10 8602 43 0d06"
    assert verdict(framed, prologue) == 0
    assert verdict(framed, prologue + "46 0c0710") == 1  # A false rule for the ret.
    assert verdict("53 31db ffd7 5b c3", "41 0e10 45 0e08") == 1  # No rule for rbx.
    assert verdict("55 4889e5 5d ffd7 c3", prologue) == 1  # A call after the frame has gone.


def test_a_name_that_finds_nothing_fails(process):
    done = command.jitreg("check", process.pid, "good steps", "absent", status=1)
    assert done.stdout == "1 function: 1 right, 0 wrong\n"
    assert 'no function matches "absent"' in done.stderr


def test_the_wrong_kind_of_file_is_named(tmp_path):
    (tmp_path / "empty").write_text("")
    assert "empty" in command.jitreg("check", tmp_path / "empty", status=1).stderr
    assert "name a process id" in command.jitreg("check", status=2).stderr
