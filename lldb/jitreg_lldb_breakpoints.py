"""Reads what the user's breakpoints are for, and keeps them with their code."""
from __future__ import annotations

import json
from typing import Any, Iterator, Optional

import lldb
from jitreg_plugin import outline
from jitreg_plugin.debugger import Interests, Isolated
from jitreg_plugin.line_drift import Landing, LineDrift

NOTIFY_NAME = "jitreg_fast"
DEOPT_NAME = "jitreg_deopt"


def run(debugger: lldb.SBDebugger, command: str) -> str:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    return str(result.GetOutput() or "")


def is_generated(module: lldb.SBModule) -> bool:
    return bool(module.FindSection(".jitreg.deopt"))


def notify_point(target: lldb.SBTarget) -> Optional[lldb.SBBreakpoint]:
    return next((point for point in target.breakpoint_iter() if point.MatchesName(NOTIFY_NAME)),
                None)


def users_points(target: lldb.SBTarget) -> Iterator[tuple[lldb.SBBreakpoint, Any]]:
    """Each with its settings."""
    for point in list(target.breakpoint_iter()):
        if not point.MatchesName(DEOPT_NAME) and not point.MatchesName(NOTIFY_NAME):
            stream = lldb.SBStream()
            point.SerializeToStructuredData().GetAsJSON(stream)
            yield point, json.loads(stream.GetData() or "{}", strict=False).get("Breakpoint", {})


def options_of(settings: Any) -> Any:
    return settings.get("BKPTResolver", {}).get("Options", {})


def is_on_address(settings: Any) -> bool:
    return bool(settings.get("BKPTResolver", {}).get("Type") == "Address")


def interests(target: lldb.SBTarget, drift: LineDrift) -> Interests:
    found = Interests()
    for point, settings in users_points(target):
        options, number = options_of(settings), point.GetID()
        if is_on_address(settings):
            found.addresses |= {location.GetLoadAddress() for location in point}
        if not point.IsEnabled():
            continue
        found.addresses |= {location.GetLoadAddress() for location in point if location.IsEnabled()}
        if "SymbolNames" in options:
            found.names.update(options["SymbolNames"])
        elif "LineNumber" in options:
            found.lines.add((options["FileName"], options["LineNumber"], drift.last_line(number)))
        elif options and not is_on_address(settings):
            found.everything = f"breakpoint {number} may match any code"
        if settings.get("BKPTOptions", {}).get("BKPTCMDData"):
            found.everything = f"the commands of breakpoint {number} may look at the stack"
    return found


def landing_of(address: lldb.SBAddress) -> Optional[Landing]:
    """lldb itself keeps out of a function that starts below the line. But it looks for the
    nearest line in each module alone."""
    is_ours = is_generated(address.GetModule())
    return Landing(address.GetLineEntry().GetLine(), 0) if is_ours else None


def check_drift(target: lldb.SBTarget, drift: LineDrift) -> None:
    for point, settings in users_points(target):
        line = options_of(settings).get("LineNumber")
        found = [(location, landing) for location in (point if line else [])
                 for landing in [landing_of(location.GetAddress())] if landing]
        verdicts = drift.judge(point.GetID(), line, [pair[1] for pair in found]) if found else []
        for (location, _), is_meant in zip(found, verdicts):
            if not is_meant:
                location.SetEnabled(False)


def on_addresses_in(target: lldb.SBTarget,
                    modules: list[lldb.SBModule]) -> list[tuple[lldb.SBBreakpoint, int]]:
    return [(point, location.GetLoadAddress()) for point, settings in users_points(target)
            if is_on_address(settings) for location in point
            if location.GetAddress().GetModule() in modules]


def copy_settings(old: lldb.SBBreakpoint, new: lldb.SBBreakpoint) -> None:
    for name in ("Condition", "IgnoreCount", "ThreadID", "ThreadIndex", "ThreadName",
                 "AutoContinue"):
        getattr(new, f"Set{name}")(getattr(old, f"Get{name}")())
    new.SetOneShot(old.IsOneShot())
    new.SetEnabled(old.IsEnabled())
    commands, names = lldb.SBStringList(), lldb.SBStringList()
    if old.GetCommandLineCommands(commands):
        new.SetCommandLineCommands(commands)
    old.GetNames(names)
    for name in names:
        new.AddName(name)


def rehome(target: lldb.SBTarget, point: lldb.SBBreakpoint, address: int,
           gone: list[Isolated]) -> str:
    """For a breakpoint on an address, whose module has gone. lldb never looks for it in another.
    Returns what to tell the user."""
    number = point.GetID()
    message = next((f"is deleted, since {outline.name_of(function)} is gone"
                    for function in gone if function.shows(address)), "")
    if not message:
        again = target.BreakpointCreateByAddress(address)
        copy_settings(point, again)
        message = f"goes on as breakpoint {again.GetID()}, which follows its function"
    target.BreakpointDelete(number)
    return f"jitreg: breakpoint {number} {message}."
