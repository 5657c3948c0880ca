"""The cells of `contrib.rnn`, one for each paper. Variables have 1.15's names, so its files load."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tensorglass.api.rnn.base import LSTMStateTuple, RNNCell, input_depth
from tensorglass.api.rnn.cells import GRUCell, MemoryCell, UnitsCell, clipped
from tensorglass.api.variables import initializers
from tensorglass.api.variables.scopes import get_variable, variable_scope
from tensorglass.graph import nest
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import joining, searching
from tensorglass.ops.math import casts, transcendental
from tensorglass.ops.math.matmul import matmul
from tensorglass.ops.math.transcendental import sigmoid, tanh
from tensorglass.ops.nn import bias, dropout, filtering, normalization
from tensorglass.ops.nn.activations import relu
from tensorglass.ops.random import sampling


class Linear:
    """A dense layer on one input or several side by side, with its variables in the open variable scope."""

    def __init__(
        self,
        args: Any,
        output_size: Any,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        if args is None or not (inputs := nest.flatten(args)):
            raise ValueError("a linear map needs at least one input")
        depth, dtype = sum(input_depth(tensor.shape) for tensor in inputs), inputs[0].dtype.base_dtype
        self._weights = get_variable("kernel", [depth, output_size], dtype, kernel_initializer)
        start = initializers.Constant(0.0) if bias_initializer is None else bias_initializer
        self._biases = get_variable("bias", [output_size], dtype, start) if build_bias else None

    def __call__(self, args: Any) -> Tensor:
        inputs = nest.flatten(args)
        product = matmul(inputs[0] if len(inputs) == 1 else joining.concat(inputs, 1), self._weights)
        return product if self._biases is None else bias.bias_add(product, self._biases)


def linear(inputs: Sequence[Tensor], size: Any, has_bias: bool = True, initializer: Any = None) -> Tensor:
    return Linear(inputs, size, has_bias, None, initializer)(inputs)


def layer_normalized(x: Tensor, scope: str, gain: float, shift: float) -> Tensor:
    with variable_scope(scope):
        gamma = get_variable("gamma", x.shape[-1:], x.dtype, initializers.Constant(gain))
        beta = get_variable("beta", x.shape[-1:], x.dtype, initializers.Constant(shift))
        return normalization.batch_normalization(
            x, *normalization.moments(x, [1], keep_dims=True), beta, gamma, 1e-12
        )


class LayerNormBasicLSTMCell(MemoryCell):
    """An LSTM with layer normalization (Ba et al., 2016), and dropout on what it adds to its memory."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: TensorLike = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._forget_bias, self._keep_prob, self._seed = forget_bias, dropout_keep_prob, dropout_prob_seed
        self._norm = (norm_gain, norm_shift) if layer_norm else None

    def _normalized(self, x: Tensor, scope: str) -> Tensor:
        return layer_normalized(x, scope, *self._norm) if self._norm else x

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        c, h = state
        joined = joining.concat([inputs, h], 1)  # before the kernel is made, whose seed counts these nodes
        mixed = linear([joined], 4 * self._num_units, has_bias=False)
        if not self._norm:  # this cell's bias starts as a kernel does, not at zero
            mixed = bias.bias_add(mixed, get_variable("bias", [4 * self._num_units], mixed.dtype))
        gates = joining.split(mixed, 4, 1)
        admit, candidate, keep, emit = map(
            self._normalized, gates, ["input", "transform", "forget", "output"]
        )
        candidate = self._activation(candidate)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = dropout.dropout(candidate, self._keep_prob, seed=self._seed)
        c = self._normalized(c * sigmoid(keep + self._forget_bias) + sigmoid(admit) * candidate, "state")
        return self._result(c, self._activation(c) * sigmoid(emit))


