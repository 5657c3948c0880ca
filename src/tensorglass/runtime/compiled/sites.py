"""A site is a place in a schedule where a stretch starts. It keeps a variant for each situation."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Container, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph.pages import address_of
from tensorglass.graph.state import Cell
from tensorglass.jit.elastic import is_fixed, typical
from tensorglass.jit.views import View
from tensorglass.runtime import costs
from tensorglass.runtime.compiled import lower, questions
from tensorglass.runtime.compiled.changing import Changes, History
from tensorglass.runtime.compiled.questions import Recipe
from tensorglass.runtime.compiled.stretch import Stretch
from tensorglass.runtime.compiled.trace import Opaque, Trace, cell_in, owner
from tensorglass.runtime.interpreter import Values
from tensorglass.runtime.nodes import Node

MAX_VARIANTS = 64
_MAX_ELASTIC_VARIANTS = 8
_RUNS_TO_FIND_AN_EXAMPLE = 16
_MAX_REMEMBERED_MISSES = 4096
_SHARE_LOST_FIRST = 1 / 3  # Of the cost of tracing. What has come back that often will come again.
_PATIENCE_WHEN_FULL = 12  # A new variant then displaces one that may be just as useful.


class Probe(NamedTuple):
    """What a trace looked at. A run that looks the same there would be traced in the same way."""

    slots: tuple[int, ...]
    cells: tuple[Cell, ...] = ()
    arrays: frozenset[int] = frozenset()  # The identities of those variables' arrays,
    owners: frozenset[int] = frozenset()  # and of the memory that they lie in.
    loose: frozenset[int] = frozenset()  # The slots of whose shapes only the rank is fixed.

    @staticmethod
    def of(trace: Trace) -> Probe:
        arrays = [cell.value for cell in trace.shadows if cell.value is not None] if trace.inputs else []
        return Probe(
            tuple(trace.inputs),
            tuple(trace.shadows),
            frozenset(map(id, arrays)),
            frozenset(map(owner, arrays)),
            frozenset(slot for slot, value in trace.inputs.items() if _is_loose(value)),
        )

    def look(self, values: Values) -> Hashable:
        """The shape of each array, the identity of each variable's array, and which slots are DEAD."""
        seen: list[Any] = [id(cell.value) for cell in self.cells] if self.cells else []
        owners, loose = self.owners, self.loose
        for slot in self.slots:
            value = values[slot]
            if type(value) is not np.ndarray:
                seen.append(value)
            elif value.dtype.hasobject:
                seen.append(cell_in(value))
            elif owners and owner(value) in owners:
                seen.append(
                    id(value) if id(value) in self.arrays else (address_of(value), value.shape, value.strides)
                )
            else:
                seen.append(value.ndim if slot in loose else value.shape)
        return tuple(seen)

    def elements(self, values: Values) -> int:
        """How large the run is, by the arrays that the stretch starts from."""
        return 1 + sum(values[slot].size for slot in self.slots if type(values[slot]) is np.ndarray)


def _is_loose(stand_in: Any) -> bool:
    return type(stand_in) is Opaque or (type(stand_in) is View and not is_fixed(*stand_in.shape))


@dataclasses.dataclass(slots=True, eq=False)
class Variant:
    """How to get from a site to position `stop`: by `stretch`, or by the interpreter if there is none."""

    stop: int
    stretch: Stretch | None
    reason: str = ""  # Why it stops there.
    spent: Sequence[int] = ()
    answers: Sequence[tuple[Recipe, bytes]] = ()
    arrays: Sequence[Any] = ()  # The variables' arrays, held so that their identities stay theirs.
    patience: int = 1  # How many runs like its own are interpreted before one more variant is compiled.
    fits: Callable[[Values], object] | None = None  # Whether a run's sizes do, if it is elastic.
    hits: int = 0
    shortcut: Callable[[Values], list[np.ndarray]] | None = None  # From feeds to fetches, if it does all.


