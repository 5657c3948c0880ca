"""cond, case and while_loop, and gradients through them."""

import collections

from oracle.observe import ramp, values_only

Pair = collections.namedtuple("Pair", "a b")


def _inputs(tf):
    return tf.constant(ramp(2, 2), name="x"), tf.constant(True, name="p")


def cond_simple(tf):
    x, p = _inputs(tf)
    y = tf.cond(p, lambda: x * x, lambda: tf.constant(1.0) + x)
    return y, tf.gradients(y, x)


def cond_structures(tf):
    x, p = _inputs(tf)
    return (
        tf.cond(p, lambda: {"a": x, "b": Pair(1, 2.0)}, lambda: {"a": -x, "b": Pair(3, 4.0)}),
        tf.cond(p, lambda: [x], lambda: [-x]),
        tf.cond(p, lambda: [x], lambda: [-x], strict=True),
        tf.cond(p, tf.no_op, lambda: tf.group(x)),
        tf.cond(
            tf.logical_not(p),
            lambda: tf.IndexedSlices(x, tf.range(2)),
            lambda: tf.IndexedSlices(-x, tf.range(2)),
        ),
    )


@values_only
def cond_errors(tf):
    x, p = _inputs(tf)
    inside = []
    tf.cond(p, lambda: inside.append(-x) or x, lambda: inside.append(-x) or x)
    return [
        inside[1],
        lambda: tf.cond(True, lambda: x, lambda: x),
        lambda: tf.cond(p, x, lambda: x),
        lambda: tf.cond(p, lambda: x),
        lambda: tf.cond(p, lambda: None, lambda: x),
        lambda: tf.cond(p, lambda: (x, x), lambda: x),
        lambda: tf.cond(p, lambda: 1, lambda: 1.0),
    ]


def cond_nested_second_order(tf):
    x, p = _inputs(tf)
    y = tf.cond(
        p, lambda: tf.cond(tf.reduce_sum(x) > 9, lambda: x, lambda: x * x * x), lambda: tf.zeros_like(x)
    )
    first = tf.gradients(y, x)
    return y, first, tf.gradients(first, x)


def cond_variables(tf):
    _, p = _inputs(tf)
    v, r = tf.Variable(1.0), tf.Variable(2.0, use_resource=True)
    y = tf.cond(p, lambda: v * r, lambda: tf.constant(0.0))
    return y, tf.gradients(y, [v, r]), tf.cond(p, lambda: tf.assign_add(v, 1.0), lambda: v), v


def cases(tf):
    i = tf.constant(2)
    pairs = [(i < 1, lambda: i + 10), (i < 3, lambda: i + 20), (i < 5, lambda: i + 30)]
    return (
        tf.case(pairs, lambda: -i),
        tf.case(pairs[:2]),
        tf.case(pairs[:2], lambda: -i, exclusive=True),
        tf.case(pairs, lambda: -i, exclusive=True),
    )


@values_only
def switch_cases(tf):
    x, _ = _inputs(tf)
    branches = [lambda: x, lambda: x * x, lambda: -x]
    ys = [tf.switch_case(tf.constant(i), branches) for i in (-1, 1, 7)]
    return ys, tf.gradients(ys, x), tf.switch_case(tf.constant(3), dict(enumerate(branches)), lambda: x + 1)


def while_simple(tf):
    x, _ = _inputs(tf)
    w = tf.constant(ramp(2, 2), name="w")
    i, y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(tf.matmul(y, w))), [0, x])
    return i, y, tf.gradients(y, [x, w])


def while_structures(tf):
    x, _ = _inputs(tf)
    return (
        tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0]),
        tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0], return_same_structure=True),
        tf.while_loop(lambda i: True, lambda i: i + 1, [0], maximum_iterations=4),
        tf.while_loop(lambda i, s: i < 2, lambda i, s: [i + 1, Pair(s.b, x)], (0, Pair(x, -x)), name="swap"),
    )


def while_growing(tf):
    x, _ = _inputs(tf)
    invariants = [tf.TensorShape([]), tf.TensorShape([None, 2])]
    _, y = tf.while_loop(
        lambda i, y: i < 2, lambda i, y: (i + 1, tf.concat([y * y, x], 0)), [0, x], invariants
    )
    return y, tf.gradients(y, x)


