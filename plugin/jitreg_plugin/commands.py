"""The `jitreg` commands. To add one, put a Command in COMMANDS: both bindings offer them all."""
from __future__ import annotations

from typing import Callable, Iterable, NamedTuple, Optional

from . import deopts, runtime, server, text
from .debugger import PluginError
from .image import Function
from .load import load
from .session import Session
from .stack_reader import StackReader
from .status import fast_mode, status

SUMMARY = "Look at the code that a JIT has registered with libjitreg."
DEOPT_HOOK = "jitreg_debug_deopt"
MOST_WARNINGS = 5
STACK_FORMS = {"": "text", "--native": "native", "--json": "json"}


class Command(NamedTuple):
    name: str
    arguments: str
    help: str  # Its first line is a summary.
    run: Callable[[Session, str], list[str]]
    choices: Callable[[Session], Iterable[str]] = lambda session: ()
    quoted: bool = False  # It takes file names, and reads their quotes itself.
    changes_frames: bool = False  # The binding has to read the stacks again.

    def usage(self) -> str:
        return f"jitreg {self.name} {self.arguments}".rstrip()

    def execute(self, session: Session, argument: str) -> str:
        argument = argument.strip()
        if not self.quoted and len(argument) > 1 and argument[0] == argument[-1] in "'\"":
            argument = argument[1:-1]
        if argument and not self.arguments:
            raise PluginError(f"usage: {self.usage()}")
        return "".join(f"{line}\n" for line in self.run(session, argument))

    def complete(self, session: Session, prefix: str) -> list[str]:
        try:
            return sorted({choice for choice in self.choices(session)
                           if choice.startswith(prefix) and choice.isprintable()})
        except PluginError:
            return []


def warnings(problems: list[str]) -> list[str]:
    more = [f"{len(problems) - MOST_WARNINGS:,} more such problems"] * (
        len(problems) > MOST_WARNINGS)
    return [f"warning: {problem}" for problem in problems[:MOST_WARNINGS] + more]


def known_functions(session: Session, problems: list[str],
                    address: Optional[int] = None) -> list[Function]:
    """The registered ones, and then those of `jitreg load`."""
    registered = session.functions(problems, address) if session.uses_library() else []
    return registered + [function for function in runtime.functions(session)
                         if address is None or 0 <= address - function.start < function.size]


def list_functions(session: Session, pattern: str) -> list[str]:
    problems: list[str] = []
    matches = text.matcher(pattern)
    rows = [(f"{function.start:#x}", str(function.size), function.kind,
             text.printable(function.name), text.place(function.file, function.line))
            for function in known_functions(session, problems) if matches(function.name)]
    if rows:
        lines = text.columns([("Start", "Size", "Kind", "Name", "Source"), *rows], right=[1])
    else:
        lines = [f'No JIT function matches "{text.printable(pattern)}".' if pattern
                 else "No JIT code is registered."]
    return lines + warnings(problems)


def inlining_tree(function: Function) -> list[str]:
    inlines = function.image.inlines(function)
    children: list[list[int]] = [[] for _ in inlines]
    for number in range(len(inlines) - 1, 0, -1):
        children[inlines[number].parent].append(number)
    rows = []
    waiting = [(number, 0) for number in children[0]]
    while waiting:
        number, depth = waiting.pop()
        callee = inlines[number]
        call = text.place(inlines[callee.parent].file, callee.call_line, callee.call_column)
        rows.append(("  " * depth + text.printable(callee.name),
                     text.place(callee.file, callee.line), call and f"called at {call}"))
        waiting += [(child, depth + 1) for child in children[number]]
    return text.columns(rows)


def deopt_points(function: Function) -> list[str]:
    rows = [(str(point.id), f"+{point.offset}", point.kind, text.printable(point.reason),
             ", in ".join(map(str, point.stack))) for point in function.image.deopts(function)]
    titles = ("Id", "Offset", "Kind", "Reason", "Stack")
    return text.columns([titles, *rows], right=[0, 1]) if rows else []


def describe(function: Function, address: Optional[int]) -> list[str]:
    fields = {
        "Kind": [function.kind],
        "Range": [f"{function.start:#x}-{function.start + function.size:#x}, "
                  f"{text.counted(function.size, 'byte')}"],
        "Source": [text.place(function.file, function.line) or "none"],
        "Unwind": [function.unwind],
        "Inlined": inlining_tree(function),
        "Deopts": deopt_points(function),
    }
    if address is not None:
        fields[f"At +{address - function.start}"] = [
            str(call) for call in function.image.stack_at(function, address - function.start)]
    width = max(len(label) for label in fields)
    return [text.printable(function.name)] + [
        f"  {'' if index else label:<{width}}  {line}"
        for label, lines in fields.items() for index, line in enumerate(lines)]


def info(session: Session, argument: str) -> list[str]:
    problems: list[str] = []
    address = None
    found = [function for function in known_functions(session, problems)
             if function.name == argument] if argument and not argument.startswith("0x") else []
    if not found:
        address = session.debugger.address_of(argument or None)
        found = [] if address is None else known_functions(session, problems, address)
    if not found:
        what = (f"no JIT code is at {address:#x}" if address is not None
                else f'no JIT function is named "{text.printable(argument)}"' if argument
                else "no frame is selected")
        raise PluginError("\n".join([what, *warnings(problems)]))
    lines = [line for function in found for line in ["", *describe(function, address)]]
    return lines[1:] + warnings(problems)


