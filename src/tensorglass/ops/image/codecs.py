"""PNG, JPEG, GIF and BMP files, through Pillow.

As in TensorFlow, the PNG, JPEG and GIF ops each read all three formats. JPEG is decoded with the accurate
transform whatever `dct_method` asks, so pixels can differ by a few levels from TensorFlow's fast default.
"""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims, dtypes, errors
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDICES,
    Array,
    Scalar,
    T,
    Types,
    dtype,
    int32,
    output_type,
    string,
    uint8,
)
from tensorglass.graph.registry import op, scalar_shape
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.control import cond
from tensorglass.ops.image import color
from tensorglass.ops.math import logic
from tensorglass.ops.random import sampling
from tensorglass.ops.strings import editing

_PIXELS = Types(dtypes.uint8, dtypes.uint16, default=dtypes.uint8)
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


@contextlib.contextmanager
def _opened(contents: np.ndarray, *formats: str) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(contents.item()), formats=formats) as image:
            yield image
    except Image.UnidentifiedImageError:
        start = contents.item()[:12]
        raise ValueError(
            f"expected an image ({', '.join(formats)}), but the data starts with {start!r}"
        ) from None
    except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(f"the image cannot be read: {error}") from None


def _pixels(image: Any, channels: int, dtype: DType = dtypes.uint8) -> np.ndarray:
    """The current frame as (height, width, channels). No count of channels means the file's own."""
    require(channels in (0, *_MODES), f"channels must be from 0 to 4, not {channels}")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow cannot convert
        grey = np.asarray(image, np.uint16)[..., None]
        planes = [grey] * (3 if channels > 2 else 1) + [np.full_like(grey, 65535)] * (channels in (2, 4))
        return np.concatenate(planes, -1) >> (8 if dtype is dtypes.uint8 else 0)
    if not channels and image.mode in ("P", "CMYK"):
        channels = 4 if image.format == "PNG" and "transparency" in image.info else 3
    channels = channels or len(image.getbands())
    pixels = np.atleast_3d(np.asarray(image.convert(_MODES[channels])))
    return pixels if dtype is dtypes.uint8 else pixels * np.uint16(257)


