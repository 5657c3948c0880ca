"""Examples per second of data-parallel training on one rank and on two, each with one thread.

OPENBLAS_NUM_THREADS=1 mpiexec -n 2 python benchmarks/ranks.py     (needs the `mpi` extra)

Three layouts take turns, in short bursts, so that they meet the same machine: one rank while the other
sleeps, two ranks, and two processes that exchange nothing, which show the most that the machine allows. A
burst's rate is that of its median step. Printed are the median and the quartiles of the rounds' ratios.
"""

import time
import timeit

import numpy as np

import tensorglass as tf
from tensorglass.api import horovod as hvd
from tensorglass.cluster import world

WARM_UP, STEPS, ROUNDS = 30, 7, 40
ONE_THREAD = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)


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


def trainer(network, optimizer):
    """A function that takes one step, and its number of examples."""
    with tf.Graph().as_default():
        images, features = network()
        batch, *_ = shape = images.shape.as_list()
        labels = tf.placeholder(tf.int64, [batch])
        step = optimizer.minimize(
            tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(features, 10))
        )
        session = tf.Session(config=ONE_THREAD)
        session.run(tf.global_variables_initializer())
    feeds = {images: np.random.rand(*shape).astype("f"), labels: np.random.randint(10, size=batch)}
    for _ in range(WARM_UP):
        session.run(step, feeds)
    return lambda: session.run(step, feeds), batch


def rate(train, batch, takes_part=True):
    """The total rate of the ranks that take part. MPI spins while it waits, so the others sleep instead."""
    communicator = world.current().communicator
    own = batch / np.median(timeit.repeat(train, number=1, repeat=STEPS)) if takes_part else 0
    finished = communicator.Ibarrier()
    while not finished.Test():
        time.sleep(0.002)
    return communicator.allreduce(own)


def main():
    hvd.init()
    for network in dense, convolutional:
        alone = trainer(network, tf.train.AdamOptimizer())
        together = trainer(network, hvd.DistributedOptimizer(tf.train.AdamOptimizer()))
        turns = (turn % hvd.size() == hvd.rank() for turn in range(ROUNDS))
        one, two, apart = np.transpose(
            [(rate(*alone, is_mine), rate(*together), rate(*alone)) for is_mine in turns]
        )
        if hvd.rank() == 0:
            print(f"{network.__name__}: {np.median(one):,.0f} examples/s on one rank")
            for label, rates in (f"{hvd.size()} ranks", two), ("apart", apart):
                low, median, high = np.percentile(rates / one, [25, 50, 75])
                print(f"  {label}: {median:.2f} times that ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
