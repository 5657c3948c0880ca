"""What a Saver does beyond TensorFlow's recorded answers."""

import tracemalloc

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.api.saving.freeze_graph import freeze_graph


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


@pytest.mark.parametrize("use_resource", [False, True])
def test_saving_and_restoring_hold_no_second_copy(session, tmp_path, use_resource):
    values = np.arange(2**23, dtype=np.float32)
    variable = tf.Variable(tf.placeholder(tf.float32, values.shape), use_resource=use_resource)
    saver = tf.train.Saver()
    variable.load(values, session)
    saver.restore(session, saver.save(session, tmp_path / "warm"))
    tracemalloc.start()
    try:
        for _ in range(4):  # long enough for the plans to be compiled
            saver.restore(session, saver.save(session, tmp_path / "m"))
        assert tracemalloc.get_traced_memory()[1] < values.nbytes / 2
    finally:
        tracemalloc.stop()
    with tf.Session() as fresh:
        saver.restore(fresh, tmp_path / "m")
        np.testing.assert_array_equal(fresh.run(variable), values)


def test_a_damaged_checkpoint_changes_no_variable(session, tmp_path):
    variables = [tf.Variable(tf.zeros([size])) for size in (2, 2**19)]
    saver = tf.train.Saver()
    session.run(tf.global_variables_initializer())
    saver.save(session, tmp_path / "m")
    session.run([variable.assign(variable + 1) for variable in variables])
    data = tmp_path / "m.data-00000-of-00001"
    data.write_bytes(data.read_bytes()[:-1] + b"\1")
    with pytest.raises(tf.errors.DataLossError, match=data.name):
        saver.restore(session, tmp_path / "m")
    assert all((value == 1).all() for value in session.run(variables))


def test_another_spelling_of_a_prefix_does_not_delete_it(session, tmp_path):
    session.run(tf.Variable(1).initializer)
    saver = tf.train.Saver(max_to_keep=1)
    saver.save(session, f"{tmp_path}/m")
    saver.save(session, f"{tmp_path}/./m")
    assert tf.train.load_variable(tmp_path, "Variable") == 1


def test_a_checkpoint_is_kept_every_so_many_hours(session, tmp_path, monkeypatch):
    session.run(tf.Variable(1).initializer)
    monkeypatch.setattr("time.time", lambda: 0)
    saver = tf.train.Saver(max_to_keep=1, keep_checkpoint_every_n_hours=1)
    for minutes in range(0, 200, 25):
        monkeypatch.setattr("time.time", lambda minutes=minutes: 60 * minutes)
        saver.save(session, tmp_path / "m", minutes)
    assert {path.stem for path in tmp_path.glob("*.index")} == {"m-75", "m-125", "m-175"}


def test_a_graph_that_updates_averages_can_be_frozen(session):
    """TensorFlow leaves RefSwitch and AssignSub in such a graph, which then cannot be imported."""
    average, training = tf.Variable(5.0), tf.placeholder(tf.bool, [], name="training")
    tf.identity(tf.cond(training, lambda: tf.assign_sub(average, 1), lambda: average * 2), name="y")
    session.run(average.initializer)
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    (y,) = tf.import_graph_def(frozen, return_elements=["y:0"])
    assert [session.run(y, {"import/training:0": flag}) for flag in (True, False)] == [4, 10]


def test_removing_checks_keeps_their_consumers_connected(session):
    tf.negative(tf.check_numerics(tf.identity(tf.constant(2.0)), "checked"), name="y")
    lean = tf.graph_util.remove_training_nodes(session.graph_def)
    assert [node.op for node in lean.node] == ["Const", "Neg"]
    assert session.run(tf.import_graph_def(lean, return_elements=["y:0"])) == [-2]


def test_print(session, capsys):
    data = [np.arange(12).reshape(2, 3, 2), [0.1, 1 / 3], True, "text"]
    printed = tf.Print(5, data, "at ", first_n=1, summarize=7)
    assert [session.run(printed) for _ in range(2)] == [5, 5]
    assert capsys.readouterr().err == "at [[[0 1][2 3][4 5]][[6...]]...][0.1 0.333333343][1][text]\n"


@pytest.mark.parametrize("source", ["input_graph", "input_meta_graph"])
def test_freeze_graph_tool(session, tmp_path, source):
    tf.multiply(tf.Variable(2.0), tf.Variable(3.0, use_resource=True), name="y")
    session.run(tf.global_variables_initializer())
    paths = {
        "input_graph": tf.io.write_graph(session.graph, tmp_path, "g"),
        "input_meta_graph": tmp_path / "m.meta",
    }
    prefix = tf.train.Saver().save(session, tmp_path / "m")
    unused = dict.fromkeys(
        [*paths, "input_saver", "restore_op_name", "filename_tensor_name", "initializer_nodes"]
    )
    options = {"input_binary": False, "clear_devices": True, "output_graph": tmp_path / "frozen.pb"}
    freeze_graph(input_checkpoint=prefix, output_node_names="y", **unused | options | {source: paths[source]})
    assert glass.load(tmp_path / "frozen.pb")() == {"y": 6}