def logged_events(session: Session) -> list[deopts.Event]:
    libraries = session.libraries() if session.uses_library() else []
    return [event for library, block in libraries for event in deopts.events(library, block)]


def list_deopts(session: Session, pattern: str) -> list[str]:
    logged = logged_events(session)
    events = logged + runtime.events(session)
    lines = [line for event in events if event.matches(pattern) for line in event.lines()]
    lost = sum(block.deopt_total for _, block in session.libraries()) \
        - sum(event.times for event in logged) if logged else 0
    if not lines:
        lines = [f'No deopt matches "{text.printable(pattern)}".' if events
                 else "No code has deoptimized."]
    return [f"The log has let go of {text.counted(lost, 'older deopt')}."] * (lost > 0) + lines


def break_deopt(session: Session, pattern: str) -> list[str]:
    debugger = session.debugger
    where: str | int = DEOPT_HOOK
    if debugger.blocks() and not debugger.has_function(DEOPT_HOOK):
        if not debugger.process() or not session.libraries():
            raise PluginError("this program is stripped of the symbol to break on, so let it "
                              "start first")
        where = session.libraries()[0][1].deopt_hook
    number = debugger.break_on_deopt(where, pattern)
    which = f'deopts that match "{text.printable(pattern)}"' if pattern else "every deopt"
    return [f"Breakpoint {number} stops at {which}."]


def fast(session: Session, argument: str) -> list[str]:
    if not argument:
        return [f"Fast mode is {fast_mode(session)}."]
    if argument not in ("on", "off"):
        raise PluginError("usage: jitreg fast [on|off]")
    Session.fast = argument == "on"
    session.refresh()
    state = fast_mode(session)
    is_refused = Session.fast and session.debugger.is_live() and state.startswith("off")
    return [f"Fast mode stays {state}."] if is_refused else []


def stack(session: Session, argument: str) -> list[str]:
    if argument not in STACK_FORMS:
        raise PluginError("usage: jitreg stack [--native|--json]")
    session.refresh()
    return session.stacks.printed_stacks(STACK_FORMS[argument]).split("\n")[:-1]


def frames(session: Session, argument: str) -> list[str]:
    if not argument:
        state = "off" if not StackReader.is_wanted else (
            f"missing: {server.obstacle()}" if server.obstacle() else "on")
        return [f"The frames of node and the JVM are {state}."]
    if argument not in ("on", "off"):
        raise PluginError("usage: jitreg frames [on|off]")
    StackReader.is_wanted = argument == "on"
    return []


def function_names(session: Session) -> Iterable[str]:
    return (function.name for function in known_functions(session, []))


def deopt_words(session: Session) -> Iterable[str]:
    stacks = [(event.reason, event.stack) for event in logged_events(session)]
    stacks += [(point.reason, point.stack) for function in known_functions(session, [])
               if function.deopt_count for point in function.image.deopts(function)]
    return (word for reason, stack in stacks
            for word in [reason, *(call.function for call in stack)] if word)


MATCHING = """REASON is any part of a reason. FUNCTION is the name of the deoptimized function or of
one that is inlined there. Both may have the wildcards * and ?."""

COMMANDS = [
    Command("list", "[PATTERN]", """List the registered functions, in order of address.
PATTERN is any part of a name, or a whole name with the wildcards * and ?.""",
            list_functions, function_names),
    Command("info", "[ADDRESS|NAME]", """Describe one registered function.
Shows its kind, range, source, unwind source, inlined calls and deopt points, and for an
address the inlined stack there. With no argument, it takes the selected frame.""",
            info, function_names),
    Command("deopts", "[REASON|FUNCTION]", f"""List recent deoptimizations, the latest last.
Each has its reason, kind and count, and its inlined stack, innermost first.
{MATCHING}""", list_deopts, deopt_words),
    Command("break-deopt", "[REASON|FUNCTION]", f"""Stop when code deoptimizes.
This is an ordinary breakpoint, which can be disabled, deleted or given commands.
{MATCHING}""", break_deopt, deopt_words),
    Command("load", "[FILE...]", """Load a runtime's own jitdump, perf map or V8 log.
With no argument, it finds the files of the process or core. Repeat it to pick up new code.""",
            load, quoted=True, changes_frames=True),
    Command("stack", "[--native|--json]", """Print the stack of every thread, in short.
Equal stacks are grouped, and a runtime's own frames are folded unless --native is given.""",
            stack, lambda session: filter(None, STACK_FORMS)),
    Command("frames", "[on|off]", """Show the frames of node and the JVM in backtraces.
The plugin then reads them from memory at each stop. It is on at first.
With no argument, this says whether it is on.""",
            frames, lambda session: ["on", "off"], changes_frames=True),
    Command("status", "", "Say what is registered, and why something is not visible.", status),
    Command("fast", "[on|off]", """Let the program register code with no debugger stops.
The plugin then loads what has changed whenever the program stops. It is on at first.
With no argument, this says whether it is on.""", fast, lambda session: ["on", "off"]),
]
