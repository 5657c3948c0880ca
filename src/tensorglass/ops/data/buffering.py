"""Datasets that give the same elements as their input, but sooner."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
from collections.abc import Sequence

from tensorglass.formats import files, records
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Scalar, Variant, int64, string
from tensorglass.graph.state import Context
from tensorglass.ops.data import threads
from tensorglass.ops.data.streams import (
    Dataset,
    DTypes,
    Element,
    Elements,
    Reading,
    Shapes,
    dataset_op,
    kept,
    stream,
)
from tensorglass.ops.parsing import tensors
from tensorglass.ops.strings.elements import as_text


@dataset_op
def PrefetchDataset(
    input_dataset: Variant[Dataset],
    buffer_size: Scalar[int64],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
    slack_period: int = 0,
    legacy_autotune: bool = True,
    context: Context,
) -> Variant[Dataset]:
    """The elements, which a thread makes up to `buffer_size` ahead of their use."""
    if buffer_size == 0:
        return input_dataset
    capacity = threads.tuned(buffer_size)
    return Dataset(
        lambda reading: threads.Ahead(input_dataset.read(reading), capacity, context), input_dataset.length
    )


@dataset_op
def CacheDataset(
    input_dataset: Variant[Dataset], filename: Scalar[string], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """The elements, which are kept once an epoch has been read to its end: in memory, or in a file."""
    path = as_text(filename.item())
    if path:
        return Dataset(
            functools.partial(_through_file, input_dataset, files.local(path) + ".cache", output_types),
            input_dataset.length,
        )
    complete: list[list[Element]] = []

    def read(reading: Reading) -> Elements:
        if complete:
            return iter(complete[0])
        elements = input_dataset.read(reading)
        seen: list[Element] = []

        def step() -> Element | None:
            if (element := next(elements, None)) is None:
                complete.append(seen)
            else:
                seen.append(list(map(kept, element)))
            return element

        return stream(step)

    return Dataset(read, input_dataset.length)


def _through_file(dataset: Dataset, path: str, types: DTypes, reading: Reading) -> Elements:
    """The file has one record for each tensor, and appears only when it is complete."""
    require(
        all(dtype.kind != "h" for dtype in types), "sparse tensors and datasets can be cached only in memory"
    )
    if os.path.exists(path):
        arrays = map(tensors.parsed, records.read(path), itertools.cycle(types))
        yield from map(list, zip(*[arrays] * len(types)))
        return
    with files.replacing(path) as file:
        for element in dataset.read(reading):
            file.writelines(records.frame(tensors.serialized(*part)) for part in zip(element, types))
            yield element


@dataset_op
def OptimizeDataset(
    input_dataset: Variant[Dataset],
    optimizations: Array[string],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
    optimization_configs: Sequence[str] = (),
) -> Variant[Dataset]:
    """Tells earlier stages which of TensorFlow's rewrites apply. Only RepeatDataset's changes a result."""
    names = frozenset(optimizations.flat)
    return Dataset(
        lambda reading: input_dataset.read(dataclasses.replace(reading, optimizations=names)),
        input_dataset.length,
    )


@dataset_op
def ModelDataset(
    input_dataset: Variant[Dataset],
    *,
    algorithm: int = 0,
    cpu_budget: int = 0,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """Its input. TensorFlow tunes the pipeline here; our AUTOTUNE is the number of cores."""
    return input_dataset
