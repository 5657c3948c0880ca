"""Records of comma-separated values (RFC 4180)."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, OUT_TYPE, Array, Arrays, Types, string
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.strings.conversions import parse_number
from tensorglass.ops.strings.elements import as_data

FIELD_TYPES = INDICES | Types(dtypes.float32, dtypes.float64, dtypes.string)


def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[TensorLike],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """One tensor for each column. Its default gives its type, and an empty default makes it required."""
    if select_cols is not None:
        check_selection(select_cols, len(record_defaults))
    return DecodeCSV(records, record_defaults, field_delim, use_quote_delim, na_value, select_cols, name)


def check_selection(columns: Sequence[int], count: int) -> None:
    require(len(columns) == count, "there must be one default for each selected column")
    require(
        all(a < b for a, b in itertools.pairwise([-1, *columns])),
        "selected columns must rise, from 0 or more",
    )


def split_fields(record: bytes, delimiter: bytes, quotes: bool) -> list[bytes]:
    """The fields of one record. In a quoted field, two quotes stand for one."""
    require(len(delimiter) == 1, "the delimiter must be one character")
    if not re.search(b'["\r\n]' if quotes else b"[\r\n]", record):
        return record.split(delimiter) if record else []
    mark = re.escape(delimiter)
    body = b'"((?:[^"]|"")*)"|([^"\r\n%s]*)' if quotes else b"()([^\r\n%s]*)"
    field, fields, position = re.compile(b"[\r\n]*(?:%s)(%s|\\Z)" % (body % mark, mark)), [], 0
    while match := field.match(record, position):
        fields.append(match[1].replace(b'""', b'"') if match[1] else match[2] or b"")
        if not match[3]:
            return fields
        position = match.end()
    raise ValueError(f"field {len(fields)} of {record[:80]!r} has a stray quote or line end")


def field_values(
    fields: list[bytes],
    defaults: Sequence[np.ndarray],
    types: Sequence[DType],
    missing: bytes,
    selected: Sequence[int],
) -> list[Any]:
    """One record's values: a number or a string for each default."""
    if len(selected):
        fields = [fields[column] for column in selected if column < len(fields)]
    if len(fields) != len(defaults):
        raise ValueError(f"a record has {len(fields)} fields instead of {len(defaults)}: {fields[:10]}")
    values = []
    for column, (field, default, dtype) in enumerate(zip(fields, defaults, types)):
        if field and field != missing:
            values.append(field if dtype is dtypes.string else parse_number(field, dtype))
        elif default.size == 1:
            values.append(default.item())
        else:
            raise ValueError(f"field {column} is missing, and it needs exactly one default to stand in")
    return values


@op(OUT_TYPE=FIELD_TYPES)
def DecodeCSV(
    records: Array[string],
    record_defaults: Arrays[OUT_TYPE],
    *,
    OUT_TYPE: Sequence[DType],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] = (),
) -> Arrays[OUT_TYPE]:
    """Each column of the records, shaped like them."""
    require(
        all(one.ndim <= 1 and one.size <= 1 for one in record_defaults),
        "a default can hold one value at most",
    )
    rows = [
        field_values(
            split_fields(record, as_data(field_delim), use_quote_delim),
            record_defaults,
            OUT_TYPE,
            as_data(na_value),
            select_cols,
        )
        for record in records.flat
    ]
    return [
        np.array([row[column] for row in rows], dtype.numpy).reshape(records.shape)
        for column, dtype in enumerate(OUT_TYPE)
    ]


@DecodeCSV.shape_rule
def _column_shapes(records: Tensor, record_defaults: list[Tensor]) -> list[Dims]:
    for default in record_defaults:
        require(
            (dims.product(dims.at_most(default.dims, 1)) or 0) <= 1, "a default can hold one value at most"
        )
    return [records.dims] * len(record_defaults)
