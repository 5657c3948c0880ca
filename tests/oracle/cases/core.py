import numpy as np

from oracle.observe import ramp


def constants(tf):
    values = [1, 2**40, 1.5, [1, 2.0], np.ones(2), True, "é", [b"a\0", "b"], [], 1j, np.uint8(3)]
    return [tf.constant(value) for value in values], tf.constant([1, 2], tf.float16, shape=[2, 2])


def refused_constants(tf):
    return [
        lambda: tf.constant(0.5, tf.int32),
        lambda: tf.constant("a", tf.float32),
        lambda: tf.constant(1, tf.string),
        lambda: tf.constant(None),
        lambda: tf.constant([1, 2, 3], shape=[2]),
        lambda: tf.constant([[1], [2, 3]]),
    ]


def groups_and_tuples(tf):
    a, b = tf.constant(ramp(2)), tf.constant(2)
    with tf.device("/cpu:0"):
        c = tf.identity(a)
    return (
        tf.group(),
        tf.group(a, b),
        tf.group([a, c], name="both"),
        tf.tuple([a, None, b], control_inputs=[c]),
    )


def control_dependencies(tf):
    a, b = tf.constant(1.0), tf.constant(2.0)
    with tf.control_dependencies([a]):
        c = tf.identity(b)
        with tf.control_dependencies([b, a]):
            d = tf.identity(c), tf.identity(a), tf.no_op()
            with tf.control_dependencies(None):
                return c, d, tf.identity(b)


def device_scopes(tf):
    with tf.device("/job:ps/task:1"), tf.device("/gpu:0"):
        outer = tf.no_op()
        with tf.device("/cpu:1"), tf.device(lambda op: op.device + "/replica:2"):
            inner = tf.no_op()
        with tf.device(None):
            bare = tf.no_op()
    with tf.colocate_with(outer):
        beside = tf.no_op()
    return [op.device for op in (outer, inner, bare, beside)], beside.colocation_groups()


def shapes(tf):
    shape = tf.TensorShape([None, 2, 3])
    views = (
        shape[1:],
        shape.concatenate([4]),
        shape.merge_with([5, None, 3]),
        tf.TensorShape(None)[:2],
        shape[1] * 2,
    )
    return [repr(view) for view in views], str(shape), shape[0] == 1, lambda: shape.merge_with([1, 1, 1])


def what_standalone_keras_asks(tf):
    class Capture:
        device = None

        def _set_device(self, device):
            self.device = device

        def _set_device_from_string(self, device):
            self.device = tf.DeviceSpec.from_string(device)

    outside, inside, graph = Capture(), Capture(), tf.get_default_graph()
    graph._apply_device_functions(outside)
    with tf.device("/cpu:0"):
        graph._apply_device_functions(inside)
    return outside.device, inside.device.device_type, [size.value for size in tf.TensorShape([2, None])._dims]
