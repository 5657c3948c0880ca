"""Layers that disturb their input in training, and pass it on otherwise."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.backend import randomness, tensors
from tensorglass.api.keras.layers.core import MaskKeepingLayer
from tensorglass.api.layers import specs
from tensorglass.api.layers.core import Dropout
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts

_SELU_FLOOR = -1.7580993408473766  # what SELU tends to below zero


class _Noise(MaskKeepingLayer):
    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        return tensors.in_train_phase(lambda: self._disturbed(inputs), inputs, training)

    def _disturbed(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError


class GaussianNoise(_Noise):
    """Adds normal noise."""

    def __init__(self, stddev: Any, **kwargs: Any) -> None:
        self._configure(locals())

    def _disturbed(self, inputs: Tensor) -> Tensor:
        return inputs + randomness.random_normal(shaping.shape(inputs), 0.0, self.stddev, inputs.dtype)


class GaussianDropout(_Noise):
    """Multiplies by normal noise around 1, with the variance of dropout at this rate."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        self._configure(locals())

    def _disturbed(self, inputs: Tensor) -> Tensor:
        return inputs * randomness.random_normal(
            shaping.shape(inputs), 1.0, (self.rate / (1 - self.rate)) ** 0.5, inputs.dtype
        )


class AlphaDropout(_Noise):
    """Dropout that keeps the mean and the variance of SELU's outputs (Klambauer et al., 2017)."""

    def __init__(self, rate: float, noise_shape: Any = None, seed: int | None = None, **kwargs: Any) -> None:
        self._configure(locals())

    def _disturbed(self, inputs: Tensor) -> Tensor:
        draws = randomness.random_uniform(self.noise_shape or shaping.shape(inputs), seed=self.seed)
        kept = casts.cast(draws >= self.rate, inputs.dtype)
        scale = ((1 - self.rate) * (1 + self.rate * _SELU_FLOOR**2)) ** -0.5
        return scale * (inputs * kept + _SELU_FLOOR * (1 - kept)) + -scale * _SELU_FLOOR * self.rate


class _SpatialDropout(Dropout):
    rank: int

    def __init__(self, rate: Any, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(rate, **kwargs)
        self.data_format = specs.data_format(data_format) if self.rank > 1 else "channels_last"
        self.input_spec = specs.InputSpec(ndim=self.rank + 2)

    def _noise_shape(self, inputs: Tensor) -> Any:
        shape = shaping.shape(inputs)
        return specs.arranged(
            self.data_format,
            shape[0],
            [1] * self.rank,
            shape[1 if self.data_format == "channels_first" else -1],
        )

    def get_config(self) -> dict[str, Any]:
        layout = {"data_format": self.data_format} if self.rank > 1 else {}
        return self._common_config() | {"rate": self.rate, "seed": self.seed} | layout


class SpatialDropout1D(_SpatialDropout):
    """Drops whole channels of a sequence."""

    rank = 1


class SpatialDropout2D(_SpatialDropout):
    """Drops whole channels of an image."""

    rank = 2


class SpatialDropout3D(_SpatialDropout):
    """Drops whole channels of a volume."""

    rank = 3
