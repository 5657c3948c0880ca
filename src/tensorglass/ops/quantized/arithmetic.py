"""How an integer type is laid over a range of real numbers.

One level more or less changes every later layer of a network, so each step here is rounded
in the same precision as in TensorFlow.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorglass.expr.functions import Array
from tensorglass.expr.tracer import Tracer
from tensorglass.graph.errors import require


def round_away_from_zero(x: Any) -> Any:
    """C's `round`. NumPy's sends halves to the even neighbour."""
    whole = np.trunc(x)
    return whole + np.trunc((x - whole) * 2)


ROUNDINGS: dict[str, Callable[[Any], Any]] = {
    "HALF_AWAY_FROM_ZERO": round_away_from_zero,
    "HALF_TO_EVEN": np.rint,
    "HALF_UP": lambda x: np.floor(x + 0.5),
}


class Levels(NamedTuple):
    """What `np.iinfo` says of an integer type, which is too slow to ask at every step."""

    dtype: np.dtype
    bits: int
    min: int
    max: int

    @staticmethod
    @functools.cache
    def of(dtype: np.dtype) -> "Levels":
        info = np.iinfo(dtype)
        return Levels(info.dtype, info.bits, info.min, info.max)


def _one_number(bound: Any) -> Array:
    if isinstance(bound, Tracer):
        return bound
    require(np.size(bound) == 1, "each end of a range must be one number")
    return np.asarray(bound, np.float32).flat[0]


def _double(x: Array) -> Array:
    return x.astype(np.float64)


class Grid(NamedTuple):
    """The levels of an integer type, spread evenly from `low` to `high` and shifted so that one is zero.

    No method branches on a value, so that all can be traced.
    """

    levels: Levels
    low: Array
    high: Array

    @classmethod
    def of(cls, dtype: np.dtype, low: Any, high: Any) -> "Grid":
        return cls(Levels.of(dtype), _one_number(low), _one_number(high))

    @classmethod
    def of_product(cls, dtype: np.dtype, a: "Grid", b: "Grid") -> "Grid":
        """The grid on which the product of two distances from zero, in levels, is itself a level."""
        levels, step = Levels.of(dtype), a.step * b.step
        return cls(levels, step * np.float32(levels.min), step * np.float32(levels.max))

    @property
    def steps(self) -> int:
        return self.levels.max - self.levels.min

    @property
    def step(self) -> Array:
        return (self.high - self.low) / np.float32(self.steps)

    @property
    def width(self) -> Array:
        return _double(self.high - self.low)

    @property
    def density(self) -> Array:
        """Levels for each unit."""
        return np.where(self.width == 0, 0, self.steps / self.width)

    def level_of(self, value: Any) -> Array:
        """The level nearest to `value`, as a double. It may be beyond the type's limits."""
        density = self.density
        first = round_away_from_zero(self.low * density)
        return round_away_from_zero(value * density) - first + self.levels.min

    def value_of(self, level: Array) -> Array:
        """The number that one level stands for."""
        above_lowest = (_double(level) - self.levels.min) * (self.width / self.steps)
        return (self._origin() + above_lowest).astype(np.float32)

    def range_between(self, lowest: Array, highest: Array) -> tuple[Array, Array]:
        """The range from one level to another, stretched down to zero if need be."""
        return np.minimum(self.value_of(lowest), 0), self.value_of(highest)

    def _origin(self) -> Array:
        step = self.step
        return np.where(step == 0, self.low, round_away_from_zero(self.low / step) * step)

    def centred(self, levels: Array, dtype: Any) -> Array:
        """Each level's distance from the one that stands for zero."""
        return levels.astype(dtype) - self.level_of(0).astype(dtype)

    def encode(self, values: Array) -> Array:
        density = self.density.astype(np.float32)
        first = round_away_from_zero(self.low * density) - np.float32(self.levels.min)
        return self.clipped(round_away_from_zero(values * density) - first)

    def decode(self, levels: Array) -> Array:
        step = self.step
        return levels.astype(np.float32) * step + (self._origin() - np.float32(self.levels.min) * step)

    def clipped(self, levels: Array) -> Array:
        """Whole numbers in the grid's type; those beyond it become its limits."""
        highest = self.levels.max
        if self.levels.bits == 32 and levels.dtype == np.float32:  # which would round that up, to overflow
            highest -= 127
        return np.minimum(np.maximum(levels, self.levels.min), highest).astype(self.levels.dtype)

    def recode(self, levels: Array, onto: "Grid") -> Array:
        """The same numbers on another grid. From 32 bits to 8, the arithmetic has 16 binary places."""
        if (self.levels.dtype, onto.levels.dtype) != (np.int32, np.uint8):
            return onto.encode(self.decode(levels))
        one = 2**16
        width = np.where(onto.width == 0, np.inf, onto.width)  # In an empty range all is the lowest level.
        gain = (255 * one * self.width / width).astype(np.int64)
        middle = ((self.low + self.high) / 2 * onto.density.astype(np.float32) * one).astype(np.int64)
        offset = middle - (one * 255 * _double(onto.low) / width).astype(np.int64) + one // 2
        return onto.clipped(((levels.astype(np.int64) * gain >> 32) + offset) >> 16)


def symmetric_scales(low: Any, high: Any, lowest_level: int, highest_level: int) -> tuple[Any, Any]:
    """The factors that take `low` to the lowest level and `high` to the highest, with zero staying put."""
    unlimited = np.finfo(np.float32).max
    from_low = np.where(lowest_level * low > 0, lowest_level / low, unlimited)
    return from_low, np.where(high > 0, highest_level / high, unlimited)
