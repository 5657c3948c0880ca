"""`tf.linalg`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.linear_operators import (
        LinearOperator as LinearOperator,
        LinearOperatorDiag as LinearOperatorDiag,
        LinearOperatorFullMatrix as LinearOperatorFullMatrix,
        LinearOperatorIdentity as LinearOperatorIdentity,
        LinearOperatorLowerTriangular as LinearOperatorLowerTriangular,
        LinearOperatorScaledIdentity as LinearOperatorScaledIdentity,
    )
    from tensorglass.ops.array.shaping import (
        matrix_transpose as matrix_transpose,
        matrix_transpose as transpose,
    )
    from tensorglass.ops.linalg.decompositions import (
        cholesky as cholesky,
        lu as lu,
        qr as qr,
        self_adjoint_eig as eigh,
        self_adjoint_eigvals as eigvalsh,
        svd as svd,
    )
    from tensorglass.ops.linalg.diagonals import (
        diag as tensor_diag,
        diag_part as tensor_diag_part,
        eye as eye,
        matrix_band_part as band_part,
        matrix_diag as diag,
        matrix_diag_part as diag_part,
        matrix_set_diag as set_diag,
        trace as trace,
    )
    from tensorglass.ops.linalg.functions import (
        expm as expm,
        logm as logm,
        matrix_rank as matrix_rank,
        pinv as pinv,
        sqrtm as sqrtm,
    )
    from tensorglass.ops.linalg.matrices import adjoint as adjoint
    from tensorglass.ops.linalg.norms import norm as norm, normalize as normalize
    from tensorglass.ops.linalg.solving import (
        cholesky_solve as cholesky_solve,
        logdet as logdet,
        matrix_determinant as det,
        matrix_inverse as inv,
        matrix_solve as solve,
        matrix_solve_ls as lstsq,
        matrix_triangular_solve as triangular_solve,
        slogdet as slogdet,
    )
    from tensorglass.ops.linalg.tridiagonal import (
        tridiagonal_matmul as tridiagonal_matmul,
        tridiagonal_solve as tridiagonal_solve,
    )
    from tensorglass.ops.math.clipping import global_norm as global_norm
    from tensorglass.ops.math.einsum import einsum as einsum
    from tensorglass.ops.math.matmul import (
        cross as cross,
        matmul as matmul,
        matvec as matvec,
        tensordot as tensordot,
    )
    from tensorglass.ops.nn.normalization import l2_normalize as l2_normalize

__getattr__, __dir__ = on_first_use(__name__)
