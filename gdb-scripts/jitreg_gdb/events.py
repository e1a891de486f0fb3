"""What the plugin does when gdb's events and hooks fire."""
from __future__ import annotations

import contextlib

import gdb
from jitreg_plugin.debugger import PluginError

from . import breakpoints, displays, hooks, last_hit, run, stack, steps
from .debugger import OWN_IMAGE, current

is_quitting = False


def before_stop() -> None:
    debugger = current()
    if last_hit.is_repeating:
        return
    if debugger.interrupted is not None:
        resume_step()
        return
    debugger.loads_late = last_hit.has_several_locations() and not debugger.calls
    if not debugger.loads_late:
        load_changes()
        debugger.has_loaded = True


def resume_step() -> None:
    """gdb cannot take its own step along with code that moves. So the plugin has ended that step,
    at a stop that the user never sees, and now runs the rest of it."""
    debugger = current()
    points, debugger.interrupted, debugger.finishing = debugger.interrupted or [], None, ""
    with run.before_breakpoint_commands():
        debugger.end_step()
        debugger.rest_of_step = steps.RestOfStep(points, debugger.frames, debugger.isolated_at)
        with debugger.running():
            debugger.session.notified()
    if debugger.rest_of_step.addresses():
        debugger.rest_of_step.arm()
        gdb.execute("continue &" if gdb.parameter("mi-async") else "continue")
    else:
        run.write("jitreg: the step ends here, since its function has changed under it.\n")
        load_changes()


def load_changes() -> None:
    debugger = current()
    with run.before_breakpoint_commands():
        debugger.open_gates()
        if debugger.calls:
            debugger.session.catch_up()
            return
        debugger.apply_postponed()
        debugger.session.refresh()
        cross_stacks()


def cross_stacks() -> None:
    """Has gdb go on at each caller that is on another stack, as far as those are JIT code."""
    debugger = current()
    while debugger.session.mark_stack_switch(debugger.frames.cut_at):
        debugger.frame_addresses()


def isolate_selected_frame() -> None:
    with contextlib.suppress(gdb.error):
        current().session.isolate(stack.addresses_around(gdb.selected_frame()))


def before_continue() -> None:
    last_hit.repeat()


def before_watch() -> None:
    isolate_selected_frame()


def before_finish() -> None:
    isolate_selected_frame()
    function = gdb.selected_thread() and gdb.selected_frame().function()
    current().finishing = function.symtab.objfile.filename or "" if function else ""


def on_stop(event: gdb.StopEvent) -> None:
    debugger = current()
    if last_hit.is_repeating:
        return
    if debugger.interrupted is not None:  # gdb runs no hook from within that hook.
        resume_step()
        return
    debugger.finishing = ""
    debugger.end_step()
    # In non-stop mode, the plugin only has sources to show, and does so at its commands.
    if not debugger.has_loaded and not gdb.parameter("non-stop"):
        load_changes()
    debugger.has_loaded = debugger.loads_late = False
    with run.before_breakpoint_commands():
        debugger.apply_postponed()
        displays.show_at(event)


def on_new_breakpoint(point: gdb.Breakpoint) -> None:
    debugger = current()
    if debugger.is_applying or not point.visible or not debugger.is_live():
        return
    if point.type in breakpoints.WATCHPOINTS:
        debugger.followers.add_watchpoint(point)
        return
    if debugger.session.has_summaries():
        debugger.session.load_objects_at()
    if point in breakpoints.in_code() and breakpoints.check_drift(point):
        run.write(f"jitreg: breakpoint {point.number} waits for its line to be compiled.\n")


def on_resume(event: gdb.ContinueEvent) -> None:
    debugger = current()
    debugger.has_loaded = False
    last_hit.forget()
    debugger.open_gates()
    if debugger.notify_points:
        hooks.keep_all()
    debugger.listen(debugger.session.listens())


def before_prompt() -> None:
    if hooks.defined:
        hooks.keep_all()
    current().open_gates()
    current().end_bypasses()
    if not current().finishing:
        current().apply_postponed()
    if current().session.has_summaries():
        isolate_selected_frame()


def on_call(event: gdb.InferiorCallPreEvent | gdb.InferiorCallPostEvent) -> None:
    debugger = current()
    if isinstance(event, gdb.InferiorCallPostEvent) and debugger.is_live():
        with run.before_breakpoint_commands(), debugger.running():
            debugger.session.catch_up()
    debugger.calls += 1 if isinstance(event, gdb.InferiorCallPreEvent) else -1


def look_for_hidden_images() -> None:
    """gdb prefers the program's descriptor to that of a library, and may find none at all."""
    debugger = current()
    try:
        libraries = debugger.session.libraries()
    except PluginError:
        return
    followed = debugger.address_of("&__jit_debug_descriptor")
    if any(block.descriptor != followed for _, block in libraries):
        debugger.session.find_hidden_images()


def on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    debugger = current()
    objfile = event.new_objfile
    if own := OWN_IMAGE.match(objfile.filename or ""):
        if debugger.bypasses.last_images == {int(own[1], 16)}:
            debugger.end_bypasses()
        debugger.bypasses.last_images.discard(int(own[1], 16))
        if any(f"@{library.entry(block.gate).image:#x}" in objfile.filename
               for library, block in debugger.shut_gates):
            debugger.open_gates()  # gdb has gone past it.
        return
    if debugger.is_applying or objfile.owner:
        return
    if objfile.progspace != gdb.current_progspace():  # gdb is making a copy for a fork.
        return
    before, debugger.sections = debugger.sections, None
    if objfile.filename == gdb.current_progspace().filename:  # An exec, or another program.
        debugger.listen(False)
        debugger.session.forget()
    look_at_program(before)


def look_at_program(before: object = None) -> None:
    debugger = current()
    if debugger.process() and debugger.blocks():
        # After an attach, gdb is about to read the JIT list.
        debugger.shut_gates += debugger.session.shut_gates()
        if before != debugger.sections or not debugger.is_live():
            look_for_hidden_images()
        if not debugger.is_live():
            debugger.session.load_sources()
            debugger.session.bypass_objects(debugger.bypasses.write)
    debugger.listen(debugger.session.listens())


def on_free_objfile(event: gdb.FreeObjFileEvent) -> None:
    if not is_quitting and event.objfile.is_file and not current().is_applying:
        current().sections = None


def on_exit(event: gdb.ExitedEvent) -> None:
    debugger = current()
    if not is_quitting and event.inferior.progspace == gdb.current_progspace() \
            and debugger.process() in (0, event.inferior.pid):
        debugger.listen(False)
        debugger.sections, debugger.finishing = None, ""
        debugger.shut_gates.clear()
        last_hit.forget()
        debugger.end_step()
        debugger.followers.clear()
        debugger.apply_postponed()
        debugger.session.forget()


def on_quit(event: object) -> None:
    global is_quitting
    is_quitting = True


def connect() -> None:
    gdb.events.stop.connect(on_stop)
    gdb.events.breakpoint_created.connect(on_new_breakpoint)
    gdb.events.cont.connect(on_resume)
    gdb.events.before_prompt.connect(before_prompt)
    gdb.events.inferior_call.connect(on_call)
    gdb.events.new_objfile.connect(on_new_objfile)
    gdb.events.free_objfile.connect(on_free_objfile)
    gdb.events.exited.connect(on_exit)
    gdb.events.gdb_exiting.connect(on_quit)
