"""Cutting many regions out of a batch: resized boxes, glimpses, and the patches of a sliding window."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims, errors
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, NUMBERS, REALS, Array, T, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.image.resampling import resized_shape
from tensorglass.ops.math import reductions, segments
from tensorglass.ops.nn.arguments import either
from tensorglass.ops.nn.windows import Padding, Window

Method = Literal["bilinear", "nearest"]


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike = None,
    crop_size: TensorLike = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike = None,
) -> Tensor:
    """Cut each box (top, left, bottom, right, as fractions) from its image of the batch, at one size."""
    return CropAndResize(
        image,
        boxes,
        either(box_indices=box_indices, box_ind=box_ind),
        crop_size,
        method,
        extrapolation_value,
        name,
    )


class _Samples:
    """The points at which boxes are sampled. Arrays broadcast to (boxes, rows, columns)."""

    def __init__(self, shape: Sizes, boxes: np.ndarray, box_ind: np.ndarray, size: Sequence[int]) -> None:
        batch, height, width, _ = dims.with_rank(shape, 4)
        require(
            len(size) == 2 and min(height, width, *size) > 0, "the images and the crops must not be empty"
        )
        boxes = boxes if boxes.size else boxes.reshape(0, 4)
        dims.merge(boxes.shape, (*dims.with_rank(box_ind.shape, 1), 4))
        if ((box_ind < 0) | (box_ind >= batch)).any():
            raise errors.OutOfRangeError.because(f"box_ind has values outside [0, {batch})")
        y = self._along(boxes[:, :1], boxes[:, 2:3], height - 1, size[0])[:, :, None]
        x = self._along(boxes[:, 1:2], boxes[:, 3:], width - 1, size[1])[:, None, :]
        rows_inside, columns_inside = (y >= 0) & (y <= height - 1), (x >= 0) & (x <= width - 1)
        self.inside = (rows_inside & columns_inside)[..., None]
        self.image = box_ind[:, None, None]
        self.y = np.where(rows_inside, y, 0)
        self.x = np.where(columns_inside, x, 0)
        self.down, self.right = self.y[..., None] % 1, self.x[..., None] % 1

    @staticmethod
    def _along(start: np.ndarray, end: np.ndarray, last: int, count: int) -> np.ndarray:
        if count == 1:
            return 0.5 * (start + end) * last
        return start * last + np.arange(count, dtype=np.float32) * ((end - start) * last / (count - 1))

    def nearest(self) -> tuple[np.ndarray, ...]:
        return self.image, (self.y + 0.5).astype(int), (self.x + 0.5).astype(int)

    def corners(self) -> Iterator[tuple[np.ndarray, ...]]:
        """The index of the pixels around each point: top left, top right, bottom left, bottom right."""
        for y in (np.floor(self.y), np.ceil(self.y)):
            for x in (np.floor(self.x), np.ceil(self.x)):
                yield self.image, y.astype(int), x.astype(int)


@op(T=REALS, outputs="crops")
def CropAndResize(
    image: Array[T],
    boxes: Array[float32],
    box_ind: Array[int32],
    crop_size: Array[int32],
    *,
    method: Method = "bilinear",
    extrapolation_value: float = 0.0,
) -> Array[float32]:
    """Samples each box on a grid that includes its corners."""
    samples = _Samples(image.shape, boxes, box_ind, crop_size.tolist())
    if method == "nearest":
        crops = image[samples.nearest()]
    else:
        a, b, c, d = (image[corner].astype(np.float32, copy=False) for corner in samples.corners())
        top, bottom = a + (b - a) * samples.right, c + (d - c) * samples.right
        crops = top + (bottom - top) * samples.down
    return np.where(samples.inside, crops, np.float32(extrapolation_value))


@CropAndResize.shape_rule
def _crops_shape(image: Tensor, boxes: Tensor, box_ind: Tensor, crop_size: Tensor) -> Dims:
    count = dims.merge_size(dims.with_rank(boxes.dims, 2)[0], dims.with_rank(box_ind.dims, 1)[0])
    return (count, *dims.with_rank(resized_shape(image, crop_size), 4)[1:])


@CropAndResize.gradient
def _crops_gradient(op: Operation, grad: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
    image, boxes, box_ind, _ = op.inputs
    size = list(image.dims or ()) if dims.is_known(image.dims) else shaping.shape(image)
    image_grad = None
    if image.dtype.is_floating:
        image_grad = CropAndResizeGradImage(grad, boxes, box_ind, size, image.dtype, op.attrs["method"])
    return image_grad, CropAndResizeGradBoxes(grad, image, boxes, box_ind), None, None


@op(T=FLOATS)
def CropAndResizeGradImage(
    grads: Array[float32],
    boxes: Array[float32],
    box_ind: Array[int32],
    image_size: Array[int32],
    *,
    T: DType,
    method: Method = "bilinear",
) -> Array[T]:
    """The gradient of CropAndResize for the images."""
    result = np.zeros(image_size, np.float32)
    samples = _Samples(result.shape, boxes, box_ind, grads.shape[1:3])
    grads = grads * samples.inside
    if method == "nearest":
        np.add.at(result, samples.nearest(), grads)
        return result
    weights = [y * x for y in (1 - samples.down, samples.down) for x in (1 - samples.right, samples.right)]
    for corner, weight in zip(samples.corners(), weights):
        np.add.at(result, corner, grads * weight)
    return result


@CropAndResizeGradImage.shape_rule
def _image_gradient_shape(grads: Tensor, boxes: Tensor, box_ind: Tensor, image_size: Tensor) -> Dims:
    return dims.with_rank(known_dims(image_size), 4)


@op(T=REALS)
def CropAndResizeGradBoxes(
    grads: Array[float32],
    image: Array[T],
    boxes: Array[float32],
    box_ind: Array[int32],
    *,
    method: Literal["bilinear"] = "bilinear",
) -> Array[float32]:
    """The gradient of CropAndResize for the boxes: the image's slope at each point, shared by two edges."""
    samples = _Samples(image.shape, boxes, box_ind, grads.shape[1:3])
    a, b, c, d = (image[corner].astype(np.float32) for corner in samples.corners())
    grads = grads * samples.inside
    rows = (grads * ((c - a) * (1 - samples.right) + (d - b) * samples.right)).sum((2, 3)) * (
        image.shape[1] - 1
    )
    columns = (grads * ((b - a) * (1 - samples.down) + (d - c) * samples.down)).sum((1, 3)) * (
        image.shape[2] - 1
    )
    y, x = (np.linspace(0, 1, count) if count > 1 else np.array([0.5]) for count in grads.shape[1:3])
    return np.stack([rows @ (1 - y), columns @ (1 - x), rows @ y, columns @ x], 1)


