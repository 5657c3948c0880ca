"""The hooks that log, wait and listen, and the two ready-made training loops."""

import contextlib
import logging
import re
import threading

from oracle.cases.monitored import _counting, _files, _in_folder
from oracle.observe import values_only


@contextlib.contextmanager
def _logged(tf):
    """The messages of the block, without their timings."""
    lines, handler, logger = [], logging.Handler(), tf.get_logger()
    handler.emit = lambda record: lines.append(re.sub(r"[\d.]+ sec", "N sec", record.getMessage()))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield lines
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _log_of(tf, tensors, **options):
    with tf.Graph().as_default():
        x = tf.placeholder_with_default(-1, [], name="x")
        tf.constant([1e-9, 2.5], name="y")
        hook = tf.train.LoggingTensorHook(tensors, **options)
        session = tf.train.MonitoredSession(hooks=[hook])
        with _logged(tf) as lines, session:
            for step in range(5):
                session.run(x, {x: step})
    return lines


@values_only
def logging_tensors(tf):
    return [
        lambda: _log_of(tf, ["y:0", "x"], every_n_iter=2),
        lambda: _log_of(tf, {"b %": "x", "a": "y"}, every_n_iter=3, at_end=True),
        lambda: _log_of(tf, ["x"], every_n_secs=1000),
        lambda: _log_of(tf, ["x"], at_end=True),
        lambda: _log_of(tf, ["x"], every_n_iter=4, formatter=lambda values: f"{values['x']}%"),
        lambda: _log_of(tf, ["x"]),
        lambda: _log_of(tf, ["x"], every_n_iter=0),
        lambda: _log_of(tf, ["x"], every_n_iter=1, every_n_secs=1),
        lambda: _log_of(tf, ["absent"], every_n_iter=1),
    ]


@values_only
def waiting_for_a_step(tf):
    def first_steps_seen(wanted):
        with tf.Graph().as_default():
            step = tf.train.create_global_step()
            leap, back = step.assign(3), step.assign(1)
            with tf.train.SingularMonitoredSession([tf.train.GlobalStepWaiterHook(wanted)]) as session:
                other_worker = threading.Timer(0.1, session.raw_session().run, [leap])
                if wanted:
                    other_worker.start()
                first = session.run(step)
                if wanted:
                    other_worker.join()
                session.run(back)
                return first, session.run(step)

    def without_a_step():
        with tf.Graph().as_default():
            tf.train.GlobalStepWaiterHook(1).begin()

    return first_steps_seen(3), first_steps_seen(0), without_a_step


@values_only
def saver_listeners(tf):
    def train(folder, stop_at):
        calls = []

        class Listener(tf.train.CheckpointSaverListener):
            def begin(self):
                calls.append("begin")

            def before_save(self, session, global_step_value):
                calls.append(["before", global_step_value, len(_files(folder))])

            def after_save(self, session, global_step_value):
                calls.append(["after", global_step_value, len(_files(folder))])
                return global_step_value == stop_at

            def end(self, session, global_step_value):
                calls.append(["end", global_step_value])

        with tf.Graph().as_default():
            step, listeners = _counting(tf), [tf.train.CheckpointSaverListener(), Listener()]
            saving = tf.train.CheckpointSaverHook(folder, None, 2, tf.train.Saver(), listeners=listeners)
            with tf.train.MonitoredSession(hooks=[saving, tf.train.StopAtStepHook(5)]) as session:
                while not session.should_stop():
                    session.run(step)
        tf.summary.FileWriterCache.clear()
        return calls

    return _in_folder(lambda folder: train(folder, 2)), _in_folder(lambda folder: train(folder, None))


@values_only
def basic_train_loop(tf):
    def train(error):
        with tf.Graph().as_default():
            step, seen = _counting(tf), []
            supervisor = tf.train.Supervisor()

            def train_step(session, op, last):
                seen.append(session.run(op))
                if len(seen) == 2 and error:
                    raise error
                if len(seen) == last:
                    supervisor.request_stop()

            tf.train.basic_train_loop(supervisor, train_step, [step], {"last": 4})
        return seen

    return [
        lambda: train(None),
        lambda: train(tf.errors.AbortedError(None, None, "preempted")),
        lambda: train(tf.errors.OutOfRangeError(None, None, "no more input")),
        lambda: train(KeyError("a fault")),
    ]


@values_only
def contrib_train(tf):
    def train(folder, **options):
        with tf.Graph().as_default():
            loss = tf.exp(tf.Variable(1.0))  # its gradient needs it, so it cannot race with the update
            step = tf.contrib.training.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
            last = tf.contrib.training.train(step, folder, hooks=[tf.train.StopAtStepHook(3)], **options)
        tf.summary.FileWriterCache.clear()
        return last, folder and _files(folder)

    return [
        _in_folder(lambda folder: [train(folder), train(folder)]),
        _in_folder(lambda folder: train(folder, save_checkpoint_secs=None)),
        lambda: train(None, save_checkpoint_secs=None, save_summaries_steps=None),
        lambda: train(None, save_checkpoint_secs=None),
        lambda: train(None, save_summaries_steps=None),
    ]
