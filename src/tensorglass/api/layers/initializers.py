"""Initializers by Keras's names. Three of them have other defaults than tf's own."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers.serialization import Catalog, snake_case
from tensorglass.api.variables import initializers as base
from tensorglass.graph import dtypes


class RandomUniform(base.RandomUniform):
    """Uniform, by default in [-0.05, 0.05)."""

    def __init__(
        self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(minval, maxval, seed, dtype)


class RandomNormal(base.RandomNormal):
    """Normal, by default with a standard deviation of 0.05."""

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


class TruncatedNormal(RandomNormal, base.TruncatedNormal):
    """Truncated normal, by default with a standard deviation of 0.05."""


_CLASSES = (
    *(base.Zeros, base.Ones, base.Constant, base.VarianceScaling, base.GlorotUniform, base.GlorotNormal),
    *(base.Orthogonal, base.Identity, RandomUniform, RandomNormal, TruncatedNormal),
)
_FACTORIES = {
    one.__name__: one for one in (base.he_normal, base.he_uniform, base.lecun_normal, base.lecun_uniform)
}
_CATALOG = Catalog(
    "initializer",
    *_CLASSES,
    **{snake_case(one.__name__): one for one in _CLASSES},
    zero=base.Zeros,
    one=base.Ones,
    uniform=RandomUniform,
    normal=RandomNormal,
)
deserialize = _CATALOG.deserialize


def get(identifier: Any) -> Any:
    """The initializer that a name, a config or a class stands for."""
    if isinstance(identifier, str) and identifier in _FACTORIES:
        return _FACTORIES[identifier]()
    return identifier() if isinstance(identifier, type) else deserialize(identifier)
