"""The ops that update some rows of an array: scatters, and the optimizers' sparse steps."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import keywords_for
from tensorglass.jit.indexing.operands import Rows
from tensorglass.jit.program import Program
from tensorglass.jit.tuned import rows
from tensorglass.jit.tuned.indices import PADDING, check_range, flat_rows
from tensorglass.jit.tuned.registry import Attrs, replaces
from tensorglass.jit.tuned.rows import as_matrix
from tensorglass.jit.views import View

_UFUNCS = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Min": np.minimum, "Max": np.maximum}
_COMBINATIONS = {"Update": rows.replace} | {name: rows.combining(ufunc) for name, ufunc in _UFUNCS.items()}
SCATTERS = {f"{kind}Scatter{name}": step for kind in ("", "Resource") for name, step in _COMBINATIONS.items()}

_OPTIMIZERS = (
    "Adadelta", "Adagrad", "AdagradV2", "AdagradDA", "Momentum", "Ftrl", "FtrlV2", "ProximalGradientDescent",
    "ProximalAdagrad", "RMSProp", "CenteredRMSProp",
)  # fmt: skip
SPARSE_APPLIES = [f"{kind}SparseApply{name}" for kind in ("", "Resource") for name in _OPTIMIZERS]


def _are_distinct(attrs: Attrs) -> bool:
    """Whether the indices come from `PaddedUnique`."""
    return "_skips_padding" in attrs


def _checked(program: Program, indices: View, variable: View, attrs: Attrs) -> View:
    return check_range(program, indices, variable.shape[0], PADDING if _are_distinct(attrs) else 0)


@replaces(*SCATTERS)
def scatter(
    program: Program, variable: View, indices: View, updates: View, *, attrs: Attrs, definition: OpDef
) -> View | None:
    """Combines each update with the row at its index, in turn."""
    fits = updates.shape in ((), indices.shape + variable.shape[1:]) and updates.dtype == variable.dtype
    if not variable.ndim or not variable.size or not fits:
        return None
    target = Rows(as_matrix(program, variable), _checked(program, indices, variable, attrs))
    source = Rows(as_matrix(program, updates, indices.ndim))
    rows.apply(
        program, SCATTERS[definition.name], indices.size, target, source, is_distinct=_are_distinct(attrs)
    )
    return variable


def _scattered(program: Program, target: View, indices: View, updates: View, op_name: str) -> View | None:
    """Combines each update with the slice at its coordinates, in turn."""
    if indices.ndim < 2 or not 0 < (rank := indices.shape[-1]) <= target.ndim or not target.size:
        return None
    if (updates.shape, updates.dtype) != (indices.shape[:-1] + target.shape[rank:], target.dtype):
        return None
    numbers = flat_rows(program, indices, target.shape)
    step = next(step for name, step in _COMBINATIONS.items() if op_name.endswith(name))
    source = Rows(as_matrix(program, updates, numbers.ndim))
    rows.apply(program, step, numbers.size, Rows(as_matrix(program, target, rank), numbers), source)
    return target


@replaces(*(f"{kind}ScatterNd{name}" for kind in ("", "Resource") for name in ("Update", "Add", "Sub")))
def scatter_at_coordinates(
    program: Program, variable: View, indices: View, updates: View, *, definition: OpDef
) -> View | None:
    """Updates a variable in place."""
    return _scattered(program, variable, indices, updates, definition.name)


@replaces("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub")
def scatter_into_copy(
    program: Program, tensor: View, indices: View, updates: View, *, definition: OpDef
) -> View | None:
    """Updates a copy of a tensor."""
    return _scattered(program, program.copy(tensor), indices, updates, definition.name)


@functools.cache
def _step(kernel: Callable[..., Any], *keywords: tuple[str, Any]) -> Callable[..., Any]:
    """One function for each kernel and attrs, so that it is traced once."""
    return functools.partial(kernel, **dict(keywords))


@replaces(*SPARSE_APPLIES)
def sparse_apply(program: Program, *inputs: View, attrs: Attrs, definition: OpDef) -> View | None:
    """Runs the dense optimizer's own formula on the rows that the indices name."""
    others = list(inputs)
    indices = others.pop([arg.name for arg in definition.signature.inputs].index("indices"))
    dense, variable = definition, inputs[0]
    while dense.variant_of:
        dense = dense.variant_of
    forms = [arg.form for arg in dense.signature.inputs]
    shapes = {"Ref": variable.shape, "Array": indices.shape + variable.shape[1:]}
    arrays = [(form, x) for form, x in zip(forms, others) if form in shapes]
    if indices.ndim != 1 or not variable.ndim or not variable.size or variable.dtype.kind != "f":
        return None
    if any((x.shape, x.dtype) != (shapes[form], variable.dtype) for form, x in arrays):
        return None
    numbers = _checked(program, indices, variable, attrs)
    operands = (
        Rows(as_matrix(program, x), numbers if form == "Ref" else None) for form, x in zip(forms, others)
    )
    step = _step(dense.kernel, *keywords_for(dense.kernel, attrs).items())
    rows.apply(program, step, indices.size, *operands, is_distinct=_are_distinct(attrs))
    return variable
