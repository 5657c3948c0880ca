"""Adding a bias to each channel, and the dense layers that end with it."""

from __future__ import annotations

import re
from typing import Literal

from tensorglass.graph import dims
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.notation import NUMBERS, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import matmul, reductions
from tensorglass.ops.nn import activations
from tensorglass.ops.nn.arguments import is_channels_first


def channel_axis(rank: int, data_format: str) -> int:
    return 1 if is_channels_first(data_format) else rank - 1


def bias_add(
    value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Add a vector along the channel axis: the last, or the second if `data_format` starts with "NC"."""
    with name_scope(name, "BiasAdd", [value, bias]) as scope:
        if data_format is not None and not re.fullmatch("NC.*|N.*C", data_format):
            raise ValueError(f"data_format must look like 'N...C' or 'NC...', not {data_format!r}")
        value = convert_to_tensor(value, name="input")
        bias = convert_to_tensor(bias, value.dtype, name="bias")
        return BiasAdd(value, bias, "NCHW" if is_channels_first(data_format) else "NHWC", name=scope)


@op(T=NUMBERS)
def BiasAdd(value: Array[T], bias: Array[T], *, data_format: Literal["NHWC", "NCHW"] = "NHWC") -> Array[T]:
    """`value`, with `bias[c]` added throughout channel c."""
    _biased_dims(value.shape, bias.shape, data_format)
    return value + (bias.reshape(-1, *[1] * (value.ndim - 2)) if data_format == "NCHW" else bias)


def _biased_dims(value: Dims, bias: Dims, data_format: str) -> Dims:
    (channels,) = dims.with_rank(bias, 1)
    if value is None:
        return None
    dims.at_least(value, 2)
    axis = channel_axis(len(value), data_format)
    return (*value[:axis], dims.merge_size(value[axis], channels), *value[axis + 1 :])


@BiasAdd.shape_rule
def _bias_add_shape(value: Tensor, bias: Tensor, *, op: Operation) -> Dims:
    return _biased_dims(value.dims, bias.dims, op.attrs.get("data_format", "NHWC"))


@op(T=NUMBERS, shape=_bias_add_shape, variant_of=BiasAdd)
def BiasAddV1(value: Array[T], bias: Array[T]) -> Array[T]:
    """BiasAdd, from before it had a `data_format`."""
    return BiasAdd.kernel(value, bias)


@BiasAdd.gradient
@BiasAddV1.gradient
def _bias_add_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    return grad, BiasAddGrad(grad, op.attrs.get("data_format"))


@op(T=NUMBERS)
def BiasAddGrad(out_backprop: Array[T], *, data_format: Literal["NHWC", "NCHW"] = "NHWC") -> Array[T]:
    """The sum over all axes but the channels."""
    dims.at_least(out_backprop.shape, 2)
    channels = channel_axis(out_backprop.ndim, data_format)
    return reductions.total(out_backprop, [axis for axis in range(out_backprop.ndim) if axis != channels])


@BiasAddGrad.shape_rule
def _channels_shape(out_backprop: Tensor, *, data_format: str) -> Dims:
    return (dims.size(dims.at_least(out_backprop.dims, 2), 1 if data_format == "NCHW" else -1),)


@BiasAddGrad.gradient
def _bias_add_second_gradient(op: Operation, grad: Tensor) -> Tensor:
    sizes, channels = shaping.shape(op.inputs[0]), shaping.shape(grad)
    if op.attrs["data_format"] == "NCHW":
        aligned = joining.concat([filling.ones_like(sizes[:1]), channels, filling.ones_like(sizes[2:])], 0)
        copies = joining.concat([sizes[:1], [1], sizes[2:]], 0)
    else:
        aligned = joining.concat([filling.ones_like(sizes[:-1]), channels], 0)
        copies = joining.concat([sizes[:-1], [1]], 0)
    return joining.tile(shaping.reshape(grad, aligned), copies)


def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """matmul(x, weights) + biases."""
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return _affine(x, weights, biases, scope)


def relu_layer(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """relu(matmul(x, weights) + biases)."""
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return activations.relu(_affine(x, weights, biases, None), name=scope)


def _affine(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None) -> Tensor:
    x, weights = convert_to_tensor(x, name="x"), convert_to_tensor(weights, name="weights")
    biases = convert_to_tensor(biases, name="biases")
    return bias_add(matmul.matmul(x, weights), biases, name=name)
