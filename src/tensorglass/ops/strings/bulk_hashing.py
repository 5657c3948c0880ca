"""Hashes a tensor of strings. Words and categories come up again and again, but ids may all be new."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

import numpy as np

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
        new = np.flatnonzero(result == 0)
        result[new] = _by_length(function, strings.ravel()[new], known)
    return result.reshape(strings.shape)


def _by_length(function: _Hash, strings: np.ndarray, known: dict[bytes, int]) -> np.ndarray:
    lengths, result = np.fromiter(map(len, strings.tolist()), np.intp), np.empty(len(strings), np.uint64)
    order = np.argsort(lengths)
    for places in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        texts = strings[places].tolist()
        if len(texts) < _FEWEST_AT_ONCE:
            result[places] = [*map(function, texts)]
        else:
            result[places] = function(np.frombuffer(b"".join(texts), np.uint8).reshape(len(texts), -1).T)
        if len(texts[0]) <= _LONGEST_REMEMBERED and len(texts) <= _MOST_REMEMBERED:
            if len(known) + len(texts) > _MOST_REMEMBERED:
                known.clear()
            known.update(zip(texts, result[places].tolist()))
    return result
