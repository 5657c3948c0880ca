"""Modules, process settings, partial runs and other small corners of the namespace."""

import os
import tempfile

from oracle.observe import values_only


def modules(tf):
    class DenseBlock(tf.Module):
        def __init__(self, inner=None, name=None):
            super().__init__(name)
            with self.name_scope:
                self.w = {"b": tf.Variable(1.0), "a": tf.Variable(2.0, trainable=False)}
            self.inner, self.again = [inner], self.w["b"]

        @tf.Module.with_name_scope
        def __call__(self, x):
            return x * self.again

    outer = DenseBlock(DenseBlock(DenseBlock(), "middle"))
    names = [
        [one.name for one in group]
        for group in (outer.variables, outer.trainable_variables, outer.submodules)
    ]
    return outer(3.0), names, lambda: tf.Module("a b")


def settings(tf):
    config = tf.config
    devices = config.experimental.list_physical_devices("CPU")
    return (
        [list(device) for device in devices + config.experimental.get_visible_devices("CPU")],
        [
            config.get_soft_device_placement(),
            tf.debugging.get_log_device_placement(),
            config.optimizer.get_jit(),
        ],
        [
            config.threading.get_inter_op_parallelism_threads(),
            config.threading.get_intra_op_parallelism_threads(),
        ],
        config.optimizer.get_experimental_options(),
        lambda: config.experimental.set_memory_growth(devices[0], True),
    )


def changed_settings(tf):
    config = tf.config
    config.set_soft_device_placement(True)
    config.optimizer.set_jit(True)
    config.optimizer.set_experimental_options({"remapping": False, "disable_model_pruning": True})
    seen = [config.optimizer.get_jit(), config.optimizer.get_experimental_options()]
    config.optimizer.set_jit(False)
    config.optimizer.set_experimental_options({"remapping": None, "disable_model_pruning": False})
    with tf.Graph().as_default(), tf.device("/cpu:7"), tf.Session() as session:
        seen.append(session.run(tf.constant(1) + 1))
    config.set_soft_device_placement(False)
    return seen


def thread_and_device_settings(tf):
    threading, experimental = tf.config.threading, tf.config.experimental
    threading.set_intra_op_parallelism_threads(1)
    threading.set_inter_op_parallelism_threads(2)
    tf.debugging.set_log_device_placement(True)
    seen = [
        threading.get_intra_op_parallelism_threads(),
        threading.get_inter_op_parallelism_threads(),
        tf.debugging.get_log_device_placement(),
    ]
    threading.set_intra_op_parallelism_threads(0)
    threading.set_inter_op_parallelism_threads(0)
    tf.debugging.set_log_device_placement(False)
    (cpu,) = experimental.list_physical_devices("CPU")
    experimental.set_visible_devices(cpu, "CPU")
    return (
        seen,
        [list(device) for device in experimental.get_visible_devices("CPU")],
        lambda: experimental.set_visible_devices(cpu._replace(name="/physical_device:CPU:9"), "CPU"),
    )


def dates(tf):
    with tf.compat.forward_compatibility_horizon(2030, 1, 2):
        later = [tf.compat.forward_compatible(2030, 1, day) for day in (1, 2)]
    return (
        later,
        [tf.compat.forward_compatible(2019, 8, day) for day in (20, 21)],
        tf.control_flow_v2_enabled(),
    )


def paths(tf):
    loader, here = tf.resource_loader, os.path.dirname(__file__)
    found = [loader.get_data_files_path(), loader.get_path_to_datafile("a")]
    with tf.test.mock.patch.dict(os.environ, TEST_SRCDIR="top"):
        source = tf.test.test_src_dir_path("a")
    return [os.path.relpath(path, here) for path in found], loader.readahead_file_path("a"), source


def stubs(tf):
    class Owner:
        shared, own = 1, 2

    with tf.test.StubOutForTesting() as stub:
        stub.SmartSet(Owner(), "shared", 3)
        stub.Set(Owner, "own", 4)
        seen = [Owner.shared, Owner.own]
        stub.UnsetAll()
        seen += [Owner.shared, Owner.own]
    return seen, Owner.shared


def small_names(tf):
    nest, structure = tf.contrib.framework.nest, {"a": (1, 2), "b": 3}
    return (
        tf.ones([2])[tf.newaxis],
        tf.contrib.eager.Variable([1], True, None, True, None, "v", tf.float64).assign_add([2.0]),
        nest.is_sequence(structure),
        nest.map_structure_with_paths(lambda path, x, y: path + str(x + y), structure, structure),
        nest.map_structure_with_tuple_paths(lambda path, x: list(path), structure),
        tf.errors.UnknownError(None, None, "a", 7).error_code,
    )


@values_only
def contrib_checkpoint_readers(tf):
    framework, folder = tf.contrib.framework, tempfile.mkdtemp()
    with tf.Session() as session:
        session.run(tf.Variable([1, 2], name="v").initializer)
        tf.train.Saver().save(session, folder + "/model")
    reader = framework.load_checkpoint(filepattern=folder)
    listed = framework.list_variables(checkpoint_dir=folder)
    return reader.has_tensor("v"), listed, framework.load_variable(checkpoint_dir=folder, name="v")


def partial_runs(tf):
    a, b = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
    count = tf.Variable(0.0, use_resource=True)
    noisy = a + tf.random_uniform([], seed=1) + count.assign_add(1.0)
    first, second = noisy * 2, tf.cond(b > 0, lambda: noisy * b, lambda: b)
    word, done = tf.as_string(a), tf.group(second)
    session = tf.Session()
    session.run(count.initializer)

    def begin():
        return session.partial_run_setup([first, second, word, done], [a, b])

    handle = begin()
    seen = [
        session.partial_run(handle, {"x": first, "y": word}, {a: 1}),
        session.partial_run(handle, second, {b: 3}),
    ]
    seen += [lambda: session.partial_run(handle, done), session.run(count)]
    return (
        seen,
        lambda: session.partial_run(begin(), second, {a: 1}),
        lambda: session.partial_run(begin(), noisy, {a: 1}),
    )


def projector_settings(tf):
    projector = tf.contrib.tensorboard.plugins.projector
    config = projector.ProjectorConfig()
    sprite = projector.SpriteMetadata(image_path="a.png", single_image_dim=[28, 28])
    config.embeddings.extend(
        [projector.EmbeddingInfo(tensor_name="w:0", metadata_path="é.tsv", sprite=sprite)]
    )
    with tf.summary.FileWriter(tempfile.mkdtemp()) as writer:
        projector.visualize_embeddings(writer, config)
    with open(writer.get_logdir() + "/projector_config.pbtxt") as written:
        return written.read(), config.SerializeToString()


def keras_under_contrib(tf):
    return tf.contrib.keras.layers.Dense is tf.keras.layers.Dense
