"""Convolution with small filters in fewer multiplications. The algebra is in `cook_toom.py`.

The image is cut into overlapping squares, and each square is transformed into values at some *points*. At
each point the channels then mix by an ordinary matrix product, with a row for each square. Transformed images
are several times larger than the image, so a thread takes a *group* of squares through all the stages while
they are in its cache. The stages are in `winograd_stages.py`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tensorglass.graph.pages import lasting_empty
from tensorglass.jit.elastic import typical
from tensorglass.jit.epilogue import Epilogue
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import cook_toom, microkernel, packing, stages
from tensorglass.jit.tuned.cook_toom import Rule
from tensorglass.jit.tuned.images import Axis, places
from tensorglass.jit.tuned.microkernel import Tile
from tensorglass.jit.tuned.product import multiply
from tensorglass.jit.tuned.stages import Stage
from tensorglass.jit.tuned.walks import even_part, parts
from tensorglass.jit.tuned.winograd_stages import (
    Grid,
    Lookahead,
    Turns,
    winograd_from_points,
    winograd_products,
    winograd_sums,
    winograd_to_points,
)
from tensorglass.jit.views import View

_GROUP_BYTES = 512 << 10
_MIN_GROUP = 24  # Squares. With fewer, the weights could not be fetched as fast as they are used.
_MAX_GROUP = 64
_PIECES = 8

# For choosing a scheme: roughly the cycles for one vector at one point.
_TRANSFORM_CYCLES = 4
_FETCH_CYCLES = 8
_WORTH_THE_ROUNDING = 0.85

# More points save more, and round more. Eight are used only where six would give squares of two outputs.
_POINTS_BY_TAPS = {1: (1, 1), 2: (4, 6), 3: (4, 6), 4: (6, 8), 5: (6, 8)}


class Scheme(NamedTuple):
    """A rule for each axis."""

    down: Rule
    across: Rule

    @property
    def points(self) -> int:
        return self.down.points * self.across.points

    def counts(self, axes: Sequence[Axis]) -> list[int]:
        """How many squares cover an image, along each axis."""
        return [parts(axis.places, rule.outputs) for axis, rule in zip(axes, self)]

    def grid(self, images: View, axes: Sequence[Axis], is_input: bool) -> Grid[int]:
        """Where the squares lie in the input or in the output."""
        padding, steps = (axis.before if is_input else 0 for axis in axes), (rule.outputs for rule in self)
        return Grid(*images.shape[1:], *padding, *self.counts(axes), *steps)

    def tap_matrix(self, dtype: np.dtype) -> np.ndarray:
        """From a filter's taps to its values at the points, along both axes at once."""
        return np.kron(self.down.taps, self.across.taps).astype(dtype)


def choose(program: Program, x: View, axes: Sequence[Axis], filters: int, is_constant: bool) -> Scheme | None:
    """The scheme that should be fastest, if it clearly beats direct convolution."""
    if len(axes) != 2 or any(
        axis.stride > 1 or axis.dilation > 1 or axis.taps not in _POINTS_BY_TAPS for axis in axes
    ):
        return None
    lanes, images, channels = program.host.lanes(x.dtype), typical(x.shape[0]), x.shape[-1]
    axes = [axis.typical for axis in axes]
    weights, taps = channels * parts(filters, lanes), axes[0].taps * axes[1].taps

    def cycles(scheme: Scheme) -> float:
        squares = images * math.prod(scheme.counts(axes))
        transforms = squares * (parts(channels, lanes) + parts(filters, lanes)) + (
            0 if is_constant else 3 * weights
        )
        return scheme.points * (weights * max(squares / 2, _FETCH_CYCLES) + transforms * _TRANSFORM_CYCLES)

    downs, acrosses = (
        [cook_toom.rule(count, axis.taps) for count in _POINTS_BY_TAPS[axis.taps]] for axis in axes
    )
    best = min(map(Scheme, downs, acrosses), key=cycles)
    direct = taps * weights * max(images * math.prod(places(axes)) / 2, _FETCH_CYCLES)
    return best if filters > lanes // 2 and cycles(best) < direct * _WORTH_THE_ROUNDING else None


def _group_limit(x: View, scheme: Scheme, filters: int) -> int:
    fitting = _GROUP_BYTES // (scheme.points * (x.shape[-1] + min(filters, 64)) * x.dtype.itemsize)
    return min(max(fitting, _MIN_GROUP), _MAX_GROUP)


def _planes(
    program: Program, dtype: np.dtype, scheme: Scheme, group: int, channels: int
) -> tuple[View | int, ...]:
    """Scratch space for a group, and its pitches. An odd number of vectors spreads it over the cache."""
    lanes = program.host.lanes(dtype)
    vectors = parts(channels, lanes)
    point_pitch = (group * vectors | 1) * lanes
    scratch = program.scratch(
        scheme.points * point_pitch + microkernel.MOST_ROWS, dtype
    )  # A tile may overhang.
    return scratch, scratch.strides[0], point_pitch, vectors * lanes


def _zeros(program: Program, images: View) -> View:
    return program.constant(np.zeros(images.shape[-1], images.dtype))


