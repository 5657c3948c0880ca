"""Updates that apply L1 and L2 penalties exactly, so that weights can reach zero."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.expr.functions import rsqrt
from tensorglass.graph.notation import INDICES, NUMBERS, Array, Ref, Resource, Scalar, T, Tindices, int64
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_rows, on_whole, sparse_shape


def _shrunk(x: Any, amount: Any) -> Any:
    """`x` moved toward zero by `amount`, but not past it: what an L1 penalty does to a weight."""
    return np.sign(x) * np.maximum(np.abs(x) - np.maximum(amount, 0), 0)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyProximalGradientDescent(
    var: Ref[T],
    alpha: Scalar[T], l1: Scalar[T], l2: Scalar[T], delta: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One gradient step, then the L1 and L2 penalties (Duchi and Singer, 2009), in place."""
    var[...] = _shrunk(var - delta * alpha, alpha * l1) / (1 + l2 * alpha)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyProximalGradientDescent)
def ResourceApplyProximalGradientDescent(
    var: Resource[Cell],
    alpha: Scalar[T], l1: Scalar[T], l2: Scalar[T], delta: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyProximalGradientDescent on resource variables."""
    on_whole(ApplyProximalGradientDescent, [var, alpha, l1, l2, delta], use_locking=use_locking)


@op(
    T=NUMBERS,
    Tindices=INDICES,
    outputs="out",
    shape=sparse_shape,
    writes=True,
    variant_of=ApplyProximalGradientDescent,
)
def SparseApplyProximalGradientDescent(
    var: Ref[T],
    alpha: Scalar[T], l1: Scalar[T], l2: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyProximalGradientDescent on the rows that `indices` names."""
    return on_rows(ApplyProximalGradientDescent, indices, [var, alpha, l1, l2, grad], use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyProximalGradientDescent)
def ResourceSparseApplyProximalGradientDescent(
    var: Resource[Cell],
    alpha: Scalar[T], l1: Scalar[T], l2: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyProximalGradientDescent on some rows of resource variables."""
    on_rows(ApplyProximalGradientDescent, indices, [var, alpha, l1, l2, grad], use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyProximalAdagrad(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One Adagrad step, then the L1 and L2 penalties, in place."""
    accum[...] += np.square(grad)
    rate = lr * rsqrt(accum)
    var[...] = _shrunk(var - grad * rate, rate * l1) / (1 + l2 * rate)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyProximalAdagrad)
def ResourceApplyProximalAdagrad(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyProximalAdagrad on resource variables."""
    on_whole(ApplyProximalAdagrad, [var, accum, lr, l1, l2, grad], use_locking=use_locking)


@op(
    T=NUMBERS,
    Tindices=INDICES,
    outputs="out",
    shape=sparse_shape,
    writes=True,
    variant_of=ApplyProximalAdagrad,
)
def SparseApplyProximalAdagrad(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyProximalAdagrad on the rows that `indices` names."""
    return on_rows(ApplyProximalAdagrad, indices, [var, accum, lr, l1, l2, grad], use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyProximalAdagrad)
def ResourceSparseApplyProximalAdagrad(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyProximalAdagrad on some rows of resource variables."""
    on_rows(ApplyProximalAdagrad, indices, [var, accum, lr, l1, l2, grad], use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAdagradDA(
    var: Ref[T], gradient_accumulator: Ref[T], gradient_squared_accumulator: Ref[T],
    grad: Array[T], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], global_step: Scalar[int64],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One step of Adagrad with dual averaging (Duchi et al., 2011), in place."""
    gradient_accumulator[...] += grad
    gradient_squared_accumulator[...] += np.square(grad)
    steps = global_step.astype(var.dtype)
    divisor = l2 * (steps * lr) + np.sqrt(gradient_squared_accumulator)
    var[...] = -lr * _shrunk(gradient_accumulator, steps * l1) / divisor
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAdagradDA)
def ResourceApplyAdagradDA(
    var: Resource[Cell], gradient_accumulator: Resource[Cell], gradient_squared_accumulator: Resource[Cell],
    grad: Array[T], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], global_step: Scalar[int64],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyAdagradDA on resource variables."""
    inputs = [var, gradient_accumulator, gradient_squared_accumulator, grad, lr, l1, l2, global_step]
    on_whole(ApplyAdagradDA, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyAdagradDA)
def SparseApplyAdagradDA(
    var: Ref[T], gradient_accumulator: Ref[T], gradient_squared_accumulator: Ref[T],
    grad: Array[T], indices: Array[Tindices], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T],
    global_step: Scalar[int64],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyAdagradDA on the rows that `indices` names."""
    inputs = [var, gradient_accumulator, gradient_squared_accumulator, grad, lr, l1, l2, global_step]
    return on_rows(ApplyAdagradDA, indices, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyAdagradDA)
def ResourceSparseApplyAdagradDA(
    var: Resource[Cell], gradient_accumulator: Resource[Cell], gradient_squared_accumulator: Resource[Cell],
    grad: Array[T], indices: Array[Tindices], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T],
    global_step: Scalar[int64],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyAdagradDA on some rows of resource variables."""
    inputs = [var, gradient_accumulator, gradient_squared_accumulator, grad, lr, l1, l2, global_step]
    on_rows(ApplyAdagradDA, indices, inputs, use_locking=use_locking)
