"""Transformations that gather a dataset's elements by a key, to batch or to reduce each group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.api.data import specs
from tensorglass.api.data.dataset import Dataset, DatasetSpec, Function, inner_spec
from tensorglass.api.data.tracing import Traced, stable_reduction
from tensorglass.api.data.transformations import Transformation
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks
from tensorglass.ops.array import gathering
from tensorglass.ops.data import mapping
from tensorglass.ops.math import casts, reductions

_KEY = specs.TensorSpec((), dtypes.int64)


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
