"""Keras's recurrent cells. Unlike those of tf.nn, they keep the input's and the state's kernels apart."""

from __future__ import annotations

import functools
from typing import Any

from tensorglass.api.keras.backend import randomness, tensors
from tensorglass.api.layers import base, serialization, specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.api.variables.initializers import Ones
from tensorglass.graph import nest
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math.matmul import matmul
from tensorglass.ops.nn.bias import bias_add


def zero_state(cell: Any, batch_size: Any, dtype: Any) -> Any:
    return nest.map_structure(
        lambda size: filling.zeros([batch_size, *TensorShape(size).as_list()], dtype), cell.state_size
    )


def output_size(cell: Any) -> Any:
    return getattr(cell, "output_size", None) or nest.flatten(cell.state_size)[0]


def build_cell(cell: Any, input_shape: Any) -> None:
    """The weights are named as the layer's own. A cell of tf.nn builds itself, in its scope."""
    if isinstance(cell, base.Layer) and not cell.built and not hasattr(cell, "zero_state"):
        cell.build(input_shape)
        cell.built = True


def step(cell: Any, inputs: Any, states: Any, **options: Any) -> tuple[Any, Any]:
    """One step of any cell, whose states are given and returned as a list."""
    if hasattr(cell, "zero_state"):
        output, new = cell(inputs, nest.pack_sequence_as(cell.state_size, nest.flatten(states)))
    else:
        output, new = cell.call(
            inputs, states, **{key: one for key, one in options.items() if base.takes(cell, key)}
        )
    return output, new if nest.is_nested(new) else [new]


class AbstractRNNCell(ConfiguredLayer):
    """A subclass gives `state_size`, and `call(inputs, states)`, which returns the output and new states."""

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            batch_size, dtype = shaping.shape(inputs)[0], inputs.dtype
        return zero_state(self, batch_size, dtype)


class _GatedCell(AbstractRNNCell):
    """Each weight has a block of columns for each gate. Dropout uses the same masks at every step."""

    _gates: int

    def _configure(self, arguments: dict[str, Any], *omitted: str) -> None:
        super()._configure(arguments, *omitted)
        self.state_size = self.output_size = self.units
        self._masks: dict[str, Any] = {}

    def build(self, input_shape: Any) -> None:
        width = self._gates * self.units
        self.kernel = self._weight("kernel", (specs.known_size(input_shape, -1), width))
        self.recurrent_kernel = self._weight("recurrent_kernel", (self.units, width), "recurrent")
        self.bias = self._new_bias(width) if self.use_bias else None
        self.built = True

    def _new_bias(self, width: int) -> Any:
        return self._weight("bias", (width,))

    def reset_dropout_mask(self) -> None:
        self._masks.pop("dropout", None)

    def reset_recurrent_dropout_mask(self) -> None:
        self._masks.pop("recurrent_dropout", None)

    def _dropped(self, values: Tensor, kind: str, training: Any) -> list[Tensor]:
        """The values as each gate sees them."""
        if not (rate := getattr(self, kind)):
            return [values] * self._gates
        if kind not in self._masks:
            ones = filling.ones_like(values)
            draw = functools.partial(randomness.dropout, ones, rate)
            self._masks[kind] = [tensors.in_train_phase(draw, ones, training) for _ in range(self._gates)]
        return [values * mask for mask in self._masks[kind]]

    def _block(self, weight: Any, gate: int) -> Tensor:
        return weight[..., gate * self.units : (gate + 1) * self.units]


class SimpleRNNCell(_GatedCell):
    """activation(inputs @ kernel + bias + state @ recurrent_kernel)"""

    _gates = 1

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor, states: Any, training: Any = None) -> Any:
        (seen,) = self._dropped(inputs, "dropout", training)
        (before,) = self._dropped(states[0], "recurrent_dropout", training)
        total = matmul(seen, self.kernel)
        total = total if self.bias is None else bias_add(total, self.bias)
        output = self.activation(total + matmul(before, self.recurrent_kernel))
        return output, [output]


