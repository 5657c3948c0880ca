"""From the logits of a network that was trained with the CTC loss to the labels that it means."""

from __future__ import annotations

import heapq
import itertools
import math
import operator
from typing import Any

import numpy as np

from tensorglass.graph import dims, errors
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, T, int32, int64, top_paths
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.nn.ctc_loss import LOGITS, log_probabilities
from tensorglass.ops.sparse import coordinates

_OUTPUTS = "decoded_indices decoded_values decoded_shape log_probability"

# For each prefix, the log-chances of its alignments that end in a blank, and of those that end in a label.
# A prefix is a string with a character for each label, since Python remembers the hash of a string.
Beam = dict[str, tuple[float, float]]


def _check_lengths(inputs: np.ndarray, lengths: np.ndarray) -> None:
    require(inputs.ndim == 3 and len(inputs) > 0, "the logits must have rank 3, and at least one step")
    require(lengths.ndim == 1, "sequence_length must be a vector")
    if len(lengths) != inputs.shape[1] or (lengths > len(inputs)).any():
        raise errors.FailedPreconditionError.because(
            f"the lengths {lengths} do not fit logits of {inputs.shape}"
        )


def _batch_size(inputs: Tensor, lengths: Tensor) -> int | None:
    return dims.size(dims.merge(lengths.dims, (dims.size(dims.with_rank(inputs.dims, 3), 1),)), 0)


def ctc_greedy_decoder(
    inputs: TensorLike, sequence_length: TensorLike, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The labels of the likeliest alignment, in a list of one, and minus the sum of its logits."""
    *parts, scores = CTCGreedyDecoder(inputs, sequence_length, merge_repeated)
    return [SparseTensor(*parts)], scores


@op(T=LOGITS, outputs=_OUTPUTS)
def CTCGreedyDecoder(
    inputs: Array[T], sequence_length: Array[int32], *, merge_repeated: bool = False
) -> tuple[Array[int64], Array[int64], Array[int64], Array[T]]:
    """The best class at each time, without the blanks."""
    _check_lengths(inputs, sequence_length)
    best, is_step = inputs.argmax(2), np.arange(len(inputs))[:, None] < sequence_length
    scores = -np.take_along_axis(inputs, best[..., None], 2).sum(0, where=is_step[..., None])
    is_kept = is_step & (best != inputs.shape[2] - 1)
    if merge_repeated:
        is_kept[1:] &= best[1:] != best[:-1]
    lengths = is_kept.sum(0)
    return coordinates.of_rows(lengths), best.T[is_kept.T], [len(lengths), lengths.max(initial=0)], scores


@CTCGreedyDecoder.shape_rule
def _greedy_shape(inputs: Tensor, lengths: Tensor) -> tuple[Dims, ...]:
    return *coordinates.part_dims(2), (_batch_size(inputs, lengths), 1)


def ctc_beam_search_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest labellings, and their log-probabilities. `merge_repeated` also merges doubled labels."""
    *parts, scores = CTCBeamSearchDecoder(inputs, sequence_length, beam_width, top_paths, merge_repeated)
    return list(map(SparseTensor, *parts)), scores


def ctc_beam_search_decoder_v2(
    inputs: TensorLike, sequence_length: TensorLike, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest labellings, and their log-probabilities."""
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, False)


@op(T=LOGITS, outputs=_OUTPUTS)
def CTCBeamSearchDecoder(
    inputs: Array[T],
    sequence_length: Array[int32],
    *,
    beam_width: int,
    top_paths: int,
    merge_repeated: bool = True,
) -> tuple[Arrays[int64, top_paths], Arrays[int64, top_paths], Arrays[int64, top_paths], Array[T]]:
    """Prefix search (Graves, 2008, section 7.5), keeping `beam_width` prefixes from one time to the next."""
    paths: list[list[list[int]]] = [[] for _ in range(top_paths)]
    scores = []
    _check_lengths(inputs, sequence_length)
    for row, length in enumerate(sequence_length):
        beam: Beam = {"": (0.0, -math.inf)}
        for logs in log_probabilities(inputs[: max(length, 0), row].astype(float)):
            beam = _advanced(beam, logs, beam_width)
        require(len(beam) >= top_paths, f"{top_paths} paths were asked for, but the beam holds {len(beam)}")
        for found, (total, prefix) in zip(paths, _ranked(beam)):
            labels = [label for label, _ in itertools.groupby(prefix)] if merge_repeated else prefix
            found.append(list(map(ord, labels)))
            scores.append(total)
    indices, values, shapes = map(list, zip(*[coordinates.from_rows(found, np.int64) for found in paths]))
    return indices, values, shapes, np.array(scores, inputs.dtype).reshape(-1, top_paths)


def _ranked(beam: Beam) -> list[tuple[float, str]]:
    totals = np.logaddexp(*zip(*beam.values())).tolist()
    return sorted(zip(totals, beam), key=operator.itemgetter(0), reverse=True)


def _advanced(old: Beam, logs: np.ndarray, width: int) -> Beam:
    """Every prefix either stays as it is or grows by a label, and the best `width` remain."""
    ranked, new, log_of = _ranked(old), {}, logs.item
    totals = {prefix: total for total, prefix in ranked}

    def open_to(prefix: str, label: str) -> float:
        """A label can only be doubled across a blank."""
        return old[prefix][0] if prefix[-1:] == label else totals[prefix]

    for prefix, (_, in_label) in old.items():
        if prefix and prefix[:-1] in old:
            in_label = float(np.logaddexp(in_label, open_to(prefix[:-1], prefix[-1])))
        new[prefix] = totals[prefix] + log_of(-1), in_label + log_of(ord(prefix[-1])) if prefix else -math.inf
    worst_first = _ranked(new)[::-1]
    heapq.heapify(worst_first)
    bar = worst_first[0][0] if len(new) == width else -math.inf
    labels = [
        (chr(label), log_of(label)) for label in np.flatnonzero(ranked[0][0] + logs[:-1] > bar).tolist()
    ]
    best_log = max((log for _, log in labels), default=-math.inf)
    turns: dict[str, int] = {}  # In which each prefix grew,
    evicted: dict[str, int] = {}  # and in which it left the beam.
    for turn, (total, prefix) in enumerate(ranked):
        if total + best_log <= bar:
            break
        # As in TensorFlow, a prefix that is out of the beam by its parent's turn does not grow.
        if evicted.get(prefix, turn) <= turns.get(prefix[:-1], -1):
            continue
        turns[prefix] = turn
        for label, log in labels:
            if total + log <= bar or (score := open_to(prefix, label) + log) <= bar or prefix + label in new:
                continue
            new[longer := prefix + label] = -math.inf, score
            heapq.heappush(worst_first, (score, longer))
            if len(new) > width:
                worst = heapq.heappop(worst_first)[1]
                del new[worst]
                evicted.setdefault(worst, turn)
            if len(new) == width:
                bar = worst_first[0][0]
    return new


@CTCBeamSearchDecoder.shape_rule
def _beam_search_shape(inputs: Tensor, lengths: Tensor, *, top_paths: int) -> tuple[Any, ...]:
    return *([shape] * top_paths for shape in coordinates.part_dims(2)), (
        _batch_size(inputs, lengths),
        top_paths,
    )


not_differentiable(CTCGreedyDecoder, CTCBeamSearchDecoder)
