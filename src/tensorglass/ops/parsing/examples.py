"""The ops that read Example and SequenceExample messages. `features.py` has their Python functions."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorglass import proto
from tensorglass.graph import dims, dtypes, literals
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    Array,
    Arrays,
    Ncontext_dense,
    Ncontext_sparse,
    Ndense,
    Nfeature_list_dense,
    Nfeature_list_sparse,
    Nsparse,
    Scalar,
    Tcontext_dense,
    Tdense,
    Types,
    context_sparse_types,
    feature_list_dense_types,
    feature_list_sparse_types,
    int64,
    num_sparse,
    ragged_split_types,
    ragged_value_types,
    sparse_types,
    string,
)
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.parsing.columns import LISTS, Column, Examples, column_in
from tensorglass.ops.parsing.tensors import message_from
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.strings.elements import as_text, each

FEATURE_TYPES = Types(*LISTS)
_OUTPUTS = "sparse_indices sparse_values sparse_shapes dense_values"

# From messages to arrays


def _transposed(sparse: Iterable[Sequence[Any]]) -> list[list[Any]]:
    """Sparse tensors as ops return them: all the indices, all the values, all the shapes."""
    return [list(parts) for parts in zip(*sparse)] or [[], [], []]


def parse_features(
    column_of: Callable[[str, DType], Column],
    sparse: Iterable[tuple[str, DType]],
    dense: Iterable[tuple[str, Any, np.ndarray]],
) -> list[list[Any]]:
    """The sparse features' indices, values and shapes, and the dense ones' values, with a batch axis."""
    arrays = []
    for key, shape, default in dense:
        column = column_of(key, dtypes.as_dtype(default.dtype))
        if shape and shape[0] is None:
            arrays.append(column.padded(shape[1:], default))
        else:
            require(
                default.size == 0 or default.shape == shape, f"the default of '{key}' must have shape {shape}"
            )
            arrays.append(column.fixed(shape, default))
    return [*_transposed(column_of(key, dtype).sparse() for key, dtype in sparse), arrays]


def _unbatched(indices: list[Any], values: list[Any], shapes: list[Any], dense: list[Any]) -> Any:
    """The results for a batch of one, without the batch axis."""
    return (
        [one[:, 1:] for one in indices],
        values,
        [one[1:] for one in shapes],
        [one[0, ...] for one in dense],
    )


def _result_shapes(
    batch: Dims, sparse_count: int, dense_shapes: Sequence[Dims], axes: int = 1
) -> list[list[Dims]]:
    rank = None if batch is None else len(batch) + axes
    sparse = [[shape] * sparse_count for shape in coordinates.part_dims(rank)]
    return [*sparse, [dims.concatenate(batch, shape) for shape in dense_shapes]]


def _names(keys: Iterable[np.ndarray] | np.ndarray) -> list[str]:
    return [as_text(key if isinstance(key, bytes) else key.item()) for key in keys]


# Examples


@op(sparse_types=FEATURE_TYPES, Tdense=FEATURE_TYPES, outputs=_OUTPUTS)
def ParseExample(
    serialized: Array[string],
    names: Array[string],
    sparse_keys: Arrays[string, Nsparse],
    dense_keys: Arrays[string, Ndense],
    dense_defaults: Arrays[Tdense],
    *,
    sparse_types: Sequence[DType],
    dense_shapes: Sequence[Dims],
) -> tuple[Arrays[int64, Nsparse], Arrays[sparse_types], Arrays[int64, Nsparse], Arrays[Tdense]]:
    """Features from a vector of Examples. An empty default makes a dense feature required."""
    dims.with_rank(serialized.shape, 1)
    dense = zip(_names(dense_keys), dense_shapes, dense_defaults)
    indices, values, shapes, arrays = parse_features(
        Examples(serialized).column, zip(_names(sparse_keys), sparse_types), dense
    )
    return indices, values, shapes, arrays


@ParseExample.shape_rule
def _batch_shapes(
    serialized: Tensor, *others: Any, sparse_types: Sequence[DType], dense_shapes: Sequence[Dims]
) -> Any:
    return _result_shapes(dims.with_rank(serialized.dims, 1), len(sparse_types), dense_shapes)


@op(sparse_types=FEATURE_TYPES, Tdense=FEATURE_TYPES, outputs=_OUTPUTS)
def ParseSingleExample(
    serialized: Scalar[string],
    dense_defaults: Arrays[Tdense],
    *,
    num_sparse: int,
    sparse_keys: Sequence[str],
    dense_keys: Sequence[str],
    sparse_types: Sequence[DType],
    dense_shapes: Sequence[Dims],
) -> tuple[Arrays[int64, num_sparse], Arrays[sparse_types], Arrays[int64, num_sparse], Arrays[Tdense]]:
    """Features from one Example."""
    dense = zip(dense_keys, dense_shapes, dense_defaults)
    return _unbatched(*parse_features(Examples(serialized).column, zip(sparse_keys, sparse_types), dense))


@ParseSingleExample.shape_rule
def _single_shapes(
    serialized: Tensor, defaults: list[Tensor], *, num_sparse: int, dense_shapes: Sequence[Dims]
) -> Any:
    return _result_shapes(dims.with_rank(serialized.dims, 0), num_sparse, dense_shapes)


@op(sparse_types=FEATURE_TYPES, Tdense=FEATURE_TYPES, outputs=_OUTPUTS + " ragged_values ragged_row_splits")
def ParseExampleV2(
    serialized: Array[string],
    names: Array[string],
    sparse_keys: Array[string],
    dense_keys: Array[string],
    ragged_keys: Array[string],
    dense_defaults: Arrays[Tdense],
    *,
    num_sparse: int,
    sparse_types: Sequence[DType],
    ragged_value_types: Sequence[DType],
    ragged_split_types: Sequence[DType],
    dense_shapes: Sequence[Dims],
) -> tuple[
    Arrays[int64, num_sparse],
    Arrays[sparse_types],
    Arrays[int64, num_sparse],
    Arrays[Tdense],
    Arrays[ragged_value_types],
    Arrays[ragged_split_types],
]:
    """TensorFlow 2's form, for one Example or a vector of them."""
    dims.at_most(serialized.shape, 1)
    batch, dense = Examples(serialized), zip(_names(dense_keys), dense_shapes, dense_defaults)
    results = parse_features(batch.column, zip(_names(sparse_keys), sparse_types), dense)
    places, ragged, _, _ = parse_features(batch.column, zip(_names(ragged_keys), ragged_value_types), ())
    splits = [np.searchsorted(indices[:, 0], np.arange(serialized.size + 1)) for indices in places]
    indices, values, shapes, arrays = results if serialized.ndim else _unbatched(*results)
    return indices, values, shapes, arrays, ragged, splits


