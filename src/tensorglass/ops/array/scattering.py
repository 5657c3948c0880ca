"""Writing slices at given coordinates, into zeros or into a copy of a tensor."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dims, literals
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, Array, T, Tindices, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, shaping


def scattered_dims(target: Dims, indices: Dims, updates: Dims) -> Dims:
    """The target's shape, once the updates are seen to fit. A vector of indices names rows."""
    if indices is not None and len(indices) == 1:
        indices = (*indices, 1)
    if 0 not in (updates or ()):
        dims.merge(gathering.slices_dims(target, indices), updates)
    return target


def scatter_into(
    target: np.ndarray, indices: np.ndarray, updates: np.ndarray, combine: np.ufunc | None = None
) -> np.ndarray:
    """For kernels: write `updates` into a contiguous `target`, or combine them with what is there."""
    require(target.ndim > 0 and indices.ndim > 0, "neither the target nor the indices can be a scalar")
    if indices.size == 0 and updates.size == 0:
        return target
    indices = indices[:, None] if indices.ndim == 1 else indices
    dims.merge(gathering.slices_dims(target.shape, indices.shape), updates.shape)
    places = gathering.flat_rows(target.shape, indices)
    rows, values = gathering.as_rows(target, indices.shape[-1]), gathering.as_rows(updates, indices.ndim - 1)
    if combine is None:
        rows[places] = values
    else:  # NumPy's `at` is quick only on vectors
        elements = places[:, None] * rows.shape[1] + np.arange(rows.shape[1])
        combine.at(rows.reshape(-1), elements.reshape(-1), values.reshape(-1))
    return target


@op(Tindices=INDICES)
def ScatterNd(indices: Array[Tindices], updates: Array[T], shape: Array[Tindices], *, T: DType) -> Array[T]:
    """Zeros, plus each update at its coordinates."""
    return scatter_into(np.full(shaping.sizes(shape), literals.zero(T)), indices, updates, np.add)


scatter_nd = ScatterNd.function


@ScatterNd.shape_rule
def _scattered_shape(indices: Tensor, updates: Tensor, shape: Tensor) -> Dims:
    return _check_if_matrix(known_dims(shape), indices, updates)


def _check_if_matrix(target: Dims, indices: Tensor, updates: Tensor) -> Dims:
    return target if dims.rank(indices.dims) == 1 else scattered_dims(target, indices.dims, updates.dims)


@ScatterNd.gradient
def _scatter_nd_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, None]:
    return None, gathering.gather_nd(grad, op.inputs[0]), None


def _updated_shape(tensor: Tensor, indices: Tensor, updates: Tensor) -> Dims:
    return _check_if_matrix(tensor.dims, indices, updates)


@op(Tindices=INDICES, shape=_updated_shape)
def TensorScatterUpdate(tensor: Array[T], indices: Array[Tindices], updates: Array[T]) -> Array[T]:
    """A copy of `tensor`, with the slices at some coordinates replaced."""
    return scatter_into(tensor.copy(), indices, updates)


@op(Tindices=INDICES, shape=_updated_shape)
def TensorScatterAdd(tensor: Array[T], indices: Array[Tindices], updates: Array[T]) -> Array[T]:
    """A copy of `tensor`, with updates added at some coordinates."""
    return scatter_into(tensor.copy(), indices, updates, np.add)


@op(Tindices=INDICES, shape=_updated_shape)
def TensorScatterSub(tensor: Array[T], indices: Array[Tindices], updates: Array[T]) -> Array[T]:
    """A copy of `tensor`, with updates subtracted at some coordinates."""
    return scatter_into(tensor.copy(), indices, updates, np.subtract)


@op(Tindices=INDICES, shape=_updated_shape, variant_of=TensorScatterAdd)
def ScatterNdNonAliasingAdd(input: Array[T], indices: Array[Tindices], updates: Array[T]) -> Array[T]:
    """TensorScatterAdd, under its first name."""
    return TensorScatterAdd.kernel(input, indices, updates)


tensor_scatter_update = TensorScatterUpdate.function
tensor_scatter_add = TensorScatterAdd.function
tensor_scatter_sub = TensorScatterSub.function


@TensorScatterUpdate.gradient
def _scatter_update_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, Tensor]:
    _, indices, updates = op.inputs
    picked = gathering.gather_nd(grad, indices)
    return (
        TensorScatterUpdate(core.identity(grad), indices, filling.zeros_like(updates, grad.dtype)),
        None,
        picked,
    )


@TensorScatterAdd.gradient
@TensorScatterSub.gradient
@ScatterNdNonAliasingAdd.gradient
def _scatter_add_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, Tensor]:
    picked, whole = gathering.gather_nd(grad, op.inputs[1]), core.identity(grad)
    return whole, None, -picked if op.type == "TensorScatterSub" else picked


@op(outputs="y", shape=same_shape)
def InplaceUpdate(x: Array[T], i: Array[int32], v: Array[T]) -> Array[T]:
    """`x` with rows `i` replaced. TensorFlow overwrites its input; here the result is a copy."""
    return scatter_into(x.copy(), i % len(x), v)


@op(outputs="y", shape=same_shape)
def InplaceAdd(x: Array[T], i: Array[int32], v: Array[T]) -> Array[T]:
    """`x` with `v` added to rows `i`."""
    return scatter_into(x.copy(), i % len(x), v, np.add)


@op(outputs="y", shape=same_shape)
def InplaceSub(x: Array[T], i: Array[int32], v: Array[T]) -> Array[T]:
    """`x` with `v` subtracted from rows `i`."""
    return scatter_into(x.copy(), i % len(x), v, np.subtract)
