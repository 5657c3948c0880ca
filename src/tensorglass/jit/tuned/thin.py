"""A few rows times a large matrix, as in a dense layer that serves one example at a time.

Each element of the matrix is used only a few times, so the speed is that of reading it. That goes quickest in
the order in which it lies: a few of its rows at a time are scaled and added to sums that stay in the cache.
"""

import numpy as np

from tensorglass.jit.elastic import is_fixed
from tensorglass.jit.epilogue import Code, Epilogue
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.walks import even_part, parts
from tensorglass.jit.views import View

_MOST_ROWS, _MOST_ROWS_IF_PACKED = 8, 2
_FEWEST_COLUMNS, _FEWEST_ELEMENTS = 128, 1 << 16
_SUMS = 4096  # In an item.
_STREAMS = 4


def suits(left: View, right: View, is_packing_free: bool) -> bool:
    """Whether these are two such matrices. The microkernel takes over sooner if it gets packed panels."""
    if left.ndim != 2 or right.ndim != 2 or right.strides[1] != 1 or not is_fixed(*left.shape, *right.shape):
        return False
    is_large = right.shape[1] >= _FEWEST_COLUMNS and right.size >= _FEWEST_ELEMENTS
    return is_large and left.shape[0] <= (_MOST_ROWS_IF_PACKED if is_packing_free else _MOST_ROWS)


@kernel
def thin_product(k: KernelBuilder, dtype: np.dtype, rows: int, code: Code) -> None:
    """An item is `width` columns of the result."""
    out, left, right = k.output(dtype), k.input(dtype), k.input(dtype)
    depth, columns, width, left_pitch, left_step, right_pitch = k.integers(6)
    finish, lanes, sums = code.bind(k), k.host.lanes(dtype), k.local_array(dtype, _SUMS)
    whole = depth - depth % _STREAMS
    for item in k.items():
        first, count = item * width, k.minimum(width, columns - item * width)
        for offset in k.range(0, rows * width, lanes):
            sums.store(offset, k.constant(0, dtype, lanes))
        for start, stop, streams in (0, whole, _STREAMS), (whole, depth, 1):
            for top in k.range(start, stop, streams):
                lines = [right + ((top + i) * right_pitch + first) for i in range(streams)]
                factors = [
                    [left[row * left_pitch + (top + i) * left_step].splat(lanes) for i in range(streams)]
                    for row in range(rows)
                ]
                for column, mask in k.vector_range(count, lanes):
                    vectors = [line.load(column, lanes, mask) for line in lines]
                    for row in range(rows):
                        total = sums.load(row * width + column, lanes)
                        for factor, vector in zip(factors[row], vectors):
                            total = k.fma(factor, vector, total)
                        sums.store(row * width + column, total)
        for number in k.range(rows):
            for column, mask in k.vector_range(count, lanes):
                total = finish(sums.load(number * width + column, lanes), number, first + column, mask)
                out.store(number * columns + first + column, total, mask)


def multiply(program: Program, left: View, right: View) -> View:
    """(rows, depth) times (depth, columns)."""
    (rows, depth), columns, lanes = left.shape, right.shape[1], program.host.lanes(left.dtype)
    vectors = parts(columns, lanes)
    width = lanes * even_part(vectors, min(_SUMS // (rows * lanes), parts(vectors, program.threads)))

    def emit(out: View, epilogue: Epilogue) -> None:
        program.call(
            thin_product(left.dtype, rows, epilogue.code),
            *(out, left, right),
            *(depth, columns, width, *left.strides, right.strides[0]),
            *epilogue.arguments,
            items=parts(columns, width),
            work=right.size * (rows + 4) // 2,
        )

    return program.produce((rows, columns), left.dtype, [left, right], emit)
