"""Loading a SavedModel: import the graph, restore the variables, run the op that fills the tables."""

import os
from collections.abc import Iterable
from typing import Any

from tensorglass import proto
from tensorglass.api.saving import saver, scoping
from tensorglass.api.saving.saved_model import constants
from tensorglass.formats import files, messages
from tensorglass.formats.kinds import Kind


def model_file(export_dir: files.Path) -> str | None:
    """The path of the folder's saved_model.pb, or else of its text form."""
    names = constants.SAVED_MODEL_FILENAME_PB, constants.SAVED_MODEL_FILENAME_PBTXT
    return next(filter(os.path.isfile, (os.path.join(files.local(export_dir), name) for name in names)), None)


def maybe_saved_model_directory(export_dir: files.Path) -> bool:
    """Whether the folder has a SavedModel's main file."""
    return model_file(export_dir) is not None


def parse_saved_model(export_dir: files.Path) -> Any:
    """The SavedModel message in a folder. Raises OSError if there is none."""
    if not (path := model_file(export_dir)):
        raise FileNotFoundError(
            f"there is no saved_model.pb or saved_model.pbtxt in {files.local(export_dir)}"
        )
    return messages.read(path, Kind.SAVED_MODEL)


def tagged(saved_model: Any, tags: Iterable[str]) -> Any:
    """The MetaGraphDef that has exactly these tags."""
    wanted, available = set(tags), [set(one.meta_info_def.tags) for one in saved_model.meta_graphs]
    if wanted not in available:
        raise RuntimeError(
            f"no graph has the tags {sorted(wanted)}; there are {[sorted(one) for one in available]}"
        )
    return saved_model.meta_graphs[available.index(wanted)]


def variables_path(export_dir: files.Path) -> str:
    return os.path.join(files.local(export_dir), constants.VARIABLES_DIRECTORY, constants.VARIABLES_FILENAME)


def asset_paths(meta_graph: Any, export_dir: files.Path) -> dict[str, str]:
    """The file to feed to each asset's tensor, whose own value is a path on the machine that exported it."""
    packed = meta_graph.collection_def.get(constants.ASSETS_KEY, proto.CollectionDef()).any_list.value
    assets = meta_graph.asset_file_def or [proto.AssetFileDef.FromString(one.value) for one in packed]
    folder = os.path.join(files.local(export_dir), constants.ASSETS_DIRECTORY)
    return {asset.tensor_info.name: os.path.join(folder, asset.filename) for asset in assets}


def init_op_name(meta_graph: Any) -> str | None:
    """The op to run after restoring, wherever the exporter's version recorded it."""
    if constants.INIT_OP_SIGNATURE_KEY in meta_graph.signature_def:
        outputs = meta_graph.signature_def[constants.INIT_OP_SIGNATURE_KEY].outputs
        return outputs[constants.INIT_OP_SIGNATURE_KEY].name
    for key in constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY:
        if key in meta_graph.collection_def:
            names = meta_graph.collection_def[key].node_list.value
            if len(names) != 1:
                raise RuntimeError(f"the collection {key} must hold one op, not {len(names)}")
            return names[0]
    return None


def load(
    sess: Any,
    tags: Iterable[str],
    export_dir: files.Path,
    import_scope: str | None = None,
    **saver_kwargs: Any,
) -> Any:
    """Loads the graph with these `tags` into the session, ready to run, and returns its MetaGraphDef."""
    meta_graph = tagged(parse_saved_model(export_dir), tags)
    with sess.graph.as_default():
        scope, restorer = saver.import_with_saver(meta_graph, import_scope=import_scope, **saver_kwargs)
        if restorer is not None:
            restorer.restore(sess, variables_path(export_dir))
        if init_op := init_op_name(meta_graph):
            assets = asset_paths(meta_graph, export_dir)
            feed = {scoping.within(scope, name): os.fsencode(path) for name, path in assets.items()}
            sess.run(scoping.within(scope, init_op), feed)
    return meta_graph
