"""Max and average pooling of images, their gradients, and greyscale dilation."""

import math
from typing import Any

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.jit.elastic import deferred, is_fixed, most
from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.kernel import KernelBuilder
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import rows
from tensorglass.jit.tuned.images import (
    Axis,
    channels_last,
    declining,
    in_format,
    places,
    require_floats,
    sliding,
)
from tensorglass.jit.tuned.indices import block_starts, check_range
from tensorglass.jit.tuned.registry import Attrs, replaces
from tensorglass.jit.tuned.stencil import Role, slide
from tensorglass.jit.values import INT64, Value
from tensorglass.jit.views import Shape, View
from tensorglass.ops.nn.average_pooling import window_counts
from tensorglass.ops.nn.convolution import stated_shape
from tensorglass.ops.nn.windows import Window


def _add(k: KernelBuilder, total: Value, x: Value) -> Value:
    return total + x


def _larger(k: KernelBuilder, best: Value, x: Value) -> Value:
    return k.apply(np.maximum, best, x)


def _first_winner(k: KernelBuilder, first: Value, x: Value, best: Value, tap: Value) -> Value:
    return k.select(x == best, k.minimum(first, tap), first)


def _add_if_winner(k: KernelBuilder, total: Value, grad: Value, winner: Value, tap: Value) -> Value:
    return k.select(winner == tap, total + grad, total)


def _axes(window: Window, input: Shape, *outputs: View) -> list[Axis]:
    require(len(window.sizes) == 2, "these are not images")
    require(all(output.shape == window.output_dims(input) for output in outputs), "the output does not fit")
    return sliding(window, input)


def _maxima(program: Program, x: View, axes: list[Axis]) -> View:
    """The gradient finds these made already."""
    return program.shared(
        ("maxima", *axes), [x], lambda: slide(program, axes, Role.PLACE, _larger, -np.inf, (Role.ELEMENT, x))
    )


def _winners(program: Program, x: View, axes: list[Axis]) -> tuple[View, View]:
    """The number of the first tap to see each maximum, or infinity for a NaN. Also the taps' numbers."""
    down, across = (axis.taps for axis in axes)
    taps = program.constant(np.arange(down * across).repeat(x.shape[3]).reshape(down, across, -1), x.dtype)
    operands = (Role.ELEMENT, x), (Role.PLACE, _maxima(program, x, axes)), (Role.TAP, taps)
    return slide(program, axes, Role.PLACE, _first_winner, np.inf, *operands), taps


@replaces("MaxPool")
@declining
def max_pool(program: Program, input: View, *, attrs: Attrs) -> View:
    """The largest value in each window."""
    require_floats(input)
    window = Window.of(attrs)
    return in_format(window, _maxima(program, channels_last(window, input), _axes(window, input.shape)))


@replaces("MaxPoolGrad")
@declining
def max_pool_gradient(program: Program, input: View, output: View, grad: View, *, attrs: Attrs) -> View:
    """Finds the winners, and then what each element has won."""
    require_floats(input)
    window = Window.of(attrs)
    axes, x = _axes(window, input.shape, output, grad), channels_last(window, input)
    winners, taps = _winners(program, x, axes)
    operands = (Role.PLACE, channels_last(window, grad)), (Role.PLACE, winners), (Role.TAP, taps)
    return in_format(window, slide(program, axes, Role.ELEMENT, _add_if_winner, 0, *operands))


def _image_starts(program: Program, images: View, are_counted: bool) -> View:
    """Where each image starts in the flat batch, or else zeros."""
    return block_starts(program, (images.shape[0], 1, 1, 1), math.prod(images.shape[1:]) * are_counted)


