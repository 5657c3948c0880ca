"""Compiles an element-wise op from its own kernel, whether that is the reference or a patch."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import Formula
from tensorglass.graph import registry
from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import flattened, grouped, keywords_for, parameter_names
from tensorglass.jit.tuned.indices import demand_all
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.trace import Stuck, Trace, cell_in, compact
from tensorglass.runtime.nodes import Node

# Constants are arguments of compiled code, so that one kernel serves them all. These inputs are built in
# instead, because knowing them saves most of the work: x ** 2 is one multiplication.
_BUILT_IN_INPUTS = {"Pow": 1}


def formula_op(definition: OpDef) -> OpDef | None:
    """The element-wise op that says what this one computes: itself, or the update that it applies."""
    if definition.elementwise:
        return definition
    dense = definition.variant_of
    if dense and dense.elementwise and dense.writes and definition.kernel is definition.reference:
        return dense if len(dense.signature.inputs) == len(definition.signature.inputs) else None
    return None


def formula_of(
    definition: OpDef,
    attrs: dict[str, Any],
    dtypes: list[np.dtype],
    built_in: dict[int, Any],
    can_fail: bool = False,
) -> Formula:
    """Traces an op's current kernel, for flat inputs of these dtypes. Raises `Untraceable`.

    With `can_fail`, the conditions that the kernel demands come after its results.
    """
    signature = definition.signature
    if "context" in parameter_names(definition.kernel)[1]:
        raise tracer.Untraceable("it keeps state")

    def call(*inputs: tracer.Tracer) -> list[Any]:
        recording = inputs[0].recording
        values = [recording.lift(built_in[i], x.dtype) if i in built_in else x for i, x in enumerate(inputs)]
        arguments = grouped(signature.inputs, values, attrs)
        results = flattened(
            signature.outputs, definition.kernel(*arguments, **keywords_for(definition.kernel, attrs))
        )
        outputs = zip(results, signature.output_dtypes(attrs), strict=True)
        return [recording.lift(x, dtype.numpy) for x, dtype in outputs] + (
            recording.take_demands() if can_fail else []
        )

    return tracer.trace(call, dtypes)


@functools.lru_cache(maxsize=2048)
def _lowered(definition: OpDef, _version: int, attrs: tuple, dtypes: tuple, built_in: tuple) -> Formula | str:
    """The lowered formula, or the reason why there is none."""
    try:
        can_fail = not definition.writes  # An update would be over before it was refused.
        return lowering.lower(formula_of(definition, dict(attrs), list(dtypes), dict(built_in), can_fail))
    except tracer.Untraceable as reason:
        return f"its kernel cannot be traced: {reason}"


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def apply(trace: Trace, node: Node, definition: OpDef, inputs: list[Any]) -> list[View]:
    """Adds the sweep that computes a node. Raises `Stuck`."""
    signature = definition.signature
    operands = [trace.view(value) for value in inputs]
    attrs = tuple(
        (name, _hashable(node.attrs.get(name, signature.defaults.get(name)))) for name in signature.attrs
    )
    number = _BUILT_IN_INPUTS.get(node.type)
    is_built_in = (
        number is not None and type(inputs[number]) is np.ndarray and compact(inputs[number]).size == 1
    )
    built_in = ((number, inputs[number].flat[0]),) if number and is_built_in else ()
    formula = _lowered(definition, registry.version, attrs, tuple(x.dtype for x in operands), built_in)
    if isinstance(formula, str):
        raise Stuck(formula)
    if any(arg.form == "Scalar" and operand.ndim for arg, operand in zip(signature.inputs, operands)):
        raise Stuck("an input is not a scalar")
    arrays = [operand for arg, operand in zip(signature.inputs, operands) if arg.form != "Scalar"]
    if definition.writes and len({(array.shape, array.dtype) for array in arrays}) > 1:
        raise Stuck("its inputs differ in shape or dtype")
    if any(not (definition.writes and cell_in(inputs[number])) for number, _ in formula.updates):
        raise Stuck("its kernel overwrites an input that is not a variable")
    results = trace.program.evaluate(formula, operands)
    while not definition.writes and len(results) > len(node.dtypes):
        demand_all(trace.program, results.pop())
    return results
