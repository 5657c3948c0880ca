"""Scatters and segment sums work out their operands' rows themselves, where that changes nothing else."""

import os

import numpy as np
import pytest
from compiled.comparing import rewrites_if_equal

import tensorglass as tf
from tensorglass.jit.indexing import inlining, row_kernel

ROWS = 23


@pytest.fixture(autouse=True, params=["unrolled", "any width"])
def small_matrices(request, monkeypatch, jit):
    monkeypatch.setattr(inlining, "_FEWEST_BYTES", 0)
    monkeypatch.setattr(row_kernel, "_WORTH_UNROLLING", 0 if request.param == "unrolled" else np.inf)


def data(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def picks(*shape):
    return np.random.default_rng(shape).integers(ROWS, size=shape, dtype=np.int32)


def inlined(fetches, feeds, jit, mode="always"):
    """Compares with NumPy after a run for each feed, and gives the types of the ops that were inlined."""
    names = rewrites_if_equal(fetches, feeds, jit, mode, tolerance=2e-5).get("inline_rows", [])
    return {tf.get_default_graph().get_operation_by_name(name).type for name in names}


def bag_of_words(optimizer, width=20, **options):
    ids = tf.placeholder(tf.int32, [None, None])
    bags = tf.reduce_mean(tf.gather(tf.Variable(data(ROWS, width), **options), ids), 1)
    return ids, optimizer(0.1).minimize(tf.reduce_sum(tf.sin(bags @ data(width, 3))))


@pytest.mark.parametrize("mode", ["always", "check"])
@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("width", [8, 37, 64, 200])
def test_a_gradient_is_summed_as_its_rows_are_updated(jit, width, use_resource, mode):
    ids, step = bag_of_words(tf.train.AdagradOptimizer, width, use_resource=use_resource)
    spreading = "Reshape"  # It is where a bag's gradient would be copied for each of its words.
    assert inlined(step, [{ids: picks(9, 5)}] * 2, jit, mode) == {spreading, "UnsortedSegmentSum"}


@pytest.mark.parametrize(
    "optimizer",
    [
        tf.train.GradientDescentOptimizer,
        tf.train.AdamOptimizer,
        tf.train.FtrlOptimizer,
        tf.train.RMSPropOptimizer,
    ],
)
def test_with_new_shapes_at_every_step(jit, optimizer):
    ids, step = bag_of_words(optimizer)
    sizes = np.random.default_rng(0).integers(2, 12, size=(30, 2)).tolist()
    assert inlined(step, [{ids: picks(*shape)} for shape in sizes], jit)


def test_messages_go_straight_from_node_to_node(jit):
    nodes, (sources, targets) = tf.placeholder(tf.float32, [ROWS, 16]), picks(2, 700)
    sums = tf.unsorted_segment_sum(tf.gather(nodes, sources) * data(700, 1), targets - 3, ROWS)
    assert inlined(sums, [{nodes: data(ROWS, 16)}], jit) == {"GatherV2", "Mul"}


def test_a_matrix_that_is_needed_is_made(jit):
    x = tf.placeholder(tf.float32, [40, 16])
    squares = tf.square(x)
    sums = tf.unsorted_segment_sum(-squares, picks(40), ROWS)
    assert inlined([sums, squares], [{x: data(40, 16)}], jit) == {"Neg"}


def test_rows_of_the_table_itself_are_read_before_any_is_updated(jit):
    table = tf.Variable(data(ROWS, 16))
    step = tf.scatter_add(table, picks(60), tf.gather(table, picks(60)[::-1]) / 4)
    assert "GatherV2" not in inlined(step, [{}] * 2, jit)


def test_an_operand_that_is_updated_in_between(jit):
    table = tf.Variable(data(ROWS, 16))
    rows = tf.gather(table, picks(60))
    with tf.control_dependencies([rows]), tf.control_dependencies([table.assign(-table)]):
        sums = tf.unsorted_segment_sum(rows, picks(60)[::-1], ROWS)
    assert not inlined(sums, [{}] * 2, jit)


def test_threads_change_nothing():
    ids, step = bag_of_words(tf.train.AdagradOptimizer, 64)
    feed, results = {ids: picks(400, 9)}, []
    for threads in 1, 2:
        session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads))
        session.run(tf.global_variables_initializer())
        session.run(step, feed)
        results.append(session.run(tf.global_variables()))
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("RANDOM_GRAPH_SEEDS", "0 15").split())))
def test_random_chains(jit, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def ids(x, lowest=0):
        return random.integers(lowest, 12, size=x.shape[0])

    def operand(x):
        """Broadcast along any of the rows, the runs of rows and the columns."""
        runs = (x.shape[0] // 3, 3, width)
        values = tf.constant(data(*(pick(1, int(size)) for size in runs)), dtype)
        return tf.reshape(tf.broadcast_to(values, runs), x.shape)

    moves = [
        lambda x: x * operand(x),
        lambda x: tf.where(operand(x) > 0, x, operand(x)),
        lambda x: tf.tanh(x) + pick(*(other for other in tensors if other.shape == x.shape)),
        lambda x: pick(x[::-1], x[:, ::-1], tf.reshape(tf.transpose(x), x.shape)),
        lambda x: tf.gather(x, random.integers(x.shape[0], size=pick(6, 12, 33))),
        lambda x: tf.unsorted_segment_sum(x, ids(x, -2), pick(12, 15)),
        lambda x: tf.unsorted_segment_sum(x, ids(x), 12),
        lambda x: tf.tanh(tf.unsorted_segment_max(x, ids(x), 12)),
        lambda x: tf.tensor_scatter_add(tensors[0], ids(x)[:, None], x),
    ]
    width, dtype = pick(8, 13, 32, 150), pick(tf.float32, tf.float64)
    tensors = [tf.placeholder(dtype, [12, width])]
    for _ in range(random.integers(3, 10)):
        tensors.append(pick(*moves)(tensors[-1]))
    update = tf.scatter_sub(tf.Variable(data(12, width), dtype=dtype), ids(tensors[-1]), tensors[-1])
    inlined([update, pick(*tensors)][: pick(1, 2)], [{tensors[0]: data(12, width)}] * 2, jit)
