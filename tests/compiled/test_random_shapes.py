"""Seeded random graphs, with their gradients, give NumPy's results when every run has other shapes."""

import os
import sys

import numpy as np
import pytest

import tensorglass as tf
from tensorglass.jit import host
from tensorglass.runtime.compiled import blocks
from tensorglass.runtime.compiled.trace import Stuck

FIXED = [1, 2, 3, 5, 8, 16, 20, 33, 64]
RUNS = 24


class ElasticGraph:
    """Grows a graph from placeholders whose axes "a", "b" and "c" are given new sizes in each run."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = self.pick([np.float32, np.float64, np.float64])
        self.largest = {name: self.pick([6, 12, 20, 40]) for name in "abc"}
        self.placeholders, self.variables = {}, []
        names = [*"abc"[: self.pick([1, 2, 2, 3])], *(self.pick(FIXED) for _ in range(2))]
        rank = self.pick([2, 3, 3, 4, 4])
        axes = ["a", *(self.pick(names) for _ in range(rank - 2)), self.pick([*names, *names[-2:] * 3])]
        self.tensors = [self.placeholder(axes) + self.placeholder([self.pick([x, x, 1]) for x in axes])]
        self._probe = self.feed(self.largest)
        moves = [getattr(self, name) for name in dir(self) if name.startswith("move_")]
        for _ in range(self.random.integers(3, 16)):
            x = self.tensors[-1] if self.random.random() < 0.7 else self.pick(self.tensors)
            result = self.pick(moves)(x, x.shape.as_list())
            if result is not None and self.size_of(result) <= 200_000:
                self.tensors.append(result)
        sources = [*self.placeholders, *self.variables]
        gradients = tf.gradients(tf.reduce_sum(tf.sin(self.tensors[-1])), sources)
        gradients = [tf.convert_to_tensor(x) for x in gradients if x is not None]
        self.fetches = [self.tensors[-1], self.pick(self.tensors), *gradients]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def array(self, shape):
        return self.random.standard_normal(shape).astype(self.dtype)

    def placeholder(self, axes):
        x = tf.placeholder(self.dtype, [None if isinstance(axis, str) else axis for axis in axes])
        self.placeholders[x] = axes
        return x

    def variable(self, *shape):
        self.variables.append(
            tf.Variable(self.array(shape) / max(1, np.prod(shape[:-1])) ** 0.5, dtype=self.dtype)
        )
        return self.variables[-1]

    def feed(self, sizes=None):
        sizes = sizes or {name: self.random.integers(1, most + 1) for name, most in self.largest.items()}
        return {
            x: self.array([sizes.get(axis, axis) for axis in axes]) for x, axes in self.placeholders.items()
        }

    def session(self):
        session = tf.Session()
        session.run([variable.initializer for variable in self.variables])
        return session

    def size_of(self, x):
        try:
            return self.session().run(x, self._probe).size or np.inf
        except tf.errors.InvalidArgumentError:
            return np.inf

    def move_unary(self, x, shape):
        return self.pick([tf.tanh, tf.sigmoid, tf.sin, lambda y: y + tf.ones_like(y)])(x)

    def move_binary(self, x, shape):
        return tf.tanh(x) * (self.variable(shape[-1]) if shape and shape[-1] else tf.cos(x))

    def move_reduce(self, x, shape):
        axes = [axis for axis in range(len(shape)) if self.random.random() < 0.4]
        return tf.reduce_mean(x, axes, keepdims=self.pick([False, True]))

    def move_normalise(self, x, shape):
        if shape:
            mean, variance = tf.nn.moments(x, [int(self.random.integers(len(shape)))], keep_dims=True)
            return self.pick([(x - mean) * tf.rsqrt(variance + 1), tf.nn.softmax(x)])

    def move_transpose(self, x, shape):
        return tf.transpose(x, self.random.permutation(len(shape)))

    def move_reshape(self, x, shape):
        if shape:
            sizes = tf.unstack(tf.shape(x))
            sizes = [fixed or size for fixed, size in zip(shape, sizes)]
            return tf.reshape(x, self.pick([sizes[::-1], [sizes[0], -1], [-1, sizes[-1]], [1, *sizes][-4:]]))

    def move_slice(self, x, shape):
        if shape:
            half = (tf.shape(x)[0] + 1) // 2
            choices = [slice(None)] * 3 + [
                slice(None, None, 2),
                slice(None, None, -1),
                slice(-3, None),
                0,
                -1,
            ]
            return x[self.pick([*choices, slice(half), half - 1]), *(self.pick(choices) for _ in shape[1:])]

    def move_join(self, x, shape):
        if len(shape) in (1, 2, 3):
            return self.pick([tf.concat, tf.stack])([x, tf.tanh(x)], self.random.integers(len(shape)))

    def move_split(self, x, shape):
        if shape:
            first, second = tf.split(tf.concat([x, tf.sin(x)], -1), 2, -1)
            return first * second

    def move_pad(self, x, shape):
        if shape:
            to_a_multiple = [[0, -tf.shape(x)[0] % 4], *[[0, 0]] * (len(shape) - 1)]
            return tf.pad(x, self.pick([self.random.integers(2, size=(len(shape), 2)), to_a_multiple]))

    def move_tile(self, x, shape):
        return tf.tile(x, self.random.integers(1, 3, len(shape))) if shape else None

    def move_count(self, x, shape):
        if shape:
            last = tf.shape(x)[-1]
            return x + tf.sin(tf.cast(tf.range(last), x.dtype)) / tf.cast(last, x.dtype)

    def move_gather(self, x, shape):
        if shape:
            axis = int(self.random.integers(len(shape)))
            size = tf.shape(x)[axis]
            return tf.gather(x, tf.range(size + 2) * 3 % size, axis=axis)

    def move_dense(self, x, shape):
        if shape and shape[-1]:
            return tf.tensordot(x, self.variable(shape[-1], self.pick(FIXED)), 1)

    def move_attend(self, x, shape):
        if len(shape) > 1:
            weights = tf.tanh(tf.matmul(x, tf.sin(x), transpose_b=True) / 8)
            return tf.matmul(weights, x, transpose_a=self.pick([False, True])) / 8

    def window(self):
        stride = self.pick([1, 1, 2, 3])
        return self.pick([1, 2, 3, 3, 5]), [1, stride, stride, 1], self.pick(["SAME", "SAME", "VALID"])

    def images(self, x, shape):
        """`x` as images, if it can be, that are large enough for any window."""
        if len(shape) in (3, 4):
            x = x if len(shape) == 4 else x[..., None] if None in shape[2:] else x[:, None]
            return (
                tf.pad(x, [[0, 0], [2, 2], [2, 2], [0, 0]], constant_values=0.5) if x.shape[3].value else None
            )

    def move_convolve(self, x, shape):
        if (x := self.images(x, shape)) is not None:
            taps, strides, padding = self.window()
            return tf.nn.conv2d(
                x, self.variable(taps, taps, x.shape[3].value, self.pick(FIXED)), strides, padding
            )

    def move_depthwise(self, x, shape):
        if (x := self.images(x, shape)) is not None:
            taps, strides, padding = self.window()
            return tf.nn.depthwise_conv2d(x, self.variable(taps, taps, x.shape[3].value, 1), strides, padding)

    def move_pool(self, x, shape):
        if (x := self.images(x, shape)) is not None:
            taps, strides, padding = self.window()
            pool = self.pick([tf.nn.avg_pool, tf.nn.max_pool]) if self.dtype is np.float64 else tf.nn.avg_pool
            return pool(x, [1, taps, taps, 1], strides, padding)

    def move_batch_norm(self, x, shape):
        if self.dtype is np.float32 and (x := self.images(x, shape)) is not None:
            return tf.nn.fused_batch_norm(x, *(self.variable(x.shape[3].value) for _ in range(2)), epsilon=1)[
                0
            ]

    def move_resize(self, x, shape):
        if self.dtype is np.float32 and (x := self.images(x, shape)) is not None:
            resize = self.pick([tf.image.resize_bilinear, tf.image.resize_nearest_neighbor])
            return resize(x, self.pick([tf.shape(x)[1:3] * 2, [5, 7]]))

    def move_uncompiled(self, x, shape):
        if shape:
            return tf.tanh(
                self.pick(
                    [
                        tf.cumsum(x, -1),
                        tf.roll(x, 1, 0),
                        tf.nn.top_k(tf.reduce_sum(x, -1, keepdims=True), 1)[0],
                    ]
                )
            )

    def move_python(self, x, shape):
        """An op that ends a compiled stretch."""
        zero = tf.py_func(np.zeros_like, [x], x.dtype, stateful=False)
        return (
            tf.reshape(
                x + tf.stop_gradient(zero),
                [fixed or size for fixed, size in zip(shape, tf.unstack(tf.shape(x)))],
            )
            if shape
            else None
        )

    def move_cond(self, x, shape):
        return tf.cond(tf.size(x) % 2 > 0, lambda: tf.tanh(x), lambda: x - 1)

    def move_scan(self, x, shape):
        if shape and np.prod([size or 10 for size in shape[:1]]) < 100:
            return tf.scan(
                lambda y, row: tf.tanh(y / 2 + row), x, tf.zeros_like(x[0]), reverse=self.pick([False, True])
            )

    def move_loop(self, x, shape):
        """Reads and writes TensorArrays forwards or backwards, from some start to some end."""
        if not shape or (shape[0] or 1) > 100:
            return None
        size, first, spare = tf.shape(x)[0], self.pick([0, 0, 1]), self.pick([0, 0, 1])
        rows = tf.TensorArray(x.dtype, size, clear_after_read=False).unstack(x)
        scale, is_by_data = self.variable(1)[0], self.random.random() < 0.4

        def turn(i, a, b, results):
            places = [i, size - 1 - i, i - first, i + spare]
            new = tf.tanh(a * scale + rows.read(self.pick(places)) * tf.cos(rows.read(self.pick(places))))
            new = self.pick([new, new + tf.cast(i, x.dtype) / 9, new - tf.reduce_mean(new), new * b])
            if is_by_data:
                first_way = self.pick([i < 2, tf.equal(i % 5, 4), tf.reduce_mean(a) > 0.2])
                new = tf.cond(first_way, lambda: new / 2, lambda: tf.sin(new + rows.read(i)))
            results = results.write(self.pick(places), self.pick([new, a, tf.sin(x[0])]))
            return i + 1, *self.pick([(new, a), (b, new), (new, b), (b, a)]), results

        start = first, x[0], tf.ones_like(x[0]), tf.TensorArray(x.dtype, size)
        as_number = tf.to_float if is_by_data else tf.identity  # Comparing floats hides the count.
        _, a, b, results = tf.while_loop(lambda i, *_: as_number(i) < as_number(size - spare), turn, start)
        return (
            self.pick([a + b, results.stack() + a]) if first + spare == 0 or None not in shape[1:] else a + b
        )

    def move_rnn(self, x, shape):
        if len(shape) == 3 and shape[2] and (shape[1] or 1) < 100:
            weights = self.variable(shape[2] + 5, 5)
            cell = tf.nn.rnn_cell.BasicRNNCell(5)
            cell.build, cell.call = (
                lambda _: None,
                lambda row, h: [tf.tanh(tf.concat([row, h], 1) @ weights)] * 2,
            )
            lengths = self.pick([None, tf.range(tf.shape(x)[0]) * 5 % (tf.shape(x)[1] + 1)])
            return self.pick(tf.nn.dynamic_rnn(cell, x, lengths, dtype=x.dtype))


def fail_unless_stuck(site):
    """A loop's body may be beyond one tape. Any other reason for giving up is a fault."""
    if not isinstance(sys.exception(), Stuck):
        pytest.fail("an elastic tape could not be made")


