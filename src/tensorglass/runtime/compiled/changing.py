"""Finds out which sizes change from run to run, and makes those elastic in a trace (`jit/elastic.py`)."""

from __future__ import annotations

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.jit import elastic
from tensorglass.jit.ledger import Ledger, Solution
from tensorglass.runtime.compiled.questions import Recipe
from tensorglass.runtime.costs import SIZES_SEEN_FIRST
from tensorglass.runtime.interpreter import Values

_RUNS_KEPT = 12
_MOST_GROWTH = 4  # Over the largest size seen. Beyond that, a tape tuned for the example would be slow.
LONGEST_SHAPE = 8


class Place(NamedTuple):
    """Where a number is found: the size of an axis of a slot's array, or one of the array's few elements."""

    slot: int
    position: int
    is_element: bool = False


class Changes(NamedTuple):
    """Where the sizes that change are, and how large each may get, by its value in the example."""

    places: set[Place]
    limits: dict[int, int]


_Numbers = dict[Place, int]


def _numbers_in(values: Values, slots: Sequence[int]) -> _Numbers:
    numbers: _Numbers = {}
    for slot in slots:
        if type(value := values[slot]) is np.ndarray:
            numbers |= {Place(slot, axis): size for axis, size in enumerate(value.shape)}
            if value.dtype.kind == "i" and value.size <= LONGEST_SHAPE:
                numbers |= {Place(slot, i, True): x for i, x in enumerate(value.ravel().tolist())}
    return numbers


def _elements(shapes: tuple) -> int:
    return sum(map(math.prod, shapes))


class History:
    """The latest runs for which a site had no tape, one for each set of shapes in some slots."""

    def __init__(self, slots: Sequence[int]) -> None:
        self._slots = slots
        self._runs: dict[tuple, _Numbers] = {}
        self._refused: set[tuple] = set()  # Those that are no example, until there are more runs.

    def _shapes(self, values: Values) -> tuple:
        return tuple([value.shape for slot in self._slots if type(value := values[slot]) is np.ndarray])

    def note(self, values: Values) -> bool:
        """Keeps a run, and tells whether it would be a good example: one of many, and not a small one."""
        if (shapes := self._shapes(values)) in self._refused:
            return False
        if shapes not in self._runs:
            if len(self._runs) == _RUNS_KEPT:
                del self._runs[next(iter(self._runs))]
            self._runs[shapes] = _numbers_in(values, self._slots)
            self._refused.clear()
        is_large = _elements(shapes) >= statistics.median_low(map(_elements, self._runs))
        return is_large and len(self._runs) >= SIZES_SEEN_FIRST

    def changes(self, values: Values) -> Changes | None:
        """What to make elastic, with this run as the example. None if the run would mislead."""
        if not (changes := self._changes_beside(_numbers_in(values, self._slots))):
            self._refused.add(self._shapes(values))
        return changes

    def _changes_beside(self, now: _Numbers) -> Changes | None:
        seen = {place: [run[place] for run in self._runs.values() if place in run] for place in now}
        changing = [place for place, sizes in seen.items() if set(sizes) - {now[place]}]
        axes = [place for place in changing if not place.is_element]
        if all(len(set(seen[place])) < SIZES_SEEN_FIRST for place in axes):
            return None
        # Sizes of 0 and 1 have rules of their own, as in broadcasting. They stay fixed, if they are usual.
        if any(now[place] < 2 <= statistics.median_low(seen[place]) for place in axes):
            return None
        firsts = {now[place]: place for place in axes if now[place] >= 2}
        # Equal sizes become one, so they must not be equal by chance. An element is a size if it follows one.
        places = {x for x in changing if now[x] in firsts and self._go_together(x, firsts[now[x]])}
        if not places.issuperset(place for place in axes if now[place] in firsts):
            return None
        return Changes(places, {size: _MOST_GROWTH * max(seen[place]) for size, place in firsts.items()})

    def _go_together(self, first: Place, second: Place) -> bool:
        return all(run[first] == run[second] for run in self._runs.values() if first in run and second in run)


class Givens:
    """The numbers that an elastic trace takes from each run. They are the parameters of its ledger."""

    def __init__(self, changes: Changes) -> None:
        self.ledger = Ledger()
        self._places, self._limits = changes
        self._sizes: dict[int, Any] = {}  # By their values in the example.
        self._answers: dict[Recipe, Any] = {}
        self._sources: list[Callable[[Values], Sequence[int]]] = []  # Each gives some of the parameters.

    def shape_of(self, slot: int, array: np.ndarray) -> tuple[int, ...]:
        """The shape of a slot's array, with elastic sizes where it changes."""
        return self._taken(slot, False, lambda values: values[slot].shape, array.shape) or array.shape

    def elements_of(self, slot: int, array: np.ndarray) -> tuple[int, ...] | None:
        """The elements of an array that holds changing sizes, such as a shape from an earlier stretch."""
        is_short = array.dtype.kind == "i" and array.size <= LONGEST_SHAPE
        is_steady = all(Place(slot, axis) not in self._places for axis in range(array.ndim))
        if not (is_short and is_steady):
            return None
        return self._taken(slot, True, lambda values: values[slot].ravel().tolist(), array.ravel().tolist())

    def changes(self, size: int) -> bool:
        """Whether, in the example, this is the size of some axis that changes."""
        return size in self._limits

    def answer_to(self, recipe: Recipe, example: Values) -> int:
        """The integer that a recipe gives, whatever that is in each run."""
        if recipe not in self._answers:
            number = recipe.follow(example, {}).item()
            self._sources.append(np.errstate(all="ignore")(lambda values: [recipe.follow(values, {}).item()]))
            self._answers[recipe] = elastic.named(self.ledger, self.ledger.parameter(number))
        return self._answers[recipe]

    @functools.cached_property
    def solve(self) -> Callable[[Values], Solution | None]:
        """Gives the ledger's solution for a run, or None if the run does not fit. This closes the ledger."""
        solver, sources = self.ledger.solver(), self._sources

        def solve(values: Values) -> Solution | None:
            try:
                return solver(*[number for source in sources for number in source(values)])
            except Exception:  # The interpreter will meet the fault too, and word the error.
                return None

        return solve

    def _taken(
        self, slot: int, are_elements: bool, source: Callable[[Values], Sequence[int]], numbers: Sequence[int]
    ) -> tuple[int, ...] | None:
        is_elastic = [Place(slot, i, are_elements) in self._places for i in range(len(numbers))]
        if not any(is_elastic):
            return None
        self._sources.append(source)
        return tuple(map(self._parameter, numbers, is_elastic))

    def _parameter(self, number: int, is_elastic: bool) -> int:
        name = self.ledger.parameter(number)
        if is_elastic and number not in self._sizes:
            self.ledger.require(f"2 <= {name} <= {self._limits[number]}")
            self._sizes[number] = elastic.named(self.ledger, name)
        else:
            self.ledger.require(f"{name} == {self._sizes[number] if is_elastic else number}")
        return self._sizes[number] if is_elastic else number
