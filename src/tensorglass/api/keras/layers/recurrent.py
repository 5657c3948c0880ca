"""Layers that run a cell over a sequence."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.api.keras.backend import stepping, variables
from tensorglass.api.keras.layers import cells
from tensorglass.api.layers import base, environment, serialization
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import nest
from tensorglass.graph.shapes import TensorShape
from tensorglass.ops.array import shaping


class TakesStates(ConfiguredLayer):
    """Initial states and constants join the inputs, which is how a model's config records them."""

    supports_masking = True
    _num_constants = 0

    def __call__(self, inputs: Any, initial_state: Any = None, constants: Any = None, **kwargs: Any) -> Any:
        if constants is not None:
            self._num_constants = len(nest.flatten(constants))
        extra = [one for one in nest.flatten([initial_state, constants]) if one is not None]
        return super().__call__([inputs, *extra] if extra else inputs, **kwargs)

    def _parts(self, inputs: Any) -> tuple[Any, list[Any], list[Any]]:
        """The sequence, the states and the constants."""
        if not isinstance(inputs, list):
            return inputs, [], []
        end = len(inputs) - self._num_constants
        return inputs[0], inputs[1:end], inputs[end:]


class RNN(TakesStates):
    """Runs a cell, or a list of them. A `stateful` layer starts each batch where the last one ended."""

    def __init__(
        self,
        cell: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        time_major: bool = False,
        **kwargs: Any,
    ) -> None:
        cell = cells.StackedRNNCells(cell) if isinstance(cell, (list, tuple)) else cell
        if not hasattr(cell, "state_size"):
            raise ValueError(f"a cell must have a state_size, but {cell!r} has none")
        zero_output_for_mask = kwargs.pop("zero_output_for_mask", False)
        _num_constants = kwargs.pop("num_constants", 0)
        if "input_shape" not in kwargs and kwargs.keys() & {"input_dim", "input_length"}:
            kwargs["input_shape"] = kwargs.pop("input_length", None), kwargs.pop("input_dim", None)
        self._configure(locals())
        self._kept = _States()

    @property
    def states(self) -> list[Any]:
        return self._kept.variables or [None] * len(nest.flatten(self.cell.state_size))

    def build(self, input_shape: Any) -> None:
        shapes, time = self._parts(input_shape)[0], 0 if self.time_major else 1
        steps = nest.map_structure(
            lambda one: one.with_rank_at_least(3)[:time].concatenate(one[time + 1 :]), shapes
        )
        if getattr(self.cell, "dtype", "") is None:
            self.cell._dtype = self.dtype
        cells.build_cell(self.cell, steps)
        if self.stateful:
            if (batch := nest.flatten(steps)[0].as_list()[0]) is None:
                raise ValueError(
                    "a stateful layer must know its batch size: give the model a batch_input_shape"
                )
            sizes = [TensorShape(size).as_list() for size in nest.flatten(self.cell.state_size)]
            self._kept.variables = [variables.zeros([batch, *size], self.dtype) for size in sizes]
        self.built = True

    def reset_states(self, states: Any = None) -> None:
        """Set a stateful layer's states, by default to zero."""
        if not self.stateful:
            raise AttributeError(f"layer {self.name} is not stateful")
        kept = self._kept.variables
        values = [np.zeros(one.dims) for one in kept] if states is None else nest.flatten(states)
        environment.batch_set_value(list(zip(kept, values, strict=True)))

    def get_initial_state(self, inputs: Any) -> Any:
        first = nest.flatten(inputs)[0]
        batch = shaping.shape(first)[1 if self.time_major else 0]
        if hasattr(self.cell, "get_initial_state"):
            return self.cell.get_initial_state(inputs=None, batch_size=batch, dtype=first.dtype)
        return cells.zero_state(self.cell, batch, first.dtype)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return nest.flatten(mask)[0] if self.return_sequences else None

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        sequence, given, constants = self._parts(inputs)
        flat = (
            given
            or [one.value() for one in self._kept.variables]
            or nest.flatten(self.get_initial_state(sequence))
        )
        if len(flat) != len(self.states):
            raise ValueError(f"layer {self.name} has {len(self.states)} states, but was given {len(flat)}")
        sizes = self.cell.state_size
        for layer in self._all_layers():
            getattr(layer, "_masks", {}).clear()

        def step(current: Any, states: Any) -> Any:
            return cells.step(
                self.cell,
                current,
                states,
                training=training,
                **({"constants": constants} if constants else {}),
            )

        last, outputs, states = stepping.rnn(
            step,
            sequence,
            list(nest.pack_sequence_as(sizes, flat)) if nest.is_nested(sizes) else flat,
            self.go_backwards,
            nest.flatten(mask)[0],
            unroll=self.unroll,
            time_major=self.time_major,
            zero_output_for_mask=self.zero_output_for_mask,
        )
        if self.stateful:
            self.add_update(
                [kept.assign(new) for kept, new in zip(self._kept.variables, nest.flatten(states))]
            )
        output = outputs if self.return_sequences else last
        return [output, *states] if self.return_state else output

    def _loop_config(self) -> dict[str, Any]:
        config = {key: getattr(self, key) for key in base.parameters_of(RNN.__init__)[2:-1]}
        rare = {"zero_output_for_mask": self.zero_output_for_mask, "num_constants": self._num_constants}
        return self._common_config() | config | {key: value for key, value in rare.items() if value}

    def get_config(self) -> dict[str, Any]:
        return self._loop_config() | {"cell": serialization.serialize_keras_object(self.cell)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config | ({"cell": cells.layer_from(config["cell"])} if "cell" in config else {}))


class _States:
    """Holds a stateful layer's variables, which do not count as its weights."""

    def __init__(self) -> None:
        self.variables: list[Any] = []


class _WithOwnCell(RNN):
    """Takes its cell's arguments along with its own, and offers them as attributes."""

    def _around(self, kind: Any, arguments: dict[str, Any]) -> None:
        given = {key: one for key, one in arguments.items() if key not in ("self", "__class__")}
        given |= given.pop("kwargs")
        self._cell_keys = base.parameters_of(kind.__init__)[1:-1]
        cell = kind(**{key: given.pop(key) for key in self._cell_keys}, dtype=given.get("dtype"))
        given.pop("implementation", None)
        super().__init__(cell, **given)

    def __getattr__(self, name: str) -> Any:
        return (
            getattr(self.cell, name)
            if name in vars(self).get("_cell_keys", ())
            else object.__getattribute__(self, name)
        )

    def get_config(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in (*self._cell_keys, "activity_regularizer")}
        return self._loop_config() | {
            key: serialization.serialize_keras_object(one) for key, one in own.items()
        }


class SimpleRNN(_WithOwnCell):
    """A SimpleRNNCell over a sequence."""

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
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        **kwargs: Any,
    ) -> None:
        self._around(cells.SimpleRNNCell, locals())


class GRU(_WithOwnCell):
    """A GRUCell over a sequence."""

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
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        reset_after: bool = False,
        **kwargs: Any,
    ) -> None:
        self._around(cells.GRUCell, locals())


class LSTM(_WithOwnCell):
    """An LSTMCell over a sequence."""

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
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        **kwargs: Any,
    ) -> None:
        self._around(cells.LSTMCell, locals())
