"""Works out which model a path means. It may be a folder, a prefix, or any one of the model's files."""

import ntpath
import os
import re
from typing import NamedTuple

from tensorglass.api.saving import management
from tensorglass.api.saving.saved_model import constants, loader
from tensorglass.formats import bundle, checkpoint, checkpoint_state, checkpoint_v1, files, kinds
from tensorglass.formats.kinds import Kind


class ModelError(ValueError):
    """A path or a request does not fit the model, or there is no model."""


class Location(NamedTuple):
    """The files of one model. A checkpoint may come without a graph, and a graph without variables."""

    kind: Kind  # of `graph_file`, or TABLE if there is none
    folder: str
    graph_file: str | None
    prefix: str | None


_CHECKPOINT_SUFFIX = re.compile(rf"(\.index|\.meta|{bundle.SHARD_SUFFIX})$")
_KIND_BY_SUFFIX = {".pb": Kind.GRAPH, ".pbtxt": Kind.GRAPH, ".meta": Kind.META_GRAPH}


def locate(path: files.Path) -> Location:
    path = files.local(path)
    if os.path.isdir(path):
        return _in_folder(path)
    prefix = _CHECKPOINT_SUFFIX.sub("", path)
    if not os.path.exists(path) or _checkpoint_at(prefix):
        return _with_checkpoint(prefix)
    kind, folder = kinds.kind_of(path), os.path.dirname(path) or "."
    if kind is Kind.CHECKPOINT_STATE:
        return _with_checkpoint(_latest(folder, os.path.basename(path)))
    if kind is Kind.UNKNOWN:  # the reader will say what is wrong with it
        is_saved_model = os.path.basename(path).startswith(constants.SAVED_MODEL_FILENAME_PB)
        kind = Kind.SAVED_MODEL if is_saved_model else _KIND_BY_SUFFIX.get(os.path.splitext(path)[1], kind)
    if kind is Kind.SAVED_MODEL:
        return _saved_model(path)
    if kind not in (Kind.GRAPH, Kind.META_GRAPH):
        raise ModelError(f"{path} is not a model: it is {kind.value}")
    return Location(kind, folder, path, None)


def _saved_model(path: str) -> Location:
    folder = os.path.dirname(path) or "."
    return Location(Kind.SAVED_MODEL, folder, path, _checkpoint_at(loader.variables_path(folder)))


def _checkpoint_at(prefix: str) -> str | None:
    """The path to restore by, if a checkpoint has this prefix or this is one of its version 1 shards."""
    if os.path.isfile(bundle.index_path(prefix)):
        return prefix
    if shards := files.matching(checkpoint_v1.without_shard_suffix(prefix) + "-?????-of-?????"):
        return re.sub(r"\d{5}(?=-of-\d{5}$)", "?????", shards[0])
    is_version_1 = os.path.isfile(prefix) and (
        kinds.kind_of(prefix) is Kind.TABLE or os.path.isfile(prefix + ".meta")
    )
    return prefix if is_version_1 else None


def _with_checkpoint(path: str) -> Location:
    prefix, folder = _checkpoint_at(path), os.path.dirname(path) or "."
    if prefix is None:
        if os.path.isfile(path + ".meta"):
            return Location(Kind.META_GRAPH, folder, path + ".meta", None)
        raise ModelError(f"there is no file, folder or checkpoint at {path}")
    parent = os.path.normpath(os.path.join(folder, os.pardir))
    if os.path.basename(prefix) == constants.VARIABLES_FILENAME and (main := loader.model_file(parent)):
        return _saved_model(main)
    # Programs often write the meta graph only with their first checkpoint, which has another step number.
    stem = re.sub(r"-\d+$", "", checkpoint_v1.without_shard_suffix(prefix))
    candidates = [
        management.meta_graph_filename(prefix),
        stem + ".meta",
        *files.matching(stem + "-[0-9]*.meta"),
    ]
    meta_file = next(filter(os.path.isfile, candidates), None)
    return Location(Kind.META_GRAPH if meta_file else Kind.TABLE, folder, meta_file, prefix)


def _latest(folder: str, filename: str = checkpoint_state.FILENAME) -> str:
    """The state file's latest checkpoint, looked for here: its own path may be of another machine."""
    state = checkpoint_state.read(folder, filename)
    return os.path.join(folder, ntpath.basename(state.model_checkpoint_path))


def _in_folder(folder: str) -> Location:
    if main := loader.model_file(folder):
        return _saved_model(main)
    names = files.names_in(folder)
    has_state = os.path.isfile(os.path.join(folder, checkpoint_state.FILENAME))
    if has_state and checkpoint.defining_files(latest := _latest(folder)):
        return _with_checkpoint(latest)
    versions = [name for name in names if name.isdecimal() and loader.model_file(os.path.join(folder, name))]
    if versions:  # as TensorFlow Serving and estimators lay them out
        return _in_folder(os.path.join(folder, max(versions, key=int)))
    for suffixes in (".index",), (".meta",), (".pb", ".pbtxt"):
        found = [name for name in names if name.endswith(suffixes)]
        if len(found) > 1:
            raise ModelError(f"{folder} holds several models; name one of {', '.join(found)}")
        if found:
            return locate(os.path.join(folder, found[0]))
    raise ModelError(f"{folder} holds no SavedModel, checkpoint or graph")
