"""Measuring images: their edges, and how alike two of them are."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.defaults import control_dependencies, name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, padding, shaping
from tensorglass.ops.image.batches import demand
from tensorglass.ops.image.color import convert_image_dtype
from tensorglass.ops.math import arithmetic, casts, logic, reductions, transcendental
from tensorglass.ops.nn import activations, filtering, pooling, softmax

_EVERY_PLACE = [1, 1, 1, 1]
_SOBEL = np.outer([-1, 0, 1], [1, 2, 1])

# The weight of each scale, finest first, that Wang et al. (2003) fitted to people's judgements.
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _differences(images: Tensor) -> list[Tensor]:
    """Between neighbouring rows, and between neighbouring columns."""
    return [images[..., 1:, :, :] - images[..., :-1, :, :], images[..., 1:, :] - images[..., :-1, :]]


def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """For an image or each of a batch, the sum of the absolute differences between neighbouring pixels."""
    with name_scope(name, "total_variation"):
        images = convert_to_tensor(images)
        demand(dims.rank(images.dims) in (3, 4), f"expected an image or a batch, not shape {images.shape}")
        axes = [1, 2, 3] if len(images.shape) == 4 else None
        down, across = [reductions.reduce_sum(abs(one), axes) for one in _differences(images)]
        return down + across


def image_gradients(image: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's difference to the one below, and to the one on its right; zero where there is none."""
    demand(dims.rank(image.dims) == 4, f"expected a batch of images, not shape {image.shape}")
    shape = shaping.shape(image)
    sizes = joining.unstack(shape)

    def completed(difference: Tensor, axis: int) -> Tensor:
        edge = filling.zeros(joining.stack([*sizes[:axis], 1, *sizes[axis + 1 :]]), image.dtype)
        return shaping.reshape(joining.concat([difference, edge], axis), shape)

    down, across = _differences(image)
    return completed(down, 1), completed(across, 2)


