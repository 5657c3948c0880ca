"""The loops around the microkernel, which keep its operands in the caches and share the work among threads.

    for each item: one matrix of the batch, a block of columns and a block of rows
        for each block of the depth         the right matrix's block stays in the second-level cache
            for each tile's rows            these stay in the first-level cache
                for each panel
                    the microkernel, and then the epilogue

The left matrix is never copied. Its rows and its depth may each be several strided axes (see `walks.py`), so a
view of all the patches of an image is as good a matrix as any: that is all there is to direct convolution.
"""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np

from tensorglass.jit.epilogue import Code, Epilogue
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import microkernel
from tensorglass.jit.tuned.microkernel import Run, Tile, outer_products, sum_dot_products
from tensorglass.jit.tuned.packing import Panels, as_panels
from tensorglass.jit.tuned.walks import Number, even_part, offsets, parts, walk
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import Shape, View, dense_strides

_BLOCK_BYTES = 256 << 10  # Of the right matrix. The next block is fetched beside it.
_MAX_DEPTH = 1024
_MAX_STRIDED_DEPTH = 256  # Where each step reads a new cache line of the left matrix.
_MAX_TILES = 32  # In a block of rows.
_ITEMS_PER_THREAD = 8
_MAX_DOT_COLUMNS = 4

NO_EPILOGUE = Epilogue()


class _Sizes(NamedTuple, Generic[Number]):
    rows: Number
    columns: Number
    row_run: Number  # How many rows are evenly spaced,
    left_row_step: Number  # by this much in the left matrix,
    out_row_step: Number  # and by this many rows in the result.
    left_step: Number  # Along the depth.
    right_step: Number
    right_pitch: Number  # From one panel to the next, or from one column to the next for dot products.
    runs: Number  # Of the depth.
    block_runs: Number
    block_depth: Number
    block_rows: Number
    block_columns: Number
    row_blocks: Number
    column_blocks: Number


class Variant(NamedTuple):
    """What a product's machine code depends on. Sizes are not among these things."""

    tile: Tile
    is_ragged: bool  # Whether tiles overhang the last column.
    needs_masks: bool
    is_deep: bool  # Whether the depth is more than one block.


