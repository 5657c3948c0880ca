"""Joining, splitting, cutting and measuring strings."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tensorglass.graph import defaults, dims, dtypes, errors
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDEX,
    INDICES,
    Array,
    Arrays,
    N,
    Scalar,
    T,
    Tindices,
    Tnumsegments,
    Tsplits,
    int32,
    int64,
    string,
)
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, shaping
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.strings.elements import as_data, as_text, each

Unit = Literal["BYTE", "UTF8_CHAR"]
_SINGLE_BYTES = np.array([bytes([code]) for code in range(256)], object)

# Joining


@op()
def StringJoin(inputs: Arrays[string, N], *, separator: str = "") -> Array[string]:
    """The inputs' strings, joined element by element. A scalar goes with every element."""
    shape = _joined_dims([one.shape for one in inputs])
    columns = [np.broadcast_to(one, shape or ()).ravel().tolist() for one in inputs]
    return np.array(list(map(as_data(separator).join, zip(*columns))), object).reshape(shape)


string_join = StringJoin.function


def _joined_dims(shapes: list[Dims]) -> Dims:
    return functools.reduce(dims.merge, [shape for shape in shapes if shape != ()] or [()])


@StringJoin.shape_rule
def _joined_shape(inputs: list[Tensor]) -> Dims:
    return _joined_dims([one.dims for one in inputs])


