"""Depthwise convolution and its gradients: three ways to sum the same products."""

import functools

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.jit.kernel import KernelBuilder
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import strips
from tensorglass.jit.tuned.images import (
    Axis,
    channels_last,
    declining,
    in_format,
    places,
    require_floats,
    sliding,
)
from tensorglass.jit.tuned.patches import patches_of
from tensorglass.jit.tuned.registry import Attrs, replaces
from tensorglass.jit.tuned.stencil import Role, slide
from tensorglass.jit.values import Value
from tensorglass.jit.views import Shape, View
from tensorglass.ops.nn.convolution import stated_shape
from tensorglass.ops.nn.windows import Window


def _add_product(k: KernelBuilder, total: Value, x: Value, y: Value) -> Value:
    return k.fma(x, y, total)


def _axes(window: Window, input: Shape, filter: Shape, grad: View | None = None) -> list[Axis]:
    axes, (batch, _, channels) = sliding(window, input), window.split(input)
    require(len(axes) == 2 and filter[2:-1] == (channels,) and 0 not in filter, "the filter does not fit")
    shape = window.join(batch, places(axes), channels * filter[3])
    require(not grad or grad.shape == shape, "the gradient does not fit")
    return axes


def _repeated(program: Program, x: View, multiplier: int) -> View:
    """Images with each channel once for each of its filters."""
    repeats = x.sliced(*[slice(None)] * 4, None).broadcast_to((*x.shape, multiplier))
    return program.reshape(repeats, (*x.shape[:3], x.shape[3] * multiplier))


def _taps(program: Program, filter: View) -> View:
    height, width, channels, multiplier = filter.shape
    return program.reshape(filter, (height, width, channels * multiplier))


def _convolve(program: Program, x: View, taps: View, axes: list[Axis]) -> View:
    """A few channels leave most of a vector empty. Then a whole row of places counts as one pixel."""
    (down, across), (images, *_, channels) = axes, x.shape
    if strips.suits(program, x, down, across):
        return program.divisible(
            functools.partial(strips.convolve, program, axes=axes), [x, taps], (0, None, 0)
        )
    if channels > program.host.lanes(x.dtype) // 2 or across.stride > 1:
        return slide(program, axes, Role.PLACE, _add_product, 0, (Role.ELEMENT, x), (Role.TAP, taps))
    width = across.places * channels
    seen = patches_of(program, x, [Axis(down.size, down.size, 1), across]).transpose((0, 1, 3, 4, 2, 5))
    seen = program.reshape(seen, (images, down.size, across.taps, width))
    taps = taps.sliced(slice(None), slice(None), None).broadcast_to(
        (*taps.shape[:2], across.places, channels)
    )
    operands = (Role.ELEMENT, seen), (Role.TAP, program.reshape(taps, (*taps.shape[:2], width)))
    sums = slide(program, [down, Axis(across.taps, 1, across.taps)], Role.PLACE, _add_product, 0, *operands)
    return program.reshape(sums, (images, *places(axes), channels))


@replaces("DepthwiseConv2dNative")
@declining
def convolution(program: Program, input: View, filter: View, *, attrs: Attrs) -> View:
    """Sums the products for each place."""
    require_floats(input, filter)
    window = Window.of(attrs, filter.shape)
    axes = _axes(window, input.shape, filter.shape)
    x = _repeated(program, channels_last(window, input), filter.shape[3])
    return in_format(window, _convolve(program, x, _taps(program, filter), axes))


@replaces("DepthwiseConv2dNativeBackpropInput")
@declining
def input_gradient(
    program: Program, input_sizes: np.ndarray, filter: View, grad: View, *, attrs: Attrs
) -> View:
    """Sums them for each element of the input."""
    require_floats(filter, grad)
    window = Window.of(attrs, filter.shape)
    axes = _axes(window, stated_shape(input_sizes, 4), filter.shape, grad)
    grad, taps, backwards = channels_last(window, grad), _taps(program, filter), slice(None, None, -1)
    if max(window.strides) == 1:
        sums = _convolve(
            program, grad, taps.sliced(backwards, backwards), [axis.backwards() for axis in axes]
        )
    else:
        sums = slide(program, axes, Role.ELEMENT, _add_product, 0, (Role.PLACE, grad), (Role.TAP, taps))
    return in_format(
        window, program.reduce(np.add, program.reshape(sums, sums.shape[:3] + filter.shape[2:]), [4])
    )


@replaces("DepthwiseConv2dNativeBackpropFilter")
@declining
def filter_gradient(
    program: Program, input: View, filter_sizes: np.ndarray, grad: View, *, attrs: Attrs
) -> View:
    """Sums them for each tap, first within each image."""
    require_floats(input, grad)
    shape = stated_shape(filter_sizes, 4)
    window = Window.of(attrs, shape)
    axes = _axes(window, input.shape, shape, grad)
    x = _repeated(program, channels_last(window, input), shape[3])
    sums = slide(
        program, axes, Role.TAP, _add_product, 0, (Role.ELEMENT, x), (Role.PLACE, channels_last(window, grad))
    )
    return program.reshape(program.reduce(np.add, sums, [0]), shape)
