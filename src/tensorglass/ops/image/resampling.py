"""The resize ops. Each works on rows and columns separately, so it is a rule for one axis.

Without `half_pixel_centers`, output pixel i reads the input at i * scale, which shifts the picture
towards the top left. Models were trained with that shift, so it is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, REALS, Array, T, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping

Taps: TypeAlias = tuple[np.ndarray, np.ndarray]  # input places and their weights, a row for each output place
Rule: TypeAlias = Callable[[int, int, bool, bool], Taps]


def _scale(before: int, after: int, align_corners: bool) -> np.float32:
    ends = int(align_corners and after > 1)
    return np.float32(before - ends) / np.float32(after - ends)


def _positions(before: int, after: int, align_corners: bool, half_pixel: bool) -> np.ndarray:
    """Where each output pixel lies in the input. Rounding in float32 decides the ties as TensorFlow does."""
    require(not (align_corners and half_pixel), "align_corners and half_pixel_centers exclude each other")
    places, scale = np.arange(after, dtype=np.float32), _scale(before, after, align_corners)
    return (places + 0.5) * scale - 0.5 if half_pixel else places * scale


def nearest_places(before: int, after: int, align_corners: bool, half_pixel: bool) -> np.ndarray:
    """The input pixel that each output pixel copies."""
    positions = _positions(before, after, align_corners, half_pixel)
    return (
        np.floor(positions + 0.5 if align_corners or half_pixel else positions)
        .astype(int)
        .clip(0, before - 1)
    )


def nearest_taps(before: int, after: int, align_corners: bool, half_pixel: bool) -> Taps:
    """The same, each with a weight of 1."""
    return nearest_places(before, after, align_corners, half_pixel)[:, None], np.ones((after, 1), np.float32)


def linear_taps(before: int, after: int, align_corners: bool, half_pixel: bool) -> Taps:
    """The two input pixels around each output pixel."""
    positions = _positions(before, after, align_corners, half_pixel)
    lower = np.floor(positions)
    places = np.stack([lower, np.ceil(positions)], 1).astype(int).clip(0, before - 1)
    return places, np.stack([1 - (positions - lower), positions - lower], 1)


def cubic(distance: np.ndarray, a: float) -> np.ndarray:
    """Keys' cubic convolution kernel (1981)."""
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def cubic_taps(before: int, after: int, align_corners: bool, half_pixel: bool) -> Taps:
    """The four input pixels around each output pixel."""
    positions = _positions(before, after, align_corners, half_pixel)[:, None]
    lower, offsets = np.floor(positions), np.arange(-1, 3)
    fraction = np.rint((positions - lower) * 1024) / 1024  # TensorFlow reads its weights from a table
    places = lower.astype(int) + offsets
    weights = cubic(np.abs(offsets - fraction), -0.5 if half_pixel else -0.75)
    if half_pixel:  # pixels outside the image are left out, where the older rule repeats the edge
        weights *= (places >= 0) & (places < before)
        weights /= weights.sum(1, keepdims=True)
    return places.clip(0, before - 1), weights.astype(np.float32)


def area_taps(before: int, after: int, align_corners: bool, half_pixel: bool) -> Taps:
    """The input pixels that each output pixel covers."""
    scale = _scale(before, after, align_corners)
    edges = (np.arange(after + 1, dtype=np.float32) * scale)[:, None]
    places = np.floor(edges[:-1]).astype(int) + np.arange(int(scale) + 2)
    overlaps = (np.minimum(places + 1, edges[1:]) - np.maximum(places, edges[:-1])).clip(0)
    return places.clip(0, before - 1), (overlaps / scale).astype(np.float32)


def check_size(size: np.ndarray) -> None:
    """Refuse a `size` input that no image can have."""
    if size.shape != (2,) or size.min() <= 0:
        raise ValueError(f"size must be a positive height and width, not {size}")


def _target(images: np.ndarray, size: np.ndarray) -> list[int]:
    require(min(dims.with_rank(images.shape, 4)[1:3]) > 0, "the images must not be empty")
    check_size(size)
    return size.tolist()


def _resized(
    rule: Rule, images: np.ndarray, size: np.ndarray, align_corners: bool, half_pixel: bool
) -> np.ndarray:
    for axis, after in zip((2, 1), reversed(_target(images, size))):
        places, weights = rule(images.shape[axis], after, align_corners, half_pixel)
        taps = [images.take(tap, axis).astype(np.float32, copy=False) for tap in places.T]
        weights = weights.T.reshape(len(taps), after, *[1] * (3 - axis))
        if rule is linear_taps:  # in this form a flat region stays exactly flat
            images = taps[0] + (taps[1] - taps[0]) * weights[1]
        else:
            images = np.sum([tap * weight for tap, weight in zip(taps, weights)], 0)
    return images


