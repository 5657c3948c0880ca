"""`tf.data.experimental`: more ways to change a dataset, most of them for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.api.data import arguments, specs
from tensorglass.api.data.arguments import counts, flag
from tensorglass.api.data.dataset import Dataset, DatasetSpec, Function, inner_spec
from tensorglass.api.data.tracing import Traced, stable_reduction
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks
from tensorglass.ops.array import gathering, shaping
from tensorglass.ops.data import batching, iterators, mapping, ordering
from tensorglass.ops.math import casts, reductions
from tensorglass.ops.parsing.features import parse_example

Transformation = Callable[[Dataset], Dataset]

INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2
_KEY = specs.TensorSpec((), dtypes.int64)


def cardinality(dataset: Dataset) -> Tensor:
    """The number of elements, or INFINITE_CARDINALITY, or UNKNOWN_CARDINALITY."""
    return iterators.DatasetCardinality(dataset._variant_tensor)


def get_single_element(dataset: Dataset) -> Any:
    """The only element, without an iterator."""
    tensors = iterators.DatasetToSingleElement(dataset._variant_tensor, **specs.attrs(dataset.element_spec))
    return specs.decode(dataset.element_spec, tensors)


def to_variant(dataset: Dataset) -> Tensor:
    """The tensor that stands for a dataset."""
    return dataset._variant_tensor


def from_variant(variant: Tensor, structure: Any) -> Dataset:
    """The inverse of `to_variant`."""
    return Dataset(variant, structure)


def shuffle_and_repeat(
    buffer_size: TensorLike, count: TensorLike = None, seed: TensorLike = None
) -> Transformation:
    """Each of `count` epochs in another order, without draining the buffer between them."""

    def apply(dataset: Dataset) -> Dataset:
        size, times = counts(buffer_size=buffer_size, count=-1 if count is None else count)
        return dataset._then(ordering.ShuffleAndRepeatDataset, size, *arguments.seed_pair(seed), times)

    return apply


def ignore_errors() -> Transformation:
    """Drops each element that raises an error."""
    return lambda dataset: dataset._then(ordering.IgnoreErrorsDataset)


def unique() -> Transformation:
    """Drops each element that has come before."""

    def apply(dataset: Dataset) -> Dataset:
        if dataset.output_types not in (dtypes.int32, dtypes.int64, dtypes.string):
            raise TypeError("unique needs elements that are one int32, int64 or string tensor")
        return dataset._then(ordering.UniqueDataset)

    return apply


def take_while(predicate: Function) -> Transformation:
    """Ends at the first element for which `predicate` is false."""

    def apply(dataset: Dataset) -> Dataset:
        test = Traced(predicate, dataset.element_spec, "take_while").returning(dtypes.bool)
        return dataset._then(mapping.TakeWhileDataset, test.captured, test.reference)

    return apply


def enumerate_dataset(start: TensorLike = 0) -> Transformation:
    """`Dataset.enumerate`."""
    return lambda dataset: dataset.enumerate(start)


def unbatch() -> Transformation:
    """`Dataset.unbatch`."""
    return Dataset.unbatch


def prefetch_to_device(device: str, buffer_size: TensorLike = None) -> Transformation:
    """`Dataset.prefetch`. Elements stay in the host's memory until an op on a device reads them."""
    return lambda dataset: dataset.prefetch(buffer_size)


def assert_element_shape(expected_shapes: Any) -> Transformation:
    """Adds to the static shapes of the elements, and checks each element against them."""

    def apply(dataset: Dataset) -> Dataset:
        shapes = specs.matching(dataset.element_spec, expected_shapes)
        return dataset.map(
            lambda *element: specs.packed(
                dataset.element_spec, list(map(shaping.ensure_shape, specs.leaves(element), shapes))
            )
        )

    return apply


def scan(initial_state: Any, scan_func: Function) -> Transformation:
    """A map with a state: `scan_func(state, element)` returns the next state and the new element."""

    def new_state(result: Any) -> Any:
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("the function given to scan must return a state and an element")
        return result[0]

    def apply(dataset: Dataset) -> Dataset:
        state = specs.normalized(initial_state)
        f, _ = stable_reduction(scan_func, specs.spec_of(state), dataset.element_spec, "scan", new_state)
        return dataset._then(
            mapping.ScanDataset, specs.encode(state), f.captured, f.reference, spec=f.result_spec[1]
        )

    return apply