def outcome(session, fetches, feed):
    try:
        return session.run(fetches, feed)
    except tf.errors.InvalidArgumentError as error:
        return [np.array(error.message)]


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("RANDOM_GRAPH_SEEDS", "0 24").split())))
def test_elastic_equals_reference(seed, jit, monkeypatch):
    # Tapes for single shapes have tests of their own, and would take most of the time.
    monkeypatch.setattr(blocks.Site, "is_worth_compiling", lambda *_: False)
    monkeypatch.setattr(blocks.Site, "give_up_on_elastic", fail_unless_stuck)
    hosts = list(host.runnable().values())
    with tf.Graph().as_default(), host.targeting(hosts[-1 if seed % 4 == 3 else 0]):
        jit("off")
        graph = ElasticGraph(seed)
        feeds = [graph.feed() for _ in range(RUNS)]
        session = graph.session()
        expected = [outcome(session, graph.fetches, feed) for feed in feeds]
        session = graph.session()
        jit("check" if seed % 5 == 4 else "always")
        compiled = [outcome(session, graph.fetches, feed) for feed in feeds]
    for got, want in zip(*([x for run in runs for x in run] for runs in (compiled, expected)), strict=True):
        if want.dtype.kind == "U":
            assert got == want
            continue
        tolerance = 3000 * np.finfo(graph.dtype).eps * max(1, np.abs(want).max(initial=0))
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, strict=True)
