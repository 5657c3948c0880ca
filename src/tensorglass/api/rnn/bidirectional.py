"""Two cells over one sequence, the second from its end to its start."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.rnn.loops import dynamic_rnn, static_rnn
from tensorglass.api.variables.scopes import variable_scope
from tensorglass.graph import nest
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import joining, slicing


def reversed_in_time(tensor: Tensor, lengths: TensorLike, time_major: bool) -> Tensor:
    """Each row's first `lengths` steps, reversed; what follows them stays in place."""
    time_axis = 0 if time_major else 1
    if lengths is None:
        return slicing.reverse(tensor, [time_axis])
    return slicing.reverse_sequence(tensor, lengths, seq_axis=time_axis, batch_axis=1 - time_axis)


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: TensorLike = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """`dynamic_rnn` both ways: the two outputs, both in the inputs' order, and the two last states."""

    def reverse(tensors: Any) -> Any:
        return nest.map_structure(lambda one: reversed_in_time(one, sequence_length, time_major), tensors)

    options = dtype, parallel_iterations, swap_memory, time_major
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as inner:
            forward, state_fw = dynamic_rnn(
                cell_fw, inputs, sequence_length, initial_state_fw, *options, inner
            )
        with variable_scope("bw") as inner:
            backward, state_bw = dynamic_rnn(
                cell_bw, reverse(inputs), sequence_length, initial_state_bw, *options, inner
            )
    return (forward, reverse(backward)), (state_fw, state_bw)


def reversed_steps(steps: Sequence[Any], lengths: TensorLike) -> list[Any]:
    if lengths is None:
        return list(reversed(steps))
    columns = zip(*map(nest.flatten, steps))
    flipped = [joining.unstack(reversed_in_time(joining.stack(one), lengths, True)) for one in columns]
    return [nest.pack_sequence_as(steps[0], parts) for parts in zip(*flipped)]


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """`static_rnn` both ways: each step's two outputs side by side, and the two last states."""
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as inner:
            forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, inner)
        with variable_scope("bw") as inner:
            steps = reversed_steps(inputs, sequence_length)
            backward, state_bw = static_rnn(cell_bw, steps, initial_state_bw, dtype, sequence_length, inner)
    backward = reversed_steps(backward, sequence_length)
    return nest.map_structure(lambda *pair: joining.concat(pair, 1), forward, backward), state_fw, state_bw


def _stacked(
    layer: Callable[..., Any], inputs: Any, scope: Any, cells: Sequence[Any], states: Sequence[Any]
) -> Any:
    """Each pair of cells takes both outputs of the pair before."""
    count = len(cells[0])
    if not count or any(one is not None and len(one) != count for one in [*cells, *states]):
        raise ValueError("the lists of cells and of initial states must have one length, of at least 1")
    last_states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, parts in enumerate(zip(*cells, *[one or [None] * count for one in states])):
            with variable_scope(f"cell_{index}") as inner:
                inputs, *pair = layer(inputs, inner, *parts)
                last_states.append(pair)
    return inputs, *zip(*last_states)


def stack_bidirectional_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Sequence[Tensor],
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Layers of `static_bidirectional_rnn`."""

    def layer(steps: Any, inner: Any, cell_fw: Any, cell_bw: Any, state_fw: Any, state_bw: Any) -> Any:
        return static_bidirectional_rnn(
            cell_fw, cell_bw, steps, state_fw, state_bw, dtype, sequence_length, inner
        )

    return _stacked(layer, inputs, scope, [cells_fw, cells_bw], [initial_states_fw, initial_states_bw])


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Tensor,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: TensorLike = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, Any, Any]:
    """Layers of `bidirectional_dynamic_rnn`."""

    def layer(steps: Any, inner: Any, cell_fw: Any, cell_bw: Any, state_fw: Any, state_bw: Any) -> Any:
        outputs, states = bidirectional_dynamic_rnn(
            cell_fw,
            cell_bw,
            steps,
            sequence_length,
            state_fw,
            state_bw,
            dtype,
            parallel_iterations,
            swap_memory,
            time_major,
        )
        return joining.concat(outputs, 2), *states

    return _stacked(layer, inputs, scope, [cells_fw, cells_bw], [initial_states_fw, initial_states_bw])
