"""The element types of tensors, and the NumPy dtype that holds each."""

from __future__ import annotations

import builtins
import functools
from typing import Any

import numpy as np

_REF_OFFSET = 100  # in the DataType enum, a reference type is its base type plus this

_BY_ENUM: dict[int, DType] = {}


class DType:
    """An element type. There is one object for each, so `is` compares them."""

    name: str
    as_datatype_enum: int
    base_dtype: DType
    is_ref: builtins.bool
    # NumPy's letters (b, i, u, f, c), and: s string, q quantized, h resource or variant
    kind: str
    _storage: str

    def __new__(cls, type_enum: int) -> DType:
        try:
            return _BY_ENUM[int(type_enum)]
        except KeyError:
            raise TypeError(f"{type_enum} is not a value of the DataType enum") from None

    @functools.cached_property
    def numpy(self) -> np.dtype:
        """What kernels hold this type in. Strings and handles are arrays of Python objects."""
        if self._storage == "bfloat16":
            import ml_dtypes

            return np.dtype(ml_dtypes.bfloat16)
        return np.dtype(self._storage)

    @property
    def as_numpy_dtype(self) -> Any:
        return object if self.kind in "sh" else self.numpy.type

    @property
    def as_ref(self) -> DType:
        return _BY_ENUM[self.base_dtype.as_datatype_enum + _REF_OFFSET]

    @property
    def real_dtype(self) -> DType:
        return {complex64: float32, complex128: float64}.get(self.base_dtype, self)

    @property
    def is_bool(self) -> builtins.bool:
        return self.kind == "b"

    @property
    def is_integer(self) -> builtins.bool:
        return self.kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        return self.kind == "u"

    @property
    def is_floating(self) -> builtins.bool:
        return self.kind == "f"

    @property
    def is_complex(self) -> builtins.bool:
        return self.kind == "c"

    @property
    def is_quantized(self) -> builtins.bool:
        return self.kind == "q"

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return self.kind != "h"

    @property
    def size(self) -> int:
        return self.numpy.itemsize

    @property
    def min(self) -> Any:
        return self._range().min

    @property
    def max(self) -> Any:
        return self._range().max

    @property
    def limits(self) -> tuple[int, int]:
        """The range of an image's intensities in this type."""
        return 0, self.max if self.is_integer else 1

    def _range(self) -> Any:
        if self.kind not in "iuf":
            raise TypeError(f"{self.name} has no smallest or largest value")
        import ml_dtypes

        return ml_dtypes.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        """Whether a tensor of type `other` can stand where this type is asked for."""
        return self in (as_dtype(other), as_dtype(other).base_dtype)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return other is not None and self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __int__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"

    def __repr__(self) -> str:
        return f"tf.{self.name}"


def _define(name: str, enum: int, kind: str, storage: str = "") -> DType:
    base, ref = object.__new__(DType), object.__new__(DType)
    for dtype, suffix, offset in ((base, "", 0), (ref, "_ref", _REF_OFFSET)):
        dtype.name, dtype.as_datatype_enum, dtype.is_ref = name + suffix, enum + offset, dtype is ref
        dtype.base_dtype, dtype.kind, dtype._storage = base, kind, storage or name
        _BY_ENUM[enum + offset] = dtype
    return base


float32 = _define("float32", 1, "f")
float64 = double = _define("float64", 2, "f")
int32 = _define("int32", 3, "i")
uint8 = _define("uint8", 4, "u")
int16 = _define("int16", 5, "i")
int8 = _define("int8", 6, "i")
string = _define("string", 7, "s", "object")
complex64 = _define("complex64", 8, "c")
int64 = _define("int64", 9, "i")
bool = _define("bool", 10, "b")
qint8 = _define("qint8", 11, "q", "int8")
quint8 = _define("quint8", 12, "q", "uint8")
qint32 = _define("qint32", 13, "q", "int32")
bfloat16 = _define("bfloat16", 14, "f")
qint16 = _define("qint16", 15, "q", "int16")
quint16 = _define("quint16", 16, "q", "uint16")
uint16 = _define("uint16", 17, "u")
complex128 = _define("complex128", 18, "c")
float16 = half = _define("float16", 19, "f")
resource = _define("resource", 20, "h", "object")
variant = _define("variant", 21, "h", "object")
uint32 = _define("uint32", 22, "u")
uint64 = _define("uint64", 23, "u")

QUANTIZED_DTYPES = frozenset(dtype for dtype in _BY_ENUM.values() if dtype.is_quantized)

BY_NAME = {dtype.name: dtype for dtype in _BY_ENUM.values()} | {
    "half": float16,
    "float": float32,
    "double": float64,
}
_BY_NUMPY = {d.numpy: d for d in _BY_ENUM.values() if d.kind in "biufc" and d.base_dtype is not bfloat16}


def as_dtype(type_value: Any) -> DType:
    """The DType that a name, an enum value, a NumPy dtype or a Python type stands for."""
    if type(type_value) is DType:
        return type_value
    if isinstance(type_value, np.dtype):
        if type_value in _BY_NUMPY:
            return _BY_NUMPY[type_value].base_dtype
        if type_value.kind in "SUOT":
            return string
        type_value = type_value.name  # bfloat16, or another byte order
    if isinstance(type_value, str) and type_value in BY_NAME:
        return BY_NAME[type_value]
    if isinstance(type_value, int) and type_value in _BY_ENUM:
        return _BY_ENUM[type_value]
    if type_value is float:
        return float32
    if isinstance(type_value, type) and issubclass(type_value, (np.generic, int, bytes, str, complex)):
        return as_dtype(np.dtype(type_value))
    if type_value is object:
        return string
    raise TypeError(f"{type_value!r} does not name a TensorFlow dtype")
