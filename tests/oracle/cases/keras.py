"""tf.keras in graphs. With a graph seed, equal weights mean that each layer built as many nodes as 1.15's."""

import os
import tempfile

import numpy as np

from oracle.observe import ramp, values_only


def _seeded(tf):
    tf.set_random_seed(1)
    np.random.seed(1)
    return tf.keras, tf.keras.layers


def _history(history):
    return {name: np.float32(values) for name, values in history.history.items()}


def _fixed(model):
    model.set_weights(
        [ramp(*weight.shape.as_list()) ** 2 / 4 - 0.1 * ("kernel" in weight.name) for weight in model.weights]
    )
    return model


def _reloaded(keras, model, **custom):
    with tempfile.TemporaryDirectory() as folder:
        model.save(os.path.join(folder, "model.h5"))
        return keras.models.load_model(os.path.join(folder, "model.h5"), custom)


@values_only
def seeded_training(tf):
    keras, layers = _seeded(tf)
    model = keras.Sequential(
        [
            layers.Conv2D(2, 2, input_shape=(4, 4, 1)),
            layers.BatchNormalization(),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dropout(0.2),
            layers.Dense(3, "softmax", kernel_regularizer="l2"),
        ]
    )
    model.compile("sgd", "sparse_categorical_crossentropy", ["accuracy"])
    x, y, lines = ramp(10, 4, 4, 1), np.arange(10) % 3, []
    model.summary(print_fn=lines.append)
    history = model.fit(x, y, 3, 2, 0, validation_split=0.2, class_weight={0: 1, 1: 2, 2: 0.5})
    return lines, _history(history), model.predict(x[:2]), [weight.name for weight in model.weights]


@values_only
def seeded_layers(tf):
    keras, layers = _seeded(tf)
    chains = [
        [layers.Embedding(5, 2), layers.LSTM(2)],
        [layers.Embedding(5, 2, mask_zero=True), layers.GRU(2)],
        [layers.Embedding(5, 2), layers.Bidirectional(layers.SimpleRNN(2))],
        [layers.RepeatVector(2), layers.TimeDistributed(layers.Dense(2)), layers.Flatten()],
        [layers.Reshape((3, 1, 1)), layers.UpSampling2D(), layers.ZeroPadding2D(), layers.Flatten()],
        [layers.LeakyReLU(), layers.PReLU(), layers.Softmax(), layers.LayerNormalization()],
        [lambda x: tf.concat([x, x], 1) + 1.0],
    ]
    kernels = []
    for chain in chains:
        with tf.Graph().as_default():
            tf.set_random_seed(1)
            x = keras.Input((3,))
            for layer in [*chain, layers.Dense(1)]:
                x = layer(x)
            kernels.append(layer.get_weights()[0][:1])
    return kernels


@values_only
def sequences(tf):
    keras, layers = _seeded(tf)
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(5, 2, mask_zero=True)(tokens)
    y, *states = layers.LSTM(2, return_sequences=True, return_state=True)(x)
    y = layers.LSTM(2, return_sequences=True, implementation=2)(y, initial_state=states)
    y = layers.Bidirectional(layers.GRU(2, return_sequences=True, reset_after=True))(y)
    z = layers.RNN([layers.GRUCell(2), layers.SimpleRNNCell(1)])(y)
    model = _fixed(keras.Model(tokens, [layers.TimeDistributed(layers.Dense(1))(y), z]))
    model.compile("sgd", ["mse", "mae"], loss_weights=[1, 2])
    x = keras.preprocessing.sequence.pad_sequences([[1, 2, 3], [4]], padding="post")
    results = np.float32(model.train_on_batch(x, [ramp(2, 3, 1), ramp(2, 1)]))
    return results, model.metrics_names, _reloaded(keras, model).predict(x), [w.name for w in model.weights]


@values_only
def shapes_and_merges(tf):
    keras, layers = _seeded(tf)
    start = keras.Input((3, 2))
    x = layers.Cropping1D((1, 2))(layers.UpSampling1D()(layers.ZeroPadding1D((0, 1))(start)))
    y = layers.ELU()(layers.SeparableConv1D(2, 1)(layers.Masking()(x)))
    merged = [
        merge([x, y])
        for merge in (layers.add, layers.subtract, layers.multiply, layers.average, layers.maximum)
    ]
    z = layers.Permute((2, 1))(layers.dot([layers.concatenate(merged), x], 1, normalize=True))
    z = layers.Lambda(lambda t: t * 2, name="twice")(
        layers.GaussianNoise(1.0)(layers.SpatialDropout1D(0.5)(z))
    )
    model, lines = _fixed(keras.Model(start, z[:, 0] + 1.0)), []
    model.summary(print_fn=lines.append)
    return model.predict(ramp(2, 3, 2)), keras.models.clone_model(model).count_params(), lines


