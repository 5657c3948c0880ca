"""Adagrad: each weight's steps shrink with the sum of its squared gradients."""

from __future__ import annotations

import numpy as np

from tensorglass.expr.functions import rsqrt
from tensorglass.graph.notation import INDICES, NUMBERS, Array, Ref, Resource, Scalar, T, Tindices
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_rows, on_whole, sparse_shape


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAdagrad(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], grad: Array[T],
    *, use_locking: bool = False, update_slots: bool = True,
) -> Ref[T]:  # fmt: skip
    """One Adagrad step (Duchi et al., 2011), in place."""
    if update_slots:
        accum[...] += np.square(grad)
    var[...] -= grad * lr * rsqrt(accum)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAdagrad)
def ResourceApplyAdagrad(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], grad: Array[T],
    *, use_locking: bool = False, update_slots: bool = True,
) -> None:  # fmt: skip
    """ApplyAdagrad on resource variables."""
    on_whole(ApplyAdagrad, [var, accum, lr, grad], use_locking=use_locking, update_slots=update_slots)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyAdagrad)
def SparseApplyAdagrad(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False, update_slots: bool = True,
) -> Ref[T]:  # fmt: skip
    """ApplyAdagrad on the rows that `indices` names."""
    inputs = [var, accum, lr, grad]
    return on_rows(ApplyAdagrad, indices, inputs, use_locking=use_locking, update_slots=update_slots)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyAdagrad)
def ResourceSparseApplyAdagrad(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False, update_slots: bool = True,
) -> None:  # fmt: skip
    """ApplyAdagrad on some rows of resource variables."""
    on_rows(ApplyAdagrad, indices, [var, accum, lr, grad], use_locking=use_locking, update_slots=update_slots)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAdagradV2(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False, update_slots: bool = True,
) -> Ref[T]:  # fmt: skip
    """One Adagrad step, with `epsilon` to keep the divisor above zero, in place."""
    if update_slots:
        accum[...] += np.square(grad)
    var[...] -= grad * lr / (np.sqrt(accum) + epsilon)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAdagradV2)
def ResourceApplyAdagradV2(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False, update_slots: bool = True,
) -> None:  # fmt: skip
    """ApplyAdagradV2 on resource variables."""
    inputs = [var, accum, lr, epsilon, grad]
    on_whole(ApplyAdagradV2, inputs, use_locking=use_locking, update_slots=update_slots)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyAdagradV2)
def SparseApplyAdagradV2(
    var: Ref[T], accum: Ref[T],
    lr: Scalar[T], epsilon: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False, update_slots: bool = True,
) -> Ref[T]:  # fmt: skip
    """ApplyAdagradV2 on the rows that `indices` names."""
    inputs = [var, accum, lr, epsilon, grad]
    return on_rows(ApplyAdagradV2, indices, inputs, use_locking=use_locking, update_slots=update_slots)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyAdagradV2)
def ResourceSparseApplyAdagradV2(
    var: Resource[Cell], accum: Resource[Cell],
    lr: Scalar[T], epsilon: Scalar[T], grad: Array[T], indices: Array[Tindices],
    *, use_locking: bool = False, update_slots: bool = True,
) -> None:  # fmt: skip
    """ApplyAdagradV2 on some rows of resource variables."""
    inputs = [var, accum, lr, epsilon, grad]
    on_rows(ApplyAdagradV2, indices, inputs, use_locking=use_locking, update_slots=update_slots)
