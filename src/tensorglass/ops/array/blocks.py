"""Moving blocks of pixels between the spatial axes and the batch or depth axis."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDEX, Array, T, Tblock_shape, Tcrops, Tidx, Tpaddings
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.static_values import constant_value, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, padding, shaping

Layout = Literal["NHWC", "NCHW", "NCHW_VECT_C"]


def _times(size: Any, factor: Any) -> Any:
    return dims.product((size, factor))


def _over(size: Any, divisor: Any) -> Any:
    if size is None or divisor is None:
        return None
    if size % divisor:
        raise ValueError(f"size {size} is not a multiple of {divisor}")
    return size // divisor


# Space and batch


def _margins(shape: Sizes, block: Sizes, margins: np.ndarray | None) -> list[Any]:
    """The total padding or cropping of each spatial axis, once the three inputs are seen to fit."""
    require(len(shape) > len(block), "the input needs a batch axis and one axis for each block size")
    require(all(n is None or n > 0 for n in block), "block sizes must be positive")
    if margins is None:
        return [None] * len(block)
    dims.merge(margins.shape, (len(block), 2))
    require((margins >= 0).all(), "paddings and crops cannot be negative")
    return margins.sum(axis=1).tolist()


def _batched_dims(shape: Sizes, block: Sizes, paddings: np.ndarray | None) -> Sizes:
    padded = [dims.total(pair) for pair in zip(shape[1:], _margins(shape, block, paddings))]
    return (_times(shape[0], dims.product(block)), *map(_over, padded, block), *shape[1 + len(block) :])


def _spread_dims(shape: Sizes, block: Sizes, crops: np.ndarray | None) -> Sizes:
    cut = _margins(shape, block, crops)
    spatial = [None if None in (n, b, c) else n * b - c for n, b, c in zip(shape[1:], block, cut)]
    require(all(n is None or n >= 0 for n in spatial), "the crops are larger than the result")
    return (_over(shape[0], dims.product(block)), *spatial, *shape[1 + len(block) :])


def _batch_order(count: int) -> list[int]:
    """From (batch, height, block, width, block, rest) to (block, block, batch, height, width, rest)."""
    return [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2)]


def _blocks_shape(input: Tensor, block_shape: Tensor, margins: Tensor, *, op: Operation) -> Dims:
    (count,) = dims.with_rank(block_shape.dims, 1)
    require(count is not None, "the number of block sizes must be known")
    dims.merge(margins.dims, (count, 2))
    if input.dims is None:
        return None
    known = known_value(block_shape)
    block = (None,) * count if known is None else tuple(known.tolist())
    return (_batched_dims if op.type == "SpaceToBatchND" else _spread_dims)(
        input.dims, block, known_value(margins)
    )


@op(Tblock_shape=INDEX, Tpaddings=INDEX, shape=_blocks_shape)
def SpaceToBatchND(input: Array[T], block_shape: Array[Tblock_shape], paddings: Array[Tpaddings]) -> Array[T]:
    """Pads, then gives each position within a block its own image. Dilated convolution is built on this."""
    block = tuple(shaping.vector(block_shape, "block_shape"))
    shape = _batched_dims(input.shape, block, paddings)
    margins = np.zeros((input.ndim, 2), int)
    margins[1 : 1 + len(block)] = paddings
    padded = padding.PadV2.kernel(input, margins, np.zeros((), input.dtype))
    paired = [n for pair in zip(shape[1:], block) for n in pair]
    split = padded.reshape(len(input), *paired, math.prod(shape[1 + len(block) :]))
    return split.transpose(_batch_order(len(block))).reshape(shape)


@op(Tblock_shape=INDEX, Tcrops=INDEX, shape=_blocks_shape, views=True)
def BatchToSpaceND(input: Array[T], block_shape: Array[Tblock_shape], crops: Array[Tcrops]) -> Array[T]:
    """The inverse of SpaceToBatchND."""
    block = tuple(shaping.vector(block_shape, "block_shape"))
    shape = _spread_dims(input.shape, block, crops)
    spatial, rest = input.shape[1 : 1 + len(block)], input.shape[1 + len(block) :]
    split = input.reshape(*block, shape[0], *spatial, math.prod(rest))
    whole = split.transpose(np.argsort(_batch_order(len(block)))).reshape(
        shape[0], *map(_times, spatial, block), *rest
    )
    return whole[
        (slice(None), *[slice(start, start + n) for start, n in zip(crops[:, 0].tolist(), shape[1:])])
    ]


space_to_batch_nd = SpaceToBatchND.function
batch_to_space_nd = BatchToSpaceND.function


@SpaceToBatchND.gradient
@BatchToSpaceND.gradient
def _blocks_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    inverse = BatchToSpaceND if op.type == "SpaceToBatchND" else SpaceToBatchND
    return inverse(grad, *op.inputs[1:]), None, None


def space_to_batch(
    input: TensorLike,
    paddings: TensorLike,
    block_size: Any = None,
    name: str | None = None,
    block_shape: Any = None,
) -> Tensor:
    """`space_to_batch_nd` for images and square blocks."""
    size = shaping.either("block_shape", block_shape, "block_size", block_size)
    return _of_images(SpaceToBatchND(input, np.array([size, size], np.int64), paddings, name))


def batch_to_space(
    input: TensorLike, crops: TensorLike, block_size: Any, name: str | None = None, block_shape: Any = None
) -> Tensor:
    """`batch_to_space_nd` for images and square blocks."""
    size = shaping.either("block_shape", block_shape, "block_size", block_size)
    return _of_images(BatchToSpaceND(input, np.array([size, size], np.int64), crops, name))


def _of_images(result: Tensor) -> Tensor:
    result.set_shape((None,) * 4)
    return result


def _square(shape: Dims, block_size: int) -> Sizes:
    dims.with_rank(shape, 4)
    require(block_size > 1, "block_size must be 2 or more")
    return block_size, block_size


def _square_blocks_shape(input: Tensor, margins: Tensor, *, block_size: int, op: Operation) -> Dims:
    dims.merge(margins.dims, (2, 2))
    rule = _batched_dims if op.type == "SpaceToBatch" else _spread_dims
    return rule(dims.with_rank(input.dims, 4), _square(input.dims, block_size), known_value(margins))


@op(Tpaddings=INDEX, shape=_square_blocks_shape, variant_of=SpaceToBatchND)
def SpaceToBatch(input: Array[T], paddings: Array[Tpaddings], *, block_size: int) -> Array[T]:
    """SpaceToBatchND for images and square blocks."""
    return SpaceToBatchND.kernel(input, np.array(_square(input.shape, block_size)), paddings)


@op(Tidx=INDEX, shape=_square_blocks_shape, views=True, variant_of=BatchToSpaceND)
def BatchToSpace(input: Array[T], crops: Array[Tidx], *, block_size: int) -> Array[T]:
    """BatchToSpaceND for images and square blocks."""
    return BatchToSpaceND.kernel(input, np.array(_square(input.shape, block_size)), crops)


@SpaceToBatch.gradient
@BatchToSpace.gradient
def _square_blocks_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    inverse = batch_to_space if op.type == "SpaceToBatch" else space_to_batch
    return inverse(grad, op.inputs[1], op.attrs["block_size"]), None


def required_space_to_batch_paddings(
    input_shape: TensorLike,
    block_shape: TensorLike,
    base_paddings: TensorLike = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """The paddings that make each size a multiple of its block, and the crops that remove what they add."""
    with defaults.name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes = convert_to_tensor(input_shape, dtypes.int32, "input_shape")
        block = convert_to_tensor(block_shape, dtypes.int32, "block_shape")
        (count,) = dims.with_rank(block.dims, 1)
        if count is None:
            raise ValueError("the number of block sizes must be known")
        if count == 0:
            return filling.zeros([0, 2], dtypes.int32), filling.zeros([0, 2], dtypes.int32)
        dims.merge(sizes.dims, (count,))
        if base_paddings is None:
            base = filling.zeros([count, 2], dtypes.int32)
        else:
            base = convert_to_tensor(base_paddings, dtypes.int32, "base_paddings")
            dims.merge(base.dims, (count, 2))
        known = [constant_value(one) for one in (sizes, block, base)]
        if all(value is not None for value in known):
            sizes, block, base = known
        before, after = base[:, 0], base[:, 1]
        missing = (block - (sizes + before + after) % block) % block
        after = after + missing
        paddings = joining.stack([[before[i], after[i]] for i in range(count)], name="paddings")
        return paddings, joining.stack([[0, missing[i]] for i in range(count)], name="crops")


# Space and depth


def _depth_dims(shape: Dims, block_size: int, layout: str, to_depth: bool) -> Sizes:
    require(block_size > 1, "block_size must be 2 or more")
    sizes = list(dims.with_rank(shape, 5 if layout == "NCHW_VECT_C" else 4))
    for axis, letter in enumerate(layout[1:4], 1):
        grows = to_depth == (letter == "C")
        sizes[axis] = (_times if grows else _over)(
            sizes[axis], block_size**2 if letter == "C" else block_size
        )
    return tuple(sizes)


def _depth_shape(input: Tensor, *, block_size: int, data_format: str, op: Operation) -> Dims:
    return _depth_dims(input.dims, block_size, data_format, op.type == "SpaceToDepth")


def _channels_last(images: np.ndarray, layout: str) -> np.ndarray:
    require(layout != "NCHW_VECT_C", "the layout NCHW_VECT_C exists only on GPUs")
    return images if layout == "NHWC" else np.moveaxis(images, 1, -1)


def _in_layout(images: np.ndarray, layout: str) -> np.ndarray:
    return images if layout == "NHWC" else np.moveaxis(images, -1, 1)


def space_to_depth(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """Turn each square block of pixels into one pixel with all of their channels."""
    return SpaceToDepth(input, block_size, data_format, name)


@op(shape=_depth_shape, views=True)
def SpaceToDepth(input: Array[T], *, block_size: int, data_format: Layout = "NHWC") -> Array[T]:
    """Each square block of pixels, as one pixel with all of their channels."""
    images = _channels_last(input, data_format)
    batch, height, width, _ = shape = _depth_dims(images.shape, block_size, "NHWC", to_depth=True)
    blocks = images.reshape(batch, height, block_size, width, block_size, images.shape[3])
    return _in_layout(blocks.swapaxes(2, 3).reshape(shape), data_format)


def depth_to_space(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """Spread each pixel's channels over a square block of pixels."""
    return DepthToSpace(input, block_size, data_format, name)


@op(shape=_depth_shape, views=True)
def DepthToSpace(input: Array[T], *, block_size: int, data_format: Layout = "NHWC") -> Array[T]:
    """The inverse of SpaceToDepth."""
    images = _channels_last(input, data_format)
    shape = _depth_dims(images.shape, block_size, "NHWC", to_depth=False)
    blocks = images.reshape(*images.shape[:3], block_size, block_size, shape[3])
    return _in_layout(blocks.swapaxes(2, 3).reshape(shape), data_format)


@SpaceToDepth.gradient
@DepthToSpace.gradient
def _depth_gradient(op: Operation, grad: Tensor) -> Tensor:
    inverse = DepthToSpace if op.type == "SpaceToDepth" else SpaceToDepth
    return inverse(grad, op.attrs["block_size"], op.attrs["data_format"])
