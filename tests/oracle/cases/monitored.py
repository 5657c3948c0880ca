"""Monitored sessions, their hooks, and Supervisor."""

import os
import tempfile

from oracle.observe import values_only


def _in_folder(function):
    def results():
        with tempfile.TemporaryDirectory() as folder:
            return function(folder)

    return results


def _events(tf, folder):
    tf.summary.FileWriterCache.clear()
    paths = sorted(tf.gfile.Glob(os.path.join(folder, "events*")))
    events = [event for path in paths for event in tf.train.summary_iterator(path)]
    return [
        [event.step, event.WhichOneof("what"), event.session_log.status, [v.tag for v in event.summary.value]]
        for event in events
    ]


def _files(folder):
    return sorted(name for name in os.listdir(folder) if not name.startswith("events"))


def _counting(tf):
    step = tf.train.get_or_create_global_step()
    tf.summary.scalar("one", 1.0)
    return step.assign_add(1)


def scaffold(tf):
    _counting(tf)
    tf.train.StopAtStepHook(1).begin()
    made = tf.train.Scaffold().finalize()
    tf.get_default_graph()._unsafe_unfinalize()
    return made.ready_op, sorted(tf.get_default_graph().get_all_collection_keys())


def supervisor_graph(tf):
    _counting(tf)
    made = tf.train.Supervisor()
    tf.get_default_graph()._unsafe_unfinalize()
    return made.ready_op, made.save_path, made.global_step


@values_only
def training_writes_and_resumes(tf):
    def train(folder):
        with tf.Graph().as_default():
            step, seen = _counting(tf), []
            with tf.train.MonitoredTrainingSession(
                checkpoint_dir=folder,
                hooks=[tf.train.StopAtStepHook(5)],
                save_checkpoint_steps=3,
                save_summaries_steps=2,
                log_step_count_steps=4,
            ) as session:
                while not session.should_stop():
                    seen.append(session.run(step))
        return seen, _files(folder)

    return _in_folder(lambda folder: [train(folder), _events(tf, folder), train(folder)])


@values_only
def hooks_see_each_stage(tf):
    calls = []

    class Watcher(tf.train.SessionRunHook):
        def before_run(self, run_context):
            calls.append(run_context.original_args.fetches)
            return tf.train.SessionRunArgs({"x": "x:0"})

        def after_run(self, run_context, run_values):
            calls.append(run_values.results)

        def end(self, session):
            calls.append("end")

    with tf.Graph().as_default():
        x = tf.placeholder(tf.int32, name="x")
        tf.add(x, tf.train.range_input_producer(2, 1, shuffle=False).dequeue(), name="y")
        final = tf.train.FinalOpsHook(x, {x: 9})
        with tf.train.SingularMonitoredSession(
            [Watcher(), tf.train.FeedFnHook(lambda: {x: 5}), final]
        ) as session:
            while True:
                calls.append(session.run_step_fn(lambda step_context: step_context.run_with_hooks("y:0")))
    return calls, final.final_ops_values, session.should_stop()


@values_only
def nan_loss(tf):
    def train(fails):
        with tf.Graph().as_default():
            loss = tf.log(-1.0)
            with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss, fails)]) as session:
                session.run(loss)
                return session.should_stop()

    return lambda: train(True), lambda: train(False)


@values_only
def supervisor_restores(tf):
    def train(folder):
        with tf.Graph().as_default():
            step, supervisor = _counting(tf), tf.train.Supervisor(logdir=folder, save_model_secs=0)
            with supervisor.managed_session() as session:
                reached = session.run(step)
                supervisor.saver.save(session, supervisor.save_path, reached)
        return reached, _files(folder)

    return _in_folder(lambda folder: [train(folder), train(folder)])


@values_only
def profiler(tf):
    def train(folder):
        with tf.Graph().as_default():
            step = _counting(tf)
            with tf.train.MonitoredSession(hooks=[tf.train.ProfilerHook(2, output_dir=folder)]) as session:
                for _ in range(5):
                    session.run(step)
        return _files(folder), _events(tf, folder)

    return _in_folder(train)


def replicas(tf):
    cluster = tf.train.ClusterSpec({"ps": ["a:1", "b:1"], "worker": {1: "c:1"}})
    with tf.Graph().as_default(), tf.device(tf.train.replica_device_setter(cluster=cluster)):
        devices = [tf.Variable(1).device for _ in range(3)] + [tf.constant(1).device]
    return devices, cluster.as_dict(), cluster.job_tasks("worker"), str(cluster.as_cluster_def())
