"""The checks that need an NVIDIA GPU: conformance, a patched Adadelta, and training timed beside the CPU.

The baseline is tensorglass's own compiled CPU path, on all the cores of the same machine. Each workload must
give the baseline's losses before its time counts.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import tensorglass as tf
from tensorglass import glass
from tensorglass.runtime.gpu import driver

CLASSES = 10


def classifier_loss(logits, examples):
    """The loss, and feeds for it and for `examples`, a dict from placeholder to array."""
    labels, count = tf.placeholder(tf.int32, [None]), len(next(iter(examples.values())))
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    return loss, examples | {labels: np.arange(count, dtype=np.int32) % CLASSES}


def floats(*shape):
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    return tf.placeholder(tf.float32, [None, *shape[1:]]), values


def mlp(scale):
    x, values = floats(8 * scale, 24 * scale)
    hidden = tf.nn.dropout(tf.layers.dense(x, 32 * scale, tf.nn.relu), rate=0.25)
    logits = tf.layers.dense(tf.layers.dense(hidden, 32 * scale, tf.tanh), CLASSES)
    return *classifier_loss(logits, {x: values}), tf.train.AdamOptimizer(1e-4)


def convnet(scale):
    x, values = floats(4 * scale, 16, 16, 3)
    hidden = tf.layers.conv2d(x, 2 * scale, 3, padding="same", use_bias=False)
    hidden = tf.layers.max_pooling2d(tf.nn.relu(tf.layers.batch_normalization(hidden, training=True)), 2, 2)
    hidden = tf.layers.average_pooling2d(tf.layers.conv2d(hidden, 4 * scale, 3, activation=tf.nn.relu), 2, 2)
    logits = tf.layers.dense(tf.layers.flatten(hidden), CLASSES)
    return *classifier_loss(logits, {x: values}), tf.train.MomentumOptimizer(0.001, 0.9)


def embedding(scale):
    ids, words = tf.placeholder(tf.int32, [None, 6]), 20 * scale**2
    values = np.random.default_rng(0).integers(words, size=(16 * scale, 6), dtype=np.int32)
    vectors = tf.nn.embedding_lookup(tf.get_variable("table", [words, 8 * scale]), ids)
    logits = tf.layers.dense(tf.reduce_mean(vectors, 1), CLASSES)
    return *classifier_loss(logits, {ids: values}), tf.train.AdagradOptimizer(0.1)


def lstm(scale):
    x, values = floats(4 * scale, 5 + scale, 4 * scale)
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicLSTMCell(16 * scale), x, dtype=tf.float32)
    logits = tf.layers.dense(outputs[:, -1], CLASSES)
    return *classifier_loss(logits, {x: values}), tf.train.RMSPropOptimizer(0.001)


def adadelta(scale):
    return *mlp(scale)[:2], tf.train.AdadeltaOptimizer(1.0)


def clipped_adadelta(var, accum, accum_update, lr, rho, epsilon, grad):
    accum[...] = accum * rho + grad**2 * (1 - rho)
    update = np.clip(np.sqrt(accum_update + epsilon) * glass.rsqrt(accum + epsilon) * grad, -1e-4, 1e-4)
    var[...] -= update * lr
    accum_update[...] = accum_update * rho + update**2 * (1 - rho)


WORKLOADS = [mlp, convnet, embedding, lstm]


def trainer(workload, scale, gpus, use_resource=False):
    """A new session, and the fetches and feeds of one training step in it."""
    with tf.Graph().as_default(), tf.variable_scope("model", use_resource=use_resource):
        tf.set_random_seed(1)
        loss, feeds, optimizer = workload(scale)
        step = optimizer.minimize(loss, tf.train.get_or_create_global_step())
        session = tf.Session(config=tf.ConfigProto(device_count={"GPU": gpus}))
        session.run(tf.global_variables_initializer())
        return session, [loss, step, tf.get_collection(tf.GraphKeys.UPDATE_OPS)], feeds


def measure(workload, scale, gpus, steps=20):
    """The first losses, and the seconds that a later step takes."""
    session, fetches, feeds = trainer(workload, scale, gpus)
    with session:
        losses = [session.run(fetches, feeds)[0] for _ in range(5)]
        began = time.perf_counter()
        for _ in range(steps):
            session.run(fetches, feeds)
        session.run(fetches[0], feeds)  # A fetch waits for all that the GPU has been given.
        return losses, (time.perf_counter() - began) / steps


def compare(name, workload, scale):
    (wanted, baseline), (losses, seconds) = (measure(workload, scale, gpus) for gpus in (0, 1))
    agrees = np.allclose(losses, wanted, rtol=1e-3, atol=1e-5)
    verdict = "the CPU's losses" if agrees else f"WRONG: {losses} and not {wanted}"
    print(f"{name:18}{baseline * 1e3:10.2f}{seconds * 1e3:10.2f}{baseline / seconds:9.2f}x  {verdict}")
    return agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conformance", type=Path, metavar="DIR", help="the folder that has replay.py")
    parser.add_argument("--scale", type=int, default=32, help="how large the workloads are (default 32)")
    args = parser.parse_args()
    if not tf.test.is_gpu_available():
        sys.exit(f"There is no GPU. {driver.survey().advice}")
    print(driver.description(0)["physical_device_desc"])
    print(f"{'a training step':18}{'CPU, ms':>10}{'GPU, ms':>10}{'speed-up':>10}")
    passed = [compare(workload.__name__, workload, args.scale) for workload in WORKLOADS]
    with glass.patch("ApplyAdadelta", clipped_adadelta):
        passed.append(compare("patched Adadelta", adadelta, args.scale))
    if args.conformance:  # Its graphs name no devices, so each op that has a GPU form goes there.
        replay = [
            sys.executable,
            args.conformance / "replay.py",
            "--tier=core",
            "--min=99",
            "--timeout=120",
            "-v",
        ]
        passed.append(subprocess.run(replay).returncode == 0)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
