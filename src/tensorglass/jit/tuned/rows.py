"""How the ops that follow indices add their steps. `jit/indexing/` turns those into code."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import Formula
from tensorglass.jit import nest
from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.program import Program
from tensorglass.jit.steps import RowKind, RowStep
from tensorglass.jit.views import View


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


def apply(
    program: Program,
    function: Callable[..., Any],
    turns: int,
    *operands: Rows,
    kind: RowKind = "update",
    is_distinct: bool = False,
) -> None:
    """Applies an element-wise function that updates operands in place. The others broadcast."""
    formula = _formula_of(function, *(rows.matrix.dtype for rows in operands))
    width, written = operands[0].matrix.shape[1], [number for number, _ in formula.updates]
    targets = {operands[number].matrix.storage for number in written}

    def prepared(number: int, rows: Rows) -> Rows:
        is_overwritten = rows.matrix.storage in targets and number not in written
        matrix = program.copy(rows.matrix) if is_overwritten else rows.matrix
        return rows._replace(matrix=matrix if rows.indices else matrix.broadcast_to((turns, width)))

    if turns and width:
        program.add(
            RowStep(formula, turns, [prepared(*pair) for pair in enumerate(operands)], kind, is_distinct)
        )


def gathered(program: Program, matrix: View, indices: View) -> View:
    """A matrix of the rows at checked indices."""

    def plan(matrix: View, indices: View) -> View:
        result = program.empty((indices.size, matrix.shape[1]), matrix.dtype)
        source = Rows(matrix, program.contiguous(indices))
        apply(program, replace, indices.size, Rows(result), source, kind="gather")
        return result

    return program.divisible(plan, [matrix, program.reshape(indices, [indices.size])], (None, 0, 0))


def combined(program: Program, ufunc: np.ufunc, source: Rows, targets: View, count: int) -> View:
    """A matrix of `count` rows, each of which combines the source's rows that have it as checked target."""
    dtype = source.matrix.dtype
    empty = np.nan_to_num(dtype.type(nest.identity(ufunc.__name__, dtype)))  # It is finite.
    totals = program.full((count, source.matrix.shape[1]), empty, dtype)
    kind: RowKind = "sum" if ufunc is np.add else "update"
    apply(program, combining(ufunc), targets.size, Rows(totals, targets), source, kind=kind)
    return totals


def summed(program: Program, source: Rows, targets: View, count: int) -> View:
    """A matrix of `count` rows of zeros, plus each row of the source at its checked target."""
    return combined(program, np.add, source, targets, count)
