"""Activation functions, and the ops that carry gradients back through them."""

from __future__ import annotations

import numpy as np

from tensorglass.expr.functions import sigmoid
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.notation import FLOATS, REALS, Array, T, Types
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, elementwise_op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, searching, shaping
from tensorglass.ops.math import casts, transcendental

# The constants that make SELU self-normalizing (Klambauer and others, 2017).
SELU_SCALE = 1.0507009873554805
SELU_SATURATION = 1.7580993408473768


def zero_gradient(x: Tensor) -> Tensor:
    """The gradient for an input on which the output depends only in steps."""
    return filling.zeros(shaping.shape(x), x.dtype)


@elementwise_op(T=REALS | Types(dtypes.qint8), outputs="activations")
def Relu(features: Array[T]) -> Array[T]:
    """max(features, 0)."""
    return np.maximum(features, features.dtype.type(0))


relu = Relu.function


@Relu.gradient
def _relu_gradient(op: Operation, grad: Tensor) -> Tensor:
    return ReluGrad(grad, op.outputs[0])


@elementwise_op(T=REALS, outputs="backprops")
def ReluGrad(gradients: Array[T], features: Array[T]) -> Array[T]:
    """The gradients, where the features are positive."""
    return gradients * (features > 0).astype(gradients.dtype)


@ReluGrad.gradient
def _relu_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    return ReluGrad(grad, op.inputs[1]), zero_gradient(op.inputs[1])


def crelu(features: TensorLike, name: str | None = None, axis: int = -1) -> Tensor:
    """The positive and the negative parts of `features`, side by side along an axis."""
    with name_scope(name, "CRelu", [features]) as scope:
        features = convert_to_tensor(features, name="features")
        return Relu(joining.concat([features, -features], axis, name=scope))


def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """min(max(features, 0), 6)."""
    with name_scope(name, "Relu6", [features]) as scope:
        return Relu6(convert_to_tensor(features, name="features"), name=scope)


@elementwise_op(T=REALS, outputs="activations")
def Relu6(features: Array[T]) -> Array[T]:
    """min(max(features, 0), 6)."""
    return np.minimum(np.maximum(features, 0), 6)


@Relu6.gradient
def _relu6_gradient(op: Operation, grad: Tensor) -> Tensor:
    return Relu6Grad(grad, op.outputs[0])


@elementwise_op(T=REALS, outputs="backprops")
def Relu6Grad(gradients: Array[T], features: Array[T]) -> Array[T]:
    """The gradients, where the features lie strictly between 0 and 6."""
    return gradients * ((features > 0) & (features < 6)).astype(gradients.dtype)


@Relu6Grad.gradient
def _relu6_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    return Relu6Grad(grad, op.inputs[1]), zero_gradient(op.inputs[1])


def leaky_relu(features: TensorLike, alpha: float = 0.2, name: str | None = None) -> Tensor:
    """The features, with the negative ones scaled by `alpha`. Integers become float32."""
    with name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        features = convert_to_tensor(features, name="features")
        if features.dtype.is_integer:
            features = casts.cast(features, dtypes.float32)
        return LeakyRelu(features, alpha, name=scope)


@elementwise_op(T=FLOATS.defaulting(dtypes.float32), outputs="activations")
def LeakyRelu(features: Array[T], *, alpha: float = 0.2) -> Array[T]:
    """The features, with the negative ones scaled by `alpha`."""
    return np.where(features > 0, features, features * alpha)


@LeakyRelu.gradient
def _leaky_relu_gradient(op: Operation, grad: Tensor) -> Tensor:
    return LeakyReluGrad(grad, op.inputs[0], op.attrs["alpha"])


@elementwise_op(T=FLOATS.defaulting(dtypes.float32), outputs="backprops")
def LeakyReluGrad(gradients: Array[T], features: Array[T], *, alpha: float = 0.2) -> Array[T]:
    """The gradients, scaled by `alpha` where the features are not positive."""
    return np.where(features > 0, gradients, gradients * alpha)


