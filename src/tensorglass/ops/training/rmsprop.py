"""RMSProp: steps scaled by a running average of squared gradients."""

from __future__ import annotations

import numpy as np

from tensorglass.graph.notation import INDICES, NUMBERS, Array, Ref, Resource, Scalar, T, Tindices
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_rows, on_whole, sparse_shape


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyRMSProp(
    var: Ref[T], ms: Ref[T], mom: Ref[T],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One RMSProp step (Tieleman and Hinton, 2012), in place."""
    ms[...] += (np.square(grad) - ms) * (1 - rho)
    mom[...] = mom * momentum + grad * lr / np.sqrt(ms + epsilon)
    var[...] -= mom
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyRMSProp)
def ResourceApplyRMSProp(
    var: Resource[Cell], ms: Resource[Cell], mom: Resource[Cell],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyRMSProp on resource variables."""
    on_whole(ApplyRMSProp, [var, ms, mom, lr, rho, momentum, epsilon, grad], use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, outputs="out", shape=sparse_shape, writes=True, variant_of=ApplyRMSProp)
def SparseApplyRMSProp(
    var: Ref[T], ms: Ref[T], mom: Ref[T],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    indices: Array[Tindices],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyRMSProp on the rows that `indices` names."""
    inputs = [var, ms, mom, lr, rho, momentum, epsilon, grad]
    return on_rows(ApplyRMSProp, indices, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyRMSProp)
def ResourceSparseApplyRMSProp(
    var: Resource[Cell], ms: Resource[Cell], mom: Resource[Cell],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    indices: Array[Tindices],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyRMSProp on some rows of resource variables."""
    on_rows(ApplyRMSProp, indices, [var, ms, mom, lr, rho, momentum, epsilon, grad], use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyCenteredRMSProp(
    var: Ref[T], mg: Ref[T], ms: Ref[T], mom: Ref[T],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One RMSProp step, scaled by the gradient's variance (Graves, 2013), in place."""
    ms[...] += (np.square(grad) - ms) * (1 - rho)
    mg[...] += (grad - mg) * (1 - rho)
    mom[...] = mom * momentum + grad * lr / np.sqrt(ms - np.square(mg) + epsilon)
    var[...] -= mom
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyCenteredRMSProp)
def ResourceApplyCenteredRMSProp(
    var: Resource[Cell], mg: Resource[Cell], ms: Resource[Cell], mom: Resource[Cell],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyCenteredRMSProp on resource variables."""
    inputs = [var, mg, ms, mom, lr, rho, momentum, epsilon, grad]
    on_whole(ApplyCenteredRMSProp, inputs, use_locking=use_locking)


@op(
    T=NUMBERS,
    Tindices=INDICES,
    outputs="out",
    shape=sparse_shape,
    writes=True,
    variant_of=ApplyCenteredRMSProp,
)
def SparseApplyCenteredRMSProp(
    var: Ref[T], mg: Ref[T], ms: Ref[T], mom: Ref[T],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    indices: Array[Tindices],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """ApplyCenteredRMSProp on the rows that `indices` names."""
    inputs = [var, mg, ms, mom, lr, rho, momentum, epsilon, grad]
    return on_rows(ApplyCenteredRMSProp, indices, inputs, use_locking=use_locking)


@op(T=NUMBERS, Tindices=INDICES, shape=sparse_shape, writes=True, variant_of=ApplyCenteredRMSProp)
def ResourceSparseApplyCenteredRMSProp(
    var: Resource[Cell], mg: Resource[Cell], ms: Resource[Cell], mom: Resource[Cell],
    lr: Scalar[T], rho: Scalar[T], momentum: Scalar[T], epsilon: Scalar[T], grad: Array[T],
    indices: Array[Tindices],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyCenteredRMSProp on some rows of resource variables."""
    inputs = [var, mg, ms, mom, lr, rho, momentum, epsilon, grad]
    on_rows(ApplyCenteredRMSProp, indices, inputs, use_locking=use_locking)
