"""Folds the graph's own arithmetic on shapes when some of their sizes are elastic.

NumPy can move any objects about and apply their operators, so this is done on arrays of objects.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.jit.elastic import at_turn, deferred, is_fixed
from tensorglass.jit.tuned.walks import parts
from tensorglass.runtime.compiled.trace import SizeTensor, Stuck, Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering

# The kernels of these serve as they are. They treat their data as they would strings.
_MOVING = {
    "Pack", "Unpack", "ConcatV2", "Concat", "Split", "Slice", "StridedSlice", "Gather", "GatherV2", "Reshape",
    "ExpandDims", "Squeeze", "Transpose", "ReverseV2", "DynamicStitch", "Fill", "Tile", "Select",
}  # fmt: skip


class Countdown(NamedTuple):
    """A loop's condition that holds for so many turns, and then does not."""

    turns: int


_smaller = deferred(min)


def _minimum(first: int, second: int) -> int:
    """Which of two elastic sizes is the smaller is left open, since it is likely to change."""
    is_plain = is_fixed(first) or is_fixed(second) or first is second
    return min(first, second) if is_plain else _smaller(first, second)


def _by_nonzero(divide: np.ufunc) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    def checked(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not y.all():
            raise Stuck("it divides by zero")
        return divide(x, y)

    return checked


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": np.add, "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply, "Neg": np.negative,
    "FloorDiv": _by_nonzero(np.floor_divide), "FloorMod": _by_nonzero(np.remainder),
    "Maximum": np.maximum, "Minimum": np.frompyfunc(_minimum, 2, 1), "Cast": np.asarray,
}  # fmt: skip
_REDUCTIONS: dict[str, np.ufunc] = {"Sum": np.add, "Prod": np.multiply, "Max": np.maximum, "Min": np.minimum}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "Less": np.less, "LessEqual": np.less_equal, "Greater": np.greater, "GreaterEqual": np.greater_equal,
    "Equal": lambda x, y: np.logical_not(x - y), "NotEqual": lambda x, y: np.asarray(x - y).astype(bool),
}  # fmt: skip
_MARGINS: dict[str, Callable[[int, int], int]] = {  # Each is positive for as long as its comparison holds.
    "Less": lambda x, y: y - x, "LessEqual": lambda x, y: y - x + 1,
    "Greater": lambda x, y: x - y, "GreaterEqual": lambda x, y: x - y + 1,
}  # fmt: skip


def as_tensor(sizes: Any, dtype: dtypes.DType) -> np.ndarray | SizeTensor:
    """Some sizes, as what a slot holds: a plain array, unless any is elastic."""
    array = np.asarray(sizes, object)
    return array.astype(dtype.numpy) if is_fixed(*array.flat) else SizeTensor(array, dtype.numpy)


def _condition(trace: Trace, op_type: str, inputs: list[Any]) -> Any:
    """What becomes of a countdown: it is joined with others, and then gives the open loop its length."""
    loop, counts = trace.program.loop, [x.turns for x in inputs if type(x) is Countdown]
    others_hold = all(type(x) is Countdown or trace.known(x).tolist() is True for x in inputs)
    if op_type in ("LogicalAnd", "Identity") and others_hold:
        return Countdown(functools.reduce(_minimum, counts))
    if op_type != "LoopCond" or not loop or trace.loop_depth or counts[0] < 1:
        raise Stuck("its condition is not a count")
    loop.settle_count(counts[0])
    return np.array(True)


def _compared(trace: Trace, op_type: str, x: np.ndarray, y: np.ndarray) -> np.ndarray | Countdown:
    if (loop := trace.program.loop) and loop.count is None and op_type in _MARGINS and not (x.ndim or y.ndim):
        margin = _MARGINS[op_type](x.item(), y.item())
        first, second = (at_turn(margin, loop.name, turn) for turn in (0, 1))
        if first > second:
            return Countdown(parts(first, first - second))
    if trace.loop_depth:
        raise Stuck("its length changes from run to run")
    return np.asarray(_COMPARISONS[op_type](x, y), bool)


def _computed(op: Lowering, arrays: list[np.ndarray]) -> list[Any] | None:
    node = op.node
    if node.type in _ARITHMETIC:
        return [_ARITHMETIC[node.type](*arrays)]
    if node.type in _REDUCTIONS:
        axes = tuple(arrays[1].ravel().tolist())
        return [_REDUCTIONS[node.type].reduce(arrays[0], axes, keepdims=node.attrs["keep_dims"])]
    return op.call_unbound(arrays, T=dtypes.string) if node.type in _MOVING else None


def fold(trace: Trace, op: Lowering, inputs: list[Any]) -> list[Any] | None:
    """The outputs of a node that takes only sizes and constants, if they are sizes or truths in turn."""
    node, kinds = op.node, set(map(type, inputs))
    if op.is_pure and Countdown in kinds:
        return [_condition(trace, node.type, inputs)]
    may_ask = node.type in ("Minimum", "Maximum", *_MARGINS)
    are_sizes = (type(x) in (SizeTensor, np.ndarray) or (may_ask and trace.can_ask_number(x)) for x in inputs)
    if not op.is_pure or SizeTensor not in kinds or not all(are_sizes):
        return None
    takes_only_data = node.type in ("Pack", *_ARITHMETIC, *_COMPARISONS)
    arrays = [*map(trace.as_sizes if takes_only_data else trace.known, inputs)]
    if node.type in _COMPARISONS:
        return [_compared(trace, node.type, *arrays)]
    try:
        results = _computed(op, arrays) if {*node.dtypes} <= {dtypes.int32, dtypes.int64} else None
    except (TypeError, IndexError):  # An elastic size is where the op wants an index or a shape.
        return None
    return results and [*map(as_tensor, results, node.dtypes)]
