"""Losses: functions that score each example, and classes that also weight and reduce those scores."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from tensorglass.api.keras.backend import entropy
from tensorglass.api.layers.environment import settings
from tensorglass.api.layers.serialization import Catalog, Configurable
from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Operand, Tensor
from tensorglass.ops.array import searching, shaping
from tensorglass.ops.math import arithmetic, casts, clipping, logic, reductions
from tensorglass.ops.math.transcendental import log
from tensorglass.ops.nn import activations
from tensorglass.ops.nn.normalization import l2_normalize


def on_tensors(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Gives a function both of its arguments as tensors of the predictions' dtype."""

    @functools.wraps(function)
    def converted(y_true: Any, y_pred: Any, *args: Any, **kwargs: Any) -> Tensor:
        y_pred = convert_to_tensor(y_pred)
        return function(casts.cast(convert_to_tensor(y_true), y_pred.dtype), y_pred, *args, **kwargs)

    return converted


def _mean(values: Tensor) -> Tensor:
    return reductions.reduce_mean(values, -1)


def _positive(values: Tensor) -> Tensor:
    return arithmetic.maximum(values, settings.epsilon)


def _smoothed(labels: Tensor, amount: Any, classes: Any) -> Tensor:
    return labels * (1.0 - amount) + amount / classes if isinstance(amount, Operand) or amount else labels


def _shortfall(y_true: Tensor, y_pred: Tensor) -> Tensor:
    is_binary = reductions.reduce_all(logic.equal(y_true, 0) | logic.equal(y_true, 1))
    return arithmetic.maximum(1.0 - searching.where_v2(is_binary, 2.0 * y_true - 1.0, y_true) * y_pred, 0.0)


@on_tensors
def mean_squared_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of (y_pred - y_true) ** 2."""
    return _mean(arithmetic.squared_difference(y_pred, y_true))


@on_tensors
def mean_absolute_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of |y_pred - y_true|."""
    return _mean(abs(y_pred - y_true))


@on_tensors
def mean_absolute_percentage_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of 100 * |(y_pred - y_true) / y_true|."""
    return 100.0 * _mean(abs(y_true - y_pred) / _positive(abs(y_true)))


@on_tensors
def mean_squared_logarithmic_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of (log(y_pred + 1) - log(y_true + 1)) ** 2."""
    return _mean(arithmetic.squared_difference(log(_positive(y_pred) + 1.0), log(_positive(y_true) + 1.0)))


@on_tensors
def hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of max(1 - y_true * y_pred, 0), with labels of 0 and 1 taken as -1 and 1."""
    return _mean(_shortfall(y_true, y_pred))


@on_tensors
def squared_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of the squares of what `hinge` averages."""
    return _mean(arithmetic.square(_shortfall(y_true, y_pred)))


@on_tensors
def categorical_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """How far the right class is from leading the others by 1."""
    right = reductions.reduce_sum(y_true * y_pred, -1)
    wrong = reductions.reduce_max((1.0 - y_true) * y_pred, -1)
    return arithmetic.maximum(wrong - right + 1.0, 0.0)


