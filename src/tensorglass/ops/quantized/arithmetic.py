"""How an integer type is laid over a range of real numbers.

One level more or less changes every later layer of a network, so each step here is rounded
in the same precision as in TensorFlow.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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


class Grid(NamedTuple):
    """The levels of an integer type, spread evenly from `low` to `high` and shifted so that one is zero."""

    levels: Levels
    low: np.float32
    high: np.float32

    @classmethod
    def of(cls, dtype: np.dtype, low: Any, high: Any) -> "Grid":
        low, high = np.asarray(low, np.float32), np.asarray(high, np.float32)
        require(low.size == high.size == 1, "each end of a range must be one number")
        return cls(Levels.of(dtype), low.flat[0], high.flat[0])

    @classmethod
    def of_product(cls, dtype: np.dtype, a: "Grid", b: "Grid") -> "Grid":
        """The grid on which the product of two distances from zero, in levels, is itself a level."""
        levels, step = Levels.of(dtype), a.step * b.step
        return cls(levels, step * np.float32(levels.min), step * np.float32(levels.max))

    @property
    def steps(self) -> int:
        return self.levels.max - self.levels.min

    @property
    def step(self) -> np.float32:
        return (self.high - self.low) / np.float32(self.steps)

    @property
    def density(self) -> float:
        """Levels for each unit."""
        return self.steps / float(self.high - self.low) if self.high != self.low else 0.0

    def level_of(self, value: float) -> int:
        """The level nearest to `value`, which may be beyond the type's limits."""
        rounded = round_away_from_zero(np.array([value, self.low], np.float64) * self.density)
        return int(rounded[0] - rounded[1]) + self.levels.min

    def value_of(self, level: int) -> np.float32:
        """The number that one level stands for."""
        step = float(self.high - self.low) / self.steps
        return np.float32(float(self._origin()) + (int(level) - self.levels.min) * step)

    def _origin(self) -> np.float32:
        return round_away_from_zero(self.low / self.step) * self.step if self.step else self.low

    def centred(self, levels: np.ndarray, dtype: Any = np.int64) -> np.ndarray:
        """Each level's distance from the one that stands for zero."""
        return levels.astype(dtype) - self.level_of(0)

    def encode(self, values: np.ndarray) -> np.ndarray:
        density = np.float32(self.density)
        first = round_away_from_zero(self.low * density) - np.float32(self.levels.min)
        return self.clipped(round_away_from_zero(values * density) - first)

    def decode(self, levels: np.ndarray) -> np.ndarray:
        return levels.astype(np.float32) * self.step + (
            self._origin() - np.float32(self.levels.min) * self.step
        )

    def clipped(self, levels: np.ndarray) -> np.ndarray:
        """Whole numbers in the grid's type; those beyond it become its limits."""
        highest = self.levels.max
        if self.levels.bits == 32 and levels.dtype == np.float32:  # which would round that up, to overflow
            highest -= 127
        return np.minimum(np.maximum(levels, self.levels.min), highest).astype(self.levels.dtype)

    def recode(self, levels: np.ndarray, onto: "Grid") -> np.ndarray:
        """The same numbers on another grid. From 32 bits to 8, the arithmetic has 16 binary places."""
        if (self.levels.dtype, onto.levels.dtype) != (np.int32, np.uint8) or not onto.density:
            return onto.encode(self.decode(levels))
        one, width = 2**16, float(onto.high - onto.low)
        gain = int(255 * one * float(self.high - self.low) / width)
        middle = int((self.low + self.high) / 2 * np.float32(onto.density) * one)
        offset = middle - int(one * 255 * float(onto.low) / width) + one // 2
        return onto.clipped(((levels.astype(np.int64) * gain >> 32) + offset) >> 16)


def symmetric_scales(low: Any, high: Any, lowest_level: int, highest_level: int) -> tuple[Any, Any]:
    """The factors that take `low` to the lowest level and `high` to the highest, with zero staying put."""
    unlimited = np.finfo(np.float32).max
    from_low = lowest_level / low if lowest_level * low > 0 else unlimited
    return from_low, highest_level / high if high > 0 else unlimited
