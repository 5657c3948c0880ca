"""Small functions of `tf.contrib.layers` and `tf.contrib.framework` that make no variables."""

from __future__ import annotations

from typing import Any

from tensorglass.api.contrib.arg_scopes import add_arg_scope
from tensorglass.api.contrib.layer_scopes import collect_named_outputs
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import gathering, joining, searching, shaping
from tensorglass.ops.math import logic
from tensorglass.ops.nn import embeddings


def get_name_scope() -> str:
    """The default graph's open name scope."""
    return defaults.get_default_graph().get_name_scope()


@add_arg_scope
def dense_to_sparse(
    tensor: TensorLike, eos_token: Any = 0, outputs_collections: Any = None, scope: str | None = None
) -> Any:
    """The elements other than `eos_token`, as CTC takes its labels."""
    with defaults.name_scope(scope, "dense_to_sparse", [tensor]) as opened:
        tensor = convert_to_tensor(tensor)
        indices = searching.where(logic.not_equal(tensor, convert_to_tensor(eos_token, tensor.dtype)))
        values = gathering.gather_nd(tensor, indices)
        sparse: Any = SparseTensor(indices, values, shaping.shape(tensor, out_type=dtypes.int64))
        return collect_named_outputs(outputs_collections, opened, sparse)


def embedding_lookup_unique(
    params: Any, ids: TensorLike, partition_strategy: str = "mod", name: str | None = None
) -> Tensor:
    """`embedding_lookup` that fetches each distinct row once."""
    with defaults.name_scope(name, "EmbeddingLookupUnique", [ids]):
        ids = convert_to_tensor(ids)
        distinct, positions = searching.unique(shaping.reshape(ids, [-1]))
        rows = embeddings.embedding_lookup(params, distinct, partition_strategy)
        shape = joining.concat([shaping.shape(ids), shaping.shape(rows)[1:]], 0)
        result = shaping.reshape(gathering.gather(rows, positions), shape)
        result.set_shape(ids.shape.concatenate(rows.shape[1:]))
        return result


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str | None = None,
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    """The function of `tf.nn`, for which a `combiner` of None is the mean."""
    options = combiner or "mean", default_id, name, partition_strategy, max_norm
    return embeddings.safe_embedding_lookup_sparse(embedding_weights, sparse_ids, sparse_weights, *options)