@ParseExampleV2.shape_rule
def _v2_shapes(
    serialized: Tensor,
    *others: Any,
    num_sparse: int,
    dense_shapes: Sequence[Dims],
    ragged_value_types: Sequence[DType],
) -> Any:
    vectors = [(None,)] * len(ragged_value_types)
    return [*_result_shapes(dims.at_most(serialized.dims, 1), num_sparse, dense_shapes), vectors, vectors]


@op(outputs="binary_examples", shape=same_shape)
def DecodeJSONExample(json_examples: Array[string]) -> Array[string]:
    """Examples in protobuf's JSON form, in their binary form."""
    from google.protobuf import json_format

    try:
        return each(lambda text: json_format.Parse(text, proto.Example()).SerializeToString(), json_examples)
    except json_format.ParseError as error:
        raise ValueError(f"the input is not an Example in JSON: {error}") from None


decode_json_example = DecodeJSONExample.function


# Sequence examples

_SEQUENCE_OUTPUTS = " ".join(
    f"{part}_{name}" for part in ("context", "feature_list") for name in _OUTPUTS.split()
)


def _steps(examples: list[Any], key: str, dtype: DType) -> tuple[Column, list[int]]:
    """A feature list with a row for each step of each example, and how many steps each example has."""
    found = [example.feature_lists.feature_list.get(key) for example in examples]
    sequences = [() if steps is None else steps.feature for steps in found]
    column = Column.of(key, dtype, itertools.chain.from_iterable(sequences))
    return column._replace(counts=[*column.lengths]), [*map(len, sequences)]


def _sparse_sequences(examples: list[Any], key: str, dtype: DType) -> tuple[Any, ...]:
    steps, lengths = _steps(examples, key, dtype)
    outer, (inner, values, (_, width)) = coordinates.of_rows(lengths), steps.sparse()
    shape = [len(examples), max(lengths, default=0), width]
    return np.column_stack([outer[inner[:, 0]], inner[:, 1]]), values, shape


def _dense_sequences(
    examples: list[Any], key: str, dtype: DType, shape: Any, is_optional: bool
) -> tuple[Any, Any]:
    if not is_optional and not all(key in example.feature_lists.feature_list for example in examples):
        raise ValueError(f"feature list '{key}' is required, but an example lacks it; see allow_missing")
    steps, lengths = _steps(examples, key, dtype)
    sequences = Column(key, steps.fixed(shape).ravel(), [length * math.prod(shape) for length in lengths])
    return sequences.padded(shape, literals.zero(dtype)), lengths


def _parse_sequences(
    serialized: np.ndarray, context: tuple[Any, Any], lists: tuple[Any, Any], optional: Sequence[str]
) -> Any:
    """The results for the contexts, those for the feature lists, and the dense lists' lengths."""
    examples = [message_from(proto.SequenceExample, data) for data in serialized.flat]
    sparse = [_sparse_sequences(examples, key, dtype) for key, dtype in lists[0]]
    dense = [_dense_sequences(examples, key, dtype, shape, key in optional) for key, dtype, shape in lists[1]]
    maps = [example.context.feature for example in examples]
    contexts = parse_features(functools.partial(column_in, maps), *context)
    return (
        contexts,
        [*_transposed(sparse), [values for values, _ in dense]],
        [lengths for _, lengths in dense],
    )


