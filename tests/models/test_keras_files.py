"""What Keras writes to files and to the terminal, and what it refuses to take from a file."""

import json
import re

import numpy as np
import pytest

import tensorglass as tf

X, Y = np.eye(4, 2), np.ones(4)


@pytest.fixture
def model():
    with tf.Graph().as_default():
        layers = tf.keras.layers
        made = tf.keras.Sequential(
            [layers.Dense(1, input_dim=2), layers.Lambda(lambda x: x * 2, name="twice")]
        )
        made.compile("sgd", "mse")
        yield made


def test_a_lambda_takes_its_function_from_the_caller_and_never_from_the_file(model):
    described = json.loads(model.to_json())
    described["config"]["layers"][1]["config"] |= {
        "function": ["4wE=", None, None],
        "function_type": "lambda",
    }
    with pytest.raises(ValueError, match=r"custom_objects=\{'twice': function"):
        tf.keras.models.model_from_json(json.dumps(described))
    again = tf.keras.models.model_from_json(json.dumps(described), {"twice": lambda x: x * 4})
    again.set_weights(model.get_weights())
    np.testing.assert_allclose(again.predict(X), 2 * model.predict(X))


def test_weights_that_do_not_fit_are_refused(model, tmp_path):
    model.save_weights(tmp_path / "weights.h5")
    other = tf.keras.Sequential([tf.keras.layers.Dense(3, input_dim=2)])
    with pytest.raises(ValueError, match=r"shapes \[\(2, 3\), \(3,\)\], but the file has"):
        other.load_weights(tmp_path / "weights.h5")


def test_callbacks_write_each_epoch(model, tmp_path, capsys):
    kinds = tf.keras.callbacks
    callbacks = [
        kinds.ModelCheckpoint(tmp_path / "{epoch}.h5"),
        kinds.CSVLogger(tmp_path / "log.csv"),
        kinds.TensorBoard(tmp_path / "events"),
    ]
    losses = model.fit(X, Y, 2, 2, callbacks=callbacks).history["loss"]
    assert re.search(
        rf"Epoch 2/2\n.*4/4 \[={{30}}\] - \S+ \S+/sample - loss: {losses[1]:.4f}", capsys.readouterr().out
    )
    assert (tmp_path / "log.csv").read_text().split() == ["epoch,loss", f"0,{losses[0]}", f"1,{losses[1]}"]
    (events,) = (tmp_path / "events").iterdir()
    written = [
        value.simple_value for event in tf.train.summary_iterator(events) for value in event.summary.value
    ]
    assert written == pytest.approx(losses)
    again = tf.keras.models.load_model(tmp_path / "2.h5", {"twice": lambda x: x * 2})
    assert again.evaluate(X, Y, verbose=0) == model.evaluate(X, Y, verbose=0)


def test_mnist_is_read_but_never_downloaded(tmp_path):
    with pytest.raises(FileNotFoundError, match="downloads no data sets"):
        tf.keras.datasets.mnist.load_data(tmp_path / "mnist.npz")
    np.savez(tmp_path / "mnist.npz", x_train=[1], y_train=[2], x_test=[3], y_test=[4])
    assert np.ravel(tf.keras.datasets.mnist.load_data(tmp_path / "mnist.npz")).tolist() == [1, 2, 3, 4]
