"""Python functions of elements, as the library functions that dataset ops call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.api.data import specs
from tensorglass.graph import defaults, dtypes, functions
from tensorglass.graph.attrs import FunctionRef
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor


class Traced:
    """A function, called once on placeholders. A plain tuple is passed as several arguments."""

    def __init__(self, function: Callable[..., Any], element_spec: Any, name: str) -> None:
        def on_tensors(*tensors: Tensor) -> list[Tensor]:
            element = specs.decode(element_spec, tensors)
            result = function(*element) if type(element) is tuple else function(element)
            try:
                result = specs.normalized(tuple(result) if isinstance(result, list) else result)
            except (TypeError, ValueError) as error:
                raise TypeError(
                    f"the function given to {name} returned something that is not tensors: {error}"
                ) from None
            self.result_spec = specs.spec_of(result)
            return specs.encode(result)

        self.name = name
        trace = functions.trace(on_tensors, specs.carriers(element_spec), f"Dataset_{name}")
        self.reference, self.captured = trace.function.reference, trace.captured

    def returning(self, dtype: dtypes.DType) -> Traced:
        """This function, once it is seen to return one scalar."""
        if self.result_spec not in (specs.TensorSpec((), dtype), specs.TensorSpec(None, dtype)):
            raise ValueError(f"the function given to {self.name} must return a {dtype.name} scalar")
        return self


def stable_reduction(
    function: Callable[..., Any],
    state_spec: Any,
    element_spec: Any,
    name: str,
    new_state: Callable[[Any], Any],
) -> tuple[Traced, Any]:
    """Trace a function of (state, element), forgetting sizes of the state until it keeps the rest."""
    while True:
        traced = Traced(function, (state_spec, element_spec), name)
        try:
            looser = specs.covering(state_spec, new_state(traced.result_spec))
        except ValueError as error:
            raise TypeError(
                f"the function given to {name} must return a state like the one it gets: {error}"
            ) from None
        if looser == state_spec:
            return traced, state_spec
        state_spec = looser


def self_contained(tensor: Tensor, finish: Callable[[Tensor], Tensor]) -> FunctionRef:
    """A function without inputs, which computes `tensor` with copies of all the ops that lead to it."""
    needed, pending = set(), [tensor.op]
    while pending:
        if (op := pending.pop()) not in needed:
            needed.add(op)
            pending += [source.op for source in op.inputs] + [
                one for one in op.control_inputs if one.type == "Assert"
            ]
    for op in needed:
        if op.type == "Placeholder" or any(
            one.dtype.is_ref or one.dtype is dtypes.resource for one in op.outputs
        ):
            raise ValueError(
                f"a one-shot iterator cannot depend on '{op.name}' ({op.type}); "
                "use make_initializable_iterator"
            )

    def copy() -> Tensor:
        graph = defaults.get_default_graph()
        graph.functions.update(tensor.graph.functions)
        copies: dict[Operation, Operation] = {}
        for op in sorted(needed, key=lambda op: op._id):
            inputs = [copies[source.op].outputs[source.value_index] for source in op.inputs]
            attrs = {name: value for name, value in op.attrs.items() if not name.startswith("_")}
            with graph.control_dependencies([copies[one] for one in op.control_inputs if one in copies]):
                copies[op] = graph.build(op.definition, graph.unique_name(op.name), inputs, attrs)
        return finish(copies[tensor.op].outputs[tensor.value_index])

    return functions.trace(copy, [], "make_dataset").function.reference
