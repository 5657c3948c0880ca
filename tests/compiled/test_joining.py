"""The gradient of a weight that is used many times is one deep product, where that changes nothing else."""

import numpy as np
import pytest
from compiled.comparing import rewrites_if_equal

import tensorglass as tf
from tensorglass.jit import joining
from tensorglass.jit.microbatch import division, turns

pytestmark = pytest.mark.usefixtures("jit")


def data(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def rules_used(fetches, feed, jit, mode="always"):
    """Compares with NumPy, and gives the nodes of each rewrite."""
    return rewrites_if_equal(fetches, [feed] * 2, jit, mode, tolerance=1e-5)


def unrolled_by_python(cell, x, dtype):
    return tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=dtype)


def gradients_of(rnn):
    tf.set_random_seed(1)
    x = tf.placeholder(tf.float32, [4, 11, 9])
    _, state = rnn(tf.nn.rnn_cell.LSTMCell(20), x, dtype=tf.float32)
    return tf.gradients(state.h, tf.trainable_variables()), {x: data(4, 11, 9)}


@pytest.mark.parametrize("mode", ["always", "check"])
@pytest.mark.parametrize("depth", [8, 20, 512])
@pytest.mark.parametrize("rnn", [tf.nn.dynamic_rnn, unrolled_by_python])
def test_an_rnns_weights(jit, monkeypatch, rnn, depth, mode):
    monkeypatch.setattr(joining, "_DEPTH", depth)
    assert all("MatMul_1" in name for name in rules_used(*gradients_of(rnn), jit, mode)["join_products"])


def test_in_the_parts_of_a_batch(jit, monkeypatch):
    monkeypatch.setattr(division, "_FEWEST_BYTES_TO_START", 0)
    monkeypatch.setattr(turns, "_PART_BYTES", 0)
    monkeypatch.setattr(turns, "_count_of_parts", lambda _: 2)
    rules = rules_used(*gradients_of(tf.nn.dynamic_rnn), jit)
    assert set(rules["join_products"]) & set(rules["split_batch"])


def test_a_product_or_a_sum_that_is_needed_stays_apart(jit):
    lefts, right = [tf.placeholder(tf.float32, [30, 2]) for _ in range(4)], tf.Variable(data(2, 40))
    products = [tf.matmul(left, right, name=f"product{i}") for i, left in enumerate(lefts)]
    first_two = products[0] + products[1]
    feed = dict(zip(lefts, data(4, 30, 2)))
    joined = rules_used([first_two + (products[2] + products[3]), first_two, products[3]], feed, jit)
    assert joined["join_products"] == ["product0", "product1"]


def test_an_operand_that_is_updated_between_the_products(jit):
    left, right = tf.placeholder(tf.float32, [30, 2]), tf.Variable(data(2, 40))
    first = left @ right
    with tf.control_dependencies([first]):
        second = left @ right.assign_add(tf.ones([2, 40]))
    assert "join_products" in rules_used(first + second, {left: data(30, 2)}, jit)
