"""Colour spaces, pixel types, and adjustments of brightness, contrast, hue and saturation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, REALS, Array, Scalar, T, float32
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.image.batches import checked, demand
from tensorglass.ops.math import arithmetic, casts, matmul, reductions
from tensorglass.ops.nn.precision import widened
from tensorglass.ops.random import sampling

_SINGLE = FLOATS.defaulting(dtypes.float32)

# A row for each input channel. These are TensorFlow's figures, which round the standards' differently.
_TO_GRAY = [0.2989, 0.5870, 0.1140]
_TO_YIQ = [[0.299, 0.59590059, 0.2115], [0.587, -0.27455667, -0.52273617], [0.114, -0.32134392, 0.31119955]]
_FROM_YIQ = [[1, 1, 1], [0.95598634, -0.27201283, -1.10674021], [0.6208248, -0.64720424, 1.70423049]]
_TO_YUV = [
    [0.299, -0.14714119, 0.61497538],
    [0.587, -0.28886916, -0.51496512],
    [0.114, 0.43601035, -0.10001026],
]
_FROM_YUV = [[1, 1, 1], [0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0]]


def convert_image_dtype(
    image: TensorLike, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Change the type of the pixels. White is 1 in floating point, and the largest value in integers."""
    image, dtype = convert_to_tensor(image, name="image"), dtypes.as_dtype(dtype)
    source = image.dtype.base_dtype
    if dtype == source:
        return core.identity(image, name)
    cast: Any = casts.saturate_cast if saturate else casts.cast
    with name_scope(name, "convert_image", [image]) as scope:
        if source.is_integer and dtype.is_integer:
            if source.max > dtype.max:
                return cast(arithmetic.div(image, (source.max + 1) // (dtype.max + 1)), dtype, name=scope)
            return arithmetic.multiply(cast(image, dtype), (dtype.max + 1) // (source.max + 1), name=scope)
        if source.is_integer:
            return arithmetic.multiply(casts.cast(image, dtype), 1 / source.max, name=scope)
        if dtype.is_integer:  # the half lets 1.0, and only just, reach the largest value
            return cast(arithmetic.multiply(image, dtype.max + 0.5), dtype, name=scope)
        return casts.cast(image, dtype, name=scope)


def _in_floats(change: Callable[[Tensor], Tensor], image: Tensor, saturate: bool = True) -> Tensor:
    is_ready = image.dtype.base_dtype in (dtypes.float16, dtypes.float32)
    changed = change(image if is_ready else convert_image_dtype(image, dtypes.float32))
    return convert_image_dtype(changed, image.dtype.base_dtype, saturate)


def per_image_standardization(image: TensorLike) -> Tensor:
    """Shift and scale each image to mean 0 and variance 1, without blowing up a flat one."""
    with name_scope(None, "per_image_standardization", [image]) as scope:
        image = checked(convert_to_tensor(image, name="image"))

        def standardized(x: Tensor) -> Tensor:
            count = reductions.reduce_prod(shaping.shape(x)[-3:])
            mean = reductions.reduce_mean(x, [-1, -2, -3], keepdims=True)
            deviation = reductions.reduce_std(x, [-1, -2, -3], keepdims=True)
            deviation = arithmetic.maximum(deviation, arithmetic.rsqrt(casts.cast(count, x.dtype)))
            return arithmetic.div(x - mean, deviation, name=scope)

        return _in_floats(standardized, image)


# Colour spaces


def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """The luminance, as one channel."""
    with name_scope(name, "rgb_to_grayscale", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        gray = matmul.tensordot(convert_image_dtype(images, dtypes.float32), _TO_GRAY, [-1, -1])
        return convert_image_dtype(shaping.expand_dims(gray, -1), images.dtype.base_dtype, name=scope)


def _gray_guards(images: Tensor) -> list[Any]:
    return [
        checks.assert_equal(shaping.shape(images)[-1], 1, message="a gray image has one channel"),
        checks.assert_greater_equal(shaping.rank(images), 3, message="an image has three axes"),
    ]


def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """One channel, three times."""
    with name_scope(name, "grayscale_to_rgb", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        dims.merge_size(dims.size(dims.at_least(images.dims, 2), -1), 1)
        images = core.with_dependencies([] if dims.is_known(images.dims) else _gray_guards(images), images)
        ones = filling.ones(shaping.expand_dims(shaping.rank(images) - 1, 0), dtypes.int32)
        rgb = joining.tile(images, joining.concat([ones, shaping.expand_dims(3, 0)], 0), name=scope)
        rgb.set_shape(images.shape[:-1].concatenate([3]))
        return rgb


def _mixed(images: TensorLike, matrix: Any) -> Tensor:
    images = convert_to_tensor(images, name="images")
    kernel = convert_to_tensor(matrix, images.dtype, name="kernel")
    return matmul.tensordot(images, kernel, [[len(images.shape) - 1], [0]])


def rgb_to_yiq(images: TensorLike) -> Tensor:
    """RGB as the luminance and chrominance of NTSC."""
    return _mixed(images, _TO_YIQ)


def yiq_to_rgb(images: TensorLike) -> Tensor:
    """The inverse of `rgb_to_yiq`."""
    return _mixed(images, _FROM_YIQ)


def rgb_to_yuv(images: TensorLike) -> Tensor:
    """RGB as the luminance and chrominance of PAL."""
    return _mixed(images, _TO_YUV)


def yuv_to_rgb(images: TensorLike) -> Tensor:
    """The inverse of `rgb_to_yuv`."""
    return _mixed(images, _FROM_YUV)


def _three_channels(images: Tensor) -> Dims:
    return images.dims and (*images.dims[:-1], dims.merge_size(images.dims[-1], 3))


def _hue_and_extremes(images: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's hue in [0, 1), and its weakest and strongest channel."""
    require(images.shape[-1:] == (3,), f"colour images have 3 channels, but the shape is {images.shape}")
    red, green, blue = np.moveaxis(widened(images), -1, 0)
    low, high = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
    sixth = 1 / (6 * (high - low))
    others = np.where(green == high, (blue - red) * sixth + 2 / 6, (red - green) * sixth + 4 / 6)
    hue = np.where(high > low, np.where(red == high, (green - blue) * sixth, others), 0)
    return np.where(hue < 0, hue + 1, hue), low, high


def _rgb(hue: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    ramps = [np.abs(6 * hue - 3) - 1, 2 - np.abs(6 * hue - 2), 2 - np.abs(6 * hue - 4)]
    return np.stack([low + (high - low) * ramp.clip(0, 1) for ramp in ramps], -1)


def _saturation(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.where(high > 0, (high - low) / high, 0)


@op(T=_SINGLE, shape=_three_channels)
def RGBToHSV(images: Array[T]) -> Array[T]:
    """Red, green and blue as hue, saturation and value, all in [0, 1]."""
    hue, low, high = _hue_and_extremes(images)
    return np.stack([hue, _saturation(low, high), high], -1)


@op(T=_SINGLE, shape=_three_channels)
def HSVToRGB(images: Array[T]) -> Array[T]:
    """Hue, saturation and value as red, green and blue."""
    hue, saturation, value = np.moveaxis(images, -1, 0)
    return _rgb(hue, value * (1 - saturation), value)


rgb_to_hsv = RGBToHSV.function
hsv_to_rgb = HSVToRGB.function
not_differentiable(RGBToHSV, HSVToRGB)

# Adjustments


def _images_shape(images: Tensor, *_: Tensor) -> Dims:
    return dims.at_least(images.dims, 3)


def adjust_brightness(image: TensorLike, delta: TensorLike) -> Tensor:
    """Add `delta`, as a fraction of white, to every value."""
    with name_scope(None, "adjust_brightness", [image, delta]) as scope:
        image = convert_to_tensor(image, name="image")
        return _in_floats(lambda x: arithmetic.add(x, casts.cast(delta, x.dtype), name=scope), image)


def adjust_gamma(image: TensorLike, gamma: TensorLike = 1, gain: TensorLike = 1) -> Tensor:
    """gain * image ** gamma."""
    with name_scope(None, "adjust_gamma", [image, gamma, gain]):
        image = convert_to_tensor(image, name="image")
        if guards := demand(gamma >= 0, "gamma must not be negative"):
            gamma = core.with_dependencies(guards, gamma)
        return _in_floats(lambda x: gain * x**gamma, image)


def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Tensor:
    """Scale each channel's distance from its mean."""
    with name_scope(None, "adjust_contrast", [images, contrast_factor]) as scope:
        images = convert_to_tensor(images, name="images")
        return _in_floats(lambda x: AdjustContrastv2(x, contrast_factor, scope), images)


@op(T=_SINGLE, shape=_images_shape)
def AdjustContrastv2(images: Array[T], contrast_factor: Scalar[float32]) -> Array[T]:
    """(images - mean) * contrast_factor + mean, with a mean for each image and channel."""
    dims.at_least(images.shape, 3)
    height, width, _ = images.shape[-3:]
    mean = widened(images).sum(-3, keepdims=True).sum(-2, keepdims=True) / (height * width)
    mean = mean.repeat(width, -2)  # NumPy is ten times as quick along whole rows as along a few channels.
    return (images - mean) * contrast_factor + mean


@op(T=REALS, shape=_images_shape)
def AdjustContrast(
    images: Array[T], contrast_factor: Scalar[float32], min_value: Scalar[float32], max_value: Scalar[float32]
) -> Array[float32]:
    """The first form of AdjustContrastv2, which also clips."""
    return AdjustContrastv2.kernel(images.astype(np.float32), contrast_factor).clip(min_value, max_value)


def adjust_hue(image: TensorLike, delta: TensorLike, name: str | None = None) -> Tensor:
    """Turn the hue by a fraction of the colour wheel."""
    with name_scope(name, "adjust_hue", [image]):
        return _in_floats(lambda x: AdjustHue(x, delta), convert_to_tensor(image, name="image"), False)


@op(T=_SINGLE, shape=_images_shape)
def AdjustHue(images: Array[T], delta: Scalar[float32]) -> Array[T]:
    """Turns the hue by a fraction of the colour wheel."""
    hue, low, high = _hue_and_extremes(images)
    return _rgb((hue + delta) % 1, low, high)


def adjust_saturation(image: TensorLike, saturation_factor: TensorLike, name: str | None = None) -> Tensor:
    """Scale the saturation."""
    with name_scope(name, "adjust_saturation", [image]):
        image = convert_to_tensor(image, name="image")
        return _in_floats(lambda x: AdjustSaturation(x, saturation_factor), image, False)


@op(T=_SINGLE, shape=_images_shape)
def AdjustSaturation(images: Array[T], scale: Scalar[float32]) -> Array[T]:
    """Scales the saturation, within [0, 1]."""
    hue, low, high = _hue_and_extremes(images)
    return _rgb(hue, high * (1 - (_saturation(low, high) * scale).clip(0, 1)), high)


def _factor(lower: float, upper: float, seed: int | None) -> Tensor:
    demand(0 <= lower < upper, f"the range must satisfy 0 <= lower < upper, unlike [{lower}, {upper})")
    return sampling.random_uniform([], lower, upper, seed=seed)


def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by a random amount up to `max_delta` either way."""
    demand(max_delta >= 0, "max_delta must not be negative")
    return adjust_brightness(image, sampling.random_uniform([], -max_delta, max_delta, seed=seed))


def random_contrast(image: TensorLike, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by a random factor."""
    return adjust_contrast(image, _factor(lower, upper, seed))


def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_hue` by a random amount up to `max_delta` either way."""
    demand(0 <= max_delta <= 0.5, "max_delta must be in [0, 0.5]")
    return adjust_hue(image, sampling.random_uniform([], -max_delta, max_delta, seed=seed))


def random_saturation(image: TensorLike, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by a random factor."""
    return adjust_saturation(image, _factor(lower, upper, seed))
