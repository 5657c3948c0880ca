"""Softmax, and the cross-entropies that are computed together with it."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import control_dependencies, executing_eagerly, name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDICES, Array, T, Tlabels
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, op
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, searching, shaping, slicing
from tensorglass.ops.math import arithmetic, casts, logic, matmul, reductions, transcendental
from tensorglass.ops.nn.arguments import either
from tensorglass.ops.nn.precision import at_least_float32, widened


def softmax(logits: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """exp(logits), scaled to sum to 1 along an axis (by default the last)."""
    return _along_axis(Softmax, logits, either(axis=axis, dim=dim), name)


def log_softmax(logits: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return _along_axis(LogSoftmax, logits, either(axis=axis, dim=dim), name)


def _along_axis(compute: OpDef, logits: TensorLike, axis: Any, name: str | None) -> Tensor:
    """The ops work on the last axis, so any other changes places with it and back."""
    logits = convert_to_tensor(logits)
    rank = dims.rank(logits.dims)
    if axis is None or (not isinstance(axis, Tensor) and axis in (-1, rank and rank - 1)):
        return compute(logits, name=name)
    if rank is not None and (known := constant_value(axis)) is not None:
        dims.axis(known, rank)
    count = shaping.rank(logits)
    if isinstance(axis, Tensor):
        axis = searching.where(logic.less(axis, 0), axis + count, axis)
    elif axis < 0:
        axis = axis + count
    count = shaping.rank(logits)
    axis = axis if rank is None else axis % rank

    def swapped(x: Tensor, name: str | None) -> Tensor:
        last = arithmetic.subtract(count, 1)
        order = joining.concat([filling.range(axis), [last], filling.range(axis + 1, last), [axis]], 0)
        return shaping.transpose(x, order, name=name)

    result = swapped(compute(swapped(logits, None)), name)
    result.set_shape(logits.shape)
    return result


def _logits_shape(logits: Tensor) -> Dims:
    return dims.at_least(logits.dims, 1)


def _shifted(logits: np.ndarray) -> np.ndarray:
    """The logits less the largest of each row: the same softmax, and no exponential can overflow."""
    dims.at_least(logits.shape, 1)
    logits = widened(logits)
    return logits - logits.max(-1, keepdims=True, initial=-np.inf)


@op(T=FLOATS, outputs="softmax", shape=_logits_shape)
def Softmax(logits: Array[T]) -> Array[T]:
    """exp(logits), scaled to sum to 1 along the last axis."""
    weights = np.exp(_shifted(logits))
    weights /= reductions.total(weights, [logits.ndim - 1], keep_dims=True)
    return weights


@Softmax.gradient
def _softmax_gradient(op: Operation, grad: Tensor) -> Tensor:
    (probabilities,) = op.outputs
    return (grad - reductions.reduce_sum(grad * probabilities, -1, keepdims=True)) * probabilities


@op(T=FLOATS, outputs="logsoftmax", shape=_logits_shape)
def LogSoftmax(logits: Array[T]) -> Array[T]:
    """logits - log(sum(exp(logits))) along the last axis."""
    shifted = _shifted(logits)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


@LogSoftmax.gradient
def _log_softmax_gradient(op: Operation, grad: Tensor) -> Tensor:
    probabilities = transcendental.exp(op.outputs[0])
    return grad - reductions.reduce_sum(grad, -1, keepdims=True) * probabilities


# Labels that are distributions


def require_named_arguments(function: str, sentinel: Any, labels: Any, logits: Any) -> None:
    """Labels and logits changed places between releases, so the losses take them by name only."""
    if sentinel is not None or labels is None or logits is None:
        raise ValueError(f"call {function} with both of the named arguments labels=... and logits=...")


def softmax_cross_entropy_with_logits(
    _sentinel: None = None,
    labels: TensorLike = None,
    logits: TensorLike = None,
    dim: int | None = -1,
    name: str | None = None,
    axis: int | None = None,
) -> Tensor:
    """The cross-entropy between `labels` and softmax(logits). No gradient reaches the labels."""
    require_named_arguments("softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    axis = either(axis=axis, dim=None if dim == -1 else dim)
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        labels = core.stop_gradient(labels, name="labels_stop_gradient")
    return softmax_cross_entropy_with_logits_v2(labels, logits, axis, scope)


def softmax_cross_entropy_with_logits_v2(
    labels: TensorLike,
    logits: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    dim: int | None = None,
) -> Tensor:
    """The cross-entropy between `labels` and softmax(logits), differentiable in both."""
    axis = either(axis=axis, dim=dim)
    axis = -1 if axis is None else axis
    with name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        given = convert_to_tensor(logits, name="logits")
        labels = convert_to_tensor(labels, name="labels")
        logits = at_least_float32(given)
        labels = casts.cast(labels, logits.dtype)
        rank = shaping.rank(logits)
        if axis != -1:
            logits, labels = _moved_last(logits, axis, rank), _moved_last(labels, axis, rank)
        sizes = shaping.shape(logits)
        loss, _ = SoftmaxCrossEntropyWithLogits(_as_rows(logits), _as_rows(labels), name=scope)
        loss = shaping.reshape(loss, slicing.slice(sizes, [0], [arithmetic.subtract(rank, 1)]))
        if logits.dims is not None:
            loss.set_shape(logits.dims[:-1])
        return casts.cast(loss, given.dtype)


def _moved_last(x: Tensor, axis: int, rank: Tensor) -> Tensor:
    if x.dims is not None:
        axis = dims.axis(axis, len(x.dims))
    moved = shaping.transpose(
        x, joining.concat([filling.range(axis), filling.range(axis + 1, rank), [axis]], 0)
    )
    if x.dims is not None:
        moved.set_shape((*x.dims[:axis], *x.dims[axis + 1 :], x.dims[axis]))
    return moved


def _as_rows(x: Tensor) -> Tensor:
    """A matrix with the same last axis."""
    rank = shaping.rank(x)
    classes = slicing.slice(shaping.shape(x), [arithmetic.subtract(rank, 1)], [1])
    rows = shaping.reshape(x, joining.concat([[-1], classes], 0))
    if x.dims and dims.is_known(x.dims[:-1]):
        rows.set_shape([dims.product(x.dims[:-1]), x.dims[-1]])
    return rows


@op(T=FLOATS, outputs="loss backprop")
def SoftmaxCrossEntropyWithLogits(features: Array[T], labels: Array[T]) -> tuple[Array[T], Array[T]]:
    """Each row's cross-entropy, and its gradient with respect to the logits."""
    shape = dims.with_rank(dims.broadcast(features.shape, labels.shape), 2)
    shifted = _shifted(np.broadcast_to(features, shape))
    weights = np.exp(shifted)
    total = weights.sum(1, keepdims=True)
    return (labels * (np.log(total) - shifted)).sum(1), weights / total - labels


