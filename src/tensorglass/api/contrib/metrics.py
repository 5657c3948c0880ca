"""contrib's metrics: those of `tf.metrics`, but with the predictions before the labels."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from tensorglass.api.losses.weights import broadcast_weights
from tensorglass.api.metrics import accumulators, binary, classes, curves, means, ranking as ranking_metrics
from tensorglass.api.metrics.accumulators import Collections, Metric
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.nn import ranking
from tensorglass.ops.state import assignment


def _predictions_first(metric: Callable[..., Any]) -> Callable[..., Any]:
    labels, predictions, *others = inspect.signature(metric).parameters.values()
    swapped = inspect.Signature([predictions, labels, *others])

    @functools.wraps(metric)
    def streaming(*args: Any, **kwargs: Any) -> Any:
        return metric(**swapped.bind(*args, **kwargs).arguments)

    streaming.__dict__["__signature__"] = swapped
    return streaming


streaming_accuracy = _predictions_first(means.accuracy)
streaming_auc = _predictions_first(curves.auc)
streaming_false_negatives = _predictions_first(binary.false_negatives)
streaming_false_positives = _predictions_first(binary.false_positives)
streaming_mean_absolute_error = _predictions_first(means.mean_absolute_error)
streaming_mean_cosine_distance = _predictions_first(means.mean_cosine_distance)
streaming_mean_iou = _predictions_first(classes.mean_iou)
streaming_mean_relative_error = _predictions_first(means.mean_relative_error)
streaming_mean_squared_error = _predictions_first(means.mean_squared_error)
streaming_precision = _predictions_first(binary.precision)
streaming_precision_at_thresholds = _predictions_first(curves.precision_at_thresholds)
streaming_recall = _predictions_first(binary.recall)
streaming_recall_at_thresholds = _predictions_first(curves.recall_at_thresholds)
streaming_root_mean_squared_error = _predictions_first(means.root_mean_squared_error)
streaming_sensitivity_at_specificity = _predictions_first(curves.sensitivity_at_specificity)
streaming_sparse_average_precision_at_k = _predictions_first(ranking_metrics.average_precision_at_k)
streaming_sparse_precision_at_k = _predictions_first(ranking_metrics.precision_at_k)
streaming_sparse_recall_at_k = _predictions_first(ranking_metrics.recall_at_k)
streaming_specificity_at_sensitivity = _predictions_first(curves.specificity_at_sensitivity)
streaming_true_negatives = _predictions_first(binary.true_negatives)
streaming_true_positives = _predictions_first(binary.true_positives)


def streaming_recall_at_k(
    predictions: Any,
    labels: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Any:
    """The share of examples whose label is among the `k` highest predictions."""
    hits = casts.cast(ranking.in_top_k(predictions, labels, k), dtypes.float32)
    return means.mean(hits, weights, metrics_collections, updates_collections, name or f"recall_at_{k}")


def streaming_covariance(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The unbiased covariance, merged batch by batch (Chan et al., 1979). It is NaN until two are counted."""
    with accumulators.metric_scope(name, "covariance", predictions, labels, weights):
        y, x, weights = accumulators.aligned(labels, predictions, weights)
        weights = filling.ones_like(y) if weights is None else broadcast_weights(weights, y)
        names = "count", "mean_prediction", "mean_label", "comoment"
        count, mean_x, mean_y, comoment = totals = [accumulators.accumulator(one) for one in names]
        added = reductions.reduce_sum(weights)
        batch_x, batch_y = (arithmetic.div_no_nan(reductions.reduce_sum(z * weights), added) for z in (x, y))
        share = arithmetic.div_no_nan(added, count + added)
        within = reductions.reduce_sum((x - batch_x) * (y - batch_y) * weights)
        shift_x, shift_y = batch_x - mean_x, batch_y - mean_y
        changes = [added, shift_x * share, shift_y * share, within + shift_x * shift_y * count * share]
        with defaults.control_dependencies(changes):
            updated = [assignment.assign_add(*pair) for pair in zip(totals, changes)]

        def covariance(count: Any, comoment: Any, name: str) -> Tensor:
            return logic.Select(count <= 1.0, float("nan"), comoment / (count - 1), name)

        value = covariance(count, comoment, "covariance")
        with defaults.control_dependencies(updated):
            update = covariance(updated[0], updated[3], "update_op")
    return accumulators.published(value, update, metrics_collections, updates_collections)


def streaming_pearson_correlation(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The covariance over the product of the standard deviations."""
    with accumulators.metric_scope(name, "pearson_r", predictions, labels, weights):
        y, x, weights = accumulators.aligned(labels, predictions, weights)
        pairs = {"covariance": (x, y), "variance_predictions": (x, x), "variance_labels": (y, y)}
        parts = [streaming_covariance(*pair, weights, name=key) for key, pair in pairs.items()]
        value, update = (xy / (arithmetic.sqrt(xx) * arithmetic.sqrt(yy)) for xy, xx, yy in zip(*parts))
    return accumulators.published(value, update, metrics_collections, updates_collections)


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    """`tf.confusion_matrix`, with `weights` last."""
    return classes.confusion_matrix(labels, predictions, num_classes, dtype=dtype, name=name, weights=weights)


def accuracy(predictions: Tensor, labels: Tensor, weights: Any = None, name: str | None = None) -> Tensor:
    """The weighted share of this batch's predictions that equal their labels."""
    if labels.dtype.is_floating or not labels.dtype.is_compatible_with(predictions.dtype):
        raise ValueError("labels and predictions must have one dtype: bool, string or an integer")
    with defaults.name_scope(name, "accuracy", [predictions, labels]):
        hits = casts.cast(logic.equal(predictions, labels), dtypes.float32)
        if weights is None:
            return reductions.reduce_mean(hits)
        return reductions.reduce_sum(hits * weights) / reductions.reduce_sum(
            weights * filling.ones_like(hits)
        )


def aggregate_metrics(*value_update_tuples: tuple[Any, Any]) -> tuple[list[Any], list[Any]]:
    """The values of some metrics, and their update ops."""
    values, updates = zip(*value_update_tuples)
    return list(values), list(updates)


def aggregate_metric_map(names_to_tuples: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values of some metrics, and their update ops, each by name."""
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values)), dict(zip(names_to_tuples, updates))