@CropAndResizeGradBoxes.shape_rule
def _boxes_gradient_shape(grads: Tensor, image: Tensor, boxes: Tensor, box_ind: Tensor) -> Dims:
    return boxes.dims


def extract_glimpse(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:
    """One window from each image, around its offset. What lies outside the image is noise."""
    return ExtractGlimpse(input, size, offsets, centered, normalized, uniform_noise, name=name)


@op(outputs="glimpse", shape=resized_shape)
def ExtractGlimpse(
    input: Array[float32],
    size: Array[int32],
    offsets: Array[float32],
    *,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    noise: str = "uniform",
) -> Array[float32]:
    """One window from each image, around its offset."""
    dims.merge(offsets.shape, (dims.with_rank(input.shape, 4)[0], 2))
    require(noise in ("", "uniform") or not uniform_noise, "give either uniform_noise or noise")
    extent = np.array(input.shape[1:3], np.float32)
    centres = offsets * extent if normalized else offsets
    centres = centres / 2 + extent / 2 if centered else centres
    glimpses = np.zeros((len(input), *size, input.shape[3]), np.float32)
    for glimpse, image, corner in zip(glimpses, input, (centres - size / 2).astype(int)):
        start, stop = corner.clip(0, image.shape[:2]), (corner + size).clip(0, image.shape[:2])
        if noise != "zero" and (stop - start < size).any():
            glimpse[...] = _noise_like(image, glimpse.shape, uniform_noise or noise == "uniform")
        if (stop > start).all():
            glimpse[*map(slice, start - corner, stop - corner)] = image[*map(slice, start, stop)]
    return glimpses


def _noise_like(image: np.ndarray, shape: Sizes, is_uniform: bool) -> np.ndarray:
    generator, low, high = np.random.default_rng(), image.min((0, 1)), image.max((0, 1))
    if is_uniform:
        return generator.uniform(image.min(), image.max(), shape)
    return generator.normal(image.mean((0, 1)), image.std((0, 1)), shape).clip(low, high)


not_differentiable(ExtractGlimpse)


def extract_image_patches(
    images: TensorLike,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: str | None = None,
    name: str | None = None,
    sizes: Any = None,
) -> Tensor:
    """What a sliding window sees at each place, flattened into the channels."""
    return ExtractImagePatches(images, either(sizes=sizes, ksizes=ksizes), strides, rates, padding, name)


def extract_patches(
    images: TensorLike, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    """`extract_image_patches`, under its later name."""
    return ExtractImagePatches(images, sizes, strides, rates, padding, name)


def _flat_patches(window: Window, input: np.ndarray) -> np.ndarray:
    return window.patches(window.channels_last(input)).copy().reshape(_patches_dims(window, input.shape))


def _patches_dims(window: Window, shape: Dims) -> Sizes:
    *places, channels = window.output_dims(shape)
    return (*places, channels and channels * math.prod(window.sizes))


def _patches_shape(input: Tensor, *, op: Operation) -> Dims:
    return _patches_dims(Window.of(op.attrs, op.attrs["ksizes"][1:]), input.dims)


@op(T=NUMBERS, outputs="patches", shape=_patches_shape)
def ExtractImagePatches(
    images: Array[T], *, ksizes: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: Padding
) -> Array[T]:
    """The patches of a batch of images."""
    return _flat_patches(Window.from_attrs(tuple(ksizes[1:]), strides, padding, dilations=rates), images)


@op(T=REALS, outputs="patches", shape=_patches_shape)
def ExtractVolumePatches(
    input: Array[T], *, ksizes: Sequence[int], strides: Sequence[int], padding: Padding
) -> Array[T]:
    """The patches of a batch of volumes."""
    return _flat_patches(Window.from_attrs(tuple(ksizes[1:]), strides, padding), input)


extract_volume_patches = ExtractVolumePatches.function


@ExtractImagePatches.gradient
@ExtractVolumePatches.gradient
def _patches_gradient(op: Operation, grad: Tensor) -> Tensor:
    """The patches of an input that holds its own element numbers say where each gradient belongs."""
    extract = ExtractImagePatches if op.type == "ExtractImagePatches" else ExtractVolumePatches
    attrs = {name: op.attrs[name] for name in ("ksizes", "strides", "rates", "padding") if name in op.attrs}
    shape = shaping.shape(op.inputs[0])
    count = reductions.reduce_prod(shape)
    sources = extract(shaping.reshape(filling.range(1, count + 1), shape), **attrs) - 1  # padding becomes -1
    return shaping.reshape(segments.unsorted_segment_sum(grad, sources, count), shape)
