"""MetaGraphDef: a graph with its collections and its Saver, exported and imported."""

import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.api.saving import collections, graph_util
from tensorglass.api.saving.scoping import is_in, within, without
from tensorglass.formats import files, messages
from tensorglass.formats.kinds import Kind
from tensorglass.graph import defaults, graph_def as graph_defs, importer, registry
from tensorglass.graph.graph import Graph
from tensorglass.graph.keys import GraphKeys

TENSORFLOW_VERSION = "1.15.5"
UNBOUND_PREFIX = "$unbound_inputs_"  # marks an input from outside the exported scope
UNBOUND_KEY = "unbound_inputs"


# Exporting


def export_meta_graph(
    filename: files.Path | None = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Sequence[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    **kwargs: Any,
) -> Any:
    """A graph, or its part in `export_scope`, as a MetaGraphDef; also written to `filename`, if given."""
    if defaults.executing_eagerly() and graph is None:
        raise RuntimeError("under eager execution there is no graph to export")
    graph = graph or defaults.get_default_graph()
    message = proto.MetaGraphDef(
        meta_info_def=meta_info_def,
        graph_def=graph.as_graph_def(add_shapes=True) if graph_def is None else graph_def,
        saver_def=saver_def,
    )
    for key in graph.get_all_collection_keys() if collection_list is None else collection_list:
        if isinstance(key, str) and (items := graph.get_collection(key)):
            collections.export(message, key, items, export_scope)
    if clear_extraneous_savers and saver_def is not None:
        _drop_other_savers(message)
    if export_scope:
        _narrow_to_scope(message, export_scope, kwargs.get("unbound_inputs_col_name", UNBOUND_KEY))
    if clear_devices:
        remove_devices(message.graph_def)
    _describe(message, strip_default_attrs)
    if filename:
        files.make_folders(os.path.dirname(files.local(filename)))
        messages.write(filename, message, as_text)
        if save_debug_info:
            messages.write(os.path.splitext(files.local(filename))[0] + ".debug", _debug_info(graph), as_text)
    return message


def all_nodes(graph_def: Any) -> Iterator[Any]:
    """The nodes of a graph and of its functions."""
    yield from graph_def.node
    for function in graph_def.library.function:
        yield from function.node_def


def remove_devices(graph_def: Any) -> None:
    for node in all_nodes(graph_def):
        node.device = ""


def _describe(message: Any, strip_default_attrs: bool) -> None:
    """Lists the definitions of the ops in use, from which an older reader can tell what it may ignore."""
    info = message.meta_info_def
    info.tensorflow_version, info.tensorflow_git_version = TENSORFLOW_VERSION, "tensorglass"
    used = {node.op for node in all_nodes(message.graph_def)} & registry.OPS.keys()
    definitions = {name: graph_defs.to_op_def(registry.OPS[name]) for name in sorted(used)}
    if not info.stripped_op_list.op:
        info.stripped_op_list.op.extend(definitions.values())
    if strip_default_attrs:
        info.stripped_default_attrs = True
        for node in all_nodes(message.graph_def):
            for attr in definitions[node.op].attr if node.op in definitions else ():
                if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                    del node.attr[attr.name]


def _keep_nodes(graph_def: Any, is_kept: Callable[[str], bool]) -> None:
    kept = proto.GraphDef(node=[node for node in graph_def.node if is_kept(node.name)])
    graph_def.ClearField("node")
    graph_def.MergeFrom(kept)


def _drop_other_savers(message: Any) -> None:
    """A Saver's nodes are those in the scope of its save or restore op."""
    own = message.saver_def.save_tensor_name.rpartition("/")[0]
    nodes = message.graph_def.node
    kinds = ("SaveV2", "SaveSlices", "MergeV2Checkpoints")
    others = {node.name.rpartition("/")[0] for node in nodes if node.op in kinds} - {own, ""}
    _keep_nodes(message.graph_def, lambda name: not any(is_in(scope, name) for scope in others))
    if GraphKeys.SAVERS in message.collection_def:
        message.collection_def[GraphKeys.SAVERS].bytes_list.value[:] = [message.saver_def.SerializeToString()]


def _narrow_to_scope(message: Any, scope: str, unbound_key: str | None) -> None:
    unbound = []

    def relative(reference: str) -> str:
        if is_in(scope, reference):
            return without(scope, reference)
        unbound.append("^" * reference.startswith("^") + UNBOUND_PREFIX + reference.removeprefix("^"))
        return unbound[-1]

    _keep_nodes(message.graph_def, lambda name: is_in(scope, name))
    for node in message.graph_def.node:
        node.name = without(scope, node.name)
        node.input[:] = [relative(reference) for reference in node.input]
        if "_class" in node.attr:
            partners = [
                without(scope, name) for name in graph_util.colocated_with(node) if is_in(scope, name)
            ]
            node.attr["_class"].list.s[:] = [f"loc:@{name}".encode() for name in partners]
        if "frame_name" in node.attr:
            node.attr["frame_name"].s = without(scope, node.attr["frame_name"].s.decode()).encode()
    if unbound and unbound_key:
        collections.export(message, unbound_key, unbound)


def _debug_info(graph: Graph) -> Any:
    """For each node, the lines of the program that built it."""
    paths: dict[str, int] = {}
    info = proto.GraphDebugInfo()
    for op in graph.get_operations():
        for path, line, function in op.origin:
            index = paths.setdefault(path, len(paths))
            info.traces[op.name].file_line_cols.add(file_index=index, line=line, func=function)
    info.files.extend(paths)
    return info


def export_scoped_meta_graph(
    filename: files.Path | None = None,
    graph_def: Any = None,
    graph: Graph | None = None,
    export_scope: str | None = None,
    as_text: bool = False,
    **kwargs: Any,
) -> tuple[Any, dict[str, Any]]:
    """`export_meta_graph`, and the exported variables by their names within the scope."""
    options = {"graph_def": graph_def, "graph": graph, "export_scope": export_scope, "as_text": as_text}
    return export_meta_graph(filename, **options, **kwargs), _variables_in(graph, export_scope)


def _variables_in(graph: Graph | None, scope: str | None) -> dict[str, Any]:
    variables = (graph or defaults.get_default_graph()).get_collection(GraphKeys.GLOBAL_VARIABLES)
    return {without(scope, one.name): one for one in variables if is_in(scope, one.name)}


# Importing


def read_meta_graph_file(filename: files.Path) -> Any:
    """The MetaGraphDef in a binary or text file. Raises OSError if there is none."""
    if not os.path.isfile(files.local(filename)):
        raise FileNotFoundError(f"there is no meta graph file {files.local(filename)}")
    return messages.read(filename, Kind.META_GRAPH)


def as_meta_graph(meta_graph_or_file: Any) -> Any:
    is_message = isinstance(meta_graph_or_file, proto.MetaGraphDef)
    return meta_graph_or_file if is_message else read_meta_graph_file(meta_graph_or_file)


def import_into_scope(
    message: Any,
    clear_devices: bool = False,
    import_scope: str | None = None,
    graph: Graph | None = None,
    input_map: Mapping[str, Any] | None = None,
    unbound_inputs_col_name: str | None = UNBOUND_KEY,
    restore_collections_predicate: Callable[[str], bool] = lambda key: True,
) -> str:
    """Adds the nodes and collections of a MetaGraphDef to a graph, and returns the scope that they are in."""
    if defaults.executing_eagerly():
        raise RuntimeError("under eager execution there is no graph to import into")
    graph, graph_def = graph or defaults.get_default_graph(), message.graph_def
    unbound = message.collection_def.get(
        unbound_inputs_col_name or "", proto.CollectionDef()
    ).bytes_list.value
    if missing := {name.decode() for name in unbound} - set(input_map or ()):
        raise ValueError(f"input_map must supply these inputs of the graph: {', '.join(sorted(missing))}")
    if clear_devices:
        graph_def = copy.copy(graph_def)
        remove_devices(graph_def)
    with graph.as_default():
        scope = graph.claim_scope(import_scope) if import_scope else graph.get_name_scope()
        ops = message.meta_info_def.stripped_op_list
        importer.import_graph_def(graph_def, input_map, name=within(scope, ""), producer_op_list=ops)
        collections.restore(
            graph,
            message,
            scope,
            lambda key: key != unbound_inputs_col_name and restore_collections_predicate(key),
        )
    return scope


def import_scoped_meta_graph(
    meta_graph_or_file: Any,
    clear_devices: bool = False,
    graph: Graph | None = None,
    import_scope: str | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Imports a meta graph, and returns its variables by their names within the scope."""
    scope = import_into_scope(as_meta_graph(meta_graph_or_file), clear_devices, import_scope, graph, **kwargs)
    return _variables_in(graph, scope)
