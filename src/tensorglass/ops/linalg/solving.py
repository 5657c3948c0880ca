"""Inverses, determinants, and systems of linear equations."""

from __future__ import annotations

import functools
import math

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INEXACT, Array, Scalar, T, float64
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.linalg import decompositions, diagonals, matrices
from tensorglass.ops.math import casts, reductions, transcendental
from tensorglass.ops.math.matmul import matmul

Pair = tuple[Tensor, Tensor]

_SINGULAR = "Input is not invertible."


@op(T=INEXACT, shape=matrices.square_shape)
def MatrixInverse(input: Array[T], *, adjoint: bool = False) -> Array[T]:
    """The inverse of each matrix, or of its adjoint."""
    identity = np.eye(matrices.squares(input).shape[-1], dtype=input.dtype)
    return MatrixSolve.kernel(input, np.broadcast_to(identity, input.shape), adjoint=adjoint)


matrix_inverse = MatrixInverse.function


@MatrixInverse.gradient
def _inverse_gradient(op: Operation, grad: Tensor) -> Tensor:
    inverse = op.outputs[0]
    input_grad = -matmul(inverse, matmul(grad, inverse, adjoint_b=True), adjoint_a=True)
    return matrices.adjoint(input_grad) if op.attrs["adjoint"] else input_grad


# Determinants


def _batch_shape(input: Tensor) -> Dims:
    return matrices.split_square(input.dims)[0]


@op(T=INEXACT, shape=_batch_shape)
def MatrixDeterminant(input: Array[T]) -> Array[T]:
    """The determinant of each matrix."""
    return np.linalg.det(matrices.squares(input))


matrix_determinant = MatrixDeterminant.function


def _times_inverse_adjoint(factors: Tensor, input: Tensor) -> Tensor:
    return factors[..., None, None] * MatrixInverse(input, adjoint=True)


@MatrixDeterminant.gradient
def _determinant_gradient(op: Operation, grad: Tensor) -> Tensor:
    inverse, determinant = MatrixInverse(op.inputs[0], adjoint=True), op.outputs[0]
    factors = grad * casts.conj(determinant)
    return shaping.reshape(factors, joining.concat([shaping.shape(determinant), [1, 1]], 0)) * inverse


@op(T=INEXACT, outputs="sign log_abs_determinant")
def LogMatrixDeterminant(input: Array[T]) -> tuple[Array[T], Array[T]]:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return np.linalg.slogdet(matrices.squares(input))


slogdet = LogMatrixDeterminant.function


@LogMatrixDeterminant.shape_rule
def _two_batch_shapes(input: Tensor) -> list[Dims]:
    return [_batch_shape(input)] * 2


@LogMatrixDeterminant.gradient
def _log_determinant_gradient(op: Operation, sign_grad: Tensor, grad: Tensor) -> Tensor:
    return _times_inverse_adjoint(grad, op.inputs[0])


def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each positive definite matrix."""
    with defaults.name_scope(name, "logdet", [matrix]):
        diagonal = casts.real(diagonals.matrix_diag_part(decompositions.cholesky(matrix)))
        return 2.0 * reductions.reduce_sum(transcendental.log(diagonal), [-1])


# Systems of equations


def _solution_sizes(matrix: Dims, rhs: Dims) -> Dims:
    (batch, rows, columns), (rhs_batch, rhs_rows, count) = matrices.split(matrix), matrices.split(rhs)
    dims.merge_size(rows, rhs_rows)
    return matrices.joined(dims.merge(batch, rhs_batch), columns, count)


def _square_solution_shape(matrix: Tensor, rhs: Tensor) -> Dims:
    return dims.merge(_solution_sizes(matrices.square_shape(matrix), rhs.dims), rhs.dims)


@op(T=INEXACT, shape=_square_solution_shape)
def MatrixSolve(matrix: Array[T], rhs: Array[T], *, adjoint: bool = False) -> Array[T]:
    """The x for which `matrix @ x == rhs`; on request, with the matrix's adjoint instead."""
    _solution_sizes(matrix.shape, rhs.shape)
    matrix = matrices.squares(matrix)
    try:
        return np.linalg.solve(matrices.hermitian(matrix) if adjoint else matrix, matrices.widened(rhs))
    except np.linalg.LinAlgError:
        raise ValueError(_SINGULAR) from None


matrix_solve = MatrixSolve.function


def _matrix_gradient(op: Operation, rhs_grad: Tensor) -> Tensor:
    left, right = (op.outputs[0], rhs_grad) if op.attrs["adjoint"] else (rhs_grad, op.outputs[0])
    return -matmul(left, right, adjoint_b=True)


@MatrixSolve.gradient
def _solve_gradient(op: Operation, grad: Tensor) -> Pair:
    rhs_grad = MatrixSolve(op.inputs[0], grad, not op.attrs["adjoint"])
    return _matrix_gradient(op, rhs_grad), rhs_grad


def _substitute_together(matrix: np.ndarray, rhs: np.ndarray, is_lower: bool) -> np.ndarray:
    """Substitution in many small systems, a row of all of them at a time."""
    solution, size = np.empty_like(rhs), matrix.shape[-1]
    for row in range(size) if is_lower else reversed(range(size)):
        known = slice(0, row) if is_lower else slice(row + 1, size)
        total = np.einsum("...j,...jk->...k", matrix[..., row, known], solution[..., known, :])
        solution[..., row, :] = (rhs[..., row, :] - total) / matrix[..., row, row, None]
    return solution


