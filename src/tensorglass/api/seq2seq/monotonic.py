"""Attention that only moves forwards through the memory (Raffel et al., 2017)."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.api.seq2seq.attention import _BaseAttentionMechanism, bahdanau, luong, projection, size_of
from tensorglass.api.variables.scopes import get_variable, variable_scope
from tensorglass.graph import dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control.higher_order import scan
from tensorglass.ops.math import casts, clipping, scans
from tensorglass.ops.math.transcendental import exp, log, sigmoid
from tensorglass.ops.random.sampling import random_normal


def safe_cumprod(x: TensorLike, *args: Any, **kwargs: Any) -> Tensor:
    """`cumprod` of probabilities, as a sum of logarithms, so that its gradient is finite at zero."""
    with name_scope(None, "SafeCumprod", [x]):
        x = convert_to_tensor(x, name="x")
        tiny = np.finfo(x.dtype.as_numpy_dtype).tiny
        return exp(scans.cumsum(log(clipping.clip_by_value(x, tiny, 1)), *args, **kwargs))


def monotonic_attention(p_choose_i: TensorLike, previous_attention: TensorLike, mode: str) -> Tensor:
    """The chance of stopping at each step, going on from the previous stop and stopping with `p_choose_i`.

    "recursive" is exact, "parallel" is its closed form, and "hard" is for chances that are all 0 or 1.
    """
    stop = convert_to_tensor(p_choose_i, name="p_choose_i")
    previous = convert_to_tensor(previous_attention, name="previous_attention")
    if mode == "recursive":
        batch_size = size_of(stop, 0)
        passed = joining.concat([filling.ones((batch_size, 1)), 1 - stop[:, :-1]], 1)
        reached = scan(
            lambda before, step: shaping.reshape(step[0] * before + step[1], (batch_size,)),
            [shaping.transpose(passed), shaping.transpose(previous)],
            filling.zeros((batch_size,)),
        )
        return stop * shaping.transpose(reached)
    if mode == "parallel":
        passed = safe_cumprod(1 - stop, axis=1, exclusive=True)
        return stop * passed * scans.cumsum(previous / clipping.clip_by_value(passed, 1e-10, 1.0), axis=1)
    if mode == "hard":
        stop *= scans.cumsum(previous, axis=1)
        return stop * scans.cumprod(1 - stop, axis=1, exclusive=True)
    raise ValueError(f"mode must be 'recursive', 'parallel' or 'hard', not {mode!r}")


def _monotonic_probability_fn(
    score: Tensor, previous_alignments: Tensor, sigmoid_noise: float, mode: str, seed: int | None = None
) -> Tensor:
    if sigmoid_noise > 0:
        score += sigmoid_noise * random_normal(shaping.shape(score), dtype=score.dtype, seed=seed)
    stop = casts.cast(score > 0, score.dtype) if mode == "hard" else sigmoid(score)
    return monotonic_attention(stop, previous_alignments, mode)


class _BaseMonotonicAttentionMechanism(_BaseAttentionMechanism):
    _score_bias_init: Any

    def initial_alignments(self, batch_size: TensorLike, dtype: Any) -> Tensor:
        """All of the weight is on the first step."""
        return filling.one_hot(filling.zeros((batch_size,), dtypes.int32), self._alignments_size, dtype=dtype)

    def _attend(self, scope: str, scoring: Callable[..., Tensor], query: Tensor, state: Tensor) -> Any:
        with variable_scope(None, scope, [query]):
            score = scoring(self, query)
            score += get_variable(
                "attention_score_bias", dtype=query.dtype, initializer=self._score_bias_init
            )
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class BahdanauMonotonicAttention(_BaseMonotonicAttentionMechanism):
    """Monotonic attention with the additive score."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: TensorLike = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        chances = functools.partial(
            _monotonic_probability_fn, sigmoid_noise=sigmoid_noise, mode=mode, seed=sigmoid_noise_seed
        )
        queries, keys = (projection(num_units, one, dtype) for one in ("query_layer", "memory_layer"))
        super().__init__(
            queries, memory, chances, memory_sequence_length, keys, True, score_mask_value, name=name
        )
        self._num_units, self._normalize, self._name = num_units, normalize, name
        self._score_bias_init = score_bias_init

    def __call__(self, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self._attend("bahdanau_monotonic_attention", bahdanau, query, state)


class LuongMonotonicAttention(_BaseMonotonicAttentionMechanism):
    """Monotonic attention with the multiplicative score."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: TensorLike = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        chances = functools.partial(
            _monotonic_probability_fn, sigmoid_noise=sigmoid_noise, mode=mode, seed=sigmoid_noise_seed
        )
        keys = projection(num_units, "memory_layer", dtype)
        super().__init__(
            None, memory, chances, memory_sequence_length, keys, True, score_mask_value, name=name
        )
        self._num_units, self._scale, self._name = num_units, scale, name
        self._score_bias_init = score_bias_init

    def __call__(self, query: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self._attend("luong_monotonic_attention", luong, query, state)
