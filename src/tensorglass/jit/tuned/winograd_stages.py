"""The kernels of Winograd's convolution. Each does one turn: a group of squares, for a panel of filters."""

from collections.abc import Iterator
from typing import Generic, NamedTuple

import numpy as np

from tensorglass.jit.epilogue import Code
from tensorglass.jit.foresight import Wanted
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.tuned import cook_toom, microkernel
from tensorglass.jit.tuned.cook_toom import Matrix
from tensorglass.jit.tuned.microkernel import Run, Tile
from tensorglass.jit.tuned.walks import Number
from tensorglass.jit.values import BYTE, INT64, Pointer, Value

_MOST_NEW_ROWS = 4  # Of a square. It shares the others with the square above.


class Turns(NamedTuple, Generic[Number]):
    """How the work is cut up. An item is one panel, and some groups that follow each other."""

    squares: Number
    group: Number
    groups: Number  # In an item.
    panels: Number


class Grid(NamedTuple, Generic[Number]):
    """Contiguous images, and how squares cover them."""

    height: Number
    width: Number
    channels: Number
    top: Number  # The padding.
    left: Number
    down: Number  # The number of squares along each axis,
    across: Number
    step_down: Number  # and the pixels from one to the next.
    step_across: Number


class _Turn:
    """This call's squares and panel, from the arguments that hold `Turns`."""

    def __init__(self, k: KernelBuilder) -> None:
        squares, group, groups, panels = k.integers(len(Turns._fields))
        self.item, self.number = k.begin // groups, k.begin % groups
        self.panel, self.first = self.item % panels, (self.item // panels * groups + self.number) * group
        self.group, self.count = group, k.minimum(group, squares - self.first)


class Lookahead(NamedTuple, Generic[Number]):
    """Says, after an argument that has some images, which of their pixels the next transform will touch."""

    bytes_for_a_square: Number
    groups_ahead: Number


def _pixels_to_fetch(k: KernelBuilder, turn: _Turn) -> Wanted:
    """The transforms would wait for memory, so the products fetch for them, from two arrays."""
    arrays = []
    for _ in range(2):
        images, (size, groups_ahead) = k.input(BYTE), Lookahead(*k.integers(len(Lookahead._fields)))
        arrays.append((images.address() + (turn.first + groups_ahead * turn.group) * size, turn.group * size))
    return Wanted(k, arrays)


class _Planes:
    """A transformed group in this thread's scratch: for each point, a matrix with a row for each square."""

    def __init__(self, k: KernelBuilder, dtype: np.dtype) -> None:
        self.start = k.output(dtype) + k.thread * k.integer()
        self.point_pitch, self.square_pitch = k.integers(2)

    def row(self, point: Value | int, square: Value | int) -> Pointer:
        return self.start + (point * self.point_pitch + square * self.square_pitch)


def _corners(k: KernelBuilder, grid: Grid[Value], turn: _Turn) -> Iterator[tuple[Value, Value, Value, Value]]:
    """Loops over the squares, giving each one's number among them, its image, and its top and left."""
    line = turn.first // grid.across
    image, y, x = map(k.variable, (line // grid.down, line % grid.down, turn.first % grid.across))
    for square in k.range(turn.count):
        yield square, image.value, y.value * grid.step_down - grid.top, x.value * grid.step_across - grid.left
        x.value += 1
        with k.when(x.value == grid.across):
            x.value, y.value = 0, y.value + 1
            with k.when(y.value == grid.down):
                y.value, image.value = 0, image.value + 1


def _to_square_below(grid: Grid[Value]) -> Value:
    """How far ahead the transforms ask for pixels. The processor cannot foresee a walk square by square."""
    return grid.step_down * grid.width * grid.channels


@kernel
def winograd_to_points(k: KernelBuilder, dtype: np.dtype, down: Matrix, across: Matrix) -> None:
    """Transforms up to `limit` channels, from `panel * step` on. A pixel outside the image reads `zeros`."""
    turn, planes, images, zeros = _Turn(k), _Planes(k, dtype), k.input(dtype), k.input(dtype)
    grid, (step, limit) = Grid(*k.integers(len(Grid._fields))), k.integers(2)
    height, width, lanes = len(down[0]), cook_toom.MOST_POINTS, k.host.lanes(dtype)
    first, pixels = turn.panel * step, k.local_array(INT64, height * width)
    columns, pixel_bytes = k.vector(range(width), INT64), grid.channels * dtype.itemsize
    distances, to_square_below = columns * pixel_bytes, _to_square_below(grid)
    for square, image, top, left in _corners(k, grid, turn):
        is_across = (columns + left).astype(np.uint64) < grid.width.astype(np.uint64)
        corner = (images + first).address() + ((image * grid.height + top) * grid.width + left) * pixel_bytes
        for i in k.range(height):
            is_inside = is_across & ((top + i).astype(np.uint64) < grid.height.astype(np.uint64))
            addresses = distances + (corner + i * grid.width * pixel_bytes)
            pixels.store(i * width, k.select(is_inside, addresses, zeros.address()))
        for channel, mask in microkernel.masked_range(k, k.minimum(limit, grid.channels - first), lanes):

            def load(i: int, j: Value, channel: Value = channel, mask: Value | None = mask) -> Value:
                pixel = k.pointer_at(pixels[i * width + j], dtype)
                if i >= height - _MOST_NEW_ROWS:
                    pixel.prefetch(channel + to_square_below)
                return pixel.load(channel, lanes, mask)

            for i, vectors in cook_toom.to_points(k, down, across, dtype, load):
                for j, vector in enumerate(vectors):
                    planes.row(i * len(across) + j, square).store(channel, vector)


@kernel
def winograd_products(k: KernelBuilder, dtype: np.dtype, tile: Tile) -> None:
    """Mixes the channels at each point. `weights` is (panels, points, channels, a tile's columns)."""
    turn, inputs, outputs, weights = _Turn(k), _Planes(k, dtype), _Planes(k, dtype), k.input(dtype)
    points, channels = k.integers(2)
    block, wanted = channels * tile.columns, _pixels_to_fetch(k, turn)
    bytes_in_a_tile = channels * microkernel.bytes_fetched_in_a_step(tile, dtype)
    for point in k.range(points):
        right = weights + (turn.panel * points + point) * block
        for square in k.range(0, turn.count, tile.rows):
            rows = [inputs.row(point, 0) + i * inputs.square_pitch for i in range(tile.rows)]
            start = square * inputs.square_pitch
            next_rows = start + inputs.square_pitch, k.constant(tile.rows)
            run = Run(start, k.constant(1), right, k.constant(tile.columns), channels, *next_rows)
            share = microkernel.share_to_fetch(k, tile, dtype, square, block, channels)
            ahead = wanted.take(bytes_in_a_tile, right + share, is_spare=share == 0)
            for i, column, total in microkernel.outer_products(k, tile, rows, [run], None, ahead):
                outputs.row(point, square + i).store(column, total)


@kernel
def winograd_from_points(k: KernelBuilder, dtype: np.dtype, down: Matrix, across: Matrix, code: Code) -> None:
    """Transforms a panel of `width` channels back into pixels, and finishes them."""
    turn, planes, out = _Turn(k), _Planes(k, dtype), k.output(dtype)
    grid, width = Grid(*k.integers(len(Grid._fields))), k.integer()
    finish, lanes, first = code.bind(k), k.host.lanes(dtype), turn.panel * width
    to_square_below = _to_square_below(grid)
    for square, image, top, left in _corners(k, grid, turn):
        for channel, mask in microkernel.masked_range(k, k.minimum(width, grid.channels - first), lanes):

            def load(i: int, j: Value, square: Value = square, channel: Value = channel) -> Value:
                return planes.row(i * len(across) + j, square).load(channel, lanes)

            for i, vectors in cook_toom.from_points(k, down, across, dtype, load):
                start, column = (image * grid.height + top + i) * grid.width + left, first + channel
                room = k.select(top + i < grid.height, grid.width - left, 0)
                for j, vector in enumerate(vectors):
                    with k.when(room > j):
                        offset = (start + j) * grid.channels + column
                        out.prefetch(offset + to_square_below)
                        out.store(offset, finish(vector, start + j, column, mask), mask)


@kernel
def winograd_sums(k: KernelBuilder, dtype: np.dtype, tile: Tile) -> None:
    """Sums input times gradient over an item's squares. `out` is (items, points, channels, columns)."""
    turn, inputs, grads, out = _Turn(k), _Planes(k, dtype), _Planes(k, dtype), k.output(dtype)
    (points, channels), lanes = k.integers(2), k.host.lanes(dtype)
    size, wanted = points * channels * tile.columns, _pixels_to_fetch(k, turn)
    bytes_in_a_tile = turn.count * microkernel.bytes_fetched_in_a_step(tile, dtype)
    with k.when(turn.number == 0):
        for offset in k.range(0, size, lanes):
            out.store(turn.item * size + offset, k.constant(0, dtype, lanes))
    for point in k.range(points):
        for channel in k.range(0, channels, tile.rows):
            rows = [inputs.row(point, 0) + i for i in range(tile.rows)]
            step, early = inputs.square_pitch, channel + microkernel.STEPS_AHEAD * inputs.square_pitch
            run = Run(channel, step, grads.row(point, 0), grads.square_pitch, turn.count, early, step)
            target = out + (turn.item * size + (point * channels + channel) * tile.columns)
            ahead = wanted.take(bytes_in_a_tile, target, is_spare=k.constant(True, bool))
            for i, column, total in microkernel.outer_products(k, tile, rows, [run], None, ahead):
                row = target + i * tile.columns
                row.store(column, row.load(column, lanes) + total)
