"""contrib's distributions over vectors: multivariate normals, and those made of other distributions."""

from __future__ import annotations

import math
from typing import Any

from tensorglass.api.distributions.base import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    asserted,
    kl_divergence,
    salted,
)
from tensorglass.api.linear_operators import (
    LinearOperator,
    LinearOperatorDiag,
    LinearOperatorLowerTriangular,
)
from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.linalg import decompositions, diagonals
from tensorglass.ops.math import casts, logic
from tensorglass.ops.math.arithmetic import square
from tensorglass.ops.math.reductions import reduce_logsumexp, reduce_sum
from tensorglass.ops.nn.softmax import log_softmax
from tensorglass.ops.random import sampling


class _MultivariateNormal(Distribution):
    """`loc + scale @ z`, where z is standard normal."""

    def _locate(self, scale: LinearOperator, parameters: dict[str, Any]) -> None:
        loc, validate = parameters["loc"], parameters["validate_args"]
        self.scale, self.loc = scale, None if loc is None else convert(loc, scale.dtype, "loc")
        diagonal = scale.diag_part()
        self._centre = filling.zeros_like(diagonal) + (0 if self.loc is None else self.loc)
        if validate:
            self._centre = asserted(self._centre, logic.not_equal(diagonal, 0), "the scale is singular")
        options = validate, parameters["allow_nan_stats"], parameters, [self._centre], parameters["name"]
        super().__init__(scale.dtype, FULLY_REPARAMETERIZED, *options)

    def _batch_shape(self) -> Any:
        return self._centre.shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return shaping.shape(self._centre)[:-1]

    def _event_shape(self) -> Any:
        return self._centre.shape[-1:]

    def _event_shape_tensor(self) -> Tensor:
        return shaping.shape(self._centre)[-1:]

    def _size(self) -> Tensor:
        return casts.cast(self.event_shape_tensor()[0], self.dtype)

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        shape = joining.concat([[n], shaping.shape(self._centre)], 0)
        return self.scale.matvec(sampling.random_normal(shape, dtype=self.dtype, seed=seed)) + self._centre

    def _log_prob(self, x: Tensor) -> Tensor:
        distance = reduce_sum(square(self.scale.solvevec(x - self._centre)), -1)
        return -0.5 * (distance + self._size() * math.log(math.tau)) - self.scale.log_abs_determinant()

    def _entropy(self) -> Tensor:
        return self._per_member(
            0.5 * self._size() * (1 + math.log(math.tau)) + self.scale.log_abs_determinant()
        )

    def _mean(self) -> Tensor:
        return self._centre

    _mode = _mean

    def _covariance(self) -> Tensor:
        return self.scale.matmul(self.scale.to_dense(), adjoint_arg=True)

    def _variance(self) -> Tensor:
        return diagonals.matrix_diag_part(self._covariance())


def _ones_like(loc: TensorLike) -> Tensor:
    require(loc is not None, "give loc or a scale, so that the size of an event is known")
    loc = convert(loc, name="loc")
    return filling.ones(loc.shape[-1:] if dims.size(loc.dims, -1) else shaping.shape(loc)[-1:], loc.dtype)


