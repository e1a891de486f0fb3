"""`jitreg status`: what is registered, and why something is not visible."""
from __future__ import annotations

import collections

from . import runtime, text
from .debugger import PluginError
from .image import CODE_KINDS, Function
from .library import Block, Library
from .session import DEAF, Session


def fast_mode(session: Session) -> str:
    debugger = session.debugger
    copies = session.copies.values()
    if not session.fast and not any(copy.is_owner for copy in copies):
        return "off"
    if debugger.process() and not debugger.is_live():
        return "off: a core does not run"
    obstacle = next(filter(None, (session.obstacle(copy) for copy in copies if not copy.is_owner)),
                    debugger.obstacle() if not copies or debugger.is_replaying() else "")
    if obstacle:
        return f"off: {obstacle}"
    if any(copy.is_deaf for copy in copies):
        return f"off: {DEAF}"
    if not session.fast and not session.is_hidden:
        return "off"
    if not all(copy.is_owner for copy in copies):
        return "on from the next change to the code that comes outside a step"
    reason = debugger.interests().everything or next(
        (copy.overflow for copy in copies if copy.overflow), "")
    return f"on, but the program stops for each change because {reason}" if reason else "on"


def count_by_kind(functions: list[Function]) -> str:
    kinds = collections.Counter(function.kind for function in functions)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
    return f"{len(functions):,}" + (f" ({counts})" if kinds.keys() - CODE_KINDS[:1] else "")


def count_objects(session: Session, libraries: list[tuple[Library, Block]]) -> str:
    images = {entry.image for library, block in libraries for entry in library.objects(block)}
    loaders = [copy.objects for copy in session.copies.values()]
    whole = len(images & session.debugger.own_images()) + sum(len(each.whole) for each in loaders)
    summarized = sum(len(summary.entries) for each in loaders for summary in each.summaries)
    return f"{len(images):,} ({whole:,} loaded whole, {summarized:,} without types and variables)"


def describe(session: Session, libraries: list[tuple[Library, Block]]) -> list[tuple[str, str]]:
    problems: list[str] = []
    functions = session.functions(problems)
    images = {function.image.address for function in functions}
    own = len(images & session.debugger.own_images())
    ours = sum(len(copy.loader.loads) for copy in session.copies.values())
    sources = sum(len(copy.sources.stamps) for copy in session.copies.values())
    hidden = sum(len(copy.sources.hidden) for copy in session.copies.values())
    rows = [
        ("Functions", count_by_kind(functions)),
        ("Images", f"{len(images):,} ({own:,} loaded by the debugger, {ours:,} by the plugin)"),
        ("Sources", f"{sources + hidden:,}"),
        ("Deopts", f"{sum(block.deopt_total for _, block in libraries):,}"),
    ]
    if any(block.objects for _, block in libraries):
        rows.insert(2, ("Objects", count_objects(session, libraries)))
    if session.is_hidden:
        problems.append("the debugger does not follow the JIT descriptor that has this code (it "
                        "is stripped, or another JIT's hides it), so the plugin loads the images")
    if hidden:
        problems.append(f"`list` cannot show {text.counted(hidden, 'source')} whose name has a "
                        "control character, a backquote or invalid UTF-8, or is very long")
    for lacking, consequence in [
            ([function for function in functions if function.unwind == "none"],
             "no unwind information, so a backtrace may go wrong there"),
            ([function for function in functions if not function.file], "no source file")]:
        if lacking:
            others = f" and {len(lacking) - 1:,} more have" if lacking[1:] else " has"
            problems.append(f"{text.printable(lacking[0].name)}{others} {consequence}")
    return rows + [("Note", problem) for problem in problems[:20]]


def status(session: Session, argument: str) -> list[str]:
    rows = [("Fast mode", fast_mode(session))]
    try:
        if session.runtime_file:
            rows.append(("Loaded", count_by_kind(runtime.functions(session))))
        if session.uses_library():
            rows += describe(session, session.libraries())
    except PluginError as error:
        rows.append(("Note", str(error)))
    return text.columns(rows)