class GRUCell(_GatedCell):
    """A gated recurrent unit (Cho et al., 2014). With `reset_after`, the reset gate follows the product."""

    _gates = 3

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        reset_after: bool = False,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _new_bias(self, width: int) -> Any:
        return self._weight("bias", (2, width) if self.reset_after else (width,))

    def call(self, inputs: Tensor, states: Any, training: Any = None) -> Any:
        seen = self._dropped(inputs, "dropout", training)
        before = self._dropped(states[0], "recurrent_dropout", training)
        if self.implementation != 1:
            seen, before = seen[:1] * 3, before[:1] * 3
        bias, later_bias = (
            joining.unstack(self.bias) if self.use_bias and self.reset_after else (self.bias, None)
        )

        def product(values: Tensor, kernel: Any, bias: Any, gate: int) -> Tensor:
            total = matmul(values, self._block(kernel, gate))
            return total if bias is None else bias_add(total, self._block(bias, gate))

        def recurrent(values: Tensor, gate: int) -> Tensor:
            return product(values, self.recurrent_kernel, later_bias, gate)

        direct = [product(seen[gate], self.kernel, bias, gate) for gate in range(3)]
        keep, reset = (
            self.recurrent_activation(direct[gate] + recurrent(before[gate], gate)) for gate in (0, 1)
        )
        recalled = reset * recurrent(before[2], 2) if self.reset_after else recurrent(reset * before[2], 2)
        kept = states[0] if self.implementation == 1 else before[0]
        output = keep * kept + (1 - keep) * self.activation(direct[2] + recalled)
        return output, [output]


class LSTMCell(_GatedCell):
    """Long short-term memory. The gates are input, forget, candidate and output; the memory is last."""

    _gates = 4

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        self.state_size = [units, units]

    def _new_bias(self, width: int) -> Any:
        def forgetting_little(shape: Any, dtype: Any = None) -> Tensor:
            parts = (self.bias_initializer, 1), (Ones(), 1), (self.bias_initializer, 2)
            return joining.concat([fill((count * self.units,), dtype=dtype) for fill, count in parts], 0)

        return self._weight(
            "bias",
            (width,),
            initializer=forgetting_little if self.unit_forget_bias else self.bias_initializer,
        )

    def call(self, inputs: Tensor, states: Any, training: Any = None) -> Any:
        seen = self._dropped(inputs, "dropout", training)
        before = self._dropped(states[0], "recurrent_dropout", training)
        if self.implementation == 1:
            direct = list(map(matmul, seen, joining.split(self.kernel, 4, 1)))
            direct = list(map(bias_add, direct, joining.split(self.bias, 4, 0))) if self.use_bias else direct
            totals = [
                one + matmul(before[gate], self._block(self.recurrent_kernel, gate))
                for gate, one in enumerate(direct)
            ]
        else:
            total = matmul(seen[0], self.kernel) + matmul(before[0], self.recurrent_kernel)
            totals = joining.split(bias_add(total, self.bias) if self.use_bias else total, 4, 1)
        admit, keep, show = (self.recurrent_activation(totals[gate]) for gate in (0, 1, 3))
        memory = keep * states[1] + admit * self.activation(totals[2])
        output = show * self.activation(memory)
        return output, [output, memory]


class StackedRNNCells(AbstractRNNCell):
    """Cells that act as one: each takes the output of the one before."""

    def __init__(self, cells: Any, **kwargs: Any) -> None:
        self._configure(locals())
        self.state_size, self.output_size = tuple(cell.state_size for cell in cells), output_size(cells[-1])

    def build(self, input_shape: Any) -> None:
        for cell in self.cells:
            build_cell(cell, input_shape)
            input_shape = TensorShape([input_shape[0]]).concatenate(output_size(cell))
        self.built = True

    def call(self, inputs: Any, states: Any, constants: Any = None, training: Any = None) -> Any:
        after = []
        for cell, own in zip(self.cells, nest.pack_sequence_as(self.state_size, nest.flatten(states))):
            inputs, new = step(
                cell, inputs, own if nest.is_nested(own) else [own], constants=constants, training=training
            )
            after += nest.flatten(new)
        return inputs, nest.pack_sequence_as(self.state_size, after)

    def get_config(self) -> dict[str, Any]:
        return self._common_config() | {
            "cells": [serialization.serialize_keras_object(one) for one in self.cells]
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config | {"cells": [layer_from(one) for one in config["cells"]]})


def layer_from(config: Any) -> Any:
    from tensorglass.api.keras.layers.catalog import deserialize  # it lists these layers too

    return deserialize(config)
