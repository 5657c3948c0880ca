"""Threads inside large kernels and across branches: when they are used, and that results stay the same."""

import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tensorglass as tf
from tensorglass.jit import host, tape

pytestmark = pytest.mark.usefixtures("jit")


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(host, "available_cores", lambda: 4)


def towers():
    """A training step on three branches that meet only in the loss."""
    random, x = np.random.default_rng(0), tf.placeholder(tf.float32, [256, 96])
    outputs = [x] * 3
    for _ in range(2):
        weights = [tf.Variable(random.standard_normal((96, 96), np.float32) / 10) for _ in outputs]
        outputs = [tf.tanh(tf.matmul(y, w)) for y, w in zip(outputs, weights)]
    loss = tf.reduce_mean(tf.square(tf.add_n(outputs)))
    return [loss, tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)], {x: random.random((256, 96))}


def train(step, feed, inside, across):
    """The losses and the variables after some steps, and the size of each pool that was used."""
    config = tf.ConfigProto(intra_op_parallelism_threads=inside, inter_op_parallelism_threads=across)
    with tf.Session(config=config) as session:
        session.run(tf.global_variables_initializer())
        losses = [session.run(step, feed)[0] for _ in range(5)]
        (variant,) = session.plan_for(step, feed)[1].executor.compiler.last_path
        results = np.concatenate([losses, *map(np.ravel, session.run(tf.global_variables()))])
        return results, dict(variant.stretch.executable.pools)


@pytest.mark.parametrize(
    ("inside", "across", "pools"),
    [
        (2, 1, {tape.CALL_POOL_SLOT: 2}),
        (1, 3, {tape.FORK_POOL_SLOT: 3}),
        (0, -1, {tape.CALL_POOL_SLOT: 4}),
        (1, 100, {tape.FORK_POOL_SLOT: 4}),
    ],
)
def test_threads_follow_the_config_and_change_no_bit(inside, across, pools):
    step, feed = towers()
    alone, threaded = train(step, feed, 1, 1), train(step, feed, inside, across)
    assert (alone[1], threaded[1]) == ({}, pools)
    np.testing.assert_array_equal(threaded[0], alone[0])


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="reads the threads' states from /proc")
def test_idle_workers_fall_asleep():
    def states():
        workers = [x.native_id for x in threading.enumerate() if x.name.startswith("tensorglass-")]
        return {Path(f"/proc/self/task/{x}/stat").read_text().rpartition(")")[2].split()[0] for x in workers}

    train(*towers(), 2, 2)
    for _ in range(1000):
        if states() == {"S"}:
            break
        time.sleep(0.01)
    assert states() == {"S"}
