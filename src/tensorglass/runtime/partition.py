"""Step 5 of a run: cut the graph into one part for each device, joined by Send and Recv.

The parts keep to one order, that of the whole graph's schedule, so no two can wait for each other. A
loop that spans devices becomes a loop on each of them, and they go round in step.
"""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import literals, registry
from tensorglass.graph.dtypes import as_dtype
from tensorglass.graph.literals import Constant
from tensorglass.runtime import rendezvous
from tensorglass.runtime.interpreter import may_be_dead
from tensorglass.runtime.nodes import ENTERS, EXITS, NEXT_ITERATIONS, Edge, Node, Subgraph
from tensorglass.runtime.schedule import Loop, Step, all_nodes


@dataclasses.dataclass
class Partition:
    """What one device runs. Every partition is given all the feeds."""

    device: str
    subgraph: Subgraph
    steps: list[Step]
    fetch_positions: list[int]  # where its fetches stand among those of the whole run


def partition(subgraph: Subgraph, steps: list[Step]) -> list[Partition]:
    devices = list(dict.fromkeys(node.device for node in subgraph.nodes)) or [""]
    if len(devices) == 1:
        return [Partition(devices[0], subgraph, steps, list(range(len(subgraph.fetches))))]
    cutter = _Cutter(steps)
    cutter.deal_out(steps, None)
    partitions = []
    for device in devices:
        own_steps = cutter.finished(cutter.steps[device, None])
        positions = [
            i for i, edge in enumerate(subgraph.fetches) if (edge.node.device or devices[0]) == device
        ]
        fetches = [subgraph.fetches[position] for position in positions]
        targets = [node for node in subgraph.targets if node.device == device]
        part = Subgraph(list(all_nodes(own_steps)), subgraph.feeds, fetches, targets)
        partitions.append(Partition(device, part, own_steps, positions))
    return partitions


