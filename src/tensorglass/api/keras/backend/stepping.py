"""`rnn`: a step function, applied along the time axis."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tensorglass.graph import dtypes, nest
from tensorglass.graph.conversion import constant
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, joining, searching, shaping, slicing
from tensorglass.ops.control.loops import while_loop
from tensorglass.ops.control.tensor_array import TensorArray
from tensorglass.ops.math import casts


def _swapped(tensor: Any) -> Tensor:
    return shaping.transpose(tensor, [1, 0, *range(2, len(tensor.dims))])


def _where_real(mask: Any, new: Any, old: Any) -> Any:
    """`new` for the examples whose step is real, and `old` for the others."""

    def choose(one: Any, other: Tensor) -> Tensor:
        spread = mask[(..., *[None] * extra)] if (extra := len(one.dims) - len(mask.dims)) else mask
        return searching.where(joining.tile(spread, [1, *one.dims[1:]]), one, other)

    return nest.pack_sequence_as(new, list(map(choose, nest.flatten(new), nest.flatten(old))))


def rnn(
    step_function: Callable[..., Any],
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Any = None,
    unroll: bool = False,
    input_length: Any = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
) -> tuple[Any, Any, Any]:
    """The last output, all outputs and the last states. A masked step keeps the states and the output."""
    inputs = inputs if time_major else nest.map_structure(_swapped, inputs)
    first = nest.flatten(inputs)[0]
    count = shaping.shape(first)[0]
    if mask is not None:
        mask = casts.cast(mask, dtypes.bool)
        mask = shaping.expand_dims(mask, -1) if len(mask.dims) == 2 else mask
        mask = mask if time_major else _swapped(mask)

    def step(current: Any, states: Any, is_real: Any = None, fallback: Any = None) -> tuple[Any, Any]:
        output, new = step_function(current, (*states, *(constants or ())))
        if is_real is not None:
            fallback = nest.map_structure(filling.zeros_like, output) if fallback is None else fallback
            output, new = _where_real(is_real, output, fallback), _where_real(is_real, new, states)
        return output, nest.pack_sequence_as(initial_states, nest.flatten(new))

    run = _unrolled if unroll else functools.partial(_looped, limit=input_length)
    last, outputs, states = run(step, inputs, initial_states, mask, count, go_backwards, zero_output_for_mask)
    for output, one in zip(nest.flatten(outputs), nest.flatten(last)):
        output.set_shape((*first.dims[:2], *output.dims[2:]))
        one.set_shape(output.dims[1:])
    return last, outputs if time_major else nest.map_structure(_swapped, outputs), states


def _unrolled(
    step: Any, inputs: Any, states: Any, mask: Any, count: Any, backward: bool, zeroes: bool
) -> Any:
    if not nest.flatten(inputs)[0].dims[0]:
        raise ValueError("only a known number of steps can be unrolled")
    order = slice(None, None, -1 if backward else 1)
    steps = list(zip(*map(joining.unstack, nest.flatten(inputs))))[order]
    outputs: list[Any] = []
    for parts, is_real in zip(steps, [None] * len(steps) if mask is None else joining.unstack(mask)[order]):
        before = outputs[-1] if outputs and not zeroes else None
        output, states = step(nest.pack_sequence_as(inputs, parts), states, is_real, before)
        outputs.append(output)
    return outputs[-1], nest.map_structure(lambda *each: joining.stack(list(each)), *outputs), states


def _looped(
    step: Any, inputs: Any, states: Any, mask: Any, count: Any, backward: bool, zeroes: bool, limit: Any
) -> Any:
    def by_step(tensor: Tensor) -> Any:
        return TensorArray(tensor.dtype, count).unstack(slicing.reverse(tensor, [0]) if backward else tensor)

    arrays = [by_step(one) for one in nest.flatten(inputs)]
    sample, _ = step(
        nest.map_structure(lambda one: one[0], inputs), states
    )  # to learn what the outputs are like
    written = [TensorArray(one.dtype, count, element_shape=one.shape) for one in nest.flatten(sample)]
    start = constant(0, name="time")
    masks = None if mask is None else by_step(mask)
    zeros = () if mask is None else [filling.zeros_like(one) for one in nest.flatten(sample)]

    def body(time: Tensor, written: Any, before: Any, states: Any) -> Any:
        current = nest.pack_sequence_as(inputs, [array.read(time) for array in arrays])
        output, new = step(
            current, states, None if masks is None else masks.read(time), zeros if zeroes else before
        )
        for one, old in zip(nest.flatten(new), nest.flatten(states)):
            one.set_shape(old.shape)
        written = [array.write(time, one) for array, one in zip(written, nest.flatten(output))]
        return time + 1, written, zeros and nest.flatten(output), new

    _, written, _, states = while_loop(
        lambda time, *_: time < count,
        body,
        (start, written, zeros, states),
        parallel_iterations=32,
        maximum_iterations=limit,
    )
    outputs = nest.pack_sequence_as(sample, [array.stack() for array in written])
    return nest.map_structure(lambda one: one[-1], outputs), outputs, states
