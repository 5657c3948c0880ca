"""Convolution, pooling, morphology and the fused normalizations."""

from oracle.cases.nn import _input, _loose, _orders
from oracle.observe import ramp, values_only


def conv2d(tf):
    x, w = _input(tf, 1, 4, 3, 2), _input(tf, 2, 2, 2, 1)
    y = tf.nn.conv2d(x, w, [1, 2, 1, 1], "SAME")
    grads = tf.gradients(y, [x, w], y)
    return y, grads, tf.gradients(grads, [x, w], grads)


def conv2d_arguments(tf):
    x, w = _input(tf, 1, 4, 3, 2), _input(tf, 2, 2, 2, 1)
    explicit = tf.nn.conv2d(x, w, 2, [[0, 0], [1, 2], [0, 1], [0, 0]])
    return explicit, tf.nn.conv2d(x, filters=w, strides=[1], padding="VALID", dilations=[2, 1])


def conv1d(tf):
    x, w = _input(tf, 1, 5, 2), _input(tf, 2, 2, 2)
    return tf.nn.conv1d(x, w, 2, "SAME"), tf.nn.conv1d_transpose(x, w, [1, 10, 2], 2)


def conv3d(tf):
    x, w = _input(tf, 1, 3, 2, 2, 1), _input(tf, 2, 2, 1, 1, 1)
    y = tf.nn.conv3d(x, w, [1, 2, 1, 1, 1], "SAME")
    grads = tf.gradients(y, [x, w], y)
    return y, grads, tf.gradients(grads, [x, w], grads)


def transposed(tf):
    x, w = _input(tf, 1, 2, 2, 1), _input(tf, 3, 3, 1, 1)
    return (
        tf.nn.conv2d_transpose(x, w, [1, 4, 3, 1], [1, 2, 2, 1]),
        tf.nn.conv3d_transpose(ramp(1, 1, 2, 1, 1), ramp(2, 2, 1, 1, 1), [1, 2, 3, 1, 1], 1, "VALID"),
        tf.nn.conv_transpose(x, w, [1, 4, 4, 1], 2),
        tf.nn.conv2d_backprop_input([1, 2, 2, 1], w, x, [1, 1, 1, 1], "SAME"),
        tf.nn.conv2d_backprop_filter(x, [2, 2, 1, 1], x, [1, 1, 1, 1], "SAME"),
    )


def convolution(tf):
    x, w = _input(tf, 1, 4, 3, 1), _input(tf, 2, 2, 1, 1)
    return (
        tf.nn.convolution(x, w, "SAME", strides=[2, 1]),
        tf.nn.convolution(ramp(1, 4, 1), ramp(2, 1, 1), "VALID", name="c"),
        tf.nn.convolution(ramp(1, 2, 2, 2, 1), ramp(2, 1, 1, 1, 1), "VALID"),
    )


def atrous(tf):
    x, w = _input(tf, 1, 4, 3, 1), _input(tf, 2, 2, 1, 1)
    return tf.nn.atrous_conv2d(x, w, 2, "SAME"), tf.nn.convolution(
        ramp(1, 5, 1), w[0], "VALID", dilation_rate=[2]
    )


@values_only
def atrous_of_unknown_size(tf):
    x, w = _loose(tf, ramp(1, 4, 3, 1), [None, None, None, 1]), _input(tf, 2, 2, 1, 1)
    return (
        tf.nn.atrous_conv2d(x, w, 2, "SAME"),
        tf.nn.atrous_conv2d_transpose(ramp(1, 4, 3, 1), w, [1, 4, 3, 1], 2, "SAME"),
        tf.nn.atrous_conv2d_transpose(ramp(1, 2, 1, 1), w, [1, 4, 3, 1], 2, "VALID"),
        tf.nn.with_space_to_batch(
            x, [2], "SAME", lambda x, *_: x[:, ::-1], filter_shape=[1], spatial_dims=[2]
        ),
    )


def depthwise(tf):
    x, w = _input(tf, 1, 3, 3, 2), _input(tf, 2, 2, 2, 2)
    y = tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME")
    grads = tf.gradients(y, [x, w], y)
    return y, grads, tf.gradients(grads, [x, w], grads)


