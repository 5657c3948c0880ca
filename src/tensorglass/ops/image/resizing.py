"""The resizing functions of `tf.image`. Their ops are in `resampling`."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.image import geometry
from tensorglass.ops.image.batches import as_batch, demand, image_guards, sizes_of, target_guards, unbatched
from tensorglass.ops.image.resampling import ResizeArea, ResizeBicubic, ResizeBilinear, ResizeNearestNeighbor
from tensorglass.ops.math import arithmetic, casts


class ResizeMethod:
    """The methods of `resize_images`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def resize_bilinear(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize a batch of images by linear interpolation."""
    return ResizeBilinear(images, size, align_corners, half_pixel_centers, name)


def resize_nearest_neighbor(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize a batch of images by copying pixels."""
    return ResizeNearestNeighbor(images, size, align_corners, half_pixel_centers, name)


def resize_bicubic(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize a batch of images by cubic interpolation."""
    return ResizeBicubic(images, size, align_corners, half_pixel_centers, name)


resize_area = ResizeArea.function


def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: int = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize an image or a batch. Images that are known to have that size already keep their dtype."""
    if method not in range(4):
        raise ValueError(f"{method!r} is not a tf.image.ResizeMethod")
    with name_scope(name, "resize", [images, size]):
        images = convert_to_tensor(images, name="images")
        demand(images.dims is not None, "the rank of the images must be known")
        images, was_single = as_batch(images)
        try:
            size = convert_to_tensor(size, dtypes.int32, name="size")
        except TypeError:
            raise ValueError(f"size must be two int32 numbers, not {size!r}") from None
        demand(dims.compatible(size.dims, (2,)), "size must be a height and a width")
        if preserve_aspect_ratio:
            size = _fitted_size(images, size)
        target = known_dims(size)
        if not (dims.is_known(target) and target == dims.with_rank(images.dims, 4)[1:3]):
            images = (ResizeBilinear, ResizeNearestNeighbor, ResizeBicubic, ResizeArea)[method](
                images, size, align_corners
            )
        return unbatched(images, was_single)


def _real(number: Any) -> Tensor:
    return casts.cast(number, dtypes.float32)


def _fitted_size(images: Tensor, bounds: Tensor) -> Tensor:
    """The largest size within `bounds` that has the images' proportions."""
    _, height, width, _ = sizes_of(images, 4)
    known = dims.with_rank(known_dims(bounds), 2)
    rooms = [_real(known[axis] or bounds[axis]) / _real(size) for axis, size in enumerate((height, width))]
    factor = arithmetic.minimum(*rooms)
    sizes = [casts.cast(arithmetic.round(factor * _real(size)), dtypes.int32) for size in (height, width)]
    return convert_to_tensor(sizes, dtypes.int32, name="size")


def resize_image_with_pad(
    image: TensorLike,
    target_height: Any,
    target_width: Any,
    method: int = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """Resize without distortion to fit the target, and centre the result on black."""
    with name_scope(None, "resize_image_with_pad", [image]):
        image, was_single = as_batch(convert_to_tensor(image, name="image"))
        guards = image_guards(image) + target_guards(target_height, target_width)
        image = core.with_dependencies(guards, image)
        height, width, *targets = map(_real, [*sizes_of(image, 4)[1:3], target_height, target_width])
        ratio = arithmetic.maximum(width / targets[1], height / targets[0])
        exact = height / ratio, width / ratio
        size = [casts.cast(arithmetic.floor(one), dtypes.int32) for one in exact]
        margins = [(whole - one) / 2 for whole, one in zip(targets, exact)]
        top, left = (
            arithmetic.maximum(0, casts.cast(margin, dtypes.int32))
            for margin in [arithmetic.floor(one) for one in margins]
        )
        resized = resize_images(image, size, method, align_corners)
        return unbatched(
            geometry.pad_to_bounding_box(resized, top, left, target_height, target_width), was_single
        )
