"""Checks that a training run saved by one runtime resumes in another with the same losses.

    python tools/check_exchange.py PYTHON_WITH_TENSORFLOW...

Each runtime trains a model with a while loop, a partitioned variable and Adam, and saves it as a checkpoint
with its meta graph and as a SavedModel. The other resumes from each. If TensorBoard is installed beside
TensorFlow, it also reads our summaries. `--write FOLDER` only saves; that made tests/fixtures/resume.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile

import numpy as np

BATCH = np.sin(np.arange(24, dtype=np.float32)).reshape(6, 4)


def runtime(module):
    tf = importlib.import_module(module)
    if not hasattr(tf, "Session"):
        tf = tf.compat.v1
        tf.disable_v2_behavior()
    return tf


def losses(session, steps=3):
    return [float(session.run(["loss:0", "train"], {"x:0": BATCH})[0]) for _ in range(steps)]


def write(tf, folder):
    """Trains, saves, and records the losses of the next steps."""
    x = tf.placeholder(tf.float32, [None, 4], name="x")
    parts = tf.get_variable("w", [4, 4], partitioner=tf.fixed_size_partitioner(2))
    weights, bias = tf.convert_to_tensor(parts), tf.Variable(tf.zeros([4]), name="b", use_resource=True)
    _, y = tf.while_loop(
        lambda i, h: i < 3, lambda i, h: (i + 1, tf.tanh(tf.matmul(h, weights) + bias)), [0, x]
    )
    loss = tf.reduce_mean(tf.square(y - x), name="loss")
    tf.train.AdamOptimizer(0.05).minimize(loss, name="train")
    tf.summary.scalar("error", loss)
    tf.summary.histogram("weights", weights)
    tf.summary.image("picture", weights[None, :, :, None])
    with tf.Session() as session, tf.summary.FileWriter(folder + "/logs", session.graph) as writer:
        session.run(tf.global_variables_initializer())
        losses(session)
        writer.add_summary(session.run(tf.summary.merge_all(), {x: BATCH}), 3)
        tf.train.Saver(save_relative_paths=True).save(session, folder + "/model")
        tf.saved_model.simple_save(session, folder + "/saved", {"x": x}, {"loss": loss})
        with open(folder + "/losses.json", "w") as file:
            json.dump(losses(session), file)


def resume(tf, folder):
    with open(folder + "/losses.json") as file:
        expected = json.load(file)
    with tf.Session(graph=tf.Graph()) as session:
        tf.train.import_meta_graph(folder + "/model.meta").restore(
            session, tf.train.latest_checkpoint(folder)
        )
        np.testing.assert_allclose(losses(session), expected, rtol=1e-5)
    with tf.Session(graph=tf.Graph()) as session:
        tf.saved_model.loader.load(session, ["serve"], folder + "/saved")
        np.testing.assert_allclose(losses(session), expected, rtol=1e-5)
    print("  same losses from the checkpoint and from the SavedModel")


def read_summaries(folder):
    try:
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    except ImportError:
        return
    board = EventAccumulator(folder + "/logs").Reload()
    assert board.Scalars("error")[0].step == 3
    assert board.Histograms("weights")[0].histogram_value.num == 16
    assert board.Images("picture/image/0")[0].width == 4
    assert "loss" in [node.name for node in board.Graph().node]
    print("  TensorBoard reads the scalar, the histogram, the image and the graph")


def exchange(python):
    ours, theirs = (sys.executable, "tensorglass"), (python, "tensorflow")
    for writer, reader in (ours, theirs), (theirs, ours):
        print(f"{writer[1]} to {reader[1]}, with {python}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for (interpreter, module), action in (writer, "--write"), (reader, "--resume"):
                command = [interpreter, os.path.abspath(__file__), "--module", module, action, folder]
                done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
                if done.returncode:
                    sys.exit(done.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pythons", nargs="*")
    parser.add_argument("--module", default="tensorglass")
    parser.add_argument("--write", metavar="FOLDER")
    parser.add_argument("--resume", metavar="FOLDER")
    args = parser.parse_args()
    if args.write:
        write(runtime(args.module), args.write)
    if args.resume:
        resume(runtime(args.module), args.resume)
        read_summaries(args.resume)
    for python in args.pythons:
        exchange(python)


if __name__ == "__main__":
    main()
