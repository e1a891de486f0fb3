"""Makes V8 logs, with node or record by record, and reports on them."""
import json
import os

from . import command, tools


def node():
    return tools.tool(os.environ.get("NODE"), "nodejs", "node")


def profile(script, log, *flags):
    tools.run(node(), "--prof", f"--logfile={log}", "--no-logfile-per-isolate", *flags, script,
              cwd=log.parent)
    return log


def write(path, *records):
    path.write_text("".join(f"{record}\n" for record in ("v8-version,11,3,244,8", *records)))
    return path


def function(start, size, label, shared, tier="*"):
    return f"code-creation,JS,{10 if tier == '~' else 13},1,{start:#x},{size},{label}," \
        f"{shared:#x},{tier}"


def tick(pc, *callers, state=0):
    return ",".join([f"tick,{pc:#x},1,0,0x0,{state}", *map(hex, callers)])


def summary(log, *options):
    """The JSON report, with the warnings beside it."""
    done = command.jitreg("report", "--format", "json", *options, log)
    return {**json.loads(done.stdout), "warnings": done.stderr}


def own_ticks(report):
    ticks = {}
    for entry in report["functions"]:
        if entry["ticks"]:
            ticks[entry["name"]] = ticks.get(entry["name"], 0) + entry["ticks"]
    return ticks


def stacks(report):
    """Ticks by the names in each stack, innermost first."""
    return {tuple(report["functions"][i]["name"] for i in stack["functions"]): stack["ticks"]
            for stack in report["stacks"]}


def lines(report):
    return {(report["functions"][entry["function"]]["name"], entry["line"]): entry["ticks"]
            for entry in report["lines"]}
