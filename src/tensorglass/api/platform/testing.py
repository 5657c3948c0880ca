"""The functions of `tf.test`."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.autodiff.gradients import gradients
from tensorglass.graph import defaults
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.runtime import devices
from tensorglass.runtime.gpu import driver


def main(argv: list[str] | None = None) -> None:
    """Run the tests of the main module."""
    from absl.testing import absltest

    absltest.main(argv=argv)


@functools.cache
def get_temp_dir() -> str:
    """A folder that is removed when the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def test_src_dir_path(relative_path: str) -> str:
    """A path under the sources that Bazel gives a test."""
    return os.path.join(os.environ["TEST_SRCDIR"], "org_tensorflow/tensorflow", relative_path)


def gpu_device_name() -> str:
    """The name of the first GPU, or an empty string."""
    return next((device.name for device in devices.list_local_devices() if device.device_type == "GPU"), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether ops can be placed on a GPU."""
    least = tuple(min_cuda_compute_capability or ())
    return any(driver.capability(ordinal) >= least for ordinal in driver.visible())


def is_built_with_cuda() -> bool:
    """Nothing is built in advance, so this says whether there is a GPU to compile for."""
    return is_gpu_available()


def is_built_with_rocm() -> bool:
    """tensorglass has no code for AMD GPUs."""
    return False


def assert_equal_graph_def(
    actual: Any, expected: Any, checkpoint_v2: bool = False, hash_table_shared_name: bool = False
) -> None:
    """Raise AssertionError unless two GraphDefs have the same nodes, in any order."""
    ours, theirs = ({node.name: node for node in graph.node} for graph in (actual, expected))
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            raise AssertionError(f"the graphs differ in node '{name}':\n{ours.get(name)}\n{theirs.get(name)}")


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Tensor,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The Jacobian of `y` in `x`, as a pair: by `tf.gradients`, and by central differences.

    Rows are the elements of `x`. Given a list of tensors, it returns a list of pairs.
    """
    if isinstance(x, list):
        cases = zip(x, x_shape, x_init_value or [None] * len(x))
        return [
            compute_gradient(*case[:2], y, y_shape, case[2], delta, init_targets, extra_feed_dict)
            for case in cases
        ]
    session = defaults.get_default_session()
    session.run(init_targets or [])
    point = np.random.random_sample(x_shape) if x_init_value is None else x_init_value
    point, output = np.asarray(point, x.dtype.numpy), np.zeros(y_shape, y.dtype.numpy)
    upstream = core.placeholder(y.dtype.base_dtype, y_shape)
    slope = core.Identity(gradients(y, x, upstream, unconnected_gradients="zero")[0])
    feeds = {**(extra_feed_dict or {}), x: point}

    def difference(unit: np.ndarray) -> np.ndarray:
        above, below = (session.run(y, feeds | {x: point + step * unit}) for step in (delta, -delta))
        return (above - below) / (2 * delta)

    backward = _response_to_units(lambda unit: session.run(slope, feeds | {upstream: unit}), output)
    return backward.T, _response_to_units(difference, point)


def _response_to_units(function: Callable[[np.ndarray], Any], like: np.ndarray) -> np.ndarray:
    """One row for each real number in `like`: what `function` gives for a 1 there, and 0 elsewhere."""
    real = like.real.dtype
    units = np.eye(like.nbytes // real.itemsize, dtype=real)
    rows = np.array([np.ravel(function(unit.view(like.dtype).reshape(like.shape))) for unit in units])
    return rows.view(rows.real.dtype)


def compute_gradient_error(
    x: Any,
    x_shape: Any,
    y: Tensor,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> float:
    """The largest disagreement between the two Jacobians of `compute_gradient`."""
    pairs = compute_gradient(x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict)
    return max(np.abs(a - b).max(initial=0) for a, b in (pairs if isinstance(x, list) else [pairs]))
