"""Tridiagonal matrices, held as three diagonals of equal length: above, on and below the main one.

The last element of the first and the first element of the last are padding.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INEXACT, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.linalg import bands, matrices
from tensorglass.ops.math import casts, reductions


def _compact(diagonals: Any, form: str) -> Tensor:
    """The three diagonals along the next-to-last axis."""
    if form == "compact":
        compact = convert(diagonals)
        dims.merge_size(matrices.split(compact.dims)[1], 3)
        return compact
    if form == "matrix":
        matrix = convert(diagonals)
        if matrices.split_square(matrix.dims)[1] == 1:
            return joining.concat([matrix] * 3, -2)
        return bands.MatrixDiagPartV3(matrix, (-1, 1), 0, "LEFT_RIGHT")
    require(form == "sequence", f"diagonals_format is 'compact', 'sequence' or 'matrix', not {form!r}")
    require(
        isinstance(diagonals, (list, tuple)) and len(diagonals) == 3, "a sequence must hold three diagonals"
    )
    above, main, below = map(convert, diagonals)
    order, padding = dims.size(main.dims, -1), filling.zeros_like(main[..., :1])
    if order and dims.size(above.dims, -1) == order - 1:
        above = joining.concat([above, padding], -1)
    if order and dims.size(below.dims, -1) == order - 1:
        below = joining.concat([padding, below], -1)
    return joining.stack([above, main, below], -2)


def _shifted(rows: Tensor, up: bool) -> Tensor:
    zeros = filling.zeros_like(rows[..., :1, :])
    return joining.concat([rows[..., 1:, :], zeros] if up else [zeros, rows[..., :-1, :]], -2)


def _adjoint(above: Tensor, main: Tensor, below: Tensor) -> list[Tensor]:
    """The diagonals of the conjugate transpose, from and as matrices of one row."""
    above, below = (matrices.adjoint(row) for row in (above, below))
    flipped = [
        shaping.matrix_transpose(_shifted(column, up)) for column, up in ((below, True), (above, False))
    ]
    return [flipped[0], casts.conj(main), flipped[1]]


def _diagonal_gradients(grad: Tensor, x: Tensor) -> list[Tensor]:
    """The three diagonals of grad @ xᴴ."""
    x = casts.conj(x)
    return [
        reductions.reduce_sum(grad * rows, -1)[..., None, :]
        for rows in (_shifted(x, True), x, _shifted(x, False))
    ]


def tridiagonal_matmul(
    diagonals: Any, rhs: TensorLike, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    """The product of tridiagonal matrices and dense ones."""
    return TridiagonalMatMul(*joining.split(_compact(diagonals, diagonals_format), 3, -2), rhs, name)


def _check_rows(diagonals: Dims, count: int, rhs: Dims) -> Dims:
    batch, order, _ = matrices.split(rhs)
    dims.merge(dims.at_least(diagonals, 2), matrices.joined(batch, count, order))
    return rhs


@op(T=INEXACT)
def TridiagonalMatMul(superdiag: Array[T], maindiag: Array[T], subdiag: Array[T], rhs: Array[T]) -> Array[T]:
    """The product with `rhs`, given each diagonal as a matrix of one row."""
    for diagonal in (superdiag, maindiag, subdiag):
        _check_rows(diagonal.shape, 1, rhs.shape)
    product = maindiag[..., 0, :, None] * rhs
    product[..., :-1, :] += superdiag[..., 0, :-1, None] * rhs[..., 1:, :]
    product[..., 1:, :] += subdiag[..., 0, 1:, None] * rhs[..., :-1, :]
    return product


@TridiagonalMatMul.shape_rule
def _product_shape(superdiag: Tensor, maindiag: Tensor, subdiag: Tensor, rhs: Tensor) -> Dims:
    return _check_rows(dims.merge(dims.merge(superdiag.dims, maindiag.dims), subdiag.dims), 1, rhs.dims)


@TridiagonalMatMul.gradient
def _product_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    return [*_diagonal_gradients(grad, op.inputs[3]), TridiagonalMatMul(*_adjoint(*op.inputs[:3]), grad)]


def tridiagonal_solve(
    diagonals: Any,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> Tensor:
    """The solutions of tridiagonal systems. `rhs` holds a vector or a matrix for each."""
    with defaults.name_scope(name, "tridiagonal_solve", [diagonals, rhs]):
        compact, rhs = _compact(diagonals, diagonals_format), convert(rhs)
        rhs = casts.conj(rhs) if conjugate_rhs else rhs
        if compact.dims is not None and dims.rank(rhs.dims) == len(compact.dims) - 1:
            return TridiagonalSolve(compact, rhs[..., None], partial_pivoting)[..., 0]
        return TridiagonalSolve(
            compact, shaping.matrix_transpose(rhs) if transpose_rhs else rhs, partial_pivoting
        )


@op(T=INEXACT)
def TridiagonalSolve(diagonals: Array[T], rhs: Array[T], *, partial_pivoting: bool = True) -> Array[T]:
    """The x for which `matrix @ x == rhs`. LAPACK always pivots, which is never less accurate."""
    from scipy import linalg

    def solve(three: np.ndarray, columns: np.ndarray) -> np.ndarray:
        require(len(columns) > 1 or three[1, 0], "Input is not invertible.")
        banded = np.stack([np.roll(three[0], 1), three[1], np.roll(three[2], -1)])
        return linalg.solve_banded((1, 1), banded, columns, check_finite=False)

    _check_rows(diagonals.shape, 3, rhs.shape)
    return matrices.each(solve, rhs, diagonals, rhs)


@TridiagonalSolve.shape_rule
def _solution_shape(diagonals: Tensor, rhs: Tensor) -> Dims:
    return _check_rows(diagonals.dims, 3, rhs.dims)


@TridiagonalSolve.gradient
def _solution_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    rhs_grad = TridiagonalSolve(joining.concat(_adjoint(*joining.split(op.inputs[0], 3, -2)), -2), grad)
    return -joining.concat(_diagonal_gradients(rhs_grad, op.outputs[0]), -2), rhs_grad
