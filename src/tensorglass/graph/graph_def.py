"""Graphs, nodes and op definitions, written out as protocol buffers. `importer` reads them back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tensorglass import proto
from tensorglass.graph import attrs, later_attrs
from tensorglass.graph.attrs import REQUIRED, Attr

if TYPE_CHECKING:
    from tensorglass.graph.graph import Graph
    from tensorglass.graph.operation import Operation
    from tensorglass.graph.registry import OpDef
    from tensorglass.graph.signature import Arg

VERSION = 134  # the GraphDef version of TensorFlow 1.15


def to_node_def(op: Operation, into: Any = None) -> Any:
    node = proto.NodeDef() if into is None else into
    node.name, node.op, node.device = op.name, op.type, op.device
    node.input.extend([tensor.name if tensor.value_index else tensor.op.name for tensor in op.inputs])
    node.input.extend(sorted(f"^{other.name}" for other in op.control_inputs))
    declared = op.definition.signature.attrs
    for name, value in op.attrs.items():
        if not later_attrs.changes_nothing(op.type, name, value):
            attrs.to_proto(value, declared.get(name), node.attr[name])
    return node


def to_graph_def(graph: Graph, ops: Iterable[Operation], add_shapes: bool = False) -> Any:
    message = proto.GraphDef(versions=graph.versions)
    for op in ops:
        node = to_node_def(op, message.node.add())
        if add_shapes and op.outputs:
            node.attr["_output_shapes"].list.shape.extend([tensor.shape.as_proto() for tensor in op.outputs])
    for function in graph.functions.values():
        function.add_to_library(message.library)
    return message


def to_op_def(definition: OpDef) -> Any:
    signature = definition.signature
    return proto.OpDef(
        name=definition.name,
        input_arg=map(_arg_def, signature.inputs),
        output_arg=map(_arg_def, signature.outputs),
        attr=map(_attr_def, signature.attrs.values()),
        is_stateful=definition.stateful,
    )


def _arg_def(arg: Arg) -> Any:
    message = proto.OpDef.ArgDef(name=arg.name, number_attr=arg.count_attr, is_ref=arg.is_ref)
    if arg.dtype:
        message.type = int(arg.dtype)
    else:
        setattr(message, "type_list_attr" if arg.is_mixed_list else "type_attr", arg.type_attr)
    return message


def _attr_def(attr: Attr) -> Any:
    kind = "string" if attr.kind == "bytes" else attr.kind
    message = proto.OpDef.AttrDef(name=attr.name, type=f"list({kind})" if attr.is_list else kind)
    if attr.default is not REQUIRED:
        attrs.to_proto(attr.default, attr, message.default_value)
    if attr.allowed:
        attrs.to_proto(
            sorted(attr.allowed, key=str), Attr("", attr.kind, is_list=True), message.allowed_values
        )
    return message
