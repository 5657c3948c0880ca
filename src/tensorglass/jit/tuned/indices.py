"""Checks the indices that a graph computes, before any kernel trusts them with memory."""

import math

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.jit.elastic import deferred
from tensorglass.jit.indexing.row_kernel import LOOK_AHEAD, hashed
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.values import INT32, INT64
from tensorglass.jit.views import Shape, View

LOWEST = np.iinfo(np.int64).min
PADDING = -1  # An index that stands for no row.


@kernel
def fail_unless(k: KernelBuilder) -> None:
    k.fail_if(~k.input(np.bool_)[0])


def demand_all(program: Program, condition: View) -> None:
    """Stops the run unless a condition holds everywhere."""
    if condition.size:
        program.call(fail_unless(), program.reduce(np.minimum, condition, range(condition.ndim)))


@kernel
def checked_indices(k: KernelBuilder, dtype: np.dtype) -> None:
    out, indices, (count, low, high) = k.output(INT64), k.input(dtype), k.integers(3)
    lanes = k.host.lanes(INT64)
    for offset, mask in k.vector_range(count, lanes):
        vector = indices.load(offset, lanes, mask).astype(INT64)
        is_outside = (vector < low) | (vector >= high)
        k.fail_if(is_outside if mask is None else is_outside & mask)
        out.store(offset, vector, mask)


def check_range(program: Program, indices: View, limit: int, lowest: int = 0) -> View:
    """The indices as contiguous int64. Their readers run only if all are from `lowest` up to `limit`."""
    known = indices.constant
    if known is not None and (not known.size or lowest <= known.min() <= known.max() < limit):
        return program.constant(known, INT64)
    checked = program.empty(indices.shape, INT64)
    program.call(
        checked_indices(indices.dtype), checked, program.contiguous(indices), indices.size, lowest, limit
    )
    return checked


@deferred
def _multiples(count: int, size: int) -> np.ndarray:
    return np.arange(count, dtype=INT64) * size


def block_starts(program: Program, shape: Shape, size: int) -> View:
    """Where each of an array of blocks starts, if they lie end to end and each has `size` elements."""
    return program.table(_multiples(math.prod(shape), size), shape)


def flat_rows(program: Program, coordinates: View, shape: Shape) -> View:
    """Checks the coordinates along the last axis, and gives each one's row once those axes are one."""
    covered, leading = shape[: coordinates.shape[-1]], [slice(None)] * (coordinates.ndim - 1)
    rows, *others = (
        check_range(program, coordinates.sliced(*leading, i), size) for i, size in enumerate(covered)
    )
    for size, index in zip(covered[1:], others):
        rows = program.map(
            lambda row, size, index: row * size + index, rows, program.constant(size, INT64), index
        )
    return program.contiguous(rows)


@kernel
def distinct_indices(k: KernelBuilder) -> None:
    """`table` is a hash table, mostly empty, of positions in `distinct`. Both start full of PADDING.

    Whether an index is new cannot be predicted, so no branch depends on that. Each is written down as new.
    """
    distinct, positions, table = k.output(INT64), k.output(INT64), k.output(INT32)
    indices, (count, slots), found = k.input(INT64), k.integers(2), k.variable(0)
    for i in k.range(count):
        table.prefetch(hashed(indices[k.minimum(i + LOOK_AHEAD, count - 1)], slots))
        index = distinct[found.value] = indices[i]
        slot = k.variable(hashed(index, slots))
        with k.loop() as probing:
            position = k.minimum(table[slot.value].astype(np.uint32).astype(INT64), found.value)
            probing.leave_if(distinct[position] == index)
            slot.value = k.select(slot.value == 0, slots, slot.value) - 1
        positions[i], table[slot.value] = position, position.astype(INT32)
        found.value += (position == found.value).astype(INT64)
    with k.when(found.value < count):
        distinct[found.value] = PADDING


@replaces("PaddedUnique")
def padded_unique(program: Program, x: View, *, out_idx: DType) -> list[View] | None:
    """The distinct indices, padded to the length of `x`, and where each of `x` is among them."""
    if x.ndim != 1 or not 0 < x.size < 1 << 28:
        return None
    indices, positions = check_range(program, x, np.iinfo(np.int64).max), program.empty(x.shape, INT64)
    distinct, table = program.full([x.size], PADDING, INT64), program.full([4 * x.size], PADDING, INT32)
    program.call(distinct_indices(), distinct, positions, table, indices, x.size, table.size)
    return [program.cast(distinct, x.dtype), program.cast(positions, out_idx.numpy)]
