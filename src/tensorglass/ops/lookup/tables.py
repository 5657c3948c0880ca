"""The ops on lookup tables. Those without V2 are the same ops with the handles of older graphs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Handle,
    Resource,
    Scalar,
    Tin,
    Tkey,
    Tkeys,
    Tout,
    Tval,
    Tvalues,
    int64,
    key_dtype,
    string,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.lookup.storage import DenseTable, StaticTable, Table
from tensorglass.ops.parsing.lines import read_lines
from tensorglass.ops.strings.conversions import number_parser
from tensorglass.ops.strings.elements import as_data, as_text

# In place of a column of a text file:
LINE_NUMBER = -1
WHOLE_LINE = -2


def _handle_shape(*keys: Tensor, op: Operation) -> Dims:
    """The handle records the shapes of a key and a value, for the lookups."""
    key = (keys[0].dims, keys[0].dtype) if keys else ((), op.attrs["key_dtype"])
    op.outputs[0].handle_data = [key, (op.attrs.get("value_shape", ()), op.attrs["value_dtype"])]
    return () if op.outputs[0].dtype is dtypes.resource else (2,)


_table_op = op(outputs="table_handle", stateful=True, shape=_handle_shape)


@_table_op
def HashTableV2(
    *,
    container: str = "",
    shared_name: str = "",
    use_node_name_sharing: bool = False,
    key_dtype: DType,
    value_dtype: DType,
    context: Context,
) -> Resource[Table]:
    """A table that is filled once."""
    return context.shared("table", lambda: StaticTable(key_dtype, value_dtype))


@_table_op
def MutableHashTableV2(
    *,
    container: str = "",
    shared_name: str = "",
    use_node_name_sharing: bool = False,
    key_dtype: DType,
    value_dtype: DType,
    context: Context,
) -> Resource[Table]:
    """A table of scalars that can change."""
    return context.shared("table", lambda: Table(key_dtype, value_dtype))


@_table_op
def MutableHashTableOfTensorsV2(
    *,
    container: str = "",
    shared_name: str = "",
    use_node_name_sharing: bool = False,
    key_dtype: DType,
    value_dtype: DType,
    value_shape: Dims = (),
    context: Context,
) -> Resource[Table]:
    """A table of vectors that can change."""
    return context.shared("table", lambda: Table(key_dtype, value_dtype, dims.with_rank(value_shape, 1)))


@_table_op
def MutableDenseHashTableV2(
    empty_key: Array[key_dtype],
    deleted_key: Array[key_dtype],
    *,
    container: str = "",
    shared_name: str = "",
    use_node_name_sharing: bool = False,
    value_dtype: DType,
    value_shape: Dims = (),
    initial_num_buckets: int = 131072,
    max_load_factor: float = 0.8,
    context: Context,
) -> Resource[Table]:
    """A table that can change, whose keys may be vectors. Two keys are reserved as markers."""
    layout = initial_num_buckets, max_load_factor
    return context.shared(
        "table", lambda: DenseTable(empty_key, deleted_key, value_dtype, value_shape or (), *layout)
    )


@op(outputs="values", stateful=True)
def LookupTableFindV2(
    table_handle: Resource[Table], keys: Array[Tin], default_value: Array[Tout]
) -> Array[Tout]:
    """The value of each key, or the default."""
    return table_handle.find(keys, default_value)


@LookupTableFindV2.shape_rule
def _found_shape(table_handle: Tensor, keys: Tensor, default_value: Tensor) -> Dims:
    key_shape = table_handle.handle_data[0][0] if table_handle.handle_data else None
    if keys.dims is None or key_shape is None:
        return None
    return dims.concatenate(keys.dims[: len(keys.dims) - len(key_shape)], default_value.dims)


@op(stateful=True)
def LookupTableInsertV2(table_handle: Resource[Table], keys: Array[Tin], values: Array[Tout]) -> None:
    """Add entries, or replace those with the same keys."""
    table_handle.insert(keys, values)


@op(stateful=True)
def LookupTableRemoveV2(table_handle: Resource[Table], keys: Array[Tin]) -> None:
    """Drop the entries that have these keys."""
    table_handle.remove(keys)


@op(outputs="size", stateful=True, shape=scalar_shape)
def LookupTableSizeV2(table_handle: Resource[Table]) -> Array[int64]:
    """The number of entries."""
    return len(table_handle.entries)


@op(outputs="keys values", stateful=True)
def LookupTableExportV2(
    table_handle: Resource[Table], *, Tkeys: DType, Tvalues: DType
) -> tuple[Array[Tkeys], Array[Tvalues]]:
    """All keys, and their values."""
    return table_handle.dump()


@op(stateful=True)
def LookupTableImportV2(table_handle: Resource[Table], keys: Array[Tin], values: Array[Tout]) -> None:
    """Replace all entries."""
    table_handle.load(keys, values)


@op(stateful=True)
def InitializeTableV2(table_handle: Resource[StaticTable], keys: Array[Tkey], values: Array[Tval]) -> None:
    """Fill a static table from two vectors."""
    table_handle.load(keys, values)


@op(stateful=True)
def InitializeTableFromTextFileV2(
    table_handle: Resource[StaticTable],
    filename: Scalar[string],
    *,
    key_index: int,
    value_index: int,
    vocab_size: int = -1,
    delimiter: str = "\t",
    offset: int = 0,
) -> None:
    """Fill a static table with one entry for each line: from its columns, its number or all of it."""
    if table_handle.is_initialized:
        return
    path = as_text(filename.item())
    columns = [(key_index, table_handle.key_dtype), (value_index, table_handle.value_dtype)]
    lines = list(itertools.islice(read_lines(path), None if vocab_size < 0 else vocab_size))
    require(
        len(lines) >= max(vocab_size, 1),
        f"{path} has only {len(lines)} lines, which is too few for the vocabulary",
    )
    if b"" in lines:
        raise ValueError(f"line {lines.index(b'') + 1} of {path} is empty")
    table_handle.initialize(
        zip(*[_column(lines, path, *column, as_data(delimiter), offset) for column in columns])
    )


def _column(
    lines: list[bytes], path: str, index: int, dtype: DType, delimiter: bytes, offset: int
) -> Iterator[Any]:
    require(index != LINE_NUMBER or dtype is dtypes.int64, "line numbers need a table of int64")
    for number, line in enumerate(lines):
        try:
            if index == LINE_NUMBER:
                yield number + offset
            else:
                text = line if index == WHOLE_LINE else line.split(delimiter)[index]
                yield text if dtype is dtypes.string else number_parser(dtype)(text)
        except (IndexError, ValueError):
            raise ValueError(
                f"line {number + 1} of {path} has no {dtype.name} in column {index}: {line[:80]!r}"
            ) from None


# Older graphs


@_table_op
def HashTable(
    *,
    container: str = "",
    shared_name: str = "",
    use_node_name_sharing: bool = False,
    key_dtype: DType,
    value_dtype: DType,
    context: Context,
) -> Handle[Table]:
    """HashTableV2 with an old handle."""
    return HashTableV2.kernel(key_dtype=key_dtype, value_dtype=value_dtype, context=context)


@_table_op
def MutableHashTable(
    *,
    container: str = "",
    shared_name: str = "",
    use_node_name_sharing: bool = False,
    key_dtype: DType,
    value_dtype: DType,
    context: Context,
) -> Handle[Table]:
    """MutableHashTableV2 with an old handle."""
    return MutableHashTableV2.kernel(key_dtype=key_dtype, value_dtype=value_dtype, context=context)


@op(outputs="values", stateful=True, shape=_found_shape, variant_of=LookupTableFindV2)
def LookupTableFind(table_handle: Handle[Table], keys: Array[Tin], default_value: Array[Tout]) -> Array[Tout]:
    """LookupTableFindV2 with an old handle."""
    return LookupTableFindV2.kernel(table_handle, keys, default_value)


@op(stateful=True, variant_of=LookupTableInsertV2)
def LookupTableInsert(table_handle: Handle[Table], keys: Array[Tin], values: Array[Tout]) -> None:
    """LookupTableInsertV2 with an old handle."""
    LookupTableInsertV2.kernel(table_handle, keys, values)


@op(outputs="size", stateful=True, shape=scalar_shape, variant_of=LookupTableSizeV2)
def LookupTableSize(table_handle: Handle[Table]) -> Array[int64]:
    """LookupTableSizeV2 with an old handle."""
    return LookupTableSizeV2.kernel(table_handle)


@op(outputs="keys values", stateful=True, variant_of=LookupTableExportV2)
def LookupTableExport(
    table_handle: Handle[Table], *, Tkeys: DType, Tvalues: DType
) -> tuple[Array[Tkeys], Array[Tvalues]]:
    """LookupTableExportV2 with an old handle."""
    return LookupTableExportV2.kernel(table_handle, Tkeys=Tkeys, Tvalues=Tvalues)


@op(stateful=True, variant_of=LookupTableImportV2)
def LookupTableImport(table_handle: Handle[Table], keys: Array[Tin], values: Array[Tout]) -> None:
    """LookupTableImportV2 with an old handle."""
    LookupTableImportV2.kernel(table_handle, keys, values)


@op(stateful=True, variant_of=InitializeTableV2)
def InitializeTable(table_handle: Handle[StaticTable], keys: Array[Tkey], values: Array[Tval]) -> None:
    """InitializeTableV2 with an old handle."""
    InitializeTableV2.kernel(table_handle, keys, values)


@op(stateful=True, variant_of=InitializeTableFromTextFileV2)
def InitializeTableFromTextFile(
    table_handle: Handle[StaticTable],
    filename: Scalar[string],
    *,
    key_index: int,
    value_index: int,
    vocab_size: int = -1,
    delimiter: str = "\t",
) -> None:
    """InitializeTableFromTextFileV2 with an old handle."""
    InitializeTableFromTextFileV2.kernel(
        table_handle,
        filename,
        key_index=key_index,
        value_index=value_index,
        vocab_size=vocab_size,
        delimiter=delimiter,
    )


not_differentiable(
    LookupTableFind, LookupTableFindV2, LookupTableSize, LookupTableSizeV2, MutableDenseHashTableV2
)
