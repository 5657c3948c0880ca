"""The loops around the microkernel, which keep its operands in the caches and share the work among threads.

    for each item: one matrix of the batch, a block of columns and a block of rows
        for each block of the depth         the right matrix's block stays in the second-level cache
            for each tile's rows            these stay in the first-level cache
                for each panel
                    the microkernel, and then the epilogue

The left matrix is not packed. Its rows and its depth may each be several strided axes (see `walks.py`), so
a view of all the patches of an image is as good a matrix as any: that is all there is to direct convolution.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np

from tensorglass.jit import foresight
from tensorglass.jit.epilogue import Code
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.tuned import microkernel
from tensorglass.jit.tuned.microkernel import Run, Tile
from tensorglass.jit.tuned.walks import Number
from tensorglass.jit.values import INT64, Pointer, Value

MAX_TILES = 96  # In a block of rows.
_ROWS_AHEAD = 16  # Of the right matrix, in packing it.
RUN_WORDS = 4  # A row of the table of runs is a `Run`'s left offset, right offset, length and early offset.


class Sizes(NamedTuple, Generic[Number]):
    """The kernel's whole-number arguments."""

    rows: Number
    columns: Number
    row_run: Number  # How many rows of the left matrix are evenly spaced,
    row_step: Number  # and by how much.
    left_step: Number  # Along the depth.
    right_step: Number  # Along the depth, or from one column to the next for dot products.
    early_step: Number  # See `Run`.
    panel_step: Number
    runs: Number  # Of the depth.
    block_runs: Number
    block_depth: Number
    block_rows: Number
    block_columns: Number
    row_blocks: Number
    column_blocks: Number
    next_columns: Number  # From a panel to its like in the next block of columns. 0 if that is not fetched.
    spare: Number  # The bytes that an item can fetch for later steps.


class Variant(NamedTuple):
    """What a product's machine code depends on. Sizes are not among these things."""

    tile: Tile
    is_ragged: bool  # Whether tiles may overhang the last column.
    needs_masks: bool
    is_deep: bool  # Whether the depth is more than one block.
    packs: bool  # Whether each block of the right matrix is packed on the way, into the thread's scratch.


