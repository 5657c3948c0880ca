"""TensorArray, map_fn, scan and the folds."""

from oracle.observe import ramp, values_only


def write_and_read(tf):
    x = tf.constant(ramp(2))
    array = tf.TensorArray(tf.float32, 3, clear_after_read=False).write(0, x).write(2, x * x).identity()
    ys = [array.read(2), array.gather([2, 0]), array.stack(), array.concat()]
    return ys, array.size(), tf.gradients(ys[:2], x), array.close()


def unstack_scatter_split(tf):
    x = tf.constant(ramp(3, 2))
    ys = [
        tf.TensorArray(tf.float32, 0, dynamic_size=True).unstack(x).stack(),
        tf.TensorArray(tf.float32, 3).scatter([2, 0, 1], x).read(0),
        tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2]).concat(),
        tf.TensorArray(tf.float32, 3).split(x, [1, 1, 1]).read(1),
    ]
    return ys, tf.gradients(ys, x)


@values_only
def errors(tf):
    def array(**options):
        return tf.TensorArray(tf.float32, 2, **options)

    once = array().write(0, 1.0)
    return [
        array().read(0),
        array(element_shape=[2]).read(0),
        array().write(2, 1.0).flow,
        array().write(0, 1.0).write(0, 2.0).flow,
        once.read(0) + once.gather([0]),
        lambda: array().write(0, 1.0).write(1, [1.0, 2.0]),
        lambda: tf.TensorArray(tf.float32),
    ]


def maps(tf):
    x = tf.constant(ramp(3, 2))
    y = tf.map_fn(lambda row: row * row, x)
    both = tf.map_fn(lambda pair: (pair[0] + pair[1], 1), (x, y), dtype=(tf.float32, tf.int32))
    return y, both, tf.gradients(y, x)


def map_of_unknown_length(tf):
    x = tf.placeholder_with_default(ramp(3, 2), [None, None])
    y = tf.map_fn(lambda row: tf.map_fn(lambda item: item * tf.reduce_sum(row), row), x)
    return y, tf.gradients(y, x)


def scans(tf):
    x = tf.constant(ramp(3, 2))
    ys = [
        tf.scan(lambda a, b: a * b, x),
        tf.scan(lambda a, b: a * b, x, reverse=True),
        tf.scan(lambda a, b: (a[1], a[0] + b), x, (x[0], x[1]), reverse=True)[0],
    ]
    return ys, tf.gradients(ys, x)


def folds(tf):
    x = tf.constant(ramp(3, 2))
    ys = [fold(lambda a, b: 2 * a * b, x, first) for fold in (tf.foldl, tf.foldr) for first in (None, x[1])]
    return ys, tf.gradients(ys, x)
