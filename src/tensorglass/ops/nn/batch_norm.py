"""Batch normalization (Ioffe and Szegedy, 2015) as single ops, in all their versions."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.notation import FLOATS, NUMBERS, Array, T, Types, U, float32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.control import contexts
from tensorglass.ops.math import arithmetic, casts, reductions
from tensorglass.ops.nn.precision import widened
from tensorglass.ops.nn.windows import Format2D

_SINGLE = Types(dtypes.float32)
_OUTPUTS = "y batch_mean batch_variance reserve_space_1 reserve_space_2"
_BACKPROPS = "x_backprop scale_backprop offset_backprop"
_LEAST_EPSILON = 1.001e-5  # cuDNN's limit, which TensorFlow applies on every device


def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike = None,
    variance: TensorLike = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The normalized images, with the batch's mean and unbiased variance, or in inference the given ones."""
    x = convert_to_tensor(x, name="input")
    scale, offset = convert_to_tensor(scale, name="scale"), convert_to_tensor(offset, name="offset")
    if is_training and (mean is not None or variance is not None):
        raise ValueError("in training the mean and the variance come from the batch, so they must be None")
    mean, variance = (constant([]) if moment is None else moment for moment in (mean, variance))
    epsilon = max(epsilon, _LEAST_EPSILON)
    return FusedBatchNormV3(x, scale, offset, mean, variance, epsilon, data_format, is_training, name=name)[
        :3
    ]


def _channels_last(x: np.ndarray, data_format: str) -> np.ndarray:
    dims.with_rank(x.shape, 4)
    return widened(x.transpose(0, 2, 3, 1) if data_format == "NCHW" else x)


def _in_format(x: np.ndarray, data_format: str) -> np.ndarray:
    return x.transpose(0, 3, 1, 2) if data_format == "NCHW" else x


def _channel_sums(x: np.ndarray) -> np.ndarray:
    """Summing one axis at a time keeps the rounding error of a large batch small."""
    return x.sum(0).sum(0).sum(0)


def _normalized_shapes(x: Tensor, *vectors: Tensor, op: Operation) -> list[Dims]:
    shape, axis = list(dims.with_rank(x.dims, 4)), op.attrs["data_format"].index("C")
    for vector in vectors[: 2 if op.attrs["is_training"] else 4]:
        shape[axis] = dims.merge_size(shape[axis], dims.with_rank(vector.dims, 1)[0])
    return [tuple(shape), *[(shape[axis],)] * 4, None][: len(op.outputs)]


