"""One-hot classes, and the relaxations that let gradients through a draw (Maddison et al., 2017)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorglass.api.distributions.base import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    positive,
)
from tensorglass.api.distributions.discrete import Bernoulli, Categorical
from tensorglass.api.distributions.real_line import Symmetric
from tensorglass.graph import dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.linalg import diagonals
from tensorglass.ops.math import casts
from tensorglass.ops.math.reductions import reduce_sum
from tensorglass.ops.math.special import lgamma
from tensorglass.ops.math.transcendental import exp, log, log1p, sigmoid
from tensorglass.ops.nn.activations import softplus
from tensorglass.ops.nn.softmax import log_softmax
from tensorglass.ops.random import sampling


def _above_zero(shape: Tensor, dtype: DType, seed: int | None) -> Tensor:
    """Uniform numbers whose logarithms are finite."""
    return sampling.random_uniform(shape, np.finfo(dtype.numpy).tiny, 1.0, dtype, seed)


class Logistic(Symmetric):
    """The distribution whose cdf is a sigmoid."""

    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Logistic",
    ) -> None:
        self._locate(dict(locals()))

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        uniform = _above_zero(self._draws_shape(n), self.dtype, seed)
        return (log(uniform) - log1p(-uniform)) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self._standardized(x)
        return -z - 2.0 * softplus(-z) - log(self.scale)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return sigmoid(z)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return -softplus(-z)

    def _entropy(self) -> Tensor:
        return self._per_member(2.0 + log(self.scale))

    def _stddev(self) -> Tensor:
        return self._per_member(self.scale * (math.pi / math.sqrt(3)))


class RelaxedBernoulli(Distribution):
    """A number between 0 and 1, which becomes a Bernoulli draw as the temperature falls."""

    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike = None,
        probs: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedBernoulli",
    ) -> None:
        parameters, coin = dict(locals()), Bernoulli(logits, probs, validate_args=validate_args)
        self.logits, self.probs = coin.logits, coin.probs
        self.temperature = positive(convert(temperature, self.logits.dtype), "temperature", validate_args)
        self.distribution = Logistic(self.logits / self.temperature, 1.0 / self.temperature)
        options = validate_args, allow_nan_stats, parameters, [self.logits, self.temperature], name
        super().__init__(self.logits.dtype, FULLY_REPARAMETERIZED, *options)

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        return sigmoid(self.distribution.sample(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return self.distribution.log_prob(log(x) - log1p(-x)) - log(x) - log1p(-x)

    def _cdf(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(log(x) - log1p(-x))


class _OverClasses(Distribution):
    """Events that have one number for each class of a Categorical."""

    def _choose(self, kind: Any, parameters: dict[str, Any]) -> None:
        validate = parameters["validate_args"]
        self._index = index = Categorical(parameters["logits"], parameters["probs"], validate_args=validate)
        self.logits, self.probs, self.event_size = index.logits, index.probs, index.event_size
        options = validate, parameters["allow_nan_stats"], parameters, [self.logits], parameters["name"]
        super().__init__(parameters["dtype"] or self.logits.dtype, kind, *options)

    def _batch_shape(self) -> Any:
        return self.logits.shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return shaping.shape(self.logits)[:-1]

    def _event_shape(self) -> Any:
        return self.logits.shape[-1:]

    def _event_shape_tensor(self) -> Tensor:
        return shaping.shape(self.logits)[-1:]


class OneHotCategorical(_OverClasses):
    """A Categorical whose draws are one-hot vectors."""

    def __init__(
        self,
        logits: TensorLike = None,
        probs: TensorLike = None,
        dtype: DType = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        self._choose(NOT_REPARAMETERIZED, dict(locals()))

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        return filling.one_hot(self._index.sample(n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(casts.cast(x, self.logits.dtype) * log_softmax(self.logits), -1)

    def _entropy(self) -> Tensor:
        return self._index.entropy()

    def _mode(self) -> Tensor:
        return filling.one_hot(self._index.mode(), self.event_size, dtype=self.dtype)

    def _variance(self) -> Tensor:
        return self.probs * (1.0 - self.probs)

    def _covariance(self) -> Tensor:
        return diagonals.matrix_diag(self.probs) - self.probs[..., None] * self.probs[..., None, :]


@RegisterKL(OneHotCategorical, OneHotCategorical)
def _one_hot_divergence(a: OneHotCategorical, b: OneHotCategorical, name: str | None = None) -> Tensor:
    return a._index.kl_divergence(b._index, name or "kl_divergence")


class ExpRelaxedOneHotCategorical(_OverClasses):
    """The logarithm of a RelaxedOneHotCategorical draw, whose density does not underflow."""

    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike = None,
        probs: TensorLike = None,
        dtype: DType | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "ExpRelaxedOneHotCategorical",
    ) -> None:
        self._choose(FULLY_REPARAMETERIZED, dict(locals()))
        self.temperature = positive(convert(temperature, self.dtype), "temperature", validate_args)

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        uniform = _above_zero(joining.concat([[n], shaping.shape(self.logits)], 0), self.dtype, seed)
        return log_softmax((self.logits - log(-log(uniform))) / self.temperature[..., None])

    def _log_prob(self, x: Tensor) -> Tensor:
        count = casts.cast(self.event_size, self.dtype)
        unscaled = reduce_sum(log_softmax(self.logits - x * self.temperature[..., None]), -1)
        return lgamma(count) + (count - 1.0) * log(self.temperature) + unscaled


class RelaxedOneHotCategorical(ExpRelaxedOneHotCategorical):
    """The Gumbel softmax: a point of the simplex, which becomes one-hot as the temperature falls."""

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        return exp(super()._sample_n(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return super()._log_prob(log(x)) - reduce_sum(log(x), -1)
