"""Cutting a signal into overlapping frames, tapering them, and putting them together again."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, padding, shaping
from tensorglass.ops.math import arithmetic, casts, logic, segments, transcendental


def as_size(value: TensorLike, name: str) -> Tensor:
    """An argument that must be an integer scalar."""
    size = convert(value, name=name)
    require(size.dtype.is_integer and dims.compatible(size.dims, ()), f"{name} must be an integer scalar")
    return casts.cast(size, dtypes.int32)


def _sample_indices(count: Tensor, length: Tensor, step: Tensor) -> Tensor:
    """For each frame, where its samples lie in the signal."""
    return (filling.range(count) * step)[:, None] + filling.range(length)


def frame(
    signal: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: TensorLike = -1,
    name: str | None = None,
) -> Tensor:
    """The signal with one axis made into two: frames, and samples. `pad_end` keeps the incomplete frames."""
    with defaults.name_scope(name, "frame", [signal, frame_length, frame_step, pad_value]):
        signal = convert(signal, name="signal")
        dims.at_least(signal.dims, 1)
        length, step = as_size(frame_length, "frame_length"), as_size(frame_step, "frame_step")
        axis = as_size(axis, "axis") % shaping.rank(signal)
        samples = shaping.shape(signal)[axis]
        if pad_end:
            count = -(-samples // step)
            extra = filling.one_hot(axis, shaping.rank(signal), length, 0)
            signal = padding.pad(signal, joining.stack([0 * extra, extra], 1), constant_values=pad_value)
        else:
            count = arithmetic.maximum(1 + (samples - length) // step, 0)
        return gathering.gather(signal, _sample_indices(count, length, step), axis=axis)


def overlap_and_add(signal: TensorLike, frame_step: TensorLike, name: str | None = None) -> Tensor:
    """One signal from frames along the last two axes, added up where they overlap."""
    with defaults.name_scope(name, "overlap_and_add", [signal, frame_step]):
        signal, step = convert(signal, name="signal"), as_size(frame_step, "frame_step")
        dims.at_least(signal.dims, 2)
        shape = shaping.shape(signal)
        count, length = shape[-2], shape[-1]
        total = (count - 1) * step + length
        by_sample = shaping.transpose(shaping.reshape(signal, [-1, count, length]), [1, 2, 0])
        sums = segments.unsorted_segment_sum(by_sample, _sample_indices(count, length, step), total)
        result = shaping.reshape(shaping.transpose(sums), joining.concat([shape[:-2], [total]], 0))
        result.set_shape(signal.dims and signal.dims[:-2] + (known_dims(total[None]) or ()))
        return result


def _raised_cosine(level: float, window_length: TensorLike, periodic: Any, dtype: DType, name: str) -> Tensor:
    require(dtype.is_floating, f"a window's dtype must be a float, not {dtype.name}")
    with defaults.name_scope(name, values=[window_length, periodic]):
        length = as_size(window_length, "window_length")
        # As in TensorFlow, `periodic` changes nothing in a window of odd length.
        period = length - 1 + casts.cast(periodic, dtypes.int32) * (1 - length % 2)
        angles = 2 * np.pi * casts.cast(filling.range(length), dtype) / casts.cast(period, dtype)
        return logic.SelectV2(length > 1, level - (1 - level) * transcendental.cos(angles), 1)


def hann_window(
    window_length: TensorLike, periodic: Any = True, dtype: DType = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that falls to 0 at its ends."""
    return _raised_cosine(0.5, window_length, periodic, dtype, name or "hann_window")


def hamming_window(
    window_length: TensorLike, periodic: Any = True, dtype: DType = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that falls to 0.08 at its ends."""
    return _raised_cosine(0.54, window_length, periodic, dtype, name or "hamming_window")
