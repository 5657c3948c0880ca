"""Writes the loop of a `RowStep`.

Its arithmetic is nothing beside the wait for a row to come from memory, so rows are asked for several turns
ahead. Each kind of operand has a *form*, which is all that the code depends on. A form takes its arguments
from the kernel, and gives a `_Source` of rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tensorglass.expr.formula import Formula
from tensorglass.graph.pages import CACHE_LINE
from tensorglass.jit import translate
from tensorglass.jit.elastic import is_fixed, typical
from tensorglass.jit.indexing.operands import Computed, Operand, Rows
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.steps import RowStep
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import View

if TYPE_CHECKING:
    from tensorglass.jit.program import Program

LOOK_AHEAD = 16
_LINES_AHEAD = 8  # Of each row. In a longer one, the processor notices the pattern by itself.
_WORK_PER_ROW = 100
_MOST_VECTORS = 8  # In an unrolled row.
_WORTH_UNROLLING = 256  # Fewer turns are left to the kernel that serves every width.

_Load = Callable[[Value | int, Value | None], Value]  # Gives the vector at a column, under a mask.


class _Columns(NamedTuple):
    """The loops along a row. They are unrolled if its width is built into the kernel."""

    k: KernelBuilder
    width: Value | int
    lanes: int

    def vectors(self) -> Iterable[tuple[Value | int, Value | None]]:
        k, width, lanes = self
        if isinstance(width, Value):
            return k.vector_range(width, lanes)
        return [
            (i, k.first_lanes(width - i, lanes) if width - i < lanes else None)
            for i in range(0, width, lanes)
        ]

    def prefetch(self, row: Pointer) -> None:
        """A row need not start where a line does, so its last element may be in one more."""
        (k, width, _), line = self, CACHE_LINE // row.dtype.itemsize
        most = line * _LINES_AHEAD
        end = k.minimum(width, most) if isinstance(width, Value) else min(width, most)
        for column in k.range(0, end, line) if isinstance(end, Value) else range(0, end, line):
            row.prefetch(column)
        row.prefetch(end - 1)


class _Source(NamedTuple):
    """Within a kernel: how to read a turn's row, and how to ask for it before that turn comes."""

    read: Callable[[Value], _Load]
    scattered: list[Callable[[Value], Pointer]]  # Where the rows are that the processor cannot foresee.

    def prefetch(self, columns: _Columns, turn: Value) -> None:
        for row_at in self.scattered:
            columns.prefetch(row_at(turn))


