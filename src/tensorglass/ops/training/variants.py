"""How one update formula also serves resource variables and sparse gradients.

The variants call the dense op's current kernel, so a patch to that one governs them all.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.binding import check_same_shapes
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import keywords_for
from tensorglass.graph.state import Cell
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.state import scatter, storage


def on_whole(dense: OpDef, inputs: list[Any], **attrs: Any) -> None:
    """Run the formula on the arrays of resource variables."""
    arrays = _arrays(inputs)
    check_same_shapes(dense.signature.inputs, arrays)
    dense.kernel(*arrays, **keywords_for(dense.kernel, attrs))


def on_rows(dense: OpDef, indices: np.ndarray, inputs: list[Any], **attrs: Any) -> np.ndarray:
    """Run the formula on copies of some rows, and put them back. A repeated row is updated repeatedly."""
    arrays = _arrays(inputs)
    forms = [arg.form for arg in dense.signature.inputs]
    variables = [array for form, array in zip(forms, arrays) if form == "Ref"]
    var, grad = arrays[0], arrays[forms.index("Array")]
    require(var.ndim > 0 and indices.ndim == 1, "var must have rows, and indices must be a vector")
    require(all(slot.shape == var.shape for slot in variables), "var and its slots must have one shape")
    require(grad.shape == indices.shape + var.shape[1:], "grad must have one of var's rows for each index")
    scatter.check_rows(indices, len(var))
    keywords = keywords_for(dense.kernel, attrs)
    for chosen in scatter.distinct_rounds(indices):
        rows = indices[chosen]
        parts = [
            array[rows] if form == "Ref" else array[chosen] if form == "Array" else array
            for form, array in zip(forms, arrays)
        ]
        dense.kernel(*parts, **keywords)
        for variable, part in zip(variables, parts):
            variable[rows] = part
    return var


def _arrays(inputs: list[Any]) -> list[np.ndarray]:
    dtype = next(value.dtype for value in inputs if type(value) is not Cell)
    return [storage.array_in(value, dtype) if type(value) is Cell else value for value in inputs]


def dense_shape(*inputs: Tensor, op: Operation) -> Dims:
    """Hyperparameters are scalars, and all else is shaped like the variable."""
    return _shared_shape(op, rows_differ=False)


def sparse_shape(*inputs: Tensor, op: Operation) -> Dims:
    """The same, but the gradient has one row for each index."""
    return _shared_shape(op, rows_differ=True)


def _shared_shape(op: Operation, rows_differ: bool) -> Dims:
    shape = None
    for arg, tensor in zip(op.definition.signature.inputs, op.inputs):
        if arg.form == "Scalar" or arg.name == "indices":
            dims.with_rank(tensor.dims, int(arg.name == "indices"))
        elif arg.form == "Array" and rows_differ:
            shape = dims.merge(shape, tensor.dims and (None, *tensor.dims[1:]))
        else:
            shape = dims.merge(shape, storage.contents_dims(tensor))
    return shape
