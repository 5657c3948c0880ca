"""Freezing: a graph's variables become constants, so that one file holds the whole model."""

import collections
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.api.saving import graph_util
from tensorglass.graph import dtypes, registry, tensor_proto
from tensorglass.graph.literals import Constant
from tensorglass.ops.state import storage

# What an op that needs a reference or a handle becomes when it is given the value instead.
_ON_VALUES = {
    "RefIdentity": "Identity",
    "RefSwitch": "Switch",
    "RefEnter": "Enter",
    "AssignAdd": "Add",
    "AssignSub": "Sub",
    "ReadVariableOp": "Identity",
    "ResourceGather": "GatherV2",
    "ResourceGatherNd": "GatherNd",
    "VariableShape": "Shape",
}
_FORWARDING = ("Identity", "Switch", "Enter", "Merge", "NextIteration", "Exit")
_RENAMED_ATTRS = {"GatherV2": "Tparams", "GatherNd": "Tparams"}  # the others call the element type T

# Ops that call functions: the attr with their arguments' types, and how many inputs come before those.
_CALLS = {
    "PartitionedCall": ("Tin", 0),
    "StatefulPartitionedCall": ("Tin", 0),
    "If": ("Tin", 1),
    "StatelessIf": ("Tin", 1),
    "Case": ("Tin", 1),
    "While": ("T", 0),
    "StatelessWhile": ("T", 0),
}


def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Container[str] | None = None,
    variable_names_blacklist: Container[str] | None = None,
) -> Any:
    """What the named nodes need of `input_graph_def`, with each variable's value in `sess` in its place."""
    frozen = graph_util.extract_sub_graph(input_graph_def, output_node_names)
    variables = [
        node
        for node in frozen.node
        if node.op in graph_util.VARIABLE_OPS
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    ]
    for node, value in zip(variables, sess.run([_value_of(sess.graph, node) for node in variables])):
        make_constant(node, np.asarray(value, dtypes.as_dtype(node.attr["dtype"].type).numpy))
    library = {function.signature.name: function for function in frozen.library.function}
    _Body(frozen.node, library).pass_values({node.name: node.attr["dtype"].type for node in variables})
    _drop_unused_functions(frozen)
    return frozen


def _value_of(graph: Any, node: Any) -> Any:
    tensor = graph.get_tensor_by_name(f"{node.name}:0")
    if node.op != "VarHandleOp":
        return tensor
    reads = [op.outputs[0] for op in tensor.consumers() if op.name == f"{node.name}/Read/ReadVariableOp"]
    return reads[0] if reads else storage.ReadVariableOp(tensor, node.attr["dtype"].type)


def make_constant(node: Any, value: np.ndarray) -> None:
    """Turns a node that has a `dtype` attr into a Const of that type."""
    dtype = node.attr["dtype"].type
    node.CopyFrom(proto.NodeDef(name=node.name, op="Const", attr={"dtype": {"type": dtype}}))
    node.attr["value"].tensor.CopyFrom(tensor_proto.write(Constant(value, dtypes.as_dtype(dtype))))


def _edge(reference: str) -> tuple[str, str]:
    """The node and the output index in `a`, `a:1` or, in a function, `a:out:1`."""
    name, *rest = reference.split(":")
    return name, rest[-1] if rest else "0"