class _RowsForm(NamedTuple):
    dtype: np.dtype
    is_indexed: bool
    is_repeated: bool
    varies_by_column: bool

    def locate(self, k: KernelBuilder, is_written: bool) -> tuple[Callable[[Value], Pointer], Pointer | None]:
        """Where a turn's row starts, and the indices."""
        start, pitch = (k.output if is_written else k.input)(self.dtype), k.integer()
        picks, repeats = k.input(INT64) if self.is_indexed else None, k.integer() if self.is_repeated else 1
        return lambda turn: start + (picks[turn] if picks else turn // repeats) * pitch, picks

    def source(self, columns: _Columns, row_at: Callable[[Value], Pointer], is_in_order: bool) -> _Source:
        def read(turn: Value) -> _Load:
            row = row_at(turn)
            return lambda at, mask: row.load(at, columns.lanes, mask) if self.varies_by_column else row[0]

        is_scattered = self.is_indexed or (self.varies_by_column and not is_in_order)
        return _Source(read, [row_at] if is_scattered else [])

    def bind(self, columns: _Columns, is_in_order: bool) -> _Source:
        return self.source(columns, self.locate(columns.k, False)[0], is_in_order)


class _ComputedForm(NamedTuple):
    formula: Formula
    operands: tuple[_Form, ...]

    @property
    def dtype(self) -> np.dtype:
        return self.formula.terms[self.formula.results[0]].dtype

    def bind(self, columns: _Columns, is_in_order: bool) -> _Source:
        sources = [form.bind(columns, is_in_order) for form in self.operands]

        def read(turn: Value) -> _Load:
            loads = dict(zip(self.formula.inputs_read, [source.read(turn) for source in sources]))
            return lambda at, mask: translate.evaluate(
                columns.k, self.formula, {number: load(at, mask) for number, load in loads.items()}
            )[0]

        return _Source(read, [row_at for source in sources for row_at in source.scattered])


class _SummedForm(NamedTuple):
    addends: _Form

    @property
    def dtype(self) -> np.dtype:
        return self.addends.dtype

    def bind(self, columns: _Columns, is_in_order: bool) -> _Source:
        k, lanes, source = columns.k, columns.lanes, self.addends.bind(columns, is_in_order=False)
        order, edges, count = k.input(INT64), k.input(INT64), k.integer()
        total, last = k.output(self.dtype) + k.thread * k.integer(), edges[count] - 1
        if isinstance(columns.width, int):  # LLVM keeps this one in registers.
            total = k.local_array(self.dtype, columns.width + lanes)

        def read(turn: Value) -> _Load:
            for at, _ in columns.vectors():
                total.store(at, k.constant(0, self.dtype, lanes))
            for entry in k.range(edges[turn], edges[turn + 1]):
                source.prefetch(columns, order[k.minimum(entry + LOOK_AHEAD, last)])
                load = source.read(order[entry])
                for at, mask in columns.vectors():
                    total.store(at, total.load(at, lanes) + load(at, mask))
            return lambda at, _: total.load(at, lanes)

        return _Source(read, [])


_Form = _RowsForm | _ComputedForm | _SummedForm


def hashed(index: Value, limit: Value) -> Value:
    """A number below `limit`, by Knuth's multiplicative hash."""
    return (index * 0x9E3779B1 & 0xFFFFFFFF) * limit >> 32


@kernel
def on_rows(
    k: KernelBuilder,
    formula: Formula,
    forms: tuple[_Form, ...],
    lanes: int,
    known_width: int,
    may_repeat: bool,
) -> None:
    """An item is a share of the turns, or of the first operand's rows if an index may repeat."""
    turns, width, shares = k.integers(3)
    columns, written = _Columns(k, known_width or width, lanes), dict(formula.updates)
    sources, targets, picks = [], {}, None
    for number, form in enumerate(forms):
        if isinstance(form, _RowsForm):
            targets[number], indices = form.locate(k, number in written)
            sources.append(form.source(columns, targets[number], is_in_order=True))
            picks = indices if number == 0 else picks
        else:
            sources.append(form.bind(columns, is_in_order=True))
    new_values = Formula.of(formula.terms, [*written.values()])

    def is_ours(turn: Value) -> Value:
        if picks is None:
            return k.constant(True, bool)
        share = hashed(picks[turn], shares) if may_repeat else k.begin
        return (picks[turn] >= 0) & (share >= k.begin) & (share < k.end)

    first, stop = (
        (k.constant(0), turns) if may_repeat else (turns * edge // shares for edge in (k.begin, k.end))
    )
    for turn in k.range(first, stop):
        later = k.minimum(turn + LOOK_AHEAD, stop - 1)
        with k.when(is_ours(later)):
            for source in sources:
                source.prefetch(columns, later)
        with k.when(is_ours(turn)):
            loads, rows = [source.read(turn) for source in sources], [targets[i](turn) for i in written]
            for at, mask in columns.vectors():
                values = translate.evaluate(k, new_values, [load(at, mask) for load in loads])
                for row, value in zip(rows, values):
                    row.store(at, value.splat(lanes), mask)


@kernel
def sort_by_id(k: KernelBuilder) -> None:
    """A stable counting sort: `order[edges[i]:edges[i + 1]]` are the places of each id `i` from 0 on."""
    order, edges, ids, (size, count) = k.output(INT64), k.output(INT64), k.input(INT64), k.integers(2)
    for i in k.range(count + 1):
        edges[i] = 0
    for place in k.range(size):
        with k.when(ids[place] >= 0):
            edges[ids[place]] += 1
    total = k.variable(0)
    for i in k.range(count + 1):
        total.value += edges[i]
        edges[i] = total.value
    for done in k.range(size):
        place = size - 1 - done
        with k.when(ids[place] >= 0):
            edges[ids[place]] -= 1
            order[edges[ids[place]]] = place


def _form_of(
    program: Program, operand: Operand, turns: int, width: int, arguments: list[View | int]
) -> _Form:
    """Also adds the form's arguments to the list, and to the program any step that they need."""
    if isinstance(operand, Rows):
        matrix, indices, repeats = operand
        arguments += matrix, matrix.strides[0], *([indices] if indices else [])
        arguments += [repeats] if repeats != 1 else []
        return _RowsForm(matrix.dtype, bool(indices), repeats != 1, matrix.strides[1] != 0 and width != 1)
    if isinstance(operand, Computed):
        forms = [_form_of(program, inner, turns, width, arguments) for inner in operand.operands]
        return _ComputedForm(operand.formula, tuple(forms))
    form = _SummedForm(_form_of(program, operand.source, operand.ids.size, width, arguments))
    order, edges = program.empty([operand.ids.size], INT64), program.empty([turns + 1], INT64)
    program.call(sort_by_id(), order, edges, operand.ids, operand.ids.size, turns)
    totals = program.scratch(width, form.dtype)
    arguments += order, edges, turns, totals, totals.strides[0]
    return form


def emit(program: Program, step: RowStep) -> None:
    """Adds the calls of one step."""
    (matrix, indices, _), turns = step.target, step.turns
    width, may_repeat = matrix.shape[1], bool(indices) and not step.is_distinct
    shares = program.threads * (1 if may_repeat else 4)
    arguments: list[View | int] = [turns, width, shares]
    forms = tuple(_form_of(program, operand, turns, width, arguments) for operand in step.operands)
    lanes = program.host.lanes(f"u{max(matrix.dtype.itemsize, 4)}") if width != 1 else 1
    work = turns * (_WORK_PER_ROW + width * len(forms)) if width != 1 or not may_repeat else 0
    is_unrolled = is_fixed(width) and width <= _MOST_VECTORS * lanes and typical(turns) >= _WORTH_UNROLLING
    known_width = width if is_unrolled else int(lanes == 1)
    program.call(
        on_rows(step.formula, forms, lanes, known_width, may_repeat), *arguments, items=shares, work=work
    )
