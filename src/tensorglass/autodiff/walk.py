"""The backward walk over a graph.

It is breadth first. An op is visited once all the ops that use it have been: the gradients that they sent to
each of its outputs are summed, and its gradient function turns the sums into gradients of its inputs.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tensorglass.autodiff import control_flow, terms
from tensorglass.autodiff.loops import BackwardLoop
from tensorglass.autodiff.terms import AggregationMethod, Gradient
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import get_gradient_function
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.control import contexts, nodes
from tensorglass.ops.control.contexts import ControlFlowContext, WhileContext


def downstream_of(sources: Iterable[Operation]) -> set[Operation]:
    """The ops that `sources` influence through tensors that can carry a gradient."""
    reached = set(sources)
    frontier = list(reached)
    while frontier:
        for output in filter(terms.is_differentiable, frontier.pop().outputs):
            fresh = set(output._consumers) - reached
            reached |= fresh
            frontier += fresh
    return reached


def upstream_of(ends: Iterable[Operation], among: set[Operation]) -> dict[Operation, None]:
    """The ops that `ends` depend on without leaving `among`, nearest first."""
    found: dict[Operation, None] = {}
    frontier = collections.deque(ends)
    while frontier:
        op = frontier.popleft()
        if op in among and op not in found:
            found[op] = None
            frontier += [tensor.op for tensor in op.inputs]
    return found


class BackwardWalk:
    """One call of `gradients`."""

    def __init__(self, colocate: bool, gate: bool, aggregation_method: int | None) -> None:
        if aggregation_method not in (None, *range(AggregationMethod.EXPERIMENTAL_ACCUMULATE_N + 1)):
            raise ValueError(f"{aggregation_method!r} is not an AggregationMethod")
        self.colocate, self.gate, self.aggregation_method = colocate, gate, aggregation_method
        self.terms: dict[Tensor, list[Gradient]] = {}  # what has been sent to each tensor so far
        self.awaited: collections.Counter[Operation] = collections.Counter()  # edges yet to send to each op
        self.ready: collections.deque[Operation] = collections.deque()
        self.loops: dict[WhileContext | None, BackwardLoop] = {}
        self.reached_exits: dict[BackwardLoop, list[Tensor]] = collections.defaultdict(list)

    def beside(self, op: Operation) -> AbstractContextManager[None]:
        return defaults.colocate_with(op) if self.colocate else contextlib.nullcontext()

    def send(self, tensor: Tensor, gradient: Gradient) -> None:
        self.terms.setdefault(tensor, []).append(gradient)

    def result(self, tensor: Tensor) -> Gradient | None:
        return self.terms[tensor][0] if tensor in self.terms else None

    def run(self, ends: Sequence[Operation], sources: Sequence[Operation], held: Sequence[Operation]) -> None:
        """Carry what has been sent to `ends` back to `sources`."""
        between = upstream_of(ends, downstream_of(sources))
        self._add_loops(between)
        self.awaited.update(tensor.op for op in between for tensor in op.inputs if tensor.op in between)
        stops = {op for op in sources if not any(self.awaited[tensor.op] for tensor in op.inputs)}.union(held)
        self.first = dict.fromkeys(op for op in ends if op in between and not self.awaited[op])
        self.ready += self.first
        self._start_loops()
        while self.ready:
            op = self.ready.popleft()
            with self.beside(op):
                self._visit(op, op in stops)
            for tensor in op.inputs:
                self.awaited[tensor.op] -= 1
                remaining = self.awaited[tensor.op]
                # A loop's Switch cannot wait for the body, whose gradient starts from it.
                if not remaining or (remaining > 0 and control_flow.is_loop_switch(tensor.op)):
                    self._enqueue(tensor.op)
        for loop in self.loops.values():
            loop.finish()

    def _visit(self, op: Operation, is_stop: bool) -> None:
        with self._undoing(contexts.home(op)):
            sums = [self._sum(output) for output in op.outputs]
        if is_stop or all(gradient is None for gradient in sums):
            return
        if (function := get_gradient_function(op)) is None:
            return
        with self._undoing(op._control_flow_context):
            sums = [self._zeros(output) if one is None else one for output, one in zip(op.outputs, sums)]
            with defaults.name_scope(op.name + "_grad"):
                results = self._gated(terms.as_list(function(op, *sums)))
        if len(results) != len(op.inputs):
            raise ValueError(f"{len(results)} gradients were made for the {len(op.inputs)} inputs of {op!r}")
        for tensor, gradient in zip(op.inputs, results):
            if gradient is not None:
                self.send(tensor, _shaped_like(tensor, gradient, op))

    def _sum(self, tensor: Tensor) -> Gradient | None:
        if len(self.terms.get(tensor, ())) > 1:
            self.terms[tensor] = [terms.total(self.terms[tensor], tensor.op.name, self.aggregation_method)]
        return self.result(tensor)

    def _zeros(self, tensor: Tensor) -> Tensor | None:
        if not terms.is_differentiable(tensor) or control_flow.is_loop_switch(tensor.op):
            return None
        loop = self._loop_of(tensor.op._control_flow_context)
        return loop.zeros_for(tensor) if loop else control_flow.zeros_outside_loops(tensor)

    def _gated(self, gradients: list[Any]) -> list[Any]:
        if not self.gate or sum(gradient is not None for gradient in gradients) < 2:
            return gradients
        with defaults.device(None), defaults.colocate_with(None, ignore_existing=True):
            return core.gated_tuple(gradients)

    # Loops. A backward loop carries a gradient for every result of the forward loop, used or not.

    def _loop_of(self, context: ControlFlowContext | None) -> BackwardLoop | None:
        return self.loops.get(contexts.loop_around(context))

    def _undoing(self, context: ControlFlowContext | None) -> AbstractContextManager[None]:
        loop = self._loop_of(context)
        return contexts.inside(loop.context) if loop else contextlib.nullcontext()

    def _add_loops(self, between: dict[Operation, None]) -> None:
        for op in [op for op in between if op.type in nodes.EXITS]:
            forward = op._control_flow_context
            if forward and forward not in self.loops:
                with self.beside(op):
                    loop = self.loops[forward] = BackwardLoop(forward, self._loop_of(forward.outer))
                between.update(dict.fromkeys(result.op for result in loop.forward_exits))

    def _start_loops(self) -> None:
        for loop in self.loops.values():
            for result in loop.forward_exits:
                if not self.awaited[result.op]:
                    self._enqueue(result.op)
            for entered in loop.forward.enters:
                self.awaited[entered.op] = self.awaited[entered.op] or 1

    def _enqueue(self, op: Operation) -> None:
        """An Exit waits until the gradients of all its loop's results are known."""
        loop = self._loop_of(op._control_flow_context) if op.type in nodes.EXITS else None
        if loop is None:
            self.ready.append(op)
            return
        reached = self.reached_exits[loop]
        reached.append(op.outputs[0])
        if len(reached) == len(loop.forward_exits):
            used = [result for result in reached if result in self.terms]
            unused = [result for result in reached if result not in self.terms]
            for result in filter(terms.is_differentiable, unused if used else ()):
                self.send(result, loop.zeros_for_exit(result))
            self.ready += [result.op for result in used + unused if result.op not in self.first]


def _shaped_like(tensor: Tensor, gradient: Gradient, op: Operation) -> Gradient:
    if isinstance(gradient, Tensor) and tensor.dtype is not dtypes.resource:
        if not dims.compatible(gradient.dims, tensor.dims):
            raise ValueError(f"{op!r} made a gradient of shape {gradient.shape} for its input {tensor}")
        gradient.set_shape(tensor.dims)
    return gradient
