"""Input threads: their errors reach the main thread, and nothing that blocks is stuck for good."""

import subprocess
import sys
import threading

import pytest

import tensorglass as tf


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as opened:
        yield opened


def batch_from_missing_file():
    _, line = tf.TextLineReader().read(tf.train.string_input_producer(["no such file"]))
    return tf.train.batch([line], 2)


def test_error_reaches_a_main_thread_without_coordinator(session):
    batch = batch_from_missing_file()
    tf.train.start_queue_runners(session)
    with pytest.raises(tf.errors.NotFoundError, match="no such file"):
        session.run(batch)


def test_coordinator_raises_the_error_and_the_queue_names_it(session):
    batch, coordinator = batch_from_missing_file(), tf.train.Coordinator()
    tf.train.start_queue_runners(session, coordinator)
    with pytest.raises(tf.errors.OutOfRangeError, match="no such file"):
        session.run(batch)
    with pytest.raises(tf.errors.NotFoundError):
        coordinator.join()


def test_monitored_session_raises_the_error(session):
    batch = batch_from_missing_file()
    with pytest.raises(tf.errors.NotFoundError), tf.train.MonitoredSession() as monitored:
        monitored.run(batch)


def test_timeout_loses_no_element(session):
    queue = tf.FIFOQueue(2, tf.int32, [[]])
    session.run(queue.enqueue_many([[1, 2]]))
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(queue.dequeue_many(3), options=tf.RunOptions(timeout_in_ms=10))
    assert session.run(queue.dequeue_many(2)).tolist() == [1, 2]


def test_closing_the_session_cancels_a_dequeue(session):
    queue = tf.FIFOQueue(1, tf.int32, [[]])
    batch, enqueue = queue.dequeue_many(3), queue.enqueue_many([[1, 2]])
    threading.Thread(target=lambda: (session.run(enqueue), session.close())).start()
    with pytest.raises(tf.errors.CancelledError):
        session.run(batch)


def test_meta_graph_keeps_its_queue_runners(session):
    tf.train.batch([tf.train.range_input_producer(3, shuffle=False).dequeue()], 4, name="numbers")
    exported = tf.train.export_meta_graph()
    with tf.Graph().as_default():
        tf.train.import_meta_graph(exported, import_scope="copy")
        with tf.train.MonitoredSession() as monitored:
            assert monitored.run("copy/numbers:0").tolist() == [0, 1, 2, 0]


def test_process_exits_while_threads_wait():
    program = (
        "import tensorglass as tf\n"
        "batch = tf.train.shuffle_batch([tf.random_normal([9]) * 2], 2, 50, 10, num_threads=2)\n"
        "session = tf.Session()\n"
        "tf.train.start_queue_runners(session, tf.train.Coordinator())\n"
        "print(session.run(batch).shape)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "(2, 9)\n", "")


def test_parameter_servers_point_to_horovod():
    with pytest.raises(tf.errors.UnimplementedError, match="horovod"):
        tf.train.Server.create_local_server()
