"""The pooling functions of `tf.nn`. Their ops are in `max_pooling` and `average_pooling`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.nn.arguments import either, for_every_axis, is_channels_first, layout, spatial_rank
from tensorglass.ops.nn.average_pooling import AvgPool, AvgPool3D
from tensorglass.ops.nn.dilation import strides_and_rates, with_space_to_batch
from tensorglass.ops.nn.max_pooling import MaxPool, MaxPool3D, MaxPoolWithArgmax


def _pool(
    kind: OpDef,
    rank: int,
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None,
    name: str | None,
    default_name: str | None = None,
) -> Tensor:
    """Pool over `rank` spatial axes. One axis is pooled as two, the first of size 1."""
    with name_scope(name, default_name, [input]) as scope:
        ksize = for_every_axis(ksize, rank, data_format, "ksize")
        strides = for_every_axis(strides, rank, data_format, "strides")
        if rank > 1:
            return kind(input, ksize, strides, padding, layout(rank, data_format), name=scope)
        axis = 2 if is_channels_first(data_format) else 1
        ksize.insert(axis, 1)
        strides.insert(axis, 1)
        image = shaping.expand_dims(input, axis)
        return shaping.squeeze(
            kind(image, ksize, strides, padding, layout(1, data_format), name=scope), [axis]
        )


def max_pool(
    value: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike = None,
) -> Tensor:
    """The largest value in each window of a batch of images."""
    return _pool(
        MaxPool, 2, either(input=input, value=value), ksize, strides, padding, data_format, name, "MaxPool"
    )


def max_pool1d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NWC",
    name: str | None = None,
) -> Tensor:
    """The largest value in each window of a batch of sequences."""
    return _pool(MaxPool, 1, input, ksize, strides, padding, data_format, name, "MaxPool1d")


def max_pool2d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The largest value in each window of a batch of images."""
    return _pool(MaxPool, 2, input, ksize, strides, padding, data_format, name, "MaxPool2d")


def max_pool3d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """The largest value in each window of a batch of volumes."""
    return _pool(MaxPool3D, 3, input, ksize, strides, padding, data_format, name, "MaxPool3D")


def avg_pool(
    value: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike = None,
) -> Tensor:
    """The mean of each window of a batch of images."""
    return _pool(
        AvgPool, 2, either(input=input, value=value), ksize, strides, padding, data_format, name, "AvgPool"
    )


def avg_pool1d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window of a batch of sequences."""
    return _pool(AvgPool, 1, input, ksize, strides, padding, data_format, name, "AvgPool1D")


def avg_pool3d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NDHWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window of a batch of volumes."""
    return _pool(AvgPool3D, 3, input, ksize, strides, padding, data_format, name, "AvgPool3D")


def max_pool_v2(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Max pooling in one, two or three dimensions, as the input's rank says."""
    function: Any = (max_pool1d, max_pool, max_pool3d)[spatial_rank(input) - 1]
    return function(input, ksize, strides, padding, data_format, name)


def avg_pool_v2(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Average pooling in one, two or three dimensions, as the input's rank says."""
    function: Any = (avg_pool1d, avg_pool, avg_pool3d)[spatial_rank(input) - 1]
    return function(input, ksize, strides, padding, data_format, name)


def max_pool_with_argmax(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
    include_batch_in_index: bool = False,
) -> Any:
    """`max_pool`, and the flat index of each maximum."""
    if data_format != "NHWC":
        raise ValueError("max_pool_with_argmax takes only the data_format 'NHWC'")
    ksize, strides = for_every_axis(ksize, 2, None, "ksize"), for_every_axis(strides, 2, None, "strides")
    dtype = either(output_dtype=output_dtype, Targmax=Targmax) or dtypes.int64
    return MaxPoolWithArgmax(input, ksize, strides, padding, dtype, include_batch_in_index, name)


def pool(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """ "MAX" or "AVG" pooling in one, two or three dimensions, with or without dilation."""
    rank = len(window_shape)
    if pooling_type not in ("MAX", "AVG") or not 1 <= rank <= 3:
        raise ValueError(f"there is no {pooling_type!r} pooling in {rank} dimensions")
    kind = {"MAX": (MaxPool, MaxPool3D), "AVG": (AvgPool, AvgPool3D)}[pooling_type][rank == 3]
    with name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:
        input = convert_to_tensor(input, name="input")
        dims.with_rank(input.dims, rank + 2)
        strides, rates = strides_and_rates(
            rank, strides, either(dilations=dilations, dilation_rate=dilation_rate)
        )
        if padding == "SAME" and max(rates) > 1:
            raise ValueError("dilated pooling needs 'VALID' padding")
        if any(stride > size for stride, size in zip(strides, window_shape)):
            raise ValueError("a stride must not be larger than the window")

        def pooled(x: Tensor, _: int, padding: str) -> Tensor:
            return _pool(kind, rank, x, window_shape, strides, padding, data_format, scope)

        return with_space_to_batch(input, rates, padding, pooled, data_format=data_format)
