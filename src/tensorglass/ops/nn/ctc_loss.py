"""Connectionist temporal classification (Graves et al., 2006): the chance of labels, over all alignments.

Logits are [time, batch, classes], and the last class is the blank.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, T, Types, int32, int64
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, joining, padding, scattering, searching, shaping
from tensorglass.ops.control.higher_order import map_fn
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.sparse import coordinates

LOGITS = Types(dtypes.float32, dtypes.float64, default=dtypes.float32)
_LOWEST = np.finfo(float).min
_NEGLIGIBLE = -100  # Beside a log-chance of 0. NumPy is slow on exponentials that underflow.


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def ctc_loss(
    labels: SparseTensor,
    inputs: TensorLike = None,
    sequence_length: TensorLike = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike = None,
) -> Tensor:
    """Each row's negative log-probability of its labels. `logits` is another name for `inputs`."""
    if not isinstance(labels, SparseTensor):
        raise TypeError(f"labels must be a SparseTensor, not {labels!r}")
    require(inputs is None or logits is None, "inputs and logits are the same argument")
    inputs = logits if inputs is None else inputs
    inputs = inputs if time_major else shaping.transpose(inputs, [1, 0, 2])
    options = preprocess_collapse_repeated, ctc_merge_repeated, ignore_longer_outputs_than_inputs
    return CTCLoss(inputs, labels.indices, labels.values, sequence_length, *options)[0]


@op(T=LOGITS, outputs="loss gradient")
def CTCLoss(
    inputs: Array[T],
    labels_indices: Array[int64],
    labels_values: Array[int32],
    sequence_length: Array[int32],
    *,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
) -> tuple[Array[T], Array[T]]:
    """The losses, and their gradients with respect to the logits. A row that is skipped has zeros."""
    require(inputs.ndim == 3 and inputs.shape[1] > 0, "the logits must have rank 3, and at least one row")
    steps, batch, classes = inputs.shape
    require(sequence_length.shape == (batch,), f"sequence_length must have {batch} lengths")
    require(((sequence_length >= 0) & (sequence_length <= steps)).all(), f"a length is outside [0, {steps}]")
    rows = _label_rows(labels_indices, labels_values, batch)
    too_long = np.array([len(row) for row in rows]) > sequence_length
    require(
        ignore_longer_outputs_than_inputs or not too_long.any(),
        f"Not enough time for target transition sequence in row {too_long.argmax()};"
        " ignore_longer_outputs_than_inputs skips such rows",
    )
    labellings = [_labelling(row, classes - 1, preprocess_collapse_repeated) for row in rows]
    loss, gradient = np.zeros(batch, inputs.dtype), np.zeros_like(inputs)
    if len(kept := np.flatnonzero(~too_long)):
        logs, labellings = log_probabilities(inputs[:, kept].astype(float)), [labellings[row] for row in kept]
        loss[kept], gradient[:, kept] = _forward_backward(
            logs, labellings, sequence_length[kept], ctc_merge_repeated
        )
    return loss, gradient


def _label_rows(indices: np.ndarray, values: np.ndarray, batch: int) -> list[list[int]]:
    require(values.ndim == 1 and indices.shape == (len(values), 2), "the labels must be a sparse matrix")
    coordinates.check_ordered(indices)
    rows = coordinates.groups(indices, values)
    require(list(rows) == [(row,) for row in range(batch)], f"each of the {batch} rows must have labels")
    return list(rows.values())


def _labelling(row: list[int], blank: int, collapse: bool) -> list[int]:
    """A row's labels, without the blanks that may pad its end."""
    labels = [label for label, _ in itertools.groupby(row)] if collapse else row.copy()
    while labels and labels[-1] >= blank:
        labels.pop()
    require(
        all(0 <= label < blank for label in labels), f"labels must be in [0, {blank}), but a row is {row}"
    )
    return labels


def _reached(emitted: np.ndarray, states: np.ndarray, blank: int, merge: bool) -> np.ndarray:
    """The log-chance of getting to each state at each time. Both are [time, states, batch]."""
    is_label = states != blank
    can_leap = is_label & ((states != np.roll(states, 2, 0)) | (not merge))
    moves = np.where([can_leap, np.ones_like(is_label), ~is_label | merge], 0, -np.inf)
    now = np.full((2 + len(states), states.shape[1]), -np.inf)
    sources = sliding_window_view(now, states.shape)[:, 0]  # Two states back, one back, and the same.
    reached = np.full(emitted.shape, -np.inf)
    reached[0, :2] = 0
    for time in range(len(emitted) - 1):
        np.add(reached[time], emitted[time], now[2:])
        ways = sources + moves
        largest = ways.max(0)
        ways -= np.maximum(largest, _LOWEST)
        reached[time + 1] = largest + np.log(np.exp(np.maximum(ways, _NEGLIGIBLE)).sum(0))
    return reached


