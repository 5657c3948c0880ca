"""Activation functions, as layers take them: by name or as functions."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers.serialization import Catalog
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import searching
from tensorglass.ops.math import arithmetic, casts, clipping, reductions, transcendental
from tensorglass.ops.nn import activations as nn, softmax as nn_softmax


def linear(x: TensorLike) -> Any:
    """`x` itself."""
    return x


def relu(x: TensorLike, alpha: float = 0.0, max_value: float | None = None, threshold: float = 0) -> Tensor:
    """`x` above `threshold`, up to `max_value`; below it, a line of slope `alpha`."""
    x = convert_to_tensor(x)
    if alpha and max_value is None and not threshold:
        return nn.leaky_relu(x, alpha)
    if threshold:
        result = x * casts.cast(x > threshold, x.dtype)
    else:
        result = nn.relu6(x) if max_value == 6 else nn.relu(x)
    if max_value is not None and (threshold or max_value != 6):
        result = clipping.clip_by_value(result, 0, max_value)
    return result - alpha * nn.relu(threshold - x) if alpha else result


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x` above zero, and `alpha * (exp(x) - 1)` below."""
    result = nn.elu(x)
    return result if alpha == 1 else searching.where(result > 0, result, alpha * result)


def selu(x: TensorLike) -> Tensor:
    """The scaled ELU of self-normalizing networks (Klambauer et al., 2017)."""
    return nn.selu(x)


def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """Probabilities along an axis."""
    x = convert_to_tensor(x)
    if x.shape.rank == 1:
        raise ValueError("softmax needs a batch axis as well as the classes")
    if x.shape.rank == 2:
        return nn_softmax.softmax(x)
    powers = transcendental.exp(x - reductions.reduce_max(x, axis, keepdims=True))
    return powers / reductions.reduce_sum(powers, axis, keepdims=True)


def softplus(x: TensorLike) -> Tensor:
    """log(1 + exp(x))"""
    return nn.softplus(x)


def softsign(x: TensorLike) -> Tensor:
    """x / (1 + |x|)"""
    return nn.softsign(x)


def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent."""
    return transcendental.tanh(x)


def sigmoid(x: TensorLike) -> Tensor:
    """1 / (1 + exp(-x))"""
    return transcendental.sigmoid(x)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """0.2 * x + 0.5, kept within [0, 1]."""
    slope, offset = (convert_to_tensor(number, x.dtype.base_dtype) for number in (0.2, 0.5))
    return clipping.clip_by_value(arithmetic.add(arithmetic.multiply(x, slope), offset), 0.0, 1.0)


def exponential(x: TensorLike) -> Tensor:
    """exp(x)"""
    return transcendental.exp(x)


_CATALOG = Catalog(
    "activation function",
    linear,
    relu,
    elu,
    selu,
    softmax,
    softplus,
    softsign,
    tanh,
    sigmoid,
    hard_sigmoid,
    exponential,
)
deserialize = _CATALOG.deserialize


def get(identifier: Any) -> Any:
    """The activation that a name stands for. None stands for `linear`."""
    return linear if identifier is None else _CATALOG.get(identifier)
