"""Resizing and cropping, against the reference kernels."""

import numpy as np
import pytest
from jit.tuned_checking import check, declines, normal, on_each_target

import tensorglass as tf
from tensorglass.ops.image.crops import CropAndResize, CropAndResizeGradImage
from tensorglass.ops.image.resampling import (
    ResizeArea,
    ResizeBicubic,
    ResizeBilinear,
    ResizeBilinearGrad,
    ResizeNearestNeighbor,
    ResizeNearestNeighborGrad,
)


@pytest.mark.parametrize("op", [ResizeBicubic, ResizeBilinear, ResizeNearestNeighbor])
@pytest.mark.parametrize("attrs", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
def test_resizing(op, attrs):
    images = normal("f", 2, 7, 9, 3)
    check(op, images, (17, 4), **attrs)
    check(op, images[:1, :, :, :1], (1, 19), **attrs)
    assert declines(op, images, (0, 4), **attrs)


@pytest.mark.parametrize("attrs", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
@pytest.mark.parametrize(("old", "new"), [((7, 9), (17, 4)), ((4, 3), (8, 12)), ((1, 5), (6, 1))])
def test_gradients_of_resizing(attrs, old, new):
    grads = normal("f", 2, *new, 3)
    check(ResizeNearestNeighborGrad, grads, old, **attrs)
    check(ResizeBilinearGrad, grads, normal("f", 2, *old, 3), **attrs)


@on_each_target
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 19])
def test_resizing_pixels_of_any_width_and_type(isa, dtype, channels):
    images = normal(dtype, 2, 5, 300, channels)
    for op in ResizeNearestNeighbor, ResizeBilinear:
        check(op, images, (9, 701), isa=isa)
        check(op, np.abs(images * 50).astype(np.uint8), (3, 7), isa=isa)


@pytest.mark.parametrize("size", [(3, 4), (17, 2), (7, 9)])
def test_resizing_by_area(size):
    check(ResizeArea, normal("f", 2, 7, 9, 3), size, align_corners=size == (3, 4))


@on_each_target
@pytest.mark.parametrize("channels", [3, 19])
def test_crops_stay_inside_the_image_whatever_the_boxes(isa, dtype, channels):
    wild = [[0, 0, 1, 1], [np.nan, 0, 1, np.inf], [-1e30, -1e30, 1e30, 1e30], [1, 1, 0, 0]]
    boxes, image = np.float32([*wild, *normal("f", 5, 4) / 2 + 0.5]), normal(dtype, 2, 7, 9, channels)
    with np.errstate(all="ignore"):
        check(
            CropAndResize, image, boxes, np.int32(np.arange(9) % 2), (5, 6), isa=isa, extrapolation_value=7.0
        )
        if dtype == np.float32:
            grads, sizes = normal("f", 9, 5, 6, channels), np.int32(image.shape)
            check(
                CropAndResizeGradImage, grads, boxes, np.int32(np.arange(9) % 2), sizes, isa=isa, T=tf.float32
            )
    assert declines(CropAndResize, image, boxes, np.int32([0]), (5, 6))
