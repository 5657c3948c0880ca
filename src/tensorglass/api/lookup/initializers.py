"""Where a static table's entries come from: two tensors, or a text file."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.lookup import tables


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An op that fills every static table of the default graph."""
    initializers = defaults.get_collection(GraphKeys.TABLE_INITIALIZERS)
    return core.group(*initializers, name=name) if initializers else core.no_op(name=name)


class TableInitializerBase:
    """Fills a table whose keys and values have these types."""

    _shared_name = ""  # tables whose initializers give the same name are one table

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)

    def initialize(self, table: Any) -> Operation:
        """The op that fills the table."""
        raise NotImplementedError

    def _check(self, table: Any) -> None:
        if (table.key_dtype, table.value_dtype) != (self.key_dtype, self.value_dtype):
            raise TypeError(f"the table must map {self.key_dtype.name} to {self.value_dtype.name}")


class KeyValueTensorInitializer(TableInitializerBase):
    """Fills a table from a vector of keys and a vector of values."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        with defaults.init_scope():
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self._name = name or "key_value_init"
        super().__init__(self._keys.dtype, self._values.dtype)

    def initialize(self, table: Any) -> Operation:
        self._check(table)
        with defaults.name_scope(self._name, None, [table.resource_handle]):
            op = tables.LookupTableImportV2(table.resource_handle, self._keys, self._values)
        defaults.add_to_collection(GraphKeys.TABLE_INITIALIZERS, op)
        return op


class TextFileIndex:
    """What can stand in place of a column number."""

    WHOLE_LINE = tables.WHOLE_LINE
    LINE_NUMBER = tables.LINE_NUMBER


class TextFileInitializer(TableInitializerBase):
    """Fills a table with one entry for each line of a file, or for each of the first `vocab_size`."""

    def __init__(
        self,
        filename: TensorLike,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("a file name is required")
        for index, dtype in (key_index, self.key_dtype), (value_index, self.value_dtype):
            is_text = dtype is dtypes.string or dtype.is_integer
            if index < tables.WHOLE_LINE or (index == tables.WHOLE_LINE and not is_text):
                raise ValueError(f"column {index} cannot be read as {dtype.name}")
            if index == tables.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"line numbers are int64, not {dtype.name}")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"vocab_size must be positive, not {vocab_size}")
        with defaults.init_scope():
            self._filename = convert_to_tensor(filename, dtypes.string, "asset_path")
        self._layout, self._name = (key_index, value_index, vocab_size or -1, delimiter), name
        self._shared_name = "_".join(
            str(part)
            for part in ("hash_table", filename, vocab_size, key_index, value_index)
            if part is not None
        )

    def initialize(self, table: Any) -> Operation:
        self._check(table)
        with defaults.name_scope(self._name, "text_file_init", [table.resource_handle]):
            op = tables.InitializeTableFromTextFileV2(table.resource_handle, self._filename, *self._layout)
        defaults.add_to_collection(GraphKeys.TABLE_INITIALIZERS, op)
        if (
            not defaults.executing_eagerly() and self._filename.op.type == "Const"
        ):  # a SavedModel takes the file along
            defaults.add_to_collection(GraphKeys.ASSET_FILEPATHS, self._filename)
        return op


class TextFileIdTableInitializer(TextFileInitializer):
    """By default, from each line of a file to its number."""

    def __init__(
        self,
        filename: TensorLike,
        key_column_index: int = tables.WHOLE_LINE,
        value_column_index: int = tables.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = "text_file_id_table_init",
        key_dtype: Any = dtypes.string,
    ) -> None:
        super().__init__(
            filename,
            key_dtype,
            key_column_index,
            dtypes.int64,
            value_column_index,
            vocab_size,
            delimiter,
            name,
        )


class TextFileStringTableInitializer(TextFileInitializer):
    """By default, from the number of each line of a file to the line."""

    def __init__(
        self,
        filename: TensorLike,
        key_column_index: int = tables.LINE_NUMBER,
        value_column_index: int = tables.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = "text_file_string_table_init",
    ) -> None:
        super().__init__(
            filename,
            dtypes.int64,
            key_column_index,
            dtypes.string,
            value_column_index,
            vocab_size,
            delimiter,
            name,
        )
