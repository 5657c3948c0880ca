"""A new op with its shape rule and gradient, and a new optimizer. Both compile like the built-in ones."""

import numpy as np

import tensorglass as tf
from tensorglass.glass import FLOATS, Array, Ref, Scalar, T, elementwise_op


@elementwise_op(T=FLOATS)
def LeakyClip(x: Array[T], *, leak: float = 0.1) -> Array[T]:
    """x between -1 and 1, and a shallower slope outside."""
    inside = np.clip(x, -1, 1)
    return inside + leak * (x - inside)


@LeakyClip.shape_rule  # an element-wise op would get this one anyway
def _shape(x):
    return x.dims


@LeakyClip.gradient
def _gradient(op, grad):
    return tf.where(tf.abs(op.inputs[0]) > 1, op.get_attr("leak") * grad, grad)


@elementwise_op(T=FLOATS, writes=True)
def ApplySignum(var: Ref[T], average: Ref[T], lr: Scalar[T], grad: Array[T]) -> Ref[T]:
    """Step by the sign of the gradient's running average (Bernstein et al., 2018)."""
    average[...] = 0.5 * average + 0.5 * grad
    var[...] -= lr * np.sign(average)
    return var


class SignumOptimizer(tf.train.Optimizer):
    def _create_slots(self, var_list):
        for var in var_list:
            self._zeros_slot(var, "average", self._name)

    def _apply_dense(self, grad, var):
        return ApplySignum(var, self.get_slot(var, "average"), 0.01, grad).op


x = tf.constant([-3.0, 0.5, 2.0])
weights = tf.Variable([3.0, 0.0])
train = SignumOptimizer(False, "Signum").minimize(tf.nn.l2_loss(LeakyClip(weights) - [0.5, -0.5]))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(300):
        session.run(train)
    slopes, fitted = session.run([tf.gradients(LeakyClip(x), x)[0], weights])
    print(slopes, fitted)
