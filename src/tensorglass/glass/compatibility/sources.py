"""Reads Python files and notebooks into syntax trees, as far back as Python 2."""

from __future__ import annotations

import ast
import codecs
import io
import json
import os
import re
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

SUFFIXES = (".py", ".ipynb")


def _skipped(command: re.Match[str]) -> str:
    return command[1] + "pass" + "\n" * command[0].count("\n")


# These need not keep the meaning, only each name on its line.
_FROM_PYTHON_2 = [
    (r"\bprint[ \t]*>>", "_ >>"),
    (r"\b(print|exec)\b(?=[ \t]*[^\s(;)\],.=#:])", "_ ="),
    (r"\braise[ \t]+(?=[\w.]+[ \t]*,)", "_ = "),
    (r"(\bexcept[ \t]+(?:[\w.]+|\(.*\)))[ \t]*,[ \t]*(\w+[ \t]*:)", r"\1 as \2"),
    (r"\b(0[xX][\da-fA-F]+|\d+)[lL]\b", r"\1"),
    (r"(?<![\w.])0+(?=\d)", ""),
    (r"\b[uU](?=[rR]['\"])", ""),
    (r"\b(async|await)\b", r"\1_"),
    (r"`(.*?)`", r"(\1)"),
    (r"<>", "!="),
]
_FROM_IPYTHON: list[tuple[str, Any]] = [
    (r"(?m)^([ \t]*)%(?:time|timeit)[ \t]+(?!-)", r"\1"),
    (r"(?m)^([ \t]*)(?:\w+[ \t]*=[ \t]*)?[%!?](?![ =(])(?:.*\\\n)*.*", _skipped),
    (r"(?m)^([ \t]*)(?:! .*|[\w.]+\?\??)$", r"\1pass"),
]
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun)")


class Piece(NamedTuple):
    """A Python file or a notebook's cell. It has no tree if it could not be parsed."""

    cell: int | None
    tree: ast.Module | None
    remark: str | None = None


def files_under(root: Path) -> Iterator[Path]:
    """The sources in a folder, leaving out hidden folders and installed packages."""
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name != "site-packages")
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(SUFFIXES))


def read(path: Path) -> list[Piece]:
    """The file's code. A fault comes back as a remark."""
    try:
        if not path.is_file():
            raise OSError("it is not a plain file")
        text = _decoded(path.read_bytes())
        if path.suffix.lower() != ".ipynb":
            return [_parsed(text, None)]
        return [_parsed(code, number) for number, code in _code_cells(text)]
    except (OSError, ValueError) as error:
        return [Piece(None, None, f"not read: {error}")]


def _decoded(data: bytes) -> str:
    """Names are ASCII, so a wrong guess at the rest of the encoding does no harm."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    except SyntaxError:
        encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()


def _code_cells(text: str) -> list[tuple[int, str]]:
    """Each cell of Python, with its place among all the cells. Before format 4, cells were in worksheets."""
    try:
        notebook = json.loads(text)
        cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
        codes = [
            (number, "".join(cell.get("source", cell.get("input"))))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError("it is not a notebook") from error
    return [(number, code) for number, code in codes if not _OTHER_LANGUAGE.match(code)]


def _parsed(code: str, cell: int | None) -> Piece:
    if isinstance(tree := _tree(code), ast.Module):
        return Piece(cell, tree)
    if cell is not None:
        for pattern, replacement in _FROM_IPYTHON:
            code = re.sub(pattern, replacement, code)
        if isinstance(tree := _tree(code), ast.Module):
            return Piece(cell, tree)
    for pattern, text in _FROM_PYTHON_2:
        code = re.sub(pattern, text, code)
    if isinstance(older := _tree(code.expandtabs()), ast.Module):
        return Piece(cell, older, "read, but it is written for an older Python and must be ported to run")
    return Piece(cell, None, f"not read: {older}")


def _tree(code: str) -> ast.Module | str:
    """The tree, or why there is none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as for escapes that are no longer valid
            return ast.parse(code)
    except SyntaxError as error:
        return f"{error.msg} at line {error.lineno}" if error.lineno else error.msg
    except (RecursionError, MemoryError):
        return "it is nested too deeply"
