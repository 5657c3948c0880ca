"""Ops that are compiled by tracing their own NumPy kernels."""

import numpy as np
import pytest
from registry import samples

import tensorglass as tf
from tensorglass import glass
from tensorglass.runtime.compiled import composites

pytestmark = pytest.mark.usefixtures("jit")


def kinds_of_step(session, fetches, feed):
    return {step["kind"] for step in glass.explain(session, fetches, feed).to_dict()["steps"]}


@pytest.mark.parametrize("name", sorted(composites.OPS))
def test_nothing_is_left_to_numpy(name):
    sample = next(sample for sample in samples.of(name) if sample.inputs[0].dtype == np.float32)
    feed = {tf.placeholder(x.dtype, x.shape): x for x in sample.inputs}
    fetches, session = list(sample.build(list(feed)).outputs), tf.Session()
    for got, want in zip(session.run(fetches, feed), sample.run(), strict=True):
        samples.assert_agree(np.asarray(got), want)
    assert kinds_of_step(session, fetches, feed) <= {"fused", "tuned"}


def test_the_kernel_words_the_error():
    x = tf.placeholder(tf.float32)
    with pytest.raises(tf.errors.InvalidArgumentError, match="3 channels"):
        tf.Session().run(tf.image.adjust_hue(x, 0.1), {x: np.ones((2, 2, 4))})


def test_a_patch_takes_its_place():
    x = tf.placeholder(tf.float32, [2, 2, 3])
    y, session, feed = tf.image.adjust_hue(x, 0.5), tf.Session(), {x: np.tile([1, 0, 0], (2, 2, 1))}
    assert session.run(y, feed)[0, 0].tolist() == [0, 1, 1]
    with glass.patch("AdjustHue", lambda images, delta: images * delta):
        assert session.run(y, feed)[0, 0].tolist() == [0.5, 0, 0]
