"""Distribution: the public methods, each built on a private one that a subclass defines."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import constant_value, known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import arithmetic, logic, reductions, transcendental


@dataclasses.dataclass(frozen=True)
class ReparameterizationType:
    """Whether gradients flow from a distribution's samples to its parameters."""

    rep_type: str


FULLY_REPARAMETERIZED = ReparameterizationType("FULLY_REPARAMETERIZED")
NOT_REPARAMETERIZED = ReparameterizationType("NOT_REPARAMETERIZED")

# A quantity that a subclass leaves out may follow from one that it defines.
_DERIVED: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "prob": ("log_prob", transcendental.exp),
    "log_prob": ("prob", transcendental.log),
    "cdf": ("log_cdf", transcendental.exp),
    "log_cdf": ("cdf", transcendental.log),
    "survival_function": ("cdf", lambda cdf: 1.0 - cdf),
    "log_survival_function": ("cdf", lambda cdf: transcendental.log1p(-cdf)),
    "stddev": ("variance", arithmetic.sqrt),
    "variance": ("stddev", arithmetic.square),
}


class Distribution:
    """A batch of distributions of one family. A draw's shape is `sample_shape + batch_shape + event_shape`.

    A subclass defines `_sample_n`, `_log_prob`, `_mean` and so on. Unless it says otherwise, its events are
    scalars and its batch shape is that of its parameters, broadcast together.
    """

    def __init__(
        self,
        dtype: DType,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: dict[str, Any] | None = None,
        graph_parents: list[Tensor] | None = None,
        name: str | None = None,
    ) -> None:
        if not name or not name.endswith("/"):
            with defaults.name_scope(name or type(self).__name__) as name:
                pass
        self._dtype, self._name = dtype, name
        self._reparameterization_type = reparameterization_type
        self._validate_args, self._allow_nan_stats = validate_args, allow_nan_stats
        self._parameters = {
            key: value for key, value in (parameters or {}).items() if key not in ("self", "__class__")
        }
        self._graph_parents = graph_parents or []

    dtype = property(lambda self: self._dtype)
    name = property(lambda self: self._name)
    parameters = property(lambda self: dict(self._parameters))
    reparameterization_type = property(lambda self: self._reparameterization_type)
    validate_args = property(lambda self: self._validate_args)
    allow_nan_stats = property(lambda self: self._allow_nan_stats)

    def copy(self, **override_parameters_kwargs: Any) -> Distribution:
        """A distribution of the same family, with some arguments changed."""
        return type(self)(**self.parameters | override_parameters_kwargs)

    def __repr__(self) -> str:
        shapes = f"batch_shape={self.batch_shape} event_shape={self.event_shape}"
        return f"<tf.distributions.{type(self).__name__} '{self.name}' {shapes} dtype={self.dtype.name}>"

    @contextlib.contextmanager
    def _name_scope(self, name: str | None = None, values: list[Any] | None = None) -> Iterator[str]:
        with (
            defaults.name_scope(self.name),
            defaults.name_scope(name, "", [*(values or ()), *self._graph_parents]) as scope,
        ):
            yield scope

    # Shapes

    _parameter_names: tuple[str, ...] = ()  # of a family whose parameters all have the batch's shape

    @classmethod
    def param_shapes(
        cls, sample_shape: TensorLike, name: str = "DistributionParamShapes"
    ) -> dict[str, Tensor]:
        """The shape that each parameter needs for a draw to have `sample_shape`."""
        with defaults.name_scope(name, values=[sample_shape]):
            return cls._param_shapes(sample_shape)

    @classmethod
    def param_static_shapes(cls, sample_shape: Any) -> dict[str, TensorShape]:
        """`param_shapes`, for a shape that is known."""
        return {key: TensorShape(known_dims(shape)) for key, shape in cls.param_shapes(sample_shape).items()}

    @classmethod
    def _param_shapes(cls, sample_shape: TensorLike) -> dict[str, Tensor]:
        if not cls._parameter_names:
            raise NotImplementedError(f"{cls.__name__} has no param_shapes")
        return dict.fromkeys(cls._parameter_names, convert(sample_shape, dtypes.int32))

    @property
    def batch_shape(self) -> TensorShape:
        return TensorShape(self._batch_shape())

    @property
    def event_shape(self) -> TensorShape:
        return TensorShape(self._event_shape())

    def _batch_shape(self) -> Any:
        return functools.reduce(dims.broadcast, [one.dims for one in self._graph_parents] or [None])

    def _batch_shape_tensor(self) -> Tensor:
        return functools.reduce(shaping.BroadcastArgs, [shaping.shape(one) for one in self._graph_parents])

    def _event_shape(self) -> Any:
        return ()

    def _event_shape_tensor(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _event_shape_tensor")

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        """The batch's shape, as a tensor."""
        with self._name_scope(name):
            shape = self.batch_shape
            return (
                convert(shape, dtypes.int32, "batch_shape")
                if shape.is_fully_defined()
                else self._batch_shape_tensor()
            )

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Tensor:
        """The shape of one event, as a tensor."""
        with self._name_scope(name):
            shape = self.event_shape
            return (
                convert(shape, dtypes.int32, "event_shape")
                if shape.is_fully_defined()
                else self._event_shape_tensor()
            )

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Tensor:
        """Whether this is a single distribution."""
        return logic.equal(shaping.size(self.batch_shape_tensor()), 0, name)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Tensor:
        """Whether an event is a single number."""
        return logic.equal(shaping.size(self.event_shape_tensor()), 0, name)

    # Sampling

    def sample(self, sample_shape: TensorLike = (), seed: int | None = None, name: str = "sample") -> Tensor:
        """Independent draws from each distribution of the batch."""
        with self._name_scope(name, [sample_shape]):
            sample_shape = convert(sample_shape, dtypes.int32, "sample_shape")
            known = constant_value(sample_shape)
            count = reductions.reduce_prod(sample_shape) if known is None else np.prod(known, dtype=np.int32)
            if dims.rank(sample_shape.dims) != 1:
                sample_shape = (
                    shaping.reshape(sample_shape, [-1])
                    if known is None
                    else convert(np.ravel(known), name="sample_shape")
                )
            draws = self._sample_n(count, seed)
            draws = shaping.reshape(draws, joining.concat([sample_shape, shaping.shape(draws)[1:]], 0))
            draws.set_shape(
                TensorShape(known_dims(sample_shape))
                .concatenate(self.batch_shape)
                .concatenate(self.event_shape)
            )
            return draws

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} cannot be sampled")

    def _draws_shape(self, n: TensorLike) -> Tensor:
        return joining.concat([[n], self.batch_shape_tensor()], 0)

    # Densities and statistics

    def _compute(self, quantity: str, name: str, *values: TensorLike) -> Tensor:
        with self._name_scope(name, list(values)):
            arguments = [convert(value, None, "value", self.dtype) for value in values]
            if own := getattr(self, "_" + quantity, None):
                return own(*arguments)
            source, derive = _DERIVED.get(quantity, (quantity, core.identity))
            if not hasattr(self, "_" + source):
                raise NotImplementedError(f"{type(self).__name__} has no {quantity}")
            return derive(getattr(self, "_" + source)(*arguments))

    def log_prob(self, value: TensorLike, name: str = "log_prob") -> Tensor:
        """The logarithm of `prob`."""
        return self._compute("log_prob", name, value)

    def prob(self, value: TensorLike, name: str = "prob") -> Tensor:
        """The density or, for a discrete distribution, the probability."""
        return self._compute("prob", name, value)

    def log_cdf(self, value: TensorLike, name: str = "log_cdf") -> Tensor:
        """The logarithm of `cdf`."""
        return self._compute("log_cdf", name, value)

    def cdf(self, value: TensorLike, name: str = "cdf") -> Tensor:
        """The probability of a draw at or below the value."""
        return self._compute("cdf", name, value)

    def log_survival_function(self, value: TensorLike, name: str = "log_survival_function") -> Tensor:
        """The logarithm of `survival_function`."""
        return self._compute("log_survival_function", name, value)

    def survival_function(self, value: TensorLike, name: str = "survival_function") -> Tensor:
        """The probability of a draw above the value."""
        return self._compute("survival_function", name, value)

    def quantile(self, value: TensorLike, name: str = "quantile") -> Tensor:
        """The inverse of `cdf`."""
        return self._compute("quantile", name, value)

    def entropy(self, name: str = "entropy") -> Tensor:
        """Shannon's entropy, in nats."""
        return self._compute("entropy", name)

    def mean(self, name: str = "mean") -> Tensor:
        """The expected value."""
        return self._compute("mean", name)

    def variance(self, name: str = "variance") -> Tensor:
        """The expected squared distance from the mean."""
        return self._compute("variance", name)

    def stddev(self, name: str = "stddev") -> Tensor:
        """The root of the variance."""
        return self._compute("stddev", name)

    def covariance(self, name: str = "covariance") -> Tensor:
        """The covariance matrix of an event's elements."""
        return self._compute("covariance", name)

    def mode(self, name: str = "mode") -> Tensor:
        """The most likely value."""
        return self._compute("mode", name)

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Tensor:
        """The Kullback-Leibler divergence of this distribution from another."""
        with self._name_scope(name):
            return kl_divergence(self, other, self.allow_nan_stats)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Tensor:
        """The expected value of `-other.log_prob`."""
        with self._name_scope(name):
            return self.entropy() + kl_divergence(self, other, self.allow_nan_stats)

    # For subclasses

    def _per_member(self, value: TensorLike) -> Tensor:
        """A statistic that depends on only some of the parameters, at the batch's shape."""
        return value * filling.ones(self.batch_shape_tensor(), self.dtype)

    def _where_defined(self, is_defined: Tensor, statistic: Tensor) -> Tensor:
        """Elsewhere the statistic is NaN or, without `allow_nan_stats`, an error."""
        if self.allow_nan_stats:
            return logic.SelectV2(is_defined, statistic, np.nan)
        return asserted(
            statistic, is_defined, f"this statistic of {self.name} is not defined for its parameters"
        )

    def _in_support(self, value: Tensor, test: Callable[[Tensor], Tensor]) -> Tensor:
        return (
            asserted(value, test(value), f"the value is impossible for {self.name}")
            if self.validate_args
            else value
        )


