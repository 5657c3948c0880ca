"""Any range of a matrix's diagonals, packed as rows: the highest first, the shorter ones padded."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Scalar, T, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling

# The side of its row that a short diagonal lies on: for those above the main one, and for those below.
Alignment = Literal["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]


def _offsets(k: np.ndarray) -> tuple[int, int]:
    require(k.ndim <= 1 and k.size in (1, 2), "k must be one offset, or the lowest and the highest")
    low, high = int(k.flat[0]), int(k.flat[-1])
    require(low <= high, f"the offsets {low} and {high} are in the wrong order")
    return low, high


def _packed_sizes(shape: Sizes, k: np.ndarray) -> Sizes:
    (low, high), (rows, columns) = _offsets(k), shape[-2:]
    length = None
    if rows is not None and columns is not None:
        require(
            all(-rows < d < columns or d == 0 for d in (low, high)),
            f"a {rows}x{columns} matrix has no offset {low if low == high else [low, high]}",
        )
        length = min(rows + min(high, 0), columns - max(low, 0))
    return (*shape[:-2], *([] if low == high else [high - low + 1]), length)


def _places(shape: Sizes, k: np.ndarray, align: str) -> tuple[Any, Any]:
    """Where the band's elements are, as an index into the matrices and as one into the packed rows."""
    (low, high), (rows, columns) = _offsets(k), shape[-2:]
    offsets = np.arange(columns) - np.arange(rows)[:, None]
    row, column = np.nonzero((low <= offsets) & (offsets <= high))
    offset, (above, below) = column - row, align.split("_")
    slack = _packed_sizes(shape, k)[-1] - np.minimum(
        rows + np.minimum(offset, 0), columns - np.maximum(offset, 0)
    )
    position = np.minimum(row, column) + slack * np.where(offset >= 0, above == "RIGHT", below == "RIGHT")
    return (..., row, column), (..., position) if low == high else (..., high - offset, position)


def _matrix_sizes(packed: Sizes, k: np.ndarray, rows: int, columns: int) -> Sizes:
    """A size given as -1 is the least that fits; if both are, the matrices are square."""
    low, high = _offsets(k)
    dims.at_least(packed, 1 if low == high else 2)
    batch = packed[: -1 if low == high else -2]
    if packed[-1] is None:
        return (*batch, *(None if size == -1 else size for size in (rows, columns)))
    least = packed[-1] - min(high, 0), packed[-1] + max(low, 0)
    defaults = (max(least),) * 2 if rows == columns == -1 else least
    shape = (*batch, *(default if size == -1 else size for size, default in zip((rows, columns), defaults)))
    dims.merge(_packed_sizes(shape, k), packed)
    return shape


def _unpacked_shape(
    diagonal: Tensor, k: Tensor, num_rows: Tensor, num_cols: Tensor, padding_value: Tensor
) -> Dims:
    offsets, rows, columns = map(known_value, (k, num_rows, num_cols))
    if diagonal.dims is None or offsets is None or rows is None or columns is None:
        return None
    return _matrix_sizes(diagonal.dims, offsets, int(rows), int(columns))


def _packed_shape(input: Tensor, k: Tensor, padding_value: Tensor) -> Dims:
    shape, offsets = dims.at_least(input.dims, 2), known_value(k)
    return None if shape is None or offsets is None else _packed_sizes(shape, offsets)


@op(shape=_unpacked_shape)
def MatrixDiagV3(
    diagonal: Array[T],
    k: Array[int32],
    num_rows: Scalar[int32],
    num_cols: Scalar[int32],
    padding_value: Scalar[T],
    *,
    align: Alignment = "RIGHT_LEFT",
) -> Array[T]:
    """Matrices with the given band, and `padding_value` elsewhere."""
    shape = _matrix_sizes(diagonal.shape, k, int(num_rows), int(num_cols))
    return MatrixSetDiagV3.kernel(np.broadcast_to(padding_value, shape), diagonal, k, align=align)


@op(shape=_unpacked_shape, variant_of=MatrixDiagV3)
def MatrixDiagV2(
    diagonal: Array[T],
    k: Array[int32],
    num_rows: Scalar[int32],
    num_cols: Scalar[int32],
    padding_value: Scalar[T],
) -> Array[T]:
    """MatrixDiagV3, with every diagonal at the left of its row."""
    return MatrixDiagV3.kernel(diagonal, k, num_rows, num_cols, padding_value, align="LEFT_LEFT")


@op(outputs="diagonal", shape=_packed_shape)
def MatrixDiagPartV3(
    input: Array[T], k: Array[int32], padding_value: Scalar[T], *, align: Alignment = "RIGHT_LEFT"
) -> Array[T]:
    """The band of each matrix."""
    dims.at_least(input.shape, 2)
    packed = np.full(_packed_sizes(input.shape, k), padding_value, input.dtype)
    in_matrices, in_packed = _places(input.shape, k, align)
    packed[in_packed] = input[in_matrices]
    return packed


@op(outputs="diagonal", shape=_packed_shape, variant_of=MatrixDiagPartV3)
def MatrixDiagPartV2(input: Array[T], k: Array[int32], padding_value: Scalar[T]) -> Array[T]:
    """MatrixDiagPartV3, with every diagonal at the left of its row."""
    return MatrixDiagPartV3.kernel(input, k, padding_value, align="LEFT_LEFT")


@op(shape=same_shape)
def MatrixSetDiagV3(
    input: Array[T], diagonal: Array[T], k: Array[int32], *, align: Alignment = "RIGHT_LEFT"
) -> Array[T]:
    """The matrices with a new band."""
    dims.at_least(input.shape, 2)
    dims.merge(_packed_sizes(input.shape, k), diagonal.shape)
    matrices, (in_matrices, in_packed) = input.copy(), _places(input.shape, k, align)
    matrices[in_matrices] = diagonal[in_packed]
    return matrices


@op(shape=same_shape, variant_of=MatrixSetDiagV3)
def MatrixSetDiagV2(input: Array[T], diagonal: Array[T], k: Array[int32]) -> Array[T]:
    """MatrixSetDiagV3, with every diagonal at the left of its row."""
    return MatrixSetDiagV3.kernel(input, diagonal, k, align="LEFT_LEFT")


def _alignment(op: Operation) -> str:
    return op.attrs.get("align", "LEFT_LEFT")


@MatrixDiagV2.gradient
@MatrixDiagV3.gradient
def _unpacking_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    return [MatrixDiagPartV3(grad, op.inputs[1], 0, _alignment(op)), None, None, None, None]


@MatrixDiagPartV2.gradient
@MatrixDiagPartV3.gradient
def _packing_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    return [MatrixSetDiagV3(filling.zeros_like(op.inputs[0]), grad, op.inputs[1], _alignment(op)), None, None]


@MatrixSetDiagV2.gradient
@MatrixSetDiagV3.gradient
def _setting_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    _, diagonal, k = op.inputs
    outside = MatrixSetDiagV3(grad, filling.zeros_like(diagonal), k, _alignment(op))
    return [outside, MatrixDiagPartV3(grad, k, 0, _alignment(op)), None]
