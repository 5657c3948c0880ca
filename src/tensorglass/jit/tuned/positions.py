"""Ops between values and their positions. Numbering the positions makes them maps and reductions."""

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.graph.registry import OpDef
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View

_NOWHERE = np.iinfo(np.int32).max


def _numbers(program: Program, count: int, dtype: np.dtype, axes_after: int) -> View:
    return program.counting(count, dtype).sliced(slice(None), *[None] * axes_after)


def _number_if_best(x: np.ndarray, best: np.ndarray, number: np.ndarray) -> np.ndarray:
    return np.where((x == best) | (x != x), number, np.int32(_NOWHERE))


@replaces("ArgMax", "ArgMin")
def first_extreme(
    program: Program, input: View, dimension: np.ndarray, *, output_type: DType, definition: OpDef
) -> View | None:
    """The least position that holds the extreme value. A NaN is more extreme than any."""
    if dimension.ndim or not -input.ndim <= dimension < input.ndim or not 0 < input.size < _NOWHERE:
        return None
    axis = int(dimension) % input.ndim
    best = program.reduce(
        np.maximum if definition.name == "ArgMax" else np.minimum, input, [axis], keepdims=True
    )
    numbers = _numbers(program, input.shape[axis], np.dtype(np.int32), input.ndim - 1 - axis)
    first = program.reduce(np.minimum, program.map(_number_if_best, input, best, numbers), [axis])
    return program.cast(first, output_type.numpy)


def _if_target(x: np.ndarray, number: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.where(number == target, x, -np.inf)


def _beating(x: np.ndarray, score: np.ndarray) -> np.ndarray:
    """1 or 0. A value that is not finite counts for more than any `k`."""
    return np.where(np.isfinite(x), x > score, np.inf).astype(np.float64)


@replaces("InTopKV2")
def in_top_k(program: Program, predictions: View, targets: View, k: View) -> View | None:
    """Counts the classes that beat the target's score, which is -inf if there is no such class."""
    if predictions.ndim != 2 or targets.shape != predictions.shape[:1] or not predictions.size:
        return None
    numbers = program.counting(predictions.shape[1], targets.dtype)
    picked = program.map(_if_target, predictions, numbers, targets.sliced(slice(None), None))
    score = program.reduce(np.maximum, picked, [1], keepdims=True)
    count = program.reduce(np.add, program.map(_beating, predictions, score), [1], keepdims=True)
    is_among = program.map(lambda count, score, k: (count < k) & (score > -np.inf), count, score, k)
    return is_among.sliced(slice(None), 0)


@replaces("OneHot")
def one_hot(
    program: Program, indices: View, depth: np.ndarray, on: View, off: View, *, axis: int
) -> View | None:
    """`on` where a position's number is the index, and `off` elsewhere."""
    if not -1 <= axis <= indices.ndim or not 0 < depth <= np.iinfo(indices.dtype).max:
        return None
    axis %= indices.ndim + 1
    numbers = _numbers(program, depth.item(), indices.dtype, indices.ndim - axis)
    indices = indices.sliced(*[slice(None)] * axis, None)
    return program.map(
        lambda index, number, on, off: np.where(index == number, on, off), indices, numbers, on, off
    )
