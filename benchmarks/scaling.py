"""Shows how time and memory behave as graphs and batches grow.

    python benchmarks/scaling.py --peer PYTHON [--only memory,growth,peers_growth] [--graphs mlp,cnn,...]
        [--workloads FOLDER]

PYTHON is an interpreter that has TensorFlow 1.15. Each measurement has a process of its own, one thread and
an empty kernel cache. Times are CPU time. Only ratios are printed.

memory  Peak memory while training, ours over the peer's. With the speed yardstick's folder, also for each of
        its workloads that trains.
growth  Time for a step, and the memory that training adds, with ten times the batch, ten times that again,
        and ten times the layers. Time is given over the growth in multiplications: 1 is as fast as the work.
        The sizes take turns of equal work, and a figure is the median of the turns' ratios.
        An embedding is timed with new ids at each step, and with two batches that alternate.

peers_growth is the same for the peer, and runs only if it is asked for.
"""

import argparse
import importlib
import itertools
import json
import resource
import statistics
import sys
import time
import timeit

import numpy as np
from turns import one_thread_session, side_by_side

CLASSES, WIDTH = 10, 128
TURNS, EXAMPLE_LAYERS_IN_A_TURN, PAIRS_IN_A_TURN = 16, 6400, 409600
TRAINING_WORKLOADS = (
    "adadelta_4m sgd_4m mlp_train pinn_train cnn_train lstm_train transformer_train embedding_train"
)


def mlp(tf, layers):
    inputs = x = tf.placeholder(tf.float32, [None, 784])
    for _ in range(layers):
        x = tf.nn.relu(tf.layers.dense(x, 2 * WIDTH))
    return inputs, x


def cnn(tf, layers):
    inputs = x = tf.placeholder(tf.float32, [None, 16, 16, 3])
    for _ in range(layers):
        x = tf.nn.relu(tf.layers.conv2d(x, 32, 3, padding="same"))
    return inputs, tf.layers.flatten(tf.layers.max_pooling2d(x, 2, 2))


def batch_norm(tf, layers):
    """Its examples depend on each other, so a large batch cannot be taken in parts."""
    inputs = x = tf.placeholder(tf.float32, [None, 16, 16, 3])
    for _ in range(layers):
        x = tf.nn.relu(
            tf.layers.batch_normalization(tf.layers.conv2d(x, 32, 3, padding="same"), training=True)
        )
    return inputs, tf.layers.flatten(tf.layers.max_pooling2d(x, 2, 2))


