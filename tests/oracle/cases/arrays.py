"""The array ops: their Python functions, static shapes and gradients."""

import numpy as np

from oracle.observe import ramp, values_only


def _fed(tf, value, shape=None):
    """A value of which the graph knows only `shape`."""
    return tf.placeholder_with_default(value, shape)


def _with_gradients(tf, y, *xs):
    return y, tf.gradients(y, list(xs), ramp(*y.shape.as_list()) if y.shape.is_fully_defined() else None)


def shapes(tf):
    x, u, w = tf.constant(ramp(2, 3)), _fed(tf, ramp(2, 3), [None, 3]), _fed(tf, ramp(2, 3))
    sparse = tf.SparseTensor([[0, 1]], [1.0], [2, 3])
    asked = [f(one) for f in (tf.shape, tf.size, tf.rank) for one in (x, u, w, sparse, [1, 2])]
    return asked, tf.shape_n([x, u], tf.int64), tf.ensure_shape(w, [2, None]), tf.guarantee_const(u)


def reshaping(tf):
    u = _fed(tf, ramp(2, 1, 3), [None, 1, 3])
    return [
        _with_gradients(tf, tf.reshape(u, [-1, 3]), u),
        _with_gradients(tf, tf.expand_dims(u, -1), u),
        _with_gradients(tf, tf.squeeze(u, 1), u),
        tf.reshape(u, [tf.shape(u)[0], 3]),
        tf.reshape(ramp(2, 3), [3, -1]),
        tf.reshape(tf.zeros([0, 4]), [-1, 2]),
        tf.squeeze(u),
        tf.bitcast(ramp(2), tf.uint8),
        lambda: tf.reshape(ramp(2, 3), [4]),
        lambda: tf.reshape(u, [4]),
        lambda: tf.squeeze(u, 2),
        lambda: tf.squeeze(u, 0),
    ]


def transposing(tf):
    x, w = tf.constant(ramp(2, 3, 2)), _fed(tf, ramp(2, 3, 2))
    return [
        _with_gradients(tf, tf.transpose(x, [1, 2, 0]), x),
        [f(one) for f in (tf.transpose, tf.matrix_transpose) for one in (x, w)],
        tf.transpose(tf.constant([[1j, 2]]), conjugate=True),
        tf.invert_permutation([2, 0, 1]),
        lambda: tf.transpose(w, [0, 0, 1]),
    ]


def broadcasting(tf):
    x = tf.constant(ramp(3, 1))
    static = tf.broadcast_static_shape(tf.TensorShape([3, 1]), tf.TensorShape([None, 1, 2]))
    return (
        _with_gradients(tf, tf.broadcast_to(x, [2, 3, 2]), x),
        tf.broadcast_dynamic_shape([3, 1], [2]),
        str(static),
    )


def zeros_and_ones(tf):
    n, u = _fed(tf, 2, []), _fed(tf, ramp(2, 3), [None, 3])
    large = tf.ones([100, 10])
    sizes = (
        [],
        [2, 3],
        3,
        n,
        [n, 3],
        [3, n, n],
        tf.shape(u),
        tf.TensorShape([2]),
        (tf.Dimension(2), 1),
        np.array([2]),
    )
    return [
        [tf.zeros(size) for size in sizes],
        [tf.zeros([2], dtype) for dtype in (tf.bool, tf.string, tf.int64)],
        [f(one) for f in (tf.zeros_like, tf.ones_like) for one in (u, ramp(2), [1, 2])],
        [tf.zeros_like(u, tf.int32), tf.zeros_like(ramp(2), optimize=False), tf.ones_like(u, tf.bool)],
        tf.raw_ops.OnesLike(x=u),
        large.op.type,
    ]


def filling(tf):
    n, value = _fed(tf, 3, []), tf.constant(2.0)
    return [
        _with_gradients(tf, tf.fill([n, 2], value), value),
        [tf.range(3), tf.range(n), tf.range(1, n, 0.5), tf.range(5, 0, -2), tf.range(3, dtype=tf.float32)],
        [tf.linspace(0.0, 1.0, 4), tf.linspace(2.0, 3.0, 1)],
        [tf.one_hot([0, 2, -1, 3], 3), tf.one_hot([[1]], n, 5, -1, axis=0), tf.one_hot(1, 2, dtype=tf.int32)],
        [tf.sequence_mask([1, 3]), tf.sequence_mask([[2]], 3, tf.float32)],
        [tf.meshgrid([1, 2, 3], [4, 5]), tf.meshgrid(tf.range(n), [1], indexing="ij")],
        lambda: tf.range(0, 5, -1),
        lambda: tf.fill([-1], 1),
    ]


