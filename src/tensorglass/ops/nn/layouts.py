"""Translating axes and sizes from one data format to another, such as from NHWC to NCHW."""

from __future__ import annotations

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDEX, Array, T
from tensorglass.graph.registry import op, same_shape


def _places(letters: str, within: str) -> np.ndarray:
    require(
        len(set(letters)) == len(letters) == 4 and sorted(letters) == sorted(within),
        f"{letters!r} and {within!r} must be two orders of the same four letters",
    )
    return np.array([within.index(letter) for letter in letters])


@op(T=INDEX, outputs="y", shape=same_shape)
def DataFormatDimMap(x: Array[T], *, src_format: str = "NHWC", dst_format: str = "NCHW") -> Array[T]:
    """Where each of the axes `x` is in the other format. They may count from the end."""
    return _places(src_format, dst_format)[x]


@op(T=INDEX, outputs="y", shape=same_shape)
def DataFormatVecPermute(x: Array[T], *, src_format: str = "NHWC", dst_format: str = "NCHW") -> Array[T]:
    """A number or a pair for each axis, in the order of the other format."""
    require(x.shape in ((4,), (4, 2)), f"x must have shape (4,) or (4, 2), not {x.shape}")
    return x[_places(dst_format, src_format)]
