"""`tf.linalg.LinearOperator`: a batch of matrices that knows its own structure, and computes by it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.linalg import decompositions, diagonals, matrices, solving
from tensorglass.ops.math import arithmetic, casts, matmul, reductions, transcendental

Hint = bool | None  # what the caller promises of the matrices. None promises nothing.


class LinearOperator:
    """A subclass defines `_shape`, `_shape_tensor` and `_matmul`, and what it can do faster."""

    def __init__(
        self,
        dtype: DType,
        graph_parents: list[Tensor] | None = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        if is_positive_definite:
            require(is_non_singular is not False, "a positive definite matrix is not singular")
            is_non_singular = True
        if is_non_singular or is_self_adjoint:
            require(is_square is not False, "a non-singular or self-adjoint matrix is square")
            is_square = True
        self.dtype, self.graph_parents = dtypes.as_dtype(dtype).base_dtype, graph_parents or []
        self.is_non_singular, self.is_self_adjoint = is_non_singular, is_self_adjoint
        self.is_positive_definite, self._is_square = is_positive_definite, is_square
        self.name = name or type(self).__name__

    @contextlib.contextmanager
    def _name_scope(self, name: str) -> Iterator[None]:
        with defaults.name_scope(f"{self.name}/{name}"):
            yield

    # Shapes

    shape = property(lambda self: TensorShape(self._shape()))
    batch_shape = property(lambda self: self.shape[:-2])
    range_dimension = property(lambda self: self.shape[-2])
    domain_dimension = property(lambda self: self.shape[-1])
    tensor_rank = property(lambda self: self.shape.ndims)

    @property
    def is_square(self) -> Hint:
        sizes = self.shape[-2:]
        return self._is_square if not sizes.is_fully_defined() else sizes[0] == sizes[1]

    def _shape(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _shape")

    def _shape_tensor(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _shape_tensor")

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        with self._name_scope(name):
            return (
                convert(self.shape, dtypes.int32) if self.shape.is_fully_defined() else self._shape_tensor()
            )

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self.shape_tensor(name)[:-2]

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-2]

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-1]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        return shaping.size(self.shape_tensor(name))

    # What a subclass may replace

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _matmul")

    def _to_dense(self) -> Tensor:
        size, batch = self.domain_dimension_tensor(), self.batch_shape_tensor()
        return self._matmul(diagonals.eye(size, batch_shape=batch, dtype=self.dtype))

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return solving.MatrixSolve(*_broadcast(self._to_dense(), _flipped(rhs, adjoint_arg)), adjoint)

    def _diag_part(self) -> Tensor:
        return diagonals.matrix_diag_part(self._to_dense())

    def _determinant(self) -> Tensor:
        return solving.MatrixDeterminant(self._to_dense())

    def _log_abs_determinant(self) -> Tensor:
        return solving.LogMatrixDeterminant(self._to_dense())[1]

    # Computing

    def to_dense(self, name: str = "to_dense") -> Tensor:
        with self._name_scope(name):
            return self._to_dense()

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """The product with matrices, or with another operator, which gives an operator."""
        if isinstance(x, LinearOperator):
            return LinearOperatorFullMatrix(self.matmul(x.to_dense(), adjoint, adjoint_arg, name))
        with self._name_scope(name):
            return self._matmul(convert(x, self.dtype, "x"), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Tensor:
        return self.matmul(convert(x, self.dtype)[..., None], adjoint, name=name)[..., 0]

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """The x for which `matmul(x)` is `rhs`."""
        if self.is_non_singular is False or self.is_square is False:
            raise NotImplementedError("only a square operator that is not singular can solve")
        if isinstance(rhs, LinearOperator):
            return LinearOperatorFullMatrix(self.solve(rhs.to_dense(), adjoint, adjoint_arg, name))
        with self._name_scope(name):
            return self._solve(convert(rhs, self.dtype, "rhs"), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Tensor:
        return self.solve(convert(rhs, self.dtype)[..., None], adjoint, name=name)[..., 0]

    def determinant(self, name: str = "det") -> Tensor:
        with self._name_scope(name):
            return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        with self._name_scope(name):
            return self._log_abs_determinant()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        with self._name_scope(name):
            return self._diag_part()

    def trace(self, name: str = "trace") -> Tensor:
        return reductions.reduce_sum(self.diag_part(name), -1)

    def add_to_tensor(self, x: TensorLike, name: str = "add_to_tensor") -> Tensor:
        return self.to_dense(name) + x

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        return self if self.is_self_adjoint else self._like(matrices.adjoint(self.to_dense(name)))

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        require(False not in (self.is_square, self.is_non_singular), "this operator has no inverse")
        return self._like(solving.MatrixInverse(self.to_dense(name)))

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        require(
            self.is_self_adjoint and self.is_positive_definite, "promise self-adjoint and positive definite"
        )
        return LinearOperatorLowerTriangular(decompositions.Cholesky(self.to_dense(name)), True)

    def _like(self, matrix: Tensor) -> LinearOperator:
        hints = self.is_non_singular, self.is_self_adjoint, self.is_positive_definite, self.is_square
        return LinearOperatorFullMatrix(matrix, *hints)


def _flipped(x: Tensor, adjoint: bool) -> Tensor:
    return matrices.adjoint(x) if adjoint else x


def _broadcast(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Two batches of matrices at one batch shape, which the solvers need."""
    return a + filling.zeros_like(b[..., :1, :1]), b + filling.zeros_like(a[..., :1, :1])