class Site:
    """Finds the variant that fits a run, and decides when a new one is worth compiling.

    Its own variants are each for one set of shapes. Those for many are at a second site, `elastic`.
    """

    def __init__(self) -> None:
        self.elastic: Site | None = None
        self._history = History()
        self._runs_until_elastic = 0.0
        self.recipe_book: dict[Hashable, Recipe] = {}
        self.latest: Variant | None = None
        self._tables: list[tuple[Probe, dict[Hashable, list[Variant]]]] = []
        self._misses: dict[Hashable, float] = {}
        self._compiled = 0
        self._patience = 0  # How often a new situation must come before it is compiled,
        self._latest_elements = 1  # if it is no larger than this.
        self.fruitless: Variant | None = None  # The latest variant, if tracing has never paid here.

    @staticmethod
    def waiting(values: Values, patience: int) -> Site:
        """A site at which even the first variant waits until its situation has come `patience` times."""
        site, probe = Site(), Probe(tuple(i for i, x in enumerate(values) if type(x) is np.ndarray))
        site._tables, site._patience, site._latest_elements = [(probe, {})], patience, probe.elements(values)
        return site

    def find(self, values: Values) -> Variant | None:
        """The variant for this run, if there is one."""
        tables = self._tables
        for entry in tables:
            probe, table = entry
            candidates = table.get(probe.look(values))
            if not candidates:
                continue
            variant: Variant | None = candidates[0]
            if candidates[0].answers or candidates[0].fits:
                variant = _answered(candidates, values)
            if variant:
                variant.hits += 1
                if entry is not tables[0] and variant.hits % 16 == 0:  # The usual case should be tried first.
                    self._tables = [entry, *(other for other in tables if other is not entry)]
                return variant
        return None

    def changes_if_worthwhile(self, values: Values, is_eager: bool) -> Changes | None:
        """Counts a run that no variant fits. Once enough have come in enough shapes, says what is elastic."""
        self._runs_until_elastic -= self.elastic._growth(values) if self.elastic else 1
        if self._runs_until_elastic == math.inf or not self._history.note(values):
            return None
        return self._history.changes(values) if is_eager or self._runs_until_elastic <= 0 else None

    def add_elastic(self, probe: Probe, values: Values, variant: Variant) -> None:
        """Keeps an elastic variant. Each one more must be waited for four times as long."""
        self.elastic = self.elastic or Site()
        self.elastic.add(probe, values, variant)
        count, self._patience = self.elastic._compiled, max(self._patience, variant.patience)
        self._runs_until_elastic = variant.patience * 4**count if count < _MAX_ELASTIC_VARIANTS else math.inf

    @property
    def may_soon_be_elastic(self) -> bool:
        return (
            not self._compiled
            and not self.elastic
            and -_RUNS_TO_FIND_AN_EXAMPLE < self._runs_until_elastic <= 0
        )

    def give_up_on_elastic(self) -> None:
        self._runs_until_elastic = math.inf

    def _growth(self, values: Values) -> float:
        """How many times larger a run is than the latest that was compiled, if it is larger."""
        return max(1, self._tables[0][0].elements(values) / self._latest_elements)

    def is_worth_compiling(self, values: Values, is_eager: bool, weight: float = 1) -> bool:
        """Counts a miss, or a share of one. A situation is compiled once it has come often enough."""
        if is_eager or not self._tables:
            return True
        if len(self._misses) > _MAX_REMEMBERED_MISSES:
            self._misses.clear()
        done: dict[Recipe, Any] = {}
        asked = self.latest.answers if self.latest else ()
        answers = [questions.answer(question, values, done) for question, _ in asked]
        probe = self._tables[0][0]
        situation = (probe.look(values), *answers)
        count = self._misses.pop(situation, 0) + weight * max(1, self._growth(values) / 4)
        patience = self._patience * (_PATIENCE_WHEN_FULL if self._compiled >= MAX_VARIANTS else 1)
        if count < patience:
            self._misses[situation] = count
        return count >= patience

    def add(self, probe: Probe, values: Values, variant: Variant) -> None:
        """Keeps a variant for runs that look like this one. Other threads may be in `find` meanwhile."""
        tables = dict(self._tables)
        if self._compiled >= MAX_VARIANTS:
            _drop_least_used(tables)
        table = tables.pop(probe, {})
        table.setdefault(probe.look(values), []).append(variant)
        self._tables = [(probe, table), *((other, kept) for other, kept in tables.items() if kept)]
        self.latest, self._patience, self._latest_elements = variant, variant.patience, probe.elements(values)
        if not self._compiled:
            self._runs_until_elastic = max(self._runs_until_elastic, variant.patience)
        has_never_paid = variant.stretch is None and (self.fruitless or not self._compiled)
        self.fruitless = variant if has_never_paid else None
        self._compiled += 1


