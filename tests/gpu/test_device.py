"""Finding GPUs, placing ops on them, and keeping variables there."""

import subprocess
import sys

import numpy as np
import pytest

import tensorglass as tf
from gpu import stand_in
from tensorglass import glass
from tensorglass.runtime import devices
from tensorglass.runtime.gpu import driver


def placement(session, fetch, name):
    return glass.explain(session, fetch).to_dict()["placement"][name]


def gpus_of(**options):
    session = tf.Session(config=tf.ConfigProto(**options))
    return [
        device.physical_device_desc[:9] for device in session.list_devices() if device.device_type == "GPU"
    ]


def test_gpus_are_listed_as_the_config_asks():
    with stand_in.installed(gpus=3):
        assert tf.test.is_gpu_available() and tf.test.gpu_device_name() == "/device:GPU:0"
        assert not tf.test.is_gpu_available(min_cuda_compute_capability=(10, 0))
        assert [device.device_type for device in devices.list_local_devices()] == ["CPU", "GPU", "GPU", "GPU"]
        assert gpus_of(device_count={"GPU": 0}) == []
        assert gpus_of(device_count={"GPU": 2}) == ["device: 0", "device: 1"]
        assert gpus_of(gpu_options={"visible_device_list": "2, 0"}) == ["device: 2", "device: 0"]
        for bad in ("3", "0,0", "first", "-1"):
            with pytest.raises(tf.errors.InvalidArgumentError, match="visible_device_list"):
                gpus_of(gpu_options={"visible_device_list": bad})


@pytest.mark.parametrize(
    ("lacking", "advice"),
    [
        ("driver", "nvidia-driver"),
        ("cupy", r'CuPy, which comes with: pip install "\.\[gpu\]"'),
        ("gpu", "NoDevice"),
    ],
)
def test_what_is_missing_is_named(monkeypatch, lacking, advice):
    with stand_in.installed(gpus=0), monkeypatch.context() as patch:
        patch.setattr(driver, "has_driver", lambda: lacking != "driver")
        if lacking == "cupy":
            patch.setitem(sys.modules, "cupy", None)
        with tf.device("/gpu:0"):
            x = tf.random_normal([2])
        assert not tf.test.is_gpu_available()
        with pytest.raises(tf.errors.InvalidArgumentError, match=advice):
            tf.Session().run(x)


def test_a_session_without_gpus_loads_nothing_for_them():
    program = (
        "import sys, tensorglass as tf;"
        "tf.Session(config=tf.ConfigProto(device_count={'GPU': 0})).run(tf.ones(2));"
        "print({'cupy', 'llvmlite', 'tensorglass.runtime.gpu.kernels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_an_op_with_no_gpu_form_goes_to_the_cpu_with_that_reason(any_gpu):
    x = tf.random_uniform([3, 3], seed=1) + 3 * tf.eye(3)
    y = tf.matmul(x, tf.matrix_inverse(x, name="inverse"), name="product")
    session = tf.Session()
    np.testing.assert_allclose(session.run(y), np.eye(3), atol=1e-5)
    assert placement(session, y, "product")["device"].endswith("GPU:0")
    assert placement(session, y, "inverse")["reason"] == "MatrixInverse has no GPU form"
    half = tf.cast(x, tf.float16, name="half")
    assert placement(session, half, "half")["reason"] == "Cast has no GPU form for float16"
    with tf.device("/gpu:0"):
        forced = tf.matrix_inverse(x * 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="MatrixInverse has no GPU form"):
        session.run(forced)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_variable_leaves_for_an_untraceable_patch_and_comes_back(any_gpu, monkeypatch, use_resource):
    monkeypatch.setenv("TENSORGLASS_JIT", "always")
    v = tf.Variable([3.0, 4.0], use_resource=use_resource, name="v")
    step = tf.train.GradientDescentOptimizer(1.0).apply_gradients([(tf.constant([3.0, 4.0]), v)])
    doubled, session = v * 2, tf.Session()
    session.run(v.initializer)

    def normalised(var, alpha, delta):
        var -= alpha * delta / np.linalg.norm(delta)

    with glass.patch("ApplyGradientDescent", normalised):
        for count in (1, 2, 3):
            session.run(step)
            np.testing.assert_allclose(session.run(doubled), np.array([6, 8]) * (1 - count / 5), 1e-6)
        assert (
            "patched kernel of ApplyGradientDescent cannot be traced"
            in placement(session, step, "v")["reason"]
        )
    assert placement(session, step, "v")["device"].endswith("GPU:0")


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_saver_works_on_variables_that_stay_on_the_gpu(any_gpu, tmp_path, use_resource):
    with tf.device("/gpu:0"):
        v, count = (tf.Variable(x, use_resource=use_resource) for x in (tf.random_normal([300, 300]), 7))
    saver, first, second = tf.train.Saver(), tf.Session(), tf.Session()
    first.run(tf.global_variables_initializer())
    path = saver.save(first, str(tmp_path / "model"))
    for _ in range(2):
        saver.restore(second, path)
        assert (second.run(v) == first.run(v)).all() and second.run(count) == 7
        kinds = [type(cell.value).__module__ for cell in second.resources.items() if hasattr(cell, "value")]
        assert sorted(kind == "numpy" for kind in kinds) == [False, True]
        second.run(v.assign(tf.zeros_like(v)))


def test_towers_on_two_gpus_share_a_variable():
    with stand_in.installed(gpus=2):
        v, losses = tf.Variable([1.0, 2.0]), []
        for number in range(2):
            with tf.device(f"/gpu:{number}"):
                losses.append(tf.reduce_sum(tf.square(v) * (number + 1.0)))
        step = tf.train.GradientDescentOptimizer(0.1).minimize(sum(losses), colocate_gradients_with_ops=True)
        session = tf.Session()
        session.run(v.initializer)
        session.run(step)
        np.testing.assert_allclose(session.run(v), [0.4, 0.8], 1e-6)


def test_a_dataset_can_feed_the_gpu_and_read_its_variable(any_gpu):
    scale = tf.Variable([2.0, 3.0], use_resource=True)
    iterator = (
        tf.data.Dataset.range(1, 4)
        .map(lambda n: tf.cast(n, tf.float32) * scale)
        .make_initializable_iterator()
    )
    y, session = iterator.get_next() + scale, tf.Session()
    session.run(scale.initializer)
    session.run(iterator.initializer)
    assert session.run(y).tolist() == [4, 6]
    session.run(scale.initializer)
    assert session.run(y).tolist() == [6, 9]


def test_running_out_of_memory_is_resource_exhausted(cupy, monkeypatch):
    monkeypatch.setattr(cupy.machine, "largest_array", 1000)
    x, session = tf.placeholder(tf.float32), tf.Session()
    for size in (100, 1000):  # first the result is too large, and then the feed itself
        with pytest.raises(tf.errors.ResourceExhaustedError, match="Out of memory"):
            session.run(x[:, None] * x, {x: np.ones(size)})
    assert session.run(x * 2, {x: [1, 2]}).tolist() == [2, 4]