@kernel
def product(k: KernelBuilder, dtype: np.dtype, variant: Variant, code: Code) -> None:
    """The loops at the top of this file."""
    out, left, right = k.output(dtype), k.input(dtype), k.input(dtype)
    matrices, row_starts, run_starts = (k.input(INT64) for _ in range(3))
    n = _Sizes(*k.integers(len(_Sizes._fields)))
    finish, tile, lanes = code.bind(k), variant.tile, k.host.lanes(dtype)
    sums = k.local_array(dtype, tile.rows * tile.columns + lanes)

    def runs(first: Value, panel: Pointer) -> Iterator[Run]:
        for run in k.range(first, k.minimum(first + n.block_runs, n.runs)):
            entry = run_starts + 3 * run
            yield Run(entry[0], n.left_step, panel + entry[1], n.right_step, entry[2])

    def store(i: Value, row: Value, column: Value, masks: Sequence[Value | None], first_run: Value) -> None:
        """Finishes a row of the tile. Between blocks of the depth, the sums so far are kept in the result."""
        target = out + (row * n.columns + column)
        for offset, mask in _vectors(k, masks, k.minimum(n.columns - column, tile.columns), lanes):
            total = k.variable(sums.load(i * tile.columns + offset, lanes))
            if variant.is_deep:
                with k.when(first_run > 0):
                    total.value += target.load(offset, lanes, mask)
            with k.when(first_run + n.block_runs >= n.runs) if variant.is_deep else contextlib.nullcontext():
                total.value = finish(total.value, row, column + offset, mask)
            target.store(offset, total.value, mask)

    for item in k.items():
        block, first_row = item // n.row_blocks, item % n.row_blocks * n.block_rows
        matrix, first_column = (
            matrices + 3 * (block // n.column_blocks),
            block % n.column_blocks * n.block_columns,
        )
        height, stop = (
            k.minimum(n.block_rows, n.rows - first_row),
            k.minimum(first_column + n.block_columns, n.columns),
        )
        left_rows, out_rows = _locate_rows(k, n, tile, row_starts, first_row, height)
        this_left, this_right, first_out_row = left + matrix[0], right + matrix[1], matrix[2]
        next_columns = n.block_columns // tile.columns * n.right_pitch
        for first_run in k.range(0, n.runs, n.block_runs) if variant.is_deep else [k.constant(0)]:
            next_run = first_run + n.block_runs
            next_block = k.select(
                next_run < n.runs, run_starts[3 * k.minimum(next_run, n.runs - 1) + 1], next_columns
            )
            for row in k.range(0, height, tile.rows):
                rows = [this_left + left_rows[row + i] for i in range(tile.rows)]
                ahead = microkernel.share_to_fetch(k, tile, dtype, row, next_block, n.block_depth)
                for column in k.range(first_column, stop, tile.columns):
                    panel = this_right + column // tile.columns * n.right_pitch
                    masks = [
                        k.first_lanes(n.columns - column - i, lanes) if variant.is_ragged else None
                        for i in range(0, tile.columns, lanes)
                    ]
                    if tile.dots:
                        sum_dot_products(k, tile, rows, runs(first_run, panel), n.right_pitch, sums)
                    else:
                        loaded = masks if variant.needs_masks else None
                        for i, j, total in outer_products(
                            k, tile, rows, runs(first_run, panel), loaded, panel + ahead
                        ):
                            sums.store(i * tile.columns + j, total)
                    for i in k.range(k.minimum(tile.rows, height - row)):
                        store(i, first_out_row + out_rows[row + i], column, masks, first_run)


def _locate_rows(
    k: KernelBuilder, n: _Sizes[Value], tile: Tile, starts: Pointer, first: Value, count: Value
) -> tuple[Pointer, Pointer]:
    """Where each row of a block is in the left matrix, and which row of the result it gives.

    A tile that overhangs the last row reads the first again, and its sums are not stored.
    """
    left_rows, out_rows = (k.local_array(INT64, (_MAX_TILES + 1) * tile.rows) for _ in range(2))
    run, place = k.variable(first // n.row_run), k.variable(first % n.row_run)
    for i in k.range(count):
        left_rows[i] = starts[2 * run.value] + place.value * n.left_row_step
        out_rows[i] = starts[2 * run.value + 1] + place.value * n.out_row_step
        place.value += 1
        with k.when(place.value == n.row_run, rarely=True):
            run.value, place.value = run.value + 1, 0
    for i in range(tile.rows - 1):
        left_rows[count + i] = left_rows[0]
    return left_rows, out_rows


def _vectors(
    k: KernelBuilder, masks: Sequence[Value | None], width: Value, lanes: int
) -> Iterator[tuple[Value | int, Value | None]]:
    """The vectors of a tile's row. Where masks are slow, only the one that needs a mask gets it."""
    if masks[0] is None or k.host.masks_are_free:
        return ((i * lanes, mask) for i, mask in enumerate(masks))
    return k.vector_range(width, lanes)


def prepare(program: Program, left: View, right: View, depth_rank: int = 1) -> Panels:
    """Chooses the tile for (*batch, *rows, *depth) times (*batch, depth, columns), and readies `right` for it."""
    rows, columns = math.prod(left.shape[right.ndim - 2 : -depth_rank]), right.shape[-1]
    depth = walk(left.shape[-depth_rank:], left.strides[-depth_rank:])
    lanes = program.host.lanes(left.dtype)
    vectors = columns * (len(depth.starts) * parts(depth.length, lanes) + 6)
    if columns <= min(_MAX_DOT_COLUMNS, lanes // 2) and depth.steps == (1,) and vectors < depth.size:
        tile = microkernel.dot_tile(program.host, columns)
    else:
        tile = microkernel.choose_tile(program.host, left.dtype, rows, columns)
    return as_panels(program, right, tile, rows)


@functools.lru_cache(maxsize=256)
def _depth_runs(shape: Shape, strides: Shape, right_step: int) -> tuple[np.ndarray, int, int]:
    """A row of (left offset, right offset, length) for each run, the step in the left, and a block's runs."""
    starts, length, (step, _) = walk(shape, strides, tuple(right_step * x for x in dense_strides(shape)))
    limit = _MAX_DEPTH if step == 1 else _MAX_STRIDED_DEPTH
    piece = even_part(length, limit)
    cuts = np.arange(0, length, piece)
    table = np.empty((len(starts), len(cuts), 3), np.int64)
    table[..., :2] = starts[:, None] + np.outer(cuts, (step, right_step))
    table[..., 2] = np.minimum(piece, length - cuts)
    return table.reshape(-1, 3), step, even_part(len(starts) * len(cuts), limit // piece)


def _blocks(program: Program, right: Panels, matrices: int, rows: int, depth: int) -> tuple[int, int]:
    """The rows and columns of an item: as many as the caches like, but few enough to keep each thread busy."""
    tile, wanted = (
        right.tile,
        1 if program.threads == 1 else parts(_ITEMS_PER_THREAD * program.threads, matrices),
    )
    tiles, panels = parts(rows, tile.rows), parts(right.columns, tile.columns)
    block_tiles = even_part(tiles, _MAX_TILES)
    block_panels = even_part(panels, _BLOCK_BYTES // (depth * tile.columns * right.view.dtype.itemsize))
    # Threads divide the larger matrix between them, and each reads all of the smaller.
    if rows < right.columns:
        block_panels = min(block_panels, max(panels // parts(wanted, parts(tiles, block_tiles)), 1))
    block_tiles = min(block_tiles, max(tiles // parts(wanted, parts(panels, block_panels)), 1))
    return block_tiles * tile.rows, block_panels * tile.columns


def multiply_into(
    program: Program,
    out: View,
    left: View,
    right: Panels,
    epilogue: Epilogue = NO_EPILOGUE,
) -> None:
    """Writes (*batch, *rows, columns), the product of (*batch, *rows, *depth) and the panels. None is empty."""
    panels, tile, columns = right.view, right.tile, right.columns
    batch, inner = panels.ndim - 3, out.ndim - 1
    out_strides = tuple(stride // columns for stride in out.strides)
    matrices = offsets(out.shape[:batch], left.strides[:batch], panels.strides[:batch], out_strides[:batch])
    rows = walk(out.shape[batch:inner], left.strides[batch:inner], out_strides[batch:inner])
    runs, left_step, block_runs = _depth_runs(left.shape[inner:], left.strides[inner:], panels.strides[-2])
    depth = block_runs * int(runs[0, 2])
    block_rows, block_columns = _blocks(program, right, len(matrices), rows.size, depth)
    sizes = _Sizes(
        *(rows.size, columns, rows.length, *rows.steps),
        *(
            left_step,
            panels.strides[-2],
            panels.strides[-1 if tile.dots else -3],
            len(runs),
            block_runs,
            depth,
        ),
        *(block_rows, block_columns, parts(rows.size, block_rows), parts(columns, block_columns)),
    )
    variant = Variant(
        tile, tile.dots or columns % tile.columns != 0, right.needs_masks, block_runs < len(runs)
    )
    program.call(
        product(out.dtype, variant, epilogue.code),
        *(out, left, panels),
        *map(program.constant, (matrices, rows.starts, runs)),
        *sizes,
        *epilogue.arguments,
        items=len(matrices) * sizes.row_blocks * sizes.column_blocks,
        work=out.size * (panels.shape[-2] + 8) // 2,
    )


def multiply(program: Program, left: View, right: View, depth_rank: int = 1) -> View:
    """(*batch, *rows, *depth) times (*batch, depth, columns), where the depth has `depth_rank` axes."""
    shape = (*left.shape[:-depth_rank], right.shape[-1])
    if not left.size or not right.size:
        return program.constant(0, left.dtype).broadcast_to(shape)
    if pieces := _depth_pieces(left, right, depth_rank):
        return _multiply_in_pieces(program, left, right, depth_rank, pieces)
    panels = prepare(program, left, right, depth_rank)

    def emit(out: View, epilogue: Epilogue) -> None:
        multiply_into(program, out, left, panels, epilogue)

    return program.produce(shape, left.dtype, [left, panels.view], emit)


def _depth_pieces(left: View, right: View, depth_rank: int) -> int:
    """Into how many pieces to cut a depth that is far larger than the result, as a weight gradient's is."""
    rows, (depth, columns) = math.prod(left.shape[:-depth_rank]), right.shape[-2:]
    if right.ndim > 2 or depth < 8 * max(rows, columns, 64) or rows * columns * depth < 1 << 18:
        return 0
    return next((count for count in (8, 4, 6, 10, 5, 7, 3, 2) if left.shape[-depth_rank] % count == 0), 0)


def _multiply_in_pieces(program: Program, left: View, right: View, depth_rank: int, pieces: int) -> View:
    """Threads can then each read their own share of both matrices. The pieces' results are added in order."""
    axis = left.ndim - depth_rank
    left = program.reshape(
        left, (*left.shape[:axis], pieces, left.shape[axis] // pieces, *left.shape[axis + 1 :])
    )
    left = left.transpose((axis, *range(axis), *range(axis + 1, left.ndim)))
    right = program.reshape(right, (pieces, right.shape[0] // pieces, right.shape[1]))
    return program.reduce(np.add, multiply(program, left, right, depth_rank), [0])
