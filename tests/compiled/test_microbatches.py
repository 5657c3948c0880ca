"""A large batch is taken in parts wherever its examples are independent, with the results of the whole."""

import os

import numpy as np
import pytest
from compiled.comparing import rewrites_if_equal

import tensorglass as tf
from tensorglass.jit.microbatch import division, turns

pytestmark = pytest.mark.usefixtures("jit")

BATCH = 12


@pytest.fixture
def small_parts(monkeypatch):
    """Any batch counts as large."""
    monkeypatch.setattr(division, "_FEWEST_BYTES_TO_START", 0)
    monkeypatch.setattr(turns, "_PART_BYTES", 256)
    monkeypatch.setattr(turns, "_FEWEST_PARTS", 2)
    monkeypatch.setattr(turns, "_TIMES_THE_WEIGHTS", 0)
    monkeypatch.setattr(turns, "_SHARE_OF_THE_WEIGHTS_READ", 0)


def data(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def compare(fetches, feed, jit, mode="always"):
    """Gives the names of the ops that ran in parts."""
    return rewrites_if_equal(fetches, [feed] * 2, jit, mode, tolerance=5e-5).get("split_batch", [])


def convolutional(x):
    y = tf.layers.max_pooling2d(tf.layers.conv2d(x, 16, 3, padding="same", activation=tf.nn.relu), 2, 2)
    y = tf.layers.separable_conv2d(tf.layers.conv2d(y, 32, 3, padding="same"), 8, 3, 2, "same")
    y = tf.image.resize_bilinear(tf.layers.conv2d_transpose(y, 2, 3, 2), [5, 5])
    return tf.layers.dense(tf.layers.flatten(tf.layers.average_pooling2d(y, 2, 1)), 4)


def attention(x):
    query, key, value = (tf.transpose(tf.layers.dense(x, 6), [0, 2, 1, 3]) for _ in range(3))
    weights = tf.nn.dropout(tf.nn.softmax(tf.matmul(query, key, transpose_b=True)), 0.9)
    return tf.contrib.layers.layer_norm(weights @ value)


def time_major(x):
    """The batch is in the middle of the rows of the last product."""
    steps = tf.transpose(tf.reshape(x, [BATCH, 8, -1]), [1, 0, 2])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(5), steps, dtype=tf.float32, time_major=True)
    return tf.layers.dense(tf.reshape(outputs, [-1, 5]), 3)


def second_derivative(x):
    points = tf.reshape(x, [-1, 2])
    u = tf.layers.dense(tf.layers.dense(points, 20, tf.tanh), 1)
    return tf.gradients(tf.gradients(u, points), points)[0] + u


def two_towers(x):
    tower = tf.layers.Dense(7, tf.tanh)
    return tower(tf.layers.flatten(x)) * tower(tf.layers.flatten(x[::-1]))


@pytest.mark.parametrize("mode", ["always", "check"])
@pytest.mark.parametrize("model", [convolutional, attention, time_major, second_derivative, two_towers])
def test_training_is_in_parts_up_to_the_update(jit, small_parts, model, mode):
    tf.set_random_seed(1)
    x = tf.placeholder(tf.float32, [BATCH, 8, 8, 3])
    y = model(x)
    loss = tf.reduce_mean(tf.square(y - 0.3))
    gradients = tf.gradients(loss, tf.trainable_variables())
    clipped, _ = tf.clip_by_global_norm(gradients, 1.0)
    step = tf.train.MomentumOptimizer(0.1, 0.9).apply_gradients(zip(clipped, tf.trainable_variables()))
    in_parts = compare([y, loss, step], {x: data(*x.shape)}, jit, mode)
    assert any(name.startswith("gradients") and ("MatMul_1" in name or "Filter" in name) for name in in_parts)
    assert not any(name.endswith("ApplyMomentum") for name in in_parts)


@pytest.mark.parametrize("mode", ["always", "check"])
def test_embeddings_are_looked_up_in_parts(jit, small_parts, mode):
    ids, tables = tf.placeholder(tf.int32, [BATCH, 4]), [tf.Variable(data(30, 9, seed=i)) for i in (1, 2)]
    word, context = tf.gather(tables[0], ids[:, :1], name="word"), tf.gather(tables[1], ids, name="context")
    loss = tf.reduce_sum(tf.nn.softplus(tf.reduce_sum(word * context, 2)))
    step = tf.train.AdagradOptimizer(0.1).minimize(loss)
    feed = {ids: np.random.default_rng(0).integers(30, size=ids.shape)}
    assert {"word", "context"} <= set(compare([loss, step], feed, jit, mode))


def test_a_lookup_by_time_does_not_hide_the_batch(jit, small_parts):
    tf.set_random_seed(1)
    ids = tf.placeholder(tf.int32, [5, BATCH])
    steps = tf.gather(tf.Variable(data(30, 9)), ids)
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(7), steps, dtype=tf.float32, time_major=True)
    feed = {ids: np.random.default_rng(0).integers(30, size=ids.shape)}
    assert any("MatMul" in name for name in compare(state, feed, jit))


