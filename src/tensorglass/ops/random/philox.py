"""Philox-4x32-10 (Salmon et al., 2011), the generator of every random op, and how its bits become numbers.

Philox has no state to step through: block number n of a stream is a hash of n, four words long. Any
part of a stream can therefore be computed at once, in any order, by the same function on CPU and GPU.
"""

from __future__ import annotations

import itertools
import math
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.expr.functions import bitcast, multiply_wide

Words = Sequence[Any]  # four uint32 arrays, or tracers: word i of each of many blocks
Distribution = Callable[[Words, np.dtype], Sequence[Any]]  # from a block to the samples that it gives

# A run sets aside this many blocks for each sample, since some distributions reject and draw again.
BLOCKS_PER_SAMPLE = 256
_LOW_WORD = 0xFFFFFFFF
CHUNK = 8192  # blocks computed at a time, so that the ten rounds stay in the cache
_FEW_BLOCKS = 12  # So many are quicker one by one, as Python's integers, than by a hundred calls of NumPy.


def philox(counter: Words, key: Words) -> Words:
    """The block for a 128-bit counter and a 64-bit key, both given as words, lowest first."""
    a, b, c, d = counter
    key_a, key_b = key
    for _ in range(10):
        high_a, low_a = multiply_wide(a, 0xD2511F53)
        high_c, low_c = multiply_wide(c, 0xCD9E8D57)
        a, b, c, d = high_c ^ b ^ key_a, low_c, high_a ^ d ^ key_b, low_a
        key_a, key_b = key_a + 0x9E3779B9, key_b + 0xBB67AE85
    return a, b, c, d


def unit(word: Any, dtype: np.dtype) -> Any:
    """A number in [0, 1): random bits under the exponent of 1.0 make one in [1, 2)."""
    if dtype == np.float32:
        return bitcast(word & np.uint32(0x7FFFFF) | np.uint32(0x3F800000), np.float32) - np.float32(1)
    mantissa, one = (0x3FF, 0x3C00) if dtype == np.float16 else (0x7F, 0x3F80)
    return bitcast((word & mantissa | one).astype(np.uint16), dtype) - dtype.type(1)


def unit_double(high: Any, low: Any) -> Any:
    """A float64 in [0, 1), from two words."""
    top = (high & np.uint32(0xFFFFF) | np.uint32(0x3FF00000)).astype(np.uint64)
    return bitcast(top << np.uint64(32) | low.astype(np.uint64), np.float64) - 1.0


def uniform(words: Words, dtype: np.dtype) -> Sequence[Any]:
    """Samples from [0, 1): four to a block, or two in float64."""
    if dtype == np.float64:
        return unit_double(*words[:2]), unit_double(*words[2:])
    return [unit(word, dtype) for word in words]


def normal(words: Words, dtype: np.dtype) -> Sequence[Any]:
    """Standard normal samples, by the Box-Muller transform of pairs of uniform ones."""
    units = uniform(words, dtype if dtype == np.float64 else np.dtype(np.float32))
    samples = []
    for first, second in zip(units[::2], units[1::2]):
        radius, angle = np.sqrt(-2 * np.log(np.maximum(first, 1e-7))), 2 * math.pi * second
        samples += [(np.sin(angle) * radius).astype(dtype), (np.cos(angle) * radius).astype(dtype)]
    return samples


def bits(words: Words, dtype: np.dtype) -> Sequence[Any]:
    """Unsigned integers as wide as `dtype`."""
    if dtype.itemsize == 4:
        return words
    return [high.astype(np.uint64) << np.uint64(32) | low for low, high in (words[:2], words[2:])]


def _words_of(number: int, count: int) -> list[int]:
    return [number >> shift & _LOW_WORD for shift in range(0, 32 * count, 32)]


class Position(NamedTuple):
    """A place in a stream."""

    key: int
    counter: int

    def after(self, blocks: int) -> Position:
        return Position(self.key, (self.counter + blocks) % 2**128)

    def blocks(self, offsets: np.ndarray) -> Words:
        """The blocks that lie `offsets` (uint64) after this place."""
        if offsets.ndim == 1 and 0 < len(offsets) <= _FEW_BLOCKS:
            rows = [philox(_words_of(self.counter + i, 4), _words_of(self.key, 2)) for i in offsets.tolist()]
            return tuple(np.array(rows, np.uint64).T.astype(np.uint32, order="C"))
        start = np.uint64(self.counter % 2**64)
        low = start + offsets
        high = np.uint64(self.counter >> 64) + (low < start)
        counter = [(half >> np.uint64(shift)).astype(np.uint32) for half in (low, high) for shift in (0, 32)]
        with np.errstate(over="ignore"):
            return philox(counter, [*map(np.uint32, _words_of(self.key, 2))])

    def draw(self, distribution: Distribution, count: int, dtype: Any) -> np.ndarray:
        """The first `count` samples from here."""
        dtype = np.dtype(dtype)
        per_block = 2 if dtype.itemsize == 8 else 4
        samples = np.empty((-(-count // per_block), per_block), dtype)
        for start in range(0, len(samples), CHUNK):
            rows = samples[start : start + CHUNK]
            offsets = np.arange(start, start + len(rows), dtype=np.uint64)
            for column, values in enumerate(distribution(self.blocks(offsets), dtype)):
                rows[:, column] = values
        return samples.reshape(-1)[:count]

    def permutation(self, count: int) -> np.ndarray:
        """The numbers below `count` after a Fisher-Yates shuffle, which takes `count - 1` words."""
        others = np.arange(count)
        others[:-1] += self.draw(bits, count - 1, np.uint32) % np.arange(count, 1, -1)
        return _after_swaps(others)

    def words(self, expected: int = 16) -> Iterator[int]:
        """Every word from here on, for algorithms that take one at a time. The `expected` are made first."""
        for start, stop in itertools.pairwise(itertools.chain([0], itertools.count(-(-expected // 4), 512))):
            yield from np.stack(self.blocks(np.arange(start, stop, dtype=np.uint64)), 1).ravel().tolist()


def _after_swaps(others: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... after each step i in turn has swapped place i with place `others[i]`, which is no earlier.

    Step i keeps what lies at `others[i]`: the number that began there, or else the one that was last sent
    there. What a step sends is likewise its own number, or else the one that was last sent to it.
    """
    count = len(others)
    sent = np.arange(count)
    sent[others] = np.arange(count)  # Of several assignments to one entry, the last stays.
    while not np.array_equal(further := sent[sent], sent):
        sent = further
    places, steps = np.divmod(np.sort(others * count + np.arange(count)), count)
    (again,) = (places[1:] == places[:-1]).nonzero()
    kept = others.copy()
    kept[steps[again + 1]] = sent[steps[again]]
    return kept


class Stream:
    """The state of one random op in one session. Two zero seeds ask for a stream that does not repeat."""

    def __init__(self, seed: int, seed2: int) -> None:
        if seed == seed2 == 0:
            seed, seed2 = secrets.randbits(64), secrets.randbits(64)
        self.position = Position(seed % 2**64, seed2 % 2**64 << 64)
        self._lock = threading.Lock()

    def reserve(self, blocks: int) -> Position:
        """Where this run's numbers start. The next run's start `blocks` later."""
        with self._lock:
            start = self.position
            self.position = start.after(blocks)
        return start

    def give_back(self, start: Position, blocks: int) -> None:
        """Undoes `reserve`, unless another run has reserved since."""
        with self._lock:
            if self.position == start.after(blocks):
                self.position = start