def separable(tf):
    x, w = _input(tf, 1, 3, 3, 2), _input(tf, 2, 2, 2, 1)
    return tf.nn.separable_conv2d(x, w, ramp(1, 1, 2, 1), [1, 1, 1, 1], "VALID", rate=[2, 1])


def pooling(tf):
    x = _input(tf, 1, 3, 4, 1)
    pools = tf.nn.max_pool, tf.nn.avg_pool
    return [_orders(tf, pool(x, [1, 2, 3, 1], [1, 2, 1, 1], "SAME"), [x], 3) for pool in pools]


def pooling_3d(tf):
    x = _input(tf, 1, 3, 2, 2, 1)
    return [_orders(tf, pool(x, 2, 1, "SAME"), [x], 3) for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)]


def pooling_functions(tf):
    x, nn = _input(tf, 1, 5, 1), tf.nn
    return (
        [pool(x, 2, 2, "SAME") for pool in (nn.max_pool1d, nn.avg_pool1d, nn.max_pool_v2, nn.avg_pool_v2)],
        nn.max_pool2d(ramp(1, 2, 2, 1), 2, 1, "VALID"),
        nn.pool(x, [2], "AVG", "SAME", strides=[2]),
        nn.pool(ramp(1, 4, 2, 1), [2, 1], "MAX", "VALID", dilation_rate=[2, 1]),
    )


def pooling_with_tensor_arguments(tf):
    x = _input(tf, 1, 3, 4, 1)
    y = tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="SAME")
    return _orders(tf, y, [x])


def pooling_with_argmax(tf):
    x = _input(tf, 2, 3, 2, 2)
    y = tf.nn.max_pool_with_argmax(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    return y, tf.gradients(y.output, x)


def fractional_pooling(tf):
    x = _input(tf, 1, 5, 4, 1)
    ratio = [1, 1.6, 1.4, 1]
    best = tf.nn.fractional_max_pool(x, ratio, True, True, True, seed=1, seed2=2)
    mean = tf.nn.fractional_avg_pool(x, ratio, deterministic=True, seed=3, seed2=4)
    shuffled = tf.nn.fractional_max_pool(
        _input(tf, 1, 11, 7, 1), [1, 2.6, 1.3, 1], deterministic=True, seed=5
    )
    return [
        [best[0], mean[0], shuffled[0], tf.gradients(best[0], x), tf.gradients(mean[0], x)],
        [
            lambda one=one: one.eval() for one in best[1:] + mean[1:]
        ],  # 1.15's static lengths are one too short
        lambda: tf.nn.fractional_avg_pool(x, ratio, seed=1)[0],
    ]


def morphology(tf):
    x, w, ones = _input(tf, 1, 3, 3, 1), _input(tf, 2, 2, 1), [1, 1, 1, 1]
    y = tf.nn.dilation2d(x, w, ones, [1, 2, 1, 1], "SAME")
    return y, tf.gradients(y, [x, w]), tf.nn.erosion2d(x, w, ones, ones, "VALID")


def lrn(tf):
    x = _input(tf, 1, 1, 2, 4)
    return _orders(tf, tf.nn.lrn(x, 1, 2.0, 0.5, 0.75), [x], 1)


def fused_batch_norm(tf):
    x, scale, offset = _input(tf, 2, 1, 2, 2), _input(tf, 2), _input(tf, 2)
    training = tf.nn.fused_batch_norm(x, scale, offset)
    frozen = tf.nn.fused_batch_norm(x, scale, offset, offset, [0.5, 2.0], is_training=False)
    grads = [tf.gradients(y[0], [x, scale, offset], ramp(2, 1, 2, 2) ** 2) for y in (training, frozen)]
    return training, frozen[0], grads


@values_only
def fused_batch_norm_second_order(tf):
    x, scale, offset = _input(tf, 2, 1, 2, 2), _input(tf, 2), _input(tf, 2)
    training = tf.nn.fused_batch_norm(x, scale, offset)[0]
    frozen = tf.nn.fused_batch_norm(x, scale, offset, offset, [0.5, 2.0], is_training=False)[0]
    return [_orders(tf, tf.sin(y), [x, scale]) for y in (training, frozen)]


def global_normalization(tf):
    x, v = _input(tf, 1, 1, 2, 2), tf.constant([0.5, 2.0])
    return tf.nn.batch_norm_with_global_normalization(x, v, v, v, v, 1e-3, True)
