"""Variables of both kinds, variable scopes, partitions, templates and initializers."""

import functools

from oracle.observe import ramp, values_only


def _kinds(tf, build):
    return [build(functools.partial(tf.Variable, use_resource=kind)) for kind in (False, True)]


def creation(tf):
    def build(new):
        v = new([1.0, 2.0], name="v")
        w = new(lambda: tf.zeros([2]), trainable=False)
        cached = new(3, caching_device="/cpu:0")
        loose = new([1, 2, 3], validate_shape=False)
        facts = [repr(v), str(w.to_proto()), str(loose.shape), v.initializer.colocation_groups()]
        return [v, w, cached + 1, v * 2, 2 * v, tf.constant(2.0) * v, v[1], v.read_value(), facts]

    return _kinds(tf, build), [v.name for v in tf.trainable_variables()]


def from_other_variables(tf):
    v = tf.Variable([1.0, 2.0])
    r = tf.Variable([1.0, 2.0], use_resource=True)
    return tf.Variable(v * 2), tf.Variable(v.initialized_value() + 1), tf.Variable(r.initialized_value())


def inside_cond(tf):
    made = tf.cond(tf.constant(True), lambda: tf.Variable(lambda: 2.0) * 3, lambda: tf.constant(0.0))
    return made, lambda: tf.cond(tf.constant(True), lambda: tf.Variable(tf.constant(1)), lambda: 1)


def assignments(tf):
    def build(new):
        v, counter = new(ramp(3, 2)), new(0)
        whole = [v.assign(ramp(3, 2) * 2), tf.assign_add(v, ramp(3, 2)), tf.assign_sub(v, ramp(3, 2) / 2)]
        sliced = [v[1].assign([7.0, 8.0]), v[0, 1].assign(5.0), v[::-2, :1].assign([[1.0], [2.0]])]
        counts = [tf.count_up_to(counter, 1), counter.count_up_to(1), tf.is_variable_initialized(v)]
        return whole, sliced, counts, lambda: v.assign([1.0])

    return _kinds(tf, build)


def scatters(tf):
    def build(new):
        v = new(ramp(4, 2))
        rows = [tf.scatter_update, tf.scatter_add, tf.scatter_sub, tf.scatter_mul, tf.scatter_div]
        rows = [f(v, [3, 0, 3], ramp(3, 2)) for f in [*rows, tf.scatter_min, tf.scatter_max]]
        slices = [tf.scatter_nd_update, tf.scatter_nd_add, tf.scatter_nd_sub]
        slices = [f(v, [[1, 1], [2, 0]], [4.0, 5.0]) for f in slices]
        return rows, slices, tf.scatter_add(v, [-1], [[1.0, 1.0]]), tf.scatter_update(v, [4], [[1.0, 1.0]])

    return _kinds(tf, build)


def resource_gathers(tf):
    v = tf.Variable(ramp(4, 2), use_resource=True)
    reads = [tf.gather(v, [3, 1]), tf.gather_nd(v, [[1, 0]]), v.gather_nd([[2]])]
    return reads, [tf.gradients(read, v) for read in reads]


def scopes(tf):
    with tf.name_scope("n"), tf.variable_scope("a", initializer=tf.ones_initializer()) as a:
        v = tf.get_variable("v", [2], regularizer=tf.reduce_sum)
        with tf.variable_scope(None, "d") as d0:
            tf.get_variable("v", initializer=[1, 2], dtype=tf.int32)
        with tf.variable_scope(None, "d", use_resource=True) as d1:
            r = tf.get_local_variable("r", [])
    with tf.variable_scope(a, reuse=True), tf.variable_scope(None, "d") as d2:
        shared = tf.get_variable("v", dtype=tf.int32) + 1
    with tf.variable_scope("a", reuse=tf.AUTO_REUSE, auxiliary_name_scope=False):
        same = tf.get_variable("v") is v
    names = [(s.name, s.original_name_scope) for s in (a, d0, d1, d2)]
    return v, r, shared, same, names, tf.get_collection("regularization_losses"), tf.local_variables()


def scope_errors(tf):
    tf.get_variable("v", [2], initializer=tf.zeros_initializer)

    def reusing(*args):
        with tf.variable_scope("", reuse=True):
            return tf.get_variable(*args)

    return [
        lambda: tf.get_variable("v", [2]),
        lambda: tf.get_variable("w"),
        lambda: tf.get_variable("w", [2], initializer=tf.constant([1.0, 2.0])),
        lambda: reusing("w", [2]),
        lambda: reusing("v", [3]),
        lambda: reusing("v", [2], tf.int32),
    ]


def custom_getters(tf):
    def scaled(factor):
        return lambda getter, name, *args, **kwargs: getter(name, *args, **kwargs) * factor + 1

    with tf.variable_scope("a", custom_getter=scaled(2)), tf.variable_scope("b", custom_getter=scaled(3)):
        return tf.get_variable("v", initializer=1.0)


def partitions(tf):
    tf.set_random_seed(1)
    v = tf.get_variable("v", [5, 2], partitioner=tf.fixed_size_partitioner(2))
    w = tf.get_variable("w", [2, 3], initializer=ramp(2, 3), partitioner=tf.fixed_size_partitioner(2, axis=1))
    parts = tf.create_partitioned_variables([4], [2], tf.ones_initializer())
    rules = [tf.min_max_variable_partitioner(4, min_slice_size=100), tf.variable_axis_size_partitioner(100)]
    counts = [rule(tf.TensorShape([9, 8]), tf.float32) for rule in rules]
    return tf.identity(v), list(w), [p._save_slice_info.spec for p in [*v, *w, *parts]], counts


def templates(tf):
    def scale(x, start):
        return x * tf.get_variable("w", initializer=start)

    first, second = tf.make_template("t", scale, start=2.0), tf.make_template("t", scale, True, start=3.0)
    return first(1.0), second(2.0), first(3.0), [v.name for v in first.variables + second.variables]


def initializers(tf):
    tf.set_random_seed(7)
    kinds = [
        None,
        tf.constant_initializer([1, 2]),
        tf.random_uniform_initializer(-1, 1),
        tf.random_normal_initializer(1, 2),
        tf.truncated_normal_initializer(stddev=0.1),
        tf.uniform_unit_scaling_initializer(),
        tf.variance_scaling_initializer(2.0, "fan_out", "untruncated_normal"),
        tf.glorot_uniform_initializer(),
        tf.glorot_normal_initializer(),
        tf.initializers.he_normal(),
        tf.initializers.he_uniform(),
        tf.initializers.lecun_normal(),
        tf.initializers.lecun_uniform(),
        tf.orthogonal_initializer(2.0),
    ]
    return [tf.get_variable(f"v{i}", [2, 1, 3], initializer=kind) for i, kind in enumerate(kinds)]


@values_only
def identity_initializer(tf):
    return tf.get_variable("v", [2, 3], initializer=tf.initializers.identity(2.0))


def initialization_ops(tf):
    tf.Variable(1.0), tf.Variable(2, collections=["local_variables"])
    ops = [tf.global_variables_initializer(), tf.local_variables_initializer(), tf.variables_initializer([])]
    return ops, tf.report_uninitialized_variables(), tf.assert_variables_initialized()
