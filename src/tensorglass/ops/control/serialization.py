"""Control flow contexts in a meta graph, where they let an imported branch or loop be differentiated."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tensorglass import proto
from tensorglass.graph import defaults
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.control.contexts import CondContext, ControlFlowContext, WhileContext, inside


def to_proto(context: ControlFlowContext, export_scope: str | None) -> Any:
    """A CondContextDef or a WhileContextDef; None if the context is outside the scope."""
    prefix = export_scope.rstrip("/") + "/" if export_scope else ""
    if not context.name.startswith(prefix):
        return None

    def name(item: Tensor | ControlFlowContext | None) -> str:
        return "" if item is None else item.name.removeprefix(prefix)

    if isinstance(context, WhileContext):
        message = proto.WhileContextDef(
            parallel_iterations=context.parallel_iterations,
            back_prop=context.back_prop,
            swap_memory=context.swap_memory,
            pivot_name=name(context.condition),
            pivot_for_pred_name=name(context.condition_pivot),
            pivot_for_body_name=name(context.pivot),
            loop_exit_names=map(name, context.exits),
            loop_enter_names=map(name, context.enters),
            maximum_iterations_name=name(context.maximum_iterations),
        )
    else:
        assert isinstance(context, CondContext)
        message = proto.CondContextDef(
            pred_name=name(context.pred), pivot_name=name(context.pivot), branch=context.branch
        )
    message.context_name = name(context)
    message.values_def.values.extend(sorted(map(name, {*_tensors_in(context), *context.imports})))
    message.values_def.external_values.update({name(k): name(v) for k, v in context.imports.items()})
    for inner in context.nested:
        if inner_message := to_proto(inner, export_scope):
            message.nested_contexts.add(
                **{"while_ctxt" if isinstance(inner, WhileContext) else "cond_ctxt": inner_message}
            )
    return message


def _tensors_in(context: ControlFlowContext) -> Iterator[Tensor]:
    yield from (output for op in context.ops for output in op.outputs)
    for inner in context.nested:
        yield from _tensors_in(inner)


def from_proto(message: Any, import_scope: str | None) -> ControlFlowContext:
    """Rebuild a context around nodes that are already in the default graph."""
    graph = defaults.get_default_graph()
    prefix = import_scope.rstrip("/") + "/" if import_scope else ""

    def tensor(name: str) -> Tensor:
        return graph.get_tensor_by_name(prefix + name)

    name = prefix + message.context_name
    context: ControlFlowContext
    if isinstance(message, proto.WhileContextDef):
        context = loop = WhileContext(
            name, message.parallel_iterations, message.back_prop, message.swap_memory
        )
        loop.condition, loop.pivot = tensor(message.pivot_name), tensor(message.pivot_for_body_name)
        loop.condition_pivot = tensor(message.pivot_for_pred_name)
        loop.enters = list(map(tensor, message.loop_enter_names))
        loop.exits = list(map(tensor, message.loop_exit_names))
        if message.maximum_iterations_name:
            loop.maximum_iterations = tensor(message.maximum_iterations_name)
        outside = {entered.op.inputs[0].op for entered in loop.enters}
    else:
        context = CondContext(name, tensor(message.pred_name), tensor(message.pivot_name), message.branch)
        outside = set()

    # TensorFlow lists some tensors from outside among the values, and some stand-ins as their own sources.
    external = {tensor(key): tensor(value) for key, value in message.values_def.external_values.items()}
    context.imports.update({source: local for source, local in external.items() if source is not local})
    outside.update(source.op for source in external)
    members = {tensor(value).op for value in message.values_def.values} - outside
    members.update(local.op for source, local in context.imports.items() if source is not local)
    for op in sorted(members, key=lambda op: op._id):
        context.claim(op)
    with inside(context):
        for nested in message.nested_contexts:
            from_proto(getattr(nested, nested.WhichOneof("ctxt")), import_scope)
    return context
