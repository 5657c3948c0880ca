"""Running sums and products along an axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDEX, NUMBERS, Array, T, Tidx
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling
from tensorglass.ops.math import arithmetic, logic, transcendental


def _scan(
    combine: np.ufunc, start: Any, x: np.ndarray, axis: np.ndarray, exclusive: bool, reverse: bool
) -> Any:
    """An exclusive scan leaves each element out of its own result, so the first result is `start`."""
    require(axis.ndim == 0, "the axis must be a scalar")
    index, out = dims.axis(axis.item(), x.ndim), np.empty(x.shape, x.dtype)
    source, target = (array.swapaxes(0, index)[:: -1 if reverse else 1] for array in (x, out))
    if exclusive:
        target[:1] = start
        source, target = source[:-1], target[1:]
    combine.accumulate(source, 0, x.dtype, target)
    return out


def cumsum(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The running sum along an axis."""
    return Cumsum(x, axis, exclusive, reverse, name)


@op(T=NUMBERS, Tidx=INDEX, outputs="out", shape=same_shape)
def Cumsum(x: Array[T], axis: Array[Tidx], *, exclusive: bool = False, reverse: bool = False) -> Array[T]:
    """The running sum along an axis."""
    return _scan(np.add, 0, x, axis, exclusive, reverse)


@Cumsum.gradient
def _cumsum_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return Cumsum(grad, op.inputs[1], op.attrs["exclusive"], not op.attrs["reverse"]), None


def cumprod(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The running product along an axis."""
    return Cumprod(x, axis, exclusive, reverse, name)


@op(T=NUMBERS, Tidx=INDEX, outputs="out", shape=same_shape)
def Cumprod(x: Array[T], axis: Array[Tidx], *, exclusive: bool = False, reverse: bool = False) -> Array[T]:
    """The running product along an axis."""
    return _scan(np.multiply, 1, x, axis, exclusive, reverse)


@Cumprod.gradient
def _cumprod_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """As in TensorFlow, this divides by x, so it is NaN where x is 0."""
    x, axis = op.inputs
    exclusive, reverse = op.attrs["exclusive"], op.attrs["reverse"]
    return Cumsum(Cumprod(x, axis, exclusive, reverse) * grad, axis, exclusive, not reverse) / x, None


def cumulative_logsumexp(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """log(cumsum(exp(x))), without overflow."""
    with defaults.name_scope(name, "CumulativeLogsumexp", [x]) as scope:
        return CumulativeLogsumexp(convert(x, name="x"), axis, exclusive, reverse, scope)


@op(T=FLOATS, Tidx=INDEX, outputs="out", shape=same_shape)
def CumulativeLogsumexp(
    x: Array[T], axis: Array[Tidx], *, exclusive: bool = False, reverse: bool = False
) -> Array[T]:
    """The running log-sum-exp along an axis."""
    return _scan(np.logaddexp, -np.inf, x, axis, exclusive, reverse)


@CumulativeLogsumexp.gradient
def _cumulative_logsumexp_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """The sum of grad[j] * exp(x[i] - out[j]), done on logarithms, and so for each sign of grad apart."""
    x, axis = op.inputs
    nothing = filling.zeros([], grad.dtype.base_dtype) + grad.dtype.min

    def from_positive(part: Tensor) -> Tensor:
        logs = logic.SelectV2(part > 0, transcendental.log(part) - op.outputs[0], nothing)
        return transcendental.exp(
            CumulativeLogsumexp(logs, axis, op.attrs["exclusive"], not op.attrs["reverse"]) + x
        )

    return from_positive(grad) - from_positive(arithmetic.negative(grad)), None
