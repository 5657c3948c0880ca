"""`import_graph_def`: the nodes of a GraphDef, added to the default graph."""

from __future__ import annotations

import heapq
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from tensorglass.graph import attrs, defaults, dims, errors, graph_def as writer, registry
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.graph import Graph
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor

_MERGES = ("Merge", "RefMerge")
_BACK_EDGES = ("NextIteration", "RefNextIteration")
_CONTROL = -1  # the output index that stands for a control edge


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Add a GraphDef's nodes under the scope `name`, and return the tensors and ops that were asked for.

    `input_map` replaces some of its tensors with tensors of ours. An attr that we do not know is
    dropped if it has the default value that `producer_op_list` states for it.
    """
    if not hasattr(graph_def, "node"):
        raise TypeError(f"import_graph_def takes a GraphDef, not a {type(graph_def).__name__}")
    if isinstance(return_elements, (str, bytes)):
        raise TypeError("return_elements must be a list of names")
    if graph_def.versions.min_consumer > writer.VERSION:
        raise ValueError(f"the graph needs GraphDef version {graph_def.versions.min_consumer} or later")
    input_map = input_map or {}
    with defaults.name_scope(name, "import", input_map.values()) as prefix:
        graph = defaults.get_default_graph()
        replacements = {_parse_input(key): _replacement(value) for key, value in input_map.items()}
    if graph_def.library.function:
        from tensorglass.graph.functions import import_library

        import_library(graph_def.library, graph)
    importer = Importer(graph, prefix, graph_def.versions.producer, replacements, producer_op_list)
    importer.add_nodes(graph_def.node)
    graph.versions["producer"] = min(graph.versions["producer"], graph_def.versions.producer)
    return None if return_elements is None else [importer.element(name) for name in return_elements]


def _replacement(value: Any) -> Tensor | Operation:
    if isinstance(value, (Tensor, Operation)):
        return value
    with defaults.name_scope("_inputs"):
        return convert_to_tensor(value)


def _parse_input(text: str | bytes) -> tuple[str, int]:
    """`node`, `node:1` or `^node`, as a node's name and an output index."""
    text = text.decode() if isinstance(text, bytes) else text
    if text.startswith("^"):
        return text[1:], _CONTROL
    name, _, index = text.partition(":")
    if index and not index.isdigit():
        raise ValueError(f"{text!r} is not the name of a tensor")
    return name, int(index or 0)


def _in_dependency_order(
    nodes: Sequence[Any], built: Container[str]
) -> Iterator[tuple[Any, list[tuple[str, int]]]]:
    """Each node and its parsed inputs: in the file's order, except that a node follows its inputs."""
    position = {node.name: index for index, node in enumerate(nodes)}
    if len(position) < len(nodes):
        twice = next(node.name for index, node in enumerate(nodes) if position[node.name] != index)
        raise ValueError(f"the graph has two nodes named '{twice}'")
    inputs = [[_parse_input(text) for text in node.input] for node in nodes]
    consumers: list[list[int]] = [[] for _ in nodes]
    awaited = [0] * len(nodes)
    for index, node in enumerate(nodes):
        for source, _ in inputs[index]:
            if source in built:
                continue
            if source not in position:
                raise ValueError(f"node '{node.name}' has an input '{source}' that is not in the graph")
            if not (node.op in _MERGES and nodes[position[source]].op in _BACK_EDGES):
                consumers[position[source]].append(index)
                awaited[index] += 1
    ready = [index for index, count in enumerate(awaited) if not count]
    while ready:
        index = heapq.heappop(ready)
        yield nodes[index], inputs[index]
        for consumer in consumers[index]:
            awaited[consumer] -= 1
            if not awaited[consumer]:
                heapq.heappush(ready, consumer)
    if stuck := [node.name for node, count in zip(nodes, awaited) if count]:
        raise ValueError(f"the graph has a cycle: {len(stuck)} nodes wait on it, such as '{stuck[0]}'")