@values_only
def optimizers(tf):
    keras, layers = _seeded(tf)
    kinds, results = keras.optimizers, []
    for optimizer in [
        "rmsprop",
        "adam",
        "adamax",
        "nadam",
        "adagrad",
        "adadelta",
        "ftrl",
        kinds.SGD(0.1, 0.5, True, decay=0.1, clipnorm=0.1),
        kinds.Adam(amsgrad=True),
        kinds.RMSprop(momentum=0.5, centered=True),
        tf.train.AdamOptimizer(),
    ]:
        model = _fixed(
            keras.Sequential([layers.Embedding(3, 1, input_length=1), layers.Flatten(), layers.Dense(1)])
        )
        model.compile(optimizer, "mse")
        before = model.get_weights()
        for token in (0, 1):
            model.train_on_batch(np.array([token, token]), ramp(2))
        results.append([(new - old) * 10 for new, old in zip(model.get_weights(), before)])
    return results


@values_only
def losses_and_metrics(tf):
    keras, _ = _seeded(tf)
    true, guess, weights = (
        tf.constant(np.eye(3, dtype="f")[[0, 2, 1, 1]]),
        tf.nn.softmax(ramp(4, 3)) * 0.99,
        ramp(4, 1) ** 2,
    )
    shared = "MeanSquaredError MeanAbsolutePercentageError MeanSquaredLogarithmicError "
    shared += "Hinge SquaredHinge CategoricalHinge "
    shared += "KLDivergence Poisson CosineSimilarity CategoricalCrossentropy BinaryCrossentropy "
    results = [getattr(keras.losses, name)()(true, guess, weights) for name in (shared + "LogCosh").split()]
    own = "AUC Precision Recall TruePositives BinaryAccuracy CategoricalAccuracy RootMeanSquaredError"
    for name in (shared + own).split():
        metric = getattr(keras.metrics, name)()
        results.append(keras.backend.get_value(metric(true, guess, weights)))
    return results


@values_only
def data_and_callbacks(tf):
    keras, layers = _seeded(tf)
    x, y = ramp(6, 2), ramp(6, 1)

    class Pairs(keras.utils.Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            return x[2 * index : 2 * index + 2], y[2 * index : 2 * index + 2]

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(1, kernel_initializer="ones", activity_regularizer="l1")

        def call(self, inputs):
            return self.dense(inputs)

    model, calls = Net(), keras.callbacks
    model.compile(keras.optimizers.SGD(0.1), "mse", ["mae"])
    slowing = [calls.ReduceLROnPlateau("loss", 0.5, 1, min_delta=9), calls.EarlyStopping("loss", 9, 2)]
    histories = [
        _history(model.fit(x, y, 4, 9, 0, slowing, sample_weight=ramp(6) ** 2, shuffle=False)),
        _history(model.fit_generator(Pairs(), epochs=2, verbose=0, shuffle=False, validation_data=(x, y))),
        _history(model.fit(tf.data.Dataset.from_tensor_slices((x, y)).batch(2), epochs=2, verbose=0)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        model.save_weights(folder + "/weights")
        again = Net()
        again.load_weights(folder + "/weights").expect_partial()
        return histories, again.predict(x), model.predict_generator((x for _ in range(99)), 2)


@values_only
def stateful_and_added_losses(tf):
    keras, layers = _seeded(tf)
    start = keras.Input(batch_shape=(1, 2, 1))
    model = _fixed(keras.Model(start, layers.LSTM(1, stateful=True, unroll=True)(start)))
    model.add_loss(tf.reduce_mean(model.output))
    model.compile("adam", "mse")
    outputs = [model.predict(ramp(1, 2, 1)) for _ in range(2)]
    model.reset_states()
    first = model.train_on_batch(ramp(1, 2, 1), ramp(1, 1))
    return (
        outputs,
        np.float32(first),
        np.float32(_reloaded(keras, model).train_on_batch(ramp(1, 2, 1), ramp(1, 1))),
    )