class NASCell(MemoryCell):
    """The cell that neural architecture search found (Zoph and Le, 2017)."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, reuse=reuse, **kwargs)
        self._num_proj, self._use_bias = num_proj, use_bias

    def build(self, inputs_shape: TensorShape) -> None:
        width = 8 * self._num_units
        self.recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, width])
        self.kernel = self.add_weight("kernel", [input_depth(inputs_shape), width])
        self.bias = self._add_bias(width) if self._use_bias else 0.0
        if self._num_proj:
            self.projection_weights = self.add_weight("projection_weights", [self._num_units, self._num_proj])
        self.built = True

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        c, h = state
        x = joining.split(matmul(inputs, self.kernel), 8, 1)
        m = joining.split(matmul(h, self.recurrent_kernel) + self.bias, 8, 1)
        first = tanh(tanh(sigmoid(x[0] + m[0]) * relu(x[1] + m[1])) + c)
        second = tanh(sigmoid(x[2] + m[2]) + relu(x[3] * m[3]))
        third = tanh(tanh(x[4] + m[4]) * sigmoid(x[5] + m[5]))
        fourth = sigmoid(tanh(x[6] + m[6]) + sigmoid(x[7] + m[7]))
        c = first * second
        h = tanh(c * tanh(third + fourth))
        return self._result(c, matmul(h, self.projection_weights) if self._num_proj else h)


class CoupledInputForgetGateLSTMCell(MemoryCell):
    """An LSTM that admits exactly as much as it forgets (Greff et al., 2015)."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._use_peepholes = use_peepholes
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple
        self._num_proj = num_proj
        self._proj_clip = proj_clip
        self._shards = (num_unit_shards, num_proj_shards)
        self._norm = (norm_gain, norm_shift) if layer_norm else None

    def _normalized(self, x: Tensor, scope: str) -> Tensor:
        return layer_normalized(x, scope, *self._norm) if self._norm else x

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        def peeped(name: str, memory: Tensor) -> Any:
            return get_variable(name, [units], inputs.dtype) * memory if self._use_peepholes else 0.0

        units, (c, h) = self._num_units, self._unpacked(state)
        gates = _sharded_product(joining.concat([inputs, h], 1), "W", 3 * units, self._shards[0])
        offsets = get_variable("B", [3 * units], inputs.dtype, initializers.Zeros())
        parts = joining.split(gates if self._norm else gates + offsets, 3, 1)
        candidate, keep, emit = map(self._normalized, parts, ["transform", "forget", "output"])
        keep = sigmoid(keep + self._forget_bias + peeped("W_F_diag", c))
        c = self._normalized(keep * c + (1 - keep) * self._activation(candidate), "state")
        h = sigmoid(emit + peeped("W_O_diag", c)) * self._activation(c)
        if self._num_proj:
            h = clipped(_sharded_product(h, "W_P", self._num_proj, self._shards[1]), self._proj_clip)
        return self._result(c, h)


def _sharded_product(x: Tensor, name: str, size: int, shards: int) -> Tensor:
    """`x` times a matrix whose rows are spread over several variables."""
    rows, extra = divmod(input_depth(x.shape), shards)
    parts = [get_variable(f"{name}_{i}", [rows + (i < extra), size], x.dtype) for i in range(shards)]
    return matmul(x, joining.concat(parts, 0))


