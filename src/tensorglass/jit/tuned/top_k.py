"""The few largest entries of each row. Most vectors hold none that beats those so far, and are skipped."""

import numpy as np

from tensorglass.jit.elastic import most
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.values import Value
from tensorglass.jit.views import View

_MOST_KEPT = 64  # In a rising row, each entry moves all that are kept.


def _beats(x: Value, y: Value) -> Value:
    """A NaN counts as the largest. Of two equals the earlier stays ahead."""
    return ~(x <= y) & (y == y)


@kernel
def top_entries(k: KernelBuilder, dtype: np.dtype) -> None:
    """An item is a row. Its results are kept in order, and each newcomer moves up from the last place."""
    values, places, rows = k.output(dtype), k.output(np.int32), k.input(dtype)
    (width, count), lanes = k.integers(2), k.host.lanes(dtype)
    for item in k.items():
        row, best, where = rows + item * width, values + item * count, places + item * count
        for start, mask in k.vector_range(width, lanes):
            hopefuls = _beats(row.load(start, lanes, mask), best[count - 1].splat(lanes))
            with k.when((start < count) | hopefuls.any(), rarely=True):
                for column in k.range(start, k.minimum(start + lanes, width)):
                    x, rank = row[column], k.variable(k.minimum(column, count - 1))
                    with k.when((column < count) | _beats(x, best[count - 1])):
                        with k.loop() as rising:
                            rising.leave_if(rank.value == 0)
                            rising.leave_if(~_beats(x, best[rank.value - 1]))
                            best[rank.value], where[rank.value] = best[rank.value - 1], where[rank.value - 1]
                            rank.value -= 1
                        best[rank.value], where[rank.value] = x, column.astype(np.int32)


@replaces("TopKV2")
def top_k(program: Program, input: View, k: np.ndarray) -> list[View] | None:
    """The entries and their places."""
    count = k.item()
    if not input.ndim or not input.size or not 0 < most(count) <= _MOST_KEPT or count > input.shape[-1]:
        return None
    values, places = (program.empty((*input.shape[:-1], count), dtype) for dtype in (input.dtype, np.int32))
    program.call(
        top_entries(input.dtype),
        *(values, places, program.contiguous(input), input.shape[-1], count),
        items=values.size // count,
        work=4 * input.size,
    )
    return [values, places]
