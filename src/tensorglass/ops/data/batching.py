"""Datasets that gather elements into batches and windows, or take batches apart."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.binding import boxed
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, N, Scalar, Toutput_types, Variant, bool as bool_, int64
from tensorglass.ops.array import shaping
from tensorglass.ops.data import sources
from tensorglass.ops.data.streams import (
    Dataset,
    DTypes,
    Element,
    Elements,
    Reading,
    Shapes,
    dataset_op,
    flattened,
    kept,
    stream,
)


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shapes = {array.shape for array in arrays}
    if len(shapes) > 1:
        raise ValueError(f"tensors of shapes {sorted(shapes)[:4]} cannot be batched; see padded_batch")
    return np.stack(arrays) if arrays[0].dtype.hasobject else np.array(arrays)


def batched(
    dataset: Dataset, batch_size: Any, drop_remainder: Any, combine: Callable[[Any], Element] | None = None
) -> Dataset:
    """`combine` makes a batch from each component's list of arrays. By default they are stacked."""
    size, least = int(batch_size), int(batch_size) if drop_remainder else 1
    require(size > 0, "batch_size must be positive")

    def read(reading: Reading) -> Elements:
        elements = dataset.read(reading)

        def step() -> Element | None:
            if len(batch := list(itertools.islice(elements, size))) < least:
                return None
            return combine(zip(*batch)) if combine else [_stacked(column) for column in zip(*batch)]

        return stream(step)

    return Dataset(read, np.floor((dataset.length + size - least) / size))


@dataset_op
def BatchDatasetV2(
    input_dataset: Variant[Dataset],
    batch_size: Scalar[int64],
    drop_remainder: Scalar[bool_],
    *,
    parallel_copy: bool = False,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Consecutive elements, stacked."""
    return batched(input_dataset, batch_size, drop_remainder)


@dataset_op
def BatchDataset(
    input_dataset: Variant[Dataset], batch_size: Scalar[int64], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """BatchDatasetV2 that keeps the last, smaller batch."""
    return batched(input_dataset, batch_size, False)


def _padded(arrays: Sequence[np.ndarray], wanted: list[int], padding: np.ndarray) -> np.ndarray:
    require(
        all(array.ndim == len(wanted) for array in arrays), f"each element must have the rank of {wanted}"
    )
    largest = [max(sizes) for sizes in zip(*[array.shape for array in arrays])]
    shape = [found if size < 0 else size for size, found in zip(wanted, largest)]
    if any(found > size for size, found in zip(shape, largest)):
        raise errors.DataLossError.because(
            f"padding to {wanted} would cut off elements as large as {largest}"
        )
    batch = np.full((len(arrays), *shape), padding)
    for row, array in enumerate(arrays):
        corner: tuple[Any, ...] = (row, *map(slice, array.shape), ...)
        batch[corner] = array
    return batch


@dataset_op
def PaddedBatchDatasetV2(
    input_dataset: Variant[Dataset],
    batch_size: Scalar[int64],
    padded_shapes: Arrays[int64, N],
    padding_values: Arrays[Toutput_types],
    drop_remainder: Scalar[bool_],
    *,
    parallel_copy: bool = False,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Consecutive elements, padded to one shape and stacked. A size of -1 is the largest in the batch."""
    shapes = [shaping.vector(shape, "each padded shape") for shape in padded_shapes]
    paddings = list(map(kept, padding_values))
    return batched(
        input_dataset,
        batch_size,
        drop_remainder,
        lambda columns: list(map(_padded, columns, shapes, paddings)),
    )


@dataset_op
def PaddedBatchDataset(
    input_dataset: Variant[Dataset],
    batch_size: Scalar[int64],
    padded_shapes: Arrays[int64, N],
    padding_values: Arrays[Toutput_types],
    *,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """PaddedBatchDatasetV2 that keeps the last, smaller batch."""
    return PaddedBatchDatasetV2.kernel(
        input_dataset, batch_size, padded_shapes, padding_values, False, output_shapes=output_shapes
    )


@dataset_op
def DenseToSparseBatchDataset(
    input_dataset: Variant[Dataset],
    batch_size: Scalar[int64],
    row_shape: Array[int64],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Consecutive tensors of different shapes, as the slices of one serialized sparse tensor."""
    wanted = shaping.vector(row_shape, "row_shape")

    def combine(columns: Any) -> Element:
        (arrays,) = columns
        is_filled = _padded([np.ones(array.shape, bool) for array in arrays], wanted, np.array(False))
        values = np.concatenate([array.reshape(-1) for array in arrays])
        return [np.fromiter([np.argwhere(is_filled), values, np.array(is_filled.shape)], object, 3)]

    return batched(input_dataset, batch_size, False, combine)


@dataset_op
def UnbatchDataset(
    input_dataset: Variant[Dataset], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """The slices of each element along its first axis."""
    return Dataset(lambda reading: flattened(map(sources.slices, input_dataset.read(reading))))


def _windows(
    dataset: Dataset, size: int, shift: int, stride: int, is_whole: bool, combine: Callable[[Any], np.ndarray]
) -> Dataset:
    require(min(size, shift, stride) > 0, "a window's size, shift and stride must be positive")
    span = (size - 1) * stride + 1
    least = span if is_whole else 1

    def read(reading: Reading) -> Elements:
        elements, passed = dataset.read(reading), 0
        buffer: list[Element] = []

        def step() -> Element | None:
            nonlocal passed
            buffer.extend(itertools.islice(elements, span + passed - len(buffer)))
            del buffer[:passed]
            passed = shift
            return [combine(column) for column in zip(*buffer[::stride])] if len(buffer) >= least else None

        return stream(step)

    return Dataset(read, np.maximum(np.floor((dataset.length - least) / shift) + 1, 0))


@dataset_op
def WindowDataset(
    input_dataset: Variant[Dataset],
    size: Scalar[int64],
    shift: Scalar[int64],
    stride: Scalar[int64],
    drop_remainder: Scalar[bool_],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Runs of elements that begin `shift` apart, with each component's run as a dataset of its own."""
    layout = int(size), int(shift), int(stride), bool(drop_remainder)
    return _windows(input_dataset, *layout, lambda column: boxed(Dataset.of([[array] for array in column])))


@dataset_op
def SlidingWindowDataset(
    input_dataset: Variant[Dataset],
    window_size: Scalar[int64],
    window_shift: Scalar[int64],
    window_stride: Scalar[int64],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Whole runs of elements that begin `window_shift` apart, stacked."""
    return _windows(input_dataset, int(window_size), int(window_shift), int(window_stride), True, _stacked)
