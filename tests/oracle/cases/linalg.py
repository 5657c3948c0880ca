"""Diagonals, solves, decompositions and norms."""

import numpy as np

from oracle.observe import ramp, values_only

SQUARE = ramp(3, 3, dtype="float64") + 3 * np.eye(3)
POSITIVE = SQUARE @ SQUARE.T


def _with_gradients(tf, y, *xs):
    weights = ramp(*y.shape.as_list(), dtype=y.dtype.name)
    return [y, tf.gradients(y, list(xs), [weights])]


def diagonals(tf):
    v, m, wide = tf.constant(ramp(2)), tf.constant(ramp(2, 2)), tf.constant(ramp(2, 3))
    return [
        [_with_gradients(tf, f(v), v) for f in (tf.diag, tf.matrix_diag)],
        [
            _with_gradients(tf, f(m), m)
            for f in (tf.diag_part, tf.matrix_diag_part, tf.trace, tf.linalg.adjoint)
        ],
        [
            _with_gradients(tf, tf.matrix_set_diag(wide, v), wide, v),
            _with_gradients(tf, tf.matrix_diag_part(wide), wide),
        ],
        _with_gradients(tf, tf.matrix_band_part(wide, 0, 1), wide),
        [tf.eye(2), tf.eye(1, 2, [2], tf.int32), tf.eye(tf.constant(2)), tf.eye(tf.constant(2), 1)],
    ]


def norms(tf):
    m = tf.constant(ramp(2, 3))
    return [
        [tf.norm(m, order, axis) for order in ("euclidean", 1, np.inf) for axis in (None, 1, (1, 0))],
        [
            _with_gradients(tf, tf.norm(m, 3, 0, keepdims=True), m),
            tf.linalg.normalize(m, axis=1),
            lambda: tf.norm(m, "fro"),
        ],
    ]


@values_only
def solves(tf):
    a, b, linalg = tf.constant(SQUARE), tf.constant(ramp(3, 1, dtype="float64")), tf.linalg
    binary = [linalg.solve, linalg.triangular_solve, linalg.cholesky_solve]
    binary += [lambda a, b: linalg.triangular_solve(a, b, lower=False, adjoint=True)]
    binary += [lambda a, b: linalg.lstsq(a[:, :2], b, 0.1), lambda a, b: linalg.lstsq(a[:2], b[:2], 0.1)]
    return [
        [_with_gradients(tf, f(a, b), a, b) for f in binary],
        [
            _with_gradients(tf, y, a)
            for y in (linalg.inv(a), linalg.det(a), linalg.slogdet(a)[1], linalg.pinv(a[:2]))
        ],
        [
            linalg.lstsq(np.ones((3, 2)), b, fast=False),
            linalg.matrix_rank(np.ones((3, 2))),
            linalg.inv(np.zeros((2, 2))),
        ],
    ]


@values_only
def decompositions(tf):
    a, tall, linalg = tf.constant(POSITIVE), tf.constant(SQUARE[:, :2]), tf.linalg
    of_positive = [
        linalg.cholesky(a),
        linalg.logdet(a),
        linalg.eigvalsh(a),
        tf.abs(linalg.eigh(a)[1]),
        linalg.sqrtm(a),
    ]
    of_tall = [*linalg.qr(tall), linalg.svd(tall, compute_uv=False), tf.norm(tall, 2, (0, 1))]
    of_tall += [tf.abs(part) for m in (tall, tf.transpose(tall)) for part in linalg.svd(m)]
    of_tall[3] = tf.reshape(of_tall[3], [])
    return [
        [_with_gradients(tf, y, a) for y in [*of_positive, tf.reshape(linalg.expm(a / 9), [3, 3])]],
        [_with_gradients(tf, y, tall) for y in of_tall],
        [linalg.lu(SQUARE[::-1]), linalg.logm(POSITIVE.astype("complex128")), linalg.cholesky(-a)],
    ]


@values_only
def tridiagonal(tf):
    m, rhs, linalg = tf.constant(SQUARE), tf.constant(ramp(3, 2, dtype="float64")), tf.linalg
    functions = linalg.tridiagonal_matmul, linalg.tridiagonal_solve
    return [
        [_with_gradients(tf, f(m, rhs), m, rhs) for f in functions],
        [[f(m, rhs, "matrix"), f([m[0], m[1], m[2]], rhs, "sequence")] for f in functions],
        linalg.tridiagonal_solve([m[0, 1:], m[1], m[2, 1:]], rhs[:, 0], "sequence"),
    ]


@values_only
def linear_operators(tf):
    linalg, matrix, x = tf.linalg, ramp(2, 3, 3) + 3 * np.eye(3, dtype="float32"), ramp(2, 3, 2)
    operators = [
        linalg.LinearOperatorFullMatrix(matrix),
        linalg.LinearOperatorLowerTriangular(matrix),
        linalg.LinearOperatorDiag(ramp(2, 3)),
        linalg.LinearOperatorScaledIdentity(3, ramp(2)),
        linalg.LinearOperatorIdentity(3, [2]),
    ]
    return [
        (
            [str(one.shape), one.is_square, one.is_self_adjoint, one.batch_shape_tensor(), one.to_dense()],
            [
                one.matmul(x, adjoint=True),
                one.matvec(x[0, :, 0]),
                one.solve(x, True),
                one.solvevec(x[..., 0]),
            ],
            [one.determinant(), one.log_abs_determinant(), one.trace(), one.matmul(one.H).diag_part()],
        )
        for one in operators
    ]


def causal_mask(tf):
    return tf.linalg.LinearOperatorLowerTriangular(tf.ones([3, 3])).to_dense()


def determinant_gradient_nodes(tf):
    x = tf.constant(SQUARE)
    return tf.gradients(tf.matrix_determinant(x), x)
