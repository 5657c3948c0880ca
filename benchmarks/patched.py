"""A patched Adadelta step on four million weights, timed beside the built-in one.

The two take turns, and a figure is the median of the turns' ratios: the built-in's time over the patch's.
"""

import statistics
import timeit

import numpy as np

import tensorglass as tf
from tensorglass import glass

SIZE, TURNS = 4 * 1024 * 1024, 15


def clipped_adadelta(var, accum, accum_update, lr, rho, epsilon, grad):
    accum[...] = accum * rho + grad**2 * (1 - rho)
    update = np.clip(np.sqrt(accum_update + epsilon) * glass.rsqrt(accum + epsilon) * grad, -0.01, 0.01)
    var[...] -= update * lr
    accum_update[...] = accum_update * rho + update**2 * (1 - rho)


def seconds(session, step):
    return min(timeit.repeat(lambda: session.run(step), number=5, repeat=5))


def ratio_in_one_turn(session, step):
    built_in = seconds(session, step)
    with glass.patch("ApplyAdadelta", clipped_adadelta):
        return built_in / seconds(session, step)


for use_resource in (False, True):
    with tf.Session(graph=tf.Graph()) as session:
        weights, gradient = (
            tf.Variable(tf.random_normal([SIZE]), use_resource=use_resource) for _ in range(2)
        )
        step = tf.train.AdadeltaOptimizer(1.0).apply_gradients([(gradient, weights)])
        session.run(tf.global_variables_initializer())
        ratio = statistics.median(ratio_in_one_turn(session, step) for _ in range(TURNS))
    print("resource" if use_resource else "reference", f"variables: {ratio:.2f}")
