"""Rounding real numbers as quantization would, so that a network learns to live with it."""

from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, Array, Scalar, T, float32, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import lookup, op, same_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.quantized.arithmetic import ROUNDINGS, round_away_from_zero, symmetric_scales

Floats = Array[float32]


def _nudged(low: Any, high: Any, num_bits: int, narrow_range: bool) -> tuple[Any, Any, Any]:
    """A range moved by less than a step, so that zero is one of its levels; and that step."""
    require(2 <= num_bits <= 16, f"num_bits must be from 2 to 16, not {num_bits}")
    first, last = int(narrow_range), 2**num_bits - 1
    step = (high - low) / np.float32(last - first)
    zero = round_away_from_zero(np.clip(first - low / np.where(step, step, 1), first, last))
    return (first - zero) * step, (last - zero) * step, step


@op(outputs="outputs", shape=same_shape)
def FakeQuantWithMinMaxArgs(
    inputs: Floats, *, min: float = -6.0, max: float = 6.0, num_bits: int = 8, narrow_range: bool = False
) -> Floats:
    """Each value moved to the nearest of evenly spaced levels in a fixed range."""
    require(min < max, f"the range from {min} to {max} is empty")
    low, high, step = _nudged(np.float32(min), np.float32(max), num_bits, narrow_range)
    return np.floor((np.clip(inputs, low, high) - low) * (1 / step) + 0.5) * step + low


