"""Special functions: gamma and its relatives, zeta, beta and Bessel. SciPy computes them, in float64."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert, convert_n_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.notation import FLOATS, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import elementwise_op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling
from tensorglass.ops.math import arithmetic, broadcasting, logic, reductions
from tensorglass.ops.math.transcendental import chain_rule, exp, xlogy

Pair = tuple[Tensor, Tensor]


def _scipy(function: str, *arguments: np.ndarray) -> Any:
    from scipy import special

    return getattr(special, function)(*[np.asarray(argument, np.float64) for argument in arguments])


# Gamma and its derivatives


@elementwise_op(T=FLOATS, outputs="y")
def Lgamma(x: Array[T]) -> Array[T]:
    """log |Γ(x)|."""
    return np.where(np.isinf(x), np.inf, _scipy("gammaln", x))


lgamma = Lgamma.function


@Lgamma.gradient
@chain_rule
def _lgamma_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * digamma(x)


@elementwise_op(T=FLOATS, outputs="y")
def Digamma(x: Array[T]) -> Array[T]:
    """The derivative of Lgamma."""
    return np.where((x <= 0) & (x == np.floor(x)), np.inf, _scipy("psi", x))


digamma = Digamma.function


@Digamma.gradient
@chain_rule
def _digamma_gradient(x: Tensor, grad: Tensor) -> Tensor:
    return grad * polygamma(1, x)


@elementwise_op(T=FLOATS, outputs="z")
def Polygamma(a: Array[T], x: Array[T]) -> Array[T]:
    """The a-th derivative of Digamma; NaN unless a is a whole number."""
    derivative = (-1.0) ** (a + 1) * _scipy("gamma", a + 1) * _scipy("zeta", a + 1, x)
    return np.where(a == 0, Digamma.kernel(x), np.where(a == np.floor(a), derivative, np.nan))


polygamma = Polygamma.function


@Polygamma.gradient
def _polygamma_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor]:
    a, x = op.inputs
    _, to_x = broadcasting.between(a, x)
    with defaults.control_dependencies([grad]):
        return None, to_x(polygamma(a + 1, x) * grad)


@elementwise_op(T=FLOATS, outputs="z")
def Zeta(x: Array[T], q: Array[T]) -> Array[T]:
    """Hurwitz's zeta function: the sum over n from 0 of (q + n) ** -x."""
    return _scipy("zeta", x, q)


zeta = Zeta.function


@Zeta.gradient
def _zeta_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor]:
    x, q = op.inputs
    _, to_q = broadcasting.between(x, q)
    with defaults.control_dependencies([grad]):
        return None, to_q(-x * zeta(x + 1, q) * grad)


# The incomplete gamma function


@elementwise_op(T=FLOATS, outputs="z")
def Igamma(a: Array[T], x: Array[T]) -> Array[T]:
    """P(a, x): the probability that a Gamma(a) variable is below x."""
    return np.where(x == 0, 0, np.where(a > 0, _scipy("gammainc", a, x), np.nan))


@elementwise_op(T=FLOATS, outputs="z")
def Igammac(a: Array[T], x: Array[T]) -> Array[T]:
    """1 - P(a, x)."""
    return np.where(a > 0, _scipy("gammaincc", a, x), np.nan)


igamma = Igamma.function
igammac = Igammac.function


@Igamma.gradient
@Igammac.gradient
def _igamma_gradient(op: Operation, grad: Tensor) -> Pair:
    a, x = op.inputs
    to_a, to_x = broadcasting.between(a, x)
    with defaults.control_dependencies([grad]):
        grad = grad if op.type == "Igamma" else -grad
        density = exp(xlogy(a - 1, x) - x - lgamma(a))
        return to_a(IgammaGradA(a, x) * grad), to_x(density * grad)


@elementwise_op(T=FLOATS, outputs="z")
def IgammaGradA(a: Array[T], x: Array[T]) -> Array[T]:
    """The derivative of P(a, x) by a."""
    a, x = np.asarray(a, np.float64), np.asarray(x, np.float64)
    step = 1e-3 * np.minimum(a, np.sqrt(a))

    def smaller_tail(offset: int) -> Any:  # which keeps its relative accuracy, as the larger cannot
        return np.where(
            x < a, _scipy("gammainc", a + offset * step, x), -_scipy("gammaincc", a + offset * step, x)
        )

    # There is no closed form. This is the five-point central difference, good to about ten digits.
    slope = (8 * (smaller_tail(1) - smaller_tail(-1)) - (smaller_tail(2) - smaller_tail(-2))) / (12 * step)
    return np.where(x == 0, 0, slope)


# Beta


def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """log |Beta(x)|, for the vectors along the last axis."""
    with defaults.name_scope(name, "lbeta", [x]):
        x = convert(x, name="x")
        return reductions.reduce_sum(lgamma(x), [-1]) - lgamma(reductions.reduce_sum(x, [-1]))


