"""Examples per second of data-parallel training on one rank and on two, each with one thread.

python benchmarks/ranks.py [BATCH]     (the batch of each rank; needs mpiexec and the `mpi` extra)
"""

import os
import subprocess
import sys
import time

import numpy as np

import tensorglass as tf
from tensorglass.api import horovod as hvd

STEPS, ROUNDS = 100, 3


def train(batch):
    hvd.init()
    images, labels = tf.placeholder(tf.float32, [batch, 784]), tf.placeholder(tf.int64, [batch])
    hidden = tf.layers.dense(tf.layers.dense(images, 256, tf.nn.relu), 256, tf.nn.relu)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 10))
    step = hvd.DistributedOptimizer(tf.train.AdamOptimizer()).minimize(loss)
    feeds = {images: np.random.rand(batch, 784).astype("f"), labels: np.random.randint(10, size=batch)}
    session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1))
    session.run(tf.global_variables_initializer())
    for count in (10, STEPS):  # the first few steps compile
        began = time.perf_counter()
        for _ in range(count):
            session.run(step, feeds)
    if hvd.rank() == 0:
        print(STEPS * batch * hvd.size() / (time.perf_counter() - began))


def rate(ranks, batch):
    command = ["mpiexec", "-n", str(ranks), sys.executable, __file__, "--rank", batch]
    return float(subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rank"]:
        train(int(sys.argv[2]))
    else:
        batch = sys.argv[1] if sys.argv[1:] else "512"
        one, two = np.max([[rate(1, batch), rate(2, batch)] for _ in range(ROUNDS)], 0)
        print(f"1 rank: {one:,.0f} examples/s; 2 ranks: {two:,.0f} examples/s; ratio {two / one:.2f}")
