"""Attention over a sequence. The inputs are [query, value], or [query, value, key]."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.math import casts, matmul, reductions, scans, transcendental
from tensorglass.ops.nn import softmax

_EXCLUDED = 1e9  # taken off a score, so that its weight is nothing


class Attention(ConfiguredLayer):
    """Weighs the values by the dot products of queries and keys (Luong et al., 2015)."""

    supports_masking = True

    def __init__(self, use_scale: bool = False, causal: bool = False, **kwargs: Any) -> None:
        self._configure(locals())

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", (), initializer="ones") if self.use_scale else None
        self.built = True

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        scores = matmul.matmul(query, key, transpose_b=True)
        return scores if self.scale is None else scores * self.scale

    def call(self, inputs: Any, mask: Any = None) -> Tensor:
        if not isinstance(inputs, list) or len(inputs) not in (2, 3):
            raise ValueError(f"layer {self.name} takes [query, value] or [query, value, key]")
        scores, (query_mask, value_mask) = self._scores(inputs[0], inputs[-1]), (mask or [None, None])[:2]
        if value_mask is not None:
            scores -= _EXCLUDED * casts.cast(~shaping.expand_dims(value_mask, -2), scores.dtype)
        if self.causal:
            ones = filling.ones_like(scores)
            scores -= _EXCLUDED * casts.cast(scans.cumsum(ones, -1) > scans.cumsum(ones, -2), scores.dtype)
        mixed = matmul.matmul(softmax.softmax(scores), inputs[1])
        return (
            mixed
            if query_mask is None
            else mixed * casts.cast(shaping.expand_dims(query_mask, -1), mixed.dtype)
        )

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask and mask[0]


class AdditiveAttention(Attention):
    """Weighs the values by the sums of tanh(query + key) (Bahdanau et al., 2015)."""

    def __init__(self, use_scale: bool = True, causal: bool = False, **kwargs: Any) -> None:
        self._configure(locals())

    def build(self, input_shape: Any) -> None:
        self.scale = (
            self.add_weight("scale", [specs.known_size(input_shape[1], -1)]) if self.use_scale else None
        )
        self.built = True

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        terms = transcendental.tanh(shaping.expand_dims(query, -2) + shaping.expand_dims(key, -3))
        return reductions.reduce_sum(terms if self.scale is None else self.scale * terms, -1)
