"""Exponentials, logarithms, the S-shaped curves, and the circular and hyperbolic functions."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from tensorglass.expr import functions
from tensorglass.graph import defaults
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.notation import FLOATS, INEXACT, SIGNED, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import elementwise_op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling
from tensorglass.ops.math import arithmetic, broadcasting, casts, logic

Pair = tuple[Tensor, Tensor]


def chain_rule(rule: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Operation, Tensor], Tensor]:
    """Makes the gradient function of a unary op from `rule(x, grad)`.

    The derivative waits for `grad`, so that it is not computed, and held, during the forward pass.
    """

    def gradient(op: Operation, grad: Tensor) -> Tensor:
        with defaults.control_dependencies([grad]):
            return rule(casts.conj(op.inputs[0]), grad)

    gradient.__wrapped__ = rule  # type: ignore[attr-defined]
    return gradient


# Exponentials and logarithms


@elementwise_op(T=INEXACT, outputs="y")
def Exp(x: Array[T]) -> Array[T]:
    """e to the power x."""
    return np.exp(x)


exp = Exp.function


@Exp.gradient
def _exp_gradient(op: Operation, grad: Tensor) -> Tensor:
    with defaults.control_dependencies([grad]):
        return grad * casts.conj(op.outputs[0])


@elementwise_op(T=INEXACT, outputs="y")
def Expm1(x: Array[T]) -> Array[T]:
    """exp(x) - 1, accurate near 0."""
    return np.expm1(x)


expm1 = Expm1.function


@Expm1.gradient
@chain_rule
def _expm1_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * exp(x)


@elementwise_op(T=INEXACT, outputs="y")
def Log(x: Array[T]) -> Array[T]:
    """The natural logarithm."""
    return np.log(x)


log = Log.function


@Log.gradient
@chain_rule
def _log_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * arithmetic.reciprocal(x)


@elementwise_op(T=INEXACT, outputs="y")
def Log1p(x: Array[T]) -> Array[T]:
    """log(1 + x), accurate near 0."""
    return np.log1p(x)


log1p = Log1p.function


@Log1p.gradient
@chain_rule
def _log1p_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * arithmetic.reciprocal(1 + x)


@elementwise_op(T=INEXACT, outputs="z")
def Xlogy(x: Array[T], y: Array[T]) -> Array[T]:
    """x * log(y), but 0 where x is 0."""
    return np.where(x == 0, x.dtype.type(0), x * np.log(y))


@elementwise_op(T=INEXACT, outputs="z")
def Xdivy(x: Array[T], y: Array[T]) -> Array[T]:
    """x / y, but 0 where x is 0."""
    return np.where(x == 0, x.dtype.type(0), x / y)


xlogy = Xlogy.function
xdivy = Xdivy.function


@Xlogy.gradient
@Xdivy.gradient
def _guarded_gradient(op: Operation, grad: Tensor) -> Pair:
    x, y = op.inputs
    to_x, to_y = broadcasting.between(x, y)
    with defaults.control_dependencies([grad]):
        not_zero = casts.cast(logic.not_equal(x, filling.zeros([], x.dtype.base_dtype)), x.dtype)
        if op.type == "Xlogy":
            by_x, by_y = xlogy(not_zero, y), xdivy(x, y)
        else:
            by_x, by_y = xdivy(not_zero, y), xdivy(-x, y**2)
        return to_x(by_x * grad), to_y(by_y * grad)


# S-shaped curves


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""
    return arithmetic.on_values(Tanh, x, name)


@elementwise_op(T=INEXACT, outputs="y")
def Tanh(x: Array[T]) -> Array[T]:
    """The hyperbolic tangent."""
    return np.tanh(x)


@Tanh.gradient
def _tanh_gradient(op: Operation, grad: Tensor) -> Tensor:
    with defaults.control_dependencies([grad]):
        return TanhGrad(casts.conj(op.outputs[0]), grad)


@elementwise_op(T=INEXACT, outputs="z")
def TanhGrad(y: Array[T], dy: Array[T]) -> Array[T]:
    """The gradient of Tanh, from its result y."""
    return dy * (1 - y * y)


@TanhGrad.gradient
def _tanh_grad_gradient(op: Operation, grad: Tensor) -> Pair:
    with defaults.control_dependencies([grad]):
        y, dy = map(casts.conj, op.inputs)
        return grad * -2.0 * dy * y, TanhGrad(y, grad)


@elementwise_op(T=INEXACT, outputs="y")
def Sigmoid(x: Array[T]) -> Array[T]:
    """The logistic function, 1 / (1 + exp(-x))."""
    return functions.sigmoid(x)


sigmoid = Sigmoid.function


@Sigmoid.gradient
def _sigmoid_gradient(op: Operation, grad: Tensor) -> Tensor:
    with defaults.control_dependencies([grad]):
        return SigmoidGrad(casts.conj(op.outputs[0]), grad)


@elementwise_op(T=INEXACT, outputs="z")
def SigmoidGrad(y: Array[T], dy: Array[T]) -> Array[T]:
    """The gradient of Sigmoid, from its result y."""
    return dy * y * (1 - y)


@SigmoidGrad.gradient
def _sigmoid_grad_gradient(op: Operation, grad: Tensor) -> Pair:
    with defaults.control_dependencies([grad]):
        y, dy = map(casts.conj, op.inputs)
        both = grad * dy
        return both - 2.0 * both * y, SigmoidGrad(y, grad)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), without underflow."""
    from tensorglass.ops.nn import activations

    with defaults.name_scope(name, "LogSigmoid", [x]) as scope:
        return arithmetic.negative(activations.Softplus(-convert(x, name="x")), scope)


