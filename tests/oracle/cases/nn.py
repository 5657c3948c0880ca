"""Activations, biases, softmax and the losses, moments, dropout, embeddings and top-k."""

import numpy as np

from oracle.observe import ramp, values_only


def _input(tf, *shape):
    return tf.constant(ramp(*shape), name="x")


def _loose(tf, value, shape=None):
    return tf.placeholder_with_default(value, shape, name="p")


def _orders(tf, y, xs, order=2):
    """`y`, and its gradients up to some order, each weighted by the result before it."""
    results = [y]
    for _ in range(order):
        grads = tf.gradients(y, xs, grad_ys=y)
        results.append(grads)
        y = grads[0]
    return results


def activations(tf):
    x = tf.constant([-7.0, -0.5, 0.0, 0.5, 6.0, 20.0])
    nn = tf.nn
    return [_orders(tf, f(x), [x], 3) for f in (nn.relu, nn.relu6, nn.leaky_relu, nn.elu, nn.selu)]


def soft_activations(tf):
    x = tf.constant([-30.0, -0.5, 0.0, 0.5, 100.0])
    return _orders(tf, tf.nn.softplus(x), [x]), _orders(tf, tf.nn.softsign(x), [x], 1)


def other_activations(tf):
    x = _input(tf, 2, 3)
    return tf.nn.crelu(x), tf.nn.leaky_relu([1, -2]), tf.nn.relu([1, -1])


@values_only
def swish(tf):
    x = _input(tf, 3)
    return _orders(tf, tf.nn.swish(x), [x], 1)


def bias_add(tf):
    x, b = _input(tf, 1, 2, 3, 2), _input(tf, 2)
    return _orders(tf, tf.nn.bias_add(x, b), [b, x]), _orders(tf, tf.nn.bias_add(x, b, "NCHW"), [b, x])


def dense_layers(tf):
    return tf.nn.xw_plus_b(ramp(1, 2), ramp(2, 2), ramp(2)), tf.nn.relu_layer(ramp(1, 2), ramp(2, 2), ramp(2))


def softmax(tf):
    x = _input(tf, 2, 2, 3)
    return _orders(tf, tf.nn.softmax(x), [x], 1), _orders(tf, tf.nn.log_softmax(x), [x], 1)


def softmax_on_another_axis(tf):
    x = _input(tf, 2, 2, 3)
    return tf.nn.softmax(x, 1), tf.nn.log_softmax(x, -3, name="s"), tf.nn.softmax(x, tf.constant(0))


def cross_entropy(tf):
    x, labels = _input(tf, 2, 3), tf.constant([[0, 1, 0], [0.5, 0.25, 0.25]])
    return _orders(tf, tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=x), [x], 1)


def cross_entropy_second_order(tf):
    x, labels = _input(tf, 2, 3), tf.constant([[0, 1, 0], [0.5, 0.25, 0.25]])
    return _orders(tf, tf.nn.softmax_cross_entropy_with_logits_v2(labels, x), [x, labels])


def cross_entropy_on_another_axis(tf):
    x = tf.constant(ramp(2, 3, 2, dtype="float16"))
    return tf.nn.softmax_cross_entropy_with_logits_v2(abs(ramp(2, 3, 2)), x, axis=1)


def sparse_cross_entropy(tf):
    x = _input(tf, 2, 3)
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[2, 0], logits=x)

    def bad():
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[-1, 0], logits=x)

    return _orders(tf, loss, [x], 1), bad


def sparse_cross_entropy_of_sequences(tf):
    f = tf.nn.sparse_softmax_cross_entropy_with_logits
    x = _input(tf, 2, 1, 3)
    return f(labels=[[2], [0]], logits=x), f(labels=_loose(tf, [[2], [0]], [None, 1]), logits=x)


def sigmoid_losses(tf):
    x, z = _input(tf, 3), tf.constant([0, 1, 0.3])
    return (
        tf.nn.sigmoid_cross_entropy_with_logits(labels=z, logits=x),
        tf.nn.weighted_cross_entropy_with_logits(z, x, 2.0),
        tf.nn.log_poisson_loss(z * 3, x, compute_full_loss=True),
    )


