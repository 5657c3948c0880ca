"""Reading part of a resource variable without a snapshot of the whole."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import constant
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import INDICES, Array, Resource, Tindices, dtype
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.state import Cell
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import gathering, joining, scattering, shaping
from tensorglass.ops.state import storage


@op(Tindices=INDICES, stateful=True)
def ResourceGather(
    resource: Resource[Cell],
    indices: Array[Tindices],
    *,
    batch_dims: int = 0,
    validate_indices: bool = True,
    dtype: DType,
) -> Array[dtype]:
    """GatherV2 from a resource variable, along the first axis after `batch_dims`."""
    with resource.lock:
        params = storage.array_in(resource, dtype.numpy)
        return np.array(
            gathering.GatherV2.kernel(params, indices, np.array(batch_dims), batch_dims=batch_dims)
        )


@ResourceGather.shape_rule
def _gathered_shape(resource: Tensor, indices: Tensor, *, batch_dims: int) -> Dims:
    shape = dims.at_least(storage.contents_dims(resource), batch_dims + 1)
    return dims.concatenate(indices.dims, None if shape is None else shape[batch_dims + 1 :])


@ResourceGather.gradient
def _gather_gradient(op: Operation, grad: Tensor) -> tuple[IndexedSlices, None]:
    handle, indices = op.inputs
    known = storage.contents_dims(handle)
    shape = constant(known, "int32") if dims.is_known(known) else storage.VariableShape(handle)
    count = shaping.expand_dims(shaping.size(indices), 0)
    values = shaping.reshape(grad, joining.concat([count, shape[1:]], 0))
    return IndexedSlices(values, shaping.reshape(indices, count), shape), None


@op(Tindices=INDICES, stateful=True)
def ResourceGatherNd(resource: Resource[Cell], indices: Array[Tindices], *, dtype: DType) -> Array[dtype]:
    """GatherNd from a resource variable."""
    with resource.lock:
        return np.array(gathering.GatherNd.kernel(storage.array_in(resource, dtype.numpy), indices))


@ResourceGatherNd.shape_rule
def _gathered_slices_shape(resource: Tensor, indices: Tensor) -> Dims:
    shape = storage.contents_dims(resource)
    if shape is None or not indices.dims or indices.dims[-1] is None:
        return None
    return indices.dims[:-1] + shape[indices.dims[-1] :]


@ResourceGatherNd.gradient
def _gather_nd_gradient(op: Operation, grad: Tensor) -> tuple[Any, None]:
    handle, indices = op.inputs
    shape = storage.VariableShape(handle, indices.dtype)
    if dims.rank(indices.dims) == 2 and dims.size(indices.dims, -1) == 1:
        return IndexedSlices(grad, shaping.squeeze(indices, -1), shape), None
    return scattering.scatter_nd(indices, grad, shape), None
