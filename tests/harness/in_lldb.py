"""The driver's side inside lldb. in_gdb.py has the same methods."""
import shlex

import lldb


class Session:
    def __init__(self):
        self.debugger = lldb.debugger or lldb.SBDebugger.FindDebuggerWithID(1)
        self.debugger.SetAsync(False)
        self.command("settings set symbols.enable-external-lookup false")

    @property
    def target(self):
        return self.debugger.GetSelectedTarget()

    @property
    def thread(self):
        return self.target.GetProcess().GetSelectedThread()

    def command(self, text):
        result = lldb.SBCommandReturnObject()
        self.debugger.GetCommandInterpreter().HandleCommand(text, result)
        if not result.Succeeded():
            raise RuntimeError(result.GetError())
        return result.GetOutput() or ""

    def resume(self, text):
        print(self.command(text), flush=True)
        process = self.target.GetProcess()
        for thread in process:  # lldb may leave another selected than the one that it has shown.
            if thread.GetFrameAtIndex(0).GetFunctionName() == "jitreg_step_interrupted" \
                    and thread.GetStopReason() == lldb.eStopReasonSignal:
                process.SetSelectedThread(thread)
        print(process.GetSTDOUT(1 << 20), flush=True)
        return process.GetExitStatus() if process.GetState() == lldb.eStateExited else None

    def load(self, program):
        self.command(f"target create {program}")

    def run(self, *arguments):
        self.target.GetProcess().Kill()
        return self.resume("process launch -- " + shlex.join(map(str, arguments)))

    def attach(self, pid):
        self.command(f"process attach --pid {pid}")

    def detach(self):
        self.command("process detach")

    def open_core(self, core):
        assert self.target.LoadCore(core).IsValid()

    def cont(self):
        return self.resume("process continue")

    def step(self):
        return self.resume("thread step-in")

    def next(self):
        return self.resume("thread step-over")

    def finish(self):
        return self.resume("thread step-out")

    def until(self, line):
        return self.resume(f"thread until {line}")

    def step_instruction(self):
        return self.resume("thread step-inst")

    def break_name(self, name):
        self.command(f"breakpoint set --name {shlex.quote(name)}")

    def break_line(self, file, line):
        self.command(f"breakpoint set --file {file} --line {line}")

    def break_address(self, address):
        self.command(f"breakpoint set --address {address}")

    def delete_breakpoints(self):
        self.target.DeleteAllBreakpoints()

    def watch(self, variable):
        self.command(f"watchpoint set variable {variable}")

    def delete_watchpoints(self):
        self.target.DeleteAllWatchpoints()

    def set_value(self, name, value):
        assert self.target.FindFirstGlobalVariable(name).SetValueFromCString(str(value))

    def abandon_step(self):
        if "Element 1" in self.command("thread plan list 1").partition("Completed")[0]:
            self.command("thread plan discard 1")

    def select_first_thread(self):
        self.command("thread select 1")

    def select(self, level):
        self.thread.SetSelectedFrame(level)

    def frames(self):
        return [[frame.GetFunctionName(), *self.place(frame.GetLineEntry()), frame.IsInlined(),
                 frame.GetPC()] for _, frame in zip(range(100), self.thread)]

    def place(self, line):
        if not line.IsValid() or not line.GetLine():
            return None, 0
        return line.GetFileSpec().GetFilename(), line.GetLine()

    def registers(self, level, names):
        frame = self.thread.GetFrameAtIndex(level)
        return [frame.FindRegister(name).GetValueAsUnsigned() for name in names]

    def value(self, name):
        found = self.thread.GetSelectedFrame().FindVariable(name)
        return (found if found else self.target.FindFirstGlobalVariable(name)).GetValueAsSigned()

    def address_of(self, name):
        return self.target.FindSymbols(name)[0].symbol.addr.GetLoadAddress(self.target)

    def variables(self):
        return {value.GetName(): value.GetValue()
                for value in self.thread.GetSelectedFrame().GetVariables(True, True, False, False)}

    def describe(self, addresses):
        found = [self.target.ResolveLoadAddress(address) for address in addresses]
        return [[address.GetSymbol().GetName(),
                 address.GetBlock().GetContainingInlinedBlock().GetInlinedName()
                 or address.GetFunction().GetName(),
                 *self.place(address.GetLineEntry())] for address in found]

    def disassemble(self):
        return self.command("disassemble")

    def image_count(self):
        return sum("JIT(" in str(module.GetFileSpec()) for module in self.target.module_iter())

    def end(self):
        self.target.GetProcess().Kill()
