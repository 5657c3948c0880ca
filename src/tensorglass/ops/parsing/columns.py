"""Takes one feature out of each of some Examples, and lays its values out as a tensor.

Visiting a message from Python takes far longer than parsing it. So a batch is joined into one message, with a
mark between its parts, and protobuf parses that in one call. Whenever the marks do not come out as they went
in, as with damaged data or a feature of another type, the Examples are read one by one instead.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass import proto
from tensorglass.graph import dtypes
from tensorglass.graph.dims import Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.ops.parsing.tensors import message_from
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.strings.elements import as_data

LISTS = {dtypes.float32: "float_list", dtypes.int64: "int64_list", dtypes.string: "bytes_list"}
_MARKS: dict[DType, Any] = {
    dtypes.float32: -0x9E3779 * 2.0**-99,
    dtypes.int64: -0x61C88647,
    dtypes.string: b"\0\1end",
}
_FEWEST_TO_JOIN = 12
_MOST_BYTES_TO_JOIN = 8192  # For an Example, on average. Joining copies them several times.
_LONG_LIST = 64  # NumPy is handed a longer one whole.


class Column(NamedTuple):
    """One feature's values in several rows, end to end. A row's count is None if it lacks the feature."""

    key: str
    values: np.ndarray
    counts: list[int | None]

    @staticmethod
    def of(key: str, dtype: DType, features: Iterable[Any]) -> Column:
        """From Feature messages, and None for an absent one."""
        rows = [_list_in(feature, key, dtype) for feature in features]
        arrays = [_as_array(row, dtype) for row in rows if row] or [np.empty(0, dtype.numpy)]
        counts = [None if row is None else len(row) for row in rows]
        return Column(key, np.concatenate(arrays) if len(arrays) > 1 else arrays[0], counts)

    @property
    def lengths(self) -> list[int]:
        return [count or 0 for count in self.counts]

    def fixed(self, shape: Sizes, default: np.ndarray | None = None) -> np.ndarray:
        """Rows that all fill `shape`."""
        (key, values, counts), size = self, math.prod(shape)
        if counts.count(size) == len(counts):
            return values.reshape(len(counts), *shape)
        for number, count in enumerate(counts):
            if count is None and size and (default is None or not default.size):
                raise ValueError(f"feature '{key}' is required, but example {number} lacks it")
            if count not in (None, size):
                raise ValueError(
                    f"feature '{key}' has {count} values in example {number}, but its shape is {shape}"
                )
        result = np.empty((len(counts), *shape), values.dtype)
        if size:
            result[...] = default
            result[np.flatnonzero(self.lengths)] = values.reshape(-1, *shape)
        return result

    def padded(self, step: Sizes, padding: np.ndarray) -> np.ndarray:
        """Rows that hold any number of steps of one shape, padded to the longest."""
        size, lengths = math.prod(step), self.lengths
        require(padding.size == 1, f"the padding of feature '{self.key}' must be one value")
        if any(length % size for length in lengths):
            raise ValueError(f"feature '{self.key}' is not a whole number of steps of shape {step}")
        result = np.full((len(lengths), max(lengths, default=0)), padding.reshape(()))
        result[np.less.outer(range(result.shape[1]), lengths).T] = self.values
        return result.reshape(len(lengths), result.shape[1] // size, *step)

    def sparse(self) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """The three parts of a sparse matrix."""
        return coordinates.from_lengths(self.lengths, self.values)


def _list_in(feature: Any, key: str, dtype: DType) -> Sequence[Any] | None:
    """What a Feature holds, or None if it is absent or holds no list."""
    kind = None if feature is None else feature.WhichOneof("kind")
    if kind not in (None, LISTS[dtype]):
        raise ValueError(f"feature '{key}' was expected to be {dtype.name}, but it is stored as a {kind}")
    return None if kind is None else getattr(feature, kind).value


def _as_array(values: Sequence[Any], dtype: DType) -> np.ndarray:
    return np.array(values if len(values) > _LONG_LIST else values[:], dtype.numpy)


def column_in(maps: Sequence[Any], key: str, dtype: DType) -> Column:
    """From parsed maps of Features, one for each row."""
    return Column.of(key, dtype, [features.get(key) for features in maps])


class Examples:
    """Serialized Examples."""

    def __init__(self, serialized: np.ndarray) -> None:
        self._serialized: list[bytes] = serialized.ravel().tolist()
        count, size = serialized.size, sum(map(len, self._serialized))
        is_worth_joining = count >= _FEWEST_TO_JOIN and size <= count * _MOST_BYTES_TO_JOIN
        self._entries = _Entries.of(self._serialized) if is_worth_joining else None
        self._maps = [] if self._entries else self._parse_each()

    def _parse_each(self) -> list[Any]:
        return [message_from(proto.Example, data).features.feature for data in self._serialized]

    def column(self, key: str, dtype: DType) -> Column:
        if self._entries and (column := _joined_column(key, dtype, self._entries.features(key))):
            return column
        self._maps = self._maps or self._parse_each()
        return column_in(self._maps, key, dtype)


class _Entries(NamedTuple):
    """The entries of some Examples' maps: for each, the number of its key, its Example and its Feature."""

    numbers: dict[bytes, int]
    keys: np.ndarray
    rows: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(serialized: list[bytes]) -> _Entries | None:
        mark = _MARKS[dtypes.string]
        separator = proto.Example(features={"feature": {mark.decode(): {}}}).SerializeToString()
        if (batch := _parse_joined(proto.ExampleBatch, serialized, separator)) is None:
            return None
        names, values = batch.features.entries.keys[:], np.array(batch.features.entries.values[:], object)
        numbers = dict(zip(dict.fromkeys([mark, *names]), itertools.count()))
        keys = np.fromiter(map(numbers.__getitem__, names), np.int32, len(names))
        is_aligned = len(keys) == len(values) and values[keys == 0].tolist() == [b""] * (len(serialized) + 1)
        return _Entries(numbers, keys, np.cumsum(keys == 0) - 1, values) if is_aligned else None

    def features(self, key: str) -> list[bytes]:
        """Each Example's serialized Feature, which is empty if it has none. Of several, the last counts."""
        found = np.flatnonzero(self.keys == (self.numbers.get(as_data(key)) or -1))
        features = np.full(self.rows[-1], b"", object)
        features[self.rows[found]] = self.values[found]
        return features.tolist()


def _parse_joined(kind: Any, parts: list[bytes], separator: bytes) -> Any:
    """One message, with the separator before and after each part, or None if that cannot be parsed."""
    with contextlib.suppress(proto.classes.DecodeError):
        return kind.FromString(separator.join([b"", *parts, b""]))
    return None


@functools.cache
def _marked_feature(dtype: DType) -> bytes:
    return proto.Feature(**{LISTS[dtype]: {"value": [_MARKS[dtype]]}}).SerializeToString()


def _joined_column(key: str, dtype: DType, features: list[bytes]) -> Column | None:
    """Lists of one type add up as they are merged. One of another type drops all that came before it."""
    if (merged := _parse_joined(proto.Feature, features, _marked_feature(dtype))) is None:
        return None
    values = _as_array(getattr(merged, LISTS[dtype]).value, dtype)
    is_mark = values == np.array(_MARKS[dtype], dtype.numpy)
    if len(edges := np.flatnonzero(is_mark)) != len(features) + 1:
        return None
    counts = (np.diff(edges) - 1).tolist()
    if not all(features):
        counts = [count if feature else None for count, feature in zip(counts, features)]
    return Column(key, values[~is_mark], counts)
