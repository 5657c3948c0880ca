"""Hashes a tensor of strings. Words and categories come up again and again, but ids may all be new."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

import numpy as np

from tensorglass.ops.strings.elements import each
from tensorglass.ops.strings.hashes import Data, Word

_Hash = Callable[[Data], Word]

_MOST_REMEMBERED, _LONGEST_REMEMBERED = 2**16, 256
_FEWEST_AT_ONCE = 24  # Of one length. Fewer are quicker one by one.


@functools.lru_cache(maxsize=8)
def _remembered(function: _Hash) -> dict[bytes, int]:
    return {}


def hash_each(function: _Hash, strings: np.ndarray) -> np.ndarray:
    """The hashes, as uint64 in the same shape."""
    known, texts = _remembered(function), strings.ravel().tolist()
    result = np.fromiter(map(known.get, texts, itertools.repeat(0)), np.uint64, len(texts))
    if not result.all():
        flat, new = strings.ravel(), np.flatnonzero(result == 0)
        for places in _by_length(flat, new) if len(new) >= _FEWEST_AT_ONCE else [new]:
            result[places] = _hash_and_remember(function, flat[places].tolist(), known)
    return result.reshape(strings.shape)


def _by_length(strings: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    """Some places in a vector, in groups whose strings have one length."""
    lengths = each(len, strings[places], np.intp)
    order = np.argsort(lengths)
    return np.split(places[order], np.flatnonzero(np.diff(lengths[order])) + 1)


def _hash_and_remember(function: _Hash, texts: list[bytes], known: dict[bytes, int]) -> np.ndarray:
    """For a few strings, or for many of one length."""
    words = np.empty(len(texts), np.uint64)
    if len(texts) < _FEWEST_AT_ONCE:
        words[...] = [*map(function, texts)]
    else:
        words[...] = function(np.frombuffer(b"".join(texts), np.uint8).reshape(len(texts), -1).T)
    if len(texts) <= _MOST_REMEMBERED and max(map(len, texts)) <= _LONGEST_REMEMBERED:
        if len(known) + len(texts) > _MOST_REMEMBERED:
            known.clear()
        known.update(zip(texts, words.tolist()))
    return words
