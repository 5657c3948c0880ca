"""Columns of numbers, as they are or in buckets."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.api.feature_column.base import CategoricalColumn, DenseColumn, Features, IdWeightPair, Tables
from tensorglass.graph import dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import casts, histograms
from tensorglass.ops.parsing.features import FixedLenFeature, VarLenFeature
from tensorglass.ops.sparse import construction

Normalizer = Callable[[Any], Any] | None


@dataclasses.dataclass(frozen=True)
class NumericColumn(DenseColumn):
    key: str
    shape: tuple[int, ...]
    default_value: Any
    dtype: DType
    normalizer_fn: Normalizer

    def __post_init__(self) -> None:
        if not isinstance(self.key, str):
            raise ValueError(f"a feature's key must be a string, not {self.key!r}")
        if not all(isinstance(size, int | np.integer) for size in self.shape):
            raise TypeError(f"the shape of {self.key} must be integers, not {self.shape}")
        if min(self.shape, default=1) < 1:
            raise ValueError(f"the shape of {self.key} must be positive, not {self.shape}")
        if not (self.dtype.is_integer or self.dtype.is_floating):
            raise ValueError(f"{self.key} must hold real numbers, not {self.dtype.name}")
        if not (self.normalizer_fn is None or callable(self.normalizer_fn)):
            raise TypeError(f"the normalizer of {self.key} must be a function")

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: FixedLenFeature(self.shape, self.dtype, self.default_value)}

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape(self.shape)

    def transform(self, features: Features) -> Any:
        if isinstance(features[self.key], SparseTensor):
            raise ValueError(f"the feature {self.key!r} is sparse, but a numeric column takes a dense one")
        return casts.cast(self._normalized(features), dtypes.float32)

    def _normalized(self, features: Features) -> Any:
        return self.normalizer_fn(features[self.key]) if self.normalizer_fn else features[self.key]


class SequenceNumericColumn(NumericColumn):
    is_sequence = True

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: VarLenFeature(self.dtype)}

    def transform(self, features: Features) -> Any:
        return self._normalized(features)

    def dense(self, features: Features, tables: Tables) -> Tensor:
        padded = construction.sparse_tensor_to_dense(features[self], self.default_value)
        return shaping.reshape(
            padded, joining.concat([shaping.shape(padded)[:1], [-1], self.variable_shape], 0)
        )

    def steps(self, features: Features) -> SparseTensor:
        return features[self]


@dataclasses.dataclass(frozen=True)
class BucketizedColumn(DenseColumn, CategoricalColumn):
    """As a dense column it is one-hot. As a categorical one, each of the source's numbers has its own ids."""

    source_column: NumericColumn
    boundaries: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.source_column.parse_example_spec

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape([*self.source_column.shape, len(self.boundaries) + 1])

    @property
    def num_buckets(self) -> int:
        return (len(self.boundaries) + 1) * self.source_column.shape[0]

    def transform(self, features: Features) -> Tensor:
        return histograms.Bucketize(features[self.source_column], boundaries=self.boundaries)

    def dense(self, features: Features, tables: Tables) -> Tensor:
        return filling.one_hot(casts.cast(features[self], dtypes.int64), len(self.boundaries) + 1, 1.0, 0.0)

    def sparse(self, features: Features) -> IdWeightPair:
        buckets, width = features[self], self.source_column.shape[0]
        batch = shaping.shape(buckets)[0]
        rows = shaping.reshape(
            joining.tile(shaping.expand_dims(filling.range(0, batch), 1), [1, width]), [-1]
        )
        places = joining.tile(filling.range(0, width), [batch])
        ids = shaping.reshape(buckets, [-1]) + (len(self.boundaries) + 1) * places
        indices = casts.cast(shaping.transpose(joining.stack([rows, places])), dtypes.int64)
        return IdWeightPair(
            SparseTensor(indices, ids, casts.cast(joining.stack([batch, width]), dtypes.int64))
        )


def _as_shape(shape: Any) -> tuple[int, ...]:
    return tuple(shape) if np.iterable(shape) else (shape,)


def _as_tuples(values: Any) -> Any:
    return tuple(map(_as_tuples, values)) if isinstance(values, list) else values


def numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = None,
    dtype: DType = dtypes.float32,
    normalizer_fn: Normalizer = None,
) -> NumericColumn:
    """Numbers of a fixed shape. `default_value` stands in when a parsed example lacks them."""
    column = NumericColumn(key, _as_shape(shape), None, dtype, normalizer_fn)
    if default_value is None:
        return column
    default = np.asarray(default_value)
    if default.shape not in ((), column.shape):
        raise ValueError(f"the default of {key} has shape {default.shape}, not {column.shape}")
    if default.dtype.kind not in ("biuf" if dtype.is_floating else "biu"):
        raise TypeError(f"the default of {key} is not {dtype.name}: {default_value!r}")
    return dataclasses.replace(
        column, default_value=_as_tuples(np.broadcast_to(default, column.shape).tolist())
    )


def sequence_numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = 0.0,
    dtype: DType = dtypes.float32,
    normalizer_fn: Normalizer = None,
) -> SequenceNumericColumn:
    """A sparse tensor of numbers for each step, padded with `default_value`."""
    return SequenceNumericColumn(key, _as_shape(shape), default_value, dtype, normalizer_fn)


def bucketized_column(source_column: NumericColumn, boundaries: Sequence[float]) -> BucketizedColumn:
    """Which interval each number is in. An interval includes its lower boundary."""
    if type(source_column) is not NumericColumn or len(source_column.shape) != 1:
        raise ValueError(f"only a numeric column with one axis can be put in buckets, not {source_column}")
    if not len(boundaries) or any(low >= high for low, high in itertools.pairwise(boundaries)):
        raise ValueError(f"the boundaries must be a rising list, not {boundaries}")
    return BucketizedColumn(source_column, tuple(boundaries))
