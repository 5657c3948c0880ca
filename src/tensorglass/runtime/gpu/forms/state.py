"""Variables and TensorArrays. Those of floats keep their arrays on the GPU, and the others on the host."""

from __future__ import annotations

import numpy as np

from tensorglass.expr.functions import Array
from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.registry import OpDef
from tensorglass.graph.state import Cell
from tensorglass.ops.array import gathering
from tensorglass.ops.control import tensor_array_ops
from tensorglass.ops.state import scatter, storage
from tensorglass.runtime.gpu.arrays import download, upload
from tensorglass.runtime.gpu.forms.registry import as_written, decline_unless, replaces

as_written("Assign AssignAdd AssignSub StridedSliceAssign")
as_written("AssignVariableOp AssignAddVariableOp AssignSubVariableOp ResourceStridedSliceAssign")
as_written("TensorArrayWriteV3 TensorArrayScatterV3")


@replaces("ResourceGather")
def resource_gather(resource: Cell, indices: np.ndarray, *, batch_dims: int, dtype: DType) -> Array:
    gather = gathering.GatherV2
    with resource.lock:
        params = storage.array_in(resource, dtype.numpy)
        params = download(params) if gather.is_patched else params
        return gather.kernel(params, indices, np.array(batch_dims), batch_dims=batch_dims)


def _scattering(op: OpDef) -> None:
    @replaces(op.name, f"Resource{op.name}")
    def form(variable: Cell | Array, indices: np.ndarray, updates: Array) -> None:
        """Single elements go as rows of one: the kernel would use `ufunc.at`, which CuPy mostly lacks."""
        if isinstance(variable, Cell):
            with variable.lock:
                return form(storage.array_in(variable, updates.dtype), indices, updates)
        if variable.ndim == (indices.shape[-1] if "Nd" in op.name and indices.ndim > 1 else 1):
            variable, updates = variable[..., None], updates[..., None] if updates.ndim else updates
        op.kernel(variable, indices, updates)


for _name in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max", "NdUpdate", "NdAdd", "NdSub"):
    _scattering(getattr(scatter, f"Scatter{_name}"))


@replaces("TensorArrayGatherV3")
def tensor_array_gather(
    handle: tensor_array_ops.Elements, indices: np.ndarray, flow: Array, *, dtype: DType, element_shape: Dims
) -> Array:
    """The zeros that stand for an unwritten element are made on the host."""
    decline_unless(indices.ndim == 1 and indices.size)
    handle.check(dtype.numpy)
    handle.element_shape = dims.merge(handle.element_shape, element_shape)
    return np.stack([upload(handle.read(index)) for index in indices.tolist()])
