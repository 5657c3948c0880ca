"""Where the batch lies in a view, and the views of one part of it."""

from __future__ import annotations

import math
from typing import NamedTuple

from tensorglass.jit.views import Storage, View


class Cut(NamedTuple):
    """The batch takes up `length` neighbouring indices along `axis`.

    That is the whole axis, unless an outer one was merged into it, as time is in [time * batch, features].
    """

    view: View
    axis: int
    length: int

    @property
    def period(self) -> int | None:
        """The elements of storage after which the batch begins again. None if its examples share memory."""
        view, step = self.view, self.view.strides[self.axis]
        if step <= 0 or view.storage.size % (period := step * self.length):
            return None
        spans = [
            (size - 1) * stride
            for axis, (size, stride) in enumerate(zip(view.shape, view.strides))
            if axis != self.axis and stride % period
        ]
        low, high = (view.offset % period + sum(pick(span, 0) for span in spans) for pick in (min, max))
        return period if low >= 0 and high < step else None

    @property
    def points(self) -> int:
        """The elements that a walk through the view visits before the batch begins again."""
        return self.length * math.prod(self.view.shape[self.axis + 1 :])

    def shape_of_part(self, count: int) -> tuple[int, ...]:
        """When the batch is cut into `count` parts."""
        return tuple(size // count if i == self.axis else size for i, size in enumerate(self.view.shape))

    def part(self, number: int, count: int) -> View:
        """One of `count` parts, where it lies in the storage. It has an axis more than the view."""
        (storage, shape, strides, offset), axis = self.view, self.axis
        step, rows = strides[axis], self.length // count
        return View(
            storage,
            (*shape[:axis], shape[axis] // self.length, rows, *shape[axis + 1 :]),
            (*strides[:axis], self.length * step, *strides[axis:]),
            offset + number * rows * step,
        )

    def part_alone(self, storage: Storage, count: int) -> View:
        """Any one of `count` parts, in a storage that has room for no other."""
        period = self.length * self.view.strides[self.axis]
        strides = tuple(stride if stride % period else stride // count for stride in self.view.strides)
        periods, within = divmod(self.view.offset, period)
        return View(storage, self.shape_of_part(count), strides, periods * period // count + within)


def with_period(view: View, period: int) -> Cut | None:
    """The cut of a view, if the batch begins again every `period` elements of its storage."""
    for axis, (size, stride) in enumerate(zip(view.shape, view.strides)):
        if 0 < stride < period and size % (period // stride) == 0:
            cut = Cut(view, axis, period // stride)
            if cut.period == period:
                return cut
    return None


def with_points(walk: View, points: int) -> Cut | None:
    """The cut of a sweep's walk, if the batch begins again every `points` of the sweep."""
    for axis, size in enumerate(walk.shape):
        length, rest = divmod(points, math.prod(walk.shape[axis + 1 :]))
        if length > 1 and not rest and size % length == 0:
            return Cut(walk, axis, length)
    return None
