"""Direct convolution: a view of all that the window sees is the left matrix of a product."""

import math
from collections.abc import Sequence

import numpy as np

from tensorglass.jit.elastic import larger, typical
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.images import Axis, places
from tensorglass.jit.tuned.product import multiply
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.views import View

_WORTH_JOINING = 0.75
_PLACES_PER_COPY = 32  # Joining makes copies of the filter, and each must be used this often.


def padded(program: Program, x: View, margins: Sequence[tuple[int, int]]) -> View:
    """An array with zeros around it. A constant stays a constant."""
    if all(margin == (0, 0) for margin in margins):
        return x
    known = x.constant
    return program.shared(
        ("padded", *margins),
        [x],
        lambda: program.pad(x, margins) if known is None else program.constant(np.pad(known, margins)),
    )


def patches_of(program: Program, x: View, axes: Sequence[Axis]) -> View:
    """What the window sees at each place, as (batch, *places, *taps, channels)."""
    x = padded(
        program, x, [(0, 0), *((larger(axis.before, 0), larger(axis.after, 0)) for axis in axes), (0, 0)]
    )
    x = x if x.strides[-1] == 1 or x.shape[-1] == 1 else program.contiguous(x)
    image_step, *steps, _ = x.strides
    moves = (step * axis.stride for step, axis in zip(steps, axes))
    gaps = (step * axis.dilation for step, axis in zip(steps, axes))
    return View(
        x.storage,
        (x.shape[0], *places(axes), *(axis.taps for axis in axes), x.shape[-1]),
        (image_step, *moves, *gaps, 1),
        x.offset + sum(step * larger(-axis.before, 0) for step, axis in zip(steps, axes)),
    )


def convolve(program: Program, x: View, filter: View, axes: Sequence[Axis]) -> View:
    """The convolution of channels-last images."""
    if (count := _places_to_join(program, x, filter.shape[-1], axes)) > 1:
        return _convolve_joined(program, x, filter, axes, count)
    return _patches_times_filter(program, x, filter, axes)


def _patches_times_filter(program: Program, x: View, filter: View, axes: Sequence[Axis]) -> View:
    matrix = program.reshape(
        filter, (math.prod(filter.shape[: len(axes) + 1]), math.prod(filter.shape[len(axes) + 1 :]))
    )
    return multiply(program, patches_of(program, x, axes), matrix, len(axes) + 1)


def _joined(axis: Axis, count: int) -> Axis:
    """A window that covers `count` neighbouring places at once."""
    taps = axis.taps + (count - 1) * axis.stride
    return axis._replace(places=parts(axis.places, count), taps=taps, stride=count * axis.stride)


def _places_to_join(program: Program, x: View, filters: int, axes: Sequence[Axis]) -> int:
    """A few filters leave most of a vector empty. The filters of neighbouring places can fill it."""
    across, channels, lanes = axes[-1].typical, x.shape[-1], program.host.lanes(x.dtype)
    if across.dilation > 1 or filters >= 2 * lanes:
        return 1

    def cycles(count: int) -> float:
        axis = _joined(across, count)
        return axis.places * (axis.taps * channels + 2) * (parts(count * filters, lanes) + 0.3)

    as_dots = across.places * filters * (parts(across.taps * channels, lanes) + 3) * 1.3
    most = min(4 * lanes // filters, typical(x.shape[0] * math.prod(places(axes))) // _PLACES_PER_COPY)
    best = min(range(1, max(most, 1) + 1), key=cycles)
    return (
        best if cycles(best) < _WORTH_JOINING * min(cycles(1), as_dots if filters <= 4 else math.inf) else 1
    )


def _convolve_joined(program: Program, x: View, filter: View, axes: Sequence[Axis], count: int) -> View:
    """Each of `count` places gets a copy of the filter, shifted along a wider window and zero elsewhere."""
    *others, across = axes
    wide, shift, (*_, channels, filters) = _joined(across, count), (count - 1) * across.stride, filter.shape
    filter = padded(program, filter, [*[(0, 0)] * len(others), (shift, shift), (0, 0), (0, 0)])
    step = filter.strides[-3]
    shifted = View(
        filter.storage,
        (*filter.shape[:-3], wide.taps, channels, count, filters),
        (*filter.strides[:-1], -across.stride * step, filter.strides[-1]),
        filter.offset + shift * step,
    )
    result = _patches_times_filter(program, x, shifted, [*others, wide])
    result = program.reshape(result, (*result.shape[:-2], wide.places * count, filters))
    return result.part(len(axes), 0, across.places)


def to_filter(program: Program, x: View, grad: View, axes: Sequence[Axis]) -> View:
    """The gradient for the filter: the patches, transposed, times the output's gradient."""
    patches, rank = patches_of(program, x, axes), len(axes) + 1
    matrix = program.reshape(grad, (math.prod(grad.shape[:-1]), grad.shape[-1]))
    return multiply(program, patches.transpose((*range(rank, 2 * rank), *range(rank))), matrix, rank)
