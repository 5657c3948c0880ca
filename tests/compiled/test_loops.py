"""Loops that cannot be unrolled: one tape for each iteration where that is right, and the same results."""

import numpy as np
import pytest

import tensorglass as tf
from tensorglass.runtime.compiled.repeating import Repeater

pytestmark = pytest.mark.usefixtures("jit")


def is_short_of(limit):
    """A condition that the compiler cannot work out ahead, since it is about a float."""
    return lambda i, *_: tf.cast(i, tf.float32) < limit


def swap(x, limit):
    return tf.while_loop(is_short_of(limit), lambda i, a, b: (i + 1, b, tf.tanh(a + b)), (0, x, -2 * x))


def transpose_in_place(x, limit):
    square = x[:, None] * tf.sin(x)
    return tf.while_loop(
        is_short_of(limit), lambda i, a, b: (i + 1, tf.transpose(a)[::-1], b), (0, square, x)
    )


def update_variable(x, limit):
    total = tf.Variable(0.0, use_resource=True)

    def body(i, y):
        with tf.control_dependencies([total.assign_add(tf.reduce_mean(y))]):
            return i + 1, tf.cos(y + total.read_value())

    return tf.while_loop(is_short_of(limit), body, (0, x), parallel_iterations=1)


def nested(x, limit):
    def body(i, y):
        return i + 1, tf.while_loop(lambda j, _: j < 3, lambda j, z: (j + 1, tf.sin(z) + x), (0, y))[1]

    return tf.while_loop(is_short_of(limit), body, (0, x))


def effect_in_condition(x, limit):
    tests = tf.Variable(0.0)
    _, y = tf.while_loop(lambda i, y: tests.assign_add(1.0) < limit, lambda i, y: (i + 1, y / 2), (0, x))
    with tf.control_dependencies([y]):
        return y, tests.read_value()


def index_by_counter(x, limit):
    return tf.while_loop(is_short_of(limit), lambda i, y: (i + 1, y + x[i % 3]), (0, x))


def branch_on_counter(x, limit):
    def body(i, y):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: y + 1, lambda: -y)

    return tf.while_loop(is_short_of(limit), body, (0, x))


def grow(x, limit):
    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    return tf.while_loop(is_short_of(limit), lambda i, y: (i + 1, tf.concat([y, x], 0)), (0, x), shapes)


def draw(x, limit):
    return tf.while_loop(is_short_of(limit), lambda i, y: (i + 1, y + tf.random_uniform([], seed=1)), (0, x))


def draw_before_the_test(x, limit):
    """The last turn's test fails after the tape has drawn. The interpreter must then get the same numbers."""

    def body(i, y):
        noise = tf.random_uniform([], seed=1)
        return i + 1, tf.cond(
            tf.cast(i, tf.float32) + noise < limit - 1, lambda: y + noise, lambda: y - noise
        )

    return tf.while_loop(is_short_of(limit), body, (0, x))


def branch_after_update(x, limit):
    total = tf.Variable(0.0)

    def body(i, y):
        return i + 1, tf.cond(total.assign_add(1.0) % 4 > 0, lambda: y + 1, lambda: -y)

    return tf.while_loop(is_short_of(limit), body, (0, x), parallel_iterations=1)


def collect(x, limit):
    def body(i, y, seen):
        return i + 1, tf.sin(y) + x, seen.write(i, y[::-1])

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[None]).write(0, x)
    return [tf.while_loop(is_short_of(limit), body, (1, x, start))[2].stack()]


def read_what_was_written(x, limit):
    def body(i, seen):
        return i + 1, seen.write(i, tf.cos(seen.read(i - 1) + seen.read(i // 2)))

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).write(0, x)
    return [tf.while_loop(is_short_of(limit), body, (1, start))[1].stack()]


def read_in_the_turn_of_the_write(x, limit):
    def body(i, y, seen):
        seen = seen.write(i, tf.sin(y))
        return i + 1, tf.reshape(seen.read(i), [-1]) + x, seen

    return tf.while_loop(is_short_of(limit), body, (0, x, tf.TensorArray(tf.float32, 9)))[:2]


def gradient(x, limit):
    def body(i, y):
        return i + 1, tf.cond(i < 4, lambda: tf.tanh(y * x + 1), lambda: y - tf.reduce_mean(y * y))

    return tf.gradients(tf.while_loop(is_short_of(limit), body, (0, x))[1], x)


REPEATABLE = [
    swap, transpose_in_place, update_variable, nested, index_by_counter, branch_on_counter, draw,
    draw_before_the_test, collect, read_what_was_written, gradient,
]  # fmt: skip
OTHERS = [effect_in_condition, grow, branch_after_update, read_in_the_turn_of_the_write]


@pytest.mark.parametrize("build", REPEATABLE + OTHERS)
def test_compiled_equals_reference(build, jit):
    x, limit = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [])
    fetches, results = build(x, limit), {}
    feeds = [
        {x: np.linspace(0, 1, size, dtype="f"), limit: n}
        for size, n in [(3, 6), (3, 0), (70, 5), (3, 1), (3, 9)]
    ]
    for mode in ("off", "always"):
        jit(mode)
        session = tf.Session()
        session.run(tf.global_variables_initializer())
        results[mode] = np.concatenate([np.ravel(y) for feed in feeds for y in session.run(fetches, feed)])
    np.testing.assert_allclose(results["always"], results["off"], atol=1e-4)
    np.testing.assert_array_equal(feeds[0][x], [0, 0.5, 1])
    outermost, *_ = session.plan_for(fetches, feeds[0])[1].executor.compiler.bodies.values()
    assert (outermost.repeaters.latest is not None) == (build in REPEATABLE)


def test_an_error_in_a_late_iteration_is_worded_by_its_kernel():
    table, limit = tf.placeholder(tf.float32, [7]), tf.placeholder(tf.float32, [])
    _, total = tf.while_loop(is_short_of(limit), lambda i, y: (i + 1, y + tf.gather(table, i)), (0, 0.0))
    session = tf.Session()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)7.*GatherV2"):
        session.run(total, {table: np.ones(7), limit: 9})
    assert session.run(total, {table: np.ones(7), limit: 7}) == 7


