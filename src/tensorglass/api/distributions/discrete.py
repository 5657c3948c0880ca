"""Distributions of classes, and of counts of classes."""

from __future__ import annotations

from typing import Any

from tensorglass.api.distributions.base import (
    NOT_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    asserted,
    positive,
    salted,
)
from tensorglass.api.distributions.gamma import OverClasses, sums_to_one
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import casts, logic, reductions
from tensorglass.ops.math.reductions import reduce_sum
from tensorglass.ops.math.special import lbeta, lgamma
from tensorglass.ops.math.transcendental import log, log1p, sigmoid
from tensorglass.ops.nn.activations import softplus
from tensorglass.ops.nn.losses import sigmoid_cross_entropy_with_logits
from tensorglass.ops.nn.softmax import log_softmax, softmax, sparse_softmax_cross_entropy_with_logits
from tensorglass.ops.random import rejection, sampling


def _logits_and_probs(
    logits: TensorLike, probs: TensorLike, over_classes: bool, validate: bool
) -> tuple[Tensor, Tensor]:
    require((logits is None) != (probs is None), "give either logits or probs")
    if probs is None:
        logits = convert(logits, name="logits")
        return logits, (softmax if over_classes else sigmoid)(logits, name="probs")
    probs = convert(probs, name="probs")
    if validate:
        probs = asserted(probs, (probs >= 0) & (probs <= 1), "probs must be from 0 to 1")
        probs = asserted(probs, sums_to_one(probs), "probs must sum to 1") if over_classes else probs
    with defaults.name_scope("logits"):
        return log(probs) if over_classes else log(probs) - log1p(-1.0 * probs), probs


def _is_whole(x: Tensor) -> Tensor:
    return (x >= 0) & logic.equal(x % 1, 0)


