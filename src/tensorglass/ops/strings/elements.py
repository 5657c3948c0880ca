"""How string kernels go over their elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


def each(function: Callable[[Any], Any], strings: np.ndarray, dtype: Any = object) -> np.ndarray:
    """The function's result for each element, in the same shape."""
    return np.fromiter(map(function, strings.ravel().tolist()), dtype, strings.size).reshape(strings.shape)


def differ(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`x != y`. Padding is one object many times over, so only strings at different addresses are read."""
    left, right = (np.ndarray(strings.shape, np.intp, strings.ravel().data) for strings in (x, y))
    are_two = left != right
    return np.not_equal(x, y, out=np.array(are_two), where=are_two)


def as_text(data: bytes) -> str:
    """UTF-8 as text, in such a way that `as_data` brings back even the bytes that are not UTF-8."""
    return data.decode(errors="surrogateescape")


def as_data(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
