"""Whole training steps on a GPU give the CPU's numbers, and stay there."""

import runpy
import types
from pathlib import Path

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.graph.registry import all_ops

benchmark = types.SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gpu.py")))


@pytest.fixture(autouse=True)
def numpy_on_the_cpu(monkeypatch):
    monkeypatch.setenv("TENSORGLASS_JIT", "off")


def trained(workload, gpus, use_resource):
    session, fetches, feeds = benchmark.trainer(workload, 1, gpus, use_resource)
    losses = [session.run(fetches, feeds)[0] for _ in range(3)]
    return [losses, *session.run(session.graph.get_collection("variables"))]


def assert_close(results, wanted):
    for result, one in zip(results, wanted, strict=True):
        np.testing.assert_allclose(result, one, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("workload", benchmark.WORKLOADS)
def test_training_gives_the_numbers_of_the_cpu(any_gpu, workload, use_resource):
    assert_close(trained(workload, 1, use_resource), trained(workload, 0, use_resource))


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("workload", benchmark.WORKLOADS)
def test_only_feeds_indices_and_the_loss_are_transferred(cupy, workload, use_resource):
    session, fetches, feeds = benchmark.trainer(workload, 1, 1, use_resource)
    session.run(fetches, feeds)
    cupy.forget()
    loss = session.run(fetches, feeds)[0]
    assert cupy.downloads == [loss]
    fed = [value.shape for value in feeds.values() if value.dtype.kind == "f"]
    assert [value.shape for value in cupy.uploads if value.dtype.kind == "f"] == fed
    assert len(cupy.uploads) <= len(feeds) + 8 * (workload is benchmark.embedding)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_patched_adadelta_runs_on_the_gpu(any_gpu, use_resource):
    stock = trained(benchmark.adadelta, 1, use_resource)
    with glass.patch("ApplyAdadelta", benchmark.clipped_adadelta):
        patched = trained(benchmark.adadelta, 1, use_resource)
        assert_close(patched, trained(benchmark.adadelta, 0, use_resource))
        report = glass.explain(*benchmark.trainer(benchmark.adadelta, 1, 1, use_resource)).to_dict()
    assert all("GPU:0" in placed["device"] for placed in report["placement"].values())
    assert not np.allclose(patched[1], stock[1], atol=1e-5)


UPDATES = [
    name for name in all_ops() if name.startswith(("ResourceApply", "ResourceSparseApply", "SparseApply"))
]


def updated(name, device):
    """The variables after one step of an optimizer's op, with a repeated row if it is sparse."""
    definition, random, inputs, variables = all_ops()[name], np.random.default_rng(0), [], []
    with tf.Graph().as_default(), tf.device(device):
        for arg in definition.signature.inputs:
            values = random.uniform(0.1, 0.9, () if arg.form == "Scalar" else (3, 2)).astype(np.float32)
            if arg.form in ("Ref", "Resource"):
                variables.append(tf.Variable(values, use_resource=arg.form == "Resource"))
                values = variables[-1].handle if arg.form == "Resource" else variables[-1]
            special = {"indices": [2, 0, 2], "global_step": np.int64(3), "lr_power": -0.5}
            inputs.append(special.get(arg.name, values))
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            session.run(definition(*inputs))
            return session.run(variables)


def test_every_optimizer_updates_in_place_as_on_the_cpu(any_gpu):
    assert len(UPDATES) > 35
    for name in UPDATES:
        assert_close(updated(name, "/gpu:0"), updated(name, "/cpu:0"))
