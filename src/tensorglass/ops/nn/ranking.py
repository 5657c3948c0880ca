"""The largest entries of each row. Of equal entries, the earlier ranks higher."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims, Size
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDEX, REALS, Array, Scalar, T, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, scattering, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions


def top_k(input: TensorLike, k: TensorLike = 1, sorted: bool = True, name: str | None = None) -> Any:
    """The `values` and `indices` of the k largest entries along the last axis."""
    return TopKV2(input, k, sorted, name)


@op(T=REALS, outputs="values indices")
def TopKV2(input: Array[T], k: Scalar[int32], *, sorted: bool = True) -> tuple[Array[T], Array[int32]]:
    """The k largest entries along the last axis, and their places. They come sorted even if not asked to."""
    count = int(k)
    _top_dims(input.shape, count)
    places = _candidates(input, count)
    # Read backwards, a stable ascending sort of the reversed row keeps equal entries in their order.
    order = np.argsort(np.take_along_axis(input, places, -1)[..., ::-1], kind="stable")
    places = np.take_along_axis(places[..., ::-1], order[..., ::-1][..., :count], -1)
    return np.take_along_axis(input, places, -1), places


def _candidates(input: np.ndarray, count: int) -> np.ndarray:
    """Places that include each row's top ones, in order: just those, unless a tie makes the cut unclear."""
    if input.size and 0 < count < input.shape[-1] // 8:
        is_top = ~(input < np.partition(input, -count)[..., -count, None])
        if len(places := np.flatnonzero(is_top)) == count * (input.size // input.shape[-1]):
            return (places % input.shape[-1]).reshape(*input.shape[:-1], count)
    return np.broadcast_to(np.arange(input.shape[-1]), input.shape)


def _top_dims(shape: Dims, k: Size) -> Dims:
    require(k is None or k >= 0, f"k must not be negative, but is {k}")
    if shape is None:
        return None
    dims.at_least(shape, 1)
    require(k is None or shape[-1] is None or k <= shape[-1], f"k is {k}, but a row has {shape[-1]} entries")
    return (*shape[:-1], k)


@TopKV2.shape_rule
def _top_shapes(input: Tensor, k: Tensor) -> list[Dims]:
    dims.with_rank(k.dims, 0)
    return [_top_dims(input.dims, known_value(k))] * 2


@op(T=REALS, outputs="values indices", variant_of=TopKV2)
def TopK(input: Array[T], *, k: int, sorted: bool = True) -> tuple[Array[T], Array[int32]]:
    """TopKV2, with k as an attr."""
    return TopKV2.kernel(input, np.int32(k), sorted=sorted)


@TopK.shape_rule
def _fixed_top_shapes(input: Tensor, *, k: int) -> list[Dims]:
    return [_top_dims(input.dims, k)] * 2


@TopK.gradient
@TopKV2.gradient
def _top_k_gradient(op: Operation, grad: Tensor, _: Tensor) -> list[Tensor]:
    """Scatter the gradient into the flattened input."""

    def last_size(sizes: Tensor) -> Tensor:
        return gathering.gather(casts.cast(sizes, dtypes.int64), shaping.size(sizes) - 1)

    sizes, top_sizes = shaping.shape(op.inputs[0]), shaping.shape(op.outputs[1])
    places = shaping.reshape(op.outputs[1], joining.stack([-1, last_size(top_sizes)]))
    width = last_size(sizes)
    starts = filling.range(0, casts.cast(shaping.shape(places)[0], dtypes.int64) * width, width)
    flat = shaping.reshape(places + casts.cast(shaping.expand_dims(starts, -1), dtypes.int32), [-1])
    spread = scattering.scatter_nd(
        shaping.expand_dims(flat, -1), shaping.reshape(grad, [-1]), [reductions.reduce_prod(sizes)]
    )
    return [shaping.reshape(spread, sizes), filling.zeros([], dtypes.int32)][: len(op.inputs)]


def in_top_k(predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """For each row, whether its target is among the k highest predictions, ties included."""
    with name_scope(name, "in_top_k"):
        return InTopKV2(predictions, targets, k, name)


def _verdicts_shape(predictions: Tensor, targets: Tensor, *_: Tensor) -> Dims:
    return dims.merge(dims.with_rank(predictions.dims, 2)[:1], targets.dims)


@op(T=INDEX, outputs="precision", shape=_verdicts_shape)
def InTopKV2(predictions: Array[float32], targets: Array[T], k: Scalar[T]) -> Array[bool]:
    """Whether fewer than k classes beat the target. False for a bad target, or a row that is not finite."""
    rows, classes = dims.merge(predictions.shape, (*dims.with_rank(targets.shape, 1), None)) or ()
    is_valid = (targets >= 0) & (targets < classes) & np.isfinite(predictions).all(1)
    if not classes:
        return is_valid
    scores = predictions[np.arange(rows), np.where(is_valid, targets, 0)]
    return is_valid & ((predictions > scores[:, None]).sum(1, np.int32) < k)


@op(T=INDEX, outputs="precision", shape=_verdicts_shape, variant_of=InTopKV2)
def InTopK(predictions: Array[float32], targets: Array[T], *, k: int) -> Array[bool]:
    """InTopKV2, with k as an attr."""
    return InTopKV2.kernel(predictions, targets, np.int64(k))


@op(T=REALS, outputs="values")
def NthElement(input: Array[T], n: Scalar[int32], *, reverse: bool = False) -> Array[T]:
    """The entry of each row that would be at place n if the row were sorted."""
    dims.at_least(input.shape, 1)
    require(0 <= n < input.shape[-1], f"n is {n}, but a row has {input.shape[-1]} entries")
    place = -1 - int(n) if reverse else int(n)
    return np.partition(input, place)[..., place]


nth_element = NthElement.function


@NthElement.shape_rule
def _nth_shape(input: Tensor, n: Tensor) -> Dims:
    return None if dims.at_least(input.dims, 1) is None else (input.dims or ())[:-1]


@NthElement.gradient
def _nth_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """Equal entries share the gradient."""
    chosen = casts.cast(logic.equal(shaping.expand_dims(op.outputs[0], -1), op.inputs[0]), grad.dtype)
    return arithmetic.div(chosen, reductions.reduce_sum(chosen, -1, True)) * shaping.expand_dims(
        grad, -1
    ), None
