"""`glass.where`: the chain from a name to an op's definition, kernel, compiled form and gradient."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

from tensorglass.glass.answer import OPS_IN_FULL, Answer, Hop
from tensorglass.glass.chains import names
from tensorglass.glass.chains.definitions import definition_of, ops_reached, unwrapped
from tensorglass.graph import registry
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor


def where(name: Any) -> Answer:
    """Where a name is computed. It may be a string, or a function, class, instance, tensor or op.

    The answer prints as a tree, and is false if the name is unknown.
    """
    value = names.resolve(name) if isinstance(name, str) else name
    if isinstance(value, (Tensor, Operation)):
        value = value.definition if isinstance(value, Operation) else value.op.definition
    value = unwrapped(value)
    query = name if isinstance(name, str) else getattr(value, "name", None) or getattr(value, "__name__", "")
    if value is None:
        return Answer(query, suggestions=names.nearest(query))
    if inspect.ismodule(value):
        return Answer(
            query, hops=[Hop("python", inspect.getfile(value), 1, symbol=value.__name__)], kind="module"
        )
    if isinstance(value, OpDef):
        return _answer(Answer(query, kind="op"), {value: []})
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        value = type(value)
    answer = Answer(query or value.__name__, hops=list(_hop("python", value)))
    return _answer(answer, ops_reached(value))


def _answer(answer: Answer, reached: dict[OpDef, list[Any]]) -> Answer:
    if reached:
        answer.hops += [hop for value in next(iter(reached.values()))[1:] for hop in _hop("python", value)]
    for definition in reached:
        answer.ops.append(definition.name)
        answer.hops += op_hops(definition)
    # Show the arithmetic: the kernel of the nearest op, or of the op whose formula that one shares.
    kernels = [hop for hop in answer.hops if hop.role == "kernel" and hop.op == answer.ops[0]]
    answer.excerpts = kernels[-1:] or answer.hops[:1]
    return answer


def op_hops(definition: OpDef) -> Iterator[Hop]:
    op = definition.name
    for hop in _hop("op", definition.reference, op):
        decorators = definition_of(definition.reference).syntax.decorator_list  # type: ignore[union-attr]
        hop.line, hop.end_line = decorators[0].lineno if decorators else hop.line, None
        yield hop
    if definition.infer is not None:
        yield from _hop("op", definition.infer, op, "shape rule")
    for owner in filter(None, [definition, definition.variant_of]):
        if owner.implemented or owner.is_patched:
            yield from _hop("kernel", current_kernel(owner), op, _kernel_note(owner, definition))
    if not definition.is_patched and (tuned := tuned_form(definition)) is not None:
        yield from _hop("functor", tuned, op, "compiled form")
    if gradient := registry.GRADIENTS.get(op):
        yield from _hop("gradient", gradient, op)


def tuned_form(definition: OpDef) -> Any:
    """The function that compiles an op, where that is not the kernel itself."""
    from tensorglass.jit.tuned.registry import all_tuned
    from tensorglass.runtime.compiled.rules import all_rules

    return all_rules().get(definition.name) or all_tuned().get(definition.name)


def counterparts(ops: list[str]) -> list[str]:
    """For the nearest of some ops of TensorFlow's, a line that says where our kernel is."""
    ours = [registry.OPS[name] for name in ops[:OPS_IN_FULL] if name in registry.all_ops()]
    hops = [
        hop
        for op in ours
        for hop in _hop("kernel", (op.variant_of or op).reference, op.name)
        if op.implemented
    ]
    return [f"In tensorglass, {hop.op} is one Python function: {hop.path}:{hop.line}" for hop in hops]


def current_kernel(definition: OpDef) -> Any:
    """The function that a person wrote: the user's own, while a patch is in force."""
    return getattr(definition.kernel, "patch", definition.kernel)


def _kernel_note(owner: OpDef, asked: OpDef) -> str:
    facts = {
        "patched": owner.kernel is not owner.reference,
        "the formula that it shares": owner is not asked,
        "NumPy, also traced into machine code": owner.elementwise,
        "NumPy": not owner.elementwise,
    }
    return "; ".join(fact for fact, holds in facts.items() if holds)


def _hop(role: str, value: Any, op: str | None = None, note: str | None = None) -> Iterator[Hop]:
    value = unwrapped(value)
    if (found := definition_of(value)) is not None:
        syntax = found.syntax
        yield Hop(
            role,
            found.path,
            syntax.lineno,
            op,
            symbol=value.__qualname__,
            end_line=syntax.end_lineno,
            note=note,
        )
