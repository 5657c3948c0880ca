"""Datasets that start a pipeline: from tensors, numbers, functions and files."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from collections.abc import Callable, Iterator

import numpy as np

from tensorglass.formats import records
from tensorglass.graph import dims, errors
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.binding import boxed
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Arrays,
    Scalar,
    Tfinalize_func_args,
    Tinit_func_args,
    Tnext_func_args,
    Toutput_types,
    Tvalues,
    Variant,
    bool as bool_,
    int64,
    output_types,
    string,
)
from tensorglass.graph.state import Context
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
)
from tensorglass.ops.parsing import csv, lines
from tensorglass.ops.random.philox import Stream
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.strings.elements import as_text


@dataset_op
def TensorDataset(components: Arrays[Toutput_types], *, output_shapes: Shapes) -> Variant[Dataset]:
    """One element."""
    return Dataset.of([[kept(array) for array in components]])


@dataset_op
def TensorSliceDataset(components: Arrays[Toutput_types], *, output_shapes: Shapes) -> Variant[Dataset]:
    """One element for each slice along the first axis."""
    arrays = [kept(array) for array in components]
    return Dataset(lambda reading: slices(arrays), _common_length(arrays))


def _common_length(arrays: Element) -> int:
    shapes = [array.shape for array in arrays]
    require(
        all(shapes) and len({shape[0] for shape in shapes}) == 1,
        f"shapes {shapes} must share their first size",
    )
    return shapes[0][0]


def slices(arrays: Element) -> Elements:
    return ([array[row, ...] for array in arrays] for row in range(_common_length(arrays)))


@dataset_op
def SparseTensorSliceDataset(
    indices: Array[int64], values: Array[Tvalues], dense_shape: Array[int64]
) -> Variant[Dataset]:
    """The indices, values and shape of each slice of an ordered sparse tensor."""
    coordinates.check(indices, values, dense_shape)
    coordinates.check_ordered(indices)
    indices, values, dense_shape = kept(indices), kept(values), kept(dense_shape)
    edges = itertools.pairwise(np.searchsorted(indices[:, 0], np.arange(dense_shape[0] + 1)))
    return Dataset.of([[indices[start:end, 1:], values[start:end], dense_shape[1:]] for start, end in edges])


@dataset_op
def RangeDataset(
    start: Scalar[int64],
    stop: Scalar[int64],
    step: Scalar[int64],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """The numbers of Python's `range`."""
    numbers = range(int(start), int(stop), int(step))
    length = max(-((numbers.start - numbers.stop) // numbers.step), 0)
    return Dataset(lambda reading: ([np.array(number, np.int64)] for number in numbers), length)


@dataset_op
def RandomDataset(
    seed: Scalar[int64], seed2: Scalar[int64], *, output_types: DTypes, output_shapes: Shapes
) -> Variant[Dataset]:
    """Random 32-bit numbers, without end."""
    seeds = int(seed), int(seed2)
    return Dataset(
        lambda reading: ([np.array(word, np.int64)] for word in Stream(*seeds).position.words()), math.inf
    )


@dataset_op
def GeneratorDataset(
    init_func_other_args: Arrays[Tinit_func_args],
    next_func_other_args: Arrays[Tnext_func_args],
    finalize_func_other_args: Arrays[Tfinalize_func_args],
    *,
    init_func: FunctionRef,
    next_func: FunctionRef,
    finalize_func: FunctionRef,
    output_types: DTypes,
    output_shapes: Shapes,
    context: Context,
) -> Variant[Dataset]:
    """What `next_func` makes of the state that `init_func` gave, until it raises OutOfRangeError."""
    begin = Closure(init_func, init_func_other_args, context)
    advance = Closure(next_func, next_func_other_args, context)
    finish = Closure(finalize_func, finalize_func_other_args, context)

    def read(reading: Reading) -> Elements:
        state = begin.start(reading)([])
        try:
            yield from mapped(advance.start(reading), itertools.repeat(state))
        finally:
            with contextlib.suppress(errors.CancelledError):
                finish.start(reading)(state)

    return Dataset(read)


# Files


def _from_files(filenames: np.ndarray, read_file: Callable[[str], Elements]) -> Dataset:
    """The elements of each file in turn. An error ends only the file that has it."""
    dims.at_most(filenames.shape, 1)
    paths = [as_text(name) for name in filenames.flat]
    return Dataset(lambda reading: flattened(map(read_file, paths)))


def _as_elements(strings: Iterator[bytes]) -> Elements:
    return ([boxed(data)] for data in strings)


@dataset_op
def TextLineDataset(
    filenames: Array[string], compression_type: Scalar[string], buffer_size: Scalar[int64]
) -> Variant[Dataset]:
    """The lines of text files."""
    compression = as_text(compression_type.item())
    return _from_files(filenames, lambda path: _as_elements(lines.read_lines(path, compression)))


@dataset_op
def TFRecordDataset(
    filenames: Array[string], compression_type: Scalar[string], buffer_size: Scalar[int64]
) -> Variant[Dataset]:
    """The records of TFRecord files."""
    compression = as_text(compression_type.item())
    return _from_files(filenames, lambda path: _as_elements(records.read(path, compression)))


@dataset_op
def FixedLengthRecordDatasetV2(
    filenames: Array[string],
    header_bytes: Scalar[int64],
    record_bytes: Scalar[int64],
    footer_bytes: Scalar[int64],
    buffer_size: Scalar[int64],
    compression_type: Scalar[string],
) -> Variant[Dataset]:
    """Records of one length, between each file's header and footer."""
    header = int(header_bytes)
    size = int(record_bytes)
    footer = int(footer_bytes)
    compression = as_text(compression_type.item())
    require(size > 0 and min(header, footer) >= 0, "record_bytes must be positive, and no length negative")

    def read_records(path: str) -> Iterator[bytes]:
        with lines.opened(path, compression) as file:
            body = file.seek(0, os.SEEK_END) - header - footer
            require(
                body >= 0 and body % size == 0, f"the {body} bytes in {path} are not whole records of {size}"
            )
            file.seek(header)
            yield from (file.read(size) for _ in range(body // size))

    return _from_files(filenames, lambda path: _as_elements(read_records(path)))


@dataset_op
def FixedLengthRecordDataset(
    filenames: Array[string],
    header_bytes: Scalar[int64],
    record_bytes: Scalar[int64],
    footer_bytes: Scalar[int64],
    buffer_size: Scalar[int64],
) -> Variant[Dataset]:
    """FixedLengthRecordDatasetV2 without compression."""
    return FixedLengthRecordDatasetV2.kernel(
        filenames, header_bytes, record_bytes, footer_bytes, buffer_size, boxed(b"")
    )


@dataset_op
def CSVDataset(
    filenames: Array[string],
    compression_type: Scalar[string],
    buffer_size: Scalar[int64],
    header: Scalar[bool_],
    field_delim: Scalar[string],
    use_quote_delim: Scalar[bool_],
    na_value: Scalar[string],
    select_cols: Array[int64],
    record_defaults: Arrays[output_types],
    *,
    output_types: DTypes,
    output_shapes: Shapes,
) -> Variant[Dataset]:
    """The fields of each record of CSV files."""
    compression, has_header = as_text(compression_type.item()), bool(header)
    layout = csv.Layout(
        field_delim.item(),
        bool(use_quote_delim),
        na_value.item(),
        select_cols.tolist(),
        list(map(kept, record_defaults)),
    )

    def read_file(path: str) -> Elements:
        def parsed(numbered: tuple[int, bytes]) -> Element:
            try:
                return [column.reshape(()) for column in layout.columns([numbered[1]])]
            except ValueError as error:
                raise ValueError(f"record {numbered[0]} of {path}: {error}") from None

        return map(
            parsed,
            itertools.islice(
                enumerate(csv.read_records(path, compression, layout.has_quotes), 1), has_header, None
            ),
        )

    return _from_files(filenames, read_file)
