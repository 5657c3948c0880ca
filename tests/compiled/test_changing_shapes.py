"""One tape serves the runs of many shapes, loops included, and steps aside for those that it does not fit."""

import concurrent.futures

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.runtime.compiled import blocks

pytestmark = pytest.mark.usefixtures("jit")

SHAPES = [(3, 9), (8, 4), (5, 12), (11, 7), (9, 13), (12, 10), (2, 2), (17, 30), (7, 7), (4, 3), (20, 5)]


def data(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


@pytest.fixture
def traces(monkeypatch):
    """Grows by one whenever something is compiled."""
    made, compile = [], blocks.Block._compile
    monkeypatch.setattr(blocks.Block, "_compile", lambda *args: made.append(1) or compile(*args))
    return made


def runs(fetches, feeds, mode, jit):
    jit(mode)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session, [session.run(fetches, feed) for feed in feeds]


def compare(fetches, feeds, jit, mode="always"):
    (_, expected), (session, got) = (runs(fetches, feeds, each, jit) for each in ("off", mode))
    for ours, theirs in zip(tf.nest.flatten(got), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
    return session


def recurrent(cell, x, lengths):
    return tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)[0]


def with_dropout(x, lengths):
    return recurrent(tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.GRUCell(6), 0.8, 0.7), x, lengths)


def attention(x, _):
    query, key = (tf.layers.dense(x, 8) for _ in range(2))
    return tf.nn.dropout(tf.nn.softmax(tf.matmul(query, key, transpose_b=True)), 0.9) @ x


def convolution(x, _):
    y = tf.layers.batch_normalization(tf.layers.conv2d(x[..., None], 16, 3, padding="same"), training=True)
    return tf.layers.conv2d(tf.layers.average_pooling2d(y, 3, 1, "same"), 4, 3, padding="same")


MODELS = {
    "dense": lambda x, _: tf.layers.dense(x, 20, tf.tanh),
    "embedding": lambda x, _: tf.gather(tf.Variable(data(40, 6)), tf.to_int32(abs(x) * 5)),
    "attention": attention,
    "convolution": convolution,
    "lstm": lambda x, _: recurrent(tf.nn.rnn_cell.LSTMCell(6), x, None),
    "block cell": lambda x, _: recurrent(tf.contrib.rnn.LSTMBlockCell(6, use_peephole=True), x, None),
    "lengths": lambda x, lengths: recurrent(tf.nn.rnn_cell.GRUCell(6), x, lengths),
    "dropout": with_dropout,
    "scan": lambda x, _: tf.scan(lambda y, row: tf.tanh(y + row), tf.layers.dense(x, 3), reverse=True),
    "map": lambda x, _: tf.map_fn(tf.sin, tf.layers.dense(x, 3)),
}


@pytest.mark.parametrize("mode", ["always", "check"])
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_training_needs_no_more_compiling(jit, traces, model, mode):
    tf.set_random_seed(1)
    x, lengths = tf.placeholder(tf.float32, [None, None, 5]), tf.placeholder(tf.int32, [None])
    loss = tf.reduce_mean(tf.square(model(x, lengths) - 0.3))
    fetches = loss, tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.create_global_step())
    with tf.control_dependencies(fetches):
        loss = tf.identity(loss)
    feeds = [{x: data(batch, length, 5), lengths: np.arange(batch) % length + 1} for batch, length in SHAPES]
    session, before = compare(loss, feeds, jit, mode), len(traces)
    for feed in feeds[4:]:
        session.run(loss, feed)
        assert {step["kind"] for step in glass.explain(session, loss, feed).to_dict()["steps"]} <= {
            "fused",
            "tuned",
        }
    assert len(traces) == before


def test_a_mask_does_not_come_between_a_loop_and_its_gradient(jit):
    x, lengths = tf.placeholder(tf.float32, [None, None, 5]), tf.placeholder(tf.int32, [None])
    outputs = recurrent(tf.nn.rnn_cell.GRUCell(6, kernel_initializer=tf.ones_initializer()), x, lengths)
    gradient = tf.gradients(tf.boolean_mask(outputs, tf.sequence_mask(lengths, tf.shape(x)[1])), x)
    feeds = [{x: data(batch, length, 5), lengths: np.arange(batch) % length + 1} for batch, length in SHAPES]
    steps = glass.explain(compare(gradient, feeds, jit), gradient, feeds[-1]).to_dict()["steps"]
    assert [step["name"] for step in steps if step["kind"] not in ("fused", "tuned")] == [
        "boolean_mask/Where"
    ]