def asserted(value: Tensor, condition: Tensor, message: str) -> Tensor:
    """The value, available once every element of the condition is seen to hold."""
    return core.with_dependencies([checks.assert_that(reductions.reduce_all(condition), [message])], value)


def positive(value: TensorLike, name: str, validate: bool) -> Tensor:
    """A parameter that must be positive."""
    with defaults.control_dependencies([checks.assert_positive(value)] if validate else []):
        return core.identity(value, name)


def salted(seed: int | None, salt: str) -> int | None:
    """A seed for a distribution's second random op, derived as TensorFlow derives it."""
    if seed is None:
        return None
    return int(hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()[:8], 16) & 0x7FFFFFFF


# Divergences

_DIVERGENCES: dict[tuple[type, type], Callable[..., Tensor]] = {}


class RegisterKL:
    """Decorates the function `(a, b, name)` that gives the divergence between two families."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._families = dist_cls_a, dist_cls_b

    def __call__(self, kl_fn: Callable[..., Tensor]) -> Callable[..., Tensor]:
        if not callable(kl_fn):
            raise TypeError(f"{kl_fn!r} is not a function")
        if _DIVERGENCES.setdefault(self._families, kl_fn) is not kl_fn:
            raise ValueError(f"{self._families} already have a divergence")
        return kl_fn


def kl_divergence(
    distribution_a: Distribution,
    distribution_b: Distribution,
    allow_nan_stats: bool = True,
    name: str | None = None,
) -> Tensor:
    """The Kullback-Leibler divergence KL(a || b), by the formula registered for the nearest base classes."""
    a_bases, b_bases = type(distribution_a).__mro__, type(distribution_b).__mro__
    pairs = [(a, b) for a in a_bases for b in b_bases if (a, b) in _DIVERGENCES]
    if not pairs:
        raise NotImplementedError(
            f"no divergence is registered for {a_bases[0].__name__} and {b_bases[0].__name__}"
        )
    nearest = min(pairs, key=lambda pair: a_bases.index(pair[0]) + b_bases.index(pair[1]))
    with defaults.name_scope("KullbackLeibler"):
        divergence = _DIVERGENCES[nearest](distribution_a, distribution_b, name=name)
        return (
            divergence
            if allow_nan_stats
            else asserted(divergence, ~logic.is_nan(divergence), "the divergence is NaN")
        )
