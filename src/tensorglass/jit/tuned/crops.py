"""CropAndResize: samples each of many boxes on a grid. Its gradient goes by the same points."""

from collections.abc import Iterator

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.indices import check_range
from tensorglass.jit.tuned.microkernel import masked_range
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.values import INT64, Pointer, Value
from tensorglass.jit.views import Shape, View

_FLOAT = np.dtype(np.float32)
_FEW_CHANNELS = 4
_EXACT_IN_A_FLOAT = 1 << 24


class _Sample:
    """Where point `i` of `count` between two fractions lies along an axis. If outside, it reads pixel 0."""

    def __init__(
        self, k: KernelBuilder, start: Value, end: Value, size: Value, i: Value, count: Value
    ) -> None:
        last = (size - 1).astype(_FLOAT)
        position = start * last + i.astype(_FLOAT) * ((end - start) * last / (count - 1).astype(_FLOAT))
        self.is_inside = (position >= 0) & (position <= last)
        position = k.select(self.is_inside, position, 0)
        floor = k.intrinsic("floor", position)
        self.neighbours = floor.astype(INT64), k.intrinsic("ceil", position).astype(INT64)
        self.fraction = position - floor


def _points(
    k: KernelBuilder,
    images: Pointer,
    crops: Pointer,
    boxes: Pointer,
    numbers: Pointer,
    box: Value,
    sizes: list[Value],
) -> Iterator[tuple[Pointer, list[Pointer], _Sample, _Sample]]:
    """Loops over a box's points. Gives each one's place in the crops, and the four pixels around it."""
    height, width, channels, rows, columns = sizes
    top, left, bottom, right = (boxes[4 * box + i] for i in range(4))
    for row in k.range(rows):
        y = _Sample(k, top, bottom, height, row, rows)
        lines = [images + (numbers[box] * height + line) * width * channels for line in y.neighbours]
        for column in k.range(columns):
            x = _Sample(k, left, right, width, column, columns)
            corners = [line + i * channels for line in lines for i in x.neighbours]
            yield crops + ((box * rows + row) * columns + column) * channels, corners, y, x


@kernel
def bilinear_crops(k: KernelBuilder, lanes: int) -> None:
    """An item is one box."""
    crops, images, boxes, numbers = k.output(_FLOAT), k.input(_FLOAT), k.input(_FLOAT), k.input(INT64)
    sizes, outside = k.integers(5), k.real(_FLOAT)
    for box in k.items():
        for point, corners, y, x in _points(k, images, crops, boxes, numbers, box, sizes):
            for offset, mask in masked_range(k, sizes[2], lanes):
                a, b, c, d = (corner.load(offset, lanes, mask) for corner in corners)
                upper, lower = a + (b - a) * x.fraction, c + (d - c) * x.fraction
                value = upper + (lower - upper) * y.fraction
                point.store(offset, k.select(y.is_inside & x.is_inside, value, outside), mask)


@kernel
def spread_crops(k: KernelBuilder, lanes: int) -> None:
    """Adds each point to the pixels around it. An item is one image, since its boxes overlap."""
    images, crops, boxes, numbers = k.output(_FLOAT), k.input(_FLOAT), k.input(_FLOAT), k.input(INT64)
    sizes, count = k.integers(5), k.integer()
    for box in k.range(count):
        with k.when((numbers[box] >= k.begin) & (numbers[box] < k.end)):
            for point, corners, y, x in _points(k, images, crops, boxes, numbers, box, sizes):
                weights = [a * b for a in (1 - y.fraction, y.fraction) for b in (1 - x.fraction, x.fraction)]
                with k.when(y.is_inside & x.is_inside):
                    for offset, mask in masked_range(k, sizes[2], lanes):
                        value = point.load(offset, lanes, mask)
                        for corner, weight in zip(corners, weights):
                            corner.store(offset, corner.load(offset, lanes, mask) + value * weight, mask)


def _suits(method: str, images: Shape, size: Shape, boxes: View, box_ind: View) -> bool:
    are_images = len(images) == 4 and min(images) > 0 and max(images) <= _EXACT_IN_A_FLOAT
    are_boxes = box_ind.ndim == 1 and boxes.shape == (box_ind.size, 4)
    return method == "bilinear" and are_images and are_boxes and len(size) == 2 and min(size) > 1


def _lanes(program: Program, channels: int) -> int:
    return _FEW_CHANNELS if channels <= _FEW_CHANNELS else program.host.lanes(_FLOAT)


@replaces("CropAndResize")
def crop_and_resize(
    program: Program, image: View, boxes: View, box_ind: View, crop_size: np.ndarray,
    *, method: str, extrapolation_value: float,
) -> View | None:  # fmt: skip
    """Interpolates between the four pixels around each point."""
    if crop_size.ndim != 1 or not _suits(method, image.shape, size := crop_size.tolist(), boxes, box_ind):
        return None
    image = program.cast(image, np.float32)
    crops = program.empty((box_ind.size, *size, image.shape[3]), _FLOAT)
    program.call(
        bilinear_crops(_lanes(program, image.shape[3])),
        *(
            crops,
            program.contiguous(image),
            program.contiguous(boxes),
            check_range(program, box_ind, image.shape[0]),
        ),
        *(*image.shape[1:], *size, float(extrapolation_value)),
        items=box_ind.size,
        work=30 * crops.size,
    )
    return crops


@replaces("CropAndResizeGradImage")
def gradient_for_images(
    program: Program,
    grads: View,
    boxes: View,
    box_ind: View,
    image_size: np.ndarray,
    *,
    T: DType,
    method: str,
) -> View | None:
    """Spreads each point's gradient over those four pixels."""
    shape, size = tuple(image_size.ravel().tolist()), grads.shape[1:3]
    if T.numpy != _FLOAT or image_size.ndim != 1 or not _suits(method, shape, size, boxes, box_ind):
        return None
    if grads.shape != (box_ind.size, *size, shape[3]):
        return None
    images = program.full(shape, 0, _FLOAT)
    program.call(
        spread_crops(_lanes(program, shape[3])),
        *(
            images,
            program.contiguous(grads),
            program.contiguous(boxes),
            check_range(program, box_ind, shape[0]),
        ),
        *(*shape[1:], *size, box_ind.size),
        items=shape[0],
        work=30 * grads.size,
    )
    return images
