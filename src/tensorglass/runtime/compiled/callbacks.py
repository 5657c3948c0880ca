"""Keeps an op that has no compiled form inside a stretch, by calling its NumPy kernel between two tapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.expr.formula import DTYPES
from tensorglass.graph import dims, errors
from tensorglass.graph.binding import BoundKernel, dereferenced
from tensorglass.graph.dtypes import DType
from tensorglass.graph.literals import Constant
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.jit.elastic import fixed_or_above_1, is_fixed, resolved
from tensorglass.jit.views import View
from tensorglass.ops.core import Const, Placeholder
from tensorglass.runtime.compiled.trace import SizeTensor, Trace
from tensorglass.runtime.nodes import Node


def _tensor_like(value: View | np.ndarray, dtype: DType, node: Node) -> Tensor:
    """A tensor, in no graph, that tells a shape rule all that the trace knows."""
    if isinstance(value, View):
        definition, attrs = Placeholder, {"dtype": dtype, "shape": value.shape}
    else:
        definition, attrs = Const, {"dtype": dtype, "value": Constant(value.view(), dtype)}
    (tensor,) = Operation(node.source.graph, definition, node.name, [], attrs, []).outputs
    tensor.dims = value.shape
    return tensor


def _output_shapes(node: Node, inputs: list[Any]) -> list[Any]:
    tensors = [_tensor_like(value, edge.dtype.base_dtype, node) for value, edge in zip(inputs, node.inputs)]
    op = Operation(node.source.graph, node.definition, node.name, tensors, node.attrs, [])
    for output, shape in zip(op.outputs, node.definition.shapes_by_rule(op)):
        is_known = dims.is_known(shape)
        output.dims = tuple(int(n) if is_fixed(n) else n for n in shape) if is_known else None
    return [output.dims for output in op.outputs]


def _contradicts(kernel: BoundKernel, inputs: Sequence[Any], shapes: tuple) -> bool:
    """Whether the kernel, tried on zeros, breaks its shape rule. Some rules repeat TensorFlow's slips."""
    try:
        results = kernel(*[np.zeros(x.shape, x.dtype) if type(x) is View else x for x in inputs])
    except Exception:  # Zeros are no input for this op, as for a matrix inverse.
        return False
    return tuple(result.shape for result in results) != shapes


def call_back(trace: Trace, node: Node, kernel: BoundKernel, inputs: list[Any]) -> list[View] | None:
    """The outputs of a pure node, or None if only running it can tell their shapes."""
    inputs = [trace.view(x) if type(x) is SizeTensor else dereferenced(x) for x in inputs]
    is_plain = all(type(value) in (View, np.ndarray) and value.dtype in DTYPES for value in inputs)
    # An attr that states a shape is the user's claim, and the op that has one may return any other.
    if not is_plain or any("shape" in name for name in node.definition.signature.attrs):
        return None
    # A shape rule cannot see that an elastic size is 0 or 1, and may have a special case for those.
    if not all(fixed_or_above_1(*value.shape) for value in inputs):
        return None
    shapes = _output_shapes(node, inputs)
    if not all(map(dims.is_known, shapes)):
        return None
    if node not in trace.rehearsed and not node.definition.stateful:
        example = trace.givens.ledger.examples if trace.givens else {}
        if _contradicts(kernel, *resolved((tuple(inputs), tuple(shapes)), example)):
            return None
        trace.rehearsed.add(node)
    count = len(inputs)

    def call(*arrays: np.ndarray) -> None:
        try:
            with np.errstate(all="ignore"):
                results = kernel(*arrays[:count])
            for target, result in zip(arrays[count:], results):
                if target.shape != result.shape:
                    message = f"its shape rule promised {target.shape}, but its kernel gave {result.shape}"
                    raise errors.InternalError.because(message)
                target[...] = result
        except Exception as failure:
            error = errors.as_op_error(failure, node.source)
            raise error from error.__cause__

    outputs = [trace.program.empty(shape, dtype.numpy) for shape, dtype in zip(shapes, node.dtypes)]
    trace.program.callback(call, [trace.view(value) for value in inputs], outputs)
    return outputs
