"""Datasets that choose which elements come, and in what order."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.graph.notation import Arrays, N, Scalar, Variant, int64, variant
from tensorglass.graph.state import Context
from tensorglass.ops.data.streams import (
    Dataset,
    DTypes,
    Element,
    Elements,
    Reading,
    Shapes,
    dataset_op,
    flattened,
    scalar,
    stream,
)
from tensorglass.ops.random.philox import Position, Stream


@dataclasses.dataclass
class _Reshuffled(Dataset):
    """A shuffle, which can take a repeat that follows it into its own buffer."""

    read_repeated: Any = None


@dataset_op
def RepeatDataset(
    input_dataset: Variant[Dataset],
    count: Scalar[int64],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """The elements, `count` times over or, if that is negative, for ever."""
    times = int(count)

    def read(reading: Reading) -> Elements:
        if isinstance(input_dataset, _Reshuffled) and b"shuffle_and_repeat_fusion" in reading.optimizations:
            return input_dataset.read_repeated(
                reading, times
            )  # which shuffles differently, so it is no mere speed-up
        return flattened(_epochs(input_dataset, reading, times, context))

    return input_dataset if times == 1 else Dataset(read, _repeated_length(input_dataset.length, times))


def _repeated_length(length: float, times: int) -> float:
    return 0 if 0 in (length, times) else length * times if times > 0 else math.inf


def _epochs(dataset: Dataset, reading: Reading, times: int, context: Context) -> Iterator[Elements]:
    """Repeating for ever stops at an epoch that has no elements."""

    def step() -> Elements | None:
        nonlocal times
        context.check_interrupts()
        if times == 0:
            return None
        times -= 1
        elements = dataset.read(reading)
        return elements if times >= 0 else flattened(iter([iter([next(elements)]), elements]))

    return stream(step)


@dataset_op
def TakeDataset(
    input_dataset: Variant[Dataset], count: Scalar[int64], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """The first `count` elements or, if that is negative, all."""
    limit = int(count)

    def read(reading: Reading) -> Elements:
        return map(operator.itemgetter(1), zip(range(limit), input_dataset.read(reading)))

    return input_dataset if limit < 0 else Dataset(read, min(input_dataset.length, limit))


def _by_position(dataset: Dataset, is_wanted: Callable[[int], bool], length: float) -> Dataset:
    def read(reading: Reading) -> Elements:
        positions = itertools.count()
        return filter(lambda _: is_wanted(next(positions)), dataset.read(reading))

    return Dataset(read, length)


@dataset_op
def SkipDataset(
    input_dataset: Variant[Dataset], count: Scalar[int64], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """All but the first `count` elements or, if that is negative, none."""
    first = int(count)
    if first <= 0:
        return Dataset.of([]) if first else input_dataset
    return _by_position(
        input_dataset, lambda position: position >= first, max(input_dataset.length - first, 0)
    )


@dataset_op
def ShardDataset(
    input_dataset: Variant[Dataset],
    num_shards: Scalar[int64],
    index: Scalar[int64],
    *,
    require_non_empty: bool = False,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Every `num_shards`-th element, starting at `index`."""
    step, first = int(num_shards), int(index)
    require(0 <= first < step, f"there is no shard {first} among {step}")
    return _by_position(
        input_dataset,
        lambda position: position % step == first,
        np.ceil((input_dataset.length - first) / step),
    )


