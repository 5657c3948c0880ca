"""Adadelta: steps in the units of the weights, from running averages of gradients and of steps."""

from __future__ import annotations

import numpy as np

from tensorglass.expr.functions import rsqrt
from tensorglass.graph.notation import INDICES, NUMBERS, Array, Ref, Resource, Scalar, T, Tindices
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_rows, on_whole, sparse_shape


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAdadelta(
    var: Ref[T], accum: Ref[T], accum_update: Ref[T],
    lr: Scalar[T], rho: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One Adadelta step (Zeiler, 2012), in place."""
    accum[...] = accum * rho + np.square(grad) * (1 - rho)
    update = np.sqrt(accum_update + epsilon) * rsqrt(accum + epsilon) * grad
    var[...] -= update * lr
    accum_update[...] = accum_update * rho + np.square(update) * (1 - rho)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAdadelta)
def ResourceApplyAdadelta(
    var: Resource[Cell], accum: Resource[Cell], accum_update: Resource[Cell],
    lr: Scalar[T], rho: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyAdadelta on resource variables."""
    on_whole(ApplyAdadelta, [var, accum, accum_update, lr, rho, epsilon, grad], use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyAdadelta)
def SparseApplyAdadelta(
    var: Ref[T], accum: Ref[T], accum_update: Ref[T],
    lr: Scalar[T], rho: Scalar[T], epsilon: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyAdadelta on the rows that `indices` names."""
    inputs = [var, accum, accum_update, lr, rho, epsilon, grad]
    return on_rows(ApplyAdadelta, indices, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyAdadelta)
def ResourceSparseApplyAdadelta(
    var: Resource[Cell], accum: Resource[Cell], accum_update: Resource[Cell],
    lr: Scalar[T], rho: Scalar[T], epsilon: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyAdadelta on some rows of resource variables."""
    inputs = [var, accum, accum_update, lr, rho, epsilon, grad]
    on_rows(ApplyAdadelta, indices, inputs, use_locking=use_locking)
