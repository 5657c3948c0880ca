"""Picking elements by index, and putting them back: gather, scatter, masks, partitions and stitches."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes, literals
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDICES,
    Array,
    Arrays,
    N,
    Scalar,
    T,
    Taxis,
    Tindices,
    Tparams,
    int32,
    num_partitions,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.static_values import constant_value, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, scattering, searching, shaping
from tensorglass.ops.math import casts, reductions, segments


def check_indices(indices: np.ndarray, limit: int, what: str = "indices") -> None:
    """For kernels: refuse an index outside [0, limit), which NumPy would count from the end."""
    flat = indices.ravel()  # On a few hundred elements, argmin takes a fifth of the time of min.
    if flat.size and (flat[flat.argmin()] < 0 or flat[flat.argmax()] >= limit):
        where = np.argwhere((indices < 0) | (indices >= limit))[0].tolist()
        raise ValueError(f"{what}{where or ''} = {indices[tuple(where)]} is not in [0, {limit})")


def _is_resource_variable(value: Any) -> bool:
    """Such a variable gathers from its own storage, without reading all of it first."""
    return hasattr(value, "sparse_read") and not value.dtype.is_ref


# Slices along one axis


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: Any = None,
    name: str | None = None,
    axis: TensorLike = None,
    batch_dims: int = 0,
) -> Tensor:
    """The slices of `params` at `indices` along an axis. The first `batch_dims` axes of both go together."""
    axis = batch_dims if axis is None else axis
    if isinstance(axis, Tensor) or axis != 0:
        return GatherV2(params, indices, axis, batch_dims, name)
    if _is_resource_variable(params):
        return params.sparse_read(indices, name=name)
    return GatherV2(params, indices, axis, name=name)


def batch_gather(params: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """`gather`, with all but the last axis of `indices` as batch axes."""
    with defaults.name_scope(name, "BatchGather", [params, indices]):
        indices = convert_to_tensor(indices, name="indices")
        if indices.dims is None:
            raise ValueError("batch_gather needs to know the rank of `indices`")
        return gather(convert_to_tensor(params, name="params"), indices, batch_dims=len(indices.dims) - 1)


@op(Tindices=INDICES, Taxis=INDICES)
def GatherV2(
    params: Array[Tparams], indices: Array[Tindices], axis: Scalar[Taxis], *, batch_dims: int = 0
) -> Array[Tparams]:
    """Slices of `params` along one axis."""
    along = dims.axis(axis.item(), params.ndim)
    check_indices(indices, params.shape[along])
    if batch_dims == 0:
        return (
            params.take(indices, along)
            if indices.ndim
            else params[(slice(None),) * along + (int(indices), ...)].copy()
        )
    shape = _gathered_dims(params.shape, indices.shape, along, batch_dims)
    batch_dims += indices.ndim if batch_dims < 0 else 0
    batch, outer = math.prod(params.shape[:batch_dims]), math.prod(params.shape[batch_dims:along])
    blocks = params.reshape(batch, outer, params.shape[along], math.prod(params.shape[along + 1 :]))
    picks = indices.reshape(batch, math.prod(indices.shape[batch_dims:]))
    return blocks[np.arange(batch)[:, None], :, picks].swapaxes(1, 2).reshape(shape)


def _gathered_dims(params: Sizes, indices: Sizes, axis: int, batch_dims: int) -> Sizes:
    batch_dims += len(indices) if batch_dims < 0 else 0
    require(
        0 <= batch_dims <= min(axis, len(indices)), "batch_dims cannot exceed the axis or the rank of indices"
    )
    dims.merge(params[:batch_dims], indices[:batch_dims])
    return params[:axis] + indices[batch_dims:] + params[axis + 1 :]


@GatherV2.shape_rule
def _gathered_shape(params: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Dims:
    dims.at_least(params.dims, 1)
    dims.with_rank(axis.dims, 0)
    if params.dims is None or indices.dims is None:
        return None
    if (known := known_value(axis)) is None:
        return (
            dims.unknown(len(params.dims) + len(indices.dims) - 1 - batch_dims) if batch_dims >= 0 else None
        )
    return _gathered_dims(params.dims, indices.dims, dims.axis(known, len(params.dims)), batch_dims)


@op(Tindices=INDICES, variant_of=GatherV2)
def Gather(
    params: Array[Tparams], indices: Array[Tindices], *, validate_indices: bool = True
) -> Array[Tparams]:
    """GatherV2 along the first axis."""
    return GatherV2.kernel(params, indices, np.array(0))


@Gather.shape_rule
def _gathered_rows_shape(params: Tensor, indices: Tensor) -> Dims:
    return dims.concatenate(indices.dims, (shape := dims.at_least(params.dims, 1)) and shape[1:])


@Gather.gradient
@GatherV2.gradient
def _gather_gradient(op: Operation, grad: Tensor) -> list[Any]:
    """Rows give a sparse gradient, so that an optimizer touches only those."""
    params, indices, *axis = op.inputs
    with defaults.colocate_with(params):
        shape = casts.cast(shaping.shape(params, out_type=dtypes.int64), dtypes.int32)
    count = shaping.expand_dims(shaping.size(indices), 0)
    result: Any
    if op.attrs.get("batch_dims"):
        result = _batch_gather_gradient(op, grad, shape)
    elif axis and constant_value(axis[0]) != 0:
        result = _summed_along(grad, indices, axis[0], shape)
    else:
        values = shaping.reshape(grad, joining.concat([count, shape[1:]], 0))
        result = IndexedSlices(values, shaping.reshape(indices, count), shape)
    return [result, None, None][: len(op.inputs)]


def _summed_along(grad: Tensor, indices: Tensor, axis: Tensor, shape: Tensor) -> Tensor:
    """Bring the gathered axis to the front, add up the slices with equal indices, and move it back."""
    axis = casts.cast(axis, dtypes.int32)
    outer, inner = shape[:axis], shape[axis:][1:]
    flat_shape = joining.concat([outer, [-1], inner], 0)
    rank, position = shaping.size(flat_shape), shaping.size(outer)
    batch_axes, outer_axes = filling.range(0), filling.range(0, position)
    inner_axes = filling.range(position + 1, rank)
    values = shaping.reshape(grad, flat_shape)
    values = shaping.transpose(values, joining.concat([batch_axes, [position], outer_axes, inner_axes], 0))
    length = shape[axis]
    flat_indices = shaping.reshape(indices, shaping.expand_dims(shaping.size(indices), 0))
    sums = segments.unsorted_segment_sum(values, flat_indices, length)
    return shaping.transpose(sums, joining.concat([batch_axes, outer_axes + 1, [0], inner_axes], 0))


def _batch_gather_gradient(op: Operation, grad: Tensor, shape: Tensor) -> Tensor:
    """Gathering each element's own position tells where its gradient belongs."""
    count = reductions.reduce_prod(shape)
    positions = GatherV2(shaping.reshape(filling.range(count), shape), *op.inputs[1:], op.attrs["batch_dims"])
    return shaping.reshape(segments.unsorted_segment_sum(grad, positions, count), shape)


