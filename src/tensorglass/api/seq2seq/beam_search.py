"""Beam search: keep the best few continuations of each row, and trace them back at the end."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from tensorglass.api.seq2seq.attention import size_of
from tensorglass.api.seq2seq.decoding import CellDecoder
from tensorglass.api.seq2seq.helpers import embedder, tokens
from tensorglass.api.seq2seq.wrapper import AttentionWrapperState
from tensorglass.graph import dtypes, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, searching, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.math.transcendental import log
from tensorglass.ops.nn.ranking import top_k
from tensorglass.ops.nn.softmax import log_softmax
from tensorglass.ops.recurrent import GatherTree


class BeamSearchDecoderState(NamedTuple):
    """Everything is [batch, beam, ...]."""

    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    """Each beam's score and newest token, and the beam of the step before that it continues."""

    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """Whole sequences, best first, and the steps that they were traced through."""

    predicted_ids: Any
    beam_search_decoder_output: BeamSearchDecoderOutput


def tile_batch(t: Any, multiplier: int, name: str | None = None) -> Any:
    """Repeat each row of some nested tensors: rows a, b become a, a, b, b."""

    def tiled(value: TensorLike) -> Tensor:
        tensor = convert_to_tensor(value, name="t")
        shape = shaping.shape(tensor)
        if not tensor.dims:
            raise ValueError(f"{tensor} must have a known rank of at least 1")
        rows, *others = tensor.dims
        copies = joining.tile(shaping.expand_dims(tensor, 1), [1, multiplier] + [1] * len(others))
        result = shaping.reshape(copies, joining.concat([[shape[0] * multiplier], shape[1:]], 0))
        result.set_shape([None if rows is None else rows * multiplier, *others])
        return result

    with name_scope(name, "tile_batch", [*nest.flatten(t), multiplier]):
        return nest.map_structure(tiled, t)


def _has_rank(value: Any, least: int) -> bool:
    """Counters and TensorArrays have no axis for the beams, and pass through unchanged."""
    if isinstance(value, TensorArray):
        return False
    if value.dims is None:
        raise ValueError(f"beam search must know the rank of {value}")
    return len(value.dims) >= least


def _from_beams(values: Any, beams: Tensor) -> Any:
    """values[b, beams[b, k], ...] for each row b and new beam k."""
    if not _has_rank(values, 2):
        return values
    shape = shaping.shape(values)
    rows = shaping.reshape(values, joining.concat([[shape[0] * shape[1]], shape[2:]], 0))
    picked = gathering.gather(rows, beams + shaping.expand_dims(filling.range(shape[0]) * shape[1], 1))
    picked.set_shape(beams.shape.concatenate(values.shape[2:]))
    return picked


def gather_tree_from_array(t: Tensor, parent_ids: Tensor, sequence_length: Tensor) -> Tensor:
    """Reorder [time, batch * beam, ...] or [time, batch, beam, ...] values to follow each final beam."""
    steps, batch_size, width = (size_of(parent_ids, axis) for axis in range(3))
    beams = filling.zeros_like(parent_ids) + filling.range(width)
    longest = casts.cast(reductions.reduce_max(sequence_length, 1), dtypes.int32)
    traced = GatherTree(beams, parent_ids, longest, width + 1)
    running = shaping.transpose(filling.sequence_mask(sequence_length, steps), [2, 0, 1])
    starts = shaping.reshape(filling.range(steps * batch_size) * width, [steps, batch_size, 1])
    rows = shaping.reshape(t, [steps * batch_size * width, -1])
    return shaping.reshape(
        gathering.gather(rows, starts + searching.where(running, traced, beams)), shaping.shape(t)
    )


def _attention_of(state: Any) -> Tensor | None:
    """The mean alignments of every mechanism in a cell's state, if there is any."""
    if isinstance(state, AttentionWrapperState):
        found = nest.flatten(state.alignments)
    else:
        found = [
            one for one in map(_attention_of, state if isinstance(state, tuple) else ()) if one is not None
        ]
    return functools.reduce(arithmetic.add, found) / len(found) if found else None


def _is_zero(weight: TensorLike) -> bool:
    return (constant_value(weight) if isinstance(weight, Tensor) else weight) == 0


