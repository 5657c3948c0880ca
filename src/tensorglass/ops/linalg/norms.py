"""Norms of vectors and of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults
from tensorglass.graph.conversion import convert
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, searching, shaping
from tensorglass.ops.linalg import decompositions
from tensorglass.ops.math import arithmetic, casts, reductions


def norm(
    tensor: TensorLike,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The norm of the whole tensor as a vector, of the vectors along one axis, or of the matrices along two.

    `ord` is "euclidean" or a positive number; for matrices it is "euclidean", "fro", 1, 2 or infinity.
    """
    keepdims = shaping.either("keepdims", keepdims, "keep_dims", keep_dims)
    is_matrix = isinstance(axis, (tuple, list)) and len(axis) == 2
    if is_matrix:
        require(axis[0] != axis[1], "a matrix norm needs two different axes")
        require(ord in ("euclidean", "fro", 1, 2, np.inf), f"matrices have no norm of order {ord!r}")
    else:
        require(
            axis is None or isinstance(axis, (int, np.integer)), "axis must be None, an integer or a pair"
        )
        require(
            ord == "euclidean" or (not isinstance(ord, str) and ord > 0),
            f"vectors have no norm of order {ord!r}",
        )
        axis = None if axis is None else (axis,)
    with defaults.name_scope(name, "norm", [tensor]):
        tensor = convert(tensor)
        if is_matrix and ord == 2:
            result = _spectral_norm(tensor, axis)
        elif ord in ("euclidean", "fro", 2):
            result = arithmetic.sqrt(reductions.reduce_sum(tensor * casts.conj(tensor), axis, True))
        else:
            result = _norm_of_magnitudes(arithmetic.abs(tensor), ord, axis, is_matrix)
        return result if keepdims else shaping.squeeze(result, axis)


def _norm_of_magnitudes(magnitudes: Tensor, order: float, axis: Any, is_matrix: bool) -> Tensor:
    if is_matrix:  # the greatest sum down a column, or along a row
        summed, compared = axis if order == 1 else axis[::-1]
        return reductions.reduce_max(reductions.reduce_sum(magnitudes, summed, True), compared, True)
    if order == 1:
        return reductions.reduce_sum(magnitudes, axis and axis[0], True)
    if order == np.inf:
        return reductions.reduce_max(magnitudes, axis and axis[0], True)
    return arithmetic.pow(reductions.reduce_sum(arithmetic.pow(magnitudes, order), axis, True), 1.0 / order)


def _spectral_norm(tensor: Tensor, axes: Any) -> Tensor:
    """The greatest singular value."""
    rank = shaping.rank(tensor)
    axes = convert(axes) % rank
    order = joining.concat([searching.setdiff1d(filling.range(rank), axes)[0], axes], 0)
    greatest = reductions.reduce_max(
        decompositions.svd(shaping.transpose(tensor, order), compute_uv=False), -1
    )
    return shaping.reshape(greatest, reductions.reduced_shape(shaping.shape(tensor), axes))


def normalize(
    tensor: TensorLike, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The tensor divided by its norm, and that norm."""
    with defaults.name_scope(name, "normalize", [tensor]):
        tensor = convert(tensor)
        length = casts.cast(norm(tensor, ord, axis, keepdims=True), tensor.dtype)
        return tensor / length, length
