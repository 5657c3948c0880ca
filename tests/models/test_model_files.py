"""glass.load, and the commands inspect, predict and freeze."""

import json
import os
import pickle
import random
import shutil

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass, proto
from tensorglass.glass import cli
from tensorglass.glass.models.locate import ModelError
from tensorglass.glass.models.safety import UnsafeModelError

X = np.array([[1, 10]], np.float32)
Y = [[2, 30]]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """y = x * [2, 3], in every kind of file."""
    folder = tmp_path_factory.mktemp("models") / "modèle [1]"
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, 2], name="x")
        scaled = tf.multiply(x, tf.Variable([2.0, 3.0], name="w", use_resource=True), name="scaled")
        y = tf.add(scaled, tf.placeholder_with_default(0.0, [], name="shift"), name="y")
        tf.train.GradientDescentOptimizer(0.1).minimize(y)
        tf.summary.scalar("mean", tf.reduce_mean(scaled))
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, folder / "v2" / "m", 1)
        tf.train.Saver().save(session, folder / "v2" / "m", 2, write_meta_graph=False)
        (folder / "v1").mkdir()
        tf.train.Saver(write_version=1, sharded=True).save(session, folder / "v1" / "m")
        tf.saved_model.simple_save(session, folder / "serving" / "17", {"x": x}, {"y": y})
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        tf.io.write_graph(frozen, folder / "binary", "graph.pb", as_text=False)
        tf.io.write_graph(frozen, folder / "text", "graph.txt")
    return folder


def run(capsys, *arguments):
    status = cli.main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    return status, printed.out + printed.err


def frozen_file(folder, build):
    with tf.Graph().as_default() as graph:
        tf.identity(build(), name="y")
    return tf.io.write_graph(graph, folder, "graph.pb", as_text=False)


def test_any_file_or_folder_of_a_model_loads(exported):
    paths = {path for path in exported.rglob("*") if path != exported / "text"} | {exported / "v2" / "m-2"}
    for path in sorted(paths | {exported / "v1" / "m"}):
        with glass.load(path) as model:
            assert {name: value.tolist() for name, value in model(X).items()} == {"y": Y}, path


def test_a_moved_checkpoint_loads(exported, tmp_path):
    shutil.copytree(exported / "v2", tmp_path / "moved")
    (tmp_path / "moved" / "checkpoint").write_text(r'model_checkpoint_path: "C:\\runs\\m-2"')
    assert glass.load(tmp_path / "moved")(x=X)["y"].tolist() == Y


def test_any_tensor_can_be_an_input_or_an_output(exported):
    model = glass.load(exported / "v2", inputs=["scaled"], outputs=["y:0"])
    assert model({"scaled": X}, shift=1)["y:0"].tolist() == [[2, 11]]
    assert glass.load(exported / "serving", outputs=["scaled"])(X)["scaled"].tolist() == Y


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({}, "needs a value for x"),
        ({"z": X}, "no input z"),
        ({"x": X[0]}, "shape"),
        ({"x": [["a", "b"]]}, "float32"),
    ],
)
def test_wrong_inputs_are_explained(exported, inputs, complaint):
    with pytest.raises(ModelError, match=complaint):
        glass.load(exported / "binary")(inputs)


def test_fractions_are_not_cut_to_integers(tmp_path):
    model = glass.load(frozen_file(tmp_path, lambda: tf.placeholder(tf.uint8)))
    assert model(3.0)["y"] == 3
    for value in 1.5, 256:
        with pytest.raises(ModelError, match="cannot hold"):
            model(value)


def test_inspect(exported, capsys):
    status, text = run(capsys, "inspect", exported / "serving")
    assert status == 0
    for line in "kind: SavedModel", "all can run", "input x float32 [?, 2]", "w float32 [2]":
        assert line in " ".join(text.split())
    assert "y = Add(scaled, shift)" in run(capsys, "inspect", "--nodes", exported / "binary")[1]
    facts = json.loads(run(capsys, "inspect", "--json", exported / "v1")[1])
    assert (facts["checkpoint version"], facts["variables"]) == (1, {"w": {"dtype": "float32", "shape": [2]}})


def test_unknown_ops_matter_only_where_they_are_needed(exported, tmp_path, capsys):
    graph_def = tf.GraphDef.FromString((exported / "binary" / "graph.pb").read_bytes())
    graph_def.node.add(name="z", op="Custom\x1b[2J", input=["y"])
    path = tf.io.write_graph(graph_def, tmp_path, "graph.pbtxt")
    assert r"these cannot run: Custom\x1b[2J" in run(capsys, "inspect", path)[1]
    assert glass.load(path, outputs=["y"])(X)["y"].tolist() == Y


