"""The ops that make a new array by following indices: gathers, segment sums and sparse products."""

import math

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.graph.registry import OpDef
from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import rows
from tensorglass.jit.tuned.indices import LOWEST, block_starts, check_range, flat_rows
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.tuned.rows import as_matrix
from tensorglass.jit.values import INT64
from tensorglass.jit.views import Shape, View


def _add_product(total: np.ndarray, factor: np.ndarray, row: np.ndarray) -> None:
    total[...] += factor * row


def picked(program: Program, matrix: View, indices: View, shape: Shape) -> View:
    """The rows at checked indices, in a given shape."""
    return program.reshape(rows.gathered(program, matrix, indices), shape)


def take(program: Program, params: View, indices: View, axis: int, batch_dims: int = 0) -> View:
    """Slices along one axis. With the axes before it, they are just more rows of one matrix."""
    outer, size, picks = params.shape[:axis], params.shape[axis], indices.shape[batch_dims:]
    numbers = check_range(program, indices, size)
    if math.prod(outer) != 1:
        batch = math.prod(outer[:batch_dims])
        starts = block_starts(program, (batch, math.prod(outer[batch_dims:]), 1), size)
        numbers = program.map(np.add, starts, program.reshape(numbers, (batch, 1, math.prod(picks))))
    return picked(
        program, as_matrix(program, params, axis + 1), numbers, outer + picks + params.shape[axis + 1 :]
    )


@replaces("GatherV2")
def gather(
    program: Program, params: View, indices: View, axis: np.ndarray, *, batch_dims: int
) -> View | None:
    """Slices of `params` along any axis."""
    if axis.ndim or not -params.ndim <= axis < params.ndim or not params.size:
        return None
    along = int(axis) % params.ndim
    if (
        not 0 <= batch_dims <= min(along, indices.ndim)
        or params.shape[:batch_dims] != indices.shape[:batch_dims]
    ):
        return None
    return take(program, params, indices, along, batch_dims)


@replaces("Gather")
def gather_rows(program: Program, params: View, indices: View) -> View | None:
    """Slices along the first axis."""
    return gather(program, params, indices, np.array(0), batch_dims=0)


@replaces("ResourceGather")
def gather_from_variable(
    program: Program, variable: View, indices: View, *, batch_dims: int, dtype: DType
) -> View | None:
    """Slices of a resource variable, along the first axis after the batch."""
    if variable.dtype != dtype.numpy:
        return None
    return gather(program, variable, indices, np.array(batch_dims), batch_dims=batch_dims)


@replaces("GatherNd")
def gather_at_coordinates(program: Program, params: View, indices: View) -> View | None:
    """The slices at the coordinates along the last axis of `indices`."""
    if not indices.ndim or not 0 < indices.shape[-1] <= params.ndim or not params.size:
        return None
    rank = indices.shape[-1]
    numbers = flat_rows(program, indices, params.shape)
    return picked(program, as_matrix(program, params, rank), numbers, numbers.shape + params.shape[rank:])


def _mirrored(step: np.ndarray, length: np.ndarray) -> np.ndarray:
    return np.where(step < length, length - 1 - step, step)


@replaces("ReverseSequence")
def reverse_sequences(
    program: Program, input: View, lengths: View, *, seq_dim: int, batch_dim: int
) -> View | None:
    """A gather along the steps, for sequences that take up the first two axes."""
    is_plain = {seq_dim, batch_dim} == {0, 1} and input.ndim >= 2 and input.size
    if not is_plain or lengths.shape != (input.shape[batch_dim],):
        return None
    order = (batch_dim, seq_dim, *range(2, input.ndim))
    steps = input.shape[seq_dim]
    lengths = check_range(program, lengths, steps + 1).sliced(slice(None), None)
    sources = program.map(_mirrored, program.counting(steps, INT64), lengths)
    return take(program, input.transpose(order), sources, 1, batch_dims=1).transpose(order)


_SEGMENT_UFUNCS = {
    f"UnsortedSegment{name}": ufunc
    for name, ufunc in [("Sum", np.add), ("Prod", np.multiply), ("Max", np.maximum), ("Min", np.minimum)]
}


@replaces(*_SEGMENT_UFUNCS)
def combine_segments(
    program: Program, data: View, segment_ids: View, num_segments: np.ndarray, *, definition: OpDef
) -> View | None:
    """Combines the rows with each id. A negative id drops its row."""
    if (
        num_segments.ndim
        or num_segments <= 0
        or not data.size
        or data.shape[: segment_ids.ndim] != segment_ids.shape
    ):
        return None
    numbers = check_range(program, segment_ids, num_segments.item(), LOWEST)
    ufunc, source = _SEGMENT_UFUNCS[definition.name], as_matrix(program, data, numbers.ndim)
    totals = rows.combined(program, ufunc, Rows(source), numbers, num_segments.item())
    return program.reshape(totals, (num_segments.item(), *data.shape[numbers.ndim :]))


@replaces("ScatterNd")
def scatter_into_zeros(program: Program, indices: View, updates: View, shape: np.ndarray) -> View | None:
    """Zeros, plus each update at its coordinates."""
    if shape.ndim != 1 or indices.ndim < 2 or not 0 < indices.shape[-1] <= shape.size or (shape <= 0).any():
        return None
    sizes, rank = tuple(shape.tolist()), indices.shape[-1]
    if updates.shape != indices.shape[:-1] + sizes[rank:] or updates.dtype.kind == "b":
        return None
    source, numbers = as_matrix(program, updates, indices.ndim - 1), flat_rows(program, indices, sizes)
    return program.reshape(rows.summed(program, Rows(source), numbers, math.prod(sizes[:rank])), sizes)


@replaces("SparseTensorDenseMatMul")
def sparse_times_dense(
    program: Program,
    indices: View,
    values: View,
    shape: np.ndarray,
    b: View,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> View | None:
    """Each entry adds a multiple of one row of `b` to one row of the result."""
    if shape.shape != (2,) or b.ndim != 2 or values.ndim != 1 or indices.shape != (values.size, 2):
        return None
    b, order = b.transpose((1, 0)) if adjoint_b else b, (1, 0) if adjoint_a else (0, 1)
    height, depth = (shape.item(i) for i in order)
    if depth != b.shape[0] or height <= 0 or not b.size:
        return None
    down, across = (check_range(program, indices.sliced(slice(None), i), shape.item(i)) for i in order)
    totals = program.full((height, b.shape[1]), 0, b.dtype)
    operands = Rows(totals, down), Rows(as_matrix(program, values)), Rows(as_matrix(program, b), across)
    rows.apply(program, _add_product, values.size, *operands)
    return totals
