"""From features and columns to a dense input, or to a linear model's output."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tensorglass.api.feature_column.base import CategoricalColumn, DenseColumn, Features, Tables, in_order
from tensorglass.api.saving import saveables
from tensorglass.api.variables.initializers import Zeros
from tensorglass.api.variables.scopes import get_variable, get_variable_scope, variable_scope
from tensorglass.graph import defaults
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.math import arithmetic
from tensorglass.ops.math.matmul import matmul
from tensorglass.ops.nn.bias import bias_add
from tensorglass.ops.nn.embeddings import safe_embedding_lookup_sparse
from tensorglass.ops.sparse import rearranging


def as_rows(column: DenseColumn, features: Features, tables: Tables) -> Tensor:
    """The column's numbers, with one row for each example."""
    if column.is_sequence:
        raise ValueError(f"{column.name} is a sequence column, which only SequenceFeatures can take")
    values = column.dense(features, tables)
    return shaping.reshape(values, (shaping.shape(values)[0], column.variable_shape.num_elements()))


def check_batch_sizes(outputs: Sequence[Tensor], columns: Sequence[Any]) -> None:
    sizes = {column.name: one.dims[0] for column, one in zip(columns, outputs) if one.dims and one.dims[0]}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"the columns differ in their numbers of examples: {sizes}")


def _variable_options(weight_collections: Iterable[str] | None, trainable: bool) -> dict[str, Any]:
    collections = [*(weight_collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    return {"trainable": trainable, "collections": list(dict.fromkeys(collections))}


def _variables_in_scope() -> list[Any]:
    return defaults.get_collection(GraphKeys.GLOBAL_VARIABLES, get_variable_scope().name + "/")


def input_layer(
    features: Mapping[str, Any],
    feature_columns: Any,
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
    cols_to_output_tensors: dict[Any, Tensor] | None = None,
) -> Tensor:
    """The dense columns side by side, in order of name. The dicts are filled with what each column made."""
    columns = in_order(feature_columns, DenseColumn)
    options = _variable_options(weight_collections, trainable)
    cache, outputs = Features(features), []
    with variable_scope(None, "input_layer", list(features.values())):
        for column in columns:
            with variable_scope(None, column.scope_name):
                outputs.append(as_rows(column, cache, lambda embedded: embedded.table(**options)))
                if cols_to_vars is not None:
                    cols_to_vars[column] = _variables_in_scope()
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(zip(columns, outputs))
        check_batch_sizes(outputs, columns)
        return joining.concat(outputs, 1)


def linear_model(
    features: Mapping[str, Any],
    feature_columns: Any,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
) -> Tensor:
    """A bias plus a weighted sum of every column's numbers or ids. All the weights start at zero."""
    columns = in_order(feature_columns, DenseColumn, CategoricalColumn)
    options = _variable_options(weight_collections, trainable)
    weights = functools.partial(get_variable, initializer=Zeros(), use_resource=True, **options)
    model, *scopes = map(_unused_scope_name, ["linear_model", *(column.scope_name for column in columns)])
    cache, sums, made = Features(features), [], {}
    with defaults.name_scope(model), variable_scope(model):
        for column, scope in zip(columns, scopes):
            with variable_scope(scope):
                if isinstance(column, CategoricalColumn):
                    table = weights(name="weights", shape=(column.num_buckets, units))
                    sums.append(_sum_over_ids(column, cache, table, sparse_combiner))
                else:
                    matrix = weights(name="weights", shape=(column.variable_shape.num_elements(), units))
                    rows = as_rows(column, cache, lambda embedded: embedded.table(**options))
                    sums.append(matmul(rows, matrix, name="weighted_sum"))
                made[column] = _variables_in_scope()
        check_batch_sizes(sums, columns)
        total = arithmetic.add_n(sums, "weighted_sum_no_bias")
        bias = weights(name="bias_weights", shape=[units])
        if cols_to_vars is not None:
            cols_to_vars.update(made, bias=list(bias) if saveables.is_partitioned(bias) else [bias])
        return bias_add(total, bias, name="weighted_sum")


def _unused_scope_name(prefix: str) -> str:
    with variable_scope(None, prefix) as scope:
        return scope.name.rpartition("/")[2]


def _sum_over_ids(column: CategoricalColumn, features: Features, table: Any, combiner: str) -> Tensor:
    def flattened(tensor: SparseTensor) -> SparseTensor:
        return rearranging.sparse_reshape(tensor, [shaping.shape(tensor)[0], -1])

    ids, weights = column.sparse(features)
    return safe_embedding_lookup_sparse(
        table, flattened(ids), None if weights is None else flattened(weights), combiner, name="weighted_sum"
    )
