"""Each GPU form, and its gradient, against the CPU's kernel. `tf.device` makes sure of where they run."""

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass

IMAGES = np.random.default_rng(0).standard_normal((2, 5, 6, 4), np.float32)
STEPS = [1, 2, 2, 1]


def weights(*shape):
    return tf.Variable(np.random.default_rng(1).standard_normal(shape, np.float32))


def scattered(x):
    vector, matrix = weights(4), tf.Variable(IMAGES[0, 0], use_resource=True)
    return [
        tf.scatter_sub(vector, [3, 0, 3, 1], x[0, 0, 0]),
        tf.scatter_nd_add(weights(3, 3), [[1, 2], [1, 2]], x[0, 0, 0, :2]),
        matrix.scatter_update(tf.IndexedSlices(x[0, 0, :2], [5, 1])),
        weights(4, 4)[1:3].assign(x[0, 0, :2]),
    ]


def looped(x):
    _, total = tf.while_loop(
        lambda i, total: tf.reduce_sum(tf.abs(total)) < 2000,
        lambda i, total: (i + 1, total * 1.5 + x),
        (0, x),
    )
    return [total, tf.cond(x[0, 0, 0, 0] > 0, lambda: tf.exp(x) + 1, lambda: -x), tf.map_fn(tf.tanh, x)]


CASES = {
    "broadcasting": lambda x: [tf.sigmoid(x[..., ::-1] * x[0, :, :1] + 2), tf.transpose(x) - x[:, 0, 0, 0]],
    "the C library": lambda x: [tf.atan(x), tf.pow(x, 3.0), tf.sin(x * 1e6), tf.stop_gradient(x * 1e9 % 7.0)],
    "dtypes": lambda x: [tf.cast(x > 0, tf.int8) + tf.cast(x * 9, tf.int8), tf.exp(tf.cast(x, tf.float64))],
    "reductions": lambda x: [
        reduce(x, axis)
        for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
        for axis in (None, [], [0, 2])
    ],
    "searches": lambda x: [tf.argmax(x, 1), tf.reduce_all(x > -2, 3), tf.one_hot(tf.argmin(x, 3), 4, axis=1)],
    "joins": lambda x: [
        tf.stack(tf.unstack(x, axis=1), -1),
        tf.concat(tf.split(x, 2, 2), 0),
        tf.add_n([x, x]),
    ],
    "copies": lambda x: [
        tf.tile(x, STEPS),
        tf.pad(x, [[0, 1]] * 4),
        tf.reverse(x, [1, -1]),
        tf.space_to_depth(x[:, 1:], 2),
    ],
    "choices": lambda x: [tf.where(x > 0, x, tf.ones_like(x)), tf.where([True, False], x, -x), x[:, :0] + 1],
    "gathers": lambda x: [tf.gather(x, [1, 1, 0]) * 2, tf.unsorted_segment_sum(x, [2, 2], 3)],
    "products": lambda x: [
        tf.matmul(x, x, transpose_b=True),
        tf.tensordot(x, weights(4, 3), 1),
        tf.nn.l2_loss(x),
    ],
    "softmax": lambda x: [
        tf.nn.softmax(x) * x,
        tf.nn.log_softmax(x),
        tf.nn.softmax_cross_entropy_with_logits_v2(labels=tf.nn.softmax(-x), logits=x),
    ],
    "convolution": lambda x: [
        tf.nn.conv2d(x, weights(3, 2, 4, 3), STEPS, "SAME"),
        tf.nn.conv2d(x, weights(2, 2, 5, 3), [1] * 4, "VALID", data_format="NCHW", dilations=[1, 1, 2, 1]),
        tf.nn.conv2d(x, weights(2, 2, 2, 6), STEPS, "VALID"),
        tf.nn.conv3d(x[None], weights(2, 2, 2, 4, 3), [1] * 5, "SAME"),
        tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 2), STEPS, "SAME"),
    ],
    "pooling": lambda x: [
        pool(tf.round(x) + x - x, [1, 3, 3, 1], STEPS, "SAME") for pool in (tf.nn.max_pool, tf.nn.avg_pool)
    ],
    "local response": lambda x: [tf.nn.lrn(x, 1, 1.0, 0.5, 0.75)],
    "random": lambda x: [
        draw([7, 3], dtype=dtype, seed=5)
        for draw in (tf.random_uniform, tf.random_normal, tf.truncated_normal)
        for dtype in (tf.float32, tf.float64)
    ],
    "scatter": lambda x: [tf.stop_gradient(one) for one in scattered(x)],
    "control flow": looped,
}


def results(case, device):
    with tf.Graph().as_default(), tf.device(device), tf.Session() as session:
        x = tf.placeholder(tf.float32, IMAGES.shape)
        outputs = CASES[case](x)
        total = sum(tf.reduce_sum(tf.square(y)) for y in outputs if y.dtype == tf.float32)
        gradients = [g for g in tf.gradients(total, [x, *tf.global_variables()]) if g is not None]
        session.run(tf.global_variables_initializer())
        return [y for _ in range(2) for y in session.run(outputs + gradients, {x: IMAGES})]


@pytest.mark.parametrize("case", CASES)
def test_ops_give_the_results_of_the_cpu(any_gpu, case):
    for result, wanted in zip(results(case, "/gpu:0"), results(case, "/cpu:0"), strict=True):
        tolerance = 2e-5 * np.abs(wanted.astype(float)).max(initial=0)
        assert result.dtype == wanted.dtype
        np.testing.assert_allclose(result.astype(float), wanted, rtol=0, atol=tolerance)


def test_a_chain_of_ops_is_one_kernel(cupy):
    x = tf.placeholder(tf.float32)
    y = tf.tanh(x * 2 + 1) * tf.exp(-x)
    np.testing.assert_allclose(
        tf.Session().run(y, {x: IMAGES}), np.tanh(IMAGES * 2 + 1) * np.exp(-IMAGES), 1e-5
    )
    assert len(cupy.launches) == 1
    assert "as one PTX kernel" in str(glass.explain(tf.Session(), y, {x: IMAGES}))


def test_a_chain_does_not_wait_past_a_write(any_gpu):
    v = tf.Variable([1.0, 2.0])
    before = v * 2
    with tf.control_dependencies([before]):
        write = v.assign([10.0, 20.0])
    with tf.control_dependencies([write]):
        after = before + 1
    session = tf.Session()
    session.run(v.initializer)
    assert session.run(after).tolist() == [3, 5]


def test_an_update_may_read_a_view_of_its_own_variable(any_gpu):
    v = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    step = tf.train.GradientDescentOptimizer(1.0).apply_gradients([(tf.transpose(v), v)])
    session = tf.Session()
    session.run(v.initializer)
    session.run(step)
    assert session.run(v).tolist() == [[0, -1], [1, 0]]


def test_bad_inputs_get_the_errors_of_the_cpu(any_gpu):
    x, y = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    feeds = {x: np.ones((2, 3)), y: np.ones((2, 2))}
    faults = {
        "culprit": tf.exp(tf.add(x, y, "culprit")),
        r"not in \[0, 2\)": tf.gather(x, [2]),
        "label 3 is outside": tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[0, 3], logits=x),
        "size-incompatible": tf.matmul(x, y),
    }
    for message, fault in faults.items():
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            tf.Session().run(fault, feeds)
    with pytest.raises(tf.errors.FailedPreconditionError, match="uninitialized"):
        tf.Session().run(tf.Variable([1.0]))
