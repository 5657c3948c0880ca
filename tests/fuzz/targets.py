"""Our parsers, each as a function of bytes with some valid inputs. `tools/fuzz.py` and a test drive them.

A target returns or raises one of its `refusals`. Anything else is a finding.
"""

import contextlib
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

import tensorglass as tf
from tensorglass import proto
from tensorglass.formats import bundle, checkpoint, checkpoint_v1, records, table
from tensorglass.formats.slices import Slice
from tensorglass.formats.stored import ToSave
from tensorglass.glass.source.cpp import macros
from tensorglass.graph import tensor_proto

_SCRATCH = tempfile.TemporaryDirectory()
_PREFIX = Path(_SCRATCH.name) / "model"
_TENSORS = [
    ToSave("a", tf.float32, np.ones((2, 3), "f")),
    ToSave("b", tf.string, np.array([b"one", b""], object)),
    ToSave("c", tf.int64, np.arange(2), Slice.parse("4 0,2")),
    ToSave("c", tf.int64, np.arange(2), Slice.parse("4 2,2")),
]


class Target(NamedTuple):
    parse: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]
    refusals: tuple[type[Exception], ...] = (tf.errors.OpError,)

    def attempt(self, data):
        """Whether the input was accepted."""
        with contextlib.suppress(*self.refusals):
            self.parse(data)
            return True
        return False


def _trusting(module, function):
    """Makes every checksum match, since otherwise no mutation would get past them."""
    return mock.patch.object(module, function, lambda data: mock.ANY)


def _file(data, suffix):
    path = _PREFIX.with_suffix(suffix)
    path.write_bytes(data)
    return str(path)


def _read_table(data):
    with _trusting(table, "checksum"):
        opened = table.Table(_file(data, ".table"))
        return [opened.get(key) for key, _ in opened]


def _tables():
    file = io.BytesIO()
    table.write(file, [(b"", b"header"), (b"key", b"value"), (b"keys", b"")])
    return [file.getvalue()]


def _read_checkpoint(path):
    with _trusting(table, "checksum"), _trusting(bundle, "mask"):
        opened = checkpoint.load(path)
        return [opened.verified(name) for name in opened.tensors]


def _read_bundle(data):
    return _read_checkpoint(_file(data, ".index").removesuffix(".index"))


def _bundles():
    bundle.write(str(_PREFIX), _TENSORS)  # the data file stays, and the index is mutated
    return [_PREFIX.with_suffix(".index").read_bytes()]


def _slice_tables():
    checkpoint_v1.write(path := _file(b"", ".v1"), _TENSORS)
    return [Path(path).read_bytes()]


def _read_records(data):
    compression = "GZIP" if data[:1] == b"\x1f" else "ZLIB" if data[:1] == b"x" else ""
    with _trusting(records, "checksum"):
        return list(records.read(_file(data, ".records"), compression))


def _record_files():
    found = []
    for compression in ("", "GZIP", "ZLIB"):
        with contextlib.closing(records.Writer(path := _file(b"", ".records"), compression)) as writer:
            writer.write(b"one")
            writer.write(b"two" * 20)
        found.append(Path(path).read_bytes())
    return found


def _tensors():
    values = [1.5, [[1, 2], [3, 4]], [b"a", b"bc"], [True, False], 1j, np.ones(3, "e"), np.uint64(7)]
    messages = [*map(tf.make_tensor_proto, values), tf.make_tensor_proto([1.0, 2.0], shape=[2, 3])]
    return [message.SerializeToString() for message in messages]


def _import_graph(data):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(data))
        return graph.as_graph_def(add_shapes=True)


def _graphs():
    builders = [
        lambda x: tf.nn.max_pool(tf.nn.conv2d(x, x, [1, 1, 1, 1], "SAME"), 2, 1, "VALID"),
        lambda x: tf.concat(tf.split(tf.reshape(x, [-1, 4])[1:, ::2], 2, axis=1), 0),
        lambda x: tf.reduce_sum(tf.gather(tf.transpose(x, [3, 2, 1, 0]), [0]), [1]),
        lambda x: tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0]),
        lambda x: tf.Variable(x, use_resource=True).assign_add(x),
        lambda x: tf.data.Dataset.from_tensors(x).map(tf.negative),
    ]
    found = []
    for build in builders:
        with tf.Graph().as_default() as graph:
            build(tf.placeholder(tf.float32, [2, 2, 2, 2]))
            found.append(graph.as_graph_def().SerializeToString())
    return found


def _expand_macros(data):
    """Each line but the last defines a macro, and the last uses them."""
    *definitions, use = data.decode("latin-1").split("\n")
    defined = [macros.Macro(text, "f.h", 1) for text in definitions]
    return macros.Expander().expand(macros.tokenize(use, "f.cc", 1), {one.name: one for one in defined})


def _macro_files():
    return [b"ONE 1\nJOIN(a, b) a ## b #a\nEACH(m, ...) m(int, __VA_ARGS__) m(ONE, )\nEACH(JOIN, x) ONE"]


_BAD_MESSAGE = (proto.classes.DecodeError, ValueError, tf.errors.OpError)

TARGETS = {
    "table": Target(_read_table, _tables),
    "bundle": Target(_read_bundle, _bundles),
    "checkpoint_v1": Target(lambda data: _read_checkpoint(_file(data, ".v1")), _slice_tables),
    "records": Target(_read_records, _record_files),
    "tensor": Target(
        lambda data: tensor_proto.read(proto.TensorProto.FromString(data)),
        _tensors,
        (*_BAD_MESSAGE, TypeError),  # TypeError: no such dtype
    ),
    "graph": Target(_import_graph, _graphs, _BAD_MESSAGE),
    "macros": Target(_expand_macros, _macro_files, (macros.ExpansionError,)),
}
