"""Broadcasting, backwards: an input that was stretched gets the sum of its copies' gradients."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph import defaults, dims
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.notation import INDEX, Array, T
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.math import reductions


def _stretched_axes(first: Sizes, second: Sizes) -> tuple[list[int], list[int]]:
    if first == second:
        return [], []
    rank = len(dims.broadcast(first, second) or ())
    first, second = ((1,) * (rank - len(shape)) + shape for shape in (first, second))
    return [i for i in range(rank) if first[i] == 1], [i for i in range(rank) if second[i] == 1]


@op(T=INDEX, outputs="r0 r1")
def BroadcastGradientArgs(s0: Array[T], s1: Array[T]) -> tuple[Array[T], Array[T]]:
    """For each of two shapes, the axes along which broadcasting them together stretches it."""
    dims.with_rank(s0.shape, 1)
    dims.with_rank(s1.shape, 1)
    return _stretched_axes(tuple(s0.tolist()), tuple(s1.tolist()))


@BroadcastGradientArgs.shape_rule
def _two_vectors(s0: Tensor, s1: Tensor) -> list[Dims]:
    dims.with_rank(s0.dims, 1)
    dims.with_rank(s1.dims, 1)
    return [(None,), (None,)]


not_differentiable(BroadcastGradientArgs)


class Unbroadcast(NamedTuple):
    """Called with a gradient of the broadcast shape, gives that of one input."""

    shape: Any
    axes: Any
    needed: bool = True

    def __call__(self, grad: Tensor) -> Tensor:
        return shaping.reshape(reductions.reduce_sum(grad, self.axes), self.shape) if self.needed else grad


def between_shapes(x_shape: Tensor, y_shape: Tensor) -> tuple[Unbroadcast, Unbroadcast]:
    """The Unbroadcast of each of two inputs, given their shapes as tensors."""
    x_axes, y_axes = BroadcastGradientArgs(x_shape, y_shape)
    return Unbroadcast(x_shape, x_axes), Unbroadcast(y_shape, y_axes)


def between(x: Tensor, y: Tensor) -> tuple[Unbroadcast, Unbroadcast]:
    """The Unbroadcast of each of two inputs, worked out when the graph runs."""
    if x.graph is None and y.graph is None:  # eager tensors, whose shapes are at hand
        x_axes, y_axes = _stretched_axes(x.dims or (), y.dims or ())
        return Unbroadcast(x.dims, x_axes, bool(x_axes)), Unbroadcast(y.dims, y_axes, bool(y_axes))
    return between_shapes(shaping.shape(x), shaping.shape(y))


def between_statically(x: Tensor, y: Tensor, grad: Tensor) -> tuple[Unbroadcast, Unbroadcast]:
    """Like `between`, but with constant axes, and no sum where none is needed, if the shapes are known."""
    if not isinstance(grad, Tensor):
        return between(x, y)
    if x.dims is None or y.dims is None or None in x.dims + y.dims:
        return between_shapes(shaping.Shape(x), shaping.Shape(y))
    if is_first_of_its_kind("broadcast", x.dims, y.dims):
        BroadcastGradientArgs(x.dims, y.dims)
    x_axes, y_axes = (np.array(axes, np.int32) for axes in _stretched_axes(x.dims, y.dims))
    return Unbroadcast(x.dims, x_axes, x.dims != grad.dims), Unbroadcast(y.dims, y_axes, y.dims != grad.dims)


def shapes_agree(x: Tensor, y: Tensor, grad: Tensor) -> bool:
    """Whether it is known that nothing was broadcast."""
    return isinstance(grad, Tensor) and dims.is_known(x.dims) and x.dims == y.dims == grad.dims


def is_first_of_its_kind(*key: object) -> bool:
    """Whether the default graph meets this piece of shape arithmetic for the first time.

    TensorFlow does such arithmetic by building nodes and folding them, once per graph. Nothing uses those
    nodes afterwards, but they count towards the seeds of later random ops, so we must build them too.
    """
    if defaults.executing_eagerly():
        return False
    seen = vars(defaults.get_default_graph()).setdefault("_shape_arithmetic_seen", set())
    is_first = key not in seen
    seen.add(key)
    return is_first
