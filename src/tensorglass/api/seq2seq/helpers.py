"""Helpers: what a BasicDecoder picks from each output, and what it feeds the cell next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.api.rnn.loops import transpose_batch_time
from tensorglass.graph import dims, dtypes, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, padding, scattering, searching, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import casts, logic, reductions
from tensorglass.ops.math.transcendental import sigmoid
from tensorglass.ops.nn.embeddings import embedding_lookup
from tensorglass.ops.random import sampling


class Helper:
    """A subclass gives the three methods below. By default a sample is each row's int32 class."""

    _batch_size: Any = None
    _sample_ids_shape = TensorShape([])
    _sample_ids_dtype = dtypes.int32

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        """(the rows that are finished already, the first inputs)."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Any:
        """What is picked from this step's outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define sample")

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        """(the rows that finish here, the next inputs, the next state)."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")

    @property
    def batch_size(self) -> Any:
        if self._batch_size is None:
            raise ValueError("the batch size is not known before `initialize`")
        return self._batch_size

    @property
    def sample_ids_shape(self) -> TensorShape:
        return self._sample_ids_shape

    @property
    def sample_ids_dtype(self) -> Any:
        return self._sample_ids_dtype


def embedder(embedding: Any) -> Callable[[Tensor], Tensor]:
    """A function from ids to vectors, given that or a table."""
    return embedding if callable(embedding) else lambda ids: embedding_lookup(embedding, ids)


def tokens(value: TensorLike, rank: int, name: str) -> Tensor:
    tensor = convert_to_tensor(value, dtypes.int32, name)
    if dims.rank(tensor.dims) != rank:
        raise ValueError(f"{name} must have rank {rank}, but its shape is {tensor.shape}")
    return tensor


def bernoulli_sample(
    probs: TensorLike = None,
    logits: TensorLike = None,
    dtype: Any = dtypes.int32,
    sample_shape: TensorLike = (),
    seed: int | None = None,
) -> Tensor:
    """Ones with probability `probs`, and otherwise zeros, shaped [*sample_shape, *probs.shape]."""
    probs = sigmoid(logits, name="probs") if probs is None else convert_to_tensor(probs, name="probs")
    own_shape = shaping.shape(probs)

    def draw(count: Tensor) -> Tensor:
        shape = joining.concat([[count], own_shape], 0)
        return casts.cast(
            logic.less(sampling.random_uniform(shape, dtype=probs.dtype, seed=seed), probs), dtype
        )

    return _shaped_samples(draw, sample_shape)


def categorical_sample(
    logits: TensorLike, dtype: Any = dtypes.int32, sample_shape: TensorLike = (), seed: int | None = None
) -> Tensor:
    """Classes drawn from the last axis of `logits`, shaped [*sample_shape, *logits.shape[:-1]]."""
    logits = convert_to_tensor(logits, name="logits")
    classes, leading = shaping.shape(logits)[-1], shaping.shape(logits)[:-1]

    def draw(count: Tensor) -> Tensor:
        rows = logits if dims.rank(logits.dims) == 2 else shaping.reshape(logits, [-1, classes])
        drawn = sampling.multinomial(
            rows, count, seed, output_dtype=dtypes.int64 if logits.dtype.size > 4 else dtypes.int32
        )
        return casts.cast(
            shaping.reshape(shaping.transpose(drawn), joining.concat([[count], leading], 0)), dtype
        )

    return _shaped_samples(draw, sample_shape)


def _shaped_samples(draw: Callable[[Tensor], Tensor], shape: TensorLike) -> Tensor:
    with name_scope(None, "call_sampler", [shape]):
        shape = convert_to_tensor(shape, dtypes.int32, "sample_shape")
        is_scalar = casts.cast(logic.equal(shaping.rank(shape), 0), dtypes.int32)
        shape = shaping.reshape(shape, padding.pad(shaping.shape(shape), [[is_scalar, 0]], constant_values=1))
        flat = draw(reductions.reduce_prod(shape))
        return shaping.reshape(flat, joining.concat([shape, shaping.shape(flat)[1:]], 0))


class CustomHelper(Helper):
    """A helper made of three functions."""

    def __init__(
        self,
        initialize_fn: Callable[..., Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape = TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or dtypes.int32

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        with name_scope(name, f"{type(self).__name__}Initialize"):
            finished, inputs = self._initialize_fn()
            if self._batch_size is None:
                self._batch_size = shaping.size(finished)
        return finished, inputs

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Any:
        with name_scope(name, f"{type(self).__name__}Sample"):
            return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        with name_scope(name, f"{type(self).__name__}NextInputs"):
            return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


# Training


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


# Inference


class GreedyEmbeddingHelper(Helper):
    """Feeds the embedding of the likeliest token, until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: TensorLike, end_token: TensorLike) -> None:
        self._embedding_fn = embedder(embedding)
        self._start_tokens = tokens(start_tokens, 1, "start_tokens")
        self._end_token = tokens(end_token, 0, "end_token")
        self._batch_size = shaping.size(start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return joining.tile([False], [self._batch_size]), self._start_inputs

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Any:
        return reductions.argmax(_logits(outputs), -1, output_type=dtypes.int32)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        finished = logic.equal(sample_ids, self._end_token)
        done = reductions.reduce_all(finished)
        return finished, cond(done, lambda: self._start_inputs, lambda: self._embedding_fn(sample_ids)), state


def _logits(outputs: Any) -> Tensor:
    if not isinstance(outputs, Tensor):
        raise TypeError(f"the cell's output must be one tensor, not {outputs!r}")
    return outputs


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds the embedding of a token drawn from the output."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: TensorLike,
        end_token: TensorLike,
        softmax_temperature: TensorLike = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Any:
        logits, temperature = _logits(outputs), self._softmax_temperature
        return categorical_sample(logits if temperature is None else logits / temperature, seed=self._seed)


class InferenceHelper(Helper):
    """Feeds `next_inputs_fn(sample_fn(outputs))`, until `end_fn` of the sample is true."""

    def __init__(
        self,
        sample_fn: Callable[[Any], Any],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: TensorLike,
        end_fn: Callable[[Any], Any],
        next_inputs_fn: Callable[[Any], Any] | None = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = TensorShape(sample_shape), sample_dtype
        self._batch_size = shaping.shape(start_inputs)[0]
        self._start_inputs = convert_to_tensor(start_inputs, name="start_inputs")

    def initialize(self, name: str | None = None) -> tuple[Any, Any]:
        return joining.tile([False], [self._batch_size]), self._start_inputs

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> tuple[Any, Any, Any]:
        inputs = sample_ids if self._next_inputs_fn is None else self._next_inputs_fn(sample_ids)
        return self._end_fn(sample_ids), inputs, state