def _lookahead(images: View, squares: int, groups_ahead: int) -> tuple[View | int, ...]:
    return images, *Lookahead(typical(images.size) * images.dtype.itemsize // typical(squares), groups_ahead)


def _input_stage(
    program: Program,
    x: View,
    axes: Sequence[Axis],
    scheme: Scheme,
    turns: Turns[int],
    planes: Sequence[View | int],
) -> Stage:
    """Transforms all the channels. With one group in an item, that also serves the group's other panels."""
    arguments = *turns, *planes, x, _zeros(program, x), *scheme.grid(x, axes, True), 0, x.shape[-1]
    transform = winograd_to_points(x.dtype, scheme.down.pixels, scheme.across.pixels)
    return Stage(transform, arguments, turns.panels if turns.groups == 1 else 1)


def _weights(program: Program, filter: View, scheme: Scheme, tile: Tile) -> View:
    """The filter at each point, as (panels, points, channels * columns)."""
    height, width, channels, filters = filter.shape
    panels = packing.pack(program, program.reshape(filter, (height * width * channels, filters)), tile)
    panels = program.reshape(panels, (panels.shape[0], height * width, channels * tile.columns))
    matrix, shape = scheme.tap_matrix(filter.dtype), (panels.shape[0], scheme.points, panels.shape[2])
    if (known := panels.constant) is None:
        return multiply(program, program.constant(matrix).broadcast_to((shape[0], *matrix.shape)), panels)
    return program.constant(np.matmul(matrix, known, out=lasting_empty(shape, known.dtype)))


def convolve(program: Program, x: View, filter: View, axes: Sequence[Axis], scheme: Scheme) -> View:
    """The convolution of channels-last images."""
    x, (*_, channels, filters) = program.contiguous(x), filter.shape
    squares, limit = x.shape[0] * math.prod(scheme.counts(axes)), _group_limit(x, scheme, filters)
    usual = typical(squares)
    group = even_part(usual, limit + limit // 4)
    height = group if usual <= 2 * group else _MIN_GROUP
    tile = microkernel.choose_tile(program.host, x.dtype, height, scheme.points * channels, filters)
    panels = parts(filters, tile.columns)
    items = parts(parts(usual, group) * panels, program.threads) * program.threads  # The same for each.
    turns = Turns(squares, parts(usual, parts(items, panels) * tile.rows) * tile.rows, 1, panels)
    tile = microkernel.unrolled_if_possible(program.host, x.dtype, tile, turns.group, channels)
    weights = program.shared(
        (scheme, tile.columns), [filter], lambda: _weights(program, filter, scheme, tile)
    )

    def emit(out: View, epilogue: Epilogue) -> None:
        inputs, outputs = (
            _planes(program, x.dtype, scheme, turns.group, width) for width in (channels, tile.columns)
        )
        finishing = winograd_from_points(x.dtype, scheme.down.spread, scheme.across.spread, epilogue.code)
        grid = scheme.grid(out, axes, False)
        to_fetch = *_lookahead(out, squares, groups_ahead=0), *_lookahead(x, squares, groups_ahead=1)
        pipeline = [
            _input_stage(program, x, axes, scheme, turns, inputs),
            Stage(
                winograd_products(x.dtype, tile),
                (*turns, *inputs, *outputs, weights, scheme.points, channels, *to_fetch),
            ),
            Stage(finishing, (*turns, *outputs, out, *grid, tile.columns, *epilogue.arguments)),
        ]
        items = parts(squares, turns.group) * turns.panels
        stages.call(program, pipeline, items=items, turns=1, work=usual * weights.size // 2)

    return program.produce((x.shape[0], *places(axes), filters), x.dtype, [x, weights], emit)


def to_filter(program: Program, x: View, grad: View, axes: Sequence[Axis], scheme: Scheme) -> View:
    """The gradient for the filter: summed over the squares at each point, and then taken back to taps."""
    x, grad, channels, filters = program.contiguous(x), program.contiguous(grad), x.shape[-1], grad.shape[-1]
    squares = x.shape[0] * math.prod(scheme.counts(axes))
    usual = typical(squares)
    tile = microkernel.choose_tile(program.host, x.dtype, channels, scheme.points * usual, filters)
    panels = parts(filters, tile.columns)
    piece = parts(usual, min(parts(_PIECES, panels), parts(usual, 4 * _MAX_GROUP)))
    group = even_part(piece, _group_limit(x, scheme, filters))
    turns, rows = Turns(squares, group, parts(piece, group), panels), parts(channels, tile.rows) * tile.rows
    pieces = parts(squares, group * turns.groups)
    totals = program.empty((pieces, panels, scheme.points, rows * tile.columns), x.dtype)
    inputs, grads = (_planes(program, x.dtype, scheme, group, width) for width in (channels, tile.columns))
    spreading = winograd_to_points(x.dtype, scheme.down.spread, scheme.across.spread)
    source = grad, _zeros(program, grad), *scheme.grid(grad, axes, False)
    to_fetch = *_lookahead(x, squares, groups_ahead=1), *_lookahead(grad, squares, groups_ahead=1)
    pipeline = [
        _input_stage(program, x, axes, scheme, turns, inputs),
        Stage(spreading, (*turns, *grads, *source, tile.columns, tile.columns)),
        Stage(
            winograd_sums(x.dtype, tile), (*turns, *inputs, *grads, totals, scheme.points, rows, *to_fetch)
        ),
    ]
    work = usual * math.prod(totals.shape[1:]) // 2
    stages.call(program, pipeline, items=pieces * panels, turns=turns.groups, work=work)
    taps = _to_taps(program, program.reduce(np.add, totals, [0]), scheme)
    by_panel = program.reshape(taps, (panels, axes[0].taps, axes[1].taps, rows, tile.columns))
    joined = program.reshape(
        by_panel.transpose((1, 2, 3, 0, 4)), (*by_panel.shape[1:4], panels * tile.columns)
    )
    return joined.along(2, 0, channels).along(3, 0, filters)


def _to_taps(program: Program, totals: View, scheme: Scheme) -> View:
    matrix = program.constant(scheme.tap_matrix(totals.dtype).T)
    return multiply(program, matrix.broadcast_to((totals.shape[0], *matrix.shape)), totals)
