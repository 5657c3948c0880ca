"""The convolution ops. Each is brought to one of two forms, and done by Winograd's method or directly."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.jit.elastic import typical
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import patches, winograd
from tensorglass.jit.tuned.images import (
    Axis,
    channels_last,
    declining,
    in_format,
    places,
    require_floats,
    sliding,
)
from tensorglass.jit.tuned.registry import Attrs, replaces
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.views import Shape, View
from tensorglass.ops.nn.convolution import stated_shape
from tensorglass.ops.nn.windows import Window

_MOST_GROWTH = 4  # Beyond this, the reference kernel is the quicker.


def _convolve(program: Program, x: View, filter: View, axes: Sequence[Axis]) -> View:
    if scheme := winograd.choose(program, x, axes, filter.shape[-1], filter.constant is not None):
        return winograd.convolve(program, x, filter, axes, scheme)
    return patches.convolve(program, x, filter, axes)


def _turned(filter: View) -> View:
    """The filter for sliding backwards: the taps in reverse, and the input and output channels exchanged."""
    rank = filter.ndim - 2
    return filter.sliced(*[slice(None, None, -1)] * rank).transpose((*range(rank), rank + 1, rank))


def _with_widest_stride(axis: Axis) -> Axis:
    """A window that stands at one place only can be given any stride. Its own length wastes nothing."""
    return axis._replace(stride=axis.taps) if axis.places == axis.dilation == 1 else axis


def _growth_backwards(axes: Sequence[Axis]) -> float:
    """How many times more places a window has when it slides backwards, over its own output."""
    return math.prod(typical(axis.size) / typical(axis.places) for axis in axes)


def _to_input(program: Program, filter: View, grad: View, axes: Sequence[Axis]) -> View:
    """With a stride of s, the input's elements fall into s *phases*, each of which meets every s-th tap.

    So this is a convolution with a stride of 1 that has channels for each phase, which are then interleaved.
    """
    rank, (*_, channels, filters), axes = len(axes), filter.shape, [*map(_with_widest_stride, axes)]
    phases = [min(axis.stride, axis.taps) for axis in axes]
    unstrided = [
        axis._replace(
            size=parts(axis.size + axis.before % axis.stride, axis.stride),
            taps=parts(axis.taps, axis.stride),
            stride=1,
            before=axis.before // axis.stride,
        )
        for axis in axes
    ]
    require(_growth_backwards(unstrided) <= _MOST_GROWTH, "most of the products would be with padding")
    pairs = [(axis.taps, count) for axis, count in zip(unstrided, phases)]
    margins = [(0, math.prod(pair) - axis.taps) for pair, axis in zip(pairs, axes)]
    filter = patches.padded(program, filter, [*margins, (0, 0), (0, 0)])
    filter = program.reshape(filter, (*sum(pairs, ()), channels, filters))
    filter = filter.transpose((*range(0, 2 * rank, 2), *range(1, 2 * rank, 2), 2 * rank, 2 * rank + 1))
    filter = program.reshape(filter, (*filter.shape[:rank], math.prod(phases) * channels, filters))
    result = _convolve(program, grad, _turned(filter), [axis.backwards() for axis in unstrided])
    return _interleaved(program, program.reshape(result, (*result.shape[:-1], *phases, channels)), axes)


def _interleaved(program: Program, x: View, axes: Sequence[Axis]) -> View:
    """From (batch, *sizes, *phases, channels) to images. Phases that no tap meets are zero."""
    rank = len(axes)
    x = x.transpose((0, *(i + offset for i in range(1, rank + 1) for offset in (0, rank)), x.ndim - 1))
    missing = (margin for axis in axes for margin in ((0, 0), (0, max(axis.stride - axis.taps, 0))))
    x = patches.padded(program, x, [(0, 0), *missing, (0, 0)])
    x = program.reshape(
        x, (x.shape[0], *(size * axis.stride for size, axis in zip(x.shape[1::2], axes)), x.shape[-1])
    )
    for number, axis in enumerate(axes, 1):
        x = x.part(number, axis.before % axis.stride, axis.size)
    return x


def _to_filter(program: Program, x: View, grad: View, axes: Sequence[Axis]) -> View:
    channels, filters = x.shape[-1], grad.shape[-1]
    if scheme := winograd.choose(program, x, axes, filters, is_constant=False):
        return winograd.to_filter(program, x, grad, axes, scheme)
    can_go_backwards = all(axis.stride == 1 for axis in axes) and _growth_backwards(axes) <= _MOST_GROWTH / 2
    if can_go_backwards and filters < min(channels, program.host.lanes(x.dtype)):
        # Vectors lie along the channels of the second image, so that should be the one with more.
        return _turned(patches.to_filter(program, grad, x, [axis.backwards() for axis in axes]))
    return patches.to_filter(program, x, grad, axes)


def _axes(window: Window, input: Shape, filter: Shape, grad: View | None = None) -> list[Axis]:
    """How the window moves, once the shapes are seen to fit. Grouped channels are left to the reference."""
    axes, (batch, _, channels) = sliding(window, input), window.split(input)
    require(filter[len(axes) : -1] == (channels,) and 0 not in filter, "the filter does not fit")
    require(
        not grad or grad.shape == window.join(batch, places(axes), filter[-1]), "the gradient does not fit"
    )
    return axes


@replaces("Conv2D", "Conv3D")
@declining
def convolution(program: Program, input: View, filter: View, *, attrs: Attrs) -> View:
    """Slides a filter over images or volumes."""
    require_floats(input, filter)
    window = Window.of(attrs, filter.shape)
    axes = _axes(window, input.shape, filter.shape)
    plan = functools.partial(_convolve, program, axes=axes)
    return in_format(window, program.divisible(plan, [channels_last(window, input), filter], (0, None, 0)))


@replaces("Conv2DBackpropInput", "Conv3DBackpropInputV2")
@declining
def input_gradient(
    program: Program, input_sizes: np.ndarray, filter: View, grad: View, *, attrs: Attrs
) -> View:
    """Transposed convolution."""
    require_floats(filter, grad)
    window = Window.of(attrs, filter.shape)
    axes = _axes(window, stated_shape(input_sizes, filter.ndim), filter.shape, grad)
    require(all(1 in (axis.stride, axis.dilation) for axis in axes), "the phases are not evenly spaced")
    plan = functools.partial(_to_input, program, axes=axes)
    return in_format(window, program.divisible(plan, [filter, channels_last(window, grad)], (None, 0, 0)))


@replaces("Conv2DBackpropFilter", "Conv3DBackpropFilterV2")
@declining
def filter_gradient(
    program: Program, input: View, filter_sizes: np.ndarray, grad: View, *, attrs: Attrs
) -> View:
    """The gradient for the filter."""
    require_floats(input, grad)
    shape = stated_shape(filter_sizes, input.ndim)
    window = Window.of(attrs, shape)
    axes = _axes(window, input.shape, shape, grad)
    plan = functools.partial(_to_filter, program, axes=axes)
    return program.divisible(plan, [channels_last(window, input), channels_last(window, grad)], (0, 0, None))
