"""Resizing images, by gathering columns and then rows at places that are known while compiling."""

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.gathering import take
from tensorglass.jit.tuned.images import declining
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View
from tensorglass.ops.image.resampling import (
    Rule,
    Taps,
    area_taps,
    cubic_taps,
    linear_taps,
    nearest_places,
    nearest_taps,
)

_MOST_TAPS = 32


def _fit(images: View, size: np.ndarray, align_corners: bool, half_pixel_centers: bool) -> bool:
    is_size = size.shape == (2,) and size.min() > 0
    return is_size and images.ndim == 4 and images.size > 0 and not (align_corners and half_pixel_centers)


def _along(program: Program, images: View, axis: int, weights: np.ndarray) -> View:
    """One weight for each new row or column. Across, one for each channel too makes the loop's rows long."""
    spread = weights[:, None].repeat(images.shape[3], 1) if axis == 2 else weights[:, None, None]
    return program.constant(spread, images.dtype)


@replaces("ResizeNearestNeighbor")
def nearest(
    program: Program, images: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Copies pixels."""
    if not _fit(images, size, align_corners, half_pixel_centers):
        return None
    for axis in 2, 1:
        places = nearest_places(images.shape[axis], int(size[axis - 1]), align_corners, half_pixel_centers)
        images = take(program, images, program.constant(places), axis)
    return images


@replaces("ResizeBilinear")
def bilinear(
    program: Program, images: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Interpolates between the two pixels around each new one."""
    if not _fit(images, size, align_corners, half_pixel_centers) or images.dtype != np.float32:
        return None
    for axis in 2, 1:
        places, weights = linear_taps(
            images.shape[axis], int(size[axis - 1]), align_corners, half_pixel_centers
        )
        low, high = (take(program, images, program.constant(column), axis) for column in places.T)
        weight = _along(program, images, axis, weights[:, 1])
        images = program.map(lambda low, high, w: low + (high - low) * w, low, high, weight)
    return images


def _pixels_at(program: Program, images: View, axis: int, places: np.ndarray) -> View:
    """Evenly spaced places, which a whole factor gives, need no copy."""
    steps = np.unique(np.diff(places)).tolist()
    if len(steps) != 1 or steps[0] <= 0:
        return take(program, images, program.constant(places), axis)
    return images.sliced(*[slice(None)] * axis, slice(int(places[0]), int(places[-1]) + 1, steps[0]))


def _mix(program: Program, images: View, axis: int, taps: Taps) -> View:
    """Along one axis, a weighted sum of pixels for each row of the taps."""
    require(taps[0].shape[1] <= _MOST_TAPS, "each tap would be a step of its own")
    total = program.constant(0, images.dtype)
    for places, weights in zip(*(part.T for part in taps)):
        total = program.map(
            lambda total, pixel, share: total + np.where(share == 0, share, pixel * share),
            *(total, _pixels_at(program, images, axis, places), _along(program, images, axis, weights)),
        )
    return total


def _resized(program: Program, rule: Rule, images: View, size: np.ndarray, *options: bool) -> View | None:
    if not _fit(images, size, *options) or images.dtype != np.float32:
        return None
    # Gathering columns is the slower step, so it is done while there are fewer rows.
    for axis in (1, 2) if size[0] < images.shape[1] else (2, 1):
        images = _mix(program, images, axis, rule(images.shape[axis], int(size[axis - 1]), *options))
    return images


@replaces("ResizeBicubic")
@declining
def bicubic(
    program: Program, images: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Interpolates between the four pixels around each new one."""
    return _resized(program, cubic_taps, images, size, align_corners, half_pixel_centers)


@replaces("ResizeArea")
@declining
def area(program: Program, images: View, size: np.ndarray, *, align_corners: bool) -> View | None:
    """Averages the pixels that each new one covers."""
    return _resized(program, area_taps, images, size, align_corners, False)


def _by_source(taps: Taps, size: int) -> Taps:
    """The taps turned round: for each old pixel, the new ones that it went into, padded with weights of 0."""
    places, weights = taps
    targets, columns = np.nonzero(weights)
    order = np.argsort(sources := places[targets, columns], kind="stable")
    counts = np.bincount(sources, minlength=size)
    is_used = np.arange(counts.max()) < counts[:, None]
    turned = np.zeros(is_used.shape, np.int64), np.zeros(is_used.shape, weights.dtype)
    turned[0][is_used], turned[1][is_used] = targets[order], weights[targets, columns][order]
    return turned


def _transposed(program: Program, rule: Rule, grads: View, size: np.ndarray, *options: bool) -> View | None:
    """The gradient of resizing images of `size` by a rule."""
    if not _fit(grads, size, *options):
        return None
    for axis, old in enumerate(size.tolist(), 1):
        grads = _mix(program, grads, axis, _by_source(rule(old, grads.shape[axis], *options), old))
    return grads


@replaces("ResizeNearestNeighborGrad")
@declining
def nearest_gradient(
    program: Program, grads: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Adds up the copies of each pixel."""
    if grads.dtype.kind != "f":
        return None
    return _transposed(program, nearest_taps, grads, size, align_corners, half_pixel_centers)


@replaces("ResizeBilinearGrad")
@declining
def bilinear_gradient(
    program: Program, grads: View, original_image: View, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Adds up, with their weights, the pixels that each one was interpolated into."""
    if original_image.dtype != np.float32:
        return None
    size = np.array(original_image.shape[1:-1])
    return _transposed(program, linear_taps, grads, size, align_corners, half_pixel_centers)
