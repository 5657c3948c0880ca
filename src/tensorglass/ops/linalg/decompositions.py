"""Factoring matrices: Cholesky, LU, QR, eigenvectors and singular values."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims, Size
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDICES, INEXACT, Array, T, output_idx_type
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling
from tensorglass.ops.linalg import diagonals, matrices, solving
from tensorglass.ops.linalg.matrices import adjoint, joined
from tensorglass.ops.math import arithmetic, casts
from tensorglass.ops.math.matmul import matmul


def _lesser(rows: Size, columns: Size) -> Size:
    return None if rows is None or columns is None else min(rows, columns)


def _lower_half(matrix: Tensor) -> Tensor:
    """The lower triangle, with half of the diagonal."""
    halved = diagonals.matrix_set_diag(matrix, 0.5 * diagonals.matrix_diag_part(matrix))
    return diagonals.matrix_band_part(halved, -1, 0)


def _inverse_gaps(values: Tensor) -> Tensor:
    """1 / (values[j] - values[i]) at [i, j], and 0 on the diagonal."""
    gaps = values[..., None, :] - values[..., None]
    ones = filling.ones_like(values)
    return diagonals.matrix_set_diag(arithmetic.reciprocal(diagonals.matrix_set_diag(gaps, ones)), 0 * ones)


@op(T=INEXACT, shape=matrices.square_shape)
def Cholesky(input: Array[T]) -> Array[T]:
    """The lower triangular L for which L Lᴴ is the input, of which only the lower triangle is read."""
    try:
        return np.linalg.cholesky(matrices.squares(input))
    except np.linalg.LinAlgError:
        raise ValueError(
            "Cholesky decomposition was not successful: a matrix is not positive definite"
        ) from None


cholesky = Cholesky.function


@Cholesky.gradient
def _cholesky_gradient(op: Operation, grad: Tensor) -> Tensor:
    """Murray, "Differentiation of the Cholesky decomposition" (2016), made symmetric."""
    factor = op.outputs[0]
    inner = _lower_half(matmul(factor, grad, adjoint_a=True))
    left = solving.matrix_triangular_solve(factor, inner, adjoint=True)
    both = solving.matrix_triangular_solve(factor, adjoint(left), adjoint=True)
    return 0.5 * (both + adjoint(both))


@op(T=FLOATS, shape=matrices.square_shape)
def CholeskyGrad(l: Array[T], grad: Array[T]) -> Array[T]:  # noqa: E741
    """The gradient of Cholesky as one op, which old graphs have."""
    dims.merge(l.shape, grad.shape)
    factor = np.tril(matrices.squares(l))
    inverse = np.linalg.inv(factor)
    inner = np.tril(matrices.hermitian(factor) @ np.tril(grad)) * (1 - np.eye(l.shape[-1]) / 2)
    both = matrices.hermitian(inverse) @ inner @ inverse
    return (both + matrices.hermitian(both)) / 2


@op(T=INEXACT, output_idx_type=INDICES, outputs="lu p")
def Lu(input: Array[T], *, output_idx_type: DType = dtypes.int32) -> tuple[Array[T], Array[output_idx_type]]:
    """L and U, packed in one matrix without L's diagonal of ones, and the order p with L U = input[p]."""
    from scipy import linalg

    if not matrices.squares(input).size:
        return np.zeros_like(input), np.zeros(input.shape[:-1])
    places, lower, upper = linalg.lu(matrices.widened(input), check_finite=False, p_indices=True)
    require(upper.diagonal(0, -2, -1).all(), "Input is not invertible.")
    return np.tril(lower, -1) + upper, np.argsort(places)


lu = Lu.function


@Lu.shape_rule
def _lu_shapes(input: Tensor) -> list[Dims]:
    batch, order = matrices.split_square(input.dims)
    return [joined(batch, order, order), joined(batch, order)]


@op(T=INEXACT, outputs="q r")
def Qr(input: Array[T], *, full_matrices: bool = False) -> tuple[Array[T], Array[T]]:
    """Orthonormal Q and upper triangular R, whose product is the input."""
    dims.at_least(input.shape, 2)
    return np.linalg.qr(matrices.widened(input), "complete" if full_matrices else "reduced")


qr = Qr.function


@Qr.shape_rule
def _qr_shapes(input: Tensor, *, full_matrices: bool) -> list[Dims]:
    batch, rows, columns = matrices.split(input.dims)
    inner = rows if full_matrices else _lesser(rows, columns)
    return [joined(batch, rows, inner), joined(batch, inner, columns)]


@Qr.gradient
def _qr_gradient(op: Operation, q_grad: Tensor, r_grad: Tensor) -> Tensor:
    """Seeger et al., "Auto-differentiating linear algebra" (2017)."""
    q, r = op.outputs
    _, rows, columns = matrices.split(r.dims)
    if q.dtype.is_complex or rows is None or rows != columns:
        raise NotImplementedError("Qr has a gradient only for real matrices whose R is known to be square")
    middle = _lower_half(matmul(r, r_grad, adjoint_b=True) - matmul(q_grad, q, adjoint_a=True))
    return adjoint(
        solving.matrix_triangular_solve(r, adjoint(q_grad + q @ (middle + adjoint(middle))), lower=False)
    )


