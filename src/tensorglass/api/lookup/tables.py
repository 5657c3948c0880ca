"""The table classes: static and mutable."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.lookup.initializers import TableInitializerBase
from tensorglass.api.saving.saveables import SaveableObject, SaveSpec
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.lookup import tables


class LookupInterface:
    """A map from keys to values that lives in a session."""

    name: str
    resource_handle: Any

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries."""
        with defaults.name_scope(name, f"{self.name}_Size", [self.resource_handle]):
            return tables.LookupTableSizeV2(self.resource_handle)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key."""
        raise NotImplementedError

    def _for_values(self, keys: Any, find: Callable[[TensorLike], Tensor]) -> Any:
        """Apply `find` to dense keys, or to the values of sparse ones."""
        is_typed = isinstance(keys, (Operand, SparseTensor))
        if is_typed and keys.dtype.base_dtype is not self.key_dtype:
            raise TypeError(f"the keys must be {self.key_dtype.name}, not {keys.dtype.base_dtype.name}")
        return (
            SparseTensor(keys.indices, find(keys.values), keys.dense_shape)
            if isinstance(keys, SparseTensor)
            else find(keys)
        )

    def _adopt(self, handle: Tensor, name: str) -> None:
        self.resource_handle = handle
        self.name = name if defaults.executing_eagerly() else handle.op.name.rpartition("/")[2]


class InitializableLookupTableBase(LookupInterface):
    """A table that an initializer fills once."""

    def __init__(self, default_value: TensorLike, initializer: TableInitializerBase) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype)
        with defaults.init_scope():
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
            self.default_value.set_shape(())
            self._create_resource()
            self.initializer = self.init = initializer.initialize(self)

    def _create_resource(self) -> None:
        raise NotImplementedError

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, or the default. Sparse keys give sparse values."""

        def find(dense: TensorLike) -> Tensor:
            with defaults.name_scope(name, f"{self.name}_Lookup", [self.resource_handle, dense]):
                if not isinstance(dense, Operand):
                    dense = convert_to_tensor(dense, self.key_dtype, "keys")
                values = tables.LookupTableFindV2(self.resource_handle, dense, self.default_value)
            values.set_shape(dense.shape)
            return values

        return self._for_values(keys, find)


class StaticHashTable(InitializableLookupTableBase):
    """A table that never changes once it is initialized."""

    def __init__(
        self, initializer: TableInitializerBase, default_value: TensorLike, name: str | None = None
    ) -> None:
        self.name = name or "hash_table"
        self._shared_name = initializer._shared_name or f"hash_table_{uuid.uuid4()}"
        super().__init__(default_value, initializer)

    def _create_resource(self) -> None:
        self._adopt(
            tables.HashTableV2(
                self.key_dtype, self.value_dtype, shared_name=self._shared_name, name=self.name
            ),
            self.name,
        )

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All keys, and their values."""
        with defaults.name_scope(name, f"{self.name}_Export", [self.resource_handle]) as scope:
            keys, values = tables.LookupTableExportV2(
                self.resource_handle, self.key_dtype, self.value_dtype, scope
            )
        return keys, values


class HashTable(StaticHashTable):
    """StaticHashTable, as `tf.contrib.lookup` has it."""

    def __init__(
        self,
        initializer: TableInitializerBase,
        default_value: TensorLike,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        initializer._shared_name = shared_name or initializer._shared_name
        super().__init__(initializer, default_value, name)


class _MutableTable(LookupInterface):
    _default_value: Tensor

    def _create(self, definition: Any, name: str, checkpoint: bool, **arguments: Any) -> None:
        shared_name = f"table_{uuid.uuid4()}" if defaults.executing_eagerly() else ""
        handle = definition(
            value_dtype=self.value_dtype,
            shared_name=shared_name,
            use_node_name_sharing=checkpoint,
            name=name,
            **arguments,
        )
        self._adopt(handle, name)
        if checkpoint and not defaults.executing_eagerly():
            defaults.add_to_collection(GraphKeys.SAVEABLE_OBJECTS, _SaveableTable(self, name))

    def _scope(self, name: str | None, action: str) -> defaults.name_scope:
        return defaults.name_scope(name, f"{self.name}_lookup_table_{action}", [self.resource_handle])

    def lookup(self, keys: TensorLike, name: str | None = None) -> Tensor:
        """The value of each key, or the default."""
        with self._scope(name, "find"):
            return tables.LookupTableFindV2(
                self.resource_handle, convert_to_tensor(keys, self.key_dtype, "keys"), self._default_value
            )

    def insert(self, keys: TensorLike, values: TensorLike, name: str | None = None) -> Operation:
        """An op that adds entries, or replaces those with the same keys."""
        with self._scope(name, "insert"):
            keys = convert_to_tensor(keys, self.key_dtype, "keys")
            values = convert_to_tensor(values, self.value_dtype, "values")
            return tables.LookupTableInsertV2(self.resource_handle, keys, values)

    def remove(self, keys: TensorLike, name: str | None = None) -> Operation:
        """An op that drops the entries with these keys."""
        with self._scope(name, "remove"):
            return tables.LookupTableRemoveV2(
                self.resource_handle, convert_to_tensor(keys, self.key_dtype, "keys")
            )

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All keys, and their values."""
        with self._scope(name, "export_values"):
            keys, values = tables.LookupTableExportV2(self.resource_handle, self.key_dtype, self.value_dtype)
        return keys, values


class MutableHashTable(_MutableTable):
    """A table that can change, and that a Saver saves. Its values are shaped like the default."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: TensorLike,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        self._default_value = convert_to_tensor(default_value, value_dtype)
        if self._default_value.dims == ():
            self._create(tables.MutableHashTableV2, name, checkpoint, key_dtype=key_dtype)
        else:
            self._create(
                tables.MutableHashTableOfTensorsV2,
                name,
                checkpoint,
                key_dtype=key_dtype,
                value_shape=self._default_value.dims,
            )


class DenseHashTable(_MutableTable):
    """A mutable table whose keys are shaped like `empty_key`. That key and `deleted_key` cannot be used."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: TensorLike,
        empty_key: TensorLike,
        deleted_key: TensorLike,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        self._default_value = convert_to_tensor(default_value, value_dtype, "default_value")
        self._create(
            tables.MutableDenseHashTableV2,
            name,
            checkpoint,
            empty_key=convert_to_tensor(empty_key, key_dtype, "empty_key"),
            deleted_key=convert_to_tensor(deleted_key, key_dtype, "deleted_key"),
            value_shape=self._default_value.dims,
            initial_num_buckets=initial_num_buckets,
        )

    insert_or_assign = _MutableTable.insert
    erase = _MutableTable.remove


class _SaveableTable(SaveableObject):
    def __init__(self, table: _MutableTable, name: str) -> None:
        keys, values = table.export()
        super().__init__(
            table, [SaveSpec(keys, "", f"{name}-keys"), SaveSpec(values, "", f"{name}-values")], name
        )

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Operation:
        with defaults.name_scope(None, f"{self.name}_table_restore"):
            return tables.LookupTableImportV2(self.op.resource_handle, *restored_tensors)
