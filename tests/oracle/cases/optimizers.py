"""Optimizers on dense and sparse gradients of both kinds of variable, schedules and moving averages."""

from oracle.observe import ramp


def _two_steps(tf, make):
    results = []
    for use_resource in (False, True):
        step = tf.train.get_or_create_global_step()
        dense, sparse = (tf.Variable(ramp(3, 1) + i, use_resource=use_resource) for i in range(2))
        loss = tf.reduce_sum(dense * dense * tf.gather(sparse, [2, 0, 2]))
        optimizer = make(step)
        train = optimizer.minimize(loss, step, [dense, sparse])
        results += [train, train, dense, sparse, step, [v.name for v in optimizer.variables()]]
    return results


def gradient_descent(tf):
    return _two_steps(tf, lambda step: tf.train.GradientDescentOptimizer(0.1))


def momentum(tf):
    return _two_steps(tf, lambda step: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True))


def adagrad(tf):
    return _two_steps(tf, lambda step: tf.train.AdagradOptimizer(0.1))


def adadelta(tf):
    return _two_steps(tf, lambda step: tf.train.AdadeltaOptimizer(1.0, epsilon=0.01))


def rmsprop(tf):
    return _two_steps(tf, lambda step: tf.train.RMSPropOptimizer(0.1, momentum=0.5))


def centered_rmsprop(tf):
    return _two_steps(tf, lambda step: tf.train.RMSPropOptimizer(0.1, centered=True))


def adam(tf):
    return _two_steps(tf, lambda step: tf.train.AdamOptimizer(0.1))


def proximal_descent(tf):
    return _two_steps(tf, lambda step: tf.train.ProximalGradientDescentOptimizer(0.1, 0.2, 0.3))


def proximal_adagrad(tf):
    return _two_steps(tf, lambda step: tf.train.ProximalAdagradOptimizer(0.1, 0.1, 0.2, 0.3))


def adagrad_da(tf):
    return _two_steps(tf, lambda step: tf.train.AdagradDAOptimizer(0.5, step, 0.1, 0.01, 0.3))


def ftrl(tf):
    return _two_steps(tf, lambda step: tf.train.FtrlOptimizer(0.5, -0.4, 0.1, 0.01, 0.3))


def ftrl_with_shrinkage(tf):
    return _two_steps(tf, lambda step: tf.train.FtrlOptimizer(0.5, l2_shrinkage_regularization_strength=0.1))


def constraint_and_gating(tf):
    with tf.variable_scope("model"):
        v = tf.get_variable("v", initializer=[1.0, -1.0], constraint=lambda x: tf.maximum(x, 0.0))
        optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
        train = optimizer.minimize(tf.reduce_sum(v * v), gate_gradients=optimizer.GATE_GRAPH)
    return train, v, optimizer.get_slot(v, "momentum"), lambda: optimizer.minimize(tf.constant(1.0))


def schedules(tf):
    step = tf.Variable(7, dtype=tf.int64)
    tf.set_random_seed(1)
    return [
        tf.train.exponential_decay(0.1, step, 3, 0.5, staircase=True),
        tf.train.natural_exp_decay(0.1, step, 3, 0.5),
        tf.train.inverse_time_decay(0.1, step, 3, 0.5),
        tf.train.polynomial_decay(0.1, step, 10, power=2.0),
        tf.train.polynomial_decay(0.1, step, 5, cycle=True),
        tf.train.cosine_decay(0.1, step, 10, 0.1),
        tf.train.cosine_decay_restarts(0.1, step, 2, m_mul=0.5),
        tf.train.linear_cosine_decay(0.1, step, 10),
        tf.train.noisy_linear_cosine_decay(0.1, step, 10),
        tf.train.piecewise_constant(step, [3, 7], [0.1, 0.2, 0.3]),
    ]


def moving_averages(tf):
    v, r = tf.Variable([1.0, 2.0]), tf.Variable(3.0, use_resource=True)
    tensor = v * 2
    averages = tf.train.ExponentialMovingAverage(0.9, tf.constant(5), zero_debias=True)
    update = averages.apply([v, r, tensor])
    shadows = [averages.average(one) for one in (v, r, tensor)]
    return v.assign_add([1.0, 1.0]), update, update, shadows, sorted(averages.variables_to_restore())
