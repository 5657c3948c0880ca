"""tf.sparse and tf.sets."""

import numpy as np

from oracle.observe import ramp, values_only


def _matrix(tf, values=None):
    return tf.SparseTensor([[0, 1], [0, 2], [2, 0]], [1.0, -2.0, 3.0] if values is None else values, [3, 4])


def _values(results):
    """Only what they evaluate to, where our static shapes may know more or less."""
    return [lambda one=one: one.eval() for one in results]


def placeholders(tf):
    made = [
        tf.sparse_placeholder(tf.float32, shape, name)
        for shape, name in [(None, None), ([2, 3], "a"), ([None, 3], None)]
    ]
    fed = {made[0]: tf.SparseTensorValue([[1]], [2.0], [3])}
    dense = tf.sparse.to_dense(made[0])
    return [str(one.shape) for one in made], lambda: dense.eval(fed)


def products(tf):
    a, b, c = _matrix(tf), tf.constant(ramp(4, 2)), tf.constant(ramp(2, 3))
    plain, adjoint = tf.sparse_tensor_dense_matmul(a, b), tf.sparse.sparse_dense_matmul(a, c, True, True)
    outside = tf.SparseTensor([[0, 4]], [1.0], [3, 4])
    return [
        [plain, tf.gradients(plain, [a.values, b]), adjoint, tf.gradients(adjoint, [a.values, c])],
        lambda: tf.sparse_tensor_dense_matmul(a, c),
        lambda: tf.sparse_tensor_dense_matmul(outside, b),
    ]


def densifying(tf):
    a = _matrix(tf)
    dense, unordered = tf.sparse.to_dense(a), tf.SparseTensor([[1], [0]], [1, 2], [2])
    return [
        [dense, tf.gradients(dense * dense, a.values), tf.sparse.to_dense(_matrix(tf, ["a", "b", "c"]), "-")],
        [tf.sparse_to_dense([0, 2], [4], 1.0, 0.0), tf.sparse_to_indicator(_matrix(tf, [0, 2, 1]), 3)],
        lambda: tf.sparse.to_dense(unordered),
    ]


def rearranging(tf):
    a = _matrix(tf)
    return [
        [tf.sparse_retain(a, [True, False, True]), tf.sparse_reshape(a, [2, -1]), tf.sparse_reorder(a)],
        [
            tf.sparse_fill_empty_rows(a, 9.0),
            tf.sparse_slice(a, [0, 1], [2, 9]),
            tf.sparse_transpose(a, [1, 0]),
        ],
        [tf.sparse_concat(1, [a, a]), tf.sparse_split(sp_input=a, num_split=2, axis=0)],
        tf.sparse_merge(_matrix(tf, [3, 1, 0]), a, 5),
        lambda: tf.sparse_reshape(a, [5]),
    ]


@values_only
def constructing(tf):
    a, tall = _matrix(tf), tf.SparseTensor([[4, 0]], [5.0], [5, 1])
    masked = tf.sparse_mask(tf.IndexedSlices(tf.constant(ramp(3)), tf.constant([4, 1, 2])), [1])
    return _values(
        [
            *[tf.sparse.from_dense([[0, 2], [3, 0]]), tf.sparse.eye(2, 3), masked.values, masked.indices],
            *[tf.sparse.expand_dims(a, 1), tf.sparse.expand_dims(a), tf.sparse_reset_shape(a)],
            *[tf.sparse_reset_shape(a, [4, 4]), tf.sparse_concat(1, [a, tall], expand_nonconcat_dim=True)],
            tf.deserialize_many_sparse(tf.serialize_many_sparse(a), tf.float32),
            tf.serialize_sparse(a),
        ]
    )


def arithmetic(tf):
    a, b = _matrix(tf), tf.SparseTensor([[0, 1], [1, 1]], [-1.0, 4.0], [3, 4])
    return [
        [tf.sparse_add(a, b), tf.sparse_add(a, b, 0.5), tf.sparse_add(ramp(3, 4), a), a * ramp(4), a / 2],
        [tf.sparse_maximum(a, b), tf.sparse_minimum(a, b), tf.sparse_softmax(a)],
        [tf.sparse_reduce_sum(a), tf.sparse_reduce_max(a, 1, True)],
        [tf.sparse_reduce_sum_sparse(a, 0), tf.sparse_reduce_max_sparse(a, [1])],
    ]


@values_only
def gradients(tf):
    a, dense = _matrix(tf), tf.constant(ramp(3, 1))
    results = [
        *[tf.sparse_add(a, a * dense).values, (a / dense).values, tf.sparse_softmax(a).values],
        *[
            tf.sparse_reduce_sum(a, 1),
            tf.sparse_add(a, tf.tile(dense, [1, 4])),
            tf.sparse_transpose(a).values,
        ],
        *[tf.sparse_slice(a, [0, 2], [3, 2]).values, tf.sparse_fill_empty_rows(a, dense[0, 0])[0].values],
    ]
    return _values(g for y in results for g in tf.gradients(y * y * y, [a.values, dense]) if g is not None)


def sets(tf):
    a, b = _matrix(tf, [1, 1, 2]), tf.constant([[1, 5], [2, 2], [3, 4]])
    return [
        [
            tf.sets.size(a),
            tf.sets.union(b, a),
            tf.sets.intersection(a, a),
            tf.sets.difference(b, b + 1, False),
        ],
        [
            tf.edit_distance(a, _matrix(tf, [1, 3, 2])),
            tf.sparse.cross([a, b]),
            tf.sparse.cross_hashed([b, b], 10),
        ],
    ]


def distances_of_long_sequences(tf):
    random = np.random.RandomState(0)

    def sequences():
        is_there = np.arange(90) < random.randint(90, size=(24, 1)) * (random.rand(24, 1) > 0.1)
        return tf.SparseTensor(np.argwhere(is_there), random.randint(4, size=is_there.sum()), is_there.shape)

    return tf.edit_distance(sequences(), sequences(), normalize=False)


def order_of_coordinates(tf):
    def entries(*indices):
        return tf.SparseTensor(indices, np.arange(len(indices)), [3, 3, 3])

    ordered, turned = entries([0, 2, 2], [1, 0, 2], [1, 1, 0]), entries([0, 0, 1], [1, 1, 0], [1, 0, 2])
    return [
        tf.sparse.to_dense(ordered),
        tf.sparse.reorder(turned),
        lambda: tf.Session().run(tf.sparse.to_dense(turned)),
        lambda: tf.Session().run(tf.sparse.to_dense(entries([0, 1, 2], [0, 1, 2]))),
    ]
