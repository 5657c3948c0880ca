"""Convolution with small filters in fewer multiplications. The algebra is in `cook_toom.py`.

The image is cut into overlapping squares, and each square is transformed into values at some *points*. At each
point the channels then mix by an ordinary matrix product, with a row for each square. Transformed images are
several times larger than the image, so a thread takes a *group* of squares through all the stages while they are
in its cache.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np

from tensorglass.jit.epilogue import Code, Epilogue
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import cook_toom, microkernel, packing
from tensorglass.jit.tuned.cook_toom import Matrix, Rule, transform, transposed
from tensorglass.jit.tuned.images import Axis, places
from tensorglass.jit.tuned.microkernel import Run, Tile
from tensorglass.jit.tuned.product import multiply
from tensorglass.jit.tuned.walks import Number, even_part, parts
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import View

Scheme = tuple[Rule, Rule]  # Down and across.

_GROUP_BYTES = 512 << 10
_MIN_GROUP = 24  # Squares. With fewer, the weights could not be fetched as fast as they are used.
_MAX_GROUP = 64
_PIECES = 8

# For choosing a scheme: roughly the cycles for one vector at one point.
_TRANSFORM_CYCLES = 4
_FETCH_CYCLES = 8
_WORTH_THE_ROUNDING = 0.85


class _Grid(NamedTuple, Generic[Number]):
    """Contiguous images, and how squares cover them."""

    height: Number
    width: Number
    channels: Number
    top: Number  # The padding.
    left: Number
    down: Number  # The number of squares along each axis.
    across: Number


def _grid(image: View, axes: Sequence[Axis], scheme: Scheme, is_input: bool) -> _Grid[int]:
    padding = (axis.before if is_input else 0 for axis in axes)
    return _Grid(
        *image.shape[1:], *padding, *(parts(axis.places, rule.outputs) for axis, rule in zip(axes, scheme))
    )


def _points(scheme: Scheme) -> int:
    return scheme[0].points * scheme[1].points


def _squares(images: int, axes: Sequence[Axis], scheme: Scheme) -> int:
    return images * math.prod(parts(axis.places, rule.outputs) for axis, rule in zip(axes, scheme))


def choose(program: Program, x: View, axes: Sequence[Axis], filters: int, is_constant: bool) -> Scheme | None:
    """The scheme that should be fastest, if it clearly beats direct convolution."""
    if len(axes) != 2 or any(axis.stride > 1 or axis.dilation > 1 or axis.taps > 5 for axis in axes):
        return None
    lanes, channels = program.host.lanes(x.dtype), x.shape[-1]
    weights = channels * parts(filters, lanes)

    def cycles(scheme: Scheme) -> float:
        squares = _squares(x.shape[0], axes, scheme)
        transforms = squares * (parts(channels, lanes) + parts(filters, lanes)) + (
            0 if is_constant else 3 * weights
        )
        return _points(scheme) * (weights * max(squares / 2, _FETCH_CYCLES) + transforms * _TRANSFORM_CYCLES)

    down, across = (axis.taps for axis in axes)
    schemes = [
        (cook_toom.rule(count if down > 1 else 1, down), cook_toom.rule(count if across > 1 else 1, across))
        for count in (4, 6)
        if count > max(down, across)
    ]
    best = min(schemes, key=cycles)
    direct = down * across * weights * max(x.shape[0] * math.prod(places(axes)) / 2, _FETCH_CYCLES)
    return best if filters > lanes // 2 and cycles(best) < direct * _WORTH_THE_ROUNDING else None


def _corners(
    k: KernelBuilder, grid: _Grid[Value], scheme: Scheme, first: Value, count: Value
) -> Iterator[tuple[Value, Value, Value, Value]]:
    """Loops over some squares, giving each one's number among them, its image, and its top and left."""
    for i in k.range(count):
        line = (first + i) // grid.across
        top, left = line % grid.down * scheme[0].outputs, (first + i) % grid.across * scheme[1].outputs
        yield i, line // grid.down, top - grid.top, left - grid.left


