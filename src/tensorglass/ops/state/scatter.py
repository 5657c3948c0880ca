"""Writing to some rows of a variable, or to the slices that several indices pick out together."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, NUMBERS, REALS, Array, Ref, Resource, T, Tindices, dtype
from tensorglass.graph.registry import OpDef, not_differentiable, op
from tensorglass.graph.state import Cell
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import casts
from tensorglass.ops.state import storage

Combine = Callable[[np.ndarray, np.ndarray], np.ndarray]


def check_rows(indices: np.ndarray, count: int) -> None:
    """Refuse indices outside `[0, count)`, before anything is written."""
    if indices.size and (indices.min() < 0 or indices.max() >= count):
        at = np.flatnonzero((indices < 0) | (indices >= count))[0]
        raise ValueError(f"indices[{at}] = {indices.flat[at]} is not in [0, {count})")


def distinct_rounds(indices: np.ndarray) -> Iterator[Any]:
    """Split the positions of `indices` into rounds within which no index repeats.

    Round n holds each index's nth occurrence, so doing the rounds in turn equals doing the rows in turn.
    """
    order = np.argsort(indices, kind="stable")
    ordered = indices[order]
    if (ordered[1:] != ordered[:-1]).all():
        yield slice(None)
        return
    occurrence = np.arange(len(indices)) - np.searchsorted(ordered, ordered)
    by_round = order[np.argsort(occurrence, kind="stable")]
    yield from np.split(by_round, np.cumsum(np.bincount(occurrence))[:-1])


def _replace(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return new


def _divide(old: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    if old.dtype.kind not in "iu":
        return old / divisor
    require(divisor.all(), "integer division by zero")
    return (old - np.fmod(old, divisor)) // divisor  # toward zero, as in C


def _combine_rows(combine: Combine, ref: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
    """`ref[i] = combine(ref[i], update)` for each index in turn. A scalar update serves every element."""
    require(ref.ndim > 0, "a scalar variable has no rows")
    wanted = indices.shape + ref.shape[1:]
    if updates.ndim and updates.shape != wanted:
        raise ValueError(f"updates must be a scalar or have shape {wanted}, not {updates.shape}")
    check_rows(indices, len(ref))
    rows = indices.ravel()
    updates = np.broadcast_to(updates, wanted).reshape(rows.shape + ref.shape[1:])
    if isinstance(combine, np.ufunc) and ref.ndim == 1:
        combine.at(ref, rows, updates)
    else:
        for chosen in distinct_rounds(rows):
            ref[rows[chosen]] = combine(ref[rows[chosen]], updates[chosen])
    return ref


def _combine_slices(
    combine: Combine, ref: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> np.ndarray:
    """The same, where the last axis of `indices` indexes several leading axes of `ref`."""
    require(ref.ndim > 0 and indices.ndim > 0, "neither the variable nor the indices can be a scalar")
    indices = indices[:, None] if indices.ndim == 1 else indices
    depth = indices.shape[-1]
    require(depth <= ref.ndim, f"{depth} indices are too many for shape {ref.shape}")
    outer, inner = ref.shape[:depth], ref.shape[depth:]
    wanted = indices.shape[:-1] + inner
    require(updates.shape == wanted, f"updates must have shape {wanted}, not {updates.shape}")
    outside = ((indices < 0) | (indices >= outer)).any(-1)
    if outside.any():
        raise ValueError(f"index {indices[outside][0].tolist()} does not index into shape {ref.shape}")
    steps = np.array([math.prod(outer[axis + 1 :]) for axis in range(depth)], np.int64)
    _combine_rows(combine, ref.reshape(math.prod(outer), *inner), indices @ steps, updates)
    return ref


def _rows_shape(ref: Tensor, indices: Tensor, updates: Tensor) -> Dims:
    shape = storage.contents_dims(ref)
    if updates.dims != () and shape is not None:
        dims.merge(updates.dims, dims.concatenate(indices.dims, shape[1:]))
    return shape


def _slices_shape(ref: Tensor, indices: Tensor, updates: Tensor) -> Dims:
    shape = storage.contents_dims(ref)
    if shape is not None and indices.dims and len(indices.dims) > 1 and indices.dims[-1] is not None:
        dims.merge(updates.dims, indices.dims[:-1] + shape[indices.dims[-1] :])
    return shape


def _scatter(
    for_reference: OpDef,
    for_resource: OpDef,
    ref: Any,
    indices: TensorLike,
    updates: TensorLike,
    use_locking: bool | None,
    name: str | None,
) -> Any:
    if ref.dtype.is_ref:
        return for_reference(ref, indices, updates, use_locking, name)
    return ref._after(for_resource(ref.handle, indices, convert(updates, ref.dtype), name=name))


def _on_resource(scatter: OpDef, resource: Cell, indices: np.ndarray, updates: np.ndarray) -> None:
    with resource.lock:
        scatter.kernel(storage.array_in(resource, updates.dtype), indices, updates)


def scatter_update(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = True, name: str | None = None
) -> Any:
    """Overwrite rows of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterUpdate, ResourceScatterUpdate, ref, indices, updates, use_locking, name)


