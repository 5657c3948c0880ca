"""Constraints: projections that an optimizer applies to a weight after each update."""

from __future__ import annotations

import dataclasses
from typing import Any

from tensorglass.api.layers.serialization import Catalog, Configurable
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import arithmetic, casts, clipping, reductions

_EPSILON = 1e-7


def _norms(w: Tensor, axis: Any) -> Tensor:
    return arithmetic.sqrt(reductions.reduce_sum(arithmetic.square(w), axis, keepdims=True))


class Constraint(Configurable):
    """The base class. A subclass defines `__call__`."""

    def __call__(self, w: Tensor) -> Tensor:
        return w


class NonNeg(Constraint):
    """Negative weights become zero."""

    def __call__(self, w: Tensor) -> Tensor:
        return w * casts.cast(w >= 0, w.dtype.base_dtype)


@dataclasses.dataclass(eq=False)
class MaxNorm(Constraint):
    """Norms along `axis` are at most `max_value`."""

    max_value: float = 2
    axis: Any = 0

    def __call__(self, w: Tensor) -> Tensor:
        return MinMaxNorm(0, self.max_value, 1, self.axis)(w)


@dataclasses.dataclass(eq=False)
class UnitNorm(Constraint):
    """Norms along `axis` are 1."""

    axis: Any = 0

    def __call__(self, w: Tensor) -> Tensor:
        return w / (_EPSILON + _norms(w, self.axis))


@dataclasses.dataclass(eq=False)
class MinMaxNorm(Constraint):
    """Norms along `axis` move into a range, by `rate` of the way each time."""

    min_value: float = 0.0
    max_value: float = 1.0
    rate: float = 1.0
    axis: Any = 0

    def __call__(self, w: Tensor) -> Tensor:
        norms = _norms(w, self.axis)
        wanted = (
            self.rate * clipping.clip_by_value(norms, self.min_value, self.max_value)
            + (1 - self.rate) * norms
        )
        return w * (wanted / (_EPSILON + norms))


_CATALOG = Catalog(
    "constraint",
    NonNeg,
    MaxNorm,
    UnitNorm,
    MinMaxNorm,
    non_neg=NonNeg,
    max_norm=MaxNorm,
    unit_norm=UnitNorm,
    min_max_norm=MinMaxNorm,
)
get, deserialize = _CATALOG.get, _CATALOG.deserialize
