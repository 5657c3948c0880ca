"""Gradients of the control flow primitives. Switch and Merge undo each other, and so do Enter and Exit."""

from __future__ import annotations

from typing import Any

from tensorglass.autodiff import terms
from tensorglass.autodiff.loops import BackwardLoop
from tensorglass.autodiff.terms import Gradient
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling
from tensorglass.ops.control import carried, contexts, nodes
from tensorglass.ops.control.contexts import CondContext
from tensorglass.ops.math import logic


def _backward_loop() -> Any:
    """The BackwardLoop that is being built, or None."""
    return getattr(contexts.current_context(), "history", None)


def _loop_being_undone(op: Operation) -> BackwardLoop:
    if op._control_flow_context is None:
        raise LookupError(
            f"'{op.name}' is in a loop from a bare GraphDef; import the meta graph to differentiate it"
        )
    backward = _backward_loop()
    if backward is None or backward.forward is not op._control_flow_context:
        raise TypeError(
            f"a gradient that is taken inside a loop cannot reach earlier iterations, at '{op.name}'"
        )
    return backward


def is_loop_switch(op: Operation) -> bool:
    return op.type in nodes.SWITCHES and op.inputs[1].op.type == "LoopCond"


def zeros_outside_loops(tensor: Tensor) -> Tensor:
    """Zeros like `tensor`. For the unused side of a branch's Switch, they are live only when that side is."""
    if not contexts.is_branch_entry(tensor.op):
        return terms.zeros_for(tensor)
    data, pred = tensor.op.inputs
    live = nodes.switch(data, pred)[tensor.value_index]
    pivot = core.identity(live)
    if tensor.dtype is dtypes.variant:
        return terms.zeros_for(pivot)
    shape = None if tensor.dtype is dtypes.resource else terms.gradient_shape(live, optimize=False)
    with defaults.control_dependencies([pivot]):
        return terms.zeros_for(live) if shape is None else filling.zeros(shape, tensor.dtype.base_dtype)


@nodes.Switch.gradient
@nodes.RefSwitch.gradient
def _switch_gradient(op: Operation, if_false: Any, if_true: Any) -> tuple[Gradient | None, None]:
    if is_loop_switch(op):
        return _loop_switch_gradient(op, if_false, if_true), None
    if if_false is None or if_true is None:
        return None, None
    if contexts.is_branch_entry(op):
        return nodes.merge([if_false, if_true], "cond_grad")[0], None
    pred = op.inputs[1]
    return nodes.merge([nodes.switch(if_false, pred)[0], nodes.switch(if_true, pred)[1]])[0], None


def _loop_switch_gradient(op: Operation, from_exit: Any, from_body: Any) -> Gradient | None:
    """This is reached twice: from the loop's result, and again once the gradient has been round the body."""
    backward = _loop_being_undone(op)
    if op in backward.merges:
        if from_body is not None:
            backward.close_cycle(op, from_body)
        return None
    if from_exit is not None:
        backward.merges[op] = nodes.merge([from_exit, from_exit], "b_switch")[0]
    return backward.merges.get(op)


@nodes.Merge.gradient
@nodes.RefMerge.gradient
def _merge_gradient(op: Operation, grad: Gradient, position_grad: None) -> Any:
    if op.inputs[0].op.type in nodes.ENTERS and not nodes.is_invariant(op.inputs[0].op):
        return nodes.switch_beside(grad, _loop_being_undone(op).context.condition)
    branch = contexts.home(op.inputs[0].op)
    if isinstance(branch, CondContext) and branch.outer is op._control_flow_context:
        backward = _backward_loop()
        return nodes.switch_beside(
            grad, backward.replay(branch.pred) if backward else branch.pred, "cond_grad"
        )
    was_chosen = [logic.equal(op.outputs[1], index) for index in range(len(op.inputs))]
    return [nodes.switch_beside(grad, chosen)[1] for chosen in was_chosen]


@nodes.Exit.gradient
@nodes.RefExit.gradient
def _exit_gradient(op: Operation, grad: Gradient) -> Gradient | None:
    backward = _loop_being_undone(op)
    if not backward.forward.back_prop:
        return None
    if backward.forward.history:
        raise TypeError("the gradient of a while loop cannot be differentiated again")
    entered = [backward.context.enter(part, "b_exit") for part in carried.parts(grad)]
    backward.context.enters += entered
    return carried.rebuilt(grad, entered)


@nodes.Enter.gradient
@nodes.RefEnter.gradient
def _enter_gradient(op: Operation, grad: Gradient) -> Gradient:
    backward = _backward_loop()
    if backward is None:  # the gradient is being taken inside the loop, for one iteration
        return grad
    if op.attrs["is_constant"]:
        return backward.accumulate(op.inputs[0], grad)
    exits = [nodes.exit_frame(part) for part in carried.parts(grad)]
    backward.context.exits += exits
    return carried.rebuilt(grad, exits)


@nodes.NextIteration.gradient
@nodes.RefNextIteration.gradient
def _next_iteration_gradient(op: Operation, grad: Gradient) -> Gradient:
    return grad


not_differentiable(nodes.LoopCond)
