"""Cross-entropies of probabilities. Where the op that made those is at hand, its logits are used instead."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers.environment import settings
from tensorglass.graph import dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts, clipping, reductions
from tensorglass.ops.math.transcendental import log
from tensorglass.ops.nn import losses, softmax


def _logits(output: Tensor, from_logits: bool, op_type: str) -> Tensor | None:
    if from_logits or output.graph is None:
        return output if from_logits else None
    while output.op.type == "Identity":
        output = output.op.inputs[0]
    return output.op.inputs[0] if output.op.type == op_type else None


def _clipped(probabilities: Tensor) -> Tensor:
    return clipping.clip_by_value(probabilities, settings.epsilon, 1 - settings.epsilon)


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Tensor:
    """Against a distribution over the classes."""
    output = convert_to_tensor(output)
    if (logits := _logits(output, from_logits, "Softmax")) is not None:
        return softmax.softmax_cross_entropy_with_logits_v2(target, logits, axis)
    return -reductions.reduce_sum(
        target * log(_clipped(output / reductions.reduce_sum(output, axis, True))), axis
    )


def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """Against the number of the right class."""
    output = convert_to_tensor(output)
    logits: Any = _logits(output, from_logits, "Softmax")
    logits = log(_clipped(output)) if logits is None else logits
    if axis != -1 and axis != (rank := len(logits.dims)) - 1:
        logits = shaping.transpose(logits, [*(i for i in range(rank) if i != axis % rank), axis % rank])
    labels = shaping.reshape(casts.cast(target, dtypes.int64), shaping.shape(logits)[:-1])
    return softmax.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """Of each element by itself."""
    output = convert_to_tensor(output)
    if (logits := _logits(output, from_logits, "Sigmoid")) is not None:
        return losses.sigmoid_cross_entropy_with_logits(labels=target, logits=logits)
    output = _clipped(output)
    return -(target * log(output + settings.epsilon) + (1 - target) * log(1 - output + settings.epsilon))
