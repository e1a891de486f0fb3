"""Binds the shared plugin to gdb 13 or later. Importing `plugin` sets it up."""