def _decode(
    contents: np.ndarray, channels: int, dtype: DType = dtypes.uint8, ratio: int = 1, recover: bool = False
) -> np.ndarray:
    require(ratio in (1, 2, 4, 8), f"ratio must be 1, 2, 4 or 8, not {ratio}")
    if recover:  # the decoder fills in what is missing when it meets the marker that ends a JPEG
        contents = np.array(contents.item() + b"\xff\xd9", object)
    with _opened(contents, "JPEG", "PNG", "GIF") as image:
        if image.format in ("JPEG", "MPO"):
            require(channels in (0, 1, 3), f"a JPEG has 1 or 3 channels, not {channels}")
            image.draft("L" if channels == 1 else None, tuple(max(size // ratio, 1) for size in image.size))
        require(image.format != "GIF" or image.n_frames == 1, "an animated GIF needs decode_gif")
        return _pixels(image, channels or (3 if image.format == "GIF" else 0), dtype)


def _image_shape(contents: Tensor, *, channels: int) -> Dims:
    dims.with_rank(contents.dims, 0)
    require(channels >= 0, "channels must not be negative")
    return None, None, channels or None


@op(outputs="image", shape=_image_shape)
def DecodeJpeg(
    contents: Scalar[string],
    *,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1.0,
    dct_method: str = "",
) -> Array[uint8]:
    """The pixels of a JPEG, at 1 / ratio of its size."""
    return _decode(contents, channels, ratio=ratio, recover=try_recover_truncated)


@op(outputs="image")
def DecodeAndCropJpeg(
    contents: Scalar[string],
    crop_window: Array[int32],
    *,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1.0,
    dct_method: str = "",
) -> Array[uint8]:
    """The pixels of a JPEG within (top, left, height, width)."""
    top, left, height, width = crop_window.tolist()
    crop = _decode(contents, channels, ratio=ratio, recover=try_recover_truncated)[
        top : top + height, left : left + width
    ]
    require(
        min(top, left) >= 0 and crop.size and crop.shape[:2] == (height, width),
        "the crop window leaves the image",
    )
    return crop


@DecodeAndCropJpeg.shape_rule
def _crop_shape(contents: Tensor, crop_window: Tensor, *, channels: int) -> Dims:
    return *dims.with_rank(known_dims(crop_window), 4)[2:], channels or None


@op(dtype=_PIXELS, outputs="image", shape=_image_shape)
def DecodePng(contents: Scalar[string], *, channels: int = 0, dtype: DType = dtypes.uint8) -> Array[dtype]:
    """The pixels of a PNG."""
    with _opened(contents, "JPEG", "PNG", "GIF") as image:
        is_deep_colour = (
            image.format == "PNG" and contents.item()[24] == 16 and not image.mode.startswith("I")
        )
    if is_deep_colour and dtype is dtypes.uint16:
        raise errors.UnimplementedError.because(
            "a PNG with 16 bits in several channels can be read only as uint8"
        )
    return _decode(contents, channels, dtype)


@op(outputs="image", shape=_image_shape)
def DecodeBmp(contents: Scalar[string], *, channels: int = 0) -> Array[uint8]:
    """The pixels of a BMP."""
    with _opened(contents, "BMP") as image:
        return _pixels(image, channels)


@op(outputs="image")
def DecodeGif(contents: Scalar[string]) -> Array[uint8]:
    """The frames of a GIF, as a batch of RGB images."""
    from PIL import ImageSequence

    with _opened(contents, "GIF", "JPEG", "PNG") as image:
        return np.stack([_pixels(frame, 3) for frame in ImageSequence.Iterator(image)])


@DecodeGif.shape_rule
def _frames_shape(contents: Tensor) -> Dims:
    return None, None, None, 3


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a file in any of the four formats. A GIF has an axis of frames if `expand_animations`."""
    if channels not in (None, 0, 1, 3, 4):
        raise ValueError(f"channels must be None, 0, 1, 3 or 4, not {channels}")
    with name_scope(name, "decode_image"):
        dtype, start = dtypes.as_dtype(dtype), editing.substr(contents, 0, 3)

        def gif() -> Tensor:
            frames = DecodeGif(contents)
            return color.convert_image_dtype(frames if expand_animations else frames[0], dtype)

        def bmp() -> Tensor:
            return color.convert_image_dtype(DecodeBmp(contents, channels), dtype)

        def png_or_jpeg() -> Tensor:
            depth = dtypes.uint16 if dtype is dtypes.uint16 else dtypes.uint8
            return color.convert_image_dtype(DecodePng(contents, channels, depth), dtype)

        is_bmp = logic.equal(editing.substr(start, 0, 2), b"BM")
        return cond.cond(logic.equal(start, b"GIF"), gif, lambda: cond.cond(is_bmp, bmp, png_or_jpeg))


def is_jpeg(contents: TensorLike, name: str | None = None) -> Tensor:
    """Whether the data starts as a JPEG does."""
    with name_scope(name, "is_jpeg"):
        return logic.equal(editing.substr(contents, 0, 3), b"\xff\xd8\xff", name=name)


@op(output_type=INDICES, outputs="image_shape")
def ExtractJpegShape(contents: Scalar[string], *, output_type: DType = dtypes.int32) -> Array[output_type]:
    """The height, width and channels of a JPEG, from its header."""
    with _opened(contents, "JPEG") as image:
        return image.height, image.width, len(image.getbands())


@ExtractJpegShape.shape_rule
def _three_sizes(contents: Tensor) -> Dims:
    return (3,)


def _encode(pixels: np.ndarray, format: str, **options: Any) -> bytes:
    from PIL import Image

    channels = dims.with_rank(pixels.shape, 3)[2]
    require(
        pixels.size and channels in ((1, 3) if format == "JPEG" else _MODES),
        f"shape {pixels.shape} cannot be a {format}",
    )
    if pixels.itemsize > 1 and channels > 1:
        raise errors.UnimplementedError.because("a PNG with 16 bits can be written with one channel only")
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if channels == 1 else pixels).save(file, format, **options)
    return file.getvalue()


@op(T=_PIXELS, outputs="contents", shape=scalar_shape)
def EncodePng(image: Array[T], *, compression: int = -1) -> Array[string]:
    """An image as a PNG."""
    require(-1 <= compression <= 9, "compression must be from -1 to 9")
    return _encode(image, "PNG", compress_level=compression)


@op(outputs="contents", shape=scalar_shape)
def EncodeJpeg(
    image: Array[uint8],
    *,
    format: Literal["", "grayscale", "rgb"] = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: Literal["in", "cm"] = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: bytes = b"",
) -> Array[string]:
    """An image as a JPEG."""
    require(0 <= quality <= 100, "quality must be from 0 to 100")
    dims.merge(image.shape, (None, None, {"grayscale": 1, "rgb": 3}.get(format)))
    per_inch = 2.54 if density_unit == "cm" else 1
    return _encode(
        image,
        "JPEG",
        quality=quality,
        progressive=progressive,
        optimize=optimize_size,
        subsampling="4:2:0" if chroma_downsampling else "4:4:4",
        dpi=(x_density * per_inch, y_density * per_inch),
        xmp=xmp_metadata,
    )


@op(outputs="contents", shape=scalar_shape, variant_of=EncodeJpeg)
def EncodeJpegVariableQuality(images: Array[uint8], quality: Scalar[int32]) -> Array[string]:
    """An image as a JPEG, with a quality that is chosen at run time."""
    return EncodeJpeg.kernel(images, quality=int(quality))


decode_jpeg = DecodeJpeg.function
decode_and_crop_jpeg = DecodeAndCropJpeg.function
decode_png = DecodePng.function
decode_bmp = DecodeBmp.function
decode_gif = DecodeGif.function
extract_jpeg_shape = ExtractJpegShape.function
encode_png = EncodePng.function
encode_jpeg = EncodeJpeg.function


def adjust_jpeg_quality(image: TensorLike, jpeg_quality: TensorLike, name: str | None = None) -> Tensor:
    """An image as it looks after being stored as a JPEG of this quality."""
    with name_scope(name, "adjust_jpeg_quality", [image]):
        image = convert_to_tensor(image, name="image")
        pixels = color.convert_image_dtype(image, dtypes.uint8)
        stored = EncodeJpegVariableQuality(pixels, convert_to_tensor(jpeg_quality, dtypes.int32))
        return color.convert_image_dtype(DecodeJpeg(stored), image.dtype)


def random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    """`adjust_jpeg_quality` with a random quality."""
    require(
        0 <= min_jpeg_quality < max_jpeg_quality <= 100,
        "the qualities must be an increasing pair in [0, 100]",
    )
    return adjust_jpeg_quality(
        image, sampling.random_uniform([], min_jpeg_quality, max_jpeg_quality, dtypes.int32, seed)
    )