class _Planes(NamedTuple):
    """A transformed group: for each point, a matrix with a row for each square."""

    start: Pointer
    plane_pitch: Value
    row_pitch: Value | int

    def row(self, point: Value | int, square: Value | int) -> Pointer:
        return self.start + (point * self.plane_pitch + square * self.row_pitch)


def _to_planes(
    k: KernelBuilder, matrices: tuple[Matrix, Matrix], image: Pointer, zeros: Pointer, grid: _Grid[Value],
    corners: Iterator[tuple[Value, Value, Value, Value]], channels: Value, planes: _Planes,
) -> None:  # fmt: skip
    """Transforms the first `channels` channels of some squares. A pixel outside the image reads `zeros`."""
    (down, across), lanes = matrices, k.host.lanes(image.dtype)
    height, width = len(down[0]), len(across[0])
    pixels = k.local_array(INT64, height * width)
    for square, number, top, left in corners:
        for i in k.range(height):
            y = top + i
            line, is_inside = (number * grid.height + y) * grid.width, (y >= 0) & (y < grid.height)
            for j in range(width):
                x = left + j
                pixel = (image + (line + x) * grid.channels).address()
                pixels[i * width + j] = k.select(
                    is_inside & (x >= 0) & (x < grid.width), pixel, zeros.address()
                )
        for channel, mask in microkernel.masked_range(k, channels, lanes):

            def load(i: int, j: Value, channel: Value = channel, mask: Value | None = mask) -> Value:
                return k.pointer_at(pixels[i * width + j], image.dtype).load(channel, lanes, mask)

            for i, j, vector in transform(k, down, across, image.dtype, load):
                planes.row(i * len(across) + j, square).store(channel, vector)


@kernel
def winograd(k: KernelBuilder, dtype: np.dtype, scheme: Scheme, tile: Tile, code: Code) -> None:
    """An item is a group of squares and a panel of filters. `weights` is (panels, points, channels, columns)."""
    out, image, weights, zeros, scratch = (
        k.output(dtype),
        k.input(dtype),
        k.input(dtype),
        k.input(dtype),
        k.output(dtype),
    )
    source, target = (_Grid(*k.integers(len(_Grid._fields))) for _ in range(2))
    squares, group, panels, scratch_pitch, row_pitch, input_pitch, output_pitch = k.integers(7)
    finish, lanes, points = code.bind(k), k.host.lanes(dtype), _points(scheme)
    inputs = _Planes(scratch + k.thread * scratch_pitch, input_pitch, row_pitch)
    outputs = _Planes(inputs.row(points, 0), output_pitch, tile.columns)
    down, across = scheme
    for item in k.items():
        first, panel = item // panels * group, item % panels
        count = k.minimum(group, squares - first)
        with k.when((item == k.begin) | (panel == 0)):
            corners = _corners(k, source, scheme, first, count)
            _to_planes(
                k, (down.pixels, across.pixels), image, zeros, source, corners, source.channels, inputs
            )

        block = source.channels * tile.columns
        for point in k.range(points):
            right = weights + (panel * points + point) * block
            for square in k.range(0, count, tile.rows):
                rows = [inputs.row(point, k.minimum(square + i, count - 1)) for i in range(tile.rows)]
                run = Run(k.constant(0), k.constant(1), right, k.constant(tile.columns), source.channels)
                ahead = right + microkernel.share_to_fetch(k, tile, dtype, square, block, source.channels)
                microkernel.sum_outer_products(k, tile, rows, [run], None, ahead, outputs.row(point, square))

        first_filter = panel * tile.columns
        filters = k.minimum(tile.columns, target.channels - first_filter)
        for square, number, top, left in _corners(k, target, scheme, first, count):
            for channel, mask in microkernel.masked_range(k, filters, lanes):

                def load(i: int, j: Value, square: Value = square, channel: Value = channel) -> Value:
                    return outputs.row(i * across.points + j, square).load(channel, lanes)

                for i, j, vector in transform(
                    k, transposed(down.spread), transposed(across.spread), dtype, load
                ):
                    with k.when((top + i < target.height) & (left + j < target.width)):
                        pixel, column = (
                            (number * target.height + top + i) * target.width + left + j,
                            first_filter + channel,
                        )
                        out.store(pixel * target.channels + column, finish(vector, pixel, column, mask), mask)


