"""The gradient of a while loop: a second loop, which runs as often as the first did, and undoes it.

The forward loop is given a counter, and pushes each value that the gradient needs on a stack. The backward
loop counts down, and pops them.
"""

from __future__ import annotations

import functools

from tensorglass.autodiff import terms
from tensorglass.autodiff.terms import Gradient
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, joining
from tensorglass.ops.control import carried, contexts, nodes, stacks
from tensorglass.ops.control.contexts import CondContext, LoopVariables, WhileContext, detached, home, inside
from tensorglass.ops.math import arithmetic, logic

_PASSES_ON = (*nodes.SWITCHES, "Identity", "RefIdentity")


class BackwardLoop:
    """The loop that one call of `gradients` builds for `forward`. `outer` is that of the loop around it."""

    context: WhileContext
    increment: Operation  # of the forward loop's counter

    def __init__(self, forward: WhileContext, outer: BackwardLoop | None) -> None:
        self.forward, self.outer = forward, outer
        self.caller = contexts.current_context()  # the stacks are made there, once for all nested iterations
        self.forward_exits = list(forward.exits)
        self.popped: dict[Tensor, Tensor] = {}
        self.merges: dict[Operation, Gradient] = {}  # for each forward Switch, where its gradient goes round
        count = self._count_up()
        stack = outer.push(count) if outer else None
        with inside(outer.context if outer else forward.outer):
            name = forward.graph.unique_name(forward.name)
            self.context = WhileContext(
                name, forward.parallel_iterations, forward.back_prop, forward.swap_memory
            )
            self.context.history = self
            self._count_down(outer.pop(stack, count) if outer and stack is not None else count)

    def _count_up(self) -> Tensor:
        with inside(self.outer.forward if self.outer else self.forward.outer):
            zero = constant(0, name="f_count")
        if self.outer:
            zero.op._add_control_input(self.outer.increment)
        with inside(self.forward):
            counter = LoopVariables(self.forward, [zero], "f_count")
            counter.merge()
            following = arithmetic.add(counter.switch()[0], 1)
            self.increment, self.forward_step = following.op, counter.repeat([following])[0].op
            return counter.exit()[0]

    def _count_down(self, count: Tensor) -> None:
        loop, one = self.context, constant(1, name="b_count")
        with inside(loop):
            counter = LoopVariables(loop, [count], "b_count")
            loop.pivot = loop.condition_pivot = counter.merge()[0]
            loop.condition = nodes.LoopCond(logic.greater_equal(loop.pivot, one), "b_count")
            loop.pivot = arithmetic.subtract(counter.switch()[0], one)
            self.backward_step = counter.repeat([loop.pivot])[0].op
            finished = counter.exit()[0]
        if self.outer:
            self.outer.backward_trigger._add_control_input(finished.op)

    # The counters wait for the pushes and pops, which keeps those in order. One that is on a branch may be
    # dead, so it is awaited through a ControlTrigger.

    @functools.cached_property
    def forward_trigger(self) -> Operation:
        return _trigger(self.forward, self.forward_step, "f_sync")

    @functools.cached_property
    def backward_trigger(self) -> Operation:
        return _trigger(self.context, self.backward_step, "b_sync")

    def push(self, value: Tensor, *, unguarded: bool = False) -> Tensor:
        """Make the forward loop keep `value`, in the iterations in which it is live. Returns the stack."""
        with detached(self.caller), defaults.colocate_with(value):
            stack = stacks.StackV2(constant(-1), value.dtype.base_dtype, name="f_acc")
        with detached(self.forward):
            handle = self.forward.localize(stack)
        with detached(home(value.op)):
            pushed = stacks.StackPushV2(handle, value, self.forward.swap_memory).op
            is_on_branch = unguarded or home(value.op) is not self.forward
            (self.forward_trigger if is_on_branch else self.forward_step)._add_control_input(pushed)
        pushed._add_control_input(self.increment)
        return stack

    def pop(self, stack: Tensor, like: Tensor, guard: tuple[Tensor, int] | None = None) -> Tensor:
        """The values that were pushed, last first. `guard` says in which iterations there is one."""
        with detached(self.context):
            if guard := guard or self._guard_of(like):
                stack = nodes.switch_beside(stack, guard[0])[guard[1]]
            value = stacks.StackPopV2(stack, like.dtype.base_dtype)
            value.dims, value.handle_data = like.dims, like.handle_data
            if self.context.parallel_iterations > 1:
                self.backward_trigger._add_control_input(value.op)
        return value

    def _guard_of(self, value: Tensor) -> tuple[Tensor, int] | None:
        """The predicate and the side of the innermost branch that `value` is on."""
        context = value.op._control_flow_context
        while context is not self.caller and isinstance(context, WhileContext):
            context = context.outer
        if context is not self.caller and isinstance(context, CondContext):
            return context.pred, context.branch
        return None

    def replay(self, value: Tensor) -> Tensor:
        """`value` as it was in the forward iteration that is being undone."""
        if value not in self.popped:
            self.popped[value] = self.context.imports[value] = self.pop(self.push(value), value)
        return self.popped[value]

    def recall(self, tensor: Tensor) -> Tensor:
        """Like `replay`, but a constant or a loop invariant needs no stack."""
        owner: BackwardLoop | None = self
        while owner and (entered := _invariant_behind(tensor)):
            tensor, owner = entered.inputs[0], owner.outer
        if owner is None:
            return self.context.localize(tensor)
        if tensor.op.type == "Const":
            with inside(self.context):
                return constant(tensor.op.attrs["value"].array, tensor.dtype)
        if owner is self:
            return self.replay(tensor)
        return self.context.localize(owner.pop(owner.push(tensor), tensor))

    # Zeros, for the gradient of a tensor that had no effect

    def zeros_for(self, tensor: Tensor) -> Tensor:
        """Zeros like a tensor of the forward loop."""
        op, dtype = tensor.op, terms.gradient_dtype(tensor)
        branch = op._control_flow_context if contexts.is_branch_entry(op) else None
        if tensor.dtype is dtypes.resource:
            zeros = terms.zeros_for(op.inputs[0] if branch else tensor)
        elif dims.is_known(tensor.dims):
            zeros = constant(0, dtype, tensor.dims)
        elif not branch:
            return filling.zeros(self.shape_of(tensor), dtype)
        else:  # this side of the Switch is live when the branch is not
            with inside(branch.outer):
                shape = terms.gradient_shape(
                    nodes.switch_beside(op.inputs[0], branch.pred)[1 - branch.branch]
                )
            stack = self.push(shape, unguarded=True)
            return filling.zeros(self.pop(stack, shape, (branch.pred, 1 - branch.branch)), dtype)
        return nodes.switch_beside(zeros, branch.pred)[1 - branch.branch] if branch else zeros

    def shape_of(self, tensor: Tensor) -> Tensor:
        """The shape that a tensor of the forward loop had."""
        with inside(home(tensor.op)):
            shape = terms.gradient_shape(tensor)
        return self.replay(shape)

    def zeros_outside(self, tensor: Tensor, dtype: DType) -> Tensor:
        """Zeros like a tensor that enters or leaves the forward loop."""
        shape = self.outer.shape_of(tensor) if self.outer else terms.gradient_shape(tensor, optimize=False)
        return filling.zeros(shape, dtype)

    def zeros_for_exit(self, result: Tensor) -> Tensor:
        with inside(self.outer.context if self.outer else self.caller):
            if dims.is_known(result.dims) and result.dtype.kind != "h":
                return filling.zeros(result.dims, result.dtype.base_dtype)
            if self.outer and result.dtype is not dtypes.variant:
                return self.zeros_outside(result, terms.gradient_dtype(result))
            return terms.zeros_for(result)

    # Gradients that go round the backward loop

    def close_cycle(self, switch: Operation, gradient: Gradient) -> None:
        """Hand the gradient of a loop variable to the next backward iteration."""
        merged = self.merges.pop(switch)
        if isinstance(merged, IndexedSlices):
            gradient = nodes.as_slices(gradient)
        parts = (
            carried.parts(gradient) if isinstance(merged, IndexedSlices) else [convert_to_tensor(gradient)]
        )
        for target, part in zip(carried.parts(merged), parts):
            target.op._update_input(1, nodes.next_iteration(part))

    def finish(self) -> None:
        """A variable that the body does not use has a zero gradient before the last iteration."""
        for switch, merged in list(self.merges.items()):
            first = carried.parts(merged)[0].op.inputs[0]
            with inside(self.context if dims.is_known(first.dims) else self.context.outer):
                if dims.is_known(first.dims):
                    zeros = constant(0, first.dtype, first.dims)
                else:
                    zeros = filling.zeros(
                        terms.gradient_shape(first.op.inputs[0], optimize=False), first.dtype
                    )
            with inside(self.context):
                if isinstance(merged, IndexedSlices):
                    self.close_cycle(switch, merged._from_components([zeros, *carried.parts(merged)[1:]]))
                else:
                    self.close_cycle(switch, zeros)

    def accumulate(self, invariant: Tensor, gradient: Gradient) -> Gradient:
        """The sum over all iterations of the gradient of a tensor that each of them uses."""
        if isinstance(gradient, IndexedSlices):
            return self._accumulate_slices(invariant, gradient)
        with inside(self.context.outer):
            if gradient.dtype is dtypes.variant:
                zeros = terms.zeros_for(invariant)
            elif dims.is_known(gradient.dims):
                zeros = constant(0, gradient.dtype, gradient.dims, name="b_acc")
            else:
                zeros = self.zeros_outside(invariant, gradient.dtype)
        total = LoopVariables(self.context, [zeros], "b_acc")
        total.merge("b_acc")
        so_far = total.switch()[0]
        is_list = gradient.dtype is dtypes.variant
        total.repeat([arithmetic.add_n([so_far, gradient]) if is_list else arithmetic.add(so_far, gradient)])
        return total.exit()[0]

    def _accumulate_slices(self, invariant: Tensor, slices: IndexedSlices) -> IndexedSlices:
        """Slices add up by being joined. The sum starts as one row of zeros."""
        values, shape = slices.values, slices.dense_shape
        with inside(self.context.outer):
            if dims.is_known(values.dims):
                row = constant(0, values.dtype, (1, *values.dims[1:]), name="b_acc")
            else:
                row_shape = terms.gradient_shape(invariant)[1:]
                row = filling.zeros(joining.concat([[1], row_shape], 0), values.dtype)
            initial = [constant([0], slices.indices.dtype), row]
            if shape is not None and dims.is_known(shape.dims):
                initial.append(constant(0, shape.dtype, shape.dims))
            elif shape is not None:
                initial.append(
                    filling.zeros_like(terms.gradient_shape(invariant, False), shape.dtype, optimize=False)
                )
        growing: list[Dims] = [(None,), row.dims and (None, *row.dims[1:])]
        total = LoopVariables(self.context, initial, "b_acc", [*growing, None])
        total.merge("b_acc")
        so_far = total.switch()
        following = [joining.concat([old, new], 0) for old, new in zip(so_far, [slices.indices, values])]
        total.repeat(following + [arithmetic.maximum(shape, old) for old in so_far[2:]])
        indices, values, *rest = total.exit()
        return IndexedSlices(values, indices, *rest)


def _trigger(loop: WhileContext, step: Operation, name: str) -> Operation:
    with loop.verbatim():
        trigger = nodes.ControlTrigger(name)
    step._add_control_input(trigger)
    return trigger


def _invariant_behind(tensor: Tensor) -> Operation | None:
    op = tensor.op
    while op.type in _PASSES_ON:
        op = op.inputs[0].op
    return op if nodes.is_invariant(op) else None
