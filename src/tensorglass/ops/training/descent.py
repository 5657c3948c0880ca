"""Gradient descent: plain, with momentum, and scaled by signs."""

from __future__ import annotations

import numpy as np

from tensorglass.graph.notation import INDICES, NUMBERS, Array, Ref, Resource, Scalar, T, Tindices
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_rows, on_whole, sparse_shape


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyGradientDescent(
    var: Ref[T],
    alpha: Scalar[T], delta: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One step of size `alpha` against the gradient, in place."""
    var[...] -= delta * alpha
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyGradientDescent)
def ResourceApplyGradientDescent(
    var: Resource[Cell],
    alpha: Scalar[T], delta: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyGradientDescent on resource variables."""
    on_whole(ApplyGradientDescent, [var, alpha, delta], use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyMomentum(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], grad: Array[T], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> Ref[T]:  # fmt: skip
    """One step of gradient descent with momentum (Sutskever et al., 2013), in place."""
    accum[...] = accum * momentum + grad
    if use_nesterov:
        var[...] -= grad * lr + accum * momentum * lr
    else:
        var[...] -= accum * lr
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyMomentum)
def ResourceApplyMomentum(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], grad: Array[T], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> None:  # fmt: skip
    """ApplyMomentum on resource variables."""
    inputs = [var, accum, lr, grad, momentum]
    on_whole(ApplyMomentum, inputs, use_locking=use_locking, use_nesterov=use_nesterov)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyMomentum)
def SparseApplyMomentum(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], grad: Array[T], indices: Array[Tindices], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyMomentum on the rows that `indices` names."""
    inputs = [var, accum, lr, grad, momentum]
    return on_rows(ApplyMomentum, indices, inputs, use_locking=use_locking, use_nesterov=use_nesterov)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyMomentum)
def ResourceSparseApplyMomentum(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], grad: Array[T], indices: Array[Tindices], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> None:  # fmt: skip
    """ApplyMomentum on some rows of resource variables."""
    inputs = [var, accum, lr, grad, momentum]
    on_rows(ApplyMomentum, indices, inputs, use_locking=use_locking, use_nesterov=use_nesterov)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def _ApplyKerasMomentum(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], grad: Array[T], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> Ref[T]:  # fmt: skip
    """Momentum whose accumulator holds the last step itself. TensorFlow has only the resource ops."""
    accum[...] = accum * momentum - grad * lr
    var[...] += accum * momentum - grad * lr if use_nesterov else accum
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=_ApplyKerasMomentum)
def ResourceApplyKerasMomentum(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], grad: Array[T], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> None:  # fmt: skip
    """_ApplyKerasMomentum on resource variables."""
    inputs = [var, accum, lr, grad, momentum]
    on_whole(_ApplyKerasMomentum, inputs, use_locking=use_locking, use_nesterov=use_nesterov)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=_ApplyKerasMomentum)
def ResourceSparseApplyKerasMomentum(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], grad: Array[T], indices: Array[Tindices], momentum: Scalar[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> None:  # fmt: skip
    """_ApplyKerasMomentum on some rows of resource variables."""
    inputs = [var, accum, lr, grad, momentum]
    on_rows(_ApplyKerasMomentum, indices, inputs, use_locking=use_locking, use_nesterov=use_nesterov)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAddSign(
    var: Ref[T], m: Ref[T],
    lr: Scalar[T], alpha: Scalar[T], sign_decay: Scalar[T], beta: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """A longer step where the gradient agrees with its average (Bello et al., 2017), in place."""
    m[...] = m * beta + grad * (1 - beta)
    agreement = np.sign(grad) * np.sign(m)
    var[...] -= lr * (alpha + sign_decay * agreement) * grad
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAddSign)
def ResourceApplyAddSign(
    var: Resource[Cell], m: Resource[Cell],
    lr: Scalar[T], alpha: Scalar[T], sign_decay: Scalar[T], beta: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyAddSign on resource variables."""
    on_whole(ApplyAddSign, [var, m, lr, alpha, sign_decay, beta, grad], use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyPowerSign(
    var: Ref[T], m: Ref[T],
    lr: Scalar[T], logbase: Scalar[T], sign_decay: Scalar[T], beta: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyAddSign with the agreement as an exponent, in place."""
    m[...] = m * beta + grad * (1 - beta)
    agreement = np.sign(grad) * np.sign(m)
    var[...] -= lr * np.exp(logbase * sign_decay * agreement) * grad
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyPowerSign)
def ResourceApplyPowerSign(
    var: Resource[Cell], m: Resource[Cell],
    lr: Scalar[T], logbase: Scalar[T], sign_decay: Scalar[T], beta: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyPowerSign on resource variables."""
    on_whole(ApplyPowerSign, [var, m, lr, logbase, sign_decay, beta, grad], use_locking=use_locking)