@op(T=INEXACT, shape=_square_solution_shape)
def MatrixTriangularSolve(
    matrix: Array[T], rhs: Array[T], *, lower: bool = True, adjoint: bool = False
) -> Array[T]:
    """MatrixSolve by substitution, which reads only the lower or the upper triangle."""
    from scipy.linalg import solve_triangular

    _solution_sizes(matrix.shape, rhs.shape)
    matrix = matrices.squares(matrix)
    require(not rhs.size or matrix.diagonal(0, -2, -1).all(), _SINGULAR)
    if math.prod(matrix.shape[:-2]) > matrix.shape[-1]:
        triangle = matrix.swapaxes(-1, -2).conj() if adjoint else matrix
        return _substitute_together(triangle, matrices.widened(rhs), lower != adjoint)
    solve = functools.partial(
        solve_triangular, trans="C" if adjoint else "N", lower=lower, check_finite=False
    )
    return matrices.each(solve, rhs, matrix, matrices.widened(rhs))


matrix_triangular_solve = MatrixTriangularSolve.function


@MatrixTriangularSolve.gradient
def _triangular_solve_gradient(op: Operation, grad: Tensor) -> Pair:
    rhs_grad = MatrixTriangularSolve(op.inputs[0], grad, op.attrs["lower"], not op.attrs["adjoint"])
    triangle = (-1, 0) if op.attrs["lower"] else (0, -1)
    return diagonals.matrix_band_part(_matrix_gradient(op, rhs_grad), *triangle), rhs_grad


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """The x for which `matrix @ x == rhs`, given the matrix's Cholesky factor."""
    with defaults.name_scope(name, "cholesky_solve", [chol, rhs]):
        return MatrixTriangularSolve(chol, MatrixTriangularSolve(chol, rhs), adjoint=True)


# Least squares


def matrix_solve_ls(
    matrix: TensorLike,
    rhs: TensorLike,
    l2_regularizer: TensorLike = 0.0,
    fast: bool = True,
    name: str | None = None,
) -> Tensor:
    """The x that minimises |matrix @ x - rhs|² + l2_regularizer * |x|².

    `fast` solves the normal equations. Without it the matrix may lack full rank, and there is no regularizer.
    """
    with defaults.name_scope(name, "matrix_solve_ls", [matrix, rhs, l2_regularizer]) as scope:
        weight = casts.cast(convert(l2_regularizer, preferred_dtype=dtypes.float64), dtypes.float64)
        return MatrixSolveLs(matrix, rhs, weight, fast, scope)


@op(T=INEXACT)
def MatrixSolveLs(
    matrix: Array[T], rhs: Array[T], l2_regularizer: Scalar[float64], *, fast: bool = True
) -> Array[T]:
    """The least-squares solution or, where there are many, the smallest."""
    _solution_sizes(matrix.shape, rhs.shape)
    require(l2_regularizer >= 0, "l2_regularizer must not be negative")
    matrix, rhs = matrices.widened(matrix), matrices.widened(rhs)
    if not fast:
        return np.linalg.pinv(matrix, np.finfo(matrix.dtype).eps * max(matrix.shape[-2:])) @ rhs
    adjoint, is_tall = matrices.hermitian(matrix), matrix.shape[-2] >= matrix.shape[-1]
    gram = adjoint @ matrix if is_tall else matrix @ adjoint
    gram = gram + l2_regularizer * np.eye(gram.shape[-1])
    return MatrixSolve.kernel(gram, adjoint @ rhs) if is_tall else adjoint @ MatrixSolve.kernel(gram, rhs)


@MatrixSolveLs.shape_rule
def _least_squares_shape(matrix: Tensor, rhs: Tensor, l2_regularizer: Tensor) -> Dims:
    dims.with_rank(l2_regularizer.dims, 0)
    return _solution_sizes(matrix.dims, rhs.dims)


@MatrixSolveLs.gradient
def _least_squares_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor, None]:
    """Differentiates the normal equations, of a tall matrix's columns or of a wide one's rows."""
    from tensorglass.ops.control.cond import smart_cond

    if not op.attrs["fast"]:
        raise ValueError("matrix_solve_ls has a gradient only with fast=True")
    (a, b, weight), x = op.inputs, op.outputs[0]
    a_adjoint = matrices.adjoint(a)
    b_grad = MatrixSolveLs(a_adjoint, grad, weight)

    def gram_solve(gram: Tensor, rhs: Tensor) -> Tensor:
        damped = diagonals.matrix_diag_part(gram) + casts.cast(weight, gram.dtype)
        return MatrixSolve(diagonals.matrix_set_diag(gram, damped), rhs)

    def tall() -> Tensor:
        return matmul(b - a @ x, gram_solve(a_adjoint @ a, grad), adjoint_b=True)

    def wide() -> Tensor:
        return matmul(gram_solve(a @ a_adjoint, b), grad - a_adjoint @ b_grad, adjoint_b=True)

    _, rows, columns = matrices.split(a.dims)
    is_tall = (
        shaping.shape(a)[-2] >= shaping.shape(a)[-1] if rows is None or columns is None else rows >= columns
    )
    return smart_cond(is_tall, tall, wide) - matmul(b_grad, x, adjoint_b=True), b_grad, None
