"""Categorical columns made of others: weighted, crossed, and as sequences."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from tensorglass.api.feature_column import keyed
from tensorglass.api.feature_column.base import CategoricalColumn, Features, IdWeightPair
from tensorglass.graph import dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.dtypes import DType
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts, reductions
from tensorglass.ops.parsing.features import VarLenFeature
from tensorglass.ops.sparse import rearranging
from tensorglass.ops.strings import hashing


@dataclasses.dataclass(frozen=True)
class WeightedCategoricalColumn(CategoricalColumn):
    categorical_column: CategoricalColumn
    weight_feature_key: str
    dtype: DType

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        spec = self.categorical_column.parse_example_spec
        if self.weight_feature_key in spec:
            raise ValueError(f"the feature {self.weight_feature_key!r} cannot be both ids and weights")
        return spec | {self.weight_feature_key: VarLenFeature(self.dtype)}

    @property
    def num_buckets(self) -> int:
        return self.categorical_column.num_buckets

    def transform(self, features: Features) -> IdWeightPair:
        weights = features[self.weight_feature_key]
        if weights.dtype.base_dtype != self.dtype:
            raise ValueError(f"the weights of {self.name} are {weights.dtype.name}, not {self.dtype.name}")
        weights = keyed.without_blanks(weights, 0.0)
        if not weights.dtype.is_floating:
            weights = casts.cast(weights, dtypes.float32)
        return IdWeightPair(features[self.categorical_column], weights)

    def sparse(self, features: Features) -> IdWeightPair:
        return features[self]


@dataclasses.dataclass(frozen=True)
class CrossedColumn(CategoricalColumn):
    keys: tuple[str | CategoricalColumn, ...]
    hash_bucket_size: int
    hash_key: int | None

    def _leaves(self) -> Iterator[str | CategoricalColumn]:
        for key in self.keys:
            yield from key._leaves() if isinstance(key, CrossedColumn) else [key]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(key if isinstance(key, str) else key.name for key in self._leaves()))

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = {}
        for key in self.keys:
            spec |= {key: VarLenFeature(dtypes.string)} if isinstance(key, str) else key.parse_example_spec
        return spec

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def transform(self, features: Features) -> SparseTensor:
        parts = []
        for key in self._leaves():
            values, weights = (features[key], None) if isinstance(key, str) else key.sparse(features)
            if weights is not None:
                raise ValueError(f"{self.name} crosses a column that has weights")
            parts.append(values)
        return hashing.sparse_cross_hashed(parts, self.hash_bucket_size, self.hash_key)


@dataclasses.dataclass(frozen=True)
class SequenceCategoricalColumn(CategoricalColumn):
    """Its ids have three axes: example, step, and the ids of that step."""

    categorical_column: CategoricalColumn
    is_sequence = True

    @property
    def name(self) -> str:
        return self.categorical_column.name

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec

    @property
    def num_buckets(self) -> int:
        return self.categorical_column.num_buckets

    def transform(self, features: Features) -> Any:
        return self.categorical_column.transform(features)

    def sparse(self, features: Features) -> IdWeightPair:
        ids = self.categorical_column.sparse(features).id_tensor
        sizes = shaping.shape(ids)
        return IdWeightPair(
            rearranging.sparse_reshape(ids, [sizes[0], sizes[1], reductions.reduce_prod(sizes[2:])])
        )


def weighted_categorical_column(
    categorical_column: CategoricalColumn, weight_feature_key: str, dtype: DType = dtypes.float32
) -> WeightedCategoricalColumn:
    """Gives each id the weight that another feature has in the same place."""
    if dtype is None or not (dtype.is_integer or dtype.is_floating):
        raise ValueError(f"weights must be real numbers, not {dtype}")
    return WeightedCategoricalColumn(categorical_column, weight_feature_key, dtype)


def crossed_column(
    keys: Sequence[str | CategoricalColumn], hash_bucket_size: int, hash_key: int | None = None
) -> CrossedColumn:
    """A hashed id for each way to take one value from every key, which is a string feature or a column."""
    if not keys or len(keys) < 2:
        raise ValueError(f"it takes two keys or more to cross, not {keys}")
    for key in keys:
        if not isinstance(key, str | CategoricalColumn) or isinstance(key, keyed.HashedCategoricalColumn):
            raise ValueError(
                f"only features' keys and unhashed categorical columns can be crossed, not {key}"
            )
    return CrossedColumn(tuple(keys), keyed.at_least_one(hash_bucket_size, "hash_bucket_size"), hash_key)


def sequence_categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> SequenceCategoricalColumn:
    """`categorical_column_with_identity` for each step of a sequence."""
    return SequenceCategoricalColumn(keyed.categorical_column_with_identity(key, num_buckets, default_value))


def sequence_categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: DType = dtypes.string
) -> SequenceCategoricalColumn:
    """`categorical_column_with_hash_bucket` for each step of a sequence."""
    return SequenceCategoricalColumn(keyed.categorical_column_with_hash_bucket(key, hash_bucket_size, dtype))


def sequence_categorical_column_with_vocabulary_list(
    key: str,
    vocabulary_list: Sequence[Any],
    dtype: DType | None = None,
    default_value: int = -1,
    num_oov_buckets: int = 0,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_list` for each step of a sequence."""
    return SequenceCategoricalColumn(
        keyed.categorical_column_with_vocabulary_list(
            key, vocabulary_list, dtype, default_value, num_oov_buckets
        )
    )


def sequence_categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: str,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: DType = dtypes.string,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_file` for each step of a sequence."""
    return SequenceCategoricalColumn(
        keyed.categorical_column_with_vocabulary_file(
            key, vocabulary_file, vocabulary_size, num_oov_buckets, default_value, dtype
        )
    )
