"""contrib's losses: those of `tf.losses`, with the predictions first and weights for the leading axes."""

from __future__ import annotations

from typing import Any

from tensorglass.api.losses import functions
from tensorglass.graph import defaults
from tensorglass.graph.conversion import convert
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import reductions


def _aligned(weights: Any, like: Any, reduced_axes: int = 0) -> Tensor:
    """Weights with the rank of the losses, which have the shape of `like` but for its last axes."""
    weights, shape = convert(weights), convert(like).dims
    if weights.dims == ():
        return weights
    if weights.dims is None or shape is None:
        raise ValueError("the ranks of the weights and the losses must be known")
    missing = len(shape) - reduced_axes - len(weights.dims)
    return weights[..., 0] if missing < 0 else weights[..., *[None] * missing]


def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: str | None = None) -> Tensor:
    """The weighted sum of the losses, over the number of weights that are not zero."""
    return functions.compute_weighted_loss(losses, _aligned(weights, losses), scope)


def absolute_difference(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    """The mean absolute error."""
    return functions.absolute_difference(labels, predictions, _aligned(weights, predictions), scope)


def mean_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    """The mean squared error."""
    return functions.mean_squared_error(labels, predictions, _aligned(weights, predictions), scope)


def log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: float = 1e-7, scope: str | None = None
) -> Tensor:
    """The cross-entropy of probabilities."""
    return functions.log_loss(labels, predictions, _aligned(weights, predictions), epsilon, scope)


def sigmoid_cross_entropy(
    logits: Any,
    multi_class_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> Tensor:
    """The cross-entropy of independent classes."""
    weights = _aligned(weights, logits)
    return functions.sigmoid_cross_entropy(multi_class_labels, logits, weights, label_smoothing, scope)


def softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> Tensor:
    """The cross-entropy of classes that exclude each other."""
    weights = _aligned(weights, logits, 1)
    return functions.softmax_cross_entropy(onehot_labels, logits, weights, label_smoothing, scope)


def sparse_softmax_cross_entropy(
    logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    """`softmax_cross_entropy`, for labels that are class numbers."""
    return functions.sparse_softmax_cross_entropy(labels, logits, _aligned(weights, logits, 1), scope)


def hinge_loss(logits: Any, labels: Any = None, scope: str | None = None) -> Tensor:
    """The hinge loss of each element. Unlike the others, it is neither reduced nor collected."""
    return functions.hinge_loss(labels, logits, 1.0, scope, None, functions.Reduction.NONE)


def cosine_distance(
    predictions: Any,
    labels: Any = None,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    dim: int | None = None,
) -> Tensor:
    """One minus the dot product of unit vectors."""
    require((axis is None) != (dim is None), "give either axis or dim")
    with defaults.name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]):
        products = reductions.reduce_sum(convert(predictions) * labels, dim if axis is None else axis)
        return compute_weighted_loss(1 - products, weights)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss") -> Tensor:
    """The sum of the collected losses."""
    return functions.get_total_loss(add_regularization_losses, name)