class Bernoulli(Distribution):
    """1 with probability `probs`, which is `sigmoid(logits)`, and otherwise 0."""

    _parameter_names = ("logits",)

    def __init__(
        self,
        logits: TensorLike = None,
        probs: TensorLike = None,
        dtype: DType = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.logits, self.probs = _logits_and_probs(logits, probs, False, validate_args)
        super().__init__(
            dtype, NOT_REPARAMETERIZED, validate_args, allow_nan_stats, parameters, [self.logits], scope
        )

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        uniform = sampling.random_uniform(self._draws_shape(n), dtype=self.probs.dtype.base_dtype, seed=seed)
        return casts.cast(uniform < self.probs, self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = self._in_support(casts.cast(x, self.logits.dtype), lambda x: _is_whole(x) & (x <= 1))
        logits = self.logits
        if not dims.is_known(x.dims) or x.dims != logits.dims:
            logits, x = filling.ones_like(x) * logits, filling.ones_like(logits) * x
        return -sigmoid_cross_entropy_with_logits(labels=x, logits=logits)

    def _entropy(self) -> Tensor:
        return -self.logits * (sigmoid(self.logits) - 1) + softplus(-self.logits)

    def _mean(self) -> Tensor:
        return core.identity(self.probs)

    def _variance(self) -> Tensor:
        return self._mean() * (1.0 - self.probs)

    def _mode(self) -> Tensor:
        return casts.cast(self.probs > 0.5, self.dtype)


@RegisterKL(Bernoulli, Bernoulli)
def _bernoulli_divergence(a: Bernoulli, b: Bernoulli, name: str | None = None) -> Tensor:
    with defaults.name_scope(name, "kl_bernoulli_bernoulli"):
        if_one, if_zero = softplus(-b.logits) - softplus(-a.logits), softplus(b.logits) - softplus(a.logits)
        return sigmoid(a.logits) * if_one + sigmoid(-a.logits) * if_zero


class Categorical(Distribution):
    """A class index, with the probabilities along the last axis of `probs`, which is `softmax(logits)`."""

    def __init__(
        self,
        logits: TensorLike = None,
        probs: TensorLike = None,
        dtype: DType = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self.logits, self.probs = _logits_and_probs(logits, probs, True, validate_args)
            known = dims.at_least(self.logits.dims, 1)
            self._batch_rank = (
                shaping.rank(self.logits) - 1 if known is None else convert(len(known) - 1, name="batch_rank")
            )
            shape, classes = shaping.shape(self.logits, "logits_shape"), dims.size(known, -1)
            self.event_size = shape[-1] if classes is None else convert(classes, name="event_size")
            if known is not None and None not in known[:-1]:
                self._batch_sizes = convert(known[:-1], dtypes.int32, "batch_shape")
            else:
                with defaults.name_scope("batch_shape"):
                    self._batch_sizes = shape[:-1]
        super().__init__(
            dtype, NOT_REPARAMETERIZED, validate_args, allow_nan_stats, parameters, [self.logits], scope
        )

    def _batch_shape(self) -> Any:
        return self.logits.dims and self.logits.dims[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return core.identity(self._batch_sizes)

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        rows = (
            self.logits
            if dims.rank(self.logits.dims) == 2
            else shaping.reshape(self.logits, [-1, self.event_size])
        )
        draws = sampling.multinomial(
            rows, n, seed, output_dtype=dtypes.int64 if self.dtype.size > 4 else dtypes.int32
        )
        return casts.cast(shaping.reshape(shaping.transpose(draws, [1, 0]), self._draws_shape(n)), self.dtype)

    def _log_prob(self, k: Tensor) -> Tensor:
        k, logits = self._in_support(k, _is_whole), self.logits
        k = k if k.dtype.is_integer else casts.cast(k, dtypes.int32)
        if not dims.is_known(k.dims) or k.dims != self._batch_shape():
            logits *= filling.ones_like(k[..., None], logits.dtype)
            k *= filling.ones(shaping.shape(logits)[:-1], k.dtype)
            k.set_shape(logits.shape[:-1])
        return -sparse_softmax_cross_entropy_with_logits(labels=k, logits=logits)

    def _cdf(self, k: Tensor) -> Tensor:
        """As in TensorFlow 1.15, this leaves out class k itself."""
        is_below = (
            filling.range(self.event_size)
            < casts.cast(self._in_support(k, _is_whole), dtypes.int32)[..., None]
        )
        return reduce_sum(self.probs * casts.cast(is_below, self.probs.dtype), -1)

    def _entropy(self) -> Tensor:
        return -reduce_sum(log_softmax(self.logits) * self.probs, -1)

    def _mode(self) -> Tensor:
        return casts.cast(reductions.argmax(self.logits, self._batch_rank), self.dtype)


@RegisterKL(Categorical, Categorical)
def _categorical_divergence(a: Categorical, b: Categorical, name: str | None = None) -> Tensor:
    with defaults.name_scope(name, "kl_categorical_categorical"):
        surprise = log_softmax(a.logits) - log_softmax(b.logits)
        return reduce_sum(softmax(a.logits) * surprise, -1)


class _Counts(OverClasses):
    """How often each class comes up in `total_count` draws."""

    total_count: Tensor

    def _set_total(self, total_count: TensorLike, validate: bool) -> None:
        total = convert(total_count, name="total_count")
        self.total_count = (
            asserted(total, _is_whole(total), "total_count must be a whole number") if validate else total
        )

    def _log_orderings(self, counts: Tensor) -> Tensor:
        counts = self._in_support(
            counts, lambda x: _is_whole(x) & logic.equal(reduce_sum(x, -1), self.total_count)[..., None]
        )
        return lgamma(self.total_count + 1) - reduce_sum(lgamma(counts + 1), -1)

    def _counted(self, logits: Tensor, seed: int | None) -> Tensor:
        """Draw as often as the largest total asks, and count only as many draws as each one does."""
        shape, most = shaping.shape(logits), casts.cast(reductions.reduce_max(self.total_count), dtypes.int32)
        draws = sampling.multinomial(shaping.reshape(logits, [-1, shape[-1]]), most, seed)
        draws = shaping.reshape(draws, joining.concat([shape[:-1], [most]], 0))
        is_counted = casts.cast(filling.range(most), self.dtype) < self.total_count[..., None]
        return reduce_sum(
            filling.one_hot(logic.SelectV2(is_counted, draws, -1), shape[-1], dtype=self.dtype), -2
        )


class Multinomial(_Counts):
    """The counts of `total_count` draws from a Categorical. A seed gives other draws than TensorFlow's."""

    def __init__(
        self,
        total_count: TensorLike,
        logits: TensorLike = None,
        probs: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self._set_total(total_count, validate_args)
            self.logits, self.probs = _logits_and_probs(logits, probs, True, validate_args)
        super().__init__(
            self.probs.dtype.base_dtype,
            NOT_REPARAMETERIZED,
            validate_args,
            allow_nan_stats,
            parameters,
            [self.probs, self.total_count],
            scope,
        )

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        return self._counted(self.logits + filling.zeros(self._draws_shape(n), self.dtype)[..., None], seed)

    def _log_prob(self, counts: Tensor) -> Tensor:
        return reduce_sum(counts * log_softmax(self.logits), -1) + self._log_orderings(counts)

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self.probs

    def _covariance(self) -> Tensor:
        return self._one_hot_covariance(self.probs, self.total_count)


class DirichletMultinomial(_Counts):
    """A Multinomial whose probabilities are themselves drawn from a Dirichlet."""

    def __init__(
        self,
        total_count: TensorLike,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "DirichletMultinomial",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name) as scope:
            self._set_total(total_count, validate_args)
            self.concentration = positive(concentration, "concentration", validate_args)
            self.total_concentration = reduce_sum(self.concentration, -1)
        super().__init__(
            self.concentration.dtype,
            NOT_REPARAMETERIZED,
            validate_args,
            allow_nan_stats,
            parameters,
            [self.concentration, self.total_count],
            scope,
        )

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        concentration = self.concentration * filling.ones_like(self.total_count)[..., None]
        logits = log(rejection.random_gamma([n], concentration, None, self.dtype, seed))
        return self._counted(logits, salted(seed, "dirichlet_multinomial"))

    def _log_prob(self, counts: Tensor) -> Tensor:
        return lbeta(self.concentration + counts) - lbeta(self.concentration) + self._log_orderings(counts)

    def _shares(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self._shares()

    def _covariance(self) -> Tensor:
        spread = (self.total_count + self.total_concentration) / (1 + self.total_concentration)
        return self._one_hot_covariance(self._shares(), self.total_count * spread)
