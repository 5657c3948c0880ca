"""Distributions with a location and a scale: normal, Laplace, Student's t, and uniform."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorglass.api.distributions.base import (
    FULLY_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    asserted,
    positive,
    salted,
)
from tensorglass.graph import defaults
from tensorglass.graph.conversion import constant
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling
from tensorglass.ops.math import arithmetic, casts, clipping, logic, special
from tensorglass.ops.math.arithmetic import square
from tensorglass.ops.math.special import digamma, lgamma
from tensorglass.ops.math.transcendental import erfc, exp, expm1, log, log1p
from tensorglass.ops.random import rejection, sampling

_LOG_ROOT_TAU = 0.5 * math.log(2 * math.pi)


class Symmetric(Distribution):
    """A family that is one symmetric distribution, moved to `loc` and stretched by `scale`."""

    _parameter_names: tuple[str, ...] = ("loc", "scale")
    loc: Tensor
    scale: Tensor

    def _locate(self, parameters: dict[str, Any]) -> None:
        """The constructor of a family whose only parameters are `loc` and `scale`."""
        validate, allow_nan = parameters["validate_args"], parameters["allow_nan_stats"]
        with defaults.name_scope(parameters["name"]) as scope:
            self.loc = core.identity(parameters["loc"], "loc")
            self.scale = positive(parameters["scale"], "scale", validate)
        parts = [self.loc, self.scale]
        dtype = checks.assert_same_float_dtype(parts)
        super().__init__(dtype, FULLY_REPARAMETERIZED, validate, allow_nan, parameters, parts, scope)

    def _standardized(self, x: Tensor) -> Tensor:
        with defaults.name_scope("standardize"):
            return (x - self.loc) / self.scale

    def _standard_cdf(self, z: Tensor) -> Tensor:
        raise NotImplementedError

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return log(self._standard_cdf(z))

    def _cdf(self, x: Tensor) -> Tensor:
        return self._standard_cdf(self._standardized(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self._standard_log_cdf(self._standardized(x))

    def _survival_function(self, x: Tensor) -> Tensor:
        return self._standard_cdf(-self._standardized(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self._standard_log_cdf(-self._standardized(x))

    def _mode(self) -> Tensor:
        return self.loc * filling.ones_like(self.scale)

    _mean = _mode


class Normal(Symmetric):
    """The Gaussian distribution with mean `loc` and standard deviation `scale`."""

    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self._locate(dict(locals()))

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        return (
            sampling.random_normal(self._draws_shape(n), dtype=self.dtype, seed=seed) * self.scale + self.loc
        )

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * square(self._standardized(x)) - (_LOG_ROOT_TAU + log(self.scale))

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return 0.5 * erfc(-z * math.sqrt(0.5))

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        """Far to the left the cdf underflows, and its asymptotic series takes over."""
        edge = -20.0 if self.dtype.size == 8 else -10.0
        far, near = square(arithmetic.minimum(z, edge)), clipping.clip_by_value(z, edge, 0)
        series = log(special.polyval([constant(c, self.dtype) for c in (-15, 3, -1, 1)], 1 / far))
        left = logic.Select(
            z < edge, series - 0.5 * (far + log(far)) - _LOG_ROOT_TAU, log(self._standard_cdf(near))
        )
        return logic.Select(z > 0, log1p(-self._standard_cdf(-arithmetic.abs(z))), left)

    def _quantile(self, p: Tensor) -> Tensor:
        return special.Ndtri(p) * self.scale + self.loc

    def _entropy(self) -> Tensor:
        return (_LOG_ROOT_TAU + 0.5) + log(self._stddev())

    def _stddev(self) -> Tensor:
        return self.scale * filling.ones_like(self.loc)


@RegisterKL(Normal, Normal)
def _normal_divergence(a: Normal, b: Normal, name: str | None = None) -> Tensor:
    with defaults.name_scope(name, "kl_normal_normal"):
        one, two, half = (constant(number, a.dtype) for number in (1, 2, 0.5))
        a_variance, b_variance = square(a.scale), square(b.scale)
        ratio = a_variance / b_variance
        return arithmetic.squared_difference(a.loc, b.loc) / (two * b_variance) + half * (
            ratio - one - log(ratio)
        )


class Laplace(Symmetric):
    """The distribution whose density falls as exp(-|x - loc| / scale)."""

    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Laplace",
    ) -> None:
        self._locate(dict(locals()))

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        above_minus_one = np.nextafter(*np.array([-1, 0], self.dtype.numpy))
        uniform = sampling.random_uniform(self._draws_shape(n), above_minus_one, 1.0, self.dtype, seed)
        return self.loc - self.scale * arithmetic.sign(uniform) * log1p(-arithmetic.abs(uniform))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -arithmetic.abs(self._standardized(x)) - log(2 * self.scale)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return 0.5 - 0.5 * arithmetic.sign(z) * expm1(-arithmetic.abs(z))

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return logic.Select(z < 0, z - math.log(2), log1p(-0.5 * exp(-arithmetic.abs(z))))

    def _entropy(self) -> Tensor:
        return self._per_member(1 + log(2 * self.scale))

    def _stddev(self) -> Tensor:
        return self._per_member(math.sqrt(2) * self.scale)


class StudentT(Symmetric):
    """Student's t distribution with `df` degrees of freedom, moved and stretched."""

    _parameter_names = ("df", "loc", "scale")

    def __init__(
        self,
        df: TensorLike,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.df = positive(df, "df", validate_args)
            self.loc, self.scale = core.identity(loc, "loc"), core.identity(scale, "scale")
        parts = [self.df, self.loc, self.scale]
        super().__init__(
            checks.assert_same_float_dtype(parts),
            FULLY_REPARAMETERIZED,
            validate_args,
            allow_nan_stats,
            parameters,
            parts,
            scope,
        )

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        normal = sampling.random_normal(self._draws_shape(n), dtype=self.dtype, seed=seed)
        df = self._per_member(self.df)
        chi_squared = rejection.random_gamma([n], 0.5 * df, 0.5, self.dtype, salted(seed, "student_t"))
        return normal * arithmetic.rsqrt(chi_squared / df) * self.scale + self.loc

    def _standardized(self, x: Tensor) -> Tensor:
        return (x - self.loc) / arithmetic.abs(self.scale)

    def _log_normalizer(self) -> Tensor:
        gammas = lgamma(0.5 * self.df) - lgamma(0.5 * (self.df + 1))
        return log(arithmetic.abs(self.scale)) + 0.5 * log(math.pi * self.df) + gammas

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * (self.df + 1) * log1p(square(self._standardized(x)) / self.df) - self._log_normalizer()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        fraction = self.df / (square(z) + self.df)
        tail = 0.5 * special.betainc(0.5 * self.df * filling.ones_like(fraction), 0.5, fraction)
        return logic.SelectV2(z < 0, tail, 1 - tail)

    def _entropy(self) -> Tensor:
        half = 0.5 * (self.df + 1)
        return self._per_member(self._log_normalizer() + half * (digamma(half) - digamma(0.5 * self.df)))

    def _mean(self) -> Tensor:
        return self._where_defined(self.df > 1, self._per_member(self.loc))

    def _variance(self) -> Tensor:
        is_finite = self.df > 2
        variance = self._per_member(square(self.scale) * self.df / logic.SelectV2(is_finite, self.df - 2, 1))
        return self._where_defined(self.df > 1, logic.SelectV2(is_finite, variance, np.inf))


class Uniform(Distribution):
    """Every value from `low` up to `high` is equally likely."""

    _parameter_names = ("low", "high")

    def __init__(
        self,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.low, self.high = core.identity(low, "low"), core.identity(high, "high")
            if validate_args:
                self.low = asserted(self.low, self.low < self.high, "low must be less than high")
        parts = [self.low, self.high]
        super().__init__(
            checks.assert_same_float_dtype(parts),
            FULLY_REPARAMETERIZED,
            validate_args,
            allow_nan_stats,
            parameters,
            parts,
            scope,
        )

    def range(self, name: str = "range") -> Tensor:
        """high - low."""
        with self._name_scope(name):
            return self.high - self.low

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        unit = sampling.random_uniform(self._draws_shape(n), dtype=self.dtype, seed=seed)
        return self.low + self.range() * unit

    def _prob(self, x: Tensor) -> Tensor:
        is_inside = casts.cast((x >= self.low) & (x < self.high), self.dtype)
        return logic.SelectV2(logic.is_nan(x), x, is_inside / self.range())

    def _cdf(self, x: Tensor) -> Tensor:
        return clipping.clip_by_value((x - self.low) / self.range(), 0, 1)

    def _entropy(self) -> Tensor:
        return log(self.range())

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _variance(self) -> Tensor:
        return square(self.range()) / 12
