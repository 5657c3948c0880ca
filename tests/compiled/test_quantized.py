"""Eight-bit ops compile from their own kernels, to the very same levels."""

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass

VALUES = np.random.default_rng(0).normal(0, 3, (5, 37)).astype(np.float32)
RANGES = [(-4.0, 5.5), (0.0, 0.0), (1.0, 2.0), (-7.0, -1.0)]


def both_ways(jit, fetches, feed):
    """Asserts that the tiers agree exactly, and that nothing was left to NumPy."""
    jit("off")
    wanted = tf.Session().run(fetches, feed)
    jit("always")
    session = tf.Session()
    for got, want in zip(session.run(fetches, feed), wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-30)  # Compiled code has no denormals.
    assert "numpy" not in {step["kind"] for step in glass.explain(session, fetches, feed).to_dict()["steps"]}


@pytest.mark.parametrize("mode", ["MIN_COMBINED", "MIN_FIRST", "SCALED"])
@pytest.mark.parametrize("dtype", [tf.quint8, tf.qint8, tf.qint16])
def test_there_and_back(jit, mode, dtype):
    x, low, high = (tf.placeholder(tf.float32, shape) for shape in (VALUES.shape, (), (1,)))
    quantized = tf.quantize(x, low, high, dtype, mode)
    for start, end in RANGES:
        both_ways(jit, [*quantized, tf.dequantize(*quantized, mode)], {x: VALUES, low: start, high: [end]})


def test_a_layer(jit):
    x = tf.placeholder(tf.float32, VALUES.shape)
    a, *a_range = tf.quantize(x, tf.reduce_min(x), tf.reduce_max(x), tf.quint8, "MIN_FIRST")
    b, *b_range = tf.quantize(VALUES.T, -6.0, 6.0, tf.quint8, "MIN_FIRST")
    product = tf.raw_ops.QuantizedMatMul(a, b, *a_range, *b_range)
    narrow = tf.raw_ops.Requantize(*product, *tf.raw_ops.RequantizationRange(*product), out_type=tf.quint8)
    both_ways(jit, [*narrow, *tf.raw_ops.QuantizedRelu(*narrow)], {x: VALUES[::-1]})


def test_a_backward_range_is_refused(jit):
    low = tf.placeholder(tf.float32, ())
    levels = tf.quantize(VALUES, low, 1.0, tf.quint8)[0]
    session = tf.Session()
    session.run(levels, {low: 0.0})
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"from 2\.0 to 1\.0 is backwards"):
        session.run(levels, {low: 2.0})
