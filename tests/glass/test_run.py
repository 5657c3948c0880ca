import json
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = str(Path(__file__).parents[2] / "examples" / "spirals.py")


def test_the_demo_gives_tensorflows_numbers(cli):
    lines = cli("run", DEMO, "--steps=2000").stdout.splitlines()
    assert lines[0].startswith("step   200  loss 0.206")  # TensorFlow 1.15 prints 0.2062
    assert "accuracy 100.0%" in lines[9]


@pytest.mark.parametrize(
    "program",
    [
        "import sys\nprint(__name__, sys.argv, __file__, sys.path[0])\nsys.exit(3)",
        "def f():\n    raise KeyError('é')\nf()",
        "import sys\nsys.exit('a message')",
        "def broken(:",
        "\ufeffprint('saved on Windows')\r\n\r\n",
    ],
)
def test_a_script_behaves_as_under_python(cli, tmp_path, program):
    arguments = ["script.py", "--patch", "x", "-m", "--", "two words"]
    ours = cli("run", *arguments, files={"script.py": program})
    theirs = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)


def test_a_module_can_be_run(cli):
    done = cli(
        "run", "-m", "tool", "-x", files={"tool.py": "import sys, tensorflow\nprint(__name__, sys.argv[1:])"}
    )
    assert done.stdout == "__main__ ['-x']\n"


ALIASES = """
import multiprocessing, subprocess, sys
import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as v1
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.python.ops import array_ops, gen_math_ops
from tensorflow.python.ops.math_ops import *

def version(_):
    return tf.__version__

if __name__ == "__main__":
    assert v1 is tf is tf.compat.v1 and GraphDef is tf.GraphDef and array_ops.shape is tf.shape
    assert gen_math_ops.mat_mul is tf.raw_ops.MatMul and reduce_sum is tf.reduce_sum
    assert not any(hasattr(tf, name) for name in ("ops", "glass", "autodiff", "Mystery"))
    with tf.device("/gpu:0"):
        print(tf.Session().run(tf.constant(np.int(2)) * 3))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(version, [0]), flush=True)
    subprocess.run([sys.executable, "-c", "import tensorflow as t, numpy; print(t.VERSION, numpy.float(1))"])
    tf.lite
"""


def test_every_tensorflow_path_leads_here_in_children_too(cli):
    done = cli("run", "aliases.py", files={"aliases.py": ALIASES})
    assert done.stdout.splitlines() == ["6", "['1.15.5']", "1.15.5 1.0"], done.stderr
    assert done.stderr.count("run on the CPU") == 1
    assert "tf.lite is part of TensorFlow 1.15, but tensorglass does not have it" in done.stderr


def test_old_numpy_names_can_be_left_out(cli):
    files = {"old.py": "import numpy\nprint(hasattr(numpy, 'int'))"}
    assert [cli("run", *flag, "old.py", files=files).stdout for flag in ([], ["--no-old-names"])] == [
        "True\n",
        "False\n",
    ]


FLAGS = """
import tensorflow as tf
tf.flags.DEFINE_integer(flag_name="size", default_value=1, docstring="")
print(tf.flags.FLAGS.size)
def main(rest):
    tf.logging.set_verbosity(tf.logging.INFO)
    tf.logging.info("got %s", rest[1:])
    return 4
tf.app.run()
"""


def test_flags_app_and_logging(cli):
    done = cli("run", "flags.py", "--size=7", "--unknown", files={"flags.py": FLAGS})
    assert (done.returncode, done.stdout) == (4, "7\n")
    assert "got ['--unknown']" in done.stderr


def test_a_missing_script_is_one_line(cli):
    done = cli("run", "absent.py")
    assert (done.returncode, done.stderr) == (2, "tensorglass run: there is no file absent.py\n")


def test_heavy_libraries_load_on_first_use():
    code = "import json, sys, tensorglass as tf; tf.Session().run(tf.constant(1.0) + 1)"
    code += "; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(
        subprocess.check_output([sys.executable, "-c", code], env={"TENSORGLASS_JIT": "auto"})
    )
    assert not {"llvmlite", "scipy", "PIL", "rich", "absl", "h5py", "google.protobuf"} & set(loaded)


