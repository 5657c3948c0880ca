"""Tracing a beam search back from its last step."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Scalar, T, Types, int32
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike


def gather_tree(
    step_ids: TensorLike,
    parent_ids: TensorLike,
    max_sequence_lengths: TensorLike,
    end_token: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Whole beams, [time, batch, beam], from each step's tokens and the beams that they continue."""
    return GatherTree(step_ids, parent_ids, max_sequence_lengths, end_token, name)


@op(T=Types(dtypes.int32), outputs="beams")
def GatherTree(
    step_ids: Array[T], parent_ids: Array[T], max_sequence_lengths: Array[int32], end_token: Scalar[T]
) -> Array[T]:
    """Follow each beam's parents back from its row's last step. After a first `end_token`, all are that."""
    require(
        step_ids.ndim == 3 and parent_ids.shape == step_ids.shape, "the ids must have one shape, of rank 3"
    )
    steps, rows, width = step_ids.shape
    require(max_sequence_lengths.shape == (rows,), "max_sequence_lengths must have one length for each row")
    beams, current = np.full_like(step_ids, end_token), np.tile(np.arange(width), (rows, 1))
    for time in reversed(range(steps)):
        running = time < max_sequence_lengths
        followed = current[running]
        require(((followed >= 0) & (followed < width)).all(), f"a parent id at step {time + 1} is not a beam")
        beams[time, running] = np.take_along_axis(step_ids[time, running], followed, 1)
        current[running] = np.take_along_axis(parent_ids[time, running], followed, 1)
    return np.where(np.logical_or.accumulate(beams == end_token), end_token, beams)


@GatherTree.shape_rule
def _gather_tree_shape(step_ids: Tensor, parent_ids: Tensor, lengths: Tensor, end_token: Tensor) -> Dims:
    dims.with_rank(end_token.dims, 0)
    rows = dims.size(dims.with_rank(lengths.dims, 1), 0)
    return dims.merge(dims.merge(step_ids.dims, parent_ids.dims), (None, rows, None))
