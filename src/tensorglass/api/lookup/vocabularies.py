"""Tables between words and their numbers, with hash buckets for words outside the vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorglass.api.lookup.initializers import (
    KeyValueTensorInitializer,
    TableInitializerBase,
    TextFileIdTableInitializer,
    TextFileStringTableInitializer,
)
from tensorglass.api.lookup.tables import LookupInterface, StaticHashTable
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, searching, shaping
from tensorglass.ops.lookup.tables import LINE_NUMBER, WHOLE_LINE
from tensorglass.ops.math import arithmetic, casts, logic
from tensorglass.ops.strings import conversions, hashing


class HasherSpec(NamedTuple):
    """Which hash picks a bucket: "fasthash", "legacy", or "stronghash" with a key."""

    hasher: str
    key: Sequence[int] | None


FastHashSpec = HasherSpec("fasthash", None)


class StrongHashSpec(HasherSpec):
    """SipHash, with a key of two numbers."""

    def __new__(cls, key: Sequence[int]) -> StrongHashSpec:
        if len(key) != 2:
            raise ValueError("the key must be two numbers")
        return super().__new__(cls, "stronghash", key)


def _stored_dtype(key_dtype: DType) -> DType:
    """Integer keys of any width are stored as int64."""
    if not key_dtype.is_integer and key_dtype is not dtypes.string:
        raise TypeError(f"keys must be integers or strings, not {key_dtype.name}")
    return dtypes.int64 if key_dtype.is_integer else dtypes.string


class IdTableWithHashBuckets(LookupInterface):
    """A table of ids, where an unknown key gets one of `num_oov_buckets` further ids, by its hash."""

    def __init__(
        self,
        table: StaticHashTable | None,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FastHashSpec,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        super().__init__(key_dtype or (table.key_dtype if table else dtypes.string), dtypes.int64)
        stored = _stored_dtype(self.key_dtype)
        if table is None and num_oov_buckets <= 0:
            raise ValueError("without a table, num_oov_buckets must be positive")
        if table and (table.key_dtype, table.value_dtype) != (stored, dtypes.int64):
            raise TypeError(f"the table must map {stored.name} to int64")
        if not isinstance(hasher_spec, HasherSpec):
            raise TypeError(f"hasher_spec must be a HasherSpec, not {hasher_spec!r}")
        self._table, self._buckets, self._hasher = table, num_oov_buckets, hasher_spec
        self.name = (name or (table.name if table else "hash_bucket")).rstrip("/").rpartition("/")[2]
        self.resource_handle = table and table.resource_handle

    @property
    def initializer(self) -> Any:
        return self._table.initializer if self._table else core.no_op()

    init = initializer

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids, those of the buckets included."""
        with defaults.name_scope(name, f"{self.name}_Size"):
            return (self._table.size() if self._table else convert_to_tensor(0, dtypes.int64)) + self._buckets

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The id of each key."""
        return self._for_values(keys, lambda dense: self._ids(dense, name))

    def _ids(self, keys: TensorLike, name: str | None) -> Tensor:
        keys = casts.cast(convert_to_tensor(keys, self.key_dtype), _stored_dtype(self.key_dtype))
        if self._table and not self._buckets:
            return self._table.lookup(keys, name)
        with defaults.name_scope(name, f"{self.name}_Lookup"):
            buckets = self._bucket_of(conversions.as_string(keys) if keys.dtype.is_integer else keys)
            if self._table is None:
                return buckets
            ids = self._table.lookup(keys)
            buckets = arithmetic.add(buckets, self._table.size())
            return searching.where_v2(logic.not_equal(ids, self._table.default_value), ids, buckets)

    def _bucket_of(self, words: Tensor) -> Tensor:
        if self._hasher.hasher == "stronghash":
            return hashing.StringToHashBucketStrong(words, self._buckets, self._hasher.key, "hash_bucket")
        plain = {"fasthash": hashing.StringToHashBucketFast, "legacy": hashing.StringToHashBucket}
        if self._hasher.hasher not in plain:
            raise ValueError(f"there is no hasher named {self._hasher.hasher!r}")
        return plain[self._hasher.hasher](words, self._buckets, "hash_bucket")


class StaticVocabularyTable(IdTableWithHashBuckets):
    """A static table of ids, with hash buckets for the keys that it lacks."""

    def __init__(
        self,
        initializer: TableInitializerBase | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError("num_oov_buckets must be positive")
        super().__init__(
            None if initializer is None else StaticHashTable(initializer, -1),
            num_oov_buckets,
            FastHashSpec,
            name,
            lookup_key_dtype,
        )


def _with_buckets(table: StaticHashTable, count: int, hasher: HasherSpec, key_dtype: DType) -> Any:
    if count < 0:
        raise ValueError("num_oov_buckets cannot be negative")
    return IdTableWithHashBuckets(table, count, hasher, key_dtype=key_dtype) if count else table


def index_table_from_file(
    vocabulary_file: TensorLike = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: TensorLike = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: DType = dtypes.string,
    name: str | None = None,
    key_column_index: int = WHOLE_LINE,
    value_column_index: int = LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    """A table from each line of a file to its number."""
    with defaults.name_scope(name, "string_to_index"), defaults.name_scope(None, "hash_table"):
        initializer = TextFileIdTableInitializer(
            vocabulary_file,
            key_column_index,
            value_column_index,
            vocab_size,
            delimiter,
            "table_init",
            _stored_dtype(key_dtype),
        )
        return _with_buckets(
            StaticHashTable(initializer, default_value), num_oov_buckets, hasher_spec, key_dtype
        )


def _positions(vocabulary: Tensor) -> Tensor:
    return casts.cast(filling.range(shaping.size(vocabulary)), dtypes.int64)


def index_table_from_tensor(
    vocabulary_list: TensorLike,
    num_oov_buckets: int = 0,
    default_value: TensorLike = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: DType = dtypes.string,
    name: str | None = None,
) -> Any:
    """A table from each word of a vector to its position."""
    with defaults.name_scope(name, "string_to_index"):
        words = convert_to_tensor(vocabulary_list)
        if _stored_dtype(words.dtype.base_dtype) is not _stored_dtype(dtype):
            raise ValueError(f"the vocabulary must be {dtype.name}, not {words.dtype.name}")
        ids = _positions(words)
        with defaults.name_scope(None, "hash_table"):
            initializer = KeyValueTensorInitializer(
                casts.cast(words, _stored_dtype(dtype)), ids, name="table_init"
            )
            return _with_buckets(
                StaticHashTable(initializer, default_value), num_oov_buckets, hasher_spec, dtype
            )


def index_to_string_table_from_file(
    vocabulary_file: TensorLike,
    vocab_size: int | None = None,
    default_value: TensorLike = "UNK",
    name: str | None = None,
    key_column_index: int = LINE_NUMBER,
    value_column_index: int = WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    """A table from the number of each line of a file to the line."""
    with defaults.name_scope(name, "index_to_string"):
        initializer = TextFileStringTableInitializer(
            vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter, "table_init"
        )
        return StaticHashTable(initializer, default_value)


def index_to_string_table_from_tensor(
    vocabulary_list: TensorLike, default_value: TensorLike = "UNK", name: str | None = None
) -> StaticHashTable:
    """A table from each position in a vector to its word."""
    with defaults.name_scope(name, "index_to_string"):
        words = convert_to_tensor(vocabulary_list, dtypes.string)
        return StaticHashTable(
            KeyValueTensorInitializer(_positions(words), words, name="table_init"), default_value
        )


# `tf.contrib.lookup` calls the vocabulary `mapping`.


def index_table_from_mapping(
    mapping: TensorLike,
    num_oov_buckets: int = 0,
    default_value: TensorLike = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: DType = dtypes.string,
    name: str | None = None,
) -> Any:
    """A table from each word of a vector to its position."""
    return index_table_from_tensor(mapping, num_oov_buckets, default_value, hasher_spec, dtype, name)


def index_to_string_table_from_mapping(
    mapping: TensorLike, default_value: TensorLike = "UNK", name: str | None = None
) -> StaticHashTable:
    """A table from each position in a vector to its word."""
    return index_to_string_table_from_tensor(mapping, default_value, name)


def string_to_index(
    tensor: TensorLike, mapping: TensorLike, default_value: TensorLike = -1, name: str | None = None
) -> Tensor:
    """The position of each word in `mapping`, through a new table."""
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: TensorLike, mapping: TensorLike, default_value: TensorLike = "UNK", name: str | None = None
) -> Tensor:
    """The word at each position of `mapping`, through a new table."""
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
