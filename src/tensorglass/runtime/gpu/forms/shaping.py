"""Ops that make, rearrange and pick from arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.expr.functions import Array
from tensorglass.graph.state import Context
from tensorglass.ops.array import shaping, slicing
from tensorglass.runtime.gpu.arrays import fused, upload
from tensorglass.runtime.gpu.driver import cupy
from tensorglass.runtime.gpu.forms.registry import as_written, decline_unless, replaces

as_written("Reshape ExpandDims Squeeze Transpose ConjugateTranspose BroadcastTo SpaceToDepth DepthToSpace")
as_written("Concat ConcatV2 Split SplitV Unpack Slice StridedSlice Gather GatherV2 GatherNd")


@replaces("Fill")
def fill(dims: np.ndarray, value: Array) -> Array:
    decline_unless(not value.ndim)
    return np.broadcast_to(value, shaping.sizes(dims)).copy()


@replaces("ZerosLike")
def zeros_like(x: Array) -> Array:
    return cupy().zeros(x.shape, x.dtype)


@replaces("OnesLike")
def ones_like(x: Array) -> Array:
    return cupy().ones(x.shape, x.dtype)


@replaces("Pack")
def pack(values: list[Array], *, axis: int) -> Array:
    return np.stack(values, axis)


@replaces("Tile")
def tile(input: Array, multiples: np.ndarray) -> Array:
    counts = shaping.sizes(multiples, "multiples")
    decline_unless(len(counts) == input.ndim > 0)
    pairs = list(zip(counts, input.shape))
    tiles = np.broadcast_to(input[(None, slice(None)) * input.ndim], [n for pair in pairs for n in pair])
    return tiles.copy().reshape([count * size for count, size in pairs])


@replaces("ReverseV2")
def reverse(tensor: Array, axis: np.ndarray) -> Array:
    """CuPy's `flip` takes a tuple of axes, but not a list."""
    return np.flip(tensor, tuple(shaping.vector(axis, "axis"))) if tensor.ndim else tensor


@replaces("Pad", "PadV2")
def pad(input: Array, paddings: np.ndarray, constant_values: Any = 0) -> Array:
    decline_unless(paddings.shape == (input.ndim, 2) and (paddings >= 0).all())
    axes = list(zip(input.shape, paddings.tolist()))
    result = cupy().full([size + sum(pair) for size, pair in axes], constant_values, input.dtype)
    result[*[slice(before, before + size) for size, (before, _) in axes], ...] = input
    return result


@replaces("StridedSliceGrad")
def strided_slice_grad(
    shape: np.ndarray, begin: np.ndarray, end: np.ndarray, strides: np.ndarray, dy: Array, *, context: Context
) -> Array:
    masks = slicing.Masks(*[context.attrs[name] for name in slicing.Masks._fields])
    result = cupy().zeros(shaping.sizes(shape), dy.dtype)
    slicing.assign_slice(result, slicing.numpy_key(result.shape, begin, end, strides, masks), dy)
    return result


@fused
def _code(index: Array, place: Array, on_value: Array, off_value: Array) -> Array:
    return np.where(index == place, on_value, off_value)


@replaces("OneHot")
def one_hot(indices: np.ndarray, depth: np.ndarray, on_value: Array, off_value: Array, *, axis: int) -> Array:
    decline_unless(depth >= 0 and -1 <= axis <= indices.ndim)
    codes = _code(upload(indices)[..., None], cupy().arange(int(depth)), on_value, off_value)
    return np.moveaxis(codes, -1, axis)


@replaces("Select")
def select(condition: Array, t: Array, e: Array) -> Array:
    decline_unless(t.shape == e.shape and condition.shape in ((), t.shape[:1], t.shape))
    return np.where(condition.reshape(condition.shape + (1,) * (t.ndim - condition.ndim)), t, e)
