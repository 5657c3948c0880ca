"""How often predictions are right: a function for each example, and a metric for its mean."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras import losses
from tensorglass.api.keras.metrics.means import MeanMetricWrapper
from tensorglass.api.layers import environment
from tensorglass.graph import dtypes
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts, logic, reductions
from tensorglass.ops.nn import ranking


def _hits(is_right: Tensor) -> Tensor:
    return casts.cast(is_right, environment.settings.floatx)


def accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where they are equal."""
    return _hits(logic.equal(y_true, y_pred))


@losses.on_tensors
def binary_accuracy(y_true: Tensor, y_pred: Tensor, threshold: float = 0.5) -> Tensor:
    """The share of each example's predictions that are on the right side of the threshold."""
    return reductions.reduce_mean(accuracy(y_true, casts.cast(y_pred > threshold, y_pred.dtype)), -1)


def categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where the highest score is for the one-hot label's class."""
    return accuracy(reductions.argmax(y_true, -1), reductions.argmax(y_pred, -1))


@losses.on_tensors
def sparse_categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """1 where the highest score is for the numbered class."""
    best = casts.cast(reductions.argmax(y_pred, -1), y_true.dtype)
    return accuracy(shaping.reshape(y_true, shaping.shape(best)), best)


def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """1 where the one-hot label's class is among the best `k`."""
    return sparse_top_k_categorical_accuracy(reductions.argmax(y_true, -1), y_pred, k)


def sparse_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """1 where the numbered class is among the best `k`."""
    return _hits(ranking.in_top_k(y_pred, casts.cast(shaping.reshape(y_true, [-1]), dtypes.int32), k))


class Accuracy(MeanMetricWrapper):
    """The mean of `accuracy`."""

    def __init__(self, name: str = "accuracy", dtype: Any = None) -> None:
        super().__init__(accuracy, name, dtype)


class BinaryAccuracy(MeanMetricWrapper):
    """The mean of `binary_accuracy`."""

    def __init__(self, name: str = "binary_accuracy", dtype: Any = None, threshold: float = 0.5) -> None:
        super().__init__(binary_accuracy, name, dtype, threshold=threshold)


class CategoricalAccuracy(MeanMetricWrapper):
    """The mean of `categorical_accuracy`."""

    def __init__(self, name: str = "categorical_accuracy", dtype: Any = None) -> None:
        super().__init__(categorical_accuracy, name, dtype)


class SparseCategoricalAccuracy(MeanMetricWrapper):
    """The mean of `sparse_categorical_accuracy`."""

    def __init__(self, name: str = "sparse_categorical_accuracy", dtype: Any = None) -> None:
        super().__init__(sparse_categorical_accuracy, name, dtype)


class TopKCategoricalAccuracy(MeanMetricWrapper):
    """The mean of `top_k_categorical_accuracy`."""

    def __init__(self, k: int = 5, name: str = "top_k_categorical_accuracy", dtype: Any = None) -> None:
        super().__init__(top_k_categorical_accuracy, name, dtype, k=k)


class SparseTopKCategoricalAccuracy(MeanMetricWrapper):
    """The mean of `sparse_top_k_categorical_accuracy`."""

    def __init__(
        self, k: int = 5, name: str = "sparse_top_k_categorical_accuracy", dtype: Any = None
    ) -> None:
        super().__init__(sparse_top_k_categorical_accuracy, name, dtype, k=k)