@kernel
def winograd_gradient(k: KernelBuilder, dtype: np.dtype, scheme: Scheme, tile: Tile) -> None:
    """An item is a piece of the squares and a panel. `out` is (pieces, panels, points, channels, columns)."""
    out, image, grad, zeros, scratch = (
        k.output(dtype),
        k.input(dtype),
        k.input(dtype),
        k.input(dtype),
        k.output(dtype),
    )
    source, target = (_Grid(*k.integers(len(_Grid._fields))) for _ in range(2))
    squares, group, panels, scratch_pitch, row_pitch, input_pitch, output_pitch, pieces = k.integers(8)
    lanes, points, (down, across) = k.host.lanes(dtype), _points(scheme), scheme
    inputs = _Planes(scratch + k.thread * scratch_pitch, input_pitch, row_pitch)
    grads = _Planes(inputs.row(points, 0), output_pitch, tile.columns)
    sums, block = k.local_array(dtype, tile.rows * tile.columns), source.channels * tile.columns
    for item in k.items():
        piece, first_filter = item // panels, item % panels * tile.columns
        start, stop = squares * piece // pieces, squares * (piece + 1) // pieces
        filters, totals = k.minimum(tile.columns, target.channels - first_filter), out + item * points * block
        for offset in k.range(0, points * block, lanes):
            totals.store(offset, k.constant(0, dtype, lanes))
        for first in k.range(start, stop, group):
            count = k.minimum(group, stop - first)
            corners = _corners(k, source, scheme, first, count)
            _to_planes(
                k, (down.pixels, across.pixels), image, zeros, source, corners, source.channels, inputs
            )
            corners = _corners(k, target, scheme, first, count)
            _to_planes(
                k, (down.spread, across.spread), grad + first_filter, zeros, target, corners, filters, grads
            )
            for point in k.range(points):
                for channel in k.range(0, source.channels, tile.rows):
                    rows = [inputs.row(point, 0) + (channel + i) for i in range(tile.rows)]
                    run = Run(k.constant(0), row_pitch, grads.row(point, 0), k.constant(tile.columns), count)
                    total = totals + (point * block + channel * tile.columns)
                    microkernel.sum_outer_products(k, tile, rows, [run], None, total, sums)
                    for i in k.range(
                        0, k.minimum(tile.rows, source.channels - channel) * tile.columns, tile.columns
                    ):
                        for j in range(0, tile.columns, lanes):
                            total.store(i + j, total.load(i + j, lanes) + sums.load(i + j, lanes))


