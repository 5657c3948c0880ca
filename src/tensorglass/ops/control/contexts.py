"""What turns ordinary ops into the body of a branch or a loop.

While a context is open, `Graph.build` shows it each new op. An input that comes from outside is replaced with
one that has passed a Switch or an Enter, and an op that would not otherwise depend on the branch or the
iteration gets a control edge from the context's *pivot*, which is live exactly when the body should run.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from tensorglass.graph import defaults
from tensorglass.graph.dims import Dims
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.control import nodes


def home(op: Operation) -> ControlFlowContext | None:
    """The context in which an op's outputs live: its own, unless it leaves a loop."""
    context = op._control_flow_context
    return context.outer if context and op.type in nodes.EXITS else context


def loop_around(context: ControlFlowContext | None) -> WhileContext | None:
    return context.loop if context else None


def is_branch_entry(op: Operation) -> bool:
    """Whether this is a Switch that brings a value into a branch of a cond."""
    context = op._control_flow_context
    return op.type in nodes.SWITCHES and isinstance(context, CondContext) and op.inputs[1] is context.pred


def current_context() -> ControlFlowContext | None:
    return defaults.get_default_graph().scopes.control_flow


def inside(context: ControlFlowContext | None) -> AbstractContextManager[None]:
    """Build ops in a context; None is the top level."""
    return defaults.get_default_graph().scopes.replaced(control_flow=context)


def detached(context: ControlFlowContext | None) -> AbstractContextManager[None]:
    """Like `inside`, and free of the open `control_dependencies` blocks."""
    return defaults.get_default_graph().scopes.replaced(control_flow=context, dependencies=())


class ControlFlowContext:
    """One branch of a cond, or one loop."""

    pivot: Tensor

    def __init__(self, name: str) -> None:
        self.name = name
        self.graph = defaults.get_default_graph()
        self.outer = current_context()
        self.loop = loop_around(self.outer)  # the innermost loop that this is, or is in
        self.ancestry: set[ControlFlowContext] = {self, *(self.outer.ancestry if self.outer else ())}
        self.nested: list[ControlFlowContext] = []
        self.ops: list[Operation] = []
        self.imports: dict[Tensor, Tensor] = {}  # from a tensor outside to its stand-in
        self._is_verbatim = False
        if self.outer:
            self.outer.nested.append(self)

    def contains(self, op: Operation) -> bool:
        context = home(op)
        return context is not None and self in context.ancestry

    def localize(self, tensor: Tensor) -> Tensor:
        """The tensor that stands for `tensor` in here."""
        if tensor not in self.imports and not self.contains(tensor.op):
            self.imports[tensor] = self._import(tensor)
        return self.imports.get(tensor, tensor)

    def from_outer(self, tensor: Tensor) -> Tensor:
        if self.outer:
            return self.outer.localize(tensor)
        if context := home(tensor.op):
            context.check_visible(tensor, None)
        return tensor

    def _import(self, tensor: Tensor) -> Tensor:
        raise NotImplementedError

    def check_visible(self, tensor: Tensor, user: ControlFlowContext | None) -> None:
        """A tensor that was built in this context cannot be used beyond its loop."""
        loop = loop_around(home(tensor.op))
        if loop and not (user and loop in user.ancestry):
            raise ValueError(f"'{tensor.name}' belongs to a while loop, so it cannot be used outside it")

    @contextlib.contextmanager
    def verbatim(self) -> Iterator[None]:
        """Build ops at the boundary: they belong to this context, but keep the inputs they are given."""
        self._is_verbatim = True
        try:
            with detached(self):
                yield
        finally:
            self._is_verbatim = False

    def claim(self, op: Operation) -> None:
        """Make `op` a member. It has no one value, so it cannot be fetched, nor fed in a loop."""
        op._control_flow_context = self
        self.ops.append(op)
        if home(op) is not None:
            self.graph.prevent_fetching(op)
            for output in op.outputs if self is self.loop else ():
                self.graph.prevent_feeding(output)

    def AddOp(self, op: Operation) -> None:
        """Wire a new op into this context."""
        self.claim(op)
        if self._is_verbatim:
            return
        for index, tensor in enumerate(op.inputs):
            if (local := self.localize(tensor)) is not tensor:
                op._update_input(index, local)
            elif (context := tensor.op._control_flow_context) is not self:
                context.check_visible(tensor, self)
        # A control edge cannot cross the boundary of a loop.
        foreign = [
            other for other in op.control_inputs if self.loop and loop_around(home(other)) is not self.loop
        ]
        op.control_inputs = [other for other in op.control_inputs if other not in foreign]
        self._anchor(op, foreign)

    def _anchor(self, op: Operation, foreign: list[Operation]) -> None:
        """Add the control edges that tie `op` to this context."""
        raise NotImplementedError

    def to_proto(self, export_scope: str | None = None) -> Any:
        from tensorglass.ops.control import serialization

        return serialization.to_proto(self, export_scope)

    @staticmethod
    def from_proto(context_def: Any, import_scope: str | None = None) -> ControlFlowContext:
        from tensorglass.ops.control import serialization

        return serialization.from_proto(context_def, import_scope)


