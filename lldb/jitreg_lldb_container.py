"""Gives lldb the files of a process in another mount namespace.

lldb looks for a process's paths in its own file system, and finds no file there or another one.
"""
from __future__ import annotations

import lldb
from jitreg_plugin import procfs


def add_modules(target: lldb.SBTarget, pid: int) -> None:
    if procfs.shares_namespace(pid, "mnt"):
        return
    loaded = {module.GetFileSpec().fullpath: module for module in target.module_iter()}
    for path, start in procfs.code_files(pid).items():
        theirs = f"/proc/{pid}/root{path}"
        if theirs in loaded or (path in loaded and procfs.is_same_file(path, theirs)):
            continue
        if path in loaded:
            target.ClearModuleLoadAddress(loaded[path])
            target.RemoveModule(loaded[path])
        module = target.AddModule(theirs, None, None)
        if module:
            slide = start - module.GetObjectFileHeaderAddress().GetFileAddress()
            target.SetModuleLoadAddress(module, slide % (1 << 64))
