"""exp, log, erf and the trigonometric functions as polynomials: a call to the C library stops vector code.

Each is ordinary NumPy, so it can be run on arrays to study its error, and is traced like any other kernel.
All follow one plan: reduce the argument to a small range, evaluate a polynomial there, undo the reduction.
They are good to a few units in the last place, in float32 and float64. Denormal numbers count as zero.
"""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from tensorglass.expr.functions import Array, bitcast, primitive

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254")
_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910")


@primitive
def fma(x: Array, y: Array, addend: Array) -> Array:
    """x * y + addend, rounded once."""
    dtype = np.result_type(x, y, addend)
    x, y, addend = (np.asarray(value, dtype).astype(np.longdouble) for value in (x, y, addend))
    return (x * y + addend).astype(dtype)


@primitive
def rarely(condition: Array, exact: Array, estimate: Array) -> Array:
    """`np.where`, for an `exact` that is one call to the C library: it is made only if some lane needs it."""
    return np.where(condition, exact, estimate)


def _by_width(x: Array, single: int, double: int) -> int:
    return single if x.dtype == np.float32 else double


def _bits(x: Array) -> Array:
    return bitcast(x, f"i{x.dtype.itemsize}")


def _horner(x: Array, coefficients: Sequence[float]) -> Array:
    """coefficients[0] + coefficients[1] * x + ..."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = fma(x, total, coefficient)
    return total


@functools.cache
def _economise(series: tuple[float, ...], low: float, high: float, degree: int) -> list[Any]:
    """Shortens a Taylor series by spreading its error evenly over [low, high] (Lanczos's economisation)."""
    shortened = np.polynomial.Polynomial(series).convert([low, high], np.polynomial.Chebyshev).cutdeg(degree)
    return shortened.convert(kind=np.polynomial.Polynomial).coef.tolist()


def _nearest_multiple(x: Array, unit: Fraction, pieces: int) -> tuple[Array, Array]:
    """Splits x into n * unit + r. Gives r, and an integer whose low bits are n."""
    # Adding a number so large that floats near it are whole numbers rounds x / unit to one.
    shifter = 1.5 * 2.0 ** np.finfo(x.dtype).nmant
    shifted = fma(x, float(1 / unit), shifter)
    n = shifted - shifter
    for _ in range(pieces):  # One float cannot hold `unit` exactly enough (Cody and Waite).
        piece = float(x.dtype.type(float(unit)))
        x = fma(n, -piece, x)
        unit -= Fraction(piece)
    return x, _bits(shifted)


def _power_of_two(n: Array, dtype: np.dtype, plus: int = 0) -> Array:
    """2 ** (n + plus), by writing the exponent field."""
    info = np.finfo(dtype)
    return bitcast((n + (info.maxexp - 1 + plus)) << info.nmant, dtype)


def _small_expm1(r: Array) -> Array:
    """exp(r) - 1 for |r| <= log(2) / 2."""
    series = tuple(1 / math.factorial(n) for n in range(2, 18))
    return fma(r * r, _horner(r, _economise(series, -0.347, 0.347, _by_width(r, 4, 10))), r)


def _moderate_expm1(x: Array, pieces: int) -> Array:
    r, n = _nearest_multiple(x, _LN2, pieces)
    scale = _power_of_two(n, x.dtype)
    return fma(scale, _small_expm1(r), scale - 1)


def exp(x: Array) -> Array:
    """exp(n log 2 + r) = 2 ** n * exp(r)."""
    info = np.finfo(x.dtype)
    x = np.clip(x, (info.minexp - 0.25) * math.log(2), (info.maxexp + 0.25) * math.log(2))
    r, n = _nearest_multiple(x, _LN2, 2)
    # The largest n does not fit the exponent field, so one factor of 2 goes with the polynomial.
    return fma(_small_expm1(r), 2.0, 2.0) * _power_of_two(n, x.dtype, -1)


def expm1(x: Array) -> Array:
    """exp(x) - 1, accurate near 0."""
    return np.where(x > 40, exp(x), _moderate_expm1(np.clip(x, -40, 40), 2))


def tanh(x: Array) -> Array:
    """(exp(2x) - 1) / (exp(2x) + 1). Where n is large the quotient hides the error of a short reduction."""
    grown = _moderate_expm1(np.clip(x + x, -40, 40), 1)
    return grown / (grown + 2)


def log(x: Array) -> Array:
    """log(2 ** n * (1 + f)) = n log 2 + 2 atanh(f / (2 + f)), with 1 + f between sqrt(1/2) and sqrt(2)."""
    digits = np.finfo(x.dtype).nmant
    n = (_bits(x) - _bits(x.dtype.type(math.sqrt(0.5)))) >> digits
    f = bitcast(_bits(x) - (n << digits), x.dtype) - 1
    s = f / (2 + f)
    series = tuple(2 / odd for odd in range(3, 33, 2))
    tail = _horner(s * s, _economise(series, 0, 0.0295, _by_width(x, 2, 6)))
    result = fma(n.astype(np.int32).astype(x.dtype), math.log(2), fma(s, fma(s * s, tail, -f), f))
    special = np.where(x == 0, -np.inf, np.where(x < 0, np.nan, x))
    return np.where((x > 0) & (x < np.inf), result, special)


def log1p(x: Array) -> Array:
    """log(1 + x), corrected by what the sum lost to rounding."""
    total = 1 + x
    correction = (x - (total - 1)) / total
    return log(total) + np.where(correction == correction, correction, 0)


def _sine(x: Array, quarter_turns: int, exact: Array) -> Array:
    """sin(x + quarter_turns * pi / 2)."""
    r, n = _nearest_multiple(x, _HALF_PI, 3)
    n, square, degree = n + quarter_turns, r * r, _by_width(x, 2, 6)
    odd, even = (tuple((-1) ** (k // 2) / math.factorial(k) for k in range(first, 24, 2)) for first in (3, 2))
    sine = fma(r * square, _horner(square, _economise(odd, 0, 0.63, degree)), r)
    cosine = fma(square, _horner(square, _economise(even, 0, 0.63, degree + 1)), 1.0)
    result: Array = np.where(n & 1 == 0, sine, cosine)
    return rarely(abs(x) > _by_width(x, 10**5, 10**9), exact, np.where(n & 2 == 0, result, -result))


def sin(x: Array) -> Array:
    """Reduced by quarter turns. Huge arguments need more digits of pi, and go to the C library."""
    return _sine(x, 0, np.sin(x))


def cos(x: Array) -> Array:
    """The sine, a quarter turn on."""
    return _sine(x, 1, np.cos(x))


def arctan2(y: Array, x: Array) -> Array:
    """Mirrored into the first eighth of the circle, and turned back by pi / 4 if past the half of that."""
    near, far = np.minimum(abs(x), abs(y)), np.maximum(abs(x), abs(y))
    is_turned = near > math.tan(math.pi / 8) * far
    r = np.where(is_turned, near - far, near) / np.where(is_turned, near + far, far)
    series = tuple((-1) ** (odd // 2) / odd for odd in range(3, 47, 2))
    angle: Array = fma(r * r * r, _horner(r * r, _economise(series, 0, 0.172, _by_width(x, 4, 10))), r)
    angle = np.where(is_turned, angle + math.pi / 4, angle)
    angle = np.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = np.copysign(np.where(x < 0, math.pi - angle, angle), y)
    return rarely(~((far > 0) & (far < 1e30)), np.arctan2(y, x), angle)


def sinh(x: Array) -> Array:
    """(exp(x) - exp(-x)) / 2, from exp(x) - 1 so that nothing cancels near 0."""
    grown = _moderate_expm1(abs(x), 2)
    return rarely(abs(x) > 80, np.sinh(x), np.copysign((grown + grown / (grown + 1)) * 0.5, x))


def cosh(x: Array) -> Array:
    """(exp(x) + exp(-x)) / 2."""
    return rarely(abs(x) > 80, np.cosh(x), (exp(x) + 1 / exp(x)) * 0.5)


@functools.cache
def _erfc_exponent(limit: int, degree: int) -> list[Any]:
    """log(erfc(x)) + x * x, which is smooth, as a polynomial in x, with [1, limit] mapped to [-1, 1]."""

    def exponent(u: np.ndarray) -> np.ndarray:
        return np.array([math.log(math.erfc(x)) + x * x for x in 1 + (u + 1) * (limit - 1) / 2])

    return (
        np.polynomial.Chebyshev.interpolate(exponent, degree)
        .convert(kind=np.polynomial.Polynomial)
        .coef.tolist()
    )


def erf(x: Array) -> Array:
    """A series below 1, and 1 - erfc(x) above."""
    series = tuple(2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(20))
    small = x * _horner(x * x, _economise(series, 0, 1, _by_width(x, 6, 12)))
    limit = _by_width(x, 4, 6)
    size = np.minimum(abs(x), limit)
    u = fma(size, 2 / (limit - 1), -(limit + 1) / (limit - 1))
    large = 1 - exp(fma(-size, size, _horner(u, _erfc_exponent(limit, _by_width(x, 8, 24)))))
    return np.where(size < 1, small, np.where(x < 0, -large, large))


def power(x: Array, y: Array) -> Array:
    """exp(y log x), in float64 for float32's sake. Bases that are not positive go to the C library."""
    estimate = exp(y.astype(np.float64) * log(x.astype(np.float64))).astype(x.dtype)
    is_plain = (x > 0) & (x < np.inf) & (abs(y) < np.inf)
    return rarely(~is_plain, np.power(x, y), estimate)
