"""Whole pipelines from files to shuffled batches of features."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tensorglass.api.data import transformations
from tensorglass.api.data.dataset import Dataset
from tensorglass.api.data.readers import CsvDataset, TFRecordDataset
from tensorglass.formats import files
from tensorglass.graph import dtypes, literals
from tensorglass.graph.conversion import constant
from tensorglass.graph.dtypes import DType
from tensorglass.ops.parsing import csv
from tensorglass.ops.strings.conversions import number_parser
from tensorglass.ops.strings.elements import as_data, as_text


def _shuffled_epochs(
    dataset: Dataset, epochs: int | None, shuffle: bool, buffer_size: int, seed: int | None
) -> Dataset:
    dataset = dataset.shuffle(buffer_size, seed) if shuffle else dataset
    return dataset if epochs == 1 else dataset.repeat(epochs)


def _labelled(features: dict[str, Any], label: str | None) -> Any:
    if label is None:
        return features
    if label not in features:
        raise ValueError(f"the label '{label}' is not among the features")
    return type(features)((key, value) for key, value in features.items() if key != label), features[label]


def make_batched_features_dataset(
    file_pattern: Any,
    batch_size: int,
    features: Mapping[str, Any],
    reader: Any = TFRecordDataset,
    label_key: str | None = None,
    reader_args: Sequence[Any] | None = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    reader_num_threads: int | None = None,
    parser_num_threads: int | None = None,
    sloppy_ordering: bool = False,
    drop_final_batch: bool = False,
) -> Dataset:
    """Batches of parsed Examples, as dicts or, given `label_key`, as (features, label) pairs."""
    names = Dataset.list_files(file_pattern, shuffle, shuffle_seed)
    records = names.apply(
        transformations.parallel_interleave(
            lambda name: reader(name, *(reader_args or ())), reader_num_threads or 1, sloppy=sloppy_ordering
        )
    )
    if isinstance(records.element_spec, tuple):
        records = records.map(lambda key, value: value)
    records = _shuffled_epochs(records, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    batches = records.batch(batch_size, drop_final_batch or num_epochs is None)
    parsed = batches.apply(transformations.parse_example_dataset(features, parser_num_threads or 2))
    return parsed.map(lambda batch: _labelled(batch, label_key)).prefetch(prefetch_buffer_size)


def read_batch_features(
    file_pattern: Any,
    batch_size: int,
    features: Mapping[str, Any],
    reader: Any = TFRecordDataset,
    reader_args: Sequence[Any] | None = None,
    randomize_input: bool = True,
    num_epochs: int | None = None,
    capacity: int = 10000,
) -> dict[str, Any]:
    """The next batch of `make_batched_features_dataset`."""
    dataset = make_batched_features_dataset(
        file_pattern, batch_size, features, reader, None, reader_args, num_epochs, randomize_input, capacity
    )
    return dataset.make_one_shot_iterator().get_next()


def _narrowest_dtype(fields: list[bytes]) -> DType:
    """The first type that every field can be read as."""
    for dtype in (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64):
        with contextlib.suppress(ValueError):
            numbers = list(map(number_parser(dtype), fields))
            if numbers and (dtype is not dtypes.float32 or max(map(abs, numbers)) < float(dtype.max)):
                return dtype
    return dtypes.string


def _selection(names: Sequence[str], wanted: Sequence[Any] | None) -> list[int]:
    if wanted is None:
        return list(range(len(names)))
    if unknown := [one for one in wanted if one not in names and one not in range(len(names))]:
        raise ValueError(f"there are no columns {unknown}")
    return sorted(one if isinstance(one, int) else names.index(one) for one in wanted)


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[Any] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
) -> Dataset:
    """Batches of CSV records, as dicts by column.

    Names come from the header and types from the first rows, unless given.
    """
    paths = [
        path
        for pattern in (file_pattern if isinstance(file_pattern, list) else [file_pattern])
        for path in files.matching(pattern)
    ]
    if not paths:
        raise ValueError(f"no file matches {file_pattern}")

    def rows(path: str) -> Iterator[list[bytes]]:
        for record in csv.read_records(path, compression_type or "", use_quote_delim):
            yield csv.split_fields(record, as_data(field_delim), use_quote_delim)

    if column_names is None:
        headers = {tuple(map(as_text, next(rows(path), []))) for path in paths} if header else set()
        if len(headers) != 1 or () in headers:
            raise ValueError("without column_names, all files must start with the same header")
        (column_names,) = headers
    if len(set(column_names)) < len(column_names):
        raise ValueError(f"the column names {list(column_names)} are not distinct")
    columns = _selection(column_names, select_columns)
    if column_defaults is None:
        sample = list(
            itertools.islice(
                (row for path in paths for row in itertools.islice(rows(path), header, None)),
                num_rows_for_inference,
            )
        )
        if uneven := [row for row in sample if len(row) != len(column_names)]:
            raise ValueError(
                f"there are {len(column_names)} columns, but a record has the fields {uneven[0]}"
            )
        types = [
            _narrowest_dtype([row[column] for row in sample if row[column] not in (b"", as_data(na_value))])
            for column in columns
        ]
        column_defaults = [literals.zero(dtype).reshape(1) for dtype in types]
    names = [column_names[column] for column in columns]
    csv.check_selection(columns, len(column_defaults))
    selected = None if select_columns is None else columns

    def read(filename: Any) -> Dataset:
        records = CsvDataset(
            filename,
            column_defaults,
            compression_type,
            None,
            header,
            field_delim,
            use_quote_delim,
            na_value,
            selected,
        )
        return records.apply(transformations.ignore_errors()) if ignore_errors else records

    filenames = _shuffled_epochs(
        Dataset.from_tensor_slices(constant(paths)), 1, shuffle, len(paths), shuffle_seed
    )
    records = filenames.apply(
        transformations.parallel_interleave(read, num_parallel_reads or 1, sloppy=sloppy)
    )
    batches = _shuffled_epochs(records, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed).batch(
        batch_size, num_epochs is None
    )
    return batches.map(
        lambda *values: _labelled(collections.OrderedDict(zip(names, values)), label_name)
    ).prefetch(prefetch_buffer_size)
