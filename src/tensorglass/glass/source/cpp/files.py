"""C++ files as pieces: directives, and the code between them, each marked as built or not."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tensorglass.glass.source.cpp.conditions import STOCK_BUILD, holds
from tensorglass.glass.source.tree import VENDORED, Tree

LITERAL = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)'"""
_COMMENT_OR_LITERAL = re.compile(rf'//[^\n]*|/\*.*?(?:\*/|\Z)|R"(\w*)\(.*?(?:\)\1"|\Z)|{LITERAL}', re.DOTALL)
_DIRECTIVE = re.compile(r"\n[ \t]*#[ \t]*(\w*)((?:[^\n\\]++|\\\n?)*+)")


@dataclass
class _Conditional:
    """One `#if` to `#endif`."""

    branches: int = 0
    taken: int | None = None


class Piece(NamedTuple):
    """A directive with its argument, or a run of code, whose `directive` is empty."""

    directive: str
    text: str
    line: int
    branches: tuple[tuple[_Conditional, int], ...]

    @property
    def built(self) -> bool:
        return all(conditional.taken == branch for conditional, branch in self.branches)

    @property
    def is_main_reading(self) -> bool:
        """True for one branch of each conditional, so that braces pair up: the built one, or the first."""
        return all((conditional.taken or 0) == branch for conditional, branch in self.branches)


class Files:
    """The C++ of a tree, read on demand."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._pieces: dict[str, list[Piece]] = {}
        self._includes: dict[str, list[str]] = {}
        self._visible: dict[str, dict[str, None]] = {}

    def pieces(self, path: str) -> list[Piece]:
        """A file's pieces, with no comments and no conditional directives."""
        if path not in self._pieces:
            self._pieces[path] = list(_split(_COMMENT_OR_LITERAL.sub(_drop_prose, self.tree.read(path))))
        return self._pieces[path]

    def code(self, path: str) -> str:
        """One reading of a file with no directives. Everything stays on its line."""
        parts, line = [], 1
        for piece in self.pieces(path):
            if not piece.directive and piece.is_main_reading:
                parts += ["\n" * (piece.line - line), piece.text]
                line = piece.line + piece.text.count("\n")
        return "".join(parts)

    def included(self, path: str, piece: Piece) -> str | None:
        """The file of this tree that an `#include` in `path` names."""
        name = piece.text.strip('"<> ')
        bases = ("", *VENDORED, posixpath.dirname(path) + "/")
        return next((base + name for base in bases if base + name in self.tree.files), None)

    def includes(self, path: str) -> list[str]:
        """The files that a file includes itself."""
        if path not in self._includes:
            found = (
                self.included(path, piece) for piece in self.pieces(path) if piece.directive == "include"
            )
            self._includes[path] = [header for header in found if header]
        return self._includes[path]

    def visible(self, path: str) -> dict[str, None]:
        """A file and all that it includes, directly or not, the nearest first."""
        if path not in self._visible:
            queue, seen = [path], dict.fromkeys([path])
            for file in queue:
                new = [header for header in self.includes(file) if header not in seen]
                seen.update(dict.fromkeys(new))
                queue += new
            self._visible[path] = seen
        return self._visible[path]


def _drop_prose(match: re.Match[str]) -> str:
    """Keep a plain literal. Of a comment or a raw string, keep only the line ends."""
    text = match[0]
    if text[0] in "\"'":
        return text
    return ('""' if text[0] == "R" else " ") + ("".join(re.findall(r"\\?\n", text)) if "\n" in text else "")


def _split(text: str) -> Iterator[Piece]:
    defined = dict(STOCK_BUILD)
    stack: list[_Conditional] = []
    branches: tuple[tuple[_Conditional, int], ...] = ()
    line = 1
    first, *rest = _DIRECTIVE.split("\n" + text)
    yield Piece("", first[1:], line, branches)
    line += first.count("\n")
    for directive, argument, code in zip(rest[::3], rest[1::3], rest[2::3]):
        piece = Piece(directive, argument.replace("\\\n", "\n").strip(" \t"), line, branches)
        if directive in ("if", "ifdef", "ifndef", "elif", "else", "endif"):
            _enter_branch(stack, piece, defined)
            branches = tuple((conditional, conditional.branches - 1) for conditional in stack)
        elif directive:
            flag = re.fullmatch(r"(\w+)\s*(\d{0,18})", piece.text)
            if directive == "define" and flag and piece.built:
                defined[flag[1]] = int(flag[2] or 1)
            yield piece
        line += argument.count("\n")
        if code.strip():
            yield Piece("", code, line, branches)
        line += code.count("\n") + 1


def _enter_branch(stack: list[_Conditional], piece: Piece, defined: dict[str, int]) -> None:
    if piece.directive.startswith("if"):
        stack.append(_Conditional())
    if not stack:
        return
    if piece.directive == "endif":
        stack.pop()
        return
    conditional = stack[-1]
    if conditional.taken is None and holds(piece.directive, piece.text, defined):
        conditional.taken = conditional.branches
    conditional.branches += 1
