"""Projective transforms of images, of which rotations and shifts are cases: `tf.contrib.image`.

A transform is eight numbers: a 3 by 3 matrix without its last 1. It takes a pixel (x, y, 1) of the result
to the place in the input that it shows.
"""

from __future__ import annotations

import functools
from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import REALS, Array, dtype, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.image.resampling import resized_shape
from tensorglass.ops.linalg import solving
from tensorglass.ops.math import casts, matmul, transcendental

Interpolation = Literal["NEAREST", "BILINEAR"]

# By an image's rank, the subscripts that make it a batch with channels, and that undo this.
_ALL = slice(None)
_AXES = {
    2: ((None, _ALL, _ALL, None), (0, _ALL, _ALL, 0)),
    3: ((None, _ALL, _ALL, _ALL), (0, _ALL, _ALL, _ALL)),
}


def _as_batch(images: Tensor) -> Tensor:
    if dims.rank(images.dims) not in (2, 3, 4):
        raise TypeError(f"images must have a known rank of 2, 3 or 4, not shape {images.shape}")
    return images if len(images.shape) == 4 else images[_AXES[len(images.shape)][0]]


def _shaped_like(images: Tensor, batch: Tensor) -> Tensor:
    return batch if len(images.shape) == 4 else batch[_AXES[len(images.shape)][1]]


def _one_for_each(value: TensorLike, name: str, rank: int) -> Tensor:
    """A parameter as a batch of them. One alone has this rank."""
    value = convert_to_tensor(value, dtypes.float32, name)
    if dims.rank(value.dims) not in (rank, rank + 1):
        raise TypeError(f"{name} must have a known rank of {rank} or {rank + 1}, not shape {value.shape}")
    return value[None] if len(value.shape) == rank else value


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike = None,
    name: str | None = None,
) -> Tensor:
    """Apply one transform to all images, or one to each. What lies outside the input is black."""
    with name_scope(name, "transform"):
        images = convert_to_tensor(images, name="images")
        transforms = convert_to_tensor(transforms, dtypes.float32, "transforms")
        batch = _as_batch(images)
        if output_shape is None:
            output_shape = shaping.shape(batch)[1:3]
            output_shape = output_shape if (known := constant_value(output_shape)) is None else known
        size = convert_to_tensor(output_shape, dtypes.int32, "output_shape")
        transforms = _one_for_each(transforms, "transforms", 1)
        return _shaped_like(
            images, ImageProjectiveTransformV2(batch, transforms, size, interpolation.upper())
        )


def _projected_shape(images: Tensor, transforms: Tensor, output_shape: Tensor) -> Dims:
    return resized_shape(images, output_shape)


