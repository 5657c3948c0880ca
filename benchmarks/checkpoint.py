"""Times saving and restoring a large checkpoint, and reports the process's peak memory.

    python benchmarks/checkpoint.py [--peer PYTHON] [--megabytes 1024] [--variables 16]

PYTHON has TensorFlow 1.15, and is measured next. Files go to a temporary folder, and are read back from the
page cache. Peak memory is the whole process's, so it includes the interpreter and the variables themselves.
"""

import argparse
import importlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def warm_page_cache(folder, megabytes):
    """On a virtual machine, memory that has lain free costs far more to touch than a save does."""
    with tempfile.TemporaryFile(dir=folder) as file:
        for _ in range(2 * megabytes):
            file.write(bytes(2**20))


def measure(args):
    tf = importlib.import_module(args.module)

    size = args.megabytes * 2**18 // args.variables
    level = tf.placeholder(tf.float32, [])  # fed, so that no runtime folds the values into constants
    variables = [tf.Variable(tf.fill([size], level + number)) for number in range(args.variables)]
    saver, session = tf.train.Saver(max_to_keep=1), tf.Session()
    saves, restores = [], []
    with tempfile.TemporaryDirectory() as folder:
        for step in range(args.repeats):
            for variable in variables:
                session.run(variable.initializer, {level: step})
            warm_page_cache(folder, args.megabytes)
            saves.append(timed(saver.save, session, folder + "/model", step))
            session.run(variables[0].initializer, {level: -1})
            restores.append(timed(saver.restore, session, tf.train.latest_checkpoint(folder)))
            peak = peak_megabytes()
            assert session.run(variables[0][-1]) == step
    return {
        "save_seconds": statistics.median(saves),
        "restore_seconds": statistics.median(restores),
        "peak_memory_over_size": peak / args.megabytes,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--module", default="tensorglass")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--variables", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    if not args.peer:
        print(json.dumps(measure(args)))
        return
    sizes = [f"--{name}={getattr(args, name)}" for name in ("megabytes", "variables", "repeats")]
    ours, peer = (
        json.loads(subprocess.run([python, __file__, "--module", module, *sizes], capture_output=True).stdout)
        for python, module in [(sys.executable, "tensorglass"), (args.peer, "tensorflow")]
    )
    for name in ours:
        print(
            f"{name:22} ours {ours[name]:5.2f}  peer {peer[name]:5.2f}",
            f" peer/ours {peer[name] / ours[name]:5.2f}",
        )


if __name__ == "__main__":
    main()
