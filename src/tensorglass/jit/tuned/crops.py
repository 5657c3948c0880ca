"""CropAndResize: samples each of many boxes on a grid."""

import numpy as np

from tensorglass.jit.kernel import KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.tuned.indices import check_range
from tensorglass.jit.tuned.microkernel import masked_range
from tensorglass.jit.tuned.registry import replaces
from tensorglass.jit.values import INT64, Value
from tensorglass.jit.views import View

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


@kernel
def bilinear_crops(k: KernelBuilder, lanes: int) -> None:
    """An item is one box."""
    out, images, boxes, numbers = k.output(_FLOAT), k.input(_FLOAT), k.input(_FLOAT), k.input(INT64)
    (height, width, channels, rows, columns), outside = k.integers(5), k.real(_FLOAT)
    for box in k.items():
        top, left, bottom, right = (boxes[4 * box + i] for i in range(4))
        for row in k.range(rows):
            y = _Sample(k, top, bottom, height, row, rows)
            lines = [images + (numbers[box] * height + line) * width * channels for line in y.neighbours]
            for column in k.range(columns):
                x = _Sample(k, left, right, width, column, columns)
                target = out + ((box * rows + row) * columns + column) * channels
                for offset, mask in masked_range(k, channels, lanes):
                    a, b, c, d = (
                        line.load(i * channels + offset, lanes, mask) for line in lines for i in x.neighbours
                    )
                    upper, lower = a + (b - a) * x.fraction, c + (d - c) * x.fraction
                    value = upper + (lower - upper) * y.fraction
                    target.store(offset, k.select(y.is_inside & x.is_inside, value, outside), mask)


@replaces("CropAndResize")
def crop_and_resize(
    program: Program, image: View, boxes: View, box_ind: View, crop_size: np.ndarray,
    *, method: str, extrapolation_value: float,
) -> View | None:  # fmt: skip
    """Interpolates between the four pixels around each point."""
    if (
        method != "bilinear"
        or crop_size.shape != (2,)
        or crop_size.min() < 2
        or image.ndim != 4
        or not image.size
    ):
        return None
    if box_ind.ndim != 1 or boxes.shape != (box_ind.size, 4) or max(image.shape) > _EXACT_IN_A_FLOAT:
        return None
    image = image if image.dtype == _FLOAT else program.map(lambda x: x.astype(_FLOAT), image)
    channels, size = image.shape[3], crop_size.tolist()
    crops, numbers = (
        program.empty((box_ind.size, *size, channels), _FLOAT),
        check_range(program, box_ind, image.shape[0]),
    )
    program.call(
        bilinear_crops(_FEW_CHANNELS if channels <= _FEW_CHANNELS else program.host.lanes(_FLOAT)),
        *(crops, program.contiguous(image), program.contiguous(boxes), numbers, *image.shape[1:], *size),
        float(extrapolation_value),
        items=box_ind.size,
        work=30 * crops.size,
    )
    return crops