@replaces("MaxPoolWithArgmax")
@declining
def max_pool_with_indices(
    program: Program, input: View, *, attrs: Attrs, Targmax: DType, include_batch_in_index: bool
) -> list[View]:
    """A maximum's index is that of its window's corner, plus the offset of the tap that saw it."""
    require_floats(input)
    require(is_fixed(*input.shape[1:]), "the corners are not known")
    down, across = axes = _axes(Window.of(attrs), input.shape)
    y, x, channel = np.indices((*places(axes), channels := input.shape[3]), sparse=True)
    corners = (
        (y * down.stride - down.before) * across.size + x * across.stride - across.before
    ) * channels + channel

    def index(tap: Any, corner: Any, start: Any) -> Any:
        row = np.floor((tap + 0.5) / across.taps)
        offset = (row * (across.size - across.taps) + tap).astype(INT64) * channels
        return np.where(np.isinf(tap), 0, start + corner + offset).astype(Targmax.numpy)

    starts = _image_starts(program, input, include_batch_in_index)
    indices = program.map(index, _winners(program, input, axes)[0], program.constant(corners, INT64), starts)
    return [_maxima(program, input, axes), indices]


@replaces("MaxPoolGradWithArgmax")
@declining
def max_pool_gradient_by_indices(
    program: Program, input: View, grad: View, argmax: View, *, include_batch_in_index: bool
) -> View:
    """Each gradient is added at its index."""
    require_floats(input, grad)
    require(input.ndim == grad.ndim == 4 and input.shape[0] == grad.shape[0], "the gradient does not fit")
    require(grad.shape == argmax.shape, "the indices do not fit")
    starts = _image_starts(program, input, not include_batch_in_index)
    indices = check_range(program, program.map(np.add, program.cast(argmax, INT64), starts), input.size)
    source = Rows(rows.as_matrix(program, grad, grad.ndim))
    return program.reshape(rows.summed(program, source, indices, input.size), input.shape)


def _larger_sum(k: KernelBuilder, best: Value, x: Value, offset: Value) -> Value:
    return _larger(k, best, x + offset)


@replaces("Dilation2D")
@declining
def dilation(program: Program, input: View, filter: View, *, attrs: Attrs) -> View:
    """Max pooling, with something added for each tap."""
    require_floats(input, filter)
    require(input.ndim == 4 and filter.shape[2:] == input.shape[3:], "the filter does not fit")
    axes = sliding(Window.of(attrs, filter.shape), input.shape)
    return slide(program, axes, Role.PLACE, _larger_sum, -np.inf, (Role.ELEMENT, input), (Role.TAP, filter))


@deferred
def _fractions(window: Window, sizes: Shape, dtype: np.dtype) -> np.ndarray:
    return (1 / window_counts(window, sizes)).astype(dtype)


def _shares(program: Program, x: View, window: Window, axes: list[Axis]) -> View:
    """A value for each place, divided among the elements that the window covers there."""
    if window.padding == "VALID" or all(axis.before == 0 and most(axis.after) <= 0 for axis in axes):
        return program.map(np.multiply, x, program.constant(1 / math.prod(window.sizes), x.dtype))
    fractions = _fractions(window, tuple(axis.size for axis in axes), x.dtype)
    return program.map(np.multiply, x, program.table(fractions, (*places(axes), 1)))


@replaces("AvgPool")
@declining
def average_pool(program: Program, value: View, *, attrs: Attrs) -> View:
    """The mean of each window."""
    require_floats(value)
    window = Window.of(attrs)
    axes = _axes(window, value.shape)
    sums = slide(program, axes, Role.PLACE, _add, 0, (Role.ELEMENT, channels_last(window, value)))
    return in_format(window, _shares(program, sums, window, axes))


@replaces("AvgPoolGrad")
@declining
def average_pool_gradient(program: Program, input_shape: np.ndarray, grad: View, *, attrs: Attrs) -> View:
    """Each element's shares of the windows that cover it."""
    require_floats(grad)
    window = Window.of(attrs)
    axes = _axes(window, stated_shape(input_shape, 4), grad)
    shares = _shares(program, channels_last(window, grad), window, axes)
    return in_format(window, slide(program, axes, Role.ELEMENT, _add, 0, (Role.PLACE, shares)))
