"""Names that real repositories use, and that belong to no larger area."""

import importlib
import tempfile

import numpy as np

from oracle.observe import ramp, values_only


def constants(tf):
    keys, modes = tf.GraphKeys, tf.estimator.ModeKeys
    return [
        [keys.GLOBAL_VARIABLES, keys.TRAINABLE_VARIABLES, keys.UPDATE_OPS],
        [
            modes.TRAIN,
            modes.EVAL,
            modes.PREDICT,
            tf.contrib.learn.ModeKeys.TRAIN,
            tf.contrib.learn.ModeKeys.EVAL,
        ],
        [tf.python_io.TFRecordCompressionType.NONE, tf.saved_model.tag_constants.SERVING],
        [tf.train.Optimizer.GATE_NONE, tf.RunOptions.FULL_TRACE, tf.logging.ERROR, tf.__version__],
        [tf.as_dtype("float").name, tf.compat.as_bytes("é"), str(tf.GPUOptions(allow_growth=True))],
        list(tf.contrib.seq2seq.AttentionWrapperState._fields),
    ]


def old_names_for_variables(tf):
    with tf.container("box"), tf.variable_scope("outer") as scope:
        weight = tf.get_variable("weight", initializer=ramp(2))
    tf.train.ExponentialMovingAverage(0.5).apply([weight])
    found = tf.all_variables(), tf.moving_average_variables(), tf.contrib.framework.get_variables("outer")
    return [
        [[variable.name for variable in variables] for variables in found],
        [isinstance(scope, tf.VariableScope), weight.op.get_attr("container")],
        tf.initialize_all_variables().name,
        list(tf.contrib.slim.model_analyzer.analyze_vars(tf.all_variables())),
    ]


def an_interactive_session(tf):
    total = tf.constant(2) + 3
    session = tf.InteractiveSession()
    value = total.eval()
    session.close()
    return value, tf.get_default_session() is None


def seeded_initializers(tf):
    makers = [
        tf.contrib.layers.xavier_initializer_conv2d,
        tf.contrib.slim.xavier_initializer_conv2d,
        tf.keras.initializers.glorot_normal,
        tf.keras.initializers.glorot_uniform,
    ]
    return [make(seed=3)([2, 2, 1, 3]) for make in makers]


@values_only
def layers_and_images(tf):
    images = tf.constant(ramp(1, 3, 4, 2))
    return [
        tf.contrib.layers.convolution2d(images, 2, 2, weights_initializer=tf.ones_initializer()),
        tf.keras.layers.ReLU(max_value=1.0, negative_slope=0.5)(images),
        tf.image.resize_image_with_crop_or_pad(images, 5, 2),
        tf.self_adjoint_eig(ramp(3, 3) + ramp(3, 3).T)[0],
        tf.keras.optimizers.schedules.ExponentialDecay(0.5, 10, 0.9, staircase=True)(25),
    ]


def refusals(tf):
    same_structure = tf.contrib.framework.nest.assert_same_structure
    return [
        lambda: same_structure((1, [2]), (3, [4])),
        lambda: same_structure((1, [2]), (3, 4)),
        lambda: tf.assert_less_equal(2, 1) and None,
    ]


@values_only
def scipy_minimizes_within_bounds(tf):
    point = tf.Variable(np.zeros(2))
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(
        tf.reduce_sum(tf.square(point - [3.0, -0.5])), var_to_bounds={point: (-1, 1)}
    )
    with tf.Session() as session:
        session.run(point.initializer)
        optimizer.minimize(session)
        return session.run(point).round(4)


@values_only
def a_queue_runner(tf):
    queue, coordinator = tf.FIFOQueue(2, tf.int32), tf.train.Coordinator()
    runner, taken = tf.train.QueueRunner(queue, [queue.enqueue(7)]), queue.dequeue()
    with tf.Session() as session:
        threads = runner.create_threads(session, coordinator, start=True)
        values = [session.run(taken) for _ in range(3)]
        coordinator.request_stop()
        coordinator.join(threads)
    return values


@values_only
def a_cross_shard_optimizer_without_shards(tf):
    weight = tf.Variable(2.0)
    step = tf.contrib.tpu.CrossShardOptimizer(tf.train.GradientDescentOptimizer(0.25))
    return [grad for grad, _ in step.compute_gradients(weight * weight)]


def flags(tf):
    values = tf.flags.FlagValues()
    tf.app.flags.DEFINE_integer("steps", 1, "", flag_values=values)
    tf.app.flags.DEFINE_float("rate", 0.5, "", flag_values=values)
    tf.flags.DEFINE_string("folder", None, "", flag_values=values)
    tf.flags.DEFINE_boolean("train", True, "", flag_values=values)
    tf.flags.DEFINE_bool("plot", False, "", flag_values=values)
    tf.flags.mark_flag_as_required("folder", flag_values=values)
    rest = values(["program", "--steps=3", "--notrain", "--folder", "here", "more"])
    return rest, values.flag_values_dict(), tf.flags.FLAGS is tf.app.flags.FLAGS


def a_temporary_folder(tf):
    return tf.gfile.IsDirectory(tf.test.get_temp_dir()), tf.test.get_temp_dir() == tf.test.get_temp_dir()


def _internal(tf, path, ours):
    """A module under `tensorflow.python`, or the one of ours that the import alias gives for it."""
    is_ours = tf.__name__ == "tensorglass"
    return importlib.import_module("tensorglass." + ours if is_ours else "tensorflow.python." + path)


def shared_resources(tf):
    resources = _internal(tf, "ops.resources", "api.training.resources")
    before = list(resources.shared_resources())
    resources.register_resource(tf.constant(0), tf.no_op("create"), tf.constant(True))
    start = resources.initialize_resources(resources.shared_resources())
    return before, start.name, [op.name for op in start.control_inputs]


def the_events_writer(tf):
    with tempfile.TemporaryDirectory() as folder:
        writer = _internal(tf, "pywrap_tensorflow", "api.summary.writer").EventsWriter(
            tf.compat.as_bytes(folder + "/events")
        )
        writer.WriteEvent(tf.Event(step=4, wall_time=1.5))
        writer.Close()
        (path,) = tf.gfile.Glob(folder + "/events.out.tfevents.*")
        return [(event.step, event.file_version) for event in tf.train.summary_iterator(path)]
