"""Linear-chain conditional random fields (Lafferty et al., 2001).

A sequence of tags scores the sum of `inputs[row, step, tag]` and of `transition_params[tag, next tag]`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.api.rnn.base import RNNCell
from tensorglass.api.rnn.loops import dynamic_rnn
from tensorglass.api.seq2seq.attention import size_of
from tensorglass.api.variables.scopes import get_variable
from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, searching, shaping, slicing
from tensorglass.ops.control.cond import cond
from tensorglass.ops.math import arithmetic, casts, logic, reductions


def _by_length(inputs: Tensor, single: Callable[[], Any], longer: Callable[[], Any]) -> Any:
    """A loop cannot run over no steps, so sequences with no transition are a case of their own."""
    steps = dims.size(inputs.dims, 1)
    if steps is None:
        return cond(logic.equal(shaping.shape(inputs)[1], 1), single, longer)
    return single() if steps == 1 else longer()


def _zero_if_empty(scores: Tensor, lengths: TensorLike) -> Tensor:
    return searching.where(logic.less_equal(lengths, 0), filling.zeros_like(scores), scores)


def _present(lengths: TensorLike, tags: Tensor, dtype: Any) -> Tensor:
    return filling.sequence_mask(lengths, shaping.shape(tags)[1], dtype)


def crf_unary_score(tag_indices: TensorLike, sequence_lengths: TensorLike, inputs: TensorLike) -> Tensor:
    """Each row's sum of its tags' own scores."""
    inputs, tags = convert_to_tensor(inputs), casts.cast(tag_indices, dtypes.int32)
    shape = shaping.shape(inputs)
    starts = shaping.reshape(filling.range(shape[0] * shape[1]) * shape[2], shape[:2])
    scores = gathering.gather(shaping.reshape(inputs, [-1]), starts + tags)
    return reductions.reduce_sum(scores * _present(sequence_lengths, tags, scores.dtype), 1)


def crf_binary_score(tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: Any) -> Tensor:
    """Each row's sum of the scores of its transitions."""
    moves, tags = convert_to_tensor(transition_params), casts.cast(tag_indices, dtypes.int32)
    scores = gathering.gather(shaping.reshape(moves, [-1]), tags[:, :-1] * size_of(moves, 0) + tags[:, 1:])
    return reductions.reduce_sum(scores * _present(sequence_lengths, tags, scores.dtype)[:, 1:], 1)


def crf_sequence_score(
    inputs: TensorLike, tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: Any
) -> Tensor:
    """Each row's score for the given tags."""
    own = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return own + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def crf_multitag_sequence_score(
    inputs: TensorLike, tag_bitmap: TensorLike, sequence_lengths: TensorLike, transition_params: Any
) -> Tensor:
    """The log-sum-exp of the scores of all sequences whose tags are among those that `tag_bitmap` marks."""
    inputs = convert_to_tensor(inputs)
    allowed = searching.where(tag_bitmap, inputs, filling.zeros_like(inputs) - np.inf)
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def _transitions(lengths: TensorLike) -> Tensor:
    return arithmetic.maximum(convert_to_tensor(lengths) - 1, 0)


def crf_log_norm(inputs: TensorLike, sequence_lengths: TensorLike, transition_params: Any) -> Tensor:
    """The log-sum-exp of the scores of all sequences, by the forward algorithm."""
    scores = convert_to_tensor(inputs)
    first = scores[:, 0]

    def forward() -> Tensor:
        cell = CrfForwardRnnCell(transition_params)
        return dynamic_rnn(cell, scores[:, 1:], _transitions(sequence_lengths), first, scores.dtype)[1]

    last = _by_length(scores, lambda: first, forward)
    return _zero_if_empty(reductions.reduce_logsumexp(last, [1]), sequence_lengths)


def crf_log_likelihood(
    inputs: TensorLike, tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: Any = None
) -> tuple[Tensor, Any]:
    """Each row's log-probability of the given tags, and the transitions: a new variable unless given."""
    if transition_params is None:
        transition_params = get_variable("transitions", [convert_to_tensor(inputs).shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


class _TransitionCell(RNNCell):
    """The state is a score for each tag that the sequence so far may end in."""

    def __init__(self, transition_params: Any) -> None:
        super().__init__()
        self._transition_params = shaping.expand_dims(transition_params, 0)
        self._num_tags = self._transition_params.shape[1].value

    state_size = output_size = property(lambda self: self._num_tags)

    def _moves(self, state: TensorLike) -> Tensor:
        """[row, tag, next tag]."""
        return shaping.expand_dims(state, 2) + self._transition_params


class CrfForwardRnnCell(_TransitionCell):
    """One step of the forward algorithm."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        sums = inputs + reductions.reduce_logsumexp(self._moves(state), [1])
        return sums, sums


class CrfDecodeForwardRnnCell(_TransitionCell):
    """One step of Viterbi's algorithm. The output is the best tag to have come from."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        moves = self._moves(state)
        return reductions.argmax(moves, 1, output_type=dtypes.int32), inputs + reductions.reduce_max(
            moves, [1]
        )


class CrfDecodeBackwardRnnCell(RNNCell):
    """One step back along the best path. The state is its tag."""

    def __init__(self, num_tags: int) -> None:
        super().__init__()
        self._num_tags = num_tags

    state_size = output_size = property(lambda self: 1)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        tags = gathering.batch_gather(convert_to_tensor(inputs), convert_to_tensor(state))
        return tags, tags


def crf_decode(
    potentials: TensorLike, transition_params: Any, sequence_length: TensorLike
) -> tuple[Tensor, Tensor]:
    """Each row's best tags, and their score."""
    scores = convert_to_tensor(potentials)
    first = scores[:, 0]

    def best(last: Tensor) -> tuple[Tensor, Tensor]:
        tags = reductions.argmax(last, 1, output_type=dtypes.int32)
        return shaping.expand_dims(tags, 1), reductions.reduce_max(last, 1)

    def viterbi() -> tuple[Tensor, Tensor]:
        forward, lengths = CrfDecodeForwardRnnCell(transition_params), _transitions(sequence_length)
        origins, last = dynamic_rnn(forward, scores[:, 1:], lengths, first, dtypes.int32)
        end, score = best(last)
        origins = slicing.reverse_sequence(origins, lengths, 1)
        earlier, _ = dynamic_rnn(
            CrfDecodeBackwardRnnCell(forward.state_size), origins, lengths, end, dtypes.int32
        )
        backwards = joining.concat([end, shaping.squeeze(earlier, [2])], 1)
        return slicing.reverse_sequence(backwards, sequence_length, 1), score

    return _by_length(scores, lambda: best(first), viterbi)


def viterbi_decode(score: np.ndarray, transition_params: np.ndarray) -> tuple[list[Any], Any]:
    """`crf_decode` of one [time, tags] array, in NumPy."""
    best, origins = score[0], []
    for step in score[1:]:
        moves = best[:, None] + transition_params
        best = step + moves.max(0)
        origins.append(moves.argmax(0))
    path = [best.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return path[::-1], best.max()
