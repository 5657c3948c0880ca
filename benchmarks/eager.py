"""Times small ops in eager execution, where the cost is all in dispatch.

    python benchmarks/eager.py [--peer PYTHON] [--seconds 0.2]

Figures are microseconds of process CPU time for one call, the least of five rounds. PYTHON is an interpreter
that has TensorFlow 1.15. With it, the two take turns in several launches, and a ratio above 1 means we win.
"""

import argparse
import importlib
import json
import subprocess
import sys
import time

import numpy as np

ROUNDS, LAUNCHES = 5, 4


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


def launch(python, module, seconds):
    command = [python, __file__, "--module", module, "--seconds", str(seconds)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--module", default="tensorglass")
    parser.add_argument("--peer")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each workload")
    args = parser.parse_args()
    if not args.peer:
        tf = importlib.import_module(args.module)
        tf.enable_eager_execution()
        print(
            json.dumps({name: microseconds(action, args.seconds) for name, action in workloads(tf).items()})
        )
        return
    runtimes = (sys.executable, "tensorglass"), (args.peer, "tensorflow")
    turns = [[launch(*runtime, args.seconds) for runtime in runtimes] for _ in range(LAUNCHES)]
    print(f"{'':16}{'ours':>9}{'peer':>9}{'ratio':>7}")
    for name in turns[0][0]:
        ours, peer = np.min([[figures[name] for figures in turn] for turn in turns], 0)
        print(f"{name:16}{ours:9.2f}{peer:9.2f}{peer / ours:7.2f}")


if __name__ == "__main__":
    main()
