"""Shows what the compiler made: the steps of a stretch, and the code for an op."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorglass.expr import lowering, tracer
from tensorglass.graph import dtypes
from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import keywords_for
from tensorglass.jit import epilogue
from tensorglass.jit.kernel import Kernel
from tensorglass.jit.program import Program
from tensorglass.jit.steps import Call, Callback, Finished, Repeat
from tensorglass.jit.tuned.registry import all_tuned
from tensorglass.jit.views import View
from tensorglass.runtime.compiled import elementwise, lower, rules
from tensorglass.runtime.compiled.rules import free, random
from tensorglass.runtime.compiled.stretch import Stretch
from tensorglass.runtime.description import StepDescription
from tensorglass.runtime.gpu import listing as gpu_listing
from tensorglass.runtime.nodes import EXITS, Node
from tensorglass.runtime.rewrite import Rewrite


def describe_step(step: Finished) -> StepDescription:
    """A compiled step. It is named for the last of its ops."""
    nodes: list[Node] = list(dict.fromkeys(step.origins))
    types = ", ".join(f"{n} {name}" if n > 1 else name for name, n in Counter(x.type for x in nodes).items())
    if isinstance(step, Callback):
        kind, how = "numpy", "called between two tapes"
    elif isinstance(step, Repeat):
        kind, how = "fused", "in the turns of a loop"
    else:
        names = ", ".join(kernel.name for kernel in step.kernels)
        kind, how = "fused" if names == "fused_loop" else "tuned", f"as {names}"
    detail = f"{types} {how} -> {', '.join(map(repr, step.writes))}".removesuffix(" -> ")
    return StepDescription(nodes[-1].name, kind, [node.name for node in nodes], detail, nodes[-1].device)


def _optimisations(stretch: Stretch) -> Iterator[tuple[str, Node]]:
    for node, how, outputs in stretch.log:
        rule = rules.all_rules().get(node.type) if how == lower.RULE else None
        if node.type in EXITS:
            yield "roll_loops" if how == lower.ROLLED else "unroll_loops", node
        elif (how == lower.FOLDED and node.inputs) or rule is free.fold_shape:
            yield "fold_shapes", node
        elif rule is free.view_instead_of_copy:
            yield "fold_shapes" if type(outputs[0]) is np.ndarray else "view_instead_of_copy", node
        elif node.type == "ReadVariableOp" and outputs[0].storage in stretch.elided:
            yield "elide_snapshots", node
    for name, nodes in stretch.rewritten.items():
        yield from ((name, node) for node in nodes)
    for step in stretch.executable.flat_steps:
        if len(set(step.origins)) > 1:
            yield from (("fuse", node) for node in step.origins)
        if any(view.storage in stretch.variables for view in step.writes):
            yield from (("update_in_place", node) for node in step.origins if node.definition.writes)


def rewrites_in(stretches: list[Stretch]) -> list[Rewrite]:
    """What compiling did that the graph's own rewrites could not, since it needed the shapes of a run."""
    names: dict[str, dict[str, None]] = {}
    for stretch in stretches:
        for rule, node in _optimisations(stretch):
            names.setdefault(rule, {})[node.name] = None
    return [Rewrite(rule, list(nodes)) for rule, nodes in names.items()]


# Inputs and attrs to try a tuned kernel on, until it accepts some: a shape stands for float32, an array for
# itself.
_IMAGES, _FILTER, _MATRIX, _VECTOR = (8, 28, 28, 64), (3, 3, 64, 64), (256, 256), (64,)
_EXAMPLES: list[list[Any]] = [
    [_MATRIX] * 2,
    [_IMAGES, _FILTER],
    [_IMAGES, *[_VECTOR] * 4],
    [_IMAGES, _IMAGES, *[_VECTOR] * 4],
    [np.array(_IMAGES, np.int32), _FILTER, _IMAGES],
    [_IMAGES, np.array(_FILTER, np.int32), _IMAGES],
    [_IMAGES] * 3,
    [_MATRIX, np.ones(1, np.int32)],
    [_MATRIX, np.zeros(256, np.int32), np.int32(0)],
    [_MATRIX, np.zeros(256, np.int32), _MATRIX],
    [_IMAGES, np.ones((4, 2), np.int32)],
]
_EXAMPLE_ATTRS = {"strides": [1, 1, 1, 1], "ksize": [1, 3, 3, 1], "padding": "SAME"}


def _attrs_for(definition: OpDef) -> dict[str, Any]:
    attrs = definition.signature.attrs
    typical = {"type": dtypes.float32, "int": 2}
    return (
        {name: typical.get(attr.kind) for name, attr in attrs.items()}
        | _EXAMPLE_ATTRS
        | definition.signature.defaults
    )


def _trace_formula(program: Program, definition: OpDef) -> list[View]:
    signature, attrs = definition.signature, _attrs_for(definition)
    forms = [arg.form for arg in signature.inputs for _ in range(arg.count(attrs))]
    types = [dtype.numpy for dtype in signature.input_dtypes(attrs)]
    try:
        formula = lowering.lower(elementwise.formula_of(definition, attrs, types, {}))
    except tracer.Untraceable as reason:
        raise ValueError(f"{definition.name} runs as NumPy, because {reason}") from None
    operands = [
        program.bound(() if form == "Scalar" else _MATRIX, dtype) for form, dtype in zip(forms, types)
    ]
    return program.evaluate(formula, operands)


def _try_tuned(program: Program, definition: OpDef) -> list[View]:
    tuned, count = all_tuned()[definition.name], len(definition.signature.inputs)
    for example in _EXAMPLES:
        inputs = [
            x if is_known else program.bound(x, np.float32) if isinstance(x, tuple) else program.constant(x)
            for x, is_known in zip(example[:count], lower.wants_contents(tuned, count))
        ]
        try:
            attrs = _attrs_for(definition)
            result = tuned(program, *inputs, **keywords_for(tuned, attrs, attrs=attrs, definition=definition))
        except (TypeError, ValueError, AttributeError, IndexError):
            continue
        if result is not None:
            return [result] if isinstance(result, View) else list(result)
    raise ValueError(f"{definition.name} is compiled, but only for given inputs: run it under glass.explain")


def _kernels_of(definition: OpDef) -> list[Kernel]:
    program, formula_op = Program(), elementwise.formula_op(definition)
    rule = None if definition.is_patched else rules.all_rules().get(definition.name)
    if rule is random.draw:
        return [
            random.random_samples(
                random.DISTRIBUTIONS[definition.name], np.dtype(np.float32), epilogue.Code()
            )
        ]
    if rule:
        raise ValueError(f"{definition.name} is worked out while compiling, and leaves no code of its own")
    if formula_op:
        outputs = _trace_formula(program, formula_op)
    elif definition.name in all_tuned() and not definition.is_patched:
        outputs = _try_tuned(program, definition)
    else:
        raise ValueError(f"{definition.name} has no compiled form: it runs as NumPy")
    steps = program.finish([view.storage for view in outputs])
    return list(dict.fromkeys(kernel for step in steps if isinstance(step, Call) for kernel in step.kernels))


def generated_code(definition: OpDef, language: str) -> str:
    """The "llvm", "asm" or "ptx" text of an op's kernels, for typical float32 inputs. Raises ValueError."""
    if language == "ptx":
        return gpu_listing.ptx_of(definition, _attrs_for(definition))
    comment = ";" if language == "llvm" else "#"
    return "\n".join(
        f"{comment} {definition.name}: {kernel.name}, for {kernel.host.name}\n"
        + (kernel.source if language == "llvm" else kernel.assembly())
        for kernel in _kernels_of(definition)
    )
