"""Shows how time and memory behave as graphs and batches grow, and when shapes never settle.

    python benchmarks/scaling.py --peer PYTHON [--only memory,growth,shapes] [--graphs mlp,cnn,rnn,attention]
        [--workloads FOLDER]

PYTHON is an interpreter that has TensorFlow 1.15. Each measurement has a process of its own, one thread and
an empty kernel cache. Times are CPU time, and include compiling. Only ratios are printed.

memory  Peak memory while training, ours over the peer's. With the speed yardstick's folder, also for each of
        its workloads that trains.
growth  Time for a step, and the memory that training adds, with ten times the batch, ten times that again,
        and ten times the layers. Time is given over the growth in multiplications: 1 is as fast as the work.
shapes  Time for 2,000 steps, each with a random one of about 60 batch sizes or lengths, the peer's over ours.
"""

import argparse
import importlib
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time

import numpy as np

CLASSES, WIDTH = 10, 128
TURN, STEPS_IN_A_TURN = "turn", 10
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


GRAPHS = {graph.__name__: graph for graph in (mlp, cnn, rnn, attention)}


def products(graph, layers):
    """Multiplications in training, up to a factor. Each has two gradients, but none goes to the input."""
    first, others = {
        "mlp": (2 * 784, 3 * 2 * WIDTH * (layers - 1)),
        "cnn": (2 * 3, 3 * 32 * (layers - 1)),
        "rnn": (3 * (64 + WIDTH), 3 * 2 * WIDTH * (layers // 2 - 1)),
        "attention": (2 * 3 * 64 + 3 * 2 * 30, 3 * (3 * 64 + 2 * 30) * (layers - 1)),
    }[graph]
    return first + others


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def one_thread_session(tf):
    return tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))


def train(module, graph, layers=2, batch=32, steps=60, is_changing=False):
    """Trains in this process. With `is_changing`, each step draws a new length, or else a new batch size."""
    tf, random = importlib.import_module(module), np.random.RandomState(0)
    inputs, features = GRAPHS[graph](tf, layers)
    labels = tf.placeholder(tf.int32, [None])
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=labels, logits=tf.layers.dense(features, CLASSES)
    )
    step = tf.train.AdamOptimizer(1e-4).minimize(tf.reduce_mean(losses))
    session = one_thread_session(tf)
    memory_before, seconds = peak_memory(), []
    session.run(tf.global_variables_initializer())
    for number in range(steps):
        if number % STEPS_IN_A_TURN == 0:
            input(TURN + "\n")
        shape = [batch] + [size or 30 for size in inputs.shape.as_list()[1:]]
        if is_changing:
            axis = inputs.shape.as_list().count(None) - 1
            shape[axis] = random.randint(1, 2 * shape[axis])
        feed = {
            inputs: random.rand(*shape).astype(np.float32),
            labels: random.randint(CLASSES, size=shape[0]),
        }
        began = time.process_time()
        session.run(step, feed)
        seconds.append(time.process_time() - began)
    return {
        "total": sum(seconds),
        "first_300": sum(seconds[:300]),
        "last_300": sum(seconds[-300:]),
        "step": min(seconds[steps // 2 :]),
        "peak": peak_memory(),
        "added": peak_memory() - memory_before,
    }


def train_workload(module, folder, name, steps=110):
    """The same for one of the speed yardstick's graphs."""
    sys.path.insert(0, folder)
    tf, workloads = importlib.import_module(module), importlib.import_module("workloads")
    data = workloads.Data(tf)
    step, _ = workloads.WORKLOADS[name](tf, data)
    session = one_thread_session(tf)
    session.run(tf.global_variables_initializer())
    for number in range(steps):
        session.run(step, data.feeds[number % 2])
    return {"peak": peak_memory()}


def launch(*jobs, **settings):
    """`train` or `train_workload` in a process for each job, which is a Python and settings of its own.

    The processes take turns, since the speed of a shared machine drifts.
    """
    with tempfile.TemporaryDirectory() as cache:
        environment = dict(os.environ, OPENBLAS_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        processes, replies = [], [TURN]
        for python, own in jobs:
            module = "tensorglass" if python == sys.executable else "tensorflow"
            command = [python, __file__, "--train", json.dumps(dict(settings, module=module, **own))]
            environment["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=cache)
            processes.append(subprocess.Popen(command, env=environment, text=True, **pipes))
            processes[-1].stdout.readline()
        while TURN in replies:
            replies = [take_turn(process) for process in processes]
        for process in processes:
            process.communicate()
    return [json.loads(reply) for reply in replies]


def take_turn(process):
    print(file=process.stdin, flush=True)
    return process.stdout.readline().strip() or sys.exit(f"this failed: {shlex.join(process.args)}")


def memory(graph, peer):
    ours, theirs = launch((sys.executable, {}), (peer, {}), graph=graph, batch=320, steps=10)
    return {"peak_over_peer": ours["peak"] / theirs["peak"]}


def growth(graph, peer):
    sizes = {}, {"batch": 320}, {"batch": 3200}, {"layers": 20}
    base, batch, larger, deep = launch(*[(sys.executable, size) for size in sizes], graph=graph, steps=30)
    return {
        "time_with_10x_batch": batch["step"] / base["step"] / 10,
        "time_with_10x_batch_again": larger["step"] / batch["step"] / 10,
        "time_with_10x_layers": deep["step"] / base["step"] / (products(graph, 20) / products(graph, 2)),
        "memory_with_10x_batch": batch["added"] / base["added"],
        "memory_with_10x_batch_again": larger["added"] / batch["added"],
        "memory_with_10x_layers": deep["added"] / base["added"],
    }


def shapes(graph, peer):
    ours, theirs = launch((sys.executable, {}), (peer, {}), graph=graph, steps=2000, is_changing=True)
    return {
        f"speed_over_peer_{part}": theirs[part] / ours[part] for part in ("first_300", "total", "last_300")
    }


MEASURES = {measure.__name__: measure for measure in (memory, growth, shapes)}


def report(measure, graph, ratios):
    print(f"{measure:8}{graph:18}", json.dumps({key: round(x, 2) for key, x in ratios.items()}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("--only", default=",".join(MEASURES))
    parser.add_argument("--graphs", default=",".join(GRAPHS))
    parser.add_argument("--workloads", metavar="FOLDER")
    args = parser.parse_args()
    for name in args.only.split(","):
        for graph in args.graphs.split(","):
            report(name, graph, MEASURES[name](graph, args.peer))
    for name in TRAINING_WORKLOADS.split() if args.workloads else ():
        ours, theirs = launch((sys.executable, {}), (args.peer, {}), folder=args.workloads, name=name)
        report("memory", name, {"peak_over_peer": ours["peak"] / theirs["peak"]})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--train"]:
        settings = json.loads(sys.argv[2])
        input(TURN + "\n")
        print(json.dumps((train_workload if "folder" in settings else train)(**settings)))
    else:
        main()
