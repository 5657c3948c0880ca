"""Examples per second of data-parallel training on one rank and on two, each with one thread.

python benchmarks/ranks.py     (needs mpiexec and the `mpi` extra)

A rate is that of the median step. Each round times one rank, two ranks, and two processes that train apart,
which exchange nothing and so show the most that the machine allows. The rounds' median ratio is printed, and
their range.
"""

import os
import subprocess
import sys
import timeit

import numpy as np

import tensorglass as tf
from tensorglass.api import horovod as hvd

STEPS, ROUNDS = 60, 9


def dense():
    """1.1 MB of gradients, for little computing."""
    images = tf.placeholder(tf.float32, [512, 784])
    return images, tf.layers.dense(tf.layers.dense(images, 256, tf.nn.relu), 256, tf.nn.relu)


def convolutional():
    """1.1 MB of gradients, for several times the computing."""
    images = x = tf.placeholder(tf.float32, [32, 32, 32, 3])
    for filters in 32, 64, 128:
        x = tf.layers.conv2d(x, filters, 3, 2 if filters > 32 else 1, "same", activation=tf.nn.relu)
        x = tf.layers.conv2d(x, filters, 3, 1, "same", activation=tf.nn.relu)
    return images, tf.reduce_mean(x, [1, 2])


NETWORKS = {network.__name__: network for network in (dense, convolutional)}


def train(network):
    hvd.init()
    images, features = NETWORKS[network]()
    batch, *_ = shape = images.shape.as_list()
    labels = tf.placeholder(tf.int64, [batch])
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(features, 10))
    step = hvd.DistributedOptimizer(tf.train.AdamOptimizer()).minimize(loss)
    feeds = {images: np.random.rand(*shape).astype("f"), labels: np.random.randint(10, size=batch)}
    session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1))
    session.run(tf.global_variables_initializer())
    seconds = np.median(timeit.repeat(lambda: session.run(step, feeds), number=1, repeat=STEPS))
    if hvd.rank() == 0:
        print(batch * hvd.size() / seconds)


def rate(jobs, ranks, network):
    """The total rate of some jobs that run side by side."""
    command = ["mpiexec", "-n", str(ranks), sys.executable, __file__, "--rank", network]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    running = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(jobs)]
    return sum(float(job.communicate()[0]) for job in running)


def main():
    for name in NETWORKS:
        rounds = [[rate(*layout, name) for layout in [(1, 1), (1, 2), (2, 1)]] for _ in range(ROUNDS)]
        one, two, apart = np.transpose(rounds)
        print(f"{name}: {np.median(one):,.0f} examples/s on one rank")
        for label, gains in ("two ranks", two / one), ("apart", apart / one):
            print(f"  {label}: {np.median(gains):.2f} times that ({gains.min():.2f} to {gains.max():.2f})")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rank"]:
        train(sys.argv[2])
    else:
        main()
