"""Records of comma-separated values (RFC 4180)."""

from __future__ import annotations

import dataclasses
import io
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, OUT_TYPE, Array, Arrays, Types, string
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.parsing import lines
from tensorglass.ops.strings.conversions import numbers_in
from tensorglass.ops.strings.elements import as_data

FIELD_TYPES = INDICES | Types(dtypes.float32, dtypes.float64, dtypes.string)
_RETURN, _NEWLINE, _QUOTE = b'\r\n"'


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
    if _RETURN not in record and _NEWLINE not in record and not (quotes and _QUOTE in record):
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

    def columns(self, records: Sequence[bytes]) -> list[np.ndarray]:
        """A vector for each default, with an element for each record."""
        columns = list(zip(*map(self._fields, records))) or [()] * len(self.defaults)
        return [self._column(number, fields) for number, fields in enumerate(columns)]

    def _fields(self, record: bytes) -> list[bytes]:
        fields = split_fields(record, self.delimiter, self.has_quotes)
        if self.selected:
            fields = [fields[column] for column in self.selected if column < len(fields)]
        if len(fields) != len(self.defaults):
            found = f"{record[:80]!r} has {len(fields)} fields" if record.strip() else "it is blank"
            raise ValueError(f"{found}, but {len(self.defaults)} split by {self.delimiter!r} are expected")
        return fields

    def _column(self, number: int, fields: Sequence[bytes]) -> np.ndarray:
        default, gaps = self.defaults[number], {b"", self.missing}
        if gaps.isdisjoint(fields):
            is_text = default.dtype.hasobject
            return np.array(fields, object) if is_text else numbers_in(fields, dtypes.as_dtype(default.dtype))
        require(default.size == 1, f"field {number} is missing, and it has no default")
        column, is_given = default.ravel().repeat(len(fields)), [field not in gaps for field in fields]
        column[is_given] = self._column(number, list(itertools.compress(fields, is_given)))
        return column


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
    return [column.reshape(records.shape) for column in layout.columns(records.ravel().tolist())]


@DecodeCSV.shape_rule
def _column_shapes(records: Tensor, record_defaults: list[Tensor]) -> list[Dims]:
    for default in record_defaults:
        require(
            (dims.product(dims.at_most(default.dims, 1)) or 0) <= 1, "a default can hold one value at most"
        )
    return [records.dims] * len(record_defaults)
