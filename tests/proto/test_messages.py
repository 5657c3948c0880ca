import copy
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2

from tensorglass import proto


def test_compiled_schema_is_fresh(tmp_path):
    pytest.importorskip("grpc_tools")
    script = Path(__file__).parents[2] / "tools" / "compile_protos.py"
    subprocess.run([sys.executable, script, tmp_path / "fresh.pb"], check=True)

    def own_files(path):
        files = descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
        return [file for file in files if file.package in ("tensorflow", "tensorglass")]

    committed = Path(proto.__file__).parent / "schema" / "descriptors.pb"
    assert own_files(tmp_path / "fresh.pb") == own_files(committed)


def test_protobuf_loads_on_first_use():
    code = "import sys, tensorglass.proto; sys.exit('google.protobuf' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_enums_and_nested_messages():
    assert proto.DT_FLOAT == proto.DataType.Value("DT_FLOAT") == 1
    assert proto.RunOptions.FULL_TRACE == 3
    assert proto.OptimizerOptions.Level.Name(proto.OptimizerOptions.L0) == "L0"
    assert isinstance(proto.Summary().value.add(), proto.Summary.Value)
    assert not hasattr(proto, "NoSuchMessage")


def test_str_sorts_maps_and_widens_floats():
    node = proto.NodeDef(name="é")
    node.attr["b"].f = 1
    node.attr["a"].list.f.append(0.1)
    node.attr["T"].type = proto.DT_HALF
    assert " ".join(str(node).split()) == (
        r'name: "\303\251" attr { key: "T" value { type: DT_HALF } } '
        'attr { key: "a" value { list { f: 0.10000000149011612 } } } attr { key: "b" value { f: 1.0 } }'
    )
    assert proto.text.parse(str(node), proto.NodeDef()) == node


def test_any_is_expanded_in_text():
    collection = proto.CollectionDef()
    collection.any_list.value.add().Pack(proto.AssetFileDef(filename="words.txt"))
    text = proto.text.to_string(collection)
    assert "[type.googleapis.com/tensorflow.AssetFileDef]" in text
    saved_on_windows = text.replace("\n", "\r\n").encode("utf-8-sig")
    assert proto.text.parse(saved_on_windows, proto.CollectionDef()) == collection


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda message: pickle.loads(pickle.dumps(message))])
def test_messages_copy(clone):
    for message in proto.ConfigProto(allow_soft_placement=True), proto.Summary.Value(tag="loss"):
        assert clone(message) == message
