"""Adam and its relatives: steps from running averages of the gradient and of its size."""

from __future__ import annotations

import numpy as np

from tensorglass.graph.notation import NUMBERS, Array, Ref, Resource, Scalar, T
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Cell
from tensorglass.ops.training.variants import dense_shape, on_whole


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAdam(
    var: Ref[T], m: Ref[T], v: Ref[T],
    beta1_power: Scalar[T], beta2_power: Scalar[T], lr: Scalar[T], beta1: Scalar[T], beta2: Scalar[T],
    epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> Ref[T]:  # fmt: skip
    """One Adam step (Kingma and Ba, 2015), in place."""
    step_size = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    m[...] += (grad - m) * (1 - beta1)
    v[...] += (np.square(grad) - v) * (1 - beta2)
    direction = grad * (1 - beta1) + beta1 * m if use_nesterov else m
    var[...] -= direction * step_size / (np.sqrt(v) + epsilon)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAdam)
def ResourceApplyAdam(
    var: Resource[Cell], m: Resource[Cell], v: Resource[Cell],
    beta1_power: Scalar[T], beta2_power: Scalar[T], lr: Scalar[T], beta1: Scalar[T], beta2: Scalar[T],
    epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False, use_nesterov: bool = False,
) -> None:  # fmt: skip
    """ApplyAdam on resource variables."""
    inputs = [var, m, v, beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad]
    on_whole(ApplyAdam, inputs, use_locking=use_locking, use_nesterov=use_nesterov)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def _ApplyAdamWithAmsgrad(
    var: Ref[T], m: Ref[T], v: Ref[T], vhat: Ref[T],
    beta1_power: Scalar[T], beta2_power: Scalar[T], lr: Scalar[T], beta1: Scalar[T], beta2: Scalar[T],
    epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """Adam with the largest `v` so far (Reddi et al., 2018). TensorFlow has only the resource op."""
    step_size = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    m[...] += (grad - m) * (1 - beta1)
    v[...] += (np.square(grad) - v) * (1 - beta2)
    vhat[...] = np.maximum(vhat, v)
    var[...] -= m * step_size / (np.sqrt(vhat) + epsilon)
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=_ApplyAdamWithAmsgrad)
def ResourceApplyAdamWithAmsgrad(
    var: Resource[Cell], m: Resource[Cell], v: Resource[Cell], vhat: Resource[Cell],
    beta1_power: Scalar[T], beta2_power: Scalar[T], lr: Scalar[T], beta1: Scalar[T], beta2: Scalar[T],
    epsilon: Scalar[T], grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """_ApplyAdamWithAmsgrad on resource variables."""
    inputs = [var, m, v, vhat, beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad]
    on_whole(_ApplyAdamWithAmsgrad, inputs, use_locking=use_locking)


@elementwise_op(T=NUMBERS, outputs="out", shape=dense_shape, writes=True)
def ApplyAdaMax(
    var: Ref[T], m: Ref[T], v: Ref[T],
    beta1_power: Scalar[T], lr: Scalar[T], beta1: Scalar[T], beta2: Scalar[T], epsilon: Scalar[T],
    grad: Array[T],
    *, use_locking: bool = False,
) -> Ref[T]:  # fmt: skip
    """One step of Adam with the infinity norm (Kingma and Ba, 2015, section 7), in place."""
    m[...] += (grad - m) * (1 - beta1)
    v[...] = np.maximum(beta2 * v, np.abs(grad))
    var[...] -= lr / (1 - beta1_power) * (m / (v + epsilon))
    return var


@op(T=NUMBERS, shape=dense_shape, writes=True, variant_of=ApplyAdaMax)
def ResourceApplyAdaMax(
    var: Resource[Cell], m: Resource[Cell], v: Resource[Cell],
    beta1_power: Scalar[T], lr: Scalar[T], beta1: Scalar[T], beta2: Scalar[T], epsilon: Scalar[T],
    grad: Array[T],
    *, use_locking: bool = False,
) -> None:  # fmt: skip
    """ApplyAdaMax on resource variables."""
    on_whole(ApplyAdaMax, [var, m, v, beta1_power, lr, beta1, beta2, epsilon, grad], use_locking=use_locking)
