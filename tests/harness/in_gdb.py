"""The driver's side inside gdb. in_lldb.py has the same methods.

Those that let the program run return its exit status, or None if it stopped.
"""
import os
import shlex

import gdb


class Session:
    def __init__(self):
        for setting in ["confirm off", "width 0", "breakpoint pending on",
                        "print thread-events off"]:
            gdb.execute(f"set {setting}")

    def command(self, text):
        return gdb.execute(text, to_string=True)

    def resume(self, text):
        gdb.execute(text)
        if gdb.selected_inferior().pid:
            return None
        status = gdb.convenience_variable("_exitcode")
        return -1 if status is None else int(status)

    def load(self, program):
        gdb.execute(f"file {program}")

    def run(self, *arguments):
        gdb.execute("set args " + shlex.join(map(str, arguments)))
        return self.resume("run")

    def attach(self, pid):
        gdb.execute(f"attach {pid}")

    def connect(self, target):
        gdb.execute(f"target remote {target}")

    def detach(self):
        gdb.execute("detach")

    def open_core(self, core):
        gdb.execute(f"core-file {core}")

    def cont(self):
        return self.resume("continue")

    def step(self):
        return self.resume("step")

    def next(self):
        return self.resume("next")

    def finish(self):
        return self.resume("finish")

    def until(self, line):
        return self.resume(f"until {line}")

    def step_instruction(self):
        return self.resume("stepi")

    def break_name(self, name):
        gdb.execute(f"break -function '{name}'")

    def break_line(self, file, line):
        gdb.execute(f"break {file}:{line}")

    def break_address(self, address):
        gdb.execute(f"break *{address}")

    def delete_breakpoints(self):
        gdb.execute("delete")

    def watch(self, variable):
        gdb.execute(f"watch {variable}")

    def delete_watchpoints(self):
        for point in gdb.breakpoints():
            if point.expression:
                point.delete()

    def set_value(self, name, value):
        gdb.execute(f"set var {name} = {value}")

    def abandon_step(self):
        pass

    def select_first_thread(self):
        gdb.execute("thread 1")

    def stack(self):
        frame = gdb.newest_frame()
        while frame and frame.level() < 100:
            yield frame
            frame = frame.older()

    def select(self, level):
        list(self.stack())[level].select()

    def frames(self):
        return [[frame.name(), *self.place(frame.find_sal()), frame.type() == gdb.INLINE_FRAME,
                 frame.pc()] for frame in self.stack()]

    def place(self, line):
        if not line.symtab or not line.line:
            return None, 0
        return os.path.basename(line.symtab.filename), line.line

    def registers(self, level, names):
        frame = list(self.stack())[level]
        return [int(frame.read_register(name)) % 2**64 for name in names]

    def value(self, name):
        return int(gdb.parse_and_eval(f"(long) {name}"))

    def address_of(self, name):
        return self.value(f"&{name}")

    def variables(self):
        """The selected frame's arguments and locals. One that has no place is None."""
        frame = gdb.selected_frame()
        values = {symbol.name: symbol.value(frame) for symbol in frame.block()
                  if symbol.is_argument or symbol.is_variable}
        return {name: None if value.is_optimized_out else str(value)
                for name, value in values.items()}

    def describe(self, addresses):
        """For each address: its symbol, its function in DWARF, its file and its line."""
        described = []
        for address in addresses:
            symbol = self.command(f"info symbol {address}")
            block = gdb.block_for_pc(address)
            described.append([None if symbol.startswith("No symbol") else symbol.split()[0],
                              block.function.name if block and block.function else None,
                              *self.place(gdb.find_pc_line(address))])
        return described

    def disassemble(self):
        return self.command("disassemble")

    def image_count(self):
        return sum(not objfile.is_file for objfile in gdb.objfiles())

    def end(self):
        pass