def reduce_join(
    inputs: TensorLike,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    """Join strings along some axes, or along all."""
    axis = shaping.either("axis", axis, "reduction_indices", reduction_indices)
    with defaults.name_scope(name, "ReduceJoin", [inputs, axis]):
        inputs = convert_to_tensor(inputs)
        if axis is None and inputs.dims is None:
            axis = filling.range(shaping.rank(inputs) - 1, -1, -1)
        elif axis is None:
            axis = constant(np.arange(len(inputs.dims))[::-1], dtypes.int32)
        return ReduceJoin(
            inputs, axis, shaping.either("keepdims", keepdims, "keep_dims", keep_dims), separator, name
        )


@op()
def ReduceJoin(
    inputs: Array[string], reduction_indices: Array[int32], *, keep_dims: bool = False, separator: str = ""
) -> Array[string]:
    """Strings joined along some axes, of which the one named first runs fastest."""
    if any(not -inputs.ndim <= axis < inputs.ndim for axis in reduction_indices.flat):
        raise errors.OutOfRangeError.because(
            f"a tensor of rank {inputs.ndim} has no axes {reduction_indices}"
        )
    axes = [int(axis) % inputs.ndim for axis in reduction_indices.flat]
    require(len(set(axes)) == len(axes), "an axis is named twice")
    kept = [axis for axis in range(inputs.ndim) if axis not in axes]
    rows = gathering.as_rows(inputs.transpose(kept + axes[::-1]), len(kept)).tolist()
    return np.array(list(map(as_data(separator).join, rows)), object).reshape(
        _reduced_dims(inputs.shape, axes, keep_dims)
    )


def _reduced_dims(shape: Sizes, axes: list[int], keep_dims: bool) -> Sizes:
    return tuple([1 if axis in axes else n for axis, n in enumerate(shape) if keep_dims or axis not in axes])


@ReduceJoin.shape_rule
def _reduced_shape(inputs: Tensor, reduction_indices: Tensor, *, keep_dims: bool) -> Dims:
    axes = known_value(reduction_indices)
    if axes is None or inputs.dims is None:
        return dims.unknown(dims.rank(inputs.dims)) if keep_dims else None
    return _reduced_dims(inputs.dims, [dims.axis(axis, len(inputs.dims)) for axis in axes.flat], keep_dims)


@op(Tindices=INDICES, Tnumsegments=INDEX)
def UnsortedSegmentJoin(
    inputs: Array[string],
    segment_ids: Array[Tindices],
    num_segments: Scalar[Tnumsegments],
    *,
    separator: str = "",
) -> Array[string]:
    """For each segment, the strings of its slices, joined in order."""
    dims.merge(inputs.shape[: segment_ids.ndim], segment_ids.shape)
    gathering.check_indices(segment_ids, num_segments, "segment_ids")
    joined = [
        ReduceJoin.kernel(inputs[segment_ids == one], np.array(0), separator=separator)
        for one in range(num_segments)
    ]
    return np.stack(joined) if joined else np.empty((0, *inputs.shape[segment_ids.ndim :]), object)


unsorted_segment_join = UnsortedSegmentJoin.function


@UnsortedSegmentJoin.shape_rule
def _segments_shape(inputs: Tensor, segment_ids: Tensor, num_segments: Tensor) -> Dims:
    if inputs.dims is None or segment_ids.dims is None:
        return None
    return (known_value(num_segments), *inputs.dims[len(segment_ids.dims) :])


# Splitting


def _require_sparse(result_type: str) -> None:
    if result_type == "RaggedTensor":
        raise NotImplementedError("tensorglass has no ragged tensors; use result_type='SparseTensor'")
    if result_type != "SparseTensor":
        raise ValueError(f"result_type cannot be {result_type!r}")


def string_split(
    source: TensorLike,
    sep: TensorLike = None,
    skip_empty: bool = True,
    delimiter: TensorLike = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """One row of words for each string. Each byte of `sep`, by default a space, separates words."""
    _require_sparse(result_type)
    sep = shaping.either("sep", sep, "delimiter", delimiter)
    with defaults.name_scope(name, "StringSplit", [source]):
        delimiters = convert_to_tensor(" " if sep is None else sep, dtypes.string)
        return SparseTensor(*StringSplit(convert_to_tensor(source, dtypes.string), delimiters, skip_empty))


def _words_shapes(input: Tensor, delimiter: Tensor) -> tuple[Dims, ...]:
    dims.with_rank(input.dims, 1)
    dims.with_rank(delimiter.dims, 0)
    return coordinates.part_dims(2)


@op(outputs="indices values shape", shape=_words_shapes)
def StringSplit(
    input: Array[string], delimiter: Scalar[string], *, skip_empty: bool = True
) -> tuple[Array[int64], Array[string], Array[int64]]:
    """Strings split at any byte of `delimiter` or, if it is empty, into single bytes."""
    lines, marks = shaping.vector(input, "input"), delimiter.item()
    if not marks:
        lengths, letters = [*map(len, lines)], _SINGLE_BYTES.take(np.frombuffer(b"".join(lines), np.uint8))
        return coordinates.of_rows(lengths), letters, [len(lines), max(lengths, default=0)]
    all_as_first = bytes.maketrans(marks, marks[:1] * len(marks))
    rows: list[list[bytes]] = [
        line.translate(all_as_first).split(marks[:1]) if line else [] for line in lines
    ]
    return coordinates.from_rows([list(filter(None, row)) for row in rows] if skip_empty else rows, object)


def split(
    input: TensorLike = None,
    sep: TensorLike = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: TensorLike = None,
    name: str | None = None,
) -> SparseTensor:
    """One row of words for each string, by the rules of Python's `split`."""
    _require_sparse(result_type)
    input = shaping.either("input", input, "source", source)
    with defaults.name_scope(name, "StringSplit", [input]):
        input = convert_to_tensor(input, dtypes.string, "input")
        input = shaping.expand_dims(input, 0) if input.dims == () else input
        return SparseTensor(
            *StringSplitV2(input, convert_to_tensor("" if sep is None else sep, dtypes.string), maxsplit)
        )


@op(outputs="indices values shape", shape=_words_shapes)
def StringSplitV2(
    input: Array[string], sep: Scalar[string], *, maxsplit: int = -1
) -> tuple[Array[int64], Array[string], Array[int64]]:
    """Strings split at `sep` or, if it is empty, at runs of white space."""
    return coordinates.from_rows(
        [line.split(sep.item() or None, maxsplit) for line in shaping.vector(input, "input")], object
    )


@op(Tsplits=INDICES.defaulting(dtypes.int64), outputs="ngrams ngrams_splits")
def StringNGrams(
    data: Array[string],
    data_splits: Array[Tsplits],
    *,
    separator: str,
    ngram_widths: Sequence[int],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> tuple[Array[string], Array[Tsplits]]:
    """Each sequence's runs of neighbouring words, joined; and where each sequence's runs begin."""
    words, glue = shaping.vector(data, "data"), as_data(separator)

    def runs(sequence: list[bytes], width: int) -> list[bytes]:
        margin = width - 1 if pad_width < 0 else min(pad_width, width - 1)
        padded = [as_data(left_pad)] * margin + sequence + [as_data(right_pad)] * margin
        return [*map(glue.join, zip(*[padded[start:] for start in range(width)]))]

    rows, splits = [], shaping.vector(data_splits, "data_splits")
    require(
        splits[:1] == [0] and splits == sorted(splits) and splits[-1] <= len(words),
        "data_splits must rise from 0, within the data",
    )
    for start, end in itertools.pairwise(splits):
        rows.append([run for width in ngram_widths for run in runs(words[start:end], width)])
        if preserve_short_sequences and start < end and not rows[-1]:
            rows[-1] = runs(words[start:end], end - start + 2 * pad_width)
    ends = [0, *itertools.accumulate(map(len, rows))]
    return np.fromiter(itertools.chain.from_iterable(rows), object, ends[-1]), ends


@StringNGrams.shape_rule
def _ngram_shapes(data: Tensor, data_splits: Tensor) -> tuple[Dims, Dims]:
    return (None,), dims.with_rank(data_splits.dims, 1)


# One string at a time


def string_length(input: TensorLike, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """The length of each string, in bytes or in characters."""
    return StringLength(input, unit, name)


_CHARACTER_START = re.compile(rb"[^\x80-\xbf]")


@op(shape=same_shape)
def StringLength(input: Array[string], *, unit: Unit = "BYTE") -> Array[int32]:
    """The length of each string."""
    return each(len if unit == "BYTE" else lambda data: len(_CHARACTER_START.findall(data)), input, np.int32)


@op(shape=same_shape)
def StringStrip(input: Array[string]) -> Array[string]:
    """Each string without the white space at its ends."""
    return each(bytes.strip, input)


@op(shape=same_shape)
def StringLower(input: Array[string], *, encoding: Literal["", "utf-8"] = "") -> Array[string]:
    """Each string in lower case. Without an encoding, only ASCII letters change."""
    return each((lambda data: as_data(as_text(data).lower())) if encoding else bytes.lower, input)


@op(shape=same_shape)
def StringUpper(input: Array[string], *, encoding: Literal["", "utf-8"] = "") -> Array[string]:
    """Each string in upper case. Without an encoding, only ASCII letters change."""
    return each((lambda data: as_data(as_text(data).upper())) if encoding else bytes.upper, input)


string_strip = StringStrip.function
string_lower = StringLower.function
string_upper = StringUpper.function


def substr(
    input: TensorLike, pos: TensorLike, len: TensorLike, name: str | None = None, unit: str = "BYTE"
) -> Tensor:
    """Up to `len` units of each string, from `pos` on. A negative `pos` counts from the end."""
    return Substr(input, pos, len, unit, name)


@op(T=INDICES)
def Substr(input: Array[string], pos: Array[T], len: Array[T], *, unit: Unit = "BYTE") -> Array[string]:
    """A part of each string. The strings are broadcast against `pos` and `len`."""
    dims.merge(pos.shape, len.shape)
    return np.frompyfunc(_part if unit == "BYTE" else _part_by_characters, 3, 1)(input, pos, len)


def _part(whole: Any, start: int, length: int) -> Any:
    if abs(start) > len(whole):
        raise ValueError(f"position {start} is outside {whole!r}")
    return whole[start:] if length < 0 else whole[start:][:length]


def _part_by_characters(data: bytes, start: int, length: int) -> bytes:
    return as_data(_part(as_text(data), start, length))


@Substr.shape_rule
def _parts_shape(input: Tensor, pos: Tensor, len: Tensor) -> Dims:
    return dims.broadcast(input.dims, dims.merge(pos.dims, len.dims))


not_differentiable(StringJoin, ReduceJoin, StringSplit)
