"""The losses of `tf.nn` that need no softmax."""

from __future__ import annotations

import math

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.notation import FLOATS, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, scalar_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, searching, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions, transcendental
from tensorglass.ops.nn import activations, softmax
from tensorglass.ops.nn.arguments import either
from tensorglass.ops.nn.precision import widened


@op(T=FLOATS, shape=scalar_shape)
def L2Loss(t: Array[T]) -> Array[T]:
    """Half the sum of squares."""
    return np.square(widened(t)).sum() / 2


l2_loss = L2Loss.function


@L2Loss.gradient
def _l2_loss_gradient(op: Operation, grad: Tensor) -> Tensor:
    return op.inputs[0] * grad


def _alike(**values: TensorLike) -> tuple[Tensor, Tensor]:
    """Two tensors that must have one shape: broadcasting them would hide a mistake."""
    a, b = (convert_to_tensor(value, name=name) for name, value in values.items())
    if not dims.compatible(a.dims, b.dims):
        raise ValueError(f"{' and '.join(values)} must have one shape, not {a.shape} and {b.shape}")
    return a, b


def sigmoid_cross_entropy_with_logits(
    _sentinel: None = None, labels: TensorLike = None, logits: TensorLike = None, name: str | None = None
) -> Tensor:
    """The cross-entropy between each label and the sigmoid of its logit."""
    softmax.require_named_arguments("sigmoid_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        x, z = _alike(logits=logits, labels=labels)
        # max(x, 0) - x z + log(1 + exp(-|x|)), with selections whose gradients at 0 add up to the true one.
        zeros = filling.zeros_like(x, x.dtype)
        is_positive = x >= zeros
        positive_part = searching.where(is_positive, x, zeros)
        minus_magnitude = searching.where(is_positive, -x, x)
        return arithmetic.add(
            positive_part - x * z, transcendental.log1p(transcendental.exp(minus_magnitude)), name=scope
        )


def weighted_cross_entropy_with_logits(
    labels: TensorLike = None,
    logits: TensorLike = None,
    pos_weight: TensorLike = None,
    name: str | None = None,
    targets: TensorLike = None,
) -> Tensor:
    """The sigmoid cross-entropy, with errors on positive labels weighted by `pos_weight`."""
    labels = either(labels=labels, targets=targets)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        x, z = _alike(logits=logits, labels=labels)
        weight = 1 + (pos_weight - 1) * z
        linear = (1 - z) * x
        softplus = transcendental.log1p(transcendental.exp(-arithmetic.abs(x))) + activations.relu(-x)
        return arithmetic.add(linear, weight * softplus, name=scope)


def log_poisson_loss(
    targets: TensorLike, log_input: TensorLike, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """The negative log-likelihood of counts. The full loss adds Stirling's estimate of log(targets!)."""
    with name_scope(name, "log_poisson_loss", [log_input, targets]):
        x, z = _alike(log_input=log_input, targets=targets)
        loss = transcendental.exp(x) - x * z
        if not compute_full_loss:
            return loss
        half, tau = constant(0.5, z.dtype), constant(math.tau, z.dtype)
        stirling = z * transcendental.log(z) - z + half * transcendental.log(tau * z)
        zeros, ones = filling.zeros_like(z, z.dtype), filling.ones_like(z, z.dtype)
        return loss + searching.where(logic.logical_and(z >= zeros, z <= ones), zeros, stirling)


def compute_average_loss(
    per_example_loss: TensorLike, sample_weight: TensorLike = None, global_batch_size: TensorLike = None
) -> Tensor:
    """The weighted sum of the examples' losses, divided by the batch size."""
    loss = convert_to_tensor(per_example_loss)
    if loss.dims == ():
        raise ValueError("per_example_loss needs a batch axis")
    if sample_weight is not None:
        weight = casts.cast(sample_weight, loss.dtype)
        if loss.dims is not None and weight.dims:
            surplus = len(weight.dims) - len(loss.dims)
            if surplus == 1:
                weight = shaping.squeeze(weight, [-1])
            elif surplus == -1:
                weight = shaping.expand_dims(weight, -1)
        loss = loss * weight
    count = shaping.shape(loss)[0] if global_batch_size is None else global_batch_size
    return reductions.reduce_sum(loss) / casts.cast(count, loss.dtype)


def scale_regularization_loss(regularization_loss: TensorLike) -> Tensor:
    """One replica's share of a regularization loss. There is one replica, so this is the whole sum."""
    return reductions.reduce_sum(regularization_loss) / 1
