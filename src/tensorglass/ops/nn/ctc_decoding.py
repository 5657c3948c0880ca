"""From the logits of a network that was trained with the CTC loss to the labels that it means."""

from __future__ import annotations

import heapq
import itertools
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
Beam = dict[tuple[int, ...], tuple[float, float]]


def _rows(inputs: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    require(inputs.ndim == 3 and len(inputs) > 0, "the logits must have rank 3, and at least one step")
    require(lengths.ndim == 1, "sequence_length must be a vector")
    if len(lengths) != inputs.shape[1] or (lengths > len(inputs)).any():
        raise errors.FailedPreconditionError.because(
            f"the lengths {lengths} do not fit logits of {inputs.shape}"
        )
    return [inputs[: max(length, 0), row] for row, length in enumerate(lengths)]


def _merged(labels: Any, merge: bool) -> list[int]:
    return [label for label, _ in itertools.groupby(labels)] if merge else list(labels)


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
    rows, blank = _rows(inputs, sequence_length), inputs.shape[2] - 1
    labels = [[one for one in _merged(row.argmax(1), merge_repeated) if one != blank] for row in rows]
    scores = np.array([-row.max(1).sum() for row in rows], inputs.dtype)
    return *coordinates.from_rows(labels, np.int64), scores[:, None]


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
    for row in _rows(inputs, sequence_length):
        beam: Beam = {(): (0.0, -np.inf)}
        for logs in log_probabilities(row.astype(float)):
            beam = _advanced(beam, logs, beam_width)
        require(len(beam) >= top_paths, f"{top_paths} paths were asked for, but the beam holds {len(beam)}")
        for found, (total, prefix) in zip(paths, _ranked(beam)):
            found.append(_merged(prefix, merge_repeated))
            scores.append(total)
    indices, values, shapes = map(list, zip(*[coordinates.from_rows(found, np.int64) for found in paths]))
    return indices, values, shapes, np.array(scores, inputs.dtype).reshape(-1, top_paths)


def _ranked(beam: Beam) -> list[tuple[float, tuple[int, ...]]]:
    totals = np.logaddexp.reduce(list(beam.values()), 1).tolist()
    return sorted(zip(totals, beam), key=lambda entry: -entry[0])


def _advanced(old: Beam, logs: np.ndarray, width: int) -> Beam:
    """Every prefix either stays as it is or grows by a label, and the best `width` remain."""
    ranked, new = _ranked(old), {}
    totals = {prefix: total for total, prefix in ranked}

    def open_to(prefix: tuple[int, ...], label: int) -> float:
        """A label can only be doubled across a blank."""
        return old[prefix][0] if prefix[-1:] == (label,) else totals[prefix]

    for prefix, (_, in_label) in old.items():
        if prefix and prefix[:-1] in old:
            in_label = np.logaddexp(in_label, open_to(prefix[:-1], prefix[-1]))
        new[prefix] = totals[prefix] + logs[-1], in_label + logs[prefix[-1]] if prefix else -np.inf
    worst_first = _ranked(new)[::-1]
    heapq.heapify(worst_first)

    def bar() -> float:
        return worst_first[0][0] if len(new) == width else -np.inf

    evicted, abandoned = set(), set()
    for total, prefix in ranked:
        if prefix in abandoned or total <= bar():
            continue
        for label in np.flatnonzero(total + logs[:-1] > bar()).tolist():
            longer, score = (*prefix, label), open_to(prefix, label) + logs[label]
            if longer in new or score <= bar():
                continue
            if len(new) == width:
                worst = heapq.heappop(worst_first)[1]
                del new[worst]
                evicted.add(worst)
            new[longer] = -np.inf, score
            heapq.heappush(worst_first, (score, longer))
        # As in TensorFlow, a prefix that is out of the beam by its parent's turn does not grow.
        abandoned |= {one for one in evicted if one[:-1] == prefix and one}
    return new


@CTCBeamSearchDecoder.shape_rule
def _beam_search_shape(inputs: Tensor, lengths: Tensor, *, top_paths: int) -> tuple[Any, ...]:
    return *([shape] * top_paths for shape in coordinates.part_dims(2)), (
        _batch_size(inputs, lengths),
        top_paths,
    )


not_differentiable(CTCGreedyDecoder, CTCBeamSearchDecoder)
