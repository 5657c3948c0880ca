"""Metrics of one class among many: the confusion matrix, and what follows from it."""

from __future__ import annotations

from tensorglass.api.losses.weights import remove_squeezable_dimensions
from tensorglass.api.metrics.accumulators import Collections, Metric, accumulator, metric_scope, published
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.linalg import diagonals
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.sparse.arithmetic import sparse_add
from tensorglass.ops.state.assignment import assign_add
from tensorglass.ops.state.scatter import scatter_add


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike = None,
    dtype: DType = dtypes.int32,
    name: str | None = None,
    weights: TensorLike = None,
) -> Tensor:
    """How often each label (the row) got each prediction (the column)."""
    with defaults.name_scope(name, "confusion_matrix", [predictions, labels, num_classes, weights]):
        labels, predictions = remove_squeezable_dimensions(
            convert(labels, name="labels"), convert(predictions, name="predictions")
        )
        predictions, labels = casts.cast(predictions, dtypes.int64), casts.cast(labels, dtypes.int64)
        labels, predictions = (
            core.with_dependencies(
                [checks.assert_non_negative(classes, message="a class is negative")], classes
            )
            for classes in (labels, predictions)
        )
        if num_classes is None:
            num_classes = (
                arithmetic.maximum(reductions.reduce_max(predictions), reductions.reduce_max(labels)) + 1
            )
        else:
            limit = casts.cast(num_classes, dtypes.int64)
            labels, predictions = (
                core.with_dependencies(
                    [checks.assert_less(classes, limit, message="a class is too large")], classes
                )
                for classes in (labels, predictions)
            )
        if weights is not None:
            weights = casts.cast(convert(weights, name="weights"), dtype)
            dims.merge(predictions.dims, weights.dims)
        shape, cells = joining.stack([num_classes, num_classes]), joining.stack([labels, predictions], 1)
        amounts = filling.ones_like(predictions, dtype) if weights is None else weights
        counts = SparseTensor(cells, amounts, casts.cast(shape, dtypes.int64))
        return sparse_add(filling.zeros(casts.cast(shape, dtypes.int32), dtype), counts)


def _flattened(
    labels: TensorLike, predictions: TensorLike, weights: TensorLike
) -> tuple[Tensor, Tensor, Tensor | None]:
    labels, predictions = (
        shaping.reshape(casts.cast(one, dtypes.int64), [-1]) for one in (labels, predictions)
    )
    dims.merge(labels.dims, predictions.dims)
    return labels, predictions, None if weights is None else shaping.reshape(weights, [-1])


def mean_iou(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: int,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """Intersection over union, averaged over the classes seen. The update gives the confusion matrix."""
    with metric_scope(name, "mean_iou", predictions, labels, weights):
        total = accumulator("total_confusion_matrix", [num_classes, num_classes], dtypes.float64)
        labels, predictions, weights = _flattened(labels, predictions, weights)
        update = assign_add(
            total, confusion_matrix(labels, predictions, num_classes, dtypes.float64, weights=weights)
        )
        both = diagonals.diag_part(total)
        either = reductions.reduce_sum(total, 0) + reductions.reduce_sum(total, 1) - both
        ratios = reductions.reduce_sum(arithmetic.div_no_nan(both, either))
        value = arithmetic.div_no_nan(ratios, reductions.count_nonzero(either, dtype=dtypes.float64))
        return published(casts.cast(value, dtypes.float32), update, metrics_collections, updates_collections)


def mean_per_class_accuracy(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: int,
    weights: TensorLike = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The mean over the classes of each one's accuracy. The update gives those accuracies."""
    with metric_scope(name, "mean_accuracy", predictions, labels, weights):
        total, count = accumulator("total", [num_classes]), accumulator("count", [num_classes])
        labels, predictions, weights = _flattened(labels, predictions, weights)
        amounts = filling.ones_like(labels, dtypes.float32)
        if weights is not None:
            amounts *= casts.cast(weights, dtypes.float32)
        hits = amounts * casts.cast(logic.equal(labels, predictions), dtypes.float32)
        update = arithmetic.div_no_nan(
            scatter_add(count, labels, hits), scatter_add(total, labels, amounts), "update_op"
        )
        value = reductions.reduce_mean(arithmetic.div_no_nan(count, total), name="mean_accuracy")
        return published(value, update, metrics_collections, updates_collections)
