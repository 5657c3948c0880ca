"""Ops that cost nothing at run time: they pass a value on, read only its shape, or view it another way."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.binding import dereferenced
from tensorglass.jit.views import View
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.trace import Stuck, Trace, view_within

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


@traces(
    "Identity", "IdentityN", "RefIdentity", "StopGradient", "PreventGradient", "PlaceholderWithDefault",
    "Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration", "LoopCond", "NoOp",
    "ControlTrigger",
)  # fmt: skip
def pass_on(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    return [value if dtype.is_ref else dereferenced(value) for value, dtype in zip(inputs, op.node.dtypes)]


def _shaped_like(trace: Trace, value: Any) -> np.ndarray:
    """An array that takes no memory, for a kernel that looks only at shapes."""
    if type(value) is np.ndarray:
        return value
    view = trace.view(value)
    return np.broadcast_to(np.zeros((), view.dtype), view.shape)


@traces("Shape", "ShapeN", "Size", "Rank", "EnsureShape")
def fold_shape(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    outputs = op.kernel(*(_shaped_like(trace, value) for value in inputs))
    return [dereferenced(inputs[0])] if op.node.type == "EnsureShape" else list(outputs)


@traces("BroadcastGradientArgs", "BroadcastArgs", "ConcatOffset")
def fold_from_shapes(trace: Trace, op: Lowering, *shapes: Any) -> list[Any]:
    """Their inputs are shapes, even when they come from outside the stretch, as from a loop's stack."""
    return list(op.kernel(*map(trace.known, shapes)))


@traces("ZerosLike", "OnesLike")
def constant_like(trace: Trace, op: Lowering, x: Any) -> list[Any]:
    like = _shaped_like(trace, x)
    if like.dtype.hasobject:
        raise Stuck("its input is of a type that only NumPy handles")
    return [np.broadcast_to(op.kernel(np.zeros((), like.dtype))[0], like.shape)]


@traces("Fill")
def broadcast_scalar(trace: Trace, op: Lowering, dims: Any, value: Any) -> list[Any]:
    shape, value = trace.known(dims), dereferenced(value)
    if shape.ndim != 1 or value.ndim or (shape < 0).any():
        raise Stuck("its inputs are not a shape and a scalar")
    sizes = shape.tolist()
    if type(value) is np.ndarray:
        return [np.broadcast_to(value, sizes)]
    return [trace.snapshot(trace.view(value)).broadcast_to(sizes)]


def viewed_by(kernel: Any, data: View) -> list[View] | None:
    """The views of `data` that a NumPy function returns, or None if it copies.

    The function is tried on a blank array with the same layout, and its results' strides are read off. So all
    the rules of slicing and reshaping, and their errors, stay written once, in the reference kernels.
    """
    memory = np.empty(data.storage.size, data.dtype)  # Its pages are never touched, so they cost nothing.
    views = [
        view_within(array, memory, data) if array.size else View(data.storage, array.shape, (0,) * array.ndim)
        for array in kernel(data.over(memory))
    ]
    return None if None in views else views  # type: ignore[return-value]


@traces(
    "Reshape", "Squeeze", "ExpandDims", "Transpose", "ConjugateTranspose", "Split", "SplitV", "Unpack",
    "ReverseV2", "Reverse", "BroadcastTo",
)  # fmt: skip
def view_instead_of_copy(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    position = 1 if op.node.type == "Split" else 0
    before, after = ([trace.known(x) for x in part] for part in (inputs[:position], inputs[position + 1 :]))
    if type(inputs[position]) is np.ndarray:
        return list(op.kernel(*before, inputs[position], *after))
    data = trace.view(inputs[position])

    def kernel(array: np.ndarray) -> Any:
        return op.kernel(*before, array, *after)

    views = viewed_by(kernel, data) or viewed_by(kernel, trace.program.contiguous(data))
    if views is None:
        raise Stuck("its kernel copies")
    return views
