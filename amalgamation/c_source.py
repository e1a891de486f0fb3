"""Splits a C file into its directives and top-level declarations, and finds the names in each.

This is no parser. It relies on the project's style: macros are in capitals, and the branches of an
#if have balanced brackets.
"""
import re
from dataclasses import dataclass, field
from typing import Iterator

TOKEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\\n|\w+|->|.""", re.S)
OPENING, CLOSING = set("([{"), set(")]}")
TAGGED = {"struct", "union", "enum"}
DECORATIONS = {"__attribute__", "__asm__", "_Alignas", "_Static_assert"}


@dataclass(eq=False)
class Token:
    text: str
    in_directive: bool = False
    depth: int = 0  # A bracket has the depth of what is around it.

    @property
    def is_code(self) -> bool:
        return not (self.text.isspace() or self.text.startswith(("/*", "//", "\\\n")))

    @property
    def is_word(self) -> bool:
        return self.text.isidentifier()


@dataclass(eq=False)
class Piece:
    """A directive or a declaration, with the comments before it and on its last line."""
    tokens: list[Token]
    nesting: int = 0  # The #if blocks around it.
    directive: str = ""
    has_body: bool = False
    # Functions and variables; then types, constants and macros. A tag is "struct NAME".
    objects: list[str] = field(default_factory=list)
    other_names: list[str] = field(default_factory=list)
    is_function: bool = False

    def code(self) -> list[Token]:
        return [token for token in self.tokens if token.is_code]

    def text(self) -> str:
        return "".join(token.text for token in self.tokens)

    def has(self, *words: str) -> bool:
        """Whether one of the words is outside of the braces."""
        return any(token.text in words for token in outside_braces(self.code()))

    @property
    def is_definition(self) -> bool:
        if self.is_function:
            return self.has_body or self.has("alias")
        return bool(self.objects) and (not self.has("extern") or self.has("alias"))


def tokens_of(text: str) -> Iterator[Token]:
    in_directive, depth, previous = False, 0, "\n"
    for word in TOKEN.findall(text):
        in_directive = (in_directive or (word, previous) == ("#", "\n")) and word != "\n"
        depth -= word in CLOSING and not in_directive
        yield Token(word, in_directive, depth)
        depth += word in OPENING and not in_directive
        previous = word


def outside_braces(code: list[Token]) -> Iterator[Token]:
    inside = False
    for token in code:
        if token.depth == 0 and token.text in "{}":
            inside = token.text == "{"
        if token.depth == 0 or not inside:
            yield token


def undecorated(code: list[Token]) -> list[Token]:
    """Without directives and attributes, and without macros that stand for a type or an attribute.
    """
    kept: list[Token] = []
    skipped = None
    for token in code:
        if token.in_directive:
            continue
        if skipped and (token.depth > skipped.depth or token.text == "("):
            continue
        if skipped and token.text == ")" and token.depth == skipped.depth:
            skipped = None
        elif token.text in DECORATIONS or (token.depth == 0 and token.text.isupper()):
            skipped = token
        else:
            skipped = None
            kept.append(token)
    return kept


def opens_function(tokens: list[Token]) -> bool:
    """For the tokens before a brace at the top level."""
    words = [token.text for token in undecorated([token for token in tokens if token.is_code])]
    return words[-1:] == [")"] and "=" not in words


def split(text: str) -> Iterator[Piece]:
    piece, has_code, is_complete = Piece([]), False, False
    for token in tokens_of(text):
        if token.text == "#" and token.in_directive and not has_code:
            is_complete = True
        elif not token.in_directive and token.depth == 0:
            piece.has_body |= token.text == "{" and opens_function(piece.tokens)
            is_complete |= token.text == ";" or (token.text == "}" and piece.has_body)
        has_code |= token.is_code
        piece.tokens.append(token)
        if is_complete and token.text == "\n":
            yield piece
            piece, has_code, is_complete = Piece([]), False, False


def find_types(piece: Piece, code: list[Token]) -> None:
    enum_depth = None
    for index, token in enumerate(code):
        before = [earlier.text for earlier in code[max(index - 2, 0):index]]
        if token.text == "{" and before and before[0] in TAGGED and before[-1] not in TAGGED:
            piece.other_names.append(f"struct {before[1]}")
        if token.text == "{" and "enum" in before:
            enum_depth = token.depth + 1
        elif enum_depth and token.depth < enum_depth:
            enum_depth = None
        elif token.depth == enum_depth and before[-1] in "{," and token.is_word:
            piece.other_names.append(token.text)


def find_declarators(piece: Piece, code: list[Token]) -> None:
    names = piece.other_names if piece.has("typedef") else piece.objects
    code = list(outside_braces(code))
    is_named = False
    for before, token, after, beyond in zip([Token(""), *code], code, code[1:],
                                            [*code[2:], Token("")]):
        if token.depth == 0 and token.text == ",":
            is_named = False
        elif (not is_named and token.is_word and before.text not in TAGGED
              and after.text in ("(", ")", "[", "=", ",", ";")
              and (after.text, beyond.text) != ("(", "*")):
            names.append(token.text)
            is_named = True
            piece.is_function = after.text == "(" and names is piece.objects


def parse(text: str) -> list[Piece]:
    """A header loses its include guard."""
    pieces = list(split(text))
    if re.search(r"^#ifndef (\w+_H)\n#define \1\n", text, re.M):
        opening = [token for token in pieces[0].tokens if not token.in_directive]
        pieces = pieces[2:-1]
        pieces[0].tokens[:0] = opening[:-2]
    nesting = 0
    for piece in pieces:
        code = piece.code()
        if code[0].text == "#":
            piece.directive = code[1].text
            if piece.directive == "define":
                piece.other_names.append(code[2].text)
        else:
            find_declarators(piece, undecorated(code))
            if not piece.has_body:
                find_types(piece, undecorated(code))
        nesting -= piece.directive == "endif"
        piece.nesting = nesting
        nesting += piece.directive.startswith("if")
    return pieces


def mentions(piece: Piece) -> Iterator[tuple[Token, str, bool]]:
    """Each token that may name something of file scope, with that name, and whether it is in a
    list of members or parameters, where it can only be a type or a constant."""
    code = piece.code()
    is_asm = not (piece.directive or piece.objects or piece.other_names)
    brackets: list[str] = []
    for index, token in enumerate(code):
        before = [""] * 3 + [earlier.text for earlier in code[max(index - 3, 0):index]]
        if token.text in OPENING:
            has_members = token.text == "{" and ")" != before[-1] and bool(
                {"struct", "union"} & {word for word in before[-3:] if "=" not in before})
            is_prototype = piece.is_function and not piece.has_body and not token.depth
            brackets.append("members" if has_members or is_prototype else
                            "offsetof" if before[-1] == "offsetof" else token.text)
        elif token.text in CLOSING:
            del brackets[-1:]
        elif token.text.startswith('"') and (is_asm or before[-2] == "alias"):
            yield token, token.text.strip('"'), False
        elif not token.is_word or piece.directive == "include":
            continue
        elif before[-1] in TAGGED or (before[-2] in TAGGED and before[-1] == "PACKED"):
            yield token, token.text if token.text.isupper() else f"struct {token.text}", True
        elif before[-1] not in (".", "->") and (brackets[-1:], before[-1]) != (["offsetof"], ","):
            yield token, token.text, "members" in brackets and "[" not in brackets
