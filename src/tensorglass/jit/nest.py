"""Writes the loop nest that all fused element-wise work and reductions run in.

    for each item (a block of rows):
        for each row:
            for each pass over the row:
                for each vector of the row: load, compute, store, accumulate

A term is computed in the outermost place that it can be: once a call if it is uniform, once a row if it does
not vary along the row. There is one pass unless a reduction along the row feeds later terms, as in softmax or
layer normalisation. Terms that a later pass needs again wait in a row of scratch space, which stays in the
cache. Sizes and strides are arguments, so one kernel serves every shape with the same pattern of
broadcasting.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tensorglass.expr.formula import Term
from tensorglass.jit import translate
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.values import Pointer, Value, Variable

# How an array is walked: one element, one element a row, along the row with stride 1, or with any stride.
UNIFORM, PER_ROW, DENSE, STRIDED = "uniform", "per row", "dense", "strided"

# These strides are built into the code, which then shuffles whole vectors instead of gathering elements.
SMALL_STRIDES = (-1, 2, 3, 4)

# Where a term is computed.
_ONCE, _EACH_ROW, _EACH_VECTOR = range(3)
_LEVELS = {UNIFORM: _ONCE, PER_ROW: _EACH_ROW, DENSE: _EACH_VECTOR, STRIDED: _EACH_VECTOR}

# A longer body than this is not written a second time for the end of the row, where masks are free.
_SHORT_BODY = 16


class Load(NamedTuple):
    """An array that is read. One that the nest also overwrites cannot be read again in a later pass."""

    dtype: np.dtype
    walk: str
    is_overwritten: bool = False
    small_stride: int = 0


class Store(NamedTuple):
    """Writes the term at `position`. With `combine`, it is accumulated into the item's own row."""

    position: int
    walk: str
    combine: str | None = None
    small_stride: int = 0


class Nest(NamedTuple):
    """All that decides a loop nest's code.

    Besides those of a lowered formula, `terms` may hold "reduce" terms, whose `detail` is the operation that
    combines their operand along the row. An "input" term's `detail` indexes `loads`.

    With `row_lanes`, each row is one vector of that many lanes, and sums by columns stay in registers.
    """

    terms: tuple[Term, ...]
    loads: tuple[Load, ...]
    stores: tuple[Store, ...]
    outer_rank: int
    row_lanes: int = 0


def identity(op: str, dtype: np.dtype) -> float:
    """What a reduction of nothing gives."""
    if op in ("add", "multiply") or dtype.kind == "b":
        return int(op in ("multiply", "minimum"))
    if dtype.kind == "f":
        return -np.inf if op == "maximum" else np.inf
    return np.iinfo(dtype).min if op == "maximum" else np.iinfo(dtype).max