@op(Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterUpdate(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = True
) -> Ref[T]:
    """`ref[indices] = updates`."""
    return _combine_rows(_replace, ref, indices, updates)


@op(Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterUpdate)
def ResourceScatterUpdate(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterUpdate for a resource variable."""
    _on_resource(ScatterUpdate, resource, indices, updates)


def scatter_add(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Add to rows of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterAdd, ResourceScatterAdd, ref, indices, updates, use_locking, name)


@op(T=NUMBERS, Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterAdd(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[indices] += updates`."""
    return _combine_rows(np.add, ref, indices, updates)


@op(dtype=NUMBERS, Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterAdd)
def ResourceScatterAdd(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterAdd for a resource variable."""
    _on_resource(ScatterAdd, resource, indices, updates)


def scatter_sub(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Subtract from rows of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterSub, ResourceScatterSub, ref, indices, updates, use_locking, name)


@op(T=NUMBERS, Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterSub(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[indices] -= updates`."""
    return _combine_rows(np.subtract, ref, indices, updates)


@op(dtype=NUMBERS, Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterSub)
def ResourceScatterSub(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterSub for a resource variable."""
    _on_resource(ScatterSub, resource, indices, updates)


def scatter_mul(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Multiply rows of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterMul, ResourceScatterMul, ref, indices, updates, use_locking, name)


@op(T=NUMBERS, Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterMul(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[indices] *= updates`."""
    return _combine_rows(np.multiply, ref, indices, updates)


@op(dtype=NUMBERS, Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterMul)
def ResourceScatterMul(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterMul for a resource variable."""
    _on_resource(ScatterMul, resource, indices, updates)


def scatter_div(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Divide rows of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterDiv, ResourceScatterDiv, ref, indices, updates, use_locking, name)


@op(T=NUMBERS, Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterDiv(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[indices] /= updates`."""
    return _combine_rows(_divide, ref, indices, updates)


@op(dtype=NUMBERS, Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterDiv)
def ResourceScatterDiv(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterDiv for a resource variable."""
    _on_resource(ScatterDiv, resource, indices, updates)


def scatter_min(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Cap rows of a variable from above, and return the variable as it is afterwards."""
    return _scatter(ScatterMin, ResourceScatterMin, ref, indices, updates, use_locking, name)


@op(T=REALS, Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterMin(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[indices] = min(ref[indices], updates)`."""
    return _combine_rows(np.minimum, ref, indices, updates)


@op(dtype=REALS, Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterMin)
def ResourceScatterMin(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterMin for a resource variable."""
    _on_resource(ScatterMin, resource, indices, updates)


def scatter_max(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Cap rows of a variable from below, and return the variable as it is afterwards."""
    return _scatter(ScatterMax, ResourceScatterMax, ref, indices, updates, use_locking, name)


@op(T=REALS, Tindices=INDICES, outputs="output_ref", shape=_rows_shape, writes=True)
def ScatterMax(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[indices] = max(ref[indices], updates)`."""
    return _combine_rows(np.maximum, ref, indices, updates)


@op(dtype=REALS, Tindices=INDICES, shape=_rows_shape, writes=True, variant_of=ScatterMax)
def ResourceScatterMax(resource: Resource[Cell], indices: Array[Tindices], updates: Array[dtype]) -> None:
    """ScatterMax for a resource variable."""
    _on_resource(ScatterMax, resource, indices, updates)


def scatter_nd_update(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = True, name: str | None = None
) -> Any:
    """Overwrite slices of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterNdUpdate, ResourceScatterNdUpdate, ref, indices, updates, use_locking, name)


@op(Tindices=INDICES, outputs="output_ref", shape=_slices_shape, writes=True)
def ScatterNdUpdate(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = True
) -> Ref[T]:
    """`ref[*index] = updates`, for each row of `indices`."""
    return _combine_slices(_replace, ref, indices, updates)


@op(Tindices=INDICES, shape=_slices_shape, writes=True, variant_of=ScatterNdUpdate)
def ResourceScatterNdUpdate(
    ref: Resource[Cell], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = True
) -> None:
    """ScatterNdUpdate for a resource variable."""
    _on_resource(ScatterNdUpdate, ref, indices, updates)


def batch_scatter_update(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = True, name: str | None = None
) -> Any:
    """`scatter_update` on the last axis of `indices`, for each place on the axes before it."""
    with name_scope(name):
        indices = convert(indices, name="indices")
        shape, rank, last = shaping.shape(indices), len(indices.shape), shaping.expand_dims(indices, -1)
        places = []
        for axis in range(rank - 1):
            size = shape[axis]
            along = shaping.reshape(
                filling.Range(0, size, 1), [size if n == axis else 1 for n in range(rank + 1)]
            )
            along = along if along.dtype is indices.dtype else casts.cast(along, indices.dtype)
            places.append(along * filling.ones_like(last))
        return scatter_nd_update(ref, joining.concat([*places, last], -1), updates, use_locking)


def scatter_nd_add(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Add to slices of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterNdAdd, ResourceScatterNdAdd, ref, indices, updates, use_locking, name)


@op(T=NUMBERS, Tindices=INDICES, outputs="output_ref", shape=_slices_shape, writes=True)
def ScatterNdAdd(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[*index] += updates`, for each row of `indices`."""
    return _combine_slices(np.add, ref, indices, updates)


@op(Tindices=INDICES, shape=_slices_shape, writes=True, variant_of=ScatterNdAdd)
def ResourceScatterNdAdd(
    ref: Resource[Cell], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = True
) -> None:
    """ScatterNdAdd for a resource variable."""
    _on_resource(ScatterNdAdd, ref, indices, updates)


def scatter_nd_sub(
    ref: Any, indices: TensorLike, updates: TensorLike, use_locking: bool = False, name: str | None = None
) -> Any:
    """Subtract from slices of a variable, and return the variable as it is afterwards."""
    return _scatter(ScatterNdSub, ResourceScatterNdSub, ref, indices, updates, use_locking, name)


@op(T=NUMBERS, Tindices=INDICES, outputs="output_ref", shape=_slices_shape, writes=True)
def ScatterNdSub(
    ref: Ref[T], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = False
) -> Ref[T]:
    """`ref[*index] -= updates`, for each row of `indices`."""
    return _combine_slices(np.subtract, ref, indices, updates)


@op(Tindices=INDICES, shape=_slices_shape, writes=True, variant_of=ScatterNdSub)
def ResourceScatterNdSub(
    ref: Resource[Cell], indices: Array[Tindices], updates: Array[T], *, use_locking: bool = True
) -> None:
    """ScatterNdSub for a resource variable."""
    _on_resource(ScatterNdSub, ref, indices, updates)


not_differentiable(
    ScatterAdd, ScatterSub, ScatterMul, ScatterDiv, ScatterNdUpdate, ScatterNdAdd, ScatterNdSub
)
