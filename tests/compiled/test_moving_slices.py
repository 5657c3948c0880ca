"""A slice at a place that changes from run to run needs one tape, and refuses what its reference refuses."""

import numpy as np
import pytest
from compiled.test_tiers import kinds, variants

import tensorglass as tf

pytestmark = pytest.mark.usefixtures("jit")

DATA = np.arange(5 * 6 * 7, dtype=np.float32).reshape(5, 6, 7)
LAYOUTS = {
    "dense": lambda x: x,
    "reversed": lambda x: x[::-1, :, ::-1],
    "strided": lambda x: x[:, 1:, ::2],
    "repeated": lambda x: x[:, :1] * 1 + 0 * x[:1, :, :1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(2, 3, 4), (1, 5, 4), (5, 1, 1), (1, 1, 1)])
@pytest.mark.parametrize("index_type", [tf.int32, tf.int64])
def test_a_block(layout, size, index_type):
    x, begin = tf.placeholder(tf.float32, DATA.shape), tf.placeholder(index_type, [3])
    y, session = tf.slice(LAYOUTS[layout](x), begin, tf.constant(size, index_type)) + 1, tf.Session()
    data = LAYOUTS[layout](DATA)
    for corner in np.ndindex(*np.subtract(data.shape, size) + 1):
        expected = data[tuple(slice(start, start + length) for start, length in zip(corner, size))] + 1
        np.testing.assert_array_equal(session.run(y, {x: DATA, begin: corner}), expected)
    assert variants(session, y, [x, begin]) == 1


@pytest.mark.parametrize("corner", [(-1, 3, 3), (4, 0, 0), (0, 0, 4), (2**62, 0, 0), (0, -(2**63), 0)])
def test_a_block_that_does_not_fit(corner):
    begin = tf.placeholder(tf.int64, [3])
    y = tf.slice(DATA, begin, np.array([2, 3, 4]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not fit"):
        tf.Session().run(y, {begin: corner})


@pytest.mark.parametrize("data", [DATA, DATA[:, 0, 0], DATA > 99])
def test_an_index(data):
    variable, index, session = tf.Variable(data), tf.placeholder(tf.int32, []), tf.Session()
    y = variable[index]
    session.run(variable.initializer)
    for i in range(-5, 5):
        np.testing.assert_array_equal(session.run(y, {index: i}), data[i])
    assert variants(session, y, [index]) == 1
    for i in -6, 5:
        with pytest.raises(tf.errors.InvalidArgumentError, match="out of bounds"):
            session.run(y, {index: i})


def test_a_random_crop_is_all_machine_code():
    x = tf.placeholder(tf.float32, DATA.shape)
    y, session = tf.random_crop(x, [2, 3, 7], seed=1), tf.Session()
    for _ in range(5):
        crop = session.run(y, {x: DATA})
        np.testing.assert_array_equal(crop - crop.flat[0], DATA[:2, :3])
    assert "numpy" not in kinds(session, y, [x])
