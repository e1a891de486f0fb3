"""Reads what a debugger with the plugin shows of node's or a JVM's frames."""
import contextlib
import json
import os
import random
import re
import signal
import threading

from . import debuggers, plugins

STOPS = int(os.environ.get("STOPS", 8))  # scripts/test-other-versions asks for more.
TIERS = "interpreted|inlined|baseline|Maglev|TurboFan|Liftoff|builtin|native|C1|C2|HotSpot|V8"
CALL = re.compile(rf"^(?:#\d+ +0x\w+ in|[ *]*frame (?:#\d+|--): 0x\w+) (.+) \[({TIERS})\](?: \(\))?"
                  r"(?: at (.+?)(?::(\d+))?(?::\d+)?)?$", re.M)
ADDRESS = re.compile(r"^(?:#\d+ +|[ *]*frame (?:#\d+|--): )(0x\w+) ", re.M)


def start(start_debugger, name):
    debugger = start_debugger(name, launcher=plugins.launcher(name))
    if name == "lldb":
        debugger.command("settings set target.preload-symbols false")
    return debugger


@contextlib.contextmanager
def attached(debugger, process):
    """Nobody can wait for a process that a debugger still has."""
    debugger.attach(process.pid)
    try:
        yield
    finally:
        debugger.detach()


def printed_by(debugger, command):
    """gdb announces a new selection on its terminal, whoever has asked."""
    before = len(debugger.output())
    return debugger.command(command) + debugger.output()[before:]


def shown(text):
    """The name, tier, file and line of each call that has a line."""
    return [(name, tier, os.path.basename(file), int(line))
            for name, tier, file, line in CALL.findall(text) if line]


def walked(thread):
    """The same for a thread of `jitreg stack --json`."""
    return [(call["name"], "inlined" if call.get("inlined") else call["tier"],
             os.path.basename(call["file"]), call["line"])
            for frame in thread["frames"] if frame["type"] == "runtime"
            for call in frame["calls"] if "line" in call]


def threads(debugger):
    return json.loads(debugger.command("jitreg stack --json"))["threads"]


def index_of(debugger, thread_id):
    """Debuggers differ in the order in which they number the threads of an attach."""
    return [thread["id"] for thread in threads(debugger)].index(thread_id)


def all_backtraces(debugger):
    return debugger.command("thread apply all bt" if debugger.name == "gdb" else "bt all")


def level_of(debugger, name):
    return int(re.search(rf"#(\d+):? +0x\w+ (?:in )?{re.escape(name)} \[",
                         debugger.command("bt"))[1])


def finish(debugger, caller):
    """Where lldb has misread a builtin, it goes by the listing, as the manual says."""
    try:
        return debugger.finish()
    except debuggers.DebuggerError:
        assert "frame #1: [no frame: lldb has misread the stack]" in debugger.command("bt")
        debugger.command(f"breakpoint set --one-shot true --address {caller['pc']}")
        return debugger.cont()


def check_steps(debugger, index, finishes):
    """Leaves frames, and then goes on by instructions. Returns the tiers that it has stopped in."""
    def look():
        thread = threads(debugger)[index]
        text = debugger.command("bt")
        assert shown(text) == walked(thread), text
        tiers.update(call.get("tier") for call in thread["frames"][0]["calls"])
        return thread["frames"]

    tiers = set()
    debugger.select_thread(index + 1)
    frames = look()
    for _ in range(finishes):
        caller = frames[1]
        while debugger.frames()[0].inlined:
            assert debugger.finish() is None
        if (frames := look())[0]["sp"] < caller["sp"]:
            assert finish(debugger, caller) is None
            frames = look()
        # A callee may take its arguments off the stack.
        assert frames[0]["pc"] == caller["pc"] and frames[0]["sp"] >= caller["sp"], (caller, frames)
    for number in range(STOPS):
        caller, instruction = frames[1], debugger.command("x/i $pc")
        assert debugger.resume("nexti" if number % 4 else "stepi") is None
        frames = look()
        assert frames[0]["sp"] < caller["sp"] or frames[0]["pc"] != caller["pc"] \
            or re.search(r"\s(ret|jmp)", instruction), instruction
    plugins.assert_calm(debugger.output())
    return tiers


def addresses(text):
    """Of the frames in a backtrace, innermost first."""
    return [int(address, 16) for address in ADDRESS.findall(text)]


def check_interrupts(debugger, process, index):
    """Stops the program at random instructions. Each backtrace has the walker's frames alone."""
    for _ in range(STOPS):
        threading.Timer(random.uniform(0.02, 0.05), process.send_signal, [signal.SIGINT]).start()
        assert debugger.cont() is None
        debugger.select_thread(index + 1)
        text = debugger.command("bt")
        thread = threads(debugger)[index]
        pcs = [int(frame["pc"], 16) for frame in thread["frames"]]
        # lldb may misread native code by itself, but not between the runtime's frames.
        own = [f"{pc:016x}" for pc, frame in zip(pcs, thread["frames"])
               if frame["type"] == "runtime" and not frame.get("internal")]
        between = text.partition(own[0])[2].rpartition(own[-1])[0]
        assert shown(text) == walked(thread) and set(addresses(between)) <= set(pcs), text
        assert pcs[-1] in addresses(text) if thread.get("complete") else "ends here" in text, text
    plugins.assert_calm(debugger.output())
