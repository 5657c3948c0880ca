"""The kinds of column, and the cache through which they read their features."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from tensorglass.graph.composite import SparseTensor, convert_to_tensor_or_sparse_tensor
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.math import logic
from tensorglass.ops.sparse import rearranging


class Column(abc.ABC):
    """A description with no state. Equal columns are transformed only once."""

    @property
    def is_sequence(self) -> bool:
        return False

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """Names the column's ops and variables, and gives its place among the others."""

    @property
    @abc.abstractmethod
    def parse_example_spec(self) -> dict[str, Any]:
        """The features that the column reads, as `parse_example` wants them."""

    @abc.abstractmethod
    def transform(self, features: Features) -> Any:
        """The column's value, as far as it needs no variables."""

    @property
    def scope_name(self) -> str:
        return self.name


Tables = Callable[[Any], Any]  # gives the variable of an embedding column


class DenseColumn(Column):
    """A column that gives each example, or each step of it, an array of numbers."""

    @property
    @abc.abstractmethod
    def variable_shape(self) -> TensorShape:
        """The shape of that array."""

    def dense(self, features: Features, tables: Tables) -> Tensor:
        return features[self]

    def steps(self, features: Features) -> SparseTensor:
        """For a sequence, a sparse tensor whose second axis is time."""
        raise ValueError(f"{self.name} is not a sequence column")


class IdWeightPair(NamedTuple):
    id_tensor: SparseTensor
    weight_tensor: SparseTensor | None = None


class CategoricalColumn(Column):
    """A column that gives each example any number of ids below `num_buckets`."""

    @property
    @abc.abstractmethod
    def num_buckets(self) -> int:
        """One more than the greatest id."""

    def sparse(self, features: Features) -> IdWeightPair:
        return IdWeightPair(features[self])


class Features:
    """Raw features by key and transformed ones by column, each built when first asked for."""

    def __init__(self, raw: Mapping[str, Any]) -> None:
        self._raw = raw
        self._built: dict[str | Column, Any] = {}

    def __getitem__(self, key: str | Column) -> Any:
        if key not in self._built:
            self._built[key] = key.transform(self) if isinstance(key, Column) else self._with_batch_axis(key)
        return self._built[key]

    def _with_batch_axis(self, key: str) -> Any:
        """The feature with two axes or more: a vector is one value for each example."""
        if key not in self._raw:
            raise ValueError(f"there is no feature {key!r}, only {', '.join(map(repr, self._raw))}")
        feature = convert_to_tensor_or_sparse_tensor(self._raw[key])

        def widened() -> Any:
            if isinstance(feature, SparseTensor):
                return rearranging.sparse_reshape(feature, [shaping.shape(feature)[0], 1])
            return shaping.expand_dims(feature, -1)

        rank = feature.get_shape().ndims
        if rank is None:
            return cond(logic.equal(1, shaping.rank(feature)), widened, lambda: feature)
        if rank == 0:
            raise ValueError(f"the feature {key!r} is a scalar, but its first axis must be the batch")
        return widened() if rank == 1 else feature


def in_order(feature_columns: Any, *kinds: type) -> list[Any]:
    """One column or several as a list, sorted by name. Each must be of one of these kinds."""
    if isinstance(feature_columns, Mapping):
        raise ValueError("the columns must be given as a list, not a dict")
    columns = [feature_columns] if isinstance(feature_columns, Column) else list(feature_columns)
    for column in columns:
        if not isinstance(column, kinds):
            advice = "; wrap it in an embedding or indicator column" * isinstance(column, CategoricalColumn)
            raise ValueError(f"{column!r} is not a {' or '.join(kind.__name__ for kind in kinds)}{advice}")
    names = [column.name for column in columns]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"there must be some columns, each with a name of its own, not {names}")
    return sorted(columns, key=lambda column: column.name)


def make_parse_example_spec(feature_columns: Iterable[Column]) -> dict[str, Any]:
    """What `tf.parse_example` must read for these columns."""
    specs: dict[str, Any] = {}
    for column in feature_columns:
        if not isinstance(column, Column):
            raise ValueError(f"{column!r} is not a feature column")
        for key, spec in column.parse_example_spec.items():
            if specs.setdefault(key, spec) != spec:
                raise ValueError(f"the feature {key!r} is read both as {specs[key]} and as {spec}")
    return specs
