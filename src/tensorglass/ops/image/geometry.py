"""Flipping, turning, cropping and padding images: the changes that only move pixels."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import joining, padding, shaping, slicing
from tensorglass.ops.control import cond
from tensorglass.ops.image.batches import (
    as_batch,
    checked,
    demand,
    image_guards,
    sizes_of,
    target_guards,
    unbatched,
)
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.random import sampling


def _image_and_first_axis(image: TensorLike) -> tuple[Tensor, int]:
    """The checked image or batch, and the axis of its height."""
    image = checked(convert_to_tensor(image, name="image"))
    return image, int(dims.rank(dims.at_most(image.dims, 4)) == 4)


def _flip(image: TensorLike, axis: int, name: str) -> Tensor:
    with name_scope(None, name, [image]):
        image, first = _image_and_first_axis(image)
        return slicing.reverse(image, [first + axis])


def flip_up_down(image: TensorLike) -> Tensor:
    """Mirror an image or a batch vertically."""
    return _flip(image, 0, "flip_up_down")


def flip_left_right(image: TensorLike) -> Tensor:
    """Mirror an image or a batch horizontally."""
    return _flip(image, 1, "flip_left_right")


def _random_flip(image: TensorLike, axis: int, seed: int | None, name: str) -> Tensor:
    with name_scope(None, name, [image]) as scope:
        image, first = _image_and_first_axis(image)
        if not first:
            heads = logic.less(sampling.random_uniform([], 0, 1.0, seed=seed), 0.5)
            result = cond.cond(heads, lambda: slicing.reverse(image, [axis]), lambda: image, name=scope)
            result.set_shape(dims.with_rank(image.dims, 3))
            return result
        count = shaping.shape(image)[0]
        coins = shaping.reshape(sampling.random_uniform([count], 0, 1.0, seed=seed), [count, 1, 1, 1])
        flips = casts.cast(arithmetic.round(coins), image.dtype)
        return flips * slicing.reverse(image, [axis + 1]) + (1 - flips) * image


def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """Mirror each image vertically, half of the time."""
    return _random_flip(image, 0, seed, "random_flip_up_down")


def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """Mirror each image horizontally, half of the time."""
    return _random_flip(image, 1, seed, "random_flip_left_right")


def _transposed(image: Tensor, first: int, name: str | None = None) -> Tensor:
    return shaping.transpose(image, [0, 2, 1, 3] if first else [1, 0, 2], name=name)


def transpose(image: TensorLike, name: str | None = None) -> Tensor:
    """Exchange the height and the width of an image or a batch."""
    with name_scope(name, "transpose", [image]):
        return _transposed(*_image_and_first_axis(image), name)


def rot90(image: TensorLike, k: TensorLike = 1, name: str | None = None) -> Tensor:
    """Turn an image or a batch counter-clockwise by `k` quarters."""
    with name_scope(name, "rot90", [image, k]) as scope:
        image, first = _image_and_first_axis(image)
        k = convert_to_tensor(k, dtypes.int32, name="k")
        dims.with_rank(k.dims, 0)
        k = arithmetic.floormod(k, 4)
        turns = [
            (logic.equal(k, 1), lambda: _transposed(slicing.reverse(image, [first + 1]), first)),
            (logic.equal(k, 2), lambda: slicing.reverse(image, [first, first + 1])),
            (logic.equal(k, 3), lambda: slicing.reverse(_transposed(image, first), [first + 1])),
        ]
        result = cond.case(turns, default=lambda: image, exclusive=True, name=scope)
        shape = dims.with_rank(image.dims, 3 + first)
        result.set_shape((*shape[:first], None, None, shape[-1]))
        return result


def _static(*sizes: Any) -> list[Any]:
    return [None if isinstance(size, Operand) else size for size in sizes]


def crop_to_bounding_box(
    image: TensorLike, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The rectangle of an image or a batch with the given top left corner and size."""
    with name_scope(None, "crop_to_bounding_box", [image]):
        image, was_single = as_batch(convert_to_tensor(image, name="image"))
        guards = image_guards(image)
        batch, height, width, channels = sizes_of(image, 4)
        guards += demand(offset_width >= 0, "offset_width must not be negative")
        guards += demand(offset_height >= 0, "offset_height must not be negative")
        guards += demand(target_width > 0, "target_width must be positive")
        guards += demand(target_height > 0, "target_height must be positive")
        guards += demand(width >= target_width + offset_width, "the box is too far right for the image")
        guards += demand(height >= target_height + offset_height, "the box is too far down for the image")
        image = core.with_dependencies(guards, image)
        begin = joining.stack([0, offset_height, offset_width, 0])
        cropped = slicing.slice(image, begin, joining.stack([-1, target_height, target_width, -1]))
        cropped.set_shape(_static(batch, target_height, target_width, channels))
        return unbatched(cropped, was_single)


