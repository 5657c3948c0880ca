"""A traced kernel: an expression tree, stored as a list so that shared branches appear once."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

DTYPES = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")

_INFIX = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%",
    "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!=",
    "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "left_shift": "<<", "right_shift": ">>",
}  # fmt: skip


class Term(NamedTuple):
    """One node of the tree. Its operands are the positions of earlier terms.

    `op` is a ufunc's name, a primitive's name, "where", "cast", or a leaf: "input" (`detail` is its number)
    or "constant" (`detail` is its bytes, which tell -0.0 from 0.0 and equal themselves when NaN).
    """

    op: str
    dtype: np.dtype
    operands: tuple[int, ...] = ()
    detail: Any = None

    @property
    def number(self) -> Any:
        """The value of a constant."""
        return np.frombuffer(self.detail, self.dtype)[0]


class Formula:
    """What a kernel computes for one element. Made by `Formula.of`, so equal formulas are one object.

    `results` are the positions of the returned terms. `updates` pairs the number of an input that the kernel
    overwrote with the position of its final value.
    """

    def __init__(
        self, terms: tuple[Term, ...], results: tuple[int, ...], updates: tuple[tuple[int, int], ...]
    ):
        self.terms, self.results, self.updates = terms, results, updates
        self.inputs_read = tuple(term.detail for term in terms if term.op == "input")

    @staticmethod
    def of(terms: Sequence[Term], results: Sequence[int], updates: Sequence[tuple[int, int]] = ()) -> Formula:
        """The formula with only the terms that its results and updates need."""
        needed = {*results, *(position for _, position in updates)}
        for position in reversed(range(len(terms))):
            if position in needed:
                needed.update(terms[position].operands)
        moved = {old: new for new, old in enumerate(sorted(needed))}
        kept = (terms[old]._replace(operands=tuple(moved[i] for i in terms[old].operands)) for old in moved)
        return _interned(
            tuple(kept), tuple(moved[i] for i in results), tuple((n, moved[i]) for n, i in updates)
        )

    def text(self, names: Sequence[str] | None = None) -> str:
        """The formula as lines of Python-like text, with `names` for its inputs."""

        def input_name(number: int) -> str:
            return names[number] if names else f"x{number}"

        words: list[str] = []
        lines: list[str] = []
        for term in self.terms:
            if term.op in ("input", "constant"):
                words.append(input_name(term.detail) if term.op == "input" else str(term.number))
                continue
            operands = [words[i] for i in term.operands]
            function = term.dtype.name if term.op == "cast" else term.op
            value = (
                f" {_INFIX[term.op]} ".join(operands)
                if term.op in _INFIX
                else f"{function}({', '.join(operands)})"
            )
            words.append(f"t{len(lines)}")
            lines.append(f"{words[-1]} = {value}")
        lines += [f"{input_name(number)}[...] = {words[position]}" for number, position in self.updates]
        if self.results:
            lines.append("return " + ", ".join(words[position] for position in self.results))
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text()


_interned = functools.lru_cache(maxsize=8192)(Formula)
