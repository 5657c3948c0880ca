"""Cells that are one op for each step, and fused cells, which take a whole time-major sequence at once."""

from __future__ import annotations

import abc
from typing import Any, ClassVar

from tensorglass.api.layers import legacy
from tensorglass.api.rnn.base import LSTMStateTuple, input_depth
from tensorglass.api.rnn.bidirectional import reversed_in_time, reversed_steps
from tensorglass.api.rnn.cells import GRUCell, MemoryCell
from tensorglass.api.rnn.loops import dynamic_rnn, static_rnn
from tensorglass.api.variables import initializers
from tensorglass.graph import dtypes
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import recurrent
from tensorglass.ops.array import filling, gathering, joining, shaping
from tensorglass.ops.math import casts, reductions


class _BlockWeights:
    """The weights and attrs that the block LSTM ops take."""

    def __init__(self, units: int, forget_bias: float, cell_clip: float | None, use_peephole: bool) -> None:
        self.units, self.use_peephole = units, use_peephole
        self.attrs = forget_bias, -1 if cell_clip is None else cell_clip, use_peephole

    def build(self, layer: legacy.Layer, depth: int) -> None:
        self.kernel = layer.add_weight("kernel", [depth + self.units, 4 * self.units])
        self.bias = layer.add_weight("bias", [4 * self.units], initializer=initializers.Constant(0.0))
        self.peepholes = [
            layer.add_weight(f"w_{gate}_diag", [self.units]) for gate in "ifo" if self.use_peephole
        ]

    def arguments(self) -> list[Any]:
        peepholes = self.peepholes or [filling.zeros([self.units], self.kernel.dtype.base_dtype)] * 3
        return [self.kernel, *peepholes, self.bias, *self.attrs]


class LSTMBlockCell(MemoryCell):
    """LSTMCell as one op. The two can load each other's checkpoints."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        super().__init__(num_units, None, reuse, name, dtype)
        self._block = _BlockWeights(num_units, forget_bias, cell_clip, use_peephole)

    def build(self, inputs_shape: TensorShape) -> None:
        self._block.build(self, input_depth(inputs_shape))
        self.built = True

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        step = recurrent.LSTMBlockCell(inputs, *state, *self._block.arguments())
        return self._result(step.cs, step.h)


class GRUBlockCellV2(GRUCell):
    """GRUCell as one op. The two can load each other's checkpoints."""

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Any = None,
        name: str = "gru_cell",
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("give either num_units or its old name, cell_size")
        super().__init__(num_units or cell_size or 0, reuse=reuse, name=name)

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        weights = self._gate_kernel, self._candidate_kernel, self._gate_bias, self._candidate_bias
        output = recurrent.GRUBlockCell(inputs, state, *weights).h
        return output, output


class GRUBlockCell(GRUBlockCellV2):
    """GRUBlockCellV2, with the variables' earlier names."""

    _NAMES: ClassVar = {
        "gates/kernel": "w_ru",
        "gates/bias": "b_ru",
        "candidate/kernel": "w_c",
        "candidate/bias": "b_c",
    }

    def add_weight(self, name: str, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return super().add_weight(self._NAMES[name], *args, **kwargs)


class FusedRNNCell(abc.ABC):
    """A function from a time-major sequence, as a tensor or a list, to its outputs and last state."""

    @abc.abstractmethod
    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: TensorLike = None,
        scope: Any = None,
    ) -> tuple[Any, Any]: ...


class FusedRNNCellAdaptor(FusedRNNCell):
    """An ordinary cell, run over a sequence."""

    def __init__(self, cell: Any, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._is_dynamic = cell, use_dynamic_rnn

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: TensorLike = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        is_list = isinstance(inputs, list)
        if self._is_dynamic:
            stacked = joining.stack(inputs) if is_list else inputs
            outputs, state = dynamic_rnn(
                self._cell, stacked, sequence_length, initial_state, dtype, time_major=True, scope=scope
            )
            return joining.unstack(outputs) if is_list else outputs, state
        steps = inputs if is_list else joining.unstack(inputs)
        outputs, state = static_rnn(self._cell, steps, initial_state, dtype, sequence_length, scope)
        return outputs if is_list else joining.stack(outputs), state


class TimeReversedFusedRNN(FusedRNNCell):
    """A fused cell that reads each sequence from its end."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: TensorLike = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        def reverse(steps: Any) -> Any:
            if isinstance(steps, list):
                return reversed_steps(steps, sequence_length)
            return reversed_in_time(steps, sequence_length, time_major=True)

        outputs, state = self._cell(reverse(inputs), initial_state, dtype, sequence_length, scope=scope)
        return reverse(outputs), state


class LSTMBlockFusedCell(legacy.Layer):
    """An LSTM over a whole time-major sequence, as one op."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units = num_units
        self._block = _BlockWeights(num_units, forget_bias, cell_clip, use_peephole)

    def build(self, input_shape: Any) -> None:
        step = input_shape[0] if isinstance(input_shape, list) else input_shape.with_rank(3)[1:]
        self._block.build(self, input_depth(step))
        self.built = True

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: TensorLike = None
    ) -> tuple[Any, LSTMStateTuple]:
        steps = joining.stack(inputs) if isinstance(inputs, list) else inputs
        length, batch_size = (steps.shape[axis].value or shaping.shape(steps)[axis] for axis in (0, 1))
        if initial_state is None:
            initial_state = [filling.zeros([batch_size, self.num_units], dtype or steps.dtype)] * 2
        longest = length if sequence_length is None else reductions.reduce_max(sequence_length)
        block = recurrent.BlockLSTM(
            casts.cast(longest, dtypes.int64), steps, *initial_state, *self._block.arguments()
        )
        outputs, state = block.h, [block.cs[-1], block.h[-1]]
        if sequence_length is not None:
            outputs *= shaping.transpose(filling.sequence_mask(sequence_length, length, outputs.dtype))[
                ..., None
            ]
            last = joining.stack([casts.cast(sequence_length, dtypes.int32), filling.range(batch_size)], 1)
            histories = zip(initial_state, [block.cs, block.h])
            state = [
                gathering.gather_nd(joining.concat([[first], rest], 0), last) for first, rest in histories
            ]
        return joining.unstack(outputs) if isinstance(inputs, list) else outputs, LSTMStateTuple(*state)
