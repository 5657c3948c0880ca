"""From one dtype to another, and between complex numbers and their parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dtypes, errors
from tensorglass.graph.composite import IndexedSlices, SparseTensor
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import COMPLEX, Array, DstT, SrcT, T, Tout, Types
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import elementwise_op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling
from tensorglass.ops.math import arithmetic, broadcasting

_PARTS = Types(dtypes.float32, dtypes.float64)
_WHOLES = COMPLEX.defaulting(dtypes.complex64)
_FRACTION_BITS = {dtypes.bfloat16: 7, dtypes.float16: 10, dtypes.float32: 23, dtypes.float64: 52}


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    """The same values in another dtype. Sparse tensors and IndexedSlices stay what they are."""
    dtype = dtypes.as_dtype(dtype).base_dtype
    if getattr(x, "dtype", None) is dtype:
        return x
    with defaults.name_scope(name, "Cast", [x]) as scope:
        if isinstance(x, SparseTensor):
            return SparseTensor(x.indices, cast(x.values, dtype, scope), x.dense_shape)
        if isinstance(x, IndexedSlices):
            return IndexedSlices(cast(x.values, dtype, scope), x.indices, x.dense_shape)
        x = convert(x, name="x")
        return x if x.dtype.base_dtype is dtype else Cast(x, dtype, name=scope)


@elementwise_op(outputs="y")
def Cast(x: Array[SrcT], *, DstT: DType, Truncate: bool = False) -> Array[DstT]:
    """x in another dtype. Floats become integers towards zero; with Truncate, narrower floats too."""
    if (x.dtype.kind == "O") != (DstT.kind in "sh"):
        raise errors.UnimplementedError.because("Cast does not convert between strings and numbers")
    if x.dtype.kind == "c" and DstT.kind != "c":
        x = x.real
    if Truncate and x.dtype.kind in "fc" and DstT.kind in "fc":
        x = _truncated(x, _FRACTION_BITS[DstT.real_dtype])
    return x.astype(DstT.numpy)


def _truncated(x: np.ndarray, fraction_bits: int) -> np.ndarray:
    """x with all but the first bits of each fraction cleared."""
    info = np.finfo(x.dtype)
    dropped = max(info.nmant - fraction_bits, 0)
    bits = x.ravel().view(f"u{info.bits // 8}") >> dropped << dropped
    return np.where(np.isnan(x), x, bits.view(x.dtype).reshape(x.shape))


@Cast.gradient
def _cast_gradient(op: Operation, grad: Tensor) -> Tensor | None:
    source = op.inputs[0].dtype.base_dtype
    return cast(grad, source) if source.kind in "fc" and grad.dtype.kind in "fc" else None


def saturate_cast(value: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """Like `cast`, but a value that the new dtype cannot hold becomes the nearest that it can."""
    with defaults.name_scope(name, "saturate_cast", [value]) as scope:
        value, dtype = convert(value, name="value"), dtypes.as_dtype(dtype).base_dtype
        source = value.dtype.base_dtype
        if float(source.min) < float(dtype.min):
            value = arithmetic.maximum(value, convert(dtype.min, source, "min"))
        if float(source.max) > float(dtype.max):
            value = arithmetic.minimum(value, convert(dtype.max, source, "max"))
        return cast(value, dtype, scope)


def to_float(x: Any, name: str | None = "ToFloat") -> Any:
    """x as float32."""
    return cast(x, dtypes.float32, name)


def to_double(x: Any, name: str | None = "ToDouble") -> Any:
    """x as float64."""
    return cast(x, dtypes.float64, name)


def to_int32(x: Any, name: str | None = "ToInt32") -> Any:
    """x as int32."""
    return cast(x, dtypes.int32, name)


def to_int64(x: Any, name: str | None = "ToInt64") -> Any:
    """x as int64."""
    return cast(x, dtypes.int64, name)


def to_bfloat16(x: Any, name: str | None = "ToBFloat16") -> Any:
    """x as bfloat16."""
    return cast(x, dtypes.bfloat16, name)


def to_complex64(x: Any, name: str | None = "ToComplex64") -> Any:
    """x as complex64."""
    return cast(x, dtypes.complex64, name)


def to_complex128(x: Any, name: str | None = "ToComplex128") -> Any:
    """x as complex128."""
    return cast(x, dtypes.complex128, name)


# Complex numbers


def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """real + imag * 1j."""
    real, imag = convert(real, name="real"), convert(imag, name="imag")
    is_double = real.dtype.base_dtype is dtypes.float64
    return Complex(real, imag, dtypes.complex128 if is_double else dtypes.complex64, name)


@elementwise_op(T=_PARTS.defaulting(dtypes.float32), Tout=COMPLEX, outputs="out")
def Complex(real: Array[T], imag: Array[T], *, Tout: DType = dtypes.complex64) -> Array[Tout]:
    """The complex numbers with these parts."""
    out = np.empty(np.broadcast_shapes(real.shape, imag.shape), Tout.numpy)
    out.real, out.imag = real, imag
    return out


@Complex.gradient
def _complex_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    to_real, to_imag = broadcasting.between(*op.inputs)
    return to_real(real(grad)), to_imag(imag(grad))


def real(input: TensorLike, name: str | None = None) -> Tensor:
    """The real part."""
    with defaults.name_scope(name, "Real", [input]) as scope:
        input = convert(input, name="input")
        return Real(input, input.dtype.real_dtype, scope) if input.dtype.is_complex else input


@elementwise_op(T=_WHOLES, Tout=_PARTS)
def Real(input: Array[T], *, Tout: DType = dtypes.float32) -> Array[Tout]:
    """The real part."""
    return input.real.copy()


@Real.gradient
def _real_gradient(op: Operation, grad: Tensor) -> Tensor:
    return complex(grad, constant(0, grad.dtype))


def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """The imaginary part, which for a real tensor is zero."""
    with defaults.name_scope(name, "Imag", [input]) as scope:
        input = convert(input, name="input")
        return (
            Imag(input, input.dtype.real_dtype, scope)
            if input.dtype.is_complex
            else filling.zeros_like(input)
        )


@elementwise_op(T=_WHOLES, Tout=_PARTS)
def Imag(input: Array[T], *, Tout: DType = dtypes.float32) -> Array[Tout]:
    """The imaginary part."""
    return input.imag.copy()


@Imag.gradient
def _imag_gradient(op: Operation, grad: Tensor) -> Tensor:
    return complex(constant(0, grad.dtype), grad)


def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """The argument, from -π to π. As in TensorFlow 1.15, that of any real tensor is zero."""
    with defaults.name_scope(name, "Angle", [input]) as scope:
        input = convert(input, name="input")
        return (
            Angle(input, input.dtype.real_dtype, scope)
            if input.dtype.is_complex
            else filling.zeros_like(input)
        )


@elementwise_op(T=_WHOLES, Tout=_PARTS)
def Angle(input: Array[T], *, Tout: DType = dtypes.float32) -> Array[Tout]:
    """The argument, from -π to π."""
    return np.angle(input)


@Angle.gradient
def _angle_gradient(op: Operation, grad: Tensor) -> Tensor:
    return complex(constant(0, grad.dtype), grad) / conj(op.inputs[0])


@elementwise_op(T=_WHOLES, Tout=_PARTS, outputs="y")
def ComplexAbs(x: Array[T], *, Tout: DType = dtypes.float32) -> Array[Tout]:
    """The magnitude."""
    return np.abs(x)


@ComplexAbs.gradient
def _complex_abs_gradient(op: Operation, grad: Tensor) -> Tensor:
    x, magnitude = op.inputs[0], op.outputs[0]
    scaled = complex(grad, filling.zeros_like(grad)) * x
    return arithmetic.div_no_nan(scaled, complex(magnitude, filling.zeros_like(magnitude)))


def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """The complex conjugate. A real tensor is returned as it is."""
    if isinstance(x, Tensor) and x.dtype.kind in "fiu":
        return x
    with defaults.name_scope(name, "Conj", [x]) as scope:
        x = convert(x, name="x")
        return x if x.dtype.kind in "fiu" else Conj(x, scope)


def conjugated(x: Array[T]) -> Array[T]:
    """For kernels: the conjugate of an array, at no cost if it is real."""
    return np.conj(x) if x.dtype.kind == "c" else x


@elementwise_op(T=(COMPLEX | Types(dtypes.variant)).defaulting(dtypes.complex64))
def Conj(input: Array[T]) -> Array[T]:
    """The complex conjugate."""
    return np.conj(input)


@Conj.gradient
def _conj_gradient(op: Operation, grad: Tensor) -> Tensor:
    return conj(grad)
