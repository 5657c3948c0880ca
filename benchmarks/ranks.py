"""Examples per second of data-parallel training on one rank and on two, each with one thread.

python benchmarks/ranks.py [BATCH]     (the batch of each rank; needs mpiexec and the `mpi` extra)

A rate is that of the median step, in the best of several rounds. Two processes that train apart, and exchange
nothing, show the most that this machine allows.
"""

import os
import subprocess
import sys
import timeit

import numpy as np

import tensorglass as tf
from tensorglass.api import horovod as hvd

STEPS, ROUNDS = 100, 7


def train(batch):
    hvd.init()
    images, labels = tf.placeholder(tf.float32, [batch, 784]), tf.placeholder(tf.int64, [batch])
    hidden = tf.layers.dense(tf.layers.dense(images, 256, tf.nn.relu), 256, tf.nn.relu)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 10))
    step = hvd.DistributedOptimizer(tf.train.AdamOptimizer()).minimize(loss)
    feeds = {images: np.random.rand(batch, 784).astype("f"), labels: np.random.randint(10, size=batch)}
    session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1))
    session.run(tf.global_variables_initializer())
    seconds = np.median(timeit.repeat(lambda: session.run(step, feeds), number=1, repeat=STEPS))
    if hvd.rank() == 0:
        print(batch * hvd.size() / seconds)


def rate(jobs, ranks, batch):
    """The total rate of some jobs that run side by side."""
    command = ["mpiexec", "-n", str(ranks), sys.executable, __file__, "--rank", batch]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    running = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(jobs)]
    return sum(float(job.communicate()[0]) for job in running)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rank"]:
        train(int(sys.argv[2]))
    else:
        batch = sys.argv[1] if sys.argv[1:] else "512"
        rounds = [[rate(*layout, batch) for layout in [(1, 1), (1, 2), (2, 1)]] for _ in range(ROUNDS)]
        one, two, apart = np.max(rounds, 0)
        print(f"1 rank: {one:,.0f} examples/s; 2 ranks: {two / one:.2f} times that; apart: {apart / one:.2f}")
