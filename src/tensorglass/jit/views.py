"""Arrays as the compiler sees them: a shape and strides over storage that need not exist yet."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.jit.elastic import is_fixed, is_same

Shape = tuple[int, ...]


class Storage:
    """A block of memory. The memory plan places it, unless it is a constant or is bound at each run."""

    __slots__ = ("constant", "derived", "dtype", "is_assembled", "is_bound", "size", "version")

    def __init__(
        self, size: int, dtype: np.dtype, constant: np.ndarray | None = None, is_bound: bool = False
    ):
        self.size, self.dtype = size, dtype
        self.constant = constant
        self.derived: dict[Hashable, Any] | None = None  # Constants made from this one, such as packed forms.
        self.is_bound = is_bound
        self.is_assembled = False  # Whether its writes are pieces that never overlap.
        self.version = 0  # How many steps have written to it so far.

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@functools.lru_cache(maxsize=4096)
def dense_strides(shape: Shape) -> Shape:
    """The strides of a row-major array."""
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size
    return tuple(reversed(strides))


@functools.lru_cache(maxsize=4096)
def coalesce(shape: Shape, strides: Shape) -> tuple[Shape, Shape]:
    """The fewest axes that visit the same elements in the same order."""
    sizes: list[int] = []
    steps: list[int] = []
    for size, stride in zip(shape, strides):
        if size == 1:
            continue
        if steps and is_same(steps[-1], size * stride):
            sizes[-1] *= size
            steps[-1] = stride
        else:
            sizes.append(size)
            steps.append(stride)
    return tuple(sizes), tuple(steps)


class View(NamedTuple):
    """Element `index` lies at `offset + dot(index, strides)` in `storage`. Strides count elements.

    Broadcasting, transposing, slicing and most reshaping only make another view, and cost nothing at run
    time. Any of the numbers may be elastic (`elastic.py`).
    """

    storage: Storage
    shape: Shape
    strides: Shape
    offset: int = 0

    @property
    def dtype(self) -> np.dtype:
        return self.storage.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return coalesce(self.shape, self.strides)[1] in ((), (1,)) or 0 in self.shape

    @property
    def is_fixed(self) -> bool:
        return is_fixed(*self.shape, *self.strides, self.offset)

    @property
    def constant(self) -> np.ndarray | None:
        """The values, if they are known while compiling."""
        return (
            None if self.storage.constant is None or not self.is_fixed else self.over(self.storage.constant)
        )

    @property
    def is_zero(self) -> bool:
        """Whether it is known to be all zeros."""
        return self.constant is not None and not self.constant.any()

    def over(self, memory: np.ndarray, start: int = 0) -> np.ndarray:
        """This view as a NumPy array, given contiguous memory that holds its storage from byte `start` on."""
        storage, shape, strides, offset = self
        if 0 in shape:
            return np.empty(shape, storage.dtype)
        width = storage.dtype.itemsize
        byte_strides = strides and [stride * width for stride in strides]
        return np.ndarray(shape, storage.dtype, memory, start + offset * width, byte_strides)

    def coalesced(self) -> View:
        """The same walk through memory, with the fewest axes. Equal walks give equal views."""
        return View(self.storage, *coalesce(self.shape, self.strides), self.offset)

    def reshaped(self, shape: Sequence[int]) -> View | None:
        """The same elements in another shape, or None if strides cannot express that."""
        shape = tuple(shape)
        if shape == self.shape:
            return self
        if math.prod(shape) != self.size:
            raise ValueError(f"Cannot reshape {self.shape} to {shape}.")
        if self.is_contiguous:
            return View(self.storage, shape, dense_strides(shape), self.offset)
        runs = list(zip(*coalesce(self.shape, self.strides)))
        strides, left, stride = [], 1, 1
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, stride = runs.pop()
            divides = left % size == 0  # It comes first: elastic sizes can be equal by chance.
            if not divides and left != size:
                return None
            strides.append(stride)
            left, stride = left // size if divides else 1, stride * size
        return View(self.storage, shape, tuple(reversed(strides)), self.offset)

    def transpose(self, order: Sequence[int]) -> View:
        """The axes in another order."""
        shape, strides = (tuple(values[axis] for axis in order) for values in (self.shape, self.strides))
        return View(self.storage, shape, strides, self.offset)

    def broadcast_to(self, shape: Sequence[int]) -> View:
        """Repeats the array by NumPy's rule: a repeated axis has stride 0."""
        shape = tuple(shape)
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        if added < 0 or any(old not in (1, new) for old, new in zip(self.shape, shape[added:])):
            raise ValueError(f"Cannot broadcast {self.shape} to {shape}.")
        strides = tuple(0 if size == 1 else stride for size, stride in zip(self.shape, self.strides))
        return View(self.storage, shape, (0,) * added + strides, self.offset)

    def sliced(self, *index: Any) -> View:
        """NumPy's basic indexing of the leading axes, by ints, slices and None."""
        shape, strides, offset = [], [], self.offset
        axes = iter(zip(self.shape, self.strides))
        for entry in index:
            size, stride = (1, 0) if entry is None else next(axes)
            if entry is None or isinstance(entry, slice):
                start, count, step = _picked(size, entry or slice(None))
                shape.append(count)
                strides.append(stride * step)
            elif -size <= entry < size:
                start = entry + size if entry < 0 else entry
            else:
                raise IndexError(f"Index {entry} is outside an axis of size {size}.")
            offset += stride * start
        for size, stride in axes:
            shape.append(size)
            strides.append(stride)
        return View(self.storage, tuple(shape), tuple(strides), offset)

    def along(self, axis: int, start: int, stop: int) -> View:
        """The part from `start` up to `stop` along one axis."""
        return self.sliced(*[slice(None)] * axis, slice(start, stop))

    def part(self, axis: int, start: int, count: int) -> View:
        """Like `along`, for a part that is known to lie inside the array. That spares the comparisons."""
        shape = (*self.shape[:axis], count, *self.shape[axis + 1 :])
        return View(self.storage, shape, self.strides, self.offset + start * self.strides[axis])

    def is_in_bounds(self) -> bool:
        """Whether every element lies inside the storage."""
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides)]
        low, high = sum(span for span in spans if span < 0), sum(span for span in spans if span > 0)
        return 0 in self.shape or (self.offset + low >= 0 and self.offset + high < self.storage.size)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def _picked(size: int, entry: slice) -> tuple[int, int, int]:
    """The first index, the count and the step of `range(size)[entry]`, which would refuse an elastic size."""
    step = 1 if entry.step is None else operator.index(entry.step)
    low, high = (0, size) if step > 0 else (-1, size - 1)

    def clamped(index: int | None, default: int) -> int:
        return default if index is None else max(index + size, low) if index < 0 else min(index, high)

    first, last = (low, high) if step > 0 else (high, low)
    start = clamped(entry.start, first)
    count = -((start - clamped(entry.stop, last)) // step)
    return (start, count, step) if count > 0 else (0, 0, step)


def whole(storage: Storage, shape: Sequence[int]) -> View:
    """All of a storage, in row-major order."""
    return View(storage, tuple(shape), dense_strides(tuple(shape)))