def test_predict(exported, tmp_path, capsys):
    np.save(tmp_path / "x.npy", X.astype(np.float64))
    np.savez(tmp_path / "all.npz", x=X, shift=1)
    assert run(capsys, "predict", exported / "v2", tmp_path / "x.npy", "-o", tmp_path / "y.npy")[0] == 0
    assert np.load(tmp_path / "y.npy").tolist() == Y
    assert run(capsys, "predict", exported / "v2", tmp_path / "all.npz", "-o", tmp_path / "y.npz")[0] == 0
    assert np.load(tmp_path / "y.npz")["y"].tolist() == [[3, 31]]
    assert "30." in run(capsys, "predict", exported / "serving", f"x={tmp_path / 'x.npy'}")[1]


def test_predict_never_unpickles(exported, tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "b.npz", x=np.array([Trap()]))
    (tmp_path / "c.npy").write_bytes(pickle.dumps(Trap()))
    for name in "a.npy", "b.npz", "c.npy":
        status, text = run(capsys, "predict", exported / "binary", tmp_path / name)
        assert status == 2 and name in text
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("source", ["v1", "v2", "serving"])
def test_freeze(exported, tmp_path, capsys, source):
    assert run(capsys, "freeze", exported / source, "-o", tmp_path / "frozen.pb")[0] == 0
    assert glass.load(tmp_path / "frozen.pb")(X)["y"].tolist() == Y


def test_freeze_spares_the_model_itself(exported, capsys):
    status, text = run(capsys, "freeze", exported / "v2", "-o", exported / "v2" / "m-1.meta")
    assert status == 2 and "itself" in text


def test_assets_and_tables_survive_a_move_and_a_freeze(tmp_path, capsys):
    (tmp_path / "words").write_text("a\nb\n")
    with tf.Graph().as_default(), tf.Session() as session:
        word = tf.placeholder(tf.string, [None])
        lines = tf.lookup.TextFileInitializer(str(tmp_path / "words"), tf.string, -2, tf.int64, -1)
        number = tf.lookup.StaticHashTable(lines, -1).lookup(word)
        tf.saved_model.simple_save(
            session, tmp_path / "m", {"word": word}, {"n": number}, tf.tables_initializer()
        )
    (tmp_path / "words").unlink()
    assert glass.load(tmp_path / "m")(["b", "c"])["n"].tolist() == [1, -1]
    assert run(capsys, "freeze", tmp_path / "m", "-o", tmp_path / "frozen.pb")[0] == 0
    assert [value.tolist() for value in glass.load(tmp_path / "frozen.pb")(["a"]).values()] == [[0]]


def test_python_is_refused(tmp_path, capsys):
    calls = []

    def record():
        calls.append(1)
        return np.float32(1)

    path = frozen_file(tmp_path, lambda: tf.py_func(record, [], tf.float32))
    for command in ["predict"], ["freeze", "-o", tmp_path / "f.pb"], ["inspect"]:
        assert "--allow-python" in run(capsys, *command, path)[1]
    assert not calls


def test_writing_is_refused(tmp_path):
    def writes():
        with tf.control_dependencies([tf.write_file(str(tmp_path / "written"), "x")]):
            return tf.constant(1)

    path = frozen_file(tmp_path / "model", writes)
    with pytest.raises(UnsafeModelError, match="WriteFile"):
        glass.load(path)
    assert not (tmp_path / "written").exists()
    glass.load(path, allow_files=True)()
    assert (tmp_path / "written").exists()