def while_unused_results(tf):
    x, _ = _inputs(tf)
    free = tf.placeholder_with_default(x, None)
    _, a, _, _ = tf.while_loop(
        lambda i, *_: i < 3, lambda i, a, b, c: (i + 1, a * b, b * free, free), [0, free, free, free]
    )
    return a, tf.gradients(a, x)


def while_nested(tf):
    x, _ = _inputs(tf)

    def body(i, y):
        return i + 1, tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, z * x), [0, y])[1]

    y = tf.while_loop(lambda i, y: i < 3, body, [0, x])[1]
    return y, tf.gradients(y, x)


def cond_in_while(tf):
    x, _ = _inputs(tf)
    y = tf.while_loop(
        lambda i, y: i < 3, lambda i, y: (i + 1, tf.cond(i < 2, lambda: y * x, lambda: y * y)), [0, x]
    )[1]
    return y, tf.gradients(y, x)


def while_in_cond(tf):
    x, p = _inputs(tf)

    def loop():
        return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x])[1]

    ys = tf.cond(p, loop, lambda: x), tf.cond(p, lambda: 2 * x, loop)
    return ys, tf.gradients(ys[0], x), tf.gradients(ys[1], x)


def deep_nesting(tf):
    x, _ = _inputs(tf)
    free = tf.placeholder_with_default(x, None)

    def inner(j, z):
        return j + 1, tf.cond(j < 1, lambda: tf.cond(j < 0, lambda: z, lambda: z * free), lambda: tf.tanh(z))

    def outer(i, y):
        return i + 1, tf.cond(
            i > 0, lambda: tf.while_loop(lambda j, z: j < i, inner, [0, y])[1], lambda: y * y
        )

    y = tf.while_loop(lambda i, y: i < 3, outer, [0, free])[1]
    return y, tf.gradients(y, x)


def while_variables(tf):
    v, r = tf.Variable(ramp(3, 2)), tf.Variable(ramp(3, 2), use_resource=True)
    count = tf.Variable(0)

    def body(i, y):
        made = tf.get_variable("made", [], initializer=tf.ones_initializer())
        with tf.control_dependencies([tf.assign_add(count, 1)]):
            return i + 1, y * made + tf.gather(v, [i]) * r[:1]

    y = tf.while_loop(lambda i, y: i < 3, body, [0, tf.ones([1, 2])])[1]
    return y, count, tf.gradients(y, tf.trainable_variables()[:2] + tf.trainable_variables()[3:])


def while_control_dependencies(tf):
    v = tf.Variable(0)
    step = tf.assign_add(v, 1)

    def body(i):
        with tf.control_dependencies([step]):
            return i + tf.constant(1)

    with tf.control_dependencies([step]):
        return tf.while_loop(lambda i: i < 3, body, [0]), v


def gradients_inside_while(tf):
    x, _ = _inputs(tf)
    return tf.while_loop(
        lambda i, y: i < 3, lambda i, y: (i + 1, y - 0.1 * tf.gradients(y * y * x, y)[0]), [0, x]
    )


def while_without_back_prop(tf):
    x, _ = _inputs(tf)
    y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x], back_prop=False)[1]
    return tf.gradients(y + x, x)


@values_only
def while_errors(tf):
    x, _ = _inputs(tf)
    inside = []
    y = tf.while_loop(lambda i, y: i < 3, lambda i, y: inside.append(y * x) or (i + 1, inside[0]), [0, x])[1]
    return [
        inside[0],
        lambda: inside[0] + 1,
        lambda: tf.gradients(tf.gradients(y, x), x),
        lambda: tf.while_loop(lambda y: True, lambda y: tf.concat([y, y], 0), [x]),
        lambda: tf.while_loop(lambda y: True, lambda y: y, [x], [tf.TensorShape([3])]),
        lambda: tf.while_loop(lambda y: True, lambda y: (y, y), [x]),
        lambda: tf.while_loop(lambda: True, lambda: (), []),
        lambda: tf.while_loop(True, lambda y: y, [x]),
    ]


def a_variable_as_the_predicate(tf):
    flag = tf.Variable(True)
    return tf.cond(flag, lambda: tf.cond(flag, lambda: 1.0, lambda: 2.0), lambda: 3.0)
