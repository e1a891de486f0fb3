"""What the plugin does when gdb's events and hooks fire."""
from __future__ import annotations

import gdb
from jitreg_plugin.debugger import PluginError

from . import breakpoints, displays, hooks, run
from .debugger import OWN_IMAGE, current

is_quitting = False


def before_stop() -> None:
    debugger = current()
    debugger.loads_late = breakpoints.hit_one_of_several_locations() and not debugger.calls
    if not debugger.loads_late:
        load_changes()


def load_changes() -> None:
    debugger = current()
    with run.before_breakpoint_commands():
        if debugger.calls:
            # The expression that made the call may refer to any image.
            debugger.session.forget_wishes()
            return
        debugger.is_stepping = False
        debugger.apply_postponed()
        debugger.session.refresh()
        displays.restore()


def before_step() -> None:
    current().is_stepping = True


def before_finish() -> None:
    function = gdb.selected_thread() and gdb.selected_frame().function()
    current().finishing = function.symtab.objfile.filename or "" if function else ""


def on_stop(event: gdb.StopEvent) -> None:
    debugger = current()
    debugger.finishing = ""
    # With no hook, the plugin only has sources to show, and perhaps hidden images to find.
    if debugger.loads_late or (not hooks.defined and not gdb.parameter("non-stop")):
        debugger.loads_late = False
        load_changes()
    elif debugger.postponed:
        with run.before_breakpoint_commands():
            debugger.apply_postponed()
            displays.restore()


def on_resume(event: gdb.ContinueEvent) -> None:
    debugger = current()
    if debugger.notify_points:
        hooks.keep_all()
    debugger.listen(debugger.session.listens())


def before_prompt() -> None:
    if hooks.defined:
        hooks.keep_all()


def on_call(event: gdb.InferiorCallPreEvent | gdb.InferiorCallPostEvent) -> None:
    current().calls += 1 if isinstance(event, gdb.InferiorCallPreEvent) else -1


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
    if debugger.is_applying or objfile.owner or OWN_IMAGE.match(objfile.filename or ""):
        return
    if objfile.progspace != gdb.current_progspace():  # gdb is making a copy for a fork.
        return
    before, debugger.sections = debugger.sections, None
    if objfile.filename == gdb.current_progspace().filename:  # An exec, or another program.
        debugger.listen(False)
        debugger.session.forget()
    if debugger.process() and debugger.blocks():
        if before != debugger.sections or not debugger.is_live():
            look_for_hidden_images()
        if not debugger.is_live():
            debugger.session.load_sources()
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
        debugger.apply_postponed()
        debugger.session.forget()
        displays.restore()


def on_quit(event: object) -> None:
    global is_quitting
    is_quitting = True


def connect() -> None:
    gdb.events.stop.connect(on_stop)
    gdb.events.cont.connect(on_resume)
    gdb.events.before_prompt.connect(before_prompt)
    gdb.events.inferior_call.connect(on_call)
    gdb.events.new_objfile.connect(on_new_objfile)
    gdb.events.free_objfile.connect(on_free_objfile)
    gdb.events.exited.connect(on_exit)
    gdb.events.gdb_exiting.connect(on_quit)
