"""Sound: WAV files, spectrograms and mel-frequency cepstral coefficients, as keyword spotters use them."""

import functools
import io
import wave

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Scalar, float32, int32, string
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.quantized.arithmetic import round_away_from_zero

_FULL_SCALE = 2**15  # of 16-bit samples


@op(outputs="audio sample_rate")
def DecodeWav(
    contents: Scalar[string], *, desired_channels: int = -1, desired_samples: int = -1
) -> tuple[Array[float32], Array[int32]]:
    """A 16-bit PCM file as [samples, channels] in [-1, 1].

    Missing channels repeat the last one, and missing samples are silent.
    """
    samples, rate = _read_wav(contents.item())
    if desired_channels not in (-1, samples.shape[1]):
        samples = samples.take(np.arange(desired_channels), 1, mode="clip")
    audio = np.zeros(
        (len(samples) if desired_samples == -1 else desired_samples, samples.shape[1]), np.float32
    )
    audio[: len(samples)] = samples[: len(audio)]
    return audio * (1 / _FULL_SCALE), rate


def _read_wav(contents: bytes) -> tuple[np.ndarray, int]:
    try:
        with wave.open(io.BytesIO(contents)) as file:
            form, data = file.getparams(), file.readframes(file.getnframes())
    except (wave.Error, EOFError, RuntimeError) as error:
        raise ValueError(f"not a PCM WAV file: {str(error) or 'it is cut short'}") from None
    require(form.sampwidth == 2, f"only 16-bit WAV files can be decoded, not {8 * form.sampwidth}-bit")
    require(len(data) == 2 * form.nframes * form.nchannels, "the WAV file is cut short")
    return np.frombuffer(data, np.int16).reshape(form.nframes, form.nchannels), form.framerate


@DecodeWav.shape_rule
def _decoded_shape(contents: Tensor, *, desired_channels: int, desired_samples: int) -> list[dims.Dims]:
    dims.with_rank(contents.dims, 0)
    require(min(desired_channels, desired_samples) >= -1, "the desired sizes cannot be negative")
    return [tuple(None if size == -1 else size for size in (desired_samples, desired_channels)), ()]


@op(outputs="contents", shape=scalar_shape)
def EncodeWav(audio: Array[float32], sample_rate: Scalar[int32]) -> Array[string]:
    """[samples, channels] in [-1, 1] as a 16-bit PCM file."""
    require(audio.ndim == 2 and audio.shape[1], f"audio must be [samples, channels], not {audio.shape}")
    require(sample_rate > 0, "the sample rate must be positive")
    samples = np.clip(round_away_from_zero(audio * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1)
    encoded = io.BytesIO()
    with wave.open(encoded, "wb") as file:
        file.setparams((audio.shape[1], 2, int(sample_rate), len(audio), "NONE", ""))
        file.writeframes(samples.astype(np.int16).tobytes())
    return encoded.getvalue()


@op(outputs="spectrogram")
def AudioSpectrogram(
    input: Array[float32], *, window_size: int, stride: int, magnitude_squared: bool = False
) -> Array[float32]:
    """The spectra of overlapping Hann windows of [samples, channels], as [channels, windows, frequencies]."""
    require(input.ndim == 2, f"audio must be [samples, channels], not {input.shape}")
    starts = np.arange(0, len(input) - window_size + 1, stride)
    windows = input.T[:, starts[:, None] + np.arange(window_size)]
    spectrum = np.fft.rfft(windows * np.hanning(window_size + 1)[:-1], _fft_length(window_size))
    power = (np.square(spectrum.real) + np.square(spectrum.imag)).astype(np.float32)
    return power if magnitude_squared else np.sqrt(power)


def _fft_length(window_size: int) -> int:
    return 1 << (window_size - 1).bit_length()


@AudioSpectrogram.shape_rule
def _spectrogram_shape(input: Tensor, *, window_size: int, stride: int) -> dims.Dims:
    require(window_size > 1 and stride > 0, "the window needs two samples or more, and a positive stride")
    samples, channels = dims.with_rank(input.dims, 2)
    windows = None if samples is None else max(0, (samples - window_size) // stride + 1)
    return channels, windows, _fft_length(window_size) // 2 + 1


@op()
def Mfcc(
    spectrogram: Array[float32],
    sample_rate: Scalar[int32],
    *,
    upper_frequency_limit: float = 4000.0,
    lower_frequency_limit: float = 20.0,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
) -> Array[float32]:
    """The cosine transform of the log magnitudes in mel bands, from a spectrogram of squared magnitudes."""
    require(
        spectrogram.ndim == 3 and spectrogram.shape[2] > 1, f"{spectrogram.shape} is no spectrogram's shape"
    )
    require(
        sample_rate > 0 and 0 <= lower_frequency_limit < upper_frequency_limit, "the frequencies are invalid"
    )
    require(0 < dct_coefficient_count <= filterbank_channel_count, "there are more coefficients than bands")
    limits = lower_frequency_limit, upper_frequency_limit
    filters = _mel_filters(spectrogram.shape[2], int(sample_rate), filterbank_channel_count, *limits)
    bands = np.sqrt(spectrogram).astype(np.float64) @ filters.T
    cosines = _cosines(filterbank_channel_count, dct_coefficient_count)
    return np.log(np.maximum(bands, 1e-12)) @ cosines


@functools.lru_cache(maxsize=8)
def _mel_filters(bins: int, sample_rate: int, bands: int, lowest: float, highest: float) -> np.ndarray:
    """[bands, bins]: triangles, evenly spaced in mels, that each reach the peaks of their neighbours."""
    bin_width = sample_rate / 2 / (bins - 1)
    corners = np.linspace(_mel(lowest), _mel(highest), bands + 2)
    mels = _mel(np.arange(bins) * bin_width)
    filters = np.array([np.interp(mels, corners[band : band + 3], [0, 1, 0]) for band in range(bands)])
    filters[:, : int(1.5 + lowest / bin_width)] = 0  # as HTK does, which always leaves out the constant bin
    return filters


def _mel(hertz: float | np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(hertz / 700)


@functools.lru_cache(maxsize=8)
def _cosines(bands: int, coefficients: int) -> np.ndarray:
    return np.sqrt(2 / bands) * np.cos(
        np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients))
    )


@Mfcc.shape_rule
def _coefficients_shape(spectrogram: Tensor, sample_rate: Tensor, *, dct_coefficient_count: int) -> dims.Dims:
    dims.with_rank(sample_rate.dims, 0)
    return (*dims.with_rank(spectrogram.dims, 3)[:2], dct_coefficient_count)


not_differentiable(DecodeWav, EncodeWav, AudioSpectrogram, Mfcc)

decode_wav = DecodeWav.function
encode_wav = EncodeWav.function
audio_spectrogram = AudioSpectrogram.function
mfcc = Mfcc.function