def test_a_containers_error_in_a_late_iteration_is_worded_by_its_kernel():
    limit = tf.placeholder(tf.float32, [])
    start = 0, tf.TensorArray(tf.float32, 7)
    _, seen = tf.while_loop(is_short_of(limit), lambda i, seen: (i + 1, seen.write(i, limit)), start)
    session = tf.Session()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)index 7.*TensorArrayWrite"):
        session.run(seen.stack(), {limit: 9})
    assert session.run(seen.stack(), {limit: 7}).tolist() == [7] * 7


def decoder_loss(source, target, lengths):
    seq2seq, table = tf.contrib.seq2seq, tf.get_variable("table", [9, 6])
    memory = tf.gather(table, source)
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.LSTMCell(6), 0.9)
    cell = seq2seq.AttentionWrapper(cell, seq2seq.LuongAttention(6, memory), 6)
    helper = seq2seq.TrainingHelper(tf.gather(table, target), lengths)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(tf.shape(source)[0], tf.float32))
    return tf.reduce_mean(tf.square(seq2seq.dynamic_decode(decoder, impute_finished=True)[0].rnn_output - 1))


def test_a_decoder_trains_on_changing_shapes_with_most_turns_on_one_tape(jit, monkeypatch):
    tf.set_random_seed(1)
    inputs = [tf.placeholder(tf.int32, [None] * rank) for rank in (2, 2, 1)]
    loss, random = decoder_loss(*inputs), np.random.default_rng(0)
    fetches = loss, tf.train.GradientDescentOptimizer(0.5).minimize(loss)
    feeds = []
    for batch, before, after in random.integers([2, 2, 12], [9, 9, 16], (16, 3)):
        words = (random.integers(9, size=(batch, length)) for length in (before, after))
        feeds.append(dict(zip(inputs, [*words, [after, *random.integers(1, after, batch - 1)]])))
    losses, turns, take_turn = {}, [], Repeater._take_turn
    monkeypatch.setattr(Repeater, "_take_turn", lambda *args: turns.append(take_turn(*args)) or turns[-1])
    for mode in "off", "always":
        jit(mode)
        session = tf.Session()
        session.run(tf.global_variables_initializer())
        losses[mode] = [session.run(fetches, feed)[0] for feed in feeds]
    np.testing.assert_allclose(losses["always"], losses["off"], rtol=1e-4)
    assert sum(turns) > 0.7 * 2 * sum(feed[inputs[2]][0] for feed in feeds)
    bodies = session.plan_for(fetches, feeds[0])[1].executor.compiler.bodies.values()
    assert [bool(body.repeaters.elastic.added) for body in bodies] == [True, True]


def test_a_timeout_stops_an_endless_loop():
    limit = tf.placeholder(tf.float32, [])
    (count,) = tf.while_loop(
        is_short_of(limit), lambda i: [(i + 1) % 100_000], [0], return_same_structure=True
    )
    session = tf.Session()
    assert session.run(count, {limit: 10_000}) == 10_000
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(count, {limit: np.inf}, tf.RunOptions(timeout_in_ms=50))


def test_changing_lengths_share_one_compiled_body(jit):
    jit("auto")
    x = tf.placeholder(tf.float32, [None, None, 4])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), x, dtype=tf.float32)
    gradients, session = tf.gradients(outputs, tf.trainable_variables()), tf.Session()
    session.run(tf.global_variables_initializer())
    plan = session.plan_for(gradients, [x])[1]
    plan.compile_now()
    for length in range(2, 9):
        session.run(gradients, {x: np.ones((2, length, 4))})
    for body in plan.executor.compiler.bodies.values():
        variants = [site.latest for site in body.sites.values() if site.latest and site.latest.stretch]
        assert 1 <= len(variants) <= 3
    assert len(plan.executor.compiler.bodies) == 2
