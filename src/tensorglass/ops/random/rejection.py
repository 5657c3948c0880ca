"""Gamma and Poisson samples: those that take an unknown number of draws.

Each sample has its own stretch of the stream, its lane. All lanes advance together, and a lane drops
out once it has accepted a sample.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import FLOATS, INDICES, Array, R, S, T, dtype
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import elementwise_op, op
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic, reductions
from tensorglass.ops.random import philox
from tensorglass.ops.random.philox import BLOCKS_PER_SAMPLE, Distribution
from tensorglass.ops.random.sampling import count_of, requested_shape, seed_attrs, stream_of

_DOUBLE = np.dtype(np.float64)  # what they are computed in, whatever their dtype


class Lanes:
    """One lane for each of `shape` samples of each parameter value. All of a value's lanes are adjacent."""

    def __init__(self, shape: np.ndarray, parameter: np.ndarray, context: Context) -> None:
        self.parameter = np.repeat(parameter.astype(_DOUBLE), count_of(shape))
        self.all = np.arange(self.parameter.size)
        self._shapes = tuple(shape), parameter.shape
        self._start = stream_of(context).reserve(self.all.size * BLOCKS_PER_SAMPLE)
        self._next_block = self.all.astype(np.uint64) * BLOCKS_PER_SAMPLE
        self._unused: dict[Distribution, tuple[np.ndarray, np.ndarray]] = {}

    def draw(self, distribution: Distribution, lanes: np.ndarray) -> np.ndarray:
        """The next sample in each of `lanes`. A block's two samples are used last to first."""
        if distribution not in self._unused:
            self._unused[distribution] = np.empty((self.all.size, 2)), np.zeros_like(self.all)
        samples, left = self._unused[distribution]
        empty = lanes[left[lanes] == 0]
        samples[empty] = np.stack(distribution(self._start.blocks(self._next_block[empty]), _DOUBLE), 1)
        self._next_block[empty] += 1
        left[empty] = 2
        left[lanes] -= 1
        return samples[lanes, left[lanes]]

    def arranged(self, samples: np.ndarray) -> np.ndarray:
        """One value for each lane, as a tensor whose last axes are the parameter's."""
        shape, parameter_shape = self._shapes
        by_parameter = samples.reshape(dims.product(parameter_shape) or 0, dims.product(shape) or 0)
        return by_parameter.T.reshape(shape + parameter_shape)


def _shape_then_parameter(shape: Tensor, parameter: Tensor) -> Dims:
    return dims.concatenate(requested_shape(shape), parameter.dims)


