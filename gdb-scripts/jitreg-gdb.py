"""The jitreg plugin for gdb. Load it with `source`; doing so twice does no harm."""


def _load_jitreg(file: str) -> None:
    import os
    import sys

    import gdb

    if not hasattr(gdb.events, "free_objfile"):
        gdb.write("jitreg: the plugin needs gdb 13 or later\n", gdb.STDERR)
        return
    # The shared package is beside this file once installed, and in ../plugin in a checkout.
    here = os.path.dirname(os.path.realpath(file))
    for folder in (here, os.path.join(os.path.dirname(here), "plugin")):
        if folder not in sys.path:
            sys.path.append(folder)
    __import__("jitreg_gdb.plugin")


_load_jitreg(__file__)
del _load_jitreg
