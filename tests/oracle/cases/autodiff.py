"""The arguments of tf.gradients, hessians and custom gradients."""

from oracle.observe import ramp, values_only


def third_order(tf):
    x = tf.constant(ramp(3))
    results = [tf.tanh(x) * x]
    for _ in range(3):
        results += tf.gradients(results[-1], x)
    return results


def arguments(tf):
    x, other = tf.constant(ramp(2)), tf.constant(2.0)
    a = x * x
    b = a * x + a
    return (
        tf.gradients([a, b], [x, a, other], [[1.0, 2.0], None], name="weighted"),
        tf.gradients(b, [x, a], stop_gradients=a, gate_gradients=True, colocate_gradients_with_ops=True),
        tf.gradients(b, x, aggregation_method=tf.AggregationMethod.EXPERIMENTAL_TREE),
        tf.gradients(b, other, unconnected_gradients=tf.UnconnectedGradients.ZERO),
        tf.gradients(tf.split(x, 2)[0] + tf.stop_gradient(a), x),
    )


def slices(tf):
    x = tf.constant(ramp(3, 2))
    rows = [tf.gather(x, [2, 2]), tf.gather(x, tf.constant([0], tf.int64))]
    return tf.gradients(rows, x), tf.gradients([rows[0], x * x], x), tf.gradients(tf.gather(x * x, [1]), x)


def hessians(tf):
    x, y = tf.constant(ramp(2, 2)), tf.constant(ramp(2))
    return tf.hessians(tf.reduce_sum(x * x * x * y * y), [x, y])


def custom_gradient(tf):
    @tf.custom_gradient
    def scaled(x, y):
        return x * y, lambda grad: (3 * grad, None)

    x = tf.constant(ramp(2))
    y = scaled(x, 2.0)
    return y, tf.gradients(y, x)


@values_only
def custom_gradient_with_variables(tf):
    w = tf.Variable(2.0, use_resource=True)

    @tf.custom_gradient
    def scaled(x):
        return w * x, lambda grad, variables=None: (5 * grad, [7 * tf.reduce_sum(grad) for _ in variables])

    x = tf.constant(ramp(2))
    with tf.variable_scope("scope", use_resource=True):
        return tf.gradients(scaled(x), [x, w]), tf.gradients(tf.grad_pass_through(tf.round)(x), x)


@values_only
def errors(tf):
    x = tf.constant(1.0)
    return [
        lambda: tf.gradients(x, x, [x, x]),
        lambda: tf.gradients(tf.complex(x, x), x),
        lambda: tf.gradients(x, x, unconnected_gradients="maybe"),
        lambda: tf.gradients(tf.py_func(abs, [x], tf.float32), x),
        lambda: tf.gradients(tf.assign(tf.Variable(0.0), x), x),
    ]


@values_only
def tape_in_a_graph(tf):
    x = tf.constant(ramp(2, 2))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.matmul(x, x)
    return tape.gradient(y, x), tape.jacobian(y, x)


@values_only
def py_function(tf):
    x = tf.constant(ramp(2))
    y = tf.py_function(lambda x, n: x**n, [x * x, 3.0], tf.float32)
    return y, tf.gradients(y, x)