def erf(x: TensorLike, name: str | None = None) -> Tensor:
    """The error function."""
    return arithmetic.on_values(Erf, x, name)


@elementwise_op(T=FLOATS, outputs="y")
def Erf(x: Array[T]) -> Array[T]:
    """The error function."""
    return functions.erf(x)


@elementwise_op(T=FLOATS, outputs="y")
def Erfc(x: Array[T]) -> Array[T]:
    """1 - erf(x), accurate for large x."""
    return functions.erfc(x)


erfc = Erfc.function


@Erf.gradient
@Erfc.gradient
def _erf_gradient(op: Operation, grad: Tensor) -> Tensor:
    slope_at_zero = constant((2 if op.type == "Erf" else -2) / math.sqrt(math.pi), grad.dtype)
    with defaults.control_dependencies([grad]):
        return grad * slope_at_zero * exp(-arithmetic.square(op.inputs[0]))


# Circular functions


@elementwise_op(T=INEXACT, outputs="y")
def Sin(x: Array[T]) -> Array[T]:
    """The sine."""
    return np.sin(x)


sin = Sin.function


@Sin.gradient
@chain_rule
def _sin_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * cos(x)


@elementwise_op(T=INEXACT, outputs="y")
def Cos(x: Array[T]) -> Array[T]:
    """The cosine."""
    return np.cos(x)


cos = Cos.function


@Cos.gradient
@chain_rule
def _cos_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return -grad * sin(x)


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Tan(x: Array[T]) -> Array[T]:
    """The tangent."""
    return np.tan(x)


tan = Tan.function


@Tan.gradient
@chain_rule
def _tan_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return arithmetic.square(arithmetic.reciprocal(cos(x))) * grad


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Asin(x: Array[T]) -> Array[T]:
    """The inverse of the sine."""
    return np.arcsin(x)


asin = Asin.function


def _with_square(combine: Callable[..., Tensor], x: Tensor) -> Tensor:
    """1 + x² or 1 - x²."""
    squared = arithmetic.square(x)
    return combine(constant(1, x.dtype.base_dtype), squared)


@Asin.gradient
@chain_rule
def _asin_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * arithmetic.reciprocal(arithmetic.sqrt(_with_square(arithmetic.subtract, x)))


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Acos(x: Array[T]) -> Array[T]:
    """The inverse of the cosine."""
    return np.arccos(x)


acos = Acos.function


@Acos.gradient
@chain_rule
def _acos_gradient(x: Tensor, grad: Tensor) -> Tensor:
    steepness = arithmetic.reciprocal(arithmetic.sqrt(_with_square(arithmetic.subtract, x)))
    return -grad * steepness


@elementwise_op(T=INEXACT | SIGNED, outputs="y")
def Atan(x: Array[T]) -> Array[T]:
    """The inverse of the tangent."""
    return np.arctan(x)


atan = Atan.function


@Atan.gradient
@chain_rule
def _atan_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * arithmetic.reciprocal(_with_square(arithmetic.add, x))


@elementwise_op(T=FLOATS, outputs="z")
def Atan2(y: Array[T], x: Array[T]) -> Array[T]:
    """The angle of the point (x, y), from -π to π."""
    return np.arctan2(y, x)


atan2 = Atan2.function


@Atan2.gradient
def _atan2_gradient(op: Operation, grad: Tensor) -> Pair:
    y, x = op.inputs
    with defaults.control_dependencies([grad]):
        scaled = grad / (arithmetic.square(x) + arithmetic.square(y))
        y_grad, x_grad = x * scaled, -y * scaled
    if x.dims == y.dims:
        return y_grad, x_grad
    to_y, to_x = broadcasting.between(y, x)
    return to_y(y_grad), to_x(x_grad)


# Hyperbolic functions


@elementwise_op(T=INEXACT, outputs="y")
def Sinh(x: Array[T]) -> Array[T]:
    """The hyperbolic sine."""
    return np.sinh(x)


sinh = Sinh.function


@Sinh.gradient
@chain_rule
def _sinh_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * cosh(x)


@elementwise_op(T=INEXACT, outputs="y")
def Cosh(x: Array[T]) -> Array[T]:
    """The hyperbolic cosine."""
    return np.cosh(x)


cosh = Cosh.function


@Cosh.gradient
@chain_rule
def _cosh_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * sinh(x)


@elementwise_op(T=INEXACT, outputs="y")
def Asinh(x: Array[T]) -> Array[T]:
    """The inverse of the hyperbolic sine."""
    return np.arcsinh(x)


@elementwise_op(T=INEXACT, outputs="y")
def Acosh(x: Array[T]) -> Array[T]:
    """The inverse of the hyperbolic cosine."""
    return np.arccosh(x)


asinh = Asinh.function
acosh = Acosh.function


@Asinh.gradient
@Acosh.gradient
def _inverse_hyperbolic_gradient(op: Operation, grad: Tensor) -> Tensor:
    with defaults.control_dependencies([grad]):
        return grad / (cosh if op.type == "Asinh" else sinh)(casts.conj(op.outputs[0]))


@elementwise_op(T=INEXACT, outputs="y")
def Atanh(x: Array[T]) -> Array[T]:
    """The inverse of the hyperbolic tangent."""
    return np.arctanh(x)


atanh = Atanh.function


@Atanh.gradient
@chain_rule
def _atanh_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * arithmetic.reciprocal(_with_square(arithmetic.subtract, x))
