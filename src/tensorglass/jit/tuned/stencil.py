"""One kernel for the windowed ops that keep channels apart: pooling, depthwise convolution, their gradients.

Along each axis, a window ties together triples of (element of the input, place of the output, tap). Each of
these ops is a reduction over all the triples that share one of the three. Depthwise convolution sums for each
place; its gradients sum for each element and for each tap. So the kernel reads its triples from tables, which
also take care of padding, strides and dilation. Each result is written once, and the vectors lie along the
channels.
"""

import enum
import functools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tensorglass.jit.elastic import deferred, typical
from tensorglass.jit.epilogue import Code, Epilogue
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.images import Axis
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import View

Step = Callable[..., Value]  # `step(k, total, *operands)` gives the next total.

_BYTES_AHEAD = 4096  # The processor does not foresee a walk along several lines in short pieces.
_COST_OF_A_STEP = 1.5  # Following the tables, in units of the work on one vector.


class Role(enum.IntEnum):
    """Which member of a triple indexes an array. The values are positions in an `Axis`."""

    ELEMENT = 0
    PLACE = 1
    TAP = 2


@deferred
@functools.lru_cache(maxsize=256)
def table(axis: Axis, result: Role, operands: tuple[tuple[Role, int], ...]) -> np.ndarray:
    """First where each result's entries start, and then the entries: an offset into each operand."""
    place, tap = np.indices((axis.places, axis.taps)).reshape(2, -1)
    triples = np.stack([place * axis.stride + tap * axis.dilation - axis.before, place, tap])
    triples = triples[:, (triples[Role.ELEMENT] >= 0) & (triples[Role.ELEMENT] < axis.size)]
    triples = triples[:, np.argsort(triples[result], kind="stable")]
    starts = np.searchsorted(triples[result], np.arange(axis[result] + 1))
    offsets = np.stack([triples[role] * stride for role, stride in operands], axis=1)
    return np.concatenate([len(starts) + starts * len(operands), offsets.ravel()]).astype(np.int64)


def entries(
    k: KernelBuilder, rows: Pointer, index: Value, arrays: Sequence[Pointer]
) -> Iterator[list[Pointer]]:
    """Loops over one result's entries in a `table`, and gives where each points in the arrays."""
    for entry in k.range(rows[index], rows[index + 1], len(arrays)):
        yield [array + rows[entry + i] for i, array in enumerate(arrays)]


@kernel
def stencil(
    k: KernelBuilder,
    dtype: np.dtype,
    step: Step,
    initial: float,
    count: int,
    vectors: int,
    is_ragged: bool,
    code: Code,
) -> None:
    """An item is one row of one image of the result. `vectors` of channels are reduced side by side."""
    out, arrays = k.output(dtype), [k.input(dtype) for _ in range(count)]
    down, across, image_pitches = k.input(INT64), k.input(INT64), k.integers(count)
    height, width, channels = k.integers(3)
    finish, lanes, ahead = code.bind(k), k.host.lanes(dtype), _BYTES_AHEAD // dtype.itemsize
    for item in k.items():
        image, y = item // height, item % height
        images = [array + image * pitch for array, pitch in zip(arrays, image_pitches)]
        for x in k.range(width):
            for first in k.range(0, channels, vectors * lanes):
                offsets = range(0, vectors * lanes, lanes)
                masks = [k.first_lanes(channels - first - i, lanes) if is_ragged else None for i in offsets]
                totals = [k.variable(k.constant(initial, dtype, lanes)) for _ in offsets]
                for lines in entries(k, down, y, [array + first for array in images]):
                    for pixels in entries(k, across, x, lines):
                        for offset, mask, total in zip(offsets, masks, totals):
                            pixels[0].prefetch(offset + ahead)
                            total.value = step(k, total.value, *(p.load(offset, lanes, mask) for p in pixels))
                pixel = item * width + x
                for offset, mask, total in zip(offsets, masks, totals):
                    column = first + offset
                    out.store(pixel * channels + column, finish(total.value, pixel, column, mask), mask)


def slide(
    program: Program,
    axes: Sequence[Axis],
    result: Role,
    step: Step,
    initial: float,
    *operands: tuple[Role, View],
) -> View:
    """Reduces by `step`, in row-major order. Operands are channels-last images, or a filter with no batch."""
    roles, arrays = zip(*operands)
    plan = functools.partial(_slide, program, axes, result, step, initial, roles)
    return program.divisible(plan, arrays, (*(None if role == Role.TAP else 0 for role in roles), 0))


def _slide(
    program: Program,
    axes: Sequence[Axis],
    result: Role,
    step: Step,
    initial: float,
    roles: Sequence[Role],
    *operands: View,
) -> View:
    arrays = [x if x.strides[-1] == 1 else program.contiguous(x) for x in operands]
    images, dtype, channels = arrays[0].shape[0], arrays[0].dtype, arrays[0].shape[-1]
    arrays = [x.broadcast_to((images, *x.shape[-3:])) for x in arrays]
    tables = [
        table(axis, result, tuple((role, x.strides[number]) for role, x in zip(roles, arrays)))
        for number, axis in enumerate(axes, 1)
    ]
    (height, width), lanes = (axis[result] for axis in axes), program.host.lanes(dtype)
    needed = parts(typical(channels), lanes)
    vectors = min((4, 3, 2, 1), key=lambda count: parts(needed, count) * (count + _COST_OF_A_STEP))

    def emit(out: View, epilogue: Epilogue) -> None:
        program.call(
            stencil(
                dtype, step, initial, len(arrays), vectors, channels % (vectors * lanes) != 0, epilogue.code
            ),
            *(out, *arrays, *map(program.constant, tables)),
            *(*(x.strides[0] for x in arrays), height, width, channels),
            *epilogue.arguments,
            items=images * height,
            work=images * math.prod(axis.places * axis.taps for axis in axes) * needed * lanes * len(arrays),
        )

    return program.produce((images, height, width, channels), dtype, arrays, emit)
