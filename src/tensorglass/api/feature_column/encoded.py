"""Dense columns that encode a categorical one: as counts of its ids, or as their embeddings."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from tensorglass.api.feature_column.base import CategoricalColumn, DenseColumn, Features, IdWeightPair, Tables
from tensorglass.api.feature_column.derived import WeightedCategoricalColumn
from tensorglass.api.feature_column.keyed import at_least_one
from tensorglass.api.saving.warm_start import init_from_checkpoint
from tensorglass.api.variables.initializers import TruncatedNormal
from tensorglass.api.variables.scopes import get_variable
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling
from tensorglass.ops.array.scattering import scatter_nd
from tensorglass.ops.math import reductions
from tensorglass.ops.nn.embeddings import safe_embedding_lookup_sparse
from tensorglass.ops.sparse import construction, rearranging


@dataclasses.dataclass(frozen=True)
class Encoding(DenseColumn):
    categorical_column: CategoricalColumn

    def __post_init__(self) -> None:
        if not isinstance(self.categorical_column, CategoricalColumn):
            raise ValueError(f"{self.categorical_column} is not a categorical column")

    @property
    def is_sequence(self) -> bool:
        return self.categorical_column.is_sequence

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec


class IndicatorColumn(Encoding):
    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape([1, self.categorical_column.num_buckets])

    def transform(self, features: Features) -> Tensor:
        ids, weights = self.categorical_column.sparse(features)
        count = self.categorical_column.num_buckets
        if weights is None:
            one_hot = filling.one_hot(construction.sparse_tensor_to_dense(ids, -1), count, 1.0, 0.0)
            return reductions.reduce_sum(one_hot, [-2])
        merged = construction.sparse_merge(ids, weights, count)
        known = rearranging.sparse_slice(merged, [0, 0], merged.dense_shape)  # drops the id -1
        return scatter_nd(known.indices, known.values, known.dense_shape)

    def steps(self, features: Features) -> SparseTensor:
        return self.categorical_column.sparse(features).id_tensor


@dataclasses.dataclass(frozen=True)
class EmbeddingColumn(Encoding):
    dimension: int
    combiner: str
    initializer: Any
    ckpt_to_load_from: str | None
    tensor_name_in_ckpt: str | None
    max_norm: float | None
    trainable: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.ckpt_to_load_from is None) != (self.tensor_name_in_ckpt is None):
            raise ValueError("give both ckpt_to_load_from and tensor_name_in_ckpt, or neither")
        if not callable(self.initializer):
            raise ValueError(f"the initializer of {self.name} must be a function")

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_embedding"

    @property
    def variable_shape(self) -> TensorShape:
        return TensorShape([self.dimension])

    def table(self, trainable: bool, **options: Any) -> Any:
        """Makes the variable, in the current variable scope."""
        shape, trainable = (self.categorical_column.num_buckets, self.dimension), trainable and self.trainable
        return get_variable(
            "embedding_weights", shape, dtypes.float32, self.initializer, None, trainable, **options
        )

    def transform(self, features: Features) -> IdWeightPair:
        return self.categorical_column.sparse(features)

    def steps(self, features: Features) -> SparseTensor:
        return features[self].id_tensor

    def dense(self, features: Features, tables: Tables) -> Tensor:
        ids, weights = features[self]
        table = tables(self)
        if self.ckpt_to_load_from and self.tensor_name_in_ckpt:
            init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: table})
        return safe_embedding_lookup_sparse(
            table, ids, weights, self.combiner, name=f"{self.name}_weights", max_norm=self.max_norm
        )


@dataclasses.dataclass(frozen=True)
class SharedEmbeddingColumn(EmbeddingColumn):
    """The first of its group to be used makes the table, and leaves it in a collection for the others."""

    shared_embedding_collection_name: str

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_shared_embedding"

    @property
    def scope_name(self) -> str:
        return self.shared_embedding_collection_name

    def table(self, trainable: bool, **options: Any) -> Any:
        made = defaults.get_collection_ref(self.shared_embedding_collection_name)
        if not made:
            made.append(super().table(trainable, **options))
        if len(made) > 1 or made[0].get_shape() != (self.categorical_column.num_buckets, self.dimension):
            raise ValueError(f"the collection {self.scope_name} already holds something else: {made}")
        return made[0]

    def dense(self, features: Features, tables: Tables) -> Tensor:
        with defaults.name_scope(None, self.name):
            return super().dense(features, tables)


def indicator_column(categorical_column: CategoricalColumn) -> IndicatorColumn:
    """How often each id occurs, or the sum of its weights."""
    return IndicatorColumn(categorical_column)


def embedding_column(
    categorical_column: CategoricalColumn,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> EmbeddingColumn:
    """A learnt vector for each id. An example's vectors are combined by "mean", "sum" or "sqrtn"."""
    deviation = 1 / math.sqrt(at_least_one(dimension, "the dimension"))
    initializer = TruncatedNormal(0.0, deviation) if initializer is None else initializer
    return EmbeddingColumn(
        categorical_column,
        dimension,
        combiner,
        initializer,
        ckpt_to_load_from,
        tensor_name_in_ckpt,
        max_norm,
        trainable,
    )


def shared_embedding_columns(
    categorical_columns: Sequence[CategoricalColumn],
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> list[SharedEmbeddingColumn]:
    """Embedding columns with one table between them, for features that have the same vocabulary."""
    if defaults.executing_eagerly():
        raise RuntimeError("under eager execution there are no collections in which to share a table")
    options = dimension, combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    separate = [embedding_column(column, *options) for column in categorical_columns]
    unweighted = [
        column.categorical_column if isinstance(column, WeightedCategoricalColumn) else column
        for column in categorical_columns
    ]
    if len({(type(column), column.num_buckets) for column in unweighted}) != 1:
        raise ValueError(f"columns that share a table must be of one kind and size, unlike {unweighted}")
    names = sorted(column.name for column in categorical_columns)
    collection = shared_embedding_collection_name or "_".join([*names, "shared_embedding"])
    return [
        SharedEmbeddingColumn(**vars(one), shared_embedding_collection_name=collection) for one in separate
    ]