def _forward_backward(
    logs: np.ndarray, labellings: list[list[int]], lengths: np.ndarray, merge: bool
) -> tuple[np.ndarray, np.ndarray]:
    """An alignment walks through the states blank, label, blank, label, ... blank, one move at each time."""
    steps, batch, classes = logs.shape
    last = np.array([2 * len(labels) for labels in labellings])
    states = np.full((last.max() + 1, batch), classes - 1)
    for column, labels in zip(states.T, labellings):
        column[1 : 2 * len(labels) : 2] = labels
    time, place, row = np.ogrid[:steps, : len(states), :batch]
    emitted = logs[time, row, states]

    # What comes after a state is what comes before it when both time and the labels run backwards.
    backwards = np.maximum(lengths - 1 - time, 0), np.maximum(last - place, 0), row
    both_states = np.concatenate([states, states[backwards[1:]][0]], 1)
    both = _reached(np.concatenate([emitted, emitted[backwards]], 2), both_states, classes - 1, merge)
    before, after = np.split(both, 2, 2)
    through = np.where((place <= last) & (time < lengths), before + emitted + after[backwards], -np.inf)

    total = np.logaddexp.reduce(through[0])
    visits = np.exp(through - np.where(total > -np.inf, total, np.inf))
    used = np.bincount(((time * batch + row) * classes + states).ravel(), visits.ravel(), logs.size)
    return -total, np.where((time < lengths).transpose(0, 2, 1), np.exp(logs) - used.reshape(logs.shape), 0)


@CTCLoss.shape_rule
def _ctc_loss_shape(inputs: Tensor, indices: Tensor, values: Tensor, lengths: Tensor) -> tuple[Dims, Dims]:
    dims.merge(indices.dims, (dims.size(dims.with_rank(values.dims, 1), 0), None))
    shape = dims.merge(inputs.dims, (None, dims.size(dims.with_rank(lengths.dims, 1), 0), None))
    return (dims.size(shape, 1),), shape


@CTCLoss.gradient
def _ctc_loss_gradient(op: Operation, grad: Tensor, _: Any) -> tuple[Tensor | None, ...]:
    slopes = core.PreventGradient(op.outputs[1], "the CTC loss has no second derivative")
    return shaping.expand_dims(grad, -1) * slopes, None, None, None


def ctc_loss_v2(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`ctc_loss` with any class as the blank. For dense, padded labels that is by default class 0.

    `unique` only speeds up TensorFlow's own algorithm, and is not needed.
    """
    require(
        blank_index is not None or not isinstance(labels, SparseTensor), "sparse labels need a blank_index"
    )
    with name_scope(name, "ctc_loss_dense", [logits, logit_length]):
        logits = convert_to_tensor(logits, name="logits")
        classes = dims.size(logits.dims, 2) or shaping.shape(logits)[2]
        lengths, is_dense = casts.cast(logit_length, dtypes.int32), not isinstance(labels, SparseTensor)
        logits = logits if logits_time_major else shaping.transpose(logits, [1, 0, 2])
        if is_dense:
            labels = _as_sparse(
                casts.cast(labels, dtypes.int32), casts.cast(label_length, dtypes.int32), classes
            )
        blank = (blank_index or 0) % classes
        logits = joining.concat(
            [logits[..., :blank], logits[..., blank + 1 :], logits[..., blank : blank + 1]], 2
        )
        values = labels.values - casts.cast(labels.values >= blank, labels.values.dtype)
        labels = SparseTensor(labels.indices, values, labels.dense_shape)
        loss = ctc_loss(labels, logits, lengths)
        return loss + _padding_term(logits, lengths) if is_dense else loss


def _padding_term(logits: Tensor, lengths: Tensor) -> Tensor:
    """Zeros whose gradient is the softmax of each step past a row's end, as 1.15's is for dense labels."""
    is_step = shaping.transpose(filling.sequence_mask(lengths, shaping.shape(logits)[0]))
    totals = searching.where_v2(
        is_step, filling.zeros([], logits.dtype), reductions.reduce_logsumexp(logits, 2)
    )
    return reductions.reduce_sum(totals - core.stop_gradient(totals), 0)


def _as_sparse(labels: Tensor, lengths: Tensor, filler: Any) -> SparseTensor:
    """CTCLoss wants an entry in every row, so an empty one gets the `filler`."""
    labels = padding.pad(labels, [[0, 0], [0, 1]])
    width = shaping.shape(labels)[1]
    labels = searching.where_v2(filling.sequence_mask(lengths, width), labels, filler)
    indices = searching.where(filling.sequence_mask(arithmetic.maximum(lengths, 1), width))
    return SparseTensor(
        indices, gathering.gather_nd(labels, indices), shaping.shape(labels, out_type=dtypes.int64)
    )


def collapse_repeated(
    labels: TensorLike, seq_length: TensorLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Each row of labels with its runs merged into one, padded with zeros, and the new lengths."""
    with name_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        labels = convert_to_tensor(labels, name="labels")
        lengths = convert_to_tensor(seq_length, name="seq_length")
        starts = padding.pad(
            logic.not_equal(labels[:, 1:], labels[:, :-1]), [[0, 0], [1, 0]], constant_values=True
        )
        starts &= filling.sequence_mask(lengths, shaping.shape(labels)[1])
        counts = reductions.reduce_sum(casts.cast(starts, dtypes.int32), 1)
        places = filling.sequence_mask(counts)
        shape = shaping.shape(places, out_type=dtypes.int64)
        merged = scattering.scatter_nd(searching.where(places), gathering.boolean_mask(labels, starts), shape)
        return merged, casts.cast(counts, lengths.dtype)


def ctc_unique_labels(labels: TensorLike, name: str | None = None) -> list[Tensor]:
    """Each row's distinct labels, padded with zeros, and the place of each label among them."""

    def distinct(row: Tensor) -> list[Tensor]:
        found, places = searching.unique(row)
        padded = padding.pad(found, [[0, shaping.size(row) - shaping.size(found)]])
        return [casts.cast(padded, dtypes.int64), places]

    with name_scope(name, "ctc_unique_labels", [labels]):
        return map_fn(distinct, convert_to_tensor(labels, name="labels"), [dtypes.int64, dtypes.int32])
