"""Queues, readers, staging areas, accumulators, and the input pipelines made of them."""

import os
import shutil
import tempfile

import numpy as np

from oracle.observe import ramp, values_only


def _threaded(tf, fetches, runs):
    """What some runs give while the queue runners work, up to the end of the input."""

    def results():
        seen, coordinator = [], tf.train.Coordinator()
        with tf.Session() as session:
            session.run(tf.local_variables_initializer())
            threads = tf.train.start_queue_runners(session, coordinator)
            try:
                for _ in range(runs):
                    seen.append(session.run(fetches))
            except tf.errors.OutOfRangeError:
                seen.append("end")
            coordinator.request_stop()
            coordinator.join(threads)
        return seen

    return results


def _together(tf, fetches):
    """The fetches of one run, since each run takes other elements."""
    return lambda: tf.get_default_session().run(fetches, options=tf.RunOptions(timeout_in_ms=5000))


def fifo(tf):
    queue = tf.FIFOQueue(4, [tf.int32, tf.string], [[2], []])
    return (
        [queue.enqueue(([1, 2], "a")), queue.enqueue_many(([[3, 4], [5, 6]], ["b", "c"])), queue.size()],
        [queue.dequeue(), queue.close(), queue.is_closed(), queue.dequeue_many(3), queue.dequeue_up_to(3)],
        [queue.dequeue(), queue.name],
    )


def named_and_padded(tf):
    queue = tf.PaddingFIFOQueue(4, [tf.float32], [[None]], names=["x"], name="q")
    return queue.enqueue({"x": [1.0]}), queue.enqueue({"x": ramp(3)}), queue.dequeue_many(2)


def shuffling(tf):
    tf.set_random_seed(1)
    queue = tf.RandomShuffleQueue(9, 2, tf.int32, [[]])
    return queue.enqueue_many([np.arange(8)]), queue.dequeue_many(3), queue.dequeue(), queue.dequeue_many(2)


def priority(tf):
    queue = tf.PriorityQueue(4, [tf.string], [[]])
    return queue.enqueue_many(([3, 1, 2], ["c", "a", "b"])), _together(tf, queue.dequeue_many(3))


def choice_of_queue(tf):
    queues = [tf.FIFOQueue(1, tf.int32, [[]]) for _ in range(2)]
    return tf.QueueBase.from_list(1, queues).enqueue(5), queues[1].dequeue()


def string_producer(tf):
    return _threaded(tf, tf.train.string_input_producer(["a", "b", "c"], 2, seed=1).dequeue(), 8)


def slices_in_batches(tf):
    example = tf.train.slice_input_producer([ramp(5, 2), np.arange(5)], 1, shuffle=False)
    return _threaded(tf, tf.train.batch(example, 2, allow_smaller_final_batch=True), 4)


def shuffled_batches(tf):
    tf.set_random_seed(2)
    number = tf.train.range_input_producer(6, 1).dequeue()
    return _threaded(tf, tf.train.shuffle_batch({"n": number}, 3, 20, 10), 3)


def joined_batches(tf):
    rows = [[tf.constant([1, 1])], [tf.constant([1, 1])]]
    joined = (
        tf.train.batch_join(rows, 3, enqueue_many=True),
        tf.train.shuffle_batch_join(rows, 2, 4, 1, seed=1),
    )
    return _threaded(tf, joined, 1)


@values_only
def filtered_and_sparse_batches(tf):
    number = tf.train.range_input_producer(5, 1, shuffle=False).dequeue()
    sparse = tf.SparseTensor([[tf.to_int64(number)]], [number], [5])
    batch = tf.train.maybe_batch([tf.range(number), sparse], tf.not_equal(number, 2), 2, dynamic_pad=True)
    return _threaded(tf, batch, 3)


def identity_reader(tf):
    queue, reader = tf.FIFOQueue(4, tf.string), tf.IdentityReader()
    return (
        [
            queue.enqueue_many([["a", "b", "c"]]),
            queue.close(),
            reader.read(queue),
            reader.read_up_to(queue, 5),
        ],
        [
            reader.num_records_produced(),
            reader.num_work_units_completed(),
            reader.read(queue),
            reader.reset(),
        ],
    )


