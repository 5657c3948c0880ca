"""Categorical columns that turn one raw feature into ids: by hash, by vocabulary, or as they are."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.api.feature_column.base import CategoricalColumn, Features
from tensorglass.api.files import gfile
from tensorglass.api.lookup import vocabularies
from tensorglass.formats import files
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, gathering, searching, shaping
from tensorglass.ops.math import casts, logic
from tensorglass.ops.parsing.features import VarLenFeature
from tensorglass.ops.strings import hashing
from tensorglass.ops.strings.conversions import as_string


def without_blanks(feature: Any, blank: Any = None) -> SparseTensor:
    """A feature as a sparse tensor. In a dense one, "" and -1 mean that there is no value."""
    if isinstance(feature, SparseTensor):
        return feature
    with defaults.name_scope(None, "to_sparse_input", [feature]):
        if blank is None:
            blank = "" if feature.dtype == dtypes.string else -1
        present = logic.not_equal(feature, casts.cast(blank, feature.dtype, name="ignore_value"))
        indices = searching.where_v2(present, name="indices")
        values = gathering.gather_nd(feature, indices, name="values")
        return SparseTensor(indices, values, shaping.shape(feature, "dense_shape", dtypes.int64))


@dataclasses.dataclass(frozen=True)
class KeyedColumn(CategoricalColumn):
    key: str
    dtype: DType

    def __post_init__(self) -> None:
        if not isinstance(self.key, str):
            raise ValueError(f"a feature's key must be a string, not {self.key!r}")
        if not (self.dtype == dtypes.string or self.dtype.is_integer):
            raise ValueError(f"{self.key} must hold strings or integers, not {self.dtype.name}")

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: VarLenFeature(self.dtype)}

    def transform(self, features: Features) -> SparseTensor:
        feature = without_blanks(features[self.key])
        if not (feature.dtype.is_integer if self.dtype.is_integer else feature.dtype == dtypes.string):
            raise ValueError(
                f"the feature {self.key!r} is {feature.dtype.name}, but its column is {self.dtype.name}"
            )
        return SparseTensor(feature.indices, self._ids(feature.values), feature.dense_shape)

    @abc.abstractmethod
    def _ids(self, values: Tensor) -> Tensor:
        """The id of each value."""


@dataclasses.dataclass(frozen=True)
class HashedCategoricalColumn(KeyedColumn):
    hash_bucket_size: int

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def _ids(self, values: Tensor) -> Tensor:
        text = as_string(values) if self.dtype.is_integer else values
        return hashing.string_to_hash_bucket_fast(text, self.hash_bucket_size, name="lookup")


@dataclasses.dataclass(frozen=True)
class IdentityCategoricalColumn(KeyedColumn):
    number_buckets: int
    default_value: int | None

    @property
    def num_buckets(self) -> int:
        return self.number_buckets

    def _ids(self, values: Tensor) -> Tensor:
        values = casts.cast(values, dtypes.int64, name="values")
        count = casts.cast(self.num_buckets, dtypes.int64, name="num_buckets")
        zero = casts.cast(0, dtypes.int64, name="zero")
        if self.default_value is not None:
            is_outside = logic.logical_or(values < zero, values >= count, name="out_of_range")
            shape, default = shaping.shape(values), casts.cast(self.default_value, dtypes.int64)
            return searching.where_v2(is_outside, filling.fill(shape, default, "default_values"), values)
        too_large, negative = (f"an id in {self.key} is {fault}" for fault in ("too large", "negative"))
        in_range = [
            checks.assert_less(
                values, count, [too_large, values, count], name="assert_less_than_num_buckets"
            ),
            checks.assert_greater_equal(values, zero, [negative, values], name="assert_greater_or_equal_0"),
        ]
        with defaults.control_dependencies(in_range):
            return core.identity(values)


@dataclasses.dataclass(frozen=True)
class VocabularyColumn(KeyedColumn):
    """A word that is not in the vocabulary gets `default_value`, or is hashed into the extra buckets."""

    default_value: int
    num_oov_buckets: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_oov_buckets < 0 or (self.num_oov_buckets and self.default_value != -1):
            raise ValueError(f"{self.key} takes a default value or a positive num_oov_buckets, not both")

    def _ids(self, values: Tensor) -> Tensor:
        keys = casts.cast(values, dtypes.int64) if self.dtype.is_integer else values
        return self._table(keys.dtype, f"{self.key}_lookup").lookup(keys)

    @abc.abstractmethod
    def _table(self, dtype: DType, name: str) -> Any:
        """A lookup table from words to ids."""


@dataclasses.dataclass(frozen=True)
class VocabularyListCategoricalColumn(VocabularyColumn):
    vocabulary_list: tuple[Any, ...]

    @property
    def num_buckets(self) -> int:
        return len(self.vocabulary_list) + self.num_oov_buckets

    def _table(self, dtype: DType, name: str) -> Any:
        return vocabularies.index_table_from_tensor(
            self.vocabulary_list, self.num_oov_buckets, self.default_value, dtype=dtype, name=name
        )


@dataclasses.dataclass(frozen=True)
class VocabularyFileCategoricalColumn(VocabularyColumn):
    vocabulary_file: str
    vocabulary_size: int

    @property
    def num_buckets(self) -> int:
        return self.vocabulary_size + self.num_oov_buckets

    def _table(self, dtype: DType, name: str) -> Any:
        return vocabularies.index_table_from_file(
            self.vocabulary_file,
            self.num_oov_buckets,
            self.vocabulary_size,
            self.default_value,
            key_dtype=dtype,
            name=name,
        )


def at_least_one(count: int | None, what: str) -> int:
    if count is None or count < 1:
        raise ValueError(f"{what} must be at least 1, not {count}")
    return count


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DType = dtypes.string
) -> HashedCategoricalColumn:
    """Ids by hashing, for words or numbers that are too many to list."""
    return HashedCategoricalColumn(key, dtype, at_least_one(hash_bucket_size, "hash_bucket_size"))


def categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> IdentityCategoricalColumn:
    """Integers that are ids already. One that is out of range becomes `default_value`, or is an error."""
    if not 0 <= (default_value or 0) < at_least_one(num_buckets, "num_buckets"):
        raise ValueError(f"the default of {key} must be an id below {num_buckets}, not {default_value}")
    return IdentityCategoricalColumn(key, dtypes.int64, num_buckets, default_value)


def categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Sequence[Any],
    dtype: DType | None = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> VocabularyListCategoricalColumn:
    """A word's id is its place in the list."""
    words = () if vocabulary_list is None else tuple(vocabulary_list)
    if not words or len(set(words)) < len(words):
        raise ValueError(f"the vocabulary of {key} must have some words, and none twice")
    found = dtypes.as_dtype(np.array(words).dtype)
    if dtype is not None and dtype.is_integer != found.is_integer:
        raise ValueError(f"the vocabulary of {key} is {found.name}, not {dtype.name}")
    return VocabularyListCategoricalColumn(key, dtype or found, default_value, num_oov_buckets, words)


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: str,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: DType = dtypes.string,
) -> VocabularyFileCategoricalColumn:
    """A word's id is the number of its line, among the first `vocabulary_size`."""
    if not vocabulary_file or (vocabulary_size is None and not gfile.Exists(vocabulary_file)):
        raise ValueError(f"there is no vocabulary file {vocabulary_file!r} for {key}")
    if vocabulary_size is None:
        vocabulary_size = len(files.read(vocabulary_file).splitlines())
    size = at_least_one(vocabulary_size, f"the size of {vocabulary_file}")
    default = -1 if default_value is None else default_value
    return VocabularyFileCategoricalColumn(key, dtype, default, num_oov_buckets, vocabulary_file, size)
