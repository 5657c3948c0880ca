"""Attention mechanisms: from a query, a weight for each step of a memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.api.layers.base import Layer
from tensorglass.api.layers.functional import Dense
from tensorglass.api.rnn.base import zeros_of_size
from tensorglass.api.variables import initializers
from tensorglass.api.variables.scopes import get_variable, variable_scope
from tensorglass.graph import dims, dtypes, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import control_dependencies, name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks
from tensorglass.ops.array import filling, joining, searching, shaping
from tensorglass.ops.math import arithmetic, matmul, reductions
from tensorglass.ops.math.transcendental import tanh
from tensorglass.ops.nn.softmax import softmax


def size_of(tensor: Tensor, axis: int) -> Any:
    """One size: a number if it is known, else a tensor."""
    return dims.size(tensor.dims, axis) or shaping.shape(tensor)[axis]


class AttentionMechanism:
    """Called with (query, state), it gives (alignments, next state)."""

    @property
    def alignments_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define alignments_size")

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")


def _prepare_memory(
    memory: Any, memory_sequence_length: TensorLike = None, check_inner_dims_defined: bool = True
) -> Any:
    """The memory, [batch, time, ...], with zeros beyond each row's length."""
    memory = nest.map_structure(lambda part: convert_to_tensor(part, name="memory"), memory)
    lengths = memory_sequence_length
    if lengths is not None:
        lengths = convert_to_tensor(lengths, name="memory_sequence_length")
    for part in nest.flatten(memory):
        if check_inner_dims_defined and not part.shape[2:].is_fully_defined():
            raise ValueError(f"all sizes of the memory {part} but the batch's and the time's must be known")
    if lengths is None:
        return memory
    first = nest.flatten(memory)[0]
    mask = filling.sequence_mask(lengths, shaping.shape(first)[1], first.dtype)

    def masked(part: Tensor) -> Tensor:
        rank = shaping.rank(part) if part.dims is None else len(part.dims)
        ones = filling.ones(rank - 2, dtypes.int32)
        return part * shaping.reshape(mask, joining.concat([shaping.shape(mask), ones], 0))

    return nest.map_structure(masked, memory)


def _masked_score(score: Tensor, lengths: TensorLike, value: Any) -> Tensor:
    if lengths is None:
        return score
    with control_dependencies([checks.assert_positive(lengths, message="a row of the memory is empty")]):
        mask = filling.sequence_mask(lengths, shaping.shape(score)[1])
    return searching.where(mask, score, value * filling.ones_like(score))


class _BaseAttentionMechanism(AttentionMechanism):
    """Holds the masked memory (`values`) and its projection (`keys`). Programs subclass it by this name."""

    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Callable[[Tensor, Tensor], Tensor],
        memory_sequence_length: TensorLike = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Callable[[Tensor, Tensor], Any] | None = None,
        name: str | None = None,
    ) -> None:
        if not all(layer is None or isinstance(layer, Layer) for layer in (query_layer, memory_layer)):
            raise TypeError("query_layer and memory_layer must be Layers")
        if not callable(probability_fn):
            raise TypeError(f"probability_fn must be a function, not {probability_fn!r}")
        self._query_layer, self._memory_layer, self.dtype = query_layer, memory_layer, memory_layer.dtype
        floor = (
            dtypes.as_dtype(self.dtype).as_numpy_dtype(-np.inf)
            if score_mask_value is None
            else score_mask_value
        )
        self._probability_fn = lambda score, previous: probability_fn(
            _masked_score(score, memory_sequence_length, floor), previous
        )
        with name_scope(name, "BaseAttentionMechanismInit", nest.flatten(memory)):
            self._values = _prepare_memory(memory, memory_sequence_length, check_inner_dims_defined)
            self._keys = memory_layer(self._values)
            if custom_key_value_fn is not None:
                self._keys, self._values = custom_key_value_fn(self._keys, self._values)
            self._batch_size, self._alignments_size = size_of(self._keys, 0), size_of(self._keys, 1)

    memory_layer = property(lambda self: self._memory_layer)
    query_layer = property(lambda self: self._query_layer)
    values = property(lambda self: self._values)
    keys = property(lambda self: self._keys)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = property(lambda self: self._alignments_size)
    state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size: TensorLike, dtype: Any) -> Tensor:
        """The alignments before the first step."""
        return zeros_of_size(self._alignments_size, batch_size, dtype)

    def initial_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        """The mechanism's own state before the first step."""
        return self.initial_alignments(batch_size, dtype)