def apply_matrices(rows: np.ndarray, columns: np.ndarray, images: np.ndarray) -> np.ndarray:
    """rows @ image @ columns.T, for each image and channel."""
    return np.einsum("yi,nijc,xj->nyxc", rows, images, columns, optimize=True)


def _transposed(
    rule: Rule, grads: np.ndarray, size: list[int], align_corners: bool, half_pixel: bool
) -> np.ndarray:
    matrices = []
    for before, after in zip(size, dims.with_rank(grads.shape, 4)[1:3]):
        places, weights = rule(before, after, align_corners, half_pixel)
        matrices.append(np.zeros((before, after), np.float32))
        np.add.at(matrices[-1], (places, np.arange(after)[:, None]), weights)
    return apply_matrices(matrices[0], matrices[1], grads)


def resized_shape(images: Tensor, size: Tensor, *_: Tensor) -> Dims:
    """The shape rule of ops that give a batch of images a new height and width."""
    batch, _height, _width, channels = dims.with_rank(images.dims, 4)
    dims.merge(size.dims, (2,))
    return (batch, *dims.with_rank(known_dims(size), 2), channels)


def original_shape(grads: Tensor, original_image: Tensor, *_: Tensor) -> Dims:
    """The shape rule of their gradients."""
    return original_image.dims


def _attrs(op: Operation) -> tuple[bool, bool]:
    return op.attrs["align_corners"], op.attrs["half_pixel_centers"]


@op(T=REALS, outputs="resized_images", shape=resized_shape)
def ResizeNearestNeighbor(
    images: Array[T], size: Array[int32], *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array[T]:
    """Resizes by copying pixels."""
    for axis, after in zip((2, 1), reversed(_target(images, size))):
        images = images.take(
            nearest_places(images.shape[axis], after, align_corners, half_pixel_centers), axis
        )
    return images


@ResizeNearestNeighbor.gradient
def _nearest_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    static = op.inputs[0].shape[1:3]
    size = static if static.is_fully_defined() else shaping.shape(op.inputs[0])[1:3]
    return ResizeNearestNeighborGrad(grad, size, *_attrs(op)), None


@op(T=REALS, shape=resized_shape)
def ResizeNearestNeighborGrad(
    grads: Array[T], size: Array[int32], *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array[T]:
    """The gradient of ResizeNearestNeighbor, for images of the original `size`."""
    return _transposed(nearest_taps, grads, _target(grads, size), align_corners, half_pixel_centers)


@op(T=REALS, outputs="resized_images", shape=resized_shape)
def ResizeBilinear(
    images: Array[T], size: Array[int32], *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array[float32]:
    """Resizes by linear interpolation along both axes."""
    return _resized(linear_taps, images, size, align_corners, half_pixel_centers)


@ResizeBilinear.gradient
def _bilinear_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return ResizeBilinearGrad(grad, op.inputs[0], *_attrs(op)), None


@op(T=FLOATS, shape=original_shape)
def ResizeBilinearGrad(
    grads: Array[float32],
    original_image: Array[T],
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Array[T]:
    """The gradient of ResizeBilinear."""
    return _transposed(linear_taps, grads, original_image.shape[1:3], align_corners, half_pixel_centers)


@op(T=REALS, outputs="resized_images", shape=resized_shape)
def ResizeBicubic(
    images: Array[T], size: Array[int32], *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array[float32]:
    """Resizes by cubic interpolation along both axes."""
    return _resized(cubic_taps, images, size, align_corners, half_pixel_centers)


@ResizeBicubic.gradient
def _bicubic_gradient(op: Operation, grad: Tensor) -> tuple[Tensor | None, None]:
    if op.inputs[0].dtype.base_dtype not in (dtypes.float32, dtypes.float64):
        return None, None
    return ResizeBicubicGrad(grad, op.inputs[0], *_attrs(op)), None


@op(T=FLOATS, shape=original_shape)
def ResizeBicubicGrad(
    grads: Array[float32],
    original_image: Array[T],
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Array[T]:
    """The gradient of ResizeBicubic."""
    return _transposed(cubic_taps, grads, original_image.shape[1:3], align_corners, half_pixel_centers)


@op(T=REALS, outputs="resized_images", shape=resized_shape)
def ResizeArea(images: Array[T], size: Array[int32], *, align_corners: bool = False) -> Array[float32]:
    """Resizes by averaging the part of the input that each output pixel covers."""
    return _resized(area_taps, images, size, align_corners, False)
