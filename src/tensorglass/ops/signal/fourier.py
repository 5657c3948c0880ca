"""Fourier transforms over the last one, two or three axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import COMPLEX, Array, Tcomplex, Treal, Types, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, op
from tensorglass.graph.static_values import known_sizes, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, padding, shaping, slicing
from tensorglass.ops.array.slicing import roll
from tensorglass.ops.math import arithmetic, casts, logic, reductions

_COMPLEX = COMPLEX.defaulting(dtypes.complex64)
_REAL = Types(dtypes.float32, dtypes.float64, default=dtypes.float32)


def _rank_of(op_type: str) -> int:
    """How many axes an op transforms."""
    return int(op_type[-2]) if op_type.endswith("D") else 1


def _transform(function: Any, input: np.ndarray, rank: int) -> np.ndarray:
    dims.at_least(input.shape, rank)
    return function(input, axes=range(-rank, 0)) if input.size else input.copy()


def _complex_shape(input: Tensor, *, op: Operation) -> Dims:
    return dims.at_least(input.dims, _rank_of(op.type))


@op(Tcomplex=_COMPLEX, shape=_complex_shape)
def FFT(input: Array[Tcomplex]) -> Array[Tcomplex]:
    """The discrete Fourier transform over the last axis."""
    return _transform(np.fft.fftn, input, 1)


@op(Tcomplex=_COMPLEX, shape=_complex_shape)
def FFT2D(input: Array[Tcomplex]) -> Array[Tcomplex]:
    """The discrete Fourier transform over the last two axes."""
    return _transform(np.fft.fftn, input, 2)


@op(Tcomplex=_COMPLEX, shape=_complex_shape)
def FFT3D(input: Array[Tcomplex]) -> Array[Tcomplex]:
    """The discrete Fourier transform over the last three axes."""
    return _transform(np.fft.fftn, input, 3)


@op(Tcomplex=_COMPLEX, shape=_complex_shape)
def IFFT(input: Array[Tcomplex]) -> Array[Tcomplex]:
    """The inverse Fourier transform over the last axis."""
    return _transform(np.fft.ifftn, input, 1)


@op(Tcomplex=_COMPLEX, shape=_complex_shape)
def IFFT2D(input: Array[Tcomplex]) -> Array[Tcomplex]:
    """The inverse Fourier transform over the last two axes."""
    return _transform(np.fft.ifftn, input, 2)


@op(Tcomplex=_COMPLEX, shape=_complex_shape)
def IFFT3D(input: Array[Tcomplex]) -> Array[Tcomplex]:
    """The inverse Fourier transform over the last three axes."""
    return _transform(np.fft.ifftn, input, 3)


fft = FFT.function
fft2d = FFT2D.function
fft3d = FFT3D.function
ifft = IFFT.function
ifft2d = IFFT2D.function
ifft3d = IFFT3D.function

_FORWARD, _INVERSE = {1: FFT, 2: FFT2D, 3: FFT3D}, {1: IFFT, 2: IFFT2D, 3: IFFT3D}


def _points(sizes: Tensor, dtype: DType) -> Tensor:
    return casts.cast(reductions.reduce_prod(sizes), dtype)


@FFT.gradient
@FFT2D.gradient
@FFT3D.gradient
@IFFT.gradient
@IFFT2D.gradient
@IFFT3D.gradient
def _complex_gradient(op: Operation, grad: Tensor) -> Tensor:
    """The adjoint of each transform is the other, but for the factor that the inverse divides by."""
    rank = _rank_of(op.type)
    points = _points(shaping.shape(grad)[-rank:], grad.dtype)
    return _FORWARD[rank](grad) / points if op.type.startswith("I") else _INVERSE[rank](grad) * points


# Real signals. Their spectra are symmetric, so only the first half of the last axis is kept.


def _halved(lengths: list[Any]) -> list[Any]:
    return [*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1]


def _real_transform(input: np.ndarray, fft_length: np.ndarray, rank: int, is_inverse: bool) -> np.ndarray:
    dims.at_least(input.shape, rank)
    require(fft_length.shape == (rank,) and fft_length.min() >= 0, f"fft_length must hold {rank} sizes")
    lengths = fft_length.tolist()
    read, written = (_halved(lengths), lengths) if is_inverse else (lengths, _halved(lengths))
    for size, needed in zip(input.shape[-rank:], read):
        require(size == 0 or size >= needed, f"an axis of size {size} is too short for fft_length {lengths}")
    if not input.size or 0 in lengths:
        return np.zeros((*input.shape[:-rank], *written))
    return (np.fft.irfftn if is_inverse else np.fft.rfftn)(input, lengths, range(-rank, 0))


def _real_shape(input: Tensor, fft_length: Tensor, *, op: Operation) -> Dims:
    rank = _rank_of(op.type)
    dims.merge(fft_length.dims, (rank,))
    shape, lengths = dims.at_least(input.dims, rank), known_sizes(fft_length) or [None] * rank
    return shape and (*shape[:-rank], *(lengths if op.type.startswith("I") else _halved(lengths)))


_REAL_OPTIONS: dict[str, Any] = {"Treal": _REAL, "Tcomplex": _COMPLEX, "shape": _real_shape}


def fitted(x: Tensor, sizes: TensorLike, rank: int) -> Tensor:
    """x, with its last axes cut or padded with zeros to the given sizes."""
    shape, sizes = shaping.shape(x), convert(sizes)
    wanted = joining.concat([shape[:-rank], sizes], 0)
    origin = filling.zeros_like(shape)
    padded = padding.pad(x, joining.stack([origin, arithmetic.maximum(wanted - shape, 0)], 1))
    result = slicing.slice(padded, origin, wanted)
    result.set_shape(x.dims and (*x.dims[:-rank], *(known_sizes(sizes) or [None] * rank)))
    return result


def _apply(definition: OpDef, x: TensorLike, fft_length: TensorLike, name: str | None) -> Tensor:
    """Build a real transform, working out its length if need be, and padding an input that is too short."""
    rank, is_inverse = _rank_of(definition.name), definition.name.startswith("I")
    with defaults.name_scope(name, definition.name.lower(), [x, fft_length]) as scope:
        x = convert(x, dtypes.complex64 if is_inverse else dtypes.float32)
        dims.at_least(x.dims, rank)
        halving = np.array([0] * (rank - 1) + [is_inverse], np.int32)
        sizes = joining.stack([shaping.shape(x)[axis] for axis in range(-rank, 0)])
        if fft_length is None:
            return definition(x, arithmetic.maximum(sizes - halving, 0) * (1 + halving), name=scope)
        fft_length = convert(fft_length, dtypes.int32)
        read = fft_length // (1 + halving) + halving
        fits = known_value(sizes >= read)
        return definition(
            x if fits is not None and fits.all() else fitted(x, read, rank), fft_length, name=scope
        )


def rfft(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The Fourier transform of a real signal over the last axis, cut or padded to `fft_length`."""
    return _apply(RFFT, input_tensor, fft_length, name)