class Importer:
    """Adds NodeDefs to a graph, and remembers what each became."""

    def __init__(
        self,
        graph: Graph,
        prefix: str = "",
        producer: int = writer.VERSION,
        replacements: Mapping[tuple[str, int], Any] | None = None,
        producer_op_list: Any = None,
    ) -> None:
        self.graph, self.prefix, self.producer = graph, prefix, producer
        self.replacements = replacements or {}
        self.producer_ops = {op.name: op for op in producer_op_list.op} if producer_op_list else {}
        self.ops: dict[str, Operation] = {}
        self._back_edges: list[tuple[Operation, int, tuple[str, int]]] = []

    def check_types_exist(self, nodes: Sequence[Any]) -> None:
        types = {node.op for node in nodes} - registry.OPS.keys() - self.graph.functions.keys()
        if types and (unknown := types - registry.all_ops().keys()):
            raise errors.NotFoundError.because(f"tensorglass has no ops named {', '.join(sorted(unknown))}")

    def add_nodes(self, nodes: Sequence[Any]) -> None:
        nodes = list(nodes)
        self.check_types_exist(nodes)
        for node, inputs in _in_dependency_order(nodes, {*self.ops, *self._supplied(nodes)}):
            try:
                self.ops[node.name] = self._add(node, inputs)
            except (ValueError, TypeError) as error:
                raise ValueError(f"cannot import node '{node.name}': {error}") from None
        for merge, position, source in self._back_edges:
            merge._update_input(position, self._tensor(source))
        for op in self.ops.values():
            self._finish(op)

    def _supplied(self, nodes: Sequence[Any]) -> set[str]:
        """The nodes that `input_map` stands in for altogether: a part of a graph only mentions them."""
        supplied = {name for name, _ in self.replacements} - {node.name for node in nodes}
        mentioned = (_parse_input(text)[0] for node in nodes for text in node.input)
        if supplied and (absent := supplied.difference(mentioned)):
            raise ValueError(f"input_map names nodes that are not in the graph: {', '.join(sorted(absent))}")
        return supplied

    def element(self, name: str | bytes) -> Tensor | Operation:
        text = name.decode() if isinstance(name, bytes) else name
        source = _parse_input(text)
        if source[0] not in self.ops:
            raise ValueError(f"'{text}' was asked for, but is not in the graph")
        return self._tensor(source) if ":" in text else self.ops[source[0]]

    def _tensor(self, source: tuple[str, int]) -> Tensor:
        if source in self.replacements:
            return self.replacements[source]
        name, index = source
        if name not in self.ops or index >= len(self.ops[name].outputs):
            raise ValueError(f"node '{name}' has no output {index}")
        return self.ops[name].outputs[index]

    def _control(self, source: tuple[str, int]) -> Tensor | Operation:
        return self.replacements[source] if source in self.replacements else self.element(source[0])

    def _add(self, node: Any, sources: list[tuple[str, int]]) -> Operation:
        if node.op in self.graph.functions:
            definition, values = registry.lookup("StatefulPartitionedCall"), self._call_attrs(node)
        else:
            definition = registry.OPS[node.op]
            values = self._attrs(definition, node)
        stated_shapes = values.pop("_output_shapes", ())
        data = [source for source in sources if source[1] != _CONTROL]
        controls = [self._control(source) for source in sources if source[1] == _CONTROL]
        # A loop's back edge comes from a node that is not built yet. The forward edge stands in for it.
        back = {s for s in data if node.op in _MERGES and s[0] not in self.ops and s not in self.replacements}
        forward = [source for source in data if source not in back]
        inputs = [self._tensor(forward[0] if source in back else source) for source in data if forward]
        inputs = [tensor if tensor.graph is self.graph else self.graph.capture(tensor) for tensor in inputs]
        _check_input_types(definition, values, inputs)

        name = self._free_name(self.prefix + node.name)
        control_ops = list(dict.fromkeys(map(self.graph.as_operation, controls)))
        op = self.graph.add(Operation(self.graph, definition, name, inputs, values, control_ops))
        op.device = node.device
        if back:
            op.outputs[0].dims = None  # a loop variable may change its shape
            self._back_edges += [(op, i, source) for i, source in enumerate(data) if source in back]
        for output, shape in zip(op.outputs, stated_shapes):
            output.dims = (
                dims.merge(output.dims, shape) if dims.compatible(output.dims, shape) else output.dims
            )
        return op

    def _free_name(self, name: str) -> str:
        """The node's own name, unless an op has exactly that one."""
        if name in self.graph._ops:
            with self.graph.scopes.replaced(name=""):
                return self.graph.unique_name(name)
        self.graph.reserve_name(name)
        return name

    def _attrs(self, definition: registry.OpDef, node: Any) -> dict[str, Any]:
        messages = node.attr
        if node.op in self.producer_ops and not definition.signature.attrs.keys() >= set(messages):
            theirs = {attr.name: attr.default_value for attr in self.producer_ops[node.op].attr}
            declared = definition.signature.attrs
            messages = {k: v for k, v in messages.items() if k in declared or v != theirs.get(k)}
        values = attrs.read_all(definition, messages)
        if node.op == "Placeholder" and self.producer <= 21 and values["shape"] == ():
            values["shape"] = None  # early producers could not tell a scalar from an unknown shape
        return values

    def _call_attrs(self, node: Any) -> dict[str, Any]:
        """A node whose type is a function's name becomes an ordinary call of that function."""
        given = {name: attrs.from_proto(message, None) for name, message in sorted(node.attr.items())}
        own = {name: value for name, value in given.items() if not name.startswith("_")}
        inputs, outputs = self.graph.functions[node.op].dtypes(own)
        call = {"f": attrs.FunctionRef(node.op, tuple(own.items())), "Tin": inputs, "Tout": outputs}
        hints = {name: given[name] for name in given.keys() - own.keys()}
        return registry.lookup("StatefulPartitionedCall").signature.defaults | call | hints

    def _finish(self, op: Operation) -> None:
        """Apply the open scopes, and follow the new names in attrs that mention other nodes."""
        if "_class" in op.attrs:
            members = [self.ops.get(group.removeprefix("loc:@")) for group in op.attrs["_class"]]
            op.attrs["_class"] = tuple([f"loc:@{member.name}" for member in members if member])
        if "frame_name" in op.attrs:
            op.attrs["frame_name"] = self.prefix + op.attrs["frame_name"]
        scopes = self.graph.scopes
        if scopes.dependencies:
            op._add_control_inputs(scopes.control_inputs_for(op.inputs))
        op._control_flow_context = scopes.control_flow
        if scopes.control_flow is not None:
            scopes.control_flow.AddOp(op)
        scopes.apply_to(op)


def _check_input_types(definition: registry.OpDef, values: dict[str, Any], inputs: list[Tensor]) -> None:
    count = sum(arg.count(values) for arg in definition.signature.inputs)
    if count != len(inputs):
        raise ValueError(f"{definition.name} takes {count} inputs, but has {len(inputs)}")
    for tensor, wanted in zip(inputs, definition.signature.input_dtypes(values)):
        if tensor.dtype is not wanted and tensor.dtype.base_dtype is not wanted:
            raise ValueError(f"its input {tensor.name} is {tensor.dtype.name}, not {wanted.name}")
