"""Folds the graph's own arithmetic on shapes when some of their sizes are elastic.

NumPy can move any objects about and apply their operators, so this is done on arrays of objects.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.jit.elastic import is_fixed
from tensorglass.runtime.compiled.trace import SizeTensor, Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering

# The kernels of these serve as they are. They treat their data as they would strings.
_MOVING = {
    "Pack", "Unpack", "ConcatV2", "Concat", "Split", "Slice", "StridedSlice", "Gather", "GatherV2", "Reshape",
    "ExpandDims", "Squeeze", "Transpose", "ReverseV2", "DynamicStitch", "Fill", "Tile", "Select",
}  # fmt: skip


def _by_nonzero(divide: np.ufunc) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    def checked(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not y.all():
            raise Stuck("it divides by zero")
        return divide(x, y)

    return checked


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": np.add, "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply, "Neg": np.negative,
    "FloorDiv": _by_nonzero(np.floor_divide), "FloorMod": _by_nonzero(np.remainder),
    "Maximum": np.maximum, "Minimum": np.minimum, "Cast": np.asarray,
}  # fmt: skip
_REDUCTIONS: dict[str, np.ufunc] = {"Sum": np.add, "Prod": np.multiply, "Max": np.maximum, "Min": np.minimum}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "Less": np.less, "LessEqual": np.less_equal, "Greater": np.greater, "GreaterEqual": np.greater_equal,
    "Equal": lambda x, y: np.logical_not(x - y), "NotEqual": lambda x, y: np.asarray(x - y).astype(bool),
}  # fmt: skip


def as_tensor(sizes: Any, dtype: dtypes.DType) -> np.ndarray | SizeTensor:
    """Some sizes, as what a slot holds: a plain array, unless any is elastic."""
    array = np.asarray(sizes, object)
    return array.astype(dtype.numpy) if is_fixed(*array.flat) else SizeTensor(array, dtype.numpy)


def fold(trace: Trace, op: Lowering, inputs: list[Any]) -> list[Any] | None:
    """The outputs of a node that takes only sizes and constants, if they are sizes or truths in turn."""
    node = op.node
    if not op.is_pure or not all(type(value) in (SizeTensor, np.ndarray) for value in inputs):
        return None
    arrays = [trace.known(value) for value in inputs]
    if node.type in ("Pack", *_ARITHMETIC, *_COMPARISONS):
        arrays = [array.astype(object) for array in arrays]
    if node.type in _COMPARISONS:
        if trace.loop_depth:
            raise Stuck("its length changes from run to run")
        return [np.asarray(_COMPARISONS[node.type](*arrays), bool)]
    if not all(dtype in (dtypes.int32, dtypes.int64) for dtype in node.dtypes):
        return None
    try:
        if node.type in _ARITHMETIC:
            results = [_ARITHMETIC[node.type](*arrays)]
        elif node.type in _REDUCTIONS:
            axes = tuple(arrays[1].ravel().tolist())
            results = [_REDUCTIONS[node.type].reduce(arrays[0], axes, keepdims=node.attrs["keep_dims"])]
        elif node.type in _MOVING:
            results = op.call_unbound(arrays, T=dtypes.string)
        else:
            return None
    except (TypeError, IndexError):  # An elastic size is where the op wants an index or a shape.
        return None
    return [*map(as_tensor, results, node.dtypes)]