class Passes:
    """Decides where each term of a nest is computed."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.levels: list[int] = []
        self.earliest: list[int] = []  # The first pass at whose start the term's reductions are all complete.
        for term in nest.terms:
            level = max((self.levels[i] for i in term.operands), default=_ONCE)
            if term.op == "input":
                level = _LEVELS[nest.loads[term.detail].walk]
            self.levels.append(_EACH_ROW if term.op == "reduce" else level)
            self.earliest.append(
                max((self.earliest[i] for i in term.operands), default=0) + (term.op == "reduce")
            )
        self.live = self._closure([store.position for store in nest.stores], set())
        self.saved: list[int] = []
        self.bodies = list(self._bodies())

    def reductions(self, number: int) -> list[int]:
        """The "reduce" terms that a pass accumulates."""
        return [i for i in self.live if self.nest.terms[i].op == "reduce" and self.earliest[i] == number + 1]

    def vector_stores(self, number: int) -> list[int]:
        """Which stores a pass makes."""
        return [
            i
            for i, store in enumerate(self.nest.stores)
            if _LEVELS[store.walk] == _EACH_VECTOR and self.earliest[store.position] == number
        ]

    def _closure(self, roots: Iterable[int], stop: set[int]) -> list[int]:
        """The roots and all that they need, in order, without looking behind the terms in `stop`."""
        found = set(roots)
        for position in reversed(range(len(self.nest.terms))):
            if position in found and position not in stop:
                found.update(translate.needs(self.nest.terms, position))
        return sorted(found)

    def _bodies(self) -> Iterator[list[int]]:
        terms, loads = self.nest.terms, self.nest.loads
        hoisted = {i for i in self.live if self.levels[i] < _EACH_VECTOR}
        inputs = {i for i in self.live if terms[i].op == "input"} - hoisted
        fragile = {i for i in inputs if loads[terms[i].detail].is_overwritten}
        computed: set[int] = set()
        for number in range(max(self.earliest[i] for i in self.live) + 1):
            roots = [terms[i].operands[0] for i in self.reductions(number)]
            roots += [self.nest.stores[i].position for i in self.vector_stores(number)]
            if number == 0:
                roots += fragile
            body = [i for i in self._closure(roots, hoisted | computed) if i not in hoisted]
            self.saved += [i for i in body if i in computed and i not in self.saved]
            computed.update(set(body) - (inputs - fragile))
            yield body


class _Array(NamedTuple):
    """The arguments that describe one array."""

    start: Pointer
    outer_strides: list[Value]
    inner_stride: Value | None

    def at(self, index: list[Value]) -> Pointer:
        row = self.start
        for i, stride in zip(index, self.outer_strides):
            row += i * stride
        return row


class _Writer:
    def __init__(self, k: KernelBuilder, nest: Nest) -> None:
        self.k, self.nest, self.passes = k, nest, Passes(nest)
        self.lanes = nest.row_lanes or k.host.lanes(np.float32)
        self.size, self.columns, self.rows, self.block = k.integers(4)
        self.outer_sizes = k.integers(nest.outer_rank - 1)  # The outermost size is not needed.
        self.sources = [self._array(k.input(load.dtype), load.walk) for load in nest.loads]
        self.targets = [
            self._array(k.output(nest.terms[store.position].dtype), store.walk, bool(store.combine))
            for store in nest.stores
        ]
        self.scratch = {i: k.output(nest.terms[i].dtype) + k.thread * k.integer() for i in self.passes.saved}
        self.values: dict[int, Value] = {}
        self.row_mask = k.first_lanes(self.columns, self.lanes) if nest.row_lanes else None
        self.sums: dict[int, Variable] = {}  # By the number of the store.

    def _array(self, start: Pointer, walk: str, is_per_item: bool = False) -> _Array:
        outer_rank = 1 if is_per_item else 0 if walk == UNIFORM else self.nest.outer_rank
        return _Array(start, self.k.integers(outer_rank), self.k.integer() if walk == STRIDED else None)

    def write(self) -> None:
        k = self.k
        self._write_scalars(_ONCE, 0, [])
        for item in k.items():
            self._clear_accumulators(item)
            first = item * self.block
            counters = [k.variable(value) for value in self._unravel(first)]
            for row in k.range(first, k.minimum(first + self.block, self.rows)):
                # The last row is short when a flat array was cut into rows.
                length = k.minimum(self.columns, self.size - row * self.columns)
                self._write_row(item, [counter.value for counter in counters], length)
                carry = k.constant(1)
                for counter, size in zip(counters[:0:-1], self.outer_sizes[::-1]):
                    wraps = counter.value + carry == size
                    counter.value, carry = k.select(wraps, 0, counter.value + carry), wraps.astype(np.int64)
                counters[0].value += carry
            for number, total in self.sums.items():
                self.targets[number].at([item]).store(0, total.value, self.row_mask)

    def _unravel(self, row: Value) -> list[Value]:
        index = []
        for size in reversed(self.outer_sizes):
            index.append(row % size)
            row = row // size
        return [row, *reversed(index)]

    def _clear_accumulators(self, item: Value) -> None:
        for number, (store, target) in enumerate(zip(self.nest.stores, self.targets)):
            if store.combine and self.nest.row_lanes:
                self.sums[number] = self.k.variable(self._identity(store.combine, target.start.dtype))
            elif store.combine:
                nothing = self._identity(store.combine, target.start.dtype)
                for column, mask in self.k.vector_range(self.columns, self.lanes):
                    target.at([item]).store(column, nothing, mask)

    def _identity(self, op: str, dtype: np.dtype) -> Value:
        return self.k.constant(identity(op, dtype), dtype, self.lanes)

    def _write_scalars(self, level: int, number: int, index: list[Value]) -> None:
        for i in self.passes.live:
            term = self.nest.terms[i]
            if self.passes.levels[i] != level or self.passes.earliest[i] != number or term.op == "reduce":
                continue
            self.values[i] = self.sources[term.detail].at(index)[0] if term.op == "input" else self._term(i)

    def _term(self, position: int) -> Value:
        return translate.write_term(self.k, self.nest.terms, position, self.values.__getitem__)

    def _write_row(self, item: Value, index: list[Value], length: Value) -> None:
        sources = [source.at(index) for source in self.sources]
        targets = [
            t.at([item] if store.combine else index) for store, t in zip(self.nest.stores, self.targets)
        ]
        computed: set[int] = set()
        for number, body in enumerate(self.passes.bodies):
            self._write_scalars(_EACH_ROW, number, index)
            if body or self.passes.reductions(number) or self.passes.vector_stores(number):
                self._write_pass(number, computed, sources, targets, length)
            computed.update(body)
        for store, target in zip(self.nest.stores, targets):
            if _LEVELS[store.walk] < _EACH_VECTOR:
                target[0] = self.values[store.position]

    def _vectors(self, length: Value, body: list[int]) -> Iterator[tuple[Value, Value | None]]:
        k = self.k
        if self.nest.row_lanes:
            return iter([(k.constant(0), self.row_mask)])
        if k.host.masks_are_free and len(body) > _SHORT_BODY:
            return (
                (column, k.first_lanes(length - column, self.lanes))
                for column in k.range(0, length, self.lanes)
            )
        return k.vector_range(length, self.lanes)

    def _write_pass(
        self, number: int, computed: set[int], sources: list[Pointer], targets: list[Pointer], length: Value
    ) -> None:
        k, terms, lanes, body = self.k, self.nest.terms, self.lanes, self.passes.bodies[number]
        totals = {
            i: k.variable(self._identity(terms[i].detail, terms[i].dtype))
            for i in self.passes.reductions(number)
        }
        for column, mask in self._vectors(length, body):
            for i in body:
                if i in computed and i in self.scratch:
                    self.values[i] = self.scratch[i].load(column, lanes)
                    continue
                if terms[i].op == "input":
                    self.values[i] = self._load(terms[i].detail, sources[terms[i].detail], column, mask)
                else:
                    self.values[i] = self._term(i)
                if i in self.scratch:
                    self.scratch[i].store(column, self.values[i])
            for i, total in totals.items():
                combined = self._combine(terms[i].detail, total.value, self.values[terms[i].operands[0]])
                total.value = combined if mask is None else k.select(mask, combined, total.value)
            for i in self.passes.vector_stores(number):
                self._store(i, targets[i], column, mask)
        for i, total in totals.items():
            self.values[i] = total.value.fold(functools.partial(self._combine, terms[i].detail))

    def _combine(self, op: str, total: Value, value: Value) -> Value:
        return self.k.apply(getattr(np, op), total, value)

    def _offsets(self, stride: Value) -> Value:
        return self.k.vector(range(self.lanes), np.int64) * stride

    def _load(self, number: int, row: Pointer, column: Value, mask: Value | None) -> Value:
        stride, small_stride = self.sources[number].inner_stride, self.nest.loads[number].small_stride
        if stride is None:
            return row.load(column, self.lanes, mask)
        if small_stride:
            return (row + column * small_stride).load_every(small_stride, self.lanes, mask)
        return (row + column * stride).gather(self._offsets(stride), mask)

    def _store(self, number: int, row: Pointer, column: Value, mask: Value | None) -> None:
        store, stride = self.nest.stores[number], self.targets[number].inner_stride
        value = self.values[store.position].splat(self.lanes)
        if store.combine and number in self.sums:
            self.sums[number].value = self._combine(store.combine, self.sums[number].value, value)
        elif store.combine:
            row.store(column, self._combine(store.combine, row.load(column, self.lanes, mask), value), mask)
        elif stride is None:
            row.store(column, value, mask)
        elif store.small_stride:
            (row + column * store.small_stride).store_every(store.small_stride, value, mask)
        else:
            (row + column * stride).scatter(self._offsets(stride), value, mask)


@kernel
def fused_loop(k: KernelBuilder, nest: Nest) -> None:
    """Its arguments are read in `_Writer.__init__`, and made in `loops.py`."""
    _Writer(k, nest).write()
