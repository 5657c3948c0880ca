"""Questions: values that shape the compiled code, but are not constants of the graph.

A branch on a fed `is_training`, or a loop that runs to the longest of some fed lengths, can be compiled only
for one answer. So the tracer keeps, for each small value, the recipe by which NumPy can work it out from what
the stretch starts with. When it needs such a value it follows the recipe, and each later run asks again to
see whether the code still applies.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph.binding import BoundKernel
from tensorglass.graph.state import Cell
from tensorglass.runtime.nodes import Node

# A recipe is followed at every run, so it has to be cheap.
MAX_ELEMENTS = 1 << 16
MAX_DEPTH = 16


@dataclasses.dataclass(frozen=True, slots=True)
class Literal:
    """A constant ingredient, compared by its contents."""

    key: tuple[Any, ...]
    array: np.ndarray = dataclasses.field(compare=False)

    @staticmethod
    def of(array: np.ndarray) -> Literal:
        return Literal((array.dtype, array.shape, array.tobytes()), array)


@dataclasses.dataclass(slots=True, eq=False)
class Recipe:
    """A slot's value, a variable's value, or one output of a pure node."""

    source: int | Cell | Node
    port: int = 0
    ingredients: tuple[Recipe | Literal, ...] = ()
    kernel: BoundKernel | None = None
    depth: int = 0
    is_in_loop: bool = False

    def follow(self, values: Sequence[Any], done: dict[Recipe, Any]) -> np.ndarray:
        """The value in a run that has reached the start of the stretch. `done` remembers those worked out."""
        if isinstance(self.source, int):
            return values[self.source]
        if self not in done:
            if self.kernel:
                inputs = [
                    x.array if isinstance(x, Literal) else x.follow(values, done) for x in self.ingredients
                ]
                done[self] = self.kernel(*inputs)[self.port]
            elif isinstance(self.source, Cell):
                done[self] = self.source.value
        return done[self]


def answer(question: Recipe, values: Sequence[Any], done: dict[Recipe, Any]) -> bytes | None:
    """What a recipe gives, in a form that can be compared. None if it fails, as the run itself then will."""
    try:
        if isinstance(question.source, int):
            return values[question.source].tobytes()
        with np.errstate(all="ignore"):
            return question.follow(values, done).tobytes()
    except Exception:
        return None
