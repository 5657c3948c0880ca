"""Random nests of branches, loops and scans, run as a graph and in plain Python."""

import random
import tracemalloc

import numpy as np
import pytest

import tensorglass as tf


class Python:
    tanh, total = staticmethod(np.tanh), staticmethod(np.sum)

    def __init__(self):
        self.visits = 0

    def visit(self, x):
        self.visits += 1
        return x

    def branch(self, test, yes, no):
        return yes() if test else no()

    def repeat(self, times, body, x):
        for _ in range(times):
            x = body(x)
        return x

    def sum_of_scan(self, body, rows, x):
        return sum(x := body(x + row) for row in rows)


class Graph:
    tanh, total = staticmethod(tf.tanh), staticmethod(tf.reduce_sum)
    branch = staticmethod(tf.cond)

    def __init__(self, use_resource):
        self.counters, self.use_resource = [], use_resource

    def visit(self, x):
        """Counts in a variable that is created right here, however deep that is."""
        self.counters.append(tf.Variable(lambda: 0, use_resource=self.use_resource))
        with tf.control_dependencies([x]):
            counted = self.counters[-1].assign_add(1, use_locking=True)
        with tf.control_dependencies([counted]):
            return tf.identity(x)

    def repeat(self, times, body, x):
        return tf.while_loop(lambda i, x: i < times, lambda i, x: (i + 1, body(x)), (0, x))[1]

    def sum_of_scan(self, body, rows, x):
        return tf.reduce_sum(tf.scan(lambda x, row: body(x + row), tf.stack(rows), x), 0)


def program(chance, depth):
    """A function of (Python or Graph, the running value, a value from an outer level)."""
    if not depth:
        scale = chance.uniform(-1, 1)
        return lambda lib, x, outer: lib.visit(lib.tanh(scale * x + x * outer))
    first, second = program(chance, depth - 1), program(chance, chance.randrange(depth))
    times, level = chance.choice([0, 1, 2, 3]), chance.uniform(-0.5, 0.5)
    return chance.choice(
        [
            lambda lib, x, outer: lib.branch(
                lib.total(x) > level, lambda: first(lib, x, outer), lambda: second(lib, outer, x)
            ),
            lambda lib, x, outer: lib.branch(
                lib.total(x) < level, lambda: outer, lambda: first(lib, x, outer)
            ),
            lambda lib, x, outer: lib.repeat(times, lambda y: first(lib, y, outer), x),
            lambda lib, x, outer: lib.repeat(2, lambda y: first(lib, y, x), second(lib, x, outer)),
            lambda lib, x, outer: lib.sum_of_scan(lambda y: first(lib, y, outer), [x, outer], x),
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_values_updates_and_gradients_match_python(seed):
    function, lib = program(random.Random(seed), 3 + seed % 2), Graph(use_resource=seed % 3 == 0)
    given = tf.placeholder(tf.float64, [2, 2])
    result = function(lib, given[0], given[1])
    (gradient,) = tf.gradients(result, given)
    with tf.Session() as session:
        for point in np.random.default_rng(seed).uniform(-1, 1, (3, 2, 2)):
            session.run(tf.global_variables_initializer())
            value, slopes = session.run([result, gradient], {given: point})
            python = Python()
            np.testing.assert_allclose(value, function(python, *point), atol=1e-10)
            assert sum(session.run(lib.counters)) == python.visits
            steps = 1e-6 * np.eye(4).reshape(4, 2, 2)
            rises = [function(python, *(point + step)) - function(python, *(point - step)) for step in steps]
            np.testing.assert_allclose(slopes.ravel(), np.sum(rises, 1) / 2e-6, rtol=1e-5, atol=1e-7)


def test_memory_does_not_grow_with_iterations_unless_a_gradient_is_fetched(monkeypatch):
    monkeypatch.setenv("TENSORGLASS_JIT", "off")  # tracemalloc sees NumPy's arrays
    times, start = tf.placeholder(tf.int32, []), tf.placeholder(tf.float32, [10_000])
    result = Graph(False).repeat(times, lambda x: tf.cond(x[0] > 0, lambda: tf.tanh(x), lambda: x * x), start)
    gradient = tf.gradients(result, start)
    ones = np.ones(10_000, np.float32)

    def arrays_at_peak(session, fetch):
        session.run(fetch, {times: 1, start: ones})
        tracemalloc.start()
        try:
            session.run(fetch, {times: 200, start: ones})
            return tracemalloc.get_traced_memory()[1] / ones.nbytes
        finally:
            tracemalloc.stop()

    with tf.Session() as session:
        assert arrays_at_peak(session, result) < 20 < 200 < arrays_at_peak(session, gradient)
