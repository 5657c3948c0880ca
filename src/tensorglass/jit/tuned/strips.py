"""Depthwise convolution by strips of neighbouring places, which share the pixels and taps that they load.

The general kernel of `stencil.py` makes two loads for each product. With three taps across, a strip of four
places makes nine loads for twelve products.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tensorglass.jit.epilogue import Code, Epilogue
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import stencil
from tensorglass.jit.tuned.images import Axis, places
from tensorglass.jit.tuned.stencil import Role
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import View

_PLACES, _VECTORS = 4, 2
_MOST_TAPS, _MOST_STRIDE = 5, 2


def suits(program: Program, x: View, down: Axis, across: Axis) -> bool:
    """Whether the window is an ordinary one, and the channels fill whole pairs of vectors."""
    is_small = max(down.taps, across.taps) <= _MOST_TAPS and across.stride <= _MOST_STRIDE
    fills_vectors = x.shape[-1] % (_VECTORS * program.host.lanes(x.dtype)) == 0
    return is_small and fills_vectors and across.dilation == 1 and across.places >= _PLACES


def _sum_strip(
    k: KernelBuilder,
    lines: Iterator[list[Pointer]],
    first: Value,
    channels: Value,
    dtype: np.dtype,
    stride: int,
) -> Iterator[tuple[int, Value, Value]]:
    """The sums for the channels from `first` on, as (place, channel, vector). A line ends with its taps."""
    lanes = k.host.lanes(dtype)
    starts = [first + vector * lanes for vector in range(_VECTORS)]
    totals = [[k.variable(k.constant(0, dtype, lanes)) for _ in range(_PLACES)] for _ in starts]
    for *pixels, weights in lines:
        for start, strip in zip(starts, totals):
            seen = [pixel.load(start, lanes) for pixel in pixels]
            for tap in range(len(pixels) - (_PLACES - 1) * stride):
                weight = weights.load(tap * channels + start, lanes)
                for place, total in enumerate(strip):
                    total.value = k.fma(seen[place * stride + tap], weight, total.value)
    for start, strip in zip(starts, totals):
        yield from ((place, start, total.value) for place, total in enumerate(strip))


@kernel
def depthwise_strips(k: KernelBuilder, dtype: np.dtype, taps: int, stride: int, code: Code) -> None:
    """An item is one row of one image of the result. A pixel beside the image reads `zeros`."""
    out, images, filter, zeros, down = k.output(dtype), *(k.input(dtype) for _ in range(3)), k.input(INT64)
    image_pitch, size, before, height, width, channels = k.integers(6)
    finish, span = code.bind(k), (_PLACES - 1) * stride + taps
    # For each line under the window: the address of each pixel that the strip sees, and then of the taps.
    addresses = k.local_array(INT64, _MOST_TAPS * (span + 1))

    def lines(end: Value) -> Iterator[list[Pointer]]:
        for entry in k.range(0, end, span + 1):
            yield [k.pointer_at(addresses[entry + i], dtype) for i in range(span + 1)]

    for item in k.items():
        image, y = images + item // height * image_pitch, item % height
        for start in k.range(0, width, _PLACES):
            x = k.minimum(start, width - _PLACES)  # The last strip moves back to fit.
            columns, end = k.vector(range(span), INT64) + (x * stride - before), k.variable(0)
            is_inside = columns.astype(np.uint64) < size.astype(np.uint64)
            for line, weights in stencil.entries(k, down, y, [image, filter]):
                pixels = columns * (channels * dtype.itemsize) + line.address()
                addresses.store(end.value, k.select(is_inside, pixels, zeros.address()))
                addresses[end.value + span] = weights.address()
                end.value += span + 1
            for first in k.range(0, channels, _VECTORS * k.host.lanes(dtype)):
                for place, channel, total in _sum_strip(k, lines(end.value), first, channels, dtype, stride):
                    pixel = item * width + x + place
                    out.store(pixel * channels + channel, finish(total, pixel, channel, None))


def convolve(program: Program, x: View, taps: View, axes: Sequence[Axis]) -> View:
    """Channels-last images, with one filter for each channel."""
    x, taps, (down, across) = program.contiguous(x), program.contiguous(taps), axes
    images, channels = x.shape[0], x.shape[-1]
    rows = stencil.table(down, Role.PLACE, ((Role.ELEMENT, x.strides[1]), (Role.TAP, taps.strides[0])))
    zeros = np.zeros(channels, x.dtype)

    def emit(out: View, epilogue: Epilogue) -> None:
        program.call(
            depthwise_strips(x.dtype, across.taps, across.stride, epilogue.code),
            *(out, x, taps, program.constant(zeros), program.constant(rows)),
            *(x.strides[0], across.size, across.before, *places(axes), channels),
            *epilogue.arguments,
            items=images * down.places,
            work=out.size * down.taps * across.taps,
        )

    return program.produce((images, *places(axes), channels), x.dtype, [x, taps], emit)
