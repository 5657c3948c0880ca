"""Slices whose shape is known but whose place is not, such as a random crop or `x[i]` with a fed index.

As views, they would need a tape for each place. So they are copied, as a gather is.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorglass.jit.program import Program
from tensorglass.jit.tuned import gathering, walks
from tensorglass.jit.tuned.indices import check_range
from tensorglass.jit.values import INT64
from tensorglass.jit.views import Shape, View
from tensorglass.runtime.compiled.rules import traces
from tensorglass.runtime.compiled.rules.free import view_instead_of_copy
from tensorglass.runtime.compiled.trace import Trace

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.lower import Lowering

_OTHER_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask")


@traces("Slice")
def block(trace: Trace, op: Lowering, input: Any, begin: Any, size: Any) -> list[Any]:
    if type(begin) is View and type(size) is np.ndarray and op.has_plain_outputs:
        data, shape = trace.view(input), tuple(size.ravel().tolist())
        is_complete = data.ndim > 0 and begin.shape == size.shape == (data.ndim,)
        if is_complete and all(0 < part <= whole for part, whole in zip(shape, data.shape)):
            with op.explaining_failures(trace, [input, begin, size]):
                return [_block_at(trace.program, data, begin, shape)]
    return view_instead_of_copy(trace, op, input, begin, size)


@traces("StridedSlice")
def element(trace: Trace, op: Lowering, input: Any, begin: Any, end: Any, strides: Any) -> list[Any]:
    attrs = op.node.attrs
    is_index = attrs["shrink_axis_mask"] == 1 and not any(attrs[name] for name in _OTHER_MASKS)
    is_unit = type(strides) is np.ndarray and strides.tolist() == [1]
    if (
        is_index
        and is_unit
        and type(begin) is View
        and begin.shape == end.shape == (1,)
        and op.has_plain_outputs
    ):
        data, program = trace.view(input), trace.program
        if data.ndim and data.size:
            count = program.constant(data.shape[0], begin.dtype)
            index = program.map(lambda i, count: np.where(i < 0, i + count, i), begin, count)
            with op.explaining_failures(trace, [input, begin, end, strides]):
                return [
                    program.reshape(_block_at(program, data, index, (1, *data.shape[1:])), data.shape[1:])
                ]
    return view_instead_of_copy(trace, op, input, begin, end, strides)


def _offset_along(start: Any, last: Any, stride: Any, outside: Any) -> Any:
    return np.where((start >= 0) & (start <= last), start * stride, outside)


def _block_at(program: Program, data: View, begin: View, shape: Shape) -> View:
    """Copies the runs that make up a block. `begin` has an entry for each of the first few axes."""
    data = program.contiguous(data) if min(data.strides) < 0 else data
    extent = 1 + sum((size - 1) * stride for size, stride in zip(data.shape, data.strides))
    lasts, strides = (np.subtract(data.shape, shape)[: begin.size], data.strides[: begin.size])
    offsets = program.map(
        _offset_along,
        program.cast(begin, INT64),
        *(program.constant(x, INT64) for x in (lasts, strides, -extent)),
    )
    corner = check_range(program, program.reduce(np.add, offsets, [0]), extent)
    walk = walks.walk(shape, data.strides)
    starts, length = (
        (walk.starts, walk.length) if walk.steps == (1,) else (walks.offsets(shape, data.strides), 1)
    )
    runs = data._replace(shape=(extent - length + 1, length), strides=(1, 1))  # One from each element on.
    return gathering.picked(program, runs, program.map(np.add, corner, program.constant(starts[:, 0])), shape)
