"""TensorProto messages, to and from arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.graph import dtypes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.literals import Constant, to_constant

MAX_BYTES = 2**31  # no protocol buffer can reach this

_FIELDS = {
    dtypes.float16: "half_val",
    dtypes.bfloat16: "half_val",
    dtypes.float32: "float_val",
    dtypes.float64: "double_val",
    dtypes.complex64: "scomplex_val",
    dtypes.complex128: "dcomplex_val",
    dtypes.int64: "int64_val",
    dtypes.uint32: "uint32_val",
    dtypes.uint64: "uint64_val",
    dtypes.bool: "bool_val",
    dtypes.string: "string_val",
}  # every other type is in int_val

# TensorFlow 1.15 lists the values of these types one by one, and packs the others into tensor_content.
_ALWAYS_LISTED = {"half_val", "scomplex_val", "dcomplex_val", "bool_val", "string_val"}


def _listed_form(dtype: DType) -> tuple[str, np.dtype]:
    """The field that lists a dtype's values, and the dtype of its entries: bits or real parts, for some."""
    field = _FIELDS.get(dtype, "int_val")
    return field, np.dtype(np.uint16) if field == "half_val" else dtype.real_dtype.numpy


def write(constant: Constant) -> Any:
    array, dtype = constant.array, constant.dtype
    message = proto.TensorProto(dtype=int(dtype), tensor_shape={"dim": [{"size": n} for n in array.shape]})
    field, entries = _listed_form(dtype)
    if constant.listed is None and array.size > 1 and field not in _ALWAYS_LISTED:
        if array.nbytes >= MAX_BYTES:
            raise ValueError("a tensor of 2 GiB or more cannot be stored in a graph")
        message.tensor_content = array.tobytes()
    else:
        values = array.flat[: constant.listed]
        getattr(message, field).extend((values if dtype.kind == "s" else values.view(entries)).tolist())
    return message


def read(message: Any) -> Constant:
    dtype = dtypes.as_dtype(message.dtype)
    shape = tuple([dim.size for dim in message.tensor_shape.dim])
    size = math.prod(shape)
    if min(shape, default=0) < 0 or size * dtype.size >= 2**63:
        raise ValueError(f"a tensor cannot have shape {shape}")
    if content := message.tensor_content:
        values = _unpack_strings(content, size) if dtype.kind in "sh" else np.frombuffer(content, dtype.numpy)
        if values.size != size:
            raise ValueError(f"a tensor of shape {shape} holds {values.size} values")
        return Constant(values.reshape(shape), dtype)
    field, entries = _listed_form(dtype)
    listed = list(getattr(message, field))
    if dtype.kind in "sh":
        values = np.array(listed, dtype=object)
    else:
        values = np.array(listed, np.int64 if field in ("int_val", "half_val") else entries)
        values = values.astype(entries).view(dtype.numpy)
    if 1 < len(values) < size and size * dtype.size >= MAX_BYTES:
        raise ValueError(f"a tensor of shape {shape} is too large for a graph")
    return Constant.repeating(values[:size], dtype, shape)


def _unpack_strings(content: bytes, count: int) -> np.ndarray:
    """Packed strings are all the lengths, as varints, and then all the bytes."""
    lengths: list[int] = []
    length = shift = position = 0
    while len(lengths) < count and position < len(content) and shift < 64:
        length |= (content[position] & 0x7F) << shift
        shift += 7
        if content[position] < 0x80:
            lengths.append(length)
            length = shift = 0
        position += 1
    if position + sum(lengths) != len(content):
        raise ValueError("the lengths in a string tensor do not add up to its content")
    ends = position + np.cumsum(lengths, dtype=np.int64)
    return np.array([content[end - length : end] for end, length in zip(ends, lengths)], dtype=object)


def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    """A TensorProto of a Python or NumPy value."""
    if isinstance(values, proto.TensorProto):
        return values
    return write(to_constant(values, None if dtype is None else dtypes.as_dtype(dtype), shape, verify_shape))


def make_ndarray(tensor: Any) -> np.ndarray:
    """The array that a TensorProto holds."""
    return read(tensor).array.copy()
