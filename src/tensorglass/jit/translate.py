"""Writes the LLVM IR for the terms of a lowered formula."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tensorglass.expr.formula import Formula, Term
from tensorglass.expr.lowering import LIBRARY
from tensorglass.jit.builder import Builder
from tensorglass.jit.values import Value

_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "floor_divide": operator.floordiv, "fmod": operator.mod, "negative": operator.neg,
    "less": operator.lt, "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
    "equal": operator.eq, "not_equal": operator.ne, "invert": operator.invert,
    "bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor,
    "left_shift": operator.lshift, "right_shift": operator.rshift,
}  # fmt: skip
_INTRINSICS = {
    "absolute": "fabs",
    **{name: name for name in ("sqrt", "floor", "ceil", "rint", "trunc", "fma")},
}


def write_term(k: Builder, terms: Sequence[Term], position: int, value_of: Callable[[int], Value]) -> Value:
    """The value of one term. `value_of` gives the value of another term, writing it first if need be."""
    term = terms[position]
    if term.op == "rarely":
        return _write_rarely(k, terms, term, value_of)
    operands = [value_of(i) for i in term.operands]
    if term.op in _OPERATORS:
        return _OPERATORS[term.op](*operands)
    if term.op in _INTRINSICS:
        return k.intrinsic(_INTRINSICS[term.op], *operands)
    match term.op:
        case "constant":
            return k.constant(term.number, term.dtype)
        case "where":
            return k.select(*operands)
        case "cast":
            return operands[0].astype(term.dtype)
        case "bitcast":
            return operands[0].bitcast(term.dtype)
    return _call_library(k, term, operands)


def _call_library(k: Builder, term: Term, operands: Sequence[Value]) -> Value:
    """The C library takes scalars, so a vector goes through it lane by lane."""
    function = LIBRARY[term.op] + ("f" if term.dtype.itemsize == 4 else "")
    operands = k.matched(*operands)
    if operands[0].lanes == 1:
        return k.call(function, term.dtype, *operands)
    result = k.variable(operands[0])
    for lane in k.range(operands[0].lanes):
        scalar = k.call(function, term.dtype, *(operand.lane(lane) for operand in operands))
        result.value = result.value.with_lane(lane, scalar)
    return result.value


def _write_rarely(k: Builder, terms: Sequence[Term], term: Term, value_of: Callable[[int], Value]) -> Value:
    condition, exact, estimate = (
        value_of(term.operands[0]),
        terms[term.operands[1]],
        value_of(term.operands[2]),
    )
    arguments = [value_of(i) for i in exact.operands]
    result = k.variable(estimate)
    with k.when(condition.any(), rarely=True):
        result.value = k.select(condition, _call_library(k, exact, arguments), estimate)
    return result.value


def needs(terms: Sequence[Term], position: int) -> tuple[int, ...]:
    """The terms that must be written before this one. "rarely" writes its library call itself."""
    term = terms[position]
    if term.op == "rarely":
        condition, exact, estimate = term.operands
        return (condition, *terms[exact].operands, estimate)
    return term.operands


def evaluate(k: Builder, formula: Formula, inputs: Sequence[Value] | Mapping[int, Value]) -> list[Value]:
    """Writes a whole lowered formula, and gives its results."""
    wanted = set(formula.results)
    for position in reversed(range(len(formula.terms))):
        if position in wanted:
            wanted.update(needs(formula.terms, position))
    values: dict[int, Value] = {}
    for position in sorted(wanted):
        term = formula.terms[position]
        is_input = term.op == "input"
        values[position] = (
            inputs[term.detail] if is_input else write_term(k, formula.terms, position, values.__getitem__)
        )
    return [values[position] for position in formula.results]