@pytest.mark.parametrize("batch_changes", [False, True])
def test_segments_whose_number_comes_from_their_ids(jit, batch_changes):
    x, indices, ids = tf.placeholder(tf.float32, [None, 3]), *(tf.placeholder(tf.int32, [None]) for _ in "ab")
    y = tf.sparse_segment_mean(table := tf.Variable(data(30, 3)), indices, ids) * x
    fetches = y, tf.gradients(y, table), tf.segment_sum(tf.gather(table, indices), ids)
    counts = [(batch if batch_changes else 6, 25 + length) for batch, length in SHAPES]
    feeds = [
        {x: data(n, 3), indices: np.arange(m) % 30, ids: np.arange(1 - m, 1) // 2 % n} for n, m in counts
    ]
    for feed in feeds:
        feed[ids] = np.sort([*feed[ids][1:], len(feed[x]) - 1])
    session = compare(fetches, feeds, jit)
    assert "numpy" not in {x["kind"] for x in glass.explain(session, fetches, feeds[-1]).to_dict()["steps"]}
    feeds[-1][ids][0] = feeds[-1][ids][-1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="not increasing"):
        session.run(fetches, feeds[-1])


def test_explain_names_a_rolled_loop(jit):
    x = tf.placeholder(tf.float32, [None, None])
    y, feeds = tf.scan(tf.add, x), [{x: data(*shape)} for shape in SHAPES]
    assert "roll_loops" in str(glass.explain(compare(y, feeds, jit), y, feeds[-1]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.squeeze(x[:, ::4]),
        lambda x: tf.shape(x) * tf.shape(x)[::-1] // 3,
        lambda x: tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(x[::4]), s1=tf.shape(x)[1:]),
        lambda x: tf.cond(tf.equal(tf.shape(x)[0], 7), lambda: x + 1, lambda: x * 2),
        lambda x: x[4:, :-3] + 1,
        lambda x: x[:, :0] + 1,
        lambda x: tf.random_shuffle(x, seed=3),
        lambda x: tf.nn.top_k(x, tf.minimum(3, tf.shape(x)[1])),
        lambda x: tf.reduce_sum(tf.pad(x, [[0, 20 - tf.shape(x)[0]], [0, 0]])[5:], 0),
        lambda x: tf.sequence_mask(tf.range(tf.shape(x)[0]), tf.shape(x)[1]),
        lambda x: tf.boolean_mask(x, x > 0) * 2 + 1,
        lambda x: tf.while_loop(
            lambda i, _: i < tf.shape(x)[0] - 3, lambda i, y: (i + 2, y + x[i]), (0, x[0])
        ),
        lambda x: tf.while_loop(lambda i, *_: i < tf.size(x), lambda i, a, b: (i + 1, b + 1, a), (0, x, -x)),
        lambda x: tf.map_fn(lambda i: tf.reduce_sum(x[:i]), tf.range(tf.shape(x)[0]), tf.float32),
    ],
)
def test_results_that_turn_on_a_size(jit, function):
    x = tf.placeholder(tf.float32, [None, None])
    compare(function(x), [{x: data(*shape)} for shape in [*SHAPES, (1, 6), (6, 1), (7, 200)]], jit)


def test_an_axis_that_happens_to_follow_a_size(jit):
    x = tf.placeholder(tf.float32, [None, *[2] * 6])
    compare(tf.reduce_sum(x, tf.shape(x)[0]), [{x: data(n, *[2] * 6)} for n in (2, 3, 4, 5, 6, 3, 5)], jit)


def test_sizes_of_0_and_1_and_very_large_ones(jit):
    x, y = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.float32, [None, None])
    shapes = [(shape, shape) for shape in [*SHAPES, (0, 4), (1, 1), (500, 300)]] + [((5, 6), (1, 6))]
    total = tf.reduce_sum(tf.sin(x) * y, 1)
    compare([total, tf.gradients(total, y)], [{x: data(*a), y: data(*b)} for a, b in shapes], jit)


