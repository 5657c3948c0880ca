"""`tensorflow.python.tools.freeze_graph`, with which many export scripts end."""

from typing import Any

from tensorglass import proto
from tensorglass.api.saving import freezing, meta_graph, reading, saver
from tensorglass.api.saving.graph_util import VARIABLE_OPS
from tensorglass.api.saving.saved_model import constants, loader
from tensorglass.formats import files, messages
from tensorglass.formats.kinds import Kind
from tensorglass.graph.graph import Graph
from tensorglass.ops.state import storage
from tensorglass.runtime.session import Session


def _names(text: str | None) -> list[str]:
    return [name for name in (text or "").replace(" ", "").split(",") if name]


def freeze_graph(
    input_graph: str | None,
    input_saver: str | None,
    input_binary: bool,
    input_checkpoint: Any,
    output_node_names: str,
    restore_op_name: str | None,
    filename_tensor_name: str | None,
    output_graph: str | None,
    clear_devices: bool,
    initializer_nodes: str | None,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph: str | None = None,
    input_saved_model_dir: str | None = None,
    saved_model_tags: str = constants.SERVING,
    checkpoint_version: int = 2,
) -> Any:
    """`freeze_graph_with_def_protos`, on files. Only `input_saver` needs `input_binary`."""
    saver_def = None
    if input_saver:
        data = files.read(input_saver)
        saver_def = (
            proto.SaverDef.FromString(data) if input_binary else proto.text.parse(data, proto.SaverDef())
        )
    return freeze_graph_with_def_protos(
        messages.read(input_graph, Kind.GRAPH) if input_graph else None,
        saver_def,
        input_checkpoint,
        output_node_names,
        restore_op_name,
        filename_tensor_name,
        output_graph,
        clear_devices,
        initializer_nodes,
        variable_names_whitelist,
        variable_names_blacklist,
        meta_graph.read_meta_graph_file(input_meta_graph) if input_meta_graph else None,
        input_saved_model_dir,
        _names(saved_model_tags),
    )


def freeze_graph_with_def_protos(
    input_graph_def: Any,
    input_saver_def: Any,
    input_checkpoint: Any,
    output_node_names: str,
    restore_op_name: str | None,
    filename_tensor_name: str | None,
    output_graph: str | None,
    clear_devices: bool,
    initializer_nodes: str | None,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph_def: Any = None,
    input_saved_model_dir: str | None = None,
    saved_model_tags: list[str] | None = None,
    checkpoint_version: int = 2,
) -> Any:
    """Freezes a graph with a checkpoint's values, or a SavedModel. Names are separated by commas.

    As in TensorFlow, `restore_op_name` and `filename_tensor_name` are not used.
    """
    if not _names(output_node_names):
        raise ValueError("output_node_names must name at least one node")
    with Graph().as_default(), Session(config=proto.ConfigProto(allow_soft_placement=True)) as session:
        if input_saved_model_dir:
            message = loader.load(session, saved_model_tags or [], input_saved_model_dir)
        else:
            message = input_meta_graph_def or proto.MetaGraphDef(
                graph_def=input_graph_def, saver_def=input_saver_def
            )
            if restorer := saver.import_meta_graph(message):
                restorer.restore(session, input_checkpoint)
            else:
                _restore_by_node_names(session, input_checkpoint)
        session.run(_names(initializer_nodes))
        chosen = _names(variable_names_whitelist) or None, _names(variable_names_blacklist)
        frozen = freezing.convert_variables_to_constants(
            session, message.graph_def, _names(output_node_names), *chosen
        )
    if clear_devices:
        meta_graph.remove_devices(frozen)
    if output_graph:
        messages.write(output_graph, frozen)
    return frozen


def _restore_by_node_names(session: Session, prefix: str) -> None:
    """A bare GraphDef has no Saver, so each variable's node is looked up in the checkpoint."""
    reader, graph = reading.NewCheckpointReader(prefix), session.graph
    stored = [op for op in graph.get_operations() if op.type in VARIABLE_OPS and reader.has_tensor(op.name)]
    nodes = {
        op.name: storage.ReadVariableOp(op.outputs[0], op.attrs["dtype"])
        if op.type == "VarHandleOp"
        else op.outputs[0]
        for op in stored
    }
    saver.Saver(nodes, allow_empty=True).restore(session, prefix)
