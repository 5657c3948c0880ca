"""Between strings and other things: numbers, and base64."""

from __future__ import annotations

import base64
import contextlib
import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, Array, T, Types, out_type, string
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.strings.elements import each


@op(shape=same_shape)
def AsString(
    input: Array[T],
    *,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
) -> Array[string]:
    """Each element as C's printf writes it. `fill` is printf's flag, such as "0"."""
    kind = input.dtype.kind
    require(
        kind in "fc" or not (scientific or shortest or precision >= 0),
        "only floats have a precision or a notation",
    )
    require(not (scientific and shortest), "choose scientific or shortest, not both")
    require(fill in ("", *" +-0#"), "fill must be one of ' ', '+', '-', '0' and '#'")
    if kind in "bO":
        return each(lambda flag: b"true" if flag else b"false", input) if kind == "b" else input
    letter = "d" if kind in "iu" else "g" if shortest else "e" if scientific else "f"
    padding, digits = f"{fill}{width}" if width > 0 else "", f".{precision}" if precision >= 0 else ""
    form = f"%{padding}{digits}{letter}".encode()
    if kind == "c":
        return each(lambda z: b"(%s,%s)" % (_printed(form, z.real), _printed(form, z.imag)), input)
    return each(lambda number: _printed(form, number), input)


def _printed(form: bytes, number: float) -> bytes:
    """Unlike Python, C shows the sign of a NaN."""
    is_negative_nan = math.isnan(number) and math.copysign(1, number) < 0
    return (form % -math.inf).replace(b"inf", b"nan") if is_negative_nan else form % number


as_string = AsString.function

_INTEGER = re.compile(rb"\s*-?\d{1,999}\s*")


@functools.cache
def number_parser(dtype: DType) -> Callable[[bytes], Any]:
    """Gives the number that a string spells. It is stricter than Python: no underscores, and no overflow."""
    limit, underscore = 2 ** (8 * dtype.size - 1), ord("_")

    def integer(text: bytes) -> int:
        if _INTEGER.fullmatch(text) and -limit <= (number := int(text)) < limit:
            return number
        raise ValueError(f"{text!r} is not a valid {dtype.name}")

    def real(text: bytes) -> float:
        try:
            if underscore not in text:
                return float(text)
        except ValueError:
            with contextlib.suppress(ValueError):
                if b"x" in text.lower():
                    return float.fromhex(text.decode())
        raise ValueError(f"{text!r} is not a valid {dtype.name}")

    return integer if dtype.is_integer else real


def numbers_in(strings: Sequence[bytes], dtype: DType) -> np.ndarray:
    """`number_parser` for many strings. Where Python's own rules come to the same, they are quicker."""
    whole = b"".join(strings)
    if b"_" not in whole and not (dtype.is_integer and b"+" in whole):
        try:
            return np.fromiter(map(int if dtype.is_integer else float, strings), dtype.numpy, len(strings))
        except (ValueError, OverflowError):
            pass
    return np.fromiter(map(number_parser(dtype), strings), dtype.numpy, len(strings))


def string_to_number(
    string_tensor: TensorLike = None,
    out_type: DType = dtypes.float32,
    name: str | None = None,
    input: TensorLike = None,
) -> Tensor:
    """The number that each string spells."""
    return StringToNumber(shaping.either("input", input, "string_tensor", string_tensor), out_type, name)


@op(out_type=INDICES | Types(dtypes.float32, dtypes.float64), shape=same_shape)
def StringToNumber(string_tensor: Array[string], *, out_type: DType = dtypes.float32) -> Array[out_type]:
    """The number that each string spells."""
    return numbers_in(string_tensor.ravel().tolist(), out_type).reshape(string_tensor.shape)


@op(shape=same_shape)
def EncodeBase64(input: Array[string], *, pad: bool = False) -> Array[string]:
    """Each string in the base64 that suits URLs, with `-` and `_`."""
    return each(lambda data: base64.urlsafe_b64encode(data).rstrip(b"" if pad else b"="), input)


_BASE64 = re.compile(rb"(?:[\w-]{4})*(?:[\w-]{2}(?:==)?|[\w-]{3}=?)?")


@op(shape=same_shape)
def DecodeBase64(input: Array[string]) -> Array[string]:
    """The inverse of EncodeBase64, with or without padding."""

    def decoded(text: bytes) -> bytes:
        require(_BASE64.fullmatch(text), "the input is not base64 of the kind that uses - and _")
        return base64.urlsafe_b64decode(text + b"==")

    return each(decoded, input)


encode_base64 = EncodeBase64.function
decode_base64 = DecodeBase64.function

not_differentiable(AsString, StringToNumber, EncodeBase64, DecodeBase64)
