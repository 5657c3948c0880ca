"""The layers of an eight-bit network. Each tensor travels with the two ends of its range.

A product of levels is computed by the ordinary op, on whole numbers held in floats.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dtypes import DType, qint32, quint8
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDEX,
    QUANTIZED,
    T1,
    T2,
    Array,
    Arrays,
    N,
    T,
    Tfilter,
    Tinput,
    Toutput,
    Tshape,
    float32,
    int32,
    out_type,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, op
from tensorglass.graph.signature import keywords_for
from tensorglass.ops.array.joining import Concat
from tensorglass.ops.array.shaping import Reshape
from tensorglass.ops.math.matmul import MatMul
from tensorglass.ops.nn.average_pooling import AvgPool
from tensorglass.ops.nn.convolution import Conv2D
from tensorglass.ops.nn.max_pooling import MaxPool
from tensorglass.ops.nn.windows import Padding
from tensorglass.ops.quantized.arithmetic import Grid
from tensorglass.ops.quantized.conversions import WITH_RANGE, Bound, same_shape_and_range

_POOLED = "output min_output max_output"
_ACTIVATIONS = "activations min_activations max_activations"


def _shaped_like(ordinary: OpDef) -> Callable[..., Any]:
    """The shape rule of the ordinary op, which takes the same first inputs, and then a range."""

    def rule(*inputs: Any, op: Operation) -> list[dims.Dims]:
        infer: Any = ordinary.infer
        attrs = keywords_for(infer, ordinary.signature.defaults | op.attrs, op=op)
        return [infer(*inputs[: len(ordinary.signature.inputs)], **attrs), (), ()]

    return rule


def _paired_shape(x: Any, y: Any, *bounds: Any) -> list[dims.Dims]:
    return [dims.broadcast(x.dims, y.dims), (), ()]


def _product(
    multiply: Callable[..., np.ndarray],
    a: np.ndarray,
    b: np.ndarray,
    bounds: Sequence[np.ndarray],
    dtype: DType,
) -> tuple[np.ndarray, np.float32, np.float32]:
    """`multiply`, applied to each level's distance from zero. Doubles hold every sum exactly."""
    grid_a, grid_b = Grid.of(a.dtype, *bounds[:2]), Grid.of(b.dtype, *bounds[2:])
    grid = Grid.of_product(dtype.numpy, grid_a, grid_b)
    levels = multiply(grid_a.centred(a, np.float64), grid_b.centred(b, np.float64))
    return grid.clipped(np.rint(levels)), grid.low, grid.high


