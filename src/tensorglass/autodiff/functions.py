"""Gradients of library functions, and of the ops that call them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass.autodiff import terms
from tensorglass.autodiff.walk import BackwardWalk
from tensorglass.graph import attrs, errors, function_defs, registry
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.functions import Body, Function, FunctionGraph
from tensorglass.graph.graph import Graph
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.control import calls


def body_of(reference: FunctionRef, graph: Graph) -> Body:
    """What a `func` attr stands for: a library function, the gradient of one, or a single op."""
    if reference.name in graph.functions:
        return graph.functions[reference.name].body(reference.attrs)
    if reference.name == "SymbolicGradient":
        forward = dict(reference.attrs)["f"]
        if own := getattr(graph.functions.get(forward.name), "gradient_name", ""):
            return body_of(FunctionRef(own, forward.attrs), graph)
        return _gradient_body(body_of(forward, graph))
    if reference.name not in registry.all_ops():
        raise errors.NotFoundError.because(f"the graph has no function named '{reference.name}'")
    return _body_of_op(registry.lookup(reference.name), dict(reference.attrs), graph)


def _body_of_op(definition: registry.OpDef, given: dict[str, Any], outer: Graph) -> Body:
    values = attrs.read_all(definition, {name: attrs.to_proto(value, None) for name, value in given.items()})
    graph = FunctionGraph()
    graph.functions.update(outer.functions)
    inputs = [graph.add_input(dtype) for dtype in definition.signature.input_dtypes(values)]
    return Body(graph, inputs, graph.build(definition, definition.name, inputs, values).outputs)


def _gradient_body(forward: Body) -> Body:
    """From a function's inputs and its outputs' gradients to its inputs' gradients. It runs it again."""
    graph = FunctionGraph()
    graph.functions.update(forward.graph.functions)
    copy = function_defs.write(forward.graph, forward.inputs, forward.outputs, ())
    with graph.as_default():
        xs, ys, _ = function_defs.read(copy, {}, graph)
        weights = [graph.add_input(terms.gradient_dtype(y), name="gradient") for y in ys]
        walk = BackwardWalk(colocate=False, gate=False, aggregation_method=None)
        for y, weight in zip(ys, weights):
            walk.send(y, weight)
        with graph.name_scope("gradients"):
            walk.run([y.op for y in ys], [x.op for x in xs], ())
            found = [walk.result(x) for x in xs]
            outputs = [terms.zeros_for(x) if g is None else convert_to_tensor(g) for x, g in zip(xs, found)]
    return Body(graph, [*xs, *weights], outputs)


def _backward(reference: FunctionRef) -> FunctionRef:
    return FunctionRef("SymbolicGradient", (("f", reference),))


def _in_library(reference: FunctionRef, graph: Graph) -> FunctionRef:
    function = Function.of(body_of(reference, graph), "gradient")
    function.add_to_graph(graph)
    return function.reference


def _backward_arguments(
    op: Operation, inputs: Sequence[Tensor], grads: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """What a function's gradient takes, and the types of what it gives."""
    grads = [terms.zeros_for(y) if grad is None else grad for y, grad in zip(op.outputs, grads)]
    return [*inputs, *grads], [terms.gradient_dtype(x) for x in inputs]


def _where_differentiable(inputs: Sequence[Tensor], grads: Sequence[Tensor]) -> list[Tensor | None]:
    return [grad if terms.is_differentiable(x) else None for x, grad in zip(inputs, grads)]


@calls.PartitionedCall.gradient
@calls.StatefulPartitionedCall.gradient
def _call_gradient(op: Operation, *grads: Any) -> Any:
    function = calls.library().get(op.attrs["f"].name)
    if function and function.python_gradient:
        return function.python_gradient(op, *grads)
    results = calls.SymbolicGradient(*_backward_arguments(op, op.inputs, grads), op.attrs["f"])
    return _where_differentiable(op.inputs, results)


@calls.SymbolicGradient.gradient
def _second_gradient(op: Operation, *grads: Any) -> Any:
    results = calls.SymbolicGradient(*_backward_arguments(op, op.inputs, grads), _backward(op.attrs["f"]))
    return _where_differentiable(op.inputs, results)


@calls.If.gradient
@calls.StatelessIf.gradient
def _if_gradient(op: Operation, *grads: Any) -> Any:
    condition, *inputs = op.inputs
    branches = [_in_library(_backward(op.attrs[name]), op.graph) for name in ("then_branch", "else_branch")]
    return [
        None,
        *_where_differentiable(
            inputs, calls.If(condition, *_backward_arguments(op, inputs, grads), *branches)
        ),
    ]


@calls.Case.gradient
@calls.StatelessCase.gradient
def _case_gradient(op: Operation, *grads: Any) -> Any:
    index, *inputs = op.inputs
    branches = [_in_library(_backward(branch), op.graph) for branch in op.attrs["branches"]]
    return [
        None,
        *_where_differentiable(inputs, calls.Case(index, *_backward_arguments(op, inputs, grads), branches)),
    ]
