"""From real numbers to levels, back again, and from one range to another."""

from typing import Any

import numpy as np

from tensorglass.expr.functions import demand
from tensorglass.graph import dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import QUANTIZED, Array, T, Tinput, float32, out_type
from tensorglass.graph.registry import op, same_shape, scalar_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.quantized.arithmetic import ROUNDINGS, Grid, round_away_from_zero, symmetric_scales

Bound = Array[float32]  # one end of a range
WITH_RANGE = "output output_min output_max"
_MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")


def same_shape_and_range(first: Tensor, *others: Tensor) -> list[dims.Dims]:
    return [first.dims, (), ()]


@op(T=QUANTIZED, outputs=WITH_RANGE, shape=same_shape_and_range)
def QuantizeV2(
    input: Array[float32],
    min_range: Bound,
    max_range: Bound,
    *,
    T: DType,
    mode: str = "MIN_COMBINED",
    round_mode: str = "HALF_AWAY_FROM_ZERO",
) -> tuple[Array[T], Bound, Bound]:
    """Real numbers as levels, and the range really used: it includes zero, and is never very narrow."""
    require(mode in _MODES, f"the mode must be one of {_MODES}")
    require(round_mode == "HALF_AWAY_FROM_ZERO" or mode == "SCALED", f"{round_mode} needs the mode SCALED")
    levels, low, high = Grid.of(T.numpy, min_range, max_range)
    demand(low <= high, f"the range from {low} to {high} is backwards")
    narrowest = np.maximum(np.maximum(abs(low), abs(high)), 1) / 100
    low = np.minimum(low, 0)
    grid = Grid(levels, low, np.maximum(np.maximum(high, low + narrowest), 0))
    if mode == "MIN_FIRST":
        return grid.encode(input), grid.low, grid.high
    if mode == "MIN_COMBINED":
        above_lowest = (np.clip(input, grid.low, grid.high) - grid.low) * grid.density.astype(np.float32)
        exact = (
            round_away_from_zero(above_lowest + levels.min) if levels.min else np.floor(above_lowest + 0.5)
        )
        return grid.clipped(exact), grid.low, grid.high
    scale = np.minimum(*symmetric_scales(grid.low, grid.high, levels.min, levels.max))
    return grid.clipped(ROUNDINGS[round_mode](input * scale)), levels.min / scale, levels.max / scale


@op(T=QUANTIZED, shape=same_shape)
def Dequantize(
    input: Array[T], min_range: Bound, max_range: Bound, *, mode: str = "MIN_COMBINED"
) -> Array[float32]:
    """The real numbers that levels stand for."""
    require(mode in _MODES, f"the mode must be one of {_MODES}")
    grid = Grid.of(input.dtype, min_range, max_range)
    if mode == "MIN_FIRST":
        return grid.decode(input)
    if mode == "MIN_COMBINED":
        return (input.astype(np.float32) - grid.levels.min) * grid.step + grid.low
    step = grid.high / grid.levels.max
    if grid.levels.min:
        step = np.maximum(step, grid.low / grid.levels.min)
    return input.astype(np.float32) * step


@op(Tinput=QUANTIZED, outputs="output_min output_max", shape=scalar_shape)
def RequantizationRange(input: Array[Tinput], input_min: Bound, input_max: Bound) -> tuple[Bound, Bound]:
    """The range that the values really take up, stretched down to zero if need be."""
    grid = Grid.of(input.dtype, input_min, input_max)
    return grid.range_between(input.min(initial=grid.levels.max), input.max(initial=grid.levels.min))


@op(Tinput=QUANTIZED, out_type=QUANTIZED, outputs=WITH_RANGE, shape=same_shape_and_range)
def Requantize(
    input: Array[Tinput],
    input_min: Bound,
    input_max: Bound,
    requested_output_min: Bound,
    requested_output_max: Bound,
    *,
    out_type: DType,
) -> tuple[Array[out_type], Bound, Bound]:
    """The same numbers in a narrower type and range."""
    onto = Grid.of(out_type.numpy, requested_output_min, requested_output_max)
    demand(onto.low <= np.minimum(onto.high, 0), "the requested range must start at or below zero")
    return Grid.of(input.dtype, input_min, input_max).recode(input, onto), onto.low, onto.high


@op(Tinput=QUANTIZED, out_type=QUANTIZED, outputs=WITH_RANGE, shape=same_shape_and_range)
def QuantizeDownAndShrinkRange(
    input: Array[Tinput], input_min: Bound, input_max: Bound, *, out_type: DType
) -> tuple[Array[out_type], Bound, Bound]:
    """Requantizes to the range that the values take up."""
    used = RequantizationRange.kernel(input, input_min, input_max)
    return Requantize.kernel(input, input_min, input_max, *used, out_type=out_type)


def quantize(
    input: Any,
    min_range: Any,
    max_range: Any,
    T: DType,
    mode: str = "MIN_COMBINED",
    round_mode: str = "HALF_AWAY_FROM_ZERO",
    name: str | None = None,
) -> Any:
    """`input` as levels of type `T`, with the ends of their range."""
    return QuantizeV2(input, min_range, max_range, T, mode, round_mode, name)


def quantize_v2(
    input: Any,
    min_range: Any,
    max_range: Any,
    T: DType,
    mode: str = "MIN_COMBINED",
    name: str | None = None,
    round_mode: str = "HALF_AWAY_FROM_ZERO",
) -> Any:
    """`quantize`, with its last two parameters exchanged."""
    return quantize(input, min_range, max_range, T, mode, round_mode, name)


dequantize = Dequantize.function
