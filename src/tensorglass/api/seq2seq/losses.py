"""The cross-entropy of whole sequences."""

from __future__ import annotations

from collections.abc import Callable

from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.math import arithmetic, casts, reductions
from tensorglass.ops.nn.softmax import sparse_softmax_cross_entropy_with_logits


def sequence_loss(
    logits: Tensor,
    targets: Tensor,
    weights: Tensor,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross-entropy of [batch, time, classes] logits.

    Along an axis, `average_` divides the sum by that of the weights, and `sum_` by how many are not zero.
    """
    for tensor, rank in (logits, 3), (targets, 2), (weights, 2):
        if len(tensor.get_shape()) != rank:
            raise ValueError(f"{tensor} must have rank {rank}")
    averaged, summed = (average_across_batch, average_across_timesteps), (sum_over_batch, sum_over_timesteps)
    if any(averaged) and any(summed):
        raise ValueError("a `sum_over_` option needs both `average_across_` options to be False")
    loss_function = softmax_loss_function or sparse_softmax_cross_entropy_with_logits
    with name_scope(name, "sequence_loss", [logits, targets, weights]):
        rows = shaping.reshape(logits, [-1, shaping.shape(logits)[2]])
        losses = loss_function(labels=shaping.reshape(targets, [-1]), logits=rows)
        losses *= shaping.reshape(weights, [-1])
        axes = [axis for axis in (0, 1) if averaged[axis] or summed[axis]]
        if len(axes) < 2:
            losses = shaping.reshape(losses, shaping.shape(logits)[0:2])
        if not axes:
            return losses
        axis = axes[0] if len(axes) == 1 else None
        total = reductions.reduce_sum(losses, axis)
        if any(averaged):
            return arithmetic.div_no_nan(total, reductions.reduce_sum(weights, axis))
        return arithmetic.div_no_nan(total, casts.cast(reductions.count_nonzero(weights, axis), total.dtype))
