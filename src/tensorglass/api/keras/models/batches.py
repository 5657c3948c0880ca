"""The kinds of data that a model takes, each as a source of batches of arrays."""

from __future__ import annotations

import dataclasses
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorglass.api.keras.utils import Sequence
from tensorglass.api.layers import environment, history
from tensorglass.graph import defaults, errors


@dataclasses.dataclass
class Batch:
    """An array for each input and each target, and an array or None for each target's weights."""

    inputs: list[Any]
    targets: list[Any]
    weights: list[Any]

    @property
    def size(self) -> int:
        return next((array.shape[0] for array in self.inputs + self.targets if array.shape), 1)

    def rows(self, key: Any) -> Batch:
        parts = self.inputs, self.targets, self.weights
        return Batch(*([array if array is None else array[key] for array in part] for part in parts))


def as_array(data: Any) -> Any:
    """A vector becomes a column."""
    if hasattr(data, "tocsr"):
        return data.tocsr()
    array = np.asarray(data)
    return array[:, None] if array.ndim == 1 else array


def is_list_of_arrays(data: Any) -> bool:
    return isinstance(data, (list, tuple)) and all(
        one is None or len(getattr(one, "shape", ())) > 0 for one in data
    )


def by_name(data: Any, names: list[str], what: str) -> list[Any]:
    """One array, a list of them or a dict, as a list with an entry for each name."""
    if isinstance(data, dict):
        if missing := [name for name in names if name not in data]:
            raise ValueError(f"the {what} data has no entry for {missing}; it has {list(data)}")
        return [data[name] for name in names]
    is_several = is_list_of_arrays(data) or (isinstance(data, (list, tuple)) and len(names) > 1)
    arrays = [] if data is None else list(data) if is_several else [data]
    if len(arrays) != len(names):
        raise ValueError(f"the model takes {len(names)} {what} arrays, for {names}, but got {len(arrays)}")
    return arrays


def check_shape(array: Any, wanted: Any, name: str) -> None:
    if wanted is not None and (
        len(wanted) != array.ndim
        or any(size not in (None, got) for size, got in zip(wanted[1:], array.shape[1:]))
    ):
        raise ValueError(
            f"{name} must have shape {(None, *wanted[1:])}, but its array has shape {array.shape}"
        )


def sample_weights(target: Any, given: Any, by_class: Any) -> Any:
    """The product of the weights of the examples and of their classes, or None if there are neither."""
    weights = None if given is None else np.asarray(given, environment.settings.floatx)
    if weights is not None and weights.shape != target.shape[: weights.ndim]:
        raise ValueError(f"sample_weight has shape {weights.shape}, but the targets have {target.shape}")
    if not isinstance(by_class, dict):
        return weights
    if target.ndim > 2:
        raise ValueError("class_weight needs targets of at most two dimensions")
    classes = (target.argmax(1) if target.shape[1] > 1 else target[:, 0]).tolist()
    if missing := set(classes) - by_class.keys():
        raise ValueError(f"class_weight has no weight for the classes {sorted(missing)}")
    found = np.array([by_class[one] for one in classes], environment.settings.floatx)
    return found if weights is None else found * weights


class Source:
    """Gives an epoch's batches each time that it is iterated over."""

    samples: int | None = None  # if progress is counted in those
    steps: int | None = None
    batch_size: int | None = None

    def __iter__(self) -> Iterator[Batch]:
        raise NotImplementedError


class Arrays(Source):
    """Data that is all in memory."""

    def __init__(self, whole: Batch, batch_size: int, shuffle: Any, steps: int | None) -> None:
        self.whole, self.shuffle, self.steps, self._size = whole, shuffle, steps, batch_size
        self.batch_size, self.samples = batch_size, None if steps else whole.size
        if not whole.size:
            raise ValueError("there are no examples in the data")
        self._endless = itertools.chain.from_iterable(self._one_pass() for _ in itertools.count())

    def _one_pass(self) -> Iterator[Batch]:
        starts, order = np.arange(0, self.whole.size, self._size), np.arange(self.whole.size)
        if self.shuffle == "batch":
            np.random.shuffle(starts[: self.whole.size // self._size])
        elif self.shuffle:
            np.random.shuffle(order)
        for start in starts:
            span = slice(start, start + self._size)
            yield self.whole.rows(order[span] if self.shuffle else span)

    def __iter__(self) -> Iterator[Batch]:
        return itertools.islice(self._endless, self.steps) if self.steps else self._one_pass()


class Stream(Source):
    """Data that comes in batches. With `steps`, an epoch goes on from where the last one stopped."""

    def __init__(
        self, data: Any, prepare: Callable[[Any], Batch], steps: int | None, shuffle: Any, rewinds: bool
    ) -> None:
        self._prepare, self._limit, self._rewinds = prepare, steps, rewinds or steps is None
        self.steps = steps or (len(data) if isinstance(data, Sequence) else None)
        if isinstance(data, Sequence):
            endless = _cycle(data, shuffle)
            self._start, self._limit = lambda: endless, self.steps
        else:
            self._start = _starter(data)
        self._items: Iterator[Any] | None = None

    def __iter__(self) -> Iterator[Batch]:
        if self._items is None or self._rewinds:
            self._items = self._start()
        count = 0
        for count, item in enumerate(itertools.islice(self._items, self._limit), 1):  # noqa: B007
            yield self._prepare(item)
        self.steps = self.steps or count


def _cycle(sequence: Sequence, shuffle: Any) -> Iterator[Any]:
    order = list(range(len(sequence)))
    while order:
        if shuffle:
            random.shuffle(order)
        for position, index in enumerate(order, 1):
            item = sequence[index]
            if position == len(order):  # now, since nobody may ask for another
                sequence.on_epoch_end()
            yield item


def _fetched(tensors: Any, initializer: Any = ()) -> Iterator[Any]:
    session = environment.get_session()
    session.run(initializer)
    try:
        while True:
            yield session.run(tensors)
    except errors.OutOfRangeError:
        return


def _starter(data: Any) -> Callable[[], Iterator[Any]]:
    """A function that starts a pass over a dataset, a dataset's iterator, tensors or a generator."""
    if isinstance(data, tuple):
        return lambda: _fetched(data)
    if defaults.executing_eagerly() or isinstance(data, Iterator):
        return lambda: iter(data)
    iterator = data if hasattr(data, "get_next") else data.make_initializable_iterator()
    tensors = iterator.get_next()
    return lambda: _fetched(tensors, () if iterator is data else iterator.initializer)


def is_stream(data: Any) -> bool:
    is_pipeline = hasattr(data, "make_initializable_iterator") or hasattr(data, "get_next")
    return is_pipeline or isinstance(data, (Sequence, Iterator))


def are_tensors(data: Any) -> bool:
    items = (
        data.values() if isinstance(data, dict) else data[:1] if isinstance(data, (list, tuple)) else [data]
    )
    return any(map(history.is_symbolic, items))