def concatenating(tf):
    x, u = tf.constant(ramp(2, 3)), _fed(tf, ramp(2, 2), [2, None])
    return [
        _with_gradients(tf, tf.concat([x, x], 0), x),
        _with_gradients(tf, tf.concat([x, u], -1), x, u),
        tf.gradients(tf.concat([u] * 17, 1), u),
        tf.concat([x], 0),
        tf.concat([tf.shape(u), [1]], 0),
        lambda: tf.concat([x, u], 2),
        lambda: tf.concat([x, u], 0),
    ]


def sparse_gradients(tf):
    x, y = tf.constant(ramp(2, 3)), tf.constant(ramp(2, 3) * 2)
    joined = tf.concat([x, y], 0), tf.concat([x, y], 1), tf.tile(x + y, [2, 1]), tf.reshape(x + y, [3, 2])
    return [tf.gradients(tf.gather(one, [1, 0, 1]), [x, y]) for one in joined]


def stacking(tf):
    n, x = _fed(tf, 2, []), tf.constant(ramp(2, 3))
    return [
        _with_gradients(tf, tf.stack([x, x], 1), x),
        _with_gradients(tf, tf.unstack(x, axis=1)[1], x),
        [
            tf.stack([1, 2]),
            tf.stack([[n, 2], [3, 4], [1, n]]),
            tf.stack([np.ones(2), np.zeros(2)]),
            tf.stack(x),
        ],
        [tf.convert_to_tensor([n, 1]), tf.convert_to_tensor([n], tf.int64), tf.parallel_stack([x, x])],
        lambda: tf.stack([x, x], 3),
        lambda: tf.stack([n, [1, 2]]),
        lambda: tf.unstack(_fed(tf, [1, 2], [None])),
    ]


def splitting_and_tiling(tf):
    x = tf.constant(ramp(4, 3))
    return [
        _with_gradients(tf, tf.split(x, 2)[1], x),
        _with_gradients(tf, tf.split(x, [1, -1], 1)[1], x),
        _with_gradients(tf, tf.tile(x, [1, 2]), x),
        tf.tile(["a"], [_fed(tf, 2, [])]),
        lambda: tf.split(x, 3),
        lambda: tf.split(_fed(tf, ramp(4)), [1, 2]),
    ]


def subscripts(tf):
    x, u, n = tf.constant(ramp(3, 2, 2)), _fed(tf, ramp(3, 2, 2), [None, 2, 2]), _fed(tf, 1, [])
    keys = np.s_[0, -1, n, 1:, ::-1, n:, :, :7, ..., None, (..., 0), (0, None, ...), ()]
    return [
        [one[key] for one in (x, u) for key in keys],
        [x[1, ::-1, n], x[tf.constant(1, tf.int64)], x[x > 1], tf.strided_slice(x, [0, 1], [2, 2])],
        lambda: x[3],
        lambda: u[3],
        lambda: x[1.0],
        lambda: x[0, 0, 0, 0],
        lambda: x[::0],
    ]


def slice_gradients(tf):
    x = tf.constant(ramp(3, 4))
    (first,) = tf.gradients(x[1:, ::2] * x[:2, 1::2], x)
    return [
        first,
        tf.gradients(first, x),
        _with_gradients(tf, tf.slice(x, [1, 1], [-1, 2]), x),
        _with_gradients(tf, tf.reverse(x, [-1]), x),
        _with_gradients(tf, tf.reverse_sequence(x, [1, 4, 3], 1), x),
        _with_gradients(tf, tf.roll(x, [1, -1], [0, 1]), x),
        lambda: tf.slice(_fed(tf, ramp(3)), [2], [2]),
    ]


def padding(tf):
    x, n = tf.constant(ramp(2, 3)), _fed(tf, 1, [])
    results = [
        _with_gradients(tf, tf.pad(x, [[1, 0], [2, 1]], mode), x)
        for mode in ("constant", "REFLECT", "SYMMETRIC")
    ]
    return [
        results,
        _with_gradients(tf, tf.pad(x, [[0, 1], [0, 0]], constant_values=7), x),
        [tf.pad(x, [[1, 1], [n, 0]]), tf.pad(["a"], [[1, 0]])],
        lambda: tf.pad(x, [[2, 0], [0, 0]], "REFLECT"),
        lambda: tf.pad(x, [[-1, 0], [0, 0]]),
    ]


