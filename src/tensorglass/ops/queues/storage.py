"""The state behind a queue's handle. The four kinds differ in which element leaves next."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import heapq
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, errors
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.state import Context
from tensorglass.ops.queues import waiting
from tensorglass.ops.random.philox import Stream

Element = list[np.ndarray]  # one array for each component


class Queue(waiting.Waitable):
    """First in, first out. Ops that have to wait are served in the order that they came in."""

    def __init__(
        self, name: str, dtypes: Sequence[DType], shapes: Sequence[dims.Dims], capacity: int, reserve: int = 0
    ) -> None:
        super().__init__()
        require(dtypes, "a queue needs at least one component")
        require(len(shapes) in (0, len(dtypes)), f"{len(shapes)} shapes cannot go with {len(dtypes)} dtypes")
        self.name, self.dtypes, self.shapes = name, tuple(dtypes), tuple(shapes)
        self.capacity = math.inf if capacity < 0 else capacity
        self.settings = type(self), self.dtypes, self.shapes, capacity, reserve
        self._reserve = reserve  # so many elements stay for as long as the queue is open
        self.elements: Any = collections.deque()
        self.is_closed = False
        self._failure: waiting.Failure | None = None
        self._writers: list[object] = []
        self._readers: list[object] = []

    # What the kinds of queue override

    def _add(self, element: Element) -> None:
        self.elements.append(element)

    def _remove(self) -> Element:
        return self.elements.popleft()

    def _put_back(self, element: Element) -> None:
        self.elements.appendleft(element)

    def _can_give(self, wanted: int) -> bool:
        """Whether an element may leave the open queue, for an op that wants so many more."""
        return len(self.elements) > self._reserve

    def _stacked(self, arrays: Sequence[np.ndarray], shape: dims.Sizes, dtype: DType) -> np.ndarray:
        batch = np.empty((len(arrays), *shape), dtype.numpy)
        for row, array in enumerate(arrays):
            batch[row, ...] = array
        return batch

    # The ops

    def check_dtypes(self, dtypes: Sequence[DType]) -> None:
        if tuple(dtypes) != self.dtypes:
            raise ValueError(f"queue '{self.name}' holds {self.dtypes}, not {tuple(dtypes)}")

    def check_shapes(self, shapes: Sequence[dims.Sizes]) -> None:
        for index, (shape, stated) in enumerate(zip(shapes, self.shapes)):
            if not dims.compatible(shape, stated):
                raise ValueError(
                    f"component {index} of '{self.name}' has shape {dims.text(stated)}, not {shape}"
                )

    def enqueue(self, elements: Sequence[Element], context: Context) -> None:
        """Add the elements one by one, as there is room."""
        with self.changed, self._turn(self._writers, context):
            self._check_open()
            limit = self.capacity + len(elements) * waiting.may_overfill(context)
            for element in elements:
                if len(self.elements) >= limit:
                    self.changed.notify_all()
                    self.wait_until(lambda: self.is_closed or len(self.elements) < limit, context)
                    self._check_open()
                self._add(element)

    def dequeue(self, count: int, context: Context, accepts_fewer: bool = False) -> list[Element]:
        """Take elements as they come, so `count` may exceed the capacity. A failure loses none."""
        taken: list[Element] = []

        def can_go_on() -> bool:
            return self.is_closed or self._can_give(count - len(taken))

        with self.changed, self._turn(self._readers, context):
            try:
                while len(taken) < count:
                    if not can_go_on():
                        self.changed.notify_all()
                        self.wait_until(can_go_on, context)
                    if self.is_closed and (left := len(taken) + len(self.elements)) < count:
                        if not (accepts_fewer and left):
                            raise self._end(count, left)
                        count = left
                    else:
                        taken.append(self._remove())
            except BaseException:
                for element in reversed(taken):
                    self._put_back(element)
                raise
        return taken

    def dequeue_batch(self, count: int, context: Context, accepts_fewer: bool) -> Element:
        require(count >= 0, f"{count} elements cannot be dequeued")
        require(self.shapes, f"queue '{self.name}' needs `shapes` to give several elements at once")
        elements = self.dequeue(count, context, accepts_fewer) if count else []
        return [
            self._stacked([element[index] for element in elements], shape or (), dtype)
            for index, (shape, dtype) in enumerate(zip(self.shapes, self.dtypes))
        ]

    def close(self, cancels_pending: bool, context: Context) -> None:
        """Refuse all later enqueues. Those that are waiting fail too, or else are waited for."""
        with (
            self.changed,
            contextlib.nullcontext() if cancels_pending else self._turn(self._writers, context),
        ):
            if not self.is_closed:
                self.is_closed, self._failure = True, waiting.failure.get()
            self.changed.notify_all()

    @contextlib.contextmanager
    def _turn(self, line: list[object], context: Context) -> Iterator[None]:
        line.append(ticket := object())
        try:
            self.wait_until(lambda: line[0] is ticket, context)
            yield
        finally:
            line.remove(ticket)
            self.changed.notify_all()

    def _check_open(self) -> None:
        if self.is_closed:
            raise errors.CancelledError.because(f"queue '{self.name}' is closed")

    def _end(self, requested: int, left: int) -> BaseException:
        message = (
            f"queue '{self.name}' is closed and has insufficient elements "
            f"(requested {requested}, current size {left})"
        )
        if self._failure is None:
            return errors.OutOfRangeError.because(message)
        if self._failure.replaces_end:
            return self._failure.error
        return errors.OutOfRangeError.because(f"{message}, because of this error: {self._failure.error}")


class PaddingQueue(Queue):
    """A Queue whose elements may differ in size. A batch is padded to the largest."""

    def _stacked(self, arrays: Sequence[np.ndarray], shape: dims.Sizes, dtype: DType) -> np.ndarray:
        sizes = [max((a.shape[axis] for a in arrays), default=size or 0) for axis, size in enumerate(shape)]
        batch = np.full((len(arrays), *sizes), b"" if dtype.numpy.hasobject else 0, dtype.numpy)
        for row, array in enumerate(arrays):
            corner: Any = (row, *map(slice, array.shape), ...)
            batch[corner] = array
        return batch


class ShufflingQueue(Queue):
    """Gives a random element, chosen as TensorFlow does."""

    def __init__(
        self,
        name: str,
        dtypes: Sequence[DType],
        shapes: Sequence[dims.Dims],
        capacity: int,
        reserve: int,
        seed: int,
        seed2: int,
    ) -> None:
        super().__init__(name, dtypes, shapes, capacity, reserve)
        require(0 <= reserve < self.capacity, f"min_after_dequeue, {reserve}, must be from 0 to capacity - 1")
        self.elements = []
        self._words = Stream(seed, seed2).position.words()

    def _remove(self) -> Element:
        elements = self.elements
        index = next(self._words) % len(elements)
        elements[index], elements[-1] = elements[-1], elements[index]
        return elements.pop()

    _put_back = Queue._add


@dataclasses.dataclass(order=True)
class _Ranked:
    priority: int
    element: Element = dataclasses.field(compare=False)


class RankingQueue(Queue):
    """Gives the element whose first component is the lowest."""

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self.elements = []

    def check_shapes(self, shapes: Sequence[dims.Sizes]) -> None:
        require(shapes[0] == (), f"a priority must be a scalar, but has shape {shapes[0]}")
        super().check_shapes(shapes)

    def _add(self, element: Element) -> None:
        heapq.heappush(self.elements, _Ranked(int(element[0]), element))

    def _remove(self) -> Element:
        return heapq.heappop(self.elements).element

    _put_back = _add

    def _can_give(self, wanted: int) -> bool:
        return len(self.elements) >= wanted  # a batch that was taken in parts would not be sorted