MIXING = {
    "mean": lambda y: y - tf.reduce_mean(y, 0),
    "largest": lambda y: y / tf.reduce_max(abs(y)),
    "neighbours": lambda y: y[1:] - y[:-1],
    "reversed": lambda y: y + y[::-1],
    "halves": lambda y: y[: BATCH // 2] * y[BATCH // 2 :],
    "pairs": lambda y: tf.matmul(y, y, transpose_b=True),
    "transposed": lambda y: y + tf.transpose(y),
    "first": lambda y: y - y[0],
    "joined": lambda y: tf.concat([y, -y], 0),
    "padded": lambda y: tf.pad(y, [(1, 1), (0, 0)]),
    "cumulative": tf.cumsum,
    "gathered": lambda y: tf.gather(y, np.arange(BATCH) * 5 % BATCH),
    "scattered": lambda y: y + tf.unsorted_segment_max(y, np.arange(BATCH)[::-1], BATCH),
}


@pytest.mark.parametrize("mix", MIXING.values(), ids=MIXING)
def test_ops_that_mix_examples_see_them_all(jit, small_parts, mix):
    tf.set_random_seed(1)
    x = tf.placeholder(tf.float32, [BATCH, 9])
    mixed = mix(tf.layers.dense(tf.layers.dense(x, 40, tf.tanh), BATCH))
    y = tf.layers.dense(mixed, 3)
    compare([y, tf.gradients(tf.sin(y), tf.trainable_variables())], {x: data(*x.shape)}, jit)
    assert compare(y, {x: data(*x.shape)}, jit)


def test_a_variable_can_hold_a_row_for_each_example(jit, small_parts):
    x, state = tf.placeholder(tf.float32, [BATCH, 9]), tf.Variable(data(BATCH, 9), use_resource=True)
    hidden = tf.tanh((x + state) @ data(9, 30)) @ data(30, 9) / 30
    assert compare([state.assign(hidden), hidden], {x: data(*x.shape)}, jit)


def test_a_bad_label_stops_the_update(small_parts):
    x, labels = tf.placeholder(tf.float32, [BATCH, 9]), tf.placeholder(tf.int32, [BATCH])
    logits = tf.layers.dense(tf.layers.dense(x, 40, tf.tanh), 4)
    step = tf.train.AdamOptimizer().minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(step, {x: data(BATCH, 9), labels: [1] * BATCH})
    before = session.run(tf.global_variables())
    with pytest.raises(tf.errors.InvalidArgumentError, match="7"):
        session.run(step, {x: data(BATCH, 9), labels: [1] * (BATCH - 1) + [7]})
    np.testing.assert_equal(session.run(tf.global_variables()), before)


def test_only_a_large_batch_is_cut(jit, monkeypatch):
    monkeypatch.setattr(turns, "_PART_BYTES", 4 << 20)
    tf.set_random_seed(1)
    x = tf.placeholder(tf.float32, [None, 16, 16, 3])
    y = tf.reduce_mean(tf.layers.conv2d(tf.layers.conv2d(x, 32, 3, padding="same"), 32, 3), [1, 2])
    assert not compare(y, {x: data(8, 16, 16, 3)}, jit)
    assert compare(y, {x: data(384, 16, 16, 3)}, jit)


def random_network(random):
    """Layers that keep examples apart, with now and then one that does not, or that moves the batch."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def dense(x):
        rows = tf.reshape(x, [-1, x.shape[-1]])
        return tf.reshape(tf.layers.dense(rows, pick(1, 2, 6, 20), tf.tanh), [*x.shape[:-1], -1])

    def like(x):
        return pick(*(other for other in tensors if other.shape == x.shape))

    def axis():
        return int(random.integers(4))

    moves = [
        dense,
        dense,
        lambda x: tf.layers.conv2d(x, pick(2, 16), pick(1, 3), pick(1, 2), "same", activation=tf.tanh),
        lambda x: tf.layers.average_pooling2d(x, 2, pick(1, 2), "same"),
        lambda x: tf.tanh(tf.matmul(x, like(x), transpose_b=True)),
        lambda x: tf.tanh(tf.matmul(x, like(x), transpose_a=True)),
        lambda x: x * like(x) + tf.constant(data(*(pick(1, size) for size in x.shape))),
        lambda x: x - tf.reduce_mean(x, pick(axis(), 3, (1, 2)), keepdims=True),
        lambda x: tf.reduce_sum(x, axis(), keepdims=True) / 8,
        lambda x: tf.transpose(x, pick((0, 2, 1, 3), (1, 0, 2, 3), (0, 3, 1, 2), random.permutation(4))),
        lambda x: tf.reshape(x, pick([-1, 1, *x.shape[2:]], [x.shape[0], 1, 1, -1], x.shape[::-1])),
        lambda x: tf.concat([x, like(x), tf.ones_like(x)], pick(axis(), 3)),
        lambda x: x[(*[slice(None)] * axis(), pick(slice(None, None, 2), slice(None, None, -1), slice(3)))],
        lambda x: tf.pad(x, random.integers(2, size=(4, 2)) * [[pick(0, 0, 1)], [1], [1], [1]]),
        lambda x: tf.gather(x, random.integers(x.shape[(along := axis())], size=pick(2, 6)), axis=along),
        lambda x: tf.unsorted_segment_sum(x, random.integers(4, size=x.shape[0]), 4),
        tf.nn.softmax,
    ]
    inputs = tf.placeholder(tf.float32, [pick(4, 6, 12), *(pick(1, 2, 4, 6) for _ in range(3))])
    tensors = [dense(inputs)]
    for _ in range(random.integers(2, 9)):
        if (result := pick(*moves)(pick(tensors[-1], tensors[-1], *tensors))).shape.num_elements() < 20_000:
            tensors.append(result)
    return inputs, tensors[-1], pick(*tensors)


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("RANDOM_GRAPH_SEEDS", "0 30").split())))
def test_random_networks(jit, small_parts, seed):
    tf.set_random_seed(seed)
    x, y, other = random_network(np.random.default_rng(seed))
    gradients = tf.gradients(tf.reduce_mean(tf.sin(y)), [x, *tf.trainable_variables()])
    fetches = [gradient for gradient in gradients if gradient is not None] + [y, other][: seed % 3]
    compare(fetches, {x: data(*x.shape)}, jit)
