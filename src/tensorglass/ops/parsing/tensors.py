"""Tensors from bytes: raw numbers, TensorProtos, and compressed strings."""

from __future__ import annotations

import zlib
from typing import Any, Literal

import numpy as np

from tensorglass import proto
from tensorglass.formats import compression
from tensorglass.graph import dims, dtypes, errors, tensor_proto
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.literals import Constant
from tensorglass.graph.notation import NUMBERS, Array, Scalar, T, Types, int32, out_type, string
from tensorglass.graph.registry import not_differentiable, op, same_shape, scalar_shape
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.strings.elements import each


def decode_raw(
    input_bytes: TensorLike = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: TensorLike = None,
) -> Tensor:
    """The bytes of each string as a vector of numbers."""
    if out_type is None:
        raise ValueError("decode_raw needs an out_type")
    return DecodeRaw(
        shaping.either("input_bytes", input_bytes, "bytes", bytes), out_type, little_endian, name
    )


@op(out_type=NUMBERS | Types(dtypes.bool))
def DecodeRaw(bytes: Array[string], *, out_type: DType, little_endian: bool = True) -> Array[out_type]:
    """Strings of one length, each as a vector of numbers."""
    strings = bytes.ravel().tolist()
    length = len(strings[0]) if strings else 0
    require(all(len(one) == length for one in strings), "all strings must have the same length")
    require(length % out_type.size == 0, f"{length} bytes are not a whole number of {out_type.name} values")
    numbers = np.frombuffer(b"".join(strings), out_type.numpy).reshape(*bytes.shape, length // out_type.size)
    return numbers if little_endian else numbers.byteswap()


@DecodeRaw.shape_rule
def _raw_shape(strings: Tensor) -> Dims:
    return dims.concatenate(strings.dims, (None,))


@op(out_type=NUMBERS, variant_of=DecodeRaw)
def DecodePaddedRaw(
    input_bytes: Array[string], fixed_length: Scalar[int32], *, out_type: DType, little_endian: bool = True
) -> Array[out_type]:
    """DecodeRaw, once each string is cut or padded with zeros to one length."""
    require(fixed_length > 0, "fixed_length must be positive")
    padded = each(lambda data: data[:fixed_length].ljust(fixed_length, b"\0"), input_bytes)
    return DecodeRaw.kernel(padded, out_type=out_type, little_endian=little_endian)


@DecodePaddedRaw.shape_rule
def _padded_raw_shape(input_bytes: Tensor, fixed_length: Tensor, *, out_type: DType) -> Dims:
    length = known_value(fixed_length)
    return dims.concatenate(input_bytes.dims, (None if length is None else length // out_type.size,))


@op(shape=same_shape)
def DecodeCompressed(
    bytes: Array[string], *, compression_type: Literal["", "ZLIB", "GZIP"] = ""
) -> Array[string]:
    """Each string, decompressed."""
    if not compression_type:
        return bytes
    try:
        return each(lambda data: compression.inflate(data, compression_type, "a string"), bytes)
    except zlib.error as error:
        raise errors.DataLossError.because(f"the input is not {compression_type} data: {error}") from None


decode_compressed = DecodeCompressed.function


def message_from(kind: Any, data: bytes) -> Any:
    """For kernels: the message that some bytes hold."""
    try:
        return kind.FromString(data)
    except proto.classes.DecodeError:
        raise ValueError(f"{data[:40]!r} is not a serialized {kind.__name__}") from None


def serialized(array: np.ndarray, dtype: DType) -> bytes:
    """An array as the bytes of a TensorProto."""
    if dtype.kind == "s":
        return tensor_proto.write(Constant(array.view(), dtype)).SerializeToString()
    shape = {"dim": [{"size": size} for size in array.shape]}
    return proto.TensorProto(
        dtype=int(dtype), tensor_shape=shape, tensor_content=array.tobytes()
    ).SerializeToString()


def parsed(data: bytes, dtype: DType) -> np.ndarray:
    """The inverse of `serialized`."""
    message = message_from(proto.TensorProto, data)
    require(message.dtype == int(dtype), f"the serialized tensor is not of type {dtype.name}")
    return tensor_proto.read(message).array


@op(outputs="serialized", shape=scalar_shape)
def SerializeTensor(tensor: Array[T], *, T: DType) -> Array[string]:
    """A tensor as the bytes of a TensorProto."""
    return serialized(tensor, T)


@op()
def ParseTensor(serialized: Scalar[string], *, out_type: DType) -> Array[out_type]:
    """The tensor that the bytes of a TensorProto hold."""
    return parsed(serialized.item(), out_type)


serialize_tensor = SerializeTensor.function
parse_tensor = ParseTensor.function

not_differentiable(DecodeRaw, DecodePaddedRaw, SerializeTensor, ParseTensor)
