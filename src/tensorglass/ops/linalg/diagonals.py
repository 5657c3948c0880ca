"""Diagonals and bands of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, NUMBERS, Array, Scalar, T, Tindex
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import arithmetic, reductions

# Diagonals of tensors


@op(T=NUMBERS)
def Diag(diagonal: Array[T]) -> Array[T]:
    """A tensor of twice the rank, with `diagonal[i]` at `[*i, *i]` and zeros elsewhere."""
    dims.at_least(diagonal.shape, 1)
    return np.diag(diagonal.ravel()).reshape(diagonal.shape * 2)


diag = Diag.function


@Diag.shape_rule
def _doubled_shape(diagonal: Tensor) -> Dims:
    return dims.concatenate(dims.at_least(diagonal.dims, 1), diagonal.dims)


@Diag.gradient
def _diag_gradient(op: Operation, grad: Tensor) -> Tensor:
    return DiagPart(grad)


def _halved(shape: Dims) -> Dims:
    require(shape is None or (shape and len(shape) % 2 == 0), "the rank must be even, and not zero")
    return shape and dims.merge(shape[: len(shape) // 2], shape[len(shape) // 2 :])


@op(T=NUMBERS, outputs="diagonal")
def DiagPart(input: Array[T]) -> Array[T]:
    """The inverse of Diag."""
    shape = _halved(input.shape)
    return input.reshape([dims.product(shape)] * 2).diagonal().reshape(shape).copy()


diag_part = DiagPart.function


@DiagPart.shape_rule
def _halved_shape(input: Tensor) -> Dims:
    return _halved(input.dims)


@DiagPart.gradient
def _diag_part_gradient(op: Operation, grad: Tensor) -> Tensor:
    return Diag(grad)


# The main diagonals of matrices. TensorFlow 1.15 accepts offsets here and ignores them;
# we give the ones asked for, as its documentation promises.


def _is_default(*pairs: tuple[Any, int]) -> bool:
    return all(isinstance(value, (int, float)) and value == default for value, default in pairs)


def matrix_diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: TensorLike = 0,
    num_rows: TensorLike = -1,
    num_cols: TensorLike = -1,
    padding_value: TensorLike = 0,
) -> Tensor:
    """Matrices with the given diagonals. `k` is an offset above the main diagonal, or a range of offsets."""
    if _is_default((k, 0), (num_rows, -1), (num_cols, -1), (padding_value, 0)):
        return MatrixDiag(diagonal, name)
    from tensorglass.ops.linalg import bands

    return bands.MatrixDiagV2(diagonal, k, num_rows, num_cols, padding_value, name)


def _zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.full(shape, b"", object) if dtype.kind == "O" else np.zeros(shape, dtype)


def _with_diagonal(matrices: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    index = np.arange(diagonal.shape[-1])
    matrices[..., index, index] = diagonal
    return matrices


@op()
def MatrixDiag(diagonal: Array[T]) -> Array[T]:
    """Square matrices with these main diagonals, and zeros elsewhere."""
    dims.at_least(diagonal.shape, 1)
    return _with_diagonal(_zeros(diagonal.shape + diagonal.shape[-1:], diagonal.dtype), diagonal)


@MatrixDiag.shape_rule
def _square_shape(diagonal: Tensor) -> Dims:
    shape = dims.at_least(diagonal.dims, 1)
    return shape and shape + shape[-1:]


@MatrixDiag.gradient
def _matrix_diag_gradient(op: Operation, grad: Tensor) -> Tensor:
    return matrix_diag_part(grad)


def matrix_diag_part(
    input: TensorLike, name: str | None = "diag_part", k: TensorLike = 0, padding_value: TensorLike = 0
) -> Tensor:
    """The main diagonals of matrices, or those at an offset or a range of offsets."""
    if _is_default((k, 0)):
        return MatrixDiagPart(input, name)
    from tensorglass.ops.linalg import bands

    return bands.MatrixDiagPartV2(input, k, padding_value, name)


def _diagonal_sizes(shape: Dims) -> Dims:
    shape = dims.at_least(shape, 2)
    return shape and (*shape[:-2], 0 if 0 in shape[-2:] else None if None in shape[-2:] else min(shape[-2:]))


@op(outputs="diagonal")
def MatrixDiagPart(input: Array[T]) -> Array[T]:
    """The main diagonals."""
    dims.at_least(input.shape, 2)
    return input.diagonal(0, -2, -1).copy()


@MatrixDiagPart.shape_rule
def _diagonal_shape(input: Tensor) -> Dims:
    return _diagonal_sizes(input.dims)


@MatrixDiagPart.gradient
def _matrix_diag_part_gradient(op: Operation, grad: Tensor) -> Tensor:
    rows, columns = (dims.size(op.inputs[0].dims, axis) for axis in (-2, -1))
    if rows is not None and rows == columns:
        return matrix_diag(grad)
    return matrix_set_diag(filling.zeros_like(op.inputs[0]), grad)


def matrix_set_diag(
    input: TensorLike, diagonal: TensorLike, name: str | None = "set_diag", k: TensorLike = 0
) -> Tensor:
    """The matrices with new main diagonals, or new ones at an offset or a range of offsets."""
    if _is_default((k, 0)):
        return MatrixSetDiag(input, diagonal, name)
    from tensorglass.ops.linalg import bands

    return bands.MatrixSetDiagV2(input, diagonal, k, name)


@op()
def MatrixSetDiag(input: Array[T], diagonal: Array[T]) -> Array[T]:
    """The matrices with new main diagonals."""
    dims.merge(_diagonal_sizes(input.shape), diagonal.shape)
    return _with_diagonal(input.copy(), diagonal)


@MatrixSetDiag.shape_rule
def _set_diag_shape(input: Tensor, diagonal: Tensor) -> Dims:
    shape = dims.merge(_diagonal_sizes(input.dims), dims.at_least(diagonal.dims, 1))
    return dims.merge(input.dims, shape and (*shape[:-1], None, None))


@MatrixSetDiag.gradient
def _set_diag_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    diagonal = op.inputs[1]
    shape = diagonal.dims if dims.is_known(diagonal.dims) else shaping.shape(diagonal)
    return matrix_set_diag(grad, filling.zeros(shape, grad.dtype.base_dtype)), matrix_diag_part(grad)


def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of each matrix's main diagonal."""
    with defaults.name_scope(name, "Trace", [x]) as scope:
        return reductions.reduce_sum(matrix_diag_part(convert(x, name="x")), [-1], name=scope)


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike = None,
    batch_shape: TensorLike = None,
    dtype: DType = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them."""
    with defaults.name_scope(name, "eye", [num_rows, num_columns, batch_shape]):
        sizes = [num_rows, num_rows if num_columns is None else num_columns]
        batch_shape = [] if batch_shape is None else batch_shape
        if any(isinstance(one, Operand) for one in (*sizes, batch_shape)):
            length, is_square = arithmetic.minimum(*sizes), num_columns is None
            batch = convert(batch_shape, dtypes.int32, "shape")
            diagonal_shape: Any = joining.concat([batch, [length]], 0)
            shape: Any = None if is_square else joining.concat([batch, sizes], 0)
        else:
            sizes = [int(size) for size in sizes]
            diagonal_shape = [*batch_shape, min(sizes)]
            shape = [*batch_shape, *sizes]
            is_square = len(set(sizes)) == 1
        ones = filling.ones(diagonal_shape, dtype)
        return matrix_diag(ones) if is_square else matrix_set_diag(filling.zeros(shape, dtype), ones)


@op(Tindex=INDICES.defaulting(dtypes.int64), outputs="band", shape=same_shape)
def MatrixBandPart(input: Array[T], num_lower: Scalar[Tindex], num_upper: Scalar[Tindex]) -> Array[T]:
    """Zeroes all but so many diagonals below and above the main one. A negative number keeps all."""
    dims.at_least(input.shape, 2)
    rows, columns = input.shape[-2:]
    require(num_lower <= rows and num_upper <= columns, f"the band is wider than a {rows}x{columns} matrix")
    offsets = np.arange(columns) - np.arange(rows)[:, None]
    is_kept = ((num_lower < 0) | (-offsets <= num_lower)) & ((num_upper < 0) | (offsets <= num_upper))
    return np.where(is_kept, input, _zeros((), input.dtype))


matrix_band_part = MatrixBandPart.function


@MatrixBandPart.gradient
def _band_part_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    return MatrixBandPart(grad, *op.inputs[1:]), None, None
