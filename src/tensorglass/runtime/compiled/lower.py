"""Decides what becomes of each node in a trace. The first of these that applies is used:

1. arithmetic on elastic sizes (`size_tensors.py`);
2. a rule of its own, for ops on variables, containers and shapes (`rules/`);
3. folding, if its inputs are all constants;
4. a tuned kernel (`jit/tuned/`), or a rule written in the same way (`rules/`);
5. its own kernel, traced, if that is element-wise or one of the `composites.py`;
6. a call back to its NumPy kernel, if its shape rule can tell what that will return.

Otherwise tracing is stuck, and the interpreter runs the node. That is also how errors are raised: any input
that a rule does not like is left to the reference kernel, which words the message.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorglass.expr.formula import DTYPES
from tensorglass.graph.binding import bind, dereferenced
from tensorglass.graph.signature import flattened, grouped, keywords_for
from tensorglass.graph.state import Context, Host
from tensorglass.jit.program import Program
from tensorglass.jit.steps import Call
from tensorglass.jit.tuned.registry import Tuned, all_tuned
from tensorglass.jit.views import View
from tensorglass.runtime.compiled import callbacks, composites, elementwise, rules, size_tensors
from tensorglass.runtime.compiled.trace import SizeTensor, Stuck, Trace, cell_in, compact
from tensorglass.runtime.nodes import Node

# How a node was dealt with, for the log.
FOLDED, RULE, FORMULA, TUNED, CALLBACK, ROLLED = "folded", "rule", "formula", "tuned", "callback", "rolled"


@functools.cache
def wants_contents(function: Tuned, count: int) -> list[bool]:
    """For each input, whether the function takes it as an `np.ndarray` that is known while compiling."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    wanted = [parameter.annotation in ("np.ndarray", np.ndarray) for parameter in parameters]
    return wanted + [False] * (count - len(wanted))


def _blank_if_floats(program: Program, value: Any) -> Any:
    """The error about a bad index needs only the shape of the data, which can then be fused away."""
    is_floats = type(value) is View and value.dtype.kind == "f"
    return program.constant(0, value.dtype).broadcast_to(value.shape) if is_floats else value


