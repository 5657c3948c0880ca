"""Datasets of the records in files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.data import specs, transformations
from tensorglass.api.data.arguments import counts, flag
from tensorglass.api.data.dataset import Dataset
from tensorglass.graph import dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.data import iterators, sources
from tensorglass.ops.parsing import csv

_STRING = specs.TensorSpec((), dtypes.string)
_BUFFER_BYTES = 256 * 1024


def _text(value: TensorLike, name: str) -> Tensor:
    return convert_to_tensor("" if value is None else value, dtypes.string, name)


def _buffer(size: TensorLike) -> Tensor:
    return counts(buffer_size=_BUFFER_BYTES if size is None else size)[0]


class _RecordDataset(Dataset):
    """The records of files, whose names are a tensor or a dataset. Files read in parallel take turns."""

    def __init__(
        self, filenames: Any, num_parallel_reads: TensorLike, open_file: Callable[[Tensor], Tensor]
    ) -> None:
        if not isinstance(filenames, Dataset):
            flat = shaping.reshape(convert_to_tensor(filenames, dtypes.string), [-1], "flat_filenames")
            filenames = Dataset.from_tensor_slices(flat)
        if not _STRING.is_compatible_with(filenames.element_spec):
            raise TypeError(f"file names must be string scalars, not {filenames.element_spec}")

        def read(filename: Tensor) -> Dataset:
            return Dataset(open_file(filename), _STRING)

        if num_parallel_reads is None:
            records = filenames.flat_map(read)
        else:
            records = filenames.apply(transformations.parallel_interleave(read, num_parallel_reads))
        super().__init__(records._variant_tensor, _STRING, [records])


class TextLineDataset(_RecordDataset):
    """The lines of text files, without their ends."""

    def __init__(
        self,
        filenames: Any,
        compression_type: TensorLike = None,
        buffer_size: TensorLike = None,
        num_parallel_reads: TensorLike = None,
    ) -> None:
        def open_file(filename: Tensor) -> Tensor:
            return sources.TextLineDataset(
                filename, _text(compression_type, "compression_type"), _buffer(buffer_size)
            )

        super().__init__(filenames, num_parallel_reads, open_file)


class TFRecordDataset(_RecordDataset):
    """The records of TFRecord files."""

    def __init__(
        self,
        filenames: Any,
        compression_type: TensorLike = None,
        buffer_size: TensorLike = None,
        num_parallel_reads: TensorLike = None,
    ) -> None:
        def open_file(filename: Tensor) -> Tensor:
            return sources.TFRecordDataset(
                filename, _text(compression_type, "compression_type"), _buffer(buffer_size)
            )

        super().__init__(filenames, num_parallel_reads, open_file)


class FixedLengthRecordDataset(_RecordDataset):
    """Records of `record_bytes` each, between each file's header and footer."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: TensorLike,
        header_bytes: TensorLike = None,
        footer_bytes: TensorLike = None,
        buffer_size: TensorLike = None,
        compression_type: TensorLike = None,
        num_parallel_reads: TensorLike = None,
    ) -> None:
        def open_file(filename: Tensor) -> Tensor:
            header, footer = (0 if size is None else size for size in (header_bytes, footer_bytes))
            sizes = counts(header_bytes=header, record_bytes=record_bytes, footer_bytes=footer)
            return sources.FixedLengthRecordDatasetV2(
                filename, *sizes, _buffer(buffer_size), _text(compression_type, "compression_type")
            )

        super().__init__(filenames, num_parallel_reads, open_file)


class CsvDataset(Dataset):
    """A tuple of scalars for each CSV record. A dtype in place of a default makes a column required."""

    def __init__(
        self,
        filenames: TensorLike,
        record_defaults: Sequence[Any],
        compression_type: TensorLike = None,
        buffer_size: TensorLike = None,
        header: TensorLike = False,
        field_delim: TensorLike = ",",
        use_quote_delim: TensorLike = True,
        na_value: TensorLike = "",
        select_cols: Sequence[int] | None = None,
    ) -> None:
        if select_cols is not None:
            csv.check_selection(select_cols, len(record_defaults))
        fallbacks = [
            constant([], one) if isinstance(one, DType) else convert_to_tensor(one) for one in record_defaults
        ]
        handle = sources.CSVDataset(
            _text(filenames, "filenames"),
            _text(compression_type, "compression_type"),
            _buffer(buffer_size),
            flag(header, "header"),
            _text(field_delim, "field_delim"),
            flag(use_quote_delim, "use_quote_delim"),
            _text(na_value, "na_value"),
            *counts(select_cols=[] if select_cols is None else select_cols),
            fallbacks,
            [()] * len(fallbacks),
        )
        super().__init__(handle, tuple(specs.TensorSpec((), one.dtype) for one in fallbacks))


class TFRecordWriter:
    """Writes a whole dataset of strings to a TFRecord file."""

    def __init__(self, filename: TensorLike, compression_type: TensorLike = None) -> None:
        self._target = _text(filename, "filename"), _text(compression_type, "compression_type")

    def write(self, dataset: Dataset) -> Operation:
        """The op that does it."""
        if not isinstance(dataset, Dataset) or not _STRING.is_compatible_with(dataset.element_spec):
            raise TypeError("only a dataset of string scalars can be written")
        return iterators.DatasetToTFRecord(dataset._variant_tensor, *self._target)