class _Writer:
    def __init__(self, k: KernelBuilder, dtype: np.dtype, variant: Variant, code: Code) -> None:
        self.k, self.variant, self.tile, self.lanes = k, variant, variant.tile, k.host.lanes(dtype)
        self.out, self.left, self.right = k.output(dtype), k.input(dtype), k.input(dtype)
        self.matrices, self.row_starts, self.run_starts = (k.input(INT64) for _ in range(3))
        self.n = Sizes(*k.integers(len(Sizes._fields)))
        if variant.packs:
            self.block, self.right_pitch = k.output(dtype) + k.thread * k.integer(), k.integer()
        self.finish = code.bind(k)
        self.delay, self.for_later = foresight.take_arguments(k)
        self.sums = k.local_array(dtype, self.tile.rows * self.tile.columns + self.lanes)

    def write_item(self, item: Value) -> None:
        k, n, tile = self.k, self.n, self.tile
        block, first_row = item // n.row_blocks, item % n.row_blocks * n.block_rows
        number, first_column = block // n.column_blocks, block % n.column_blocks * n.block_columns
        height = k.minimum(n.block_rows, n.rows - first_row)
        stop = k.minimum(first_column + n.block_columns, n.columns)
        left, right = self.left + self.matrices[2 * number], self.right + self.matrices[2 * number + 1]
        row_offsets = self._locate_rows(first_row, height)
        wanted = foresight.Wanted(k, self.for_later, item * n.spare - self.delay)
        bytes_in_a_tile = n.block_depth * microkernel.bytes_fetched_in_a_step(tile, left.dtype)
        for first_run in k.range(0, n.runs, n.block_runs) if self.variant.is_deep else [k.constant(0)]:
            if self.variant.packs:
                panels, next_block = self._pack(right, first_run, first_column, stop), k.constant(0)
            else:
                panels, next_block = right, self._next_block(first_run)
            for row in k.range(0, height, tile.rows):
                rows = [left + row_offsets[row + i] for i in range(tile.rows)]
                ahead = microkernel.share_to_fetch(k, tile, left.dtype, row, next_block, n.block_depth)
                for column in k.range(first_column, stop, tile.columns):
                    panel, masks = panels + column // tile.columns * n.panel_step, self._masks(column)
                    fetched = wanted.take(bytes_in_a_tile, panel + ahead, is_spare=ahead == 0)
                    self._sum_tile(rows, self._runs(first_run, panel), column, masks, fetched)
                    for i in k.range(k.minimum(tile.rows, height - row)):
                        self._store_row(i, number * n.rows + first_row + row + i, column, masks, first_run)

    def _locate_rows(self, first: Value, count: Value) -> Pointer:
        """Where each row of a block is. A tile that overhangs the last reads the first again."""
        k, n = self.k, self.n
        offsets = k.local_array(INT64, (MAX_TILES + 1) * self.tile.rows)
        run, place = k.variable(first // n.row_run), k.variable(first % n.row_run)
        for i in k.range(count):
            offsets[i] = self.row_starts[run.value] + place.value * n.row_step
            place.value += 1
            with k.when(place.value == n.row_run, rarely=True):
                run.value, place.value = run.value + 1, 0
        for extra in range(self.tile.rows - 1):
            offsets[count + extra] = offsets[0]
        return offsets

    def _pack(self, right: Pointer, first_run: Value, start: Value, stop: Value) -> Pointer:
        """Copies a block, row by row. Gives where a whole packed matrix would start, to have it there."""
        k, n, width = self.k, self.n, self.tile.columns
        panels = self.block + -(start // width * n.panel_step + self.run_starts[RUN_WORDS * first_run + 1])
        for entry in self._entries(first_run):
            for row in k.range(entry[1] // width, entry[1] // width + entry[2]):
                source = right + (row * self.right_pitch + start)
                target = panels + (start // width * n.panel_step + row * width)
                for column, mask in k.vector_range(stop - start, self.lanes):
                    source.prefetch(column + _ROWS_AHEAD * self.right_pitch)
                    place = column // width * n.panel_step + column % width
                    target.store(place, source.load(column, self.lanes, mask))
        return panels

    def _next_block(self, first_run: Value) -> Value:
        """How far from a panel's start the next block of the right matrix is."""
        k, n = self.k, self.n
        if not self.variant.is_deep:
            return n.next_columns
        next_run = first_run + n.block_runs
        next_rows = self.run_starts[RUN_WORDS * k.minimum(next_run, n.runs - 1) + 1]
        return k.select(next_run < n.runs, next_rows, n.next_columns)

    def _masks(self, column: Value) -> list[Value | None]:
        starts, remaining = range(0, self.tile.columns, self.lanes), self._width(column)
        return [
            self.k.first_lanes(remaining - i, self.lanes) if self.variant.is_ragged else None for i in starts
        ]

    def _width(self, column: Value) -> Value:
        return self.k.minimum(self.n.columns - column, self.tile.columns)

    def _entries(self, first: Value) -> Iterator[Pointer]:
        """Loops over one block's rows in the table of runs."""
        for run in self.k.range(first, self.k.minimum(first + self.n.block_runs, self.n.runs)):
            yield self.run_starts + RUN_WORDS * run

    def _runs(self, first: Value, panel: Pointer) -> Iterator[Run]:
        n = self.n
        for entry in self._entries(first):
            yield Run(entry[0], n.left_step, panel + entry[1], n.right_step, entry[2], entry[3], n.early_step)

    def _sum_tile(
        self,
        rows: list[Pointer],
        runs: Iterator[Run],
        column: Value,
        masks: Sequence[Value | None],
        ahead: Pointer,
    ) -> None:
        k, tile = self.k, self.tile
        if tile.dots:
            columns = [k.minimum(j, self._width(column) - 1) * self.n.right_step for j in range(tile.columns)]
            for i, vector in enumerate(microkernel.dot_products(k, rows, runs, columns)):
                self.sums.store(i * self.lanes, vector)
            return
        loaded = masks if self.variant.needs_masks else None
        for i, j, vector in microkernel.outer_products(k, tile, rows, runs, loaded, ahead):
            self.sums.store(i * tile.columns + j, vector)

    def _store_row(
        self, i: Value, row: Value, column: Value, masks: Sequence[Value | None], first_run: Value
    ) -> None:
        """Finishes a row of the tile. Between blocks of the depth, the sums so far are kept in the result."""
        k, n, is_deep = self.k, self.n, self.variant.is_deep
        target = self.out + (row * n.columns + column)
        for offset, mask in self._vectors(column, masks):
            total = k.variable(self.sums.load(i * self.tile.columns + offset, self.lanes))
            if is_deep:
                with k.when(first_run > 0):
                    total.value += target.load(offset, self.lanes, mask)
            with k.when(first_run + n.block_runs >= n.runs) if is_deep else contextlib.nullcontext():
                total.value = self.finish(total.value, row, column + offset, mask)
            target.store(offset, total.value, mask)

    def _vectors(
        self, column: Value, masks: Sequence[Value | None]
    ) -> Iterator[tuple[Value | int, Value | None]]:
        """The vectors of a tile's row. Where masks are slow, only the one that needs a mask gets it."""
        if masks[0] is None or self.k.host.masks_are_free:
            return ((i * self.lanes, mask) for i, mask in enumerate(masks))
        return self.k.vector_range(self._width(column), self.lanes)


@kernel
def product(k: KernelBuilder, dtype: np.dtype, variant: Variant, code: Code) -> None:
    """Its arguments are read in `_Writer.__init__`, and made in `product.py`."""
    writer = _Writer(k, dtype, variant, code)
    for item in k.items():
        writer.write_item(item)
