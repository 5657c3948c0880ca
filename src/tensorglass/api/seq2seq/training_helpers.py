"""The helpers for training, which feed the cell the true sequence, or a mix of that and its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.api.rnn.loops import transpose_batch_time
from tensorglass.api.seq2seq.helpers import Helper, embedder
from tensorglass.api.seq2seq.samplers import bernoulli_sample, categorical_sample
from tensorglass.graph import dims, dtypes, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, scattering, searching, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import casts, logic, reductions


def _time_major(inputs: Any, time_major: bool) -> Any:
    return inputs if time_major else nest.map_structure(transpose_batch_time, inputs)


def _steps(tensor: Tensor) -> TensorArray:
    return TensorArray(tensor.dtype, shaping.shape(tensor)[0], element_shape=tensor.shape[1:]).unstack(tensor)


def _read(arrays: Any, time: TensorLike) -> Any:
    return nest.map_structure(lambda array: array.read(time), arrays)


def _likeliest(outputs: Tensor) -> Tensor:
    return casts.cast(reductions.argmax(outputs, -1), dtypes.int32)


class TrainingHelper(Helper):
    """Feeds the true sequence, whatever the decoder predicts."""

    def __init__(
        self, inputs: Any, sequence_length: TensorLike, time_major: bool = False, name: str | None = None
    ) -> None:
        with name_scope(name, "TrainingHelper", [inputs, sequence_length]):
            self._inputs = convert_to_tensor(inputs, name="inputs")
            inputs = _time_major(self._inputs, time_major)
            self._input_tas = _steps(inputs)
            self._sequence_length = convert_to_tensor(sequence_length, name="sequence_length")
            if dims.rank(self._sequence_length.dims) != 1:
                raise ValueError(f"sequence_length must be a vector, not {self._sequence_length}")
            self._zero_inputs = filling.zeros_like(inputs[0, :])
            self._batch_size = shaping.size(sequence_length)

    @property
    def inputs(self) -> Tensor:
        return self._inputs

    @property
    def sequence_length(self) -> Tensor:
        return self._sequence_length

    def _inputs_at(self, time: TensorLike, finished: Tensor) -> Any:
        return cond(
            reductions.reduce_all(finished), lambda: self._zero_inputs, lambda: _read(self._input_tas, time)
        )

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        with name_scope(name, "TrainingHelperInitialize"):
            finished = logic.equal(0, self._sequence_length)
            return finished, self._inputs_at(0, finished)

    def sample(self, time: Tensor, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        with name_scope(name, "TrainingHelperSample"):
            return _likeliest(outputs)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        with name_scope(name, "TrainingHelperNextInputs"):
            following = time + 1
            finished = following >= self._sequence_length
            return finished, self._inputs_at(following, finished), state


def _probability(value: TensorLike) -> Tensor:
    tensor = convert_to_tensor(value, name="sampling_probability")
    if dims.rank(tensor.dims) not in (0, 1):
        raise ValueError(f"sampling_probability must be a scalar or a vector, not {tensor}")
    return tensor


def _rows_where(condition: Tensor) -> Tensor:
    return casts.cast(searching.where(condition), dtypes.int32)


def _interleaved(rows: Tensor, values: Tensor, other_rows: Tensor, others: Tensor, model: Tensor) -> Tensor:
    shape = shaping.shape(model)
    return scattering.scatter_nd(rows, values, shape) + scattering.scatter_nd(other_rows, others, shape)


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Scheduled sampling (Bengio et al., 2015): some rows get the embedding of a token drawn from the output.

    The sample is -1 in the rows that get the true input.
    """

    def __init__(
        self,
        inputs: Any,
        sequence_length: TensorLike,
        embedding: Any,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        with name_scope(name, "ScheduledEmbeddingSamplingWrapper", [sampling_probability]):
            self._embedding_fn = embedder(embedding)
            self._sampling_probability = _probability(sampling_probability)
            self._seed, self._scheduling_seed = seed, scheduling_seed
            super().__init__(inputs, sequence_length, time_major, name)

    def sample(self, time: Tensor, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        with name_scope(name, "ScheduledEmbeddingTrainingHelperSample"):
            chosen = bernoulli_sample(
                self._sampling_probability, None, dtypes.bool, self.batch_size, self._scheduling_seed
            )
            drawn = categorical_sample(outputs, seed=self._seed)
            return searching.where(chosen, drawn, filling.fill([self.batch_size], -1))

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        with name_scope(name, "ScheduledEmbeddingTrainingHelperNextInputs"):
            finished, truth, state = super().next_inputs(time, outputs, state, sample_ids, name)

            def mixed() -> Tensor:
                sampled, kept = _rows_where(sample_ids > -1), _rows_where(sample_ids <= -1)
                ids, true_rows = gathering.gather_nd(sample_ids, sampled), gathering.gather_nd(truth, kept)
                return _interleaved(sampled, self._embedding_fn(ids), kept, true_rows, truth)

            return finished, cond(reductions.reduce_all(finished), lambda: truth, mixed), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """Scheduled sampling in which some rows get the output itself. The sample says which rows do."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: TensorLike,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[Tensor], Tensor] | None = None,
        auxiliary_inputs: Any = None,
        name: str | None = None,
    ) -> None:
        with name_scope(
            name, "ScheduledOutputTrainingHelper", [inputs, auxiliary_inputs, sampling_probability]
        ):
            self._sampling_probability = _probability(sampling_probability)
            self._seed, self._next_inputs_fn = seed, next_inputs_fn
            self._auxiliary_input_tas = None
            if auxiliary_inputs is not None:
                inputs = convert_to_tensor(inputs, name="inputs")
                auxiliary = convert_to_tensor(auxiliary_inputs, name="auxiliary_inputs")
                inputs = joining.concat([inputs, auxiliary], -1)
                self._auxiliary_input_tas = _steps(_time_major(auxiliary, time_major))
            super().__init__(inputs, sequence_length, time_major, name)

    def sample(self, time: Tensor, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        with name_scope(name, "ScheduledOutputTrainingHelperSample"):
            return bernoulli_sample(self._sampling_probability, sample_shape=self.batch_size, seed=self._seed)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        with name_scope(name, "ScheduledOutputTrainingHelperNextInputs"):
            finished, truth, state = super().next_inputs(time, outputs, state, sample_ids, name)
            chosen = casts.cast(sample_ids, dtypes.bool)

            def with_auxiliary(values: Tensor, rows: Tensor | None = None) -> Tensor:
                if self._auxiliary_input_tas is None:
                    return values
                extra = self._auxiliary_input_tas.read(time + 1)
                return joining.concat(
                    [values, extra if rows is None else gathering.gather_nd(extra, rows)], -1
                )

            def mixed() -> Tensor:
                if self._next_inputs_fn is None:
                    return searching.where(chosen, with_auxiliary(outputs), truth)
                sampled, kept = _rows_where(chosen), _rows_where(~chosen)
                own, true_rows = gathering.gather_nd(outputs, sampled), gathering.gather_nd(truth, kept)
                own = with_auxiliary(self._next_inputs_fn(own), sampled)
                return _interleaved(sampled, own, kept, true_rows, truth)

            idle = logic.logical_or(reductions.reduce_all(finished), ~reductions.reduce_any(chosen))
            return finished, cond(idle, lambda: truth, mixed), state
