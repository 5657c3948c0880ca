"""Strings as Unicode: decoding to code points, encoding them, and changing from one encoding to another."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, Array, Tsplits, int32, int64, string
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.strings.elements import each

Errors = Literal["strict", "replace", "ignore"]
Encoding = Literal["UTF-8", "UTF-16-BE", "UTF-32-BE"]
_REPLACEMENT = 0xFFFD


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"there is no encoding named {name!r}") from None


def _characters(data: bytes, codec: str) -> Iterator[tuple[int, int | None]]:
    """Where each character starts, and its code point, which is None for bytes that spell none."""
    position = 0
    if codec in ("utf-16", "utf-32"):  # a mark may give the byte order, which is otherwise big-endian
        codec += "-le" if data.startswith(codecs.BOM_LE) else "-be"
        mark = "\ufeff".encode(codec)
        position = len(mark) * data.startswith(mark)
    while position < len(data):
        try:
            text, resume = data[position:].decode(codec), None
        except UnicodeDecodeError as error:
            text, resume = data[position : position + error.start].decode(codec), position + error.end
        for character in text:
            yield position, ord(character)
            position += len(character.encode(codec))
        if resume is None:
            return
        yield position, None
        position = resume


def _decoded(
    data: bytes, codec: str, errors: str, replacement: int, no_controls: bool
) -> Iterator[tuple[int, int]]:
    require(0 <= replacement <= 0x10FFFF, f"replacement_char {replacement} is not a code point")
    for position, code in _characters(data, codec):
        if code is not None and not (no_controls and code < 0x20):
            yield position, code
        elif errors == "strict":
            raise ValueError(f"the input has no valid {codec} character at byte {position}")
        elif errors != "ignore":
            yield position, replacement


def _decoded_shapes(input: Tensor, *, op: Operation) -> list[Dims]:
    return [(dims.total((dims.product(input.dims), 1)),), *[(None,)] * (len(op.outputs) - 1)]


@op(Tsplits=INDICES, outputs="row_splits char_values char_to_byte_starts", shape=_decoded_shapes)
def UnicodeDecodeWithOffsets(
    input: Array[string],
    *,
    input_encoding: str,
    errors: Errors = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
    Tsplits: DType = dtypes.int64,
) -> tuple[Array[Tsplits], Array[int32], Array[int64]]:
    """Where each string's characters begin in the list of all; their code points; and their byte offsets."""
    codec = _codec(input_encoding)
    rows = [
        list(_decoded(data, codec, errors, replacement_char, replace_control_characters))
        for data in input.flat
    ]
    offsets, codes = np.array([pair for row in rows for pair in row], np.int64).reshape(-1, 2).T
    return np.cumsum([0, *map(len, rows)]), codes, offsets


@op(
    Tsplits=INDICES,
    outputs="row_splits char_values",
    shape=_decoded_shapes,
    variant_of=UnicodeDecodeWithOffsets,
)
def UnicodeDecode(
    input: Array[string],
    *,
    input_encoding: str,
    errors: Errors = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
    Tsplits: DType = dtypes.int64,
) -> tuple[Array[Tsplits], Array[int32]]:
    """UnicodeDecodeWithOffsets without the offsets."""
    return UnicodeDecodeWithOffsets.kernel(
        input,
        input_encoding=input_encoding,
        errors=errors,
        replacement_char=replacement_char,
        replace_control_characters=replace_control_characters,
    )[:2]


def _is_character(code: int) -> bool:
    is_reserved = 0xD800 <= code <= 0xDFFF or 0xFDD0 <= code <= 0xFDEF or code & 0xFFFE == 0xFFFE
    return 0 <= code <= 0x10FFFF and not is_reserved


@op(Tsplits=INDICES.defaulting(dtypes.int64))
def UnicodeEncode(
    input_values: Array[int32],
    input_splits: Array[Tsplits],
    *,
    errors: Errors = "replace",
    output_encoding: Encoding,
    replacement_char: int = _REPLACEMENT,
) -> Array[string]:
    """One string for each run of code points."""
    codes = shaping.vector(input_values, "input_values")
    require(errors != "strict" or all(map(_is_character, codes)), "a code point is not that of a character")
    substitute = chr(replacement_char) if errors == "replace" else ""
    characters = [chr(code) if _is_character(code) else substitute for code in codes]
    runs = itertools.pairwise(shaping.vector(input_splits, "input_splits"))
    return np.array(["".join(characters[start:end]).encode(output_encoding) for start, end in runs], object)


@UnicodeEncode.shape_rule
def _encoded_shape(input_values: Tensor, input_splits: Tensor) -> Dims:
    return (dims.total((*dims.with_rank(input_splits.dims, 1), -1)),)


@op(shape=same_shape)
def UnicodeTranscode(
    input: Array[string],
    *,
    input_encoding: str,
    output_encoding: Encoding,
    errors: Errors = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
) -> Array[string]:
    """Each string in another encoding."""
    codec = _codec(input_encoding)

    def transcoded(data: bytes) -> bytes:
        codes = _decoded(data, codec, errors, replacement_char, replace_control_characters)
        return "".join(chr(code) for _, code in codes).encode(output_encoding)

    return each(transcoded, input)


unicode_transcode = UnicodeTranscode.function
