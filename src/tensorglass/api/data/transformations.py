"""`tf.data.experimental`: more ways to change a dataset, most of them for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tensorglass.api.data import arguments, specs
from tensorglass.api.data.arguments import counts, flag
from tensorglass.api.data.dataset import Dataset, Function, inner_spec
from tensorglass.api.data.tracing import Traced, stable_reduction
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.data import batching, iterators, mapping, ordering
from tensorglass.ops.parsing.features import parse_example

Transformation = Callable[[Dataset], Dataset]

INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2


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
