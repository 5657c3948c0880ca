"""Records of comma-separated values (RFC 4180)."""

from __future__ import annotations

import dataclasses
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, OUT_TYPE, Array, Arrays, Types, string
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.parsing import lines
from tensorglass.ops.strings.conversions import number_parser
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


@dataclasses.dataclass
class Layout:
    """How records are written, and what is wanted of them. Each default also gives its column's type."""

    delimiter: bytes
    has_quotes: bool
    missing: bytes
    selected: Sequence[int]
    defaults: Sequence[np.ndarray]

    def values(self, record: bytes) -> list[Any]:
        """A number or a string for each default."""
        fields = split_fields(record, self.delimiter, self.has_quotes)
        if self.selected:
            fields = [fields[column] for column in self.selected if column < len(fields)]
        if len(fields) != len(self.defaults):
            found = f"{record[:80]!r} has {len(fields)} fields" if record.strip() else "it is blank"
            raise ValueError(f"{found}, but {len(self.defaults)} split by {self.delimiter!r} are expected")
        return [
            parse(field) if field and field != self.missing else self._default(column)
            for column, parse, field in zip(itertools.count(), self._parsers, fields)
        ]

    @functools.cached_property
    def _parsers(self) -> list[Callable[[bytes], Any]]:
        return [
            bytes if one.dtype.hasobject else number_parser(dtypes.as_dtype(one.dtype))
            for one in self.defaults
        ]

    def _default(self, column: int) -> Any:
        if (default := self.defaults[column]).size != 1:
            raise ValueError(f"field {column} is missing, and it has no default")
        return default.item()


def read_records(path: str, compression: str, has_quotes: bool) -> Iterator[bytes]:
    """A file's records. One goes on over several lines while a quote is open."""
    with lines.opened(path, compression) as file:
        parts, is_open = [], False
        for line in io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline=""):
            parts.append(line)
            is_open ^= has_quotes and line.count('"') % 2 == 1
            if not is_open:
                yield as_data("".join(parts).rstrip("\r\n"))
                parts.clear()
    require(not parts, f"{path} ends inside a quoted field")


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
    layout = Layout(as_data(field_delim), use_quote_delim, as_data(na_value), select_cols, record_defaults)
    rows = [layout.values(record) for record in records.flat]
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
