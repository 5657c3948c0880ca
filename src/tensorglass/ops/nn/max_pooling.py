"""The max pooling ops. Their Python functions are in `pooling`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes, errors
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDICES, REALS, Array, T, Targmax, TInput, Types, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, op, same_shape
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.nn import activations
from tensorglass.ops.nn.convolution import window_attrs
from tensorglass.ops.nn.windows import AnyPadding, Format2D, Format3D, Padding, Window, lowest

_POOLED = (REALS | Types(dtypes.qint8)).defaulting(dtypes.float32)


def maxima(window: Window, input: np.ndarray) -> np.ndarray:
    """The largest value in each window."""
    x = window.channels_last(input)
    padded = window.padded(x, lowest(x.dtype))
    first, *others = (padded[seen] for _, seen in window.taps(x.shape[1:-1]))
    result = first.copy()
    for values in others:
        np.maximum(result, values, out=result)
    return window.in_format(result)


def _winners(window: Window, x: np.ndarray, best: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    """For each tap, what it sees, and in which windows it is the first to see the maximum."""
    padded, undecided = window.padded(x, lowest(x.dtype)), np.ones(best.shape, bool)
    for _, seen in window.taps(x.shape[1:-1]):
        wins = padded[seen] == best
        wins &= undecided
        undecided ^= wins
        yield seen, wins


def _to_winners(window: Window, input: np.ndarray, output: np.ndarray, grad: np.ndarray) -> np.ndarray:
    """Each window's gradient, sent to its first maximum."""
    dims.merge(dims.merge(output.shape, grad.shape), window.output_dims(input.shape))
    x, grad = window.channels_last(input), window.channels_last(grad)
    padded, result = window.canvas(x.shape, grad.dtype)
    for seen, wins in _winners(window, x, window.channels_last(maxima(window, input))):
        padded[seen] += grad * wins
    return window.in_format(result)


def _from_winners(window: Window, input: np.ndarray, output: np.ndarray, grad: np.ndarray) -> np.ndarray:
    """For each window, the element of `grad` that stands where its first maximum does."""
    dims.merge(output.shape, window.output_dims(dims.merge(input.shape, grad.shape)))
    x, best = window.channels_last(input), window.channels_last(output)
    padded, result = window.padded(window.channels_last(grad)), np.zeros(best.shape, grad.dtype)
    for seen, wins in _winners(window, x, best):
        np.copyto(result, padded[seen], where=wins)
    return window.in_format(result)


def pooled_shape(input: Tensor, *, op: Operation) -> Dims:
    """The shape rule of pooling."""
    return _pooled_dims(dims.with_rank(input.dims, 5 if "3D" in op.type else 4), op.attrs)