def Counter(start: TensorLike = 0, step: TensorLike = 1, dtype: Any = dtypes.int64) -> Dataset:
    """Numbers `step` apart, without end."""
    with defaults.name_scope("counter"):
        first, stride = convert_to_tensor(start, dtype, "start"), convert_to_tensor(step, dtype, "step")
        return Dataset.from_tensors(0).repeat().apply(scan(first, lambda state, _: (state + stride, state)))


def parallel_interleave(
    map_func: Function,
    cycle_length: TensorLike,
    block_length: TensorLike = 1,
    sloppy: TensorLike = False,
    buffer_output_elements: TensorLike = None,
    prefetch_input_elements: TensorLike = None,
) -> Transformation:
    """`Dataset.interleave`, with a thread for each dataset that is open."""

    def apply(dataset: Dataset) -> Dataset:
        f = Traced(map_func, dataset.element_spec, "parallel_interleave")
        lengths = counts(cycle_length=cycle_length, block_length=block_length)
        is_sloppy = flag(sloppy, "sloppy")
        buffers = counts(
            buffer_output_elements=2 * block_length
            if buffer_output_elements is None
            else buffer_output_elements,
            prefetch_input_elements=2 * cycle_length
            if prefetch_input_elements is None
            else prefetch_input_elements,
        )
        return dataset._then(
            mapping.ParallelInterleaveDataset,
            f.captured,
            *lengths,
            is_sloppy,
            *buffers,
            f.reference,
            spec=inner_spec(f),
        )

    return apply


def sloppy_interleave(
    map_func: Function, cycle_length: TensorLike, block_length: TensorLike = 1
) -> Transformation:
    """`parallel_interleave` that allows any order."""
    return parallel_interleave(map_func, cycle_length, block_length, sloppy=True)


def parse_example_dataset(features: Mapping[str, Any], num_parallel_calls: TensorLike = 1) -> Transformation:
    """Parses each vector of serialized Examples into a dict of tensors."""
    return lambda dataset: dataset.map(lambda batch: parse_example(batch, features), num_parallel_calls)


# Batches


def map_and_batch(
    map_func: Function,
    batch_size: TensorLike,
    num_parallel_batches: TensorLike = None,
    drop_remainder: TensorLike = False,
    num_parallel_calls: TensorLike = None,
) -> Transformation:
    """A parallel map, and then batches of its results."""
    if num_parallel_calls is None:
        num_parallel_calls = batch_size if num_parallel_batches is None else batch_size * num_parallel_batches
    elif num_parallel_batches is not None:
        raise ValueError("give num_parallel_batches or num_parallel_calls, not both")

    def apply(dataset: Dataset) -> Dataset:
        f = Traced(map_func, dataset.element_spec, "map_and_batch")
        size, calls, drop = (
            *counts(batch_size=batch_size, num_parallel_calls=num_parallel_calls),
            flag(drop_remainder),
        )
        spec = specs.batched(f.result_spec, arguments.static_batch_size(size, drop))
        return dataset._then(
            mapping.MapAndBatchDataset, f.captured, size, calls, drop, f.reference, spec=spec
        )

    return apply


