"""The tables behind the handles. Each is a Python dict."""

from __future__ import annotations

import functools
import itertools
import math
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes, errors, literals
from tensorglass.graph.dims import Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.ops.strings import hashes


class Table:
    """A mutable map. Keys and values have one shape each; those that are not scalars are held as tuples."""

    def __init__(
        self, key_dtype: DType, value_dtype: DType, value_shape: Sizes = (), key_shape: Sizes = ()
    ) -> None:
        self.key_dtype, self.value_dtype = key_dtype, value_dtype
        self.key_shape, self.value_shape = key_shape, value_shape
        self.entries: dict[Any, Any] = {}
        self.lock = threading.RLock()

    def keys_in(self, keys: np.ndarray) -> tuple[list[Any], Sizes]:
        """Each key in a tensor, and the shape in which they are laid out."""
        outer = keys.shape[: keys.ndim - len(self.key_shape)]
        return _items(keys, self.key_dtype, outer, self.key_shape, "keys"), outer

    def pairs_in(self, keys: np.ndarray, values: np.ndarray) -> list[tuple[Any, Any]]:
        listed, outer = self.keys_in(keys)
        return list(zip(listed, _items(values, self.value_dtype, outer, self.value_shape, "values")))

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        listed, outer = self.keys_in(keys)
        (missing,) = _items(default, self.value_dtype, (), self.value_shape, "the default")
        with self.lock:
            found = list(map(self.entries.get, listed, itertools.repeat(missing)))
        return np.array(found, self.value_dtype.numpy).reshape(outer + self.value_shape)

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        with self.lock:
            self.entries.update(self.pairs_in(keys, values))

    def remove(self, keys: np.ndarray) -> None:
        with self.lock:
            for key in self.keys_in(keys)[0]:
                self.entries.pop(key, None)

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Replace all entries by what `dump` gave."""
        self.entries = dict(self.pairs_in(keys, values))

    def dump(self) -> tuple[np.ndarray, np.ndarray]:
        with self.lock:
            keys, values = list(self.entries), list(self.entries.values())
        return np.array(keys, self.key_dtype.numpy), np.array(values, self.value_dtype.numpy).reshape(
            len(keys), *self.value_shape
        )


def _items(array: np.ndarray, dtype: DType, outer: Sizes, inner: Sizes, what: str) -> list[Any]:
    if array.dtype != dtype.numpy or array.shape != outer + inner:
        raise ValueError(
            f"{what} must be {dtype.name} of shape {outer + inner}, not {array.dtype} {array.shape}"
        )
    return list(map(tuple, array.reshape(-1, math.prod(inner)).tolist())) if inner else array.ravel().tolist()


class StaticTable(Table):
    """A table that is filled once."""

    is_initialized = False

    def initialize(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        entries: dict[Any, Any] = {}
        for key, value in pairs:
            if key in entries and entries[key] != value:
                raise errors.FailedPreconditionError.because(
                    f"key {key!r} has two values, {entries[key]!r} and {value!r}"
                )
            entries[key] = value
        with self.lock:
            if self.is_initialized and len(entries) != len(self.entries):
                raise errors.FailedPreconditionError.because(
                    "the table is already initialized, with other data"
                )
            if not self.is_initialized:
                self.entries, self.is_initialized = entries, True

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        require(keys.size, "a static table needs at least one entry")
        self.initialize(self.pairs_in(keys, values))

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        if not self.is_initialized:
            raise errors.FailedPreconditionError.because("Table not initialized; run tf.tables_initializer()")
        return super().find(keys, default)

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        raise errors.UnimplementedError.because("a static table cannot be changed")

    def remove(self, keys: np.ndarray) -> None:
        raise errors.UnimplementedError.because("a static table cannot be changed")


class DenseTable(Table):
    """TensorFlow's open-addressing table. Its checkpoints hold the buckets, so `dump` lays them out."""

    def __init__(
        self,
        empty_key: np.ndarray,
        deleted_key: np.ndarray | None,
        value_dtype: DType,
        value_shape: Sizes,
        buckets: int,
        max_load: float,
    ) -> None:
        super().__init__(
            dtypes.as_dtype(empty_key.dtype), value_dtype, value_shape, dims.at_most(empty_key.shape, 1) or ()
        )
        require(
            buckets >= 4 and buckets.bit_count() == 1, "the number of buckets must be a power of 2, from 4 up"
        )
        require(0 < max_load < 1, "max_load_factor must be between 0 and 1")
        self.empty_key, self.buckets, self.max_load = empty_key.copy(), buckets, max_load
        markers = [key for key in (empty_key, deleted_key) if key is not None]
        self.markers = {_items(key, self.key_dtype, (), self.key_shape, "deleted_key")[0] for key in markers}
        require(len(self.markers) == len(markers), "empty_key and deleted_key must differ")

    def keys_in(self, keys: np.ndarray) -> tuple[list[Any], Sizes]:
        listed, outer = super().keys_in(keys)
        require(self.markers.isdisjoint(listed), "empty_key and deleted_key cannot be used as keys")
        return listed, outer

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        with self.lock:
            while len(self.entries) + keys.size // self.empty_key.size > self.buckets * self.max_load:
                self.buckets *= 2
            super().insert(keys, values)

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        outer = keys.shape[:1]
        listed = _items(keys.reshape(outer + self.key_shape), self.key_dtype, outer, self.key_shape, "keys")
        held = _items(
            values.reshape(outer + self.value_shape), self.value_dtype, outer, self.value_shape, "values"
        )
        self.entries = {key: value for key, value in zip(listed, held) if key not in self.markers}
        self.buckets = len(keys)

    def dump(self) -> tuple[np.ndarray, np.ndarray]:
        with self.lock:
            keys = np.tile(self.empty_key.ravel(), (self.buckets, 1))
            values = np.full((self.buckets, math.prod(self.value_shape)), literals.zero(self.value_dtype))
            taken: set[int] = set()
            for key, value in self.entries.items():
                probes = (
                    place % self.buckets
                    for place in itertools.accumulate(itertools.count(1), initial=_hash(key))
                )
                bucket = next(place for place in probes if place not in taken)
                taken.add(bucket)
                keys[bucket], values[bucket] = np.array(key, keys.dtype), np.array(value, values.dtype)
        return keys, values


def _hash(key: Any) -> int:
    if not isinstance(key, tuple):
        return hashes.murmur(key) if isinstance(key, bytes) else key % 2**64
    return functools.reduce(
        lambda a, b: a ^ (b + 0x9E3779B97F4A7800 + (a << 10) + (a >> 4)) % 2**64, map(_hash, key), 0
    )