def test_reading_is_confined_to_the_models_folder(tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "model-notes"
    path = frozen_file(folder, lambda: tf.read_file(tf.placeholder(tf.string)))
    outside.write_text("private")
    (folder / "own").write_text("public")
    (folder / "link").symlink_to(outside)
    model = glass.load(path)
    assert model(str(folder / "own"))["y"] == b"public"
    for name in outside, folder / "link", folder / ".." / outside.name, f"file://{outside}":
        with pytest.raises(UnsafeModelError, match="outside its folder"):
            model(str(name))
    assert glass.load(path, allow_files=True)(str(outside))["y"] == b"private"
    with pytest.raises(UnsafeModelError):
        glass.load(
            frozen_file(folder, lambda: tf.read_file(tf.strings.join([str(tmp_path), "/model-notes"])))
        )


def test_functions_are_checked_too(tmp_path):
    (tmp_path / "notes").write_text("private")
    graph_def = proto.text.parse(
        """
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
        node { name: "y" op: "fetch" input: "x" }
        library { function {
          signature { name: "fetch"
            input_arg { name: "p" type: DT_STRING } output_arg { name: "c" type: DT_STRING } }
          node_def { name: "read" op: "ReadFile" input: "p" }
          ret { key: "c" value: "read:contents:0" } } }
        """,
        proto.GraphDef(),
    )
    path = tf.io.write_graph(graph_def, tmp_path / "model", "graph.pbtxt")
    assert glass.load(path)(path)["y"].startswith(b"node")
    with pytest.raises(UnsafeModelError):
        glass.load(path)(str(tmp_path / "notes"))


@pytest.mark.parametrize(
    "name", ["v2/m-1.meta", "v2/m-2.index", "v2/m-2.data-00000-of-00001", "v2/checkpoint"]
)
def test_lfs_pointers_are_named(exported, tmp_path, capsys, name):
    shutil.copytree(exported / "v2", tmp_path / "v2")
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 40\n")
    np.save(tmp_path / "x.npy", X)
    status, text = run(capsys, "predict", tmp_path / "v2", tmp_path / "x.npy")
    assert status == 2 and "Git LFS" in text and name in text


@pytest.mark.parametrize("name", ["binary/graph.pb", "serving/17/saved_model.pb", "v2/m-1.meta"])
def test_a_damaged_graph_is_one_line_and_never_a_traceback(exported, tmp_path, capsys, name):
    """Graphs carry no checksum, so some damage goes unnoticed; what is noticed must be explained."""
    shutil.copytree(exported, tmp_path / "copy")
    np.save(tmp_path / "x.npy", X)
    path, generator, statuses = tmp_path / "copy" / name, random.Random(0), set()
    good = path.read_bytes()
    for _ in range(40):
        damaged = bytearray(good)
        damaged[generator.randrange(len(good))] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged if generator.random() < 0.8 else good[: generator.randrange(len(good))])
        statuses |= {run(capsys, "inspect", path)[0], run(capsys, "predict", path, tmp_path / "x.npy")[0]}
    assert statuses == {0, 2}


def test_freezing_follows_variables_into_functions(tmp_path):
    """TensorFlow 2's models pass handles into calls."""
    graph_def = proto.text.parse(
        """
        node { name: "y" op: "StatefulPartitionedCall" input: "w"
          attr { key: "Tin" value { list { type: DT_RESOURCE } } }
          attr { key: "Tout" value { list { type: DT_FLOAT } } }
          attr { key: "f" value { func { name: "read" } } } }
        library { function {
          signature { name: "read"
            input_arg { name: "h" type: DT_RESOURCE } output_arg { name: "v" type: DT_FLOAT } }
          node_def { name: "r" op: "ReadVariableOp" input: "h"
            attr { key: "dtype" value { type: DT_FLOAT } } }
          node_def { name: "n" op: "Neg" input: "r:value:0" attr { key: "T" value { type: DT_FLOAT } } }
          ret { key: "v" value: "n:y:0" } } }
        """,
        proto.GraphDef(),
    )
    variable, session = tf.Variable(3.0, name="w", use_resource=True), tf.Session()
    session.run(variable.initializer)
    graph_def.node.append(variable.op.node_def)
    frozen = tf.graph_util.convert_variables_to_constants(session, graph_def, ["y"])
    assert glass.load(tf.io.write_graph(frozen, tmp_path, "frozen.pbtxt"))() == {"y": -3}


@pytest.mark.parametrize(
    "function",
    [
        'signature { name: "ConfinePaths" }',
        """signature { name: "f" }
           node_def { name: "p" op: "PrintV2" attr { key: "output_stream" value { placeholder: "s" } } }""",
    ],
)
def test_a_function_cannot_slip_past_the_checks(tmp_path, function):
    library = proto.text.parse(f"function {{ {function} }}", proto.FunctionDefLibrary())
    call = {
        "name": "y",
        "op": "PartitionedCall",
        "attr": {"f": {"func": {"name": library.function[0].signature.name}}},
    }
    with pytest.raises(UnsafeModelError):
        glass.load(tf.io.write_graph(proto.GraphDef(node=[call], library=library), tmp_path, "graph.pbtxt"))
