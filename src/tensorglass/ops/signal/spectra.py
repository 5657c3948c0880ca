"""Short-time spectra, the mel scale, and cosine transforms."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions, segments, transcendental
from tensorglass.ops.signal import fourier, frames

Window = Callable[..., Tensor]  # from a length and a dtype


def _fft_length(fft_length: TensorLike, frame_length: Tensor) -> Tensor:
    """By default, the least power of two that holds a frame."""
    if fft_length is not None:
        return frames.as_size(fft_length, "fft_length")
    powers = convert(2 ** np.arange(31, dtype=np.int32))
    return powers[reductions.reduce_sum(casts.cast(powers < frame_length, dtypes.int32))]


def stft(
    signals: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: Window | None = frames.hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame of a real signal."""
    with defaults.name_scope(name, "stft", [signals, frame_length, frame_step]):
        length = frames.as_size(frame_length, "frame_length")
        framed = frames.frame(signals, length, frame_step, pad_end)
        if window_fn is not None:
            framed *= window_fn(length, dtype=framed.dtype)
        return fourier.rfft(framed, [_fft_length(fft_length, length)])


def inverse_stft(
    stfts: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: Window | None = frames.hann_window,
    name: str | None = None,
) -> Tensor:
    """The signal made by turning each spectrum back into a windowed frame, and overlapping the frames."""
    with defaults.name_scope(name, "inverse_stft", [stfts]):
        length = frames.as_size(frame_length, "frame_length")
        framed = fourier.fitted(fourier.irfft(stfts, [_fft_length(fft_length, length)]), [length], 1)
        if window_fn is not None:
            framed *= window_fn(length, dtype=framed.dtype)
        return frames.overlap_and_add(framed, frame_step)


def inverse_stft_window_fn(
    frame_step: TensorLike, forward_window_fn: Window = frames.hann_window, name: str | None = None
) -> Window:
    """The window with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""

    def window(frame_length: TensorLike, dtype: DType) -> Tensor:
        with defaults.name_scope(name, "inverse_stft_window_fn"):
            forward = forward_window_fn(frame_length, dtype=dtype)
            phases = filling.range(frame_length) % frame_step
            overlapped = segments.unsorted_segment_sum(arithmetic.square(forward), phases, frame_step)
            return forward / gathering.gather(overlapped, phases)

    return window


def linear_to_mel_weight_matrix(
    num_mel_bins: TensorLike = 20,
    num_spectrogram_bins: TensorLike = 129,
    sample_rate: TensorLike = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: DType = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """The matrix from a spectrum's bins to triangular bands that are evenly spaced on the mel scale."""
    require(isinstance(num_mel_bins, Operand) or num_mel_bins > 0, "num_mel_bins must be positive")
    require(0 <= lower_edge_hertz < upper_edge_hertz, "the edges must be in order, and not negative")
    require(
        isinstance(sample_rate, Operand) or upper_edge_hertz <= sample_rate / 2,
        "the upper edge is above half of the sample rate",
    )
    require(dtype.is_floating, f"dtype must be a float, not {dtype.name}")

    def mel(hertz: TensorLike) -> Tensor:
        return 1127.0 * transcendental.log1p(casts.cast(hertz, dtypes.float64) / 700.0)

    with defaults.name_scope(name, "linear_to_mel_weight_matrix"):
        highest = casts.cast(sample_rate, dtypes.float64) / 2
        bins = mel(filling.linspace(0 * highest, highest, num_spectrogram_bins))[:, None]
        edges = filling.linspace(mel(lower_edge_hertz), mel(upper_edge_hertz), num_mel_bins + 2)
        low, centre, high = edges[:-2], edges[1:-1], edges[2:]
        triangles = arithmetic.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
        return casts.cast(arithmetic.maximum(triangles, 0), dtype)


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: TensorLike, name: str | None = None) -> Tensor:
    """The mel-frequency cepstral coefficients, scaled as in HTK."""
    with defaults.name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        bands = convert(log_mel_spectrograms, dtypes.float32)
        require(dims.size(bands.dims, -1) != 0, "there must be at least one mel band")
        return dct(bands) * arithmetic.rsqrt(2 * casts.to_float(shaping.shape(bands)[-1]))


def dct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The discrete cosine transform of type 1, 2 or 3, along the last axis, cut or padded to `n` samples."""
    if axis != -1:
        raise NotImplementedError("the cosine transform works only along axis -1")
    require(type in (1, 2, 3), f"type must be 1, 2 or 3, not {type}")
    require(
        norm is None or (norm == "ortho" and type != 1), "norm must be None or, except for type 1, 'ortho'"
    )
    require(n is None or n >= 1, "n must be at least 1")
    with defaults.name_scope(name, "dct", [input]):
        x = convert(input, dtypes.float32)
        x = x if n is None else fourier.fitted(x, [n], 1)
        if type == 1:
            require(dims.size(x.dims, -1) not in (0, 1), "type 1 needs at least two samples")
            return casts.real(fourier.rfft(joining.concat([x, x[..., -2:0:-1]], -1)))
        # Types 2 and 3 are Fourier transforms of twice the length, shifted by half a sample.
        count = shaping.shape(x)[-1]
        size, k = casts.to_float(count), casts.to_float(filling.range(count))
        shift = transcendental.exp(casts.complex(0.0, np.pi * k / (2 * size)))
        scale = (
            arithmetic.rsqrt(logic.SelectV2(k > 0, 2 * size, size * (4 if type == 2 else 1))) if norm else 1.0
        )
        if type == 2:
            return 2 * casts.real(fourier.rfft(x, [2 * count])[..., :count] / shift) * scale
        return 2 * size * fourier.irfft(casts.to_complex64(x * scale) * shift, [2 * count])[..., :count]


def idct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The inverse of `dct` with norm="ortho", and otherwise its inverse but for a constant factor."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)
