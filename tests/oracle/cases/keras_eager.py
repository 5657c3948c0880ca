"""tf.keras in eager execution."""

import numpy as np

from oracle.observe import ramp

EAGER = True


def _model(tf):
    tf.keras.backend.clear_session()
    tf.set_random_seed(1)
    layers, start = tf.keras.layers, tf.keras.Input((3, 2))
    left, right = tf.split(layers.BatchNormalization()(layers.GRU(2)(start)), 2, -1)
    return tf.keras.Model(start, layers.Dense(1, kernel_regularizer="l2")(tf.concat([left * 2, right], 1)))


def taped(tf):
    model, optimizer = _model(tf), tf.keras.optimizers.Adam(0.1)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(ramp(4, 3, 2), training=True) ** 2) + tf.add_n(model.losses)
    optimizer.apply_gradients(zip(tape.gradient(loss, model.weights[-2:-1]), model.weights[-2:-1]))
    return loss, model(ramp(4, 3, 2)), [weight.name for weight in model.weights]


def fitted(tf):
    results = []
    for run_eagerly in (False, True):
        model = _model(tf)
        model.compile("sgd", "mse", ["mae"], run_eagerly=run_eagerly)
        history = model.fit(ramp(4, 3, 2), ramp(4, 1), 2, 2, 0, shuffle=False).history
        results.append([np.float32(history["mean_absolute_error"]), model.predict(ramp(2, 3, 2))])
    return results
