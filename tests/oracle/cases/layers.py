"""tf.layers, contrib.layers and slim: values, variables' names, collections and nodes."""

from oracle.observe import ramp, values_only


def _input(tf, *shape):
    tf.set_random_seed(3)
    return tf.placeholder_with_default(ramp(*shape), (None, *shape[1:]))


def _seen(tf, *outputs):
    keys = "variables", "trainable_variables", "model_variables", "update_ops"
    names = [[item.name for item in tf.get_collection(key)] for key in keys]
    return outputs, names, tf.get_collection("regularization_losses")


def _trained(tf, *outputs):
    return _seen(tf, *outputs), tf.get_collection("update_ops")


def dense(tf):
    x, penalty = _input(tf, 2, 3), tf.contrib.layers.l2_regularizer(0.1)
    first = tf.layers.dense(x, 2, tf.nn.relu, kernel_regularizer=penalty, activity_regularizer=penalty)
    named = [
        tf.layers.dense(x, 2, name="fc", reuse=reuse, kernel_regularizer=penalty) for reuse in (None, True)
    ]
    layer = tf.layers.Dense(1, use_bias=False, trainable=False)
    with tf.variable_scope("outer", initializer=tf.ones_initializer()):
        deep = [layer(_input(tf, 1, 2, 3)), layer(x), tf.layers.dense(x, 1)]
    return _seen(tf, first, named, deep, layer.scope_name, lambda: layer(_input(tf, 2, 4)))


def dropout_and_flatten(tf):
    x, training = _input(tf, 2, 2, 2), tf.placeholder_with_default(True, ())
    dropped = [tf.layers.dropout(x, 0.3, training=flag) for flag in (False, True, training)]
    loose = tf.placeholder_with_default(x, (None, None, 2))
    flat = [tf.layers.flatten(one) for one in (x, loose, tf.constant(ramp(2, 1, 2)))]
    return (
        dropped,
        flat,
        tf.layers.dropout(x, noise_shape=[None, 1, 2], training=True),
        tf.layers.flatten(x, None, "channels_first"),
    )


def convolutions(tf):
    line, image, volume = _input(tf, 1, 4, 2), _input(tf, 1, 3, 3, 2), _input(tf, 1, 2, 2, 2, 1)
    return _seen(
        tf,
        tf.layers.conv1d(line, 1, 2, padding="causal"),
        tf.layers.conv2d(image, 2, 2, 2, "SAME", activation=tf.nn.relu),
        tf.layers.conv2d(image, 1, 2, dilation_rate=2),
        tf.layers.conv3d(volume, 1, 2),
        tf.layers.separable_conv1d(line, 1, 2),
        tf.layers.separable_conv2d(image, 1, 2, depth_multiplier=2),
    )


def transposed_convolutions(tf):
    image = _input(tf, 1, 2, 1, 2)
    return _seen(
        tf, tf.layers.conv2d_transpose(image, 1, 3, 2), tf.layers.conv2d_transpose(image, 1, 3, 2, "same")
    )


@values_only
def transposed_volume(tf):
    ones = tf.ones_initializer()
    return tf.layers.conv3d_transpose(_input(tf, 1, 1, 2, 1, 1), 1, 2, kernel_initializer=ones)


def pooling(tf):
    line, image, volume = _input(tf, 1, 4, 2), _input(tf, 1, 3, 3, 1), _input(tf, 1, 2, 2, 2, 1)
    return [
        (tf.layers.max_pooling1d(line, 2, 2), tf.layers.average_pooling1d(line, 3, 1, "same")),
        (tf.layers.max_pooling2d(image, 2, 2, "same"), tf.layers.average_pooling2d(image, 2, 1)),
        (tf.layers.max_pooling3d(volume, 2, 2), tf.layers.average_pooling3d(volume, 2, 1)),
    ]


def _batch_norms(tf, normalize, *shape):
    x = _input(tf, *shape)
    return _trained(tf, [normalize(x, flag) for flag in (False, True, tf.placeholder_with_default(True, ()))])


def batch_norm_fused(tf):
    return _batch_norms(
        tf, lambda x, flag: tf.layers.batch_normalization(x, training=flag, scale=False), 2, 1, 2, 2
    )


