"""Bounding boxes (top, left, bottom, right, as fractions): drawing them, and random crops around them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INTEGERS, Array, Scalar, T, float32
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.random import philox
from tensorglass.ops.random.sampling import stream_of

_SINGLE = FLOATS.defaulting(dtypes.float32)

# Ten colours, by their red, green, blue and alpha.
_PALETTE = np.transpose(
    [
        [1, 0, 1, 0, 0.5, 0.5, 0.5, 0, 0, 1],
        [1, 0, 0, 1, 0, 0.5, 0, 0, 1, 0],
        [0, 1, 0, 0, 0.5, 0, 0, 0.5, 1, 1],
        [1] * 10,
    ]
)


def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, name: str | None = None, colors: TensorLike = None
) -> Tensor:
    """A batch of images, with the outline of each of their boxes in the next of the colours."""
    if colors is None:
        return DrawBoundingBoxes(images, boxes, name)
    return DrawBoundingBoxesV2(images, boxes, colors, name)


def _canvas_dims(images: Dims, boxes: Dims) -> Dims:
    images = dims.with_rank(images, 4)
    require(images[3] in (None, 1, 3, 4), f"images must have 1, 3 or 4 channels, not {images[3]}")
    dims.merge(boxes, (images[0], None, 4))
    return images


def _canvas_shape(images: Tensor, boxes: Tensor, *_: Tensor) -> Dims:
    return _canvas_dims(images.dims, boxes.dims)


@op(T=_SINGLE, shape=_canvas_shape)
def DrawBoundingBoxesV2(images: Array[T], boxes: Array[float32], colors: Array[float32]) -> Array[T]:
    """Draws outlines one pixel wide. Without colours it takes a palette, or white on one channel."""
    _canvas_dims(images.shape, boxes.shape)
    canvas, (_, height, width, channels) = images.copy(), images.shape
    require(dims.with_rank(colors.shape, 2)[1] >= channels, "a colour needs a value for each channel")
    colors = colors if colors.size else _PALETTE if channels > 1 else np.ones((1, 1))
    y, x = np.ogrid[:height, :width]
    for image, corners in zip(canvas, np.trunc(boxes * np.array([height - 1, width - 1] * 2, np.float32))):
        for (top, left, bottom, right), color in zip(corners, itertools.cycle(colors)):
            inside = (top <= y) & (y <= bottom) & (left <= x) & (x <= right)
            image[inside & ((y == top) | (y == bottom) | (x == left) | (x == right))] = color[:channels]
    return canvas


@op(T=_SINGLE, shape=_canvas_shape, variant_of=DrawBoundingBoxesV2)
def DrawBoundingBoxes(images: Array[T], boxes: Array[float32]) -> Array[T]:
    """Draws outlines in the colours of a fixed palette."""
    return DrawBoundingBoxesV2.kernel(images, boxes, np.empty((0, 4), np.float32))


def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> Any:
    """A random crop that covers enough of some box: as `tf.slice`'s begin and size, and as a box."""
    limits = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    with name_scope(name, "sample_distorted_bounding_box"):
        return SampleDistortedBoundingBoxV2(
            image_size, bounding_boxes, min_object_covered, seed, seed2, *limits, name
        )


def _crop_shapes(image_size: Tensor, bounding_boxes: Tensor, *_: Tensor) -> list[Dims]:
    dims.merge(bounding_boxes.dims, (None, None, 4))
    return [dims.merge(image_size.dims, (3,)), (3,), (1, 1, 4)]


def _below(count: int, words: Iterator[int]) -> int:
    """A uniform integer. Unless `count` is a power of two, the lowest words would bias it and are skipped."""
    biased = 2**32 % count
    return next(word for word in words if word >= biased) % count


def _random_crop(
    size: Sequence[int], ratio: Any, areas: np.ndarray, words: Iterator[int]
) -> list[int] | None:
    """The corners of a crop with this width over height, and an area in range, if the draw gives one."""
    tallest = round(np.sqrt(areas[1] / ratio))
    if round(tallest * ratio) > size[1]:
        tallest = int((size[1] + 0.5 - 1e-7) / float(ratio))
    tallest = min(tallest, size[0])
    height = min(round(np.sqrt(areas[0] / ratio)), tallest)
    height += _below(tallest - height + 1, words) if height < tallest else 0
    height += int(height * round(height * ratio) < areas[0])
    height -= int(height * round(height * ratio) > areas[1])
    width = round(height * ratio)
    if not (areas[0] <= height * width <= areas[1] and 0 < height <= size[0] and 0 < width <= size[1]):
        return None
    top, left = (slack and _below(slack, words) for slack in (size[0] - height, size[1] - width))
    return [top, left, top + height, left + width]


