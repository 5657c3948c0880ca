"""tf.keras as programs use it around a plain `fit`: the backend, frozen parts and other forms of data."""

import numpy as np

from oracle.observe import ramp, values_only


@values_only
def backend(tf):
    k, x, y = tf.keras.backend, tf.constant(ramp(2, 3, 4)), tf.constant(ramp(2, 4, 2))
    return [
        [k.dot(x, y[0]), k.batch_dot(x, y), k.batch_dot(x[:, 0], x[:, 1], 1), k.sqrt(x[0]), k.std(x, 1)],
        [k.mean(x > 0), k.any(x, 0), k.argmax(x), k.clip(x[0], 0, 1), k.batch_flatten(y), k.int_shape(x)],
        [k.repeat_elements(y[0], 2, 1), k.switch(x[:, 0, 0] > 0, y, -y), k.in_test_phase(y[0], y[1])],
        [k.binary_crossentropy(k.ones_like(y[0]), k.sigmoid(y[0])), k.relu(y[0], 0.1, 1.0), k.arange(3)],
    ]


@values_only
def adversaries(tf):
    keras, layers = tf.keras, tf.keras.layers
    tf.set_random_seed(1)
    maker = keras.Sequential([layers.Dense(2, input_dim=1), layers.BatchNormalization()])
    judge = keras.Sequential([layers.Dense(1, "sigmoid", input_dim=2)])
    judge.compile("sgd", "binary_crossentropy", ["accuracy"])
    judge.trainable, noise = False, keras.Input((1,))
    both = keras.Model(noise, judge(maker(noise)))
    both.compile("sgd", "binary_crossentropy")
    results = [judge.train_on_batch(ramp(4, 2), np.ones(4)), both.train_on_batch(ramp(4, 1), np.ones(4))]
    again = keras.models.model_from_json(both.to_json())
    again.set_weights(both.get_weights())
    return results, both.get_weights(), again.predict(ramp(2, 1))


@values_only
def named_data_and_added_metrics(tf):
    keras, layers = tf.keras, tf.keras.layers
    a, b = keras.Input((2,), name="a"), keras.Input((2,), name="b")
    shared = layers.Dense(1, kernel_initializer="ones", name="shared")
    model = keras.Model([a, b], [shared(a), layers.Activation("tanh", name="bent")(shared(b))])
    model.add_metric(tf.reduce_sum(a, 1), "mean", "total")
    model.compile("sgd", {"shared": "mse", "bent": "mae"}, {"bent": "mse"}, weighted_metrics={"bent": "mae"})
    x, y = {"a": ramp(3, 2), "b": -ramp(3, 2)}, {"shared": ramp(3), "bent": ramp(3)}
    results = model.evaluate(x, y, 2, 0, {"bent": np.arange(3.0)})
    peek = keras.backend.function([a], [shared.get_output_at(0)])
    return (
        dict(zip(model.metrics_names, np.float32(results))),
        peek([x["a"]]),
        lambda: model.predict(ramp(3, 2)),
    )


@values_only
def backend_images(tf):
    k, x, kernel = tf.keras.backend, tf.constant(ramp(1, 3, 3, 1)), tf.constant(ramp(2, 2, 1, 1))
    return [
        [k.conv2d(x, kernel, padding="same"), k.conv1d(x[0], kernel[0], padding="causal")],
        [k.pool2d(x, (2, 2), pool_mode="avg"), k.temporal_padding(x[0], (0, 1)), k.spatial_2d_padding(x)],
        [k.resize_images(x, 1, 2, "channels_last"), k.batch_normalization(x[0], 1.0, 2.0, 0.5, 3.0)],
    ]


@values_only
def attention(tf):
    layers, x, y = tf.keras.layers, tf.constant(ramp(1, 3, 2)), tf.constant(-ramp(1, 3, 2))
    masks = [tf.constant([[True, True, False]]), tf.constant([[True, False, True]])]
    return layers.Attention(True, causal=True)([x, y], mask=masks), layers.AdditiveAttention(False)([x, y, x])


def output_shapes_build_nothing(tf):
    layers = [
        tf.keras.layers.Conv2D(2, 3),
        tf.layers.Conv2D(2, 3, 2),
        tf.keras.layers.MaxPool2D(),
        tf.keras.layers.Flatten(),
        tf.keras.layers.Dense(3),
    ]
    return [[layer.compute_output_shape((None, 6, 6, 1)).as_list(), layer.weights] for layer in layers]


@values_only
def backend_helpers_build_as_many_nodes(tf):
    k, graph = tf.keras.backend, tf.get_default_graph()
    variable = k.variable(ramp(2))
    k.get_session()
    counts = [graph.version]
    for value in (ramp(2) + 1, ramp(2) + 2):
        k.batch_set_value([(variable, value)])
        counts.append(graph.version)
    k.rnn(lambda x, states: (x, [x]), tf.constant(ramp(2, 3, 2)), [tf.zeros([2, 2])], input_length=3)
    sparse = k.is_sparse(k.placeholder((2, 2), sparse=True))
    return (
        [count - counts[0] for count in counts],
        k.get_value(variable),
        sparse,
        sum(op.type == "Exit" for op in graph.get_operations()),
    )
