"""A function's graph, to and from a FunctionDef.

Its nodes are NodeDefs as in a GraphDef, except that an input is an argument's name, or has the form
`node:output_name:index` in place of `node:index`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tensorglass import proto
from tensorglass.graph import attrs, dtypes, graph_def, importer, registry
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import as_dims

if TYPE_CHECKING:
    from tensorglass.graph.functions import FunctionGraph
    from tensorglass.graph.graph import Graph
    from tensorglass.graph.operation import Operation
    from tensorglass.graph.tensor import Tensor


def write(
    graph: Graph, inputs: Sequence[Tensor], outputs: Sequence[Tensor], effects: Sequence[Operation]
) -> Any:
    """A FunctionDef that still lacks a name."""
    arguments = {tensor.op for tensor in inputs}
    ops = [op for op in graph.get_operations() if op not in arguments]
    names = {tensor: tensor.op.name for tensor in inputs}
    for op in ops:
        counts = [(arg.name, arg.count(op.attrs)) for arg in op.definition.signature.outputs]
        names.update(zip(op.outputs, _output_names(op.name, counts)))

    message = proto.FunctionDef()
    signature = message.signature
    signature.is_stateful = any(op.definition.stateful for op in ops)
    for index, tensor in enumerate(inputs):
        signature.input_arg.add(name=names[tensor], type=int(tensor.dtype.base_dtype))
        message.arg_attr[index].attr["_output_shapes"].list.shape.append(tensor.shape.as_proto())
    for index, tensor in enumerate(outputs):
        signature.output_arg.add(name=f"output_{index}", type=int(tensor.dtype.base_dtype))
        message.ret[f"output_{index}"] = names[tensor]
    for op in effects:
        signature.control_output.append(op.name)
        message.control_ret[op.name] = op.name
    for op in ops:
        node = graph_def.to_node_def(op, message.node_def.add())
        node.input[: len(op.inputs)] = [names[tensor] for tensor in op.inputs]
    return message


def _output_names(node: str, counts: Sequence[tuple[str, int]]) -> Iterator[str]:
    return (f"{node}:{name}:{index}" for name, count in counts for index in range(count))


def read(
    message: Any, values: Mapping[str, Any], graph: FunctionGraph
) -> tuple[list[Tensor], list[Tensor], list[Operation]]:
    """Add a FunctionDef's nodes to an empty graph. Returns its inputs, its outputs and its effects."""
    reader = importer.Importer(graph)
    for index, arg in enumerate(message.signature.input_arg):
        stated = message.arg_attr[index].attr.get("_output_shapes") if index in message.arg_attr else None
        dtype = arg_dtype(arg, values)
        shape = as_dims(stated.list.shape[0]) if stated and stated.list.shape and dtype.kind != "h" else None
        reader.ops[arg.name] = graph.add_input(dtype, shape, arg.name).op
    inputs = [op.outputs[0] for op in reader.ops.values()]

    nodes = [_specialized(node, values) for node in message.node_def]
    reader.check_types_exist(nodes)
    plain = {name: f"{name}:0" for name in reader.ops}
    for node in nodes:
        names = _output_names(node.name, _output_counts(node, graph))
        plain.update((name, f"{node.name}:{index}") for index, name in enumerate(names))

    def translated(name: str) -> str:
        if not name.startswith("^") and name not in plain and f"{name}:0" not in plain:
            raise ValueError(f"function '{message.signature.name}' has no tensor '{name}'")
        return plain.get(name) or plain.get(f"{name}:0", name)

    for node in nodes:
        node.input[:] = [translated(name) for name in node.input]
    reader.add_nodes(nodes)
    outputs: list[Any] = [
        reader.element(translated(message.ret[arg.name])) for arg in message.signature.output_arg
    ]
    return inputs, outputs, [reader.ops[name] for name in message.control_ret.values()]


def arg_dtype(arg: Any, values: Mapping[str, Any]) -> DType:
    if arg.number_attr or arg.type_list_attr:
        raise ValueError(f"a function's argument must be one tensor, but '{arg.name}' is a list")
    return values[arg.type_attr] if arg.type_attr else dtypes.as_dtype(arg.type)


def _specialized(original: Any, values: Mapping[str, Any]) -> Any:
    """A copy of a node, with the function's attrs in place of the placeholders that name them."""
    node = proto.NodeDef()
    node.CopyFrom(original)
    for attr in node.attr.values():
        if attr.placeholder:
            attrs.to_proto(values[attr.placeholder], None, attr)
    return node


def _output_counts(node: Any, graph: Graph) -> list[tuple[str, int]]:
    if node.op in graph.functions:
        return [(arg.name, 1) for arg in graph.functions[node.op].definition.signature.output_arg]
    definition = registry.OPS[node.op]
    outputs = definition.signature.outputs
    values = attrs.read_all(definition, node.attr) if any(arg.is_list for arg in outputs) else {}
    return [(arg.name, arg.count(values)) for arg in outputs]
