"""Where a `RowStep` gets a row in each turn: from memory, from a formula of other rows, or from their sum."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tensorglass.expr.formula import Formula
from tensorglass.jit.views import View


class Rows(NamedTuple):
    """A matrix, and which of its rows to use at each turn: those of checked `indices`, or else each in order.

    In order, each row serves for `repeats` turns.
    """

    matrix: View
    indices: View | None = None
    repeats: int = 1

    def views(self) -> Iterator[View]:
        yield from (self.matrix, self.indices) if self.indices else (self.matrix,)


class Computed(NamedTuple):
    """The result of a lowered formula. There is one operand for each input that it reads."""

    formula: Formula
    operands: tuple[Operand, ...]

    def views(self) -> Iterator[View]:
        for operand in self.operands:
            yield from operand.views()


class Summed(NamedTuple):
    """The sum of those rows of `source` whose checked id is the number of the turn."""

    source: Operand
    ids: View

    def views(self) -> Iterator[View]:
        yield from (*self.source.views(), self.ids)


Operand = Rows | Computed | Summed
