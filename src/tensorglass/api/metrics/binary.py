"""Metrics of yes-or-no predictions: the four outcomes, precision and recall."""

from __future__ import annotations

from tensorglass.api.metrics.accumulators import (
    Collections,
    Metric,
    accumulator,
    aligned,
    metric_scope,
    published,
)
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.state.assignment import assign_add

# For each outcome, the label and the prediction.
OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}


def _as_flags(
    labels: TensorLike, predictions: TensorLike, weights: TensorLike
) -> tuple[Tensor, Tensor, Tensor | None]:
    predictions = casts.cast(predictions, dtypes.bool)
    return aligned(casts.cast(labels, dtypes.bool), predictions, weights)


def _count(
    outcome: str, labels: TensorLike, predictions: TensorLike, weights: TensorLike, name: str | None = None
) -> Metric:
    with metric_scope(name, outcome, predictions, labels, weights):
        labels, predictions, weights = _as_flags(labels, predictions, weights)
        label, prediction = OUTCOMES[outcome]
        is_outcome = logic.logical_and(logic.equal(labels, label), logic.equal(predictions, prediction))
        checks.assert_type(is_outcome, dtypes.bool)
        count, hits = accumulator("count"), casts.cast(is_outcome, dtypes.float32)
        if weights is not None:
            with defaults.control_dependencies([checks.assert_rank_in(weights, (0, shaping.rank(hits)))]):
                hits = arithmetic.multiply(hits, casts.cast(weights, dtypes.float32))
        return core.identity(count), assign_add(count, reductions.reduce_sum(hits))


def true_positives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The total weight of the true labels that were predicted true."""
    return published(
        *_count("true_positives", labels, predictions, weights, name),
        metrics_collections,
        updates_collections,
    )


def false_positives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The total weight of the false labels that were predicted true."""
    return published(
        *_count("false_positives", labels, predictions, weights, name),
        metrics_collections,
        updates_collections,
    )


def true_negatives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The total weight of the false labels that were predicted false."""
    return published(
        *_count("true_negatives", labels, predictions, weights, name),
        metrics_collections,
        updates_collections,
    )


def false_negatives(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The total weight of the true labels that were predicted false."""
    return published(
        *_count("false_negatives", labels, predictions, weights, name),
        metrics_collections,
        updates_collections,
    )


def _hit_rate(miss: str, labels: TensorLike, predictions: TensorLike, weights: TensorLike) -> Metric:
    """The true positives' share of themselves and one kind of miss, or 0 before there are any of either."""

    def share(hits: Tensor, misses: Tensor, name: str) -> Tensor:
        return logic.Select(logic.greater(hits + misses, 0), arithmetic.div(hits, hits + misses), 0, name)

    inputs = _as_flags(labels, predictions, weights)
    (hits, new_hits), (misses, new_misses) = _count("true_positives", *inputs), _count(miss, *inputs)
    return share(hits, misses, "value"), share(new_hits, new_misses, "update_op")


def precision(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The fraction of the positive predictions that were right."""
    with metric_scope(name, "precision", predictions, labels, weights):
        return published(
            *_hit_rate("false_positives", labels, predictions, weights),
            metrics_collections,
            updates_collections,
        )


def recall(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The fraction of the true labels that were predicted."""
    with metric_scope(name, "recall", predictions, labels, weights):
        return published(
            *_hit_rate("false_negatives", labels, predictions, weights),
            metrics_collections,
            updates_collections,
        )