def batch_norm_unfused(tf):
    return _batch_norms(tf, lambda x, flag: tf.layers.batch_normalization(x, 1, training=flag), 2, 2, 2)


def batch_norm_frozen(tf):
    return _trained(tf, tf.layers.batch_normalization(_input(tf, 3, 2), training=True, trainable=False))


@values_only
def batch_norm_variants(tf):
    x = _input(tf, 4, 2)
    renormed = tf.layers.batch_normalization(x, training=True, renorm=True, renorm_clipping={"dmax": 0.1})
    return (
        renormed,
        tf.layers.batch_normalization(x, training=True, virtual_batch_size=2),
        tf.global_variables(),
    )


def contrib_batch_norm(tf):
    return _batch_norms(tf, lambda x, flag: tf.contrib.layers.batch_norm(x, is_training=flag), 2, 1, 2, 2)


def contrib_batch_norm_in_place(tf):
    def normalize(x, flag):
        return tf.contrib.layers.batch_norm(x, 0.9, scale=True, updates_collections=None, is_training=flag)

    return _batch_norms(tf, normalize, 2, 1, 2, 2)


def contrib_batch_norm_of_rows(tf):
    return _batch_norms(tf, lambda x, flag: tf.contrib.layers.batch_norm(x, is_training=flag), 3, 2)


def contrib_batch_norm_unfused(tf):
    def normalize(x, flag):
        return tf.contrib.layers.batch_norm(x, updates_collections=None, is_training=flag)

    return _batch_norms(tf, normalize, 2, 2, 2)


def contrib_normalizers(tf):
    x = _input(tf, 1, 2, 1, 4)
    return _seen(tf, tf.contrib.layers.layer_norm(x), tf.contrib.layers.instance_norm(x))


@values_only
def contrib_rarities(tf):
    x, layers = _input(tf, 1, 2, 1, 4), tf.contrib.layers
    table = layers.embed_sequence([[1, 0]], 2, 2, initializer=tf.ones_initializer())
    return _seen(tf, layers.group_norm(x, 2), layers.maxout(x, 2), layers.unit_norm(x, 3), table)


def slim(tf):
    slim, x = tf.contrib.slim, _input(tf, 2, 4, 4, 1)
    with slim.arg_scope([slim.conv2d, slim.max_pool2d], outputs_collections="ends"):
        with slim.arg_scope(
            [slim.conv2d], normalizer_fn=slim.batch_norm, weights_regularizer=slim.l2_regularizer(0.1)
        ):
            x = slim.repeat(x, 2, slim.conv2d, 2, [3, 3])
        x = slim.separable_conv2d(slim.separable_conv2d(x, None, 3), 2, 3)
        x = slim.avg_pool2d(slim.max_pool2d(slim.conv2d_transpose(x, 1, 2), 2, scope="pool"), 2, 1)
    x = slim.stack(
        slim.dropout(slim.flatten(x), 0.8), slim.fully_connected, [3, 2], scope="fc", activation_fn=None
    )
    ends = list(slim.utils.convert_collection_to_dict("ends"))
    chosen = [
        v.name
        for v in slim.get_variables_to_restore(["fc"], ["fc/fc_2"]) + slim.get_variables_by_name("beta")
    ]
    return _seen(tf, slim.softmax(slim.bias_add(x)), slim.one_hot_encoding([1], 2), ends, chosen)


def contrib_weights(tf):
    tf.set_random_seed(1)
    layers = tf.contrib.layers
    kinds = [
        layers.xavier_initializer(),
        layers.xavier_initializer(False),
        layers.variance_scaling_initializer(),
    ]
    weights = [tf.get_variable(name, [2, 2], initializer=kind) for name, kind in zip("abc", kinds)]
    return weights, layers.apply_regularization(layers.l1_l2_regularizer(0.1, 0.2), weights)


def hyperparameters(tf):
    values = tf.contrib.training.HParams(rate=0.1, sizes=[1], name="a", on=False)
    values.parse("rate=1,sizes=[2,3],name=b c,on=true")
    wrong = [
        lambda: values.parse("size=1"),
        lambda: values.parse("on=2.5"),
        lambda: values.set_hparam("name", 1),
    ]
    return values.values(), values.to_json(sort_keys=True), "rate" in values, wrong
