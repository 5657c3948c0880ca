"""Metrics of predicted probabilities, judged at many thresholds: points on a curve, and the area under it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.losses.weights import broadcast_weights
from tensorglass.api.metrics.accumulators import (
    Collections,
    Metric,
    accumulator,
    aligned,
    metric_scope,
    published,
)
from tensorglass.api.metrics.binary import OUTCOMES
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import constant
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions, transcendental
from tensorglass.ops.state.assignment import assign_add

_TINY = 1e-7


def _from_counts(
    formula: Callable[..., Tensor],
    outcomes: Sequence[str],
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike,
    thresholds: Sequence[float],
    prefix: str = "",
) -> Metric:
    """The metric that is `formula` of the outcomes' counts, which have one entry for each threshold."""
    predictions = casts.cast(predictions, dtypes.float32)
    message = "predictions must be in [0, 1]"
    bounds = [
        checks.assert_greater_equal(predictions, 0.0, message=message),
        checks.assert_less_equal(predictions, 1.0, message=message),
    ]
    with defaults.control_dependencies(bounds):
        labels, predictions, weights = aligned(
            casts.cast(labels, dtypes.bool), core.identity(predictions), weights
        )
    is_predicted = shaping.reshape(predictions, [-1]) > constant(list(thresholds), dtypes.float32)[:, None]
    labels = shaping.reshape(labels, [-1])
    if weights is not None:
        weights = shaping.reshape(broadcast_weights(casts.cast(weights, dtypes.float32), predictions), [-1])
    counts, updates = [accumulator(outcome, [len(thresholds)]) for outcome in outcomes], []
    for count, (label, prediction) in zip(counts, map(OUTCOMES.__getitem__, outcomes)):
        hits = casts.cast(logic.equal(labels, label) & logic.equal(is_predicted, prediction), dtypes.float32)
        updates.append(
            assign_add(count, reductions.reduce_sum(hits if weights is None else hits * weights, 1))
        )
    return core.identity(formula(*counts), prefix + "value"), core.identity(
        formula(*updates), prefix + "update_op"
    )


def _rate(hits: Any, misses: Any) -> Tensor:
    return hits / (hits + misses + _TINY)


def true_positives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """For each threshold, the total weight of the true labels that were predicted true."""
    with metric_scope(name, "true_positives", predictions, labels, weights):
        metric = _from_counts(core.identity, ["true_positives"], labels, predictions, weights, thresholds)
        return published(*metric, metrics_collections, updates_collections)


def false_positives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """For each threshold, the total weight of the false labels that were predicted true."""
    with metric_scope(name, "false_positives", predictions, labels, weights):
        metric = _from_counts(core.identity, ["false_positives"], labels, predictions, weights, thresholds)
        return published(*metric, metrics_collections, updates_collections)


def true_negatives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """For each threshold, the total weight of the false labels that were predicted false."""
    with metric_scope(name, "true_negatives", predictions, labels, weights):
        metric = _from_counts(core.identity, ["true_negatives"], labels, predictions, weights, thresholds)
        return published(*metric, metrics_collections, updates_collections)


def false_negatives_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """For each threshold, the total weight of the true labels that were predicted false."""
    with metric_scope(name, "false_negatives", predictions, labels, weights):
        metric = _from_counts(core.identity, ["false_negatives"], labels, predictions, weights, thresholds)
        return published(*metric, metrics_collections, updates_collections)


def precision_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The precision at each threshold."""
    with metric_scope(name, "precision_at_thresholds", predictions, labels, weights):
        outcomes = ["true_positives", "false_positives"]
        metric = _from_counts(_rate, outcomes, labels, predictions, weights, thresholds, "precision_")
        return published(*metric, metrics_collections, updates_collections)


def recall_at_thresholds(
    labels: TensorLike,
    predictions: TensorLike,
    thresholds: Sequence[float],
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The recall at each threshold."""
    with metric_scope(name, "recall_at_thresholds", predictions, labels, weights):
        outcomes = ["true_positives", "false_negatives"]
        metric = _from_counts(_rate, outcomes, labels, predictions, weights, thresholds, "recall_")
        return published(*metric, metrics_collections, updates_collections)


def _inner_thresholds(count: int) -> list[float]:
    """Of so many thresholds, evenly spaced from 0 to 1, all but the two ends."""
    return [index / (count - 1) for index in range(1, count - 1)]


