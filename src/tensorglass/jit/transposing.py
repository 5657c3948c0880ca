"""Copies between arrays that are contiguous along different axes.

Element by element, either the reads or the writes would touch a new cache line each time. So a square block
is read as whole vectors, transposed in registers, and written as whole vectors.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tensorglass.jit.elastic import is_fixed, is_same, typical
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.tuned.walks import offsets, parts
from tensorglass.jit.values import INT64, Value
from tensorglass.jit.views import View

if TYPE_CHECKING:
    from tensorglass.jit.program import Program

_SMALLEST_BLOCK = 4
_STRIP = 256  # Columns to finish before going on, so that few pages are being written at a time.


def transposed(vectors: list[Value]) -> list[Value]:
    """The columns of a square of vectors. Each round swaps one bit of the row and of the column number."""
    size, vectors = len(vectors), list(vectors)
    for bit in (1 << power for power in range(size.bit_length() - 1)):
        low = [size + lane - bit if lane & bit else lane for lane in range(size)]
        high = [size + lane if lane & bit else lane + bit for lane in range(size)]
        for row in range(size):
            if not row & bit:
                upper, lower = vectors[row], vectors[row + bit]
                vectors[row], vectors[row + bit] = upper.shuffle(low, lower), upper.shuffle(high, lower)
    return vectors


@kernel
def transpose(k: KernelBuilder, dtype: np.dtype, block: int, may_be_smaller: bool) -> None:
    """An item is one strip of columns, of `block` rows, of one matrix of the source."""
    target, source, matrices = k.output(dtype), k.input(dtype), k.input(INT64)
    rows, columns, source_pitch, target_pitch, bands, strips = k.integers(6)
    across, down = (k.first_lanes(size, block) if may_be_smaller else None for size in (columns, rows))

    def within(index: int, size: Value) -> Value | int:
        """A matrix that is smaller than a block has its last line again, which the right one overwrites."""
        return k.minimum(size - 1, index) if may_be_smaller else index

    for item in k.items():
        matrix, strip, band = item // (bands * strips), item // bands % strips, item % bands
        # The last block moves back to fit, so no edge needs a mask. A few elements are just copied twice.
        row = k.maximum(k.minimum(band * block, rows - block), 0)
        reading = source + (matrices[2 * matrix] + row * source_pitch)
        writing = target + (matrices[2 * matrix + 1] + row)
        for start in k.range(strip * _STRIP, k.minimum((strip + 1) * _STRIP, columns), block):
            column = k.maximum(k.minimum(start, columns - block), 0)
            lines = [reading + (column + within(i, rows) * source_pitch) for i in range(block)]
            square = [*enumerate(transposed([line.load(0, block, across) for line in lines]))]
            for i, vector in reversed(square) if may_be_smaller else square:
                writing.store((column + within(i, columns)) * target_pitch, vector, down)


def _merged(target: View, source: View) -> list[tuple[int, int, int]]:
    """Each axis as (size, source stride, target stride), joining those that lie together in both arrays."""
    axes: list[tuple[int, int, int]] = []
    for size, reading, writing in sorted(
        zip(source.shape, source.strides, target.strides), key=lambda x: -typical(x[2])
    ):
        if axes and is_same(axes[-1][1], size * reading) and is_same(axes[-1][2], size * writing):
            size *= axes.pop()[0]
        if size != 1:
            axes.append((size, reading, writing))
    return axes


def copy(program: Program, target: View, source: View) -> bool:
    """Adds `target[...] = source` if it is a transposition that blocks can do. The two must not overlap."""
    axes = _merged(target, source)
    across = next((axis for axis in axes if axis[1] == 1), None)
    down = next((axis for axis in axes if axis[2] == 1), None)
    if not across or not down or across is down or source.dtype.itemsize < 4 or source.size == 0:
        return False
    (rows, source_pitch, _), (columns, _, target_pitch) = down, across
    side = min(size if is_fixed(size) else 2 * typical(size) for size in (rows, columns))
    block = min(program.host.lanes(source.dtype), 1 << side.bit_length() - 1)
    if side < _SMALLEST_BLOCK:
        return False
    others = [axis for axis in axes if axis is not across and axis is not down]
    matrices = offsets(*(tuple(axis[i] for axis in others) for i in range(3)))
    bands, strips = parts(rows, block), parts(columns, _STRIP)
    program.call(
        transpose(source.dtype, block, not is_fixed(rows, columns)),
        *(
            target,
            source,
            program.constant(matrices),
            rows,
            columns,
            source_pitch,
            target_pitch,
            bands,
            strips,
        ),
        items=math.prod(size for size, _, _ in others) * bands * strips,
        work=4 * source.size,
    )
    return True