def boolean_mask(
    tensor: TensorLike, mask: TensorLike, name: str | None = "boolean_mask", axis: Any = None
) -> Tensor:
    """The slices of `tensor` where `mask` is true. The axes that it covers, from `axis` on, become one."""
    with defaults.name_scope(name, "boolean_mask", [tensor, mask]):
        tensor, mask = convert_to_tensor(tensor, name="tensor"), convert_to_tensor(mask, name="mask")
        if not mask.dims:
            raise ValueError("the mask must have a known rank of 1 or more")
        first = 0 if axis is None else axis
        last = first + len(mask.dims)
        covered = tensor.shape[first:last]
        covered.assert_is_compatible_with(mask.shape)
        count = reductions.Prod(shaping.shape(tensor)[first:last], [0])
        flat_shape = joining.concat([shaping.shape(tensor)[:first], [count], shaping.shape(tensor)[last:]], 0)
        flat = shaping.reshape(tensor, flat_shape)
        flat.set_shape(
            tensor.shape[:first].concatenate([covered.num_elements()]).concatenate(tensor.shape[last:])
        )
        chosen = shaping.squeeze(searching.where(shaping.reshape(mask, [-1])), [1])
        return gather(flat, chosen, axis=first)


# Slices by coordinates


def gather_nd(
    params: TensorLike, indices: TensorLike, name: str | None = None, batch_dims: int = 0
) -> Tensor:
    """The slices of `params` at the coordinates that lie along the last axis of `indices`."""
    if batch_dims == 0:
        return (
            params.gather_nd(indices, name=name)
            if _is_resource_variable(params)
            else GatherNd(params, indices, name)
        )
    with defaults.name_scope(name, "BatchGatherND", [params, indices]):
        params, indices = convert_to_tensor(params, name="params"), convert_to_tensor(indices, name="indices")
        ranks = [len(one.dims) for one in (params, indices) if one.dims is not None]
        if not 0 < batch_dims < min(ranks, default=batch_dims + 1):
            raise ValueError(
                f"batch_dims must be positive and below the ranks of params and indices, not {batch_dims}"
            )
        outer = shaping.shape(indices)[:-1]
        own_place = casts.cast(searching.where(filling.fill(outer, True))[:, :batch_dims], indices.dtype)
        own_place = shaping.reshape(own_place, joining.concat([outer, [batch_dims]], 0))
        return GatherNd(params, joining.concat([own_place, indices], -1))


def flat_rows(shape: Sizes, indices: np.ndarray) -> np.ndarray:
    """For kernels: the coordinates on the last axis of `indices`, as rows once those axes are one."""
    covered = shape[: indices.shape[-1]]
    coordinates = indices.reshape(math.prod(indices.shape[:-1]), len(covered))
    if not covered or not coordinates.size:
        return np.zeros(len(coordinates), np.intp)
    try:
        return np.asarray(np.ravel_multi_index(tuple(coordinates.T), covered, mode="raise"))
    except ValueError:
        first = coordinates[((coordinates < 0) | (coordinates >= covered)).any(axis=1).argmax()]
        raise ValueError(f"index {first.tolist()} is outside shape {shape}") from None