OWN_TESTS = """
import numpy as np, tensorflow as tf
class Squares(tf.test.TestCase):
    def test_values(self):
        with self.test_session():
            self.assertAllClose({"a": tf.square([2.0, 3.0])}, {"a": [4, 9]})
            self.assertAllEqual(tf.constant(["a"]), ["a"])
            self.assertNotAllClose([1.0], [1.1])
    def test_gradient(self):
        with self.cached_session():
            x = tf.constant(np.ones((2, 3), complex))
            self.assertLess(tf.test.compute_gradient_error(x, (2, 3), tf.square(x)[0], (3,)), 1e-8)
    def test_that_fails(self):
        self.assertAllEqual(tf.square(2), [4])
tf.test.main()
"""


def test_a_repositorys_own_tests_run(cli):
    report = cli("run", "own_test.py", files={"own_test.py": OWN_TESTS}).stderr
    assert "FAIL: test_that_fails" in report
    assert "FAILED (failures=1, skipped=1)" in report


UNUSED_IMPORTS = """
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.contrib.metrics.python.ops import set_ops
from tensorflow.python import debug
from tensorflow.python.tpu import tpu_function
print(set_ops.set_size.__name__, tpu_function.get_tpu_context().number_of_shards)
try:
    from tensorflow.python import invented
except ImportError:
    debug.LocalCLIDebugWrapperSession
"""


def test_a_module_that_we_lack_fails_only_when_it_is_used(cli):
    done = cli("run", "imports.py", files={"imports.py": UNUSED_IMPORTS})
    assert done.stdout == "set_size None\n", done.stderr
    assert "tensorglass does not have tensorflow.python.debug.LocalCLIDebugWrapperSession" in done.stderr


SUMMARIES_V2 = """
import glob
import tensorflow as tf
import tensorflow.compat.v2 as tf2
step, writer = tf.placeholder(tf.int64, ()), tf2.summary.create_file_writer("logs")
with writer.as_default():
    always = tf2.summary.scalar("always", 1, step)
    with tf2.summary.record_if(step > 0):
        later = tf2.summary.scalar("later", 2, step)
with tf.Session() as session:
    session.run(writer.init())
    for number in range(2):
        session.run([always, later], {step: number})
    session.run(writer.flush())
events = tf.train.summary_iterator(glob.glob("logs/*")[0])
print(sorted((event.step, value.tag) for event in events for value in event.summary.value))
"""


def test_version_2_summaries_are_recorded_by_default(cli):
    done = cli("run", "summaries.py", files={"summaries.py": SUMMARIES_V2})
    assert done.stdout == "[(0, 'always'), (1, 'always'), (1, 'later')]\n", done.stderr


PRIVATE_NAMES = """
import tensorflow as tf
from tensorflow.contrib.framework.python.ops.arg_scope import add_arg_scope
from tensorflow.contrib.framework.python.ops import arg_scope
from tensorflow.contrib.layers.python.layers import utils
from tensorflow.contrib.rnn.python.ops.core_rnn_cell import _linear
from tensorflow.python.framework import ops
from tensorflow.python.ops import rnn_cell_impl
state = rnn_cell_impl._zero_state_tensors([2, 3], 4, tf.float32)
print(arg_scope is tf.contrib.slim.arg_scope, utils.get_variable_collections({"w": ["c"]}, "w"))
print(_linear(state, 6, True).shape, [one.op.name for one in tf.global_variables()])
print(rnn_cell_impl._concat(4, [None, 2], static=True), list(map(ops.is_dense_tensor_like, [state[0], 1])))
"""


def test_private_names_that_programs_import(cli):
    done = cli("run", "private.py", files={"private.py": PRIVATE_NAMES})
    assert done.stdout == "True ['c']\n(4, 6) ['kernel', 'bias']\n[4, None, 2] [True, False]\n", done.stderr


LIBRARY_NAMES = """
import tensorflow as tf
from tensorflow.python.ops import variable_scope
from tensorflow.python.training.monitored_session import _HookedSession
from tensorflow.python.util import tf_decorator, tf_inspect
with variable_scope._pure_variable_scope("outer"):
    x = tf.constant(3, name=tf.get_variable_scope().name)
print(x.name, tuple(tf_inspect.getargspec(tf_decorator.make_decorator(lambda a, b=1: a, lambda *args: 0))))
p = tf.placeholder(tf.int32)
print(_HookedSession(tf.Session(), [tf.train.FeedFnHook(lambda: {p: 4})]).run(x * p))
"""


def test_private_names_that_libraries_import(cli):
    done = cli("run", "library.py", files={"library.py": LIBRARY_NAMES})
    assert done.stdout == "outer:0 (['a', 'b'], None, None, (1,))\n12\n", done.stderr
