"""Joins a sum of shallow products into a few deep ones.

    before: a1 @ b1 + a2 @ b2 + ...
    after:  concatenate([a1, a2, ...], 1) @ concatenate([b1, b2, ...], 0)

The gradient of a weight that is used many times, as in an RNN, is such a sum. Each term would read and write
all of the gradient, for the little arithmetic that one batch brings.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from tensorglass.jit.steps import Divisible, Step, Sweep, count_readers
from tensorglass.jit.tuned.walks import even_part
from tensorglass.jit.views import Storage, View, whole

if TYPE_CHECKING:
    from tensorglass.jit.program import Program

_DEPTH = 512  # Of a joined product. A deeper one is no quicker, and keeps more operands in memory.
_WORTH_THE_COPIES = 2  # How much larger than its operands a result must be.
_ALONG_THE_DEPTH = (1, 0, None)


def _is_shallow_product(step: Step) -> bool:
    if not isinstance(step, Divisible) or _ALONG_THE_DEPTH not in step.ways:
        return False
    left, right = step.operands
    is_large = step.result.size >= _WORTH_THE_COPIES * (left.size + right.size)
    return is_large and 2 * right.shape[0] <= _DEPTH and step.result.size == step.result.storage.size


def _layout(product: Divisible) -> Hashable:
    return product.operands[1].shape, product.result.shape, product.result.strides


def _sums(steps: Sequence[Step], outputs: Collection[Storage]) -> dict[Storage, list[Divisible]]:
    """The arrays that are sums of products, where nothing else needs the products or the sums so far."""
    uses = count_readers(steps, outputs)
    sums: dict[Storage, list[Divisible]] = {}
    for step in steps:
        if isinstance(step, Divisible) and _is_shallow_product(step):
            sums[step.result.storage] = [step]
        elif isinstance(step, Sweep) and step.is_addition:
            addends = [walk for walk in step.reads if not walk.is_zero]
            are_whole = all(x == whole(x.storage, [x.storage.size]) for x in (*addends, *step.writes))
            if addends and are_whole and all(x.storage in sums and uses[x.storage] == 1 for x in addends):
                layouts = {_layout(sums[walk.storage][0]) for walk in addends}
                if len(layouts) == 1:
                    sums[step.writes[0].storage] = [x for walk in addends for x in sums.pop(walk.storage)]
    return {storage: products for storage, products in sums.items() if len(products) > 1}


class _Sum:
    """Copies the operands of one sum's products as they come, and multiplies whenever it has enough."""

    def __init__(self, program: Program, count: int) -> None:
        self.program, self.remaining = program, count
        self.arrays: list[View] = []  # For the left operands, transposed, and for the right ones.
        self.places: list[int] = []  # Those that are still free in them.
        self.total: View | None = None

    def take(self, product: Divisible) -> None:
        program, (left, right) = self.program, product.operands
        if not self.places:
            count = even_part(self.remaining, _DEPTH // right.shape[0])
            shapes = (count, *left.shape[::-1]), (count, *right.shape)
            self.arrays, self.places = (
                [program.assemble(shape, left.dtype) for shape in shapes],
                [*range(count)],
            )
        place = self.places.pop(0)
        for array, operand in zip(self.arrays, (left.transpose((1, 0)), right)):
            program.assign(array.sliced(place), operand)
        self.remaining -= 1
        if not self.places:
            left, right = (program.reshape(x, (x.shape[0] * x.shape[1], x.shape[2])) for x in self.arrays)
            result = program.divisible(product.plan, [left.transpose((1, 0)), right], *product.ways)
            self.total = program.map(np.add, self.total, result) if self.total else result


def joined(program: Program, steps: Sequence[Step], outputs: Collection[Storage]) -> Sequence[Step]:
    """The same work. The old products, and the additions between them, are left for dead."""
    if not (found := _sums(steps, outputs)):
        return steps
    totals = {storage: _Sum(program, len(products)) for storage, products in found.items()}
    sum_of: dict[Step, _Sum] = {x: totals[storage] for storage, products in found.items() for x in products}
    program.rewritten["join_products"] = [origin for step in sum_of for origin in step.origins]
    program.restart([])
    for step in steps:
        program.origins = step.origins
        if isinstance(step, Sweep) and (storage := step.writes[0].storage) in totals:
            program.assign(
                found[storage][0].result._replace(storage=storage), cast(View, totals[storage].total)
            )
            continue
        program.steps.append(step)
        if isinstance(step, Divisible) and step in sum_of:
            sum_of[step].take(step)
    return program.steps
