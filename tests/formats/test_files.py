import gzip
import os
import pickle

import pytest

from tensorglass import proto
from tensorglass.formats import checkpoint_state, files, kinds, messages, records
from tensorglass.formats.kinds import Kind
from tensorglass.graph import errors

GRAPH = proto.GraphDef(node=[{"name": "x", "op": "Placeholder"}])
META_GRAPH = proto.MetaGraphDef(meta_info_def={"tags": ["serve"]}, graph_def=GRAPH)
MODELS = {
    Kind.GRAPH: GRAPH,
    Kind.META_GRAPH: META_GRAPH,
    Kind.SAVED_MODEL: proto.SavedModel(saved_model_schema_version=1, meta_graphs=[META_GRAPH]),
}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("kind", MODELS)
def test_a_model_is_read_only_as_what_it_is(tmp_path, kind, as_text):
    messages.write(tmp_path / "model", MODELS[kind], as_text)
    assert messages.read(tmp_path / "model", kind) == MODELS[kind]
    for other in MODELS.keys() - {kind}:
        with pytest.raises(errors.DataLossError, match=f"it is {kind.value}"):
            messages.read(tmp_path / "model", other)


def test_text_as_windows_saves_it(tmp_path):
    text = "# a comment\n" + proto.text.to_string(GRAPH)
    (tmp_path / "g").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert messages.read(tmp_path / "g", Kind.GRAPH) == GRAPH
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "é"\n', encoding="utf-8-sig", newline="\r\n")
    assert checkpoint_state.read(str(tmp_path)).model_checkpoint_path == str(tmp_path / "é")


def test_a_mistake_in_text_is_located(tmp_path):
    (tmp_path / "g").write_text('node {\n  nmae: "x"\n}')
    with pytest.raises(OSError, match=r"2:3.*nmae"):
        messages.read(tmp_path / "g", Kind.GRAPH)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"", Kind.EMPTY),
        (b"version https://git-lfs.github.com/spec/v1\r\n", Kind.LFS_POINTER),
        (b"\n\n<!DOCTYPE html>", Kind.WEB_PAGE),
        ("node {}".encode("utf-16"), Kind.UTF_16),
        (gzip.compress(b"x", mtime=0), Kind.GZIP),
        (pickle.dumps([1]), Kind.PICKLE),
        (records.frame(b"x"), Kind.RECORDS),
        (b"hello", Kind.UNKNOWN),
    ],
)
def test_kinds(tmp_path, data, kind):
    (tmp_path / "file").write_bytes(data)
    assert kinds.kind_of(str(tmp_path / "file")) is kind


def test_patterns(tmp_path):
    folder = tmp_path / "size=[1,2]"
    folder.mkdir()
    for name in "a1", "a2", ".a3", "b":
        (folder / name).touch()
    assert files.matching(folder / "*a[^2]") == [str(folder / ".a3"), str(folder / "a1")]
    (tmp_path / "size=1").mkdir()
    (tmp_path / "size=1" / "a1").touch()
    assert files.matching(folder / "a1") == [str(folder / "a1")]
    assert files.matching(tmp_path / "*" / "b") == [str(folder / "b")]
    with pytest.raises(errors.NotFoundError):
        files.search(tmp_path / "absent" / "*")


def test_remote_paths_are_refused():
    with pytest.raises(errors.UnimplementedError, match="local"):
        files.read("unknown://bucket/model")


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    files.write(tmp_path / "pipe", b"data")
    assert os.read(reader, 10) == b"data"
    os.close(reader)


def test_a_file_past_the_limit_of_a_message_is_not_read(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(2**31)
    with pytest.raises(OSError, match="2 GiB"):
        messages.read(tmp_path / "huge", Kind.GRAPH)


def test_parsing_names_a_pointer():
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    with pytest.raises(proto.classes.DecodeError, match="Git LFS"):
        proto.GraphDef().ParseFromString(pointer)
    graph = proto.GraphDef(node=[{"name": "old"}])
    assert graph.ParseFromString(GRAPH.SerializeToString()) == GRAPH.ByteSize() and graph == GRAPH