class LinearOperatorFullMatrix(LinearOperator):
    """Matrices with no structure."""

    def __init__(
        self,
        matrix: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        with defaults.name_scope(name, values=[matrix]):
            self._matrix = convert(matrix, name="matrix")
        dims.at_least(self._matrix.dims, 2)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._matrix.dtype, [self._matrix], *hints, name)

    def _shape(self) -> Any:
        return self._matrix.shape

    def _shape_tensor(self) -> Tensor:
        return shaping.shape(self._matrix)

    def _to_dense(self) -> Tensor:
        return self._matrix

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return matmul.matmul(self._to_dense(), x, adjoint_a=adjoint, adjoint_b=adjoint_arg)


class _Triangular(LinearOperator):
    def _determinant(self) -> Tensor:
        return reductions.reduce_prod(self._diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        logs = transcendental.log(arithmetic.abs(self._diag_part()))
        return casts.cast(reductions.reduce_sum(logs, -1), self.dtype)


class LinearOperatorLowerTriangular(_Triangular, LinearOperatorFullMatrix):
    """The lower triangles of square matrices. What is above the diagonal is ignored."""

    def __init__(
        self,
        tril: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        require(is_square is not False, "a triangular operator is square")
        super().__init__(tril, is_non_singular, is_self_adjoint, is_positive_definite, True, name)

    def _to_dense(self) -> Tensor:
        return diagonals.MatrixBandPart(self._matrix, -1, 0)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        lower, rhs = _broadcast(self._to_dense(), _flipped(rhs, adjoint_arg))
        return solving.MatrixTriangularSolve(lower, rhs, True, adjoint)


class LinearOperatorDiag(_Triangular):
    """Diagonal matrices, each kept as a vector."""

    def __init__(
        self,
        diag: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        with defaults.name_scope(name, values=[diag]):
            self.diag = convert(diag, name="diag")
        dims.at_least(self.diag.dims, 1)
        require(is_square is not False, "a diagonal operator is square")
        if not self.diag.dtype.is_complex:
            require(is_self_adjoint is not False, "a real diagonal operator is self-adjoint")
            is_self_adjoint = True
        hints = is_non_singular, is_self_adjoint, is_positive_definite, True
        super().__init__(self.diag.dtype, [self.diag], *hints, name)

    def _shape(self) -> Any:
        return self.diag.shape.concatenate(self.diag.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        sizes = shaping.shape(self.diag)
        return joining.concat([sizes, sizes[-1:]], 0)

    def _to_dense(self) -> Tensor:
        return diagonals.matrix_diag(self.diag)

    def _diag_part(self) -> Tensor:
        return self.diag

    def _column(self, adjoint: bool) -> Tensor:
        return matrices.adjoint(self.diag[..., None, :]) if adjoint else self.diag[..., None]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._column(adjoint) * _flipped(x, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return _flipped(rhs, adjoint_arg) / self._column(adjoint)


class LinearOperatorScaledIdentity(LinearOperatorDiag):
    """The identity, times each of a batch of numbers."""

    def __init__(
        self,
        num_rows: TensorLike,
        multiplier: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,  # they are always checked
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self.multiplier = convert(multiplier, name="multiplier")
        diag = self.multiplier[..., None] * filling.ones([num_rows], self.multiplier.dtype)
        super().__init__(diag, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)


class LinearOperatorIdentity(LinearOperatorScaledIdentity):
    """A batch of identity matrices."""

    def __init__(
        self,
        num_rows: TensorLike,
        batch_shape: TensorLike = None,
        dtype: DType | None = None,
        is_non_singular: Hint = True,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = True,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        require(all(hints), "the identity is square, self-adjoint and positive definite")
        ones = filling.ones([] if batch_shape is None else batch_shape, dtype or dtypes.float32)
        super().__init__(num_rows, ones, *hints, assert_proper_shapes, name)
