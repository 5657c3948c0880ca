"""The last axis as a set or a sequence: set operations and edit distance."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import SparseTensor, convert_to_tensor_or_sparse_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INTEGERS, Array, T, Types, float32, int32, int64
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.sparse.coordinates import SparseLike

MEMBERS = INTEGERS | Types(dtypes.string)
SetOperation = Literal["a-b", "b-a", "intersection", "union"]
_RESULT = "result_indices result_values result_shape"
_Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


def set_size(a: SparseLike, validate_indices: bool = True) -> Tensor:
    """The number of distinct values along the last axis."""
    return SetSize(*coordinates.parts(a), validate_indices)


def set_intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """The values that both have, for each position in all but the last axis."""
    return _operation(a, b, "intersection", validate_indices)


def set_union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """The values that either has, for each position in all but the last axis."""
    return _operation(a, b, "union", validate_indices)


def set_difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    """The values that only `a` has or, without `aminusb`, only `b`."""
    return _operation(a, b, "a-b" if aminusb else "b-a", validate_indices)


def _operation(a: Any, b: Any, operation: str, validate_indices: bool) -> SparseTensor:
    a, b = convert_to_tensor_or_sparse_tensor(a, name="a"), convert_to_tensor_or_sparse_tensor(b, name="b")
    if not isinstance(b, SparseTensor):
        if isinstance(a, SparseTensor):
            return _operation(b, a, operation[::-1] if "-" in operation else operation, validate_indices)
        return SparseTensor(*DenseToDenseSetOperation(a, b, operation, validate_indices))
    if isinstance(a, SparseTensor):
        return SparseTensor(
            *SparseToSparseSetOperation(
                *coordinates.parts(a), *coordinates.parts(b), operation, validate_indices
            )
        )
    return SparseTensor(*DenseToSparseSetOperation(a, *coordinates.parts(b), operation, validate_indices))


def _sets(parts: _Parts, validate: bool) -> dict[tuple[int, ...], set[Any]]:
    indices, values, shape = parts
    coordinates.check(*parts)
    require(len(shape) >= 2, "sets need a tensor of rank 2 or more")
    coordinates.check_inside(indices, shape)
    if validate:
        coordinates.check_ordered(indices)
    return {position: set(members) for position, members in coordinates.groups(indices, values).items()}


def _every_element(dense: np.ndarray) -> _Parts:
    return np.argwhere(np.ones(dense.shape, bool)), dense.reshape(-1), np.array(dense.shape)


def _combined(first: _Parts, second: _Parts, operation: str, validate: bool) -> Any:
    if operation == "b-a":
        first, second = second, first
    combine = {"intersection": operator.and_, "union": operator.or_}.get(operation, operator.sub)
    a, b, outer = _sets(first, validate), _sets(second, validate), first[2][:-1].tolist()
    require(outer == second[2][:-1].tolist(), "the shapes may differ only in their last size")
    positions = sorted(a.keys() | b.keys())
    rows = [sorted(combine(a.get(position, set()), b.get(position, set()))) for position in positions]
    places, values, (_, width) = coordinates.from_rows(rows, first[1].dtype)
    leading = np.array(positions, np.int64).reshape(-1, len(outer))[places[:, 0]]
    return np.column_stack([leading, places[:, 1]]), values, [*outer, width]


def _result_shapes(*inputs: Tensor, op: Any) -> tuple[Dims, ...]:
    dense = inputs[: {"DenseToDenseSetOperation": 2, "DenseToSparseSetOperation": 1}.get(op.type, 0)]
    ranks = [dims.rank(dims.at_least(one.dims, 2)) for one in dense]
    ranks += [dims.with_rank(shape.dims, 1)[0] for shape in inputs[len(dense) + 2 :: 3]]
    return coordinates.part_dims(dims.merge_size(*ranks))


@op(T=MEMBERS, outputs=_RESULT, shape=_result_shapes)
def DenseToDenseSetOperation(
    set1: Array[T], set2: Array[T], *, set_operation: SetOperation, validate_indices: bool = True
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """A set operation on two dense tensors. Each resulting set is sorted."""
    return _combined(_every_element(set1), _every_element(set2), set_operation, False)


@op(T=MEMBERS, outputs=_RESULT, shape=_result_shapes)
def DenseToSparseSetOperation(
    set1: Array[T],
    set2_indices: Array[int64],
    set2_values: Array[T],
    set2_shape: Array[int64],
    *,
    set_operation: SetOperation,
    validate_indices: bool = True,
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """A set operation on a dense tensor and a sparse one."""
    return _combined(
        _every_element(set1), (set2_indices, set2_values, set2_shape), set_operation, validate_indices
    )


@op(T=MEMBERS, outputs=_RESULT, shape=_result_shapes)
def SparseToSparseSetOperation(
    set1_indices: Array[int64],
    set1_values: Array[T],
    set1_shape: Array[int64],
    set2_indices: Array[int64],
    set2_values: Array[T],
    set2_shape: Array[int64],
    *,
    set_operation: SetOperation,
    validate_indices: bool = True,
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """A set operation on two sparse tensors."""
    first, second = (set1_indices, set1_values, set1_shape), (set2_indices, set2_values, set2_shape)
    return _combined(first, second, set_operation, validate_indices)


@op(T=MEMBERS, outputs="size")
def SetSize(
    set_indices: Array[int64], set_values: Array[T], set_shape: Array[int64], *, validate_indices: bool = True
) -> Array[int32]:
    """The number of distinct values along the last axis."""
    sizes = np.zeros(set_shape[:-1], np.int32)
    for position, members in _sets((set_indices, set_values, set_shape), validate_indices).items():
        sizes[position] = len(members)
    return sizes


# Edit distance


def edit_distance(
    hypothesis: SparseLike, truth: SparseLike, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    """The Levenshtein distance of sequences on the last axis, by default over the true one's length."""
    return EditDistance(*coordinates.parts(hypothesis), *coordinates.parts(truth), normalize, name)


