"""What the linear algebra ops share: shapes of batches, and the way to LAPACK."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims, Size
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping


def split(shape: Dims) -> tuple[Dims, Size, Size]:
    """The batch shape, the rows and the columns."""
    shape = dims.at_least(shape, 2)
    return (None, None, None) if shape is None else (shape[:-2], shape[-2], shape[-1])


def split_square(shape: Dims) -> tuple[Dims, Size]:
    """The batch shape and the order of square matrices."""
    batch, rows, columns = split(shape)
    if not dims.compatible((rows,), (columns,)):
        raise ValueError(f"the matrices must be square, not {rows}x{columns}")
    return batch, dims.merge_size(rows, columns)


def joined(batch: Dims, *sizes: Size) -> Dims:
    return dims.concatenate(batch, sizes)


def square_shape(input: Tensor, *others: Tensor) -> Dims:
    """The shape rule of an op from square matrices to others of the same order."""
    batch, order = split_square(input.dims)
    return joined(batch, order, order)


def widened(matrices: np.ndarray) -> np.ndarray:
    """LAPACK has no 16-bit floats."""
    return matrices.astype(np.float32) if matrices.itemsize == 2 else matrices


def squares(matrices: np.ndarray) -> np.ndarray:
    """An input that must hold square matrices, ready for LAPACK."""
    split_square(matrices.shape)
    return widened(matrices)


def hermitian(matrices: np.ndarray) -> np.ndarray:
    """For kernels: the conjugate transposes."""
    return matrices.conj().swapaxes(-1, -2)


def each(function: Callable[..., Any], like: np.ndarray, *batches: np.ndarray) -> np.ndarray:
    """Apply a function of single matrices along the batch axes. The results are shaped like `like`."""
    out = np.zeros(like.shape, like.dtype)
    for index in np.ndindex(like.shape[:-2]) if like.size else ():
        out[index] = function(*[batch[index] for batch in batches])
    return out


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    with defaults.name_scope(name, "adjoint", [matrix]):
        return shaping.matrix_transpose(convert(matrix, name="matrix"), conjugate=True)