def as_rows(array: np.ndarray, depth: int) -> np.ndarray:
    """For kernels: a matrix with one row for each position in the first `depth` axes."""
    return array.reshape(math.prod(array.shape[:depth]), math.prod(array.shape[depth:]))


def slices_dims(params: Dims, indices: Dims) -> Dims:
    """The shape of the slices that coordinates pick."""
    if params is None or dims.at_least(indices, 1) is None or indices is None or indices[-1] is None:
        return None
    require(
        indices[-1] <= len(params),
        f"coordinates of length {indices[-1]} are too long for shape {dims.text(params)}",
    )
    return indices[:-1] + params[indices[-1] :]


@op(Tindices=INDICES)
def GatherNd(params: Array[Tparams], indices: Array[Tindices]) -> Array[Tparams]:
    """Slices of `params` by their coordinates."""
    shape = slices_dims(dims.at_least(params.shape, 1), indices.shape)
    return as_rows(params, indices.shape[-1]).take(flat_rows(params.shape, indices), 0).reshape(shape)


@GatherNd.shape_rule
def _slices_shape(params: Tensor, indices: Tensor) -> Dims:
    return slices_dims(params.dims, indices.dims)


@GatherNd.gradient
def _gather_nd_gradient(op: Operation, grad: Tensor) -> tuple[Any, None]:
    params, indices = op.inputs
    shape = shaping.shape(params, out_type=indices.dtype)
    if dims.rank(indices.dims) == 2 and dims.size(indices.dims, 1) == 1:
        return IndexedSlices(grad, shaping.squeeze(indices, -1), shape), None
    return scattering.ScatterNd(indices, grad, shape), None


# Partitions


@op(outputs="outputs")
def DynamicPartition(
    data: Array[T], partitions: Array[int32], *, num_partitions: int
) -> Arrays[T, num_partitions]:
    """The slices of `data`, dealt to the outputs that `partitions` names."""
    dims.merge(data.shape[: partitions.ndim], partitions.shape)
    check_indices(partitions, num_partitions, "partitions")
    return [data[partitions == number] for number in range(num_partitions)]


dynamic_partition = DynamicPartition.function


def _beyond(data: Dims, prefix: Dims) -> Dims:
    """The rest of a shape that starts with `prefix`."""
    if data is None or prefix is None:
        return None
    dims.merge(data[: len(prefix)], prefix)
    return data[len(prefix) :]


@DynamicPartition.shape_rule
def _partition_shapes(data: Tensor, partitions: Tensor, *, num_partitions: int) -> list[Dims]:
    return [dims.concatenate((None,), _beyond(data.dims, partitions.dims))] * num_partitions


@DynamicPartition.gradient
def _partition_gradient(op: Operation, *grads: Tensor) -> tuple[Tensor, None]:
    data, partitions = op.inputs
    shape = shaping.shape(partitions)
    positions = shaping.reshape(filling.range(reductions.reduce_prod(shape)), shape)
    stitched = DynamicStitch(DynamicPartition(positions, partitions, len(grads)), grads)
    return shaping.reshape(stitched, shaping.shape(data)), None


def _stitched_shape(indices: list[Tensor], data: list[Tensor]) -> Dims:
    row = functools.reduce(
        dims.merge, [_beyond(values.dims, places.dims) for places, values in zip(indices, data)]
    )
    known = [known_value(places) for places in indices]
    return dims.concatenate((None if any(one is None for one in known) else _stitched_length(known),), row)


def _stitched_length(indices: list[np.ndarray]) -> int:
    return 1 + max(int(places.max(initial=-1)) for places in indices)


@op(outputs="merged", shape=_stitched_shape)
def DynamicStitch(indices: Arrays[int32, N], data: Arrays[T, N], *, T: DType) -> Array[T]:
    """One tensor, with each slice of `data` at its index. If an index repeats, the last slice stays."""
    row = functools.reduce(
        dims.merge, [_beyond(values.shape, places.shape) for places, values in zip(indices, data)]
    )
    merged = np.full((_stitched_length(indices), *(row or ())), literals.zero(T))
    for places, values in zip(indices, data):
        check_indices(places, len(merged))
        merged[places, ...] = values
    return merged


dynamic_stitch = DynamicStitch.function


@op(outputs="merged", shape=_stitched_shape, variant_of=DynamicStitch)
def ParallelDynamicStitch(indices: Arrays[int32, N], data: Arrays[T, N], *, T: DType) -> Array[T]:
    """DynamicStitch, without the promise about repeated indices."""
    return DynamicStitch.kernel(indices, data, T=T)


@DynamicStitch.gradient
@ParallelDynamicStitch.gradient
def _stitch_gradient(op: Operation, grad: Any) -> list[Tensor | None]:
    indices = op.inputs[: len(op.inputs) // 2]
    if isinstance(grad, IndexedSlices):
        grad = segments.unsorted_segment_sum(grad.values, grad.indices, shaping.shape(op.outputs[0])[0])
    return [*[None] * len(indices), *(gather(grad, places) for places in indices)]
