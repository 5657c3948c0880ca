"""Follow the regularized leader, for large sparse linear models."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph.notation import INDICES, NUMBERS, Array, Ref, Resource, Scalar, T, Tindices
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_rows, on_whole, sparse_shape


def _follow_leader(var: Any, accum: Any, linear: Any, grad: Any, pull: Any, *rates: Any) -> None:
    """FTRL-Proximal (McMahan et al., 2013). `pull` is the gradient with any penalty added to it."""
    lr, l1, l2, lr_power = rates
    before = np.power(accum, -lr_power)
    accum[...] += np.square(grad)
    after = np.power(accum, -lr_power)
    linear[...] += pull - (after - before) / lr * var
    var[...] = np.where(np.abs(linear) > l1, (l1 * np.sign(linear) - linear) / (after / lr + 2 * l2), 0)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyFtrl(
    var: Ref[T], accum: Ref[T], linear: Ref[T],
    grad: Array[T], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One FTRL step, in place."""
    _follow_leader(var, accum, linear, grad, grad, lr, l1, l2, lr_power)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyFtrl)
def ResourceApplyFtrl(
    var: Resource[Cell], accum: Resource[Cell], linear: Resource[Cell],
    grad: Array[T], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyFtrl on resource variables."""
    on_whole(ApplyFtrl, [var, accum, linear, grad, lr, l1, l2, lr_power], use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyFtrl)
def SparseApplyFtrl(
    var: Ref[T], accum: Ref[T], linear: Ref[T],
    grad: Array[T], indices: Array[Tindices], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T],
    lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyFtrl on the rows that `indices` names."""
    inputs = [var, accum, linear, grad, lr, l1, l2, lr_power]
    return on_rows(ApplyFtrl, indices, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyFtrl)
def ResourceSparseApplyFtrl(
    var: Resource[Cell], accum: Resource[Cell], linear: Resource[Cell],
    grad: Array[T], indices: Array[Tindices], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T],
    lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyFtrl on some rows of resource variables."""
    on_rows(ApplyFtrl, indices, [var, accum, linear, grad, lr, l1, l2, lr_power], use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyFtrlV2(
    var: Ref[T], accum: Ref[T], linear: Ref[T],
    grad: Array[T], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], l2_shrinkage: Scalar[T],
    lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One FTRL step, with an L2 penalty on the weights as part of the loss, in place."""
    _follow_leader(var, accum, linear, grad, grad + 2 * l2_shrinkage * var, lr, l1, l2, lr_power)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyFtrlV2)
def ResourceApplyFtrlV2(
    var: Resource[Cell], accum: Resource[Cell], linear: Resource[Cell],
    grad: Array[T], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T], l2_shrinkage: Scalar[T],
    lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyFtrlV2 on resource variables."""
    inputs = [var, accum, linear, grad, lr, l1, l2, l2_shrinkage, lr_power]
    on_whole(ApplyFtrlV2, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyFtrlV2)
def SparseApplyFtrlV2(
    var: Ref[T], accum: Ref[T], linear: Ref[T],
    grad: Array[T], indices: Array[Tindices], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T],
    l2_shrinkage: Scalar[T], lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyFtrlV2 on the rows that `indices` names."""
    inputs = [var, accum, linear, grad, lr, l1, l2, l2_shrinkage, lr_power]
    return on_rows(ApplyFtrlV2, indices, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyFtrlV2)
def ResourceSparseApplyFtrlV2(
    var: Resource[Cell], accum: Resource[Cell], linear: Resource[Cell],
    grad: Array[T], indices: Array[Tindices], lr: Scalar[T], l1: Scalar[T], l2: Scalar[T],
    l2_shrinkage: Scalar[T], lr_power: Scalar[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyFtrlV2 on some rows of resource variables."""
    inputs = [var, accum, linear, grad, lr, l1, l2, l2_shrinkage, lr_power]
    on_rows(ApplyFtrlV2, indices, inputs, use_locking=use_locking)
