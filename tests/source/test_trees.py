"""Folders as people have them, and the index that is kept for each."""

import shutil

import pytest

from tensorglass.glass.source import indexer, store
from tensorglass.glass.source.trace import trace
from tensorglass.glass.source.tree import SourceError


def test_crlf_byte_order_marks_spaces_and_an_extra_top_folder(tree, new_tree):
    copy = new_tree("my downloads/tensorflow-1.99", newline="\r\n")
    expected = tree.trace("tf.mix").hops
    for file in copy.root.rglob("*.*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes())
    assert copy.trace("tf.mix").hops == expected
    from_above = trace("tf.mix", copy.root.parent).hops
    assert [hop.path for hop in from_above] == [f"tensorflow-1.99/{hop.path}" for hop in expected]
    assert trace("tf.mix", copy.root / "tensorflow").hops[0].path == "python/ops/kitchen_ops.py"


def test_two_trees_in_one_folder_are_named(new_tree):
    new_tree("old")
    with pytest.raises(SourceError, match=r"several TensorFlow trees \(new, old\)"):
        trace("Whisk", new_tree("new").root.parent)


@pytest.mark.parametrize(
    ("missing", "name", "role"), [("python", "Whisk", "functor"), ("core", "tf.mix", "python")]
)
def test_a_partial_tree_gives_the_hops_that_it_has(new_tree, missing, name, role):
    tree = new_tree()
    shutil.rmtree(tree.root / "tensorflow" / missing)
    assert role in {hop.role for hop in tree.trace(name).hops}


def test_a_wheel_ends_at_the_wrapper(tmp_path):
    file = tmp_path / "tensorflow_core/python/ops/gen_kitchen_ops.py"
    file.parent.mkdir(parents=True)
    file.write_text(
        "@tf_export('beat', v1=['whisk'])\ndef whisk(x):\n  _apply_op_helper(\n    \"Whisk\", x=x)\n"
    )
    answer = trace("tf.whisk", tmp_path)
    assert [(hop.role, tmp_path / hop.path, hop.line) for hop in answer.hops] == [("wrapper", file, 2)]
    assert "The C++ hops need the source" in answer.notes[0]


BAD_FILES = {
    "python 2": ("python/old.py", "print 'hello'", "line 1"),
    "null byte": ("python/binary.py", "x = 1\0", "null bytes"),
    "deep python": ("python/deep.py", "x = " + "1+" * 900 + "1", "nested too deeply"),
    "bad rule": ("python/more/BUILD", "tf_gen_op_wrapper_py(", "never closed"),
    "doubling": (
        "core/kernels/bomb.cc",
        "#define TWO(x) x x\nREGISTER_OP(" + "TWO(" * 40 + "a" + ")" * 41,
        "more than 1,000,000 tokens",
    ),
    "pasting": (
        "core/kernels/paste.cc",
        "#define JOIN(x) x##x\n#define TWO(x) JOIN(x)\nREGISTER_OP(" + "TWO(" * 50 + "a" + ")" * 51,
        "more than 1,000,000 tokens",
    ),
    "nesting": (
        "core/kernels/deep.cc",
        "#define ID(x) x\nREGISTER_OP(" + "ID(" * 99 + ")" * 100,
        "nest more",
    ),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_named_and_skipped(new_tree, capsys, case):
    path, text, reason = BAD_FILES[case]
    tree = new_tree()
    tree.write(f"tensorflow/{path}", text)
    answer = tree.trace("tf.total")
    assert answer.ops == ["Sum"]
    assert path in answer.notes[-1]
    assert reason in capsys.readouterr().err.partition(f"Skipped tensorflow/{path}")[2]


def test_macros_and_classes_that_name_themselves_end(new_tree):
    tree = new_tree()
    tree.write(
        "tensorflow/core/kernels/loop.cc",
        '#define PING PONG REGISTER_OP("Echo")\n#define PONG PING\nPING;\n'
        "template <class T> struct EchoOp : EchoOp<EchoOp<T>> {};\n"
        'REGISTER_KERNEL_BUILDER(Name("Echo").Device(DEVICE_CPU), EchoOp<int>);\n#endif\n}}{ /* open',
    )
    assert [hop.role for hop in tree.trace("Echo").hops] == ["op", "registration", "kernel"]


def test_the_index_follows_edits_and_rereads_only_what_changed(new_tree, monkeypatch, capsys):
    tree = new_tree()
    assert not tree.trace("Knead")
    tree.write("tensorflow/core/ops/more_ops.cc", 'REGISTER_OP("Knead");')
    assert tree.trace("Knead").ops == ["Knead"]
    monkeypatch.delattr(indexer, "trace_ops")
    tree.write("tensorflow/python/rest.py", "@tf_export('rest')\ndef rest(): pass")
    assert tree.trace("tf.rest")
    (tree.root / "tensorflow/python/rest.py").unlink()
    assert not tree.trace("tf.rest")
    capsys.readouterr()
    assert tree.trace("tf.total").ops == ["Sum"]
    assert capsys.readouterr().err == ""


def spoil_one_record(data):
    start = data.index(b"'op/Whisk'") + 20
    return data[:start] + b"\xff" * 8 + data[start + 8 :]


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: data[: len(data) // 2], spoil_one_record])
def test_a_damaged_index_is_rebuilt(new_tree, capsys, spoil):
    tree = new_tree()
    expected = tree.trace("Whisk")
    file = store.cache_file(tree.root.resolve() / "tensorflow")
    file.write_bytes(spoil(file.read_bytes()))
    assert tree.trace("Whisk") == expected
    assert "damaged" in capsys.readouterr().err


def test_a_cache_that_cannot_be_written_costs_only_time(tree, tmp_path, monkeypatch, capsys):
    (tmp_path / "a file").touch()
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path / "a file"))
    assert tree.trace("tf.total").ops == ["Sum"]
    assert "cannot be kept" in capsys.readouterr().err


def test_the_tree_is_only_read(new_tree):
    tree = new_tree()
    tree.write("tensorflow/__init__.py", "raise SystemExit('imported')")
    before = {file: file.stat().st_mtime_ns for file in tree.root.rglob("*")}
    assert tree.trace("tf.mix", links=True)
    assert {file: file.stat().st_mtime_ns for file in tree.root.rglob("*")} == before