@SoftmaxCrossEntropyWithLogits.shape_rule
def _cross_entropy_shapes(features: Tensor, labels: Tensor) -> tuple[Dims, Dims]:
    if dims.compatible(features.dims, labels.dims):
        shape = dims.with_rank(dims.merge(features.dims, labels.dims), 2)
    else:
        shape = dims.with_rank(dims.broadcast(features.dims, labels.dims), 2)
    return shape[:1], shape


@SoftmaxCrossEntropyWithLogits.gradient
def _cross_entropy_gradient(op: Operation, grad: Tensor, backprop_grad: Tensor) -> tuple[Tensor, Tensor]:
    logits = op.inputs[0]
    logits_grad = scale_rows(grad, op.outputs[1])
    if not _is_zero(backprop_grad):  # a second derivative: the softmax's Jacobian, applied to backprop_grad
        probabilities = softmax(logits)
        dots = matmul.matmul(shaping.expand_dims(backprop_grad, 1), shaping.expand_dims(probabilities, 2))
        logits_grad += (backprop_grad - shaping.squeeze(dots, axis=1)) * probabilities
    return logits_grad, scale_rows(grad, -log_softmax(logits))


def scale_rows(factors: Tensor, matrix: Tensor) -> Tensor:
    return shaping.expand_dims(factors, -1) * matrix