@op(outputs="backprops", shape=same_shape)
def FakeQuantWithMinMaxArgsGradient(
    gradients: Floats,
    inputs: Floats,
    *,
    min: float = -6.0,
    max: float = 6.0,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Floats:
    """The gradient passes straight through, wherever the input was in range."""
    low, high, _ = _nudged(np.float32(min), np.float32(max), num_bits, narrow_range)
    return gradients * ((low <= inputs) & (inputs <= high))


@op(outputs="outputs", shape=same_shape)
def FakeQuantWithMinMaxVars(
    inputs: Floats, min: Floats, max: Floats, *, num_bits: int = 8, narrow_range: bool = False
) -> Floats:
    """The same, in a range that is learned. While that is empty, the result is zero."""
    low, high, step = _nudged(min, max, num_bits, narrow_range)
    return np.floor((np.clip(inputs, low, high) - low) / np.where(step, step, 1) + 0.5) * step + low


def _shapes_of_operands(gradients: Tensor, *operands: Tensor) -> list[dims.Dims]:
    return [operand.dims for operand in operands]


_GRADIENTS = "backprops_wrt_input backprop_wrt_min backprop_wrt_max"


@op(outputs=_GRADIENTS, shape=_shapes_of_operands)
def FakeQuantWithMinMaxVarsGradient(
    gradients: Floats,
    inputs: Floats,
    min: Floats,
    max: Floats,
    *,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """The gradient of a clipped value goes to the end of the range that clipped it."""
    low, high, _ = _nudged(min, max, num_bits, narrow_range)
    is_set = (min != 0) | (max != 0)
    below, above = is_set & (inputs < low), is_set & (inputs > high)
    shared = tuple(range(inputs.ndim - min.ndim))
    return gradients * ~(below | above), (gradients * below).sum(shared), (gradients * above).sum(shared)


@op(outputs="outputs", shape=same_shape, variant_of=FakeQuantWithMinMaxVars)
def FakeQuantWithMinMaxVarsPerChannel(
    inputs: Floats, min: Floats, max: Floats, *, num_bits: int = 8, narrow_range: bool = False
) -> Floats:
    """With one range for each position in the last axis."""
    require(min.shape == max.shape == inputs.shape[-1:], "min and max need a value for each channel")
    return FakeQuantWithMinMaxVars.kernel(inputs, min, max, num_bits=num_bits, narrow_range=narrow_range)


@op(outputs=_GRADIENTS, shape=_shapes_of_operands, variant_of=FakeQuantWithMinMaxVarsGradient)
def FakeQuantWithMinMaxVarsPerChannelGradient(
    gradients: Floats,
    inputs: Floats,
    min: Floats,
    max: Floats,
    *,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """With one range for each position in the last axis."""
    require(min.shape == max.shape == inputs.shape[-1:], "min and max need a value for each channel")
    kernel = FakeQuantWithMinMaxVarsGradient.kernel
    return kernel(gradients, inputs, min, max, num_bits=num_bits, narrow_range=narrow_range)


@FakeQuantWithMinMaxArgs.gradient
@FakeQuantWithMinMaxVars.gradient
@FakeQuantWithMinMaxVarsPerChannel.gradient
def _fake_quant_gradient(op: Operation, grad: Tensor) -> Any:
    attrs = {name: op.attrs[name] for name in op.definition.signature.attrs}
    return lookup(op.type + "Gradient")(grad, *op.inputs, **attrs)


@op(T=FLOATS, shape=same_shape)
def QuantizeAndDequantizeV2(
    input: Array[T],
    input_min: Scalar[T],
    input_max: Scalar[T],
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
) -> Array[T]:
    """Each value moved to the nearest multiple of one step. The range is the values' own unless given."""
    require(0 < num_bits < 63 - signed_input, f"{num_bits} bits are too few or too many")
    require(round_mode in ("HALF_TO_EVEN", "HALF_UP"), f"there is no round_mode {round_mode}")
    low, high = (input_min, input_max) if range_given else (input.min(initial=0), input.max(initial=0))
    require(not low > high, f"the range from {low} to {high} is backwards")
    last = 2 ** (num_bits - signed_input) - 1
    first = narrow_range - last - 1 if signed_input else 0
    from_low, from_high = symmetric_scales(low, high, first, last)
    scale, step = (from_low, low / first) if from_low < from_high else (from_high, high / last)
    if range_given:
        input = np.clip(input, first * step, last * step)
    return ROUNDINGS[round_mode](input * scale) * step


@op(T=FLOATS, shape=same_shape)
def QuantizeAndDequantizeV3(
    input: Array[T],
    input_min: Scalar[T],
    input_max: Scalar[T],
    num_bits: Scalar[int32],
    *,
    signed_input: bool = True,
    range_given: bool = True,
    narrow_range: bool = False,
) -> Array[T]:
    """The form with `num_bits` as an input."""
    options = {"signed_input": signed_input, "range_given": range_given, "narrow_range": narrow_range}
    return QuantizeAndDequantizeV2.kernel(input, input_min, input_max, num_bits=int(num_bits), **options)


@op(T=FLOATS, shape=same_shape)
def QuantizeAndDequantize(
    input: Array[T],
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    input_min: float = 0.0,
    input_max: float = 0.0,
) -> Array[T]:
    """The old form, with the range in attrs."""
    low, high = np.array([input_min, input_max], input.dtype)
    options = {"signed_input": signed_input, "num_bits": num_bits, "range_given": range_given}
    return QuantizeAndDequantizeV2.kernel(input, low, high, **options)


@QuantizeAndDequantize.gradient
@QuantizeAndDequantizeV2.gradient
@QuantizeAndDequantizeV3.gradient
def _straight_through(op: Operation, grad: Tensor) -> list[Tensor | None]:
    return [grad, *[None] * (len(op.inputs) - 1)]


def quantize_and_dequantize(
    input: Any,
    input_min: Any,
    input_max: Any,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    name: str | None = None,
    narrow_range: bool = False,
) -> Tensor:
    """`input`, rounded as if it had been stored in `num_bits` bits."""
    options = signed_input, num_bits, range_given, round_mode, narrow_range
    return QuantizeAndDequantizeV2(input, input_min, input_max, *options, name=name)


fake_quant_with_min_max_args = FakeQuantWithMinMaxArgs.function
fake_quant_with_min_max_args_gradient = FakeQuantWithMinMaxArgsGradient.function
fake_quant_with_min_max_vars = FakeQuantWithMinMaxVars.function
fake_quant_with_min_max_vars_gradient = FakeQuantWithMinMaxVarsGradient.function
fake_quant_with_min_max_vars_per_channel = FakeQuantWithMinMaxVarsPerChannel.function
fake_quant_with_min_max_vars_per_channel_gradient = FakeQuantWithMinMaxVarsPerChannelGradient.function
