"""Helpers: what a BasicDecoder picks from each output, and what it feeds the cell next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.api.seq2seq.samplers import categorical_sample
from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.control.cond import cond
from tensorglass.ops.math import logic, reductions
from tensorglass.ops.nn.embeddings import embedding_lookup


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
