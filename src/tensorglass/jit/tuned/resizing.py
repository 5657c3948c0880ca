"""Resizing images, an axis at a time, by mixing pixels from places that are known before the run."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.jit.elastic import deferred, most, pinned, typical
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.images import declining
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.tuned.walks import parts
from tensorglass.jit.values import INT64
from tensorglass.jit.views import View
from tensorglass.ops.image.resampling import (
    Rule,
    Taps,
    area_taps,
    cubic_taps,
    linear_taps,
    nearest_taps,
)

Step = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # From a total, a pixel and its weight.

_MOST_TAPS, _NARROW, _ELEMENTS_IN_AN_ITEM = 32, 4, 4096


def _fit(images: View, size: np.ndarray, align_corners: bool, half_pixel_centers: bool) -> bool:
    is_size = size.shape == (2,) and all(size > 0)
    return is_size and images.ndim == 4 and images.size > 0 and not (align_corners and half_pixel_centers)


def _copy(total: np.ndarray, pixel: np.ndarray, share: np.ndarray) -> np.ndarray:
    return pixel


def _move_towards(total: np.ndarray, pixel: np.ndarray, share: np.ndarray) -> np.ndarray:
    return total + (pixel - total) * share


def _add(total: np.ndarray, pixel: np.ndarray, share: np.ndarray) -> np.ndarray:
    return total + np.where(share == 0, share, pixel * share)


@kernel
def mix_pixels(k: KernelBuilder, dtype: np.dtype, steps: tuple[Step, ...], narrow: int) -> None:
    """Makes (lines, after, width) from (lines, before, width). A `narrow` width is one short vector."""
    out, images, places, weights = k.output(dtype), k.input(dtype), k.input(INT64), k.input(dtype)
    (before, after, width, piece), lanes = k.integers(4), narrow or k.host.lanes(dtype)
    pieces = (after + piece - 1) // piece
    for item in k.items():
        line, first = item // pieces, item % pieces * piece
        source, target = images + line * before * width, out + line * after * width
        for place in k.range(first, k.minimum(first + piece, after)):
            taps = [place * len(steps) + tap for tap in range(len(steps))]
            pixels, shares = (
                [source + places[tap] for tap in taps],
                [weights[tap].splat(lanes) for tap in taps],
            )
            for offset, mask in [(k.constant(0), None)] if narrow else k.vector_range(width, lanes):
                total = k.constant(0, dtype, lanes)
                for step, pixel, share in zip(steps, pixels, shares):
                    total = k.apply(step, total, pixel.load(offset, lanes, mask), share)
                target.store(place * width + offset, total, mask)


@deferred
def _tables(
    rule: Callable[..., Taps], before: int, after: int, options: tuple, width: int, dtype: np.dtype
) -> tuple:
    """The offset and the weight of each tap, and how many a pixel has."""
    places, weights = rule(before, after, *options)
    return places.ravel().astype(INT64) * width, weights.ravel().astype(dtype), places.shape[1]


def _mix(
    program: Program,
    images: View,
    axis: int,
    after: int,
    rule: Callable[..., Taps],
    options: tuple,
    steps: Sequence[Step] = (),
) -> View:
    """Along one axis, `after` new pixels: by a step for each tap, or as a weighted sum."""
    before, width = images.shape[axis], math.prod(images.shape[axis + 1 :])
    places, weights, count = _tables(rule, before, after, options, width, images.dtype)
    count = pinned(count)
    require(count <= _MOST_TAPS, "the code for each tap is written out")
    narrow, piece = width if most(width) <= _NARROW else 0, parts(_ELEMENTS_IN_AN_ITEM, typical(width))

    def plan(images: View) -> View:
        out = program.empty((*images.shape[:axis], after, *images.shape[axis + 1 :]), images.dtype)
        program.call(
            mix_pixels(images.dtype, tuple(steps) or (_add,) * count, narrow),
            *(out, program.contiguous(images)),
            *(program.constant(places), program.constant(weights)),
            *(before, after, width, piece),
            items=math.prod(images.shape[:axis]) * parts(after, piece),
            work=out.size * count * 4,
        )
        return out

    return program.divisible(plan, [images], (0, 0))


def _resized(
    program: Program, rule: Rule, images: View, size: np.ndarray, *options: bool, steps: Sequence[Step] = ()
) -> View | None:
    if not _fit(images, size, *options):
        return None
    # Mixing columns is the slower step, so it is done while there are fewer rows, if the order is free.
    for axis in (1, 2) if typical(size[0]) < typical(images.shape[1]) and rule is not linear_taps else (2, 1):
        images = _mix(program, images, axis, size.item(axis - 1), rule, options, steps)
    return images


@replaces("ResizeNearestNeighbor")
def nearest(
    program: Program, images: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Copies pixels."""
    return _resized(program, nearest_taps, images, size, align_corners, half_pixel_centers, steps=[_copy])


@replaces("ResizeBilinear")
def bilinear(
    program: Program, images: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Interpolates between the two pixels around each new one."""
    images, options = program.cast(images, np.float32), (align_corners, half_pixel_centers)
    return _resized(program, linear_taps, images, size, *options, steps=[_copy, _move_towards])


@replaces("ResizeBicubic")
@declining
def bicubic(
    program: Program, images: View, size: np.ndarray, *, align_corners: bool, half_pixel_centers: bool
) -> View | None:
    """Interpolates between the four pixels around each new one."""
    return _resized(
        program, cubic_taps, program.cast(images, np.float32), size, align_corners, half_pixel_centers
    )


@replaces("ResizeArea")
@declining
def area(program: Program, images: View, size: np.ndarray, *, align_corners: bool) -> View | None:
    """Averages the pixels that each new one covers."""
    return _resized(program, area_taps, program.cast(images, np.float32), size, align_corners, False)


def _by_source(new: int, size: int, rule: Rule, *options: bool) -> Taps:
    """The taps turned round: for each old pixel, the new ones that it went into, padded with weights of 0."""
    places, weights = rule(size, new, *options)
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
        grads = _mix(program, grads, axis, old, _by_source, (rule, *options))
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
    size = np.array(original_image.shape[1:-1], object)
    return _transposed(program, linear_taps, grads, size, align_corners, half_pixel_centers)