def random_gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` samples from each gamma distribution of shape `alpha` and rate `beta`."""
    with name_scope(name, "random_gamma", [shape, alpha, beta]):
        shape = convert_to_tensor(shape, dtypes.int32, "shape")
        alpha = convert_to_tensor(alpha, dtype, "alpha")
        beta = convert_to_tensor(1 if beta is None else beta, dtype, "beta")
        samples = RandomGamma(shape, alpha + filling.zeros_like(beta), **seed_attrs(seed))
        return arithmetic.maximum(np.finfo(alpha.dtype.numpy).tiny, samples / beta)


@op(S=INDICES, T=FLOATS, shape=_shape_then_parameter, stateful=True)
def RandomGamma(
    shape: Array[S], alpha: Array[T], *, seed: int = 0, seed2: int = 0, context: Context
) -> Array[T]:
    """Gamma samples, by the squeeze method of Marsaglia and Tsang (2000)."""
    lanes = Lanes(shape, alpha, context)
    a = lanes.parameter
    samples = np.full_like(a, np.nan)
    samples[a == 1] = -np.log1p(-lanes.draw(philox.uniform, lanes.all[a == 1]))
    scale = a + np.where(a < 1, 2 / 3, -1 / 3)  # below 1, sample for alpha + 1 and correct afterwards
    active = lanes.all[(a != 1) & (scale > 0) & np.isfinite(a)]
    while active.size:
        x = lanes.draw(philox.normal, active)
        cube = (1 + x / (3 * np.sqrt(scale[active]))) ** 3
        x, cube, tried = x[cube > 0], cube[cube > 0], active[cube > 0]
        u = lanes.draw(philox.uniform, tried)
        accepted = (u < 1 - 0.0331 * x**4) | (np.log(u) < x**2 / 2 + scale[tried] * (1 - cube + np.log(cube)))
        samples[tried[accepted]] = (scale[tried] * cube)[accepted]
        active = active[np.isnan(samples[active])]
    samples[a < 1] *= lanes.draw(philox.uniform, lanes.all[a < 1]) ** (1 / a[a < 1])
    return lanes.arranged(samples)


@RandomGamma.gradient
def _gamma_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor]:
    shape, alpha = op.inputs
    sample_axes = filling.range(shaping.size(shape))
    return None, reductions.reduce_sum(grad * RandomGammaGrad(alpha, op.outputs[0]), sample_axes)


@elementwise_op(T=FLOATS)
def RandomGammaGrad(alpha: Array[T], sample: Array[T]) -> Array[T]:
    """How a sample moves with alpha while its quantile stays put (Figurnov et al., 2018)."""
    from scipy import special

    a, x = np.asarray(alpha, np.float64), np.asarray(sample, np.float64)
    step = 1e-5 * np.minimum(a, np.sqrt(a))
    # Differences of the smaller tail, which is the one that keeps its precision.
    lower = special.gammainc(a - step, x) - special.gammainc(a + step, x)
    upper = special.gammaincc(a + step, x) - special.gammaincc(a - step, x)
    density = np.exp(special.xlogy(a - 1, x) - x - special.gammaln(a))
    return np.where(x == 0, 0, np.where(x < a, lower, upper) / (2 * step * density))


def random_poisson(
    lam: TensorLike,
    shape: TensorLike,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` samples from each Poisson distribution of rate `lam`."""
    with name_scope(name, "random_poisson", [lam, shape]):
        shape = convert_to_tensor(shape, dtypes.int32, "shape")
        return RandomPoissonV2(shape, lam, **seed_attrs(seed), dtype=dtype)


_COUNTS = FLOATS | INDICES


@op(
    S=INDICES, R=_COUNTS.defaulting(dtypes.float64), dtype=_COUNTS, shape=_shape_then_parameter, stateful=True
)
def RandomPoissonV2(
    shape: Array[S],
    rate: Array[R],
    *,
    seed: int = 0,
    seed2: int = 0,
    dtype: DType = dtypes.int64,
    context: Context,
) -> Array[dtype]:
    """Poisson samples. A rate that is not finite is returned as it is."""
    lanes = Lanes(shape, rate, context)
    samples = lanes.parameter.copy()
    _count_arrivals(lanes, lanes.all[lanes.parameter < 10], samples)
    _transformed_rejection(lanes, lanes.all[(lanes.parameter >= 10) & np.isfinite(samples)], samples)
    return lanes.arranged(samples)


@op(S=INDICES, dtype=FLOATS, shape=_shape_then_parameter, stateful=True, variant_of=RandomPoissonV2)
def RandomPoisson(
    shape: Array[S], rate: Array[dtype], *, seed: int = 0, seed2: int = 0, context: Context
) -> Array[dtype]:
    """Poisson samples of the rate's own dtype."""
    return RandomPoissonV2.kernel(shape, rate, context=context)


def _count_arrivals(lanes: Lanes, active: np.ndarray, samples: np.ndarray) -> None:
    """Knuth's method: multiply uniform samples until the product falls to exp(-rate)."""
    product, count = np.ones(active.size), 0
    while active.size:
        product = product * lanes.draw(philox.uniform, active)
        samples[active] = count
        going = product > np.exp(-lanes.parameter[active])
        active, product, count = active[going], product[going], count + 1


def _transformed_rejection(lanes: Lanes, active: np.ndarray, samples: np.ndarray) -> None:
    """Algorithm PTRS of Hörmann (1993), with the paper's constants."""
    from scipy.special import gammaln

    while active.size:
        rate = lanes.parameter[active]
        b = 0.931 + 2.53 * np.sqrt(rate)
        a = 0.02483 * b - 0.059
        u, v = lanes.draw(philox.uniform, active) - 0.5, lanes.draw(philox.uniform, active)
        margin = 0.5 - np.abs(u)
        samples[active] = k = np.floor((2 * a / margin + b) * u + rate + 0.43)
        squeezed = (margin >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
        hopeless = (k < 0) | ((margin < 0.013) & (v > margin))
        envelope = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b))
        active = active[~squeezed & (hopeless | ~(envelope <= k * np.log(rate) - rate - gammaln(k + 1)))]
