"""A variant is one way on from a place in a schedule, with the guards that say which runs it fits."""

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
from tensorglass.runtime.compiled.questions import Recipe
from tensorglass.runtime.compiled.stretch import Stretch
from tensorglass.runtime.compiled.trace import Opaque, Trace, cell_in, owner
from tensorglass.runtime.interpreter import Values
from tensorglass.runtime.nodes import Node

MAX_VARIANTS = 64
_SHARE_LOST_FIRST = 1 / 3  # Of the cost of tracing. What has come back that often will come again.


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
            elif owners and (id(value) in owners or id(value.base) in owners):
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


class Variants:
    """Keeps up to `MAX_VARIANTS`, and finds the one that fits a run."""

    def __init__(self) -> None:
        self.tables: list[tuple[Probe, dict[Hashable, list[Variant]]]] = []
        self.added = 0

    def find(self, values: Values) -> Variant | None:
        """The variant for this run, if there is one."""
        tables = self.tables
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
                    self.tables = [entry, *(other for other in tables if other is not entry)]
                return variant
        return None

    def add(self, probe: Probe, values: Values, variant: Variant) -> None:
        """Keeps a variant for runs that look like this one. Other threads may be in `find` meanwhile."""
        tables = dict(self.tables)
        if self.added >= MAX_VARIANTS:
            _drop_least_used(tables)
        table = tables.pop(probe, {})
        table.setdefault(probe.look(values), []).append(variant)
        self.tables = [(probe, table), *((other, kept) for other, kept in tables.items() if kept)]
        self.added += 1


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


def _drop_least_used(tables: dict[Probe, dict[Hashable, list[Variant]]]) -> None:
    entries = [(variant, table, key) for table in tables.values() for key in table for variant in table[key]]
    unwanted, table, key = min(entries, key=lambda entry: entry[0].hits)
    table[key] = [variant for variant in table[key] if variant is not unwanted]
    if not table[key]:
        del table[key]
    for variant, _, _ in entries:
        variant.hits = variant.hits * 7 // 8  # What was popular long ago should not stay for ever.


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