@dataset_op
def UniqueDataset(
    input_dataset: Variant[Dataset], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """Each distinct element, the first time that it comes."""

    def read(reading: Reading) -> Elements:
        first_seen: dict[Any, object] = {}

        def is_new(element: Element) -> bool:
            mark = object()
            return first_seen.setdefault(tuple(element[0].flat), mark) is mark

        return filter(is_new, input_dataset.read(reading))

    return Dataset(read)


@dataset_op
def IgnoreErrorsDataset(
    input_dataset: Variant[Dataset], *, output_types: DTypes, output_shapes: Shapes, context: Context
) -> Variant[Dataset]:
    """The elements that can be made without an error."""

    def read(reading: Reading) -> Elements:
        elements = input_dataset.read(reading)

        def step() -> Element | None:
            while True:
                with contextlib.suppress(Exception):
                    return next(elements, None)
                context.check_interrupts()

        return stream(step)

    return Dataset(read)


# Several inputs


@dataset_op
def ZipDataset(
    input_datasets: Arrays[variant, N], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """One element of each input at a time, until the shortest ends."""
    inputs = [box.item() for box in input_datasets]

    def read(reading: Reading) -> Elements:
        branches = [dataset.read(reading.inside(number)) for number, dataset in enumerate(inputs)]
        return map(lambda *elements: [array for element in elements for array in element], *branches)

    return Dataset(read, np.min([dataset.length for dataset in inputs]))


@dataset_op
def ConcatenateDataset(
    input_dataset: Variant[Dataset],
    another_dataset: Variant[Dataset],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """The elements of one input, and then those of the other."""

    def read(reading: Reading) -> Elements:
        return flattened(
            one.read(reading.inside(number)) for number, one in enumerate([input_dataset, another_dataset])
        )

    return Dataset(read, input_dataset.length + another_dataset.length)


@dataset_op
def DirectedInterleaveDataset(
    selector_input_dataset: Variant[Dataset],
    data_input_datasets: Arrays[variant, N],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """For each number from the selector, the next element of that input, if it has one left."""
    inputs = [box.item() for box in data_input_datasets]

    def read(reading: Reading) -> Elements:
        choices = selector_input_dataset.read(reading)
        unfinished = {number: dataset.read(reading.inside(number)) for number, dataset in enumerate(inputs)}

        def step() -> Element | None:
            while unfinished:
                choice = scalar(next(choices), "i", "an int64 scalar")
                require(0 <= choice < len(inputs), f"there is no dataset {choice} among {len(inputs)}")
                if choice in unfinished and (element := next(unfinished[choice], None)):
                    return element
                unfinished.pop(choice, None)
            return None

        return stream(step)

    return Dataset(read)


# Shuffling

_MAX_EPOCHS = 3  # in one buffer


def _shuffled(epochs: Iterator[Elements], capacity: int, words: Iterator[int]) -> Elements:
    """Keep a buffer full, and take a random element of its oldest epoch. Each choice is TensorFlow's."""
    buffer: dict[int, Element] = {}  # by position in the input, from `start` up to `end`
    start = end = 0
    epoch_ends: collections.deque[int] = collections.deque()
    current: Elements | None = iter(())

    def step() -> Element | None:
        nonlocal start, end, current
        while current is not None and len(buffer) < capacity and len(epoch_ends) < _MAX_EPOCHS:
            if (element := next(current, None)) is not None:
                buffer[end], end = element, end + 1
                continue
            if buffer and end not in epoch_ends:
                epoch_ends.append(end)
            current = next(epochs, None)
        if not buffer:
            return None
        chosen = start + next(words) % ((epoch_ends[0] if epoch_ends else end) - start)
        buffer[start], buffer[chosen] = buffer[chosen], buffer[start]
        start += 1
        if epoch_ends and epoch_ends[0] == start:
            epoch_ends.popleft()
        return buffer.pop(start - 1)

    return stream(step)


def _seeds(buffer_size: np.ndarray, seed: np.ndarray, seed2: np.ndarray) -> Position:
    require(buffer_size > 0, "buffer_size must be positive")
    return Stream(int(seed), int(seed2)).position


@dataset_op
def ShuffleDataset(
    input_dataset: Variant[Dataset],
    buffer_size: Scalar[int64],
    seed: Scalar[int64],
    seed2: Scalar[int64],
    *,
    reshuffle_each_iteration: bool = True,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """The elements in a random order, which mixes only those that are within `buffer_size` of each other."""
    origin, capacity = _seeds(buffer_size, seed, seed2), int(buffer_size)

    def read_repeated(reading: Reading, times: int, position: Position = origin) -> Elements:
        return _shuffled(
            _epochs(input_dataset, reading.inside("shuffle"), times, context), capacity, position.words()
        )

    def read_afresh(reading: Reading) -> Elements:
        seeds = reading.state(origin.words)  # each epoch takes the next two
        return read_repeated(reading, 1, Stream(next(seeds), next(seeds)).position)

    if reshuffle_each_iteration:
        return _Reshuffled(read_afresh, input_dataset.length, read_repeated)
    return Dataset(lambda reading: read_repeated(reading, 1), input_dataset.length)


@dataset_op
def ShuffleAndRepeatDataset(
    input_dataset: Variant[Dataset],
    buffer_size: Scalar[int64],
    seed: Scalar[int64],
    seed2: Scalar[int64],
    count: Scalar[int64],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """Several epochs through one buffer, each in another order. Epochs do not mix."""
    shuffled = ShuffleDataset.kernel(
        input_dataset,
        buffer_size,
        seed,
        seed2,
        output_types=output_types,
        output_shapes=output_shapes,
        context=context,
    )
    return Dataset(
        functools.partial(shuffled.read_repeated, times=int(count)),
        _repeated_length(input_dataset.length, int(count)),
    )