def _answered(candidates: list[Variant], values: Values) -> Variant | None:
    done: dict[Recipe, Any] = {}
    given: dict[Recipe, bytes | None] = {}
    for variant in candidates:
        for question, expected in variant.answers:
            if question not in given:
                given[question] = questions.answer(question, values, done)
            if given[question] != expected:
                break
        else:
            if not variant.fits or variant.fits(values):
                return variant
    return None


def gain_of(trace: Trace, compiled_anyway: Container[object] = ()) -> float:
    """What a run would save by a trace's machine code, after paying for its guards and its callbacks."""
    first_times: dict[Node, float] = {}
    for node, how, outputs in trace.log:
        if node in first_times:
            continue
        is_computed = how in (lower.FORMULA, lower.TUNED) and outputs and type(outputs[0]) is View
        per_call, per_element = costs.saved(node)
        saved = per_call + (per_element * typical(outputs[0].size) if is_computed else 0)
        first_times[node] = -costs.CALLING_BACK if how == lower.CALLBACK else saved
    repeats = len(trace.log) - len(first_times)
    guards = costs.ENTERING_A_STRETCH + costs.FOLLOWING_A_RECIPE * len(trace.followed)
    saved = sum(saving for node, saving in first_times.items() if node not in compiled_anyway)
    return saved + costs.SAVED_BY_UNROLLING_A_NODE * repeats - guards


def variant_from(
    trace: Trace,
    stop: int,
    stretch: Stretch | None,
    reason: str = "",
    spent: Sequence[int] = (),
    compiled_anyway: Container[object] = (),
) -> Variant:
    """A variant that is guarded by the answers which a trace was given."""
    answers = [(question, answer.tobytes()) for question, answer in trace.answers.items()]
    arrays, patience = [x.value for x in trace.shadows], _patience_for(trace, compiled_anyway)
    return Variant(
        stop, stretch, reason, spent, answers, arrays, patience, trace.givens.solve if trace.givens else None
    )


def _patience_for(trace: Trace, compiled_anyway: Container[object]) -> int:
    """How many interpreted runs like the traced one must come before it is traced again."""
    cost = costs.of_tracing([node for node, _, _ in trace.log]) * _SHARE_LOST_FIRST
    return math.ceil(cost / max(gain_of(trace, compiled_anyway), costs.ENTERING_A_STRETCH))


def _drop_least_used(tables: dict[Probe, dict[Hashable, list[Variant]]]) -> None:
    entries = [(variant, table, key) for table in tables.values() for key in table for variant in table[key]]
    unwanted, table, key = min(entries, key=lambda entry: entry[0].hits)
    table[key] = [variant for variant in table[key] if variant is not unwanted]
    if not table[key]:
        del table[key]
    for variant, _, _ in entries:
        variant.hits = variant.hits * 7 // 8  # What was popular long ago should not stay for ever.
