"""`Defun`: a Python function as a library function, which is built once however often it is called."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.graph import defaults, dtypes, functions
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.graph import Graph
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.control import calls

_numbers = itertools.count()


class Defun:
    """Decorates a function of tensors with these dtypes. With none, each call's own dtypes are used.

    `grad_func` is a decorated function from the inputs and the outputs' gradients to the inputs' gradients;
    `python_grad_func` is an ordinary gradient function. Other keywords are hints for TensorFlow's optimizers.
    """

    def __init__(
        self,
        *input_types: Any,
        func_name: str | None = None,
        grad_func: DefinedFunction | None = None,
        python_grad_func: Callable[..., Any] | None = None,
        shape_func: Callable[..., Any] | None = None,
        **hints: Any,
    ) -> None:
        if grad_func and python_grad_func:
            raise ValueError("a function cannot have both grad_func and python_grad_func")
        self.input_types = tuple([dtypes.as_dtype(one) for one in input_types])
        self.func_name, self.shape_func = func_name, shape_func
        self.gradient = python_grad_func or (grad_func and (lambda op, *grads: grad_func(*op.inputs, *grads)))

    def __call__(self, func: Callable[..., Any]) -> DefinedFunction:
        if not callable(func):
            raise ValueError(f"{func!r} is not a function")
        return DefinedFunction(func, self)


class DefinedFunction:
    """What `Defun` makes."""

    def __init__(self, func: Callable[..., Any], options: Defun) -> None:
        functools.update_wrapper(self, func)
        self._func, self._options = func, options
        self._traces: dict[tuple[DType, ...], functions.Trace] = {}

    def _traced(self, types: tuple[DType, ...]) -> functions.Trace:
        if types not in self._traces:
            name = self._options.func_name or getattr(self._func, "__name__", "function")
            if self._options.gradient:  # equal bodies share a function, but not if their gradients differ
                name += f"_{next(_numbers)}"
            self._traces[types] = functions.trace(self._func, [(one, None) for one in types], name)
            self._traces[types].function.python_gradient = self._options.gradient
        self._traces[types].function.add_to_graph(defaults.get_default_graph())
        return self._traces[types]

    @property
    def name(self) -> str:
        return self._traced(self._options.input_types).function.name

    @property
    def definition(self) -> Any:
        return self._traced(self._options.input_types).function.definition

    @property
    def captured_inputs(self) -> list[Tensor]:
        return self._traced(self._options.input_types).captured

    def add_to_graph(self, g: Graph) -> None:
        self._traced(self._options.input_types).function.add_to_graph(g)

    def __call__(self, *args: Any, name: str | None = None) -> Any:
        declared: Sequence[DType | None] = self._options.input_types or [None] * len(args)
        if len(declared) != len(args):
            raise ValueError(f"the function takes {len(declared)} arguments, not {len(args)}")
        inputs = [convert_to_tensor(arg, dtype) for arg, dtype in zip(args, declared)]
        function, captured, _ = self._traced(tuple([tensor.dtype.base_dtype for tensor in inputs]))
        types = function.dtypes({})[1]
        outputs = calls.StatefulPartitionedCall(
            inputs + captured, types, function.reference, name=name or function.name
        )
        if not defaults.executing_eagerly():
            op = defaults.get_default_graph().get_operations()[-1] if not outputs else outputs[0].op
            for output, shape in zip(
                outputs, self._options.shape_func(op) if self._options.shape_func else ()
            ):
                output.set_shape(shape)
            if not outputs:
                return op
        return outputs[0] if len(outputs) == 1 else tuple(outputs)
