"""Seeded random graphs give the same results compiled as they do in NumPy."""

import math
import os

import numpy as np
import pytest

import tensorglass as tf
from tensorglass.jit import branches, host

SIZES = [1, 2, 3, 4, 5, 9, 16, 17, 20, 33, 70, 130, 401]


class RandomGraph:
    """Grows a graph by applying random ops to the tensors made so far. Values stay of moderate size."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = self.pick([np.float32, np.float64])
        self.sizes = [self.pick(SIZES) for _ in range(3)]
        self.placeholders, self.variables, self.updates, self.tensors = [], [], [], []
        for make in (self.placeholder, self.variable, self.placeholder):
            self.tensors.append(make(self.shape()))
        moves = [getattr(self, name) for name in dir(self) if name.startswith("move_")]
        moves += [self.move_binary, self.move_reduce, self.move_normalise, self.move_unary] * 2
        for _ in range(self.random.integers(4, 30)):
            x = self.tensors[-1] if self.random.random() < 0.5 else self.pick(self.tensors)
            result = self.pick(moves)(x, x.shape.as_list())
            if result is not None and result.shape.num_elements() <= 100_000:
                self.tensors.append(result)
        self.fetches = [self.tensors[-1], self.pick(self.tensors), self.pick(self.tensors)]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def shape(self):
        shape = [self.pick(self.sizes) for _ in range(self.pick([0, 1, 2, 2, 2, 3, 3]))]
        return shape if math.prod(shape) <= 50_000 else shape[1:]

    def array(self, shape):
        return self.random.standard_normal(shape).astype(self.dtype)

    def placeholder(self, shape):
        self.placeholders.append(tf.placeholder(self.dtype, shape))
        return self.placeholders[-1]

    def variable(self, shape):
        self.variables.append(tf.Variable(self.array(shape), use_resource=self.pick([False, True])))
        return tf.convert_to_tensor(self.variables[-1])

    def operand(self, shape):
        """An old tensor or a new one, that broadcasts to `shape`."""
        fitting = [t for t in self.tensors if tf.TensorShape(shape[len(shape) - t.shape.ndims :]) == t.shape]
        if fitting and self.random.random() < 0.6:
            return self.pick(fitting)
        shape = [self.pick([size, size, 1]) for size in shape[self.random.integers(len(shape) + 1) :]]
        return self.pick([self.placeholder, self.variable, lambda shape: tf.constant(self.array(shape))])(
            shape
        )

    def move_unary(self, x, shape):
        return self.pick(
            [tf.tanh, tf.sigmoid, tf.abs, tf.negative, tf.sin, tf.identity, tf.zeros_like, tf.erf]
        )(x)

    def move_binary(self, x, shape):
        function = self.pick(
            [tf.add, tf.subtract, tf.maximum, lambda x, y: tf.tanh(x) * y, lambda x, y: x / (2 + y * y)]
        )
        return function(x, self.operand(shape))

    def move_reduce(self, x, shape):
        axes = [axis for axis in range(len(shape)) if self.random.random() < 0.5]
        function = self.pick([tf.reduce_mean, tf.reduce_max, tf.reduce_min])
        return function(x, axes, keepdims=self.pick([False, True])) if all(shape) else tf.reduce_sum(x, axes)

    def move_normalise(self, x, shape):
        if shape and all(shape):
            function = self.pick([tf.reduce_mean, tf.reduce_max])
            return x - tf.tanh(function(x, self.pick([-1, -1, 0]), keepdims=True))

    def move_transpose(self, x, shape):
        return tf.transpose(x, self.random.permutation(len(shape)))

    def move_reshape(self, x, shape):
        if all(shape):
            return tf.reshape(
                x, self.pick([[-1], shape[::-1], [*shape[:1], -1], [-1, *shape[-1:]], [*shape, 1]])
            )

    def move_slice(self, x, shape):
        choices = [
            slice(None),
            slice(1, None),
            slice(None, None, 2),
            slice(None, None, -1),
            slice(1, None, 3),
            -1,
        ]
        return x[tuple(self.pick(choices) for _ in shape)] if shape and all(shape) else None

    def move_join(self, x, shape):
        other = tf.broadcast_to(self.operand(shape), shape) if shape and all(shape) else x
        if len(shape) in (1, 2, 3):
            return self.pick([tf.concat, tf.stack])([x, other, tf.tanh(x)], self.random.integers(len(shape)))

    def move_pad(self, x, shape):
        mode = self.pick(["CONSTANT", "SYMMETRIC"]) if all(shape) else "CONSTANT"
        return tf.pad(x, self.random.integers(2, size=(len(shape), 2)), mode) if shape else None

    def move_tile(self, x, shape):
        return tf.tile(x, self.random.integers(1, 3, len(shape))) if shape else None

    def move_select(self, x, shape):
        return tf.where(self.placeholder(shape[: self.pick([0, 1, 9])]) > 0, x, -x)

    def move_matmul(self, x, shape):
        if len(shape) == 2 and all(shape):
            return tf.matmul(x, self.variable([self.pick(SIZES), shape[1]]), transpose_b=True) / shape[1]

    def move_update(self, x, shape):
        """The updates are in a fixed order, and so is the read after each."""
        fitting = [variable for variable in self.variables if variable.shape == x.shape]
        if not fitting:
            return self.variable(shape) + x
        variable = self.pick(fitting)
        with tf.control_dependencies(self.tensors + self.updates):
            self.updates.append(
                self.pick([tf.assign, tf.assign_add, tf.assign_sub])(
                    variable, self.pick([tf.tanh, tf.identity])(x)
                )
            )
        with tf.control_dependencies(self.updates):
            return variable.read_value() + 1

    def move_python(self, x, shape):
        """An op that ends a compiled stretch."""
        result = tf.py_func(np.cos, [x], x.dtype)
        result.set_shape(shape)
        return result

    def move_uncompiled(self, x, shape):
        return tf.cumsum(x, -1) / (1 + shape[-1]) if shape else None

    def move_cond(self, x, shape):
        return tf.cond(
            self.pick([tf.identity, lambda y: tf.py_func(np.array, [y], y.dtype)])(self.placeholder([])) > 0,
            lambda: tf.tanh(x),
            lambda: x - 1,
        )

    def move_loop(self, x, shape):
        other = self.operand(shape)
        limit = self.pick([3, tf.cast(tf.abs(self.placeholder([])) * 4, tf.int32)])
        # A test on floats cannot be settled while compiling, so that loop is not unrolled.
        goes_on = self.pick([lambda i: i < limit, lambda i: tf.to_float(i) < tf.to_float(limit)])
        step = self.pick([tf.tanh, lambda y: tf.cond(tf.size(y) > 9, lambda: tf.sin(y), lambda: y / 2)])
        results = tf.while_loop(
            lambda i, *_: goes_on(i), lambda i, y, z: (i + 1, step(z + other), y), (0, x, -x)
        )
        return self.pick(results[1:])

    def move_scan_gradient(self, x, shape):
        if shape and all(shape) and shape[0] < 20:
            start = tf.identity(x)
            return tf.tanh(tf.gradients(tf.scan(lambda y, row: tf.tanh(y / 2 + row), start), start)[0])


def results_of(graph, feeds, mode, monkeypatch):
    monkeypatch.setenv("TENSORGLASS_JIT", mode)
    with tf.Session() as session:
        session.run([variable.initializer for variable in graph.variables])
        runs = [session.run([graph.fetches, graph.updates], feed)[0] for feed in feeds]
        return [*(value for run in runs for value in run), *session.run(graph.variables)]


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("RANDOM_GRAPH_SEEDS", "0 40").split())))
def test_compiled_equals_reference(seed, monkeypatch):
    monkeypatch.setattr(branches, "_WORK_WORTH_FORKING", 1 if seed % 3 == 2 else math.inf)
    hosts = list(host.runnable().values())
    with tf.Graph().as_default(), host.targeting(hosts[-1 if seed % 4 == 3 else 0]):
        graph = RandomGraph(seed)
        feeds = [{x: graph.array(x.shape.as_list()) for x in graph.placeholders} for _ in range(3)]
        modes = "off", "check" if seed % 5 == 4 else "always"
        expected, compiled = (results_of(graph, feeds, mode, monkeypatch) for mode in modes)
    tolerance = 200 * np.finfo(graph.dtype).eps
    for got, want in zip(compiled, expected, strict=True):
        scale = max(1, np.abs(want).max(initial=0))
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale, strict=True)
