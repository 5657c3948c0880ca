"""Operators, element-wise math, reductions, products, segments and checks."""

import numpy as np

from oracle.observe import ramp, values_only


def _loose(tf, value, known=1):
    """A tensor whose first size, or with known=0 whose rank, is not known until the run."""
    return tf.placeholder_with_default(value, (None, *value.shape[1:]) if known else None)


def _with_gradients(tf, y, *xs):
    weights = ramp(13)[3]
    return [y, tf.gradients(y, list(xs), tf.ones_like(y) * weights.astype(y.dtype.as_numpy_dtype))]


def operators(tf):
    x, n, flag = tf.constant(ramp(2, 2)), tf.constant([7, -7]), tf.constant([True, False])
    return [
        [x + 1, 1 + x, x - 1, 1 - x, x * 2, 2 * x, x / 2, 2 / x, x // 2, 2 // x, x % 2, 2 % x, x**2, 2**x],
        [-x, abs(x), x @ x, ramp(2, 2) @ x, ramp(2) * x, x < 0, x <= 0, x > 0, x >= 0, x == x],
        [n / 2, n // 2, n % 2, n**2, ~flag, flag & True, True | flag, flag ^ flag, tf.constant("a") + "b"],
        [lambda: n * 0.5, lambda: x + n, lambda: n // 0, lambda: n % 0, lambda: x + ramp(3)],
    ]


def operators_on_variables(tf):
    variables = tf.Variable(ramp(2)), tf.Variable(ramp(2), use_resource=True)
    return [
        [v + 1, 2 * v, v * v, -v, v < 0, abs(v), tf.reduce_sum(v), tf.cast(v, tf.float32) * 1]
        for v in variables
    ]


def divisions(tf):
    n, x = tf.constant([7, -7]), tf.constant([7.5, -7.5])
    both = [tf.div, tf.divide, tf.floordiv, tf.floor_div, tf.floormod, tf.mod, tf.truncatemod]
    return [
        [[f(n, 2), f(x, -2.0)] for f in both],
        [
            tf.truediv(n, 2),
            tf.truediv(tf.cast(n, tf.int8), np.int8(2)),
            tf.divide(1, 2),
            tf.divide(x, x, "named"),
        ],
        [tf.truncatediv(n, 2), tf.realdiv(x, 2), tf.raw_ops.Div(x=n, y=2), tf.raw_ops.Mod(x=n, y=2)],
        [
            tf.div_no_nan(x, [0, 2]),
            tf.math.multiply_no_nan(x / 0, [0, 1]),
            tf.math.reciprocal_no_nan([0.0, 2]),
        ],
    ]


def unary_gradients(tf):
    x = tf.constant([0.25, 0.75])
    names = (
        "negative abs sign square sqrt rsqrt reciprocal exp expm1 log log1p tanh sigmoid log_sigmoid erf erfc"
    )
    names += " sin cos tan asin acos atan sinh cosh asinh atanh lgamma floor ceil rint round"
    return [_with_gradients(tf, getattr(tf, name)(x), x) for name in names.split()] + _with_gradients(
        tf, tf.acosh(x + 1), x
    )


def third_derivatives(tf):
    x = tf.constant([0.25, 0.75])
    results = []
    for f in (tf.tanh, tf.sigmoid, tf.sqrt, tf.rsqrt, tf.reciprocal, tf.exp, tf.log, tf.square):
        results.append(tf.gradients(tf.gradients(tf.gradients(f(x), x), x), x))
    return results


def binary_gradients(tf):
    x = np.abs(ramp(2, 2))
    pairs = [
        (tf.constant(x), tf.constant(x.T)),
        (tf.constant(x), tf.constant(x[0])),
        (_loose(tf, x), tf.constant(0.7)),
    ]
    functions = [tf.add, tf.subtract, tf.multiply, tf.realdiv, tf.pow, tf.maximum, tf.minimum, tf.floormod]
    functions += [tf.squared_difference, tf.div_no_nan, tf.math.multiply_no_nan]
    return [_with_gradients(tf, f(a, b), a, b)[1] for f in functions for a, b in pairs]


def sums_of_lists(tf):
    x = tf.constant(ramp(2))
    slices = tf.IndexedSlices(tf.constant(ramp(3, 2)), tf.constant([1, 0, 1]), tf.constant([3, 2]))
    return [
        [tf.add_n([x]), tf.add_n([x], "one"), _with_gradients(tf, tf.add_n([x, x, ramp(2)]), x)],
        [
            tf.accumulate_n([x, x]),
            tf.scalar_mul(2, x),
            tf.scalar_mul(2, slices),
            tf.convert_to_tensor(slices),
        ],
        [tf.add_n([slices, slices]), x * slices, lambda: tf.add_n([]), lambda: tf.add_n([x, ramp(3)])],
    ]


def comparisons_and_choices(tf):
    x, y = tf.constant([[1.0, np.nan], [np.inf, -1]]), tf.constant(ramp(2, 2))
    rows = tf.constant([True, False])
    return [
        [f(x, 1) for f in (tf.equal, tf.not_equal, tf.less, tf.less_equal, tf.greater, tf.greater_equal)],
        [f(x) for f in (tf.is_nan, tf.is_inf, tf.is_finite)],
        [f(rows, True) for f in (tf.logical_and, tf.logical_or, tf.logical_xor)] + [tf.logical_not(rows)],
        [_with_gradients(tf, f(rows, x, y), x, y) for f in (tf.where, tf.where_v2)],
        tf.equal(["a", "b"], "a"),
    ]


def casts(tf):
    x = tf.constant([-300.7, -0.5, 2.5, 300.0])
    return [
        [
            f(x)
            for f in (tf.to_float, tf.to_double, tf.to_int32, tf.to_int64, tf.to_complex64, tf.to_complex128)
        ],
        [
            tf.to_float(tf.to_bfloat16(x)),
            tf.cast(1, tf.bool),
            tf.saturate_cast(x, tf.uint8),
            tf.saturate_cast(5, tf.float32),
        ],
        [
            _with_gradients(tf, tf.cast(x, tf.float64), x),
            tf.cast(tf.SparseTensor([[0]], [1.5], [2]), tf.int32),
        ],
    ]


@values_only
def complex_numbers(tf):
    re, im = tf.constant([3.0, -1.0]), tf.constant(4.0)
    z = tf.complex(re, im)
    parts = [tf.real, tf.imag, tf.angle, tf.abs]
    inner = [z, tf.conj(z), tf.exp(z), tf.sqrt(z), z * z, 1 / z, tf.tanh(z), tf.reciprocal(z)]
    return [
        [_with_gradients(tf, f(z), re, im) for f in parts],
        [f(re) for f in parts],
        [_with_gradients(tf, tf.imag(w), re, im) for w in inner],
    ]


def reduction_gradients(tf):
    inputs = tf.constant(ramp(2, 3)), _loose(tf, ramp(2, 3)), _loose(tf, ramp(2, 3), known=0)
    return [
        _with_gradients(tf, f(x, axis), x)
        for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_prod)
        for x in inputs
        for axis in (None, -1)
    ]


def reductions(tf):
    x, empty = tf.constant(ramp(2, 3)), tf.zeros([0, 2])
    return [
        [
            tf.reduce_min(x, reduction_indices=[0], keep_dims=True),
            tf.reduce_sum([1, 2]),
            tf.reduce_mean([-7, 0]),
        ],
        [tf.reduce_all(x > 0, 0), tf.reduce_any(x > 0), tf.count_nonzero(x, 1), tf.count_nonzero(["", "a"])],
        [tf.math.reduce_std(x, 1), tf.math.reduce_variance(x), tf.math.reduce_euclidean_norm(x, 0)],
        [_with_gradients(tf, tf.reduce_logsumexp(x * 100, 1), x), tf.reduce_logsumexp(x, keepdims=True)],
        [tf.argmax(x), tf.argmin(x, -1, output_type=tf.int32), tf.arg_max(x, 1), tf.arg_min(x, 0)],
        [f(empty, 0) for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_prod)],
        [
            lambda: tf.reduce_sum(x, 2),
            lambda: tf.argmax(empty),
            lambda: tf.reduce_sum(x, 0, reduction_indices=0),
        ],
    ]


def scans(tf):
    x = tf.constant(ramp(2, 3))
    return [
        _with_gradients(tf, f(x, 1, flag, flag), x) for f in (tf.cumsum, tf.cumprod) for flag in (False, True)
    ]


def products(tf):
    a, batch = tf.constant(ramp(2, 2)), tf.constant(ramp(2, 2, 2))
    b = tf.constant(ramp(2, 2).T * 2)
    flags = [(False, False), (False, True), (True, False), (True, True)]
    return [
        [_with_gradients(tf, tf.matmul(x, b, *pair), x, b) for pair in flags for x in (a, batch)],
        _with_gradients(tf, tf.raw_ops.BatchMatMul(x=batch, y=batch, adj_x=True), batch),
        [tf.matmul(a, b, a_is_sparse=True), tf.sparse_matmul(a, b), tf.linalg.matvec(batch, ramp(2))],
        [tf.matmul([[1, 2]], [[3], [4]]), tf.cross(ramp(3), [1, 0, 0]), lambda: tf.matmul(a, ramp(3, 2))],
    ]


def contractions(tf):
    a, b = tf.constant(ramp(2, 2, 3)), tf.constant(ramp(3, 2))
    loose = _loose(tf, ramp(2, 2, 3))
    equations = ["bij,jk->bik", "bij,jk", "bij,jb->i", "...j,jk->...k", "bij,jb->bij", "bij,kl->lb"]
    return [
        [tf.tensordot(x, b, axes) for x in (a, loose) for axes in (1, [[0, -1], [1, 0]])],
        [tf.tensordot(_loose(tf, ramp(2, 3), known=0), b, [1, 0]), tf.tensordot(ramp(2), ramp(2), 0)],
        [tf.einsum(equation, x, b) for equation in equations for x in (a, loose)],
        [
            tf.einsum("ij->ji", b),
            tf.einsum("ii", b[:2]),
            tf.einsum("ij,kj,kl->il", b, b, b),
            lambda: tf.einsum("ij->k", b),
        ],
    ]


def clipping(tf):
    x, y = tf.constant(ramp(2, 2)), tf.constant(ramp(3))
    slices = tf.IndexedSlices(x, tf.constant([0, 2]), tf.constant([3, 2]))
    return [
        [
            _with_gradients(tf, tf.clip_by_value(x, -1, 1), x),
            _with_gradients(tf, tf.clip_by_norm(x, 1, 1), x),
        ],
        [tf.clip_by_norm(slices, 1.0), tf.clip_by_average_norm(x, 0.1), tf.global_norm([x, y])],
        [tf.clip_by_global_norm([x, None, slices, y], 1), tf.clip_by_global_norm([x / 0], 1.0, name="named")],
    ]


def segment_sums(tf):
    x, ids = tf.constant(ramp(3, 2)), tf.constant([0, 0, 2])
    return [
        [
            _with_gradients(tf, f(x, ids), x)
            for f in (tf.segment_sum, tf.segment_mean, tf.segment_max, tf.segment_min)
        ],
        [tf.segment_prod(x, ids), _with_gradients(tf, tf.unsorted_segment_sum(x, [2, -1, 2], 3), x)],
        [
            _with_gradients(tf, f(x, [2, 0, 2], ids, num_segments=count), x)
            for f in (tf.sparse_segment_sum, tf.sparse_segment_mean, tf.sparse_segment_sqrt_n)
            for count in (None, 4)
        ],
        [lambda: tf.segment_sum(x, [1, 0, 0]), lambda: tf.unsorted_segment_sum(x, ids, 2)],
    ]


@values_only
def unsorted_segments(tf):
    x = tf.constant([[0.0, 1], [2, 1], [3, 0], [0, 5]])
    kinds = ["max", "min", "prod", "mean", "sqrt_n"]
    return [
        _with_gradients(tf, getattr(tf, "unsorted_segment_" + kind)(x, [2, 2, 0, 0], 3), x) for kind in kinds
    ]


@values_only
def special_functions(tf):
    a, x = tf.constant([1.0, 3.0]), tf.constant([0.25, 0.75])
    unary = [
        tf.digamma,
        tf.lbeta,
        tf.math.bessel_i0,
        tf.math.bessel_i0e,
        tf.math.bessel_i1,
        tf.math.bessel_i1e,
    ]
    binary = [tf.igamma, tf.igammac, tf.polygamma, tf.atan2, tf.math.xlogy, tf.math.xdivy, tf.math.nextafter]
    return [
        [_with_gradients(tf, f(x), x) for f in [*unary, tf.math.cumulative_logsumexp]],
        [_with_gradients(tf, f(a, x), a, x) for f in binary],
        [
            _with_gradients(tf, y, x)
            for y in (tf.zeta(a + 1, x), tf.betainc(a, a, x), tf.math.polyval([1.0, 2.0, 3.0], x))
        ],
    ]


def bits(tf):
    x, bitwise = tf.constant([-5, 12], tf.int8), tf.bitwise
    binary = [
        bitwise.bitwise_and,
        bitwise.bitwise_or,
        bitwise.bitwise_xor,
        bitwise.left_shift,
        bitwise.right_shift,
    ]
    return [f(x, 2) for f in binary] + [bitwise.invert(x)]


def counts(tf):
    return [
        [
            tf.bincount([1, 1, 4]),
            tf.bincount([1, 1, 4], ramp(3), minlength=6),
            tf.bincount([1, 4], maxlength=2),
        ],
        tf.histogram_fixed_width(ramp(9), [-1, 1], 4),
        lambda: tf.histogram_fixed_width_bins(ramp(9), [-1.0, 1.0], 4),
    ]


def assertions(tf):
    n, x = _loose(tf, np.int32([1, 2])), _loose(tf, np.float32([1, 2]), known=0)
    relations = ["equal", "none_equal", "less", "less_equal", "greater", "greater_equal"]
    signs = ["positive", "non_negative", "negative"]
    built = [getattr(tf, "assert_" + name)(n, 2, message="why") for name in relations]
    built += [getattr(tf, "assert_" + name)(x) for name in signs]
    built += [tf.assert_near(x, x), tf.Assert(n[0] > 0, [x, "a"]), tf.assert_equal(n, n)]
    built += [
        f(t, 2) for f, t in [(tf.assert_rank, x), (tf.assert_rank_at_least, x), (tf.assert_rank, ramp(2, 2))]
    ]
    built += [tf.assert_rank_in(x, [0, 1]), tf.assert_integer(n), tf.assert_type(x, tf.float32)]
    return [[lambda op=op: tf.group(op) for op in built], tf.verify_tensor_all_finite(x / 0, "why")]


@values_only
def static_assertions(tf):
    x, shapes = tf.constant(ramp(2, 3)), tf.debugging.assert_shapes
    return [
        [lambda: tf.assert_less(2, 1), lambda: tf.assert_non_positive(1), lambda: tf.assert_rank(x, 1)],
        [lambda: tf.assert_integer(x), lambda: tf.assert_scalar(x), lambda: tf.assert_proper_iterable(x)],
        [
            tf.assert_same_float_dtype([x]),
            tf.is_numeric_tensor(x),
            tf.is_non_decreasing([1, 1]),
            tf.is_strictly_increasing([1, 1]),
        ],
        [
            lambda: shapes([(x, ("n", 3)), (x[0], ("n",))]),
            shapes([(x, (..., "m")), (_loose(tf, ramp(3)), ("m",))]),
        ],
        [_with_gradients(tf, tf.check_numerics(x, "why"), x), tf.add_check_numerics_ops()],
    ]