def gathering(tf):
    x, picks = tf.constant(ramp(3, 2, 2)), _fed(tf, [[1, 0], [1, 1]], [None, 2])
    return [
        [_with_gradients(tf, tf.gather(x, picks, axis=axis), x) for axis in (0, 1, -1)],
        _with_gradients(tf, tf.raw_ops.Gather(params=x, indices=[2, 2]), x),
        _with_gradients(tf, tf.gather_nd(x, picks), x),
        _with_gradients(tf, tf.gather_nd(x, [[2]]), x),
        _with_gradients(tf, tf.boolean_mask(x, [True, False], axis=1), x),
        tf.gather(["a", "b"], 1),
        lambda: tf.gather(x, [-1]),
        lambda: tf.gather_nd(x, [[0, 2]]),
    ]


@values_only
def gathering_in_batches(tf):
    x, picks = tf.constant(ramp(2, 3, 2)), tf.constant([[1, 0], [1, 1]])
    return [
        [
            _with_gradients(tf, tf.gather(x, picks, batch_dims=1), x),
            tf.gather(x, picks, axis=2, batch_dims=1),
        ],
        tf.batch_gather(x, picks),
        tf.gather_nd(x, picks, batch_dims=1),
        tf.reshape(tf.repeat(x, [2, 0, 1], 1), [-1]),
        tf.size(tf.repeat(x, 2)) + _fed(tf, 0),
    ]


def scattering(tf):
    x, updates, places = tf.constant(ramp(3, 2)), tf.constant(ramp(2, 2)), [[2], [0]]
    changes = tf.tensor_scatter_update, tf.tensor_scatter_add, tf.tensor_scatter_sub
    return [
        [_with_gradients(tf, change(x, places, updates), x, updates) for change in changes],
        _with_gradients(tf, tf.scatter_nd([[1], [1]], updates, [3, 2]), updates),
        _with_gradients(tf, tf.dynamic_stitch([[0, 2, 4], [3, 1]], [x, updates]), x, updates),
        _with_gradients(tf, tf.dynamic_partition(x, [1, 0, 1], 2)[1], x),
        lambda: tf.scatter_nd([[3]], [1], [3]),
    ]


def searching(tf):
    x = tf.constant([3, 1, 3, 0])
    return [
        [tf.where(x > 1), tf.where(x > 1, x, -x), tf.where_v2(x > 1, x, 0)],
        [tf.unique(x), tf.unique_with_counts(["b", "a", "b"]), tf.setdiff1d(x, [1])],
        [tf.searchsorted([[1, 3, 3]], [[3, 0]], side) for side in ("left", "right")],
        [tf.unravel_index([5, 1], [2, 3]), tf.sort(x), tf.argsort(x, direction="DESCENDING")],
    ]


@values_only
def sorting_inner_axes(tf):
    x = tf.constant(ramp(3, 2, 2))
    results = tf.sort(x, 0), tf.argsort(x, 1)
    return [lambda one=one: one.eval() for one in results]


def blocks(tf):
    x, none = tf.constant(ramp(1, 2, 4, 4)), [[0, 0], [0, 0]]
    return [
        _with_gradients(tf, tf.space_to_batch_nd(x, [1, 3], [[0, 0], [1, 1]]), x),
        _with_gradients(tf, tf.space_to_depth(x, 2), x),
        tf.batch_to_space(tf.space_to_batch(x, none, 2), [[0, 1], [1, 0]], 2),
        [tf.depth_to_space(x, 2), tf.batch_to_space_nd(ramp(4, 1), [2], [[0, 0]])],
        tf.required_space_to_batch_paddings([5, 4], [2, 3]),
        tf.required_space_to_batch_paddings(_fed(tf, [5], [1]), [3], [[1, 1]]),
        lambda: tf.space_to_depth(x, 3),
    ]


def stacking_dimensions(tf):
    x = tf.constant(ramp(2, 3))
    return tf.stack([x.shape[0] * x.shape[1]]), tf.stack([1, x.shape[1]]), tf.stack([tf.size(x), x.shape[1]])
