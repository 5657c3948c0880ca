"""Metric, and the metrics that are sums and means."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorglass.api.keras import losses
from tensorglass.api.layers import environment
from tensorglass.api.layers.base import Layer
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.nn import ranking


def _as_update(update_state: Any) -> Any:
    """In a graph, `update_state` gives one op for all that it assigns, and lists that among the updates."""

    @functools.wraps(update_state)
    def update(metric: Metric, *args: Any, **kwargs: Any) -> Any:
        if defaults.executing_eagerly():
            return update_state(metric, *args, **kwargs)
        graph, before = defaults.get_default_graph(), list(metric._updates)
        count, result = graph.version, update_state(metric, *args, **kwargs)
        step = core.group(*environment.writes_since(graph, count), *([] if result is None else [result]))
        metric._updates = [*before, step]
        return step

    return update


class Metric(Layer):
    """The base class. A subclass has weights for its state, and defines `update_state` and `result`."""

    stateful = True

    def __init_subclass__(cls) -> None:
        if "update_state" in vars(cls):
            cls.update_state = _as_update(cls.update_state)  # type: ignore[method-assign]

    def __init__(self, name: str | None = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name=name, dtype=dtype or environment.settings.floatx, **kwargs)
        self.built = True

    def add_weight(  # type: ignore[override]
        self,
        name: str,
        shape: Any = (),
        aggregation: Any = None,
        synchronization: Any = None,
        initializer: Any = None,
        dtype: Any = None,
    ) -> Any:
        return super().add_weight(name, shape, dtype, initializer, trainable=False, collections=[])

    def update_state(self, *args: Any, **kwargs: Any) -> Any:
        """Take in a batch."""
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Any:
        """The value so far."""
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_states(self) -> None:
        environment.batch_set_value([(weight, np.zeros(weight.dims)) for weight in self.weights])

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        """Take in a batch, and give the value after it."""
        with defaults.control_dependencies([self.update_state(*args, **kwargs)]):
            value = core.identity(self.result())
        value._metric_obj = self
        return value

    def _float(self, values: Any) -> Tensor:
        return casts.cast(convert_to_tensor(values), self.dtype)

    def _spread_weights(self, weights: Any, values: Tensor) -> Tensor:
        return losses.weighted(filling.ones_like(values), weights)

    def _accumulate(self, *pairs: tuple[Any, Tensor]) -> Any:
        return [variable.assign_add(amount, read_value=False) for variable, amount in pairs][-1]

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype} | getattr(self, "_options", {})


def copy_of(metric: Any) -> Any:
    """Each output needs a state of its own."""
    return type(metric).from_config(metric.get_config()) if isinstance(metric, Metric) else metric


class Sum(Metric):
    """The weighted sum of values."""

    def __init__(self, name: str = "sum", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total = self.add_weight("total", initializer="zeros")

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        return self._accumulate(
            (self.total, reductions.reduce_sum(losses.weighted(self._float(values), sample_weight)))
        )

    def result(self) -> Tensor:
        return core.identity(self.total)


class Mean(Metric):
    """The weighted mean of values."""

    def __init__(self, name: str | None = "mean", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = (self.add_weight(one, initializer="zeros") for one in ("total", "count"))

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values = self._float(values)
        if sample_weight is None:
            count = self._float(shaping.size(values))
        else:
            count = reductions.reduce_sum(self._spread_weights(sample_weight, values))
        total = reductions.reduce_sum(losses.weighted(values, sample_weight))
        return self._accumulate((self.total, total), (self.count, count))

    def result(self) -> Tensor:
        return arithmetic.div_no_nan(self.total, self.count)


class MeanMetricWrapper(Mean):
    """The mean of a function of targets and predictions. The keywords are passed on to it."""

    def __init__(self, fn: Any, name: str | None = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name, dtype)
        self._fn, self._options = fn, kwargs

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:  # type: ignore[override]
        y_true, y_pred = losses.same_rank(self._float(y_true), self._float(y_pred))
        return super().update_state(self._fn(y_true, y_pred, **self._options), sample_weight)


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


class MeanSquaredError(MeanMetricWrapper):
    """The mean of `losses.mean_squared_error`."""

    def __init__(self, name: str = "mean_squared_error", dtype: Any = None) -> None:
        super().__init__(losses.mean_squared_error, name, dtype)


class MeanAbsoluteError(MeanMetricWrapper):
    """The mean of `losses.mean_absolute_error`."""

    def __init__(self, name: str = "mean_absolute_error", dtype: Any = None) -> None:
        super().__init__(losses.mean_absolute_error, name, dtype)


class MeanAbsolutePercentageError(MeanMetricWrapper):
    """The mean of `losses.mean_absolute_percentage_error`."""

    def __init__(self, name: str = "mean_absolute_percentage_error", dtype: Any = None) -> None:
        super().__init__(losses.mean_absolute_percentage_error, name, dtype)


class MeanSquaredLogarithmicError(MeanMetricWrapper):
    """The mean of `losses.mean_squared_logarithmic_error`."""

    def __init__(self, name: str = "mean_squared_logarithmic_error", dtype: Any = None) -> None:
        super().__init__(losses.mean_squared_logarithmic_error, name, dtype)


class Hinge(MeanMetricWrapper):
    """The mean of `losses.hinge`."""

    def __init__(self, name: str = "hinge", dtype: Any = None) -> None:
        super().__init__(losses.hinge, name, dtype)


class SquaredHinge(MeanMetricWrapper):
    """The mean of `losses.squared_hinge`."""

    def __init__(self, name: str = "squared_hinge", dtype: Any = None) -> None:
        super().__init__(losses.squared_hinge, name, dtype)


class CategoricalHinge(MeanMetricWrapper):
    """The mean of `losses.categorical_hinge`."""

    def __init__(self, name: str = "categorical_hinge", dtype: Any = None) -> None:
        super().__init__(losses.categorical_hinge, name, dtype)


class LogCoshError(MeanMetricWrapper):
    """The mean of `losses.logcosh`."""

    def __init__(self, name: str = "logcosh", dtype: Any = None) -> None:
        super().__init__(losses.logcosh, name, dtype)


class KLDivergence(MeanMetricWrapper):
    """The mean of `losses.kullback_leibler_divergence`."""

    def __init__(self, name: str = "kullback_leibler_divergence", dtype: Any = None) -> None:
        super().__init__(losses.kullback_leibler_divergence, name, dtype)


class Poisson(MeanMetricWrapper):
    """The mean of `losses.poisson`."""

    def __init__(self, name: str = "poisson", dtype: Any = None) -> None:
        super().__init__(losses.poisson, name, dtype)


class CosineSimilarity(MeanMetricWrapper):
    """The mean of `losses.cosine_similarity`."""

    def __init__(self, name: str = "cosine_similarity", dtype: Any = None, axis: int = -1) -> None:
        super().__init__(losses.cosine_similarity, name, dtype, axis=axis)


class CategoricalCrossentropy(MeanMetricWrapper):
    """The mean of `losses.categorical_crossentropy`."""

    def __init__(
        self,
        name: str = "categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: Any = 0,
    ) -> None:
        super().__init__(
            losses.categorical_crossentropy,
            name,
            dtype,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
        )


class SparseCategoricalCrossentropy(MeanMetricWrapper):
    """The mean of `losses.sparse_categorical_crossentropy`."""

    def __init__(
        self,
        name: str = "sparse_categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        axis: int = -1,
    ) -> None:
        super().__init__(
            losses.sparse_categorical_crossentropy, name, dtype, from_logits=from_logits, axis=axis
        )


class BinaryCrossentropy(MeanMetricWrapper):
    """The mean of `losses.binary_crossentropy`."""

    def __init__(
        self,
        name: str = "binary_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: Any = 0,
    ) -> None:
        super().__init__(
            losses.binary_crossentropy, name, dtype, from_logits=from_logits, label_smoothing=label_smoothing
        )


class RootMeanSquaredError(MeanMetricWrapper):
    """The root of the mean of all squared errors."""

    def __init__(self, name: str = "root_mean_squared_error", dtype: Any = None) -> None:
        super().__init__(arithmetic.squared_difference, name, dtype)

    def result(self) -> Tensor:
        return arithmetic.sqrt(super().result())
