"""Between strings and other things: numbers, and base64."""

from __future__ import annotations

import base64
import contextlib
import math
import re
from typing import Any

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

_INTEGER = re.compile(rb"\s*-?\d+\s*")


def parse_number(text: bytes, dtype: DType) -> Any:
    """The int or float that a string spells. It is stricter than Python: no underscores, and no overflow."""
    with contextlib.suppress(ValueError):
        if dtype.is_integer:
            limit = 2 ** (8 * dtype.size - 1)
            if _INTEGER.fullmatch(text) and -limit <= int(text) < limit:
                return int(text)
        elif b"_" not in text:
            return float.fromhex(text.decode()) if b"x" in text.lower() else float(text)
    raise ValueError(f"{text!r} is not a valid {dtype.name}")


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
    return each(lambda text: parse_number(text, out_type), string_tensor, out_type.numpy)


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
