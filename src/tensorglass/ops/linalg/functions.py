"""Functions of whole matrices: exponential, logarithm, square root, rank and pseudo-inverse."""

from __future__ import annotations

import warnings

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.notation import COMPLEX, INEXACT, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.linalg import decompositions, matrices
from tensorglass.ops.math import casts, logic, reductions
from tensorglass.ops.math.matmul import matmul


def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """The exponential of each matrix."""
    return MatrixExponential(input, name or "matrix_exponential")


@op(T=INEXACT, shape=matrices.square_shape)
def MatrixExponential(input: Array[T]) -> Array[T]:
    """The sum of Aⁿ / n! over all n."""
    from scipy import linalg

    return matrices.each(linalg.expm, input, matrices.squares(input))


@op(T=COMPLEX, shape=matrices.square_shape)
def MatrixLogarithm(input: Array[T]) -> Array[T]:
    """The principal inverse of MatrixExponential."""
    from scipy import linalg

    return matrices.each(linalg.logm, input, matrices.squares(input).astype(np.complex128))


@op(T=INEXACT, shape=matrices.square_shape)
def MatrixSquareRoot(input: Array[T]) -> Array[T]:
    """The principal root: the matrix whose square is the input. NaN if a real matrix has no real one."""
    from scipy import linalg

    def root(matrix: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=linalg.LinAlgWarning):
            found = linalg.sqrtm(matrix)
        return found if input.dtype.kind == "c" else np.where(np.isclose(found.imag, 0), found.real, np.nan)

    return matrices.each(root, input, matrices.squares(input))


logm = MatrixLogarithm.function
sqrtm = MatrixSquareRoot.function


@MatrixExponential.gradient
@MatrixSquareRoot.gradient
def _matrix_function_gradient(op: Operation, grad: Tensor) -> Tensor:
    """f([[A, E], [0, A]]) holds f's derivative along E at its top right (Mathias, 1996)."""
    a = matrices.adjoint(op.inputs[0])
    blocks = joining.concat(
        [joining.concat([a, grad], -1), joining.concat([filling.zeros_like(a), a], -1)], -2
    )
    whole = (MatrixExponential if op.type == "MatrixExponential" else MatrixSquareRoot)(blocks)
    return joining.split(joining.split(whole, 2, -2)[0], 2, -1)[1]


def _real_matrices(a: TensorLike, validate_args: bool) -> Tensor:
    a = convert(a, name="a", preferred_dtype=dtypes.float32)
    if not a.dtype.is_floating:
        raise TypeError(f"a must hold real floats, not {a.dtype.name}")
    if dims.at_least(a.dims, 2) is None and validate_args:
        return core.with_dependencies([checks.assert_rank_at_least(a, 2)], a)
    return a


def _rounding_level(a: Tensor) -> Tensor:
    """The relative error to expect of a's singular values."""
    return np.finfo(a.dtype.numpy).eps * casts.cast(reductions.reduce_max(shaping.shape(a)[-2:]), a.dtype)


def matrix_rank(
    a: TensorLike, tol: TensorLike = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """How many singular values exceed `tol`, which defaults to their rounding error."""
    with defaults.name_scope(name or "matrix_rank"):
        a = _real_matrices(a, validate_args)
        values = decompositions.svd(a, compute_uv=False)
        if tol is None:
            tol = _rounding_level(a) * reductions.reduce_max(values, -1, keepdims=True)
        return reductions.reduce_sum(casts.cast(values > tol, dtypes.int32), -1)


def pinv(
    a: TensorLike, rcond: TensorLike = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    with defaults.name_scope(name or "pinv"):
        a = _real_matrices(a, validate_args)
        rcond = 10 * _rounding_level(a) if rcond is None else convert(rcond, a.dtype.base_dtype, "rcond")
        values, u, v = decompositions.svd(a)
        cutoff = rcond * reductions.reduce_max(values, -1)
        values = logic.SelectV2(values > cutoff[..., None], values, np.inf)
        return matmul(v / values[..., None, :], u, adjoint_b=True)
