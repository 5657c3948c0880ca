"""The loss functions. Each weighs and reduces its elements' losses, and adds the result to a collection."""

from __future__ import annotations

from typing import Any

from tensorglass.api.losses import weights as weighting
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions, transcendental
from tensorglass.ops.nn import activations, losses as nn_losses, softmax


class Reduction:
    """How the weighted losses become one number: not at all, as their sum, or as that sum over a count."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"  # over the sum of the weights
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return (
            cls.NONE,
            cls.SUM,
            cls.MEAN,
            cls.SUM_OVER_BATCH_SIZE,
            cls.SUM_OVER_NONZERO_WEIGHTS,
            cls.SUM_BY_NONZERO_WEIGHTS,
        )

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"{key!r} is not a tf.losses.Reduction")


# The collection


def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Add a loss of your own to the collection."""
    if loss_collection and not defaults.executing_eagerly():
        defaults.add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses in the collection."""
    return defaults.get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The losses that regularizers have added."""
    return defaults.get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the losses that regularizers have added."""
    terms = get_regularization_losses(scope)
    return arithmetic.add_n(terms, name) if terms else constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of the losses in the collection and, by default, of the regularizers'."""
    regularization = get_regularization_losses(scope) if add_regularization_losses else []
    return arithmetic.add_n(get_losses(scope) + regularization, name)


# Weighing and reducing


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The losses times their weights, reduced. The arithmetic is in float32, whatever the losses' dtype."""
    Reduction.validate(reduction)
    with (
        defaults.name_scope(scope, "weighted_loss", [losses, weights]),
        defaults.control_dependencies([weighting.assert_broadcastable(weights, losses)]),
    ):
        given = convert(losses)
        losses, weights = casts.cast(given, dtypes.float32), casts.cast(weights, dtypes.float32)
        loss = arithmetic.multiply(losses, weights)
        if reduction != Reduction.NONE:
            loss = reductions.reduce_sum(loss)
        if reduction not in (Reduction.NONE, Reduction.SUM):
            count = _divisor(reduction, losses, weights)
            loss = arithmetic.div_no_nan(reductions.reduce_sum(loss), count, "value")
        loss = casts.cast(loss, given.dtype)
        add_loss(loss, loss_collection)
        return loss


def _divisor(reduction: str, losses: Tensor, weights: Tensor) -> Tensor:
    if reduction == Reduction.MEAN:
        return reductions.reduce_sum(filling.ones_like(losses) * weights)
    if reduction == Reduction.SUM_OVER_BATCH_SIZE:
        with defaults.name_scope(None, "num_elements") as scope:
            return casts.cast(shaping.size(losses, scope), losses.dtype)
    with defaults.name_scope(None, "num_present") as scope:
        return reductions.reduce_sum(_is_present(losses, weights), name=scope)


def _is_present(losses: Tensor, weights: Tensor) -> Tensor:
    """1 for each loss whose weight is not 0, and 0 for the others."""
    flags = logic.Select(logic.equal(weights, 0.0), filling.zeros_like(weights), filling.ones_like(weights))
    return weighting.broadcast_weights(flags, losses)


