"""Looking up rows of embedding tables, which may be split into several parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.defaults import colocate_with, name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, joining, searching, shaping, slicing
from tensorglass.ops.math import arithmetic, casts, clipping, logic, reductions, segments, sparse_segments
from tensorglass.ops.nn.precision import at_least_float32
from tensorglass.ops.sparse import rearranging


def embedding_lookup(
    params: Any,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: TensorLike = None,
) -> Tensor:
    """The rows `ids` of a table, each scaled down to `max_norm` if it is longer.

    A table in several parts has its rows dealt out in turn ("mod") or in runs ("div").
    """
    parts = _parts(params)
    with name_scope(name, "embedding_lookup", [*parts, ids]) as scope:
        # A resource variable gathers its own rows, so that the whole table is not read.
        if not any(hasattr(part, "sparse_read") for part in parts):
            parts = [convert_to_tensor(part, name=f"params_{index}") for index, part in enumerate(parts)]
        ids = convert_to_tensor(ids, name="ids")
        if len(parts) > 1:
            return _partitioned_lookup(parts, ids, partition_strategy, max_norm, scope)
        with colocate_with(parts[0]):
            rows = _clipped(gathering.gather(parts[0], ids, name=scope), ids, max_norm)
        return core.identity(rows)


def _parts(params: Any) -> list[Any]:
    is_partitioned = isinstance(params, (list, tuple)) or hasattr(params, "_get_variable_list")
    parts = list(params) if is_partitioned else [params]
    if params is None or not parts:
        raise ValueError("an embedding lookup needs at least one table")
    return parts


def _clipped(rows: Tensor, ids: Tensor, max_norm: TensorLike) -> Tensor:
    if max_norm is None:
        return rows
    if ids.dims is not None and rows.dims is not None:
        return clipping.clip_by_norm(rows, max_norm, list(range(len(ids.dims), len(rows.dims))))
    return clipping.clip_by_norm(rows, max_norm, filling.range(shaping.rank(ids), shaping.rank(rows)))


def _partitioned_lookup(
    parts: Sequence[Any], ids: Tensor, strategy: str, max_norm: TensorLike, name: str
) -> Tensor:
    """Send each id to its part, gather there, and stitch the rows back into the order of the ids."""
    flat = shaping.reshape(ids, [-1])
    positions = filling.range(shaping.size(flat))
    if strategy == "mod":
        owners, local = flat % len(parts), flat // len(parts)
    elif strategy == "div":
        owners, local = _locate_in_runs(flat, _row_count(parts, flat.dtype), len(parts))
    else:
        raise ValueError(f"partition_strategy must be 'mod' or 'div', not {strategy!r}")
    owners = casts.cast(owners, dtypes.int32)
    wanted = gathering.dynamic_partition(local, owners, len(parts))
    places = gathering.dynamic_partition(positions, owners, len(parts))
    found = []
    for part, part_ids in zip(parts, wanted):
        with colocate_with(part):
            found.append(_clipped(gathering.gather(part, part_ids), part_ids, max_norm))
    rows = gathering.ParallelDynamicStitch(places, found, name=name)
    row_shape = parts[0].shape[1:]
    for part in parts[1:]:
        row_shape = row_shape.merge_with(part.shape[1:])
    row_sizes = row_shape
    if not row_shape.is_fully_defined():
        with colocate_with(parts[0]):
            sizes = shaping.shape(parts[0])
        row_sizes = sizes[1:]
    rows = shaping.reshape(rows, joining.concat([shaping.shape(ids), row_sizes], 0))
    rows.set_shape(ids.shape.concatenate(row_shape))
    return rows


def _row_count(parts: Sequence[Any], dtype: dtypes.DType) -> Tensor:
    counts: list[Any] = [part.shape[0].value for part in parts]
    if None not in counts:
        return constant(sum(counts), dtype)
    for index, part in enumerate(parts):
        if counts[index] is None:
            with colocate_with(part):
                counts[index] = shaping.shape(part)[0]
    return reductions.reduce_sum(casts.cast(joining.stack(counts), dtype))


def _locate_in_runs(ids: Tensor, rows: Tensor, parts: int) -> tuple[Tensor, Tensor]:
    """Each id's part and its row there, when the first `longer` parts hold one row more than the others."""
    run, longer = rows // parts, rows % parts
    owners = arithmetic.maximum(ids // (run + 1), (ids - longer) // run)
    return owners, searching.where(owners < longer, ids % (run + 1), (ids - longer) % run)


def embedding_lookup_sparse(
    params: Any,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: TensorLike = None,
) -> Tensor:
    """For each row of `sp_ids`, the weighted "sum" or "mean" of its embeddings.

    "sqrtn" divides the sum by the Euclidean norm of the weights.
    """
    combiner = combiner or "mean"
    if combiner not in ("mean", "sqrtn", "sum"):
        raise ValueError(f"combiner must be 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    if not isinstance(sp_ids, SparseTensor) or not isinstance(sp_weights, (SparseTensor, type(None))):
        raise TypeError("sp_ids must be a SparseTensor, and sp_weights a SparseTensor or None")
    if sp_weights is not None:
        dims.merge(sp_ids.values.dims, sp_weights.values.dims)
        dims.merge(sp_ids.indices.dims, sp_weights.indices.dims)
    parts = _parts(params)
    with name_scope(name, "embedding_lookup_sparse", [*parts, sp_ids]) as scope:
        examples = casts.cast(sp_ids.indices[:, 0], dtypes.int32)
        distinct, which = searching.unique(sp_ids.values)
        rows = at_least_float32(embedding_lookup(parts, distinct, partition_strategy, max_norm=max_norm))
        if sp_weights is not None:
            weights = casts.cast(sp_weights.values, rows.dtype)
            return _weighted(gathering.gather(rows, which), weights, examples, combiner, scope)
        combine = {
            "sum": sparse_segments.sparse_segment_sum,
            "mean": sparse_segments.sparse_segment_mean,
            "sqrtn": sparse_segments.sparse_segment_sqrt_n,
        }[combiner]
        return combine(rows, which, examples, name=scope)


def _weighted(rows: Tensor, weights: Tensor, examples: Tensor, combiner: str, name: str) -> Tensor:
    ones = filling.fill(shaping.expand_dims(shaping.rank(rows) - 1, 0), 1)
    column = shaping.reshape(weights, joining.concat([shaping.shape(weights), ones], 0))
    if rows.dims is not None:
        column.set_shape(dims.concatenate(weights.dims, (1,) * (len(rows.dims) - 1)))
    total = segments.segment_sum(rows * column, examples, name=name if combiner == "sum" else None)
    if combiner == "sum":
        return total
    if combiner == "mean":
        return arithmetic.div(total, segments.segment_sum(column, examples), name=name)
    norm = arithmetic.sqrt(segments.segment_sum(arithmetic.pow(column, 2), examples))
    return arithmetic.div(total, norm, name=name)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: TensorLike = None,
) -> Tensor:
    """`embedding_lookup_sparse` over the last axis, without the negative ids and the weights up to zero.

    A row that is left empty gives the embedding of `default_id`, or else zeros.
    """
    dtype = None if sparse_weights is None else sparse_weights.dtype
    parts = [
        part if hasattr(part, "sparse_read") else convert_to_tensor(part, dtype)
        for part in _parts(embedding_weights)
    ]
    with name_scope(name, "embedding_lookup", [*parts, sparse_ids, sparse_weights]) as scope:
        sizes = sparse_ids.dense_shape
        rank = dims.size(sizes.dims, 0) or shaping.size(sizes)
        rows = reductions.reduce_prod(slicing.slice(sizes, [0], [rank - 1]))
        ids = rearranging.sparse_reshape(sparse_ids, [rows, gathering.gather(sizes, rank - 1)])
        weights = (
            None
            if sparse_weights is None
            else SparseTensor(ids.indices, sparse_weights.values, ids.dense_shape)
        )
        is_valid = logic.greater_equal(ids.values, 0)
        if weights is not None:
            is_valid = logic.logical_and(is_valid, filling.ones_like(weights.values, dtypes.bool))
        ids, weights = _retained(ids, weights, is_valid)
        if weights is not None and combiner != "sum":
            ids, weights = _retained(ids, weights, logic.greater(weights.values, 0))
        ids, is_empty = rearranging.sparse_fill_empty_rows(ids, default_id or 0)
        if weights is not None:
            weights, _ = rearranging.sparse_fill_empty_rows(weights, 1.0)
        inner_name = None if default_id is None else scope
        result = embedding_lookup_sparse(
            parts, ids, weights, partition_strategy, inner_name, combiner, max_norm
        )
        if default_id is None:
            is_empty = joining.tile(
                shaping.reshape(is_empty, [-1, 1]), joining.stack([1, shaping.shape(result)[1]])
            )
            result = searching.where(is_empty, filling.zeros_like(result), result, name=scope)
        outer = slicing.slice(casts.cast(sizes, dtypes.int32), [0], [rank - 1])
        shaped = shaping.reshape(
            result, joining.concat([outer, slicing.slice(shaping.shape(result), [1], [-1])], 0)
        )
        if isinstance(rank, int):
            shaped.set_shape(dims.concatenate(dims.unknown(rank - 1), result.dims and result.dims[1:]))
        return shaped


def _retained(
    ids: SparseTensor, weights: SparseTensor | None, keep: Tensor
) -> tuple[SparseTensor, SparseTensor | None]:
    if weights is None:
        return rearranging.sparse_retain(ids, keep), None
    return rearranging.sparse_retain(ids, keep), rearranging.sparse_retain(weights, keep)
