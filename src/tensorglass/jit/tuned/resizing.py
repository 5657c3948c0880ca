"""Resizing images, by gathering columns and then rows at places that are known while compiling."""

import numpy as np

from tensorglass.jit.program import Program
from tensorglass.jit.tuned.gathering import take
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View
from tensorglass.ops.image.resampling import Taps, linear_taps, nearest_places, nearest_taps


def _fit(images: View, size: np.ndarray, align_corners: bool, half_pixel_centers: bool) -> bool:
    is_size = size.shape == (2,) and size.min() > 0
    return is_size and images.ndim == 4 and images.size > 0 and not (align_corners and half_pixel_centers)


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
        # Across, a weight for each channel too makes the rows of the loop long.
        weight = weights[:, 1:].repeat(images.shape[3], 1) if axis == 2 else weights[:, 1:, None]
        images = program.map(
            lambda low, high, w: low + (high - low) * w, low, high, program.constant(weight, np.float32)
        )
    return images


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


def _collect(program: Program, grads: View, axis: int, taps: Taps, size: int) -> View:
    """Along one axis, gives each old pixel its share of the gradients of the new ones."""
    places, weights = _by_source(taps, size)
    if np.array_equal(places.ravel(), np.arange(grads.shape[axis])):  # As in enlarging by a whole factor.
        seen = program.reshape(grads, (*grads.shape[:axis], *places.shape, *grads.shape[axis + 1 :]))
    else:
        seen = take(program, grads, program.constant(places), axis)
    shares = program.constant(weights.reshape(*places.shape, *[1] * (3 - axis)), grads.dtype)
    terms = program.map(lambda grad, share: np.where(share == 0, share, grad * share), seen, shares)
    return program.reduce(np.add, terms, [axis + 1])


@replaces("ResizeNearestNeighborGrad")
def nearest_gradient(
    program: Program, grads: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Adds up the copies of each pixel."""
    if not _fit(grads, size, align_corners, half_pixel_centers) or grads.dtype.kind != "f":
        return None
    for axis, old in enumerate(size.tolist(), 1):
        taps = nearest_taps(old, grads.shape[axis], align_corners, half_pixel_centers)
        grads = _collect(program, grads, axis, taps, old)
    return grads


@replaces("ResizeBilinearGrad")
def bilinear_gradient(
    program: Program, grads: View, original_image: View, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Adds up, with their weights, the pixels that each one was interpolated into."""
    size = np.array(original_image.shape[1:-1])
    if not _fit(grads, size, align_corners, half_pixel_centers) or original_image.dtype != np.float32:
        return None
    for axis, old in enumerate(size.tolist(), 1):
        taps = linear_taps(old, grads.shape[axis], align_corners, half_pixel_centers)
        grads = _collect(program, grads, axis, taps, old)
    return grads
