"""Tells what a file is from its contents, so that a mistaken file is named for what it is."""

import enum
import os
import re

from tensorglass.formats import encoding, files

TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")


class Kind(enum.Enum):
    """The values finish the sentence "this file is ..."."""

    EMPTY = "empty"
    LFS_POINTER = "a Git LFS pointer, not the file that it stands for (run `git lfs pull`)"
    WEB_PAGE = "a web page, perhaps from a failed download"
    UTF_16 = "UTF-16 text (save it as UTF-8)"
    ARCHIVE = "a zip archive (unpack it first; PyTorch and Keras 3 models are zip archives too)"
    GZIP = "compressed with gzip"
    HDF5 = "an HDF5 file, such as a Keras model"
    TFLITE = "a TensorFlow Lite model"
    NUMPY = "a NumPy array"
    PICKLE = "a Python pickle"
    TABLE = "a checkpoint or its index"
    RECORDS = "a TFRecord or event file"
    CHECKPOINT_STATE = "the list of a folder's checkpoints"
    GRAPH = "a GraphDef"
    META_GRAPH = "a MetaGraphDef"
    SAVED_MODEL = "a SavedModel"
    UNKNOWN = "damaged, or of an unknown kind"


_TEXT_START = rb"(\xef\xbb\xbf)?(\s|#[^\n]*\n)*"
_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_NODE = rb"\n" + _VARINT + rb"\n" + _VARINT + rb"[\w.][^\x00-\x1f]*\x12"  # a name, then the op's field

_BEGINNINGS = [
    (rb"\Z", Kind.EMPTY),
    (_TEXT_START + rb"version https://git-lfs", Kind.LFS_POINTER),
    (_TEXT_START + rb"<(?i:!doctype|html)", Kind.WEB_PAGE),
    (_TEXT_START + rb"(all_)?model_checkpoint_path", Kind.CHECKPOINT_STATE),
    (_TEXT_START + rb"(saved_model_schema_version|meta_graphs)\s*[:{<]", Kind.SAVED_MODEL),
    (_TEXT_START + rb"(meta_info_def|graph_def)\s*[:{<]", Kind.META_GRAPH),
    (_TEXT_START + rb"(node|library|versions)\s*[:{<]", Kind.GRAPH),
    (rb"\xff\xfe|\xfe\xff", Kind.UTF_16),
    (rb"PK\x03\x04", Kind.ARCHIVE),
    (rb"\x1f\x8b", Kind.GZIP),
    (rb"\x89HDF", Kind.HDF5),
    (rb"....TFL3", Kind.TFLITE),
    (rb"\x93NUMPY", Kind.NUMPY),
    (rb"\x80[\x02-\x05]", Kind.PICKLE),
    (rb"\x08\x01\x12", Kind.SAVED_MODEL),
    (_NODE, Kind.GRAPH),
    # Either a meta_info_def that opens with its op list, tags or version, or at once the graph_def.
    (rb"\n" + _VARINT + rb"[\x12\x22\x2a]|\x12" + _VARINT + _NODE, Kind.META_GRAPH),
]


def kind_of(path: str) -> Kind:
    """The kind of a file, judged by its first and last bytes. It may still be damaged in between."""
    with files.reporting(path), open(path, "rb") as file:
        start = file.read(4096)
        file.seek(max(0, os.path.getsize(path) - len(TABLE_MAGIC)))
        if file.read() == TABLE_MAGIC:
            return Kind.TABLE
    if encoding.checksum(start[:8]) == start[8:12]:
        return Kind.RECORDS
    matches = (kind for beginning, kind in _BEGINNINGS if re.match(beginning, start, re.DOTALL))
    return next(matches, Kind.UNKNOWN)


def mistaken(path: str, wanted: Kind) -> str:
    """A sentence on why `path` could not be read as `wanted`."""
    found = kind_of(path)
    return f"cannot read {path} as {wanted.value}: it is {'damaged' if found is wanted else found.value}"