class MultivariateNormalDiag(_MultivariateNormal):
    """A normal whose standard deviations are `scale_diag + scale_identity_multiplier`, or else 1."""

    def __init__(
        self,
        loc: TensorLike = None,
        scale_diag: TensorLike = None,
        scale_identity_multiplier: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        parameters = dict(locals())
        with defaults.name_scope(name):
            diag = _ones_like(loc) if scale_diag is None else convert(scale_diag, name="scale_diag")
            if scale_identity_multiplier is not None:
                multiplier = convert(scale_identity_multiplier, diag.dtype)[..., None]
                diag = diag * multiplier if scale_diag is None else diag + multiplier
            self._locate(LinearOperatorDiag(diag), parameters)


class MultivariateNormalTriL(_MultivariateNormal):
    """A normal whose covariance is `scale_tril` times its transpose."""

    def __init__(
        self,
        loc: TensorLike = None,
        scale_tril: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        self._locate_by_factor(scale_tril, dict(locals()))

    def _locate_by_factor(self, lower: TensorLike, parameters: dict[str, Any]) -> None:
        with defaults.name_scope(parameters["name"]):
            if lower is None:
                self._locate(LinearOperatorDiag(_ones_like(parameters["loc"])), parameters)
            else:
                self._locate(LinearOperatorLowerTriangular(lower), parameters)


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """A normal with the given covariance."""

    def __init__(
        self,
        loc: TensorLike = None,
        covariance_matrix: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        parameters = dict(locals())
        lower = None if covariance_matrix is None else decompositions.Cholesky(covariance_matrix)
        self._locate_by_factor(lower, parameters)


@RegisterKL(_MultivariateNormal, _MultivariateNormal)
def _normal_divergence(a: _MultivariateNormal, b: _MultivariateNormal, name: str | None = None) -> Tensor:
    with defaults.name_scope(name, "kl_mvn"):
        if isinstance(a.scale, LinearOperatorDiag) and isinstance(b.scale, LinearOperatorDiag):
            spread = reduce_sum(square(a.scale.diag / b.scale.diag), -1)
        else:
            spread = reduce_sum(square(b.scale.solve(a.scale.to_dense())), [-2, -1])
        distance = reduce_sum(square(b.scale.solvevec(b.mean() - a.mean())), -1)
        volumes = b.scale.log_abs_determinant() - a.scale.log_abs_determinant()
        return volumes + 0.5 * (spread + distance - a._size())


class Independent(Distribution):
    """A distribution whose last batch axes count as part of one event. By default, all but the first."""

    def __init__(
        self,
        distribution: Distribution,
        reinterpreted_batch_ndims: int | None = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        parameters, rank = dict(locals()), distribution.batch_shape.ndims
        if rank is None:
            raise NotImplementedError("Independent needs a distribution whose batch has a known rank")
        count = max(rank - 1, 0) if reinterpreted_batch_ndims is None else int(reinterpreted_batch_ndims)
        require(count <= rank, f"a batch of rank {rank} does not have {count} axes")
        self.distribution, self.reinterpreted_batch_ndims = distribution, count
        self._kept, self._axes = rank - count, list(range(-count, 0))
        options = validate_args, distribution.allow_nan_stats, parameters, distribution._graph_parents
        super().__init__(distribution.dtype, distribution.reparameterization_type, *options, name)

    def _batch_shape(self) -> Any:
        return self.distribution.batch_shape[: self._kept]

    def _batch_shape_tensor(self) -> Tensor:
        return self.distribution.batch_shape_tensor()[: self._kept]

    def _event_shape(self) -> Any:
        return self.distribution.batch_shape[self._kept :].concatenate(self.distribution.event_shape)

    def _event_shape_tensor(self) -> Tensor:
        inner = self.distribution
        return joining.concat([inner.batch_shape_tensor()[self._kept :], inner.event_shape_tensor()], 0)

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(self.distribution.log_prob(x), self._axes)

    def _entropy(self) -> Tensor:
        return reduce_sum(self.distribution.entropy(), self._axes)

    def _mean(self) -> Tensor:
        return self.distribution.mean()

    def _variance(self) -> Tensor:
        return self.distribution.variance()

    def _mode(self) -> Tensor:
        return self.distribution.mode()


@RegisterKL(Independent, Independent)
def _independent_divergence(a: Independent, b: Independent, name: str | None = None) -> Tensor:
    require(a.event_shape.is_compatible_with(b.event_shape), "the events differ in shape")
    return reduce_sum(kl_divergence(a.distribution, b.distribution, name=name), a._axes)


class MixtureSameFamily(Distribution):
    """A Categorical chooses among the components, which lie along the last axis of their batch."""

    def __init__(
        self,
        mixture_distribution: Any,
        components_distribution: Distribution,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        parameters, components = dict(locals()), components_distribution
        self.mixture_distribution, self.components_distribution = mixture_distribution, components
        if (rank := components.event_shape.ndims) is None:
            raise NotImplementedError("a mixture needs components whose events have a known rank")
        mixture_distribution.logits.shape[-1:].assert_is_compatible_with(components.batch_shape[-1:])
        self._axis = -1 - rank  # of the components, in a draw from all of them
        options = validate_args, allow_nan_stats, parameters, components._graph_parents, name
        super().__init__(components.dtype, NOT_REPARAMETERIZED, *options)

    def _batch_shape(self) -> Any:
        return self.components_distribution.batch_shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return self.components_distribution.batch_shape_tensor()[:-1]

    def _event_shape(self) -> Any:
        return self.components_distribution.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self.components_distribution.event_shape_tensor()

    def _mixed(self, values: Tensor, weights: Tensor) -> Tensor:
        return reduce_sum(values * weights[(..., *[None] * (-1 - self._axis))], self._axis)

    def _sample_n(self, n: TensorLike, seed: int | None = None) -> Tensor:
        draws = self.components_distribution.sample(n, seed)
        chosen, count = (
            self.mixture_distribution.sample(n, salted(seed, "choice")),
            self.mixture_distribution.event_size,
        )
        return self._mixed(draws, filling.one_hot(chosen, count, dtype=self.dtype))

    def _log_prob(self, x: Tensor) -> Tensor:
        each = self.components_distribution.log_prob(shaping.expand_dims(x, self._axis))
        return reduce_logsumexp(each + log_softmax(self.mixture_distribution.logits), -1)

    def _log_cdf(self, x: Tensor) -> Tensor:
        each = self.components_distribution.log_cdf(shaping.expand_dims(x, self._axis))
        return reduce_logsumexp(each + log_softmax(self.mixture_distribution.logits), -1)

    def _mean(self) -> Tensor:
        return self._mixed(self.components_distribution.mean(), self.mixture_distribution.probs)

    def _variance(self) -> Tensor:
        offsets = self.components_distribution.mean() - shaping.expand_dims(self._mean(), self._axis)
        return self._mixed(
            self.components_distribution.variance() + square(offsets), self.mixture_distribution.probs
        )
