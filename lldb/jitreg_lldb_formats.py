"""Has lldb call the plugin when it prints a thread or a frame, and keeps the user's formats."""
from __future__ import annotations

import lldb

# It prints nothing.
THREAD_CALL = "${script.thread:jitreg_lldb.before_thread}"
FRAME_CALL = "${script.frame:jitreg_lldb.frame_text}"

users_frame_format = lldb.SBFormat()


def setting(debugger: lldb.SBDebugger, name: str) -> str:
    return str(debugger.GetSetting(name).GetStringValue(1 << 16) or "")


def change(debugger: lldb.SBDebugger, name: str, value: str) -> None:
    lldb.SBDebugger.SetInternalVariable(name, f'"{value}"', debugger.GetInstanceName())


def watch_threads(debugger: lldb.SBDebugger) -> None:
    for name in ("thread-format", "thread-stop-format"):
        if THREAD_CALL not in setting(debugger, name):
            change(debugger, name, THREAD_CALL + setting(debugger, name))


def watch_frames(debugger: lldb.SBDebugger) -> None:
    global users_frame_format
    if "jitreg_lldb." not in setting(debugger, "frame-format"):
        users_frame_format = lldb.SBFormat(setting(debugger, "frame-format"), lldb.SBError())
        change(debugger, "frame-format", FRAME_CALL)


def text_in(stream: lldb.SBStream) -> str:
    """lldb takes only valid UTF-8 from a format's function."""
    return str(stream.GetData() or "").encode(errors="replace").decode()


def usual_text(frame: lldb.SBFrame) -> str:
    stream = lldb.SBStream()
    frame.GetDescriptionWithFormat(users_frame_format, stream)
    return text_in(stream)