class UGRNNCell(UnitsCell):
    """A plain cell with one update gate (Collins et al., 2017)."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._initializer, self._forget_bias = initializer, forget_bias

    def _updated(self, old: Tensor, gate: Tensor, new: Tensor) -> Tensor:
        keep = sigmoid(gate + self._forget_bias)
        return keep * old + (1 - keep) * new

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        gate, candidate = joining.split(
            linear([inputs, state], 2 * self._num_units, True, self._initializer), 2, 1
        )
        state = self._updated(state, gate, self._activation(candidate))
        return state, state


class IntersectionRNNCell(UGRNNCell):
    """A cell that gates its input toward the next layer as it does its state (Collins et al., 2017)."""

    def __init__(
        self,
        num_units: int,
        num_in_proj: int | None = None,
        initializer: Any = None,
        forget_bias: float = 1.0,
        y_activation: Any = relu,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, initializer, forget_bias, y_activation, reuse)
        self._projects = bool(num_in_proj)

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        units = self._num_units
        if input_depth(inputs.shape) != units:
            if not self._projects:
                raise ValueError(f"the input must have {units} columns, unless num_in_proj is given")
            with variable_scope("in_projection"):
                inputs = linear([inputs], units, True, self._initializer)
        state_gate, new_state, output_gate, output = joining.split(
            linear([inputs, state], 4 * units, True, self._initializer), 4, 1
        )
        output = self._updated(inputs, output_gate, self._activation(output))
        return output, self._updated(state, state_gate, tanh(new_state))


class SRUCell(UnitsCell):
    """The simple recurrent unit, whose matrix product does not involve the state (Lei et al., 2017)."""

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        candidate, keep, emit, skipped = joining.split(
            linear([inputs], 4 * self._num_units, has_bias=False), 4, 1
        )
        offsets = get_variable("bias", [2 * self._num_units], inputs.dtype, initializers.Zeros())
        keep, emit = joining.split(sigmoid(joining.concat([keep, emit], 1) + offsets), 2, 1)
        state = keep * state + (1 - keep) * candidate
        return emit * self._activation(state) + (1 - emit) * skipped, state


def _independent(
    inputs: Tensor,
    state: Tensor,
    count: int,
    fills: tuple[Any, Any],
    prefix: str = "",
    kernel: str = "kernel_w",
) -> Tensor:
    """`count` sets of logits, in which each unit sees all the inputs but only its own state."""
    size, dtype = count * input_depth(state.shape), inputs.dtype
    weights = get_variable(prefix + kernel, [input_depth(inputs.shape), size], dtype, fills[0])
    own = get_variable(prefix + "kernel_u", [1, size], dtype, initializers.RandomUniform(-1, 1))
    offsets = get_variable(prefix + "bias", [size], dtype, fills[1] or initializers.Zeros())
    return matmul(inputs, weights) + joining.tile(state, [1, count]) * own + offsets


class IndRNNCell(UnitsCell):
    """The independently recurrent cell (Li et al., 2018)."""

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = self._activation(_independent(inputs, state, 1, (None, None)))
        return state, state


class IndyGRUCell(GRUCell):
    """A GRU whose units see only their own state."""

    def build(self, inputs_shape: TensorShape) -> None:
        self.built = True

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        fills = self._kernel_initializer, self._bias_initializer
        gates = _independent(inputs, state, 2, (fills[0], fills[1] or initializers.Constant(1.0)), "gates/")
        reset, update = joining.split(sigmoid(gates), 2, 1)
        candidate = self._activation(_independent(inputs, reset * state, 1, fills, "candidate/", "kernel"))
        state = update * state + (1 - update) * candidate
        return state, state


def _lstm_step(
    c: Tensor, gates: Sequence[Tensor], forget_bias: float, activation: Any
) -> tuple[Tensor, Tensor]:
    admit, candidate, keep, emit = gates
    c = c * sigmoid(keep + forget_bias) + sigmoid(admit) * activation(candidate)
    return c, activation(c) * sigmoid(emit)


class IndyLSTMCell(MemoryCell):
    """An LSTM whose units see only their own output (Gonnet and Deselaers, 2019)."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)
        self._forget_bias, self._fills = forget_bias, (kernel_initializer, bias_initializer)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        gates = joining.split(_independent(inputs, state[1], 4, self._fills), 4, 1)
        return self._result(*_lstm_step(state[0], gates, self._forget_bias, self._activation))