def _require(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is None:
            raise ValueError(f"{name} must not be None")


def _as_floats(labels: TensorLike, predictions: TensorLike) -> tuple[Tensor, Tensor]:
    _require(labels=labels, predictions=predictions)
    predictions, labels = casts.cast(predictions, dtypes.float32), casts.cast(labels, dtypes.float32)
    dims.merge(predictions.dims, labels.dims)
    return labels, predictions


def _like_logits(labels: TensorLike, logits: TensorLike) -> tuple[Tensor, Tensor]:
    _require(labels=labels, logits=logits)
    logits = convert(logits)
    labels = casts.cast(labels, logits.dtype)
    dims.merge(logits.dims, labels.dims)
    return labels, logits


# Regression


def absolute_difference(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """|predictions - labels|."""
    with defaults.name_scope(scope, "absolute_difference", [predictions, labels, weights]) as scope:
        labels, predictions = _as_floats(labels, predictions)
        losses = arithmetic.abs(arithmetic.subtract(predictions, labels))
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """(predictions - labels)²."""
    with defaults.name_scope(scope, "mean_squared_error", [predictions, labels, weights]) as scope:
        labels, predictions = _as_floats(labels, predictions)
        losses = arithmetic.squared_difference(predictions, labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    delta: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Half the squared error up to an error of `delta`, and from there on a straight line."""
    with defaults.name_scope(scope, "huber_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _as_floats(labels, predictions)
        error = arithmetic.abs(arithmetic.subtract(predictions, labels))
        within = arithmetic.minimum(error, delta)
        beyond = arithmetic.subtract(error, within)
        parabola = arithmetic.multiply(constant(0.5), arithmetic.multiply(within, within))
        losses = arithmetic.add(parabola, arithmetic.multiply(delta, beyond))
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    axis: int | None = None,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: int | None = None,
) -> Tensor:
    """1 less the dot product along an axis, for vectors that already have length 1."""
    axis = shaping.either("axis", axis, "dim", dim)
    _require(axis=axis)
    with defaults.name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _as_floats(labels, predictions)
        losses = 1 - reductions.reduce_sum(arithmetic.multiply(predictions, labels), [axis], keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
) -> Tensor:
    """The mean squared difference between pairs of an example's errors, summed over the examples."""
    with defaults.name_scope(scope, "mean_pairwise_squared_error", [predictions, labels, weights]):
        labels, predictions = _as_floats(labels, predictions)
        errors, weights = predictions - labels, casts.cast(weights, dtypes.float32)
        within_example = filling.range(1, shaping.rank(errors))
        squares, total, count = (
            reductions.reduce_sum(term, within_example, keepdims=True)
            for term in (arithmetic.square(errors), errors, _is_present(errors, weights))
        )
        centred = squares - arithmetic.div_no_nan(arithmetic.square(total), count)
        losses = 2 * arithmetic.div_no_nan(centred, arithmetic.maximum(count - 1, 0))
        loss = reductions.reduce_sum(losses * weights, name="value")
        add_loss(loss, loss_collection)
        return loss


# Classification


def hinge_loss(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """How far each logit falls short of a margin of 1 on its label's side. Labels are 0 or 1."""
    with defaults.name_scope(scope, "hinge_loss", [logits, labels, weights]) as scope:
        labels, logits = _as_floats(labels, logits)
        ones = filling.ones_like(labels)
        sides = arithmetic.subtract(2 * labels, ones)
        losses = activations.relu(arithmetic.subtract(ones, arithmetic.multiply(sides, logits)))
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    epsilon: float = 1e-07,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of labels and predicted probabilities."""
    with defaults.name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        labels, predictions = _as_floats(labels, predictions)
        losses = -arithmetic.multiply(labels, transcendental.log(predictions + epsilon))
        losses -= arithmetic.multiply(1 - labels, transcendental.log(1 - predictions + epsilon))
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of independent labels and logits. Smoothing moves the labels towards 1/2."""
    with defaults.name_scope(
        scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels, weights]
    ) as scope:
        labels, logits = _like_logits(multi_class_labels, logits)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = nn_losses.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of one-hot labels and logits. Smoothing moves the labels towards uniform."""
    with defaults.name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]) as scope:
        labels, logits = _like_logits(onehot_labels, logits)
        if label_smoothing > 0:
            share = label_smoothing / casts.cast(shaping.shape(labels)[-1], logits.dtype)
            labels = labels * (1.0 - label_smoothing) + share
        labels = core.stop_gradient(labels, "labels_stop_gradient")
        losses = softmax.softmax_cross_entropy_with_logits_v2(labels, logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of class indices and logits."""
    _require(labels=labels, logits=logits)
    with defaults.name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]) as scope:
        labels, logits = weighting.remove_squeezable_dimensions(labels, logits, expected_rank_diff=1)
        weights = convert(weights)
        weights = weighting.squeezed_if(weights, weighting.rank_difference(weights, labels), 1)
        losses = softmax.sparse_softmax_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)