def _is_zero(grad: Tensor | None) -> bool:
    if grad is None or (not executing_eagerly() and grad.op.type == "ZerosLike"):
        return True
    value = constant_value(grad)
    return value is not None and not value.any()


# Labels that are class numbers


def sparse_softmax_cross_entropy_with_logits(
    _sentinel: None = None, labels: TensorLike = None, logits: TensorLike = None, name: str | None = None
) -> Tensor:
    """-log(softmax(logits)[label]) for each label."""
    require_named_arguments("sparse_softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "SparseSoftmaxCrossEntropyWithLogits", [labels, logits]):
        labels, given = convert_to_tensor(labels), convert_to_tensor(logits)
        logits = at_least_float32(given)
        labels_shape = shaping.shape(labels)
        outer = None if logits.dims is None else logits.dims[:-1]
        is_static = dims.is_known(labels.dims) and dims.is_known(outer)
        expected = outer if is_static else dims.unknown(dims.rank(outer))
        if logits.dims == () or not dims.compatible(labels.dims, expected):
            raise ValueError(
                f"labels of shape {labels.shape} do not match logits of shape {logits.shape}, "
                "which must have one more axis, for the classes"
            )
        if dims.rank(logits.dims) == 2:
            loss, _ = SparseSoftmaxCrossEntropyWithLogits(logits, labels, name=name)
            return casts.cast(loss, given.dtype)
        guards = [] if is_static else [checks.assert_equal(shaping.shape(labels), shaping.shape(given)[:-1])]
        with control_dependencies(guards):
            classes = shaping.shape(given)[shaping.rank(given) - 1]
            rows = shaping.reshape(logits, [-1, classes])
            loss, _ = SparseSoftmaxCrossEntropyWithLogits(rows, shaping.reshape(labels, [-1]), name=name)
            loss = shaping.reshape(loss, labels_shape)
            loss.set_shape(labels.shape)
            return casts.cast(loss, given.dtype)


@op(T=FLOATS, Tlabels=INDICES.defaulting(dtypes.int64), outputs="loss backprop")
def SparseSoftmaxCrossEntropyWithLogits(
    features: Array[T], labels: Array[Tlabels]
) -> tuple[Array[T], Array[T]]:
    """Each row's -log(softmax[label]), and its gradient with respect to the logits."""
    _, (count, classes) = _sparse_dims(features.shape, labels.shape)
    require(classes > 0, "the logits need at least one class")
    if (outside := (labels < 0) | (labels >= classes)).any():
        raise ValueError(f"label {labels[outside][0]} is outside [0, {classes})")
    chosen = np.arange(count), labels
    shifted = _shifted(features)
    backprop = np.exp(shifted)
    total = backprop.sum(1, keepdims=True)
    backprop /= total
    backprop[chosen] -= 1
    return np.log(total[:, 0]) - shifted[chosen], backprop


def _sparse_dims(features: Dims, labels: Dims) -> tuple[dims.Sizes, dims.Sizes]:
    count, classes = dims.with_rank(features, 2)
    count = dims.merge_size(count, dims.with_rank(labels, 1)[0])
    return (count,), (count, classes)


@SparseSoftmaxCrossEntropyWithLogits.shape_rule
def _sparse_cross_entropy_shapes(features: Tensor, labels: Tensor) -> tuple[Dims, Dims]:
    return _sparse_dims(features.dims, labels.dims)


@SparseSoftmaxCrossEntropyWithLogits.gradient
def _sparse_cross_entropy_gradient(op: Operation, grad: Tensor, _: Tensor) -> tuple[Tensor, None]:
    reason = "sparse_softmax_cross_entropy_with_logits can be differentiated only once"
    return scale_rows(grad, core.PreventGradient(op.outputs[1], reason)), None
