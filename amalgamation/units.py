"""The library's files as one unit: which symbol each name means, and what it is called there.

The names that a file keeps to itself get the file's name in front, so they clash with nothing. What
the files share becomes static, but for the names with the library's prefix.
"""
import collections
import re
from dataclasses import dataclass, field
from pathlib import Path

import c_source

PUBLIC_HEADER = "jitreg/jitreg.h"
EXPORTED = ("jitreg_", "__jit_debug_")


@dataclass(eq=False)
class Symbol:
    name: str
    home: str  # The file that it is private to, the header that declares it, or "".
    is_object: bool
    declarations: list["Item"] = field(default_factory=list)
    new_name: str = ""

    def definitions(self) -> list["Item"]:
        return [item for item in self.declarations if item.piece.is_definition]


@dataclass(eq=False)
class Item:
    piece: c_source.Piece
    path: str
    uses: set[Symbol] = field(default_factory=set)

    def included(self) -> str:
        """The project's file that it includes, or ""."""
        name = self.piece.code()[2].text if self.piece.directive == "include" else ""
        return name.strip('"') if name.startswith('"') else ""


class Unit:
    def __init__(self, root: Path, architectures: list[str]) -> None:
        self.root = root
        self.architectures = re.compile("|".join(architectures))
        self.files: dict[str, list[Item]] = {}  # Each comes after those that it includes.
        self.scopes: dict[str, dict[str, Symbol]] = {}
        self.symbols: dict[tuple[str, str], Symbol] = {}

    def add(self, path: str, text: str = "") -> None:
        if path in self.scopes or path == PUBLIC_HEADER:
            return
        items = [Item(piece, path)
                 for piece in c_source.parse(text or (self.root / path).read_text())]
        scope = self.scopes[path] = {}
        for name in filter(None, (item.included() for item in items)):
            self.add(name)
            scope.update(self.scopes.get(name, {}))
        for item in items:
            for name in item.piece.objects + item.piece.other_names:
                scope[name] = scope.get(name) or self.declare(name, item)
                scope[name].declarations.append(item)
        for item in items if path.endswith(".h") else []:
            for _, name, _ in c_source.mentions(item.piece):
                if name.startswith("struct ") and name not in scope:  # Another file defines it.
                    scope[name] = self.symbols.setdefault(("", name), Symbol(name, "", False))
        self.files[path] = items

    def declare(self, name: str, item: Item) -> Symbol:
        is_object = name in item.piece.objects
        # Only one architecture is compiled, so their headers declare the same symbols.
        home = self.architectures.sub("", item.path) if item.path.endswith(".h") else item.path
        # Other headers may mention a tag without including its own, unless two have that name.
        is_open_tag = name.startswith("struct ") and home.endswith(".h") and not (
            ("", name) in self.symbols and self.symbols["", name].declarations)
        if is_open_tag or (is_object and not item.piece.has("static")):
            home = ""
        return self.symbols.setdefault((home, name), Symbol(name, home, is_object))

    def is_for_one_host(self, path: str) -> bool:
        """Such a header stays where it is included, under its #if."""
        return path.endswith(".h") and bool(self.architectures.search(path))

    def scope_of(self, path: str) -> dict[str, Symbol]:
        """Some files are no modules of their own, and see what their includer does."""
        for includer, items in self.files.items():
            if (self.is_for_one_host(path) or path.endswith(".c")) and any(
                    item.included() == path for item in items):
                return self.scopes[includer] | self.scopes[path]
        return self.scopes[path]

    def choose_names(self) -> None:
        stems = collections.Counter(Path(path).name for path in self.files)
        shared = collections.Counter(name for home, name in self.symbols if not home.endswith(".c"))
        everywhere = collections.Counter(name for _, name in self.symbols)
        in_assembly = {name for items in self.files.values() for item in items
                       for token, name, _ in c_source.mentions(item.piece) if token.text[0] == '"'}
        for symbol in self.symbols.values():
            name, home = symbol.name.removeprefix("struct "), Path(symbol.home)
            # A macro under an #if may make up for one that the system lacks.
            if name.startswith(EXPORTED) or any(item.piece.directive and item.piece.nesting
                                                for item in symbol.declarations):
                continue
            # A macro may put "struct" before a tag, where it cannot be seen as one.
            if symbol.name.startswith("struct ") and everywhere[symbol.name] == 1:
                continue
            if home.suffix == ".c" or (symbol.home and shared[symbol.name] > 1):
                prefix = f"{home.parent.name}_" * (stems[home.name] > 1) + home.stem
                prefix += "_h" * (home.suffix == ".h")
                symbol.new_name = f"{prefix.replace('-', '_')}__{name}"
            elif symbol.is_object and not symbol.definitions() and name in in_assembly:
                symbol.new_name = f"jitreg_{name}"

    def link(self) -> None:
        """Finds what each item uses, and rewrites it for its place in the unit."""
        self.choose_names()
        # A macro is expanded where more is declared than in its own file.
        shared = {name: symbol for (home, name), symbol in self.symbols.items()
                  if not home.endswith(".c")}
        for path, items in self.files.items():
            scope = self.scope_of(path)
            for item in items:
                for token, name, is_member in list(c_source.mentions(item.piece)):
                    symbol = scope.get(name) or (shared.get(name) if item.piece.directive else None)
                    if not symbol or (is_member and symbol.is_object):
                        continue
                    item.uses.add(symbol)
                    if symbol.new_name:
                        token.text = token.text.replace(token.text.strip('"'), symbol.new_name)

    def text_of(self, item: Item) -> str:
        piece = item.piece
        symbol = self.scopes[item.path][piece.objects[0]] if piece.objects else None
        if symbol and symbol.name.startswith(EXPORTED) and not symbol.definitions():
            return piece.text().replace("weak, ", "WEAK_IF_ALLOWED ")
        if (not symbol or piece.has("static") or symbol.name.startswith(EXPORTED)
                or not symbol.definitions()):
            return piece.text()
        first = piece.code()[0]
        text = "".join("static " * (token is first) + token.text for token in piece.tokens)
        text = re.sub(r"\bextern ", "", text)
        return re.sub(r'\s*__attribute__\(\(visibility\("hidden"\)\)\)', "", text)