def _workspace(
    program: Program, x: View, scheme: Scheme, tile: Tile, group: int
) -> tuple[View, Sequence[int]]:
    """Each thread's planes and their pitches, which are odd numbers of vectors so as to spread over the cache."""
    lanes, rows = program.host.lanes(x.dtype), parts(group, tile.rows) * tile.rows
    row_pitch = parts(x.shape[-1], lanes) * lanes
    pitches = [(rows * pitch // lanes | 1) * lanes for pitch in (row_pitch, tile.columns)]
    scratch = program.scratch(_points(scheme) * sum(pitches), x.dtype)
    return scratch, (scratch.strides[0], row_pitch, *pitches)


def _group_limit(x: View, scheme: Scheme, filters: int) -> int:
    fitting = _GROUP_BYTES // (_points(scheme) * (x.shape[-1] + min(filters, 64)) * x.dtype.itemsize)
    return min(max(fitting, _MIN_GROUP), _MAX_GROUP)


def _tap_matrix(program: Program, scheme: Scheme, dtype: np.dtype) -> View:
    """From a filter's taps to its values at the points, along both axes at once."""
    return program.constant(np.kron(scheme[0].taps, scheme[1].taps), dtype)


def _weights(program: Program, filter: View, scheme: Scheme, tile: Tile) -> View:
    """The filter at each point, as (panels, points, channels, columns)."""
    *_, channels, filters = filter.shape
    taps = filter.size // (channels * filters)
    panels = packing.pack(program, program.reshape(filter, (taps * channels, filters)), tile)
    panels, matrix = (
        program.reshape(panels, (panels.shape[0], taps, channels * tile.columns)),
        _tap_matrix(program, scheme, filter.dtype),
    )
    if (known := panels.constant) is not None:
        return program.constant(matrix.constant @ known)
    return multiply(program, matrix.broadcast_to((panels.shape[0], *matrix.shape)), panels)


def convolve(program: Program, x: View, filter: View, axes: Sequence[Axis], scheme: Scheme) -> View:
    """The convolution of channels-last images."""
    x, filters, squares = program.contiguous(x), filter.shape[-1], _squares(x.shape[0], axes, scheme)
    limit = _group_limit(x, scheme, filters)
    group = even_part(squares, limit + limit // 4)
    tile = microkernel.choose_tile(
        program.host, x.dtype, group if squares <= 2 * group else _MIN_GROUP, filters
    )
    group, panels = parts(group, tile.rows) * tile.rows, parts(filters, tile.columns)
    weights = program.shared(
        (scheme, tile.columns), [filter], lambda: _weights(program, filter, scheme, tile)
    )

    def emit(out: View, epilogue: Epilogue) -> None:
        scratch, pitches = _workspace(program, x, scheme, tile, group)
        program.call(
            winograd(x.dtype, scheme, tile, epilogue.code),
            *(out, x, weights, program.constant(np.zeros(x.shape[-1], x.dtype)), scratch),
            *(
                *_grid(x, axes, scheme, True),
                *_grid(out, axes, scheme, False),
                squares,
                group,
                panels,
                *pitches,
            ),
            *epilogue.arguments,
            items=parts(squares, group) * panels,
            work=squares * weights.size // 2,
        )

    return program.produce((x.shape[0], *places(axes), filters), x.dtype, [x, weights], emit)


def to_filter(program: Program, x: View, grad: View, axes: Sequence[Axis], scheme: Scheme) -> View:
    """The gradient for the filter: summed over the squares at each point, and only then taken back to taps."""
    x, grad, points = program.contiguous(x), program.contiguous(grad), _points(scheme)
    channels, filters, squares = x.shape[-1], grad.shape[-1], _squares(x.shape[0], axes, scheme)
    tile = microkernel.choose_tile(program.host, x.dtype, channels, filters, widest=True)
    panels = parts(filters, tile.columns)
    pieces = min(parts(_PIECES, panels), parts(squares, 2 * _MAX_GROUP))
    group = even_part(parts(squares, pieces), _group_limit(x, scheme, filters))
    totals = program.empty((pieces, panels, points, channels * tile.columns), x.dtype)
    scratch, pitches = _workspace(program, x, scheme, tile, group)
    program.call(
        winograd_gradient(x.dtype, scheme, tile),
        *(totals, x, grad, program.constant(np.zeros(max(channels, filters), x.dtype)), scratch),
        *(
            *_grid(x, axes, scheme, True),
            *_grid(grad, axes, scheme, False),
            squares,
            group,
            panels,
            *pitches,
            pieces,
        ),
        items=pieces * panels,
        work=squares * totals.size // (2 * pieces),
    )
    matrix = _tap_matrix(program, scheme, x.dtype).transpose((1, 0))
    taps = multiply(
        program, matrix.broadcast_to((panels, *matrix.shape)), program.reduce(np.add, totals, [0])
    )
    by_panel = program.reshape(taps, (panels, *(axis.taps for axis in axes), channels, tile.columns))
    joined = program.reshape(
        by_panel.transpose((1, 2, 3, 0, 4)), (*by_panel.shape[1:4], panels * tile.columns)
    )
    return joined.along(3, 0, filters)
