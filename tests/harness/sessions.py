"""Seeded random debugging sessions on tests/programs/debuggers/code-cache.c.

A session fails if the debugger crashes, if a step or a breakpoint ends anywhere but at its right
place in the same round, or if the program computes a wrong result.
"""
import random
import subprocess

from . import debuggers, plugins

INTERRUPTED, PLEASE_CONTINUE = "jitreg_step_interrupted", "jitreg_debug_please_continue"
ENTRY, CALL, AFTER_CALL, LAST = 10, 12, 13, 14
EPISODES = 5


def choose_words(chance, has_plugin):
    words = [word for word in ["first-fit", "threads", "wait", "recompile", "move", "patch",
                               "mid-line"] if chance.random() < 0.5]
    if has_plugin:
        return words + ["overlap"] * (chance.random() < 0.3)
    # A plain gdb gives up on a name that is missing for a moment.
    return words + ["overlap"] + ["batch"] * (chance.random() < 0.8)


class Session:
    def __init__(self, debugger, chance, has_plugin, words):
        self.debugger, self.chance = debugger, chance
        self.has_plugin, self.words = has_plugin, words
        self.round = 0
        self.story = []
        self.interruptions = 0
        self.leftovers = 0

    def do(self, method, *arguments):
        self.story.append(" ".join([method, *map(str, arguments)]))
        status = self.debugger.call(method, *arguments)
        assert status is None, f"the program has ended with {status}"

    def expect(self, name, line=None, later=0):
        names, where = self.debugger.names(), self.debugger.where()
        found = (where[0], line and where[2], self.debugger.value("round_number"))
        assert found == (name, line, self.round + later), (found, (name, line, self.round + later))
        assert "main" in names and ("outer" in names or name == "main"), names
        self.round += later

    def was_interrupted(self, method):
        """lldb itself ends a `next` at the first return after it has lost sight of the frame."""
        while (names := self.debugger.names())[0] == PLEASE_CONTINUE:
            self.do("cont")
        is_early = self.debugger.name == "lldb" and method == "next" and "runtime" in names
        self.leftovers += is_early and names[0] != INTERRUPTED
        return is_early or names[0] == INTERRUPTED

    def step(self, method, name, line, *arguments):
        """Returns False if the step has rightly been given up."""
        start = self.debugger.names()[0]
        self.do(method, *arguments)
        while not self.has_plugin and self.was_interrupted(method):
            self.interruptions += 1
            assert self.interruptions < 20
            self.story.append("(interrupted)")
            self.debugger.select_first_thread()
            self.debugger.abandon_step()
            names = self.debugger.names()
            assert self.debugger.value("round_number") == self.round, "the step has run away"
            # Code that is on its way has no name, and another thread may have let the step end.
            if start not in names or name not in names or names[0] == start:
                return False
            # `finish` leaves the selected frame. Other steps need theirs to be the innermost.
            self.debugger.select(names.index(start) - (method != "finish"))
            self.do("finish")
            if method != "finish" and self.debugger.names()[0] == start \
                    and self.debugger.where()[2] != line:
                self.do(method, *arguments)
        self.expect(name, line)
        return True

    def go_on(self):
        """A plain lldb may have left a breakpoint of its own, whose loss reads as that of a step:
        after a `next` that it has ended early, and for the scope of a watchpoint."""
        status = self.debugger.cont()
        self.story.append("cont")
        while status is None and self.leftovers and self.debugger.names()[0] == INTERRUPTED:
            self.leftovers -= 1
            status = self.debugger.cont()
        return status

    def reach(self, line):
        """Runs to a line of hot, perhaps several times."""
        self.debugger.delete_breakpoints()
        self.do(*(("break_name", "hot") if line == ENTRY else ("break_line", "hot.js", line)))
        assert self.go_on() is None
        self.round = self.debugger.value("round_number")
        self.expect("hot", line)
        for _ in range(self.chance.randrange(3)):
            assert self.go_on() is None
            self.expect("hot", line, later=1)
        if self.chance.random() < 0.5:
            self.do("delete_breakpoints")

    def step_over_lines(self):
        line = self.chance.choice([ENTRY, CALL])
        self.reach(line)
        return all(self.step("next", "hot", after) for after in range(line + 1, LAST + 1))

    def finish(self):
        self.reach(self.chance.choice([ENTRY, CALL]))
        self.step("finish", "outer", None)

    def until(self):
        self.reach(CALL)
        try:
            self.step("until", "hot", LAST, LAST)
        except debuggers.DebuggerError as error:
            # A plain lldb looks for the line only in the file of an image's first function.
            assert not self.has_plugin and "outside of the current function" in str(error)

    def step_in_and_out(self):
        self.reach(CALL)
        if self.step("step", "runtime", None) and self.step("finish", "hot", None):
            self.step("finish", "outer", None)

    def watch(self):
        self.reach(CALL)
        self.debugger.delete_breakpoints()
        self.do("watch", "x")
        self.leftovers += self.debugger.name == "lldb" and not self.has_plugin
        if self.has_plugin:
            self.do("cont")
            self.expect("hot", LAST)
        elif "move" not in self.words:  # The breakpoint for its scope would be copied.
            self.do("break_line", "hot.js", LAST)
            self.step("cont", "hot", LAST)
        self.debugger.delete_watchpoints()

    def break_on_address(self):
        self.reach(CALL)
        offset = self.debugger.frames()[0].pc - self.debugger.value("hot_code")
        self.debugger.delete_breakpoints()
        self.do("break_address", self.debugger.value("hot_code") + offset)
        self.do("break_line", "hot.js", LAST)
        self.do("cont")
        self.expect("hot", LAST)
        self.do("cont")
        # It goes with its code, if that has been compiled again.
        is_kept = "recompile" not in self.words or self.debugger.where()[2] == CALL
        self.expect("hot", CALL if is_kept else LAST, later=1)

    def play(self, names):
        episodes = [self.step_over_lines, self.finish, self.until, self.step_in_and_out, self.watch,
                    *[self.break_on_address] * self.has_plugin]
        chosen = [getattr(self, name) for name in names]
        for episode in chosen or self.chance.choices(episodes, k=EPISODES):
            episode()
        self.debugger.delete_breakpoints()
        self.debugger.set_value("is_done", 1)
        assert self.go_on() == 0


def play(program, folder, name, has_plugin, seed, words=None, episodes=()):
    """Returns the session, or raises an AssertionError that tells all of it."""
    chance = random.Random(seed)
    words = choose_words(chance, has_plugin) if words is None else words
    debugger = debuggers.Debugger(name, folder, timeout=60,
                                  launcher=plugins.launcher(name) if has_plugin else None)
    session = Session(debugger, chance, has_plugin, words)
    running = None
    try:
        debugger.load(program)
        if "wait" in words:
            running = subprocess.Popen([program, str(seed), *words], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE)
            plugins.until_it_waits(running)
            debugger.attach(running.pid)
            plugins.release(running)
        else:
            debugger.break_name("runtime")
            session.do("run", seed, *words)
        session.play(episodes)
        # A plain gdb that attaches during a change is told of images that it has never seen.
        is_excused = not has_plugin and {"wait", "threads"} <= set(words)
        plugins.assert_calm(debugger.output().replace("Unable to find JIT", "", 9 * is_excused))
    except (AssertionError, debuggers.DebuggerError) as error:
        raise AssertionError(f"{words}: {str(error)[:300]}\n{', '.join(session.story)}\n"
                             f"{debugger.output()[-900:]}") from None
    finally:
        if running:
            running.kill()
        debugger.close()
        if running:
            running.communicate()
    return session