@op()
def EditDistance(
    hypothesis_indices: Array[int64],
    hypothesis_values: Array[T],
    hypothesis_shape: Array[int64],
    truth_indices: Array[int64],
    truth_values: Array[T],
    truth_shape: Array[int64],
    *,
    normalize: bool = True,
) -> Array[float32]:
    """The fewest insertions, deletions and substitutions that turn each hypothesis into its truth."""
    for parts in (
        (hypothesis_indices, hypothesis_values, hypothesis_shape),
        (truth_indices, truth_values, truth_shape),
    ):
        coordinates.check(*parts)
        coordinates.check_inside(parts[0][:, :-1], parts[2][:-1])
    guesses = coordinates.groups(hypothesis_indices, hypothesis_values)
    truths = coordinates.groups(truth_indices, truth_values)
    distances = np.zeros(_distance_dims(hypothesis_shape, truth_shape), np.float32)
    for position in guesses.keys() | truths.keys():
        truth = truths.get(position, [])
        distances[position] = np.float32(_levenshtein(guesses.get(position, []), truth)) / (
            len(truth) if normalize else 1
        )
    return distances


def _distance_dims(first: np.ndarray, second: np.ndarray) -> tuple[int, ...]:
    require(len(first) == len(second) >= 2, "hypothesis and truth must have one rank, of 2 or more")
    return tuple(np.maximum(first, second)[:-1].tolist())


def _levenshtein(guess: Sequence[Any], truth: Sequence[Any]) -> int:
    """The usual table, a column at a time (Myers, 1999).

    Neighbours in it differ by at most 1. So a column is two integers, with a bit for each symbol of the
    truth: `up` has those where it rises from the entry above, and `down` those where it falls.
    """
    places: dict[Any, int] = {}
    for place, symbol in enumerate(truth):
        places[symbol] = places.get(symbol, 0) | 1 << place
    whole = (1 << len(truth)) - 1
    up, down = whole, 0
    for symbol in guess:
        matches = places.get(symbol, 0) | down
        as_diagonal = (
            (matches & up) + up ^ up
        ) | matches  # The entries that equal their upper left neighbour.
        grown, shrunk = (down | ~(as_diagonal | up)) << 1 | 1, (up & as_diagonal) << 1
        up, down = (shrunk | ~(as_diagonal | grown)) & whole, grown & as_diagonal & whole
    return len(guess) + up.bit_count() - down.bit_count()


@EditDistance.shape_rule
def _distance_shape(*parts: Tensor) -> Dims:
    first, second = known_value(parts[2]), known_value(parts[5])
    return None if first is None or second is None else _distance_dims(first, second)


not_differentiable(
    DenseToDenseSetOperation, DenseToSparseSetOperation, SparseToSparseSetOperation, SetSize, EditDistance
)
