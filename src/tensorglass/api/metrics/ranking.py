"""Metrics of the k classes that score highest, against a set of right labels for each example."""

from __future__ import annotations

from typing import Any

from tensorglass.api.losses import weights as weighting
from tensorglass.api.metrics.accumulators import Collections, Metric, accumulator, published
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.composite import SparseTensor, convert_to_tensor_or_sparse_tensor
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions, scans
from tensorglass.ops.nn.ranking import top_k
from tensorglass.ops.sparse.construction import sparse_to_dense
from tensorglass.ops.state.assignment import assign_add


def _named(stem: str, k: int | None, class_id: int | None = None) -> str:
    return f"{stem}_at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")


def _label_rows(labels: Any, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """The labels as dense rows beside the rows of chosen classes, and which of their entries are real."""
    labels = casts.cast(convert_to_tensor_or_sparse_tensor(labels), dtypes.int64)
    if isinstance(labels, SparseTensor):
        is_real = sparse_to_dense(labels.indices, labels.dense_shape, True, False)
        labels = sparse_to_dense(labels.indices, labels.dense_shape, labels.values, -1)
    else:
        is_real = filling.ones_like(labels, dtypes.bool)
    shape = joining.concat([shaping.shape(chosen)[:-1], [-1]], 0)
    return shaping.reshape(labels, shape), shaping.reshape(is_real, shape)


def _is_among(classes: Tensor, others: Tensor, is_counted: Tensor) -> Tensor:
    """For each class of a row, whether one of the row's counted `others` equals it."""
    return reductions.reduce_any(logic.equal(classes[..., None], others[..., None, :]) & is_counted, -1)


def _is_new(classes: Tensor, is_real: Tensor) -> Tensor:
    """Rows are sets, so a class that is repeated counts only the first time."""
    places = filling.range(shaping.shape(classes)[-1])
    return is_real & ~_is_among(classes, classes, is_real[..., None, :] & (places < places[:, None]))


def _row_counts(flags: Tensor) -> Tensor:
    return reductions.reduce_sum(casts.cast(flags, dtypes.float64), -1)


def _accumulated(name: str, amounts: Tensor, weights: TensorLike) -> tuple[Any, Tensor]:
    if weights is not None:
        amounts *= weighting.broadcast_weights(casts.cast(weights, dtypes.float64), amounts)
    total = accumulator(name, dtype=dtypes.float64)
    return total, assign_add(total, reductions.reduce_sum(amounts))


def _hit_rate(
    miss: str,
    labels: Any,
    chosen: TensorLike,
    k: int | None,
    class_id: int | None,
    weights: TensorLike,
    scope: str,
) -> Metric:
    """The share of the chosen classes that are labels or, for false negatives, the other way round."""
    chosen = casts.cast(chosen, dtypes.int64)
    sides = [(chosen, filling.ones_like(chosen, dtypes.bool)), _label_rows(labels, chosen)]
    (judged, is_judged), (others, is_real) = sides if miss == "false_positive" else sides[::-1]
    is_judged = _is_new(judged, is_judged if class_id is None else is_judged & logic.equal(judged, class_id))
    is_hit = _is_among(judged, others, is_real[..., None, :])
    hits, new_hits = _accumulated(
        _named("true_positive", k, class_id), _row_counts(is_judged & is_hit), weights
    )
    misses, new_misses = _accumulated(_named(miss, k, class_id), _row_counts(is_judged & ~is_hit), weights)
    return arithmetic.div(hits, hits + misses, scope), arithmetic.div(
        new_hits, new_hits + new_misses, "update"
    )


def precision_at_top_k(
    labels: Any,
    predictions_idx: TensorLike,
    k: int | None = None,
    class_id: int | None = None,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The fraction of the chosen classes that are labels; with `class_id`, for that class alone."""
    with defaults.name_scope(
        name, _named("precision", k, class_id), [predictions_idx, labels, weights]
    ) as scope:
        return published(
            *_hit_rate("false_positive", labels, predictions_idx, k, class_id, weights, scope),
            metrics_collections,
            updates_collections,
        )


def precision_at_k(
    labels: Any,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """`precision_at_top_k`, choosing the k classes with the highest scores."""
    with defaults.name_scope(name, _named("precision", k, class_id), [predictions, labels, weights]) as scope:
        return precision_at_top_k(
            labels,
            top_k(predictions, k)[1],
            k,
            class_id,
            weights,
            metrics_collections,
            updates_collections,
            scope,
        )


def recall_at_top_k(
    labels: Any,
    predictions_idx: TensorLike,
    k: int | None = None,
    class_id: int | None = None,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The fraction of the labels that are among the chosen classes; with `class_id`, for that class alone."""
    with defaults.name_scope(
        name, _named("recall", k, class_id), [predictions_idx, labels, weights]
    ) as scope:
        return published(
            *_hit_rate("false_negative", labels, predictions_idx, k, class_id, weights, scope),
            metrics_collections,
            updates_collections,
        )


def recall_at_k(
    labels: Any,
    predictions: TensorLike,
    k: int,
    class_id: int | None = None,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """`recall_at_top_k`, choosing the k classes with the highest scores."""
    with defaults.name_scope(name, _named("recall", k, class_id), [predictions, labels, weights]) as scope:
        return recall_at_top_k(
            labels,
            top_k(predictions, k)[1],
            k,
            class_id,
            weights,
            metrics_collections,
            updates_collections,
            scope,
        )


def average_precision_at_k(
    labels: Any,
    predictions: TensorLike,
    k: int,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The mean over examples of the precision at each of the first k ranks that holds a label."""
    require(k >= 1, f"k must be at least 1, not {k}")
    with defaults.name_scope(name, _named("average_precision", k), [predictions, labels, weights]) as scope:
        chosen = casts.cast(top_k(predictions, k)[1], dtypes.int64)
        rows, is_real = _label_rows(labels, chosen)
        if isinstance(labels, SparseTensor):
            is_real = _is_new(rows, is_real)
        is_real &= (rows >= 0) & (rows < shaping.shape(predictions, out_type=dtypes.int64)[-1])
        hits = casts.cast(_is_among(chosen, rows, is_real[..., None, :]), dtypes.float64)
        precisions = hits * scans.cumsum(hits, -1) / list(range(1, k + 1))
        averages = reductions.reduce_sum(precisions, -1) / arithmetic.minimum(_row_counts(is_real), k)
        count, new_count = _accumulated("max", filling.ones_like(averages), weights)
        total, new_total = _accumulated("total", averages, weights)
        return published(
            arithmetic.div_no_nan(total, count, "mean"),
            arithmetic.div_no_nan(new_total, new_count, scope),
            metrics_collections,
            updates_collections,
        )