class Lowering:
    """What can be settled about a node once, however many times it is traced."""

    def __init__(self, node: Node, host: Host) -> None:
        definition = node.definition
        self.node, self.context = node, Context(host, node.name, node.attrs)
        self.is_patched = definition.is_patched
        self.rule = None if self.is_patched else rules.all_rules().get(node.type)
        self.tuned = None if self.is_patched else all_tuned().get(node.type)
        self.formula_op = None if self.tuned else elementwise.formula_op(definition)
        self.is_composite = node.type in composites.OPS and not self.is_patched
        self.is_pure = not definition.stateful and not self.is_patched
        self.has_plain_outputs = all(dtype.numpy in DTYPES for dtype in node.dtypes)
        self.can_call_back = self.is_pure or ("seed2" in definition.signature.attrs and not self.is_patched)
        has_way = self.formula_op or self.tuned or self.can_call_back
        self.is_hopeless = not self.rule and not (
            has_way and (self.has_plain_outputs or node.type == "Const")
        )

    @functools.cached_property
    def kernel(self) -> Callable[..., Any]:
        return bind(self.node.definition, self.node.attrs, self.context)

    def call_unbound(self, inputs: list[Any], **attrs: Any) -> list[Any]:
        """The kernel's flat outputs as it returns them, for inputs that need not be arrays of its dtypes."""
        kernel, signature = self.node.definition.kernel, self.node.definition.signature
        attrs = self.node.attrs | attrs
        results = kernel(*grouped(signature.inputs, inputs, attrs), **keywords_for(kernel, attrs))
        return flattened(signature.outputs, results)

    def trace(self, trace: Trace, inputs: list[Any]) -> list[Any]:
        """Adds the node's steps to the program, and gives its outputs. Raises `Stuck`."""
        node = self.node
        trace.program.origins = (node,)
        inputs = [trace.simplified(value) for value in inputs]
        if trace.givens and (outputs := size_tensors.fold(trace, self, inputs)):
            how = FOLDED
        elif self.rule:
            how, outputs = RULE, self.rule(trace, self, *inputs)
        else:
            how, outputs = self._by_kind(trace, inputs)
        if self.is_pure and how != FOLDED:
            trace.remember_recipes(node, self.kernel, [*map(dereferenced, inputs)], outputs)
        trace.log.append((node, how, outputs))
        return outputs

    def _by_kind(self, trace: Trace, inputs: list[Any]) -> tuple[str, list[Any]]:
        node = self.node
        are_constants = (
            type(x) is np.ndarray and edge.dtype.kind != "h" for x, edge in zip(inputs, node.inputs)
        )
        # Tiling a constant is better left as a view.
        if self.is_pure and all(are_constants) and not (node.type == "Tile" and self.has_plain_outputs):
            return FOLDED, self._fold(inputs)
        if not self.has_plain_outputs:
            raise Stuck("its result is of a type that only NumPy handles")
        if node.definition.writes and (node.attrs.get("use_locking") or node.inputs[0].dtype.kind == "h"):
            trace.locked.update(filter(None, [cell_in(inputs[0])]))
        reason = "it has no compiled form"
        if self.formula_op:
            try:
                with self.explaining_failures(trace, inputs):
                    results = elementwise.apply(trace, node, self.formula_op, inputs)
                return FORMULA, self._as_outputs(trace, inputs, results)
            except Stuck as stuck:
                reason = str(stuck)
        if self.is_composite and (outputs := composites.traced(trace, self, inputs)):
            return FORMULA, self._as_outputs(trace, inputs, outputs)
        if self.tuned and (outputs := self._call_tuned(trace, self.tuned, inputs)) is not None:
            return TUNED, self._as_outputs(trace, inputs, outputs)
        if (
            self.can_call_back
            and (outputs := callbacks.call_back(trace, node, self.kernel, inputs)) is not None
        ):
            return CALLBACK, outputs
        # Sizes and axes come as small integers, after the data. Knowing those may be enough.
        askable = [
            type(x) is View and trace.can_ask(x) and (i > 0 or not x.ndim) for i, x in enumerate(inputs)
        ]
        if self.can_call_back and any(askable):
            return self._by_kind(trace, [trace.known(x) if ask else x for x, ask in zip(inputs, askable)])
        raise Stuck("it is patched" if self.is_patched and not self.formula_op else reason)

    def _fold(self, inputs: list[np.ndarray]) -> list[Any]:
        if self.node.definition.elementwise and any(0 in value.strides for value in inputs):
            shape = np.broadcast_shapes(*(value.shape for value in inputs))
            return [np.broadcast_to(output, shape) for output in self.kernel(*map(compact, inputs))]
        return list(self.kernel(*inputs))

    def _as_outputs(self, trace: Trace, inputs: list[Any], results: list[View]) -> list[Any]:
        """An op that updates a reference variable gives that variable. No other result may alias one."""
        return [
            inputs[0] if dtype.is_ref else trace.snapshot(x) for dtype, x in zip(self.node.dtypes, results)
        ]

    @contextlib.contextmanager
    def explaining_failures(self, trace: Trace, inputs: list[Any]) -> Iterator[None]:
        """Keeps the op's inputs alive for calls that can fail: its kernel needs them to word the error."""
        first = len(trace.program.steps)
        yield
        for step in trace.program.steps[first:]:
            if isinstance(step, Call) and step.kernel.can_fail:
                operands = [trace.view(x) if cell_in(x) or type(x) is SizeTensor else x for x in inputs]
                if all(view.dtype.kind in "iu" for view in step.reads):
                    operands = [_blank_if_floats(trace.program, value) for value in operands]
                step.reads = [*step.reads, *(value for value in operands if type(value) is View)]
                trace.explanations[step] = self.node, operands

    def _call_tuned(self, trace: Trace, tuned: Tuned, inputs: list[Any]) -> list[View] | None:
        node, program = self.node, trace.program
        signature = node.definition.signature
        groups = grouped(signature.inputs, inputs, node.attrs)
        arguments: list[Any] = [
            trace.known(group)
            if is_known
            else [*map(trace.view, group)]
            if arg.is_list
            else trace.view(group)
            for arg, group, is_known in zip(
                signature.inputs, groups, wants_contents(tuned, len(signature.inputs))
            )
        ]
        if any(arg.form == "Scalar" and value.ndim for arg, value in zip(signature.inputs, arguments)):
            return None
        with self.explaining_failures(trace, inputs):
            result = tuned(
                program,
                *arguments,
                **keywords_for(tuned, node.attrs, attrs=node.attrs, definition=node.definition),
            )
        if result is None:
            return None
        if isinstance(result, View):
            return [result]
        return (
            list(result) if all(isinstance(x, View) for x in result) else flattened(signature.outputs, result)
        )
