"""The innermost loop of every matrix product and convolution: one tile of the result, summed in registers.

A core can do two multiply-adds of whole vectors in each cycle, but only if it does not wait. Two things make
it wait. It can load only two operands in a cycle, so each must be used many times. And a multiply-add takes
four cycles, so at least eight separate sums must be under way. A tile of 6 rows by 4 vectors settles both:
for each step along the depth it loads 4 vectors of the right matrix and 6 numbers of the left, and does 24
multiply-adds.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tensorglass.graph.pages import CACHE_LINE
from tensorglass.jit.builder import Builder
from tensorglass.jit.host import Host
from tensorglass.jit.tuned.walks import even_part, parts
from tensorglass.jit.values import BYTE, INT64, Pointer, Value, Variable

# Rows and vectors, best first, by the number of vector registers. Each row also needs one of the general
# registers for its address, which is why no tile is taller than 8. Every shape used is a kernel to compile.
_SHAPES = {
    32: [(6, 4), (8, 2), (8, 3), (5, 4), (4, 4), (8, 1), (2, 4), (1, 4)],
    16: [(6, 2), (4, 3), (5, 2), (8, 1), (2, 4), (1, 4)],
}
MOST_ROWS = 8
UNROLLED_STEPS = 8
_MOST_UNROLLED_SUMS = 12  # With more, the counters matter little, and unrolling makes LLVM spill sums.
_TILES_THAT_FETCH = 4  # How many unrolled tiles share the fetching of the next panel.
STEPS_AHEAD = 8  # How early to ask for the left matrix, where each step reads a new cache line of it.
_LATENCY = 4
_WORTH_ANOTHER_SHAPE = 1.06
NEGLIGIBLE_CYCLES = 600  # In each call. Saving fewer does not pay for compiling another kernel.

_Steps = Iterator[tuple[list[Pointer], Pointer]]  # Each row's number for a step, and the panel's vectors.


class Tile(NamedTuple):
    """The part of the result that is summed at once.

    Vectors lie along its rows, or with `dots` along the depth.
    """

    rows: int
    columns: int
    dots: bool = False
    is_unrolled: bool = False


class Run(NamedTuple):
    """A stretch of the depth along which both matrices are evenly spaced."""

    left_offset: Value
    left_step: Value
    right: Pointer
    right_step: Value
    length: Value
    early_offset: Value  # From the tile's last row to what the first step asks for early,
    early_step: Value  # and from there to what the next does.


@functools.lru_cache(maxsize=1024)
def choose_tile(host: Host, dtype: np.dtype, rows: int, depth: int, columns: int) -> Tile:
    """The tile that covers a result in the fewest cycles, counting what hangs over its edges."""
    lanes = host.lanes(dtype)

    def cycles(shape: tuple[int, int]) -> float:
        height, vectors = shape
        # The right matrix comes from the second-level cache, at about a vector in two cycles.
        step = max(height * vectors / 2, (height + vectors) / 2 + 0.5, 2.2 * vectors, _LATENCY)
        return parts(rows, height) * parts(columns, vectors * lanes) * (step + (height + vectors) / 10)

    shapes = _SHAPES[host.registers]
    good_enough = min(map(cycles, shapes)) * _WORTH_ANOTHER_SHAPE + NEGLIGIBLE_CYCLES / depth
    height, vectors = next(shape for shape in shapes if cycles(shape) <= good_enough)
    return Tile(height, vectors * lanes)


def dot_tile(host: Host, rows: int, columns: int) -> Tile:
    """The tile of dot products. Besides its sums, the registers hold a vector of each column and one more."""
    width = even_part(columns, 4 if host.registers > 16 else 3)
    return Tile(even_part(rows, min(MOST_ROWS, (host.registers - 1) // width - 1)), width, dots=True)


def unrolled_if_possible(host: Host, dtype: np.dtype, tile: Tile, rows: int, run_lengths: ArrayLike) -> Tile:
    """The tile for a product whose left rows are dense, and whose panels are packed."""
    has_few_sums = tile.rows * tile.columns <= _MOST_UNROLLED_SUMS * host.lanes(dtype)
    has_whole_passes = not np.any(np.remainder(run_lengths, UNROLLED_STEPS))
    has_many_tiles = rows >= _TILES_THAT_FETCH * tile.rows
    return tile._replace(is_unrolled=has_few_sums and has_whole_passes and has_many_tiles)


def masked_range(k: Builder, size: Value, lanes: int) -> Iterator[tuple[Value, Value | None]]:
    """Like `k.vector_range`. Where masks cost nothing the body is written only once, and compiles faster."""
    if not k.host.masks_are_free:
        return k.vector_range(size, lanes)
    return ((offset, k.first_lanes(size - offset, lanes)) for offset in k.range(0, size, lanes))


def share_to_fetch(
    k: Builder, tile: Tile, dtype: np.dtype, row: Value, distance: Value, depth: Value
) -> Value:
    """Where the tile at `row` should fetch ahead, as an offset from its own panel.

    The first tile to use a panel would wait for all of it to come from memory. So the first few tiles each
    fetch a part of the next panel, which is `distance` away, or 0 if there is none. The rest get 0.
    """
    start = row // tile.rows * (bytes_fetched_in_a_step(tile, dtype) // dtype.itemsize)
    return k.select((start < tile.columns) & (distance != 0), distance + start * depth, 0)


def bytes_fetched_in_a_step(tile: Tile, dtype: np.dtype) -> int:
    return tile.columns * dtype.itemsize // _TILES_THAT_FETCH if tile.is_unrolled else CACHE_LINE


def outer_products(
    k: Builder,
    tile: Tile,
    rows: Sequence[Pointer],
    runs: Iterable[Run],
    masks: Sequence[Value | None] | None,
    ahead: Pointer,
) -> list[tuple[int, int, Value]]:
    """Some rows of the left matrix times a panel of the right, as (row, first column, vector).

    So that memory is busy while the core is, the loop also asks for cache lines ahead of their use: those
    from `ahead` on, and some of the left matrix.
    """
    lanes = k.host.lanes(ahead.dtype)
    masks = masks or [None] * (tile.columns // lanes)
    totals = [[k.variable(k.constant(0, ahead.dtype, lanes)) for _ in masks] for _ in rows]
    fetched, steps = k.variable(ahead.address()), _unrolled_steps if tile.is_unrolled else _steps
    for run in runs:
        for left, right in steps(k, tile, rows, run, fetched):
            across = [right.load(i * lanes, lanes, mask) for i, mask in enumerate(masks)]
            for number, row_totals in zip(left, totals):
                factor = number[0].splat(lanes)
                for vector, total in zip(across, row_totals):
                    total.value = k.fma(factor, vector, total.value)
    return [(i, j * lanes, total.value) for i, row in enumerate(totals) for j, total in enumerate(row)]


def _steps(k: Builder, tile: Tile, rows: Sequence[Pointer], run: Run, fetched: Variable) -> _Steps:
    """Loops along a run, whatever its strides."""
    left_offset, right_offset = k.variable(run.left_offset), k.variable(0)
    early = k.variable((rows[-1] + run.early_offset).address())
    early_bytes = run.early_step * run.right.dtype.itemsize
    fetched.value = _hidden(k, fetched.value + run.length * CACHE_LINE)
    # Counting bytes up to zero saves two instructions.
    for remaining in k.range(_hidden(k, run.length * -CACHE_LINE), 0, CACHE_LINE):
        k.pointer_at(fetched.value + remaining, INT64).prefetch()
        offset = _hidden(k, left_offset.value)
        yield [row + offset for row in rows], run.right + right_offset.value
        _advance(k, early, early_bytes).prefetch()
        left_offset.value = offset + run.left_step
        right_offset.value += run.right_step


def _unrolled_steps(k: Builder, tile: Tile, rows: Sequence[Pointer], run: Run, fetched: Variable) -> _Steps:
    """Loops along dense rows and a packed panel, with the offsets of several steps written into the code.

    The counters then cost a fifth as much. A core to itself has room for them anyway, but a core that also
    runs another thread, as most in a cloud do, gains an eighth.
    """
    dtype = run.right.dtype
    panel, early = k.variable(run.right.address()), k.variable((rows[-1] + run.early_offset).address())
    early_bytes, share = run.early_step * (2 * dtype.itemsize), bytes_fetched_in_a_step(tile, dtype)
    for counter in k.range(run.left_offset, run.left_offset + run.length, UNROLLED_STEPS):
        offset = _hidden(k, counter)
        right = _advance(k, panel, UNROLLED_STEPS * tile.columns * dtype.itemsize).cast(dtype)
        lines = _advance(k, fetched, UNROLLED_STEPS * share)
        for line in range(0, UNROLLED_STEPS * share, CACHE_LINE):
            lines.prefetch(line)
        for step in range(UNROLLED_STEPS):
            yield [row + offset + step for row in rows], right + step * tile.columns
        # Among the steps, these would make LLVM spill the sums.
        for _ in range(UNROLLED_STEPS // 2):
            _advance(k, early, early_bytes).prefetch()


def _advance(k: Builder, address: Variable, size: Value | int) -> Pointer:
    """Moves an address on by some bytes, and gives where it was."""
    before = _hidden(k, address.value)
    address.value = before + size
    return k.pointer_at(before, BYTE)


def dot_products(
    k: Builder, rows: Sequence[Pointer], runs: Iterable[Run], columns: Sequence[Value]
) -> list[Value]:
    """Each row times each column, in row-major order along some vectors. Both are contiguous along a run."""
    dtype = rows[0].dtype
    lanes = k.host.lanes(dtype)
    totals = [[k.variable(k.constant(0, dtype, lanes)) for _ in columns] for _ in rows]
    for run in runs:
        lefts, rights = [row + run.left_offset for row in rows], [run.right + column for column in columns]
        for counter, mask in k.vector_range(run.length, lanes):
            offset = _hidden(k, counter)
            down = [right.load(offset, lanes, mask) for right in rights]
            for left, row_totals in zip(lefts, totals):
                factors = left.load(offset, lanes, mask)
                for vector, total in zip(down, row_totals):
                    total.value = k.fma(factors, vector, total.value)
    return _sums_of_lanes([total.value for row in totals for total in row])


def _hidden(k: Builder, offset: Value) -> Value:
    """Passes a counter through empty assembly. LLVM would else keep one for each row, and spill them."""
    return k.assign(f'call i64 asm "", "=r,0"({offset})', INT64)


def _sums_of_lanes(vectors: list[Value]) -> list[Value]:
    """The sum of each vector, side by side. Each round adds neighbouring lanes, and makes two vectors one."""
    lanes = vectors[0].lanes
    evens, odds = range(0, 2 * lanes, 2), range(1, 2 * lanes, 2)
    for _ in range(lanes.bit_length() - 1):
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]])
        vectors = [a.shuffle(evens, b) + a.shuffle(odds, b) for a, b in pairs]
    return vectors
