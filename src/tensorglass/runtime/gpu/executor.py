"""Runs one GPU's partition. Python goes through the schedule and queues kernels, and the GPU follows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.binding import BoundKernel, dereferenced
from tensorglass.graph.state import Host
from tensorglass.runtime.description import StepDescription, described
from tensorglass.runtime.gpu import formulas, fusion, kernels
from tensorglass.runtime.gpu.arrays import download, evaluate, settled
from tensorglass.runtime.gpu.driver import cupy
from tensorglass.runtime.interpreter import (
    DEAD,
    Instruction,
    Interpreter,
    Stopwatch,
    Values,
    execute,
    fetched,
)
from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.rewrite import Rewrite
from tensorglass.runtime.schedule import Step, all_nodes


class GpuExecutor(Interpreter):
    """An interpreter whose kernels run on a GPU. It inherits branches and loops."""

    def __init__(self, subgraph: Subgraph, steps: Sequence[Step], host: Host, ordinal: int) -> None:
        self.ordinal = ordinal
        self.chains = fusion.chains(subgraph, steps)
        self.joined = {node: last for last, chain in self.chains.items() for node in chain.nodes[:-1]}
        super().__init__(subgraph, steps, host)
        used = {edge.node for node in subgraph.nodes for edge in node.inputs}
        self._feed_slots = [slot for slot, feed in enumerate(subgraph.feeds) if feed in used]

    def run(
        self,
        feeds: Sequence[np.ndarray],
        stopwatch: Stopwatch | None = None,
        instructions: Sequence[Instruction] = (),
    ) -> list[np.ndarray]:
        with cupy().cuda.Device(self.ordinal), np.errstate(all="ignore"):
            try:
                values = self.start(feeds)
                execute(instructions or self.instructions, values, stopwatch)
                return [
                    self._fetch(edge, values[slot])
                    for edge, slot in zip(self.subgraph.fetches, self.fetch_slots)
                ]
            except MemoryError as failure:
                raise errors.as_op_error(failure, None) from failure

    def start(self, feeds: Sequence[np.ndarray]) -> Values:
        values = self._constants_on_gpu.copy()
        values[: len(feeds)] = feeds
        for slot in self._feed_slots:
            values[slot] = settled(values[slot])
        return values

    @functools.cached_property
    def _constants_on_gpu(self) -> Values:
        return [settled(value) for value in self.initial]

    def _fetch(self, edge: Edge, value: Any) -> np.ndarray:
        is_readable = value is not DEAD and getattr(value, "value", value) is not None
        return fetched(edge, download(dereferenced(value)) if is_readable else value)

    def _predicate(self, values: Values, slot: int) -> np.ndarray:
        return download(dereferenced(values[slot]))

    def _call(self, node: Node) -> Callable[[Values], None]:
        kernel: BoundKernel
        if node in self.joined:
            kernel, edges = _postponed, []
        elif node in self.chains:
            kernel, edges = self._chain_kernel(self.chains[node]), self.chains[node].leaves
        else:
            kernel, edges = kernels.kernel_for(node, self.host), node.inputs
        inputs, outputs = self._slots_of(edges), self._slots_of(node.outputs)

        def call(values: Values) -> None:
            for slot, value in zip(outputs, kernel(*[values[slot] for slot in inputs])):
                values[slot] = value

        return call

    def _chain_kernel(self, chain: fusion.Chain) -> BoundKernel:
        formula = formulas.chained(*chain)
        members = [(node, kernels.kernel_for(node, self.host)) for node in chain.nodes]

        def one_by_one(inputs: list[Any]) -> list[Any]:
            values = dict(zip(chain.leaves, inputs))
            for node, kernel in members:
                try:
                    values |= zip(node.outputs, kernel(*[values[edge] for edge in node.inputs]))
                except ValueError as failure:
                    raise errors.as_op_error(failure, node.source) from failure
            return [values[edge] for edge in chain.nodes[-1].outputs]

        def together(*leaves: Any) -> list[Any]:
            inputs = [dereferenced(leaf) for leaf in leaves]
            if kernels.stays_on_host(inputs, makes_floats=True):
                return one_by_one(inputs)
            try:
                return evaluate(formula, inputs)
            except ValueError:  # The shapes do not broadcast, and the error should name the op at fault.
                return one_by_one(inputs)

        return together

    def _mark_spent_slots(self) -> None:
        """A chain reads its inputs when its last node runs, so they are kept until then."""
        needed_later = set(self.fetch_slots)
        for step, _, spent in reversed(self.instructions):
            nodes = self.chains[step].nodes if step in self.chains else all_nodes([step])
            edges = [edge for node in nodes for edge in node.inputs + node.outputs]
            spent += {self.slots[edge] for edge in edges if edge in self.slots} - needed_later
            needed_later.update(spent)

    def describe(self) -> list[StepDescription]:
        return [self._described(step) for step, *_ in self.instructions if step not in self.joined]

    def _described(self, step: Step) -> StepDescription:
        plain = described(step)
        if not isinstance(step, Node):
            return plain
        if step in self.chains:
            nodes = self.chains[step].nodes
            detail = f"{', '.join(node.type for node in nodes)} as one PTX kernel"
            return plain._replace(kind="fused", nodes=[node.name for node in nodes], detail=detail)
        if not kernels.has_floats(step) or step.type in kernels.ON_HOST:
            return plain
        return plain._replace(kind="fused" if kernels.is_traced(step) else "cupy")

    def rewrites(self) -> list[Rewrite]:
        names = [node.name for chain in self.chains.values() for node in chain.nodes]
        return [Rewrite("fuse", names)] if names else []

    def compile_now(self) -> None:
        """A GPU has one tier: each kernel is compiled when it is first needed."""


def _postponed() -> list[Any]:
    """The value of a node inside a chain is never made. This one only shows that it is not DEAD."""
    return [True]
