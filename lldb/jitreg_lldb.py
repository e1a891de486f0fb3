"""The jitreg plugin for lldb. Load it with `command script import`.

lldb finds classes and callbacks by their names, so all that it calls is in this module.
"""
from __future__ import annotations

import os
import re
import sys
from typing import Any

import lldb

# The shared package is beside this file once installed, and in ../plugin in a checkout.
HERE = os.path.dirname(os.path.realpath(__file__))
sys.path += [HERE, os.path.join(os.path.dirname(HERE), "plugin")]

import jitreg_lldb_formats as formats  # noqa: E402
import jitreg_lldb_target as targets  # noqa: E402
from jitreg_lldb_breakpoints import run  # noqa: E402
from jitreg_lldb_frames import View, server_turn, view_of  # noqa: E402
from jitreg_plugin import commands  # noqa: E402
from jitreg_plugin.debugger import PluginError  # noqa: E402


class Subcommand:
    command: commands.Command

    def __init__(self, debugger: lldb.SBDebugger, names: Any) -> None:
        pass

    def get_short_help(self) -> str:
        return self.command.help.partition("\n")[0]

    def get_long_help(self) -> str:
        details = self.command.help.partition("\n")[2].replace("\n", " ")
        return f"Usage: {self.command.usage()}\n\n{details}"

    def __call__(self, debugger: lldb.SBDebugger, argument: str, context: lldb.SBExecutionContext,
                 result: lldb.SBCommandReturnObject) -> None:
        target = context.GetTarget()
        binding = targets.binding_of(target if target else debugger.GetDummyTarget())
        try:
            if target.GetProcess().GetState() == lldb.eStateRunning:
                raise PluginError("the program is running: interrupt it first")
            with server_turn:
                binding.refresh()  # No stop hook runs for a core, or after an attach.
                result.Print(self.command.execute(binding.session, argument))
                if self.command.changes_frames:
                    view_of(binding).update()
                view_of(binding).stopped(context.GetThread())
            result.SetStatus(lldb.eReturnStatusSuccessFinishResult)
        except PluginError as error:
            result.SetError(f"jitreg: {error}")


def refresh_frames(thread: lldb.SBThread) -> None:
    """After a callback has let the program go on, lldb 21 may read a frame while it runs, and still
    have that one at the next stop. Setting the pc to its own value makes it read them anew."""
    frame = thread.GetFrameAtIndex(0)
    pc = frame.FindRegister("pc").GetValueAsUnsigned()
    if pc and pc != frame.GetPC():
        frame.SetPC(pc)


class StopHook:
    """It runs before the stop is printed, but after the commands of a breakpoint."""

    def __init__(self, target: lldb.SBTarget, arguments: lldb.SBStructuredData, names: Any) -> None:
        pass

    def handle_stop(self, context: lldb.SBExecutionContext, stream: lldb.SBStream) -> bool:
        binding = targets.binding_of(context.GetTarget())
        refresh_frames(context.GetThread())
        if binding.steps.is_at_discarded_plan(context.GetThread()):
            return False
        binding.stopped()
        view_of(binding).stopped(context.GetThread())
        return True


def view_for(thread: lldb.SBThread) -> View:
    return view_of(targets.binding_of(thread.GetProcess().GetTarget()))


def before_thread(thread: lldb.SBThread, names: Any) -> str:
    view_for(thread).before_printing(thread)
    return ""


def frame_text(frame: lldb.SBFrame, names: Any) -> str:
    return view_for(frame.GetThread()).labels().text_of(frame)


def frame_name(frame: lldb.SBFrame, names: Any) -> str:
    """For an editor's list of frames."""
    return view_for(frame.GetThread()).labels().name_of(frame)


class NotifyResolver:
    """Finds the notify function by its section, which a stripped program still has."""

    def __init__(self, point: lldb.SBBreakpoint, arguments: lldb.SBStructuredData,
                 names: Any) -> None:
        self.point = point

    def __callback__(self, context: lldb.SBSymbolContext) -> None:
        section = context.GetModule().FindSection(".jitreg.notify")
        if section:
            self.point.AddLocation(lldb.SBAddress(section, 0))

    def get_short_help(self) -> str:
        return "jitreg's fast mode"


def notified(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, names: Any) -> bool:
    thread = frame.GetThread()
    refresh_frames(thread)
    return targets.binding_of(thread.GetProcess().GetTarget()).notified(thread.GetFrameAtIndex(0))


def deoptimized(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation,
                arguments: lldb.SBStructuredData, names: Any) -> bool:
    binding = targets.binding_of(frame.GetThread().GetProcess().GetTarget())
    return binding.deoptimized(frame, arguments.GetValueForKey("filter").GetIntegerValue())


def is_older_than(major: int) -> bool:
    version = re.search(r"version (\d+)", lldb.SBDebugger.GetVersionString())
    return version is not None and int(version[1]) < major


def watch_launches(debugger: lldb.SBDebugger) -> None:
    """Before version 21, no stop hook runs at a launch, an attach or for a core. But lldb then
    looks for the loader and the libraries."""
    def locating(module: lldb.SBModuleSpec, file: lldb.SBFileSpec,
                 symbols: lldb.SBFileSpec) -> lldb.SBError:
        for target in debugger:
            binding = targets.binding_of(target)
            if not binding.is_applying:
                binding.listen(binding.session.listens())
                binding.session.load_sources()
        return lldb.SBError()

    if is_older_than(21):
        lldb.SBPlatform.GetHostPlatform().SetLocateModuleCallback(locating)
        formats.watch_threads(debugger)


def __lldb_init_module(debugger: lldb.SBDebugger, names: Any) -> None:
    if is_older_than(19):
        print("jitreg: the plugin needs lldb 19 or later", file=sys.stderr)
        return
    if debugger.GetCommandInterpreter().UserCommandExists("jitreg"):
        return
    run(debugger, f'command container add --help "{commands.SUMMARY}" jitreg')
    for index, command in enumerate(commands.COMMANDS):
        name = f"Subcommand{index}"
        globals()[name] = type(name, (Subcommand,), {"command": command})
        completion = "disk-file" if command.quoted else "symbol" if command.choices in (
            commands.function_names, commands.deopt_words) else "none"
        run(debugger, f"command script add --completion-type {completion} "
                      f"--class {__name__}.{name} jitreg {command.name}")
    # With no target, this goes to the one that later targets are copied from.
    run(debugger, f"target stop-hook add --script-class {__name__}.StopHook")
    watch_launches(lldb.SBDebugger.FindDebuggerWithID(debugger.GetID()))
