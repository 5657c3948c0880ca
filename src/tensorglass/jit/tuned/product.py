"""Plans a matrix product: its tile, its blocks, and the tables that lead `product_kernel.py` through it."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from tensorglass.jit import foresight
from tensorglass.jit.elastic import deferred, is_fixed, is_same, typical
from tensorglass.jit.epilogue import Epilogue
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import microkernel, thin
from tensorglass.jit.tuned.microkernel import UNROLLED_STEPS, Tile
from tensorglass.jit.tuned.packing import Panels, as_panels, spread_out
from tensorglass.jit.tuned.product_kernel import MAX_TILES, RUN_WORDS, Sizes, Variant, product
from tensorglass.jit.tuned.walks import even_part, offsets, parts, walk
from tensorglass.jit.views import Shape, View, dense_strides

_BLOCK_BYTES = 256 << 10  # Of the right matrix. The next block is fetched beside it.
_MAX_DEPTH = 1024
_MAX_STRIDED_DEPTH = 256  # Where each step reads a new cache line of one matrix.
_LONG_ROW = 384
_STEPS_TO_A_LATER_RUN = 48
_STREAMS = 16  # How many rows of a matrix the processor can fetch ahead along, by itself.
_WIDE_ROW_BYTES = 2048
_ITEMS_PER_THREAD = 8
_NARROW = 4
_ROWS_WORTH_PACKING = 100
_SMALL_WORK = 200_000

# In units of one multiply-add of vectors.
_COST_OF_ADDING_LANES = 4
COST_OF_TRANSPOSING = 0.5  # For each element.


def _choose_tile(
    program: Program, left: View, right: View, depth_rank: int, rows: int, earlier_uses: int
) -> Tile:
    """Dot products suit a narrow result, and save transposing a right matrix that only a few rows meet."""
    depth = walk(left.shape[-depth_rank:], left.strides[-depth_rank:])
    runs, length, batch, columns = map(
        typical, (depth.runs, depth.length, math.prod(right.shape[:-2]), right.shape[-1])
    )
    lanes, is_turned = program.host.lanes(left.dtype), is_by_columns(right)
    must_transpose = is_turned and not earlier_uses
    as_dots = rows * columns * (runs * parts(length, lanes) + _COST_OF_ADDING_LANES)
    as_outer = runs * length * (rows * parts(columns, lanes) + must_transpose * columns * COST_OF_TRANSPOSING)
    saving = (as_outer - as_dots) * batch
    if depth.steps == (1,) and (is_turned or columns <= _NARROW) and saving > microkernel.NEGLIGIBLE_CYCLES:
        return microkernel.dot_tile(program.host, rows, columns)
    return microkernel.choose_tile(program.host, left.dtype, rows, batch * runs * length, columns)


def is_by_columns(matrices: View) -> bool:
    """Whether they lie in memory transposed. A constant counts as lying whichever way is wanted."""
    return matrices.strides[-2] == 1 and matrices.shape[-1] != 1 and matrices.storage.constant is None


def _depth_limit(right: Panels, rows: int) -> int:
    """A wide matrix that was not worth packing is best read along its rows, a few of them at a time."""
    if (
        right.is_packed_on_the_way
        or abs(typical(right.view.strides[-2])) * right.view.dtype.itemsize < _WIDE_ROW_BYTES
    ):
        return _MAX_DEPTH
    return _STREAMS if typical(rows) <= right.tile.rows else _MAX_STRIDED_DEPTH


class _Depth(NamedTuple):
    """How the microkernel goes along the depth."""

    runs: np.ndarray  # Their table.
    left_step: int
    early_step: int
    run_count: int
    block_runs: int
    block_depth: int


@deferred
@functools.lru_cache(maxsize=256)
def _plan_depth(
    shape: Shape, strides: Shape, right_step: int, limit: int, height: int, row_step: int
) -> _Depth:
    """Cuts the depth into runs, and chooses what a tile of `height` rows fetches early along each.

    Rows that lie end to end, or overlap, are one stream, and a tile fetches the next tile's part of it. Long
    rows that lie apart are cut into a run for each row to fetch. Otherwise a tile fetches for itself: further
    along its run, or in a later run if there are several, as there is one for each line of an image.
    """
    depth = walk(shape, strides, tuple(right_step * x for x in dense_strides(shape)))
    starts, length, (step, _) = depth.starts, depth.length, depth.steps
    left, right = starts[:, :1], starts[:, 1:]
    limit = limit if step == 1 else min(limit, _MAX_STRIDED_DEPTH)
    unit = UNROLLED_STEPS if length % UNROLLED_STEPS == 0 else 1
    piece = even_part(length // unit, limit // unit) * unit
    cuts = np.arange(0, length, piece)
    block_runs = even_part(len(starts) * len(cuts), limit // piece)
    if step == 1 and 0 < row_step <= piece:
        early, early_step = cuts + piece, parts(height * row_step, piece)
    elif step == 1 and piece >= _LONG_ROW:
        early, early_step = np.add.outer(cuts, np.arange(1, height + 1) * row_step).ravel(), height
        cuts = np.add.outer(cuts, np.arange(height) * piece // height // unit * unit).ravel().clip(max=length)
        block_runs *= height
    elif step != 1 and len(starts) > 1:
        early, early_step = np.roll(left, -parts(_STEPS_TO_A_LATER_RUN, length)) - left + cuts * step, step
    else:
        early, early_step = (cuts + microkernel.STEPS_AHEAD) * step, step
    runs = np.empty((len(starts), len(cuts), RUN_WORDS), np.int64)
    runs[..., 0], runs[..., 1] = left + cuts * step, right + cuts * right_step
    runs[..., 2], runs[..., 3] = np.diff(cuts, append=length), left + early
    table = runs.reshape(-1, RUN_WORDS)
    return _Depth(table, step, early_step, len(table), block_runs, int(table[:block_runs, 2].sum()))


@deferred
def _blocks(
    tile: Tile, threads: int, matrices: int, rows: int, columns: int, column_bytes: int
) -> tuple[int, int]:
    """The rows and columns of an item: as many as the caches like, but few enough to keep threads busy."""
    wanted = 1 if threads == 1 else parts(_ITEMS_PER_THREAD * threads, matrices)
    tiles, panels = parts(rows, tile.rows), parts(columns, tile.columns)
    block_tiles = even_part(tiles, MAX_TILES)
    block_panels = even_part(panels, _BLOCK_BYTES // (column_bytes * tile.columns))
    # Threads divide the larger matrix between them, and each reads all of the smaller.
    if rows < columns:
        block_panels = min(block_panels, max(panels // parts(wanted, parts(tiles, block_tiles)), 1))
    block_tiles = min(block_tiles, max(tiles // parts(wanted, parts(panels, block_panels)), 1))
    return block_tiles * tile.rows, block_panels * tile.columns


def _spare_bytes(right: Panels, rows: int, columns: int, has_next_block: bool) -> int:
    """How much an item of this size can fetch, beside the next block of the right matrix."""
    tile, dtype, depth = right.tile, right.view.dtype, typical(right.view.shape[-2])
    in_a_step = parts(typical(rows), tile.rows) * microkernel.bytes_fetched_in_a_step(tile, dtype)
    in_a_step -= tile.columns * dtype.itemsize if has_next_block else 0
    return 0 if tile.dots else max(in_a_step, 0) * depth * (typical(columns) // tile.columns)


def _variant(program: Program, right: Panels, sizes: Sizes[int], runs: np.ndarray, work: int) -> Variant:
    tile = right.tile
    is_dense = (sizes.left_step, sizes.right_step) == (1, tile.columns) and not (
        tile.dots or right.needs_masks
    )
    if is_dense and work >= _SMALL_WORK and is_fixed(sizes.runs):
        rows, lengths = typical(sizes.rows), runs[:, 2]
        tile = microkernel.unrolled_if_possible(program.host, right.view.dtype, tile, rows, lengths)
    # Masks do no harm where none are needed, so with them all small products can share their code.
    is_general = program.host.masks_are_free and work < _SMALL_WORK
    is_ragged = is_general or tile.dots or right.columns % tile.columns != 0
    is_deep = not is_same(sizes.block_runs, sizes.runs)
    return Variant(tile, is_ragged, is_general or right.needs_masks, is_deep, right.is_packed_on_the_way)


def _multiply_into(program: Program, left: View, right: Panels, out: View, epilogue: Epilogue) -> None:
    """Writes (*batch, *rows, columns), the product of (*batch, *rows, *depth) and the panels."""
    panels, tile, columns = right.view, right.tile, right.columns
    batch, inner, (panel_step, down, across) = panels.ndim - 3, out.ndim - 1, panels.strides[-3:]
    matrices = offsets(out.shape[:batch], left.strides[:batch], panels.strides[:batch])
    rows = walk(out.shape[batch:inner], left.strides[batch:inner])
    limit, down = _depth_limit(right, rows.size), tile.columns if right.is_packed_on_the_way else down
    height, count = 1 if tile.dots else tile.rows, math.prod(out.shape[:batch])
    runs, left_step, early_step, run_count, block_runs, block_depth = _plan_depth(
        left.shape[inner:], left.strides[inner:], down, limit, height, typical(rows.steps[0])
    )
    column_bytes = block_depth * out.dtype.itemsize
    block_rows, block_columns = _blocks(tile, program.threads, count, rows.size, columns, column_bytes)
    for_packing: list[View | int] = []
    if right.is_packed_on_the_way:
        # An odd length spreads the panels over the cache.
        panel_step = (block_depth // 2 * 2 + 1) * tile.columns
        block = program.scratch(block_columns // tile.columns * panel_step, out.dtype)
        for_packing = [block, block.strides[0], panels.strides[-2]]
    row_blocks, column_blocks = parts(rows.size, block_rows), parts(columns, block_columns)
    items = count * row_blocks * column_blocks
    has_next = typical(items) > 1 and panel_step != tile.columns and not right.is_packed_on_the_way
    spare = _spare_bytes(
        right, block_rows, block_columns, has_next or typical(block_runs) < typical(run_count)
    )
    sizes = Sizes(
        rows.size, columns, rows.length, rows.steps[0], left_step, across if tile.dots else down, early_step,
        panel_step, run_count, block_runs, block_depth, block_rows, block_columns, row_blocks, column_blocks,
        block_columns // tile.columns * panel_step if has_next else 0, spare,
    )  # fmt: skip
    work = typical(out.size) * (typical(panels.shape[-2]) + 8) // 2
    program.call(
        product(out.dtype, _variant(program, right, sizes, runs, work), epilogue.code),
        *(out, left, panels, *map(program.constant, (matrices, rows.starts, runs))),
        *sizes,
        *for_packing,
        *epilogue.arguments,
        *foresight.NOTHING,
        items=items,
        work=work,
        spare=spare * typical(items),
    )


def multiply(program: Program, left: View, right: View, depth_rank: int = 1) -> View:
    """(*batch, *rows, *depth) times (*batch, depth, columns), where the depth has `depth_rank` axes."""
    shape, rows = (
        (*left.shape[:-depth_rank], right.shape[-1]),
        typical(math.prod(left.shape[right.ndim - 2 : -depth_rank])),
    )
    if not left.size or not right.size:
        return program.constant(0, left.dtype).broadcast_to(shape)
    # The steps of a loop share one packed or transposed copy of the right matrix.
    earlier_uses = next(program.shared("uses", [right], itertools.count))
    if program.loop and not program.loop.varies(right):
        earlier_uses += typical(program.loop.count)
    is_packing_free = right.storage.constant is not None or rows * earlier_uses >= _ROWS_WORTH_PACKING
    if depth_rank == 1 and thin.suits(left, right, is_packing_free):
        return thin.multiply(program, left, right)
    tile = _choose_tile(program, left, right, depth_rank, rows, earlier_uses)
    if not tile.dots and (pieces := _depth_pieces(left, right, depth_rank, rows)):
        return _multiply_in_pieces(program, left, right, depth_rank, pieces)
    panels = as_panels(program, right, tile, rows, earlier_uses)
    left = spread_out(program, left, shape[-1]) if depth_rank == 1 else left
    emit = functools.partial(_multiply_into, program, left, panels)
    return program.produce(shape, left.dtype, [left, panels.view], emit)


def _depth_pieces(left: View, right: View, depth_rank: int, rows: int) -> int:
    """Into how many pieces to cut a depth that is far larger than the result, as a weight gradient's is."""
    depth, columns = map(typical, right.shape[-2:])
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