@LeakyReluGrad.gradient
def _leaky_relu_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    return LeakyReluGrad(grad, op.inputs[1], op.attrs["alpha"]), zero_gradient(op.inputs[1])


@elementwise_op(T=FLOATS, outputs="activations")
def Elu(features: Array[T]) -> Array[T]:
    """The features, with exp(x) - 1 in place of the negative ones."""
    return np.where(features < 0, np.exp(features) - 1, features)


elu = Elu.function


@Elu.gradient
def _elu_gradient(op: Operation, grad: Tensor) -> Tensor:
    return EluGrad(grad, op.outputs[0])


@elementwise_op(T=FLOATS, outputs="backprops")
def EluGrad(gradients: Array[T], outputs: Array[T]) -> Array[T]:
    """The gradients times the slope of Elu, which follows from its outputs."""
    return np.where(outputs < 0, (outputs + 1) * gradients, gradients)


@EluGrad.gradient
def _elu_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    return _exponential_second_gradient(EluGrad, op, grad)


@elementwise_op(T=FLOATS, outputs="activations")
def Selu(features: Array[T]) -> Array[T]:
    """Elu, scaled so that a deep network keeps zero mean and unit variance."""
    return np.where(features < 0, SELU_SATURATION * (np.exp(features) - 1), SELU_SCALE * features)


selu = Selu.function


@Selu.gradient
def _selu_gradient(op: Operation, grad: Tensor) -> Tensor:
    return SeluGrad(grad, op.outputs[0])


@elementwise_op(T=FLOATS, outputs="backprops")
def SeluGrad(gradients: Array[T], outputs: Array[T]) -> Array[T]:
    """The gradients times the slope of Selu, which follows from its outputs."""
    return np.where(outputs < 0, gradients * (outputs + SELU_SATURATION), gradients * SELU_SCALE)


@SeluGrad.gradient
def _selu_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    return _exponential_second_gradient(SeluGrad, op, grad)


def _exponential_second_gradient(backprop: OpDef, op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    """Below zero the slope is the output plus a constant; above, it is constant."""
    first, outputs = op.inputs
    return backprop(grad, outputs), searching.where(outputs < 0, grad * first, filling.zeros_like(outputs))


@elementwise_op(T=FLOATS, outputs="activations")
def Softplus(features: Array[T]) -> Array[T]:
    """log(1 + exp(features)), arranged so that it cannot overflow."""
    return np.maximum(features, 0) + np.log1p(np.exp(-np.abs(features)))


softplus = Softplus.function


@Softplus.gradient
def _softplus_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad * transcendental.sigmoid(op.inputs[0])


@elementwise_op(T=FLOATS, outputs="backprops")
def SoftplusGrad(gradients: Array[T], features: Array[T]) -> Array[T]:
    """The gradients times the slope of Softplus."""
    return gradients * sigmoid(features)


@SoftplusGrad.gradient
def _softplus_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    first, x = op.inputs
    with defaults.control_dependencies([grad]):
        return SoftplusGrad(grad, x), grad * first / (transcendental.exp(-x) + 2.0 + transcendental.exp(x))


@elementwise_op(T=FLOATS, outputs="activations")
def Softsign(features: Array[T]) -> Array[T]:
    """features / (|features| + 1)."""
    return features / (np.abs(features) + 1)


softsign = Softsign.function


@Softsign.gradient
def _softsign_gradient(op: Operation, grad: Tensor) -> Tensor:
    return SoftsignGrad(grad, op.inputs[0])


@elementwise_op(T=FLOATS, outputs="backprops")
def SoftsignGrad(gradients: Array[T], features: Array[T]) -> Array[T]:
    """The gradients times the slope of Softsign."""
    return gradients / np.square(np.abs(features) + 1)


def swish(features: TensorLike) -> Tensor:
    """features * sigmoid(features)."""
    features = convert_to_tensor(features, name="features")
    return features * transcendental.sigmoid(features)