def _pooled_dims(shape: dims.Sizes, attrs: Any) -> Dims:
    if depth := _channel_window(attrs["ksize"], attrs["strides"], attrs.get("data_format", "NHWC")):
        return (*shape[:3], shape[3] and shape[3] // depth)
    window = Window.of(attrs)
    window.require_fit(shape)
    return window.output_dims(shape)


def _channel_window(ksize: Sequence[int], strides: Sequence[int], data_format: str) -> int | None:
    """How many channels are pooled together, if the window lies across the channels and not the image."""
    if data_format != "NHWC" or len(ksize) != 4 or ksize[3] == 1:
        return None
    if not tuple(ksize) == tuple(strides) == (1, 1, 1, ksize[3]):
        raise errors.UnimplementedError.because(
            "pooling across channels needs ksize = strides = [1, 1, 1, n]"
        )
    return ksize[3]


def _second_shape(orig_input: Tensor, orig_output: Tensor, *_: Tensor) -> Dims:
    return orig_output.dims


def _link_gradients(forward: OpDef, backward: OpDef, second: OpDef) -> None:
    """Given the maxima's places, `backward` and `second` are linear, and each is the other's transpose."""

    @forward.gradient
    def _max_pool_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
        x, *window = op.inputs
        return [backward(x, op.outputs[0], grad, *window, **window_attrs(op)), *[None] * len(window)]

    @backward.gradient
    @second.gradient
    def _max_pool_higher_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
        x, y, _, *window = op.inputs
        transposed = second if op.type == backward.name else backward
        zeros = [activations.zero_gradient(x), activations.zero_gradient(y)]
        return [*zeros, transposed(x, y, grad, *window, **window_attrs(op)), *[None] * len(window)]


@op(T=_POOLED, shape=pooled_shape)
def MaxPool(
    input: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: AnyPadding,
    data_format: Format2D = "NHWC",
    explicit_paddings: Sequence[int] = (),
) -> Array[T]:
    """The largest value in each window of an image, or in each run of channels."""
    if depth := _channel_window(ksize, strides, data_format):
        *outer, channels = dims.with_rank(input.shape, 4)
        if channels % depth:
            raise errors.UnimplementedError.because(
                f"{channels} channels cannot be pooled in runs of {depth}"
            )
        return input.reshape(*outer, channels // depth, depth).max(-1)
    return maxima(Window.for_pooling(ksize, strides, padding, data_format, explicit_paddings), input)


@op(T=_POOLED, shape=same_shape)
def MaxPoolGrad(
    orig_input: Array[T],
    orig_output: Array[T],
    grad: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: AnyPadding,
    data_format: Format2D = "NHWC",
    explicit_paddings: Sequence[int] = (),
) -> Array[T]:
    """The gradient of MaxPool: each window's goes to its first maximum."""
    window = Window.for_pooling(ksize, strides, padding, data_format, explicit_paddings)
    return _to_winners(window, orig_input, orig_output, grad)


@op(T=REALS, shape=_second_shape)
def MaxPoolGradGrad(
    orig_input: Array[T],
    orig_output: Array[T],
    grad: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: AnyPadding,
    data_format: Format2D = "NHWC",
    explicit_paddings: Sequence[int] = (),
) -> Array[T]:
    """The gradient of MaxPoolGrad for its `grad`."""
    window = Window.for_pooling(ksize, strides, padding, data_format, explicit_paddings)
    return _from_winners(window, orig_input, orig_output, grad)


_link_gradients(MaxPool, MaxPoolGrad, MaxPoolGradGrad)


@op(T=_POOLED, variant_of=MaxPool)
def MaxPoolV2(
    input: Array[T],
    ksize: Array[int32],
    strides: Array[int32],
    *,
    padding: Padding,
    data_format: Format2D = "NHWC",
) -> Array[T]:
    """MaxPool, with a window that is chosen at run time."""
    return MaxPool.kernel(
        input, ksize=ksize.tolist(), strides=strides.tolist(), padding=padding, data_format=data_format
    )


@MaxPoolV2.shape_rule
def _run_time_pooled_shape(input: Tensor, ksize: Tensor, strides: Tensor, *, op: Operation) -> Dims:
    dims.merge(dims.merge(ksize.dims, strides.dims), (4,))
    shape, sizes, steps = dims.with_rank(input.dims, 4), known_value(ksize), known_value(strides)
    if sizes is None or steps is None:
        return dims.unknown(4)
    return _pooled_dims(shape, {**op.attrs, "ksize": sizes.tolist(), "strides": steps.tolist()})


@op(T=_POOLED, shape=same_shape)
def MaxPoolGradV2(
    orig_input: Array[T],
    orig_output: Array[T],
    grad: Array[T],
    ksize: Array[int32],
    strides: Array[int32],
    *,
    padding: Padding,
    data_format: Format2D = "NHWC",
) -> Array[T]:
    """The gradient of MaxPoolV2."""
    window = Window.for_pooling(ksize.tolist(), strides.tolist(), padding, data_format)
    return _to_winners(window, orig_input, orig_output, grad)


@op(T=REALS, shape=_second_shape)
def MaxPoolGradGradV2(
    orig_input: Array[T],
    orig_output: Array[T],
    grad: Array[T],
    ksize: Array[int32],
    strides: Array[int32],
    *,
    padding: Padding,
    data_format: Format2D = "NHWC",
) -> Array[T]:
    """The gradient of MaxPoolGradV2 for its `grad`."""
    window = Window.for_pooling(ksize.tolist(), strides.tolist(), padding, data_format)
    return _from_winners(window, orig_input, orig_output, grad)


_link_gradients(MaxPoolV2, MaxPoolGradV2, MaxPoolGradGradV2)


@op(T=FLOATS, shape=pooled_shape)
def MaxPool3D(
    input: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
) -> Array[T]:
    """The largest value in each window of a volume."""
    return maxima(Window.for_pooling(ksize, strides, padding, data_format), input)


@op(T=FLOATS.defaulting(dtypes.float32), TInput=FLOATS.defaulting(dtypes.float32), shape=same_shape)
def MaxPool3DGrad(
    orig_input: Array[TInput],
    orig_output: Array[TInput],
    grad: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
) -> Array[T]:
    """The gradient of MaxPool3D. Unlike in two dimensions, all that come within 1e-5 of a maximum get it."""
    window = Window.for_pooling(ksize, strides, padding, data_format)
    dims.merge(dims.merge(orig_output.shape, grad.shape), window.output_dims(orig_input.shape))
    x, best, grad = map(window.channels_last, (orig_input, orig_output, grad))
    values, (padded, result) = window.padded(x), window.canvas(x.shape, grad.dtype)
    for _, seen in window.taps(x.shape[1:-1]):
        padded[seen] += grad * (np.abs(values[seen] - best) < 1e-5)
    return window.in_format(result)


@op(T=REALS, shape=_second_shape)
def MaxPool3DGradGrad(
    orig_input: Array[T],
    orig_output: Array[T],
    grad: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
) -> Array[T]:
    """The gradient of MaxPool3DGrad for its `grad`."""
    return _from_winners(
        Window.for_pooling(ksize, strides, padding, data_format), orig_input, orig_output, grad
    )


_link_gradients(MaxPool3D, MaxPool3DGrad, MaxPool3DGradGrad)


@op(T=REALS, Targmax=INDICES, outputs="output argmax")
def MaxPoolWithArgmax(
    input: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    Targmax: DType = dtypes.int64,
    padding: Padding,
    include_batch_in_index: bool = False,
) -> tuple[Array[T], Array[Targmax]]:
    """MaxPool, and the flat index of each maximum, within its image or within the batch."""
    window = Window.for_pooling(ksize, strides, padding)
    best = maxima(window, input)
    places = _from_winners(window, input, best, np.arange(input.size).reshape(input.shape))
    return best, places if include_batch_in_index else places % max(math.prod(input.shape[1:]), 1)


@MaxPoolWithArgmax.shape_rule
def _with_argmax_shapes(input: Tensor, *, op: Operation) -> list[Dims]:
    return [pooled_shape(input, op=op)] * 2


@MaxPoolWithArgmax.gradient
def _with_argmax_gradient(op: Operation, grad: Tensor, _: Tensor) -> Tensor:
    whole_batch = op.attrs["include_batch_in_index"]
    return MaxPoolGradWithArgmax(
        op.inputs[0], grad, op.outputs[1], include_batch_in_index=whole_batch, **window_attrs(op)
    )


def _places_in_batch(input: np.ndarray, argmax: np.ndarray, include_batch_in_index: bool) -> np.ndarray:
    dims.with_rank(argmax.shape, 4)
    if not include_batch_in_index:
        argmax = argmax + np.arange(len(input)).reshape(-1, 1, 1, 1) * math.prod(input.shape[1:])
    require(((argmax >= 0) & (argmax < input.size)).all(), "argmax points outside the input")
    return argmax


@op(T=REALS, Targmax=INDICES, shape=same_shape)
def MaxPoolGradWithArgmax(
    input: Array[T],
    grad: Array[T],
    argmax: Array[Targmax],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    include_batch_in_index: bool = False,
) -> Array[T]:
    """The gradient of MaxPoolWithArgmax."""
    places = _places_in_batch(input, argmax, include_batch_in_index)
    return np.bincount(places.ravel(), grad.ravel(), input.size).reshape(input.shape)


@op(T=REALS, Targmax=INDICES)
def MaxPoolGradGradWithArgmax(
    input: Array[T],
    grad: Array[T],
    argmax: Array[Targmax],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    include_batch_in_index: bool = False,
) -> Array[T]:
    """The gradient of MaxPoolGradWithArgmax for its `grad`."""
    return grad.ravel()[_places_in_batch(input, argmax, include_batch_in_index)]


@MaxPoolGradGradWithArgmax.shape_rule
def _argmax_shape(input: Tensor, grad: Tensor, argmax: Tensor) -> Dims:
    return argmax.dims
