"""A loop that never leaves one device still stops when the run as a whole does."""

import os
import signal
import threading

import pytest

import tensorglass as tf


@pytest.fixture(params=["off", "always"])
def endless(request, monkeypatch):
    """A session with two devices, and a loop on the second."""
    monkeypatch.setenv("TENSORGLASS_JIT", request.param)
    with tf.device("/cpu:1"):
        loop = tf.while_loop(lambda x: x > 0, lambda x: x + 1.0, [tf.random_uniform([], 1, 2)])
    threads = set(threading.enumerate())
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2, "GPU": 0})) as session:
        yield session, loop
        for thread in set(threading.enumerate()) - threads:
            if "run_one" in thread.name:
                thread.join(10)
                assert not thread.is_alive()


def test_a_timeout_stops_it(endless):
    session, loop = endless
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run([loop, tf.random_normal([])], options=tf.RunOptions(timeout_in_ms=100))


def test_a_failure_on_another_device_stops_it(endless):
    session, loop = endless
    with pytest.raises(tf.errors.InvalidArgumentError, match="must feed"):
        session.run([loop, tf.placeholder(tf.float32) + 1])


def test_ctrl_c_stops_it(endless):
    session, loop = endless
    press = tf.py_func(lambda: os.kill(os.getpid(), signal.SIGINT) or True, [], tf.bool)
    with pytest.raises(KeyboardInterrupt):
        session.run([loop, press])
