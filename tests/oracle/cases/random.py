import numpy as np

from oracle.observe import ramp, values_only


def uniform(tf):
    kinds = tf.float16, tf.float32, tf.float64
    floats = [tf.random_uniform([2, 3], -1, 2, dtype, seed=3) for dtype in kinds]
    return floats, [tf.random_uniform([5], -5, 50, dtype, seed=3) for dtype in (tf.int32, tf.int64)]


def normal(tf):
    tf.set_random_seed(2**40 + 5)
    kinds = tf.float16, tf.float32, tf.float64
    return [(tf.random_normal([5], 1, 2, dtype), tf.truncated_normal([3, 7], dtype=dtype)) for dtype in kinds]


def scalar_and_empty(tf):
    tf.set_random_seed(0)
    return tf.random_uniform([], seed=0), tf.random_uniform(()), tf.truncated_normal([0, 2]), tf.get_seed(7)


def long_shuffles(tf):
    return [tf.random_shuffle(np.arange(count), seed=count) for count in (2, 48, 51, 700)]


def shuffle(tf):
    return [tf.random_shuffle(value, seed=4) for value in (np.arange(11), ramp(5, 2), ["a", "b", "c"], 1.0)]


def multinomial(tf):
    logits = np.array([[0, 1, -np.inf, 2], [3, 0, 0, 1]], "f")
    return tf.multinomial(logits, 7, seed=1), tf.random.categorical(logits.astype("d"), 3, tf.int32, seed=2)


def stateless(tf):
    return [
        tf.random.stateless_uniform([5], [1, 2]),
        tf.random.stateless_uniform([5], [-1, 2], 3, 9, tf.int64),
        tf.random.stateless_normal([5], [1, 2], 1.0, 2.0),
        tf.random.stateless_truncated_normal([9], [1, 2]),
        tf.random.stateless_categorical(ramp(2, 3), 4, [1, 2]),
        tf.random.stateless_multinomial(ramp(2, 3), 4, [1, 2]),
    ]


@values_only
def gamma_and_poisson(tf):
    alpha = tf.constant([0.3, 1.0, 4.5])
    draws = tf.random_gamma([4], alpha, 2.0, seed=5)
    return draws, tf.gradients(draws, alpha), tf.random_poisson([0.5, 7.0, 40.0], [4], seed=5)


def refused(tf):
    limit = tf.placeholder_with_default(3, [])
    return lambda: tf.random_uniform([2], dtype=tf.int32), tf.random_uniform([2], 3, limit, tf.int32, seed=1)


def multinomial_in_later_runs(tf):
    draws = [
        tf.multinomial(tf.zeros([2, 9], dtype), 5, seed=1) for dtype in (tf.float16, tf.float32, tf.float64)
    ]
    return draws, draws, draws
