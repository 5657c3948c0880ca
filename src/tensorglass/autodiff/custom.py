"""`custom_gradient`: a function that states its own gradient, in place of that of the ops it is made of."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.autodiff import terms
from tensorglass.autodiff.gradients import as_source
from tensorglass.autodiff.tape import OWN_GRADIENT, GradientTape
from tensorglass.graph import defaults, eager, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import GRADIENTS
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.control import nodes

_numbers = itertools.count(1)


def custom_gradient(f: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
    """Decorates a function that returns its result, and a function from the result's gradient to its inputs'.

    If it reads variables, the second function must take them as `variables=` and return
    `(gradients of the inputs, gradients of the variables)`.
    """

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        if kwargs and not defaults.executing_eagerly():
            raise ValueError("in a graph, a function with a custom gradient takes no keyword arguments")
        inputs = [convert_to_tensor(arg) for arg in args]
        (result, backward), variables = _with_variables_read(lambda: f(*inputs, **kwargs), inputs)
        inputs += [value for value in kwargs.values() if isinstance(value, Tensor)]
        if not _takes_variables(backward):
            if any(map(terms.is_resource_variable, variables)):
                raise TypeError(
                    "this function reads variables, so its gradient function must take `variables`"
                )
            variables = []
        outputs = nest.flatten(result)

        def gradient(op: Operation, *grads: Any) -> list[Any]:
            grads = grads[: len(outputs)]
            of_inputs, of_variables = (
                backward(*grads, variables=variables) if variables else (backward(*grads), [])
            )
            if len(of_variables) != len(variables):
                raise ValueError(f"{len(of_variables)} gradients were given for {len(variables)} variables")
            return [None] * len(outputs) + nest.flatten(of_inputs) + list(of_variables)

        tensors = [convert_to_tensor(one) for one in [*outputs, *inputs, *variables]]
        return nest.pack_sequence_as(result, _identity_with(gradient, tensors, len(outputs)))

    return decorated


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "variables" in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())


def _with_variables_read(function: Callable[[], Any], arguments: Sequence[Tensor]) -> tuple[Any, list[Any]]:
    """What `function` returns, and the trainable variables that it uses other than through `arguments`."""
    if defaults.executing_eagerly():
        with GradientTape() as tape:
            return function(), list(tape.watched_variables())
    graph = defaults.get_default_graph()
    before = graph.version
    result = function()
    new_ops = itertools.islice(reversed(graph._ops.values()), graph.version - before)
    used = {_origin(tensor, arguments) for op in new_ops if not _initializes(op) for tensor in op.inputs}
    return result, [
        one for one in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES) if as_source(one) in used
    ]


def _initializes(op: Operation) -> bool:
    return op.type in ("Assign", "AssignVariableOp", "VarIsInitializedOp")


def _origin(tensor: Tensor, stops: Sequence[Tensor]) -> Tensor:
    while tensor not in stops and tensor.op.type in (*nodes.SWITCHES, *nodes.ENTERS, "Identity"):
        tensor = tensor.op.inputs[0]
    return tensor


def _identity_with(gradient: Callable[..., Any], tensors: list[Any], count: int) -> list[Tensor]:
    """The first `count` of `tensors`, passed through one op that takes them all and has this gradient."""
    if defaults.executing_eagerly():
        outputs: list[Tensor] = [eager.EagerTensor(tensor.value, tensor.dtype) for tensor in tensors]
        for observer in eager.observers.active:
            observer(core.IdentityN, tensors, {OWN_GRADIENT: gradient}, outputs)
        return outputs[:count]
    for tensor in tensors[:count]:
        core.identity(tensor)  # unused, but 1.15 builds it, and later ops take their seeds from the op count
    name = f"CustomGradient-{next(_numbers)}"
    GRADIENTS[name] = gradient
    with defaults.graph_of(tensors).gradient_override_map({"IdentityN": name}):
        return core.IdentityN(tensors)[:count]


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, with the gradient of the identity."""

    def backward(*grads: Any, variables: Any = None) -> Any:
        return (grads, [None] * len(variables)) if variables else grads

    return functools.wraps(f)(custom_gradient(lambda *args, **kwargs: (f(*args, **kwargs), backward)))


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, which is run again for its gradient, so that its intermediate results need not be kept."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        def backward(*grads: Any, variables: Any = None) -> Any:
            with GradientTape() as tape, defaults.control_dependencies(grads):
                copies = [core.identity(arg) for arg in args]
                tape.watch(copies)
                again = f(*copies, **kwargs)
            found = tape.gradient(again, (copies, variables or []), grads)
            return found if variables else found[0]

        return f(*args, **kwargs), backward

    return functools.wraps(f)(custom_gradient(forward))
