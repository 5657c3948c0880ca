"""Lays out the right matrix of a product in the order in which the microkernel reads it.

The microkernel reads a *panel*, as wide as its tile, from top to bottom. In a wide matrix the rows of a panel
lie far apart, and if the distance is a power of two they all compete for the same few places in the cache.
Packing copies each panel into one block. The copy costs time too, so it is made only if it will be read often
enough. A large matrix that few rows meet would go out to memory and come back for little work; the product's
kernel packs that one itself, a block at a time, just before use.
"""

from typing import NamedTuple

import numpy as np

from tensorglass.graph.pages import CACHE_LINE, lasting_empty
from tensorglass.jit.elastic import is_fixed, typical
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.microkernel import MOST_ROWS, Tile
from tensorglass.jit.tuned.product_kernel import MAX_TILES
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.views import View

_READS_WORTH_A_COPY = 12
_READS_WORTH_A_COPY_ON_THE_WAY = range(3, MAX_TILES)
_FITS_FIRST_CACHE, _FITS_SECOND_CACHE = 32 << 10, 1 << 20
_CACHE_WAY = 4096  # Addresses this far apart share a set of the first-level cache.
_COLUMNS_WORTH_SPREADING = 768


class Panels(NamedTuple):
    """A batch of right matrices, ready for a tile: `view` is (*batch, panels, depth, a tile's columns)."""

    view: View
    tile: Tile
    columns: int
    needs_masks: bool = False  # Whether the last panel reaches past the memory that belongs to the matrix.
    is_packed_on_the_way: bool = False


def as_panels(program: Program, right: View, tile: Tile, rows: int, earlier_uses: int) -> Panels:
    """Prepares (*batch, depth, columns) for `rows` rows of the left, packed if that is needed or pays."""
    *batch, depth, columns = right.shape
    if tile.dots:
        order = (*range(len(batch)), right.ndim - 1, right.ndim - 2)
        if right.strides[-2] != 1:
            right = program.contiguous(right.transpose(order)).transpose(order)
        return Panels(_in_place(right, tile), tile, columns)
    if not is_fixed(columns):  # There is no telling how many panels are whole.
        right = right if right.strides[-1] == 1 else program.contiguous(right)
        return Panels(_in_place(right, tile), tile, columns, needs_masks=True)
    if not earlier_uses and right.is_fixed and _suits_packing_on_the_way(right, tile, rows):
        return Panels(_in_place(right, tile), tile, columns, is_packed_on_the_way=True)
    is_ragged, reads = columns % tile.columns != 0, rows * (1 + earlier_uses) // tile.rows
    can_mask = program.host.masks_are_free or (program.host.is_x86 and reads < _READS_WORTH_A_COPY)
    is_readable = (right.strides[-1] == 1 or columns == 1) and (can_mask or not is_ragged)
    pitch = abs(typical(right.strides[-2]))
    is_compact = pitch <= tile.columns
    is_small = typical(depth) * pitch * right.dtype.itemsize <= _FITS_FIRST_CACHE
    pays = not is_compact and not is_small and reads >= _READS_WORTH_A_COPY
    if is_readable and not pays and right.constant is None:
        return Panels(_in_place(right, tile), tile, columns, is_ragged)
    # Matrices that the batch repeats are packed once.
    distinct = right.sliced(*(slice(None if stride != 0 else 1) for stride in right.strides[:-2]))
    packed = program.shared(("panels", tile.columns), [distinct], lambda: pack(program, distinct, tile))
    return Panels(packed.broadcast_to((*batch, *packed.shape[-3:])), tile, columns)


def _suits_packing_on_the_way(right: View, tile: Tile, rows: int) -> bool:
    depth, columns = right.shape[-2:]
    is_large = depth * columns * right.dtype.itemsize > _FITS_SECOND_CACHE
    has_few_rows = rows < columns and rows // tile.rows in _READS_WORTH_A_COPY_ON_THE_WAY
    return is_large and has_few_rows and right.strides[-1] == 1 and right.constant is None


def spread_out(program: Program, left: View, columns: int) -> View:
    """A left matrix, copied with gaps if its rows compete for one place in the cache and are read often."""
    if (
        left.ndim < 2
        or typical(left.shape[-2]) < MOST_ROWS
        or left.strides[-1] != 1
        or typical(columns) < _COLUMNS_WORTH_SPREADING
    ):
        return left
    if left.strides[-2] == 0 or left.strides[-2] * left.dtype.itemsize % _CACHE_WAY != 0:
        return left
    *rows, depth = left.shape
    spread = program.empty((*rows, depth + CACHE_LINE // left.dtype.itemsize), left.dtype)
    program.assign(spread := spread.along(len(rows), 0, depth), left)
    return spread


def _in_place(right: View, tile: Tile) -> View:
    *batch, depth, columns = right.shape
    *batch_strides, down, across = right.strides
    return right._replace(
        shape=(*batch, parts(columns, tile.columns), depth, tile.columns),
        strides=(*batch_strides, across * tile.columns, down, across),
    )


def pack(program: Program, right: View, tile: Tile) -> View:
    """Copies each panel into one block. What lies past the last column gives sums that are never stored."""
    source, axis = _in_place(right, tile), right.ndim - 2
    whole, rest = divmod(right.shape[-1], tile.columns)
    is_constant = right.constant is not None
    if is_constant:
        memory = lasting_empty(source.shape, right.dtype)
        memory.fill(0)
        packed = program.constant(memory)
    else:
        packed = program.empty(source.shape, right.dtype)
    for start, stop, width in (0, whole, tile.columns), (whole, whole + 1, rest):
        target, piece = (x.along(axis, start, stop).along(axis + 2, 0, width) for x in (packed, source))
        if is_constant:
            np.copyto(target.constant, piece.constant)  # type: ignore[arg-type]
        elif right.strides[-1] == 1:  # Reading the rows in order, for all panels at once, is a third quicker.
            by_rows = (*range(axis), axis + 1, axis, axis + 2)
            program.assign(target.transpose(by_rows), piece.transpose(by_rows))
        else:
            program.assign(target, piece)
    return packed
