"""What `jitreg report` makes of files, as Python values."""
import collections
import json

from . import command


class Report:
    def __init__(self, *arguments):
        done = command.jitreg("report", "--format", "json", *arguments)
        self.json, self.messages = json.loads(done.stdout), done.stderr
        self.ticks = self.json["ticks"]
        self.milliseconds = self.ticks * self.json["interval_ns"] / 1e6
        self.functions = self.json["functions"]
        self.own = collections.Counter()
        for function in self.functions:
            self.own[function["name"]] += function["ticks"]
        self.stacks = collections.Counter()  # Names, outermost first.
        for stack in self.json["stacks"]:
            names = [self.functions[index]["name"] for index in stack["functions"]]
            self.stacks[tuple(reversed(names))] += stack["ticks"]

    def function(self, name):
        found, = [function for function in self.functions if function["name"] == name]
        return found

    def share(self, condition):
        """Of the ticks whose stack, a tuple of names, meets the condition."""
        return sum(ticks for stack, ticks in self.stacks.items() if condition(stack)) / self.ticks

    def threads(self):
        """Ticks by name."""
        ticks = collections.Counter()
        for thread, count in self.json["threads"].items():
            ticks[self.json["thread_names"][thread]] += count
        return ticks