class CondContext(ControlFlowContext):
    """The ops that run if `pred` equals `branch`."""

    def __init__(self, name: str, pred: Tensor, pivot: Tensor, branch: int) -> None:
        super().__init__(name)
        self.pred, self.pivot, self.branch = pred, pivot, branch
        self.imports[pred] = pred
        self.claim(pivot.op)

    def _import(self, tensor: Tensor) -> Tensor:
        tensor = self.from_outer(tensor)
        with self.verbatim():
            return nodes.switch_beside(tensor, self.pred)[self.branch]

    def _anchor(self, op: Operation, foreign: list[Operation]) -> None:
        if not op.inputs and not any(map(self.contains, op.control_inputs)):
            op.control_inputs.append(self.pivot.op)


class History(Protocol):
    """What the gradient of a loop knows of the forward loop."""

    forward: WhileContext

    def recall(self, tensor: Tensor) -> Tensor: ...


class WhileContext(ControlFlowContext):
    """The ops of a loop. Its name is its frame's."""

    condition: Tensor  # the output of LoopCond
    condition_pivot: Tensor  # the pivot while the condition is built, which is live once more than the body
    maximum_iterations: Tensor | None = None
    history: History | None = None  # if this loop computes the gradient of another

    def __init__(self, name: str, parallel_iterations: int, back_prop: bool, swap_memory: bool) -> None:
        super().__init__(name)
        self.loop = self
        self.parallel_iterations = parallel_iterations
        self.back_prop = back_prop
        self.swap_memory = swap_memory
        self.enters: list[Tensor] = []  # of the loop's variables
        self.exits: list[Tensor] = []

    def AddOp(self, op: Operation) -> None:
        source = op.inputs[0].op._control_flow_context if op.type in ("Shape", "Size", "Rank") else None
        if self.history and loop_around(source) is self.history.forward and source:
            source.AddOp(op)  # measure on the way forward, so that only the shape has to be kept
        else:
            super().AddOp(op)

    def _import(self, tensor: Tensor) -> Tensor:
        if self.history and loop_around(home(tensor.op)) is self.history.forward:
            return self.history.recall(tensor)
        return self.enter(self.from_outer(tensor), is_constant=True)

    def enter(self, tensor: Tensor, name: str | None = None, is_constant: bool = False) -> Tensor:
        """An Enter node, which waits for the open control dependencies on behalf of the loop."""
        with self.verbatim():
            definition = nodes.RefEnter if tensor.dtype.is_ref else nodes.Enter
            entered = definition(tensor, self.name, is_constant, self.parallel_iterations, name)
        entered.dims = tensor.dims
        scopes = self.graph.scopes
        entered.op.control_inputs = list(filter(self._can_await, scopes.control_inputs_for([tensor])))
        for block in scopes.dependencies:
            block.waiting.add(entered.op)
        return entered

    def _can_await(self, op: Operation) -> bool:
        context = home(op)
        is_around = context is None or context in self.ancestry
        return is_around and loop_around(context) is loop_around(self.outer)

    def _anchor(self, op: Operation, foreign: list[Operation]) -> None:
        if not op.control_inputs and all(nodes.is_invariant(tensor.op) for tensor in op.inputs):
            op.control_inputs.append(self.pivot.op)
        if foreign:
            with detached(self):
                op.control_inputs += [
                    core.identity(other.outputs[0]).op for other in foreign if other.outputs
                ]


class LoopVariables:
    """Tensors that go round a loop: Enter, Merge, Switch, the body, NextIteration, and at last Exit.

    Call the methods in order, inside the loop's context.
    """

    def __init__(
        self,
        loop: WhileContext,
        initial: Sequence[Tensor],
        name: str | None = None,
        shapes: Sequence[Dims] | None = None,
    ) -> None:
        self.loop, self.name = loop, name
        self.enters = [loop.enter(tensor, name) for tensor in initial]
        loop.enters += self.enters
        for entered, shape in zip(self.enters, shapes or ()):
            entered.dims = shape

    def merge(self, name: str | None = None) -> list[Tensor]:
        """The values at the start of an iteration. The second input is a stand-in for the back edge."""
        self.merged = [nodes.merge([entered, entered], name)[0] for entered in self.enters]
        return self.merged

    def switch(self) -> list[Tensor]:
        """The values in the body."""
        self.final, going_on = zip(*[nodes.switch_beside(one, self.loop.condition) for one in self.merged])
        return list(going_on)

    def repeat(self, values: Sequence[Tensor]) -> list[Tensor]:
        """Close the cycles. Returns the NextIteration nodes' outputs."""
        following = [nodes.next_iteration(value) for value in values]
        for merged, value in zip(self.merged, following):
            merged.op._update_input(1, value)
        return following

    def exit(self) -> list[Tensor]:
        """The values after the loop."""
        exits = [nodes.exit_frame(tensor, self.name) for tensor in self.final]
        self.loop.exits += exits
        return exits
