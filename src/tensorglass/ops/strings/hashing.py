"""Strings, and combinations of features, as bucket numbers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Arrays,
    N,
    Scalar,
    T,
    dense_types,
    int64,
    out_type,
    sparse_types,
    string,
    uint8,
)
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import gathering, shaping
from tensorglass.ops.math import casts
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.strings import hashes
from tensorglass.ops.strings.bulk_hashing import hash_each
from tensorglass.ops.strings.elements import each


def _buckets(function: Any, strings: np.ndarray, count: int) -> np.ndarray:
    require(count > 0, "num_buckets must be positive")
    return hash_each(function, strings) % np.uint64(count)


@functools.cache
def _keyed(first: int, second: int) -> Any:
    """One function for each key, so that its hashes are remembered."""
    return functools.partial(hashes.sip, key=(first, second))


def string_to_hash_bucket(
    string_tensor: TensorLike = None,
    num_buckets: int | None = None,
    name: str | None = None,
    input: TensorLike = None,
) -> Tensor:
    """A bucket for each string, by the oldest of the hashes."""
    return StringToHashBucket(
        shaping.either("input", input, "string_tensor", string_tensor), num_buckets, name
    )


@op(shape=same_shape)
def StringToHashBucket(string_tensor: Array[string], *, num_buckets: int) -> Array[int64]:
    """A bucket for each string, by MurmurHash."""
    return _buckets(hashes.murmur, string_tensor, num_buckets)


@op(shape=same_shape)
def StringToHashBucketFast(input: Array[string], *, num_buckets: int) -> Array[int64]:
    """A bucket for each string, by FarmHash."""
    return _buckets(hashes.fingerprint, input, num_buckets)


@op(shape=same_shape)
def StringToHashBucketStrong(input: Array[string], *, num_buckets: int, key: Sequence[int]) -> Array[int64]:
    """A bucket for each string, by SipHash with a secret key."""
    require(len(key) == 2, "the key must be two numbers")
    return _buckets(_keyed(*key), input, num_buckets)


string_to_hash_bucket_fast = StringToHashBucketFast.function
string_to_hash_bucket_strong = StringToHashBucketStrong.function


def fingerprint(data: TensorLike, method: TensorLike = "farmhash64", name: str | None = None) -> Tensor:
    """Eight bytes that identify each slice along the first axis."""
    return Fingerprint(data, method, name)


@op(outputs="fingerprint")
def Fingerprint(data: Array[T], method: Scalar[string]) -> Array[uint8]:
    """The FarmHash of each row's bytes. A row of several strings is hashed through their own hashes."""
    require(
        method.item() == b"farmhash64" and data.ndim > 0, "only farmhash64 exists, and it takes no scalar"
    )
    rows = gathering.as_rows(data, 1)
    if data.dtype.hasobject:
        rows = hash_each(hashes.fingerprint, rows)
        if rows.shape[1] == 1:
            return rows.view(np.uint8)
    return np.array([hashes.fingerprint(row.tobytes()) for row in rows], "<u8")[:, None].view(np.uint8)


@Fingerprint.shape_rule
def _fingerprint_shape(data: Tensor, method: Tensor) -> Dims:
    return dims.size(dims.at_least(data.dims, 1), 0), 8


def sparse_cross(inputs: Sequence[Any], name: str | None = None) -> SparseTensor:
    """For each row, every way to take one value from each input, joined by "_X_"."""
    return _cross(inputs, False, 0, None, name)


def sparse_cross_hashed(
    inputs: Sequence[Any], num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    """`sparse_cross`, with a hash or a bucket for each combination."""
    return _cross(inputs, True, num_buckets, hash_key, name)


def _cross(
    inputs: Sequence[Any], hashed: bool, buckets: int, key: int | None, name: str | None
) -> SparseTensor:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError("the inputs must be a list of dense or sparse tensors")
    sparse = [one for one in inputs if isinstance(one, SparseTensor)]
    dense = [convert_to_tensor(one) for one in inputs if not isinstance(one, SparseTensor)]
    values = [
        one if one.dtype is dtypes.string else casts.cast(one, dtypes.int64)
        for one in [*(s.values for s in sparse), *dense]
    ]
    internal = dtypes.string if all(one.dtype is dtypes.string for one in values) else dtypes.int64
    operands = (
        [s.indices for s in sparse],
        values[: len(sparse)],
        [s.dense_shape for s in sparse],
        values[len(sparse) :],
    )
    result = dtypes.int64 if hashed else dtypes.string
    return SparseTensor(
        *SparseCross(*operands, hashed, buckets, key or hashes.DEFAULT_SEED, result, internal, name)
    )


@op(outputs="output_indices output_values output_shape")
def SparseCross(
    indices: Arrays[int64, N],
    values: Arrays[sparse_types],
    shapes: Arrays[int64, N],
    dense_inputs: Arrays[dense_types],
    *,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_type: DType,
    internal_type: DType,
) -> tuple[Array[int64], Array[out_type], Array[int64]]:
    """Each row's combinations of one value from every input, the sparse inputs first."""
    require(all(dense.ndim == 2 for dense in dense_inputs), "dense inputs must be matrices")
    features = [*map(_by_rows, indices, values, shapes)]
    features += [(dense.ravel(), np.arange(len(dense) + 1) * dense.shape[1]) for dense in dense_inputs]
    require(len({len(edges) for _, edges in features}) == 1, "all inputs must have the same number of rows")
    lengths = np.prod([np.diff(edges) for _, edges in features], 0)
    places = coordinates.of_rows(lengths)
    # A combination's number within its row has a digit for each input, which picks that input's value.
    rows, number = places.T
    chosen: list[Any] = []
    for flat, edges in reversed(features):
        number, digit = np.divmod(number, np.diff(edges)[rows])
        chosen.insert(0, (_as_words(flat) if hashed_output else _as_texts(flat))[edges[rows] + digit])
    if hashed_output:
        words: Any = functools.reduce(hashes.chained, chosen, hash_key % 2**64)
        crossed = words % (num_buckets or 2**63 - 1)
    else:
        crossed = np.array([b"_X_".join(texts) for texts in zip(*chosen)], object)
    return places, crossed, [len(lengths), lengths.max(initial=0)]


def _by_rows(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sparse matrix's values, row after row, and the edges of the rows among them."""
    coordinates.check(indices, values, shape)
    require(len(shape) == 2, "sparse inputs must be matrices")
    order = np.argsort(indices[:, 0], kind="stable")
    return values[order], np.searchsorted(indices[order, 0], np.arange(shape[0] + 1))


def _as_words(values: np.ndarray) -> np.ndarray:
    return hash_each(hashes.fingerprint, values) if values.dtype.hasobject else values.astype(np.uint64)


def _as_texts(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.hasobject else each(lambda number: b"%d" % number, values)


@SparseCross.shape_rule
def _crossed_shapes(*inputs: list[Tensor]) -> tuple[Dims, ...]:
    return coordinates.part_dims(2)


not_differentiable(StringToHashBucket, StringToHashBucketFast, StringToHashBucketStrong)
