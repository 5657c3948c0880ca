"""Lays out the right matrix of a product in the order in which the microkernel reads it.

The microkernel reads a *panel*, as wide as its tile, from top to bottom. In a wide matrix the rows of a panel
lie far apart, and if the distance is a power of two they all compete for the same few places in the cache.
Packing copies each panel into one block. The copy costs time too, so it is made only if it will be read often
enough.
"""

from typing import NamedTuple

import numpy as np

from tensorglass.graph.pages import lasting_empty
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.microkernel import Tile
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.views import View

_READS_WORTH_A_COPY = 12
_FITS_FIRST_CACHE = 32 << 10


class Panels(NamedTuple):
    """A batch of right matrices, ready for a tile: `view` is (*batch, panels, depth, a tile's columns)."""

    view: View
    tile: Tile
    columns: int
    needs_masks: bool = False  # Whether the last panel reaches past the memory that belongs to the matrix.


def as_panels(program: Program, right: View, tile: Tile, rows: int) -> Panels:
    """Prepares (*batch, depth, columns) for `rows` rows of the left, packed if that is needed or pays."""
    *batch, depth, columns = right.shape
    if tile.dots:
        order = (*range(len(batch)), right.ndim - 1, right.ndim - 2)
        if right.strides[-2] != 1:
            right = program.contiguous(right.transpose(order)).transpose(order)
        return Panels(_in_place(right, tile), tile, columns)
    is_ragged = columns % tile.columns != 0
    can_mask = program.host.masks_are_free or (program.host.is_x86 and rows < _READS_WORTH_A_COPY * tile.rows)
    is_readable = (right.strides[-1] == 1 or columns == 1) and (can_mask or not is_ragged)
    is_compact = abs(right.strides[-2]) <= tile.columns
    is_small = depth * abs(right.strides[-2]) * right.dtype.itemsize <= _FITS_FIRST_CACHE
    pays = not is_compact and not is_small and rows >= _READS_WORTH_A_COPY * tile.rows
    if is_readable and not pays and right.constant is None:
        return Panels(_in_place(right, tile), tile, columns, is_ragged)
    # Matrices that the batch repeats are packed once.
    distinct = right.sliced(*(slice(None if stride else 1) for stride in right.strides[:-2]))
    packed = program.shared(("panels", tile.columns), [distinct], lambda: pack(program, distinct, tile))
    return Panels(packed.broadcast_to((*batch, *packed.shape[-3:])), tile, columns)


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
    is_constant = right.storage.constant is not None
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