def pad_to_bounding_box(
    image: TensorLike, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """An image or a batch, placed at an offset on a black canvas of the target size."""
    with name_scope(None, "pad_to_bounding_box", [image]):
        image, was_single = as_batch(convert_to_tensor(image, name="image"))
        guards = image_guards(image)
        batch, height, width, channels = sizes_of(image, 4)
        right, below = target_width - offset_width - width, target_height - offset_height - height
        guards += demand(offset_height >= 0, "offset_height must not be negative")
        guards += demand(offset_width >= 0, "offset_width must not be negative")
        guards += demand(right >= 0, "the image is too wide for the target")
        guards += demand(below >= 0, "the image is too high for the target")
        image = core.with_dependencies(guards, image)
        margins = joining.stack([0, 0, offset_height, below, offset_width, right, 0, 0])
        padded = padding.pad(image, shaping.reshape(margins, [4, 2]))
        padded.set_shape(_static(batch, target_height, target_width, channels))
        return unbatched(padded, was_single)


def _larger(a: Any, b: Any) -> Any:
    return arithmetic.maximum(a, b) if None in _static(a, b) else max(a, b)


def _smaller(a: Any, b: Any) -> Any:
    return arithmetic.minimum(a, b) if None in _static(a, b) else min(a, b)


def resize_with_crop_or_pad(image: TensorLike, target_height: Any, target_width: Any) -> Tensor:
    """Bring an image or a batch to a size by cropping or padding evenly on both sides."""
    with name_scope(None, "resize_image_with_crop_or_pad", [image]):
        image, was_single = as_batch(convert_to_tensor(image, name="image"))
        guards = image_guards(image) + target_guards(target_height, target_width)
        image = core.with_dependencies(guards, image)
        target_height, target_width = (
            core.with_dependencies(guards, size) if isinstance(size, Operand) else size
            for size in (target_height, target_width)
        )
        _, height, width, _ = sizes_of(image, 4)
        crop_left, pad_left = _centring_offsets(target_width - width)
        crop_top, pad_top = _centring_offsets(target_height - height)
        cropped = crop_to_bounding_box(
            image, crop_top, crop_left, _smaller(target_height, height), _smaller(target_width, width)
        )
        padded = pad_to_bounding_box(cropped, pad_top, pad_left, target_height, target_width)
        _, height, width, _ = sizes_of(padded, 4)
        guards = [
            checks.assert_that(logic.equal(size, target), ["the result has the wrong size"])
            for size, target in ((height, target_height), (width, target_width))
            if isinstance(size, Operand)
        ]
        return unbatched(core.with_dependencies(guards, padded), was_single)


def _centring_offsets(growth: Any) -> tuple[Any, Any]:
    return _larger(-growth // 2, 0), _larger(growth // 2, 0)


def central_crop(image: TensorLike, central_fraction: float) -> Tensor:
    """The middle of an image or a batch, with this fraction of its height and of its width."""
    with name_scope(None, "central_crop", [image]):
        image = convert_to_tensor(image, name="image")
        demand(0 < central_fraction <= 1, "central_fraction must be in (0, 1]")
        if central_fraction == 1:
            return image
        demand(image.dims is not None, "the rank of the image must be known")
        _, first = _image_and_first_axis(image)

        def margin(size: Any) -> Any:
            if not isinstance(size, Operand):
                return int((size - size * central_fraction) / 2)
            real = casts.cast(size, dtypes.float64)
            return casts.cast((real - real * central_fraction) / 2, dtypes.int32)

        height, width = (
            dims.size(image.dims, axis) or shaping.shape(image)[axis] for axis in (first, first + 1)
        )
        top, left = margin(height), margin(width)
        size = [*[-1] * first, height - top * 2, width - left * 2, -1]
        cropped = slicing.slice(image, joining.stack([*[0] * first, top, left, 0]), joining.stack(size))
        cropped.set_shape([*image.shape[:first], *_static(*size[first:-1]), image.shape[-1]])
        return cropped


def random_crop(
    value: TensorLike, size: TensorLike, seed: int | None = None, name: str | None = None
) -> Tensor:
    """A slice of any tensor with the given size, at a uniformly random offset."""
    with name_scope(name, "random_crop", [value, size]) as scope:
        value = convert_to_tensor(value, name="value")
        size = convert_to_tensor(size, dtypes.int32, name="size")
        shape = shaping.shape(value)
        fits = checks.assert_that(
            reductions.reduce_all(shape >= size),
            ["the crop is larger than the tensor:", shape, size],
            summarize=1000,
        )
        shape = core.with_dependencies([fits], shape)
        choices = shape - size + 1
        draws = sampling.random_uniform(
            shaping.shape(shape), maxval=size.dtype.max, dtype=size.dtype, seed=seed
        )
        return slicing.slice(value, draws % choices, size, name=scope)