def projection(units: int, name: str, dtype: Any) -> Any:
    return Dense(units, name=name, use_bias=False, dtype=dtype or dtypes.float32)


def _ignoring_previous(probability_fn: Callable[[Tensor], Tensor] | None) -> Callable[..., Tensor]:
    return lambda score, previous: (probability_fn or softmax)(score)


def hardmax(logits: TensorLike, name: str | None = None) -> Tensor:
    """One at the first greatest element of the last axis, and zero elsewhere."""
    with name_scope(name, "Hardmax", [logits]):
        logits = convert_to_tensor(logits, name="logits")
        depth = size_of(logits, -1)
        return filling.one_hot(reductions.argmax(logits, -1), depth, dtype=logits.dtype)


# Multiplicative and additive scores


def _luong_score(query: Tensor, keys: Tensor, scale: Tensor | None) -> Tensor:
    if query.shape[-1] != keys.shape[-1]:
        raise ValueError(f"num_units must be the depth of the query {query}, but the keys are {keys}")
    score = shaping.squeeze(matmul.matmul(shaping.expand_dims(query, 1), keys, transpose_b=True), [1])
    return score if scale is None else scale * score


def _bahdanau_score(
    processed_query: Tensor, keys: Tensor, attention_v: Any, attention_g: Any = None, attention_b: Any = None
) -> Tensor:
    query = shaping.expand_dims(processed_query, 1)
    if attention_g is None or attention_b is None:
        return reductions.reduce_sum(attention_v * tanh(keys + query), [2])
    scaled = attention_g * attention_v
    v = scaled * arithmetic.rsqrt(reductions.reduce_sum(arithmetic.square(attention_v)))
    return reductions.reduce_sum(v * tanh(keys + query + attention_b), [2])


def luong(mechanism: Any, query: Tensor) -> Tensor:
    scale = None
    if mechanism._scale:
        scale = get_variable("attention_g", (), query.dtype, initializers.Ones)
    return _luong_score(query, mechanism._keys, scale)


def bahdanau(mechanism: Any, query: Tensor) -> Tensor:
    """With `normalize`, v is weight-normalised (Salimans and Kingma, 2016)."""
    units, dtype, query = mechanism._num_units, query.dtype, mechanism.query_layer(query)
    weights = [get_variable("attention_v", [units], dtype)]
    if mechanism._normalize:
        weights.append(get_variable("attention_g", (), dtype, initializers.Constant(math.sqrt(1 / units))))
        weights.append(get_variable("attention_b", [units], dtype, initializers.Zeros()))
    return _bahdanau_score(query, mechanism._keys, *weights)


class LuongAttention(_BaseAttentionMechanism):
    """The score is the product of the query and a key (Luong et al., 2015)."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: TensorLike = None,
        scale: bool = False,
        probability_fn: Callable[[Tensor], Tensor] | None = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Callable[[Tensor, Tensor], Any] | None = None,
        name: str = "LuongAttention",
    ) -> None:
        layer = projection(num_units, "memory_layer", dtype)
        probabilities = _ignoring_previous(probability_fn)
        super().__init__(
            None,
            memory,
            probabilities,
            memory_sequence_length,
            layer,
            True,
            score_mask_value,
            custom_key_value_fn,
            name,
        )
        self._num_units, self._scale, self._name = num_units, scale, name

    def __call__(self, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        with variable_scope(None, "luong_attention", [query]):
            score = luong(self, query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class BahdanauAttention(_BaseAttentionMechanism):
    """The score is v · tanh(key + projected query) (Bahdanau et al., 2015)."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: TensorLike = None,
        normalize: bool = False,
        probability_fn: Callable[[Tensor], Tensor] | None = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Callable[[Tensor, Tensor], Any] | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        queries, keys = (projection(num_units, one, dtype) for one in ("query_layer", "memory_layer"))
        probabilities = _ignoring_previous(probability_fn)
        super().__init__(
            queries,
            memory,
            probabilities,
            memory_sequence_length,
            keys,
            True,
            score_mask_value,
            custom_key_value_fn,
            name,
        )
        self._num_units, self._normalize, self._name = num_units, normalize, name

    def __call__(self, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        with variable_scope(None, "bahdanau_attention", [query]):
            score = bahdanau(self, query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments
