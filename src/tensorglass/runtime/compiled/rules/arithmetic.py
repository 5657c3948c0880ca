"""Reductions, and the element-wise ops whose kernels look at shapes and so cannot be traced."""

from __future__ import annotations

import functools

import numpy as np

from tensorglass.jit.elastic import pinned
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View


def _reduced(
    program: Program, ufunc: np.ufunc, input: View, indices: np.ndarray, keep_dims: bool
) -> View | None:
    axes = [*map(pinned, indices.reshape(-1).tolist())]
    if indices.ndim > 1 or not all(-input.ndim <= axis < input.ndim for axis in axes):
        return None
    distinct = {axis % input.ndim for axis in axes}
    return program.reduce(ufunc, input, distinct, keep_dims) if len(distinct) == len(axes) else None


@replaces("Sum")
def reduce_sum(
    program: Program, input: View, reduction_indices: np.ndarray, *, keep_dims: bool
) -> View | None:
    return _reduced(program, np.add, input, reduction_indices, keep_dims)


@replaces("Prod")
def reduce_prod(
    program: Program, input: View, reduction_indices: np.ndarray, *, keep_dims: bool
) -> View | None:
    return _reduced(program, np.multiply, input, reduction_indices, keep_dims)


@replaces("Max", "Any")
def reduce_max(
    program: Program, input: View, reduction_indices: np.ndarray, *, keep_dims: bool
) -> View | None:
    return _reduced(program, np.maximum, input, reduction_indices, keep_dims)


@replaces("Min", "All")
def reduce_min(
    program: Program, input: View, reduction_indices: np.ndarray, *, keep_dims: bool
) -> View | None:
    return _reduced(program, np.minimum, input, reduction_indices, keep_dims)


@replaces("Mean")
def reduce_mean(
    program: Program, input: View, reduction_indices: np.ndarray, *, keep_dims: bool
) -> View | None:
    total = _reduced(program, np.add, input, reduction_indices, keep_dims)
    if total is None or input.dtype.kind != "f" or not input.size:
        return None
    return program.map(np.divide, total, program.constant(input.size // total.size, input.dtype))


def _channel_axis(value: View, data_format: str) -> int:
    return 1 if data_format == "NCHW" else value.ndim - 1


@replaces("BiasAdd")
def add_bias(program: Program, value: View, bias: View, *, data_format: str) -> View | None:
    axis = _channel_axis(value, data_format)
    if value.ndim < 2 or bias.shape != (value.shape[axis],):
        return None
    return program.map(np.add, value, bias.sliced(slice(None), *[None] * (value.ndim - 1 - axis)))


@replaces("BiasAddGrad")
def bias_gradient(program: Program, out_backprop: View, *, data_format: str) -> View | None:
    if out_backprop.ndim < 2:
        return None
    others = set(range(out_backprop.ndim)) - {_channel_axis(out_backprop, data_format)}
    return program.reduce(np.add, out_backprop, others)


@replaces("AdjustContrastv2")
def adjust_contrast(program: Program, images: View, contrast_factor: View) -> View | None:
    if images.ndim < 3 or not images.size:
        return None
    *batch, height, width, channels = images.shape
    columns = program.reduce(np.add, images, [images.ndim - 3], keepdims=True)
    totals = program.reduce(np.add, columns, [images.ndim - 2], keepdims=True)
    means = program.map(np.divide, totals, program.constant(height * width, images.dtype))
    row = program.contiguous(means.broadcast_to((*batch, 1, width, channels)))
    return program.map(lambda x, mean, factor: (x - mean) * factor + mean, images, row, contrast_factor)


@replaces("Range")
def count_up(program: Program, start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> View | None:
    """For a limit that is elastic. A fixed one is folded."""
    is_plain = start.dtype.kind == "i" and not (start.ndim or limit.ndim or delta.ndim) and delta.item() == 1
    if not is_plain or not limit.dtype.hasobject or limit < start:
        return None
    numbers = program.counting(limit.item() - start.item(), start.dtype)
    return numbers if start.item() == 0 else program.map(np.add, numbers, program.constant(start))


@replaces("AddN")
def add_all(program: Program, inputs: list[View]) -> View | None:
    if any(value.shape != inputs[0].shape for value in inputs):
        return None
    return functools.reduce(functools.partial(program.map, np.add), inputs)


@replaces("Select")
def select(program: Program, condition: View, t: View, e: View) -> View | None:
    if t.shape != e.shape or condition.shape not in ((), t.shape[:1], t.shape):
        return None
    if condition.ndim == 1:  # A vector chooses whole rows.
        condition = condition.sliced(slice(None), *[None] * (t.ndim - 1))
    return program.map(np.where, condition, t, e)
