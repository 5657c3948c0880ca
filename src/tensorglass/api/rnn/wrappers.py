"""Cells that are made of other cells."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.rnn.base import LSTMStateTuple, RNNCell, check_cell
from tensorglass.api.rnn.variants import linear
from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults, nest
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import joining, shaping, slicing
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import arithmetic
from tensorglass.ops.math.transcendental import sigmoid
from tensorglass.ops.nn import bias, dropout, embeddings
from tensorglass.ops.random import sampling


class MultiRNNCell(RNNCell):
    """A stack of cells, each of which takes the output of the one before."""

    def __init__(self, cells: Sequence[Any], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not nest.is_nested(cells):
            raise TypeError(f"cells must be a list, not {cells!r}")
        if not cells:
            raise ValueError("a MultiRNNCell needs at least one cell")
        if not state_is_tuple and any(nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("some cells have a tuple as their state, so state_is_tuple must be True")
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple([cell.state_size for cell in self._cells])
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def _zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        if self._state_is_tuple:
            return tuple([cell.zero_state(batch_size, dtype) for cell in self._cells])
        with defaults.name_scope(type(self).__name__ + "ZeroState"):
            return super()._zero_state(batch_size, dtype)

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        if self._state_is_tuple and not nest.is_nested(state):
            raise ValueError(f"the state must be a tuple of {len(self._cells)}, not {state}")
        states, start = [], 0
        for index, cell in enumerate(self._cells):
            with scopes.variable_scope(f"cell_{index}"):
                if self._state_is_tuple:
                    own = state[index]
                else:
                    own = slicing.slice(state, [0, start], [-1, cell.state_size])
                    start += cell.state_size
                inputs, own = cell(inputs, own)
                states.append(own)
        return inputs, tuple(states) if self._state_is_tuple else joining.concat(states, 1)


class Wrapper(RNNCell):
    """A cell that has the sizes and the state of the one inside it."""

    def __init__(self, cell: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_cell(cell)
        self.cell = self._cell = self.wrapped_cell = cell

    @property
    def state_size(self) -> Any:
        return self.cell.state_size

    @property
    def output_size(self) -> Any:
        return self.cell.output_size

    def _zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        return self.cell.zero_state(batch_size, dtype)


# These four open no scope, so a checkpoint's names are the same with and without them.


class DeviceWrapper(Wrapper):
    """Runs a cell on a device."""

    def __init__(self, cell: Any, device: Any, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._device = device

    def _zero_state(self, batch_size: TensorLike, dtype: Any) -> Any:
        with defaults.device(self._device):
            return super()._zero_state(batch_size, dtype)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        with defaults.device(self._device):
            return self.cell(inputs, state, scope=scope)


class ResidualWrapper(Wrapper):
    """Adds a cell's input to its output, or joins them with `residual_fn(inputs, outputs)`."""

    def __init__(
        self, cell: Any, residual_fn: Callable[[Any, Any], Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(cell, **kwargs)
        self._residual_fn = residual_fn or (lambda *both: nest.map_structure(_sum_of_alike, *both))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return self._residual_fn(inputs, outputs), state


def _sum_of_alike(x: Tensor, y: Tensor) -> Tensor:
    x.shape.assert_is_compatible_with(y.shape)
    return x + y


class HighwayWrapper(Wrapper):
    """Mixes a cell's input and output through learned gates (Srivastava et al., 2015)."""

    def __init__(
        self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._is_coupled, self._carry_bias = couple_carry_transform_gates, carry_bias_init

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return nest.map_structure(self._mixed, inputs, outputs), state

    def _mixed(self, x: Tensor, y: Tensor) -> Tensor:
        def gate(name: str, offset: float) -> Tensor:
            size = x.shape.with_rank(2)[1]
            weights = scopes.get_variable(f"{name}_w", [size, size])
            offsets = scopes.get_variable(f"{name}_b", [size], initializer=initializers.Constant(offset))
            return sigmoid(bias.xw_plus_b(x, weights, offsets))

        carry = gate("carry", self._carry_bias)
        return x * carry + y * (1 - carry if self._is_coupled else gate("transform", -self._carry_bias))


def _all_but_memory(state: Any) -> Any:
    """Dropping an LSTM's memory would defeat it (Zaremba et al., 2014)."""
    return (
        LSTMStateTuple(False, True)
        if isinstance(state, LSTMStateTuple)
        else not isinstance(state, TensorArray)
    )


def _selected(choose: Callable[[Any], Any], structure: Any) -> Any:
    """The top of `structure`, with True at each part that `choose` accepts all the way down."""
    verdict = choose(structure)
    if nest.is_nested(verdict):
        return nest.map_structure_up_to(
            verdict, lambda on, part: on and _selected(choose, part), verdict, structure
        )
    if not verdict or not nest.is_nested(structure):
        return bool(verdict)
    return nest.sequence_like(structure, [_selected(choose, part) for part in nest._children(structure)])


class DropoutWrapper(Wrapper):
    """Dropout on a cell's input, output and state.

    With `variational_recurrent`, the same units are dropped at every step (Gal and Ghahramani, 2016).
    """

    def __init__(
        self,
        cell: Any,
        input_keep_prob: TensorLike = 1.0,
        output_keep_prob: TensorLike = 1.0,
        state_keep_prob: TensorLike = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
        dropout_state_filter_visitor: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(cell, dtype=dtype, **kwargs)
        self._seed, self._state_filter = seed, dropout_state_filter_visitor or _all_but_memory
        stated = {"input": input_keep_prob, "state": state_keep_prob, "output": output_keep_prob}
        with defaults.name_scope("DropoutWrapperInit"):
            self._keep = {part: _probability(value, part) for part, value in stated.items()}
        self._noise: dict[str, Any] = {}
        if variational_recurrent:
            if dtype is None or (input_size is None and self._drops("input")):
                raise ValueError("variational_recurrent needs a dtype, and input_size if inputs are dropped")
            sizes = {"input": input_size} if self._drops("input") else {}
            for part, size in (sizes | {"state": cell.state_size, "output": cell.output_size}).items():
                self._noise[part] = self._new_noise(part, size, dtype)

    def _drops(self, part: str) -> bool:
        keep = self._keep[part]
        return not isinstance(keep, float) or keep < 1

    def _seed_for(self, part: str, index: int) -> int | None:
        if self._seed is None:
            return None
        return int(hashlib.md5(f"{self._seed}{part}_{index}".encode()).hexdigest()[:8], 16) & 0x7FFFFFFF

    def _new_noise(self, part: str, sizes: Any, dtype: Any) -> Any:
        noise = [
            sampling.random_uniform(
                joining.concat([[1], TensorShape(size).as_list()], 0),
                dtype=dtype,
                seed=self._seed_for(part, index),
            )
            for index, size in enumerate(nest.flatten(sizes))
        ]
        return nest.pack_sequence_as(sizes, noise)

    def _dropped(self, part: str, values: Any) -> Any:
        if not self._drops(part):
            return values
        keep, positions = self._keep[part], itertools.count()

        def drop(is_chosen: bool, value: Any, noise: Any) -> Any:
            seed = self._seed_for(part, next(positions))
            if not is_chosen:
                return value
            if not self._noise:
                return dropout.dropout(value, rate=1.0 - keep, seed=seed)
            mask = arithmetic.floor(keep + noise)
            kept = arithmetic.div(value, keep) * mask
            kept.set_shape(value.shape)
            return kept

        chosen = _selected(self._state_filter if part == "state" else lambda _: True, values)
        return nest.map_structure_up_to(
            chosen, drop, chosen, values, self._noise.get(part, values), check_types=False
        )

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(self._dropped("input", inputs), state, scope=scope)
        state = self._dropped("state", state)
        return self._dropped("output", outputs), state


def _probability(value: TensorLike, part: str) -> float | Tensor:
    tensor = convert_to_tensor(value)
    known = constant_value(tensor)
    if known is not None and not 0 <= known <= 1:
        raise ValueError(f"{part}_keep_prob must be between 0 and 1, not {known}")
    return tensor if known is None else float(known)


class CompiledWrapper(Wrapper):
    """Asks TensorFlow to compile a cell. Here every op is compiled anyway."""

    def __init__(self, cell: Any, compile_stateful: bool = False) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        return self.cell(inputs, state, scope=scope)


class OutputProjectionWrapper(Wrapper):
    """A dense layer after a cell."""

    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, _reuse=reuse)
        if output_size < 1:
            raise ValueError(f"output_size must be positive, not {output_size}")
        self._output_size, self._activation = output_size, activation

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        output, state = self.cell(inputs, state)
        output = linear([output], self._output_size)
        return self._activation(output) if self._activation else output, state


class InputProjectionWrapper(Wrapper):
    """A dense layer before a cell."""

    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, activation

    def call(self, inputs: Tensor, state: Any) -> tuple[Any, Any]:
        inputs = linear([inputs], self._num_proj)
        return self.cell(self._activation(inputs) if self._activation else inputs, state)


class EmbeddingWrapper(Wrapper):
    """An embedding table before a cell, which then takes ids."""

    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if embedding_classes < 1 or embedding_size < 1:
            raise ValueError("embedding_classes and embedding_size must be positive")
        self._table_shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Tensor, state: Any) -> tuple[Any, Any]:
        unit_variance = initializers.RandomUniform(-math.sqrt(3), math.sqrt(3))
        fill = self._initializer or scopes.get_variable_scope().initializer or unit_variance
        table = scopes.get_variable("embedding", self._table_shape, nest.flatten(state)[0].dtype, fill)
        return self.cell(embeddings.embedding_lookup(table, shaping.reshape(inputs, [-1])), state)
