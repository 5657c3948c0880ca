"""Sums and means over runs of sorted ids, which is how embeddings are combined, and their gradients."""

import numpy as np

from tensorglass.graph.registry import OpDef
from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import rows
from tensorglass.jit.tuned.indices import check_range, demand_all
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.tuned.rows import as_matrix
from tensorglass.jit.views import View


def _fit(data: View, indices: View, ids: View, count: int) -> bool:
    return (
        ids.ndim == 1
        and indices.shape == ids.shape
        and bool(data.ndim and data.size and ids.size)
        and count > 0
    )


def _scaled(program: Program, matrix: View, ids: View, op_name: str) -> View:
    """Each segment's row, over its length for a Mean, and over the root of that for a SqrtN."""
    if "Sum" in op_name:
        return matrix
    one = program.constant([[1]], matrix.dtype)
    lengths = program.map(lambda n: np.maximum(n, 1), rows.summed(program, Rows(one), ids, matrix.shape[0]))
    return program.map(np.divide, matrix, lengths if "Mean" in op_name else program.map(np.sqrt, lengths))


def combine(program: Program, data: View, indices: View, ids: View, count: int, op_name: str) -> View | None:
    """For each of `count` segments, the sum or mean of its rows of `data[indices]`."""
    if not _fit(data, indices, ids, count) or (data.dtype.kind != "f" and "Sum" not in op_name):
        return None
    picks, ids = check_range(program, indices, data.shape[0]), check_range(program, ids, count)
    demand_all(program, program.map(np.less_equal, ids.sliced(slice(-1)), ids.sliced(slice(1, None))))
    totals = rows.summed(program, Rows(as_matrix(program, data), picks), ids, count)
    return program.reshape(_scaled(program, totals, ids, op_name), (count, *data.shape[1:]))


@replaces(*(f"SparseSegment{kind}WithNumSegments" for kind in ("Sum", "Mean", "SqrtN")))
def combine_stated(
    program: Program, data: View, indices: View, ids: View, count: np.ndarray, *, definition: OpDef
) -> View | None:
    """For the ops that are told the number of segments. For the others, see `rules/segments.py`."""
    return combine(program, data, indices, ids, count.item(), definition.name)


@replaces("SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad")
def gradient(
    program: Program, grad: View, indices: View, ids: View, count: np.ndarray, *, definition: OpDef
) -> View | None:
    """Each segment's gradient, scaled, is added to the rows that it picked."""
    if not _fit(grad, indices, ids, count.item()):
        return None
    picks, ids = check_range(program, indices, count.item()), check_range(program, ids, grad.shape[0])
    shares = as_matrix(program, _scaled(program, as_matrix(program, grad), ids, definition.name))
    totals = rows.summed(program, Rows(shares, ids), picks, count.item())
    return program.reshape(totals, (count.item(), *grad.shape[1:]))
