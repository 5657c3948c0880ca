"""Real jobs under mpiexec, on this machine."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("mpi4py")
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
pytestmark = pytest.mark.skipif(not MPIEXEC, reason="needs an MPI")

HEADER = """
import json, sys, numpy as np, tensorflow as tf, horovod.tensorflow as hvd
hvd.init()
def show(*values):
    if hvd.rank() == hvd.size() - 1:
        print(json.dumps([np.asarray(value).tolist() for value in values]))
"""


@pytest.fixture
def job(tmp_path):
    def run(ranks, program):
        (tmp_path / "job.py").write_text(HEADER + program)
        command = [MPIEXEC, "-n", str(ranks), sys.executable, "-m", "tensorglass", "run", "job.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


TRAIN = """
start = np.random.RandomState(hvd.rank())  # each rank starts elsewhere, until the broadcast
table, weights = tf.Variable(start.randn(6, 3)), tf.Variable(start.randn(3, 1), use_resource=True)
words, targets = tf.placeholder(tf.int64, [None]), tf.placeholder(tf.float64, [None, 1])
loss = tf.reduce_mean(tf.square(tf.tanh(tf.gather(table, words)) @ weights - targets))
step = hvd.DistributedOptimizer(tf.train.MomentumOptimizer(0.1, 0.9)).minimize(loss)
data, mine = np.random.RandomState(9), slice(hvd.rank(), None, hvd.size())
with tf.train.MonitoredTrainingSession(hooks=[hvd.BroadcastGlobalVariablesHook(0)]) as session:
    for _ in range(6):
        session.run(step, {words: data.randint(6, size=8)[mine], targets: data.randn(8, 1)[mine]})
    show(np.concatenate(session.run([table, weights]), axis=None))
"""


def test_two_and_four_ranks_train_to_one_processs_weights(job):
    one, two, four = (json.loads(job(ranks, TRAIN).stdout) for ranks in (1, 2, 4))
    np.testing.assert_allclose([two, four], [one, one], rtol=1e-10)


THREADS = """
from tensorglass.jit import host
host.available_cores = lambda: 8
show(host.thread_count(0), host.thread_count(6))
"""


def test_ranks_divide_the_cores_that_they_share_unless_told_otherwise(job):
    assert [json.loads(job(ranks, THREADS).stdout) for ranks in (1, 2)] == [[8, 6], [4, 6]]


COLLECTIVES = """
x = tf.fill([hvd.rank() + 1], hvd.rank() + 1.0)
results = [hvd.allreduce(x[0]), hvd.allgather(x), hvd.broadcast(x[0], 0)]
slopes = [tf.gradients(result, x)[0] for result in results]
show(hvd.local_rank(), *tf.Session().run(results + slopes))
"""


def test_collectives_and_their_gradients(job):
    assert json.loads(job(2, COLLECTIVES).stdout) == [1, 1.5, [1, 2, 2], 1, [1, 0], [2, 2], [0, 0]]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("size += hvd.rank()", "rank 1 is at an allreduce of float32 (3,)"),
        ("1 / (1 - hvd.rank())", "ZeroDivisionError"),
        ("hvd.rank() and sys.exit()", "rank 1 is at the end of the program"),
    ],
)
def test_a_rank_that_fails_or_disagrees_ends_the_job_with_a_message(job, fault, message):
    done = job(2, f"size = 2\n{fault}\ntf.Session().run(hvd.allreduce(tf.ones([size])))")
    assert done.returncode != 0
    assert message in done.stderr