def test_shapes_that_disagree_are_refused(jit):
    x, y = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.float32, [None, None])
    session = compare(total := x + y, [{x: data(*shape), y: data(*shape)} for shape in SHAPES], jit)
    with pytest.raises(tf.errors.InvalidArgumentError, match="broadcast"):
        session.run(total, {x: data(5, 6), y: data(4, 6)})


def test_an_error_in_a_later_turn_is_worded_by_its_kernel(jit):
    ids, table = tf.placeholder(tf.int32, [None, None]), tf.constant(data(10, 3))
    y = tf.map_fn(lambda row: tf.gather(table, row), ids, tf.float32)
    session = compare(y, [{ids: np.ones(shape)} for shape in SHAPES], jit)
    with pytest.raises(tf.errors.InvalidArgumentError, match="77"):
        session.run(y, {ids: [[1, 2, 3], [4, 5, 6], [7, 77, 8], [1, 1, 1]]})


def test_the_gradients_of_two_reads_in_a_turn_add_up(jit):
    x = tf.placeholder(tf.float32, [None, None])
    count = tf.shape(x)[0]
    rows = tf.TensorArray(tf.float32, count, clear_after_read=False).unstack(x)

    def turn(i, total):
        return i + 1, total + rows.read(i) * tf.sin(rows.read(count - 1 - i))

    total = tf.while_loop(lambda i, _: i < count, turn, (0, x[0]))[1]
    compare(tf.gradients(total, x), [{x: data(*shape)} for shape in SHAPES], jit)


def test_reading_ahead_of_the_writes_is_refused(jit):
    x, ahead = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.bool, [])
    count = tf.shape(x)[0]

    def turn(i, rows, total):
        rows = rows.write(i, x[i])
        return i + 1, rows, total + rows.read(tf.cond(ahead, lambda: count - 1 - i, lambda: i))

    total = tf.while_loop(lambda i, *_: i < count, turn, (0, tf.TensorArray(tf.float32, count), x[0]))[2]
    session = compare(total, [{x: data(*shape), ahead: False} for shape in SHAPES], jit)
    for shape in SHAPES:
        with pytest.raises(tf.errors.InvalidArgumentError, match="has been read"):
            session.run(total, {x: data(*shape), ahead: True})


def test_reading_past_a_tensor_array_is_refused(jit):
    x, count = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.int32, [])
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)
    y = tf.while_loop(lambda i, _: i < count, lambda i, y: (i + 1, y + rows.read(i)), (0, x[0]))[1]
    session = compare(y, [{x: data(*shape), count: shape[0] - 1} for shape in SHAPES], jit)
    with pytest.raises(tf.errors.InvalidArgumentError, match="index 5 is outside"):
        session.run(y, {x: data(5, 6), count: 6})


def test_a_loop_that_updates_a_variable_sees_each_update(jit):
    x, weights = tf.placeholder(tf.float32, [None, None]), tf.Variable(1.0, use_resource=True)

    def step(y, row):
        with tf.control_dependencies([weights.assign_add(tf.reduce_mean(y) / 100)]):
            return tf.tanh(row * weights.read_value())

    compare(tf.scan(step, x, parallel_iterations=1), [{x: data(*shape)} for shape in SHAPES], jit)


def test_a_long_loop_can_time_out(jit):
    x, count = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.int32, [])
    y = tf.while_loop(lambda i, _: i < count, lambda i, y: (i + 1, tf.sin(y)), (0, x))[1]
    session = compare(y, [{x: data(*shape), count: 3} for shape in SHAPES], jit)
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(y, {x: data(5, 6), count: 2**31 - 1}, tf.RunOptions(timeout_in_ms=50))


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_threads_run_different_shapes_at_once(jit, mode):
    jit(mode)
    x = tf.placeholder(tf.float32, [None, None])
    y, feeds, session = tf.scan(tf.add, tf.tanh(x)), [{x: data(*shape)} for shape in SHAPES], tf.Session()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for feed, got in zip(feeds * 30, pool.map(lambda feed: session.run(y, feed), feeds * 30)):
            np.testing.assert_allclose(got, np.tanh(feed[x]).cumsum(0), atol=1e-5)
