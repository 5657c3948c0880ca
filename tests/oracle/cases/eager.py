"""Eager execution, and gradient tapes."""

import numpy as np

from oracle.observe import ramp

EAGER = True


def tensors(tf):
    x = tf.constant(ramp(2, 3))
    y = tf.matmul(x, x, transpose_b=True) + 1
    return [
        y,
        [float(y[0, 0]), int(tf.size(y)), len(y), bool(y[0, 0] > 0), list(y), np.sin(y), str(y)],
        ramp(2, 2) * y,
        lambda: x + tf.constant(1),
        lambda: tf.matmul(x, x),
        lambda: tf.gradients(y, x),
    ]


def control_flow(tf):
    x = tf.constant(ramp(3, 2))
    array = tf.TensorArray(tf.float32, 1, dynamic_size=True).write(0, x).write(2, x)
    return [
        tf.cond(x[0, 0] < 0, lambda: [x], lambda: -x),
        tf.case([(x[0, 0] > 0, lambda: x)], lambda: -x),
        tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x]),
        tf.while_loop(lambda y: True, lambda y: y * x, [x], maximum_iterations=2),
        tf.map_fn(tf.square, x),
        tf.scan(tf.add, x, reverse=True),
        tf.foldr(tf.subtract, x),
        [array.stack(), array.concat(), array.read(0), lambda: array.read(0), lambda: array.read(3)],
    ]


def tape(tf):
    x, unused = tf.constant(ramp(2, 2)), tf.constant(1.0)
    w, frozen = tf.Variable(ramp(2, 2)), tf.Variable(2.0, trainable=False)
    with tf.GradientTape() as tape:
        tape.watch(x)
        hidden = tf.tanh(tf.matmul(x, w))
        with tape.stop_recording():
            held = hidden * 3
        y = tf.split(hidden, 2)[0] * frozen * held * tf.cast(tf.argmax(x), tf.float32)
    watched = len(tape.watched_variables())
    found = tape.gradient(y, {"x": x, "w": w, "others": [hidden, frozen, unused]})
    return found, watched, lambda: tape.gradient(y, x)


def persistent_and_nested(tf):
    x, table = tf.constant(ramp(2)), tf.Variable(ramp(3, 2))
    with tf.GradientTape(persistent=True) as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = x * x * x * tf.gather(table, [2, 2])
        slope = inner.gradient(y, x)
    return [
        slope,
        outer.gradient(slope, x),
        outer.gradient(y, table),
        outer.gradient([y, slope], x, [y, x]),
        outer.gradient(x, [x, table], unconnected_gradients="zero")[0],
    ]


def jacobians(tf):
    x = tf.constant(ramp(2, 3))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.matmul(x * x, ramp(3, 2))
    return tape.jacobian(y, x), tape.batch_jacobian(y, x)


def custom_gradients(tf):
    x, w = tf.constant(ramp(2)), tf.Variable(3.0)

    @tf.custom_gradient
    def scaled(x):
        return w * x, lambda grad, variables=None: (5 * grad, [tf.reduce_sum(grad)])

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = scaled(x) + tf.recompute_grad(lambda x: w * x * x)(x) + tf.py_function(tf.sin, [x], tf.float32)
    return y, tape.gradient(y, [x, w])


def derivative_functions(tf):
    tfe, w = tf.contrib.eager, tf.Variable(3.0)

    def f(x, y):
        return w * x * x * y

    return [
        tfe.gradients_function(f)(2.0, 5.0),
        tfe.value_and_gradients_function(f, ["y"])(2.0, 5.0, dy=2.0),
        tfe.gradients_function(lambda x: tfe.gradients_function(f, [0])(x, 1.0)[0])(2.0),
        tfe.implicit_gradients(f)(2.0, 5.0)[0][0],
        tfe.implicit_value_and_gradients(f)(2.0, 5.0)[0],
    ]
