"""Input functions over arrays and data frames in memory."""

from __future__ import annotations

import functools
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tensorglass.api.summary import summaries
from tensorglass.api.training.queue_runner import QueueRunner, add_queue_runner
from tensorglass.graph import defaults, dtypes, errors, nest
from tensorglass.ops import core
from tensorglass.ops.math import arithmetic, casts
from tensorglass.ops.queues.classes import FIFOQueue, RandomShuffleQueue

Feeds = Mapping[Any, Iterator[dict[Any, Any]]]  # for each enqueue op, its own stream of batches


class _FeedingSession:
    """A session as the queue runner sees it: running an enqueue op feeds that op's next batch."""

    def __init__(self, session: Any, feeds: Feeds) -> None:
        self._session, self._feeds = session, feeds

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def run(self, op: Any) -> None:
        if (feed := next(self._feeds[op], None) if op in self._feeds else {}) is None:
            raise errors.OutOfRangeError.because("the last epoch has ended")
        self._session.run(op, feed)


class _Feeder(QueueRunner):
    def __init__(self, queue: Any, feeds: Feeds) -> None:
        ends = errors.OutOfRangeError, errors.CancelledError
        super().__init__(queue, list(feeds), queue_closed_exception_types=ends)
        self._feeding = functools.cache(lambda session: _FeedingSession(session, feeds))

    def create_threads(self, sess: Any, *args: Any, **kwargs: Any) -> list[Any]:
        return super().create_threads(self._feeding(sess), *args, **kwargs)

    def to_proto(self, export_scope: str | None = None) -> None:
        """A saved graph leaves this runner out, since the arrays are not in it."""


def _batches(
    columns: Mapping[Any, np.ndarray], size: int, epochs: int | None, shuffle: bool
) -> Iterator[dict[Any, Any]]:
    """Rows in order and round again, from a random one if they are to be shuffled."""
    count = len(next(iter(columns.values())))
    first = random.SystemRandom().randrange(count) if shuffle else 0
    end = sys.maxsize if epochs is None else first + epochs * count
    for start in range(first, end, size):
        rows = np.arange(start, min(start + size, end)) % count
        yield {key: column[rows] for key, column in columns.items()}


def _as_arrays(data: Any) -> Any:
    has_columns = isinstance(data, Mapping) or hasattr(data, "columns")
    return {key: np.asarray(data[key]) for key in data} if has_columns else np.asarray(data)


def _batch_like(
    data: Any, batch_size: int, epochs: int | None, shuffle: bool, capacity: int, threads: int
) -> Any:
    """A batch of each array, through a queue. As in TensorFlow, every thread goes through all the epochs."""
    arrays = nest.flatten(data)
    if len({len(array) for array in arrays}) > 1 or not len(arrays[0]):
        raise ValueError(f"the arrays must have some rows, and equally many, not {[len(a) for a in arrays]}")
    arrays.insert(0, np.arange(len(arrays[0])))  # TensorFlow's graph queues the row numbers too
    types, shapes = [dtypes.as_dtype(array.dtype) for array in arrays], [array.shape[1:] for array in arrays]
    kept = capacity // 4 if shuffle else 0
    with defaults.name_scope("enqueue_input"):
        queue = (
            RandomShuffleQueue(capacity, kept, types, shapes)
            if shuffle
            else FIFOQueue(capacity, types, shapes)
        )
        feeds = {}
        for _ in range(threads):
            columns = {core.placeholder(dtype): array for dtype, array in zip(types, arrays)}
            feeds[queue.enqueue_many(list(columns))] = _batches(columns, batch_size, epochs, shuffle)
        add_queue_runner(_Feeder(queue, feeds))
        spare = casts.cast(arithmetic.maximum(0, queue.size() - kept), dtypes.float32)
        tag = f"queue/{queue.name}fraction_over_{kept}_of_{capacity - kept}_full"
        summaries.scalar(tag, spare * (1 / (capacity - kept)))
    _, *batch = queue.dequeue_many(batch_size) if epochs is None else queue.dequeue_up_to(batch_size)
    return nest.pack_sequence_as(data, batch)


def _check_shuffle(shuffle: Any) -> None:
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be given, as True or False, not {shuffle!r}")


def _check_keys(x: Any, y: Any) -> None:
    if any(isinstance(one, Mapping) and not one for one in (x, y)):
        raise ValueError("a dict of arrays cannot be empty")
    if isinstance(x, Mapping) and isinstance(y, Mapping) and x.keys() & y.keys():
        raise ValueError(f"the features and the labels both have the keys {sorted(x.keys() & y.keys())}")


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], Any]:
    """An input function for features and labels that are each an array or a dict of arrays."""
    _check_shuffle(shuffle)

    def input_fn() -> Any:
        if not isinstance(x, Mapping | np.ndarray):
            raise TypeError(f"x must be an array or a dict of arrays, not a {type(x).__name__}")
        _check_keys(x, y)
        data = _as_arrays(x) if y is None else (_as_arrays(x), _as_arrays(y))
        return _batch_like(data, batch_size, num_epochs, bool(shuffle), queue_capacity, num_threads)

    return input_fn


def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int | None = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], Any]:
    """An input function for the columns of a DataFrame, with labels from a Series or another DataFrame."""
    _check_shuffle(shuffle)
    if y is not None and (target_column in x or not np.array_equal(x.index, y.index)):
        raise ValueError(f"x must have the same index as y, and no column called {target_column!r}")
    capacity = queue_capacity or len(x) * (4 if shuffle else 1)
    data = _as_arrays(x) if y is None else (_as_arrays(x), _as_arrays(y))
    return lambda: _batch_like(data, batch_size, num_epochs, bool(shuffle), capacity, num_threads)
