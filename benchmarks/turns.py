"""Runs a benchmark in several Pythons, which take turns, since the speed of a shared machine drifts.

A job is a generator function, whose first argument is the runtime's module. Each `yield` ends its turn.
"""

import contextlib
import importlib
import inspect
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def side_by_side(job, *runs):
    """Gives what the runs yield in each round. A run is a Python, and the job's other arguments by name."""
    with contextlib.ExitStack() as stack:
        children = [stack.enter_context(_child(job, *run)) for run in runs]
        for child in children:
            _reply(*child)
        while True:
            replies = [_take_turn(*child) for child in children]
            if not all(replies):
                return
            yield [json.loads(reply) for reply in replies]


@contextlib.contextmanager
def _child(job, python, arguments):
    """A process with one thread and an empty kernel cache, and the file that holds what it prints."""
    module = "tensorglass" if python == sys.executable else "tensorflow"
    command = [python, __file__, module, Path(inspect.getfile(job)).stem, job.__name__, json.dumps(arguments)]
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as log:
        settings = {"OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "XDG_CACHE_HOME": cache}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, env={**os.environ, **settings}, text=True, **pipes) as process:
            yield process, log


def _take_turn(process, log):
    print(file=process.stdin, flush=True)
    return _reply(process, log)


def _reply(process, log):
    """The next line, which is empty once the job is done."""
    line = process.stdout.readline()
    if not line and process.wait():
        log.seek(0)
        sys.exit(f"{process.args[0]} failed:\n{log.read()}")
    return line


def _serve(module, benchmark, job, arguments):
    tf, job = importlib.import_module(module), getattr(importlib.import_module(benchmark), job)
    input("ready\n")
    for result in job(tf, **json.loads(arguments)):
        input(json.dumps(result) + "\n")


def one_thread_session(tf):
    return tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
