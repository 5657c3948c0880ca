"""Ops that rearrange data. Each is a copy between views, which fuses with the ops around it."""

from __future__ import annotations

import itertools
import math

import numpy as np

from tensorglass.jit.program import Program
from tensorglass.jit.tuned.registry import Attrs, replaces
from tensorglass.jit.views import View
from tensorglass.ops.array.slicing import Masks, numpy_key


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]


@replaces("ConcatV2")
def concatenate(program: Program, values: list[View], axis: np.ndarray) -> View | None:
    rank = values[0].ndim
    if axis.ndim or not -rank <= axis < rank or any(value.ndim != rank for value in values):
        return None
    position = int(axis) % rank
    if any(_without(value.shape, position) != _without(values[0].shape, position) for value in values):
        return None
    return program.concatenate(values, position)


@replaces("Concat")
def concatenate_axis_first(program: Program, concat_dim: np.ndarray, values: list[View]) -> View | None:
    return concatenate(program, values, concat_dim)


@replaces("Pack")
def stack(program: Program, values: list[View], *, axis: int) -> View | None:
    shape, rank = values[0].shape, values[0].ndim + 1
    if not -rank <= axis < rank or any(value.shape != shape for value in values):
        return None
    axis %= rank
    return program.concatenate([value.sliced(*[slice(None)] * axis, None) for value in values], axis)


def _are_margins(margins: np.ndarray, rank: int) -> bool:
    return margins.shape == (rank, 2) and bool((margins >= 0).all())


@replaces("PadV2")
def pad_with_value(program: Program, input: View, paddings: np.ndarray, constant_values: View) -> View | None:
    if constant_values.ndim or not _are_margins(paddings, input.ndim):
        return None
    return program.pad(input, paddings.tolist(), constant_values)


@replaces("Pad")
def pad(program: Program, input: View, paddings: np.ndarray) -> View | None:
    return pad_with_value(program, input, paddings, program.constant(0, input.dtype))


@replaces("MirrorPad")
def pad_with_mirror(program: Program, input: View, paddings: np.ndarray, *, mode: str) -> View | None:
    skip = int(mode == "REFLECT")  # The edge itself is repeated only in SYMMETRIC mode.
    if not _are_margins(paddings, input.ndim) or (paddings.max(1) + skip > input.shape).any():
        return None
    margins = paddings.tolist()
    result = program.assemble([size + sum(margin) for size, margin in zip(input.shape, margins)], input.dtype)
    parts = [
        _mirrored_parts(size, before, after, skip) for size, (before, after) in zip(input.shape, margins)
    ]
    for block in itertools.product(*parts):
        program.assign(
            result.sliced(*(part[0] for part in block)), input.sliced(*(part[1] for part in block))
        )
    return result


def _mirrored_parts(size: int, before: int, after: int, skip: int) -> list[tuple[slice, slice]]:
    """For one axis: where each of its up to three parts goes, and where it comes from."""

    def backwards(first: int, count: int) -> slice:
        return slice(first, first - count if first >= count else None, -1)

    parts = [(slice(before, before + size), slice(None))]
    if before:
        parts.append((slice(before), backwards(before - 1 + skip, before)))
    if after:
        parts.append((slice(before + size, None), backwards(size - 1 - skip, after)))
    return parts


@replaces("Tile")
def tile(program: Program, input: View, multiples: np.ndarray) -> View | None:
    if multiples.shape != (input.ndim,) or (multiples < 0).any():
        return None
    counts = multiples.tolist()
    spaced = input.sliced(*[None, slice(None)] * input.ndim)
    repeated = spaced.broadcast_to([size for pair in zip(counts, input.shape) for size in pair])
    return program.reshape(repeated, [count * size for count, size in zip(counts, input.shape)])


@replaces("StridedSliceGrad")
def scatter_slice(
    program: Program, shape: np.ndarray, begin: np.ndarray, end: np.ndarray, strides: np.ndarray, dy: View, *,
    attrs: Attrs,
) -> View | None:  # fmt: skip
    if shape.ndim != 1 or (shape < 0).any():
        return None
    result = program.full(shape.tolist(), 0, dy.dtype)
    *key, _ = numpy_key(result.shape, begin, end, strides, Masks(*map(attrs.__getitem__, Masks._fields)))
    if (target := result.sliced(*key)).shape != dy.shape:
        return None
    program.assign(target, dy)
    return result


def _rearranged(program: Program, view: View, split: list[int], order: list[int], joined: list[int]) -> View:
    return program.reshape(program.reshape(view, split).transpose(order), joined)


@replaces("SpaceToBatchND")
def space_to_batch(
    program: Program, input: View, block_shape: np.ndarray, paddings: np.ndarray
) -> View | None:
    count = block_shape.size
    if (
        block_shape.ndim != 1
        or input.ndim <= count
        or (block_shape < 1).any()
        or not _are_margins(paddings, count)
    ):
        return None
    blocks, (batch, *rest) = block_shape.tolist(), input.shape
    sizes, leftover = np.divmod(paddings.sum(1) + rest[:count], block_shape)
    if leftover.any():
        return None
    padded = program.pad(input, [(0, 0), *paddings.tolist(), *[(0, 0)] * (len(rest) - count)])
    split = [batch, *itertools.chain(*zip(sizes.tolist(), blocks)), math.prod(rest[count:])]
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2)]
    return _rearranged(
        program, padded, split, order, [batch * math.prod(blocks), *sizes.tolist(), *rest[count:]]
    )


@replaces("BatchToSpaceND")
def batch_to_space(program: Program, input: View, block_shape: np.ndarray, crops: np.ndarray) -> View | None:
    count = block_shape.size
    if (
        block_shape.ndim != 1
        or input.ndim <= count
        or (block_shape < 1).any()
        or not _are_margins(crops, count)
    ):
        return None
    blocks, rest = block_shape.tolist(), input.shape[1:]
    batch, leftover = divmod(input.shape[0], math.prod(blocks))
    sizes = [size * block for size, block in zip(rest, blocks)]
    if leftover or (crops.sum(1) > sizes).any():
        return None
    split = [*blocks, batch, *rest[:count], math.prod(rest[count:])]
    order = [count, *itertools.chain(*((count + 1 + i, i) for i in range(count))), 2 * count + 1]
    whole = _rearranged(program, input, split, order, [batch, *sizes, *rest[count:]])
    return whole.sliced(slice(None), *(slice(a, size - b) for size, (a, b) in zip(sizes, crops.tolist())))


@replaces("DepthToSpace")
def depth_to_space(program: Program, input: View, *, block_size: int, data_format: str) -> View | None:
    if data_format != "NHWC" or input.ndim != 4 or block_size < 2 or input.shape[3] % block_size**2:
        return None
    batch, height, width, depth = input.shape
    depth //= block_size**2
    split, joined = (
        [batch, height, width, block_size, block_size * depth],
        [batch, height * block_size, width * block_size, depth],
    )
    return _rearranged(program, input, split, [0, 1, 3, 2, 4], joined)


@replaces("SpaceToDepth")
def space_to_depth(program: Program, input: View, *, block_size: int, data_format: str) -> View | None:
    if data_format != "NHWC" or input.ndim != 4 or block_size < 2:
        return None
    batch, height, width, depth = input.shape
    if height % block_size or width % block_size:
        return None
    height, width = height // block_size, width // block_size
    split, joined = (
        [batch, height, block_size, width, block_size * depth],
        [batch, height, width, block_size**2 * depth],
    )
    return _rearranged(program, input, split, [0, 1, 3, 2, 4], joined)