def _sequence_shapes(serialized: Tensor, *others: Any, op: Any) -> Any:
    batch, attrs = dims.with_rank(serialized.dims, int(op.type == "ParseSequenceExample")), op.attrs
    steps = [dims.concatenate((None,), shape) for shape in attrs["feature_list_dense_shapes"]]
    return [
        *_result_shapes(batch, attrs["Ncontext_sparse"], attrs["context_dense_shapes"]),
        *_result_shapes(batch, attrs["Nfeature_list_sparse"], steps, axes=2),
        [batch] * len(steps),
    ]


@op(
    Tcontext_dense=FEATURE_TYPES.defaulting(()),
    outputs=_SEQUENCE_OUTPUTS + " feature_list_dense_lengths",
    shape=_sequence_shapes,
)
def ParseSequenceExample(
    serialized: Array[string],
    debug_name: Array[string],
    context_dense_defaults: Arrays[Tcontext_dense],
    *,
    feature_list_dense_missing_assumed_empty: Sequence[str],
    context_sparse_keys: Sequence[str],
    context_dense_keys: Sequence[str],
    feature_list_sparse_keys: Sequence[str],
    feature_list_dense_keys: Sequence[str],
    Ncontext_sparse: int = 0,
    Ncontext_dense: int = 0,
    Nfeature_list_sparse: int = 0,
    Nfeature_list_dense: int = 0,
    context_sparse_types: Sequence[DType] = (),
    feature_list_dense_types: Sequence[DType] = (),
    context_dense_shapes: Sequence[Dims] = (),
    feature_list_sparse_types: Sequence[DType] = (),
    feature_list_dense_shapes: Sequence[Dims] = (),
) -> tuple[
    Arrays[int64, Ncontext_sparse],
    Arrays[context_sparse_types],
    Arrays[int64, Ncontext_sparse],
    Arrays[Tcontext_dense],
    Arrays[int64, Nfeature_list_sparse],
    Arrays[feature_list_sparse_types],
    Arrays[int64, Nfeature_list_sparse],
    Arrays[feature_list_dense_types],
    Arrays[int64, Nfeature_list_dense],
]:
    """Features from a vector of SequenceExamples. Dense lists are padded, and come with their lengths."""
    dims.with_rank(serialized.shape, 1)
    contexts, lists, lengths = _parse_sequences(
        serialized,
        (
            zip(context_sparse_keys, context_sparse_types),
            zip(context_dense_keys, context_dense_shapes, context_dense_defaults),
        ),
        (
            zip(feature_list_sparse_keys, feature_list_sparse_types),
            zip(feature_list_dense_keys, feature_list_dense_types, feature_list_dense_shapes),
        ),
        feature_list_dense_missing_assumed_empty,
    )
    return (*contexts, *lists, lengths)


@op(Tcontext_dense=FEATURE_TYPES.defaulting(()), outputs=_SEQUENCE_OUTPUTS, shape=_sequence_shapes)
def ParseSingleSequenceExample(
    serialized: Scalar[string],
    feature_list_dense_missing_assumed_empty: Array[string],
    context_sparse_keys: Arrays[string, Ncontext_sparse],
    context_dense_keys: Arrays[string, Ncontext_dense],
    feature_list_sparse_keys: Arrays[string, Nfeature_list_sparse],
    feature_list_dense_keys: Arrays[string, Nfeature_list_dense],
    context_dense_defaults: Arrays[Tcontext_dense],
    debug_name: Array[string],
    *,
    Ncontext_sparse: int = 0,
    Ncontext_dense: int = 0,
    Nfeature_list_sparse: int = 0,
    Nfeature_list_dense: int = 0,
    context_sparse_types: Sequence[DType] = (),
    feature_list_dense_types: Sequence[DType] = (),
    context_dense_shapes: Sequence[Dims] = (),
    feature_list_sparse_types: Sequence[DType] = (),
    feature_list_dense_shapes: Sequence[Dims] = (),
) -> tuple[
    Arrays[int64, Ncontext_sparse],
    Arrays[context_sparse_types],
    Arrays[int64, Ncontext_sparse],
    Arrays[Tcontext_dense],
    Arrays[int64, Nfeature_list_sparse],
    Arrays[feature_list_sparse_types],
    Arrays[int64, Nfeature_list_sparse],
    Arrays[feature_list_dense_types],
]:
    """Features from one SequenceExample."""
    contexts, lists, _ = _parse_sequences(
        serialized,
        (
            zip(_names(context_sparse_keys), context_sparse_types),
            zip(_names(context_dense_keys), context_dense_shapes, context_dense_defaults),
        ),
        (
            zip(_names(feature_list_sparse_keys), feature_list_sparse_types),
            zip(_names(feature_list_dense_keys), feature_list_dense_types, feature_list_dense_shapes),
        ),
        _names(feature_list_dense_missing_assumed_empty),
    )
    return (*_unbatched(*contexts), *_unbatched(*lists))