class _Cutter:
    """Deals a schedule's steps out to their devices. A frame is one of its Loops, or None at the top."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.mortal = may_be_dead(steps)
        self.steps: dict[tuple[str, Loop | None], list[Step]] = collections.defaultdict(list)
        self.followers: dict[Step, list[Step]] = collections.defaultdict(list)  # Sends that need not wait
        self.arrived: dict[tuple[Edge | Node, str], Any] = {}
        self.numbers = itertools.count()

    def deal_out(self, steps: Sequence[Step], frame: Loop | None) -> None:
        for step in steps:
            if isinstance(step, Loop):
                self.deal_out(step.steps, step)
                self._close_loop(step, frame)
            else:
                self._connect(step, frame)

    def finished(self, steps: Sequence[Step]) -> list[Step]:
        return [one for step in steps for one in (step, *self.followers.get(step, ()))]

    def _connect(self, node: Node, frame: Loop | None) -> None:
        node.inputs = [self._value_on(node.device, edge, frame) for edge in node.inputs]
        node.controls = [self._signal_on(node.device, other, frame) for other in node.controls]
        self.steps[node.device, frame].append(node)

    def _close_loop(self, loop: Loop, outer: Loop | None) -> None:
        """Give each device in a loop a Loop of its own. One with no loop variable is told when to go on."""
        leaders = loop.nodes_of(NEXT_ITERATIONS)
        devices = [device for device, frame in self.steps if frame is loop]
        for device in devices:
            self._enter_on(device, loop.enters[0], loop)  # so that every one has an Enter
            if leaders and all(leader.device != device for leader in leaders):
                told = Edge(self._signal_on(device, leaders[0], loop), 0)
                self._add("NextIteration", [told], leaders[0], device, self.steps[device, loop])
        for device in devices:
            enters = [self.arrived.get((enter, device), enter) for enter in loop.enters]
            own = Loop(loop.name, None, [enter for enter in enters if enter.device == device])
            own.steps = self.finished(self.steps[device, loop])
            self.steps[device, outer].append(own)

    def _enter_on(self, device: str, enter: Node, loop: Loop) -> Node:
        """A value enters a loop once, so it crosses outside the loop, and enters again on the other side."""
        if enter.device != device and (enter, device) not in self.arrived:
            copy = dataclasses.replace(enter, name=f"{enter.name}/_{next(self.numbers)}", device=device)
            if enter.dtypes[0].is_ref:  # only the value can cross
                copy.definition, copy.dtypes = registry.lookup("Enter"), [enter.dtypes[0].base_dtype]
            self.mortal.add(copy)
            self._connect(copy, loop.outer if loop.outer and loop.outer.outer else None)
            self.arrived[enter, device] = copy
        return self.arrived.get((enter, device), enter)

    def _signal_on(self, device: str, source: Node, frame: Loop | None) -> Node:
        """A node on `device` that stands for a control input. What crosses is a token that waited for it."""
        if source.device == device:
            return source
        if source.type in ENTERS and frame:
            return self._enter_on(device, source, frame)
        if (source, device) not in self.arrived:
            token = self._constant(np.array(True), source, self.steps[source.device, frame]).node
            token.controls = [source]
            if source in self.mortal:
                self.mortal.add(token)
            received = self._value_on(device, Edge(token, 0), frame)
            self.arrived[source, device] = self._add(
                "Identity", [received], source, device, self.steps[device, frame]
            )
            if source in self.mortal:
                self.mortal.add(self.arrived[source, device])
        return self.arrived[source, device]

    def _value_on(self, device: str, edge: Edge, frame: Loop | None) -> Edge:
        source = edge.node
        if source.device in (device, ""):  # a feed has no device
            return edge
        if source.type in ENTERS and frame:
            return Edge(self._enter_on(device, source, frame), 0)
        if (edge, device) in self.arrived:
            return self.arrived[edge, device]
        # A variable's memory, or a view of it, is read when it is needed. All else is sent at once.
        may_change = edge.dtype.is_ref or source.definition.views or source.type in EXITS
        sending = self.steps[source.device, frame] if may_change else self.followers[source]
        receiving = self.steps[device, frame]
        if source in self.mortal:
            received = self._cross_if_live(edge, sending, device, receiving)
        else:
            received = self._cross(edge, sending, device, receiving)
        if not may_change:
            self.arrived[edge, device] = received
        return received

    def _cross(self, edge: Edge, sending: list[Step], device: str, receiving: list[Step]) -> Edge:
        source, name = edge.node, f"{edge}#{next(self.numbers)}"
        self._add(rendezvous._Send.name, [edge], source, source.device, sending, tensor_name=name)
        attrs = {"tensor_name": name, "tensor_type": edge.dtype.base_dtype}
        return Edge(self._add(rendezvous._Recv.name, [], source, device, receiving, **attrs), 0)

    def _cross_if_live(self, edge: Edge, sending: list[Step], device: str, receiving: list[Step]) -> Edge:
        """DEAD cannot be sent: a Merge puts a filler in its place, and a Switch over there undoes that."""
        source = edge.node
        filler = self._constant(literals.zero(edge.dtype), source, sending, edge.dtype.base_dtype)
        merged = self._add("Merge", [edge, filler], source, source.device, sending, N=2)
        value, position = (self._cross(output, sending, device, receiving) for output in merged.outputs)
        attrs = {"SrcT": position.dtype, "DstT": as_dtype(bool)}
        is_filler = Edge(self._add("Cast", [position], source, device, receiving, **attrs), 0)
        switch = self._add("Switch", [value, is_filler], source, device, receiving)
        self.mortal.add(switch)
        return Edge(switch, 0)

    def _constant(self, value: np.ndarray, like: Node, steps: list[Step], dtype: Any = None) -> Edge:
        dtype = dtype or as_dtype(value.dtype)
        return Edge(
            self._add("Const", [], like, like.device, steps, value=Constant(value, dtype), dtype=dtype), 0
        )

    def _add(
        self, op: str, inputs: list[Edge], like: Node, device: str, steps: list[Step], **attrs: Any
    ) -> Node:
        """A new node, whose errors are blamed on the user's op behind `like`."""
        definition = registry.lookup(op)
        attrs = definition.signature.defaults | ({"T": inputs[0].dtype.base_dtype} if inputs else {}) | attrs
        dtypes = definition.signature.output_dtypes(attrs)
        name = f"{like.name}/_{next(self.numbers)}"
        node = Node(name, definition, attrs, dtypes, [None] * len(dtypes), like.source, inputs, [], device)
        steps.append(node)
        return node
