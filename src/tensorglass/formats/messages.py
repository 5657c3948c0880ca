"""Files that hold one message, in binary or as text: graphs, meta graphs and SavedModels."""

import os
from typing import Any

from tensorglass import proto
from tensorglass.formats import files, kinds
from tensorglass.formats.kinds import Kind
from tensorglass.graph import errors
from tensorglass.graph.tensor_proto import MAX_BYTES

_MESSAGE_NAMES = {Kind.GRAPH: "GraphDef", Kind.META_GRAPH: "MetaGraphDef", Kind.SAVED_MODEL: "SavedModel"}


class UnreadableFileError(errors.DataLossError, OSError):
    """A damaged or mistaken model file. TensorFlow raises OSError for these, so this is one too."""


def read(path: files.Path, kind: Kind) -> Any:
    """The message of this `kind` in a file. The contents, not the file's name, tell text from binary."""
    path = files.local(path)
    with files.reporting(path):
        size = os.path.getsize(path)
    if size >= MAX_BYTES:
        raise UnreadableFileError.because(f"{path} is 2 GiB or more, too large to be {kind.value}")
    data, message_class = files.read(path), getattr(proto, _MESSAGE_NAMES[kind])
    detail = ""
    try:
        message = message_class.FromString(data)
    except proto.classes.DecodeError:
        message = message_class()
    # Protobuf skips fields that it does not know, so a file of another kind may well parse, to nothing.
    if not _has_graph(message, kind):
        try:
            message = proto.text.parse(data, message_class())
        except (proto.text.ParseError, RecursionError) as error:
            if kinds.kind_of(path) is kind and b"\x12" not in data:  # no binary graph lacks this tag
                detail = f" ({str(error)[:200]})"
    if not _has_graph(message, kind):
        raise UnreadableFileError.because(kinds.mistaken(path, kind) + detail)
    return message


def _has_graph(message: Any, kind: Kind) -> bool:
    if kind is Kind.SAVED_MODEL:
        return any(_has_graph(meta_graph, Kind.META_GRAPH) for meta_graph in message.meta_graphs)
    if kind is Kind.META_GRAPH:
        return message.HasField("graph_def")
    return bool(message.node) and all(node.name and node.op for node in message.node)


def write(path: files.Path, message: Any, as_text: bool = False) -> None:
    """Replaces a file with `message`, atomically. Equal messages give equal files."""
    if as_text:
        files.write(path, proto.text.to_string(message).encode())
    else:
        files.write(path, message.SerializeToString(deterministic=True))
