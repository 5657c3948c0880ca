"""Loops that cannot be unrolled: one tape for each iteration where that is right, and the same results."""

import numpy as np
import pytest

import tensorglass as tf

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


REPEATABLE = [swap, transpose_in_place, update_variable, nested, index_by_counter]


@pytest.mark.parametrize("build", [*REPEATABLE, effect_in_condition, branch_on_counter, grow, draw])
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
    (body,) = session.plan_for(fetches, feeds[0])[1].executor.compiler.bodies.values()
    assert (body.repeaters.latest is not None) == (build in REPEATABLE)


def test_an_error_in_a_late_iteration_is_worded_by_its_kernel():
    table, limit = tf.placeholder(tf.float32, [7]), tf.placeholder(tf.float32, [])
    _, total = tf.while_loop(is_short_of(limit), lambda i, y: (i + 1, y + tf.gather(table, i)), (0, 0.0))
    session = tf.Session()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)7.*GatherV2"):
        session.run(total, {table: np.ones(7), limit: 9})
    assert session.run(total, {table: np.ones(7), limit: 7}) == 7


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
