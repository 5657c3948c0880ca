"""One kernel for the ops that follow indices to the rows of a table: gather, scatter and sparse updates.

It applies an element-wise formula to one row of each operand, for each index in turn. The arithmetic is
nothing beside the wait for a row to come from memory, so rows are asked for several indices ahead.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import Formula
from tensorglass.jit import translate
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.indices import hashed
from tensorglass.jit.tuned.microkernel import CACHE_LINE
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import View

_LOOK_AHEAD = 8
_LINES_AHEAD = 8  # Of each row. In a longer one, the processor notices the pattern by itself.
_WORK_PER_ROW = 100


class Rows(NamedTuple):
    """A matrix, and which of its rows to use at each turn: those of checked `indices`, or else each in order.

    A turn is skipped if its index into the first operand is negative.
    """

    matrix: View
    indices: View | None = None


class _Form(NamedTuple):
    dtype: np.dtype
    is_indexed: bool
    is_written: bool
    varies_by_column: bool


def as_matrix(program: Program, x: View, rank: int = 1) -> View:
    """An array as a matrix, with a row for each index into its first `rank` axes."""
    matrix = program.reshape(x, (math.prod(x.shape[:rank]), math.prod(x.shape[rank:])))
    return matrix if matrix.strides[1] in (0, 1) or matrix.shape[1] == 1 else program.contiguous(matrix)


def replace(row: np.ndarray, update: np.ndarray) -> None:
    """The function of a gather, and of a plain scatter."""
    row[...] = update


@functools.cache
def combining(ufunc: np.ufunc) -> Callable[[np.ndarray, np.ndarray], None]:
    """The function of a sum, a maximum or the like."""
    return lambda row, update: replace(row, ufunc(row, update))


@functools.cache
def _formula_of(function: Callable[..., Any], *dtypes: np.dtype) -> Formula:
    return lowering.lower(tracer.trace(function, dtypes))


@kernel
def on_rows(k: KernelBuilder, formula: Formula, forms: tuple[_Form, ...], lanes: int) -> None:
    """An item is a share of the first operand's rows, so a repeated index stays with one thread, in order."""
    starts = [(k.output if form.is_written else k.input)(form.dtype) for form in forms]
    indices = [k.input(INT64) if form.is_indexed else None for form in forms]
    pitches, (turns, width, shares) = k.integers(len(forms)), k.integers(3)
    new_values = Formula.of(formula.terms, [position for _, position in formula.updates])

    def rows_at(turn: Value) -> list[Pointer]:
        return [
            start + (picks[turn] if picks else turn) * pitch
            for start, picks, pitch in zip(starts, indices, pitches)
        ]

    def is_ours(turn: Value) -> Value:
        if indices[0] is None:
            return k.constant(True, bool)
        share = hashed(indices[0][turn], shares)
        return (indices[0][turn] >= 0) & (share >= k.begin) & (share < k.end)

    first, stop = (
        (k.constant(0), turns) if indices[0] else (turns * edge // shares for edge in (k.begin, k.end))
    )
    for turn in k.range(first, stop):
        later = k.minimum(turn + _LOOK_AHEAD, stop - 1)
        with k.when(is_ours(later)):
            wanted, line = (
                [row for row, picks in zip(rows_at(later), indices) if picks],
                CACHE_LINE // forms[0].dtype.itemsize,
            )
            for offset in k.range(0, k.minimum(width + line - 1, line * _LINES_AHEAD), line):
                for row in wanted:
                    row.prefetch(offset)
        with k.when(is_ours(turn)):
            rows = rows_at(turn)
            for offset, mask in k.vector_range(width, lanes) if lanes > 1 else [(k.constant(0), None)]:
                values = [
                    row.load(offset, lanes, mask) if form.varies_by_column else row[0]
                    for row, form in zip(rows, forms)
                ]
                for (number, _), value in zip(formula.updates, translate.evaluate(k, new_values, values)):
                    rows[number].store(offset, value.splat(lanes), mask)


def apply(program: Program, function: Callable[..., Any], turns: int, *operands: Rows) -> None:
    """Applies an element-wise function that updates operands in place. The others broadcast."""
    formula = _formula_of(function, *(matrix.dtype for matrix, _ in operands))
    width, written = operands[0].matrix.shape[1], [number for number, _ in formula.updates]
    targets = {operands[number].matrix.storage for number in written}
    matrices = [
        program.copy(matrix) if matrix.storage in targets and i not in written else matrix
        for i, (matrix, _) in enumerate(operands)
    ]
    matrices = [x if picks else x.broadcast_to((turns, width)) for x, (_, picks) in zip(matrices, operands)]
    forms = tuple(
        _Form(x.dtype, picks is not None, i in written, x.strides[1] != 0 and width != 1)
        for i, (x, (_, picks)) in enumerate(zip(matrices, operands))
    )
    shares = program.threads * (1 if operands[0].indices else 4)
    program.call(
        on_rows(
            formula, forms, program.host.lanes(f"u{max(forms[0].dtype.itemsize, 4)}") if width != 1 else 1
        ),
        *matrices,
        *(picks for _, picks in operands if picks),
        *(x.strides[0] for x in matrices),
        *(turns, width, shares),
        items=shares if turns and width else 0,
        work=turns * (_WORK_PER_ROW + width * len(operands)) if width != 1 or not operands[0].indices else 0,
    )


def summed(program: Program, source: Rows, targets: View, count: int) -> View:
    """A matrix of `count` rows of zeros, plus each row of the source at its checked target."""
    totals = program.full((count, source.matrix.shape[1]), 0, source.matrix.dtype)
    apply(program, combining(np.add), targets.size, Rows(totals, targets), source)
    return totals