def l2(tf):
    x = _input(tf, 2, 2)
    return _orders(tf, tf.nn.l2_loss(x), [x], 1), tf.nn.l2_normalize(x, 1)


def moments(tf):
    x = _input(tf, 2, 3)
    return tf.nn.moments(x, [0]), tf.nn.moments(tf.cast(x, tf.float16), [0, 1], keep_dims=True)


def batch_normalization(tf):
    x, v = _input(tf, 2, 2), tf.constant([0.5, 2.0])
    return tf.nn.batch_normalization(x, v, v, v, v, 1e-3), tf.nn.batch_normalization(
        x, v, v, None, None, 1e-3
    )


@values_only
def statistics(tf):
    x = _input(tf, 2, 3)
    known = tf.nn.sufficient_statistics(x, [0], shift=0.5)
    unknown = tf.nn.sufficient_statistics(_loose(tf, x), [1], keep_dims=True)
    return (
        [known, tf.nn.normalize_moments(*known), unknown, tf.nn.normalize_moments(*unknown)],
        tf.nn.weighted_moments(x, [1], abs(ramp(1, 3))),
        tf.nn.zero_fraction(tf.nn.relu(x)),
        tf.nn.compute_average_loss(x, sample_weight=[1.0, 2.0]),
        tf.nn.scale_regularization_loss(x),
    )


def dropout(tf):
    tf.set_random_seed(1)
    x = _input(tf, 2, 4)
    return (
        tf.nn.dropout(x, 0.5),
        tf.nn.dropout(x, _loose(tf, 0.7), noise_shape=[1, 4]),
        tf.nn.dropout(x, rate=0.25, seed=3, noise_shape=[None, 1], name="d"),
        tf.nn.dropout(x, 1.0),
        lambda: tf.nn.dropout(x, 0.0),
    )


def embedding(tf):
    x = _input(tf, 4, 2)
    return tf.nn.embedding_lookup(x, [[3, 0]]), tf.nn.embedding_lookup(tf.Variable(x), [1], max_norm=0.5)


def partitioned_embedding(tf):
    parts = [_input(tf, 3, 2), _input(tf, 2, 2)]
    return [tf.nn.embedding_lookup(parts, [[3, 0], [4, 2]], strategy) for strategy in ("mod", "div")]


def sparse_embedding(tf):
    x = _input(tf, 4, 2)
    ids = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], np.array([1, 3, 1], "int64"), [3, 2])
    weights = tf.SparseTensor(ids.indices, [2.0, 0.5, 1.0], ids.dense_shape)
    return [tf.nn.embedding_lookup_sparse(x, ids, w, combiner="sqrtn") for w in (None, weights)]


@values_only
def safe_sparse_embedding(tf):
    x = _input(tf, 4, 2)
    ids = tf.SparseTensor([[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 1, 1]], np.array([1, -1, 2, 3]), [2, 2, 2])
    weights = tf.SparseTensor(ids.indices, [2.0, 0.5, 0.0, 3.0], ids.dense_shape)
    f = tf.nn.safe_embedding_lookup_sparse
    return f(x, ids), f([x], ids, weights), f(x, ids, weights, "sum", default_id=0)


def top_k(tf):
    x = tf.constant([[1.0, 3, 3, 2], [4, 0, 1, 4]])
    best = tf.nn.top_k(x, 3)
    return best, tf.gradients(best.values, x, best.values), tf.nn.in_top_k(x, [3, 3], 2)


def batch_norm_under_an_optimizer(tf):
    x, scale = tf.Variable(ramp(2, 1, 2, 2)), tf.Variable(ramp(2))
    loss = tf.nn.fused_batch_norm(x, scale, scale)[0] ** 3
    return tf.train.GradientDescentOptimizer(1.0).compute_gradients(loss)


@values_only
def batch_norm_second_gradient_around_a_loop(tf):
    x, scale = tf.constant(ramp(2, 2, 1, 2, 2)), tf.constant(ramp(2))

    def slope(images):
        return tf.gradients(tf.nn.fused_batch_norm(images, scale, scale)[0] ** 3, images)[0] * images

    inside = tf.map_fn(lambda images: tf.gradients(slope(images) ** 2, images)[0], x)
    return inside / 100, tf.gradients(tf.map_fn(slope, x) ** 2, x)[0] / 100
