"""Ops that turn tensors into serialized Summary messages, for TensorBoard."""

import functools
import io
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.graph import dtypes, tensor_proto
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.literals import Constant
from tensorglass.graph.notation import REALS, Array, Arrays, N, Scalar, T, Types, float32, string
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.ops import audio
from tensorglass.ops.nn.precision import widened

summary_op = functools.partial(op, outputs="summary", shape=scalar_shape)

PIXELS = Types(dtypes.uint8, dtypes.float16, dtypes.float32, dtypes.float64, default=dtypes.float32)
RED = Constant(np.array([255, 0, 0, 255], np.uint8), dtypes.uint8, listed=4)


def _summary(values: Iterable[dict[str, Any]]) -> bytes:
    return proto.Summary(value=values).SerializeToString()


@summary_op(T=REALS)
def ScalarSummary(tags: Array[string], values: Array[T]) -> Array[string]:
    """One number for each tag."""
    require(tags.shape == values.shape, f"the summary {tags.tolist()} has values of shape {values.shape}")
    return _summary({"tag": tag, "simple_value": float(value)} for tag, value in zip(tags.flat, values.flat))


@summary_op(T=REALS.defaulting(dtypes.float32))
def HistogramSummary(tag: Scalar[string], values: Array[T]) -> Array[string]:
    """Counts in buckets that grow by a tenth from 1e-12 outwards, on both sides of zero."""
    values = np.sort(widened(values), None).astype(np.float64)
    name = tag.item().decode()
    require(not np.isnan(values).any(), f"Nan in summary histogram for: {name}")
    require(not np.isinf(values).any(), f"Infinity in summary histogram for: {name}")
    limits = _bucket_limits()
    counts = np.diff(np.searchsorted(values, limits[:-1]), prepend=0, append=values.size)
    kept = (counts > 0) | np.append(counts[1:] > 0, True)  # a run of empty buckets becomes one
    histogram = {
        "min": values.min(initial=limits[-1]),
        "max": values.max(initial=limits[0]),
        "num": values.size,
        "sum": values.sum(),
        "sum_squares": np.square(values).sum(),
        "bucket_limit": limits[kept].tolist(),
        "bucket": counts[kept].tolist(),
    }
    return _summary([{"tag": name, "histo": histogram}])


@functools.cache
def _bucket_limits() -> np.ndarray:
    positive = [1e-12]
    while positive[-1] * 1.1 < 1e20:
        positive.append(positive[-1] * 1.1)
    positive.append(sys.float_info.max)
    return np.concatenate([-np.flip(positive), [0], positive])


@summary_op(T=PIXELS)
def ImageSummary(
    tag: Scalar[string], tensor: Array[T], *, max_images: int = 3, bad_color: Constant = RED
) -> Array[string]:
    """The first images of a batch, as PNG files."""
    require(
        tensor.ndim == 4 and tensor.shape[3] in (1, 3, 4) and all(tensor.shape[1:]),
        f"images must be [batch, height, width, 1 or 3 or 4 channels], not {tensor.shape}",
    )
    _, height, width, channels = tensor.shape
    size = {"height": height, "width": width, "colorspace": channels}
    return _summary(
        {
            "tag": _numbered(tag, "image", number, max_images),
            "image": size | {"encoded_image_string": _png(_as_pixels(image, bad_color.array[:channels]))},
        }
        for number, image in enumerate(tensor[:max_images])
    )


def _numbered(tag: np.ndarray, kind: str, number: int, most: int) -> str:
    return f"{tag.item().decode()}/{kind}" + (f"/{number}" if most > 1 else "")


def _as_pixels(image: np.ndarray, bad_color: np.ndarray) -> np.ndarray:
    """Floats are stretched to fill a byte. If any is negative, zero becomes mid-grey."""
    if image.dtype == np.uint8:
        return image
    finite = np.isfinite(image).all(axis=-1, keepdims=True)
    image = np.where(finite, image, 0)
    reach, zero = (127, 128) if image.min() < 0 else (255, 0)
    largest = np.float32(np.abs(image).max())
    scale = image.dtype.type(reach / largest if largest >= 1e-6 else 0)
    return np.where(finite, (image * scale + zero).astype(np.uint8), bad_color)


def _png(pixels: np.ndarray) -> bytes:
    from PIL import Image

    encoded = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels).save(encoded, "PNG")
    return encoded.getvalue()


@summary_op()
def AudioSummaryV2(
    tag: Scalar[string], tensor: Array[float32], sample_rate: Scalar[float32], *, max_outputs: int = 3
) -> Array[string]:
    """The first sounds of a batch, as WAV files."""
    require(
        tensor.ndim in (2, 3), f"sounds must be [batch, frames] or [batch, frames, channels]: {tensor.shape}"
    )
    require(sample_rate > 0, "the sample rate must be positive")
    sounds = np.atleast_3d(tensor)
    form = {
        "sample_rate": float(sample_rate),
        "length_frames": sounds.shape[1],
        "num_channels": sounds.shape[2],
    }
    rate = np.asarray(max(1, round(float(sample_rate))))
    return _summary(
        {
            "tag": _numbered(tag, "audio", number, max_outputs),
            "audio": form
            | {"content_type": "audio/wav", "encoded_audio_string": audio.EncodeWav.kernel(sound, rate)},
        }
        for number, sound in enumerate(sounds[:max_outputs])
    )


@summary_op()
def AudioSummary(
    tag: Scalar[string], tensor: Array[float32], *, sample_rate: float, max_outputs: int = 3
) -> Array[string]:
    """The old form of AudioSummaryV2."""
    return AudioSummaryV2.kernel(tag, tensor, np.float32(sample_rate), max_outputs=max_outputs)


@summary_op()
def TensorSummaryV2(
    tag: Scalar[string], tensor: Array[T], serialized_summary_metadata: Scalar[string], *, T: DType
) -> Array[string]:
    """A whole tensor, with metadata that tells TensorBoard how to show it."""
    metadata = proto.SummaryMetadata.FromString(serialized_summary_metadata.item())
    return _summary([{"tag": tag.item(), "tensor": _as_message(tensor, T), "metadata": metadata}])


@summary_op()
def TensorSummary(
    tensor: Array[T],
    *,
    T: DType,
    description: bytes = b"",
    labels: Sequence[str] = (),
    display_name: str = "",
    context: Context,
) -> Array[string]:
    """The old form of TensorSummaryV2, which goes by its node's name."""
    return _summary([{"node_name": context.name, "tensor": _as_message(tensor, T)}])


def _as_message(tensor: np.ndarray, dtype: DType) -> Any:
    return tensor_proto.write(Constant(tensor.view(), dtype))


@summary_op()
def MergeSummary(inputs: Arrays[string, N]) -> Array[string]:
    """All the values of several summaries, whose tags must differ."""
    merged = proto.Summary()
    try:
        merged.MergeFromString(b"".join(summary for tensor in inputs for summary in tensor.flat))
    except proto.classes.DecodeError:
        raise ValueError("an input is not a serialized Summary") from None
    seen = set()
    for value in merged.value:
        require(not value.tag or value.tag not in seen, f"two summaries have the tag {value.tag}")
        seen.add(value.tag)
    return merged.SerializeToString()


not_differentiable(ScalarSummary, HistogramSummary, ImageSummary, AudioSummary, AudioSummaryV2)
not_differentiable(TensorSummary, TensorSummaryV2, MergeSummary)