def rnn(tf, layers):
    inputs = tf.placeholder(tf.float32, [None, None, 64])
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.LSTMCell(WIDTH) for _ in range(layers // 2)])
    return inputs, tf.reduce_mean(tf.nn.dynamic_rnn(cell, inputs, dtype=tf.float32)[0], 1)


def attention(tf, layers):
    inputs = x = tf.placeholder(tf.float32, [None, None, 64])
    for _ in range(layers):
        query, key, value = (tf.layers.dense(x, 64) for _ in range(3))
        x += tf.matmul(tf.nn.softmax(tf.matmul(query, key, transpose_b=True) / 8), value)
        mean, variance = tf.nn.moments(x, [2], keep_dims=True)
        x = (x - mean) * tf.rsqrt(variance + 1e-5)
    return inputs, tf.reduce_mean(x, 1)


GRAPHS = {graph.__name__: graph for graph in (mlp, cnn, batch_norm, rnn, attention)}


def products(graph, layers):
    """Multiplications in training, up to a factor. Each has two gradients, but none goes to the input."""
    first, others = {
        "mlp": (2 * 784, 3 * 2 * WIDTH * (layers - 1)),
        "cnn": (2 * 3, 3 * 32 * (layers - 1)),
        "batch_norm": (2 * 3, 3 * 32 * (layers - 1)),
        "rnn": (3 * (64 + WIDTH), 3 * 2 * WIDTH * (layers // 2 - 1)),
        "attention": (2 * 3 * 64 + 3 * 2 * 30, 3 * (3 * 64 + 2 * 30) * (layers - 1)),
    }[graph]
    return first + others


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def train(tf, graph, layers=2, batch=32, turns=TURNS):
    """Trains in turns, of about the same work for every size. The first only warms up."""
    random = np.random.RandomState(0)
    inputs, features = GRAPHS[graph](tf, layers)
    labels = tf.placeholder(tf.int32, [None])
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=labels, logits=tf.layers.dense(features, CLASSES)
    )
    step = tf.train.AdamOptimizer(1e-4).minimize(tf.reduce_mean(losses))
    session = one_thread_session(tf)
    memory_before = peak_memory()
    session.run(tf.global_variables_initializer())
    shape = [batch] + [size or 30 for size in inputs.shape.as_list()[1:]]
    feed = {inputs: random.rand(*shape).astype(np.float32), labels: random.randint(CLASSES, size=batch)}
    steps = max(2, EXAMPLE_LAYERS_IN_A_TURN // (batch * layers))
    for _ in range(turns):
        seconds = timeit.timeit(lambda: session.run(step, feed), timer=time.process_time, number=steps)
        yield {"step": seconds / steps, "peak": peak_memory(), "added": peak_memory() - memory_before}


def train_embedding(tf, batch, different_batches):
    """Skip-gram with five negative samples. The tables and Adagrad's sums take 51 MB."""
    random, rows = np.random.RandomState(0), 50000
    ids = [tf.placeholder(tf.int32, [batch, count]) for count in (1, 6)]
    word, context = (tf.gather(tf.Variable(tf.random_normal([rows, 64], 0, 0.3)), x) for x in ids)
    labels, logits = tf.one_hot([0] * batch, 6), tf.reduce_sum(word * context, 2)
    loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits))
    step, session = tf.train.AdagradOptimizer(0.05).minimize(loss), one_thread_session(tf)
    session.run(tf.global_variables_initializer())
    feeds = itertools.cycle(
        [
            {x: random.randint(rows, size=x.shape, dtype=np.int32) for x in ids}
            for _ in range(different_batches)
        ]
    )
    steps = PAIRS_IN_A_TURN // batch
    for _ in range(TURNS):
        yield timeit.timeit(lambda: session.run(step, next(feeds)), timer=time.process_time, number=steps)


def train_workload(tf, folder, name, steps=110):
    """The same for one of the speed yardstick's graphs."""
    sys.path.insert(0, folder)
    workloads = importlib.import_module("workloads")
    data = workloads.Data(tf)
    step, _ = workloads.WORKLOADS[name](tf, data)
    session = one_thread_session(tf)
    session.run(tf.global_variables_initializer())
    for number in range(steps):
        session.run(step, data.feeds[number % 2])
    yield {"peak": peak_memory()}


def launch(*runs, job=train, **settings):
    """What a job yields in each turn and run. A run is a Python, and settings of its own."""
    return list(side_by_side(job, *[(python, dict(settings, **own)) for python, own in runs]))


def memory(graph, peer):
    *_, (ours, theirs) = launch((sys.executable, {}), (peer, {}), graph=graph, batch=320, turns=2)
    return {"peak_over_peer": ours["peak"] / theirs["peak"]}


def growth(graph, python):
    sizes = {}, {"batch": 320}, {"batch": 3200}, {"layers": 20}
    _, *turns = launch(*[(python, size) for size in sizes], graph=graph)

    def ratio(key, larger, smaller):
        return statistics.median(turn[larger][key] / turn[smaller][key] for turn in turns)

    return {
        "time_with_10x_batch": ratio("step", 1, 0) / 10,
        "time_with_10x_batch_again": ratio("step", 2, 1) / 10,
        "time_with_10x_layers": ratio("step", 3, 0) / (products(graph, 20) / products(graph, 2)),
        "memory_with_10x_batch": ratio("added", 1, 0),
        "memory_with_10x_batch_again": ratio("added", 2, 1),
        "memory_with_10x_layers": ratio("added", 3, 0),
    }


def embedding_growth(python):
    ratios = {}
    for name, count in ("new_ids", 100), ("two_batches", 2):
        sizes = [(python, {"batch": batch}) for batch in (1024, 10240)]
        _, *turns = launch(*sizes, job=train_embedding, different_batches=count)
        ratios[f"time_with_10x_batch_of_{name}"] = statistics.median(large / small for small, large in turns)
    return ratios


MEASURES = {
    "memory": memory,
    "growth": lambda graph, _: growth(graph, sys.executable),
    "peers_growth": growth,
}


def report(measure, graph, ratios):
    print(f"{measure:14}{graph:18}", json.dumps({key: round(x, 2) for key, x in ratios.items()}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("--only", default="memory,growth")
    parser.add_argument("--graphs", default=",".join(GRAPHS))
    parser.add_argument("--workloads", metavar="FOLDER")
    args = parser.parse_args()
    for name in args.only.split(","):
        for graph in args.graphs.split(","):
            report(name, graph, MEASURES[name](graph, args.peer))
        if name != "memory":
            report(name, "embedding", embedding_growth(sys.executable if name == "growth" else args.peer))
    for name in TRAINING_WORKLOADS.split() if args.workloads else ():
        ((ours, theirs),) = launch(
            (sys.executable, {}), (args.peer, {}), job=train_workload, folder=args.workloads, name=name
        )
        report("memory", name, {"peak_over_peer": ours["peak"] / theirs["peak"]})


if __name__ == "__main__":
    main()
