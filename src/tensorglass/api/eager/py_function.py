"""`py_function`: eager code as one differentiable op of a graph."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.api.eager.mode import eager_mode
from tensorglass.autodiff import terms
from tensorglass.autodiff.tape import GradientTape
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import GRADIENTS
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.python import py_func

_numbers = itertools.count()


def py_function(func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None) -> Any:
    """Call `func` on eager tensors whenever the op runs. `Tout` is a dtype or a list of them."""
    call = _EagerCall(func, [dtypes.as_dtype(one) for one in terms.as_list(Tout)])
    if defaults.executing_eagerly():
        results = call.outputs_for([convert_to_tensor(value) for value in inp])
        return results if isinstance(Tout, (list, tuple)) else results[0]
    gradient_name = f"EagerPyFunc-{next(_numbers)}"
    GRADIENTS[gradient_name] = call.gradient
    with defaults.graph_of(inp).gradient_override_map({"PyFunc": gradient_name}):
        return py_func(call.forward, inp, Tout, name=name or "EagerPyFunc")


class _EagerCall:
    """Keeps the tape of its last call, so that the gradient sees the same random numbers as that did."""

    def __init__(self, function: Callable[..., Any], output_dtypes: list[DType]) -> None:
        self.function, self.output_dtypes = function, output_dtypes
        self.last: tuple[GradientTape, list[Tensor], list[Tensor]] | None = None

    def outputs_for(self, inputs: list[Tensor]) -> list[Tensor]:
        results = terms.as_list(self.function(*inputs))
        return [convert_to_tensor(one, dtype) for one, dtype in zip(results, self.output_dtypes)]

    def _taped(self, values: Sequence[Any]) -> tuple[GradientTape, list[Tensor], list[Tensor]]:
        with GradientTape(persistent=True) as tape:
            inputs = [convert_to_tensor(value) for value in values]
            tape.watch(inputs)
            return tape, inputs, self.outputs_for(inputs)

    def forward(self, *values: Any) -> list[Any]:
        with eager_mode():
            self.last = call = self._taped(values)
        return [np.asarray(output) for output in call[2]]

    def _backward(self, values: Sequence[Any], grads: Sequence[Any]) -> list[Any]:
        with eager_mode():
            call = self.last
            if call is None or not all(map(np.array_equal, call[1], values)):
                call = self._taped(values)
            tape, inputs, outputs = call
            outputs, inputs = (list(filter(terms.is_differentiable, side)) for side in (outputs, inputs))
            return [
                np.asarray(convert_to_tensor(one)) for one in tape.gradient(outputs, inputs, grads, "zero")
            ]

    def gradient(self, op: Operation, *grads: Any) -> list[Tensor | None]:
        count, sources = len(op.inputs), list(filter(terms.is_differentiable, op.inputs))
        arguments = [*op.inputs, *(grad for grad in grads if grad is not None)]
        with defaults.control_dependencies(op.outputs):
            found = py_func(
                lambda *values: self._backward(values[:count], values[count:]),
                arguments,
                [source.dtype.base_dtype for source in sources],
            )
        remaining = iter(found)
        return [next(remaining) if terms.is_differentiable(x) else None for x in op.inputs]
