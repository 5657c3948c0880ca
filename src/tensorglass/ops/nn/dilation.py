"""Dilating any sliding-window op: the input's interleaved grids become a batch, and are woven back after."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import blocks, joining, shaping
from tensorglass.ops.nn.arguments import is_channels_first, static_dims


class Dilated:
    """The rates and padding with which to dilate an op on inputs of some shape."""

    def __init__(
        self,
        input_shape: Any,
        dilation_rate: TensorLike,
        padding: str,
        filter_shape: TensorLike = None,
        spatial_dims: Sequence[int] | None = None,
        data_format: str | None = None,
    ) -> None:
        rate = convert_to_tensor(dilation_rate, dtypes.int32, name="dilation_rate")
        (self.rank,) = dims.with_rank(rate.dims, 1)
        if self.rank is None:
            raise ValueError("the length of dilation_rate must be known")
        first = 2 if is_channels_first(data_format) else 1
        self.axes = list(range(first, first + self.rank) if spatial_dims is None else spatial_dims)
        if self.axes != sorted(set(self.axes)) or self.axes[0] < 1 or len(self.axes) != self.rank:
            raise ValueError("spatial_dims must be increasing positive axes, one for each dilation rate")
        dims.at_least(as_dims(input_shape), self.axes[-1] + 1)
        known = constant_value(rate)
        if known is not None and (known < 1).any():
            raise ValueError("dilation_rate must be positive")
        self.rate_tensor, self.rate = rate, rate if known is None else known
        self.padding, self.base_paddings = padding, None
        self.is_plain = known is not None and (known == 1).all()
        if self.is_plain or padding == "VALID":
            return
        if padding != "SAME" or filter_shape is None:
            raise ValueError(f"dilation needs 'VALID' padding, or 'SAME' and a filter_shape; not {padding!r}")
        filter_shape = convert_to_tensor(filter_shape, name="filter_shape")
        sizes = constant_value(filter_shape)
        total = ((filter_shape if sizes is None else sizes)[: self.rank] - 1) * self.rate
        self.base_paddings = joining.stack(
            [[total[i] // 2, total[i] - total[i] // 2] for i in range(self.rank)]
        )

    def apply(self, op: Callable[[Any, str], Tensor], input: TensorLike) -> Tensor:
        """`op(input, padding)`, dilated."""
        if self.is_plain:
            return op(input, self.padding)
        shape = static_dims(input)
        sizes: Any = [dims.size(shape, axis) for axis in self.axes]
        if None in sizes:
            whole = shaping.shape(input)
            sizes = joining.stack([whole[axis] for axis in self.axes])
        base = np.zeros((self.rank, 2), np.int32) if self.base_paddings is None else self.base_paddings
        paddings, crops = blocks.required_space_to_batch_paddings(sizes, self.rate_tensor, base)
        block, paddings, crops = self._spread(self.rate, 1), self._spread(paddings, 0), self._spread(crops, 0)
        result = op(blocks.space_to_batch_nd(input, block, paddings), "VALID")
        return blocks.batch_to_space_nd(result, block, crops)

    def _spread(self, rows: Any, fill: int) -> Any:
        """A row for each spatial axis, with `fill` added for the other axes before the last of them."""
        known = constant_value(rows)
        filler = np.full((self.axes[-1], *rows.shape[1:]), fill, np.int32)
        if known is not None:
            filler[np.array(self.axes) - 1] = known
            return filler
        if self.axes[-1] == self.rank:
            return rows
        position = {axis - 1: index for index, axis in enumerate(self.axes)}
        return joining.stack([rows[position[i]] if i in position else row for i, row in enumerate(filler)])


def with_space_to_batch(
    input: TensorLike,
    dilation_rate: TensorLike,
    padding: str,
    op: Callable[[Tensor, int, str], Tensor],
    filter_shape: TensorLike = None,
    spatial_dims: Sequence[int] | None = None,
    data_format: str | None = None,
) -> Tensor:
    """`op(input, number of spatial axes, padding)`, as if its window had gaps between its taps."""
    input = convert_to_tensor(input, name="input")
    dilated = Dilated(input.shape, dilation_rate, padding, filter_shape, spatial_dims, data_format)
    return dilated.apply(lambda x, padding: op(x, dilated.rank, padding), input)


def strides_and_rates(rank: int, strides: Any, rates: Any) -> tuple[list[int], list[int]]:
    """A stride and a dilation rate for each spatial axis. Only one of the two kinds may exceed 1."""
    strides, rates = ([1] * rank if given is None else [int(n) for n in given] for given in (strides, rates))
    if len(strides) != rank or len(rates) != rank or min(strides + rates) < 1:
        raise ValueError(f"strides and dilation_rate each need {rank} positive numbers")
    if max(strides) > 1 and max(rates) > 1:
        raise ValueError("strides above 1 cannot be combined with a dilation_rate above 1")
    return strides, rates