@on_tensors
def logcosh(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of log(cosh(y_pred - y_true))."""
    error = y_pred - y_true
    return _mean(error + activations.softplus(-2.0 * error) - math.log(2.0))


@on_tensors
def kullback_leibler_divergence(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The sum of y_true * log(y_true / y_pred)."""
    y_true, y_pred = (clipping.clip_by_value(one, settings.epsilon, 1) for one in (y_true, y_pred))
    return reductions.reduce_sum(y_true * log(y_true / y_pred), -1)


@on_tensors
def poisson(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of y_pred - y_true * log(y_pred)."""
    return _mean(y_pred - y_true * log(y_pred + settings.epsilon))


@on_tensors
def cosine_similarity(y_true: Tensor, y_pred: Tensor, axis: int = -1) -> Tensor:
    """The cosine of the angle between them. As in 1.15, it is not negated."""
    return reductions.reduce_sum(l2_normalize(y_true, axis) * l2_normalize(y_pred, axis), axis)


@on_tensors
def huber_loss(y_true: Tensor, y_pred: Tensor, delta: float = 1.0) -> Tensor:
    """For each element: quadratic in an error up to `delta`, and linear beyond."""
    error = abs(y_pred - y_true)
    near = arithmetic.minimum(error, delta)
    return 0.5 * near * near + delta * (error - near)


@on_tensors
def categorical_crossentropy(
    y_true: Tensor, y_pred: Tensor, from_logits: bool = False, label_smoothing: Any = 0
) -> Tensor:
    """Cross-entropy against one-hot labels."""
    smoothed = _smoothed(y_true, label_smoothing, casts.cast(shaping.shape(y_true)[1], y_true.dtype))
    return entropy.categorical_crossentropy(smoothed, y_pred, from_logits)


@on_tensors
def sparse_categorical_crossentropy(
    y_true: Tensor, y_pred: Tensor, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """Cross-entropy against the numbers of classes."""
    return entropy.sparse_categorical_crossentropy(y_true, y_pred, from_logits, axis)


@on_tensors
def binary_crossentropy(
    y_true: Tensor, y_pred: Tensor, from_logits: bool = False, label_smoothing: Any = 0
) -> Tensor:
    """The mean cross-entropy of independent yes-or-no labels."""
    return _mean(entropy.binary_crossentropy(_smoothed(y_true, label_smoothing, 2.0), y_pred, from_logits))


def same_rank(first: Any, second: Any) -> tuple[Tensor, Tensor]:
    """If one has a last axis of size 1 that the other lacks, that axis is dropped."""
    first, second = convert_to_tensor(first), convert_to_tensor(second)
    if first.dims is None or second.dims is None:
        return first, second
    if len(first.dims) == len(second.dims) + 1 and first.dims[-1] in (1, None) and second.dims:
        return shaping.squeeze(first, [-1]), second
    if len(second.dims) == len(first.dims) + 1 and second.dims[-1] == 1:
        return first, shaping.squeeze(second, [-1])
    return first, second


def aligned(weights: Any, values: Tensor) -> Tensor:
    """Weights with the dtype and the rank of the values, whose leading axes they go with."""
    weights = casts.cast(convert_to_tensor(weights), values.dtype)
    if not weights.dims or values.dims is None:
        return weights
    if len(weights.dims) == len(values.dims) + 1:
        return shaping.squeeze(weights, [-1])
    for _ in range(len(values.dims) - len(weights.dims)):
        weights = shaping.expand_dims(weights, -1)
    return weights


def weighted(values: Tensor, weights: Any) -> Tensor:
    return values if weights is None else values * aligned(weights, values)


def name_of(function: Any) -> str:
    return getattr(function, "name", None) or getattr(function, "__name__", type(function).__name__)


class Loss(Configurable):
    """The base class. A subclass defines `call`. By default the result is the mean of the weighted scores."""

    def __init__(self, reduction: str = "auto", name: str | None = None) -> None:
        if reduction not in ("auto", "none", "sum", "sum_over_batch_size", "weighted_sum_over_batch_size"):
            raise ValueError(
                f"reduction must be 'auto', 'none', 'sum' or 'sum_over_batch_size', not {reduction!r}"
            )
        self.reduction, self.name = reduction, name

    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `call`")

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        with defaults.name_scope((self.name or type(self).__name__).strip("<_>")):
            scores = weighted(convert_to_tensor(self.call(y_true, y_pred)), sample_weight)
            if self.reduction == "none":
                return scores
            total = reductions.reduce_sum(scores)
            count = casts.cast(shaping.size(scores), total.dtype)
            return total if self.reduction == "sum" else arithmetic.div_no_nan(total, count)

    def get_config(self) -> dict[str, Any]:
        return {"reduction": self.reduction, "name": self.name}


class LossFunctionWrapper(Loss):
    """A function as a Loss. The keywords are passed on to it."""

    def __init__(self, fn: Any, reduction: str = "auto", name: str | None = None, **kwargs: Any) -> None:
        super().__init__(reduction, name)
        self.fn, self._options = fn, kwargs

    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        if isinstance(y_true, Tensor) and dims.rank(y_true.dims) == (dims.rank(y_pred.dims) or 0) + 1:
            y_true, y_pred = same_rank(y_true, y_pred)
        return self.fn(y_true, y_pred, **self._options)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._options


class MeanSquaredError(LossFunctionWrapper):
    """`mean_squared_error`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "mean_squared_error") -> None:
        super().__init__(mean_squared_error, reduction, name)


class MeanAbsoluteError(LossFunctionWrapper):
    """`mean_absolute_error`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "mean_absolute_error") -> None:
        super().__init__(mean_absolute_error, reduction, name)


class MeanAbsolutePercentageError(LossFunctionWrapper):
    """`mean_absolute_percentage_error`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "mean_absolute_percentage_error") -> None:
        super().__init__(mean_absolute_percentage_error, reduction, name)


