"""A Decoder is one step of writing a sequence, and `dynamic_decode` is the loop that repeats it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from tensorglass.api.layers.base import Layer
from tensorglass.api.layers.core import Dense
from tensorglass.api.rnn.base import check_cell, zeros_of_size
from tensorglass.api.rnn.loops import transpose_batch_time
from tensorglass.api.seq2seq.helpers import Helper
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph import dims, dtypes, nest
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, searching, shaping
from tensorglass.ops.control.loops import while_loop
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import logic, reductions


class Decoder:
    """A subclass gives the two methods below, and `batch_size`, `output_size` and `output_dtype`."""

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        """(the rows that are finished already, the first inputs, the first state)."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, ...]:
        """(outputs, the next state, the next inputs, the rows that finish here)."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """A last look at the stacked outputs and the final state."""
        return outputs, final_state

    @property
    def batch_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define batch_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    @property
    def output_dtype(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_dtype")

    @property
    def tracks_own_finished(self) -> bool:
        """Whether `step` reports all finished rows, as it must if it reorders them, or only the new ones."""
        return False


class CellDecoder(Decoder):
    """A decoder that runs a cell, and may pass its outputs through a layer."""

    def __init__(self, cell: Any, output_layer: Any) -> None:
        check_cell(cell)
        if output_layer is not None and not isinstance(output_layer, Layer):
            raise TypeError(f"output_layer must be a Layer, not {output_layer!r}")
        self._cell, self._output_layer = cell, output_layer

    def _projected(self, outputs: Any) -> Any:
        return outputs if self._output_layer is None else self._output_layer(outputs)

    def _rnn_output_size(self) -> Any:
        sizes = self._cell.output_size
        if self._output_layer is None:
            return sizes
        if isinstance(self._output_layer, Dense) and type(self._output_layer).call is Dense.call:
            # Its size is known without building it.
            return TensorShape(sizes)[:-1].concatenate(self._output_layer.units)
        batched = nest.map_structure(lambda size: TensorShape([None]).concatenate(size), sizes)
        return nest.map_structure(lambda shape: shape[1:], self._output_layer.compute_output_shape(batched))


class BasicDecoderOutput(NamedTuple):
    """What the cell gave, and what the helper chose from it."""

    rnn_output: Any
    sample_id: Any


class BasicDecoder(CellDecoder):
    """Runs a cell, and leaves it to a Helper what the cell sees next."""

    def __init__(self, cell: Any, helper: Helper, initial_state: Any, output_layer: Any = None) -> None:
        super().__init__(cell, output_layer)
        if not isinstance(helper, Helper):
            raise TypeError(f"helper must be a Helper, not {helper!r}")
        self._helper, self._initial_state = helper, initial_state

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_size(self) -> BasicDecoderOutput:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> BasicDecoderOutput:
        dtype = nest.flatten(self._initial_state)[0].dtype
        outputs = nest.map_structure(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(outputs, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> tuple[Any, Any, Any]:
        return (*self._helper.initialize(), self._initial_state)

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, ...]:
        with name_scope(name, "BasicDecoderStep", (time, inputs, state)):
            outputs, state = self._cell(inputs, state)
            outputs = self._projected(outputs)
            ids = self._helper.sample(time=time, outputs=outputs, state=state)
            finished, inputs, state = self._helper.next_inputs(
                time=time, outputs=outputs, state=state, sample_ids=ids
            )
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: TensorLike = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Tensor]:
    """Step a decoder until all rows have finished. The result is (outputs, last state, each row's length).

    With `impute_finished`, a finished row emits zeros and keeps its state.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, not {decoder!r}")
    with variable_scope(scope, "decoder"):
        limit = maximum_iterations
        if limit is not None:
            limit = convert_to_tensor(limit, dtypes.int32, "maximum_iterations")
            dims.with_rank(limit.dims, 0)
        finished, inputs, state = decoder.initialize()
        zeros = _for_each_output(_zeros, decoder)
        if limit is not None:
            finished = logic.logical_or(finished, limit <= 0)
        lengths, start = filling.zeros_like(finished, dtypes.int32), constant(0)
        arrays = _for_each_output(_growing_array, decoder)

        def step(
            time: Tensor, arrays: Any, state: Any, inputs: Any, finished: Tensor, lengths: Tensor
        ) -> Any:
            outputs, new_state, inputs, ended = decoder.step(time, inputs, state)
            ended = ended if decoder.tracks_own_finished else logic.logical_or(ended, finished)
            lengths = searching.where(~finished, filling.fill(shaping.shape(lengths), time + 1), lengths)
            if impute_finished:
                outputs, new_state = _unless(finished, (zeros, state), (outputs, new_state))
            arrays = nest.map_structure(lambda array, one: array.write(time, one), arrays, outputs)
            return time + 1, arrays, new_state, inputs, ended, lengths

        _, arrays, state, _, _, lengths = while_loop(
            lambda time, arrays, state, inputs, finished, lengths: ~reductions.reduce_all(finished),
            step,
            (start, arrays, state, inputs, finished, lengths),
            parallel_iterations=parallel_iterations,
            maximum_iterations=limit,
            swap_memory=swap_memory,
        )
        outputs = nest.map_structure(lambda array: array.stack(), arrays)
        with contextlib.suppress(NotImplementedError):  # how a subclass says that it has nothing to add
            outputs, state = decoder.finalize(outputs, state, lengths)
        if not output_time_major:
            outputs = nest.map_structure(transpose_batch_time, outputs)
    return outputs, state, lengths


def _for_each_output(make: Callable[..., Any], decoder: Decoder) -> Any:
    sizes, types = decoder.output_size, decoder.output_dtype
    return nest.map_structure(lambda size, dtype: make(decoder, size, dtype), sizes, types)


def _zeros(decoder: Decoder, size: Any, dtype: Any) -> Tensor:
    return zeros_of_size(size, decoder.batch_size, dtype)


def _growing_array(decoder: Decoder, size: Any, dtype: Any) -> TensorArray:
    shape = None
    if isinstance(size, TensorShape) and size.ndims != 0:
        batch_size = constant_value(convert_to_tensor(decoder.batch_size, name="batch_size"))
        shape = TensorShape([batch_size]).concatenate(size)
    return TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)


def _unless(finished: Tensor, old: Any, new: Any) -> Any:
    def choose(before: Any, after: Any) -> Any:
        if isinstance(before, TensorArray):
            return after
        after.set_shape(before.shape)
        return after if after.dims == () else searching.where(finished, before, after)

    return nest.map_structure(choose, old, new)
