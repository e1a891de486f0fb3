"""What the gdb and lldb plugins share: reading the library, fast mode and every command.

A binding implements debugger.Debugger, keeps one session.Session for each program, and offers
commands.COMMANDS.
"""