class GLSTMCell(MemoryCell):
    """An LSTM whose matrix is block diagonal: groups of units work apart (Kuchaiev and Ginsburg, 2017)."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        num_proj: int | None = None,
        number_of_groups: int = 1,
        forget_bias: float = 1.0,
        activation: Any = tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        if num_units % number_of_groups or (num_proj or 0) % number_of_groups:
            raise ValueError("num_units and num_proj must be multiples of number_of_groups")
        self._initializer, self._num_proj, self._groups = initializer, num_proj, number_of_groups
        self._forget_bias = forget_bias

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        units, by_group = self._num_units, []
        for index, pair in enumerate(
            zip(*[joining.split(one, self._groups, 1) for one in (inputs, state[1])])
        ):
            with variable_scope(f"group{index}"):
                by_group.append(
                    joining.split(linear(pair, 4 * units // self._groups, False, self._initializer), 4, 1)
                )
        gates = [
            joining.concat(parts, 1)
            + get_variable(f"bias_{gate}", [units], inputs.dtype, initializers.Zeros())
            for gate, parts in zip("ijfo", zip(*by_group))
        ]
        c, h = _lstm_step(state[0], gates, self._forget_bias, self._activation)
        if self._num_proj:
            with variable_scope("projection"):
                h = linear([h], self._num_proj, has_bias=False)
        return self._result(c, h)


class PhasedLSTMCell(MemoryCell):
    """An LSTM on (time, features), each of whose units wakes in a rhythm of its own (Neil et al., 2016)."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        leak: float = 0.001,
        ratio_on: float = 0.1,
        trainable_ratio_on: bool = True,
        period_init_min: float = 1.0,
        period_init_max: float = 1000.0,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, reuse=reuse, dtype="float32")
        self._use_peepholes, self._leak, self._ratio_on = use_peepholes, leak, ratio_on
        self._trains_ratio = trainable_ratio_on
        self._log_periods = (math.log(period_init_min), math.log(period_init_max))

    def _wakefulness(self, time: Tensor) -> Tensor:
        def log_uniform(shape: Any, dtype: Any, partition_info: Any = None) -> Tensor:
            return transcendental.exp(sampling.random_uniform(shape, *self._log_periods, dtype))

        shape = [self._num_units]
        period = get_variable("period", shape, initializer=log_uniform)
        phase = get_variable(
            "phase", shape, initializer=initializers.RandomUniform(0.0, period.initial_value)
        )
        ratio = get_variable(
            "ratio_on", shape, initializer=initializers.Constant(self._ratio_on), trainable=self._trains_ratio
        )
        shifted, length = time - casts.cast(phase, time.dtype), casts.cast(period, time.dtype)
        # The remainder is differentiated as if it were `shifted` itself.
        remainder = shifted + core.stop_gradient(shifted % length - shifted)
        position = casts.cast(remainder / length, period.dtype)
        rising = 2 * position / ratio
        falling = searching.where(position < ratio, 2 - rising, self._leak * position)
        return searching.where(position < 0.5 * ratio, rising, falling)

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        def logits(scope: str, count: int, memory: Tensor | None) -> Tensor:
            with variable_scope(scope):
                seen = [memory] if self._use_peepholes and memory is not None else []
                return linear([x, h, *seen], count * self._num_units)

        (time, x), (c, h) = inputs, state
        admit, keep = joining.split(sigmoid(logits("mask_gates", 2, c)), 2, 1)
        new_c = c * keep + admit * tanh(logits("new_input", 1, None))
        new_h = tanh(new_c) * sigmoid(logits("output_gate", 1, new_c))
        awake = self._wakefulness(time)
        return self._result(awake * new_c + (1 - awake) * c, awake * new_h + (1 - awake) * h)


class ConvLSTMCell(RNNCell):
    """An LSTM over images, with convolutions for matrix products (Shi et al., 2015)."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        if conv_ndims != len(input_shape) - 1:
            raise ValueError(f"input_shape {input_shape} does not have {conv_ndims} spatial axes")
        self._input_shape = list(input_shape)
        self._channels = output_channels
        self._kernel_shape = list(kernel_shape)
        self._use_bias, self._skips, self._forget_bias = use_bias, skip_connection, forget_bias

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(*[TensorShape([*self._input_shape[:-1], self._channels])] * 2)

    @property
    def output_size(self) -> TensorShape:
        return TensorShape([*self._input_shape[:-1], self._channels + self._skips * self._input_shape[-1]])

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        seen, width = joining.concat([inputs, state[1]], -1), 4 * self._channels
        kernel = get_variable("kernel", [*self._kernel_shape, seen.shape[-1], width], inputs.dtype)
        gates = filtering.convolution(seen, kernel, "SAME")
        if self._use_bias:
            gates += get_variable("biases", [width], inputs.dtype, initializers.Zeros())
        c, h = _lstm_step(state[0], joining.split(gates, 4, -1), self._forget_bias, tanh)
        output = joining.concat([h, inputs], -1) if self._skips else h
        return output, LSTMStateTuple(c, h)


class Conv1DLSTMCell(ConvLSTMCell):
    """ConvLSTMCell along one axis."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """ConvLSTMCell along two axes."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """ConvLSTMCell along three axes."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
