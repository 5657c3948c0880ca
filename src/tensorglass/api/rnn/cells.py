"""The standard cells: plain, GRU and LSTM."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import activations, initializers as named_initializers
from tensorglass.api.rnn.base import LayerRNNCell, LSTMStateTuple, input_depth
from tensorglass.api.variables import initializers, partitioned
from tensorglass.graph.conversion import constant
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import joining, slicing
from tensorglass.ops.math import clipping, matmul
from tensorglass.ops.math.arithmetic import add, multiply
from tensorglass.ops.math.transcendental import sigmoid, tanh
from tensorglass.ops.nn import bias


def affine(inputs: list[Tensor], kernel: Any, offsets: Any) -> Tensor:
    """`[inputs] @ kernel + offsets`, with the inputs side by side."""
    return bias.bias_add(matmul.matmul(joining.concat(inputs, 1), kernel), offsets)


class UnitsCell(LayerRNNCell):
    """A cell whose output and state both have `num_units` elements, unless a subclass says otherwise."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self._num_units = num_units
        self._activation = activations.get(activation) if activation else tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units

    def _add_bias(self, size: int, name: str = "bias", initializer: Any = None) -> Any:
        return self.add_weight(name, [size], initializer=initializer or initializers.Zeros())


class BasicRNNCell(UnitsCell):
    """`output = state = activation([inputs, state] @ kernel + bias)`."""

    def build(self, inputs_shape: TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [input_depth(inputs_shape) + units, units])
        self._bias = self._add_bias(units)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        output = self._activation(affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(UnitsCell):
    """The gated recurrent unit (Cho et al., 2014)."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer = named_initializers.get(kernel_initializer)
        self._bias_initializer = named_initializers.get(bias_initializer)

    def build(self, inputs_shape: TensorShape) -> None:
        units, fill = self._num_units, self._kernel_initializer
        rows = input_depth(inputs_shape) + units
        self._gate_kernel = self.add_weight("gates/kernel", [rows, 2 * units], initializer=fill)
        open_gates = self._bias_initializer or initializers.Constant(1.0)
        self._gate_bias = self._add_bias(2 * units, "gates/bias", open_gates)
        self._candidate_kernel = self.add_weight("candidate/kernel", [rows, units], initializer=fill)
        self._candidate_bias = self._add_bias(units, "candidate/bias", self._bias_initializer)
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        reset, update = joining.split(
            sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias)), 2, 1
        )
        candidate = self._activation(
            affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias)
        )
        output = update * state + (1 - update) * candidate
        return output, output


class MemoryCell(UnitsCell):
    """A cell whose state is a memory and the last output: as a pair, or side by side in one matrix."""

    _state_is_tuple = True
    _num_proj: int | None = None

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    def _unpacked(self, state: Any) -> Any:
        if self._state_is_tuple:
            return state
        c = slicing.slice(state, [0, 0], [-1, self._num_units])
        return c, slicing.slice(state, [0, self._num_units], [-1, self.output_size])

    def _result(self, c: Tensor, h: Tensor) -> tuple[Tensor, Any]:
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else joining.concat([c, h], 1)


class BasicLSTMCell(MemoryCell):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997). `forget_bias` makes it remember at first."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    def build(self, inputs_shape: TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [input_depth(inputs_shape) + units, 4 * units])
        self._bias = self._add_bias(4 * units)
        self.built = True

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        columns = constant(1)
        c, h = state if self._state_is_tuple else joining.split(state, 2, columns)
        admit, candidate, keep, emit = joining.split(
            affine([inputs, h], self._kernel, self._bias), 4, columns
        )
        kept = multiply(c, sigmoid(add(keep, constant(self._forget_bias, keep.dtype))))
        c = add(kept, multiply(sigmoid(admit), self._activation(candidate)))
        return self._result(c, multiply(self._activation(c), sigmoid(emit)))


def clipped(tensor: Tensor, limit: float | None) -> Tensor:
    return tensor if limit is None else clipping.clip_by_value(tensor, -limit, limit)


class LSTMCell(MemoryCell):
    """An LSTM whose gates may see the memory, and whose output may be projected (Sak et al., 2014)."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._use_peepholes, self._cell_clip, self._proj_clip = use_peepholes, cell_clip, proj_clip
        self._initializer, self._num_proj = named_initializers.get(initializer), num_proj
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    def _add_matrix(self, name: str, shape: list[int], shards: int | None = None) -> Any:
        partitioner = shards and partitioned.fixed_size_partitioner(shards)
        return self.add_weight(name, shape, initializer=self._initializer, partitioner=partitioner)

    def build(self, inputs_shape: TensorShape) -> None:
        units = self._num_units
        shape = [input_depth(inputs_shape) + self.output_size, 4 * units]
        self._kernel = self._add_matrix("kernel", shape, self._num_unit_shards)
        self._bias = self._add_bias(4 * units)
        self._w_f_diag, self._w_i_diag, self._w_o_diag = (
            self._add_matrix(f"w_{gate}_diag", [units]) if self._use_peepholes else None for gate in "fio"
        )
        if self._num_proj:
            self._proj_kernel = self._add_matrix(
                "projection/kernel", [units, self._num_proj], self._num_proj_shards
            )
        self.built = True

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        def gate(logits: Tensor, peephole: Any, memory: Tensor) -> Tensor:
            return sigmoid(logits if peephole is None else logits + peephole * memory)

        c, h = self._unpacked(state)
        admit, candidate, keep, emit = joining.split(affine([inputs, h], self._kernel, self._bias), 4, 1)
        kept = gate(keep + self._forget_bias, self._w_f_diag, c) * c
        c = clipped(kept + gate(admit, self._w_i_diag, c) * self._activation(candidate), self._cell_clip)
        h = gate(emit, self._w_o_diag, c) * self._activation(c)
        if self._num_proj:
            h = clipped(matmul.matmul(h, self._proj_kernel), self._proj_clip)
        return self._result(c, h)
