"""Python and NumPy values as arrays of a TensorFlow dtype, by TensorFlow's rules rather than NumPy's."""

from __future__ import annotations

import dataclasses
import math
import numbers
from typing import Any

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import Dimension

# The kinds of Python value that may become each kind of dtype: a float never silently becomes an int.
_ACCEPTED_KINDS = {
    "b": "biu",
    "i": "biu",
    "u": "biu",
    "q": "biu",
    "f": "biuf",
    "c": "biufc",
    "s": "s",
    "h": "",
}
_INT32 = np.iinfo(np.int32)
_cast = np.errstate(all="ignore")(np.ndarray.astype)


@dataclasses.dataclass(eq=False)
class Constant:
    """A tensor that is part of a graph. If `listed` is set, the last of so many given values repeats."""

    array: np.ndarray
    dtype: DType
    listed: int | None = None

    def __post_init__(self) -> None:
        self.array.flags.writeable = False

    @classmethod
    def repeating(cls, values: np.ndarray, dtype: DType, shape: tuple[int, ...]) -> Constant:
        """A flat list of values stretched to `shape`. No values at all mean zeros."""
        size = math.prod(shape)
        if len(values) == size:
            return cls(values.reshape(shape), dtype)
        if len(values) > 1:
            return cls(np.pad(values, (0, size - len(values)), "edge").reshape(shape), dtype, len(values))
        fill = values.reshape(()) if len(values) else zero(dtype)
        return cls(np.broadcast_to(fill, shape), dtype, len(values))  # takes no memory, whatever the shape


def zero(dtype: DType) -> np.ndarray:
    return np.array(b"" if dtype.kind == "s" else 0, dtype.numpy)


def as_bytes(text: Any) -> bytes:
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, (bytes, bytearray)):
        return bytes(text)
    raise TypeError(f"a string was expected, not {text!r}")


def string_array(value: Any) -> np.ndarray:
    """Strings as an array of `bytes` objects. NumPy's own string dtypes would drop final zero bytes."""
    given = np.array(value, dtype=object)
    return np.array([as_bytes(item) for item in given.flat], dtype=object).reshape(given.shape)


def to_array(value: Any, dtype: DType | None = None) -> tuple[np.ndarray, DType]:
    """A new array for `value`, and its dtype. Python's ints and floats default to 32 bits."""
    if type(value) is float and (dtype is None or dtype is dtypes.float32) and abs(value) < 1e38:
        return np.array(value, np.float32), dtypes.float32
    if type(value) is int and (dtype is None or dtype is dtypes.int32) and abs(value) < 2**31:
        return np.array(value, np.int32), dtypes.int32
    if (
        type(value) is list
        and dtype is None
        and set(map(type, value)) == {float}
        and max(map(abs, value)) < 1e38
    ):
        return np.array(value, np.float32), dtypes.float32
    is_array = hasattr(value, "__array__")
    array = np.asarray(value, object if dtype is dtypes.string and not is_array else None)
    if array.dtype.kind == "O" and array.size:
        array = _unboxed(array)
    found = dtypes.as_dtype(array.dtype)
    if dtype is None:
        dtype = found if is_array else _narrowed(array, found)
    # An array is cast as NumPy would cast it, but never between text and numbers.
    is_cast = is_array and not {found.kind, dtype.kind} & {"s", "h"}
    if array.size and not is_cast and found.kind not in _ACCEPTED_KINDS[dtype.kind]:
        raise TypeError(f"{dtype.name} was expected, not {_abridged(value)} of type {found.name}")
    if dtype.kind == "s":
        return string_array(value), dtype
    return _cast(array, dtype.numpy, order="C"), dtype.base_dtype


def _narrowed(array: np.ndarray, found: DType) -> DType:
    if found is dtypes.float64:
        return dtypes.float32
    if found is dtypes.int64 and (not array.size or _INT32.min <= array.min() <= array.max() <= _INT32.max):
        return dtypes.int32
    return found


def _unboxed(array: np.ndarray) -> np.ndarray:
    """An array of Python objects holds strings, or numbers among which there are Dimensions."""
    items = list(array.flat)
    if all(isinstance(item, (str, bytes, bytearray)) for item in items):
        return array
    for item in items:
        if item is None:
            raise ValueError("None cannot be converted to a tensor")
        if not isinstance(item, (numbers.Number, np.generic, Dimension)):
            raise TypeError(f"{_abridged(item)} cannot be converted to a tensor")
    plain = np.array([int(item) if isinstance(item, Dimension) else item for item in items])
    if plain.dtype.kind == "O":
        plain = plain.astype(np.float64)  # integers beyond 64 bits
    return plain.reshape(array.shape)


def _abridged(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def to_constant(value: Any, dtype: DType | None, shape: Any = None, verify_shape: bool = False) -> Constant:
    """The value of `tf.constant`: given a `shape`, the values fill it and the last one repeats."""
    array, dtype = to_array(value, dtype)
    if shape is None:
        return Constant(array, dtype)
    shape = tuple([int(size) for size in shape]) if np.iterable(shape) else (int(shape),)
    if verify_shape and array.shape != shape:
        raise TypeError(f"the value has shape {array.shape}, not {shape}")
    if min(shape, default=0) < 0:
        raise ValueError(f"a constant's shape cannot have a negative size: {shape}")
    if array.size > max(math.prod(shape), 1):
        raise ValueError(f"{array.size} values do not fit in shape {shape}")
    return Constant.repeating(array.ravel(), dtype, shape)