class _Body:
    """The nodes of a graph or of a function, some of whose references or handles have become values."""

    def __init__(self, nodes: Any, library: Mapping[str, Any], function: Any = None) -> None:
        self.nodes, self.library, self.function = nodes, library, function
        self.has_loops = any(node.op in ("Enter", "RefEnter") for node in nodes)
        self.consumers = collections.defaultdict(list)
        for node in nodes:
            for position, reference in enumerate(node.input):
                self.consumers[_edge(reference)].append((node, position))

    def pass_values(self, sources: Mapping[str, int]) -> dict[tuple[str, str], int]:
        """Adapts everything downstream of `sources`, which maps names to element types. Returns the edges."""
        changed: dict[tuple[str, str], int] = {}
        pending = [((name, "0"), dtype) for name, dtype in sources.items()]
        while pending:
            edge, dtype = pending.pop()
            if edge not in changed:
                changed[edge] = dtype
                for node, position in self.consumers[edge]:
                    pending += [((node.name, str(out)), dtype) for out in self._adapt(node, position, dtype)]
        return changed

    def _adapt(self, node: Any, position: int, dtype: int) -> Iterable[int]:
        """Makes `node` take a value as its input `position`. Returns the outputs that hand that value on."""
        if node.op in _CALLS:
            return self._adapt_call(node, position, dtype)
        if node.op in _ON_VALUES and position == 0:
            was_reference = node.op.startswith(("Ref", "Assign"))
            self._replace_op(node, _ON_VALUES[node.op], dtype)
            return range(1 + (node.op == "Switch")) if was_reference else []
        if node.op in _FORWARDING and node.attr["T"].type == proto.DT_RESOURCE:
            node.attr["T"].type = dtype
            node.attr.pop("_output_shapes", None)
            return range(1 + (node.op == "Switch"))
        return []

    def _replace_op(self, node: Any, op: str, dtype: int) -> None:
        old, new = registry.lookup(node.op).signature, registry.lookup(op).signature
        node.op = op
        for name in [name for name in node.attr if name not in new.attrs and not name.startswith("_")]:
            del node.attr[name]
        node.attr[_RENAMED_ATTRS.get(op, "T")].type = dtype
        if op == "GatherV2":
            axis = self.nodes.add(name=f"{node.name}/axis", attr={"dtype": {"type": proto.DT_INT32}})
            make_constant(axis, np.array(node.attr.get("batch_dims", proto.AttrValue()).i, np.int32))
            if self.has_loops:
                axis.input.append("^" + graph_util.node_name(node.input[0]))  # so that it is in the same loop
            node.input.insert(2, axis.name if self.function is None else f"{axis.name}:output:0")
            node.attr["Taxis"].type = proto.DT_INT32
        if self.function is not None:
            self._rename_output(node.name, old.outputs[0].name, new.outputs[0].name)

    def _rename_output(self, name: str, old: str, new: str) -> None:
        """Inside a function, an edge states the name of the op's output."""
        for consumer, position in self.consumers[name, "0"]:
            consumer.input[position] = f"{name}:{new}:0"
        for result, reference in list(self.function.ret.items()):
            if reference == f"{name}:{old}:0":
                self.function.ret[result] = f"{name}:{new}:0"

    def _adapt_call(self, node: Any, position: int, dtype: int) -> Iterable[int]:
        types_attr, skipped = _CALLS[node.op]
        index, types = position - skipped, node.attr[types_attr].list.type
        if index < 0 or types[index] != proto.DT_RESOURCE:
            return []
        types[index] = dtype
        for name in "_output_shapes", "_read_only_resource_inputs":
            node.attr.pop(name, None)
        for name in graph_util.called_functions(node):
            _freeze_argument(self.library[name], index, dtype, self.library)
        if types_attr == "Tin":
            return []
        if shapes := node.attr["output_shapes"].list.shape:
            shapes[index].CopyFrom(proto.TensorShapeProto(unknown_rank=True))
        return [index]  # a loop returns its variables


def _freeze_argument(function: Any, index: int, dtype: int, library: Mapping[str, Any]) -> None:
    argument = function.signature.input_arg[index]
    if argument.type != proto.DT_RESOURCE:
        return  # another caller came first
    argument.type = dtype
    argument.ClearField("handle_data")
    function.attr.pop("_input_shapes", None)
    function.arg_attr.pop(index, None)
    body = _Body(function.node_def, library, function)
    changed = body.pass_values({argument.name: dtype})
    for result in function.signature.output_arg:
        if _edge(function.ret[result.name]) in changed:
            result.type = dtype


def _drop_unused_functions(graph_def: Any) -> None:
    """Those for training would still pass handles to functions that now take values."""
    used = {
        function.signature.name
        for function in graph_util.reachable_functions(graph_def.node, graph_def.library)
    }
    library = proto.FunctionDefLibrary(
        function=[one for one in graph_def.library.function if one.signature.name in used],
        gradient=[
            one for one in graph_def.library.gradient if used >= {one.function_name, one.gradient_func}
        ],
    )
    graph_def.library.CopyFrom(library)