@values_only
def accumulators(tf):
    dense, sparse = tf.ConditionalAccumulator(tf.float32), tf.SparseConditionalAccumulator(tf.float32, [3, 1])
    return (
        [
            dense.apply_grad([1.0]),
            dense.set_global_step(1),
            dense.apply_grad([9.0]),
            dense.apply_grad([2.0], 1),
        ],
        [dense.num_accumulated(), dense.take_grad(2)],
        [
            sparse.apply_grad([0, 2], [[1.0], [2.0]], [3, 1]),
            sparse.apply_grad([2], [[4.0]]),
            sparse.take_grad(2).values,
        ],
    )


def staging(tf):
    area = tf.contrib.staging.StagingArea([tf.float32, tf.int32], [[2], []], capacity=2)
    return (
        area.put([tf.ones(2), tf.constant(3)]),
        area.size(),
        area.peek(0),
        _together(tf, area.get()),
        area.clear(),
        area.size(),
    )


def sparse_rows_in_batches(tf):
    sparse = tf.SparseTensor([[0, 0], [1, 1], [2, 0]], [1, 2, 3], [3, 2])
    return _threaded(
        tf, tf.train.maybe_batch([sparse, [7, 8, 9]], [True, False, True], 2, enqueue_many=True), 1
    )


@values_only
def readers_of_files(tf):
    path = os.path.join(tempfile.mkdtemp(), "data")
    with tf.python_io.TFRecordWriter(path + ".records") as writer:
        writer.write(b"one")
        writer.write(b"three")
    with open(path, "wb") as file:
        file.write(b"head\r\nab\n\ncdefg")
    readers = [
        (tf.TextLineReader(1), path),
        (tf.WholeFileReader(), path),
        (tf.FixedLengthRecordReader(4, 1, 1), path),
        (tf.FixedLengthRecordReader(2, hop_bytes=5), path),
        (tf.FixedLengthRecordReader(6, hop_bytes=4), path),
        (tf.TFRecordReader(), path + ".records"),
    ]

    def results(reader, name):
        queue = tf.FIFOQueue(2, tf.string)
        keys, values = reader.read_up_to(queue, 9)
        return (
            queue.enqueue(name),
            _together(tf, [tf.strings.substr(keys, len(path), 99), values]),
            reader.num_records_produced(),
        )

    seen = [results(*pair) for pair in readers]
    return seen, lambda: shutil.rmtree(os.path.dirname(path))


def reader_state(tf):
    queue, reader = tf.FIFOQueue(1, tf.string), tf.IdentityReader()
    restore = reader.restore_state(b"\x08\x05\x10\x05\x18\x05")
    return (
        queue.enqueue("a"),
        reader.read(queue).key,
        reader.serialize_state(),
        restore,
        reader.num_records_produced(),
    )


def old_handles(tf):
    handle, reader = tf.raw_ops.FIFOQueue(component_types=[tf.string]), tf.raw_ops.WholeFileReader()
    queue = tf.QueueBase([tf.string], None, None, handle)
    count = tf.raw_ops.ReaderNumRecordsProduced(reader_handle=reader)
    return queue.enqueue("a"), count, queue.size(), queue.dequeue(), str(handle.shape)


def _in_one_run(tf, fill, fetches):
    def results():
        with tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=10_000)) as session:
            session.run(fill)
            return [session.run(fetches)[0] for _ in range(5)]

    return results


def one_run_fills_and_empties_a_full_queue(tf):
    queue, value = tf.FIFOQueue(2, tf.int32, ()), tf.constant(3)
    fill = queue.enqueue_many([[7, 8]])
    return [
        _in_one_run(tf, fill, [queue.dequeue(), queue.enqueue(value)]),
        _in_one_run(tf, fill, [queue.dequeue_many(2), queue.enqueue_many([[value, -value]])]),
    ]


def one_run_fills_and_empties_a_full_staging_area(tf):
    area = tf.contrib.staging.StagingArea([tf.int32], capacity=1)
    return _in_one_run(tf, area.put([tf.constant(1)]), [area.get(), area.put([tf.constant(2)])])