@op(dtype=REALS, outputs="transformed_images", shape=_projected_shape)
def ImageProjectiveTransformV2(
    images: Array[dtype],
    transforms: Array[float32],
    output_shape: Array[int32],
    *,
    interpolation: Interpolation,
) -> Array[dtype]:
    """Samples the images where the transforms send each pixel of the result."""
    count, height, width, _ = dims.with_rank(images.shape, 4)
    require(transforms.shape in ((1, 8), (count, 8)), "give eight numbers for all images, or eight for each")
    require(output_shape.shape == (2,) and output_shape.min() > 0, "output_shape must be two positive sizes")
    row, column = np.indices(output_shape, np.float32, sparse=True)
    a, b, c, d, e, f, g, h = transforms.T[..., None, None]
    depth = g * column + h * row + 1
    x, y = (a * column + b * row + c) / depth, (d * column + e * row + f) / depth

    def pixels(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        places = (np.where(inside, one, 0).astype(int) for one in (y, x))
        return np.where(inside[..., None], images[np.arange(count)[:, None, None], *places], 0)

    if interpolation == "NEAREST":
        return pixels(*(np.trunc(one + np.copysign(0.5, one)) for one in (y, x)))
    top, left = np.floor(y), np.floor(x)
    down, right = np.nan_to_num(y - top)[..., None], np.nan_to_num(x - left)[..., None]
    upper, lower = ((1 - right) * pixels(y, left) + right * pixels(y, left + 1) for y in (top, top + 1))
    return (1 - down) * upper + down * lower


@op(dtype=REALS, outputs="transformed_images", shape=same_shape, variant_of=ImageProjectiveTransformV2)
def ImageProjectiveTransform(
    images: Array[dtype], transforms: Array[float32], *, interpolation: Interpolation
) -> Array[dtype]:
    """The first form, whose result is as large as its input."""
    size = np.array(images.shape[1:3])
    return ImageProjectiveTransformV2.kernel(images, transforms, size, interpolation=interpolation)


@ImageProjectiveTransformV2.gradient
def _projection_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    """As in TensorFlow, the inverse transform of the gradient, which only approximates the derivative."""
    images, transforms, _ = op.inputs
    inverses = matrices_to_flat_transforms(solving.MatrixInverse(flat_transforms_to_matrices(transforms)))
    size = shaping.shape(images)[1:3]
    return ImageProjectiveTransformV2(grad, inverses, size, op.attrs["interpolation"]), None, None


def rotate(
    images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    """Turn images counter-clockwise about their centres, by angles in radians."""
    with name_scope(name, "rotate"):
        images = convert_to_tensor(images)
        batch = _as_batch(images)
        height, width = [casts.cast(shaping.shape(batch)[axis], dtypes.float32)[None] for axis in (1, 2)]
        transforms = angles_to_projective_transforms(angles, height, width)
        return _shaped_like(images, transform(batch, transforms, interpolation))


def angles_to_projective_transforms(
    angles: TensorLike, image_height: Any, image_width: Any, name: str | None = None
) -> Tensor:
    """The transforms that turn images of this size about their centres."""
    # Nothing is shared between terms, since later ops' seeds count the nodes that TensorFlow builds here.
    with name_scope(name, "angles_to_projective_transforms"):
        angles = _one_for_each(angles, "angles", 0)
        cos, sin = (functools.partial(f, angles) for f in (transcendental.cos, transcendental.sin))
        x = (image_width - 1 - (cos() * (image_width - 1) - sin() * (image_height - 1))) / 2.0
        y = (image_height - 1 - (sin() * (image_width - 1) + cos() * (image_height - 1))) / 2.0
        count = shaping.shape(angles)[0]
        first = [cos()[:, None], -sin()[:, None], x[:, None]]
        second = [sin()[:, None], cos()[:, None], y[:, None]]
        return joining.concat([*first, *second, filling.zeros((count, 2))], 1)


def translate(
    images: TensorLike, translations: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    """Shift images to the right and down, by (x, y) pixels."""
    with name_scope(name, "translate"):
        return transform(images, translations_to_projective_transforms(translations), interpolation)


def translations_to_projective_transforms(translations: TensorLike, name: str | None = None) -> Tensor:
    """The transforms that shift images by (x, y)."""
    with name_scope(name, "translations_to_projective_transforms"):
        shifts = _one_for_each(translations, "translations", 1)
        column = (shaping.shape(shifts)[0], 1)
        first = [filling.ones(column), filling.zeros(column), -shifts[:, 0, None]]
        second = [filling.zeros(column), filling.ones(column), -shifts[:, 1, None]]
        return joining.concat([*first, *second, filling.zeros((column[0], 2))], 1)


def flat_transforms_to_matrices(transforms: TensorLike) -> Tensor:
    """Transforms as a batch of 3 by 3 matrices."""
    with name_scope("flat_transforms_to_matrices"):
        transforms = convert_to_tensor(transforms, name="transforms")
        rows = shaping.reshape(transforms, constant([-1, 8]))
        completed = joining.concat([rows, filling.ones([shaping.shape(rows)[0], 1])], 1)
        return shaping.reshape(completed, constant([-1, 3, 3]))


def matrices_to_flat_transforms(transform_matrices: TensorLike) -> Tensor:
    """3 by 3 matrices as a batch of transforms."""
    with name_scope("matrices_to_flat_transforms"):
        matrices = convert_to_tensor(transform_matrices, name="transform_matrices")
        rows = shaping.reshape(matrices, constant([-1, 9]))
        return (rows / rows[:, 8:9])[:, :8]


def compose_transforms(*transforms: TensorLike) -> Tensor:
    """The transforms that do what these do when they are applied in order."""
    with name_scope("compose_transforms"):
        product = functools.reduce(matmul.matmul, map(flat_transforms_to_matrices, transforms))
        return matrices_to_flat_transforms(product)
