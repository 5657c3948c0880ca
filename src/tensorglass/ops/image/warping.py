"""Scaling and shifting images with a choice of filters, which is how TensorFlow 2 resizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, REALS, Array, T, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.image.resampling import apply_matrices, check_size, cubic, original_shape, resized_shape
from tensorglass.ops.math import casts


def _lanczos(radius: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda distance: np.sinc(distance) * np.sinc(distance / radius) * (distance <= radius)


def _mitchell(distance: np.ndarray) -> np.ndarray:
    near = (7 / 6 * distance - 2) * distance**2 + 8 / 9
    far = ((-7 / 18 * distance + 2) * distance - 10 / 3) * distance + 16 / 9
    return np.where(distance < 1, near, far * (distance < 2))


_FILTERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "lanczos1": _lanczos(1),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
    "gaussian": lambda distance: np.exp(-2 * distance**2) * (distance < 1.5),
    "box": lambda distance: np.heaviside(0.5 - distance, 0.5),
    "triangle": lambda distance: (1 - distance).clip(0),
    "keyscubic": lambda distance: cubic(distance, -0.5),
    "mitchellcubic": _mitchell,
}


def _matrices(
    before: Sequence[int],
    after: Sequence[int],
    scale: np.ndarray,
    translation: np.ndarray,
    kind: str,
    antialias: bool,
) -> list[np.ndarray]:
    """For rows and for columns, the weight of each input place in each output place."""
    require(kind.lower() in _FILTERS, f"kernel_type must be one of {', '.join(_FILTERS)}")
    require(scale.shape == translation.shape == (2,) and scale.min() > 0, "scale needs two positive numbers")
    matrices = []
    for inputs, outputs, step, shift in zip(before, after, 1 / scale, translation):
        centres = (np.arange(outputs, dtype=np.float32)[:, None] + 0.5) * step - step * shift
        distances = np.abs(np.arange(inputs, dtype=np.float32) + 0.5 - centres) * (
            1 / max(step, 1) if antialias else 1
        )
        weights = _FILTERS[kind.lower()](distances) * ((centres >= 0) & (centres <= inputs))
        totals = weights.sum(1, keepdims=True)
        matrices.append((weights / np.where(totals == 0, 1, totals)).astype(np.float32))
    return matrices


@op(T=REALS, outputs="resized_images", shape=resized_shape)
def ScaleAndTranslate(
    images: Array[T],
    size: Array[int32],
    scale: Array[float32],
    translation: Array[float32],
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> Array[float32]:
    """The images, scaled and then shifted on a black canvas of the given size."""
    check_size(size)
    rows, columns = _matrices(
        dims.with_rank(images.shape, 4)[1:3], size, scale, translation, kernel_type, antialias
    )
    return apply_matrices(rows, columns, images.astype(np.float32))


@ScaleAndTranslate.gradient
def _warp_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None, None]:
    images, _, scale, translation = op.inputs
    grad, filtering = casts.cast(grad, images.dtype), (op.attrs["kernel_type"], op.attrs["antialias"])
    return ScaleAndTranslateGrad(grad, images, scale, translation, *filtering), None, None, None


@op(T=FLOATS, shape=original_shape)
def ScaleAndTranslateGrad(
    grads: Array[T],
    original_image: Array[T],
    scale: Array[float32],
    translation: Array[float32],
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> Array[T]:
    """The gradient of ScaleAndTranslate."""
    rows, columns = _matrices(
        original_image.shape[1:3], grads.shape[1:3], scale, translation, kernel_type, antialias
    )
    return apply_matrices(rows.T, columns.T, grads)