class BeamSearchDecoder(CellDecoder):
    """The cell runs on batch * beam rows, so its state and any attention memory come from `tile_batch`.

    The two penalties are those of Wu et al., 2016.
    """

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: TensorLike,
        end_token: TensorLike,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: TensorLike = 0.0,
        coverage_penalty_weight: TensorLike = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        super().__init__(cell, output_layer)
        self._embedding_fn, self._beam_width = embedder(embedding), beam_width
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._reorder_tensor_arrays = reorder_tensor_arrays
        start_tokens = tokens(start_tokens, 1, "start_tokens")
        self._end_token = tokens(end_token, 0, "end_token")
        self._batch_size = shaping.size(start_tokens)
        self._initial_cell_state = nest.map_structure(self._split_batch_beams, initial_state)
        self._start_tokens = joining.tile(shaping.expand_dims(start_tokens, 1), [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def tracks_own_finished(self) -> bool:
        return True

    @property
    def output_size(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(*[TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(
            nest.flatten(self._initial_cell_state)[0].dtype, dtypes.int32, dtypes.int32
        )

    def _regrouped(self, values: Any, old_axes: int, new_sizes: list[Any]) -> Any:
        if not _has_rank(values, old_axes):
            return values
        result = shaping.reshape(values, joining.concat([new_sizes, shaping.shape(values)[old_axes:]], 0))
        known = [constant_value(size) if isinstance(size, Tensor) else size for size in new_sizes]
        result.set_shape(TensorShape(known).concatenate(values.shape[old_axes:]))
        return result

    def _split_batch_beams(self, t: Any) -> Any:
        return self._regrouped(t, 1, [self._batch_size, self._beam_width])

    def _merge_batch_beams(self, t: Any) -> Any:
        known = constant_value(self._batch_size)
        return self._regrouped(t, 2, [(self._batch_size if known is None else int(known)) * self._beam_width])

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        """Only the first beam is alive, or all would pick the same tokens."""
        dtype, first = self.output_dtype.scores, filling.zeros([self._batch_size], dtypes.int32)
        finished = filling.one_hot(first, self._beam_width, False, True, dtype=dtypes.bool)
        log_probs = filling.one_hot(first, self._beam_width, 0.0, -np.inf, dtype=dtype)
        lengths = filling.zeros([self._batch_size, self._beam_width], dtypes.int64)
        covered: Any = ()
        if not _is_zero(self._coverage_penalty_weight):
            if (attention := _attention_of(self._initial_cell_state)) is None:
                raise ValueError("a coverage penalty needs a cell with attention")
            covered = filling.zeros_like(attention)
        state = BeamSearchDecoderState(self._initial_cell_state, log_probs, finished, lengths, covered)
        return finished, self._start_inputs, state

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, ...]:
        with name_scope(name, "BeamSearchDecoderStep", (time, inputs, state)):
            outputs, cell_state = self._cell(
                *nest.map_structure(self._merge_batch_beams, (inputs, state.cell_state))
            )
            outputs, cell_state = nest.map_structure(self._split_batch_beams, (outputs, cell_state))
            outputs, state = self._extend(self._projected(outputs), state._replace(cell_state=cell_state))
            inputs = cond(
                reductions.reduce_all(state.finished),
                lambda: self._start_inputs,
                lambda: self._embedding_fn(outputs.predicted_ids),
            )
        return outputs, state, inputs, state.finished

    def _extend(self, logits: Tensor, state: Any) -> tuple[BeamSearchDecoderOutput, BeamSearchDecoderState]:
        """Score every beam with every token after it, and keep the best."""
        classes, running = size_of(logits, -1), ~state.finished
        totals = shaping.expand_dims(state.log_probs, 2) + self._log_probs(logits, state.finished, classes)
        covered = state.accumulated_attention_probs
        if isinstance(covered, Tensor):
            covered += _attention_of(state.cell_state) * _per_beam(running, covered.dtype)
        scores = self._penalized(totals, state, covered, classes)
        scores, best = top_k(shaping.reshape(scores, [self._batch_size, -1]), self._beam_width)
        for tensor in scores, best:
            tensor.set_shape(state.log_probs.shape)
        ids, parents = best % classes, best // classes
        lengths = state.lengths + casts.cast(running, dtypes.int64)
        state = state._replace(log_probs=(), lengths=lengths, accumulated_attention_probs=covered)
        state = nest.map_structure(lambda values: _from_beams(values, parents), state)
        return BeamSearchDecoderOutput(scores, ids, parents), state._replace(
            log_probs=_from_beams(shaping.reshape(totals, [self._batch_size, -1]), best),
            finished=state.finished | logic.equal(ids, self._end_token),
        )

    def _log_probs(self, logits: Tensor, finished: Tensor, classes: Any) -> Tensor:
        """A finished beam can only repeat the end token, which costs it nothing."""
        ending = filling.one_hot(self._end_token, classes, 0.0, logits.dtype.min, dtype=logits.dtype)
        return searching.where_v2(shaping.expand_dims(finished, 2), ending, log_softmax(logits))

    def _penalized(self, scores: Tensor, state: Any, covered: Any, classes: Any) -> Tensor:
        dtype = scores.dtype
        if not _is_zero(self._length_penalty_weight):
            added = filling.one_hot(self._end_token, classes, 0.0, 1.0, dtype=dtype)
            lengths = _per_beam(state.lengths, dtype) + added * _per_beam(~state.finished, dtype)
            weight = convert_to_tensor(self._length_penalty_weight, dtype, "length_penalty_weight")
            scores /= (5.0 + lengths) ** weight / 6.0**weight
        if isinstance(covered, Tensor):
            # Padding is never attended to, and must not count as missed.
            covered = searching.where(logic.equal(covered, 0.0), filling.ones_like(covered), covered)
            missed = reductions.reduce_sum(log(arithmetic.minimum(covered, 1.0)), 2, keepdims=True)
            scores += missed * _per_beam(state.finished, dtype) * self._coverage_penalty_weight
        return scores

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        longest = casts.cast(reductions.reduce_max(final_state.lengths, 1), dtypes.int32)
        ids = GatherTree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)

        def reordered(part: Any) -> Any:
            if not isinstance(part, TensorArray) or not self._has_beams(part.element_shape):
                return part
            return gather_tree_from_array(part.stack(), outputs.parent_ids, final_state.lengths)

        if self._reorder_tensor_arrays:
            final_state = final_state._replace(
                cell_state=nest.map_structure(reordered, final_state.cell_state)
            )
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state

    def _has_beams(self, shape: TensorShape) -> bool:
        """Whether a TensorArray of such elements is reordered, and so becomes a tensor.

        Programs depend on which they get, and 1.15 leaves one alone if it knows the first two sizes.
        """
        if not shape.ndims:
            return False
        rows, (first, *others) = constant_value(self._batch_size), shape.as_list()
        if rows is None or first is None:
            return True
        second = others[0] if others else None
        return first == rows * self._beam_width and (second is None or second == self._beam_width == 1)


def _per_beam(values: Tensor, dtype: Any) -> Tensor:
    return shaping.expand_dims(casts.cast(values, dtype), 2)
