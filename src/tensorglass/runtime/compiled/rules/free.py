"""Ops that cost nothing at run time: they pass a value on, read only its shape, or view it another way."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph.binding import dereferenced
from tensorglass.jit.elastic import fixed_or_above_1, is_fixed
from tensorglass.jit.views import Shape
from tensorglass.runtime.compiled.arrays import TracedArray
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.size_tensors import as_tensor
from tensorglass.runtime.compiled.trace import SizeTensor, Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering


@traces(
    "Identity", "IdentityN", "RefIdentity", "StopGradient", "PreventGradient", "PlaceholderWithDefault",
    "Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration", "LoopCond", "NoOp",
    "ControlTrigger",
)  # fmt: skip
def pass_on(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    return [value if dtype.is_ref else dereferenced(value) for value, dtype in zip(inputs, op.node.dtypes)]


def _array_in(trace: Trace, value: Any) -> Any:
    """An array or a view, for the sake of its shape and dtype."""
    return value if type(value) in (np.ndarray, SizeTensor) else trace.view(value)


_FACTS: dict[str, Callable[[Shape], Any]] = {"Shape": tuple, "ShapeN": tuple, "Size": math.prod, "Rank": len}


@traces(*_FACTS)
def fold_shape(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    facts = [_FACTS[op.node.type](_array_in(trace, value).shape) for value in inputs]
    return [*map(as_tensor, facts, op.node.dtypes)]


@traces("EnsureShape")
def ensure_shape(trace: Trace, op: Lowering, input: Any) -> list[Any]:
    op.call_unbound([_array_in(trace, input)])
    return [dereferenced(input)]


def _rule_out_ones(sizes: Iterable[int]) -> None:
    """For ops that treat a size of 1 apart from all others."""
    if not fixed_or_above_1(*sizes):
        raise Stuck("a size is 1 in this run, but not in others")


@traces("BroadcastGradientArgs", "BroadcastArgs", "ConcatOffset")
def fold_from_shapes(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    """Their inputs are shapes, even when they come from outside the stretch, as from a loop's stack."""
    shapes = [*map(trace.known, inputs)]
    if op.node.type != "ConcatOffset":
        _rule_out_ones(size for shape in shapes for size in shape.flat)
    return [*map(as_tensor, op.call_unbound(shapes), op.node.dtypes)]


def _filled(trace: Trace, shape: Sequence[int], value: Any) -> Any:
    if type(value) is np.ndarray and is_fixed(*shape):
        return np.broadcast_to(value, shape)
    return trace.snapshot(trace.view(value)).broadcast_to(shape)


@traces("ZerosLike", "OnesLike")
def constant_like(trace: Trace, op: Lowering, x: Any) -> list[Any]:
    like = _array_in(trace, x)
    if like.dtype.hasobject:
        raise Stuck("its input is of a type that only NumPy handles")
    return [_filled(trace, like.shape, *op.kernel(np.zeros((), like.dtype)))]


@traces("Fill")
def broadcast_scalar(trace: Trace, op: Lowering, dims: Any, value: Any) -> list[Any]:
    shape, value = trace.known(dims), dereferenced(value)
    if shape.ndim != 1 or value.ndim or (shape < 0).any():
        raise Stuck("its inputs are not a shape and a scalar")
    return [_filled(trace, shape.tolist(), value)]


@traces(
    "Reshape", "Squeeze", "ExpandDims", "Transpose", "ConjugateTranspose", "Split", "SplitV", "Unpack",
    "ReverseV2", "Reverse", "BroadcastTo",
)  # fmt: skip
def view_instead_of_copy(trace: Trace, op: Lowering, *inputs: Any) -> list[Any]:
    position = 1 if op.node.type == "Split" else 0
    before, after = ([trace.known(x) for x in part] for part in (inputs[:position], inputs[position + 1 :]))
    if type(inputs[position]) is np.ndarray and SizeTensor not in map(type, inputs):
        return list(op.kernel(*before, inputs[position], *after))
    data = TracedArray(trace, trace.view(inputs[position]))
    if op.node.type == "Squeeze" and not op.node.attrs["squeeze_dims"]:
        _rule_out_ones(data.shape)
    return [result.view for result in op.call_unbound([*before, data, *after])]
