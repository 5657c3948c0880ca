import json

import pytest

from tensorglass.glass.compatibility import sources, uses

PROGRAM = "import tensorflow as tf\n# café\ntf.lite.Interpreter\n"


def names_in(tmp_path, content, name="a.py"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = uses.uses_in([piece.tree for piece in sources.read(tmp_path / name)])
    return [(use.line, use.name.removeprefix("tensorflow.")) for use in found if use.name != "tensorflow"]


@pytest.mark.parametrize(
    "content",
    [
        PROGRAM.encode("utf-8-sig"),
        PROGRAM.encode("utf-16"),
        PROGRAM.encode("cp1252"),
        PROGRAM.replace("café", "coding: gbk 注释").encode("gbk"),
        PROGRAM.replace("café", "coding: invented"),
        PROGRAM.replace("\n", "\r\n"),
        PROGRAM.replace("\n", "\r"),
        "import tensorflow as tf\nprint >>log, 0777, 1L, ur'x', `a` <> b\nprint 'a', tf.lite.Interpreter,\n",
        "import tensorflow as tf\ntry:\n\traise E, tf.lite.Interpreter\nexcept (A, B), e:\n\tx\n        y\n",
    ],
)
def test_files_are_read_however_they_were_saved(tmp_path, content):
    assert names_in(tmp_path, content) == [(3, "lite.Interpreter")]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import tensorflow.contrib.slim as s; s.a", {"contrib.slim", "contrib.slim.a"}),
        ("import tensorflow.nn; tensorflow.a", {"nn", "a"}),
        ("from tensorflow.python import ops as o; o.a().b", {"python.ops", "python.ops.a"}),
        ("from tensorflow.lite import *; Interpreter(other)", {"lite", "lite.Interpreter"}),
        ("def f(): s.a\ns = tf.nn", {"nn", "nn.a"}),
        ("from tensorflow import layers\ndef f(layers): layers.append", {"layers"}),
        ("from tensorflow import layers\ndef f():\n layers = []\n layers.append", {"layers"}),
        ("class A:\n tf = 1\n def f(self, x=tf.a): tf.b", {"b"}),
        ("[tf.a for tf in x]; tf.b", {"b"}),
        ("import transforms as tf; tf.a", set()),
        ("from .tensorflow import a; a.b; 'tf.c'  # tf.d", set()),
        ("tf.nn.mine = 1", {"nn"}),
        ("x = " + "1 + " * 900 + "tf.a", {"a"}),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_aliases_are_followed_and_shadowed(tmp_path, code, expected):
    assert {name for _, name in names_in(tmp_path, code)} == expected


def test_a_repository_is_reported_by_file_and_line(cli):
    program = """import tensorflow.compat.v1 as tf
from tensorflow.python.autograph.impl import api
from tensorflow.python.invented import thing
tf.nn.relu, tf.flags.FLAGS.mine, tf.GraphKeys.LOSSES, tf.app.run, tf.lite.invented
tf.function, tf.GraphKeys.INVENTED, tf.train.Server
raise SystemExit("it was run")
"""
    cells = [("markdown", "tf.tpu"), ("code", "%%bash\nls"), ("code", "!ls\nimport tensorflow as t\nt.lite")]
    notebook = json.dumps({"cells": [{"cell_type": kind, "source": [text]} for kind, text in cells]})
    files = {"a.py": program, "b.ipynb": notebook, "c.py": b"\0\xff(", "d.ipynb": "[]", "e.py": "print 1"}
    done = cli("check", ".", "--json", files=files)
    report = json.loads(done.stdout)
    assert [tuple(one.values()) for one in report["names"]] == [
        ("a.py", None, 2, "tensorflow.python.autograph.impl.api", "lacking"),
        ("a.py", None, 3, "tensorflow.python.invented.thing", "absent"),
        ("a.py", None, 4, "tf.compat.v1.lite.invented", "absent"),
        ("a.py", None, 5, "tf.compat.v1.GraphKeys.INVENTED", "unlisted"),
        ("a.py", None, 5, "tf.compat.v1.function", "lacking"),
        ("a.py", None, 5, "tf.compat.v1.train.Server", "lacking"),
        ("b.ipynb", 3, 3, "tf.lite", "lacking"),
    ]
    remarks = {one["file"]: one["read"] for one in report["remarks"]}
    assert (remarks, done.returncode) == ({"c.py": False, "d.ipynb": False, "e.py": True}, 1)


def test_a_name_that_tensorflow_lacks_too_is_listed_but_is_no_failure(cli):
    done = cli("check", "a.py", files={"a.py": "import tensorflow as tf\ntf.mul"})
    assert (done.stdout.splitlines()[0], done.returncode) == (
        "a.py:2: tf.mul is not in TensorFlow 1.15 either",
        0,
    )


@pytest.mark.parametrize("path", [".", "nowhere"])
def test_nothing_to_check_is_an_error(cli, path):
    done = cli("check", path)
    assert done.returncode == 2 and path in done.stderr
