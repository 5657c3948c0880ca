"""MatMul and its batched forms. A transposed input is only a view with other strides."""

import functools
import itertools

import numpy as np

from tensorglass.jit.elastic import is_fixed, most, typical
from tensorglass.jit.program import Program, broadcast_shape
from tensorglass.jit.steps import Way
from tensorglass.jit.tuned.product import COST_OF_TRANSPOSING, is_by_columns, multiply
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.views import View

_NARROW = 4
_READS_WORTH_A_COPY = 16
_LINES_THAT_STAY = 64
_WASTE_WORTH_FLIPPING = 1.15


def _flipped(matrices: View, flip: bool = True) -> View:
    rank = matrices.ndim
    return matrices.transpose((*range(rank - 2), rank - 1, rank - 2)) if flip else matrices


def _is_better_flipped(program: Program, a: View, b: View) -> bool:
    """Whether to compute the transposed product, so that vectors lie along a tall result's columns.

    Element-wise ops keep the order in which their operands lie, and so does this. A network of narrow layers
    therefore turns its few inputs round, and stays that way to the end with every lane at work.
    """
    (rows, depth, columns), lanes = map(typical, (*a.shape[-2:], b.shape[-1])), program.host.lanes(a.dtype)
    is_turned = a.strides[-2] == 1 and a.strides[-1] != 1
    if columns <= _NARROW < rows and is_turned:
        return True
    is_tall = a.ndim == 2 and rows >= 8 * max(depth, columns, lanes)
    wastes_lanes = parts(columns, lanes) * lanes > _WASTE_WORTH_FLIPPING * columns
    return is_tall and wastes_lanes and (is_turned or depth <= _NARROW < columns)


def _is_better_turning_the_rows(program: Program, a: View, b: View) -> bool:
    """A few rows times a transposed matrix, as in a dense layer's gradient, need not have that turned round.

    It is less work to turn the rows and the result, unless a loop can use the turned matrix many times.
    """
    if a.ndim != 2 or not is_by_columns(b) or program.loop or not is_fixed(*a.shape, *b.shape) or not b.size:
        return False
    (rows, depth), columns, lanes = a.shape, b.shape[1], program.host.lanes(a.dtype)
    # For each element of the matrix.
    empty_lanes, turned = parts(rows, lanes) - rows / lanes, rows * (depth + columns) / b.size
    is_less = empty_lanes + 2 * turned * COST_OF_TRANSPOSING < COST_OF_TRANSPOSING
    return is_less and not next(program.shared("turnings", [b], itertools.count))


def _product(program: Program, a: View, b: View) -> View | None:
    if a.dtype.kind != "f" or a.shape[-1] != b.shape[-2]:
        return None
    *batch, rows, columns = range(a.ndim)
    ways: list[Way] = [(axis, axis, axis) for axis in batch]
    ways += (rows, None, rows), (None, columns, columns), (columns, rows, None)
    return program.divisible(functools.partial(_either_way_round, program), [a, b], *ways)


def _either_way_round(program: Program, a: View, b: View) -> View:
    if _is_better_flipped(program, a, b):
        return _flipped(_as_it_stands(program, _flipped(b), _flipped(a)))
    if _is_better_turning_the_rows(program, a, b):
        return program.contiguous(_flipped(_as_it_stands(program, _flipped(b), _flipped(a))))
    return _as_it_stands(program, a, b)


def _as_it_stands(program: Program, a: View, b: View) -> View:
    depth, columns = b.shape[-2:]
    if depth == 1 or (depth and max(most(depth), most(columns)) <= _NARROW):  # Too little work for a tile.
        terms = (
            program.map(np.multiply, a.along(a.ndim - 1, i, i + 1), b.along(b.ndim - 2, i, i + 1))
            for i in range(depth)
        )
        return functools.reduce(functools.partial(program.map, np.add), terms)
    if all(size == 1 or stride == 0 for size, stride in zip(b.shape[:-2], b.strides)) and b.size:
        b = b.sliced(*[0] * (b.ndim - 2))  # With one matrix on the right, the batch is just more rows.
    is_read_often = typical(columns) >= _READS_WORTH_A_COPY * program.host.lanes(b.dtype)
    if a.strides[-1] != 1 and a.strides[-2] == 1 and typical(depth) > _LINES_THAT_STAY and is_read_often:
        a = program.contiguous(a)  # Each step along the depth would read a new cache line.
    return multiply(program, a, b)


@replaces("MatMul")
def matmul(
    program: Program, a: View, b: View, *, transpose_a: bool = False, transpose_b: bool = False
) -> View | None:
    """The product of two matrices."""
    if a.ndim != 2 or b.ndim != 2:
        return None
    return _product(program, _flipped(a, transpose_a), _flipped(b, transpose_b))


@replaces("BatchMatMulV2")
def broadcast_matmul(
    program: Program, x: View, y: View, *, adj_x: bool = False, adj_y: bool = False
) -> View | None:
    """The products of two batches of matrices, with the batch axes broadcast."""
    if x.ndim < 2 or y.ndim < 2:
        return None
    try:
        batch = broadcast_shape(x.shape[:-2], y.shape[:-2])
    except ValueError:
        return None
    x, y = (matrices.broadcast_to(batch + matrices.shape[-2:]) for matrices in (x, y))
    return _product(program, _flipped(x, adj_x), _flipped(y, adj_y))


@replaces("BatchMatMul")
def batch_matmul(
    program: Program, x: View, y: View, *, adj_x: bool = False, adj_y: bool = False
) -> View | None:
    """The products of two equal batches of matrices."""
    return broadcast_matmul(program, x, y, adj_x=adj_x, adj_y=adj_y) if x.shape[:-2] == y.shape[:-2] else None