def sobel_edges(image: Tensor) -> Tensor:
    """The vertical and the horizontal Sobel filter of each channel of a batch, on a new last axis."""
    shape = shaping.shape(image)
    pair = constant(np.stack([_SOBEL, _SOBEL.T], -1)[:, :, None], image.dtype)
    filters = joining.tile(pair, [1, 1, shape[-1], 1], name="sobel_filters")
    padded = padding.pad(image, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    edges = filtering.depthwise_conv2d(padded, filters, _EVERY_PLACE, "VALID")
    edges = shaping.reshape(edges, joining.concat([shape, [2]], 0))
    edges.set_shape(image.shape.concatenate([2]))
    return edges


def _alike(a: Tensor, b: Tensor) -> list[Any]:
    """The ops that check that the images of two batches have the same size."""
    if a.dims is not None and b.dims is not None:
        dims.merge(dims.with_rank(a.dims[-3:], 3), b.dims[-3:])
        dims.broadcast(a.dims[:-3], b.dims[:-3])
    shapes = shaping.shape_n([a, b])
    return [
        checks.assert_that(logic.greater_equal(shaping.size(shapes[0]), 3), shapes, 10),
        checks.assert_that(reductions.reduce_all(logic.equal(shapes[0][-3:], shapes[1][-3:])), shapes, 10),
    ]


def _in_floats(white: TensorLike, *images: Tensor) -> list[Tensor]:
    return [
        convert_image_dtype(x, dtypes.float32)
        for x in (casts.cast(white, dtypes.as_dtype(images[0].dtype)), *images)
    ]


def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of images, in decibels."""
    with name_scope(name, "PSNR", [a, b]):
        white, a, b = _in_floats(max_val, a, b)
        error = reductions.reduce_mean(arithmetic.squared_difference(a, b), [-3, -2, -1])
        peak = 20 * transcendental.log(white) / transcendental.log(10.0)
        ratio = arithmetic.subtract(peak, np.float32(10 / np.log(10)) * transcendental.log(error), "psnr")
        with control_dependencies(_alike(a, b)):
            return core.identity(ratio)


def _gaussian_window(size: Tensor, sigma: Tensor) -> Tensor:
    offsets = casts.cast(filling.range(size), sigma.dtype) - casts.cast(size - 1, sigma.dtype) / 2.0
    line = arithmetic.square(offsets) * (-0.5 / arithmetic.square(sigma))
    logits = shaping.reshape(line, [1, -1]) + shaping.reshape(line, [-1, 1])
    return shaping.reshape(softmax.softmax(shaping.reshape(logits, [1, -1])), [size, size, 1, 1])


def _on_any_batch(change: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """Applies a function of rank-4 batches to images that have any number of leading axes."""
    shape = shaping.shape(images)
    batch = shaping.reshape(images, joining.concat([[-1], shape[-3:]], 0))
    changed = change(batch)
    return shaping.reshape(changed, joining.concat([shape[:-3], shaping.shape(changed)[1:]], 0))


def _local_means(window: Tensor, images: Tensor) -> Tensor:
    return _on_any_batch(
        lambda batch: filtering.depthwise_conv2d(batch, window, _EVERY_PLACE, "VALID"), images
    )


def _similarities(a: Tensor, b: Tensor, white: Tensor, size: int, sigma: float, *k: float) -> list[Tensor]:
    """For each channel, the structural similarity with its luminance term and without it."""
    width, deviation = constant(size, dtypes.int32), constant(sigma, a.dtype)
    shapes = shaping.shape_n([a, b])
    fits = [checks.assert_that(reductions.reduce_all(s[-3:-1] >= width), [s, width], 8) for s in shapes]
    with control_dependencies(fits):
        a = core.identity(a)
    window = joining.tile(_gaussian_window(width, deviation), [1, 1, shapes[0][-1], 1])
    mean, square = functools.partial(_local_means, window), arithmetic.square
    luminance_floor, contrast_floor = [(one * white) ** 2 for one in k]
    mean_a, mean_b = mean(a), mean(b)
    cross, squares = mean_a * mean_b * 2.0, square(mean_a) + square(mean_b)
    luminance = (cross + luminance_floor) / (squares + luminance_floor)
    mean_cross, mean_squares = mean(a * b) * 2.0, mean(square(a) + square(b))
    contrast_floor *= 1.0  # TensorFlow has this node, and later ops' seeds count it
    contrast = (mean_cross - cross + contrast_floor) / (mean_squares - squares + contrast_floor)
    places = constant([-3, -2])
    return [reductions.reduce_mean(one, places) for one in (luminance * contrast, contrast)]


def _prepared(a: TensorLike, b: TensorLike, white: TensorLike) -> list[Tensor]:
    a, b = convert_to_tensor(a), convert_to_tensor(b)
    with control_dependencies(_alike(a, b)):
        a = core.identity(a)
    return _in_floats(white, a, b)


def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity (Wang et al., 2004) of each pair of images: 1 if they are equal."""
    white, a, b = _prepared(img1, img2, max_val)
    return reductions.reduce_mean(_similarities(a, b, white, filter_size, filter_sigma, k1, k2)[0], [-1])


def _halved(images: Tensor) -> Tensor:
    """Means of 2 by 2 pixels. An odd side's last pixels stand alone."""
    return _on_any_batch(lambda batch: pooling.avg_pool(batch, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"), images)


def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = _SCALE_WEIGHTS,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity over several scales, each half as large as the last (Wang et al., 2003)."""
    with name_scope(None, "MS-SSIM", [img1, img2]):
        white, a, b = _prepared(img1, img2, max_val)
        terms = []
        for scale in range(len(power_factors)):
            with name_scope(f"Scale{scale}"):
                a, b = (_halved(a), _halved(b)) if scale else (a, b)
                whole, contrast = _similarities(a, b, white, filter_size, filter_sigma, k1, k2)
                terms.append(activations.relu(whole if scale == len(power_factors) - 1 else contrast))
        return reductions.reduce_mean(
            reductions.reduce_prod(joining.stack(terms, -1) ** power_factors, -1), -1
        )
