"""Local response normalization (Krizhevsky and others, 2012): neighbouring channels damp each other."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, Array, T
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.nn.precision import widened


def _neighbourhood_sums(x: np.ndarray, radius: int) -> np.ndarray:
    """For each channel, the sum of those within `radius` of it, as a product with a band matrix."""
    require(radius >= 0, "depth_radius must not be negative")
    channels = np.arange(dims.with_rank(x.shape, 4)[3])
    band = (np.abs(channels[:, None] - channels) <= radius).astype(x.dtype)
    return np.tensordot(x, band, 1)


def _image_shape(first: Tensor, *_: Tensor) -> Dims:
    return dims.with_rank(first.dims, 4)


@op(T=FLOATS.defaulting(dtypes.float32), shape=_image_shape)
def LRN(
    input: Array[T], *, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
) -> Array[T]:
    """input / (bias + alpha * the sum of squares of nearby channels) ** beta."""
    x = widened(input)
    return x * (bias + alpha * _neighbourhood_sums(np.square(x), depth_radius)) ** -beta


lrn = LRN.function


@LRN.gradient
def _lrn_gradient(op: Operation, grad: Tensor) -> Tensor:
    attrs = {name: op.attrs[name] for name in ("depth_radius", "bias", "alpha", "beta")}
    return LRNGrad(grad, op.inputs[0], op.outputs[0], **attrs)


@op(T=FLOATS.defaulting(dtypes.float32), shape=_image_shape)
def LRNGrad(
    input_grads: Array[T],
    input_image: Array[T],
    output_image: Array[T],
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
) -> Array[T]:
    """The gradient of LRN."""
    dims.merge(dims.merge(input_grads.shape, input_image.shape), output_image.shape)
    grad, x, y = map(widened, (input_grads, input_image, output_image))
    norm = bias + alpha * _neighbourhood_sums(np.square(x), depth_radius)
    return grad * norm**-beta - 2 * alpha * beta * x * _neighbourhood_sums(grad * y / norm, depth_radius)
