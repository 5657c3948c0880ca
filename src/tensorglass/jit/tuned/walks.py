"""Turns several strided axes into one loop that a kernel can follow, whatever their number.

A kernel with a loop for each axis would need new machine code for each rank. Instead the innermost axes
become a *run* of evenly spaced elements, and a small table says where each run starts.
"""

import functools
import math
from typing import NamedTuple, TypeVar

import numpy as np

from tensorglass.jit.elastic import deferred
from tensorglass.jit.values import Value
from tensorglass.jit.views import Shape

# A kernel's whole-number arguments are ints to its caller, and values inside it.
Number = TypeVar("Number", int, Value)


class Walk(NamedTuple):
    """One order of visiting several arrays together."""

    outer: tuple[Shape, ...]  # The shape of the axes outside a run, and then their strides in each array.
    length: int
    steps: Shape  # The distance between neighbours in a run, for each array.

    @property
    def runs(self) -> int:
        return math.prod(self.outer[0])

    @property
    def starts(self) -> np.ndarray:
        """A row for each run, with its offset in each array."""
        return offsets(*self.outer)

    @property
    def size(self) -> int:
        return self.runs * self.length


@deferred
@functools.lru_cache(maxsize=256)
def offsets(shape: Shape, *strides: Shape) -> np.ndarray:
    """A row for each index into `shape`, in row-major order, with its offset under each set of strides."""
    table = np.zeros((1, len(strides)), np.int64)
    for size, *steps in zip(shape, *strides):
        table = (table[:, None] + np.outer(np.arange(size), steps)).reshape(-1, len(strides))
    return table


def walk(shape: Shape, *strides: Shape) -> Walk:
    """Visits `shape` in row-major order, in the longest runs that are evenly spaced in every array."""
    length, steps, outer = 1, (1,) * len(strides), len(shape)
    for size, *along in reversed(list(zip(shape, *strides))):
        if length == 1 and size != 1:
            steps = tuple(along)
        elif size != 1 and along != [length * step for step in steps]:
            break
        length, outer = length * size, outer - 1
    return Walk(tuple(each[:outer] for each in (shape, *strides)), length, steps)


def parts(size: int, part: int) -> int:
    """How many parts of a given size it takes to cover `size`."""
    return -(-size // part)


def even_part(size: int, limit: int) -> int:
    """The size of the fewest equal parts that cover `size` and are no larger than `limit`."""
    return parts(size, parts(size, max(limit, 1)))