def batch_and_drop_remainder(batch_size: TensorLike) -> Transformation:
    """`Dataset.batch` with only whole batches."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: TensorLike, padded_shapes: Any, padding_values: Any = None
) -> Transformation:
    """`Dataset.padded_batch` with only whole batches."""
    return lambda dataset: dataset.padded_batch(
        batch_size, padded_shapes, padding_values, drop_remainder=True
    )


def dense_to_sparse_batch(batch_size: TensorLike, row_shape: Any) -> Transformation:
    """Batches tensors of different shapes, up to `row_shape`, as one SparseTensor."""

    def apply(dataset: Dataset) -> Dataset:
        if not isinstance(dataset.element_spec, specs.TensorSpec):
            raise TypeError("dense_to_sparse_batch needs elements that are one tensor")
        shape = arguments.partial_shape(row_shape)
        spec = specs.SparseTensorSpec(dims.concatenate((None,), known_dims(shape)), dataset.output_types)
        return dataset._then(batching.DenseToSparseBatchDataset, batch_size, shape, spec=spec)

    return apply


def sliding_window_batch(
    window_size: TensorLike,
    stride: TensorLike = None,
    window_shift: TensorLike = None,
    window_stride: TensorLike = 1,
) -> Transformation:
    """Batches of `window_size` elements that begin `window_shift` apart."""
    shift = shaping.either("window_shift", window_shift, "stride", stride)

    def apply(dataset: Dataset) -> Dataset:
        layout = counts(
            window_size=window_size, window_shift=1 if shift is None else shift, window_stride=window_stride
        )
        return dataset._then(
            batching.SlidingWindowDataset, *layout, spec=specs.batched(dataset.element_spec, None)
        )

    return apply


# Grouping by a key


def _key_function(function: Function, element_spec: Any, name: str) -> Traced:
    return Traced(
        lambda *args: convert_to_tensor(function(*args), dtypes.int64), element_spec, name
    ).returning(dtypes.int64)


def group_by_window(
    key_func: Function,
    reduce_func: Function,
    window_size: TensorLike = None,
    window_size_func: Function | None = None,
) -> Transformation:
    """Collects elements with equal keys. `reduce_func(key, window)` makes a dataset of each full window."""
    if (window_size is None) == (window_size_func is None):
        raise ValueError("give either window_size or window_size_func")

    def apply(dataset: Dataset) -> Dataset:
        keying = _key_function(key_func, dataset.element_spec, "group_by_window")
        reducing = Traced(reduce_func, (_KEY, DatasetSpec(dataset.element_spec)), "group_by_window")
        sizing = _key_function(window_size_func or (lambda key: window_size), _KEY, "group_by_window")
        return _grouped(
            dataset, mapping.GroupByWindowDataset, [keying, reducing, sizing], inner_spec(reducing)
        )

    return apply


def _grouped(dataset: Dataset, definition: Any, functions: list[Traced], spec: Any) -> Dataset:
    return dataset._then(
        definition, *[f.captured for f in functions], *[f.reference for f in functions], spec=spec
    )


class Reducer(NamedTuple):
    """A reduction: from a key to a state, from that and an element to a state, and from that to a result."""

    init_func: Function
    reduce_func: Function
    finalize_func: Function


def group_by_reducer(key_func: Function, reducer: Reducer) -> Transformation:
    """One element for each key: the reduction of all elements that have it."""

    def apply(dataset: Dataset) -> Dataset:
        name = "group_by_reducer"
        keying = _key_function(key_func, dataset.element_spec, name)
        beginning = Traced(reducer.init_func, _KEY, name)
        reducing, state = stable_reduction(
            reducer.reduce_func, beginning.result_spec, dataset.element_spec, name, lambda result: result
        )
        finishing = Traced(reducer.finalize_func, state, name)
        return _grouped(
            dataset,
            mapping.GroupByReducerDataset,
            [keying, beginning, reducing, finishing],
            finishing.result_spec,
        )

    return apply


def reduce_dataset(dataset: Dataset, reducer: Reducer) -> Any:
    """The reduction of all elements. As in TensorFlow, the reducer's `finalize_func` is not applied."""
    return dataset.reduce(reducer.init_func(constant(0, dtypes.int64)), reducer.reduce_func)


def bucket_by_sequence_length(
    element_length_func: Function,
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Transformation:
    """Padded batches of elements whose lengths lie between the same two boundaries."""
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError("there must be one more batch size than there are boundaries")
    with defaults.name_scope("bucket_by_seq_length"):
        batch_sizes = constant(bucket_batch_sizes, dtypes.int64)

    def bucket_of(*element: Any) -> Tensor:
        length = casts.cast(element_length_func(*element), dtypes.int64)
        return reductions.reduce_sum(casts.cast(length >= list(bucket_boundaries), dtypes.int64))

    def batched(bucket: Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(batch_sizes[bucket], drop_remainder)
        given = specs.matching(
            window.element_spec, window.output_shapes if padded_shapes is None else padded_shapes
        )
        if pad_to_bucket_boundary:
            is_bounded = checks.assert_less(
                bucket,
                np.int64(len(bucket_boundaries)),
                message="an element is longer than the last boundary",
            )
            with defaults.control_dependencies([is_bounded]):
                longest = gathering.gather(constant(bucket_boundaries, dtypes.int64), bucket) - 1
            given = [[longest if size is None else size for size in as_dims(shape) or ()] for shape in given]
        return window.padded_batch(
            batch_sizes[bucket], specs.packed(window.element_spec, given), padding_values, drop_remainder
        )

    return group_by_window(bucket_of, batched, window_size_func=lambda bucket: batch_sizes[bucket])
