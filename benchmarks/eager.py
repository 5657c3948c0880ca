"""Times small ops in eager execution, where the cost is all in dispatch.

    python benchmarks/eager.py [--peer PYTHON] [--seconds 0.2]

Figures are microseconds of process CPU time for one call, the least of five rounds. PYTHON is an interpreter
that has TensorFlow 1.15; with it, each figure is also given as a ratio to that peer's, so below 1 is faster.
"""

import argparse
import importlib
import json
import subprocess
import time

import numpy as np

ROUNDS = 5


def workloads(tf):
    x = tf.constant(np.linspace(0.1, 1, 64, dtype=np.float32).reshape(8, 8))
    variable, dense, optimizer = tf.Variable(x), tf.keras.layers.Dense(8, "relu"), tf.keras.optimizers.Adam()

    def gradient():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.tanh(tf.matmul(x, variable)) * x)
        return tape.gradient(loss, variable)

    return {
        "add": lambda: x + x,
        "times_number": lambda: x * 2.0,
        "exp": lambda: tf.exp(x),
        "relu": lambda: tf.nn.relu(x),
        "matmul": lambda: tf.matmul(x, x),
        "reduce_sum": lambda: tf.reduce_sum(x, -1),
        "reshape": lambda: tf.reshape(x, [-1, 4]),
        "slice": lambda: x[..., 1:3],
        "concat": lambda: tf.concat([x, x], -1),
        "cast": lambda: tf.cast(x, tf.int32),
        "constant": lambda: tf.constant([1.0, 2.0]),
        "read_variable": lambda: variable * x,
        "dense_layer": lambda: dense(x),
        "gradient": gradient,
        "adam_step": lambda: optimizer.apply_gradients([(x, variable)]),
    }


def microseconds(action, seconds):
    def one_round():
        start, calls = time.process_time(), 0
        while time.process_time() - start < seconds / ROUNDS:
            for _ in range(20):
                action()
            calls += 20
        return (time.process_time() - start) / calls * 1e6

    action()
    return min(one_round() for _ in range(ROUNDS))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--module", default="tensorglass")
    parser.add_argument("--peer")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each workload")
    args = parser.parse_args()
    tf = importlib.import_module(args.module)
    tf.enable_eager_execution()
    figures = {name: round(microseconds(action, args.seconds), 2) for name, action in workloads(tf).items()}
    if not args.peer:
        print(json.dumps(figures))
        return
    command = [args.peer, __file__, "--module", "tensorflow", "--seconds", str(args.seconds)]
    peer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    print(f"{'':16}{'ours':>9}{'peer':>9}{'ratio':>7}")
    for name, ours in figures.items():
        print(f"{name:16}{ours:9.2f}{peer[name]:9.2f}{ours / peer[name]:7.2f}")


if __name__ == "__main__":
    main()
