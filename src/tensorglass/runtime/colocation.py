"""Which nodes must share a device, and what they ask of it together."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from tensorglass.graph import dtypes, errors
from tensorglass.graph.device_spec import DeviceSpec
from tensorglass.runtime.nodes import NEXT_ITERATIONS, Node


@dataclasses.dataclass(eq=False)
class Group:
    """Nodes that get one device. Most groups are a single node."""

    nodes: list[Node]
    request: DeviceSpec = dataclasses.field(default_factory=DeviceSpec)
    requester: Node | None = None

    def merge_requests(self, soft: bool) -> None:
        """Combine the members' device scopes. An op on a variable gives way to the variable's own request."""
        for node in self.nodes:
            if not node.source.device:
                continue
            wanted = DeviceSpec.from_string(node.source.device)
            merged = wanted.make_merged_spec(self.request)
            if merged == self.request.make_merged_spec(wanted):
                self.request, self.requester = merged, self.requester or node
            elif not soft and not any(_state_inputs(node)) and self.requester:
                raise errors.InvalidArgumentError(
                    None,
                    node.source,
                    f"cannot place '{node.name}' on {node.source.device}: it is colocated with "
                    f"'{self.requester.name}', which asks for {self.request.to_string()}",
                )


def _state_inputs(node: Node) -> Iterator[Node]:
    """The nodes whose variable or other resource this one works on in place."""
    if any(edge.dtype.is_ref or edge.dtype is dtypes.resource for edge in node.inputs):
        for edge, wanted in zip(node.inputs, node.definition.signature.input_dtypes(node.attrs)):
            if wanted.is_ref or wanted is dtypes.resource:
                yield edge.node


def _ties(node: Node) -> Iterator[str]:
    yield from (group.removeprefix("loc:@") for group in node.attrs.get("_class", ()))
    yield from (source.name for source in _state_inputs(node))
    yield from (edge.node.name for edge in node.inputs if edge.node.type in NEXT_ITERATIONS)


def colocation_groups(nodes: Sequence[Node]) -> list[Group]:
    """By union-find over `colocate_with`, references, resource handles and loops' back edges."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while parent.setdefault(name, name) != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    for node in nodes:
        for other in _ties(node):
            parent[root(node.name)] = root(other)
    members: dict[str, list[Node]] = {}
    for node in nodes:
        members.setdefault(root(node.name), []).append(node)
    return [Group(group) for group in members.values()]
