"""Resizing images, by gathering columns and then rows at places that are known while compiling."""

import numpy as np

from tensorglass.jit.program import Program
from tensorglass.jit.tuned.gathering import take
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.views import View
from tensorglass.ops.image.resampling import linear_taps, nearest_places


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