@op(Tinput=QUANTIZED, Tfilter=QUANTIZED, out_type=QUANTIZED, outputs=_POOLED, shape=_shaped_like(Conv2D))
def QuantizedConv2D(
    input: Array[Tinput],
    filter: Array[Tfilter],
    min_input: Bound,
    max_input: Bound,
    min_filter: Bound,
    max_filter: Bound,
    *,
    out_type: DType = qint32,
    strides: Sequence[int],
    padding: Padding,
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> tuple[Array[out_type], Bound, Bound]:
    """Conv2D on levels."""
    convolve = functools.partial(Conv2D.reference, strides=strides, padding=padding, dilations=dilations)
    return _product(convolve, input, filter, (min_input, max_input, min_filter, max_filter), out_type)


@op(T1=QUANTIZED, T2=QUANTIZED, Toutput=QUANTIZED, outputs="out min_out max_out", shape=_shaped_like(MatMul))
def QuantizedMatMul(
    a: Array[T1],
    b: Array[T2],
    min_a: Bound,
    max_a: Bound,
    min_b: Bound,
    max_b: Bound,
    *,
    Toutput: DType = qint32,
    transpose_a: bool = False,
    transpose_b: bool = False,
    Tactivation: DType = quint8,
) -> tuple[Array[Toutput], Bound, Bound]:
    """MatMul on levels. `Tactivation` only describes the next layer."""
    multiply = functools.partial(MatMul.reference, transpose_a=transpose_a, transpose_b=transpose_b)
    return _product(multiply, a, b, (min_a, max_a, min_b, max_b), Toutput)


@op(T1=QUANTIZED, T2=QUANTIZED, Toutput=QUANTIZED, outputs="z min_z max_z", shape=_paired_shape)
def QuantizedMul(
    x: Array[T1],
    y: Array[T2],
    min_x: Bound,
    max_x: Bound,
    min_y: Bound,
    max_y: Bound,
    *,
    Toutput: DType = qint32,
) -> tuple[Array[Toutput], Bound, Bound]:
    """Mul on levels."""
    return _product(np.multiply, x, y, (min_x, max_x, min_y, max_y), Toutput)


def _sum(
    a: np.ndarray, b: np.ndarray, bounds: Sequence[np.ndarray], dtype: DType, spare_bits: int
) -> tuple[np.ndarray, np.float32, np.float32]:
    """Both terms move to one grid, which is `spare_bits` wider than either so that later sums fit too."""
    reach = np.abs(np.array([np.ravel(bound)[0] for bound in bounds])).max() * 2**spare_bits
    grid = Grid.of(dtype.numpy, -reach, reach)
    total = Grid.of(a.dtype, *bounds[:2]).decode(a) + Grid.of(b.dtype, *bounds[2:]).decode(b)
    return grid.encode(total), grid.low, grid.high


@op(T1=QUANTIZED, T2=QUANTIZED, Toutput=QUANTIZED, outputs="z min_z max_z", shape=_paired_shape)
def QuantizedAdd(
    x: Array[T1],
    y: Array[T2],
    min_x: Bound,
    max_x: Bound,
    min_y: Bound,
    max_y: Bound,
    *,
    Toutput: DType = qint32,
) -> tuple[Array[Toutput], Bound, Bound]:
    """Add on levels."""
    return _sum(x, y, (min_x, max_x, min_y, max_y), Toutput, spare_bits=14)


@op(
    T1=QUANTIZED,
    T2=QUANTIZED,
    out_type=QUANTIZED,
    outputs="output min_out max_out",
    shape=same_shape_and_range,
)
def QuantizedBiasAdd(
    input: Array[T1],
    bias: Array[T2],
    min_input: Bound,
    max_input: Bound,
    min_bias: Bound,
    max_bias: Bound,
    *,
    out_type: DType,
) -> tuple[Array[out_type], Bound, Bound]:
    """BiasAdd on levels."""
    require(
        input.ndim > 1 and bias.shape == input.shape[-1:], f"a bias {bias.shape} does not fit {input.shape}"
    )
    return _sum(input, bias, (min_input, max_input, min_bias, max_bias), out_type, spare_bits=17)


@op(Tinput=QUANTIZED, out_type=QUANTIZED, outputs=_ACTIVATIONS, shape=same_shape_and_range)
def QuantizedRelu(
    features: Array[Tinput], min_features: Bound, max_features: Bound, *, out_type: DType = quint8
) -> tuple[Array[out_type], Bound, Bound]:
    """Relu on levels; the range stays."""
    require(features.dtype == out_type.numpy, "an activation keeps its input's type")
    grid = Grid.of(features.dtype, min_features, max_features)
    return np.maximum(features, grid.clipped(grid.level_of(0))), grid.low, grid.high


@op(Tinput=QUANTIZED, out_type=QUANTIZED, outputs=_ACTIVATIONS, shape=same_shape_and_range)
def QuantizedRelu6(
    features: Array[Tinput], min_features: Bound, max_features: Bound, *, out_type: DType = quint8
) -> tuple[Array[out_type], Bound, Bound]:
    """Relu6 on levels; the range stays."""
    return QuantizedReluX.kernel(features, np.float32(6), min_features, max_features, out_type=out_type)


@op(Tinput=QUANTIZED, out_type=QUANTIZED, outputs=_ACTIVATIONS, shape=same_shape_and_range)
def QuantizedReluX(
    features: Array[Tinput],
    max_value: Bound,
    min_features: Bound,
    max_features: Bound,
    *,
    out_type: DType = quint8,
) -> tuple[Array[out_type], Bound, Bound]:
    """Relu on levels, capped at `max_value`; the range stays."""
    rectified, low, high = QuantizedRelu.kernel(features, min_features, max_features, out_type=out_type)
    grid = Grid.of(features.dtype, low, high)
    return np.minimum(rectified, grid.clipped(grid.level_of(max_value.item()))), low, high


quantized_relu_x = QuantizedReluX.function


@op(T=QUANTIZED, outputs=_POOLED, shape=_shaped_like(MaxPool))
def QuantizedMaxPool(
    input: Array[T],
    min_input: Bound,
    max_input: Bound,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
) -> tuple[Array[T], Bound, Bound]:
    """MaxPool on levels."""
    return (
        MaxPool.reference(input, ksize=ksize, strides=strides, padding=padding),
        min_input.item(),
        max_input.item(),
    )


@op(T=QUANTIZED, outputs=_POOLED, shape=_shaped_like(AvgPool))
def QuantizedAvgPool(
    input: Array[T],
    min_input: Bound,
    max_input: Bound,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
) -> tuple[Array[T], Bound, Bound]:
    """AvgPool on levels, rounded down."""
    means = AvgPool.reference(input.astype(np.float64), ksize=ksize, strides=strides, padding=padding)
    return np.floor(means + 1e-9), min_input.item(), max_input.item()


@op(Tshape=INDEX, outputs=WITH_RANGE, shape=_shaped_like(Reshape), views=True)
def QuantizedReshape(
    tensor: Array[T], shape: Array[Tshape], input_min: Bound, input_max: Bound
) -> tuple[Array[T], Bound, Bound]:
    """Reshape on levels."""
    return Reshape.reference(tensor, shape), input_min.item(), input_max.item()


@op(outputs=WITH_RANGE, shape=_shaped_like(Concat))
def QuantizedConcat(
    concat_dim: Array[int32],
    values: Arrays[T, N],
    input_mins: Arrays[float32, N],
    input_maxes: Arrays[float32, N],
) -> tuple[Array[T], Bound, Bound]:
    """Concat on levels, in a range that covers all the inputs'."""
    grids = [Grid.of(value.dtype, *bounds) for value, *bounds in zip(values, input_mins, input_maxes)]
    low, high = np.min([grid.low for grid in grids], initial=0), np.max([grid.high for grid in grids])
    if grids[0].levels.min:  # a signed type has zero in the middle
        low, high = min(low, -abs(high)), max(-low, abs(high))
    joint = Grid.of(values[0].dtype, low, high)
    moved = [
        value if grid[1:] == joint[1:] else grid.recode(value, joint) for value, grid in zip(values, grids)
    ]
    return Concat.reference(concat_dim, moved), joint.low, joint.high


quantized_concat = QuantizedConcat.function
quantized_conv2d = QuantizedConv2D.function
quantized_max_pool = QuantizedMaxPool.function
quantized_avg_pool = QuantizedAvgPool.function