def _covers(crop: list[int], objects: np.ndarray, fraction: Any) -> bool:
    areas = (objects[:, 2:] - objects[:, :2]).prod(1)
    shared = (np.minimum(objects[:, 2:], crop[2:]) - np.maximum(objects[:, :2], crop[:2])).clip(0).prod(1)
    return bool(((areas >= 1) & ((shared / areas).astype(np.float32) >= fraction)).any())


@op(T=INTEGERS, outputs="begin size bboxes", shape=_crop_shapes, stateful=True)
def SampleDistortedBoundingBoxV2(
    image_size: Array[T],
    bounding_boxes: Array[float32],
    min_object_covered: Scalar[float32],
    *,
    seed: int = 0,
    seed2: int = 0,
    aspect_ratio_range: Sequence[float] = (0.75, 1.33),
    area_range: Sequence[float] = (0.05, 1.0),
    max_attempts: int = 100,
    use_image_if_no_bounding_boxes: bool = False,
    context: Context,
) -> tuple[Array[T], Array[T], Array[float32]]:
    """The first random crop that covers enough of some box, or the whole image if no attempt does."""
    dims.merge(image_size.shape, (3,))
    dims.merge(bounding_boxes.shape, (None, None, 4))
    require(((bounding_boxes >= 0) & (bounding_boxes <= 1)).all(), "the boxes must lie within [0, 1]")
    require(bounding_boxes.size or use_image_if_no_bounding_boxes, "there are no bounding boxes")
    require(min(*aspect_ratio_range, *area_range, max_attempts) > 0, "ranges and attempts must be positive")
    require(max(area_range) <= 1 and min_object_covered >= 0, "areas are fractions, in [0, 1]")
    size, (narrowest, widest) = image_size[:2].tolist(), np.array(aspect_ratio_range, np.float32)
    require(min(size) >= 0, "the image's size cannot be negative")
    scale, whole = np.array(size * 2, np.float32), [0, 0, *size]
    objects = (
        (bounding_boxes.reshape(-1, 4) * scale).astype(int) if bounding_boxes.size else np.array([whole])
    )
    areas = np.array(area_range, np.float32) * size[1] * size[0]
    words = stream_of(context).reserve(max_attempts).words()
    ratios = (philox.unit(np.uint32(word), scale.dtype) * (widest - narrowest) + narrowest for word in words)
    attempts = (_random_crop(size, ratio, areas, words) for ratio in itertools.islice(ratios, max_attempts))
    crop = next((one for one in attempts if one and _covers(one, objects, min_object_covered)), whole)
    top, left, bottom, right = crop
    return (
        np.array([top, left, 0]),
        np.array([bottom - top, right - left, -1]),
        (crop / scale).reshape(1, 1, 4),
    )


@op(
    T=INTEGERS,
    outputs="begin size bboxes",
    shape=_crop_shapes,
    stateful=True,
    variant_of=SampleDistortedBoundingBoxV2,
)
def SampleDistortedBoundingBox(
    image_size: Array[T],
    bounding_boxes: Array[float32],
    *,
    seed: int = 0,
    seed2: int = 0,
    min_object_covered: float = 0.1,
    aspect_ratio_range: Sequence[float] = (0.75, 1.33),
    area_range: Sequence[float] = (0.05, 1.0),
    max_attempts: int = 100,
    use_image_if_no_bounding_boxes: bool = False,
    context: Context,
) -> tuple[Array[T], Array[T], Array[float32]]:
    """The first form, in which the coverage is an attr."""
    return SampleDistortedBoundingBoxV2.kernel(
        image_size,
        bounding_boxes,
        np.float32(min_object_covered),
        aspect_ratio_range=aspect_ratio_range,
        area_range=area_range,
        max_attempts=max_attempts,
        use_image_if_no_bounding_boxes=use_image_if_no_bounding_boxes,
        context=context,
    )


not_differentiable(
    DrawBoundingBoxes, DrawBoundingBoxesV2, SampleDistortedBoundingBox, SampleDistortedBoundingBoxV2
)
