"""Initializers: objects that build a variable's first value from its shape and dtype."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dtypes, registry
from tensorglass.graph.conversion import constant
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import arithmetic
from tensorglass.ops.random import sampling

# The standard deviation of a unit normal that is cut off at two standard deviations.
_TRUNCATED_STDDEV = 0.87962566103423978


@dataclasses.dataclass
class PartitionInfo:
    """Tells an initializer that it is filling one part of a larger variable."""

    full_shape: list[int]
    var_offset: list[int]


class Initializer:
    """The base class. A subclass defines `__call__`."""

    def __call__(self, shape: Any, dtype: Any = None, partition_info: PartitionInfo | None = None) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        """The arguments that would build this initializer again."""
        return {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Initializer:
        return cls(**config)


class _Typed(Initializer):
    """An initializer with a default dtype, whose attributes are its constructor's arguments."""

    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = dtypes.as_dtype(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: PartitionInfo | None = None) -> Tensor:
        whole = shape if partition_info is None else partition_info.full_shape
        return self._fill(shape, self.dtype if dtype is None else dtypes.as_dtype(dtype), whole)

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return vars(self) | {"dtype": self.dtype.name}


def _floating(dtype: Any) -> DType:
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"this initializer needs a floating dtype, not {dtype}")
    return dtype


class Zeros(_Typed):
    """All zeros."""

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        return filling.zeros(shape, dtype)


class Ones(_Typed):
    """All ones."""

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        return filling.ones(shape, dtype)


class Constant(_Typed):
    """The given number everywhere, or the given numbers in order."""

    def __init__(self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, (list, tuple, np.ndarray))):
            raise TypeError(f"a constant initializer takes a number, a list or an array, not {value!r}")
        super().__init__(dtype)
        self.value, self._verify_shape = value, verify_shape

    def __call__(
        self, shape: Any, dtype: Any = None, partition_info: Any = None, verify_shape: Any = None
    ) -> Tensor:
        verify = self._verify_shape if verify_shape is None else verify_shape
        return constant(self.value, dtype or self.dtype, shape, verify_shape=verify)

    def get_config(self) -> dict[str, Any]:
        return {"value": self.value, "dtype": self.dtype.name}


class RandomUniform(_Typed):
    """Uniform in `[minval, maxval)`."""

    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        return sampling.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class RandomNormal(_Typed):
    """Normally distributed."""

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(_floating(dtype))
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        return sampling.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(RandomNormal):
    """Normal, but never more than two standard deviations from the mean."""

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        return sampling.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class UniformUnitScaling(_Typed):
    """Uniform, scaled so that a linear layer keeps the variance of its input (Sussillo, 2014)."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(_floating(dtype))
        self.factor, self.seed = factor, seed

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        limit = math.sqrt(3 / max(math.prod(map(int, whole[:-1])), 1)) * self.factor
        return sampling.random_uniform(shape, -limit, limit, dtype, self.seed)


def fans(shape: Sequence[Any]) -> dict[str, float]:
    """How many inputs feed each output of a dense or convolution kernel, the reverse, and their mean."""
    sizes = [int(size) for size in shape] or [1]
    *window, inputs, outputs = sizes * 2 if len(sizes) == 1 else sizes
    fan_in, fan_out = inputs * math.prod(window), outputs * math.prod(window)
    return {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}


class VarianceScaling(_Typed):
    """Random, with variance `scale` over the fan that `mode` names."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        if scale <= 0:
            raise ValueError("scale must be positive")
        if mode not in fans([]):
            raise ValueError(f"mode must be fan_in, fan_out or fan_avg, not {mode!r}")
        if distribution.lower() not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
            raise ValueError(f"there is no distribution {distribution!r}")
        super().__init__(_floating(dtype))
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution.lower(), seed

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        variance = self.scale / max(1.0, fans(whole)[self.mode])
        if self.distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return sampling.random_uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return sampling.random_normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        return sampling.truncated_normal(
            shape, 0.0, math.sqrt(variance) / _TRUNCATED_STDDEV, dtype, self.seed
        )


class GlorotUniform(VarianceScaling):
    """Uniform, with variance 2 / (fan in + fan out) (Glorot and Bengio, 2010). The default for floats."""

    _distribution = "uniform"

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", self._distribution, seed, dtype)

    def get_config(self) -> dict[str, Any]:
        return {"seed": self.seed, "dtype": self.dtype.name}


class GlorotNormal(GlorotUniform):
    """Truncated normal, with variance 2 / (fan in + fan out)."""

    _distribution = "truncated_normal"


def he_normal(seed: int | None = None) -> VarianceScaling:
    """Truncated normal, with variance 2 / fan in (He et al., 2015)."""
    return VarianceScaling(2.0, seed=seed)


def he_uniform(seed: int | None = None) -> VarianceScaling:
    """Uniform, with variance 2 / fan in."""
    return VarianceScaling(2.0, distribution="uniform", seed=seed)


def lecun_normal(seed: int | None = None) -> VarianceScaling:
    """Truncated normal, with variance 1 / fan in (LeCun et al., 1998)."""
    return VarianceScaling(seed=seed)


def lecun_uniform(seed: int | None = None) -> VarianceScaling:
    """Uniform, with variance 1 / fan in."""
    return VarianceScaling(distribution="uniform", seed=seed)


class Orthogonal(_Typed):
    """A random orthogonal matrix (Saxe et al., 2014), with all axes but the last as its rows."""

    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(_floating(dtype))
        self.gain, self.seed = gain, seed

    def _fill(self, shape: Any, dtype: DType, whole: Any) -> Tensor:
        if len(shape) < 2:
            raise ValueError("an orthogonal initializer needs a shape of rank 2 or more")
        rows, columns = math.prod(map(int, shape[:-1])), int(shape[-1])
        noise = sampling.random_normal((max(rows, columns), min(rows, columns)), dtype=dtype, seed=self.seed)
        q, r = registry.lookup("Qr")(noise, full_matrices=False)
        q *= arithmetic.sign(registry.lookup("DiagPart")(r))  # QR alone favours some signs
        if rows < columns:
            q = shaping.matrix_transpose(q)
        return self.gain * shaping.reshape(q, shape)


class Identity(_Typed):
    """The identity matrix times `gain`."""

    def __init__(self, gain: float = 1.0, dtype: Any = dtypes.float32) -> None:
        super().__init__(_floating(dtype))
        self.gain = gain

    def __call__(self, shape: Any, dtype: Any = None, partition_info: PartitionInfo | None = None) -> Tensor:
        if len(shape) != 2:
            raise ValueError("an identity initializer needs a shape of rank 2")
        row, column = (0, 0) if partition_info is None else partition_info.var_offset
        return constant(self.gain * np.eye(int(shape[0]), int(shape[1]), row - column), dtype or self.dtype)