def _shared_shape(*shapes: Dims) -> Dims:
    """The one shape of those that are not scalars."""
    shared: Dims = None
    for shape in shapes:
        shared = dims.merge(shared, shape or None)
    return () if all(shape == () for shape in shapes) else shared


@elementwise_op(T=FLOATS, outputs="z")
def Betainc(a: Array[T], b: Array[T], x: Array[T]) -> Array[T]:
    """The probability that a Beta(a, b) variable is below x."""
    _shared_shape(a.shape, b.shape, x.shape)
    return np.where((a > 0) & (b > 0), _scipy("betainc", a, b, x), np.nan)


betainc = Betainc.function


@Betainc.shape_rule
def _betainc_shape(a: Tensor, b: Tensor, x: Tensor) -> Dims:
    return _shared_shape(a.dims, b.dims, x.dims)


@Betainc.gradient
def _betainc_gradient(op: Operation, grad: Tensor) -> tuple[None, None, Tensor]:
    a, b, x = op.inputs
    _, to_x = broadcasting.between(op.outputs[0], x)
    log_density = xlogy(a - 1, x) + xlogy(b - 1, 1 - x) - (lgamma(a) + lgamma(b) - lgamma(a + b))
    return None, None, to_x(exp(log_density) * grad)


# Modified Bessel functions of the first kind


def bessel_i0e(x: TensorLike, name: str | None = None) -> Tensor:
    """exp(-|x|) * I0(x)."""
    return arithmetic.on_values(BesselI0e, x, name)


@elementwise_op(T=FLOATS, outputs="y")
def BesselI0e(x: Array[T]) -> Array[T]:
    """exp(-|x|) * I0(x)."""
    return _scipy("i0e", x)


@BesselI0e.gradient
def _i0e_gradient(op: Operation, grad: Tensor) -> Tensor:
    x = op.inputs[0]
    with defaults.control_dependencies([grad]):
        return grad * (BesselI1e(x) - arithmetic.sign(x) * op.outputs[0])


def bessel_i1e(x: TensorLike, name: str | None = None) -> Tensor:
    """exp(-|x|) * I1(x)."""
    return arithmetic.on_values(BesselI1e, x, name)


@elementwise_op(T=FLOATS, outputs="y")
def BesselI1e(x: Array[T]) -> Array[T]:
    """exp(-|x|) * I1(x)."""
    return _scipy("i1e", x)


@BesselI1e.gradient
def _i1e_gradient(op: Operation, grad: Tensor) -> Tensor:
    x, ones = op.inputs[0], filling.ones_like(op.inputs[0])
    with defaults.control_dependencies([grad]):
        is_far = (
            arithmetic.abs(x) > np.finfo(x.dtype.numpy).eps
        )  # at 0 the formula divides by 0; its limit is 1/2
        x = logic.Select(is_far, x, ones)
        slope = BesselI0e(x) - op.outputs[0] * (arithmetic.sign(x) + 1 / x)
        return grad * logic.Select(is_far, slope, 0.5 * ones)


def bessel_i0(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 0."""
    with defaults.name_scope(name, "bessel_i0", [x]):
        return exp(arithmetic.abs(x)) * bessel_i0e(x)


def bessel_i1(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of order 1."""
    with defaults.name_scope(name, "bessel_i1", [x]):
        return exp(arithmetic.abs(x)) * bessel_i1e(x)


# The normal distribution


@elementwise_op(T=FLOATS, outputs="y")
def Ndtri(x: Array[T]) -> Array[T]:
    """The value below which a standard normal variable lies with probability x."""
    return _scipy("ndtri", x)


@Ndtri.gradient
def _ndtri_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad * np.sqrt(2 * np.pi) * exp(arithmetic.square(op.outputs[0]) / 2)


# Polynomials, and neighbouring floats


def polyval(coeffs: Sequence[TensorLike], x: TensorLike, name: str | None = None) -> Tensor:
    """The polynomial with these coefficients, the highest power's first, by Horner's rule."""
    with defaults.name_scope(name, "polyval", [*coeffs, x]) as scope:
        x = convert(x, name="x")
        if not len(coeffs):
            return filling.zeros_like(x, name=scope)
        value, *rest = convert_n_to_tensor(coeffs, name="coeff")
        for coefficient in rest:
            value = coefficient + value * x
        return value


@elementwise_op(T=FLOATS.defaulting(dtypes.float32))
def NextAfter(x1: Array[T], x2: Array[T]) -> Array[T]:
    """The float next to x1 in the direction of x2."""
    return np.nextafter(x1, x2)


def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """The float next to x1 in the direction of x2."""
    return NextAfter(x1, x2, name)


@NextAfter.gradient
def _next_after_gradient(op: Operation, grad: Tensor) -> Pair:
    to_x1, _ = broadcasting.between(*op.inputs)
    return to_x1(grad), filling.zeros_like(op.inputs[1])
