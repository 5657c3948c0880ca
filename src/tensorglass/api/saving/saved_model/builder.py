"""Writing a SavedModel."""

import filecmp
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.files import gfile
from tensorglass.api.saving.saved_model import constants, loader, signatures
from tensorglass.api.saving.saver import Saver
from tensorglass.formats import files, messages
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core


class SavedModelBuilder:
    """Gathers graphs that share one set of variables, and writes them into a new folder.

    The main file is written last, by `save`, so a folder that has it holds a whole model.
    """

    def __init__(self, export_dir: files.Path) -> None:
        self._export_dir = files.local(export_dir)
        if files.names_in(self._export_dir):
            raise AssertionError(f"{self._export_dir} is not empty; a SavedModel needs a folder of its own")
        files.make_folders(self._export_dir)
        self._saved_model = proto.SavedModel(saved_model_schema_version=constants.SAVED_MODEL_SCHEMA_VERSION)

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the default graph, and saves the values that its variables have in `sess`."""
        if self._saved_model.meta_graphs:
            raise AssertionError("the variables are already saved; add further graphs with add_meta_graph")
        saver = self._prepare(
            signature_def_map or {}, assets_collection or [], main_op or legacy_init_op, saver
        )
        prefix = loader.variables_path(self._export_dir)
        files.make_folders(os.path.dirname(prefix))
        saver.save(sess, prefix, write_meta_graph=False, write_state=False)
        self._add(saver, tags, signature_def_map or {}, clear_devices, strip_default_attrs)

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the default graph, which uses the variables that were saved with the first."""
        if not self._saved_model.meta_graphs:
            raise AssertionError("the first graph must be added with add_meta_graph_and_variables")
        saver = self._prepare(
            signature_def_map or {}, assets_collection or [], main_op or legacy_init_op, saver
        )
        self._add(saver, tags, signature_def_map or {}, clear_devices, strip_default_attrs)

    def save(self, as_text: bool = False) -> bytes:
        """Writes the main file, and returns its path."""
        name = constants.SAVED_MODEL_FILENAME_PBTXT if as_text else constants.SAVED_MODEL_FILENAME_PB
        path = os.path.join(self._export_dir, name)
        messages.write(path, self._saved_model, as_text)
        return os.fsencode(path)

    def _prepare(
        self, signature_defs: Mapping[str, Any], assets: Sequence[Tensor], main_op: Any, saver: Saver | None
    ) -> Saver:
        """Records in the graph's collections what a loader needs."""
        for key, signature in signature_defs.items():
            for info in [*signature.inputs.values(), *signature.outputs.values()]:
                if not (info.WhichOneof("encoding") and info.dtype):
                    raise AssertionError(f"every tensor in the signature {key} needs a name and a dtype")
        for tensor in assets:
            self._add_asset(tensor)
        if main_op is not None:
            if not isinstance(main_op, Operation):
                raise TypeError(f"the main op must be an Operation, not {main_op!r}")
            if any(map(defaults.get_collection, [constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY])):
                raise ValueError("the graph already has a main op")
            defaults.add_to_collection(constants.MAIN_OP_KEY, main_op)
        return saver or Saver(sharded=True, allow_empty=True)

    def _add_asset(self, tensor: Tensor) -> None:
        """Copies the file in, under a numbered name if a different file has taken its own."""
        if not (isinstance(tensor, Tensor) and tensor.op.type == "Const" and tensor.dtype is dtypes.string):
            raise TypeError(f"an asset must be a constant that holds a path, not {tensor!r}")
        source = files.local(tensor.op.attrs["value"].array.item())
        first_choice = os.path.join(self._export_dir, constants.ASSETS_DIRECTORY, os.path.basename(source))
        choices = (f"{first_choice}_{number}" if number else first_choice for number in itertools.count())
        target = next(
            path for path in choices if not os.path.exists(path) or filecmp.cmp(source, path, False)
        )
        files.make_folders(os.path.dirname(target))
        gfile.copy(source, target, overwrite=True)
        packed = proto.Any()
        packed.Pack(proto.AssetFileDef(tensor_info={"name": tensor.name}, filename=os.path.basename(target)))
        defaults.add_to_collection(constants.ASSETS_KEY, packed)

    def _add(
        self,
        saver: Saver,
        tags: Iterable[str],
        signature_defs: Mapping[str, Any],
        clear_devices: bool,
        strip: bool,
    ) -> None:
        meta_graph = saver.export_meta_graph(clear_devices=clear_devices, strip_default_attrs=strip)
        meta_graph.meta_info_def.tags.extend(tags)
        meta_graph.MergeFrom(proto.MetaGraphDef(signature_def=signature_defs))
        self._saved_model.meta_graphs.append(meta_graph)


def simple_save(
    session: Any,
    export_dir: files.Path,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    """Writes a SavedModel for serving, with one signature."""
    signature = signatures.predict_signature_def(inputs, outputs)
    builder = SavedModelBuilder(export_dir)
    with session.graph.as_default():
        builder.add_meta_graph_and_variables(
            session,
            [constants.SERVING],
            {constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature},
            defaults.get_collection(GraphKeys.ASSET_FILEPATHS),
            main_op=legacy_init_op,
            clear_devices=True,
        )
    builder.save()


def main_op() -> Operation:
    """An op that initialises all variables and tables."""
    keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES
    steps = [
        core.group(*[one.initializer for one in defaults.get_collection(key)], name="init") for key in keys
    ]
    tables = core.group(*defaults.get_collection(GraphKeys.TABLE_INITIALIZERS), name="init_all_tables")
    return core.group(*steps, tables)


def main_op_with_restore(restore_op_name: Any) -> Operation:
    """An op that waits for `main_op()` and for the given restore op."""
    with defaults.control_dependencies([main_op()]):
        return core.group(restore_op_name)