class MeanSquaredLogarithmicError(LossFunctionWrapper):
    """`mean_squared_logarithmic_error`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "mean_squared_logarithmic_error") -> None:
        super().__init__(mean_squared_logarithmic_error, reduction, name)


class Hinge(LossFunctionWrapper):
    """`hinge`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "hinge") -> None:
        super().__init__(hinge, reduction, name)


class SquaredHinge(LossFunctionWrapper):
    """`squared_hinge`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "squared_hinge") -> None:
        super().__init__(squared_hinge, reduction, name)


class CategoricalHinge(LossFunctionWrapper):
    """`categorical_hinge`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "categorical_hinge") -> None:
        super().__init__(categorical_hinge, reduction, name)


class LogCosh(LossFunctionWrapper):
    """`logcosh`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "logcosh") -> None:
        super().__init__(logcosh, reduction, name)


class KLDivergence(LossFunctionWrapper):
    """`kullback_leibler_divergence`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "kullback_leibler_divergence") -> None:
        super().__init__(kullback_leibler_divergence, reduction, name)


class Poisson(LossFunctionWrapper):
    """`poisson`, reduced."""

    def __init__(self, reduction: str = "auto", name: str = "poisson") -> None:
        super().__init__(poisson, reduction, name)


class CosineSimilarity(LossFunctionWrapper):
    """`cosine_similarity`, reduced."""

    def __init__(self, axis: int = -1, reduction: str = "auto", name: str = "cosine_similarity") -> None:
        super().__init__(cosine_similarity, reduction, name, axis=axis)


class Huber(LossFunctionWrapper):
    """`huber_loss`, reduced."""

    def __init__(self, delta: float = 1.0, reduction: str = "auto", name: str = "huber_loss") -> None:
        super().__init__(huber_loss, reduction, name, delta=delta)


class CategoricalCrossentropy(LossFunctionWrapper):
    """`categorical_crossentropy`, reduced."""

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: Any = 0,
        reduction: str = "auto",
        name: str = "categorical_crossentropy",
    ) -> None:
        super().__init__(
            categorical_crossentropy,
            reduction,
            name,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
        )


class SparseCategoricalCrossentropy(LossFunctionWrapper):
    """`sparse_categorical_crossentropy`, reduced."""

    def __init__(
        self,
        from_logits: bool = False,
        reduction: str = "auto",
        name: str = "sparse_categorical_crossentropy",
    ) -> None:
        super().__init__(sparse_categorical_crossentropy, reduction, name, from_logits=from_logits)


class BinaryCrossentropy(LossFunctionWrapper):
    """`binary_crossentropy`, reduced."""

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: Any = 0,
        reduction: str = "auto",
        name: str = "binary_crossentropy",
    ) -> None:
        super().__init__(
            binary_crossentropy, reduction, name, from_logits=from_logits, label_smoothing=label_smoothing
        )


FUNCTIONS = {
    **{name: one for name, one in globals().items() if hasattr(one, "__wrapped__")},
    **dict.fromkeys(["mse", "MSE"], mean_squared_error),
    **dict.fromkeys(["mae", "MAE"], mean_absolute_error),
    **dict.fromkeys(["mape", "MAPE"], mean_absolute_percentage_error),
    **dict.fromkeys(["msle", "MSLE"], mean_squared_logarithmic_error),
    **dict.fromkeys(["kld", "KLD"], kullback_leibler_divergence),
    **dict.fromkeys(["cosine", "cosine_proximity"], cosine_similarity),
}
_CATALOG = Catalog("loss function", *LossFunctionWrapper.__subclasses__(), **FUNCTIONS)
get, deserialize = _CATALOG.get, _CATALOG.deserialize


def as_loss(identifier: Any) -> Loss:
    loss = get(identifier)
    return loss if isinstance(loss, Loss) else LossFunctionWrapper(loss, name=name_of(loss))


def check_target(loss: Loss, target: tuple[int, ...], output: Any, name: str) -> None:
    """Refuse the targets that a built-in loss would broadcast into nonsense."""
    function = getattr(loss, "fn", None)
    if function is categorical_crossentropy and target[-1] == 1:
        raise ValueError(
            f"the targets of {name} have shape {target}, but categorical_crossentropy needs them one-hot: "
            "use to_categorical, or sparse_categorical_crossentropy"
        )
    is_strict = function in (mean_squared_error, binary_crossentropy, categorical_crossentropy)
    if is_strict and output and any(size not in (None, got) for size, got in zip(output[1:], target[1:])):
        raise ValueError(f"the targets of {name} have shape {target}, but the output has shape {output}")
