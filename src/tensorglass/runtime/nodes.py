"""The runtime's own copy of a graph. Passes change this freely, while the user's graph stays a record."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef

SWITCHES = frozenset(["Switch", "RefSwitch", "_SwitchN"])
MERGES = frozenset(["Merge", "RefMerge"])
ENTERS = frozenset(["Enter", "RefEnter"])
EXITS = frozenset(["Exit", "RefExit"])
NEXT_ITERATIONS = frozenset(["NextIteration", "RefNextIteration"])


class Edge(NamedTuple):
    """One output of a node."""

    node: Node
    port: int

    @property
    def dtype(self) -> DType:
        return self.node.dtypes[self.port]

    @property
    def dims(self) -> Dims:
        """The static shape. It is a claim, which `set_shape` can get wrong: never trust it with memory."""
        return self.node.shapes[self.port]

    def __str__(self) -> str:
        return f"{self.node.name}:{self.port}" if self.port else self.node.name


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class Node:
    """An op to run. `source` is the user's op that it stands for, which errors name."""

    name: str
    definition: OpDef
    attrs: dict[str, Any]
    dtypes: list[DType]
    shapes: list[Dims]
    source: Operation
    inputs: list[Edge] = dataclasses.field(default_factory=list)
    controls: list[Node] = dataclasses.field(default_factory=list)
    device: str = ""

    @classmethod
    def copy_of(cls, op: Operation) -> Node:
        """A node like `op`, not yet connected. It shares the op's attrs: replace them, do not edit them."""
        outputs = op.outputs
        return cls(
            op.name, op.definition, op.attrs, [t.dtype for t in outputs], [t.dims for t in outputs], op
        )

    @property
    def type(self) -> str:
        return self.definition.name

    @property
    def outputs(self) -> list[Edge]:
        return [Edge(self, port) for port in range(len(self.dtypes))]

    def predecessors(self) -> Iterator[Node]:
        yield from (edge.node for edge in self.inputs)
        yield from self.controls

    def __repr__(self) -> str:
        inputs = [*map(str, self.inputs), *(f"^{node.name}" for node in self.controls)]
        shapes = ", ".join(f"{t.name}{dims.text(shape)}" for t, shape in zip(self.dtypes, self.shapes))
        return f"{self.name} = {self.type}({', '.join(inputs)})" + (f" -> {shapes}" if shapes else "")


@dataclasses.dataclass
class Subgraph:
    """What one kind of run needs. The nodes in `feeds` stand for fed values, and are not among `nodes`."""

    nodes: list[Node]
    feeds: list[Node]
    fetches: list[Edge]
    targets: list[Node]

    def __str__(self) -> str:
        return "\n".join(map(repr, self.feeds + self.nodes))
