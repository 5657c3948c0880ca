"""`tf.graph_util` and `write_graph`: work on GraphDefs, outside any Graph."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tensorglass import proto
from tensorglass.formats import files, messages
from tensorglass.graph import dtypes
from tensorglass.graph.graph import Graph
from tensorglass.graph.operation import Operation
from tensorglass.graph.shapes import TensorShape

PLACEHOLDERS = ("Placeholder", "PlaceholderV2", "PlaceholderWithDefault")
VARIABLE_OPS = ("Variable", "VariableV2", "AutoReloadVariable", "VarHandleOp")
_NEAR_VARIABLES = r"Variable(V2)?|Assign(Add|Sub)?|Scatter(Add|Sub|Update)|Queue|TruncatedNormal"


def write_graph(graph_or_graph_def: Any, logdir: files.Path, name: files.Path, as_text: bool = True) -> str:
    """Writes a graph, or any other message, to `logdir/name`, and returns that path."""
    is_graph = isinstance(graph_or_graph_def, Graph)
    files.make_folders(logdir)
    path = os.path.join(files.local(logdir), files.local(name))
    messages.write(path, graph_or_graph_def.as_graph_def() if is_graph else graph_or_graph_def, as_text)
    return path


def node_name(reference: str) -> str:
    """The node that an input such as `^a`, `a:1` or, in a function, `a:out:0` comes from."""
    return reference.removeprefix("^").partition(":")[0]


def colocated_with(node: Any) -> list[str]:
    """The names in a node's `_class` attr."""
    groups = node.attr["_class"].list.s if "_class" in node.attr else []
    return [group.decode().removeprefix("loc:@") for group in groups]


def needed_names(nodes: Iterable[Any], roots: Iterable[str], colocation: bool = False) -> set[str]:
    """The `roots` and all nodes that they depend on."""
    by_name = {node.name: node for node in nodes}
    needed, pending = set(), list(roots)
    while pending:
        name = pending.pop()
        if name in by_name and name not in needed:
            needed.add(name)
            pending += map(node_name, by_name[name].input)
            pending += colocated_with(by_name[name]) if colocation else []
    return needed


def called_functions(node: Any) -> list[str]:
    """The names of the functions in a node's attrs."""
    references = [one for attr in node.attr.values() for one in (attr.func, *attr.list.func)]
    return [reference.name for reference in references if reference.name]


def reachable_functions(nodes: Iterable[Any], library: Any) -> list[Any]:
    """The functions of `library` that `nodes` may call, however indirectly."""
    unseen = {function.signature.name: function for function in library.function}
    found, pending = [], list(nodes)
    while pending:
        node = pending.pop()
        for name in [node.op, *called_functions(node)]:
            if name in unseen:
                found.append(unseen.pop(name))
                pending += found[-1].node_def
    return found


def extract_sub_graph(graph_def: Any, dest_nodes: Sequence[str]) -> Any:
    """A copy of `graph_def` with only what the nodes named `dest_nodes` need."""
    if not isinstance(graph_def, proto.GraphDef) or isinstance(dest_nodes, str):
        raise TypeError("extract_sub_graph takes a GraphDef and a list of node names")
    kept = needed_names(graph_def.node, dest_nodes, colocation=True)
    if absent := [name for name in dest_nodes if name not in kept]:
        raise AssertionError(f"the graph has no node named {', '.join(absent)}")
    nodes = [node for node in graph_def.node if node.name in kept]
    return proto.GraphDef(node=nodes, library=graph_def.library, versions=graph_def.versions)


def remove_training_nodes(input_graph: Any, protected_nodes: Sequence[str] | None = None) -> Any:
    """A copy without CheckNumerics nodes, and without the Identity nodes that no control edge touches."""
    removable = [node for node in input_graph.node if node.name not in (protected_nodes or ())]
    checks = {node.name for node in removable if node.op == "CheckNumerics"}
    controls = {name[1:] for node in input_graph.node for name in node.input if name.startswith("^")}
    bypassed = {
        node.name: node.input[0]
        for node in removable
        if node.name in checks
        or (
            node.op == "Identity"
            and node.name not in controls
            and all(one[1:] in checks for one in node.input[1:])
        )
    }

    def source(reference: str) -> str:
        while node_name(reference) in bypassed:
            reference = bypassed[node_name(reference)]
        return reference

    result = proto.GraphDef(node=[node for node in input_graph.node if node.name not in bypassed])
    for node in result.node:
        node.input[:] = [source(one) for one in node.input if not (one.startswith("^") and one[1:] in checks)]
    if input_graph.library.function:
        result.library.CopyFrom(input_graph.library)
    return result


def must_run_on_cpu(node: Any, pin_variables_on_cpu: bool = False) -> bool:
    """Whether TensorFlow's old rule of thumb keeps this op or NodeDef off the GPU."""
    node = node.node_def if isinstance(node, Operation) else node
    if pin_variables_on_cpu and re.fullmatch(_NEAR_VARIABLES, node.op):
        return True
    attr, host_types = {
        "Const": ("dtype", (dtypes.string, dtypes.int32)),
        "DynamicStitch": ("T", (dtypes.int32,)),
        "ParallelDynamicStitch": ("T", (dtypes.int32,)),
        "Cast": ("SrcT", (dtypes.int32,)),
    }.get(node.op, ("", ()))
    return attr in node.attr and node.attr[attr].type in map(int, host_types)


def tensor_shape_from_node_def_name(graph: Graph, input_name: str) -> TensorShape:
    """The static shape of the tensor that a NodeDef's input names."""
    return graph.get_tensor_by_name(input_name if ":" in input_name else f"{input_name}:0").shape
