"""Greyscale dilation and erosion: convolution with (max, +) in place of (+, *)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.notation import REALS, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import slicing
from tensorglass.ops.math import arithmetic
from tensorglass.ops.nn.arguments import either
from tensorglass.ops.nn.convolution import shape_of_filter, window_attrs
from tensorglass.ops.nn.windows import Padding, Window, lowest


def dilation2d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    rates: Any = None,
    padding: str | None = None,
    name: str | None = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """The largest sum of image and filter in each window, channel by channel."""
    return Dilation2D(
        input,
        either(filters=filters, filter=filter),
        strides,
        either(dilations=dilations, rates=rates),
        padding,
        name,
    )


def erosion2d(
    value: TensorLike, kernel: TensorLike, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    """The smallest difference of image and mirrored filter in each window, channel by channel."""
    with name_scope(name, "erosion2d", [value, kernel]) as scope:
        dilated = Dilation2D(
            arithmetic.negative(value), slicing.reverse(kernel, [0, 1]), strides, rates, padding, scope
        )
        return arithmetic.negative(dilated)


def _sums(window: Window, input: np.ndarray, filter: np.ndarray) -> np.ndarray:
    """Image plus filter for every tap, with shape (taps, batch, rows, columns, channels)."""
    dims.merge(filter.shape, (None, None, dims.with_rank(input.shape, 4)[3]))
    padded, is_inside = window.padded(input), window.padded(np.ones((1, *input.shape[1:3], 1), bool))
    floor = input.dtype.type(lowest(input.dtype))
    return np.stack(
        [
            np.where(is_inside[seen], padded[seen] + filter[tap], floor)
            for tap, seen in window.taps(input.shape[1:3])
        ]
    )


@op(T=REALS)
def Dilation2D(
    input: Array[T], filter: Array[T], *, strides: Sequence[int], rates: Sequence[int], padding: Padding
) -> Array[T]:
    """The largest sum of image and filter in each window."""
    return _sums(Window.from_attrs(filter.shape, strides, padding, dilations=rates), input, filter).max(0)


@Dilation2D.shape_rule
def _dilation_shape(input: Tensor, filter: Tensor, *, op: Operation) -> Dims:
    taps = dims.with_rank(filter.dims, 3)
    return Window.of(op.attrs, taps).output_dims(dims.merge(input.dims, (None, None, None, taps[2])))


@Dilation2D.gradient
def _dilation_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    attrs = window_attrs(op)
    return Dilation2DBackpropInput(*op.inputs, grad, **attrs), Dilation2DBackpropFilter(
        *op.inputs, grad, **attrs
    )


def _shares(
    window: Window, input: np.ndarray, filter: np.ndarray, grad: np.ndarray
) -> Iterator[tuple[Any, Any, np.ndarray]]:
    """Each tap, what it sees, and the gradient of the windows in which it has the first largest sum."""
    winners = _sums(window, input, filter).argmax(0)
    dims.merge(winners.shape, grad.shape)
    for number, (tap, seen) in enumerate(window.taps(input.shape[1:3])):
        yield tap, seen, grad * (winners == number)


@op(T=REALS, outputs="in_backprop", shape=same_shape)
def Dilation2DBackpropInput(
    input: Array[T],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    rates: Sequence[int],
    padding: Padding,
) -> Array[T]:
    """The gradient of Dilation2D for its input."""
    window = Window.from_attrs(filter.shape, strides, padding, dilations=rates)
    padded, result = window.canvas(input.shape, input.dtype)
    for _, seen, share in _shares(window, input, filter, out_backprop):
        padded[seen] += share
    return result


@op(T=REALS, outputs="filter_backprop", shape=shape_of_filter)
def Dilation2DBackpropFilter(
    input: Array[T],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    rates: Sequence[int],
    padding: Padding,
) -> Array[T]:
    """The gradient of Dilation2D for its filter."""
    window = Window.from_attrs(filter.shape, strides, padding, dilations=rates)
    result = np.zeros_like(filter)
    for tap, _, share in _shares(window, input, filter, out_backprop):
        result[tap] = share.sum((0, 1, 2))
    return result
