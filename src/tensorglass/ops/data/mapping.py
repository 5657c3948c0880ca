"""Datasets that call a function on each element."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.binding import boxed
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Arrays,
    Scalar,
    Targuments,
    Tfinalize_func_other_arguments,
    Tinit_func_other_arguments,
    Tkey_func_other_arguments,
    Treduce_func_other_arguments,
    Tstate,
    Twindow_size_func_other_arguments,
    Variant,
    bool as bool_,
    int32,
    int64,
)
from tensorglass.graph.state import Context
from tensorglass.ops.data import batching, threads
from tensorglass.ops.data.streams import (
    Closure,
    Dataset,
    DTypes,
    Element,
    Elements,
    Reading,
    Shapes,
    dataset_op,
    flattened,
    kept,
    mapped,
    scalar,
    stream,
)


@dataset_op
def MapDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    use_inter_op_parallelism: bool = True,
    preserve_cardinality: bool = False,
    context: Context,
) -> Variant[Dataset]:
    """The function's result for each element."""
    function = Closure(f, other_arguments, context)
    return Dataset(
        lambda reading: mapped(function.start(reading), input_dataset.read(reading)), input_dataset.length
    )


def _mapped_in_parallel(dataset: Dataset, function: Closure, calls: int, context: Context) -> Dataset:
    def read(reading: Reading) -> Elements:
        return threads.mapped_in_parallel(function.start(reading), dataset.read(reading), calls, context)

    return Dataset(read, dataset.length)


@dataset_op
def ParallelMapDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    num_parallel_calls: Scalar[int32],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    use_inter_op_parallelism: bool = True,
    sloppy: bool = False,
    preserve_cardinality: bool = False,
    context: Context,
) -> Variant[Dataset]:
    """MapDataset, with several calls under way at once."""
    return _mapped_in_parallel(
        input_dataset, Closure(f, other_arguments, context), threads.tuned(num_parallel_calls), context
    )


@dataset_op
def MapAndBatchDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    batch_size: Scalar[int64],
    num_parallel_calls: Scalar[int64],
    drop_remainder: Scalar[bool_],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    preserve_cardinality: bool = False,
    context: Context,
) -> Variant[Dataset]:
    """A parallel map, batched."""
    results = _mapped_in_parallel(
        input_dataset, Closure(f, other_arguments, context), threads.tuned(num_parallel_calls), context
    )
    return batching.batched(results, batch_size, drop_remainder)


def _tested(dataset: Dataset, predicate: Closure, select: Callable[..., Elements]) -> Dataset:
    def read(reading: Reading) -> Elements:
        test = predicate.start(reading)
        return select(lambda element: scalar(test(element), "b", "a bool scalar"), dataset.read(reading))

    return Dataset(read)


@dataset_op
def FilterDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    *,
    predicate: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """The elements that pass a test."""
    return _tested(input_dataset, Closure(predicate, other_arguments, context), filter)


@dataset_op
def TakeWhileDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    *,
    predicate: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """The elements before the first that fails a test."""
    return _tested(input_dataset, Closure(predicate, other_arguments, context), itertools.takewhile)


@dataset_op
def ScanDataset(
    input_dataset: Variant[Dataset],
    initial_state: Arrays[Tstate],
    other_arguments: Arrays[Targuments],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    preserve_cardinality: bool = False,
    context: Context,
) -> Variant[Dataset]:
    """A map whose function also takes a state, and returns the next one first."""
    function, first_state = Closure(f, other_arguments, context), list(map(kept, initial_state))

    def read(reading: Reading) -> Elements:
        call, state = function.start(reading), list(first_state)

        def advanced(element: Element) -> Element:
            results = call(state + element)
            state[:] = results[: len(state)]
            return results[len(state) :]

        return mapped(advanced, input_dataset.read(reading))

    return Dataset(read, input_dataset.length)


# Functions that return datasets


def _inner_streams(elements: Elements, function: Closure, reading: Reading) -> Iterator[Elements]:
    call, numbers = function.start(reading), itertools.count()

    def opened(element: Element) -> Elements:
        return scalar(call(element), "O", "a dataset").read(reading.inside(next(numbers)))

    return map(opened, elements)  # unlike a generator, it goes on after an error


@dataset_op
def FlatMapDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """The elements of the dataset that the function gives for each element, one dataset after another."""
    function = Closure(f, other_arguments, context)
    return Dataset(lambda reading: flattened(_inner_streams(input_dataset.read(reading), function, reading)))


def _in_turns(streams: Iterator[Elements], cycle_length: int, block_length: int) -> Elements:
    """A block from each open stream in turn. One that ends loses its turn, and the next takes its place."""
    places: collections.deque[Elements | None] = collections.deque([None] * cycle_length)
    taken = 0

    def step() -> Element | None:
        nonlocal taken
        while places:
            current = places[0] = places[0] or next(streams, None)
            if current is None:
                places.popleft()
                continue
            element, taken = next(current, None), taken + 1
            if element is None or taken == block_length:
                places[0], taken = None if element is None else current, 0
                places.rotate(-1)
            if element is not None:
                return element
        return None

    return stream(step)


