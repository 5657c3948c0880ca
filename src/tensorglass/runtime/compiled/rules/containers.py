"""TensorArrays and stacks. Their own kernels run while tracing, on lists of views, and leave no code.

In an unrolled loop every index is a constant: a write only remembers a view, and a read hands it back. Loops
that are not unrolled have `shelves.py`, or else `speculation.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.binding import as_value, boxed, dereferenced
from tensorglass.graph.signature import Arg
from tensorglass.runtime.compiled import shelves
from tensorglass.runtime.compiled.arrays import TracedArray
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.trace import (
    ESCAPES,
    Container,
    Hopeless,
    Opaque,
    Stuck,
    Trace,
    container_in,
)

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


def _argument(trace: Trace, arg: Arg, value: Any) -> Any:
    value = dereferenced(value)
    if arg.is_object:
        return container_in(value).contents
    if arg.dtype is not None and arg.dtype.is_integer:  # An index, a size or some lengths.
        value = trace.known(value).astype(arg.dtype.numpy)
    if arg.form == "Scalar" and value.ndim:
        raise Stuck("an input is not a scalar")
    return value if type(value) is np.ndarray else TracedArray(trace, trace.view(value))


@traces(
    "TensorArrayV3", "TensorArrayReadV3", "TensorArrayWriteV3", "TensorArrayGatherV3", "TensorArrayScatterV3",
    "TensorArrayConcatV3", "TensorArraySplitV3", "TensorArraySizeV3", "TensorArrayCloseV3",
    "TensorArrayGradV3", "TensorArrayGradWithShape", "StackV2", "StackPushV2", "StackPopV2", "StackCloseV2",
    "Stack", "StackPush", "StackPop", "StackClose",
)  # fmt: skip
def use_container(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    node, signature = op.node, op.node.definition.signature
    if trace.speculation and inputs and type(inputs[0]) is Opaque:
        return trace.speculation.use(op, *map(dereferenced, inputs))
    if node in trace.real_containers:
        raise Hopeless(ESCAPES)
    if trace.rolls:
        return shelves.use(trace, op, *map(dereferenced, inputs))
    arguments = [_argument(trace, arg, value) for arg, value in zip(signature.inputs, inputs)]
    results = op.call_unbound(arguments)
    # A TensorArray's gradient is part of it, so if either has to be real then both do.
    creator = inputs[0].item().creator if inputs and signature.inputs[0].is_object else node
    return [
        boxed(Container(creator, result))
        if arg.is_object
        else result.view
        if isinstance(result, TracedArray)
        else as_value(result, dtype)
        for arg, result, dtype in zip(signature.outputs, results, node.dtypes)
    ]