def sensitivity_at_specificity(
    labels: TensorLike,
    predictions: TensorLike,
    specificity: float,
    weights: TensorLike = None,
    num_thresholds: int = 200,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The recall of true labels, at the first threshold where that of false ones is nearest the target."""
    require(0 <= specificity <= 1, "specificity must be from 0 to 1")

    def formula(tp: Any, fn: Any, tn: Any, fp: Any) -> Tensor:
        return _rate(tp, fn)[
            reductions.argmin(arithmetic.abs(_rate(tn, fp) - specificity), output_type=dtypes.int32)
        ]

    with metric_scope(name, "sensitivity_at_specificity", predictions, labels, weights):
        thresholds = [-_TINY, *_inner_thresholds(num_thresholds), 1 + _TINY]
        return published(
            *_from_counts(formula, list(OUTCOMES), labels, predictions, weights, thresholds),
            metrics_collections,
            updates_collections,
        )


def specificity_at_sensitivity(
    labels: TensorLike,
    predictions: TensorLike,
    sensitivity: float,
    weights: TensorLike = None,
    num_thresholds: int = 200,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The recall of false labels, at the last threshold where that of true ones is nearest the target."""
    require(0 <= sensitivity <= 1, "sensitivity must be from 0 to 1")

    def formula(tp: Any, fn: Any, tn: Any, fp: Any) -> Tensor:
        distances = arithmetic.abs(_rate(tp, fn) - sensitivity)
        return _rate(tn, fp)[-1 - reductions.argmin(distances[::-1], output_type=dtypes.int32)]

    with metric_scope(name, "specificity_at_sensitivity", predictions, labels, weights):
        thresholds = [-_TINY, *_inner_thresholds(num_thresholds), 1 - _TINY]
        return published(
            *_from_counts(formula, list(OUTCOMES), labels, predictions, weights, thresholds),
            metrics_collections,
            updates_collections,
        )


# The height of a strip, from the heights at its two sides.
_STRIP_HEIGHTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "trapezoidal": lambda left, right: (left + right) / 2,
    "careful_interpolation": lambda left, right: (left + right) / 2,
    "minoring": arithmetic.minimum,
    "majoring": arithmetic.maximum,
}


def auc(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    num_thresholds: int = 200,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Metric:
    """The area under recall against false alarms ("ROC"), or of precision against recall ("PR")."""
    require(curve in ("ROC", "PR"), f"curve is 'ROC' or 'PR', not {curve!r}")
    require(
        summation_method in _STRIP_HEIGHTS, f"summation_method must be one of {', '.join(_STRIP_HEIGHTS)}"
    )

    def area(tp: Any, fn: Any, tn: Any, fp: Any) -> Tensor:
        if (curve, summation_method) == ("PR", "careful_interpolation"):
            return _interpolated_area(tp, fn, fp)
        slack = 1e-6  # with no positives at all, recall and precision count as 1
        recall = (tp + slack) / (tp + fn + slack)
        x, y = (
            (fp / (fp + tn + slack), recall) if curve == "ROC" else (recall, (tp + slack) / (tp + fp + slack))
        )
        return reductions.reduce_sum((x[:-1] - x[1:]) * _STRIP_HEIGHTS[summation_method](y[:-1], y[1:]))

    with metric_scope(name, "auc", labels, predictions, weights):
        inner = _inner_thresholds(num_thresholds) if thresholds is None else sorted(thresholds)
        metric = _from_counts(area, list(OUTCOMES), labels, predictions, weights, [-_TINY, *inner, 1 + _TINY])
        return published(*metric, metrics_collections, updates_collections)


def _interpolated_area(tp: Any, fn: Any, fp: Any) -> Tensor:
    """Between thresholds the counts vary linearly, not the precision (Davis and Goadrich, 2006)."""
    predicted = tp + fp
    gain, (more, fewer) = tp[:-1] - tp[1:], (predicted[:-1], predicted[1:])
    slope = arithmetic.div_no_nan(gain, more - fewer)
    growth = logic.Select(fewer > 0, arithmetic.div_no_nan(more, fewer), filling.ones_like(more))
    strips = slope * (gain + (tp[1:] - slope * fewer) * transcendental.log(growth))
    return reductions.reduce_sum(arithmetic.div_no_nan(strips, tp[1:] + fn[1:]))
