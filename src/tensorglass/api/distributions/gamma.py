"""The gamma distribution, and those made from it: exponential, beta and Dirichlet."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.api.distributions.base import (
    FULLY_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    positive,
    salted,
)
from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.linalg import diagonals
from tensorglass.ops.math import arithmetic, special
from tensorglass.ops.math.reductions import reduce_all, reduce_sum
from tensorglass.ops.math.special import digamma, lbeta, lgamma
from tensorglass.ops.math.transcendental import log, log1p, xlogy
from tensorglass.ops.random import rejection, sampling


class Gamma(Distribution):
    """The distribution whose density goes as x ** (concentration - 1) * exp(-rate * x)."""

    _parameter_names: tuple[str, ...] = ("concentration", "rate")

    def __init__(
        self,
        concentration: TensorLike,
        rate: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.concentration = positive(concentration, "concentration", validate_args)
            self.rate = positive(rate, "rate", validate_args)
        parts = [self.concentration, self.rate]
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
        return rejection.random_gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        x, shape = self._in_support(x, lambda x: x > 0), self.concentration
        return xlogy(shape - 1, x) - self.rate * x - lgamma(shape) + shape * log(self.rate)

    def _cdf(self, x: Tensor) -> Tensor:
        return special.igamma(self.concentration, self.rate * self._in_support(x, lambda x: x > 0))

    def _entropy(self) -> Tensor:
        shape = self.concentration
        return shape - log(self.rate) + lgamma(shape) + (1 - shape) * digamma(shape)

    def _mean(self) -> Tensor:
        return self.concentration / self.rate

    def _variance(self) -> Tensor:
        return self.concentration / arithmetic.square(self.rate)

    def _mode(self) -> Tensor:
        return self._where_defined(self.concentration >= 1, (self.concentration - 1) / self.rate)


@RegisterKL(Gamma, Gamma)
def _gamma_divergence(a: Gamma, b: Gamma, name: str | None = None) -> Tensor:
    with defaults.name_scope(name, "kl_gamma_gamma"):
        p, q, ratio = a.concentration, b.concentration, b.rate / a.rate
        return (p - q) * digamma(p) + lgamma(q) - lgamma(p) - q * log(ratio) + p * (ratio - 1)


class Exponential(Gamma):
    """The waiting time for an event that comes at a steady `rate`."""

    _parameter_names = ("rate",)

    def __init__(
        self,
        rate: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Exponential",
    ) -> None:
        tensor = convert(rate, name="rate")
        super().__init__(constant(1, tensor.dtype.base_dtype), tensor, validate_args, allow_nan_stats, name)
        del self._parameters["concentration"]

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        above_zero = np.finfo(self.dtype.numpy).tiny
        return (
            -log(sampling.random_uniform(self._draws_shape(n), above_zero, 1.0, self.dtype, seed)) / self.rate
        )

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -self.rate * x


class OverClasses(Distribution):
    """A family whose events are vectors as long as the last axis of its first parameter."""

    def _batch_shape(self) -> Any:
        vectors, *scalars = [one.dims for one in self._graph_parents]
        return dims.broadcast(vectors and vectors[:-1], scalars[0] if scalars else ())

    def _batch_shape_tensor(self) -> Tensor:
        return shaping.shape(self.mean())[:-1]

    def _event_shape(self) -> Any:
        return (dims.size(dims.at_least(self._graph_parents[0].dims, 1), -1),)

    def _event_shape_tensor(self) -> Tensor:
        return shaping.shape(self._graph_parents[0])[-1:]

    def _variance(self) -> Tensor:
        return diagonals.matrix_diag_part(self.covariance())

    @staticmethod
    def _one_hot_covariance(probs: Tensor, factor: Tensor) -> Tensor:
        """The covariance of one draw of a class, times a factor for each member of the batch."""
        return (diagonals.matrix_diag(probs) - probs[..., None] * probs[..., None, :]) * factor[
            ..., None, None
        ]


class Dirichlet(OverClasses):
    """A distribution of vectors of probabilities."""

    def __init__(
        self,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Dirichlet",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.concentration = positive(concentration, "concentration", validate_args)
            self.total_concentration = reduce_sum(self.concentration, -1)
        super().__init__(
            self.concentration.dtype,
            FULLY_REPARAMETERIZED,
            validate_args,
            allow_nan_stats,
            parameters,
            [self.concentration],
            scope,
        )

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        parts = rejection.random_gamma([n], self.concentration, None, self.dtype, seed)
        return parts / reduce_sum(parts, -1, keepdims=True)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = self._in_support(x, lambda x: reduce_all(x > 0, -1) & sums_to_one(x))
        return reduce_sum(xlogy(self.concentration - 1, x), -1) - lbeta(self.concentration)

    def _entropy(self) -> Tensor:
        return _dirichlet_entropy(self.concentration)

    def _mean(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _covariance(self) -> Tensor:
        return self._one_hot_covariance(self._mean(), 1 / (1 + self.total_concentration))

    def _mode(self) -> Tensor:
        excess = self.concentration - 1
        return self._where_defined(reduce_all(excess > 0, -1, True), excess / reduce_sum(excess, -1, True))


def sums_to_one(probs: Tensor) -> Tensor:
    """For each vector, whether it does so to within rounding."""
    return arithmetic.abs(reduce_sum(probs, -1) - 1) < 20 * np.finfo(probs.dtype.numpy).eps


def _expected_logs(concentration: Tensor) -> Tensor:
    return digamma(concentration) - digamma(reduce_sum(concentration, -1, keepdims=True))


def _dirichlet_entropy(concentration: Tensor) -> Tensor:
    return lbeta(concentration) - reduce_sum((concentration - 1) * _expected_logs(concentration), -1)


class Beta(Distribution):
    """A distribution of probabilities: a Dirichlet over two classes, seen through the first."""

    _parameter_names = ("concentration1", "concentration0")

    def __init__(
        self,
        concentration1: TensorLike = None,
        concentration0: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.concentration1 = positive(concentration1, "concentration1", validate_args)
            self.concentration0 = positive(concentration0, "concentration0", validate_args)
            self.total_concentration = self.concentration1 + self.concentration0
        super().__init__(
            self.total_concentration.dtype,
            FULLY_REPARAMETERIZED,
            validate_args,
            allow_nan_stats,
            parameters,
            [self.total_concentration],
            scope,
        )

    def _pair(self) -> list[Tensor]:
        return [self._per_member(self.concentration1), self._per_member(self.concentration0)]

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        seeds = seed, salted(seed, "beta")
        ones, zeros = (
            rejection.random_gamma([n], c, None, self.dtype, s) for c, s in zip(self._pair(), seeds)
        )
        return ones / (ones + zeros)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = self._in_support(x, lambda x: (x > 0) & (x < 1))
        density = xlogy(self.concentration1 - 1, x) + (self.concentration0 - 1) * log1p(-x)
        return density - lbeta(joining.stack(self._pair(), -1))

    def _cdf(self, x: Tensor) -> Tensor:
        zeros = 0 * (x + self.total_concentration)
        return special.betainc(self.concentration1 + zeros, self.concentration0 + zeros, x + zeros)

    def _entropy(self) -> Tensor:
        return _dirichlet_entropy(joining.stack(self._pair(), -1))

    def _mean(self) -> Tensor:
        return self.concentration1 / self.total_concentration

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration)

    def _mode(self) -> Tensor:
        is_defined = (self.concentration1 > 1) & (self.concentration0 > 1)
        return self._where_defined(is_defined, (self.concentration1 - 1) / (self.total_concentration - 2))


@RegisterKL(Beta, Beta)
@RegisterKL(Dirichlet, Dirichlet)
def _dirichlet_divergence(a: Any, b: Any, name: str | None = None) -> Tensor:
    with defaults.name_scope(name, "kl_dirichlet_dirichlet"):
        p, q = (
            joining.stack(one._pair(), -1) if isinstance(one, Beta) else one.concentration for one in (a, b)
        )
        return lbeta(q) - lbeta(p) + reduce_sum((p - q) * _expected_logs(p), -1)
