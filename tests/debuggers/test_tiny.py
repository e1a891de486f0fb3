"""The example language computes the same in each tier, and debuggers follow its code."""
import json
import os
import random

import pytest

from harness import programs, stacks, tools
from harness.command import jitreg
from harness.programs import tiny

SHOP = tools.SOURCE / "examples" / "tiny" / "shop.tiny"
NESTED = """\
fn third(x) { let kept = x + 1; return 7 + x / 3 + kept; }
fn middle(a, b) { return b * (1 + third(a)) - a; }
fn outer(n) { return 100 + middle(n, 2); }
fn warm(n) { while 0 < n { outer(3 * n); n = n - 1; } }
warm(150)
"""
TIERS = """\
fn divide(n) {
    return 1 / n; }
fn rare() {
    return divide(0); }
fn hot(fails) { if fails { return rare(); } return 1; }
fn warm(fails) { return hot(fails); }
fn down(n) {
    if n == 0 { return warm(1); }
    return down(n - 1); }
fn heat(n) { while n { hot(0); n = n - 1; } }
fn warm_up(n) { while n { warm(0); n = n - 1; } }
heat(200) warm_up(20)
down(2)
"""


def source(folder, text):
    (folder / "test.tiny").write_text(text)
    return folder / "test.tiny"


def values(folder, text, *options):
    output = tools.run(tiny(), *options, source(folder, text)).stdout
    return [float(line) for line in output.split()]


def random_expression(generator, depth, callee):
    if not depth:
        return generator.choice(["a", "b", "a", "b", "1", "2", "3", "46341"])
    left, right = (random_expression(generator, depth - 1, callee) for _ in range(2))
    forms = [f"({left} {sign} {right})" for sign in ["+", "-", "*", "<", "=="]] + [f"({left} / 2)"]
    return generator.choice(forms + [f"{callee}({left}, {right})"] * (3 if callee else 0))


@pytest.mark.parametrize("seed", range(5))
def test_random_programs_compute_what_python_does_across_deopts(tmp_path, seed):
    generator = random.Random(seed)
    text, expected, scope = "", [], {}
    for i in range(120):
        body = random_expression(generator, 2, f"f{i - 1}" if i % 4 else None)
        text += f"fn f{i}(a, b) {{ return {body}; }}\n"
        scope[f"f{i}"] = eval(f"lambda a, b: float({body})", scope)
        if i % 4 == 3:
            text += f"fn warm(n) {{ while n {{ f{i}(0, 4); n = n - 1; }} }} warm(111)\n"
            for a, b in [(8, 16), (3, 5), (2147483647, 2), (0.5, -1)]:
                text += f"print(f{i}({a}, {b}))\n"
                expected.append(scope[f"f{i}"](float(a), float(b)))
    for options in [], ["--interpret"]:
        assert values(tmp_path, text, *options) == pytest.approx(expected, rel=1e-13)


def test_recursion_survives_a_deopt_under_its_own_frames(tmp_path):
    text = "fn f(n) { if n < 1 { return 1; } else { return 2 * f(n - 1); } }\n"
    assert values(tmp_path, text + "f(20) " * 6 + "print(f(40))") == [2**40]


def test_a_new_definition_replaces_its_inlined_copies(tmp_path):
    assert values(tmp_path, NESTED + "fn third(x) { return 0; } print(outer(3))") == [99]
    assert values(tmp_path, NESTED + "fn third(x) { return 0; } print(outer(3))",
                  "--interpret") == [99]


def test_one_stack_has_calls_of_all_three_tiers(debugger, tmp_path):
    core = programs.dump_core(tmp_path, tiny(), "--interpret", source(tmp_path, TIERS))
    expected = [("divide", 2), ("rare", 4), ("hot", 5), ("warm", 6), ("down", 8), ("down", 9),
                ("down", 9), ("top_level", 13)]
    debugger.load(tiny())
    debugger.open_core(core)
    assert [(frame.name, frame.line) for frame in debugger.frames()
            if frame.file == "test.tiny"] == expected
    calls = [call for call in stacks.calls(stacks.snapshot(core)["threads"][0])
             if call.get("file", "").endswith("test.tiny")]
    assert [(call["name"], call["line"]) for call in calls] == expected
    assert [call["tier"] for call in calls] == [
        *["interpreter"] * 2, "optimized", "baseline", *["interpreter"] * 4]


def test_the_repl_shows_values_and_goes_on_after_an_error():
    done = tools.run(tiny(), input="1 + 2\n1 + ;\nfn f(x) { return -x; }\nf(0.5)\n", check=False)
    assert (done.stdout, done.stderr) == ("3\n-0.5\n", "repl-2:1:5: expected an expression\n")


def test_a_deopt_leaves_real_baseline_frames(debugger, tmp_path):
    debugger.load(tiny())
    debugger.break_name("deoptimize")
    debugger.run(source(tmp_path, NESTED + "print(outer(4))"))
    assert [(frame.name, frame.inlined) for frame in debugger.frames()[1:4]] == [
        ("third", True), ("middle", True), ("outer", False)]
    debugger.finish()
    debugger.step_instruction()
    debugger.step_instruction()
    assert [(frame.name, frame.line, frame.inlined) for frame in debugger.frames()[:4]] == [
        ("third", 1, False), ("middle", 2, False), ("outer", 3, False), ("top_level", 6, False)]
    assert debugger.variables() == {"x": "4", "kept": "5"}
    assert debugger.cont() == 0
    assert "124.666666666667" in debugger.output()


def test_a_breakpoint_follows_its_code_through_a_move(debugger, tmp_path):
    debugger.load(tiny())
    debugger.break_name("second")
    debugger.run(source(tmp_path, "fn first() { }\nfn second(x) { return x; }\nsecond(1.5)\n"
                                  "fn first() { }\nprint(second(2.5))"))
    before = debugger.frames()[0]
    assert debugger.variables() == {"x": "1.5"}
    debugger.cont()
    after = debugger.frames()[0]
    assert after.name == "second" and after.pc < before.pc
    assert debugger.variables() == {"x": "2.5"}
    assert debugger.cont() == 0


def test_jitreg_lldb_shows_the_source_of_an_eval_in_a_core(tmp_path):
    core = programs.dump_core(tmp_path, tiny(), source(tmp_path, 'eval "12345 / 0\n"'))
    shown = jitreg("lldb", "--no-lldbinit", "--batch", tiny(), "--core", core, "-o",
                   "source list --name top_level", env={**os.environ, "LLDB": tools.lldb()}).stdout
    assert "12345 / 0" in shown


def test_a_core_has_no_freed_code(tmp_path):
    core = programs.dump_core(tmp_path, tiny(), SHOP, source(tmp_path, "bill(1, 4) bill(1, 0)"))
    functions = json.loads(jitreg("inspect", "--json", core, "bill", "top_level").stdout)
    assert [(function["name"], function["kind"], function["unwind"])
            for function in functions["functions"]] == [
        ("bill", "baseline", "trailer"), ("top_level", "baseline", "trailer")]
