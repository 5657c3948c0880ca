"""The formulas that become PTX: of element-wise ops, optimizers and random ops, and of chains of ops."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.expr.formula import Formula
from tensorglass.graph import registry
from tensorglass.graph.registry import OpDef
from tensorglass.ops.random import philox
from tensorglass.runtime.compiled import elementwise
from tensorglass.runtime.nodes import Edge, Node

DISTRIBUTIONS = {"RandomUniform": philox.uniform, "RandomStandardNormal": philox.normal}


def formula_op(definition: OpDef) -> OpDef | None:
    """The element-wise op that says what this one computes: itself, or the update that it applies."""
    if definition.elementwise:
        return definition
    dense = definition.variant_of
    if dense is None or definition.kernel is not definition.reference or not dense.writes:
        return None
    return formula_op(dense)


def formula_of(definition: OpDef, attrs: Mapping[str, Any]) -> Formula:
    """The lowered formula of an element-wise op's current kernel. Raises `Untraceable`."""
    signature = definition.signature
    values = [attrs.get(name, signature.defaults.get(name)) for name in signature.attrs]
    return _traced(definition, registry.version, *[tuple(v) if isinstance(v, list) else v for v in values])


@functools.lru_cache(maxsize=2048)
def _traced(definition: OpDef, _version: int, *values: Any) -> Formula:
    attrs = dict(zip(definition.signature.attrs, values))
    types = definition.signature.input_dtypes(attrs)
    formula = lowering.lower(elementwise.formula_of(definition, attrs, [dtype.numpy for dtype in types], {}))
    if not all(types[number].is_ref for number, _ in formula.updates):
        raise tracer.Untraceable("it overwrites an input that is not a variable")
    return Formula.of(formula.terms, (), formula.updates) if definition.writes else formula


def chained(nodes: Sequence[Node], leaves: Sequence[Edge]) -> Formula:
    """One formula for the last of some element-wise nodes, each of which uses `leaves` and earlier nodes."""
    recording = tracer.Recording()
    values = {edge: recording.record("input", edge.dtype.numpy, detail=i) for i, edge in enumerate(leaves)}
    for node in nodes:
        formula = formula_of(node.definition, node.attrs)
        terms: list[tracer.Tracer] = []
        for op, dtype, operands, detail in formula.terms:
            if op == "input":
                terms.append(values[node.inputs[detail]])
            else:
                terms.append(recording.record(op, dtype, [terms[i] for i in operands], detail))
        values |= zip(node.outputs, [terms[position] for position in formula.results])
    return Formula.of(recording.terms, [values[edge].position for edge in nodes[-1].outputs])


@functools.cache
def samples(distribution: philox.Distribution, dtype: np.dtype) -> Formula:
    """From a stream's key, its counter's halves and an offset, all uint64, to the samples of that block."""

    def block(key: Any, low: Any, high: Any, offset: Any) -> Any:
        low, high = low + offset, high + (low + offset < low)
        halves = [(x.astype(np.uint32), (x >> 32).astype(np.uint32)) for x in (low, high, key)]
        return distribution(philox.philox(halves[0] + halves[1], halves[2]), dtype)

    return lowering.lower(tracer.trace(block, [np.dtype(np.uint64)] * 4))
