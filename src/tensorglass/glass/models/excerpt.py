"""The part of a model's graph that one signature needs. Ops that only training uses never have to load."""

import os
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.api.saving import freezing, graph_util, meta_graph
from tensorglass.api.saving.saved_model import loader
from tensorglass.glass.models.contents import Contents, Signature, tensor_name
from tensorglass.glass.models.locate import ModelError
from tensorglass.graph import attrs, importer, registry
from tensorglass.graph.graph import Graph


def excerpt(contents: Contents, signature: Signature) -> tuple[Any, dict[str, str]]:
    """A GraphDef that computes the outputs and readies the model, and each input's placeholder."""
    whole = proto.GraphDef(node=contents.graph_def.node)
    nodes = {node.name: node for node in whole.node}
    for name, path in loader.asset_paths(
        contents.meta_graph, os.path.abspath(contents.location.folder)
    ).items():
        if (node := nodes.get(graph_util.node_name(name))) and node.op in ("Const", *graph_util.PLACEHOLDERS):
            freezing.make_constant(node, np.array(os.fsencode(path), object))
    placeholders = {name: _cut_at(whole, nodes, name) for name in set(signature.inputs.values())}
    roots = [placeholders.get(name, name) for name in (*signature.outputs.values(), *placeholders)]
    roots += filter(None, [contents.init_op])
    needed = graph_util.needed_names(whole.node, map(graph_util.node_name, roots))
    if any(node.op in graph_util.VARIABLE_OPS for node in whole.node if node.name in needed):
        needed |= graph_util.needed_names(whole.node, [contents.meta_graph.saver_def.restore_op_name])
    kept = [node for node in whole.node if node.name in needed]
    library = {"function": graph_util.reachable_functions(kept, contents.graph_def.library)}
    graph_def = proto.GraphDef(node=kept, library=library, versions=contents.graph_def.versions)
    for node in meta_graph.all_nodes(graph_def):
        node.device = ""
        node.attr.pop("_class", None)
    return graph_def, placeholders


def _cut_at(graph_def: Any, nodes: dict[str, Any], tensor: str) -> str:
    """Puts a placeholder where `tensor` is computed, and returns its name."""
    name, _, port = tensor.partition(":")
    if name not in nodes:
        raise ModelError(f"the graph has no tensor {tensor}")
    node = nodes[name]
    if node.op in graph_util.PLACEHOLDERS:
        return tensor
    definition = registry.lookup(node.op)
    types = definition.signature.output_dtypes(attrs.read_all(definition, node.attr))
    if not port.isdecimal() or int(port) >= len(types):
        raise ModelError(f"the graph has no tensor {tensor}")
    placeholder = proto.NodeDef(name=name if len(types) == 1 else f"{name}/output_{port}", op="Placeholder")
    placeholder.attr["dtype"].type = int(types[int(port)].base_dtype)
    shapes = node.attr.get("_output_shapes", proto.AttrValue()).list.shape[int(port) :]
    placeholder.attr["shape"].shape.CopyFrom(
        shapes[0] if shapes else proto.TensorShapeProto(unknown_rank=True)
    )
    (node if len(types) == 1 else graph_def.node.add()).CopyFrom(placeholder)
    for other in graph_def.node:
        other.input[:] = [placeholder.name if tensor_name(one) == tensor else one for one in other.input]
    return tensor_name(placeholder.name)


def imported(graph_def: Any, contents: Contents) -> Graph:
    """A new graph with these nodes of the model."""
    with Graph().as_default() as graph:
        ops = contents.meta_graph.meta_info_def.stripped_op_list
        importer.import_graph_def(graph_def, name="", producer_op_list=ops)
    return graph
