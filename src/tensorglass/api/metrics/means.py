"""Metrics that are weighted means."""

from __future__ import annotations

from typing import Any

from tensorglass.api.losses.weights import broadcast_weights
from tensorglass.api.metrics.accumulators import (
    Collections,
    Metric,
    accumulator,
    aligned,
    aligned_weights,
    metric_scope,
    published,
)
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.state.assignment import assign_add


def _weighted(values: Tensor, weights: TensorLike) -> tuple[Tensor, Tensor]:
    weights = broadcast_weights(casts.cast(aligned_weights(weights, values), dtypes.float32), values)
    return arithmetic.multiply(values, weights), weights


def _ratio(total: Any, count: Any, name: str) -> Tensor:
    return arithmetic.div_no_nan(total, arithmetic.maximum(count, 0), name)


def _running_ratio(total: Any, amount: Tensor, count: Any, added: Tensor, batch: Tensor) -> Metric:
    """total / count as it stands, and after `amount` and `added` have gone into them."""
    new_total = assign_add(total, amount)
    with defaults.control_dependencies([batch]):  # so that a batch that fails to arrive is not counted
        new_count = assign_add(count, added)
    return _ratio(total, count, "value"), _ratio(new_total, new_count, "update_op")


def mean(
    values: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The weighted mean of all the values so far."""
    with metric_scope(name, "mean", values, weights):
        values = casts.cast(values, dtypes.float32)
        total, count = accumulator("total"), accumulator("count")
        if weights is None:
            added = casts.cast(shaping.size(values), dtypes.float32)
        else:
            values, weights = _weighted(values, weights)
            added = reductions.reduce_sum(weights)
        ratios = _running_ratio(total, reductions.reduce_sum(values), count, added, values)
        return published(*ratios, metrics_collections, updates_collections)


def mean_tensor(
    values: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The weighted mean of each element, over the batches so far."""
    with metric_scope(name, "mean", values, weights):
        values = casts.cast(values, dtypes.float32)
        total, count = accumulator("total_tensor", values.shape), accumulator("count_tensor", values.shape)
        values, added = (values, filling.ones_like(values)) if weights is None else _weighted(values, weights)
        ratios = _running_ratio(total, values, count, added, values)
        return published(*ratios, metrics_collections, updates_collections)


def accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """How often the prediction equals the label."""
    labels, predictions, weights = aligned(labels, predictions, weights)
    is_right = casts.cast(logic.equal(casts.cast(predictions, labels.dtype), labels), dtypes.float32)
    return mean(is_right, weights, metrics_collections, updates_collections, name or "accuracy")


def percentage_below(
    values: TensorLike,
    threshold: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The fraction of the values that are less than a threshold."""
    is_below = casts.cast(logic.less(values, threshold), dtypes.float32)
    return mean(
        is_below, weights, metrics_collections, updates_collections, name or "percentage_below_threshold"
    )


def mean_absolute_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The mean of |predictions - labels|."""
    labels, predictions, weights = aligned(labels, predictions, weights)
    return mean(
        arithmetic.abs(predictions - labels),
        weights,
        metrics_collections,
        updates_collections,
        name or "mean_absolute_error",
    )


def mean_relative_error(
    labels: TensorLike,
    predictions: TensorLike,
    normalizer: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The mean of |predictions - labels| / normalizer, which counts as 0 where the normalizer is 0."""
    labels, predictions, weights = aligned(labels, predictions, weights)
    normalizer, predictions, _ = aligned(normalizer, predictions, None)
    errors = arithmetic.div_no_nan(arithmetic.abs(labels - predictions), normalizer)
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_relative_error")


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The mean of (predictions - labels)²."""
    labels, predictions, weights = aligned(labels, predictions, weights)
    return mean(
        arithmetic.squared_difference(labels, predictions),
        weights,
        metrics_collections,
        updates_collections,
        name or "mean_squared_error",
    )


def root_mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The root of `mean_squared_error`."""
    value, update = mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return published(
        arithmetic.sqrt(value), arithmetic.sqrt(update), metrics_collections, updates_collections
    )


def mean_cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    dim: int,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """1 less the mean dot product along an axis, for vectors that already have length 1."""
    labels, predictions, weights = aligned(labels, predictions, weights)
    cosines = reductions.reduce_sum(arithmetic.multiply(predictions, labels), [dim], keepdims=True)
    value, update = mean(cosines, weights, name=name or "mean_cosine_distance")
    return published(
        arithmetic.subtract(1.0, value),
        arithmetic.subtract(1.0, update),
        metrics_collections,
        updates_collections,
    )