@op(T=FLOATS, outputs=_OUTPUTS, shape=_normalized_shapes)
def FusedBatchNorm(
    x: Array[T],
    scale: Array[T],
    offset: Array[T],
    mean: Array[T],
    variance: Array[T],
    *,
    epsilon: float = 0.0001,
    data_format: Format2D = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> tuple[Array[T], Array[T], Array[T], Array[T], Array[T]]:
    """scale * (x - mean) / sqrt(variance + epsilon) + offset, for each channel.

    In training the moments are the batch's. The last two outputs keep them for the gradient.
    """
    x = _channels_last(x, data_format)
    for vector in (scale, offset) if is_training else (scale, offset, mean, variance):
        dims.merge(vector.shape, x.shape[3:])
    if not is_training:
        y = (x - mean) * (scale / np.sqrt(variance + epsilon)) + offset
        return _in_format(y, data_format), mean.copy(), variance.copy(), mean.copy(), variance.copy()
    count = x.size // max(len(scale), 1)
    batch_mean = _channel_sums(x) / count
    y = x - batch_mean
    batch_variance = _channel_sums(np.square(y)) / count
    y *= scale / np.sqrt(batch_variance + epsilon)
    y += offset
    reported = batch_mean, batch_variance * (count / max(count - 1, 1))
    if exponential_avg_factor != 1:
        old_mean, old_variance = mean * (1 - exponential_avg_factor), variance * (1 - exponential_avg_factor)
        reported = (
            old_mean + reported[0] * exponential_avg_factor,
            old_variance + reported[1] * exponential_avg_factor,
        )
    return _in_format(y, data_format), *reported, batch_mean, batch_variance


@op(T=FLOATS, U=_SINGLE, outputs=_OUTPUTS, shape=_normalized_shapes, variant_of=FusedBatchNorm)
def FusedBatchNormV2(
    x: Array[T],
    scale: Array[U],
    offset: Array[U],
    mean: Array[U],
    variance: Array[U],
    *,
    epsilon: float = 0.0001,
    data_format: Format2D = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> tuple[Array[T], Array[U], Array[U], Array[U], Array[U]]:
    """FusedBatchNorm, whose statistics may be more precise than `x`."""
    return FusedBatchNorm.kernel(
        x,
        scale,
        offset,
        mean,
        variance,
        epsilon=epsilon,
        data_format=data_format,
        is_training=is_training,
        exponential_avg_factor=exponential_avg_factor,
    )


@op(
    T=FLOATS,
    U=_SINGLE,
    outputs=_OUTPUTS + " reserve_space_3",
    shape=_normalized_shapes,
    variant_of=FusedBatchNorm,
)
def FusedBatchNormV3(
    x: Array[T],
    scale: Array[U],
    offset: Array[U],
    mean: Array[U],
    variance: Array[U],
    *,
    epsilon: float = 0.0001,
    data_format: Format2D = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> tuple[Array[T], Array[U], Array[U], Array[U], Array[U], Array[U]]:
    """FusedBatchNormV2, with one more output, which only cuDNN fills."""
    y, new_mean, new_variance, used_mean, used_variance = FusedBatchNorm.kernel(
        x,
        scale,
        offset,
        mean,
        variance,
        epsilon=epsilon,
        data_format=data_format,
        is_training=is_training,
        exponential_avg_factor=exponential_avg_factor,
    )
    return y, new_mean, new_variance, used_mean, used_variance, 0


def _attrs(op: Operation) -> dict[str, Any]:
    return {name: op.attrs[name] for name in ("epsilon", "data_format", "is_training")}


@FusedBatchNorm.gradient
@FusedBatchNormV2.gradient
@FusedBatchNormV3.gradient
def _batch_norm_gradient(op: Operation, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    backprop = {"FusedBatchNorm": FusedBatchNormGrad, "FusedBatchNormV2": FusedBatchNormGradV2}.get(
        op.type, FusedBatchNormGradV3
    )
    x, scale, _offset, *moments = op.inputs
    attrs, reserve = _attrs(op), op.outputs[5:]
    if attrs["is_training"]:
        grads = backprop(grad, x, scale, *op.outputs[3:], **attrs)
        # The last two are empty, as the moments are unless TensorFlow 2 passed its moving ones.
        return tuple(grads) if moments[0].dims == (0,) else (*grads[:3], None, None)
    if attrs["data_format"] == "NHWC":
        return *backprop(grad, x, scale, *moments, *reserve, **attrs)[:3], None, None
    x, grad = shaping.transpose(x, [0, 2, 3, 1]), shaping.transpose(grad, [0, 2, 3, 1])
    grads = backprop(grad, x, scale, *moments, *reserve, **attrs | {"data_format": "NHWC"})
    return shaping.transpose(grads[0], [0, 3, 1, 2]), *grads[1:3], None, None


def _backprop_shapes(y_backprop: Tensor, x: Tensor, *vectors: Tensor, op: Operation) -> list[Dims]:
    shape = list(dims.with_rank(dims.merge(y_backprop.dims, x.dims), 4))
    axis = op.attrs["data_format"].index("C")
    for vector in vectors[:3]:
        shape[axis] = dims.merge_size(shape[axis], dims.with_rank(vector.dims, 1)[0])
    unused = (0 if op.attrs["is_training"] else shape[axis],)
    return [tuple(shape), (shape[axis],), (shape[axis],), unused, unused]


@op(T=FLOATS, outputs=_BACKPROPS + " reserve_space_3 reserve_space_4", shape=_backprop_shapes)
def FusedBatchNormGrad(
    y_backprop: Array[T],
    x: Array[T],
    scale: Array[T],
    reserve_space_1: Array[T],
    reserve_space_2: Array[T],
    *,
    epsilon: float = 0.0001,
    data_format: Format2D = "NHWC",
    is_training: bool = True,
) -> tuple[Array[T], Array[T], Array[T], Array[T], Array[T]]:
    """The gradients of FusedBatchNorm for x, scale and offset, given the mean and variance that it used."""
    dims.merge(x.shape, y_backprop.shape)
    grad, centred = _channels_last(y_backprop, data_format), _channels_last(x, data_format) - reserve_space_1
    for vector in (scale, reserve_space_1, reserve_space_2):
        dims.merge(vector.shape, grad.shape[3:])
    inverse = 1 / np.sqrt(reserve_space_2 + epsilon)
    offset_grad, scale_grad = _channel_sums(grad), _channel_sums(grad * centred) * inverse
    if not x.size:
        scale_grad = np.zeros_like(scale)
    elif is_training:  # x also moves the batch's mean and variance
        count = x.size // len(scale)
        grad = grad - offset_grad / count - centred * (scale_grad * inverse / count)
    return _in_format(grad * (scale * inverse), data_format), scale_grad, offset_grad, 0, 0


@op(
    T=FLOATS,
    U=_SINGLE,
    outputs=_BACKPROPS + " reserve_space_3 reserve_space_4",
    shape=_backprop_shapes,
    variant_of=FusedBatchNormGrad,
)
def FusedBatchNormGradV2(
    y_backprop: Array[T],
    x: Array[T],
    scale: Array[float32],
    reserve_space_1: Array[U],
    reserve_space_2: Array[U],
    *,
    epsilon: float = 0.0001,
    data_format: Format2D = "NHWC",
    is_training: bool = True,
) -> tuple[Array[T], Array[U], Array[U], Array[U], Array[U]]:
    """The gradients of FusedBatchNormV2."""
    return FusedBatchNormGrad.kernel(
        y_backprop,
        x,
        scale,
        reserve_space_1,
        reserve_space_2,
        epsilon=epsilon,
        data_format=data_format,
        is_training=is_training,
    )


@op(
    T=FLOATS,
    U=_SINGLE,
    outputs=_BACKPROPS + " reserve_space_4 reserve_space_5",
    shape=_backprop_shapes,
    variant_of=FusedBatchNormGrad,
)
def FusedBatchNormGradV3(
    y_backprop: Array[T],
    x: Array[T],
    scale: Array[float32],
    reserve_space_1: Array[U],
    reserve_space_2: Array[U],
    reserve_space_3: Array[U],
    *,
    epsilon: float = 0.0001,
    data_format: Format2D = "NHWC",
    is_training: bool = True,
) -> tuple[Array[T], Array[U], Array[U], Array[U], Array[U]]:
    """The gradients of FusedBatchNormV3."""
    return FusedBatchNormGrad.kernel(
        y_backprop,
        x,
        scale,
        reserve_space_1,
        reserve_space_2,
        epsilon=epsilon,
        data_format=data_format,
        is_training=is_training,
    )


@FusedBatchNormGrad.gradient
@FusedBatchNormGradV2.gradient
@FusedBatchNormGradV3.gradient
def _batch_norm_second_gradient(
    op: Operation, to_x: Tensor, to_scale: Tensor, to_offset: Tensor, *_: Tensor
) -> list[Tensor | None]:
    """The gradients for (y_backprop, x, scale), in ordinary ops, so that higher orders follow from theirs."""
    if contexts.loop_around(contexts.home(op)) not in (
        None,
        contexts.loop_around(contexts.current_context()),
    ):
        # Going back through a while loop, 1.15 loses these terms, so MAML trains without them.
        return [None] * len(op.inputs)
    is_first = op.attrs["data_format"] == "NCHW"
    axes, column = ([0, 2, 3], [1, -1, 1, 1]) if is_first else ([0, 1, 2], [1, 1, 1, -1])
    grad, x, to_x = (casts.cast(image, op.inputs[2].dtype) for image in (*op.inputs[:2], to_x))
    scale, mean, variance, to_scale, to_offset = (
        shaping.reshape(vector, column) for vector in (*op.inputs[2:5], to_scale, to_offset)
    )

    def average(image: Tensor) -> Tensor:
        return reductions.reduce_mean(image, axes, keepdims=True)

    def project(image: Tensor) -> Tensor:
        """Remove what a change of the batch's mean and variance would undo."""
        return image - average(image) - normal * average(image * normal) if op.attrs["is_training"] else image

    if op.attrs["is_training"]:
        mean = average(x)
        variance = average(arithmetic.square(x - mean))
    inverse = arithmetic.rsqrt(variance + op.attrs["epsilon"])
    normal = (x - mean) * inverse
    projected_grad, projected_to_x = project(grad), project(to_x)
    for_grad = scale * inverse * projected_to_x + to_scale * normal + to_offset
    for_x = to_scale * inverse * projected_grad
    if op.attrs["is_training"]:
        through_moments = (
            normal * average(to_x * projected_grad)
            + projected_to_x * average(grad * normal)
            + projected_grad * average(to_x * normal)
        )
        for_x -= scale * inverse * inverse * through_moments
    for_scale = reductions.reduce_sum(to_x * inverse * projected_grad, axes)
    images = [casts.cast(image, op.inputs[1].dtype) for image in (for_grad, for_x)]
    return [*images, for_scale, *[None] * (len(op.inputs) - 3)]


@op(T=NUMBERS, outputs="result", shape=same_shape)
def BatchNormWithGlobalNormalization(
    t: Array[T],
    m: Array[T],
    v: Array[T],
    beta: Array[T],
    gamma: Array[T],
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Array[T]:
    """The batch normalization of the earliest models, with given moments."""
    dims.with_rank(t.shape, 4)
    return (t - m) * ((gamma if scale_after_normalization else 1) / np.sqrt(v + variance_epsilon)) + beta


@BatchNormWithGlobalNormalization.gradient
def _global_normalization_gradient(op: Operation, grad: Tensor) -> Any:
    t, m, v, _, gamma = op.inputs
    return BatchNormWithGlobalNormalizationGrad(
        t, m, v, gamma, grad, op.attrs["variance_epsilon"], op.attrs["scale_after_normalization"]
    )


@op(T=NUMBERS, outputs="dx dm dv db dg")
def BatchNormWithGlobalNormalizationGrad(
    t: Array[T],
    m: Array[T],
    v: Array[T],
    gamma: Array[T],
    backprop: Array[T],
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> tuple[Array[T], Array[T], Array[T], Array[T], Array[T]]:
    """The gradients of BatchNormWithGlobalNormalization for all five inputs."""
    inverse = 1 / np.sqrt(v + variance_epsilon)
    factor = inverse * gamma if scale_after_normalization else inverse
    total, moment = _channel_sums(backprop), _channel_sums(backprop * (t - m))
    gamma_grad = moment * inverse if scale_after_normalization else np.zeros_like(gamma)
    return backprop * factor, -total * factor, -0.5 * moment * factor * inverse**2, total, gamma_grad


@BatchNormWithGlobalNormalizationGrad.shape_rule
def _global_backprop_shapes(t: Tensor, m: Tensor, *_: Tensor) -> list[Dims]:
    return [t.dims, *[m.dims] * 4]
