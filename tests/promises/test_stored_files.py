"""Files that a release wrote, which every later one must open. They are never written again."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASE = FIXTURES / "release-0.1"


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


@pytest.mark.parametrize("kind", ["checkpoint", "saved_model"])
@pytest.mark.parametrize("writer", ["tensorglass-0.1", "tensorflow-1.15"])
def test_runs_resume(session, writer, kind):
    folder = FIXTURES / "resume" / writer
    if kind == "checkpoint":
        tf.train.import_meta_graph(folder / "model.meta").restore(session, tf.train.latest_checkpoint(folder))
    else:
        tf.saved_model.load(session, ["serve"], folder / "saved")
    batch = np.sin(np.arange(24, dtype=np.float32)).reshape(6, 4)
    losses = [session.run(["loss:0", "train"], {"x:0": batch})[0] for _ in range(3)]
    np.testing.assert_allclose(losses, json.loads((folder / "losses.json").read_text()), rtol=1e-5)


@pytest.mark.parametrize("name", ["frozen.pb", "frozen.pbtxt"])
def test_frozen_graphs(name):
    with glass.load(RELEASE / name) as model:
        assert model(x=[1, 10])["y"].tolist() == [2, 30]


def test_a_version_1_checkpoint():
    assert tf.train.load_variable(str(RELEASE / "version1"), "w").tolist() == [2, 3]


def test_records():
    (record,) = tf.io.tf_record_iterator(RELEASE / "examples.tfrecord.gz", "GZIP")
    assert tf.train.Example.FromString(record).features.feature["n"].int64_list.value == [7]


def test_events():
    *_, last = tf.train.summary_iterator(RELEASE / "events.out.tfevents.0.fixture")
    error, weights, picture = last.summary.value
    assert (last.step, weights.histo.num, picture.image.width) == (3, 16, 4)
    assert error.simple_value == pytest.approx(0.42744386)


def test_a_patch_file_that_doubles_the_step_of_adadelta(session):
    weight = tf.Variable(0.0)
    step = tf.train.AdadeltaOptimizer(1.0, 0.5, 0.5).minimize(weight)
    session.run(tf.global_variables_initializer())
    with runpy.run_path(str(RELEASE / "adadelta_patch.py"))["ApplyAdadelta"]:
        session.run(step)
    assert session.run(weight) == pytest.approx(-2 * 0.5**0.5)
