"""Remembered arithmetic on sizes gives what computing it again would."""

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.runtime import executor


@pytest.fixture(autouse=True)
def interpreted(jit, monkeypatch):
    jit("auto")
    monkeypatch.setattr(executor.Executor, "_is_worth_compiling", lambda self: False)


def test_inputs_with_the_same_bytes_and_another_shape_are_told_apart():
    x, session = tf.placeholder(tf.int32), tf.Session()
    total = tf.reduce_sum(x, 0)
    for value in [[1, 2, 3, 4], [[1, 2], [3, 4]], [[1], [2], [3], [4]], list(range(20))] * 2:
        np.testing.assert_array_equal(session.run(total, {x: value}), np.sum(value, 0))


def test_changing_a_feed_or_a_result_afterwards_changes_nothing():
    x, session, value = tf.placeholder(tf.int64, [2]), tf.Session(), np.array([5, 6])
    first = x[:1]
    session.run(first, {x: value})[0] = -1
    value[0] = -2
    for _ in range(2):
        result = session.run(first, {x: [5, 6]})
        assert result == [5]
        result[0] = -3


def test_a_row_of_ops_is_remembered_with_all_that_is_read_later():
    x, y, session = tf.placeholder(tf.int32, []), tf.placeholder(tf.int32, []), tf.Session()
    inner = x * 2
    outer = tf.stack([inner + y, (inner - y) * 3])
    later = tf.cast(inner, tf.float32) / 4
    for a, b in [(1, 2), (2, 1), (1, 3)] * 6:
        pair, quarter = session.run([outer, later], {x: a, y: b})
        assert (pair.tolist(), quarter) == ([2 * a + b, (2 * a - b) * 3], a / 2)


def test_an_error_within_a_row_names_its_own_op():
    x, session = tf.placeholder(tf.int32, []), tf.Session()
    result = tf.floordiv(1, x - 1, name="quotient") + 1
    for _ in range(12):
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            session.run(result, {x: 1})
        assert caught.value.op.name == "quotient"


def test_an_error_is_raised_every_time():
    x, session = tf.placeholder(tf.int32, []), tf.Session()
    quotient = 1 // x
    for _ in range(2):
        with pytest.raises(tf.errors.InvalidArgumentError, match="by zero"):
            session.run(quotient, {x: 0})


def test_a_view_of_a_variable_behaves_alike_in_every_run():
    variable, session = tf.Variable([1, 2]), tf.Session()
    view = tf.reshape(variable, [2, 1])
    with tf.control_dependencies([view]):
        update = tf.assign_add(variable, [10, 10])
    results = []
    for _ in range(2):
        session.run(variable.initializer)
        results.append(session.run([view, update])[0])
    np.testing.assert_array_equal(*results)


def test_a_patched_op_is_called_every_time():
    x, calls = tf.placeholder(tf.int32, []), []

    def Neg(x):
        calls.append(int(x))
        return -x

    with glass.patch("Neg", Neg):
        y, session = -x, tf.Session()
        assert [session.run(y, {x: 3}) for _ in range(3)] == [-3] * 3
    assert calls[-3:] == [3] * 3