@op(**_REAL_OPTIONS)
def RFFT(
    input: Array[Treal], fft_length: Array[int32], *, Tcomplex: DType = dtypes.complex64
) -> Array[Tcomplex]:
    """The first half of a real signal's spectrum over the last axis."""
    return _real_transform(input, fft_length, 1, is_inverse=False)


def rfft2d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The Fourier transform of a real signal over the last two axes, cut or padded to `fft_length`."""
    return _apply(RFFT2D, input_tensor, fft_length, name)


@op(**_REAL_OPTIONS)
def RFFT2D(
    input: Array[Treal], fft_length: Array[int32], *, Tcomplex: DType = dtypes.complex64
) -> Array[Tcomplex]:
    """The first half of a real signal's spectrum over the last two axes."""
    return _real_transform(input, fft_length, 2, is_inverse=False)


def rfft3d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The Fourier transform of a real signal over the last three axes, cut or padded to `fft_length`."""
    return _apply(RFFT3D, input_tensor, fft_length, name)


@op(**_REAL_OPTIONS)
def RFFT3D(
    input: Array[Treal], fft_length: Array[int32], *, Tcomplex: DType = dtypes.complex64
) -> Array[Tcomplex]:
    """The first half of a real signal's spectrum over the last three axes."""
    return _real_transform(input, fft_length, 3, is_inverse=False)


@RFFT.gradient
@RFFT2D.gradient
@RFFT3D.gradient
def _real_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    (x, lengths), rank = op.inputs, _rank_of(op.type)
    whole = casts.real(_INVERSE[rank](fitted(grad, lengths, rank))) * _points(lengths, x.dtype)
    return fitted(whole, shaping.shape(x)[-rank:], rank), None


def irfft(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft`. The last length is taken to be even unless `fft_length` gives it."""
    return _apply(IRFFT, input_tensor, fft_length, name)


@op(**_REAL_OPTIONS)
def IRFFT(input: Array[Tcomplex], fft_length: Array[int32], *, Treal: DType = dtypes.float32) -> Array[Treal]:
    """The real signal whose spectrum over the last axis starts with the input."""
    return _real_transform(input, fft_length, 1, is_inverse=True)


def irfft2d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft2d`. The last length is taken to be even unless `fft_length` gives it."""
    return _apply(IRFFT2D, input_tensor, fft_length, name)


@op(**_REAL_OPTIONS)
def IRFFT2D(
    input: Array[Tcomplex], fft_length: Array[int32], *, Treal: DType = dtypes.float32
) -> Array[Treal]:
    """The real signal whose spectrum over the last two axes starts with the input."""
    return _real_transform(input, fft_length, 2, is_inverse=True)


def irfft3d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft3d`. The last length is taken to be even unless `fft_length` gives it."""
    return _apply(IRFFT3D, input_tensor, fft_length, name)


@op(**_REAL_OPTIONS)
def IRFFT3D(
    input: Array[Tcomplex], fft_length: Array[int32], *, Treal: DType = dtypes.float32
) -> Array[Treal]:
    """The real signal whose spectrum over the last three axes starts with the input."""
    return _real_transform(input, fft_length, 3, is_inverse=True)


@IRFFT.gradient
@IRFFT2D.gradient
@IRFFT3D.gradient
def _inverse_real_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """Each frequency also stands for its mirror image, except for those that are their own."""
    (x, lengths), rank = op.inputs, _rank_of(op.type)
    spectrum = {1: RFFT, 2: RFFT2D, 3: RFFT3D}[rank](grad, lengths, x.dtype)
    has_mirror = logic.not_equal(2 * filling.range(lengths[-1] // 2 + 1) % lengths[-1], 0)
    scaled = spectrum * (1 + casts.cast(has_mirror, x.dtype)) / _points(lengths, x.dtype)
    return fitted(scaled, shaping.shape(x)[-rank:], rank), None


# Moving frequency zero


def _shifted(x: TensorLike, axes: Any, direction: int, name: str) -> Tensor:
    with defaults.name_scope(name):
        x = convert(x)
        axes = (
            filling.range(shaping.rank(x)) if axes is None else shaping.reshape(axes, [-1]) % shaping.rank(x)
        )
        return roll(x, direction * (gathering.gather(shaping.shape(x), axes) // 2), axes)


def fftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """Moves frequency zero to the middle of the given axes, by default of all."""
    return _shifted(x, axes, 1, name or "fftshift")


def ifftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1, name or "ifftshift")
