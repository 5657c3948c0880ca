"""A site is a place in a schedule where a stretch starts. It decides when to compile a new variant."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from tensorglass.runtime.compiled import questions, variants
from tensorglass.runtime.compiled.changing import Changes, History
from tensorglass.runtime.compiled.questions import Recipe
from tensorglass.runtime.compiled.variants import Probe, Variant, Variants
from tensorglass.runtime.interpreter import Values

_MAX_ELASTIC_VARIANTS = 8
_MAX_REMEMBERED_MISSES = 4096
_PATIENCE_WHEN_FULL = 12  # A new variant then displaces one that may be just as useful.
_RUNS_TO_FIND_AN_EXAMPLE = 16


class Site:
    """`slots` are those that a stretch from here might read."""

    def __init__(self, slots: Sequence[int] = ()) -> None:
        self.exact, self.elastic = Variants(), Variants()  # For one set of shapes each, and for many.
        self.recipe_book: dict[Hashable, Recipe] = {}
        self.latest: Variant | None = None  # Of the exact ones.
        self.fruitless: Variant | None = None  # The latest variant, if tracing has never paid here.
        self._probe, self._history = Probe(tuple(slots)), History(slots)
        self._misses: dict[Hashable, float] = {}
        self._patience = 0  # How often a new situation must come before it is compiled,
        self._latest_elements = 1  # if it is no larger than this.
        self._misses_until_elastic = 0.0

    def wait(self, values: Values, patience: int) -> None:
        """Makes even the first exact variant wait until its situation has come `patience` times."""
        self._patience, self._latest_elements = patience, self._probe.elements(values)

    def recall(self, runs: Iterable[Values]) -> None:
        """Takes in runs that came before there was a site."""
        for values in runs:
            self._history.note(values)

    def is_worth_compiling(self, values: Values, is_eager: bool, weight: float = 1) -> bool:
        """Counts a miss, or a share of one. A situation is compiled once it has come often enough."""
        if is_eager or not self._patience:
            return True
        if len(self._misses) > _MAX_REMEMBERED_MISSES:
            self._misses.clear()
        done: dict[Recipe, Any] = {}
        asked = self.latest.answers if self.latest else ()
        answers = [questions.answer(question, values, done) for question, _ in asked]
        situation = (self._probe.look(values), *answers)
        count = self._misses.pop(situation, 0) + weight * max(1, self._growth(values) / 4)
        patience = self._patience * (_PATIENCE_WHEN_FULL if self.exact.added >= variants.MAX_VARIANTS else 1)
        if count < patience:
            self._misses[situation] = count
        return count >= patience

    def add(self, probe: Probe, values: Values, variant: Variant) -> None:
        """Keeps an exact variant."""
        if not self.exact.added:
            self._misses_until_elastic = max(self._misses_until_elastic, variant.patience)
        self.latest, self._patience = variant, variant.patience
        self._keep(self.exact, probe, values, variant)

    def changes_if_worthwhile(self, values: Values, is_eager: bool) -> Changes | None:
        """Counts a run that no variant fits. Once enough have come in enough shapes, says what is elastic."""
        if self._misses_until_elastic == math.inf:
            return None
        self._misses_until_elastic -= max(1, self._growth(values)) if self.elastic.added else 1
        remaining = 0 if is_eager else self._misses_until_elastic
        is_good_example = remaining <= _RUNS_TO_FIND_AN_EXAMPLE and self._history.note(values)
        return self._history.changes(values) if is_good_example and remaining <= 0 else None

    def add_elastic(self, probe: Probe, values: Values, variant: Variant) -> None:
        """Keeps an elastic variant. Each one more is waited for four times as long."""
        self._keep(self.elastic, probe, values, variant)
        self._patience = max(self._patience, variant.patience)
        self._misses_until_elastic = variant.patience * 4**self.elastic.added
        if self.elastic.added == _MAX_ELASTIC_VARIANTS:
            self.give_up_on_elastic()

    def give_up_on_elastic(self) -> None:
        self._misses_until_elastic = math.inf

    @property
    def is_new(self) -> bool:
        return not self.exact.added and not self.elastic.added

    @property
    def may_soon_be_elastic(self) -> bool:
        return self.is_new and -_RUNS_TO_FIND_AN_EXAMPLE < self._misses_until_elastic <= 0

    def _keep(self, kept: Variants, probe: Probe, values: Values, variant: Variant) -> None:
        has_never_paid = self.fruitless or self.is_new
        self.fruitless = variant if has_never_paid and variant.stretch is None else None
        self._probe, self._latest_elements = probe._replace(loose=frozenset()), probe.elements(values)
        kept.add(probe, values, variant)

    def _growth(self, values: Values) -> float:
        """How many times larger a run is than the latest that was compiled."""
        return self._probe.elements(values) / self._latest_elements