def _interleaved(
    dataset: Dataset, function: Closure, cycle_length: Any, block_length: Any, buffered: int, context: Context
) -> Dataset:
    """If elements are to be `buffered`, each inner dataset is read by a thread of its own."""
    cycle, block = threads.tuned(cycle_length), int(block_length)
    require(block > 0, "block_length must be positive")

    def ahead(inner: Elements) -> Elements:
        return threads.Ahead(inner, buffered, context)

    def read(reading: Reading) -> Elements:
        streams = _inner_streams(dataset.read(reading), function, reading)
        if buffered:
            streams = threads.Ahead(map(ahead, streams), cycle, context)
        return _in_turns(streams, cycle, block)

    return Dataset(read)


@dataset_op
def InterleaveDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    cycle_length: Scalar[int64],
    block_length: Scalar[int64],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """FlatMapDataset, with `cycle_length` datasets open at once that take turns."""
    return _interleaved(
        input_dataset, Closure(f, other_arguments, context), cycle_length, block_length, 0, context
    )


@dataset_op
def ParallelInterleaveDatasetV2(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    cycle_length: Scalar[int64],
    block_length: Scalar[int64],
    num_parallel_calls: Scalar[int64],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    sloppy: bool = False,
    context: Context,
) -> Variant[Dataset]:
    """InterleaveDataset, with its datasets read at the same time."""
    buffered = int(block_length) * threads.tuned(num_parallel_calls)
    return _interleaved(
        input_dataset, Closure(f, other_arguments, context), cycle_length, block_length, buffered, context
    )


@dataset_op
def ParallelInterleaveDataset(
    input_dataset: Variant[Dataset],
    other_arguments: Arrays[Targuments],
    cycle_length: Scalar[int64],
    block_length: Scalar[int64],
    sloppy: Scalar[bool_],
    buffer_output_elements: Scalar[int64],
    prefetch_input_elements: Scalar[int64],
    *,
    f: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """The older parallel interleave. `sloppy` allows any order, so the exact one serves."""
    buffered = threads.tuned(buffer_output_elements)
    return _interleaved(
        input_dataset, Closure(f, other_arguments, context), cycle_length, block_length, buffered, context
    )


# Grouping by a key


@dataset_op
def GroupByWindowDataset(
    input_dataset: Variant[Dataset],
    key_func_other_arguments: Arrays[Tkey_func_other_arguments],
    reduce_func_other_arguments: Arrays[Treduce_func_other_arguments],
    window_size_func_other_arguments: Arrays[Twindow_size_func_other_arguments],
    *,
    key_func: FunctionRef,
    reduce_func: FunctionRef,
    window_size_func: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """Collects elements by key. `reduce_func` makes a dataset of each full window, and last of the rest."""
    keying = Closure(key_func, key_func_other_arguments, context)
    sizing = Closure(window_size_func, window_size_func_other_arguments, context)
    reducing = Closure(reduce_func, reduce_func_other_arguments, context)

    def read(reading: Reading) -> Elements:
        elements, key_of, size_of = input_dataset.read(reading), keying.start(reading), sizing.start(reading)
        windows: dict[int, list[Element]] = {}

        @functools.cache
        def capacity(key: int) -> int:
            size = scalar(size_of([np.array(key, np.int64)]), "i", "an int64 scalar")
            require(size > 0, "a window's size must be positive")
            return size

        def released(key: int) -> Element:
            return [np.array(key, np.int64), boxed(Dataset.of(windows.pop(key)))]

        def next_window() -> Element | None:
            for element in elements:
                key = scalar(key_of(element), "i", "an int64 scalar")
                windows.setdefault(key, []).append(element)
                if len(windows[key]) == capacity(key):
                    return released(key)
            return released(min(windows)) if windows else None

        return flattened(_inner_streams(stream(next_window), reducing, reading))

    return Dataset(read)


@dataset_op
def GroupByReducerDataset(
    input_dataset: Variant[Dataset],
    key_func_other_arguments: Arrays[Tkey_func_other_arguments],
    init_func_other_arguments: Arrays[Tinit_func_other_arguments],
    reduce_func_other_arguments: Arrays[Treduce_func_other_arguments],
    finalize_func_other_arguments: Arrays[Tfinalize_func_other_arguments],
    *,
    key_func: FunctionRef,
    init_func: FunctionRef,
    reduce_func: FunctionRef,
    finalize_func: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """One element for each key, in the order of the keys: the reduction of all that have it."""
    functions = key_func, init_func, reduce_func, finalize_func
    captured = (
        key_func_other_arguments,
        init_func_other_arguments,
        reduce_func_other_arguments,
        finalize_func_other_arguments,
    )
    closures = [Closure(function, values, context) for function, values in zip(functions, captured)]

    def read(reading: Reading) -> Elements:
        key_of, begin, reduce, finish = (closure.start(reading) for closure in closures)
        states: dict[int, Element] = {}
        for element in input_dataset.read(reading):
            key = scalar(key_of(element), "i", "an int64 scalar")
            states[key] = reduce((states.get(key) or begin([np.array(key, np.int64)])) + element)
        yield from (finish(states[key]) for key in sorted(states))

    return Dataset(read)
