"""The parts that macros can leave out, and which items the rest of the library then needs.

It is found out for every choice of parts, by following the uses from what is exported. So no list
of files needs keeping, and nothing is left for the optimizer to remove.
"""
import functools
import itertools
from fnmatch import fnmatch

from units import EXPORTED, Item, Symbol, Unit

PARTS = ["INFERENCE", "WALKER", "PERFMAP", "JITDUMP", "UNWINDER", "PROFILE", "INTERPRETERS",
         "OBJECTS"]
# Files that are there only with one of these parts. The rest follows from its users.
FILES = {
    "dwarfgen/infer/*": {"INFERENCE"},
    "dwarfgen/arch/*-decoder.c": {"INFERENCE"},
    "jitreg/walk/*": {"WALKER"},
    "jitreg/deoptimized.c": {"WALKER"},
    "jitreg/debugger/deopt-log.c": {"WALKER"},
    "jitreg/outputs/perf-map.c": {"PERFMAP"},
    "jitreg/outputs/jitdump/*": {"JITDUMP"},
    "jitreg/perf-slack.c": {"JITDUMP"},
    "jitreg/outputs/exceptions/*": {"UNWINDER"},
    "jitreg/outputs/profile/*": {"PROFILE"},
    "jitreg/interpreters/*": {"INTERPRETERS"},
    "jitreg/finished-objects.c": {"OBJECTS"},
    "jitreg/objects/*.c": {"OBJECTS"},
    "jitreg/outputs/adoption.c": {"OBJECTS"},
    "jitreg/outputs/objects.c": {"OBJECTS"},
    "jitreg/walk/object-calls.c": {"OBJECTS"},
    "jitreg/outputs/child.c": {"PERFMAP", "JITDUMP", "PROFILE"},
    "jitreg/outputs/thread.c": {"PERFMAP", "JITDUMP", "PROFILE"},
    "jitreg/debugger/trap-guard.c": set(PARTS),
}
# What takes the place of a function that is left out: the first of these that has it.
STAND_INS = ["amalgamation/stand-ins.c", "packaging/unsupported/stubs.c"]

Choice = frozenset[str]

CHOICES = [Choice(parts) for count in range(len(PARTS) + 1)
           for parts in itertools.combinations(PARTS, count)
           if "WALKER" in parts or "PROFILE" not in parts]


@functools.cache
def has_file(path: str, choice: Choice) -> bool:
    return path not in STAND_INS and all(
        choice & parts for pattern, parts in FILES.items() if fnmatch(path, pattern))


def items_of(symbol: Symbol, choice: Choice, user: Item, faults: set[str]) -> list[Item]:
    """A variable that is left out, and has no stand-in, is all zeros."""
    definitions = symbol.definitions()
    present = [item for item in definitions if has_file(item.path, choice)] or [
        item for path in STAND_INS for item in definitions if item.path == path][:1]
    if definitions and not present and definitions[0].piece.is_function:
        faults.add(f"{user.path} needs {symbol.name}(), but {definitions[0].path} can be left out")
    return present + [item for item in symbol.declarations if item not in definitions]


def needed_items(unit: Unit, choice: Choice, faults: set[str]) -> set[Item]:
    everything = [item for items in unit.files.values() for item in items]
    pending = [item for item in everything if has_file(item.path, choice) and (
        item.piece.has("constructor", "destructor")
        or not (item.piece.directive or item.piece.objects or item.piece.other_names))]
    for symbol in unit.symbols.values():
        if symbol.name.startswith(EXPORTED):
            pending += items_of(symbol, choice, symbol.declarations[0], faults)
    needed = set(pending)
    reached: set[Symbol] = set()
    while pending:
        user = pending.pop()
        for symbol in user.uses - reached:
            reached.add(symbol)
            more = set(items_of(symbol, choice, user, faults)) - needed
            needed |= more
            pending += more
    return needed


@functools.cache
def condition_for(choices: frozenset[Choice]) -> str:
    """A short #if that holds for just these choices. "" is for all."""
    def matching(term: dict[str, bool]) -> set[Choice]:
        return {choice for choice in CHOICES
                if all((part in choice) == is_there for part, is_there in term.items())}

    terms = [dict(zip(parts, values)) for count in range(len(PARTS) + 1)
             for parts in itertools.combinations(PARTS, count)
             for values in itertools.product([True, False], repeat=count)]
    terms = [term for term in terms if matching(term) <= choices]
    left, texts = set(choices), []
    while left:
        best = max(terms, key=lambda term: len(matching(term) & left))
        left -= matching(best)
        texts.append(" && ".join(f"{'' if is_there else '!'}JITREG_HAS_{part}"
                                 for part, is_there in best.items()))
    return " || ".join(f"({text})" if "&&" in text and len(texts) > 1 else text for text in texts)


def conditions(unit: Unit) -> dict[Item, str]:
    """For each item that is ever needed."""
    faults: set[str] = set()
    needed = {choice: needed_items(unit, choice, faults) for choice in CHOICES}
    if faults:
        raise SystemExit("\n".join([*sorted(faults), f"Give each a stand-in in {STAND_INS[0]}.in"]))
    return {item: condition_for(frozenset(choice for choice in CHOICES if item in needed[choice]))
            for item in set().union(*needed.values())}