def self_adjoint_eig(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The eigenvalues of Hermitian matrices, in rising order, and the eigenvectors as columns."""
    values, vectors = SelfAdjointEigV2(tensor, True, name)
    return values, vectors


def self_adjoint_eigvals(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues of Hermitian matrices, in rising order."""
    return SelfAdjointEigV2(tensor, False, name).e


@op(T=INEXACT, outputs="e v")
def SelfAdjointEigV2(input: Array[T], *, compute_v: bool = True) -> tuple[Array[T], Array[T]]:
    """Eigenvalues and, on request, eigenvectors. Only the lower triangle is read."""
    input = matrices.squares(input)
    return np.linalg.eigh(input) if compute_v else (np.linalg.eigvalsh(input), np.zeros(0))


@SelfAdjointEigV2.shape_rule
def _eigen_shapes(input: Tensor, *, compute_v: bool) -> list[Dims]:
    batch, order = matrices.split_square(input.dims)
    return [joined(batch, order), joined(batch, order, order) if compute_v else (0,)]


@SelfAdjointEigV2.gradient
def _eigen_gradient(op: Operation, e_grad: Tensor, v_grad: Tensor) -> Tensor:
    """Giles, "An extended collection of matrix derivative results" (2008), folded into the lower triangle."""
    values, vectors = op.outputs if op.attrs["compute_v"] else SelfAdjointEigV2(op.inputs[0])
    middle = diagonals.matrix_diag(e_grad)
    if op.attrs["compute_v"]:
        middle += _inverse_gaps(values) * matmul(vectors, v_grad, adjoint_a=True)
    whole = vectors @ matmul(middle, vectors, adjoint_b=True)
    return _lower_half(whole + adjoint(whole))


def svd(
    tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    """The singular values s, in falling order, and on request u and v, with `tensor = u diag(s) vᴴ`."""
    s, u, v = Svd(tensor, compute_uv, full_matrices, name)
    return (casts.real(s), u, v) if compute_uv else casts.real(s)


@op(T=INEXACT, outputs="s u v")
def Svd(
    input: Array[T], *, compute_uv: bool = True, full_matrices: bool = False
) -> tuple[Array[T], Array[T], Array[T]]:
    """The singular value decomposition. A matrix that is not finite gives NaN."""
    dims.at_least(input.shape, 2)
    is_finite = np.isfinite(input).all((-2, -1))[..., None]
    input, poison = np.where(is_finite[..., None], matrices.widened(input), 0), np.where(is_finite, 1, np.nan)
    if not compute_uv:
        return np.linalg.svd(input, compute_uv=False) * poison, np.zeros(0), np.zeros(0)
    u, s, v_adjoint = np.linalg.svd(input, full_matrices)
    return s * poison, u * poison[..., None], matrices.hermitian(v_adjoint) * poison[..., None]


@Svd.shape_rule
def _svd_shapes(input: Tensor, *, compute_uv: bool, full_matrices: bool) -> list[Dims]:
    batch, rows, columns = matrices.split(input.dims)
    count = _lesser(rows, columns)
    bases = [
        joined(batch, size, size if full_matrices else count) if compute_uv else (0,)
        for size in (rows, columns)
    ]
    return [joined(batch, count), *bases]


@Svd.gradient
def _svd_gradient(op: Operation, s_grad: Tensor, u_grad: Tensor, v_grad: Tensor) -> Tensor:
    """Townsend, "Differentiating the singular value decomposition" (2016)."""
    if not op.attrs["compute_uv"]:
        _, u, v = Svd(op.inputs[0])
        return matmul(u * s_grad[..., None, :], v, adjoint_b=True)
    (s, u, v), (_, rows, columns) = op.outputs, matrices.split(op.inputs[0].dims)
    if s.dtype.is_complex or rows is None or columns is None:
        raise NotImplementedError("singular vectors have a gradient only for real matrices of known size")
    if op.attrs["full_matrices"] and rows != columns:
        if abs(rows - columns) > 1:
            raise NotImplementedError(
                "with full_matrices the extra singular vectors are arbitrary: no gradient"
            )
        u, u_grad = _thin(u, u_grad, min(rows, columns))
        v, v_grad = _thin(v, v_grad, min(rows, columns))
    gaps, across, down = _inverse_gaps(arithmetic.square(s)), s[..., None, :], s[..., None]
    u_turn, v_turn = matmul(u, u_grad, adjoint_a=True), matmul(v, v_grad, adjoint_a=True)
    middle = gaps * ((u_turn - adjoint(u_turn)) * across + down * (v_turn - adjoint(v_turn)))
    total = matmul(u @ (middle + diagonals.matrix_diag(s_grad)), v, adjoint_b=True)
    if rows > columns:
        total += matmul((u_grad - u @ u_turn) / across, v, adjoint_b=True)
    if rows < columns:
        total += matmul(u / across, v_grad - v @ v_turn, adjoint_b=True)
    return total


def _thin(basis: Tensor, grad: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The first vectors of a basis, and their gradient. The rest add to it, as they must stay orthogonal."""
    first, rest = basis[..., :count], basis[..., count:]
    return first, grad[..., :count] - rest @ matmul(grad[..., count:], first, adjoint_a=True)
