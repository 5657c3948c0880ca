"""What the sparse ops share: checking, ordering and matching lists of coordinates."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.composite import SparseTensor, SparseTensorValue
from tensorglass.graph.dims import Dims
from tensorglass.graph.tensor import Tensor

SparseLike = SparseTensor | SparseTensorValue


def as_sparse(value: Any) -> SparseTensor:
    """A SparseTensor for one, or for the value of one."""
    if not isinstance(value, SparseLike):
        raise TypeError(f"a SparseTensor was expected, not {value!r}")
    return value if isinstance(value, SparseTensor) else SparseTensor.from_value(value)


def parts(value: Any) -> list[Tensor]:
    """The indices, values and dense shape: the three inputs by which an op takes a sparse tensor."""
    return as_sparse(value)._components()


def part_dims(rank: int | None, count: int | None = None) -> tuple[Dims, Dims, Dims]:
    """For shape rules: the shapes of the three parts."""
    return (count, rank), (count,), (rank,)


def count_and_rank(indices: Dims, values: Dims, shape: Dims) -> tuple[Any, Any]:
    """The number of entries and of axes, once the shapes of the three parts are seen to agree."""
    count, rank = dims.with_rank(indices, 2)
    return dims.merge_size(count, *dims.with_rank(values, 1)), dims.merge_size(
        rank, *dims.with_rank(shape, 1)
    )


def check(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> None:
    """Refuse three arrays that are not the parts of one sparse tensor."""
    count_and_rank(indices.shape, values.shape, shape.shape)


def check_inside(indices: np.ndarray, shape: Sequence[int] | np.ndarray) -> None:
    """Refuse coordinates outside the dense shape."""
    outside = (indices < 0) | (indices >= shape)
    if outside.any():
        entry = outside.any(axis=1).argmax()
        raise ValueError(
            f"indices[{entry}] = {indices[entry].tolist()} is outside shape {np.array(shape).tolist()}"
        )


def _rises(indices: np.ndarray) -> np.ndarray:
    """For each entry but the first: 1 if it comes after the one before, 0 if they are equal, and else -1."""
    rises = np.zeros(max(len(indices) - 1, 0), np.int8)
    for column in indices.T[::-1]:
        rises = np.sign(rises + 2 * ((column[1:] > column[:-1]).view(np.int8) - (column[1:] < column[:-1])))
    return rises


def check_ordered(indices: np.ndarray) -> None:
    """Refuse coordinates that repeat, or that are not in row-major order."""
    wrong = _rises(indices) <= 0
    if wrong.any():
        entry = wrong.argmax() + 1
        raise ValueError(
            f"indices[{entry}] = {indices[entry].tolist()} is repeated or out of order; see tf.sparse.reorder"
        )


def row_major(indices: np.ndarray) -> np.ndarray:
    """The stable order that sorts coordinates. Most come sorted, which is far quicker to see."""
    return np.lexsort(indices.T[::-1]) if (_rises(indices) < 0).any() else np.arange(len(indices))


def distinct(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct coordinates in row-major order, and each entry's place among them."""
    order = row_major(indices)
    ordered = indices[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    places = np.empty(len(order), np.intp)
    places[order] = np.cumsum(is_new) - 1
    return ordered[is_new], places


def union(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coordinates that either list has, and the places of each list's entries among them."""
    merged, places = distinct(np.concatenate([a, b]))
    return merged, places[: len(a)], places[len(a) :]


def spread(values: np.ndarray, places: np.ndarray, length: int) -> np.ndarray:
    """A vector of zeros, with values added at some places."""
    result = np.zeros(length, values.dtype)
    np.add.at(result, places, values)
    return result


def values_at(wanted: np.ndarray, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A sparse tensor's value at each wanted coordinate, which is zero where it has no entry."""
    merged, asked, held = union(wanted, indices)
    return spread(values, held, len(merged))[asked]


def of_rows(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """The coordinates of a matrix whose rows are filled from the left, to the given lengths."""
    counts = np.asarray(lengths, np.int64)
    rows = np.arange(len(counts)).repeat(counts)
    indices = np.empty((len(rows), 2), np.int64)
    indices[:, 0], indices[:, 1] = rows, np.arange(len(rows))
    if len(counts) > 1:
        indices[:, 1] -= (counts.cumsum() - counts)[rows]
    return indices


def from_rows(rows: Sequence[Sequence[Any]], dtype: Any) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The three parts of the sparse matrix that has these rows."""
    lengths = [len(row) for row in rows]
    values = np.fromiter(itertools.chain.from_iterable(rows), dtype, sum(lengths))
    return from_lengths(lengths, values)


def from_lengths(lengths: Sequence[int], values: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The same, for rows that lie end to end."""
    return of_rows(lengths), values, [len(lengths), max(lengths, default=0)]


def groups(indices: np.ndarray, values: np.ndarray) -> dict[tuple[int, ...], list[Any]]:
    """The values along the last axis, for each position in the others that has any."""
    found: dict[tuple[int, ...], list[Any]] = {}
    for position, value in zip(indices[:, :-1].tolist(), values.tolist()):
        found.setdefault(tuple(position), []).append(value)
    return found
