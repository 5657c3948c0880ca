"""Additive attention in plain variables, and the cell that applies it to its own outputs."""

from __future__ import annotations

from typing import Any

from tensorglass.api.rnn.base import RNNCell, check_cell
from tensorglass.api.rnn.variants import linear
from tensorglass.api.variables import scopes
from tensorglass.graph import nest
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.math import matmul, reductions
from tensorglass.ops.math.transcendental import tanh
from tensorglass.ops.nn import softmax


class AttentionCellWrapper(RNNCell):
    """A cell that attends to its own last `attn_length` outputs (Cheng et al., 2016)."""

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        check_cell(cell)
        if attn_length < 1 or (nest.is_nested(cell.state_size) and not state_is_tuple):
            raise ValueError("attn_length must be positive, and a nested state needs state_is_tuple=True")
        self._cell, self._length, self._size = cell, attn_length, attn_size or cell.output_size
        self._key_size = attn_vec_size or self._size
        self._input_size = input_size
        self._state_is_tuple = state_is_tuple

    @property
    def _state_parts(self) -> tuple[Any, int, int]:
        return self._cell.state_size, self._size, self._size * self._length

    @property
    def state_size(self) -> Any:
        return self._state_parts if self._state_is_tuple else sum(self._state_parts)

    @property
    def output_size(self) -> int:
        return self._size

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        inner, context, window = (
            state if self._state_is_tuple else joining.split(state, list(self._state_parts), 1)
        )
        window = shaping.reshape(window, [-1, self._length, self._size])
        output, inner = self._cell(linear([inputs, context], self._input_size or inputs.shape[1]), inner)
        with scopes.variable_scope("attention"):
            keys = attention_keys(window, "attn_w", self._key_size)
            weights = scopes.get_variable("attn_v", [self._key_size])
            context = attended(window, keys, weights, linear(nest.flatten(inner), self._key_size))
        with scopes.variable_scope("attn_output_projection"):
            output = linear([output, context], self._size)
        window = joining.concat([window[:, 1:], output[:, None]], 1)
        state = inner, context, shaping.reshape(window, [-1, self._length * self._size])
        return output, state if self._state_is_tuple else joining.concat(state, 1)


def attention_keys(memory: Tensor, name: str, size: int) -> Tensor:
    """Each step of `memory`, projected by a variable that is stored as a 1 by 1 convolution's filter."""
    return matmul.tensordot(memory, scopes.get_variable(name, [1, 1, memory.shape[2], size])[0, 0], 1)


def attended(memory: Tensor, keys: Tensor, weights: Any, query: Tensor) -> Tensor:
    """The steps of `memory`, averaged by how well their keys suit the query (Bahdanau et al., 2015)."""
    scores = reductions.reduce_sum(weights * tanh(keys + query[:, None]), 2)
    return reductions.reduce_sum(softmax.softmax(scores)[..., None] * memory, 1)
